//! Keeps a run within its size limit, by dropping the successes of its oldest segments.
//!
//! Their other rows move to kept files. A file is never changed: the journal names the new ones, and only
//! then do the old ones go.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::{fs, io};

use arrow_array::RecordBatch;

use super::record::Record;
use crate::files::{self, Log};
use crate::journal::{Entry, Kept, RowsEnd, Trimmed};
use crate::rows::{Decoder, Encoder, SCHEMA};
use crate::timeline;

/// A kept file below this size is written again with the next rows, so that rare failures share batches.
const MAX_REWRITTEN_BYTES: u64 = 1 << 20;

pub(super) struct Trimmer<'a> {
    record: &'a Record,
    max_bytes: u64,
    end: RowsEnd,
    segments: VecDeque<Segment>,
    segment_bytes: u64,
    kept_bytes: u64,
    manifest_bytes: u64,
    thinned_timeline_bytes: u64,
}

struct Segment {
    number: u64,
    bytes: u64,
    /// Its rows, if all are known to be successes.
    successes: Option<u64>,
}

impl<'a> Trimmer<'a> {
    pub fn new(record: &'a Record, max_bytes: u64) -> Self {
        let (folder, (end, trimmed)) =
            (&record.folder, record.read(|state| (state.end, state.trimmed.clone())));
        let found =
            |number| Segment { number, bytes: files::size(&files::segment(folder, number)), successes: None };
        let segments: VecDeque<_> = (trimmed.first..end.next_segment()).map(found).collect();
        Self {
            record,
            max_bytes,
            end,
            segment_bytes: segments.iter().map(|segment| segment.bytes).sum(),
            segments,
            kept_bytes: trimmed.kept.iter().map(|kept| files::size(&files::kept(folder, kept.file))).sum(),
            manifest_bytes: files::size(&folder.join(files::MANIFEST)),
            thinned_timeline_bytes: 0,
        }
    }

    /// Follows each write, once the journal says that the rows reach to `end`.
    pub fn follow(&mut self, end: RowsEnd, timeline: &mut Option<Log>) -> io::Result<()> {
        self.note(end);
        let record = self.record;
        // All of this takes space before it frees any.
        if record.room.is_overrun() {
            return Ok(());
        }
        record.unless_full(|| self.shrink(timeline))
    }

    fn shrink(&mut self, timeline: &mut Option<Log>) -> io::Result<()> {
        let (record, eighth) = (self.record, self.max_bytes / 8);
        record.checkpoint()?;
        if let Some(log) =
            timeline.as_mut().filter(|log| log.bytes > eighth.max(self.thinned_timeline_bytes / 4 * 5))
        {
            *log = timeline::thin(&record.folder)?;
            self.thinned_timeline_bytes = log.bytes;
        }
        let others =
            self.manifest_bytes + record.journal_bytes() + timeline.as_ref().map_or(0, |log| log.bytes);
        // The last quarter is for the next batch, and for the copies that trimming makes.
        let used = others + self.kept_bytes + self.segment_bytes;
        if used > 6 * eighth {
            self.trim(used - 5 * eighth)?;
        }
        if others + self.kept_bytes > 6 * eighth {
            record.room.stop(format_args!(
                "the rows that did not succeed fill the record's limit of {} bytes, and none is ever dropped; resume the run with a larger --store-max-bytes",
                self.max_bytes
            ));
        }
        Ok(())
    }

    fn note(&mut self, end: RowsEnd) {
        let before = std::mem::replace(&mut self.end, end);
        for number in
            self.segments.back().map_or(before.next_segment(), |last| last.number + 1)..end.next_segment()
        {
            self.segments.push_back(Segment { number, bytes: 0, successes: Some(0) });
        }
        if let Some(last) = self.segments.back_mut().filter(|_| end != before) {
            self.segment_bytes += end.bytes - std::mem::replace(&mut last.bytes, end.bytes);
            let successes = last.successes.filter(|_| end.unsuccessful == before.unsuccessful);
            last.successes = successes.map(|rows| rows + end.rows - before.rows);
        }
    }

