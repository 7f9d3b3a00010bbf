//! Made-up shards, for the timings and endings that real ones do not give on demand.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use spillway_core::Counts;
use spillway_core::summary::{Figure, Gate, Histogram, PublisherSummary, RunSummary, Status};
use spillway_core::timeline::Stretch;

use super::timeline::{self, Grid, Name};
use super::totals;

const MS: u64 = 1_000_000;

/// A timeline from `began_ms`, of (pause before it, length, rate) in milliseconds and items a second.
fn plotted(
    publisher: &str,
    began_ms: u64,
    pieces: impl IntoIterator<Item = (u64, u64, u64)>,
) -> Vec<Stretch> {
    let mut at = began_ms;
    let stretch = |(pause, length, rate)| {
        at += pause + length;
        let count = rate * length / 1000;
        Stretch {
            publisher: publisher.to_owned(),
            began_ns: (at - length) * MS,
            duration_ns: length * MS,
            asked_per_second: Some(rate as f64),
            admitted: count,
            outcomes: Counts { confirmed: count, failed: rate % 3, ..Counts::default() },
            bytes: count * 187,
            held_by: vec![("LoadBalance".to_owned(), length * MS)],
            latencies: vec![(MS, count / 2), (rate * MS, count - count / 2)],
            ..Stretch::default()
        }
    };
    pieces.into_iter().map(stretch).collect()
}

fn summed(shards: &[Vec<Stretch>]) -> (Vec<Stretch>, BTreeMap<Name, Grid>) {
    let mut merged = Vec::new();
    let keep = |stretch: &Stretch| {
        merged.push(stretch.clone());
        Ok(())
    };
    let grids = timeline::sum(shards.len(), |shard| Ok(shards[shard].iter().cloned().map(Ok)), keep).unwrap();
    (merged, grids)
}

fn shard(index: u32, status: Status, change: impl FnOnce(&mut PublisherSummary)) -> (u32, RunSummary) {
    let mut publisher = PublisherSummary::new("", "p", status, status.name());
    change(&mut publisher);
    (index, RunSummary { publishers: vec![publisher], ..RunSummary::new("", status, 0) })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(7), ..ProptestConfig::default() })]

    #[test]
    fn a_merged_timeline_is_one_sequence_that_keeps_every_count(
        shards in prop::collection::vec(
            (0..2000u64, prop::collection::vec((prop_oneof![9 => Just(0), 1 => 0..900u64], 1..800u64, 2..3000u64), 0..20)),
            1..6,
        ),
    ) {
        let shards: Vec<_> = shards.into_iter().map(|(began, pieces)| plotted("p", began, pieces)).collect();
        let (merged, all) = (summed(&shards).0, shards.concat());
        let totals = |stretches: &[Stretch]| {
            let mut latencies = Histogram::of(stretches.iter().map(|it| &*it.latencies)).buckets();
            latencies.retain(|(_, count)| *count > 0);
            let sum = |count: fn(&Stretch) -> u64| stretches.iter().map(count).sum::<u64>();
            (stretches.iter().map(|it| it.outcomes).sum::<Counts>(), sum(|it| it.admitted), sum(|it| it.bytes), latencies)
        };
        prop_assert_eq!(totals(&merged), totals(&all));
        for [a, b] in merged.array_windows() {
            prop_assert!(a.began_ns + a.duration_ns <= b.began_ns && a.elapsed_ns + a.duration_ns == b.elapsed_ns);
        }
        let covers = |stretches: &[Stretch], ms| stretches.iter().any(|it| (it.began_ns..it.began_ns + it.duration_ns).contains(&(ms * MS)));
        prop_assert!((0..20_000).step_by(97).all(|ms| covers(&merged, ms) == covers(&all, ms)));
        for stretch in &merged {
            prop_assert_eq!(stretch.latencies.iter().map(|(_, count)| count).sum::<u64>(), stretch.outcomes.confirmed);
            prop_assert!(stretch.held_by.iter().all(|(_, ns)| *ns <= stretch.duration_ns));
        }
    }
}

