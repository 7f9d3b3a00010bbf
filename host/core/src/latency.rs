use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Latency quantiles in milliseconds.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Latency {
    pub p50: f64,
    pub p90: f64,
    pub p99: f64,
    pub p999: f64,
    pub max: f64,
}

/// Adds up recorded histograms: lists of (upper bound in nanoseconds, count). All use the same bounds.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Histogram(BTreeMap<u64, u64>);

impl Histogram {
    /// The sum of `histograms`.
    pub fn of<'a>(histograms: impl IntoIterator<Item = &'a [(u64, u64)]>) -> Self {
        let mut sum = Self::default();
        histograms.into_iter().for_each(|buckets| sum.add(buckets));
        sum
    }

    /// Adds one more.
    pub fn add(&mut self, buckets: &[(u64, u64)]) {
        for &(bound, count) in buckets {
            let sum = self.0.entry(bound).or_default();
            *sum = sum.saturating_add(count);
        }
    }

    /// The sum, by rising bound.
    pub fn buckets(&self) -> Vec<(u64, u64)> {
        self.0.iter().map(|(&bound, &count)| (bound, count)).collect()
    }

    /// Its quantiles, unless it is empty.
    pub fn latency(&self) -> Option<Latency> {
        let samples = self.0.values().copied().fold(0, u64::saturating_add);
        let at = |quantile: f64| {
            let mut left = ((samples as f64 * quantile).ceil() as u64).clamp(1, samples.max(1));
            let is_reached = |(_, count): &(&u64, &u64)| {
                left = left.saturating_sub(**count);
                left == 0
            };
            self.0.iter().find(is_reached).map(|(&bound, _)| bound as f64 / 1e6)
        };
        Some(Latency { p50: at(0.5)?, p90: at(0.9)?, p99: at(0.99)?, p999: at(0.999)?, max: at(1.0)? })
    }
}
