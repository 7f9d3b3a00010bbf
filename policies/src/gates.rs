//! Policies that hold nothing back, and pass or fail a run.

use spillway_policy_settings as settings;
use spillway_sdk::{FromSetup, Offer, Policy, Progress, Result, Ruling, Setup, Traits, Verdict};

use crate::lateness::{Lateness, deliveries_per_slot, errors, exceeds, successes};
use crate::pacer::active_ns;
use crate::resume::FirstCall;
use crate::{MILLISECOND, checked_settings};

/// A share says little before this many deliveries, so until then only the final verdict judges it.
const SAMPLES_TO_STOP_EARLY: u64 = 1000;
/// A crash loses the last latencies: those of this long, or of this share of a long run, at most.
const LOST_IN_A_CRASH: (f64, f64) = (1e9, 0.02);
const DOUBT: &str = ", if all that is not known from before the resume counts against it";

/// What happened after the warm-up.
#[derive(Clone, Copy, Default)]
pub struct Window {
    active_ns: f64,
    successes: u64,
    errors: u64,
    missed: u64,
}

impl Window {
    fn between(start: Self, now: &Progress) -> Self {
        Self {
            active_ns: active_ns(now) - start.active_ns,
            successes: successes(&now.outcomes).saturating_sub(start.successes),
            errors: errors(&now.outcomes).saturating_sub(start.errors),
            missed: now.missed.saturating_sub(start.missed),
        }
    }
}

/// What a gate did not see, because the run was resumed after the warm-up.
#[derive(Clone, Copy)]
pub struct Unseen {
    /// The successes after the warm-up, which is taken to have had its share by time.
    successes: u64,
    /// How many successes may have no latency in the record.
    lost_latencies: u64,
}

/// What a gate makes of a window.
pub struct Finding {
    samples: u64,
    figure: (&'static str, f64),
    fault: Option<String>,
    /// Whether the fault stops the publisher at once.
    urgency: Urgency,
}

#[derive(PartialEq)]
enum Urgency {
    AtOnce,
    WithEnoughSamples,
    AtTheEnd,
}

pub trait Judge {
    const NAME: &str;
    const TRAITS: Traits;

    /// Is called with every `now` after the warm-up.
    fn judge(&mut self, window: Window, now: &Progress) -> Finding;

    /// Takes the best view of what it did not see, so that no doubt stops the publisher.
    fn assume_best(&mut self, _: Unseen) {}

    /// Takes the worst view of it, so that no doubt passes the run.
    fn assume_worst(&mut self, _: Unseen, _last: &Progress) {}
}

/// The warm-up, minimum sample and verdict that all gates share.
pub struct Gate<J> {
    judge: J,
    warm_up_ns: u64,
    min_samples: u64,
    /// The totals at the end of the warm-up.
    start: Option<Window>,
    first_call: FirstCall,
    unseen: Option<Unseen>,
}

impl<J: Judge> Gate<J> {
    fn new(judge: J, warm_up_ms: u64, min_samples: u64, setup: &Setup) -> Self {
        Self {
            judge,
            warm_up_ns: warm_up_ms.saturating_mul(MILLISECOND),
            min_samples: setup.share(min_samples),
            start: (warm_up_ms == 0).then(Window::default),
            first_call: FirstCall::default(),
            unseen: None,
        }
    }

    /// Until the verdict, earlier errors and missed slots are put down to the warm-up, if there was one.
    fn take_up(&mut self, now: &Progress) {
        if !self.first_call.is_resume(now) || now.elapsed_ns < self.warm_up_ns {
            return;
        }
        let (earlier, elapsed_ns) = (Window::between(Window::default(), now), now.elapsed_ns.max(1) as f64);
        let of_successes = |share: f64| (earlier.successes as f64 * share.min(1.0)).ceil() as u64;
        let warm_share = self.warm_up_ns as f64 / elapsed_ns;
        let start = self.start.get_or_insert(Window {
            active_ns: earlier.active_ns * warm_share,
            successes: of_successes(warm_share),
            ..earlier
        });
        let shown: u64 = now.new_latencies.iter().map(|(_, count)| count).sum();
        let unseen = Unseen {
            successes: earlier.successes.saturating_sub(start.successes + shown),
            lost_latencies: of_successes((LOST_IN_A_CRASH.0 / elapsed_ns).max(LOST_IN_A_CRASH.1)),
        };
        self.judge.assume_best(unseen);
        self.unseen = Some(unseen);
    }

    fn last_finding(&mut self, last: &Progress) -> Option<Finding> {
        let best = self.finding(last)?;
        let Some(unseen) = self.unseen.filter(|_| best.fault.is_none()) else { return Some(best) };
        self.start = self.start.map(|start| Window { errors: 0, missed: 0, ..start });
        self.judge.assume_worst(unseen, last);
        let worst = self.finding(&Progress { new_latencies: Vec::new(), ..last.clone() })?;
        Some(Finding { fault: worst.fault.map(|fault| fault + DOUBT), ..worst })
    }

    fn finding(&mut self, now: &Progress) -> Option<Finding> {
        Some(self.judge.judge(Window::between(self.start?, now), now))
    }
}

impl<J: Judge> Policy for Gate<J> {
    const TRAITS: Traits = J::TRAITS.union(Traits::SHARDABLE);

    fn decide(&mut self, now: &Progress, _: Offer) -> Ruling {
        self.take_up(now);
        if now.elapsed_ns < self.warm_up_ns {
            return Ruling::all().ask_again_at(self.warm_up_ns);
        }
        let Some(Finding { samples, fault, urgency, .. }) = self.finding(now) else {
            self.start = Some(Window::between(Window::default(), now));
            return Ruling::all();
        };
        let has_enough = samples >= self.min_samples.max(SAMPLES_TO_STOP_EARLY);
        match fault
            .filter(|_| urgency == Urgency::AtOnce || urgency == Urgency::WithEnoughSamples && has_enough)
        {
            Some(fault) => Ruling::allow(0).then_fail(format!("{}: {fault}", J::NAME)),
            None => Ruling::all(),
        }
    }

