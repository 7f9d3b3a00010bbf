//! Runs sessions stage by stage, and launches each one's publishers.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use spillway_core::record::Recorder;
use spillway_core::stage::RunContext;
use spillway_core::summary::{PublisherSummary, RunSummary, Status};
use tokio::sync::SetOnce;
use tokio::task::JoinHandle;

use crate::admission::MAX_PRECISE_PUBLISHERS;
use crate::budget::Budget;
use crate::clock::{Clock, nanos};
use crate::cores::{self, Seats};
use crate::network::Commons;
use crate::publisher::publish;
use crate::{Control, Session, StageSleeps, joined};

/// The memory for items, across all publishers.
const BUDGET_BYTES: usize = 24 << 20;
/// The gap between the launches of two stages of publishers, unless the session sets it.
const LAUNCH_GAP: Duration = Duration::from_secs(2);
/// How long before a set start the first publishers connect.
const LEAD: Duration = Duration::from_secs(1);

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
    /// For sources, filters and serializers.
    pub stage_seats: Arc<Seats>,
    /// Apart from those, so that slow stages do not hold up a schedule.
    pub policy_seats: Arc<Seats>,
    /// For making parts, which may list a bucket.
    pub start_seats: Arc<Seats>,
    /// There are more publishers than could each have their own threads.
    pub is_crowded: bool,
    /// Nothing is admitted before this.
    start_ns: u64,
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
            // One publisher can fill them: a thread for each core before and after its router.
            stage_seats: Seats::new(2 * cores::count() + 1),
            policy_seats: Seats::new(MAX_PRECISE_PUBLISHERS),
            start_seats: Seats::new(8),
            is_crowded: false,
            start_ns: 0,
        })
    }

    /// Starts at `time`, unless that has passed.
    pub fn start_at(mut self, time: SystemTime) -> Self {
        self.0.start_ns = time.duration_since(SystemTime::UNIX_EPOCH).map_or(0, nanos);
        self
    }

    /// Waits only on the runtime's timer, which is up to 2 ms late. A paused runtime needs this.
    pub fn runtime_timer_only(mut self) -> Self {
        self.0.clock = Clock::start(false);
        self
    }

    /// Runs sessions that have passed [`crate::validate`].
    pub async fn run(self, sessions: Vec<Session>) -> RunSummary {
        let is_crowded = sessions.iter().map(|session| session.publishers.len()).sum::<usize>() > 2;
        let context = Arc::new(Context { is_crowded, ..self.0 });
        crate::resume::begin_senders(&context, &sessions);
        context.control.sleep(context.until_start().saturating_sub(LEAD)).await;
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
            (0..session.publishers.len()).map(|at| context.skipped(session, at, why_skipped)).collect()
        };
        let publishers = results
            .into_iter()
            .zip(&sessions)
            .flat_map(|(result, session)| result.unwrap_or_else(|| skip(session)));
        let shard = Some(context.run.shard).filter(|shard| shard.count > 1);
        RunSummary {
            shard,
            publishers: publishers.collect(),
            ..RunSummary::new(&context.run.id, status, context.run.seed)
        }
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
    // Every launch comes this much early, so the sleeps between them keep their length.
    let lead = context.until_start();
    control.sleep(session.sleeps.before).await;
    for stage in &stages {
        let after = if Some(stage) == stages.last() { Duration::ZERO } else { LAUNCH_GAP };
        let sleeps =
            session.stage_sleeps.get(stage).copied().unwrap_or(StageSleeps { before: Duration::ZERO, after });
        control.sleep(sleeps.before).await;
        for position in (0..publishers.len()).filter(|&position| publishers[position].stage == *stage) {
            let start_ns = context.clock.now() + nanos(lead);
            let run = run_publisher(context.clone(), session.clone(), position, endings.clone(), start_ns);
            tasks.push((position, tokio::spawn(run)));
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
    start_ns: u64,
) -> PublisherSummary {
    let publisher = &session.publishers[position];
    let mut obstacle = None;
    for name in &publisher.after {
        if !*endings[name].wait().await {
            obstacle.get_or_insert(format!("`{name}` did not succeed"));
        }
    }
    let summary = match obstacle {
        _ if context.control.is_interrupted() => context.skipped(&session, position, "interrupted"),
        Some(reason) => context.skipped(&session, position, &reason),
        None => publish(&context, &session, publisher, start_ns).await,
    };
    let _ = endings[&publisher.name].set(summary.status == Status::Succeeded);
    summary
}

impl Context {
    fn until_start(&self) -> Duration {
        Duration::from_nanos(self.start_ns.saturating_sub(self.clock.now()))
    }

    /// A publisher that does not start keeps what it did before a resume.
    fn skipped(&self, session: &Session, position: usize, reason: &str) -> PublisherSummary {
        let name = &session.publishers[position].name;
        let never_started = || PublisherSummary::new(&session.name, name, Status::Skipped, reason);
        self.recorder.past(&session.name, name).map_or_else(never_started, |past| past.summary)
    }
}
