//! Makes one run of the records of its shards.
//!
//! The merged run has a manifest and a timeline of its own. Each shard's manifest, journal and rows lie below it in
//! `shards/INDEX`, and are read as those of any run.

mod choice;
#[cfg(test)]
mod tests;
mod timeline;
mod totals;

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use spillway_core::record::Route;
use spillway_core::stage::Shard;
use spillway_core::{Counts, Error, Result};

use crate::lock::Lock;
use crate::manifest::{End, Manifest, Part};
use crate::store::new_id;
use crate::{Run, Store, files};

/// Why there is no merged run.
#[derive(Debug)]
pub enum NoMerge {
    /// The runs are not shards of one run, or have not ended.
    Unfit(Error),
    /// A record could not be read or written.
    Broken(Error),
}

impl Store {
    /// Adds a run that holds all that `shards` do. They are left as they are, and may be in any store.
    ///
    /// If one is missing or did not succeed, the new run says so and has not succeeded either.
    pub fn merge(&self, mut shards: Vec<Run>) -> Result<Run, NoMerge> {
        let missing = choice::check(&mut shards).map_err(NoMerge::Unfit)?;
        let create = || {
            self.create_folders()?;
            let id = new_id(Timestamp::now())?;
            // The folder is hidden until it is whole.
            let (draft, folder) = (self.runs().join(format!(".{id}")), self.runs().join(&id));
            files::create_folder(&draft)?;
            let filled = Lock::take(&draft).and_then(|_lock| {
                fill(&draft, id, &shards, &missing)?;
                fs::rename(&draft, &folder)
            });
            filled.inspect_err(|_| drop(fs::remove_dir_all(&draft)))?;
            files::sync_folder(&self.runs()).map(|()| folder)
        };
        let failed = |error| Error::new(format_args!("cannot merge into {}: {error}", self.path().display()));
        create().map_err(failed).and_then(Run::open).map_err(NoMerge::Broken)
    }
}

fn fill(folder: &Path, id: String, shards: &[Run], missing: &[u32]) -> io::Result<()> {
    let of = |shard: &Run, error: io::Error| io::Error::other(format!("run {}: {error}", shard.id()));
    let mut summaries = Vec::new();
    for shard in shards {
        let part = adopt(shard, part_folder(folder, shard.shard())).map_err(|error| of(shard, error))?;
        summaries.push((shard.shard().index, part.summary()));
    }
    files::sync_folder(&folder.join(SHARDS))?;

    let mut lines = BufWriter::new(files::create(&folder.join(files::TIMELINE))?);
    let read = |position: usize| {
        let shard = &shards[position];
        Ok(shard.timeline()?.map(move |stretch| stretch.map_err(|error| of(shard, error))))
    };
    let grids =
        timeline::sum(shards.len(), read, |stretch| lines.write_all(&crate::timeline::to_line(stretch)))?;
    lines.into_inner()?.sync_data()?;

    // Nothing is locked, so that the shards can be on a read-only disk. A resume meanwhile is found out now.
    for shard in shards {
        let now = Run::open(shard.path().to_owned()).map_err(io::Error::other)?;
        if now.is_live() || now.resumes() != shard.resumes() {
            return Err(of(shard, io::Error::other("it was resumed during the merge")));
        }
    }
    let started = shards.iter().map(Run::started).fold(Timestamp::MAX, Ord::min);
    let plotted = grids.values().filter_map(|grid| Timestamp::from_nanosecond(grid.end_ns()?.into()).ok());
    let at = shards.iter().filter_map(Run::ended).chain(plotted).fold(started, Ord::max);
    let summary = totals::sum(&id, &summaries, missing, &grids);
    let manifest = Manifest {
        spillway: env!("CARGO_PKG_VERSION").to_owned(),
        run: id,
        started,
        shard: Shard::WHOLE,
        digest: None,
        max_bytes: None,
        resumed: Vec::new(),
        merged: shards.iter().map(|run| Part { run: run.id().to_owned(), shard: run.shard() }).collect(),
        end: Some(End { at, journal_bytes: 0, summary }),
        ..shards[0].manifest.clone()
    };
    manifest.install(folder)
}

const SHARDS: &str = "shards";

fn part_folder(merged: &Path, shard: Shard) -> PathBuf {
    merged.join(SHARDS).join(shard.index.to_string())
}

/// Gives `folder` the shard's files. Rows are linked where they can be: no resume changes those that a journal tells of.
fn adopt(shard: &Run, folder: PathBuf) -> io::Result<Run> {
    files::create_folder(&folder)?;
    for entry in fs::read_dir(shard.path())? {
        let entry = entry?;
        let (from, to) = (entry.path(), folder.join(entry.file_name()));
        let is_rows = from.extension().is_some_and(|kind| kind == "arrows");
        let is_needed = is_rows || from.ends_with(files::MANIFEST) || from.ends_with(files::JOURNAL);
        let is_linked = is_rows && entry.file_type()?.is_file() && fs::hard_link(&from, &to).is_ok();
        if is_needed && !is_linked {
            let mut copy = files::create(&to)?;
            io::copy(&mut File::open(from)?, &mut copy)?;
            copy.sync_data()?;
        }
    }
    files::sync_folder(&folder)?;
    let part = Run::open(folder).map_err(io::Error::other)?;
    check_whole(&part).map(|()| part)
}

/// A copy from another machine may have been cut short, and its totals would then promise rows that are not there.
fn check_whole(part: &Run) -> io::Result<()> {
    let (recovered, _) = part.recover()?;
    let (end, trimmed) = (recovered.state.end, &recovered.state.trimmed);
    let segments = (trimmed.first..end.segment).map(|number| (files::segment(part.path(), number), 1));
    let kept = trimmed.kept.iter().map(|kept| (files::kept(part.path(), kept.file), 1));
    let mut needed = segments.chain(kept).chain([(files::segment(part.path(), end.segment), end.bytes)]);
    match needed.find(|(file, bytes)| files::size(file) < *bytes) {
        Some((file, _)) => {
            let name = file.file_name().unwrap_or_default().display();
            Err(files::damaged(format_args!("{name} is missing or cut short")))
        }
        None => recovered.damage.map_or(Ok(()), Err),
    }
}

impl Run {
    /// The ID and the shard of each run that it was merged from.
    pub fn merged_from(&self) -> impl Iterator<Item = (&str, Shard)> {
        self.manifest.merged.iter().map(|part| (part.run.as_str(), part.shard))
    }

    /// The copies of those runs, each opened when it is reached.
    pub(crate) fn parts(&self) -> impl Iterator<Item = io::Result<Run>> + Send + use<> {
        let folders: Vec<_> = self.merged_from().map(|(_, shard)| part_folder(self.path(), shard)).collect();
        folders.into_iter().map(|folder| Run::open(folder).map_err(files::damaged))
    }

    /// [`Self::routes`] of a merged run. A target that is elsewhere for each shard is still one route.
    pub(crate) fn merged_routes(&self) -> io::Result<Vec<(Route, Counts)>> {
        fn key(route: &Route) -> (&str, &str, &str, bool) {
            (&route.session, &route.publisher, &route.target, route.destination.starts_with("stream "))
        }
        let mut routes = Vec::new();
        for part in self.parts() {
            for route in part?.routes()? {
                totals::add_to(
                    &mut routes,
                    &route,
                    |a, b| key(&a.0) == key(&b.0),
                    |a, b| a.1 = [a.1, b.1].into_iter().sum(),
                );
            }
        }
        Ok(routes)
    }
}