    /// Trims the oldest segments that hold `bytes`, but never the newest.
    fn trim(&mut self, bytes: u64) -> io::Result<()> {
        let (record, folder) = (self.record, &self.record.folder);
        let (mut count, mut freed) = (0, 0);
        while freed < bytes && count + 1 < self.segments.len() {
            (freed, count) = (freed + self.segments[count].bytes, count + 1);
        }
        if count == 0 {
            return Ok(());
        }
        let first = self.segments[count].number;
        let (mut after, mut dropped, last_kept) = record.read(|state| {
            (state.trimmed.kept.len(), state.trimmed.dropped, state.trimmed.kept.last().copied())
        });
        let (mut obsolete, mut unread) = (Vec::new(), Vec::new());
        for segment in self.segments.range(..count) {
            let path = files::segment(folder, segment.number);
            dropped += segment.successes.unwrap_or(0);
            unread.extend(segment.successes.is_none().then(|| path.clone()));
            obsolete.push(path);
        }
        let mut kept = Vec::new();
        if !unread.is_empty() {
            let is_small =
                |path: &PathBuf| files::size(path) < record.limits.segment_bytes.min(MAX_REWRITTEN_BYTES);
            if let Some(path) = last_kept.map(|kept| files::kept(folder, kept.file)).filter(is_small) {
                (after, self.kept_bytes) = (after - 1, self.kept_bytes.saturating_sub(files::size(&path)));
                unread.insert(0, path.clone());
                obsolete.push(path);
            }
            let path = files::kept(folder, first - 1);
            let (rows, successes) =
                self.keep(&unread, &path).inspect_err(|_| drop(fs::remove_file(&path)))?;
            kept.push(Kept { file: first - 1, rows });
            dropped += successes;
            self.kept_bytes += files::size(&path);
        }
        record.append(Entry::Trim { after, trimmed: Trimmed { first, dropped, kept } })?;
        record.sync_journal()?;
        obsolete.iter().try_for_each(fs::remove_file)?;
        record.forget_removed();
        self.segments.drain(..count);
        self.segment_bytes -= freed;
        Ok(())
    }

    /// Copies the rows of `sources` that are not successes. Returns their count, and that of the successes.
    fn keep(&self, sources: &[PathBuf], target: &Path) -> io::Result<(u64, u64)> {
        let (mut log, mut encoder) = (Log::new(files::create(target)?, 0), Encoder::new()?);
        log.append(encoder.start())?;
        let mut write = |batches: &mut Vec<RecordBatch>| {
            let batch = arrow_select::concat::concat_batches(&SCHEMA, &std::mem::take(batches));
            let batch = batch.map_err(io::Error::other)?;
            if batch.num_rows() == 0 { Ok(()) } else { log.append(encoder.encode(&batch)?) }
        };
        let (mut batches, mut batch_bytes, mut rows, mut successes) = (Vec::new(), 0, 0, 0);
        for source in sources {
            let mut decoder = Decoder::open(source, u64::MAX)?;
            while let Some(batch) = decoder.next_batch()? {
                let unsuccessful = batch.unsuccessful();
                (rows, successes) =
                    (rows + unsuccessful, successes + batch.iter().len() as u64 - unsuccessful);
                if unsuccessful > 0 {
                    let batch = batch.filter(|row| !row.outcome.is_success())?;
                    batch_bytes += batch.arrow().get_array_memory_size();
                    batches.push(batch.arrow().clone());
                }
                if batch_bytes >= super::Limits::DEFAULT.batch_bytes {
                    write(&mut batches)?;
                    batch_bytes = 0;
                }
            }
        }
        write(&mut batches)?;
        log.append(Encoder::END)?;
        log.file.sync_data()?;
        files::sync_folder(&self.record.folder).map(|()| (rows, successes))
    }
}
