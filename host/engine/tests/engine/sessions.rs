//! Stages of sessions and of publishers.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use spillway_core::summary::Status::{self, Failed, Skipped, Succeeded};
use spillway_engine::{Publisher, Session, StageSleeps, validate};

use crate::parts::{Treat, filter, numbers};
use crate::target::Target;
use crate::{Ran, Trial, ms};

/// Each of its publishers takes a second.
fn slow() -> Target {
    Target { delay: Arc::new(|_| ms(1000)), ..Target::default() }
}

fn one(target: &Target, name: &str) -> Publisher {
    target.publisher(name).source(numbers(1))
}

fn session(target: &Target, name: &str) -> Session {
    Session::new(name).publisher(one(target, name))
}

fn statuses(ran: &Ran) -> Vec<Status> {
    ran.summary.publishers.iter().map(|publisher| publisher.status).collect()
}

#[test]
fn stages_run_in_order_and_sessions_of_one_stage_together() {
    let target = slow();
    let ran = Trial::default().sessions(vec![
        session(&target, "a").stage(5),
        session(&target, "b"),
        session(&target, "c").stage(1),
    ]);
    assert_eq!(target.times(), [0, 0, 1000]);
    assert_eq!(ran.summary.publishers.iter().map(|publisher| &*publisher.name).collect::<String>(), "abc");
}

#[test]
fn a_session_may_run_on_until_a_later_stage() {
    let target = slow();
    let long =
        session(&target, "a").sleeps(StageSleeps { before: ms(0), after: ms(4000) }).run_until_stage(2);
    Trial::default().sessions(vec![long, session(&target, "b"), session(&target, "c")]);
    assert_eq!(target.times(), [0, 0, 5000]);
}

#[test]
fn a_failure_skips_later_stages_and_dependants_but_not_its_neighbours() {
    let (good, bad) = (slow(), Target { is_bad: Arc::new(|_| true), ..Target::default() });
    let first = session(&bad, "bad")
        .publisher(one(&good, "neighbour"))
        .publisher(one(&good, "dependant").after("bad"));
    let ran = Trial::default().sessions(vec![first, session(&good, "later")]);
    assert_eq!((ran.summary.status, statuses(&ran)), (Failed, vec![Failed, Succeeded, Skipped, Skipped]));
}

#[test]
fn a_publishers_stage_orders_launches_and_after_waits() {
    let target = Target { delay: Arc::new(|_| ms(5000)), ..Target::default() };
    let session =
        session(&target, "a").publisher(one(&target, "b").stage(2)).publisher(one(&target, "c").after("b"));
    let ran = Trial::default().sessions(vec![session]);
    assert_eq!((target.times(), ran.took), (vec![0, 2000, 7000], ms(12_000)));
}

#[test]
fn a_plan_with_a_cycle_or_a_clash_is_refused() {
    let target = slow();
    let cycle =
        Session::new("s").publisher(one(&target, "a").after("b")).publisher(one(&target, "b").after("a"));
    let problems =
        validate(&[cycle, session(&target, "s").publisher(one(&target, "x").after("y").parallel(0))]);
    let paths: Vec<_> = problems.iter().map(|problem| problem.error.path.join(".")).collect();
    assert_eq!(paths, ["After", "After", "Name", "Parallel.Parallelism", "After.0"]);
}

#[test]
fn many_publishers_share_a_few_threads_and_all_finish() {
    let (busy, most) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
    let seen = most.clone();
    let counting = filter(true, move |_| {
        seen.fetch_max(busy.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
        std::thread::sleep(std::time::Duration::from_micros(200));
        busy.fetch_sub(1, Ordering::SeqCst);
        Treat::Copies(1)
    });
    let publisher =
        |n: usize| Target::default().publisher(&n.to_string()).source(numbers(30)).filter(counting.clone());
    let ran = Trial::default()
        .sessions(vec![(0..100).map(publisher).fold(Session::new("session"), Session::publisher)]);
    assert!(ran.summary.publishers.iter().all(|publisher| publisher.outcomes.confirmed == 30));
    assert!(most.load(Ordering::SeqCst) <= 2 * std::thread::available_parallelism().unwrap().get() + 1);
}
