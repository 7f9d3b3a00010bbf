//! Sizes and intervals that trade memory and lag against work.

use std::time::Duration;

use spillway_core::{Error, Result};

/// The least that [`crate::NewRun::max_bytes`] may be.
pub const MIN_MAX_BYTES: u64 = 1_000_000;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Limits {
    /// Rows are written once this much is queued, in batches of about this size.
    pub batch_bytes: usize,
    /// `settle` waits while more than this is unwritten.
    pub queue_bytes: usize,
    /// Outcomes are journalled once this many are queued, whatever their size.
    pub batch_deliveries: u64,
    /// `settle` waits while more than this many are not journalled. A crash would turn them `unknown`.
    pub queue_deliveries: u64,
    /// A segment ends once it is this large.
    pub segment_bytes: u64,
    /// The journal is checkpointed once it is this large.
    pub journal_bytes: u64,
    pub flush_interval: Duration,
    /// A batch has a fixed cost of about 2 kB, so fewer deliveries than this wait for `trickle_interval`.
    pub trickle_deliveries: u64,
    pub trickle_interval: Duration,
    pub sync_interval: Duration,
}

impl Limits {
    pub const DEFAULT: Self = Self {
        batch_bytes: 512 << 10,
        queue_bytes: 4 << 20,
        batch_deliveries: 4096,
        queue_deliveries: 16_384,
        segment_bytes: 64 << 20,
        journal_bytes: 256 << 10,
        flush_interval: Duration::from_millis(50),
        trickle_deliveries: 64,
        trickle_interval: Duration::from_millis(200),
        sync_interval: Duration::from_secs(1),
    };

    pub fn check(max_bytes: Option<u64>) -> Result<()> {
        match max_bytes {
            Some(bytes @ ..MIN_MAX_BYTES) => Err(Error::new(format_args!(
                "a record cannot be kept within {bytes} bytes; the least is 1 MB"
            ))),
            _ => Ok(()),
        }
    }

    /// A size limit drops whole segments, so each piece must be a small part of it.
    pub fn within(self, max_bytes: Option<u64>) -> Self {
        let piece = max_bytes.map_or(u64::MAX, |bytes| bytes / 16);
        Self {
            batch_bytes: piece.min(self.batch_bytes as u64) as usize,
            segment_bytes: piece.min(self.segment_bytes),
            journal_bytes: piece.min(self.journal_bytes),
            ..self
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self::DEFAULT
    }
}
