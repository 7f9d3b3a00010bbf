//! A fresh instance that is shown the totals of an earlier one.

use proptest::prelude::*;
use serde_json::{Value, json};
use spillway_policies::{
    AdvancedLoadBalance, Count, FindMaxRate, IncreasingLoadBalance, LoadBalance, PoissonLoad, Timeout,
};
use spillway_sdk::{FromSetup, Policy, Progress};

use crate::publisher::Publisher;
use crate::rates::stages;
use crate::{MS, SECOND, seeded};

fn resumed<P: Policy + FromSetup>(
    settings: Value,
    elapsed_ns: u64,
    admitted: u64,
    missed: u64,
) -> Publisher<P> {
    Publisher {
        now: Progress { elapsed_ns, admitted, missed, ..Progress::default() },
        ..Publisher::new(settings)
    }
}

fn gaps(times: Vec<u64>) -> Vec<u64> {
    times.windows(2).map(|pair| (pair[1] - pair[0] + 500) / 1000).collect()
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn stages_go_on_as_if_nothing_had_happened(mut settings in stages(), before in 1..120usize, shards in 1..5u32) {
        settings["Stages"][0]["Amount"] = 7.into();
        let publisher = || Publisher::<AdvancedLoadBalance>::shard(&settings, shards - 1, shards);
        let mut whole = publisher();
        whole.times(before);
        let mut again = Publisher { now: whole.now.clone(), ..publisher() };
        prop_assert_eq!(again.times(40), whole.times(40));
        prop_assert_eq!(again.now.missed, 0);
    }

    #[test]
    fn a_ramp_sends_as_much_with_a_resume_as_without(every_ms in 1..700u64, at_ms in 1..5000u64, shards in 1..4u32) {
        let settings = json!({"StartRate": 500, "MaxRate": 9000, "RateIncrease": 70, "RateIncreaseIntervalMs": every_ms});
        let publisher = || Publisher::<IncreasingLoadBalance>::shard(&settings, shards - 1, shards);
        let mut whole = publisher();
        whole.run_until(at_ms * MS);
        whole.offer(1 << 30, u32::MAX);
        let mut again = Publisher { now: whole.now.clone(), ..publisher() };
        prop_assert!(again.run_until(6 * SECOND).abs_diff(whole.run_until(6 * SECOND)) <= 10);
        prop_assert_eq!(again.now.missed, 0);
    }
}

#[test]
fn missed_slots_stay_the_total_of_the_whole_run() {
    let mut publisher = resumed::<LoadBalance>(json!({"Rate": 10}), 60 * SECOND, 101, 500);
    assert_eq!((publisher.times(2), publisher.now.missed), (vec![60_100 * MS, 60_200 * MS], 500));
    publisher.now.elapsed_ns = 61_350 * MS;
    assert_eq!((publisher.offer(9, 9).allow, publisher.now.missed), (1, 510));
}

#[test]
fn sleeps_before_a_resume_are_not_part_of_a_ramp() {
    let ramp = json!({"StartRate": 10, "MaxRate": 1000, "RateIncrease": 10});
    let mut publisher = resumed::<IncreasingLoadBalance>(ramp, 104 * SECOND, 100, 0);
    publisher.now.paused_ns = 100 * SECOND;
    assert_eq!(gaps(publisher.times(3)), [20_000; 2]);
}

#[test]
fn a_stall_in_an_earlier_stage_does_not_cut_a_later_one_short() {
    let stages =
        json!({"Stages": [{"Rate": 10, "Amount": 100}, {"Rate": 1000, "TimeoutMs": 60_000}, {"Rate": 1}]});
    let mut publisher = resumed::<AdvancedLoadBalance>(stages, 114_900 * MS, 5100, 1000);
    assert!(publisher.run_until(169_900 * MS).abs_diff(60_100) <= 2);
    assert_eq!((gaps(publisher.times(4)[1..].to_vec()), publisher.now.missed), (vec![1_000_000; 2], 1000));
}

#[test]
fn totals_that_do_not_fit_the_clock_cause_neither_a_wait_nor_a_flood() {
    let stages = json!({"Stages": [{"Rate": 10, "Amount": 100}, {"Rate": 100}]});
    for missed in [0, 1_000_000] {
        let mut publisher = resumed::<AdvancedLoadBalance>(stages.clone(), 50 * SECOND, 150, missed);
        assert!((publisher.run_until(51 * SECOND) - 150).abs_diff(100) <= 2);
        assert_eq!(publisher.now.missed, missed);
    }
}

/// Taking these one by one would never end.
#[test]
fn a_year_at_a_million_a_second_is_taken_up_at_once() {
    fn next_second<P: Policy + FromSetup>(settings: Value) -> u64 {
        let (seconds, missed) = (365 * 86_400, 1 << 40);
        let mut publisher = resumed::<P>(settings, seconds * SECOND, seconds * 1_000_000 - missed, missed);
        let before = publisher.now.admitted;
        let sent = publisher.run_until((seconds + 1) * SECOND) - before;
        assert_eq!(publisher.now.missed, missed);
        sent
    }
    let ramp = json!({
        "StartRate": 1, "MaxRate": 1u64 << 40, "RateIncreaseIntervalMs": 1, "TimeIntervalMs": 365 * 86_400,
    });
    for sent in [
        next_second::<LoadBalance>(json!({"Rate": 1e6})),
        next_second::<PoissonLoad>(json!({"Rate": 1e6})),
        next_second::<IncreasingLoadBalance>(ramp),
        next_second::<AdvancedLoadBalance>(json!({"Stages": [{"Rate": 1, "Amount": 5}, {"Rate": 1e6}]})),
    ] {
        assert!(sent.abs_diff(1_000_000) < 5000, "{sent}");
    }
}

#[test]
fn poisson_does_not_repeat_its_first_gaps() {
    let first = gaps(Publisher::<PoissonLoad>::new(json!({"Rate": 10})).times(5));
    assert_ne!(gaps(resumed::<PoissonLoad>(json!({"Rate": 10}), SECOND, 9, 0).times(5)), first);
}

#[test]
fn limits_count_the_whole_run() {
    assert_eq!(resumed::<Count>(json!({"Count": 10}), SECOND, 7, 0).offer(9, 9).allow, 3);
    assert!(resumed::<Timeout>(json!({"TimeoutMs": 1000}), SECOND, 7, 0).offer(9, 9).then_stop.is_some());
}

#[test]
fn a_search_starts_afresh() {
    let mut publisher = resumed::<FindMaxRate>(json!({"MaxMs": 50}), 60 * SECOND, 1_000_000, 700);
    publisher.now.outcomes.failed = 5000;
    assert_eq!(publisher.times(3), [60_000 * MS, 60_010 * MS, 60_020 * MS]);
    assert_eq!(publisher.now.missed, 700);
}
