//! A run that is cut short and resumed ends as one that was not.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use spillway_core::Outcome;
use spillway_core::sender::ConnectError;
use spillway_core::summary::Status;
use spillway_engine::{Branch, Chunk, Distribution, Publisher, Session, Stream};

use crate::journal::Journal;
use crate::parts::{Numbers, Rule, Treat, filter, numbers, policy};
use crate::target::{Mood, Target};
use crate::{Ran, Record, Trial, ms};

fn run_on(journal: &Journal, session: Session) -> Ran {
    Trial { journal: Some(journal.clone()), ..Trial::default() }.sessions(vec![session])
}

fn alone(publisher: Publisher) -> Session {
    Session::new("session").publisher(publisher)
}

#[derive(Debug, Clone)]
struct Shape {
    sources: Vec<(u64, bool)>,
    passes: u64,
    sleeps: bool,
    filters: bool,
    chunk: Option<usize>,
    count: Option<u64>,
    /// None, or a distribution.
    stream: u8,
    max_items: usize,
}

impl Shape {
    fn session(&self) -> Session {
        let sender = || {
            let mut target = Target::default();
            (target.profile.max_items, target.profile.pipeline) = (self.max_items, 3);
            target.delay = Arc::new(|request| ms(1 + request * 7 % 5));
            Arc::new(target)
        };
        let sieve = |modulus: u64, most: usize| {
            filter(true, move |item| match item % modulus {
                0 => Treat::Copies(0),
                1 => Treat::Reject,
                2 => Treat::Copies(most),
                _ => Treat::Copies(1),
            })
        };
        let mut publisher = match self.stream {
            0 => Publisher::new("publisher", sender()),
            _ => Publisher::to_stream("publisher", "stream"),
        };
        for &(count, is_seekable) in &self.sources {
            publisher = publisher.source(Numbers { count, is_seekable, ..Numbers::default() }.source());
        }
        publisher = publisher.iterations(self.passes).dead_letters(Record::default());
        publisher = publisher.sleep_after_pass(ms(if self.sleeps { 20 } else { 0 }));
        publisher =
            self.count.into_iter().fold(publisher, |one, count| one.policy(policy(Rule::Count(count))));
        if let Some(size) = self.chunk.filter(|_| self.stream == 0) {
            publisher = publisher.chunk(Chunk { size, max_bytes: None });
        }
        if self.filters {
            publisher = publisher.filter(sieve(7, if self.stream == 0 { 3 } else { 1 }));
        }
        let own = |filters| Branch { stream: "stream".to_owned(), filters };
        let distribution = match self.stream {
            0 => return alone(publisher),
            1 => Distribution::Broadcast,
            2 => Distribution::RoundRobin,
            3 => Distribution::Random,
            _ => Distribution::Route(vec![own(vec![sieve(5, 1)])]),
        };
        let plain = spillway_engine::Target::new("a", sender()).capacity(4);
        let picky = spillway_engine::Target::new("b", sender()).filter(sieve(11, 2));
        alone(publisher)
            .stream(Stream::new("stream", distribution).filter(sieve(13, 1)).target(plain).target(picky))
    }
}

