//! The names of a run's files, and the ways they are made.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) const MANIFEST: &str = "manifest.json";
pub(crate) const JOURNAL: &str = "journal.jsonl";
pub(crate) const TIMELINE: &str = "timeline.jsonl";
pub(crate) const LOCK: &str = "lock";

pub(crate) fn segment(folder: &Path, number: u64) -> PathBuf {
    folder.join(format!("rows-{number:08}.arrows"))
}

/// The file for the rows that did not succeed, of trimmed segments up to `number`.
pub(crate) fn kept(folder: &Path, number: u64) -> PathBuf {
    folder.join(format!("kept-{number:08}.arrows"))
}

/// The size of a file, or of all that a folder holds. What vanishes meanwhile counts as nothing.
pub(crate) fn size(path: &Path) -> u64 {
    match fs::symlink_metadata(path) {
        Ok(found) if found.is_dir() => {
            fs::read_dir(path).into_iter().flatten().flatten().map(|entry| size(&entry.path())).sum()
        }
        found => found.map_or(0, |file| file.len()),
    }
}

/// Creates a folder and any missing parents, for their owner alone.
pub(crate) fn create_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Creates a file for its owner alone.
pub(crate) fn create(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(true).mode(0o600).open(path)
}

/// A file that only grows, by whole pieces.
pub(crate) struct Log {
    pub file: Arc<File>,
    pub bytes: u64,
}

impl Log {
    pub fn new(file: File, bytes: u64) -> Self {
        Self { file: Arc::new(file), bytes }
    }

    /// After an error it can be tried again.
    pub fn append(&mut self, piece: &[u8]) -> io::Result<()> {
        // Half a piece would trouble other readers. If the cut fails too, ours still know it as torn.
        self.file.write_all_at(piece, self.bytes).inspect_err(|_| drop(self.file.set_len(self.bytes)))?;
        self.bytes += piece.len() as u64;
        Ok(())
    }
}

/// The next version of a file. Readers see the old one until it is installed.
pub(crate) struct Replacement {
    pub file: File,
    draft: PathBuf,
    target: PathBuf,
}

impl Replacement {
    /// Returns once `content` is on the disk.
    pub fn prepare(target: PathBuf, content: &[u8]) -> io::Result<Self> {
        let draft = target.with_extension("draft");
        let mut file = create(&draft)?;
        let written = file.write_all(content).and_then(|()| file.sync_data());
        written.inspect_err(|_| drop(fs::remove_file(&draft)))?;
        Ok(Self { file, draft, target })
    }

    pub fn install(self) -> io::Result<File> {
        fs::rename(self.draft, self.target)?;
        Ok(self.file)
    }
}

/// Makes the names in a folder outlast a power cut, on the file systems that can.
pub(crate) fn sync_folder(path: &Path) -> io::Result<()> {
    match File::open(path)?.sync_all() {
        Err(error) if matches!(error.kind(), io::ErrorKind::InvalidInput | io::ErrorKind::Unsupported) => {
            Ok(())
        }
        synced => synced,
    }
}

/// The error for a record that does not hold what it should.
pub(crate) fn damaged(cause: impl std::fmt::Display) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("the record is damaged: {cause}"))
}

/// Whether `error` says that the disk, or the user's share of it, is full.
pub(crate) fn is_full(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
}

pub(crate) struct Space {
    pub free: u64,
    pub total: u64,
}

/// Of the file system that holds `path`, if it tells.
pub(crate) fn space(path: &Path) -> Option<Space> {
    let found = rustix::fs::statvfs(path).ok().filter(|found| found.f_blocks > 0)?;
    let bytes = |blocks: u64| blocks.saturating_mul(found.f_frsize);
    Some(Space { free: bytes(found.f_bavail), total: bytes(found.f_blocks) })
}
