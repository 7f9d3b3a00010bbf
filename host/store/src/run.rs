//! A run as a reader sees it.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use spillway_core::json::JsonText;
use spillway_core::record::Route;
use spillway_core::resume::{Past, Unknown};
use spillway_core::stage::Shard;
use spillway_core::summary::{RunSummary, Status};
use spillway_core::{Counts, Error, Result};

use crate::journal::{self, Recovered, State};
use crate::lock::Lock;
use crate::manifest::Manifest;
use crate::{Rows, Timeline, export, files};

/// The record of one run, finished or not.
#[derive(Debug, Clone)]
pub struct Run {
    folder: PathBuf,
    pub(crate) manifest: Manifest,
    is_live: bool,
}

impl Run {
    pub(crate) fn open(folder: PathBuf) -> Result<Self> {
        // A run that ends or is resumed just as its manifest is read must not look crashed.
        let was_locked = Lock::is_held(&folder);
        let manifest = Manifest::read(&folder)
            .map_err(|error| Error::new(format_args!("cannot open {}: {error}", folder.display())))?;
        let is_live = manifest.end.is_none() && (was_locked || Lock::is_held(&folder));
        Ok(Self { is_live, folder, manifest })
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

    /// Whether a process was writing it when it was opened.
    pub fn is_live(&self) -> bool {
        self.is_live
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

    /// The seed that repeats it.
    pub fn seed(&self) -> u64 {
        self.manifest.seed
    }

    /// Its share of the items.
    pub fn shard(&self) -> Shard {
        self.manifest.shard
    }

    /// [`crate::NewRun::digest`], unless it is from a release that kept none.
    pub fn digest(&self) -> Option<&str> {
        self.manifest.digest.as_deref()
    }

    /// The run whose items it sent again.
    pub fn replay_of(&self) -> Option<&str> {
        self.manifest.replay_of.as_deref()
    }

    /// Whether it was merged from other runs.
    pub fn is_merged(&self) -> bool {
        !self.manifest.merged.is_empty()
    }

    /// How often it was resumed.
    pub fn resumes(&self) -> u32 {
        self.manifest.resumes()
    }

    /// When each resume began.
    pub fn resumed_at(&self) -> &[Timestamp] {
        &self.manifest.resumed
    }

    /// The limit on its size.
    pub fn max_bytes(&self) -> Option<u64> {
        self.manifest.max_bytes
    }

    /// The size of its files.
    pub fn bytes_on_disk(&self) -> u64 {
        files::size(&self.folder)
    }

    /// How it went. For a live or crashed run, this is as much as the journal knows.
    pub fn summary(&self) -> RunSummary {
        if let Some(end) = &self.manifest.end {
            return end.summary.clone();
        }
        let status = if self.is_live { Status::Running } else { Status::Crashed };
        let recovered = journal::recover(&self.folder);
        let Recovered { state, damage, .. } = recovered.unwrap_or_else(Recovered::from_damage);
        self.manifest.stamp(RunSummary {
            error: damage.map(|error| error.to_string()),
            publishers: state.summaries(self.is_live),
            dropped_rows: state.trimmed.dropped,
            ..RunSummary::new(self.id(), status, self.seed())
        })
    }

    /// Each route in the order that they began, with its totals. They agree with [`Self::rows`].
    pub fn routes(&self) -> io::Result<Vec<(Route, Counts)>> {
        if self.is_merged() {
            return self.merged_routes();
        }
        let (recovered, is_live) = self.recover()?;
        let routes = recovered.state.routes.into_iter();
        Ok(routes.map(|known| (known.totals.route.clone(), known.outcomes(is_live))).collect())
    }

    /// One row for each delivery that has one, in the order they settled. An `unknown` row follows for
    /// each delivery that never settled and is not in flight. A merged run gives one shard's after another's.
    pub fn rows(&self) -> io::Result<Rows> {
        if self.is_merged() {
            return Ok(Rows::of_each(self.parts()));
        }
        let (recovered, is_live) = self.recover()?;
        Ok(Rows::new(self.folder.clone(), recovered, is_live))
    }

    /// How its publishers went over time.
    pub fn timeline(&self) -> io::Result<Timeline> {
        Timeline::open(&self.folder)
    }

    /// Writes each of [`Self::rows`] as a line of JSON.
    pub fn export_jsonl(&self, out: &mut dyn Write) -> io::Result<()> {
        export::jsonl(self.rows()?, out)
    }

    /// What each publisher that had started would go on from, or why the run cannot be resumed.
    pub fn past(&self, unknown: Unknown) -> Result<Vec<Past>> {
        if self.is_live {
            return Err(self.refusal(Self::IS_LIVE));
        }
        Ok(self.resumable_state()?.pasts(unknown))
    }

    /// Marks a run that has ended as failed, because of something that followed it.
    pub fn fail(&self, error: &str) -> Result<()> {
        let fail = || {
            let _lock = Lock::take(&self.folder)?.ok_or_else(|| io::Error::other(Self::IS_LIVE))?;
            let mut manifest = Manifest::read(&self.folder)?;
            let end = manifest.end.as_mut().ok_or_else(|| io::Error::other("it has not ended"))?;
            note_failure(&mut end.summary, error);
            manifest.install(&self.folder)
        };
        fail().map_err(|error| Error::new(format_args!("cannot mark run {} as failed: {error}", self.id())))
    }

    pub(crate) const IS_LIVE: &str = "it is still running";

    pub(crate) fn refusal(&self, reason: impl std::fmt::Display) -> Error {
        Error::new(format_args!("cannot resume run {}: {reason}", self.id()))
    }

    pub(crate) fn resumable_state(&self) -> Result<State> {
        if self.is_merged() {
            return Err(self.refusal("it was merged from shards; resume those, and merge them again"));
        }
        if self.digest().is_none() {
            return Err(self.refusal("an earlier Spillway wrote it, which did not record how far it got"));
        }
        let (Recovered { state, damage, .. }, _) = self.recover().map_err(|error| self.refusal(error))?;
        let is_short = files::size(&files::segment(&self.folder, state.end.segment)) < state.end.bytes;
        match damage.or_else(|| is_short.then(|| files::damaged("its last rows are missing"))) {
            Some(damage) => Err(self.refusal(damage)),
            None => Ok(state),
        }
    }

    /// What the journal says now, and whether the run is live.
    pub(crate) fn recover(&self) -> io::Result<(Recovered, bool)> {
        let mut recovered = journal::recover(&self.folder)?;
        if recovered.state.resumes > self.resumes() {
            let resumed = Self::open(self.folder.clone()).map_err(io::Error::other)?;
            if resumed.resumes() > self.resumes() {
                return resumed.recover();
            }
        }
        if let Some(end) = &self.manifest.end
            && (recovered.lost_rows || recovered.bytes != end.journal_bytes)
        {
            let shorter = || files::damaged("a file is shorter than it was when the run ended");
            recovered.damage.get_or_insert_with(shorter);
        }
        Ok((recovered, self.is_live))
    }
}

pub(crate) fn note_failure(summary: &mut RunSummary, error: &str) {
    summary.status = Status::Failed;
    match &mut summary.error {
        Some(known) if known.contains(error) => {}
        Some(known) => *known += &format!("; {error}"),
        None => summary.error = Some(error.to_owned()),
    }
}
