//! Distributions, queues and routes.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use spillway_core::summary::Status;
use spillway_core::{Outcome, random};
use spillway_engine::{Branch, Chunk, Distribution, Publisher, Session, Stream, WhenFull, validate};

use crate::parts::{Numbers, Rule, Treat, filter, numbers, policy, serializer};
use crate::target::{Mood, Target};
use crate::{Ran, Record, Trial, ms};

fn exit(name: &str, target: &Target) -> spillway_engine::Target {
    spillway_engine::Target::new(name, Arc::new(target.clone()))
}

fn stream(name: &str, distribution: Distribution, targets: &[Target]) -> Stream {
    let exits =
        targets.iter().enumerate().map(|(position, target)| exit(&format!("{name}{position}"), target));
    exits.fold(Stream::new(name, distribution), Stream::target)
}

fn targets<const N: usize>() -> [Target; N] {
    std::array::from_fn(|_| Target::default())
}

fn feeding(count: u64) -> Publisher {
    Publisher::to_stream("publisher", "s").source(numbers(count))
}

fn run(publisher: Publisher, streams: impl IntoIterator<Item = Stream>) -> Ran {
    let session = streams.into_iter().fold(Session::new("session"), Session::stream);
    Trial::default().sessions(vec![session.publisher(publisher)])
}

fn sorted(target: &Target) -> Vec<u64> {
    let mut stored = target.stored();
    stored.sort_unstable();
    stored
}

/// It takes 100 ms for each item.
fn slow() -> Target {
    Target { delay: Arc::new(|_| ms(100)), ..Target::default().one_at_a_time() }
}

fn only(
    keep: impl Fn(u64) -> bool + Send + Sync + 'static,
) -> spillway_core::stage::Factory<dyn spillway_core::stage::Filter> {
    filter(true, move |item| Treat::Copies(keep(item).into()))
}

#[test]
fn round_robin_starts_at_the_first_target_and_counts_across_publishers() {
    let all = targets::<3>();
    run(feeding(8).filter(only(|item| item != 2)), [stream("s", Distribution::RoundRobin, &all)]);
    assert_eq!(all.each_ref().map(sorted), [vec![0, 4, 7], vec![1, 5], vec![3, 6]]);

    let all = targets::<3>();
    let publishers = (0..6).map(|number| Publisher::to_stream(&number.to_string(), "s").source(numbers(1)));
    let session = publishers.fold(
        Session::new("session").stream(stream("s", Distribution::RoundRobin, &all)),
        Session::publisher,
    );
    Trial::default().sessions(vec![session]);
    assert_eq!(all.map(|target| target.stored().len()), [2; 3]);
}

#[test]
fn a_bad_item_in_a_paced_backlog_is_found_in_a_few_requests() {
    let target = Target {
        delay: Arc::new(|request| ms(if request == 0 { 2000 } else { 5 })),
        is_bad: Arc::new(|item| item == 200),
        is_atomic: true,
        ..Target::default()
    };
    let publisher = feeding(400).policy(policy(Rule::GapMs(2))).policy(policy(Rule::Tolerant));
    let ran = run(publisher, [stream("s", Distribution::Broadcast, std::slice::from_ref(&target))]);
    assert_eq!((ran.indexes(Outcome::Failed), target.stored().len()), (vec![200], 399));
    assert!(target.times().len() < 40, "{}", target.times().len());
}

#[test]
fn random_follows_the_weights_and_the_seed() {
    let draw = || {
        let all = targets::<3>();
        let exits = all
            .iter()
            .zip([3.0, 0.0, 1.0])
            .map(|(target, weight)| exit(&weight.to_string(), target).weight(weight));
        run(feeding(4000), [exits.fold(Stream::new("s", Distribution::Random), Stream::target)]);
        all.each_ref().map(sorted)
    };
    let shares = draw();
    assert!((2880..3120).contains(&shares[0].len()) && shares[1].is_empty() && shares == draw());
}

#[test]
fn a_broadcast_serializes_each_item_once() {
    let (all, calls) = (targets::<3>(), Arc::new(AtomicU64::new(0)));
    let counted = calls.clone();
    let counting = serializer(true, move |item| {
        counted.fetch_add(1, Relaxed);
        if item == 7 { Treat::Reject } else { Treat::Copies(1) }
    });
    let ran = run(
        feeding(100).serializer(counting).policy(policy(Rule::Tolerant)),
        [stream("s", Distribution::Broadcast, &all)],
    );
    assert_eq!((calls.load(Relaxed), all.map(|target| target.stored().len())), (100, [99; 3]));
    assert!(
        ran.only()
            .targets
            .iter()
            .all(|target| (target.outcomes.confirmed, target.outcomes.failed) == (99, 1))
    );
}

