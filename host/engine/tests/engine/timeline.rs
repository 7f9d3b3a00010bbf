//! The stretches of a publisher's run.

use spillway_core::Counts;
use spillway_core::summary::Histogram;

use crate::parts::{Rule, policy};
use crate::run;
use crate::target::Target;

#[test]
fn stretches_join_up_and_add_up_to_the_summary() {
    let ran = run(Target::default().of(300).policy(policy(Rule::GapMs(20))));
    let (timeline, summary) = (ran.record.timeline.lock(), ran.only());
    assert!(timeline.windows(2).all(|pair| pair[0].began_ns + pair[0].duration_ns == pair[1].began_ns));
    assert_eq!(timeline.iter().map(|stretch| stretch.outcomes).sum::<Counts>(), summary.outcomes);
    assert_eq!(timeline.iter().map(|stretch| stretch.bytes).sum::<u64>(), summary.bytes);
    let latencies = Histogram::of(timeline.iter().map(|stretch| &*stretch.latencies));
    assert_eq!(latencies.buckets(), summary.latency_histogram);
    let (drain, paced) = timeline.split_last().unwrap();
    assert!(
        paced.iter().all(|stretch| stretch.asked_per_second == Some(50.0))
            && drain.asked_per_second.is_none()
    );
    assert!((summary.asked_per_second.unwrap() - 50.0).abs() < 1e-6);
    let held: u64 = timeline.iter().flat_map(|stretch| &stretch.held_by).map(|(_, held)| held).sum();
    assert!(held as f64 / 1e9 > 0.9 * summary.seconds);
}

#[test]
fn a_long_run_has_few_stretches_and_names_the_policy_that_ended_it() {
    let hour = policy(Rule::TimeoutMs(3_600_000));
    let ran = run(Target::default().of(1000).policy(policy(Rule::GapMs(60_000))).policy(hour));
    assert!((1500..2200).contains(&ran.record.timeline.lock().len()));
    assert_eq!(ran.only().stopped_by.as_deref(), Some("policy"));
}

#[test]
fn nothing_is_asked_without_a_pace() {
    let ran = run(Target::default().of(5));
    assert_eq!(ran.only().asked_per_second, None);
    assert!(ran.record.timeline.lock().iter().all(|stretch| stretch.held_by.is_empty()));
}
