//! A publisher's running totals and how it is ending, shared by its admission and its courier.

use parking_lot::{Mutex, MutexGuard};
use spillway_core::policy::{Progress, Stop};
use spillway_core::resume::{Mark, Past};
use spillway_core::summary::{Figure, Gate, Histogram, PublisherSummary, Status, TargetSummary};
use spillway_core::timeline::Stretch;
use spillway_core::{Counts, ItemId};
use tokio::sync::Notify;

use crate::Live;
use crate::latency::Latencies;
use crate::timeline::{Opening, Timeline};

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
    /// Deliveries that a resume has yet to send again.
    pub owed: u64,
    /// Of the unknown outcomes, those that fail nothing.
    pub excused: u64,
    /// How many of its targets have gone away.
    pub outages: usize,
    pub latencies: Latencies,
    /// An outcome could no longer be kept, so nothing more may be sent.
    pub is_record_broken: bool,
    /// The record refused an admission. What it had admitted is still sent.
    pub is_record_full: bool,
    /// The first failed or unknown item.
    pub first_failure: Option<String>,
    pub figures: Vec<Figure>,
    pub gates: Vec<Gate>,
    pub timeline: Timeline,
    /// Of the last admission.
    mark: Mark,
    /// The time that it had run before a resume.
    earlier_seconds: f64,
    stopped_by: Option<String>,
    pub targets: Vec<TargetSummary>,
    stop_reason: Option<String>,
    error: Option<String>,
}

impl Totals {
    /// The totals as they will be once `operations` more are admitted, which hold `ids`.
    pub fn mark_after(&self, operations: u32, ids: &[ItemId], now: u64) -> Mark {
        Mark {
            last: ids.last().copied().unwrap_or(self.mark.last),
            operations: self.admitted + u64::from(operations),
            items: self.admitted_items + ids.len() as u64,
            bytes: self.bytes,
            elapsed_ns: now.saturating_sub(self.started_ns),
            paused_ns: self.paused_by(now),
            then_stop: self.mark.then_stop,
        }
    }

    pub fn move_to(&mut self, mark: &Mark) {
        (self.mark, self.admitted, self.admitted_items) = (*mark, mark.operations, mark.items);
    }

    /// Starts from what the publisher did before a resume.
    pub fn inherit(&mut self, Past { summary, mark, .. }: &Past) {
        let mark = mark.unwrap_or_default();
        self.move_to(&mark);
        (self.bytes, self.paused_ns, self.earlier_seconds) = (mark.bytes, mark.paused_ns, summary.seconds);
        (self.outcomes, self.excused, self.missed) = (summary.outcomes, summary.excused, summary.missed);
        (self.retries, self.dead_letters) = (summary.retries, summary.dead_letters);
        self.targets = summary.targets.clone();
        self.latencies.inherit(&summary.latency_histogram);
        summary.asked_per_second.iter().for_each(|&asked| self.timeline.inherit(asked, summary.seconds));
    }

    fn paused_by(&self, now: u64) -> u64 {
        self.paused_ns + self.pausing_since.map_or(0, |since| now.saturating_sub(since))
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

    /// The same, at the word of a policy.
    pub fn stop_for(&self, policy: &str, stop: &Stop) {
        if !self.is_stopped() {
            self.totals().stopped_by = Some(policy.to_owned());
        }
        if stop.failure { self.fail(&stop.reason, &stop.reason) } else { self.stop(&stop.reason) }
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
            paused_ns: totals.paused_by(now),
            admitted: totals.admitted,
            admitted_items: totals.admitted_items,
            outcomes: Counts {
                unknown: totals.outcomes.unknown.saturating_sub(totals.excused),
                ..totals.outcomes
            },
            bytes: totals.bytes,
            in_flight: totals.in_flight,
            missed: totals.missed,
            latency: totals.latencies.recent(now),
            new_latencies: totals.latencies.take_samples(),
        }
    }

    /// The totals now, for the timeline.
    pub fn opening(&self, totals: &Totals, now: u64) -> Opening {
        let stretch = Stretch {
            session: self.session.clone(),
            publisher: self.publisher.clone(),
            began_ns: now,
            elapsed_ns: now.saturating_sub(totals.started_ns),
            admitted: totals.admitted_items,
            outcomes: totals.outcomes,
            missed: totals.missed,
            retries: totals.retries,
            dead_letters: totals.dead_letters,
            bytes: totals.bytes,
            in_flight: totals.in_flight,
            in_outage: totals.outages > 0,
            ..Stretch::default()
        };
        Opening { totals: stretch, paused_ns: totals.paused_by(now) }
    }

    pub fn cut_timeline(&self, totals: &mut Totals, now: u64) {
        let (next, latencies) = (self.opening(totals, now), totals.latencies.take_stretch());
        totals.timeline.cut(next, latencies);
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
            asked_per_second: totals.timeline.asked_now(),
            error: totals.error.clone(),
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
        let seconds = seconds.max(totals.earlier_seconds);
        let per_second = |count: u64| if seconds > 0.0 { count as f64 / seconds } else { 0.0 };
        let (_, latency_histogram) = totals.latencies.whole();
        let stop_reason = totals.stop_reason.clone().unwrap_or_default();
        PublisherSummary {
            outcomes: totals.outcomes,
            admitted: totals.admitted_items,
            missed: totals.missed,
            retries: totals.retries,
            dead_letters: totals.dead_letters,
            bytes: totals.bytes,
            excused: totals.excused,
            stopped_by: totals.stopped_by.clone(),
            error: totals.error.clone(),
            asked_per_second: totals.timeline.asked_mean(),
            seconds,
            items_per_second: per_second(totals.outcomes.successes()),
            bytes_per_second: per_second(totals.bytes),
            latency_ms: Histogram::of([&*latency_histogram]).latency(),
            latency_histogram,
            figures: std::mem::take(&mut totals.figures),
            gates: std::mem::take(&mut totals.gates),
            targets: std::mem::take(&mut totals.targets),
            ..PublisherSummary::new(&self.session, &self.publisher, status, &stop_reason)
        }
    }
}
