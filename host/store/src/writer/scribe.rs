//! The writer thread: it takes events in order, writes their rows, and then journals them.

use std::collections::HashMap;
use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use spillway_core::record::{DataFilter, Route, Settled};
use spillway_core::summary::ErrorGroup;
use spillway_core::timeline::Stretch;

use super::queue::{Event, weigh};
use super::record::{Record, now_ns};
use super::segments::Segments;
use super::trim::Trimmer;
use crate::causes::Causes;
use crate::files::Log;
use crate::journal::{Entry, Settlement, Tally};
use crate::rows::RowBuilder;
use crate::timeline;

pub(super) struct Scribe<'a> {
    record: &'a Record,
    segments: Segments<'a>,
    builder: RowBuilder,
    timeline: Option<Log>,
    trimmer: Option<Trimmer<'a>>,
    /// By route.
    causes: HashMap<usize, Causes>,
    resumes: u32,
    next: Pending,
}

/// What the next settlement will hold.
#[derive(Default)]
struct Pending {
    rows: Vec<(Arc<Route>, Arc<Settled>, Range<usize>)>,
    row_bytes: usize,
    causes: Vec<(usize, ErrorGroup)>,
    tallies: Vec<Tally>,
}

impl<'a> Scribe<'a> {
    /// Writes until the queue is closed.
    pub fn run(record: &'a Record) -> io::Result<()> {
        let (end, resumes) = record.read(|state| (state.end, state.resumes));
        let mut scribe = Self {
            record,
            segments: Segments::new(record, end)?,
            builder: RowBuilder::default(),
            timeline: None,
            trimmer: record.max_bytes.map(|max_bytes| Trimmer::new(record, max_bytes)),
            causes: HashMap::new(),
            resumes,
            next: Pending::default(),
        };
        record.room.retry(|| scribe.segments.begin())?;
        let mut looked_at = Instant::now();
        loop {
            let (events, is_last) = record.queue.take();
            events.into_iter().try_for_each(|event| scribe.take(event))?;
            scribe.commit()?;
            record.queue.release();
            if is_last {
                return record.room.retry(|| scribe.segments.close());
            }
            if looked_at.elapsed() >= record.limits.flush_interval {
                record.room.look();
                looked_at = Instant::now();
            }
        }
    }

    fn take(&mut self, event: Event) -> io::Result<()> {
        match event {
            Event::Counts(tally) => {
                self.next.count(tally);
                Ok(())
            }
            Event::Rows(tally, route, settled) => self.take_rows(tally, &route, &settled.into()),
            Event::Plot(stretch) => self.plot(stretch),
            Event::Conclude(summary) => {
                self.commit()?;
                self.record.append(Entry::Conclude(summary)).map(drop)
            }
        }
    }

    fn take_rows(&mut self, tally: Tally, route: &Arc<Route>, settled: &Arc<Settled>) -> io::Result<()> {
        let cause = (!tally.outcome.is_success()).then(|| self.find_cause(&tally, settled));
        let (count, batch_bytes) = (settled.items.len(), self.record.limits.batch_bytes);
        let row_bytes = weigh(settled) / count;
        // Equal pieces, so that work just over one batch does not leave a tiny second one.
        let step = count.div_ceil((count * row_bytes / batch_bytes).max(1));
        for start in (0..count).step_by(step) {
            let range = start..count.min(start + step);
            self.next.count(Tally {
                seq: tally.seq.map(|seq| seq + start as u64),
                count: range.len() as u64,
                last: tally.last.map(|_| settled.items.ids[range.end - 1]),
                cause,
                ..tally
            });
            self.next.row_bytes += range.len() * row_bytes;
            self.next.rows.push((route.clone(), settled.clone(), range));
            if self.next.row_bytes >= batch_bytes {
                self.commit()?;
            }
        }
        Ok(())
    }

    fn find_cause(&mut self, tally: &Tally, settled: &Settled) -> usize {
        let causes = self.causes.entry(tally.route).or_insert_with(|| {
            self.record.read(|state| {
                Causes::of(state.routes[tally.route].totals.causes.iter().map(|cause| &cause.group))
            })
        });
        let (position, new) = causes.find(tally.outcome, &settled.error.clone().unwrap_or_default());
        self.next.causes.extend(new.map(|group| (tally.route, group)));
        position
    }

    fn commit(&mut self) -> io::Result<()> {
        let Pending { rows, causes, tallies, .. } = std::mem::take(&mut self.next);
        if tallies.is_empty() {
            return Ok(());
        }
        let record = self.record;
        let bytes = if rows.is_empty() { 0 } else { record.room.retry(|| self.write_rows(&rows))? };
        let admitted = tallies.iter().filter(|tally| tally.seq.is_some()).map(|tally| tally.count).sum();
        let end = self.segments.end();
        record.append(Entry::Settle(Settlement { at_ns: now_ns(), end, causes, tallies }))?;
        record.room.spend(admitted, bytes);
        self.trimmer.as_mut().map_or(Ok(()), |trimmer| trimmer.follow(end, &mut self.timeline))
    }

    fn write_rows(&mut self, rows: &[(Arc<Route>, Arc<Settled>, Range<usize>)]) -> io::Result<u64> {
        let mut unsuccessful = 0;
        for (route, settled, range) in rows {
            // On a full disk the outcomes matter more than the bodies.
            let lean = self.record.room.is_overrun().then(|| Route {
                data_filter: DataFilter { body: false, meta_data: false, ..route.data_filter },
                ..Route::clone(route)
            });
            self.builder.push(lean.as_ref().unwrap_or(route), settled, range.clone());
            unsuccessful += if settled.outcome.is_success() { 0 } else { range.len() as u64 };
        }
        self.segments.write(&self.builder.finish(self.resumes).map_err(io::Error::other)?, unsuccessful)
    }

    fn plot(&mut self, stretch: Box<Stretch>) -> io::Result<()> {
        let (record, line) = (self.record, timeline::to_line(&stretch));
        record.room.retry(|| {
            let log = match &mut self.timeline {
                Some(log) => log,
                None => self.timeline.insert(timeline::append_to(&record.folder)?),
            };
            record.sync_later(&log.file);
            log.append(&line)
        })?;
        record.append(Entry::Plot(stretch))?;
        let end = record.read(|state| state.end);
        self.trimmer.as_mut().map_or(Ok(()), |trimmer| trimmer.follow(end, &mut self.timeline))
    }
}

impl Pending {
    fn count(&mut self, tally: Tally) {
        // Routes and outcomes interleave, so the run that this one continues may be a few places back.
        for earlier in self.tallies.iter_mut().rev().take(8) {
            if earlier.absorb(&tally) {
                return;
            }
            // The journal tells which rejection of a route was its last by their order.
            if earlier.route == tally.route && earlier.is_rejection() && tally.is_rejection() {
                break;
            }
        }
        self.tallies.push(tally);
    }
}
