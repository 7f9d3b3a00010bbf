//! Reads a run's rows back, a batch at a time: one for each delivery.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use spillway_core::record::Route;

use super::{Row, RowBatch, RowBuilder, Stored};
use crate::Run;
use crate::journal::{IdRun, Recovered, Reopened, Spans};

const UNSETTLED_BATCH_ROWS: u64 = 4096;

/// The rows of a run, in bounded memory. A damaged record gives the rows before the damage, then an error.
pub struct Rows {
    stored: Stored,
    /// The routes on which a resume took outcomes back.
    reopened: Vec<(Arc<Route>, Reopened)>,
    /// Each run with the number of its first delivery. In reverse, so that the next is last.
    unsettled: Vec<(Arc<Route>, u64, IdRun)>,
    resumes: u32,
    damage: Option<io::Error>,
    failed: bool,
    /// The runs whose rows follow.
    later: Box<dyn Iterator<Item = io::Result<Run>> + Send>,
}

impl Rows {
    pub(crate) fn new(folder: PathBuf, Recovered { state, damage, .. }: Recovered, is_live: bool) -> Self {
        let (mut unsettled, mut reopened) = (Vec::new(), Vec::new());
        for known in &state.routes {
            let route = Arc::new(known.totals.route.clone());
            for (mut seq, ids) in known.abandoned(is_live).flat_map(Spans::iter) {
                for run in ids {
                    unsettled.push((route.clone(), seq, run));
                    seq += run.count;
                }
            }
            if known.totals.reopened != Reopened::default() {
                reopened.push((route, known.totals.reopened));
            }
        }
        unsettled.reverse();
        let stored = Stored::new(folder, &state);
        let later = Box::new(std::iter::empty());
        Self { stored, reopened, unsettled, resumes: state.resumes, damage, failed: false, later }
    }

    /// The rows of each of `runs` in turn.
    pub(crate) fn of_each(runs: impl Iterator<Item = io::Result<Run>> + Send + 'static) -> Self {
        Self { later: Box::new(runs), ..Self::new(PathBuf::new(), Recovered::default(), false) }
    }

    fn next_of_any_run(&mut self) -> io::Result<Option<RowBatch>> {
        loop {
            if let Some(batch) = self.next_batch()? {
                return Ok(Some(batch));
            }
            let Some(run) = self.later.next() else { return Ok(None) };
            let finished = std::mem::replace(self, run?.rows()?);
            self.later = finished.later;
        }
    }

    fn next_batch(&mut self) -> io::Result<Option<RowBatch>> {
        while let Some(batch) = self.stored.next_batch()? {
            if self.reopened.is_empty() || !batch.has_resumable() {
                return Ok(Some(batch));
            }
            let batch = batch.filter(|row| !self.is_void(row))?;
            if batch.iter().len() > 0 {
                return Ok(Some(batch));
            }
        }
        if !self.unsettled.is_empty() {
            return self.next_unsettled().map(Some);
        }
        self.damage.take().map_or(Ok(None), Err)
    }

    fn is_void(&self, row: &Row) -> bool {
        let voids = |(route, reopened): &(Arc<Route>, Reopened)| {
            row.is_of(route) && reopened.voids(row.outcome, row.resumes)
        };
        row.resumable_seq.is_some() && self.reopened.iter().any(voids)
    }

    fn next_unsettled(&mut self) -> io::Result<RowBatch> {
        let mut rows = RowBuilder::default();
        while (rows.len() as u64) < UNSETTLED_BATCH_ROWS
            && let Some((route, seq, run)) = self.unsettled.pop()
        {
            let count = run.count.min(UNSETTLED_BATCH_ROWS);
            rows.push_unsettled(&route, seq, &Vec::from_iter(run.slice(0, count).iter()));
            if count < run.count {
                self.unsettled.push((route, seq + count, run.slice(count, run.count)));
            }
        }
        RowBatch::new(rows.finish(self.resumes).map_err(io::Error::other)?)
    }
}

impl Iterator for Rows {
    type Item = io::Result<RowBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.failed {
            return None;
        }
        let batch = self.next_of_any_run().transpose()?;
        self.failed = batch.is_err();
        Some(batch)
    }
}
