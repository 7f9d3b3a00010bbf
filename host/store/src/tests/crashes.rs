//! Runs that were killed, cut short or damaged.

use std::fs;
use std::io::BufRead;

use proptest::prelude::*;

use super::*;
use crate::files;

/// Writes at once, and never replaces the journal.
const EAGER: Limits = Limits {
    batch_bytes: 1 << 20,
    queue_bytes: 1 << 20,
    journal_bytes: u64::MAX,
    segment_bytes: u64::MAX,
    ..TINY
};

/// Items 0 to 29 are admitted, then 0 to 9 are confirmed, then 20 to 24 fail. Also gives the size of the
/// segment before those last rows.
fn abandoned_run() -> (Run, u64, TempDir) {
    let recording = Recording::start(EAGER);
    let ledger = recording.ledger(&route());
    admit(&*ledger, 0, &ids(0..30)).unwrap();
    block_on(ledger.settle(settled(0..10, Outcome::Confirmed))).unwrap();
    recording.await_outcomes(10);
    let first_rows_end = size_of_file(&files::segment(recording.writer.path(), 0));
    block_on(ledger.settle(settled(20..25, Outcome::Failed))).unwrap();
    let (store, folder) = recording.abandon();
    (store.open("last").unwrap(), first_rows_end, folder)
}

#[test]
fn a_live_run_shows_nothing_as_unknown() {
    let recording = Recording::start(TINY);
    let ledger = recording.ledger(&route());
    deliver(&*ledger, settled(0..3, Outcome::Confirmed));
    admit(&*ledger, 3, &ids(3..9)).unwrap();
    recording.await_outcomes(3);

    let (run, summary) = (recording.open(), recording.open().summary());
    assert_eq!((summary.status, summary.publishers[0].admitted), (Status::Running, 9));
    assert_eq!(outcomes(&run), all(0..3, Outcome::Confirmed));
}

#[test]
fn a_crashed_run_shows_what_never_settled_as_unknown() {
    let (run, _, _folder) = abandoned_run();
    let summary = run.summary();
    let (counts, admitted) = (summary.publishers[0].outcomes, summary.publishers[0].admitted);
    assert_eq!((summary.status, summary.seed, run.ended()), (Status::Crashed, 7, None));
    assert_eq!((admitted, counts.confirmed, counts.failed, counts.unknown), (30, 10, 5, 15));
    let expected = [
        all(0..10, Outcome::Confirmed),
        all(10..20, Outcome::Unknown),
        all(20..25, Outcome::Failed),
        all(25..30, Outcome::Unknown),
    ];
    assert_eq!(outcomes(&run), expected.concat());
}

#[test]
fn a_journal_torn_at_any_byte_opens_and_claims_no_more_than_it_holds() {
    let (run, _, _folder) = abandoned_run();
    let (journal, mut seen) = (run.path().join(files::JOURNAL), Vec::new());
    for len in (0..=size_of_file(&journal)).rev() {
        cut(&journal, len);
        let (summary, rows) = (run.summary(), outcomes(&run));
        let counts = summary.publishers.first().map(|publisher| publisher.outcomes).unwrap_or_default();
        assert_eq!(summary.error, None);
        for outcome in Outcome::ALL {
            assert_eq!(rows.iter().filter(|row| row.1 == outcome).count() as u64, counts.of(outcome));
        }
        seen.push((counts.confirmed, counts.failed, counts.unknown));
    }
    seen.dedup();
    assert_eq!(seen, [(10, 5, 15), (10, 0, 20), (0, 0, 30), (0, 0, 0)]);
}

#[test]
fn rows_torn_by_a_power_cut_count_as_unknown() {
    let (run, first_rows_end, _folder) = abandoned_run();
    let segment = files::segment(run.path(), 0);
    let end_marker_bytes = 8;
    for len in (first_rows_end..size_of_file(&segment) - end_marker_bytes).rev().step_by(211) {
        cut(&segment, len);
        assert_eq!(outcomes(&run), [all(0..10, Outcome::Confirmed), all(10..30, Outcome::Unknown)].concat());
    }
    fs::remove_file(segment).unwrap();
    assert_eq!(outcomes(&run), all(0..30, Outcome::Unknown));
}

#[test]
fn a_finished_run_that_lost_bytes_says_so() {
    for name in [files::JOURNAL, "rows-00000000.arrows"] {
        let recording = Recording::start(EAGER);
        deliver(&*recording.ledger(&route()), settled(0..10, Outcome::Confirmed));
        let run = recording.finish();
        cut(&run.path().join(name), size_of_file(&run.path().join(name)) - 20);
        let error = run.export_jsonl(&mut Vec::new()).unwrap_err().to_string();
        assert!(error.starts_with("the record is damaged"), "{name}: {error}");
    }
}

#[test]
fn a_garbled_journal_entry_is_reported_after_the_rows_before_it() {
    let (run, _, _folder) = abandoned_run();
    let journal = run.path().join(files::JOURNAL);
    fs::write(&journal, fs::read_to_string(&journal).unwrap().replace("failed\",", "fail")).unwrap();
    assert!(run.summary().error.unwrap().contains("bad entry at byte"));
    let mut text = Vec::new();
    assert!(run.export_jsonl(&mut text).is_err());
    assert_eq!(text.lines().count(), 30);
}

