//! `Sample` and `Rate`: keep some of the items, whatever they hold.

use std::num::NonZeroU64;
use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::Deserialize;
use spillway_core::stage::{Factory, Filter, Filtered};
use spillway_core::{Items, Result, SettingError};

use super::{keep, stateless};

/// Keeps the first items of each group.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase", default)]
pub struct SampleSettings {
    /// The items to keep of each group.
    pub sample_rate_per_group: u64,
    /// The items in a group.
    pub sample_group_size: u64,
    /// Groups items by their index in their source, and not as they arrive, so that the run can be resumed and sharded.
    pub by_index: bool,
}

impl Default for SampleSettings {
    fn default() -> Self {
        Self { sample_rate_per_group: 1, sample_group_size: 1, by_index: false }
    }
}

impl SampleSettings {
    /// The filter.
    pub fn build(self) -> Result<Factory<dyn Filter>, SettingError> {
        let size = NonZeroU64::new(self.sample_group_size).ok_or_else(|| {
            SettingError::new("`SampleGroupSize` must be at least 1").under("SampleGroupSize")
        })?;
        let kept = self.sample_rate_per_group;
        if kept > size.get() {
            let error =
                SettingError::new(format_args!("a group of {size} does not have {kept} items to keep"));
            return Err(error.under("SampleRatePerGroup").help("raise `SampleGroupSize`"));
        }
        if self.by_index {
            return Ok(stateless("Sample", move |items| {
                let indexes: Vec<_> = items.ids.iter().map(|id| id.index).collect();
                keep(&items.batch, |position| indexes[position] % size < kept)
            }));
        }
        Ok(Factory::<dyn Filter>::new("Sample", move |_| Ok(Box::new(Sample { kept, size, seen: 0 }))))
    }
}

struct Sample {
    kept: u64,
    size: NonZeroU64,
    seen: u64,
}

impl Filter for Sample {
    fn apply(&mut self, items: &Items) -> Result<Filtered> {
        let first = self.seen;
        self.seen += items.len() as u64;
        Ok(keep(&items.batch, |position| (first + position as u64) % self.size < self.kept))
    }
}

/// Drops the items beyond a number a second. It never delays one.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase", default)]
pub struct RateSettings {
    /// The items to keep in each second.
    pub rate_limit_per_sec: usize,
}

impl Default for RateSettings {
    fn default() -> Self {
        Self { rate_limit_per_sec: 100 }
    }
}

impl RateSettings {
    /// The filter.
    pub fn build(self) -> Result<Factory<dyn Filter>, SettingError> {
        let limit = self.rate_limit_per_sec;
        Ok(Factory::<dyn Filter>::new("Rate", move |_| Ok(Box::new(Rate { limit, left: 0, start: None }))))
    }
}

struct Rate {
    limit: usize,
    left: usize,
    start: Option<Instant>,
}

impl Rate {
    /// How many of `count` items that arrive `now` are kept.
    fn admit(&mut self, count: usize, now: Instant) -> usize {
        if self.start.is_none_or(|start| now - start > Duration::from_secs(1)) {
            (self.start, self.left) = (Some(now), self.limit);
        }
        let kept = count.min(self.left);
        self.left -= kept;
        kept
    }
}

impl Filter for Rate {
    fn apply(&mut self, items: &Items) -> Result<Filtered> {
        let kept = self.admit(items.len(), Instant::now());
        Ok(keep(&items.batch, |position| position < kept))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_window_starts_with_the_first_item_after_the_last_one_ended() {
        let (mut rate, zero) = (Rate { limit: 5, left: 0, start: None }, Instant::now());
        let arrivals = [(0, 3), (900, 3), (1000, 1), (1700, 4), (2600, 4), (2701, 9)];
        let kept = arrivals.map(|(ms, count)| rate.admit(count, zero + Duration::from_millis(ms)));
        assert_eq!(kept, [3, 2, 0, 4, 1, 5]);
    }
}