#[test]
fn a_route_reaches_its_own_targets_only_if_it_lists_itself() {
    for (lists_itself, expected) in [(false, vec![]), (true, vec![0, 1, 2, 3])] {
        let ([own], [even]) = (targets(), targets());
        let mut branches = vec![Branch { stream: "even".into(), filters: vec![only(|item| item % 2 == 0)] }];
        branches.extend(lists_itself.then(|| Branch { stream: "s".into(), filters: Vec::new() }));
        let streams = [
            stream("s", Distribution::Route(branches), std::slice::from_ref(&own)),
            stream("even", Distribution::Broadcast, std::slice::from_ref(&even)),
        ];
        assert_eq!(run(feeding(4), streams).only().outcomes.filtered, 2);
        assert_eq!((sorted(&own), sorted(&even)), (expected, vec![0, 2]));
    }
}

#[test]
fn a_target_reached_in_two_ways_has_two_names() {
    let to = |names: &[&str]| {
        Distribution::Route(
            names.iter().map(|&name| Branch { stream: name.into(), filters: Vec::new() }).collect(),
        )
    };
    let streams = [
        Stream::new("s", to(&["end", "by"])),
        Stream::new("by", to(&["end"])),
        stream("end", Distribution::Broadcast, &targets::<1>()),
    ];
    let ran = run(feeding(1), streams);
    assert_eq!(
        Vec::from_iter(ran.only().targets.iter().map(|target| &*target.name)),
        ["end0", "end/end0 via by"]
    );
}

#[test]
fn a_slow_target_holds_up_the_others_only_once_its_queue_is_full() {
    for (capacity, is_held_up) in [(100, false), (10, true)] {
        let (slow, fast) = (slow(), Target::default());
        let both = Stream::new("s", Distribution::Broadcast)
            .target(exit("slow", &slow).capacity(capacity))
            .target(exit("fast", &fast));
        run(feeding(100).policy(policy(Rule::GapMs(1))), [both]);
        assert_eq!((slow.stored().len(), fast.stored().len()), (100, 100));
        assert_eq!(fast.times().last() > Some(&1000), is_held_up);
    }
}

#[test]
fn a_full_queue_discards_or_diverts_as_it_is_told() {
    let overflowing = |when_full: WhenFull, publisher: Publisher| {
        let (slow, [spare]) = (slow(), targets());
        let main = Stream::new("s", Distribution::Broadcast)
            .target(exit("slow", &slow).capacity(5).when_full(when_full));
        let ran =
            run(publisher, [main, stream("spare", Distribution::Broadcast, std::slice::from_ref(&spare))]);
        (ran.summary.status, ran.only().targets[0].outcomes, [slow.stored(), spare.stored()].concat().len())
    };
    let (status, outcomes, stored) = overflowing(WhenFull::Discard, feeding(50));
    assert_eq!((status, outcomes.confirmed, outcomes.discarded, stored), (Status::Succeeded, 6, 44, 6));

    let (status, outcomes, stored) = overflowing(WhenFull::Divert(ms(10), Some("spare".into())), feeding(50));
    assert!(status == Status::Succeeded && outcomes.discarded > 30 && stored == 50);

    let dead_letters = Record::default();
    let (status, outcomes, stored) =
        overflowing(WhenFull::Divert(ms(10), None), feeding(50).dead_letters(dead_letters.clone()));
    assert_eq!(
        (status, outcomes.failed as usize, dead_letters.rows().len()),
        (Status::Failed, 50 - stored, 50 - stored)
    );

    let (_, outcomes, _) = overflowing(WhenFull::Divert(ms(150), Some("spare".into())), feeding(50));
    assert_eq!(outcomes.confirmed, 50, "a queue that keeps moving diverts nothing");
}

#[test]
fn an_item_rejected_before_a_targets_filter_is_recorded_without_content() {
    let rejecting = filter(true, |_| Treat::Reject);
    for (redacts, body) in [(true, None), (false, Some("0"))] {
        let target = exit("t", &Target::default());
        let target = if redacts { target.filter(only(|_| true)) } else { target };
        let ran = run(
            feeding(1).metadata(rejecting.clone()),
            [Stream::new("s", Distribution::Broadcast).target(target)],
        );
        assert_eq!(ran.record.rows()[0].body.as_deref(), body);
    }
}

