//! What the record adds to a summary, and what it can say without one.

use std::fs;
use std::io::Write;

use spillway_core::stage::Shard;
use spillway_core::summary::Figure;

use super::*;
use crate::causes::{MAX_GROUPS, NEVER_SETTLED, REST};
use crate::files;

fn timeline(run: &Run) -> Vec<Stretch> {
    run.timeline().unwrap().map(Result::unwrap).collect()
}

#[test]
fn a_crashed_run_has_a_full_summary() {
    let recording = Recording::start(TINY);
    let [_stream, a, b] =
        ["data", "a", "b"].map(|name| recording.ledger(&Route { target: name.into(), ..route() }));
    deliver(&*a, settled(0..100, Outcome::Confirmed));
    deliver(&*b, settled(0..30, Outcome::Failed));
    admit(&*b, 30, &ids(30..90)).unwrap();
    recording.writer.plot(stretch(0));
    recording.writer.plot(Stretch {
        asked_per_second: Some(300.0),
        latencies: vec![(9_000_000, 1)],
        ..stretch(1)
    });
    let (store, _folder) = recording.abandon();

    let summary = store.open("last").unwrap().summary().publishers.remove(0);
    assert_eq!((summary.admitted, summary.bytes, summary.seconds), (100, 1000, 2.0));
    assert_eq!((summary.missed, summary.retries, summary.dead_letters), (2, 4, 6));
    assert_eq!((summary.asked_per_second, summary.items_per_second), (Some(200.0), 50.0));
    assert_eq!(summary.latency_ms.map(|latency| (latency.p50, latency.max)), Some((1.0, 9.0)));
    let targets = summary
        .targets
        .iter()
        .map(|target| (&*target.name, target.outcomes.confirmed, target.outcomes.unknown));
    assert!(targets.eq([("a", 100, 0), ("b", 0, 60)]));
    let errors = summary.errors.iter().map(|group| (group.outcome, &*group.cause, group.count));
    assert!(errors.eq([(Outcome::Unknown, NEVER_SETTLED, 60), (Outcome::Failed, "it was refused", 30)]));
}

#[test]
fn a_publisher_that_ended_before_a_crash_shows_how() {
    let recording = Recording::start(Limits::DEFAULT);
    deliver(&*recording.ledger(&route()), settled(0..3, Outcome::Failed));
    let mut ended = PublisherSummary::new("load", "orders", Status::Failed, "an item failed");
    ended.figures.push(Figure { policy: "p".into(), name: "odd".into(), value: f64::NAN });
    recording.writer.conclude(&ended);
    let (store, _folder) = recording.abandon();

    let run = store.open("last").unwrap();
    let RunSummary { status, error, publishers, .. } = run.summary();
    assert_eq!((status, error, publishers[0].status), (Status::Crashed, None, Status::Failed));
    assert_eq!((publishers[0].errors[0].count, publishers[0].in_flight_window), (3, 3));

    // Without its rows, the ending would claim more than the record holds.
    cut(&files::segment(run.path(), 0), 100);
    assert_eq!(run.summary().publishers[0].status, Status::Crashed);
}

#[test]
fn a_torn_stretch_is_ignored_and_a_resume_writes_over_it() {
    let recording = Recording::start(TINY);
    assert_eq!(timeline(&recording.open()), []);
    recording.writer.plot(stretch(0));
    let run = recording.finish();
    let mut file = fs::File::options().append(true).open(run.path().join(files::TIMELINE)).unwrap();
    file.write_all(&[b'x'; 5000]).unwrap();
    assert_eq!(timeline(&run), [stretch(0)]);

    recording.store.resume(&run, Unknown::Resend, None).unwrap().plot(stretch(1));
    assert_eq!(timeline(&run), [stretch(0), stretch(1)]);
}

