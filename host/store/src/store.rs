//! The folder that holds the runs.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use spillway_core::resume::Unknown;
use spillway_core::{Error, Result, text};

use crate::manifest::Manifest;
use crate::writer::Limits;
use crate::{NewRun, Run, RunWriter, files};

/// Crockford's base 32, which sorts as its numbers do.
const ID_DIGITS: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";

/// A folder of runs. Any number of processes may share it.
#[derive(Debug, Clone)]
pub struct Store {
    root: PathBuf,
}

impl Store {
    /// The store in `dir`, which is created with its first run.
    pub fn at(dir: impl Into<PathBuf>) -> Self {
        Self { root: dir.into() }
    }

    /// Its folder.
    pub fn path(&self) -> &Path {
        &self.root
    }

    /// Starts the record of a run.
    pub fn create_run(&self, run: NewRun) -> Result<RunWriter> {
        self.create_run_with(run, Limits::default())
    }

    pub(crate) fn create_run_with(&self, run: NewRun, limits: Limits) -> Result<RunWriter> {
        Limits::check(run.max_bytes)?;
        let create = || {
            self.create_folders()?;
            let started = Timestamp::now();
            RunWriter::create(&self.runs(), Manifest::new(new_id(started)?, started, run), limits)
        };
        create().map_err(|error| {
            Error::new(format_args!("cannot start a record in {}: {error}", self.root.display()))
        })
    }

    /// Goes on with a run that has ended or crashed. Without `max_bytes` it keeps the limit that it had.
    ///
    /// It reads the rows of the deliveries to send again, if there are any. A refusal changes nothing.
    pub fn resume(&self, run: &Run, unknown: Unknown, max_bytes: Option<u64>) -> Result<RunWriter> {
        Limits::check(max_bytes)?;
        RunWriter::resume(run, unknown, max_bytes, Limits::default())
    }

    /// The bytes that are free for it, unless its file system does not tell. It need not exist yet.
    pub fn free_bytes(&self) -> Option<u64> {
        let existing =
            std::path::absolute(&self.root).ok()?.ancestors().find(|path| path.exists())?.to_owned();
        files::space(&existing).map(|space| space.free)
    }

    /// The runs that can be opened, oldest first.
    pub fn list(&self) -> Result<Vec<Run>> {
        Ok(self.scan()?.into_iter().flatten().collect())
    }

    /// Every run, oldest first, or why it cannot be opened.
    pub fn scan(&self) -> Result<Vec<Result<Run>>> {
        Ok(self.ids()?.iter().map(|id| Run::open(self.runs().join(id))).collect())
    }

    /// Opens a run by its ID, a prefix that only its ID has, or `last` for the newest.
    pub fn open(&self, name: &str) -> Result<Run> {
        let (ids, root) = (self.ids()?, self.root.display());
        let Some(newest) = ids.last() else {
            return Err(Error::new(format_args!("there are no runs in {root}")));
        };
        let matching: Vec<_> = ids.iter().filter(|id| !name.is_empty() && id.starts_with(name)).collect();
        let id = match matching[..] {
            _ if name == "last" => newest,
            [first, ..] if matching.len() == 1 || first == name => first,
            [first, .., last] => {
                let count = matching.len();
                return Err(Error::new(format_args!("`{name}` fits {count} runs, from {first} to {last}")));
            }
            _ => {
                let name = text::printable(name, 80);
                return Err(Error::new(format_args!(
                    "there is no run `{name}` in {root}; the last is {newest}"
                )));
            }
        };
        Run::open(self.runs().join(id))
    }

    pub(crate) fn runs(&self) -> PathBuf {
        self.root.join("runs")
    }

    pub(crate) fn create_folders(&self) -> io::Result<()> {
        let is_new = !self.runs().exists();
        files::create_folder(&self.runs())?;
        if is_new {
            // A record holds the items themselves, which must not slip into a commit.
            files::create(&self.runs().join(".gitignore"))?.write_all(b"*\n")?;
        }
        Ok(())
    }

    pub(crate) fn ids(&self) -> Result<Vec<String>> {
        let read = || -> io::Result<Vec<String>> {
            let mut ids = Vec::new();
            for entry in std::fs::read_dir(self.runs())? {
                let entry = entry?;
                let id = entry.file_name().into_string().unwrap_or_default();
                if id.starts_with(|first: char| first.is_ascii_digit()) && entry.path().is_dir() {
                    ids.push(id);
                }
            }
            ids.sort();
            Ok(ids)
        };
        read().or_else(|error| match error.kind() {
            io::ErrorKind::NotFound => Ok(Vec::new()),
            _ => Err(Error::new(format_args!("cannot read the store {}: {error}", self.root.display()))),
        })
    }
}

/// The date and time in UTC, then four digits for the microsecond and four random ones.
pub(crate) fn new_id(started: Timestamp) -> io::Result<String> {
    let random = getrandom::u32().map_err(|error| io::Error::other(error.to_string()))?;
    let bits = (started.subsec_microsecond() as u64) << 20 | u64::from(random >> 12);
    let digits = (0..8).rev().map(|place| char::from(ID_DIGITS[(bits >> (place * 5)) as usize % 32]));
    Ok(format!("{}-{}", started.strftime("%Y%m%d-%H%M%S"), String::from_iter(digits)))
}