#[test]
fn parts_stay_distinct_when_a_publisher_and_a_stream_both_split() {
    let twice = || filter(true, |_| Treat::Copies(2));
    let ran = run(
        feeding(3).filter(twice()).policy(policy(Rule::GapMs(5))),
        [stream("s", Distribution::Broadcast, &targets::<1>()).filter(twice())],
    );
    let rows = ran.record.rows();
    assert!(rows.len() == 12 && rows.is_sorted_by(|a, b| a.id < b.id));
}

#[test]
fn a_queue_never_cuts_a_chunk() {
    let mut target = slow();
    target.profile.whole_chunks = true;
    run(
        feeding(12).chunk(Chunk { size: 4, max_bytes: None }),
        [Stream::new("s", Distribution::Broadcast).target(exit("t", &target).capacity(1))],
    );
    assert!(target.state.lock().requests.iter().map(|(_, items, _)| items.len()).eq([4; 3]));
}

#[test]
fn broken_streams_are_refused() {
    let to = |name: &str| Distribution::Route(vec![Branch { stream: name.into(), filters: Vec::new() }]);
    let impatient = exit("t", &Target::default()).when_full(WhenFull::Divert(ms(1), None));
    for (streams, path, said) in [
        (vec![], "Stream", "no stream named `s`"),
        (vec![Stream::new("s", Distribution::Broadcast)], "Streams.0.Name", "no `Targets`"),
        (vec![Stream::new("s", Distribution::Route(Vec::new()))], "Streams.0.Distribution", "no `Routes`"),
        (vec![Stream::new("s", to("x"))], "Streams.0.Routes.0", "no stream named `x`"),
        (vec![Stream::new("s", to("x")), Stream::new("x", to("s"))], "Streams.0.Name", "come back"),
        (vec![Stream::new("s", Distribution::Broadcast).target(impatient)], "Stream", "nowhere to go"),
    ] {
        let error = &validate(&[streams
            .into_iter()
            .fold(Session::new("session"), Session::stream)
            .publisher(feeding(1))])[0]
            .error;
        assert!(error.path.join(".") == path && error.message.contains(said), "{error:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2), cases: 96, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn each_targets_counts_are_true_and_each_key_keeps_its_order(
        seed: u64, count in 0..200_u64, width in 1..5_u64, way in 0..4_usize, capacity in 1..50_usize, discards: bool,
    ) {
        let moody = |number: u64| Target::with_moods(move |request| match random::draw(seed ^ number, request) % 12 {
            0 => Mood::Busy(request as usize),
            1 => Mood::Cut(3),
            _ => Mood::Fine,
        });
        let all: Vec<_> = (0..width).map(moody).collect();
        let distribution = [Distribution::Broadcast, Distribution::Random, Distribution::RoundRobin, Distribution::ByKey][way].clone();
        let when_full = if discards { WhenFull::Discard } else { WhenFull::Wait };
        let exits = all.iter().enumerate().map(|(at, target)| exit(&at.to_string(), target).capacity(capacity).when_full(when_full.clone()));
        let source = Numbers { count, keys: 7, ..Numbers::default() }.source();
        let publisher = Publisher::to_stream("publisher", "s").source(source).parallel(2).policy(policy(Rule::Tolerant));
        let ran = run(publisher, [exits.fold(Stream::new("s", distribution), Stream::target)]);

        let mut outcomes = HashMap::<u64, u64>::new();
        ran.record.rows().iter().for_each(|row| *outcomes.entry(row.id.index).or_default() += 1);
        let copies = if way == 0 { width } else { 1 };
        prop_assert!((0..count).all(|item| outcomes[&item] == copies));
        prop_assert!(discards || ran.indexes(Outcome::Discarded).is_empty());
        for (target, summary) in all.iter().zip(&ran.only().targets) {
            let (stored, outcomes) = (target.stored(), summary.outcomes);
            prop_assert_eq!(stored.len() as u64, outcomes.confirmed + outcomes.unknown);
            prop_assert!((0..7).all(|key| stored.iter().filter(|&item| item % 7 == key).is_sorted()));
        }
        let homes = |key: u64| all.iter().filter(|target| target.stored().iter().any(|item| item % 7 == key)).count();
        prop_assert!(way != 3 || (0..7).all(|key| homes(key) <= 1));
    }
}
