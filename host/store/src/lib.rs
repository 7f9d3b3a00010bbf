//! The session store: Spillway's record of every delivery.
//!
//! A run is a folder with a manifest, a journal and segments of rows. `docs/store.md` describes the format.

pub mod export;
mod files;
mod journal;
mod manifest;
mod rows;
mod run;
mod store;
#[cfg(test)]
mod tests;
mod writer;

pub use manifest::{FORMAT_VERSION, NewRun};
pub use rows::{Body, Row, RowBatch, Rows};
pub use run::Run;
pub use store::Store;
pub use writer::RunWriter;
