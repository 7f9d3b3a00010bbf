//! Batches, outcomes, templates and the traits that Spillway's parts meet at.
//!
//! Nothing here does I/O. The engine drives the traits; the other crates implement them.

mod batch;
mod column;
mod decimal;
mod error;
mod extent;
pub mod fields;
mod items;
pub mod json;
mod latency;
mod moment;
mod outcome;
pub mod policy;
pub mod random;
pub mod record;
mod repeats;
pub mod resume;
mod secret;
pub mod sender;
mod shard;
mod shared;
pub mod stage;
pub mod summary;
pub mod template;
pub mod text;
pub mod timeline;

pub use batch::{Batch, BodyKind};
pub use column::{Column, ColumnBuilder, MAX_ITEM_BYTES};
pub use decimal::Decimal;
pub use error::{Error, Result, SettingError};
pub use items::{ItemId, Items};
pub use moment::Moment;
pub use outcome::{Counts, Outcome};
pub use secret::Secret;
pub use shared::Shared;
