//! Doubles the rate until the target fails to hold it, and then halves the gap.

use spillway_policy_settings as settings;
use spillway_sdk::{
    FromSetup, Offer, Policy, Progress, Result, Ruling, Schedule, Setup, Traits, Verdict, log,
};

use crate::lateness::{Lateness, deliveries_per_slot, errors};
use crate::pacer::{Pacer, active_ns};
use crate::stages::{Stage, Staged};
use crate::{MILLISECOND, checked_settings};

/// The search ends when the lowest rate that failed is within this factor of the highest that held.
const PRECISION: f64 = 1.03;
/// A target with a queue hides an overload of `MaxMs` over the trial's length, so this keeps that to 5 %.
const TRIAL_IN_BOUNDS: f64 = 20.0;
const SHORTEST_DEFAULT_TRIAL_MS: f64 = 2000.0;
const DRAIN_CHECK_NS: u64 = 5 * MILLISECOND;

/// Searches for the highest rate that the target holds within a latency bound.
pub struct FindMaxRate {
    search: Search,
    bound: Lateness,
    trial_ms: f64,
    pacer: Pacer<Staged<Stage>>,
    trial: Option<Trial>,
}

/// A number of slots at one rate, and then a wait for all of them to settle.
struct Trial {
    slots: u64,
    is_draining: bool,
    lateness: Lateness,
    admitted_before: u64,
    missed_before: u64,
    errors_before: u64,
}

struct Search {
    /// `None` once the search is over.
    next: Option<f64>,
    highest: f64,
    held: Option<f64>,
    failed: Option<f64>,
    is_second_try: bool,
}

impl Search {
    fn note(&mut self, rate: f64, has_held: bool) {
        // One hiccup would otherwise cap the whole search.
        self.is_second_try = !has_held && !self.is_second_try;
        if self.is_second_try {
            return;
        }
        *(if has_held { &mut self.held } else { &mut self.failed }) = Some(rate);
        self.next = match (self.held, self.failed) {
            (Some(held), Some(failed)) => (failed > held * PRECISION).then(|| (held * failed).sqrt()),
            (Some(held), None) => (held < self.highest).then(|| self.highest.min(held * 2.0)),
            (None, _) => (rate > 1.0).then(|| (rate / 2.0).max(1.0)),
        };
    }
}

impl FromSetup for FindMaxRate {
    fn from_setup(setup: &Setup) -> Result<Self> {
        let settings::FindMaxRate { max_ms, quantile, start_rate, max_rate, trial_ms } =
            checked_settings(setup)?;
        Ok(Self {
            search: Search {
                next: Some(start_rate),
                highest: max_rate,
                held: None,
                failed: None,
                is_second_try: false,
            },
            bound: Lateness::new(max_ms, quantile),
            trial_ms: trial_ms
                .map_or((max_ms * TRIAL_IN_BOUNDS).max(SHORTEST_DEFAULT_TRIAL_MS), |ms| ms as f64),
            pacer: Pacer::new(Staged::steady(start_rate, 0.0)),
            trial: None,
        })
    }
}

impl Policy for FindMaxRate {
    const TRAITS: Traits = Traits::NEEDS_LATENCIES;

    fn decide(&mut self, now: &Progress, offer: Offer) -> Ruling {
        if let Some(trial) = &mut self.trial {
            trial.lateness.record(now);
        }
        while let Some(rate) = self.search.next {
            if let Some(ruling) = self.go_on_at(rate, now, offer.want) {
                return ruling;
            }
        }
        let (ruling, bound) = (Ruling::allow(0), self.bound);
        match (self.search.held, self.search.failed) {
            (Some(held), Some(failed)) => ruling.then_stop(format!(
                "FindMaxRate found {held:.0} a second with {bound}; {failed:.0} a second did not hold"
            )),
            (Some(held), None) => {
                ruling.then_stop(format!("FindMaxRate held its MaxRate of {held:.0} a second with {bound}"))
            }
            (None, _) => ruling
                .then_fail(format!("FindMaxRate: the target does not hold even 1 a second with {bound}")),
        }
    }

    fn finish(&mut self, _: &Progress) -> Verdict {
        match (self.search.next, self.search.held) {
            (None, Some(rate)) => Verdict::default().figure("max_rate", rate),
            (None, None) => Verdict::default(),
            (Some(_), held) => Verdict::default()
                .figure("held_so_far", held.unwrap_or_default())
                .fail("FindMaxRate: the publisher ended before the search did; it needs a source with no `Count`, and no policy or signal that stops it"),
        }
    }
}

impl FindMaxRate {
    /// The ruling of the trial at `rate`, or `None` if it has just ended.
    fn go_on_at(&mut self, rate: f64, now: &Progress, want: u32) -> Option<Ruling> {
        let trial = self.trial.get_or_insert_with(|| {
            self.pacer.restart(Staged::steady(rate, active_ns(now)), now);
            Trial {
                slots: (rate * self.trial_ms / 1000.0).ceil() as u64,
                is_draining: false,
                lateness: self.bound,
                admitted_before: now.admitted,
                missed_before: self.pacer.missed(),
                errors_before: errors(&now.outcomes),
            }
        });
        let paced = (!trial.is_draining).then(|| self.pacer.decide(now, want));
        let missed = self.pacer.missed() - trial.missed_before;
        let left = trial.slots.saturating_sub(now.admitted - trial.admitted_before + missed);
        let per_slot = deliveries_per_slot(now);
        let lost =
            missed as f64 * per_slot + errors(&now.outcomes).saturating_sub(trial.errors_before) as f64;
        // Judged against the whole trial, so that an overload ends as soon as the result is certain.
        let has_failed = trial.lateness.is_too_late(lost, trial.slots as f64 * per_slot);
        trial.is_draining |= left == 0 || has_failed;
        if let Some(paced) = paced.filter(|_| !trial.is_draining) {
            return Some(Ruling { allow: u64::from(paced.allow).min(left) as u32, ..paced });
        }
        if now.in_flight > 0 {
            let first_due_ns = now.elapsed_ns + DRAIN_CHECK_NS;
            let schedule = Schedule { first_due_ns, step_ns: 1e9 / rate, missed: self.pacer.missed() };
            return Some(Ruling::allow(0).ask_again_at(first_due_ns).on_schedule(schedule));
        }
        let has_held = left == 0 && !has_failed;
        let (slow, total) = (trial.lateness.late(0.0), trial.lateness.total(lost));
        self.search.note(rate, has_held);
        log::info(format_args!(
            "{rate:.0} a second {}: of {total:.0}, {slow:.0} took over {} ms and {lost:.0} were missed or failed{}",
            if has_held { "held" } else { "did not hold" },
            self.bound.max_ms,
            if self.search.is_second_try { "; trying it once more" } else { "" },
        ));
        self.trial = None;
        None
    }
}
