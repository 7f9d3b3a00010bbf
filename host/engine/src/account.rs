//! The one place where a delivery gets its outcome: dead letters, then the record, then the totals.

use std::sync::Arc;

use parking_lot::Mutex;
use spillway_core::record::{DeadLetters, Ledger, Route, Settled};
use spillway_core::resume::{Mark, RoutePast};
use spillway_core::stage::RunContext;
use spillway_core::{Counts, Error, Items, Outcome, Result, text};
use tokio::sync::Notify;

use crate::backlog::Backlog;
use crate::courier::Parcel;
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
    pub backlog: Mutex<Backlog>,
    /// Wakes the router: an item settled, or the courier has room.
    pub changed: Notify,
}

/// The account's own totals.
#[derive(Default)]
pub(crate) struct Lane {
    pub next_seq: u64,
    pub in_flight: usize,
    pub in_flight_weight: usize,
    /// How many may be in flight now, and how many when all goes well.
    pub limit: usize,
    pub window: usize,
    pub outcomes: Counts,
}

/// Deliveries with their outcome.
pub(crate) struct Ending {
    pub settled: Settled,
    pub standing: Standing,
}

/// What a failure means for the publisher.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standing {
    New,
    /// A resume sent it again. It fails the run but does not stop it, or no resume could get past it.
    Resent,
    /// A resume sent it again, and the target had its key. It does neither.
    Excused,
}

impl Account {
    pub fn stops_at_first_failure(&self) -> bool {
        self.dead_letters.is_none() && !self.tolerant
    }

    /// After a resume: takes up the route's record, with the outcomes of what is owed taken back.
    pub fn reopen(&self) -> Result<RoutePast> {
        let past = self.ledger.reopen()?;
        let unknown = past.owed.iter().filter(|owed| owed.may_be_stored).count() as u64;
        let take_back = |counts: &mut Counts| {
            counts.unknown = counts.unknown.saturating_sub(unknown);
            counts.failed = counts.failed.saturating_sub(past.owed.len() as u64 - unknown);
        };
        let (mut lane, mut totals) = (self.lane.lock(), self.tally.totals());
        (lane.next_seq, lane.outcomes) = (past.next_seq, past.outcomes);
        take_back(&mut lane.outcomes);
        take_back(&mut totals.outcomes);
        totals.owed += past.owed.len() as u64;
        *self.backlog.lock() = Backlog::new(&past);
        Ok(past)
    }

    /// Counts what a resume did not get to send again. The record holds it as unsettled.
    pub fn write_off_backlog(&self) {
        let owed = self.backlog.lock().owed();
        self.count(Outcome::Unknown, owed as u64);
    }

    /// Passes on what is owed of `parcel`, and returns the part that was never admitted.
    pub fn resend(&self, parcel: Parcel, send: impl Fn(Parcel)) -> Option<Parcel> {
        let (again, rest) = self.backlog.lock().divide(parcel);
        for parcel in again {
            self.tally.totals().owed -= parcel.len() as u64;
            self.hold(&parcel.items);
            send(parcel);
        }
        rest
    }

    /// Journals and counts items that are about to be sent. Returns the first one's number.
    pub fn admit(&self, items: &Items, mark: Mark) -> Option<u64> {
        let (first_seq, bytes) = (self.lane.lock().next_seq, items.batch.bodies().data().len() as u64);
        let mark = Mark { bytes: mark.bytes + bytes, ..mark };
        // A resume would take items that were turned away for sent, if later ones had been admitted.
        if self.tally.totals().is_record_full {
            return None;
        }
        if let Err(error) = self.ledger.admit(first_seq, &items.ids, &mark) {
            self.tally.totals().is_record_full = true;
            self.tally.fail("the record cannot be written", error);
            return None;
        }
        self.tally.totals().bytes += bytes;
        self.lane.lock().next_seq += items.len() as u64;
        self.hold(items);
        Some(first_seq)
    }

    /// Counts items as in flight until [`Self::release`].
    pub fn hold(&self, items: &Items) {
        self.tally.totals().in_flight += items.len() as u64;
        let mut lane = self.lane.lock();
        lane.in_flight += items.len();
        lane.in_flight_weight += items.weight();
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

    pub async fn settle(&self, Ending { mut settled, standing }: Ending) {
        let (count, weight) = (settled.items.len(), settled.items.weight());
        let (outcome, at, due) = (settled.outcome, settled.settled_ns, settled.due_ns.clone());
        let was_admitted = settled.first_seq.is_some();
        if outcome.is_failure() && standing != Standing::Excused {
            // No dead letter and no budget answers for it.
            settled.resumable |= was_admitted && self.stops_at_first_failure();
            self.note_failure(&settled, standing);
        }
        if let Err(error) = self.ledger.settle(settled).await {
            self.break_record(error);
        }
        self.lane.lock().outcomes.add(outcome, count as u64);
        let mut totals = self.tally.totals();
        totals.outcomes.add(outcome, count as u64);
        totals.excused += if standing == Standing::Excused { count as u64 } else { 0 };
        totals.last_settled_ns = totals.last_settled_ns.max(at);
        if let Some(due) = due.filter(|_| outcome.is_success()) {
            totals.latencies.record(&due, at);
        }
        drop(totals);
        if was_admitted { self.release(count, weight) } else { self.wake() }
    }

    /// Settles what filters dropped and rejected.
    pub async fn skip(&self, mut skipped: Skipped, now: u64) {
        self.backlog.lock().forget_known(&mut skipped);
        if let Some(&last) = skipped.dropped.last() {
            self.ledger.filtered(skipped.dropped.len() as u64, last);
            self.count(Outcome::Filtered, skipped.dropped.len() as u64);
        }
        for rejected in skipped.rejected {
            let mut ending = unsent(rejected.item, Outcome::Failed, &rejected.reason, now);
            ending.settled.has_content = rejected.has_content;
            self.settle(ending).await;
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

    fn note_failure(&self, settled: &Settled, standing: Standing) {
        if let Some(dead_letters) = &self.dead_letters {
            match dead_letters.keep(&self.run.id, &self.route, settled) {
                Ok(()) => self.tally.totals().dead_letters += settled.items.len() as u64,
                Err(error) => self.break_record(error),
            }
        }
        let first = self.tally.totals().first_failure.get_or_insert_with(|| self.describe(settled)).clone();
        if self.stops_at_first_failure() && standing == Standing::New {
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
pub(crate) fn unsent(items: Items, outcome: Outcome, reason: &str, now: u64) -> Ending {
    let settled = Settled {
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
    };
    Ending { settled, standing: Standing::New }
}
