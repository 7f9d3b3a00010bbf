//! Made-up timelines, for the lengths and shapes that a real run takes too long to give.

use std::io;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use spillway_core::Counts;
use spillway_core::summary::{PublisherSummary, Status};
use spillway_core::timeline::Stretch;

use super::*;

const MS: u64 = 1_000_000;

/// One publisher's stretches, each as (milliseconds, asked a second).
fn timeline(publisher: &str, lengths: impl IntoIterator<Item = (u64, f64)>) -> Vec<Stretch> {
    let mut elapsed_ns = 0;
    let stretch = |(ms, asked): (u64, f64)| {
        let items = (asked * ms as f64 / 1e3) as u64;
        elapsed_ns += ms * MS;
        Stretch {
            session: "s".to_owned(),
            publisher: publisher.to_owned(),
            began_ns: 1_800_000_000_000 * MS + elapsed_ns - ms * MS,
            duration_ns: ms * MS,
            asked_per_second: Some(asked),
            admitted: items,
            outcomes: Counts { confirmed: items, ..Counts::default() },
            held_by: vec![("Pace".to_owned(), ms * MS / 2)],
            latencies: vec![(MS + elapsed_ns / MS % 997 * 1000, items)],
            ..Stretch::default()
        }
    };
    lengths.into_iter().map(stretch).collect()
}

fn report(timeline: &[Stretch]) -> Report {
    let (courses, damage) = course::read(|| Ok(timeline.iter().cloned().map(Ok)));
    assert!(damage.is_none());
    let mut summary = RunSummary::new("run", Status::Succeeded, 0);
    summary.publishers = courses
        .keys()
        .map(|(session, name)| PublisherSummary::new(session, name, Status::Succeeded, ""))
        .collect();
    let (plan, file, replay_of, is_merged, started, ended, samples, gaps) = Default::default();
    Report { summary, plan, file, replay_of, is_merged, started, ended, courses, samples, gaps }
}

fn only_course(timeline: &[Stretch]) -> Course {
    report(timeline).courses.into_values().next().unwrap()
}

#[test]
fn a_day_of_a_hundred_publishers_is_a_file_that_can_be_mailed() {
    let day = |number| timeline(&format!("p{number}"), (0..600).map(|_| (144_000, 1000.0)));
    let html = report(&(0..100).flat_map(day).collect::<Vec<_>>()).to_html();
    assert_eq!(html.matches("<svg").count(), 300);
    assert!(html.contains("\n24 h\n") && html.len() < 3 << 20, "{} bytes", html.len());
}

#[test]
fn each_of_a_thousand_steps_has_a_row_and_more_share_rows() {
    let ramp = |steps: u32| timeline("p", (1..=steps).map(|step| (100, f64::from(step) * 10.0)));
    let asked: Vec<_> = only_course(&ramp(1000))
        .stages
        .iter()
        .map(|stage| stage.asked_per_second().unwrap().round())
        .collect();
    assert_eq!(asked, Vec::from_iter((1..=1000).map(|step| f64::from(step) * 10.0)));
    let html = report(&ramp(5000)).to_html();
    assert!(html.contains("table class=\"stages\""));
    assert!(html.contains(">1–3<") && html.contains(">4999–5000<"));
}

#[test]
fn a_blend_of_two_rates_is_no_stage_but_a_short_spike_is() {
    let asked = |lengths: &[(u64, f64)]| {
        let stages = only_course(&timeline("p", lengths.iter().copied())).stages;
        Vec::from_iter(stages.iter().map(|stage| stage.asked_per_second().unwrap().round()))
    };
    assert_eq!(asked(&[(3000, 100.0), (90, 170.0), (3000, 200.0), (5, 210.0)]), [100.0, 200.0]);
    let shards = [(130, 100.0), (2000, 900.0), (120, 650.0), (85, 450.0), (2000, 400.0)];
    assert_eq!(asked(&shards), [900.0, 400.0]);
    assert_eq!(
        asked(&[(3000, 100.0), (90, 900.0), (3000, 200.0), (100, 9000.0)]),
        [100.0, 900.0, 200.0, 9000.0]
    );
}

