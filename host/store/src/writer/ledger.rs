//! The engine's handle on one route's record.

use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use spillway_core::record::{Ledger, Route, Settled};
use spillway_core::resume::{Mark, RoutePast};
use spillway_core::{ItemId, Outcome, Result};

use super::queue::Event;
use super::record::Record;
use super::resume::Reopening;
use super::room::LEAN_ROW_BYTES;
use crate::journal::{Entry, IdRun, Tally};
use crate::rows::resumable_seq;

pub(super) struct RouteLedger {
    record: Arc<Record>,
    route: Arc<Route>,
    number: usize,
    /// Until a route from before a resume is reopened.
    reopening: Mutex<Option<Reopening>>,
}

impl RouteLedger {
    pub fn open(record: Arc<Record>, route: &Route, reopening: Option<Reopening>) -> Result<Self> {
        record.check()?;
        let number = record.guard(match &reopening {
            Some(reopening) => reopening.go_on(&record, route),
            None => record.journal_route(route),
        })?;
        Ok(Self { record, route: Arc::new(route.clone()), number, reopening: Mutex::new(reopening) })
    }

    /// Fails unless the disk has room for the rows of `count` more deliveries.
    fn book(&self, count: u64, mark: Option<&Mark>) -> Result<()> {
        let has_bodies = self.route.save_data && self.route.data_filter.body;
        let body_bytes = mark.filter(|_| has_bodies).map_or(0, |mark| mark.bytes / mark.items.max(1));
        self.record.check()?;
        self.record.room.book(count, LEAN_ROW_BYTES + body_bytes)
    }

    fn tally(&self, seq: Option<u64>, count: u64, outcome: Outcome, last: ItemId) -> Tally {
        let last = seq.is_none().then_some(last);
        Tally { route: self.number, seq, count, outcome, last, resumable: false, cause: None }
    }
}

#[async_trait]
impl Ledger for RouteLedger {
    fn admit(&self, first_seq: u64, ids: &[ItemId], mark: &Mark) -> Result<()> {
        self.book(ids.len() as u64, Some(mark))?;
        let (route, ids, mark) = (self.number, IdRun::encode(ids), Some(*mark));
        self.record.guard(self.record.append(Entry::Admit { route, seq: first_seq, ids, mark })).map(drop)
    }

    fn reopen(&self) -> Result<RoutePast> {
        let mut unopened = self.reopening.lock();
        let Some(reopening) = &*unopened else { return Ok(RoutePast::default()) };
        let (past, mark) = self.record.read(|state| reopening.past(state));
        if !past.owed.is_empty() {
            self.book(past.owed.len() as u64, mark.as_ref())?;
            self.record.guard(self.record.append(reopening.to_entry()))?;
        }
        *unopened = None;
        Ok(past)
    }

    fn filtered(&self, count: u64, last: ItemId) {
        if count > 0 {
            self.record.queue.push(Event::Counts(self.tally(None, count, Outcome::Filtered, last)));
        }
    }

    async fn settle(&self, settled: Settled) -> Result<()> {
        let Some(&last) = settled.items.ids.last() else { return self.record.check() };
        let outcome = settled.outcome;
        let tally = self.tally(settled.first_seq, settled.items.len() as u64, outcome, last);
        let tally = Tally { resumable: resumable_seq(&settled).is_some(), ..tally };
        let has_rows = outcome != Outcome::Filtered && (self.route.save_data || !outcome.is_success());
        // It is queued before any wait, so a caller that gives up waiting loses nothing.
        let is_queued = self.record.queue.push(match has_rows {
            true => Event::Rows(tally, self.route.clone(), Box::new(settled)),
            false => Event::Counts(tally),
        });
        self.record.queue.room().await;
        self.record.check()?;
        if is_queued { Ok(()) } else { Err(Record::closed()) }
    }
}
