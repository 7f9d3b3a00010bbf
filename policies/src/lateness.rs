//! Holds deliveries to a bound on a quantile of their latency.

use spillway_sdk::{Outcomes, Progress, Quantiles};

pub fn successes(outcomes: &Outcomes) -> u64 {
    outcomes.confirmed + outcomes.written
}

pub fn errors(outcomes: &Outcomes) -> u64 {
    outcomes.failed + outcomes.unknown
}

/// Whether `part` is more than `share` of `whole`, beyond the rounding of a share such as `1.0 - 0.9`.
pub fn exceeds(part: f64, share: f64, whole: f64) -> bool {
    part > share * whole * (1.0 + 1e-9)
}

/// A slot is an operation, which under `Chunk` or on a stream stands for several deliveries.
pub fn deliveries_per_slot(now: &Progress) -> f64 {
    let deliveries = successes(&now.outcomes) + errors(&now.outcomes) + now.in_flight;
    (deliveries as f64 / now.admitted.max(1) as f64).max(1.0)
}

/// Counts deliveries on either side of the bound. That judges a quantile exactly, with no histogram.
#[derive(Clone, Copy)]
pub struct Lateness {
    pub max_ms: f64,
    pub quantile: f64,
    pub samples: u64,
    late: u64,
}

/// As in `p99 within 50 ms`.
impl std::fmt::Display for Lateness {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "p{} within {} ms", (self.quantile * 1e8).round() / 1e6, self.max_ms)
    }
}

impl Lateness {
    pub fn new(max_ms: f64, quantile: f64) -> Self {
        Self { max_ms, quantile, samples: 0, late: 0 }
    }

    pub fn record(&mut self, now: &Progress) {
        for &(latency_ns, count) in &now.new_latencies {
            self.samples += count;
            self.late += if latency_ns as f64 > self.max_ms * 1e6 { count } else { 0 };
        }
    }

    /// Takes as many of `unseen` samples for late as the quantiles of the `whole` run leave possible.
    pub fn count_late_at_worst(&mut self, unseen: u64, whole: &Quantiles, unmeasured: u64) {
        let per_mille_beyond = [
            (whole.max_ns, 0),
            (whole.p999_ns, 1),
            (whole.p99_ns, 10),
            (whole.p90_ns, 100),
            (whole.p50_ns, 500),
        ];
        let within =
            per_mille_beyond.into_iter().find(|&(latency_ns, _)| latency_ns as f64 <= self.max_ms * 1e6);
        let most = within.map_or(whole.samples, |(_, per_mille)| whole.samples * per_mille / 1000);
        self.late = (most + unmeasured).clamp(self.late, self.late + unseen);
    }

    /// The late deliveries, with `lost` that never arrived.
    pub fn late(&self, lost: f64) -> f64 {
        self.late as f64 + lost
    }

    pub fn total(&self, lost: f64) -> f64 {
        self.samples as f64 + lost
    }

    pub fn is_too_late(&self, lost: f64, out_of: f64) -> bool {
        exceeds(self.late(lost), 1.0 - self.quantile, out_of)
    }
}