#[test]
fn answers_in_bursts_are_drawn_level_but_a_stall_shows() {
    let mut bursts = timeline("p", (0..200).map(|_| (100, 1000.0)));
    for (position, stretch) in bursts.iter_mut().enumerate() {
        (stretch.in_flight, stretch.outcomes.confirmed) =
            (1, if position % 10 == 9 && position < 150 { 1000 } else { 0 });
    }
    for point in only_course(&bursts).points {
        let expected = if point.start < 14.9 { 1000.0 } else { 0.0 };
        assert_eq!(point.per_second(point.outcomes.confirmed).round(), expected, "{point:?}");
    }
}

#[test]
fn a_rate_that_wanders_has_no_stages() {
    let wandering = timeline("p", (0..50).map(|at| (100, 1000.0 + f64::from(at * 7 % 13))));
    assert!(!report(&wandering).to_html().contains("table class=\"stages\""));
}

#[test]
fn a_slow_steady_rate_is_drawn_level() {
    let mut slow = timeline("p", (0..600).map(|_| (100, 2.0)));
    for stretch in slow.iter_mut().step_by(5) {
        (stretch.admitted, stretch.outcomes.confirmed) = (1, 1);
    }
    for point in only_course(&slow).points {
        assert!((1.8..2.2).contains(&point.per_second(point.outcomes.confirmed)), "{point:?}");
    }
}

#[test]
fn the_wait_for_a_resume_takes_no_room_and_outages_are_joined() {
    let mut stretches = timeline("p", (0..20).map(|_| (125, 1000.0)));
    stretches[2..6].iter_mut().for_each(|stretch| stretch.in_outage = true);
    stretches[16..].iter_mut().for_each(|stretch| stretch.began_ns += 3_600_000 * MS);
    let course = only_course(&stretches);
    let breaks: Vec<_> = course.breaks.iter().map(|gap| (gap.at, gap.seconds)).collect();
    let outages: Vec<_> = course.outages.iter().map(|outage| (outage.start, outage.end)).collect();
    assert_eq!((course.seconds(), breaks, outages), (2.5, vec![(2.0, 3600.0)], vec![(0.25, 0.75)]));
}

#[test]
fn a_damaged_timeline_gives_what_came_before() {
    let whole = timeline("p", [(500, 10.0), (500, 10.0)]);
    let torn = || Ok(whole.iter().cloned().map(Ok).chain([Err(io::Error::other("torn"))]));
    let (courses, damage) = course::read(torn);
    assert_eq!((courses.values().next().unwrap().seconds(), &*damage.unwrap().to_string()), (1.0, "torn"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(7), ..ProptestConfig::default() })]

    #[test]
    fn points_and_stages_add_up_to_the_timeline_and_can_be_drawn(
        lengths in prop::collection::vec(
            (prop_oneof![0..3u64, Just(100), 0..100_000u64], prop_oneof![Just(0.0), Just(50.0), 1e-3..1e9]),
            1..400,
        ),
    ) {
        let timeline = timeline("p", lengths);
        let confirmed: u64 = timeline.iter().map(|stretch| stretch.outcomes.confirmed).sum();
        let course = only_course(&timeline);
        for spans in [&course.points, &course.stages] {
            prop_assert_eq!(spans.iter().map(|span| span.outcomes.confirmed).sum::<u64>(), confirmed);
            prop_assert!(spans.windows(2).all(|pair| (pair[0].end() - pair[1].start).abs() < 1e-6));
        }
        let html = report(&timeline).to_html();
        prop_assert!(!["NaN", "inf ", "cannot be drawn"].iter().any(|fault| html.contains(fault)));
    }
}
