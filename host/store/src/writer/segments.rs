//! Record batches to numbered files.

use std::io;

use arrow_array::RecordBatch;

use super::record::Record;
use crate::files::{self, Log};
use crate::journal::RowsEnd;
use crate::rows::Encoder;

/// Whatever fails here can be tried again.
pub(super) struct Segments<'a> {
    record: &'a Record,
    encoder: Encoder,
    /// With its number.
    open: Option<(u64, Log)>,
    end: RowsEnd,
}

impl<'a> Segments<'a> {
    /// The rows go on in a new segment after `end`.
    pub fn new(record: &'a Record, end: RowsEnd) -> io::Result<Self> {
        Ok(Self { record, encoder: Encoder::new()?, open: None, end })
    }

    pub fn end(&self) -> RowsEnd {
        self.end
    }

    /// Returns how many bytes the rows took.
    pub fn write(&mut self, batch: &RecordBatch, unsuccessful: u64) -> io::Result<u64> {
        if self.open.as_ref().is_some_and(|(_, log)| log.bytes >= self.record.limits.segment_bytes) {
            self.close()?;
        }
        self.begin()?;
        let ((segment, log), encoded) =
            (self.open.as_mut().expect("it has begun"), self.encoder.encode(batch)?);
        log.append(encoded)?;
        self.record.sync_later(&log.file);
        (self.end.segment, self.end.bytes) = (*segment, log.bytes);
        self.end.rows += batch.num_rows() as u64;
        self.end.unsuccessful += unsuccessful;
        Ok(encoded.len() as u64)
    }

    /// Opens a segment unless one is open. Even with no rows, it gives the columns.
    pub fn begin(&mut self) -> io::Result<()> {
        if self.open.is_none() {
            let segment = self.end.next_segment();
            let mut log = Log::new(files::create(&files::segment(&self.record.folder, segment))?, 0);
            log.append(self.encoder.start())?;
            self.record.sync_later(&log.file);
            self.open = Some((segment, log));
        }
        Ok(())
    }

    pub fn close(&mut self) -> io::Result<()> {
        if let Some((_, log)) = &mut self.open {
            log.append(Encoder::END)?;
            self.record.sync_later(&log.file);
        }
        self.open = None;
        Ok(())
    }
}
