use serde_json::{Value, json};
use spillway_policies::{ErrorBudget, LatencyCeiling, MinRate};
use spillway_sdk::{FromSetup, Policy, Quantiles};

use crate::MS;
use crate::publisher::Publisher;

/// What happens in one stretch of a run.
#[derive(Clone, Copy, Default)]
struct Stretch {
    ms: u64,
    quick: u64,
    slow: u64,
    failed: u64,
    missed: u64,
    /// The record has lost its latencies.
    is_unmeasured: bool,
}

const NOTHING: Stretch = Stretch { ms: 1000, quick: 0, slow: 0, failed: 0, missed: 0, is_unmeasured: false };

#[derive(Debug, PartialEq)]
enum End {
    Passes,
    FailsInVerdict,
    StopsEarly,
}

/// The last stretch settles in the drain, so only the verdict sees it.
fn run<P: Policy + FromSetup>(settings: Value, stretches: &[Stretch]) -> End {
    run_as(Publisher::<P>::new(settings), 0, stretches)
}

/// The publisher is resumed after the first `unseen` stretches.
fn run_as<P: Policy + FromSetup>(mut publisher: Publisher<P>, unseen: usize, stretches: &[Stretch]) -> End {
    let mut missed = 0;
    for (position, stretch) in stretches.iter().enumerate() {
        if position >= unseen {
            publisher.offer(0, 0);
        }
        if let Some(stop) = &publisher.stop {
            assert!(stop.failure);
            return End::StopsEarly;
        }
        let now = &mut publisher.now;
        missed += stretch.missed;
        now.missed = missed;
        now.elapsed_ns += stretch.ms * MS;
        now.admitted += stretch.quick + stretch.slow + stretch.failed;
        now.outcomes.confirmed += stretch.quick + stretch.slow;
        now.outcomes.failed += stretch.failed / 2;
        now.outcomes.unknown += stretch.failed.div_ceil(2);
        now.new_latencies = vec![(10 * MS, stretch.quick), (10 * MS + 1, stretch.slow)];
        now.new_latencies.retain(|_| position >= unseen);
    }
    publisher.now.latency = whole_run(stretches);
    let verdict = publisher.policy.finish(&publisher.now);
    assert!(verdict.figures.iter().all(|(_, value)| value.is_finite()));
    if verdict.failure.is_some() { End::FailsInVerdict } else { End::Passes }
}

fn whole_run(stretches: &[Stretch]) -> Quantiles {
    let measured = || stretches.iter().filter(|stretch| !stretch.is_unmeasured);
    let slow: u64 = measured().map(|stretch| stretch.slow).sum();
    let samples = slow + measured().map(|stretch| stretch.quick).sum::<u64>();
    let [p50_ns, p90_ns, p99_ns, p999_ns, max_ns] =
        [500, 100, 10, 1, 0].map(|beyond| 10 * MS + u64::from(slow * 1000 > samples * beyond));
    Quantiles { samples, p50_ns, p90_ns, p99_ns, p999_ns, max_ns }
}

fn every_gate(shared: Value, stretches: &[Stretch]) -> [End; 3] {
    let with = |key: &str, value: u32| {
        let mut settings = shared.clone();
        settings[key] = value.into();
        settings
    };
    [
        run::<ErrorBudget>(with("Count", 0), stretches),
        run::<MinRate>(with("Rate", 10), stretches),
        run::<LatencyCeiling>(with("MaxMs", 10), stretches),
    ]
}

#[test]
fn too_few_samples_are_not_a_pass() {
    let (good, fails) = (Stretch { quick: 50, ..NOTHING }, [const { End::FailsInVerdict }; 3]);
    assert_eq!(every_gate(json!({}), &[]), fails);
    assert_eq!(every_gate(json!({}), &[NOTHING]), fails);
    assert_eq!(every_gate(json!({"WarmUpMs": 5000}), &[good, good]), fails);
    assert_eq!(every_gate(json!({"MinSamples": 51}), &[good]), fails);
    assert_eq!(every_gate(json!({"MinSamples": 50}), &[good]), [const { End::Passes }; 3]);
}

#[test]
fn the_warm_up_is_not_judged() {
    let bad = Stretch { ms: 9000, slow: 5, failed: 5, missed: 5, ..NOTHING };
    let stretches = [bad, Stretch { quick: 20, ..NOTHING }];
    assert_eq!(every_gate(json!({"WarmUpMs": 9000}), &stretches), [const { End::Passes }; 3]);
    assert!(!every_gate(json!({}), &stretches).contains(&End::Passes));
}

#[test]
fn an_error_count_stops_the_run_as_soon_as_it_is_passed() {
    let end = |failed, then: &[Stretch]| {
        run::<ErrorBudget>(json!({"Count": 3}), &[&[Stretch { failed, ..NOTHING }], then].concat())
    };
    assert_eq!(
        [end(3, &[NOTHING]), end(4, &[NOTHING]), end(4, &[])],
        [End::Passes, End::StopsEarly, End::FailsInVerdict]
    );
}

#[test]
fn an_error_share_is_not_judged_by_the_first_few() {
    let end = |first, rest| {
        let stretches = [Stretch { quick: first, failed: 70, ..NOTHING }, Stretch { quick: rest, ..NOTHING }];
        run::<ErrorBudget>(json!({"Share": 0.035}), &stretches)
    };
    assert_eq!(
        [end(0, 1930), end(0, 1929), end(930, 9999)],
        [End::Passes, End::FailsInVerdict, End::StopsEarly]
    );
}

#[test]
fn a_least_rate_is_the_mean_of_successes() {
    let end =
        |quick| run::<MinRate>(json!({"Rate": 1000}), &[NOTHING, Stretch { quick, failed: 9, ..NOTHING }]);
    assert_eq!([end(2000), end(1999)], [End::Passes, End::FailsInVerdict]);
}

