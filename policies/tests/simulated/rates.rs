use proptest::prelude::*;
use serde_json::{Value, json};
use spillway_policies::{AdvancedLoadBalance, IncreasingLoadBalance, LoadBalance, PoissonLoad};
use spillway_sdk::testing;

use crate::publisher::Publisher;
use crate::{MS, SECOND, seeded};

/// From 10 to 1,000,000 a second, evenly in the exponent.
fn rate() -> impl Strategy<Value = f64> {
    (1.0..=6.0).prop_map(|exponent| 10f64.powf(exponent).round())
}

pub fn stages() -> impl Strategy<Value = Value> {
    let stage = (1..5000u32, prop::option::of(1..50u64), 0..200u64)
        .prop_map(|(rate, amount, timeout)| json!({"Rate": rate, "Amount": amount, "TimeoutMs": timeout}));
    prop::collection::vec(stage, 1..5).prop_map(|stages| json!({"Stages": stages}))
}

fn is_near(found: u64, wanted: f64) -> bool {
    (found as f64 / wanted - 1.0).abs() <= 0.005
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn a_rate_holds_over_ten_seconds_and_any_shards(rate in rate(), shards in 1..4u32) {
        let sent = (0..shards).map(|shard| {
            let mut publisher = Publisher::<LoadBalance>::shard(&json!({"Rate": rate}), shard, shards);
            let sent = publisher.run_until(10 * SECOND);
            assert_eq!(publisher.now.missed, 0);
            sent
        });
        prop_assert!(is_near(sent.sum(), rate * 10.0));
    }

    #[test]
    fn every_slot_is_used_missed_or_still_fresh(
        rate in rate(),
        asks in prop::collection::vec((0..400 * MS, 0..200_000u32, 0..200_000u32), 1..40),
    ) {
        let mut publisher = Publisher::<LoadBalance>::new(json!({"Rate": rate}));
        let step_ns = 1e9 / rate;
        for (wait, want, most) in asks {
            publisher.now.elapsed_ns += wait;
            let (time, admitted) = (publisher.now.elapsed_ns as f64, publisher.now.admitted);
            let ruling = publisher.offer(want, most);
            let schedule = ruling.schedule.unwrap();
            let next = (admitted + schedule.missed) as f64;
            prop_assert!((schedule.first_due_ns as f64 - next * step_ns).abs() <= 1.5);
            prop_assert!(time - next * step_ns <= 100e6 + 1.0);
            let waiting = (time / step_ns).floor() + 1.0 - next;
            prop_assert_eq!(f64::from(ruling.allow), waiting.min(want.into()));
        }
    }

    #[test]
    fn a_ramp_sends_the_area_under_it(
        start in 100..5000u64, increase in 1..5000u64, steps in 0..30u64, every_ms in 1..700u64,
    ) {
        let max = start + increase * steps + increase / 2;
        let mut publisher = Publisher::<IncreasingLoadBalance>::new(json!({
            "StartRate": start, "MaxRate": max, "RateIncrease": increase, "RateIncreaseIntervalMs": every_ms,
        }));
        let area: u64 = (0..5000).map(|ms| (start + increase * (ms / every_ms)).min(max)).sum();
        prop_assert!(is_near(publisher.run_until(5 * SECOND), area as f64 / 1000.0));
        prop_assert_eq!(publisher.now.missed, 0);
    }

    #[test]
    fn the_shards_together_keep_the_schedule_of_one_process(settings in stages(), shards in 2..70u32) {
        let times = |shard, shards, count| Publisher::<AdvancedLoadBalance>::shard(&settings, shard, shards).times(count);
        let mut together: Vec<_> = (0..shards).flat_map(|shard| times(shard, shards, 4)).collect();
        together.sort_unstable();
        prop_assert_eq!(together, times(0, 1, 4 * shards as usize));
    }

    #[test]
    fn how_often_it_is_asked_does_not_change_a_schedule(
        settings in stages(),
        waits in prop::collection::vec(0..99 * MS, 1..20),
    ) {
        let mut batched = Publisher::<AdvancedLoadBalance>::new(settings.clone());
        for wait in waits {
            batched.now.elapsed_ns += wait;
            batched.offer(1 << 30, u32::MAX);
        }
        let times = Publisher::<AdvancedLoadBalance>::new(settings).times(batched.now.admitted as usize + 1);
        prop_assert_eq!(times.partition_point(|&time| time <= batched.now.elapsed_ns), times.len() - 1);
        prop_assert_eq!(batched.now.missed, 0);
    }
}

