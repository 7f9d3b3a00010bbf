//! The most items that a publisher's settings let go. Infinity stands for no limit.

use spillway_policy_settings::{IncreasingLoadBalance, RateStage, StandardPolicy};

use crate::file::outline::PublisherOutline;

pub(super) struct Limits {
    passes: f64,
    sleep_seconds: f64,
    /// The items that policies count as one.
    chunk: f64,
    /// What a plugin will allow cannot be known.
    policies: Vec<StandardPolicy>,
}

impl Limits {
    pub fn of(PublisherOutline { settings, policies, .. }: &PublisherOutline) -> Self {
        Self {
            passes: settings.passes().map_or(f64::INFINITY, |passes| passes as f64),
            sleep_seconds: seconds(settings.sleep_time_ms),
            chunk: settings.chunk.as_ref().map_or(1.0, |chunk| chunk.chunk_size as f64),
            policies: policies.iter().filter_map(|policy| policy.parse()).collect(),
        }
    }

    /// Within `time` seconds, with passes of `pass_items` items that are `item_bytes` long on the wire.
    pub fn most_within(&self, time: f64, pass_items: f64, item_bytes: f64) -> f64 {
        let time = self.until_timeout(time);
        let passes = self.passes.min((time / self.sleep_seconds).floor() + 1.0);
        let total = |policy: &StandardPolicy| match policy {
            StandardPolicy::Count(limit) => limit.count as f64 * self.chunk,
            StandardPolicy::ByteBudget(limit) => limit.bytes as f64 / item_bytes,
            _ => f64::INFINITY,
        };
        self.policies.iter().map(total).fold(self.paced(time, item_bytes).min(passes * pass_items), f64::min)
    }

    /// Items a second over the first `time` seconds, if there is a pace.
    pub fn mean_rate(&self, time: f64, item_bytes: f64) -> Option<f64> {
        let time = self.until_timeout(time);
        Some(self.paced(time, item_bytes) / time).filter(|rate| rate.is_finite())
    }

    fn until_timeout(&self, time: f64) -> f64 {
        self.policies.iter().fold(time, |time, policy| match policy {
            StandardPolicy::Timeout(limit) => time.min(seconds(limit.timeout_ms)),
            _ => time,
        })
    }

    fn paced(&self, time: f64, item_bytes: f64) -> f64 {
        if time == 0.0 {
            return 0.0;
        }
        let steady = |rate: f64, interval_ms| rate / seconds(interval_ms) * time;
        let items = |policy: &StandardPolicy| match policy {
            StandardPolicy::LoadBalance(pace) => steady(pace.rate, pace.time_interval_ms) * self.chunk,
            StandardPolicy::PoissonLoad(pace) => steady(pace.rate, pace.time_interval_ms) * self.chunk,
            StandardPolicy::ByteRate(pace) => steady(pace.bytes as f64, pace.time_interval_ms) / item_bytes,
            StandardPolicy::IncreasingLoadBalance(ramp) => ramped(ramp, time) * self.chunk,
            StandardPolicy::AdvancedLoadBalance(pace) => staged(&pace.stages, time) * self.chunk,
            _ => f64::INFINITY,
        };
        self.policies.iter().map(items).fold(f64::INFINITY, f64::min)
    }
}

fn seconds(milliseconds: u64) -> f64 {
    milliseconds as f64 / 1000.0
}

fn ramped(ramp: &IncreasingLoadBalance, time: f64) -> f64 {
    let (start, max, increase) = (ramp.start_rate as f64, ramp.max_rate as f64, ramp.rate_increase as f64);
    let step_seconds = ramp.rate_increase_interval_ms / 1000.0;
    let steps = ((max - start) / increase).ceil().min((time / step_seconds).floor());
    let rising = steps * step_seconds * (start + increase * (steps - 1.0) / 2.0);
    let after = (time - steps * step_seconds) * max.min(start + increase * steps);
    (rising + after) / seconds(ramp.time_interval_ms)
}

/// The last stage goes on for ever.
fn staged(stages: &[RateStage], time: f64) -> f64 {
    let (mut operations, mut left) = (0.0, time);
    for (position, stage) in stages.iter().enumerate() {
        let rate = stage.rate / seconds(stage.time_interval_ms);
        let ends =
            stage.amount.map(|amount| amount as f64 / rate).into_iter().chain(stage.timeout_ms.map(seconds));
        let length = ends.filter(|_| position + 1 < stages.len()).fold(left, f64::min);
        (operations, left) = (operations + rate * length, left - length);
    }
    operations
}

#[cfg(test)]
mod tests {
    use super::*;

    const NONE: f64 = f64::INFINITY;

    fn looping(policies: &str) -> Limits {
        let policies = serde_json::from_str(&format!("[{policies}]")).unwrap();
        Limits { passes: NONE, sleep_seconds: 0.0, chunk: 1.0, policies }
    }

    #[test]
    fn the_tightest_limit_stands() {
        let timed =
            r#"{"LoadBalance": {"Rate": 5, "TimeIntervalMs": 100}}, {"Timeout": {"TimeoutMs": 10000}}"#;
        assert_eq!(looping(timed).most_within(NONE, 7.0, 100.0), 500.0);
        assert_eq!(Limits { passes: 3.0, ..looping(timed) }.most_within(NONE, 7.0, 100.0), 21.0);
        assert_eq!(Limits { chunk: 4.0, ..looping(timed) }.most_within(NONE, NONE, 100.0), 2000.0);
        assert_eq!(Limits { sleep_seconds: 3.0, ..looping(timed) }.most_within(NONE, 7.0, 100.0), 28.0);
        assert_eq!(looping(r#"{"ByteBudget": {"Bytes": 1000}}"#).most_within(NONE, NONE, 100.0), 10.0);
        assert_eq!(looping(r#"{"Timeout": {"TimeoutMs": 0}}"#).most_within(NONE, NONE, 100.0), 0.0);
        assert_eq!(looping(r#"{"Timeout": {"TimeoutMs": 1}}"#).most_within(NONE, NONE, 100.0), NONE);
    }

    #[test]
    fn ramps_and_stages_add_up() {
        let ramp =
            looping(r#"{"IncreasingLoadBalance": {"StartRate": 10, "MaxRate": 35, "RateIncrease": 10}}"#);
        assert_eq!([1.5, 5.0, NONE].map(|time| ramp.most_within(time, NONE, 1.0)), [20.0, 130.0, NONE]);
        let stages =
            r#"[{"Rate": 10, "Amount": 20}, {"Rate": 100, "TimeoutMs": 1000}, {"Rate": 1, "Amount": 1}]"#;
        let stages = looping(&format!(r#"{{"AdvancedLoadBalance": {{"Stages": {stages}}}}}"#));
        assert_eq!([1.0, 10.0, NONE].map(|time| stages.most_within(time, NONE, 1.0)), [10.0, 127.0, NONE]);
    }
}
