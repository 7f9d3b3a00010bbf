//! Runs sessions with their record in a store.

mod resume;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use spillway_core::resume::Unknown;
use spillway_core::stage::{RunContext, Shard};
use spillway_core::summary::RunSummary;
use spillway_core::{Error, Result};
use spillway_engine::{Control, Engine, Problem, Session};
use spillway_store::{NewRun, Run, Store};

pub use self::resume::Resume;
pub(crate) use self::resume::digest;

/// Where runs are recorded unless something else is asked for.
pub const DEFAULT_STORE: &str = ".spillway";

/// Runs sessions once.
#[derive(Default)]
pub struct Runner {
    pub(crate) sessions: Vec<Session>,
    pub(crate) description: NewRun,
    pub(crate) skipped: Vec<String>,
    seed: Option<u64>,
    shard: Option<Shard>,
    start_at: Option<SystemTime>,
    resume: Option<Resume>,
    unknown: Unknown,
    store: Option<PathBuf>,
    control: Control,
}

/// A run that has passed every check, and has neither sent nor recorded anything.
pub struct Checked {
    runner: Runner,
    course: Course,
}

enum Course {
    New,
    Resume(Box<Run>),
    /// The run that was to be resumed has nothing left to send.
    Done(Box<RunSummary>),
}

impl Runner {
    /// Adds a session.
    pub fn session(mut self, session: Session) -> Self {
        self.sessions.push(session);
        self
    }

    /// What it is to run.
    pub fn sessions(&self) -> &[Session] {
        &self.sessions
    }

    /// The same seed gives the same items. By default it is random, or 0 for a shard, and in the summary.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = Some(seed);
        self
    }

    /// Sends only this share of the items.
    pub fn shard(mut self, shard: Shard) -> Self {
        self.shard = Some(shard);
        self
    }

    /// Sends nothing before `time`.
    pub fn start_at(mut self, time: SystemTime) -> Self {
        self.start_at = Some(time);
        self
    }

    /// Goes on with a run of the store, in place of starting one.
    pub fn resume(mut self, run: Resume, unknown: Unknown) -> Self {
        (self.resume, self.unknown) = (Some(run), unknown);
        self
    }

    /// Keeps the record in this folder in place of [`DEFAULT_STORE`].
    pub fn store(mut self, folder: impl Into<PathBuf>) -> Self {
        self.store = Some(folder.into());
        self
    }

    /// Holds the record to about this size, by dropping the rows of the oldest successes.
    pub fn store_max_bytes(mut self, bytes: u64) -> Self {
        self.description.max_bytes = Some(bytes);
        self
    }

    /// Lets `control` watch and interrupt the run.
    pub fn control(mut self, control: Control) -> Self {
        self.control = control;
        self
    }

    /// Runs to the end. An error means that nothing was sent; any later failure is in the summary.
    pub async fn run(self) -> Result<RunSummary> {
        self.check().await?.run().await
    }

    /// The first half of [`Self::run`]. It refuses a plan that cannot be run, sharded or resumed as asked.
    pub async fn check(mut self) -> Result<Checked> {
        blocking(move || {
            if let Some(problem) = spillway_engine::validate(&self.sessions).into_iter().next() {
                return Err(describe(&self.sessions, problem));
            }
            self.describe_by_names();
            let earlier = self.find_earlier()?;
            self.description.shard = earlier.as_ref().map_or(self.shard.unwrap_or_default(), Run::shard);
            self.description.seed =
                earlier.as_ref().map(Run::seed).or(self.known_seed()).map_or_else(random_seed, Ok)?;
            let course = match earlier {
                Some(run) => self.course_from(run)?,
                None => {
                    refuse("the run cannot be sharded", self.obstacles_to_sharding()).map(|()| Course::New)?
                }
            };
            Ok(Checked { runner: self, course })
        })
        .await
    }

    /// Shards have no way to agree on a random one.
    fn known_seed(&self) -> Option<u64> {
        self.seed.or(self.shard.filter(|shard| shard.count > 1).map(|_| 0))
    }

    fn obstacles_to_sharding(&self) -> Vec<String> {
        obstacles_to_sharding(&self.sessions, self.description.shard.count)
    }

    fn open_store(&self) -> Store {
        Store::at(self.store.clone().unwrap_or_else(|| DEFAULT_STORE.into()))
    }
}

impl Checked {
    /// The run that this goes on with, if it is a resume.
    pub fn resumes(&self) -> Option<&str> {
        match &self.course {
            Course::New => None,
            Course::Resume(run) => Some(run.id()),
            Course::Done(summary) => Some(&summary.run),
        }
    }

    /// Whether it resumes a run that has nothing left to send.
    pub fn is_done(&self) -> bool {
        matches!(self.course, Course::Done(_))
    }

    /// The second half of [`Runner::run`]. An error means that the record could not be opened.
    pub async fn run(self) -> Result<RunSummary> {
        let (store, Runner { sessions, description, skipped, start_at, unknown, control, .. }) =
            (self.runner.open_store(), self.runner);
        let NewRun { seed, shard, max_bytes, .. } = description;
        let record = Arc::new(match self.course {
            Course::New => blocking(move || store.create_run(description)).await?,
            Course::Resume(run) => blocking(move || store.resume(&run, unknown, max_bytes)).await?,
            Course::Done(summary) => return Ok(*summary),
        });
        let engine = Engine::new(RunContext::new(record.id(), seed).sharded(shard), record.clone(), control);
        let engine = engine.start_at(start_at.unwrap_or(SystemTime::UNIX_EPOCH));
        let summary = RunSummary { skipped, ..engine.run(sessions).await };
        blocking(move || Ok(record.finish(summary))).await
    }
}

/// Why `count` shards would not send exactly the items of one process. It blocks.
pub fn obstacles_to_sharding(sessions: &[Session], count: u32) -> Vec<String> {
    let run = RunContext::rehearsal("check", 0).sharded(Shard { index: 0, count });
    if count > 1 {
        spillway_engine::obstacles_to_sharding(sessions, &run, |name| name == "Count")
    } else {
        Vec::new()
    }
}

/// A seed small enough for any JSON reader to keep its digits.
pub fn random_seed() -> Result<u64> {
    getrandom::u64().map(|bits| bits >> 16).map_err(|error| Error::new(error).within("cannot draw a seed"))
}

/// An error that lists the obstacles, if there are any.
fn refuse(what: &str, obstacles: Vec<String>) -> Result<()> {
    match &obstacles[..] {
        [] => Ok(()),
        [only] => Err(Error::new(format_args!("{what}: {only}"))),
        _ => Err(Error::new(format_args!("{what}:\n  {}", obstacles.join("\n  ")))),
    }
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(Error::new)?
}

fn describe(sessions: &[Session], problem: Problem) -> Error {
    let session = &sessions[problem.session];
    let error = Error::new(problem.error);
    match problem.publisher {
        Some(position) => error.within(format_args!("publisher `{}`", session.publishers()[position].name())),
        None => error.within(format_args!("session `{}`", session.name())),
    }
}
