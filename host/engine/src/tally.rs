//! A publisher's running totals and how it is ending, shared by its admission and its courier.

use parking_lot::{Mutex, MutexGuard};
use spillway_core::Counts;
use spillway_core::policy::Progress;
use spillway_core::summary::{Figure, PublisherSummary, Status, TargetSummary};
use tokio::sync::Notify;

use crate::Live;
use crate::latency::{self, Latencies};

pub(crate) struct Tally {
    session: String,
    publisher: String,
    totals: Mutex<Totals>,
    /// Wakes the admission: an item settled, the courier has room, or the publisher is ending.
    pub changed: Notify,
}

#[derive(Default)]
pub(crate) struct Totals {
    pub started_ns: u64,
    pub paused_ns: u64,
    /// The start of the sleep between passes that is going on.
    pub pausing_since: Option<u64>,
    pub last_settled_ns: u64,
    pub admitted: u64,
    pub admitted_items: u64,
    pub bytes: u64,
    pub in_flight: u64,
    pub outcomes: Counts,
    pub missed: u64,
    pub retries: u64,
    pub dead_letters: u64,
    /// How many of its targets have gone away.
    pub outages: usize,
    pub latencies: Latencies,
    /// An outcome could no longer be kept, so nothing more may be sent.
    pub is_record_broken: bool,
    /// The first failed or unknown item.
    pub first_failure: Option<String>,
    pub figures: Vec<Figure>,
    pub targets: Vec<TargetSummary>,
    stop_reason: Option<String>,
    error: Option<String>,
}

impl Totals {
    pub fn note_admitted(&mut self, operations: u32, items: usize) {
        self.admitted += u64::from(operations);
        self.admitted_items += items as u64;
    }

    /// Counts admitted bodies by their size on the wire.
    pub fn resize(&mut self, before: usize, after: usize) {
        self.bytes = self.bytes + after as u64 - before as u64;
    }
}

impl Tally {
    pub fn new(session: &str, publisher: &str) -> Self {
        let (session, publisher) = (session.to_owned(), publisher.to_owned());
        Self { session, publisher, totals: Mutex::default(), changed: Notify::new() }
    }

    pub fn totals(&self) -> MutexGuard<'_, Totals> {
        self.totals.lock()
    }

    /// Ends admission. The first reason stands.
    pub fn stop(&self, reason: &str) {
        self.totals().stop_reason.get_or_insert_with(|| reason.to_owned());
        self.changed.notify_one();
    }

    /// Ends admission and fails the run. The first error stands.
    pub fn fail(&self, reason: &str, error: impl ToString) {
        self.totals().error.get_or_insert_with(|| error.to_string());
        self.stop(reason);
    }

    pub fn is_stopped(&self) -> bool {
        self.totals().stop_reason.is_some()
    }

    pub fn has_failed(&self) -> bool {
        self.totals().error.is_some()
    }

    pub fn progress(&self, now: u64) -> Progress {
        let mut totals = self.totals();
        Progress {
            elapsed_ns: now - totals.started_ns,
            paused_ns: totals.paused_ns + totals.pausing_since.map_or(0, |since| now - since),
            admitted: totals.admitted,
            admitted_items: totals.admitted_items,
            outcomes: totals.outcomes,
            bytes: totals.bytes,
            in_flight: totals.in_flight,
            missed: totals.missed,
            latency: totals.latencies.recent(now),
            new_latencies: totals.latencies.take_samples(),
        }
    }

    pub fn live(&self) -> Live {
        let totals = self.totals();
        Live {
            session: self.session.clone(),
            publisher: self.publisher.clone(),
            outcomes: totals.outcomes,
            in_flight: totals.in_flight,
            missed: totals.missed,
            in_outage: totals.outages > 0,
            admitted: totals.admitted_items,
            bytes: totals.bytes,
            retries: totals.retries,
            dead_letters: totals.dead_letters,
            asked_per_second: None,
        }
    }

    pub fn summary(&self, interrupted: bool) -> PublisherSummary {
        let mut totals = self.totals();
        let status = match totals.error {
            Some(_) => Status::Failed,
            None if interrupted => Status::Interrupted,
            None => Status::Succeeded,
        };
        let seconds = totals.last_settled_ns.saturating_sub(totals.started_ns) as f64 / 1e9;
        let per_second = |count: u64| if seconds > 0.0 { count as f64 / seconds } else { 0.0 };
        let (quantiles, latency_histogram) = totals.latencies.whole();
        let stop_reason = totals.stop_reason.clone().unwrap_or_default();
        PublisherSummary {
            outcomes: totals.outcomes,
            admitted: totals.admitted_items,
            missed: totals.missed,
            retries: totals.retries,
            dead_letters: totals.dead_letters,
            bytes: totals.bytes,
            error: totals.error.clone(),
            seconds,
            items_per_second: per_second(totals.outcomes.successes()),
            bytes_per_second: per_second(totals.bytes),
            latency_ms: latency::in_milliseconds(quantiles),
            latency_histogram,
            figures: std::mem::take(&mut totals.figures),
            targets: std::mem::take(&mut totals.targets),
            ..PublisherSummary::new(&self.session, &self.publisher, status, &stop_reason)
        }
    }
}
