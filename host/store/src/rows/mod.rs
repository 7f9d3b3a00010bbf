//! Rows: one for each delivery, kept in Arrow record batches.

mod batch;
mod build;
mod columns;
mod decode;
mod encode;
mod read;
mod schema;
mod stored;

pub use batch::{Body, Row, RowBatch};
pub(crate) use build::{RowBuilder, resumable_seq};
pub(crate) use decode::Decoder;
pub(crate) use encode::Encoder;
pub use read::Rows;
pub(crate) use schema::SCHEMA;
pub(crate) use stored::Stored;
