//! The session store: Spillway's record of every delivery.
//!
//! A run is a folder with a manifest, a journal and segments of rows. `docs/store.md` describes the format.

mod causes;
pub mod export;
mod files;
mod journal;
mod lock;
mod manifest;
mod merge;
mod prune;
mod rows;
mod run;
mod store;
#[cfg(test)]
mod tests;
mod timeline;
mod writer;

pub use manifest::{FORMAT_VERSION, NewRun};
pub use merge::NoMerge;
pub use prune::{Prune, Pruned};
pub use rows::{Body, Row, RowBatch, Rows};
pub use run::Run;
pub use store::Store;
pub use timeline::Timeline;
pub use writer::{MIN_MAX_BYTES, RunWriter, projected_row_bytes};
