//! Retries, deadlines, outages and interruptions.

use std::sync::Arc;

use spillway_core::Outcome::{Confirmed, Discarded, Failed, Unknown};
use spillway_core::sender::ConnectError;
use spillway_core::summary::Status;
use spillway_engine::{Backoff, Chunk, Retry};

use crate::parts::{Rule, policy};
use crate::target::{Mood, Target};
use crate::{Record, Trial, ms, run};

const ENDLESS: u64 = u64::MAX;

#[test]
fn a_passing_refusal_is_retried_three_times_with_growing_waits() {
    let target = Target::with_moods(|_| Mood::Busy(0));
    let ran = run(target.of(1));
    assert_eq!(target.times(), [0, 201, 602, 1403]);
    let row = &ran.record.rows()[0];
    assert_eq!((row.outcome, row.attempts, &*row.error, ran.only().retries), (Failed, 4, "busy", 3));
}

#[test]
fn linear_backoff_waits_the_same_each_time() {
    let target = Target::with_moods(|request| if request < 3 { Mood::Busy(0) } else { Mood::Fine });
    let ran = run(target.of(1).retry(Retry {
        backoff: Backoff::Linear,
        interval: Some(ms(49)),
        ..Retry::default()
    }));
    assert_eq!((target.times(), ran.summary.status), (vec![0, 50, 100, 150], Status::Succeeded));
}

#[test]
fn nothing_passes_an_item_that_the_target_told_to_wait() {
    let mut target =
        Target::with_moods(|request| if request == 1 { Mood::Throttled(ms(5000)) } else { Mood::Fine });
    target.profile.max_items = 1;
    run(target.of(4));
    assert_eq!((target.stored(), target.times()), (vec![0, 1, 2, 3], vec![0, 1, 5002, 5003, 5004]));
}

#[test]
fn a_refused_item_stops_the_publisher_unless_there_are_dead_letters() {
    let target = Target { is_bad: Arc::new(|item| item == 5), ..Target::default().one_at_a_time() };
    let stopped = run(target.of(100));
    assert!(
        stopped.only().admitted < 10
            && stopped.error().contains("item 5 of `numbers` failed at the target: bad")
    );

    let dead_letters = Record::default();
    let carried_on = run(target.of(100).dead_letters(dead_letters.clone()));
    assert_eq!((carried_on.only().outcomes.confirmed, carried_on.summary.status), (99, Status::Failed));
    assert_eq!(dead_letters.rows()[0].body.as_deref(), Some("5"));
}

#[test]
fn a_bad_item_in_an_atomic_request_fails_alone_and_is_found_by_halving() {
    let target = Target { is_bad: Arc::new(|item| item == 700), is_atomic: true, ..Target::default() };
    let ran = run(target.of(1000).policy(policy(Rule::Tolerant)));
    assert_eq!((ran.indexes(Failed), ran.only().outcomes.confirmed), (vec![700], 999));
    assert_eq!(ran.summary.status, Status::Succeeded);
    assert!(target.times().len() < 50);
}

#[test]
fn an_unanswered_item_is_resent_only_where_that_is_safe_or_asked_for() {
    for (deduplicates, resend_unknown, outcome) in
        [(false, false, Unknown), (true, false, Confirmed), (false, true, Confirmed)]
    {
        let mut target = Target::with_moods(|request| if request == 0 { Mood::Stall } else { Mood::Fine });
        target.profile.deduplicates = deduplicates;
        let ran = run(target.of(1).send_timeout(ms(100)).retry(Retry { resend_unknown, ..Retry::default() }));
        assert_eq!(ran.indexes(outcome), [0]);
    }
}

#[test]
fn an_item_that_once_got_no_answer_never_ends_as_failed() {
    let target = Target::with_moods(|request| if request == 0 { Mood::Stall } else { Mood::Busy(0) });
    let ran = run(target.of(1).retry(Retry { resend_unknown: true, ..Retry::default() }));
    assert_eq!(ran.indexes(Unknown), [0]);
}

