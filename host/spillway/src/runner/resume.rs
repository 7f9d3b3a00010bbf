//! Finds the run to resume, and makes sure that the plan is still the same.

use std::collections::BTreeSet;

use sha2::{Digest, Sha256};
use spillway_core::stage::RunContext;
use spillway_core::summary::Status;
use spillway_core::{Error, Result};
use spillway_store::Run;

use super::{Course, Runner, refuse};

/// Which run to resume.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Resume {
    /// The one with this ID or the start of it, or `last` for the newest. For a shard, that is its own newest.
    Run(String),
    /// The newest of the same plan, seed and shard. If there is none, a new run starts.
    Auto,
}

/// Each part of a plan with a hash of its text, so that a refusal can name what changed.
pub(crate) fn digest<'a>(parts: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let hash = |(name, text): (&str, String)| format!("{name}={:.16x}", Sha256::digest(text));
    // Another release may make other items from the same seed.
    let release = ("the release of Spillway", env!("CARGO_PKG_VERSION").to_owned());
    parts.into_iter().chain([release]).map(hash).collect::<Vec<_>>().join(";")
}

impl Runner {
    /// Of sessions that were built in code, only the names can be compared.
    pub(super) fn describe_by_names(&mut self) {
        if self.description.digest.is_empty() && self.description.replay_of.is_none() {
            let names = self.sessions.iter().map(|session| {
                (
                    session.name(),
                    Vec::from_iter(session.publishers().iter().map(|publisher| publisher.name())),
                )
            });
            self.description.digest =
                digest([("the list of publishers", format!("{:?}", Vec::from_iter(names)))]);
        }
    }

    pub(super) fn find_earlier(&self) -> Result<Option<Run>> {
        let store = self.open_store();
        let newest = |fits: &dyn Fn(&Run) -> bool| Ok(store.list()?.into_iter().rfind(fits));
        match (&self.resume, self.shard) {
            (None, _) => Ok(None),
            (Some(Resume::Auto), shard) => newest(&|run| {
                (run.shard(), run.digest()) == (shard.unwrap_or_default(), Some(&self.description.digest))
                    && self.known_seed().is_none_or(|seed| seed == run.seed())
            }),
            (Some(Resume::Run(name)), Some(shard)) if name == "last" => {
                newest(&|run| run.shard() == shard)?.map_or_else(|| store.open(name), Ok).map(Some)
            }
            (Some(Resume::Run(name)), _) => store.open(name).map(Some),
        }
    }

    pub(super) fn course_from(&self, run: Run) -> Result<Course> {
        let (what, summary) = (format!("run {} cannot be resumed", run.id()), run.summary());
        if run.is_live() && self.resume == Some(Resume::Auto) {
            // The store refuses it, as a trouble that passes: the earlier process may be draining.
            return Ok(Course::Resume(run.into()));
        }
        let pasts = run.past(self.unknown)?;
        refuse(&what, self.changes_since(&run)).map_err(|error| match run.is_live() {
            true => error,
            false => Error::new(format_args!(
                "{error}\nUndo the change, or start a new run, which sends again what this one has delivered"
            )),
        })?;
        let context = RunContext::rehearsal(run.id(), run.seed()).sharded(run.shard());
        refuse(&what, spillway_engine::obstacles_to_resuming(&self.sessions, &context, &pasts))?;
        let is_done = summary.status == Status::Succeeded && pasts.iter().all(|past| !past.owes);
        Ok(if is_done { Course::Done(summary.into()) } else { Course::Resume(run.into()) })
    }

    fn changes_since(&self, run: &Run) -> Vec<String> {
        let mut changes = Vec::new();
        if run.is_live() {
            changes.push("it is still running".to_owned());
        }
        if self.seed.is_some_and(|seed| seed != run.seed()) {
            changes.push(format!("its seed was {}", run.seed()));
        }
        if self.shard.is_some_and(|shard| shard != run.shard()) {
            changes.push(format!("it was shard {}", run.shard()));
        }
        let (then, now) = (run.components(), &self.description.components);
        let names: BTreeSet<_> = then.keys().chain(now.keys()).collect();
        let changed = names.into_iter().filter(|name| then.get(*name) != now.get(*name));
        changes.extend(changed.map(|name| format!("the component `{name}` has changed")));
        let then: BTreeSet<_> = run.digest().unwrap_or_default().split(';').collect();
        let changed = self.description.digest.split(';').filter(|part| !then.contains(part));
        let names = changed.filter_map(|part| part.split_once('='));
        changes.extend(names.map(|(name, _)| format!("the plan has changed in {name}")));
        changes
    }
}
