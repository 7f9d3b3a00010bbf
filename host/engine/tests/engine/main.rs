//! The engine on a paused clock, between stand-in parts.

mod delivery;
mod feeding;
mod journal;
mod parts;
mod properties;
mod resuming;
mod rulings;
mod sessions;
mod sharding;
mod streams;
mod target;
mod timeline;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use spillway_core::record::{DeadLetters, Ledger, Recorder, Route, Settled};
use spillway_core::resume::Mark;
use spillway_core::stage::{RunContext, Shard};
use spillway_core::summary::{PublisherSummary, RunSummary};
use spillway_core::timeline::Stretch;
use spillway_core::{Error, ItemId, Outcome, Result};
use spillway_engine::{Control, Engine, Publisher, Session};

fn ms(milliseconds: u64) -> Duration {
    Duration::from_millis(milliseconds)
}

#[derive(Debug, Clone)]
struct Row {
    id: ItemId,
    seq: Option<u64>,
    outcome: Outcome,
    attempts: u32,
    body: Option<String>,
    error: String,
}

/// A record in memory, which also serves as dead letters.
#[derive(Clone, Default)]
struct Record {
    admitted: Arc<Mutex<Vec<ItemId>>>,
    rows: Arc<Mutex<Vec<Row>>>,
    timeline: Arc<Mutex<Vec<Stretch>>>,
    /// It breaks when more than this many items are admitted.
    capacity: Option<usize>,
}

impl Record {
    fn rows(&self) -> Vec<Row> {
        let mut rows = self.rows.lock().clone();
        rows.sort_by_key(|row| row.id);
        rows
    }

    fn add(&self, settled: &Settled) {
        self.rows.lock().extend(settled.items.ids.iter().enumerate().map(|(at, &id)| Row {
            id,
            seq: settled.first_seq.map(|first| first + at as u64),
            outcome: settled.outcome,
            attempts: settled.attempts,
            body: settled.items.batch.bodies().get(at).map(|body| String::from_utf8(body.to_vec()).unwrap()),
            error: settled.error.as_deref().unwrap_or_default().to_owned(),
        }));
    }
}

impl Recorder for Record {
    fn ledger(&self, _: &Route) -> Result<Arc<dyn Ledger>> {
        Ok(Arc::new(self.clone()))
    }

    fn plot(&self, stretch: Stretch) {
        self.timeline.lock().push(stretch);
    }
}

#[async_trait]
impl Ledger for Record {
    fn admit(&self, _: u64, ids: &[ItemId], _: &Mark) -> Result<()> {
        let mut admitted = self.admitted.lock();
        if self.capacity.is_some_and(|capacity| admitted.len() + ids.len() > capacity) {
            return Err(Error::new("the disk is full"));
        }
        admitted.extend(ids);
        Ok(())
    }

    fn filtered(&self, _: u64, _: ItemId) {}

    async fn settle(&self, settled: Settled) -> Result<()> {
        self.add(&settled);
        Ok(())
    }
}

impl DeadLetters for Record {
    fn keep(&self, _: &str, _: &Route, settled: &Settled) -> Result<()> {
        self.add(settled);
        Ok(())
    }
}

#[derive(Default)]
struct Trial {
    record: Record,
    /// Takes the place of `record`.
    journal: Option<journal::Journal>,
    interrupt_after: Option<Duration>,
    shard: Shard,
}

struct Ran {
    summary: RunSummary,
    record: Record,
    took: Duration,
}

impl Trial {
    fn sessions(self, sessions: Vec<Session>) -> Ran {
        assert_eq!(spillway_engine::validate(&sessions), []);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
        runtime.unwrap().block_on(async {
            let (control, started) = (Control::default(), tokio::time::Instant::now());
            if let Some(after) = self.interrupt_after {
                let control = control.clone();
                tokio::spawn(async move {
                    tokio::time::sleep(after).await;
                    control.interrupt();
                });
            }
            let recorder: Arc<dyn Recorder> = match self.journal {
                Some(journal) => Arc::new(journal),
                None => Arc::new(self.record.clone()),
            };
            let engine = Engine::new(RunContext::new("test", 1).sharded(self.shard), recorder, control);
            let run =
                tokio::time::timeout(Duration::from_secs(20_000), engine.runtime_timer_only().run(sessions));
            Ran { summary: run.await.expect("the run hangs"), record: self.record, took: started.elapsed() }
        })
    }

    fn publisher(self, publisher: Publisher) -> Ran {
        self.sessions(vec![Session::new("session").publisher(publisher)])
    }
}

fn run(publisher: Publisher) -> Ran {
    Trial::default().publisher(publisher)
}

impl Ran {
    fn only(&self) -> &PublisherSummary {
        &self.summary.publishers[0]
    }

    fn error(&self) -> &str {
        self.only().error.as_deref().unwrap_or_default()
    }

    fn indexes(&self, outcome: Outcome) -> Vec<u64> {
        self.record.rows().iter().filter(|row| row.outcome == outcome).map(|row| row.id.index).collect()
    }
}
