//! Writes runs through the `Recorder` trait, and reads them back as a user would.

mod crashes;
mod folders;
mod histories;
mod mutations;
mod pruning;
mod resuming;
mod rows;
mod sizes;
mod summaries;

use std::future::Future;
use std::io::{BufRead, BufReader};
use std::ops::Range;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;
use spillway_core::record::{DataFilter, Ledger, Recorder, Route, Settled};
use spillway_core::resume::{Mark, Unknown};
use spillway_core::summary::{PublisherSummary, RunSummary, Status};
use spillway_core::timeline::Stretch;
use spillway_core::{Batch, BodyKind, ItemId, Items, Outcome};
use tempfile::TempDir;

use crate::writer::Limits;
use crate::{NewRun, Run, RunWriter, Store};

/// 2023-11-14T22:13:20Z.
const EPOCH_NS: u64 = 1_700_000_000_000_000_000;

/// So small that a few rows fill batches, segments and the journal.
const TINY: Limits = Limits {
    batch_bytes: 512,
    queue_bytes: 1024,
    segment_bytes: 8 << 10,
    journal_bytes: 256,
    flush_interval: Duration::from_millis(1),
    trickle_interval: Duration::ZERO,
    sync_interval: Duration::from_millis(5),
    ..Limits::DEFAULT
};

fn seeded(cases: u32) -> Config {
    Config { rng_seed: RngSeed::Fixed(1), cases, failure_persistence: None, ..Config::default() }
}

/// A live run in a store of its own.
struct Recording {
    writer: RunWriter,
    store: Store,
    _folder: TempDir,
}

impl Recording {
    fn start(limits: Limits) -> Self {
        Self::of(NewRun { seed: 7, ..NewRun::default() }, limits)
    }

    fn of(run: NewRun, limits: Limits) -> Self {
        let folder = TempDir::new().unwrap();
        let store = Store::at(folder.path().join("store"));
        let writer = store.create_run_with(run, limits).unwrap();
        Self { writer, store, _folder: folder }
    }

    fn ledger(&self, route: &Route) -> Arc<dyn Ledger> {
        self.writer.ledger(route).unwrap()
    }

    fn open(&self) -> Run {
        self.store.open("last").unwrap()
    }

    fn finish(&self) -> Run {
        assert_eq!(self.writer.finish(success(&self.writer)).error, None);
        self.open()
    }

    /// Ends the run without closing its record.
    fn abandon(self) -> (Store, TempDir) {
        drop(self.writer);
        (self.store, self._folder)
    }

    /// Waits until the journal holds this many outcomes.
    fn await_outcomes(&self, count: u64) {
        wait_until(|| {
            let outcomes = self.open().summary().publishers.into_iter().map(|publisher| publisher.outcomes);
            outcomes.flat_map(|counts| Outcome::ALL.map(|outcome| counts.of(outcome))).sum::<u64>() == count
        });
    }
}

fn success(writer: &RunWriter) -> RunSummary {
    RunSummary::new(writer.id(), Status::Succeeded, 7)
}

fn route() -> Route {
    Route {
        session: "load".into(),
        publisher: "orders".into(),
        target: "main".into(),
        destination: "redis://127.0.0.1:6379".into(),
        sources: vec!["first".into(), "second".into()],
        fingerprints: Vec::new(),
        save_data: true,
        data_filter: DataFilter::default(),
    }
}

fn ids(indexes: Range<u64>) -> Vec<ItemId> {
    indexes.map(|index| ItemId { index, ..ItemId::default() }).collect()
}

/// Deliveries whose number and body follow their index.
fn settled(indexes: Range<u64>, outcome: Outcome) -> Settled {
    let bodies = indexes.clone().map(|index| Some(format!(r#"{{"id":{index}}}"#))).collect();
    Settled {
        items: Items { batch: Batch::new(BodyKind::Json, bodies), ids: ids(indexes.clone()).into() },
        has_content: true,
        resumable: false,
        first_seq: Some(indexes.start),
        outcome,
        attempts: 1,
        due_ns: Some(indexes.map(|index| EPOCH_NS + index).collect()),
        sent_ns: Some(EPOCH_NS + 1_000_000),
        settled_ns: EPOCH_NS + 1_500_000_000,
        destinations: None,
        receipts: None,
        error: outcome.is_failure().then(|| "it was refused".into()),
    }
}

/// With the mark of a publisher that has one route, and items of ten bytes that each take a millisecond.
fn admit(ledger: &dyn Ledger, first_seq: u64, ids: &[ItemId]) -> spillway_core::Result<()> {
    let (items, last) = (first_seq + ids.len() as u64, ids.last().copied().unwrap_or_default());
    let (bytes, elapsed_ns) = (items * 10, items * 1_000_000);
    ledger.admit(
        first_seq,
        ids,
        &Mark { last, operations: items, items, bytes, elapsed_ns, ..Mark::default() },
    )
}

/// Admits and settles.
fn deliver(ledger: &dyn Ledger, settled: Settled) {
    if let Some(first_seq) = settled.first_seq {
        admit(ledger, first_seq, &settled.items.ids).unwrap();
    }
    block_on(ledger.settle(settled)).unwrap();
}

/// One second of the publisher of [`route`].
fn stretch(second: u64) -> Stretch {
    Stretch {
        session: "load".into(),
        publisher: "orders".into(),
        elapsed_ns: second * 1_000_000_000,
        duration_ns: 1_000_000_000,
        asked_per_second: Some(100.0),
        missed: 1,
        retries: 2,
        dead_letters: 3,
        held_by: vec![("LoadBalance".into(), 5)],
        latencies: vec![(1_000_000, 100)],
        ..Stretch::default()
    }
}

/// Runs one test in another process, with `store` in `variable`. Also gives the lines that it prints.
fn victim(test: &str, variable: &str, store: &Path) -> (Child, impl Iterator<Item = String> + use<>) {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args([test, "--nocapture", "--quiet"]).env(variable, store).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    (child, lines)
}

fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(future)
}

fn wait_until(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(120), "it never happened");
        std::thread::sleep(Duration::from_millis(2));
    }
}

fn export(run: &Run) -> String {
    let mut text = Vec::new();
    run.export_jsonl(&mut text).unwrap();
    String::from_utf8(text).unwrap()
}

fn exported_rows(run: &Run) -> Vec<Value> {
    export(run).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Each row's index and outcome, by index.
fn outcomes(run: &Run) -> Vec<(u64, Outcome)> {
    let mut outcomes = Vec::new();
    for batch in run.rows().unwrap() {
        outcomes.extend(batch.unwrap().iter().map(|row| (row.index, row.outcome)));
    }
    outcomes.sort_by_key(|(index, _)| *index);
    outcomes
}

fn all(indexes: Range<u64>, outcome: Outcome) -> Vec<(u64, Outcome)> {
    indexes.map(|index| (index, outcome)).collect()
}

fn size_of_file(path: &Path) -> u64 {
    path.metadata().unwrap().len()
}

fn cut(path: &Path, len: u64) {
    std::fs::File::options().write(true).open(path).unwrap().set_len(len).unwrap();
}