#[test]
fn shards_take_turns() {
    let times = |shard| Publisher::<LoadBalance>::shard(&json!({"Rate": 10}), shard, 2).times(2);
    assert_eq!([times(0), times(1)], [[0, 200 * MS], [100 * MS, 300 * MS]]);
}

#[test]
fn a_slow_rate_keeps_its_latest_slot() {
    let mut publisher = Publisher::<LoadBalance>::new(json!({"Rate": 1, "TimeIntervalMs": 60_000}));
    publisher.now.elapsed_ns = 130 * SECOND;
    let ruling = publisher.offer(9, 9);
    assert_eq!((ruling.allow, publisher.now.missed, ruling.ask_again_ns), (1, 2, Some(180 * SECOND)));
}

#[test]
fn a_sleep_between_passes_misses_nothing() {
    let mut publisher = Publisher::<LoadBalance>::new(json!({"Rate": 100}));
    publisher.run_until(SECOND);
    (publisher.now.elapsed_ns, publisher.now.paused_ns) = (6 * SECOND, 5 * SECOND);
    assert_eq!((publisher.times(2), publisher.now.missed), (vec![6 * SECOND, 6010 * MS], 0));
}

#[test]
fn a_stage_ends_at_its_amount_or_its_time_and_the_last_goes_on() {
    let mut publisher = Publisher::<AdvancedLoadBalance>::new(json!({"Stages": [
        {"Rate": 10, "Amount": 2, "TimeoutMs": 5000},
        {"Rate": 50, "Amount": 99, "TimeoutMs": 50},
        {"Rate": 1, "TimeIntervalMs": 200, "Amount": 1},
    ]}));
    assert_eq!(publisher.times(7), [0, 100, 120, 140, 250, 450, 650].map(|ms| ms * MS));
}

#[test]
fn missed_slots_do_not_use_up_an_amount() {
    let stages = json!({"Stages": [{"Rate": 10, "Amount": 3}, {"Rate": 1}]});
    let mut publisher = Publisher::<AdvancedLoadBalance>::new(stages);
    publisher.now.elapsed_ns = 1050 * MS;
    assert_eq!(publisher.times(4), [1050, 1100, 1200, 2200].map(|ms| ms * MS));
    assert_eq!(publisher.now.missed, 10);
}

#[test]
fn the_fastest_rate_stays_exact_after_a_month() {
    let mut publisher = Publisher::<LoadBalance>::new(json!({"Rate": 1e9}));
    publisher.now.elapsed_ns = 30 * 86_400 * SECOND;
    assert_eq!(u64::from(publisher.offer(1 << 30, u32::MAX).allow), 100 * MS);
}

#[test]
fn settings_out_of_range_are_refused() {
    let refusal = testing::create::<LoadBalance>(r#"{"Rate": 0}"#).err().unwrap();
    assert!(refusal.starts_with("Rate: must be at least 1"), "{refusal}");
}

#[test]
fn poisson_gaps_are_exponential_and_each_shard_has_its_own() {
    let times = |shard| Publisher::<PoissonLoad>::shard(&json!({"Rate": 2000}), shard, 2).times(50_000);
    let gaps: Vec<_> = times(0).windows(2).map(|pair| (pair[1] - pair[0]) as f64 / MS as f64).collect();
    for means in [0.1, 1.0, 3.0] {
        let longer = gaps.iter().filter(|&&gap| gap > means).count() as f64 / gaps.len() as f64;
        assert!((longer - f64::exp(-means)).abs() < 0.01, "{longer} are longer than {means}");
    }
    assert!(times(0) == times(0) && times(0) != times(1));
}

#[test]
fn poisson_slots_are_the_same_whether_used_or_missed() {
    let publisher = || Publisher::<PoissonLoad>::new(json!({"Rate": 100_000}));
    let (mut steady, mut stalled) = (publisher(), publisher());
    stalled.now.elapsed_ns = SECOND;
    let (all, late) = (steady.run_until(5 * SECOND), stalled.run_until(5 * SECOND));
    assert!(is_near(all, 500_000.0) && all.abs_diff(late + stalled.now.missed) < 200);
    assert!(stalled.now.missed.abs_diff(90_000) < 1000);
}