/// The cause and count of each group that these errors make.
fn groups(errors: impl IntoIterator<Item = impl Into<Arc<str>>>) -> Vec<(String, u64)> {
    let recording = Recording::start(Limits::DEFAULT);
    let ledger = recording.ledger(&route());
    for (index, error) in (0..).zip(errors) {
        deliver(
            &*ledger,
            Settled { error: Some(error.into()), ..settled(index..index + 1, Outcome::Failed) },
        );
    }
    let publishers = vec![PublisherSummary::new("load", "orders", Status::Failed, "")];
    let summary = recording.writer.finish(RunSummary { publishers, ..success(&recording.writer) });
    assert_eq!(summary, recording.open().summary());
    let errors = &summary.publishers[0].errors;
    assert!(errors.iter().all(|group| group.example.len() < 2000 && !group.example.contains('\x1b')));
    errors.iter().map(|group| (group.cause.clone(), group.count)).collect()
}

#[test]
fn errors_that_differ_in_numbers_ids_and_quoted_values_are_one_group() {
    let alike = [
        (
            "no answer from 10.0.0.1:80 in 1.5s",
            "no answer from 127.0.0.1:6379 in 30s",
            "no answer from #:# in #s",
        ),
        ("Key (id)=(a b) exists", "Key (id)=(7) exists", "Key (id)=(…) exists"),
        (r#"can't parse "a\"b" as 'int'"#, r#"can't parse "é" as ''"#, r#"can't parse "…" as '…'"#),
        ("id 6f1c2a9e-aaaa-4bcd-8def-0123456789ab", "id deadbeefcafe", "id #"),
        ("request TX4KZ9QW77PLMN8A on shard-12", "request 0x1f on shard-3", "request # on shard-#"),
        ("cut `short", "cut `off", "cut `…`"),
        ("\x1b[2J", "\x1b[1J", "\\u{1b}[#J"),
    ];
    let expected: Vec<_> = alike.iter().map(|errors| (errors.2.to_owned(), 2)).collect();
    assert_eq!(groups(alike.iter().flat_map(|errors| [errors.0, errors.1])), expected);
}

#[test]
fn groups_and_their_texts_are_bounded() {
    let unlike = (1..100).map(|len| "z".repeat(len));
    let groups = groups(["é".repeat(100_000), "zz".into()].into_iter().chain(unlike));
    assert_eq!((groups.len(), &groups[0]), (MAX_GROUPS + 1, &("zz".to_owned(), 2)));
    assert_eq!(groups.last(), Some(&(REST.to_owned(), 101 - 21)));
    assert!(groups.iter().all(|(cause, _)| cause.chars().count() <= 201));
}

#[test]
fn settling_waits_for_the_journal_even_when_no_rows_are_kept() {
    let recording = Recording::start(Limits { flush_interval: Duration::from_secs(3600), ..Limits::DEFAULT });
    let ledger = recording.ledger(&Route { save_data: false, ..route() });
    let thousand = settled(0..1000, Outcome::Confirmed);
    (0..300).for_each(|at| deliver(&*ledger, Settled { first_seq: Some(at * 1000), ..thousand.clone() }));
    let summary = recording.open().summary().publishers.remove(0);
    assert!(summary.outcomes.confirmed >= 300_000 - Limits::DEFAULT.queue_deliveries);
    assert!((1000..=1000 + Limits::DEFAULT.queue_deliveries).contains(&summary.in_flight_window));
}

#[test]
fn a_run_knows_its_shard_digest_and_origin_and_can_fail_afterwards() {
    let folder = TempDir::new().unwrap();
    let (store, shard) = (Store::at(folder.path()), Shard::new(1, 3).unwrap());
    let new =
        NewRun { seed: 7, shard, digest: "abc".into(), replay_of: Some("1".into()), ..NewRun::default() };
    let writer = store.create_run(new).unwrap();
    let run = store.open("last").unwrap();
    assert_eq!((run.seed(), run.shard(), run.digest(), run.replay_of()), (7, shard, Some("abc"), Some("1")));
    assert_eq!(run.summary().shard, Some(shard));
    assert!(run.fail("too early").is_err());

    assert_eq!(writer.finish(success(&writer)).shard, Some(shard));
    ["one", "two"].into_iter().for_each(|error| run.fail(error).unwrap());
    let summary = store.open("last").unwrap().summary();
    assert_eq!((summary.status, summary.error.as_deref()), (Status::Failed, Some("one; two")));
}
