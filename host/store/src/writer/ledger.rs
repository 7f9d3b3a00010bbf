//! The engine's handle on one route's record.

use std::sync::Arc;

use async_trait::async_trait;
use spillway_core::record::{Ledger, Route, Settled};
use spillway_core::{ItemId, Outcome, Result};

use super::record::Record;
use crate::journal::{Entry, IdRun, Tally};

pub(super) struct RouteLedger {
    record: Arc<Record>,
    route: Arc<Route>,
    number: usize,
}

impl RouteLedger {
    pub fn open(record: Arc<Record>, route: &Route) -> Result<Self> {
        record.check()?;
        let number = record.guard(record.journal_route(route))?;
        Ok(Self { record, route: Arc::new(route.clone()), number })
    }
}

#[async_trait]
impl Ledger for RouteLedger {
    fn admit(&self, first_seq: u64, ids: &[ItemId], _: &spillway_core::resume::Mark) -> Result<()> {
        self.record.check()?;
        let entry = Entry::Admit { route: self.number, seq: first_seq, ids: IdRun::encode(ids) };
        self.record.guard(self.record.append(entry)).map(drop)
    }

    fn filtered(&self, count: u64, _: ItemId) {
        self.record
            .queue
            .push(Tally { route: self.number, seq: None, count, outcome: Outcome::Filtered }, None);
    }

    async fn settle(&self, settled: Settled) -> Result<()> {
        let (count, outcome) = (settled.items.len() as u64, settled.outcome);
        let tally = Tally { route: self.number, seq: settled.first_seq, count, outcome };
        let has_rows = outcome != Outcome::Filtered && (self.route.save_data || !outcome.is_success());
        // It is queued before any wait, so a caller that gives up waiting loses nothing.
        let is_queued = self.record.queue.push(tally, has_rows.then(|| (self.route.clone(), settled)));
        self.record.queue.room().await;
        self.record.check()?;
        if is_queued { Ok(()) } else { Err(Record::closed()) }
    }
}
