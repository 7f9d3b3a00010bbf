//! Runs with a limit on their size, and what rows are expected to take.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use spillway_core::random;

use super::*;
use crate::{MIN_MAX_BYTES, projected_row_bytes};

/// Deliveries of 256 bytes that do not compress.
fn heavy(indexes: Range<u64>, outcome: Outcome) -> Settled {
    let body =
        |index| Some((0..32).flat_map(|word| random::draw(index, word).to_le_bytes()).collect::<Vec<_>>());
    let mut settled = settled(indexes.clone(), outcome);
    settled.items.batch = Batch::new(BodyKind::Bytes, indexes.map(body).collect());
    settled
}

fn limited() -> Recording {
    Recording::of(NewRun { max_bytes: Some(MIN_MAX_BYTES), ..NewRun::default() }, Limits::DEFAULT)
}

/// Sends thousands, of which the first of each fails.
fn send(ledger: &dyn Ledger, thousands: Range<u64>) {
    for first in thousands.map(|at| at * 1000) {
        deliver(ledger, Settled { resumable: true, ..heavy(first..first + 1, Outcome::Failed) });
        deliver(ledger, heavy(first + 1..first + 1000, Outcome::Confirmed));
    }
}

/// The indexes of the failures and of the successes, in the order of their rows.
fn split(rows: crate::Rows) -> [Vec<u64>; 2] {
    let mut split = [Vec::new(), Vec::new()];
    for batch in rows {
        batch.unwrap().iter().for_each(|row| split[usize::from(row.outcome.is_success())].push(row.index));
    }
    split
}

fn each_thousand(count: usize) -> Vec<u64> {
    (0..).step_by(1000).take(count).collect()
}

#[test]
fn a_limited_run_keeps_its_newest_successes_and_every_failure_while_it_is_read() {
    let (recording, is_done) = (limited(), AtomicBool::new(false));
    let ledger = recording.ledger(&route());
    let run = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Relaxed) {
                let run = recording.open();
                let failed = run.summary().publishers[0].outcomes.failed;
                let [failures, successes] = split(run.rows().unwrap());
                assert!(failures.len() as u64 >= failed && successes.is_sorted_by(|a, b| a < b));
                assert_eq!(failures, each_thousand(failures.len()));
                assert!(run.bytes_on_disk() <= MIN_MAX_BYTES, "{}", run.bytes_on_disk());
            }
        });
        send(&*ledger, 0..60);
        let run = recording.finish();
        is_done.store(true, Relaxed);
        run
    });
    let [failures, successes] = split(run.rows().unwrap());
    assert_eq!(failures, each_thousand(60));
    assert!(successes.iter().copied().eq((successes[0]..60_000).filter(|index| index % 1000 != 0)));
    assert_eq!(run.summary().dropped_rows + successes.len() as u64, 59_940);
    assert!((MIN_MAX_BYTES / 3..=MIN_MAX_BYTES).contains(&run.bytes_on_disk()));

    let writer = recording.store.resume(&run, Unknown::Resend, None).unwrap();
    let owed = writer.ledger(&route()).unwrap().reopen().unwrap().owed;
    assert!(owed.iter().map(|owed| owed.id.index).eq(failures));
}

#[test]
fn a_reader_that_falls_behind_misses_only_successes() {
    for batches_read in [0, 1, 3, 9] {
        let recording = limited();
        let ledger = recording.ledger(&route());
        send(&*ledger, 0..6);
        recording.await_outcomes(6000);
        let mut rows = recording.open().rows().unwrap();
        let early: u64 = rows.by_ref().take(batches_read).map(|batch| batch.unwrap().unsuccessful()).sum();
        send(&*ledger, 6..12);
        recording.finish();
        assert_eq!(split(rows)[0], each_thousand(6)[early as usize..]);
    }
}

#[test]
fn sending_stops_when_failures_fill_the_limit_and_goes_on_under_a_larger_one() {
    let recording = limited();
    let (ledger, mut next) = (recording.ledger(&route()), 0);
    let error = loop {
        if let Err(error) = admit(&*ledger, next, &ids(next..next + 50)) {
            break error.to_string();
        }
        block_on(ledger.settle(heavy(next..next + 50, Outcome::Failed))).unwrap();
        next += 50;
        recording.await_outcomes(next);
    };
    assert!(error.contains("resume the run with a larger --store-max-bytes"), "{error}");
    let run = recording.finish();
    assert_eq!(outcomes(&run), all(0..next, Outcome::Failed));
    assert!((MIN_MAX_BYTES / 2..=MIN_MAX_BYTES).contains(&run.bytes_on_disk()));

    let writer = recording.store.resume(&run, Unknown::Resend, Some(10 * MIN_MAX_BYTES)).unwrap();
    deliver(&*writer.ledger(&route()).unwrap(), heavy(next..next + 50, Outcome::Confirmed));
    assert_eq!(recording.open().max_bytes(), Some(10 * MIN_MAX_BYTES));
}