    fn finish(&mut self, last: &Progress) -> Verdict {
        self.take_up(last);
        // With fewer items than shards, some have nothing to judge. The first always needs a sample.
        let (finding, needed) = (self.last_finding(last), self.min_samples.max(last.admitted.min(1)));
        let samples = finding.as_ref().map_or(0, |finding| finding.samples);
        let too_few = (samples < needed)
            .then(|| format!("{samples} deliveries to judge after the warm-up, and it needs {needed}"));
        let mut verdict = Verdict::default().figure("samples", samples as f64);
        let mut fault = None;
        if let Some(finding) = finding.filter(|_| samples > 0) {
            verdict = verdict.figure(finding.figure.0, finding.figure.1);
            fault = finding.fault;
        }
        Verdict { failure: fault.or(too_few).map(|fault| format!("{}: {fault}", J::NAME)), ..verdict }
    }
}

/// Lets a publisher carry on through failed and unknown items, up to a limit.
pub type ErrorBudget = Gate<Errors>;

pub struct Errors {
    count: Option<u64>,
    /// This shard's part of `count`.
    own_count: Option<u64>,
    share: Option<f64>,
}

impl FromSetup for ErrorBudget {
    fn from_setup(setup: &Setup) -> Result<Self> {
        let settings::ErrorBudget { count, share, warm_up_ms, min_samples } = checked_settings(setup)?;
        Ok(Self::new(
            Errors { count, own_count: count.map(|count| setup.share(count)), share },
            warm_up_ms,
            min_samples,
            setup,
        ))
    }
}

impl Judge for Errors {
    const NAME: &str = "ErrorBudget";
    const TRAITS: Traits = Traits::TOLERATES_FAILURES;

    fn judge(&mut self, Window { successes, errors, .. }: Window, _: &Progress) -> Finding {
        let samples = successes + errors;
        let over_count = self.own_count.filter(|&count| errors > count).map(|count| count.to_string());
        let over_share = self.share.filter(|&share| exceeds(errors as f64, share, samples as f64));
        let urgency = match over_share {
            _ if self.count.is_some_and(|count| errors > count) => Urgency::AtOnce,
            Some(_) => Urgency::WithEnoughSamples,
            // The other shards may be within their parts, and one process would then go on.
            None => Urgency::AtTheEnd,
        };
        let budget = over_count.or(over_share.map(|share| format!("a share of {share}")));
        let fault = budget
            .map(|budget| format!("{errors} of {samples} deliveries went wrong, and it allows {budget}"));
        Finding { samples, figure: ("errors", errors as f64), fault, urgency }
    }
}

/// Fails a run that delivers too slowly.
pub type MinRate = Gate<Throughput>;

pub struct Throughput {
    least_per_second: f64,
}

impl FromSetup for MinRate {
    fn from_setup(setup: &Setup) -> Result<Self> {
        let settings::MinRate { rate, time_interval_ms, warm_up_ms, min_samples } = checked_settings(setup)?;
        let least_per_second = rate * 1000.0 / time_interval_ms as f64 / f64::from(setup.shards);
        Ok(Self::new(Throughput { least_per_second }, warm_up_ms, min_samples, setup))
    }
}

impl Judge for Throughput {
    const NAME: &str = "MinRate";
    const TRAITS: Traits = Traits::empty();

    fn judge(&mut self, window: Window, _: &Progress) -> Finding {
        let (rate, least) =
            (window.successes as f64 * 1e9 / window.active_ns.max(1.0), self.least_per_second);
        let fault = (rate < least).then(|| format!("{rate:.2} deliveries a second, and it needs {least:.2}"));
        Finding { samples: window.successes, figure: ("per_second", rate), fault, urgency: Urgency::AtTheEnd }
    }
}

/// Fails a run whose deliveries take too long.
pub type LatencyCeiling = Gate<Lateness>;

impl FromSetup for LatencyCeiling {
    fn from_setup(setup: &Setup) -> Result<Self> {
        let settings::LatencyCeiling { max_ms, quantile, warm_up_ms, min_samples } = checked_settings(setup)?;
        Ok(Self::new(Lateness::new(max_ms, quantile), warm_up_ms, min_samples, setup))
    }
}

impl Judge for Lateness {
    const NAME: &str = "LatencyCeiling";
    const TRAITS: Traits = Traits::NEEDS_LATENCIES;

    fn judge(&mut self, window: Window, now: &Progress) -> Finding {
        self.record(now);
        let lost = window.missed as f64 * deliveries_per_slot(now);
        let within = 1.0 - self.late(lost) / self.total(lost).max(1.0);
        let fault = self.is_too_late(lost, self.total(lost)).then(|| {
            let (percent, needed, max_ms, missed) = (within * 100.0, self.quantile * 100.0, self.max_ms, window.missed);
            format!("{percent:.3} % were within {max_ms} ms, counting {missed} missed slots, and it needs {needed:.3} %")
        });
        Finding {
            samples: self.samples,
            figure: ("share_within", within),
            fault,
            urgency: Urgency::WithEnoughSamples,
        }
    }

    fn assume_best(&mut self, unseen: Unseen) {
        self.samples += unseen.successes;
    }

    fn assume_worst(&mut self, unseen: Unseen, last: &Progress) {
        let unmeasured =
            successes(&last.outcomes).saturating_sub(last.latency.samples + unseen.lost_latencies);
        self.count_late_at_worst(unseen.successes, &last.latency, unmeasured);
    }
}
