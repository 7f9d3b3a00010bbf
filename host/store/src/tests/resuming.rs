//! What a resume refuses, and what it keeps.

use std::fs;

use super::*;
use crate::files;

fn resume(store: &Store) -> spillway_core::Result<RunWriter> {
    store.resume(&store.open("last").unwrap(), Unknown::Resend, None)
}

fn snapshot(run: &Run) -> Vec<(std::path::PathBuf, Vec<u8>)> {
    let paths = fs::read_dir(run.path()).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect();
    files.sort();
    files
}

/// Both ways to ask refuse, and nothing changes.
fn assert_refused(store: &Store, reason: &str) {
    let run = store.open("last").unwrap();
    let before = snapshot(&run);
    for error in [run.past(Unknown::Resend).unwrap_err(), resume(store).err().unwrap()] {
        let error = error.to_string();
        assert!(
            error.starts_with(&format!("cannot resume run {}: ", run.id())) && error.contains(reason),
            "{error}"
        );
    }
    assert!(run.is_live() || before == snapshot(&run));
}

#[test]
fn a_live_run_is_not_resumed_and_neither_is_one_being_resumed() {
    let recording = Recording::start(TINY);
    assert_refused(&recording.store, "it is still running");
    let ended = recording.finish();
    let _resumed = resume(&recording.store).unwrap();
    assert_refused(&recording.store, "it is still running");
    assert!(recording.store.resume(&ended, Unknown::Resend, None).is_err());
}

