//! Runs sessions with their record in a store.

use std::path::PathBuf;
use std::sync::Arc;

use spillway_core::stage::RunContext;
use spillway_core::summary::RunSummary;
use spillway_core::{Error, Result};
use spillway_engine::{Control, Engine, Problem, Session};
use spillway_store::{NewRun, Store};

/// Where runs are recorded unless something else is asked for.
pub const DEFAULT_STORE: &str = ".spillway";

/// Runs sessions once.
#[derive(Default)]
pub struct Runner {
    pub(crate) sessions: Vec<Session>,
    pub(crate) description: NewRun,
    pub(crate) skipped: Vec<String>,
    seed: Option<u64>,
    store: Option<PathBuf>,
    control: Control,
}

impl Runner {
    /// Adds a session.
    pub fn session(mut self, session: Session) -> Self {
        self.sessions.push(session);
        self
    }

    /// The same seed gives the same items. By default it is random, and in the summary.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = Some(seed);
        self
    }

    /// Keeps the record in this folder in place of [`DEFAULT_STORE`].
    pub fn store(mut self, folder: impl Into<PathBuf>) -> Self {
        self.store = Some(folder.into());
        self
    }

    /// Lets `control` watch and interrupt the run.
    pub fn control(mut self, control: Control) -> Self {
        self.control = control;
        self
    }

    /// Runs to the end. An error means that nothing was sent; any later failure is in the summary.
    pub async fn run(self) -> Result<RunSummary> {
        if let Some(problem) = spillway_engine::validate(&self.sessions).into_iter().next() {
            return Err(describe(&self.sessions, problem));
        }
        let seed = self.seed.map_or_else(random_seed, Ok)?;
        let store = Store::at(self.store.unwrap_or_else(|| DEFAULT_STORE.into()));
        let record = Arc::new(blocking(move || store.create_run(NewRun { seed, ..self.description })).await?);
        let engine = Engine::new(RunContext::new(record.id(), seed), record.clone(), self.control);
        let summary = RunSummary { skipped: self.skipped, ..engine.run(self.sessions).await };
        blocking(move || Ok(record.finish(summary))).await
    }
}

/// A seed small enough for any JSON reader to keep its digits.
pub fn random_seed() -> Result<u64> {
    getrandom::u64().map(|bits| bits >> 16).map_err(|error| Error::new(error).within("cannot draw a seed"))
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
