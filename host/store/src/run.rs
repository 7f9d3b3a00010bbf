//! A run as a reader sees it.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use spillway_core::json::JsonText;
use spillway_core::summary::{PublisherSummary, RunSummary, Status};
use spillway_core::{Error, Result};

use crate::journal::{self, RouteState, State};
use crate::manifest::Manifest;
use crate::{Rows, export, files};

/// The record of one run, finished or not.
#[derive(Debug, Clone)]
pub struct Run {
    folder: PathBuf,
    manifest: Manifest,
    is_live: bool,
}

impl Run {
    pub(crate) fn open(folder: PathBuf) -> Result<Self> {
        // The lock comes first: a run that ends between the two must not look crashed.
        let is_locked = is_locked(&folder);
        let manifest = Manifest::read(&folder)
            .map_err(|error| Error::new(format_args!("cannot open {}: {error}", folder.display())))?;
        Ok(Self { is_live: is_locked && manifest.end.is_none(), folder, manifest })
    }

    /// Its ID.
    pub fn id(&self) -> &str {
        &self.manifest.run
    }

    /// When it started.
    pub fn started(&self) -> Timestamp {
        self.manifest.started
    }

    /// When it ended, unless it is live or crashed.
    pub fn ended(&self) -> Option<Timestamp> {
        self.manifest.end.as_ref().map(|end| end.at)
    }

    /// The session file that it ran.
    pub fn file(&self) -> Option<&str> {
        self.manifest.file.as_deref()
    }

    /// Its folder.
    pub fn path(&self) -> &Path {
        &self.folder
    }

    /// What it was to do.
    pub fn plan(&self) -> &JsonText {
        &self.manifest.plan
    }

    /// The SHA-256 of each component, by name.
    pub fn components(&self) -> &BTreeMap<String, String> {
        &self.manifest.components
    }

    /// How it went. For a live or crashed run, this is as much as the journal knows.
    pub fn summary(&self) -> RunSummary {
        if let Some(end) = &self.manifest.end {
            return end.summary.clone();
        }
        let status = if self.is_live { Status::Running } else { Status::Crashed };
        let (publishers, error) = match journal::recover(&self.folder) {
            Ok(recovered) => (summarize(&recovered.state, status), recovered.damage),
            Err(error) => (Vec::new(), Some(error)),
        };
        let error = error.map(|error| error.to_string());
        RunSummary { error, publishers, ..RunSummary::new(self.id(), status, self.manifest.seed) }
    }

    /// Its rows in the order they settled. Unless it is live, an `unknown` row follows for each
    /// delivery that never settled.
    pub fn rows(&self) -> io::Result<Rows> {
        let mut recovered = journal::recover(&self.folder)?;
        if let Some(end) = &self.manifest.end
            && (recovered.lost_rows || recovered.bytes != end.journal_bytes)
        {
            recovered.damage = Some(files::damaged("a file is shorter than it was when the run ended"));
        }
        Ok(Rows::new(self.folder.clone(), recovered, !self.is_live))
    }

    /// Writes each of [`Self::rows`] as a line of JSON.
    pub fn export_jsonl(&self, out: &mut dyn Write) -> io::Result<()> {
        export::jsonl(self.rows()?, out)
    }
}

fn is_locked(folder: &Path) -> bool {
    let probe = |lock: File| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock));
    File::open(folder.join(files::LOCK)).is_ok_and(probe)
}

fn summarize(state: &State, status: Status) -> Vec<PublisherSummary> {
    let mut publishers: Vec<PublisherSummary> = Vec::new();
    let stop_reason = if status == Status::Crashed { "the run's process ended abruptly" } else { "" };
    for state in &state.routes {
        let (session, name) = (&state.totals.route.session, &state.totals.route.publisher);
        let known = publishers.iter().position(|known| (&known.session, &known.name) == (session, name));
        let position = known.unwrap_or_else(|| {
            publishers.push(PublisherSummary::new(session, name, status, stop_reason));
            publishers.len() - 1
        });
        add_route(&mut publishers[position], state);
    }
    publishers
}

fn add_route(publisher: &mut PublisherSummary, state: &RouteState) {
    let (totals, unsettled) = (&state.totals, state.unsettled_count());
    publisher.outcomes = [publisher.outcomes, totals.outcomes].into_iter().sum();
    publisher.admitted += totals.settled + unsettled;
    if publisher.status == Status::Crashed {
        publisher.outcomes.unknown += unsettled;
    }
    publisher.seconds =
        publisher.seconds.max(totals.updated_ns.saturating_sub(totals.opened_ns) as f64 / 1e9);
    if publisher.seconds > 0.0 {
        publisher.items_per_second = publisher.outcomes.successes() as f64 / publisher.seconds;
    }
}