#[test]
fn a_limit_given_on_a_resume_trims_what_came_before() {
    let recording = Recording::start(Limits::DEFAULT);
    send(&*recording.ledger(&route()), 0..10);
    let writer = recording.store.resume(&recording.finish(), Unknown::Skip, Some(MIN_MAX_BYTES)).unwrap();
    send(&*writer.ledger(&route()).unwrap(), 10..11);
    assert_eq!(writer.finish(success(&writer)).dropped_rows, 9990);
    assert_eq!(split(recording.open().rows().unwrap())[0], each_thousand(11));
    assert!(recording.open().bytes_on_disk() <= MIN_MAX_BYTES);
}

#[test]
fn the_timeline_of_a_limited_run_grows_coarser_and_keeps_its_sums() {
    let recording = limited();
    (0..5000).for_each(|second| recording.writer.plot(stretch(second)));
    let run = recording.finish();
    let stretches: Vec<_> = run.timeline().unwrap().map(Result::unwrap).collect();
    assert!(run.bytes_on_disk() < MIN_MAX_BYTES / 4 && stretches.len() > 50);
    assert!(stretches.is_sorted_by(|a, b| a.elapsed_ns + a.duration_ns == b.elapsed_ns));
    assert!(stretches.iter().all(|stretch| stretch.duration_ns < 100_000_000_000));
    let sum = |of: fn(&Stretch) -> u64| stretches.iter().map(of).sum::<u64>();
    assert_eq!(
        [sum(|one| one.retries), sum(|one| one.latencies[0].1), sum(|one| one.held_by[0].1)],
        [10_000, 500_000, 25_000]
    );
}

#[test]
fn a_limit_that_cannot_be_kept_is_refused() {
    let folder = TempDir::new().unwrap();
    let run = NewRun { max_bytes: Some(MIN_MAX_BYTES - 1), ..NewRun::default() };
    assert!(
        Store::at(folder.path()).create_run(run).err().unwrap().to_string().contains("the least is 1 MB")
    );
}

#[test]
fn an_admission_that_the_disk_has_no_room_for_is_refused_and_all_else_goes_on() {
    let recording = Recording::start(Limits::DEFAULT);
    let ledger = recording.ledger(&route());
    admit(&*ledger, 0, &ids(0..5)).unwrap();
    let petabytes = Mark { items: 6, bytes: 6 << 50, ..Mark::default() };
    let error = ledger.admit(5, &ids(5..6), &petabytes).unwrap_err().to_string();
    assert!(error.contains("is nearly full") && error.ends_with("then resume the run"), "{error}");
    block_on(ledger.settle(settled(0..5, Outcome::Confirmed))).unwrap();
    assert_eq!(outcomes(&recording.finish()), all(0..5, Outcome::Confirmed));
}

#[test]
fn the_projected_size_is_close_to_the_real_one() {
    let sample = heavy(0..300, Outcome::Confirmed);
    let projected = |route: &Route, rate| projected_row_bytes(route, &sample, rate).unwrap();
    let stepwise = Limits { batch_deliveries: 1, queue_deliveries: 0, ..Limits::DEFAULT };
    for (rate, batch_rows, batches) in [(None, 5000, 4), (Some(50.0), 10, 100), (Some(1.0), 1, 100)] {
        let recording = Recording::start(stepwise);
        let ledger = recording.ledger(&route());
        (0..batches).for_each(|at| {
            deliver(&*ledger, heavy(at * batch_rows..(at + 1) * batch_rows, Outcome::Confirmed))
        });
        let real = size_of_file(&crate::files::segment(recording.finish().path(), 0)) as f64;
        let ratio = projected(&route(), rate) * (batches * batch_rows) as f64 / real;
        assert!((0.9..1.1).contains(&ratio), "{rate:?}: {ratio}");
    }
    assert_eq!(projected(&Route { save_data: false, ..route() }, None), 0.0);
}
