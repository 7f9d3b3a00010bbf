//! The generators that read files, stores and other sources.

mod copies;
mod csv;
mod cursor;
pub(crate) mod estimate;
mod files;
pub(crate) mod fingerprint;
pub(crate) mod json_text;
mod lettuce;
pub(crate) mod location;
pub(crate) mod page;
#[cfg(feature = "parquet")]
mod parquet;
mod pattern;
mod session_data;
mod stacking;
mod trino;
pub(crate) mod unpack;

pub use self::copies::{Copies, CopiesSettings, Original};
pub use self::csv::{Csv, CsvSettings};
pub use self::files::{Entries, Entry, FileSystemSettings, Files, Folder, Selection, Shelf, WholeFiles};
#[cfg(feature = "parquet")]
pub use self::parquet::{Parquet, ParquetSettings};
pub use self::pattern::NamePattern;
pub use self::session_data::{
    Documents, Failure, Replay, ReplayedSession, SessionEnd, SessionWriter, StoredItem,
};
pub use self::stacking::{JoinSettings, Stacking, StackingSettings};
pub use self::trino::{Answer, Request, Transport, Trino, TrinoSettings};

/// Whether bytes are items as they are, or Lettuce envelopes around items.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wrapping {
    /// They are the items.
    None,
    /// JSON objects with a `Body` in base64 and a `RoutingKey`.
    Lettuce,
}
