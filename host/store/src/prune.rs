//! Removes old runs.

use std::path::Path;
use std::time::{Duration, SystemTime};
use std::{fs, io};

use spillway_core::{Error, Result};

use crate::lock::Lock;
use crate::manifest::Manifest;
use crate::{Store, files};

/// A run is renamed to end in this before its files go, so that nobody ever sees half of it.
const REMOVED: &str = ".removed";
/// The folder of a new run is locked an instant after it is made.
const DRAFT_PATIENCE: Duration = Duration::from_secs(600);

/// Which runs to remove. A run's age counts from when it was last written.
#[derive(Debug, Clone, Copy, Default)]
pub struct Prune {
    /// Those that are older than this.
    pub older_than: Option<Duration>,
    /// The oldest, until all together take no more than this.
    pub max_bytes: Option<u64>,
    /// Only tell.
    pub dry_run: bool,
}

/// What [`Store::prune`] did.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Pruned {
    /// The ID and size of each run that it removed, oldest first.
    pub removed: Vec<(String, u64)>,
    /// The runs that it would have removed, were they not in use.
    pub live: Vec<String>,
    /// The size of the runs that stay.
    pub kept_bytes: u64,
}

impl Store {
    /// Removes runs, and what killed processes left half made or half removed. It never touches a live run.
    pub fn prune(&self, prune: Prune) -> Result<Pruned> {
        let ids = self.ids()?;
        let failed = |error| Error::new(format_args!("cannot prune {}: {error}", self.path().display()));
        if !prune.dry_run {
            unless_gone(remove_drafts(&self.runs())).map_err(failed)?;
        }
        let describe = |id: String| {
            let folder = self.runs().join(&id);
            Some((last_written(&folder)?, files::size(&folder), id))
        };
        let mut runs: Vec<_> = ids.into_iter().filter(|id| is_id(id)).filter_map(describe).collect();
        runs.sort_by(|a, b| (a.0, &a.2).cmp(&(b.0, &b.2)));
        let mut pruned = Pruned { kept_bytes: runs.iter().map(|run| run.1).sum(), ..Pruned::default() };
        for (written, bytes, id) in runs {
            let is_old =
                prune.older_than.is_some_and(|age| written.elapsed().is_ok_and(|since| since >= age));
            if !is_old && prune.max_bytes.is_none_or(|max| pruned.kept_bytes <= max) {
                continue;
            }
            let is_removed = match prune.dry_run {
                true => Some(!Lock::is_held(&self.runs().join(&id))),
                false => unless_gone(remove(&self.runs(), &id, written)).map_err(failed)?,
            };
            match is_removed {
                Some(false) => pruned.live.push(id),
                Some(true) => {
                    pruned.kept_bytes -= bytes;
                    pruned.removed.push((id, bytes));
                }
                None => pruned.kept_bytes -= bytes,
            }
        }
        Ok(pruned)
    }
}

/// Returns false if the run is in use, or has been since it was `written`.
fn remove(runs: &Path, id: &str, written: SystemTime) -> io::Result<bool> {
    let (folder, removed) = (runs.join(id), runs.join(format!(".{id}{REMOVED}")));
    let Some(_lock) = Lock::take(&folder)? else { return Ok(false) };
    if last_written(&folder).is_some_and(|now| now != written) {
        return Ok(false);
    }
    fs::rename(folder, &removed)?;
    unless_gone(fs::remove_dir_all(removed)).map(|_| true)
}

fn remove_drafts(runs: &Path) -> io::Result<()> {
    for entry in fs::read_dir(runs)? {
        let path = entry?.path();
        let Some(name) = path.file_name().and_then(|name| name.to_str()?.strip_prefix('.')) else { continue };
        let is_stale = || {
            let made = fs::metadata(&path).and_then(|folder| folder.modified());
            made.is_ok_and(|made| made.elapsed().is_ok_and(|age| age > DRAFT_PATIENCE))
                && !Lock::is_held(&path)
        };
        if name.strip_suffix(REMOVED).is_some_and(is_id) || (is_id(name) && is_stale()) {
            unless_gone(fs::remove_dir_all(&path))?;
        }
    }
    Ok(())
}

/// `None` if the folder is gone.
fn last_written(folder: &Path) -> Option<SystemTime> {
    // A merged run ended with its shards, but was written later.
    let manifest = Manifest::read(folder).ok().filter(|manifest| manifest.merged.is_empty());
    let ended = manifest.and_then(|manifest| manifest.end).and_then(|end| end.at.try_into().ok());
    let paths = [
        folder.join(files::JOURNAL),
        folder.join(files::MANIFEST),
        folder.join(files::LOCK),
        folder.to_owned(),
    ];
    ended.or_else(|| paths.iter().find_map(|path| fs::metadata(path).ok()?.modified().ok()))
}

/// Whatever else someone keeps among the runs is not ours to remove.
fn is_id(name: &str) -> bool {
    let mut parts = name.split('-');
    let mut next_is = |len, is_digit: fn(&u8) -> bool| {
        parts.next().is_some_and(|part| part.len() == len && part.as_bytes().iter().all(is_digit))
    };
    next_is(8, u8::is_ascii_digit)
        && next_is(6, u8::is_ascii_digit)
        && next_is(8, u8::is_ascii_alphanumeric)
        && parts.next().is_none()
}

/// Another prune may get there first.
fn unless_gone<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