#[test]
fn a_missed_slot_counts_as_late() {
    let end = |slow, missed| {
        run::<LatencyCeiling>(
            json!({"MaxMs": 10, "Quantile": 0.9}),
            &[Stretch { quick: 90, slow, missed, ..NOTHING }],
        )
    };
    assert_eq!([end(10, 0), end(4, 6)], [const { End::Passes }; 2]);
    assert_eq!([end(11, 0), end(0, 11)], [const { End::FailsInVerdict }; 2]);
}

#[test]
fn a_shard_with_no_items_passes_unless_it_is_the_first() {
    fn ends<P: Policy + FromSetup>(settings: Value) -> [End; 2] {
        [0, 3].map(|shard| run_as(Publisher::<P>::shard(&settings, shard, 4), 0, &[NOTHING]))
    }
    let expected = [End::FailsInVerdict, End::Passes];
    assert_eq!(ends::<ErrorBudget>(json!({"Count": 0})), expected);
    assert_eq!(ends::<MinRate>(json!({"Rate": 10})), expected);
    assert_eq!(ends::<LatencyCeiling>(json!({"MaxMs": 10})), expected);
    let only_failed = [Stretch { failed: 1, ..NOTHING }];
    assert_eq!(
        run_as(Publisher::<MinRate>::shard(&json!({"Rate": 10}), 3, 4), 0, &only_failed),
        End::FailsInVerdict
    );
}

#[test]
fn a_shard_answers_for_its_part_of_an_error_count_but_stops_only_past_the_whole() {
    let end = |shard, failed| {
        let publisher = Publisher::<ErrorBudget>::shard(&json!({"Count": 3}), shard, 4);
        run_as(publisher, 0, &[Stretch { quick: 5000, failed, ..NOTHING }, NOTHING])
    };
    assert_eq!(
        [end(0, 1), end(3, 1), end(3, 3), end(3, 4)],
        [End::Passes, End::FailsInVerdict, End::FailsInVerdict, End::StopsEarly]
    );
}

fn resumed<P: Policy + FromSetup>(settings: Value, before: Stretch, after: Stretch) -> End {
    run_as(Publisher::<P>::new(settings), 1, &[Stretch { ms: 10_000, ..before }, after, NOTHING])
}

#[test]
fn a_resume_does_not_refill_an_error_budget() {
    let failing = |failed| Stretch { quick: 100, failed, ..NOTHING };
    let end = |warm_up_ms: u32, before, after| {
        resumed::<ErrorBudget>(json!({"Count": 3, "WarmUpMs": warm_up_ms}), failing(before), failing(after))
    };
    assert_eq!([end(0, 2, 1), end(0, 2, 2)], [End::Passes, End::StopsEarly]);
    // The earlier errors may or may not have been in the warm-up.
    assert_eq!(
        [end(5, 2, 1), end(5, 2, 2), end(5, 0, 4)],
        [End::Passes, End::FailsInVerdict, End::StopsEarly]
    );
    assert_eq!(end(11_000, 50, 0), End::FailsInVerdict, "nothing settles after this warm-up");
    let late = [failing(50), failing(50), failing(3)];
    assert_eq!(
        run_as(Publisher::<ErrorBudget>::new(json!({"Count": 3, "WarmUpMs": 2000})), 1, &late),
        End::Passes
    );
}

#[test]
fn a_least_rate_covers_the_time_before_a_resume() {
    let quick = |quick| Stretch { quick, ..NOTHING };
    for warm_up_ms in [0, 5000] {
        let end = |before| {
            resumed::<MinRate>(json!({"Rate": 100, "WarmUpMs": warm_up_ms}), quick(before), quick(200))
        };
        assert_eq!([end(1000), end(900)], [End::Passes, End::FailsInVerdict]);
    }
}

#[test]
fn latencies_before_a_resume_are_judged_by_the_quantiles_of_the_whole_run() {
    let of = |quick, slow| Stretch { quick, slow, ..NOTHING };
    let end = |quantile: f64, before, after| {
        resumed::<LatencyCeiling>(json!({"MaxMs": 10, "Quantile": quantile}), before, after)
    };
    assert_eq!(end(0.99, of(98_000, 1000), of(1000, 0)), End::Passes);
    assert_eq!(end(0.99, of(97_999, 1001), of(1000, 0)), End::FailsInVerdict);
    assert_eq!(end(0.99, of(98_000, 0), of(1500, 500)), End::Passes, "a cold start is weighed with the rest");
    assert_eq!(end(0.99, of(98_000, 0), of(0, 2000)), End::StopsEarly);
    assert_eq!(end(0.95, of(97_000, 2000), of(1000, 0)), End::FailsInVerdict, "p90 and p99 leave it open");
    assert_eq!(end(0.99, Stretch { missed: 2000, ..of(99_000, 0) }, of(1000, 0)), End::StopsEarly);
    assert_eq!(end(0.99, Stretch { is_unmeasured: true, ..of(99_000, 0) }, of(1000, 0)), End::FailsInVerdict);
}

#[test]
fn what_a_resume_sent_again_before_the_first_call_is_one_sample_each() {
    let mut publisher = Publisher::<LatencyCeiling>::new(json!({"MaxMs": 10}));
    let now = &mut publisher.now;
    (now.elapsed_ns, now.admitted, now.outcomes.confirmed) = (1000 * MS, 50, 50);
    now.new_latencies = vec![(MS, 7)];
    assert_eq!(publisher.policy.finish(&publisher.now).figures[0], ("samples".to_owned(), 50.0));
}
