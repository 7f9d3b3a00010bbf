//! Writes the record of a live run.
//!
//! Admissions go straight to the journal. Outcomes are queued for one thread, which writes their rows and
//! then journals them. A second thread syncs and checkpoints, so that neither of those waits for the disk.

mod ledger;
mod limits;
mod projection;
mod queue;
mod record;
mod resume;
mod room;
mod scribe;
mod segments;
mod threads;
mod trim;

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;
use spillway_core::Result;
use spillway_core::record::{Ledger, Recorder, Route};
use spillway_core::resume::Past;
use spillway_core::summary::{PublisherSummary, RunSummary, Status};
use spillway_core::timeline::Stretch;

use crate::files;
use crate::journal::Journal;
use crate::lock::Lock;
use crate::manifest::{End, Manifest};
use crate::run::note_failure;
use ledger::RouteLedger;
pub(crate) use limits::Limits;
pub use limits::MIN_MAX_BYTES;
pub use projection::projected_row_bytes;
use queue::Event;
use record::Record;
use resume::Reopening;
use threads::Threads;

/// Keeps the record of a run. Dropped without [`Self::finish`], it leaves a run that reads as crashed.
pub struct RunWriter {
    manifest: Manifest,
    record: Arc<Record>,
    /// Until the run ends.
    live: Mutex<Option<(Threads, Lock)>>,
    pasts: Vec<Past>,
    /// The routes from before a resume that have no ledger yet.
    unclaimed: Mutex<Vec<Reopening>>,
}

impl RunWriter {
    pub(crate) fn create(runs: &Path, manifest: Manifest, limits: Limits) -> io::Result<Self> {
        // The folder is hidden until it is whole and locked.
        let (draft, folder) = (runs.join(format!(".{}", manifest.run)), runs.join(&manifest.run));
        let prepare = || -> io::Result<_> {
            files::create_folder(&draft)?;
            let lock = Lock::take(&draft)?.ok_or_else(|| io::Error::other("its folder is in use"))?;
            let mut manifest_file = files::create(&draft.join(files::MANIFEST))?;
            manifest_file.write_all(&manifest.to_bytes())?;
            let journal = Journal::create(&draft)?;
            fs::rename(&draft, &folder)?;
            Ok((lock, manifest_file, journal))
        };
        let (lock, manifest_file, journal) = prepare().inspect_err(|_| drop(fs::remove_dir_all(&draft)))?;
        let writer = Self::start(folder, manifest, lock, journal, limits)?;
        writer.record.sync_later(&Arc::new(manifest_file));
        Ok(writer)
    }

    fn start(
        folder: PathBuf,
        manifest: Manifest,
        lock: Lock,
        journal: Journal,
        limits: Limits,
    ) -> io::Result<Self> {
        let record = Arc::new(Record::new(folder, journal, limits, manifest.max_bytes));
        let live = Mutex::new(Some((Threads::start(&record)?, lock)));
        Ok(Self { manifest, record, live, pasts: Vec::new(), unclaimed: Mutex::default() })
    }

    /// The run's ID. IDs sort by the time they were made.
    pub fn id(&self) -> &str {
        &self.manifest.run
    }

    /// The run's folder.
    pub fn path(&self) -> &Path {
        &self.record.folder
    }

    /// Writes what is queued, and closes the record with `summary`. It blocks until all of that is on the disk.
    ///
    /// Returns the summary with what only the record knows. If part of the record could not be written, the
    /// summary is that of a failed run and says why.
    pub fn finish(&self, summary: RunSummary) -> RunSummary {
        let (mut summary, record) = (self.manifest.stamp(summary), &self.record);
        let Some((threads, _lock)) = self.live.lock().take() else {
            note_failure(&mut summary, &Record::closed().to_string());
            return summary;
        };
        let ended = summary.publishers.iter().filter(|publisher| publisher.status != Status::Skipped);
        ended.for_each(|publisher| self.conclude(publisher));
        threads.stop(record);
        record.room.release_all();
        let synced = record.guard(record.sync());
        if let Err(error) = record.check().and(synced) {
            note_failure(&mut summary, &error.to_string());
        } else if record.room.is_overrun() {
            let folder = self.path().display();
            note_failure(
                &mut summary,
                &format!("the disk of {folder} filled up, so the last rows may have no bodies"),
            );
        }
        let journal_bytes = record.close_journal();
        record.read(|state| {
            summary.publishers.iter_mut().for_each(|publisher| state.complete(publisher));
            summary.dropped_rows = state.trimmed.dropped;
        });
        let mut kept = summary.clone();
        kept.publishers.iter_mut().for_each(make_readable);
        let end = Some(End { at: Timestamp::now(), journal_bytes, summary: kept });
        if let Err(error) = record.guard(Manifest { end, ..self.manifest.clone() }.install(self.path())) {
            note_failure(&mut summary, &error.to_string());
        }
        summary
    }
}

/// JSON has no number for these, and the `null` in their place would not read back.
fn make_readable(summary: &mut PublisherSummary) {
    summary.figures.retain(|figure| figure.value.is_finite());
    let rates = [&mut summary.seconds, &mut summary.items_per_second, &mut summary.bytes_per_second];
    rates.into_iter().filter(|rate| !rate.is_finite()).for_each(|rate| *rate = 0.0);
}

impl Recorder for RunWriter {
    fn ledger(&self, route: &Route) -> Result<Arc<dyn Ledger>> {
        let mut unclaimed = self.unclaimed.lock();
        // A stream and one of its targets may have the same name. They ask in the same order each time.
        let known = unclaimed.iter().position(|Reopening { route: known, .. }| {
            (&known.session, &known.publisher, &known.target)
                == (&route.session, &route.publisher, &route.target)
        });
        let reopening = known.map(|position| unclaimed.remove(position));
        Ok(Arc::new(RouteLedger::open(self.record.clone(), route, reopening)?))
    }

    fn folder(&self) -> Option<&Path> {
        Some(self.path())
    }

    fn past(&self, session: &str, publisher: &str) -> Option<Past> {
        self.pasts
            .iter()
            .find(|past| past.summary.session == session && past.summary.name == publisher)
            .cloned()
    }

    fn plot(&self, stretch: Stretch) {
        self.record.queue.push(Event::Plot(Box::new(stretch)));
    }

    fn conclude(&self, summary: &PublisherSummary) {
        let mut summary = Box::new(summary.clone());
        make_readable(&mut summary);
        self.record.queue.push(Event::Conclude(summary));
    }
}

impl Drop for RunWriter {
    fn drop(&mut self) {
        if let Some((threads, _lock)) = self.live.get_mut().take() {
            threads.stop(&self.record);
            self.record.close_journal();
            self.record.room.release_all();
        }
    }
}
