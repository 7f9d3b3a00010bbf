//! Runs sessions stage by stage, and launches each one's publishers.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use spillway_core::record::Recorder;
use spillway_core::stage::RunContext;
use spillway_core::summary::{PublisherSummary, RunSummary, Status};
use tokio::sync::SetOnce;
use tokio::task::JoinHandle;

use crate::budget::Budget;
use crate::clock::Clock;
use crate::network::Commons;
use crate::publisher::publish;
use crate::{Control, Session, StageSleeps, joined};

/// The memory for items, across all publishers.
const BUDGET_BYTES: usize = 24 << 20;
/// The gap between the launches of two stages of publishers, unless the session sets it.
const LAUNCH_GAP: Duration = Duration::from_secs(2);

/// Runs one plan.
pub struct Engine(Context);

/// What all publishers of a run share.
pub(crate) struct Context {
    pub run: RunContext,
    pub recorder: Arc<dyn Recorder>,
    pub control: Control,
    pub clock: Clock,
    pub budget: Budget,
    pub commons: Arc<Commons>,
}

impl Engine {
    /// An engine that tells `recorder` about every item, and that `control` watches and stops.
    pub fn new(run: RunContext, recorder: Arc<dyn Recorder>, control: Control) -> Self {
        Self(Context {
            run,
            recorder,
            control,
            clock: Clock::start(true),
            budget: Budget::new(BUDGET_BYTES),
            commons: Arc::default(),
        })
    }

    /// Waits only on the runtime's timer, which is up to 2 ms late. A paused runtime needs this.
    pub fn runtime_timer_only(mut self) -> Self {
        self.0.clock = Clock::start(false);
        self
    }

    /// Runs sessions that have passed [`crate::validate`].
    pub async fn run(self, sessions: Vec<Session>) -> RunSummary {
        let context = Arc::new(self.0);
        let sessions: Vec<_> = sessions.into_iter().map(Arc::new).collect();
        let stage_of = |position: usize| sessions[position].stage.unwrap_or(position as i64);
        let mut results: Vec<Option<Vec<PublisherSummary>>> = vec![None; sessions.len()];
        let mut running: Vec<(usize, JoinHandle<Vec<PublisherSummary>>)> = Vec::new();
        let has_failed = |results: &[Option<Vec<PublisherSummary>>]| {
            results.iter().flatten().flatten().any(|publisher| publisher.status == Status::Failed)
        };
        for stage in (0..sessions.len()).map(stage_of).collect::<BTreeSet<_>>() {
            let is_due = |(position, task): &mut (usize, JoinHandle<_>)| {
                task.is_finished() || sessions[*position].run_until_stage.is_none_or(|until| until == stage)
            };
            for (position, task) in running.extract_if(.., is_due).collect::<Vec<_>>() {
                results[position] = Some(joined(task.await));
            }
            if has_failed(&results) || context.control.is_interrupted() {
                break;
            }
            let launch = |position: usize| {
                (position, tokio::spawn(run_session(context.clone(), sessions[position].clone())))
            };
            running.extend((0..sessions.len()).filter(|&position| stage_of(position) == stage).map(launch));
        }
        for (position, task) in running {
            results[position] = Some(joined(task.await));
        }

        let (status, why_skipped) = match (context.control.is_interrupted(), has_failed(&results)) {
            (true, _) => (Status::Interrupted, "interrupted"),
            (_, true) => (Status::Failed, "an earlier stage failed"),
            _ => (Status::Succeeded, ""),
        };
        let skip = |session: &Session| {
            (0..session.publishers.len()).map(|at| skipped(session, at, why_skipped)).collect()
        };
        let publishers = results
            .into_iter()
            .zip(&sessions)
            .flat_map(|(result, session)| result.unwrap_or_else(|| skip(session)));
        RunSummary { publishers: publishers.collect(), ..RunSummary::new(&context.run.id, status, context.run.seed) }
    }
}

/// Whether each publisher succeeded, once it has ended.
type Endings = HashMap<String, SetOnce<bool>>;

async fn run_session(context: Arc<Context>, session: Arc<Session>) -> Vec<PublisherSummary> {
    let (control, publishers) = (&context.control, &session.publishers);
    let endings: Arc<Endings> =
        Arc::new(publishers.iter().map(|one| (one.name.clone(), SetOnce::new())).collect());
    let stages: BTreeSet<_> = publishers.iter().map(|publisher| publisher.stage).collect();
    let mut tasks = Vec::new();
    control.sleep(session.sleeps.before).await;
    for stage in &stages {
        let after = if Some(stage) == stages.last() { Duration::ZERO } else { LAUNCH_GAP };
        let sleeps =
            session.stage_sleeps.get(stage).copied().unwrap_or(StageSleeps { before: Duration::ZERO, after });
        control.sleep(sleeps.before).await;
        for position in (0..publishers.len()).filter(|&position| publishers[position].stage == *stage) {
            tasks.push((
                position,
                tokio::spawn(run_publisher(context.clone(), session.clone(), position, endings.clone())),
            ));
        }
        control.sleep(sleeps.after).await;
    }
    tasks.sort_by_key(|(position, _)| *position);
    let mut summaries = Vec::new();
    for (_, task) in tasks {
        summaries.push(joined(task.await));
    }
    control.sleep(session.sleeps.after).await;
    summaries
}

async fn run_publisher(
    context: Arc<Context>,
    session: Arc<Session>,
    position: usize,
    endings: Arc<Endings>,
) -> PublisherSummary {
    let publisher = &session.publishers[position];
    let mut obstacle = None;
    for name in &publisher.after {
        if !*endings[name].wait().await {
            obstacle.get_or_insert(format!("`{name}` did not succeed"));
        }
    }
    let summary = match obstacle {
        _ if context.control.is_interrupted() => skipped(&session, position, "interrupted"),
        Some(reason) => skipped(&session, position, &reason),
        None => publish(&context, &session, publisher).await,
    };
    let _ = endings[&publisher.name].set(summary.status == Status::Succeeded);
    summary
}

fn skipped(session: &Session, position: usize, reason: &str) -> PublisherSummary {
    PublisherSummary::new(&session.name, &session.publishers[position].name, Status::Skipped, reason)
}