#[test]
fn a_target_that_was_never_reached_is_not_waited_for() {
    let target = Target::default();
    target.state.lock().refusal = Some(ConnectError::Unreachable("connection refused".into()));
    let ran = run(target.of(5));
    assert_eq!((ran.took, ran.only().admitted), (ms(0), 0));
    assert_eq!(ran.error(), "cannot connect to the target: connection refused");
}

#[test]
fn a_short_outage_costs_no_attempts() {
    let target = Target::with_moods(|request| if request == 3 { Mood::Down(ms(20_000)) } else { Mood::Fine });
    let target = target.one_at_a_time();
    let ran = run(target.of(10));
    assert_eq!((target.stored(), ran.summary.status), ((0..10).collect(), Status::Succeeded));
    assert!(ran.record.rows().iter().all(|row| row.attempts == 1));
}

#[test]
fn no_kind_of_outage_drains_the_source_into_the_dead_letters() {
    for (mood, parallelism) in [Mood::Down(ms(99_000)), Mood::Cut(1), Mood::Stall]
        .into_iter()
        .flat_map(|mood| [(mood, 1), (mood, 4)])
    {
        let target =
            Target::with_moods(move |request| if request < 3 { Mood::Fine } else { mood }).one_at_a_time();
        let ran = run(target
            .of(ENDLESS)
            .parallel(parallelism)
            .send_timeout(ms(1000))
            .dead_letters(Record::default()));
        assert_eq!(ran.only().stop_reason, "the target went away", "{mood:?}");
        assert!((ms(30_000)..ms(34_000)).contains(&ran.took), "{mood:?} took {:?}", ran.took);
        assert!(ran.only().dead_letters < 50, "{mood:?}");
    }
}

#[test]
fn time_with_nothing_to_send_is_not_an_outage() {
    let target = Target::with_moods(|request| [Mood::Cut(2), Mood::Cut(0), Mood::Fine][request as usize % 3]);
    let ran = run(target.of(4).policy(policy(Rule::GapMs(60_000))));
    assert_eq!((target.stored(), ran.summary.status), (vec![0, 1, 2, 3], Status::Succeeded));
}

#[test]
fn waiting_out_a_dead_connection_does_not_use_up_the_chance_of_a_new_one() {
    let mut target =
        Target::with_moods(|request| if request == 1 { Mood::Cut(0) } else { Mood::Fine }).one_at_a_time();
    target.profile.pipeline = 2;
    target.delay = Arc::new(|request| ms(if request == 0 { 99_000 } else { 1 }));
    let ran = run(target
        .of(5)
        .dead_letters(Record::default())
        .retry(Retry { outage: ms(1000), ..Retry::default() }));
    assert_eq!((ran.indexes(Unknown), ran.indexes(Confirmed)), (vec![0], vec![1, 2, 3, 4]));
}

#[test]
fn a_refused_login_ends_an_outage_at_once() {
    let mut target = Target::default();
    let state = target.state.clone();
    target.mood = Arc::new(|_| Mood::Cut(0));
    target.delay = Arc::new(move |_| {
        state.lock().refusal = Some(ConnectError::Refused("wrong password".into()));
        ms(1)
    });
    let ran = run(target.of(5));
    assert!(ran.took < ms(100) && ran.error().contains("wrong password"), "{}", ran.error());
}

#[test]
fn nothing_starts_after_a_timeout_even_with_a_slow_target() {
    let target = Target { delay: Arc::new(|_| ms(1000)), ..Target::default().one_at_a_time() };
    let ran = run(target.of(ENDLESS).policy(policy(Rule::TimeoutMs(2500))));
    assert_eq!((target.times(), ran.summary.status), (vec![0, 1000, 2000], Status::Succeeded));
}