fn shapes() -> impl Strategy<Value = Shape> {
    let sources = prop::collection::vec((0..60_u64, any::<bool>()), 1..3);
    let options = (prop::option::of(1..6_usize), prop::option::of(0..150_u64), 0..5_u8, 1..9_usize);
    (sources, 1..4_u64, any::<[bool; 2]>(), options).prop_map(
        |(sources, passes, [sleeps, filters], (chunk, count, stream, max_items))| Shape {
            sources,
            passes,
            sleeps,
            filters,
            chunk,
            count,
            stream,
            max_items,
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_crashes_leave_the_record_of_a_run_that_had_none(
        shape in shapes(),
        crashes in prop::collection::vec((0.0..=1.0, 0..12_usize), 1..4),
    ) {
        let whole = Journal::default();
        let expected = run_on(&whole, shape.session());
        let mut journal = whole.clone();
        for (share, lag) in crashes {
            journal = journal.crashed((journal.len() as f64 * share) as usize, lag);
            let resumed = run_on(&journal, shape.session());
            prop_assert_eq!(journal.outcomes(), whole.outcomes());
            let totals = |ran: &Ran| (ran.only().outcomes, ran.only().admitted, ran.only().bytes, ran.only().status);
            prop_assert_eq!(totals(&resumed), totals(&expected));
        }
    }
}

#[test]
fn a_resume_seeks_to_where_it_stood_and_sends_only_the_rest() {
    let (journal, first) = (Journal::default(), Target::default().one_at_a_time());
    let source = || Numbers { count: 1000, is_seekable: true, ..Numbers::default() };
    run_on(&journal, alone(first.publisher("publisher").source(source().source())));
    let (journal, second, source) = (journal.crashed(1900, 4), Target::default(), source());
    let unsettled =
        journal.outcomes()["publisher"].0.iter().position(|row| row.1 == Outcome::Unknown).unwrap();
    run_on(&journal, alone(second.publisher("publisher").source(source.source())));
    let mut stored = second.stored();
    stored.sort_unstable();
    assert_eq!(stored, Vec::from_iter(unsettled as u64..1000));
    assert!(source.made.load(Ordering::Relaxed) < 60);
}

#[test]
fn what_an_outage_kept_back_is_sent_and_a_resume_that_cannot_connect_changes_nothing() {
    let journal = Journal::default();
    let target = Target::with_moods(|request| if request == 3 { Mood::Down(ms(99_000)) } else { Mood::Fine });
    let failed = run_on(&journal, alone(target.clone().one_at_a_time().of(20)));
    assert!(failed.only().outcomes.failed > 0);

    let (journal, target) = (journal.resumed(), Target::default());
    target.state.lock().refusal = Some(ConnectError::Unreachable("still down".into()));
    let unreached = run_on(&journal, alone(target.of(20)));
    assert_eq!(
        (unreached.only().outcomes, unreached.only().status),
        (failed.only().outcomes, Status::Failed)
    );

    let resumed = run_on(&journal.resumed(), alone(Target::default().of(20)));
    let outcomes = resumed.only().outcomes;
    assert_eq!((outcomes.confirmed, outcomes.failures(), resumed.only().status), (20, 0, Status::Succeeded));
}

#[test]
fn a_duplicate_key_excuses_a_resent_item_and_no_other() {
    let (journal, target) =
        (Journal::default(), Target { is_keyed: true, ..Target::default() }.one_at_a_time());
    run_on(&journal, alone(target.of(10).policy(policy(Rule::Count(6)))));
    let crashed = || journal.crashed(journal.len(), 5);
    let resumed = run_on(&crashed(), alone(target.of(10)));
    let summary = resumed.only();
    assert_eq!(summary.status, Status::Succeeded);
    assert!(summary.excused > 0 && summary.excused == summary.outcomes.unknown);

    let again = run_on(&Journal::default(), alone(target.of(10)));
    assert_eq!((again.only().status, again.only().excused), (Status::Failed, 0));
    assert!(again.error().contains("taken"));
}

#[test]
fn a_resume_gets_past_the_item_that_stopped_the_run_and_still_fails() {
    let refusing = Target { is_bad: Arc::new(|item| item == 4), ..Target::default() }.one_at_a_time();
    let rejecting = filter(true, |item| if item == 4 { Treat::Reject } else { Treat::Copies(1) });
    let trapping = filter(true, |item| if item == 4 { Treat::Trap } else { Treat::Copies(1) });
    let plain = || Target::default().of(50);
    for publisher in [refusing.of(50), plain().filter(rejecting), plain().filter(trapping)] {
        let journal = Journal::default();
        assert!(run_on(&journal, alone(publisher.clone())).only().outcomes.confirmed < 10);
        let resumed = run_on(&journal.resumed(), alone(publisher));
        let outcomes = resumed.only().outcomes;
        assert_eq!((outcomes.confirmed, outcomes.failed, resumed.only().status), (49, 1, Status::Failed));
    }
}

#[test]
fn the_clock_goes_on_from_where_it_stood_and_resends_keep_the_pace() {
    let paced = |target: &Target| {
        alone(target.of(1000).policy(policy(Rule::GapMs(100))).policy(policy(Rule::TimeoutMs(5000))))
    };
    let (journal, target) = (Journal::default(), Target::default());
    run_on(&journal, paced(&Target::default()));
    let resumed = run_on(&journal.crashed(61, 11), paced(&target));
    assert_eq!((resumed.only().outcomes.confirmed, &*resumed.only().stop_reason), (50, "TimeoutMs(5000)"));
    assert_eq!(target.stored(), Vec::from_iter(25..50));
    assert!(target.times().windows(2).all(|pair| pair[1] - pair[0] >= 90), "{:?}", target.times());
}

#[test]
fn a_large_chunk_is_made_again_in_few_reads() {
    let (journal, reads) = (Journal::default(), Arc::new(AtomicU64::new(0)));
    let session = || {
        let source = Numbers { count: 40_000, reads: reads.clone(), ..Numbers::default() }.source();
        alone(
            Target::default()
                .publisher("publisher")
                .source(source)
                .chunk(Chunk { size: 40_000, max_bytes: None }),
        )
    };
    run_on(&journal, session());
    assert_eq!(run_on(&journal.crashed(1, 0), session()).only().outcomes.confirmed, 40_000);
    assert!(reads.load(Ordering::Relaxed) < 100);
}

#[test]
fn a_source_that_ends_too_soon_fails_the_resume() {
    let journal = Journal::default();
    run_on(&journal, alone(Target::default().one_at_a_time().of(30)));
    let shorter = Target::default().publisher("publisher").source(numbers(10));
    let resumed = run_on(&journal.crashed(50, 4), alone(shorter));
    assert_eq!(
        (resumed.only().status, &*resumed.only().stop_reason),
        (Status::Failed, "the items did not repeat")
    );
    assert!(resumed.only().outcomes.unknown > 0);
}