#[test]
fn the_journal_stays_small_however_long_the_run() {
    let recording = Recording::start(TINY);
    let ledger = recording.ledger(&Route { save_data: false, ..route() });
    admit(&*ledger, 0, &ids(0..1)).unwrap();
    (1..2000).for_each(|index| deliver(&*ledger, settled(index..index + 1, Outcome::Confirmed)));
    recording.await_outcomes(1999);
    let (journal, mut next) = (recording.writer.path().join(files::JOURNAL), 2000);
    // A checkpoint waits for the journal to double.
    wait_until(|| {
        deliver(&*ledger, settled(next..next + 1, Outcome::Confirmed));
        next += 1;
        size_of_file(&journal) < 3000
    });

    let (store, _folder) = recording.abandon();
    let run = store.open("last").unwrap();
    assert_eq!(run.summary().publishers[0].outcomes.confirmed, next - 1);
    assert_eq!(outcomes(&run), all(0..1, Outcome::Unknown));
}

#[test]
fn nothing_is_admitted_once_rows_cannot_be_written() {
    let recording = Recording::start(TINY);
    fs::create_dir(files::segment(recording.writer.path(), 1)).unwrap();
    let ledger = recording.ledger(&route());
    admit(&*ledger, 0, &ids(0..100)).unwrap();
    let error = block_on(ledger.settle(settled(0..100, Outcome::Confirmed))).unwrap_err();
    assert!(error.to_string().starts_with("cannot write the record in"), "{error}");
    assert_eq!(admit(&*ledger, 100, &ids(100..101)), Err(error.clone()));

    assert_eq!(recording.writer.finish(success(&recording.writer)).error, Some(error.to_string()));
    assert_eq!(recording.open().summary().status, Status::Failed);
    let rows = outcomes(&recording.open());
    let written = rows.iter().filter(|row| row.1 == Outcome::Confirmed).count() as u64;
    assert!(written < 100);
    assert_eq!(rows, [all(0..written, Outcome::Confirmed), all(written..100, Outcome::Unknown)].concat());
}

const VICTIM_STORE: &str = "SPILLWAY_TEST_VICTIM_STORE";

/// Prints how many items are admitted, each time before it would send them.
fn publish_until_killed(store: Store) -> ! {
    let writer = store.create_run_with(NewRun::default(), TINY).unwrap();
    let (ledger, mut next) = (writer.ledger(&route()).unwrap(), 0);
    loop {
        admit(&*ledger, next, &ids(next..next + 7)).unwrap();
        // Once the parent is gone this panics, so no victim outlives its test.
        println!("{}", next + 7);
        block_on(ledger.settle(settled(next..next + 7, Outcome::Confirmed))).unwrap();
        next += 7;
    }
}

#[test]
fn a_killed_process_leaves_a_row_for_all_that_it_sent() {
    if let Some(folder) = std::env::var_os(VICTIM_STORE) {
        publish_until_killed(Store::at(folder));
    }
    for batches in [1, 3, 20, 90] {
        let folder = TempDir::new().unwrap();
        let (mut victim, lines) = victim("a_killed_process_leaves", VICTIM_STORE, folder.path());
        let mut sent = lines.filter_map(|line| line.parse::<u64>().ok());
        let sent_before = sent.nth(batches - 1).unwrap();
        victim.kill().unwrap();
        victim.wait().unwrap();

        let run = Store::at(folder.path()).open("last").unwrap();
        let (summary, rows) = (run.summary(), outcomes(&run));
        let (admitted, confirmed) =
            (summary.publishers[0].admitted, summary.publishers[0].outcomes.confirmed);
        assert_eq!(summary.status, Status::Crashed);
        assert!(admitted >= sent.last().unwrap_or(sent_before));
        let expected = [all(0..confirmed, Outcome::Confirmed), all(confirmed..admitted, Outcome::Unknown)];
        assert_eq!(rows, expected.concat());
    }
}

proptest! {
    #![proptest_config(seeded(32))]

    /// IDs come in short runs with gaps, as they do behind a filter, and settle in any order or never.
    #[test]
    fn every_admitted_delivery_has_exactly_one_row(
        steps in prop::collection::vec((0..3u64, 0..8u32), 1..60),
        admission_len in 1..20usize,
        settle_len in 1..9usize,
        turns in prop::collection::vec(prop::option::of(any::<u8>()), 60),
    ) {
        let mut id = ItemId::default();
        let admitted: Vec<_> = steps.iter().map(|&(step, turn)| {
            id.index += step;
            id.part += u32::from(step == 0);
            id.pass += u64::from(turn == 0);
            id
        }).collect();
        let recording = Recording::start(TINY);
        let ledger = recording.ledger(&route());
        for (at, ids) in admitted.chunks(admission_len).enumerate() {
            admit(&*ledger, (at * admission_len) as u64, ids).unwrap();
        }
        let mut groups: Vec<_> = admitted.chunks(settle_len).enumerate().zip(&turns).collect();
        groups.sort_by_key(|(_, turn)| **turn);
        let mut expected = Vec::new();
        for ((at, ids), turn) in groups {
            expected.extend(ids.iter().map(|id| (id.pass, id.index, id.part, turn.is_some())));
            if turn.is_some() {
                let first = (at * settle_len) as u64;
                let mut group = settled(first..first + ids.len() as u64, Outcome::Confirmed);
                group.items.ids = ids.to_vec().into();
                block_on(ledger.settle(group)).unwrap();
            }
        }

        let (store, _folder) = recording.abandon();
        let mut rows = Vec::new();
        for batch in store.open("last").unwrap().rows().unwrap() {
            rows.extend(batch.unwrap().iter().map(|row| (row.pass, row.index, row.part, row.outcome.is_success())));
        }
        rows.sort();
        expected.sort();
        prop_assert_eq!(rows, expected);
    }
}