#[test]
fn a_merged_or_damaged_run_is_not_resumed() {
    let recording = Recording::start(Limits::DEFAULT);
    deliver(&*recording.ledger(&route()), settled(0..5, Outcome::Confirmed));
    let run = recording.finish();
    let spoil = |name: &str, from: &str, to: &str, reason: &str| {
        let (path, whole) = (run.path().join(name), fs::read_to_string(run.path().join(name)).unwrap());
        fs::write(&path, whole.replacen(from, to, 1)).unwrap();
        assert_refused(&recording.store, reason);
        fs::write(&path, whole).unwrap();
    };
    let merged = r#""merged":[{"run":"1","shard":{"index":0,"count":2}}],"resumed""#;
    spoil(files::MANIFEST, r#""resumed""#, merged, "it was merged");
    spoil(files::JOURNAL, "admit\"", "adnit\"", "bad entry at byte");
    cut(&files::segment(run.path(), 0), 100);
    assert_refused(&recording.store, "the record is damaged");
}

#[test]
fn a_committed_run_is_resumed_only_if_it_recorded_how_far_it_got() {
    let fixtures = Store::at(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/fixtures/store-format-1"));
    let runs = fixtures.list().unwrap();
    let refusal = runs[1].past(Unknown::Resend).unwrap_err().to_string();
    assert!(refusal.contains("an earlier Spillway wrote it"), "{refusal}");
    let past = runs[2].past(Unknown::Resend).unwrap().remove(0);
    assert_eq!((past.mark.unwrap().last.index, past.owes), (9, true));
    assert!(runs[2].timeline().unwrap().map(|stretch| stretch.unwrap().admitted).sum::<u64>() == 10);
}

#[test]
fn a_publisher_keeps_its_ending_until_it_runs_again() {
    let recording = Recording::start(TINY);
    let routes = ["done", "cut"].map(|name| Route {
        publisher: name.into(),
        fingerprints: vec![Some("v1".into())],
        ..route()
    });
    for route in &routes {
        deliver(&*recording.ledger(route), settled(0..5, Outcome::Confirmed));
        recording.writer.conclude(&PublisherSummary::new(
            "load",
            &route.publisher,
            Status::Interrupted,
            "a signal",
        ));
    }
    let (store, _folder) = recording.abandon();

    let writer = resume(&store).unwrap();
    let past = writer.past("load", "cut").unwrap();
    assert_eq!(
        (past.mark.unwrap().items, past.owes, &past.fingerprints),
        (5, false, &routes[1].fingerprints)
    );
    assert_eq!((past.summary.stop_reason.as_str(), writer.past("load", "other")), ("a signal", None));
    let ledgers = routes.map(|route| writer.ledger(&Route { fingerprints: Vec::new(), ..route }).unwrap());
    assert!(ledgers.iter().all(|ledger| ledger.reopen().unwrap().next_seq == 5));
    deliver(&*ledgers[1], settled(5..7, Outcome::Confirmed));
    drop(writer);

    let run = store.open("last").unwrap();
    let pasts = run.past(Unknown::Resend).unwrap();
    assert!(pasts.iter().map(|past| past.summary.status).eq([Status::Interrupted, Status::Crashed]));
    assert!(pasts.iter().all(|past| past.fingerprints == [Some("v1".into())]));

    let writer = resume(&store).unwrap();
    let skipped = PublisherSummary::new("load", "cut", Status::Skipped, "");
    let summary = writer.finish(RunSummary { publishers: vec![skipped], ..success(&writer) });
    assert_eq!((summary.resumes, summary.publishers[0].outcomes.confirmed), (2, 7));
}

#[test]
fn a_publisher_that_had_done_nothing_starts_afresh() {
    let recording = Recording::start(TINY);
    recording.ledger(&Route { fingerprints: vec![Some("v1".into())], ..route() });
    let (store, _folder) = recording.abandon();
    let changed = Route { fingerprints: vec![Some("v2".into())], ..route() };
    resume(&store).unwrap().ledger(&changed).unwrap();
    assert_eq!(store.open("last").unwrap().routes().unwrap(), [(changed, Default::default())]);
}

#[test]
fn a_stream_and_a_target_of_the_same_name_stay_apart() {
    let recording = Recording::start(TINY);
    let [_stream, target] = [(); 2].map(|()| recording.ledger(&route()));
    deliver(&*target, Settled { resumable: true, ..settled(0..3, Outcome::Failed) });
    let (store, _folder) = recording.abandon();
    let writer = resume(&store).unwrap();
    assert_eq!([(); 2].map(|()| writer.ledger(&route()).unwrap().reopen().unwrap().owed.len()), [0, 3]);
}

#[test]
fn a_reader_is_not_misled_by_a_resume_that_begins_after_it_opened_the_run() {
    let recording = Recording::start(TINY);
    deliver(&*recording.ledger(&route()), Settled { resumable: true, ..settled(0..3, Outcome::Failed) });
    let (run, writer) = (recording.finish(), resume(&recording.store).unwrap());
    let (reading, ledger) = (run.rows().unwrap(), writer.ledger(&route()).unwrap());
    ledger.reopen().unwrap();
    assert_eq!(outcomes(&run), [], "they are in flight");
    block_on(ledger.settle(settled(0..3, Outcome::Confirmed))).unwrap();
    writer.finish(success(&writer));
    assert_eq!(outcomes(&run), all(0..3, Outcome::Confirmed));
    assert_eq!(reading.map(|batch| batch.unwrap().unsuccessful()).sum::<u64>(), 3);
}

const VICTIM_STORE: &str = "SPILLWAY_TEST_RESUMING_STORE";

/// Resumes over and over. Each time it settles what is owed, and leaves more: failed, and unsettled.
fn resume_until_killed(store: &Store) -> ! {
    loop {
        // Once the parent is gone this panics, so no victim outlives its test.
        println!("resuming");
        let writer = RunWriter::resume(&store.open("last").unwrap(), Unknown::Resend, None, TINY).unwrap();
        let ledger = writer.ledger(&route()).unwrap();
        let past = ledger.reopen().unwrap();
        for owed in past.owed {
            block_on(ledger.settle(settled(owed.seq..owed.seq + 1, Outcome::Confirmed))).unwrap();
        }
        let next = past.next_seq;
        deliver(&*ledger, Settled { resumable: true, ..settled(next..next + 2, Outcome::Failed) });
        admit(&*ledger, next + 2, &ids(next + 2..next + 4)).unwrap();
        writer.finish(success(&writer));
    }
}

#[test]
fn a_kill_at_any_moment_of_a_resume_leaves_a_run_that_resumes() {
    if let Some(folder) = std::env::var_os(VICTIM_STORE) {
        resume_until_killed(&Store::at(folder));
    }
    let recording = Recording::start(TINY);
    recording.ledger(&route());
    let (store, _folder) = recording.abandon();
    for round in 0..40 {
        let (mut victim, mut lines) = victim("a_kill_at_any_moment_of_a_resume", VICTIM_STORE, store.path());
        assert!(lines.by_ref().filter(|line| line == "resuming").nth(round % 2).is_some());
        std::thread::sleep(Duration::from_micros(round as u64 * 500));
        victim.kill().unwrap();
        victim.wait().unwrap();

        let run = store.open("last").unwrap();
        let (rows, summary) = (outcomes(&run), run.past(Unknown::Resend).unwrap().remove(0).summary);
        assert!(rows.iter().map(|row| row.0).eq(0..summary.admitted));
        for outcome in Outcome::ALL {
            assert_eq!(
                rows.iter().filter(|row| row.1 == outcome).count() as u64,
                summary.outcomes.of(outcome)
            );
        }
    }
    assert!(store.open("last").unwrap().resumes() >= 20);
}
