//! The one place where a delivery gets its outcome: dead letters, then the record, then the totals.

use std::sync::Arc;

use parking_lot::Mutex;
use spillway_core::record::{DeadLetters, Ledger, Route, Settled};
use spillway_core::stage::RunContext;
use spillway_core::{Counts, Error, Items, Outcome, text};
use tokio::sync::Notify;

use crate::feed::Skipped;
use crate::tally::Tally;

/// The most of another program's words that a summary repeats.
const MAX_ERROR_CHARS: usize = 2000;

/// One publisher's dealings with one target, or with the stream that it feeds.
pub(crate) struct Account {
    pub run: RunContext,
    pub route: Route,
    pub tally: Arc<Tally>,
    pub ledger: Arc<dyn Ledger>,
    pub dead_letters: Option<Arc<dyn DeadLetters>>,
    /// A policy judges failures.
    pub tolerant: bool,
    pub lane: Mutex<Lane>,
    /// Wakes the router: an item settled, or the courier has room.
    pub changed: Notify,
}

/// The account's own totals.
#[derive(Default)]
pub(crate) struct Lane {
    pub admitted: u64,
    pub in_flight: usize,
    pub in_flight_weight: usize,
    /// How many may be in flight now, and how many when all goes well.
    pub limit: usize,
    pub window: usize,
    pub outcomes: Counts,
}

impl Account {
    pub fn stops_at_first_failure(&self) -> bool {
        self.dead_letters.is_none() && !self.tolerant
    }

    /// Journals and counts items that are about to be sent. Returns the first one's number.
    pub fn admit(&self, items: &Items) -> Option<u64> {
        let first_seq = self.lane.lock().admitted;
        self.ledger.admit(first_seq, &items.ids, &Default::default()).map_err(|error| self.break_record(error)).ok()?;
        self.tally.totals().bytes += items.batch.bodies().data().len() as u64;
        Some(self.hold(items))
    }

    /// Counts items as in flight until [`Self::release`]. Returns the first one's number.
    pub fn hold(&self, items: &Items) -> u64 {
        self.tally.totals().in_flight += items.len() as u64;
        let mut lane = self.lane.lock();
        lane.admitted += items.len() as u64;
        lane.in_flight += items.len();
        lane.in_flight_weight += items.weight();
        lane.admitted - items.len() as u64
    }

    pub fn release(&self, count: usize, weight: usize) {
        self.tally.totals().in_flight -= count as u64;
        let mut lane = self.lane.lock();
        lane.in_flight -= count;
        lane.in_flight_weight -= weight;
        self.wake();
    }

    pub fn set_limit(&self, limit: usize, window: usize) {
        let mut lane = self.lane.lock();
        lane.window = window;
        if limit > std::mem::replace(&mut lane.limit, limit) {
            self.wake();
        }
    }

    pub async fn settle(&self, settled: Settled) {
        let (count, weight) = (settled.items.len(), settled.items.weight());
        if settled.outcome.is_failure() {
            self.note_failure(&settled);
        }
        let (outcome, at, due) = (settled.outcome, settled.settled_ns, settled.due_ns.clone());
        let was_admitted = settled.first_seq.is_some();
        if let Err(error) = self.ledger.settle(settled).await {
            self.break_record(error);
        }
        self.count(outcome, count as u64);
        let mut totals = self.tally.totals();
        totals.last_settled_ns = totals.last_settled_ns.max(at);
        if let Some(due) = due.filter(|_| outcome.is_success()) {
            totals.latencies.record(&due, at);
        }
        drop(totals);
        if was_admitted { self.release(count, weight) } else { self.wake() }
    }

    /// Settles what filters dropped and rejected.
    pub async fn skip(&self, skipped: &Skipped, now: u64) {
        if !skipped.dropped.is_empty() {
            self.ledger.filtered(skipped.dropped.len() as u64, skipped.dropped[skipped.dropped.len() - 1]);
            self.count(Outcome::Filtered, skipped.dropped.len() as u64);
        }
        for rejected in &skipped.rejected {
            let settled = unsent(rejected.item.clone(), Outcome::Failed, &rejected.reason, now);
            self.settle(Settled { has_content: rejected.has_content, ..settled }).await;
        }
    }

    fn count(&self, outcome: Outcome, count: u64) {
        self.lane.lock().outcomes.add(outcome, count);
        self.tally.totals().outcomes.add(outcome, count);
    }

    fn wake(&self) {
        self.changed.notify_one();
        self.tally.changed.notify_one();
    }

    fn note_failure(&self, settled: &Settled) {
        if let Some(dead_letters) = &self.dead_letters {
            match dead_letters.keep(&self.run.id, &self.route, settled) {
                Ok(()) => self.tally.totals().dead_letters += settled.items.len() as u64,
                Err(error) => self.break_record(error),
            }
        }
        let first = self.tally.totals().first_failure.get_or_insert_with(|| self.describe(settled)).clone();
        if self.stops_at_first_failure() {
            let reason = if settled.outcome == Outcome::Failed { "an item failed" } else { "no answer" };
            self.tally.fail(reason, first);
        }
    }

    fn describe(&self, settled: &Settled) -> String {
        let id = settled.items.ids[0];
        let what = match (settled.outcome, settled.attempts) {
            (Outcome::Unknown, _) => format!("got no answer from {}", self.route.destination),
            (_, 0) if self.route.target == self.route.publisher => "failed".to_owned(),
            (_, 0) => format!("failed at `{}`", self.route.target),
            _ => format!("failed at {}", self.route.destination),
        };
        let error = text::printable(settled.error.as_deref().unwrap_or_default(), MAX_ERROR_CHARS);
        format!("item {} of `{}` {what}: {error}", id.index, self.route.sources[id.source as usize])
    }

    fn break_record(&self, error: Error) {
        self.tally.totals().is_record_broken = true;
        self.tally.fail("the record cannot be written", error);
    }
}

/// The outcome of items that were never admitted to a target.
pub(crate) fn unsent(items: Items, outcome: Outcome, reason: &str, now: u64) -> Settled {
    Settled {
        items,
        has_content: true,
        first_seq: None,
        outcome,
        resumable: false,
        attempts: 0,
        due_ns: None,
        sent_ns: None,
        settled_ns: now,
        destinations: None,
        receipts: None,
        error: Some(reason.into()),
    }
}
