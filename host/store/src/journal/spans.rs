//! A set of numbered deliveries. Its size follows the runs of their IDs, not their count.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::sync::Arc;

use spillway_core::ItemId;

use super::IdRun;

#[derive(Clone, Default)]
pub(crate) struct Spans {
    /// By the number of their first delivery.
    spans: BTreeMap<u64, Span>,
    count: u64,
}

/// Consecutive deliveries of one admission.
#[derive(Clone)]
struct Span {
    end: u64,
    /// The whole admission, each run with the number of its first delivery. Sharing it makes a split cheap.
    admission: Arc<[(u64, IdRun)]>,
}

impl Span {
    fn runs(&self, Range { start, end }: Range<u64>) -> impl Iterator<Item = IdRun> {
        let first = self.admission.partition_point(|(seq, run)| seq + run.count <= start);
        let inside = self.admission[first..].iter().take_while(move |(seq, _)| *seq < end);
        inside.map(move |(seq, run)| run.slice(start.saturating_sub(*seq), run.count.min(end - seq)))
    }
}

impl Spans {
    pub fn count(&self) -> u64 {
        self.count
    }

    /// Each stretch of deliveries, with the number of its first.
    pub fn iter(&self) -> impl Iterator<Item = (u64, Vec<IdRun>)> {
        self.spans.iter().map(|(&start, span)| (start, span.runs(start..span.end).collect()))
    }

    /// Adds deliveries that are numbered from `seq`. Returns the number after the last.
    pub fn insert(&mut self, seq: u64, ids: &[IdRun]) -> io::Result<u64> {
        let mut admission = Vec::with_capacity(ids.len());
        let mut end = seq;
        for run in ids.iter().filter(|run| run.count > 0) {
            if run.count > IdRun::MAX_COUNT {
                return Err(io::Error::other("a run of IDs is too long"));
            }
            admission.push((end, *run));
            end = numbered(end, run.count)?.end;
        }
        if end > seq {
            self.put(seq, Span { end, admission: admission.into() });
        }
        Ok(end)
    }

    /// Moves all of `other` here.
    pub fn append(&mut self, other: &mut Self) {
        std::mem::take(other).spans.into_iter().for_each(|(start, span)| self.put(start, span));
    }

    /// Returns the greatest item that it removed.
    pub fn remove(&mut self, range: Range<u64>) -> Option<ItemId> {
        let mut greatest = None;
        while let Some((&start, span)) = self.spans.range(..range.end).next_back()
            && span.end > range.start
            && !range.is_empty()
        {
            let span = span.clone();
            let removed = start.max(range.start)..span.end.min(range.end);
            self.count -= removed.end - removed.start;
            greatest = greatest.max(span.runs(removed).map(|run| run.last()).max());
            if start < range.start {
                self.spans.insert(start, Span { end: range.start, ..span.clone() });
            } else {
                self.spans.remove(&start);
            }
            if span.end > range.end {
                self.spans.insert(range.end, span);
            }
        }
        greatest
    }

    fn put(&mut self, start: u64, span: Span) {
        self.remove(start..span.end);
        self.count += span.end - start;
        self.spans.insert(start, span);
    }
}

pub(super) fn numbered(first: u64, count: u64) -> io::Result<Range<u64>> {
    let end = first.checked_add(count).filter(|&end| end < 1 << 62);
    Ok(first..end.ok_or_else(|| io::Error::other("a delivery's number is out of range"))?)
}