#[test]
fn a_timeout_cuts_a_rate_wait_short() {
    let target = Target::default();
    let ran = run(target.of(ENDLESS).policy(policy(Rule::GapMs(1000))).policy(policy(Rule::TimeoutMs(2050))));
    assert_eq!((target.times(), ran.took), (vec![0, 1000, 2000], ms(2050)));
}

#[test]
fn an_interrupt_drains_what_was_admitted() {
    let target = Target { delay: Arc::new(|_| ms(40)), ..Target::default().one_at_a_time() };
    let ran = Trial { interrupt_after: Some(ms(100)), ..Trial::default() }.publisher(target.of(ENDLESS));
    assert_eq!(
        (ran.summary.status, ran.indexes(Confirmed), ran.took),
        (Status::Interrupted, vec![0, 1, 2], ms(120))
    );
}

#[test]
fn an_interrupt_waits_out_neither_an_outage_nor_a_retry() {
    for mood in [Mood::Down(ms(99_000)), Mood::Busy(0)] {
        let publisher = Target::with_moods(move |_| mood)
            .of(1)
            .retry(Retry { interval: Some(ms(60_000)), ..Retry::default() });
        let ran = Trial { interrupt_after: Some(ms(100)), ..Trial::default() }.publisher(publisher);
        assert!(ran.took < ms(1200) && ran.indexes(Failed) == [0], "{mood:?}");
    }
}

#[test]
fn a_receiver_that_leaves_ends_the_publisher_normally() {
    let target =
        Target::with_moods(|request| if request < 2 { Mood::Fine } else { Mood::Left }).one_at_a_time();
    let ran = run(target.of(ENDLESS));
    assert_eq!(
        (ran.summary.status, ran.indexes(Confirmed), ran.indexes(Discarded)[0]),
        (Status::Succeeded, vec![0, 1], 2)
    );
}

#[test]
fn a_run_that_has_failed_does_not_seek_out_each_of_many_bad_items() {
    let target = Target { is_bad: std::sync::Arc::new(|_| true), is_atomic: true, ..Target::default() };
    let ran = run(target.of(5000).chunk(Chunk { size: 5000, max_bytes: None }));
    assert_eq!((ran.only().outcomes.failed, ran.only().retries), (5000, 0));
    assert!(target.times().len() < 200 && ran.error().starts_with("item 0 "));
}

#[test]
fn nothing_is_sent_that_the_journal_does_not_have() {
    let (target, record) =
        (Target::default().one_at_a_time(), Record { capacity: Some(7), ..Record::default() });
    let ran = Trial { record, ..Trial::default() }.publisher(target.of(100));
    assert!(target.stored().len() <= 7 && ran.error() == "the disk is full");
}

#[test]
fn a_whole_chunk_goes_in_one_request_past_the_limits() {
    let mut target = Target::default().one_at_a_time();
    target.profile.whole_chunks = true;
    run(target.of(7).chunk(Chunk { size: 3, max_bytes: None }));
    let requests: Vec<_> =
        target.state.lock().requests.iter().map(|(_, items, ends)| (items.clone(), ends.clone())).collect();
    assert_eq!(requests, [(vec![0, 1, 2], vec![3]), (vec![3, 4, 5], vec![3]), (vec![6], vec![1])]);
}

#[test]
fn a_body_past_the_limit_fails_without_being_sent() {
    let mut target = Target::default();
    target.profile.max_item_bytes = 1;
    let ran = run(target.of(12).dead_letters(Record::default()));
    assert_eq!(
        (ran.indexes(Failed), ran.record.rows()[10].attempts, target.stored().len()),
        (vec![10, 11], 0, 10)
    );
}

#[test]
fn parallel_connections_send_side_by_side() {
    let target = Target { delay: Arc::new(|_| ms(100)), ..Target::default().one_at_a_time() };
    let ran = run(target.of(40).parallel(8));
    assert_eq!((target.state.lock().connections, ran.took), (8, ms(500)));
}