#[test]
fn the_steps_of_a_ramp_stay_sharp_when_shards_start_a_moment_apart() {
    let ramp = |began_ms| plotted("p", began_ms, [100, 100, 100, 200, 200, 200].map(|rate| (0, 100, rate)));
    let (merged, _) = summed(&[ramp(1010), ramp(1000), ramp(1030)]);
    let asked: Vec<_> = merged.iter().filter_map(|stretch| stretch.asked_per_second).collect();
    assert_eq!(asked, [300.0, 300.0, 300.0, 600.0, 600.0, 600.0]);
}

#[test]
fn more_publishers_than_one_reading_holds_are_all_summed() {
    let many: Vec<_> =
        (0..20).flat_map(|number| plotted(&format!("p{number}"), 0, [(0, 100, 10); 1000])).collect();
    let (merged, _) = summed(&[many.clone(), many]);
    assert!(merged.len() == 20_000 && merged.iter().all(|stretch| stretch.admitted == 2));
}

#[test]
fn rates_add_up_only_while_shards_run_together() {
    for (second_began_ms, seconds, rate) in [(0, 1.0, 200.0), (1000, 2.0, 100.0), (60_000, 2.0, 100.0)] {
        let (_, grids) = summed(&[0, second_began_ms].map(|began| plotted("p", began, [(0, 100, 100); 10])));
        let shards = [0, 1].map(|index| {
            shard(index, Status::Succeeded, |it| {
                (it.seconds, it.outcomes.confirmed, it.asked_per_second) = (1.0, 100, Some(100.0));
            })
        });
        let sum = &totals::sum("", &shards, &[], &grids).publishers[0];
        assert_eq!((sum.seconds, sum.items_per_second, sum.asked_per_second), (seconds, rate, Some(rate)));
    }
}

#[test]
fn only_a_whole_set_of_successes_succeeds() {
    use Status::{Crashed, Failed, Interrupted, Succeeded};
    let cases: [(_, &[u32], _, _); 5] = [
        ([Succeeded, Succeeded], &[], Succeeded, None),
        ([Succeeded, Succeeded], &[2, 4, 5, 6], Failed, Some("shards 2, 4 to 6 are missing")),
        ([Succeeded, Interrupted], &[], Interrupted, Some("shard 1 was interrupted")),
        ([Crashed, Interrupted], &[], Crashed, Some("shard 0 crashed; shard 1 was interrupted")),
        ([Failed, Failed], &[], Failed, Some("shards 0, 1 failed")),
    ];
    for (statuses, missing, status, error) in cases {
        let shards = [0, 1].map(|index| shard(index, statuses[index as usize], |_| {}));
        let sum = totals::sum("", &shards, missing, &BTreeMap::new());
        assert_eq!((sum.status, sum.publishers[0].status, sum.error.as_deref()), (status, status, error));
    }
}

#[test]
fn figures_combine_by_their_meaning_and_a_gate_needs_every_verdict() {
    let figure =
        |policy: &str, name: &str, value| Figure { policy: policy.to_owned(), name: name.to_owned(), value };
    let gate = |failure: Option<&str>| Gate {
        policy: "LatencyCeiling".to_owned(),
        failure: failure.map(str::to_owned),
    };
    let judged = |index, samples, within, failure| {
        shard(index, Status::Succeeded, |it| {
            let ceiling = |within| {
                [("samples", samples), ("share_within", within)]
                    .map(|(name, value)| figure("LatencyCeiling", name, value))
            };
            it.figures = [&ceiling(1.0)[..], &ceiling(within), &[figure("Mine", "depth", samples)]].concat();
            it.gates = vec![gate(None), gate(failure)];
        })
    };
    let shards = [judged(0, 300.0, 1.0, None), judged(1, 100.0, 0.5, Some("too late"))];
    let sum = totals::sum("", &shards, &[], &BTreeMap::new()).publishers.remove(0);
    let values: Vec<_> = sum.figures.iter().map(|it| (&*it.name, it.value)).collect();
    let ceilings = [("samples", 400.0), ("share_within", 1.0), ("samples", 400.0), ("share_within", 0.875)];
    assert_eq!(values, [&ceilings[..], &[("depth in shard 0", 300.0), ("depth in shard 1", 100.0)]].concat());
    assert_eq!(sum.gates, [gate(None), gate(Some("shard 1: too late"))]);
    let partial = totals::sum("", &shards, &[2], &BTreeMap::new()).publishers.remove(0);
    assert_eq!(partial.gates[0], gate(Some("there is no verdict from shard 2")));
}
