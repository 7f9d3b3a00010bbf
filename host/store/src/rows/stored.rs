//! The rows in a run's files, in order, even while a size limit trims those files.

use std::collections::VecDeque;
use std::io;
use std::path::PathBuf;

use super::{Decoder, RowBatch};
use crate::files::{self, damaged};
use crate::journal::{self, Kept, RowsEnd, State, Trimmed};

pub(crate) struct Stored {
    folder: PathBuf,
    /// Where the rows ended when the reading began.
    end: RowsEnd,
    /// The kept files still to read, then the segments from `segment` on.
    kept: VecDeque<Kept>,
    segment: u64,
    decoder: Option<Decoder>,
    /// [`Trimmed::first`], as last seen.
    first: u64,
    /// How many rows of the next kept file were already read from their segments.
    seen: u64,
    rows: u64,
    unsuccessful: u64,
    expected: Expected,
}

/// What shows at the end that nothing is missing.
enum Expected {
    Rows(u64),
    /// Successes were dropped during the reading.
    Unsuccessful,
    Nothing,
}

impl Stored {
    pub fn new(folder: PathBuf, state: &State) -> Self {
        let (end, Trimmed { first, dropped, kept }) = (state.end, state.trimmed.clone());
        let expected = Expected::Rows(end.rows.saturating_sub(dropped));
        let [seen, rows, unsuccessful] = [0; 3];
        Self {
            folder,
            end,
            kept: kept.into(),
            segment: first,
            decoder: None,
            first,
            seen,
            rows,
            unsuccessful,
            expected,
        }
    }

    /// Leaves out rows from before `segment`, where it can.
    pub fn starting_at(mut self, segment: u64) -> Self {
        if segment >= self.first {
            (self.kept, self.segment, self.expected) = (VecDeque::new(), segment, Expected::Nothing);
        }
        self
    }

    pub fn next_batch(&mut self) -> io::Result<Option<RowBatch>> {
        loop {
            let Some(decoder) = &mut self.decoder else {
                if self.open_next()? {
                    continue;
                }
                return self.check_count().map(|()| None);
            };
            match decoder.next_batch()? {
                Some(batch) => {
                    let batch = if self.kept.is_empty() { batch } else { self.unseen(&batch)? };
                    self.rows += batch.iter().len() as u64;
                    self.unsuccessful += batch.unsuccessful();
                    if batch.iter().len() > 0 {
                        return Ok(Some(batch));
                    }
                }
                None => {
                    self.decoder = None;
                    if self.kept.pop_front().is_none() {
                        self.segment += 1;
                    }
                }
            }
        }
    }

    /// The rows of a kept batch that are neither read already nor later than the end.
    fn unseen(&mut self, batch: &RowBatch) -> io::Result<RowBatch> {
        let len = batch.iter().len() as u64;
        let skipped = self.seen.min(len);
        self.seen -= skipped;
        let count = (len - skipped).min(self.end.unsuccessful.saturating_sub(self.unsuccessful));
        RowBatch::new(batch.arrow().slice(skipped as usize, count as usize))
    }

    /// Returns false after the last file.
    fn open_next(&mut self) -> io::Result<bool> {
        let (path, valid_bytes) = match self.kept.front() {
            Some(kept) => (files::kept(&self.folder, kept.file), u64::MAX),
            None if (self.segment, 0) >= (self.end.segment, self.end.bytes) => return Ok(false),
            None if self.segment == self.end.segment => {
                (files::segment(&self.folder, self.segment), self.end.bytes)
            }
            None => (files::segment(&self.folder, self.segment), u64::MAX),
        };
        match Decoder::open(&path, valid_bytes) {
            Ok(decoder) => self.decoder = Some(decoder),
            Err(error) if error.kind() == io::ErrorKind::NotFound && self.follow_trim()? => {}
            Err(error) => return Err(damaged(format_args!("{}: {error}", path.display()))),
        }
        Ok(true)
    }

    /// Goes on where the rows are now. Returns false if nothing was trimmed.
    fn follow_trim(&mut self) -> io::Result<bool> {
        let Trimmed { first, kept, .. } = journal::recover(&self.folder)?.state.trimmed;
        if first <= self.first {
            return Ok(false);
        }
        (self.first, self.expected) = (first, Expected::Unsuccessful);
        if first > self.segment {
            // The kept files hold every row that is not a success in order, so a count finds the place.
            (self.kept, self.segment, self.seen) = (kept.into(), first, self.unsuccessful);
            while let Some(read) = self.kept.pop_front_if(|kept| kept.rows <= self.seen) {
                self.seen -= read.rows;
            }
            if self.unsuccessful >= self.end.unsuccessful {
                self.kept.clear();
            }
        }
        Ok(true)
    }

    fn check_count(&self) -> io::Result<()> {
        let (found, expected) = match self.expected {
            Expected::Rows(rows) => (self.rows, rows),
            Expected::Unsuccessful => (self.unsuccessful, self.end.unsuccessful),
            Expected::Nothing => return Ok(()),
        };
        if found == expected {
            Ok(())
        } else {
            Err(damaged(format_args!("it has {found} of {expected} rows")))
        }
    }
}
