//! Stops admissions while the disk still has room for the outcomes of all that was admitted.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use rustix::fs::{FallocateFlags, fallocate};
use spillway_core::{Error, Result};

use crate::files;

/// About what a row takes on the disk without its body and metadata.
pub(super) const LEAN_ROW_BYTES: u64 = 16;
/// The reserve is a sixteenth of the file system, within these bounds.
const RESERVE_BYTES: (u64, u64) = (128 << 10, 32 << 20);
/// Each ballast takes a thirty-second of the free space, up to this.
const MAX_BALLAST_BYTES: u64 = 2 << 20;
/// A smaller batch is mostly its header, and says little of its rows.
const MIN_MEASURED_BYTES: u64 = 16 << 10;

pub(super) struct Room {
    folder: PathBuf,
    max_bytes: u64,
    reserve: u64,
    free: AtomicU64,
    /// Deliveries that are admitted, and whose outcomes are yet to be written.
    booked: AtomicU64,
    /// What one took on the disk lately, or 0.
    measured: AtomicU64,
    /// Space that is held back for when something else fills the disk: for outcomes, then for the summary.
    ballast: [Option<File>; 2],
    is_overrun: AtomicBool,
    stop: OnceLock<Error>,
}

impl Room {
    pub fn new(folder: &Path, max_bytes: Option<u64>) -> Self {
        let space = files::space(folder);
        let ballast_bytes = space.as_ref().map_or(0, |space| (space.free / 32).min(MAX_BALLAST_BYTES));
        let room = Self {
            folder: folder.to_owned(),
            max_bytes: max_bytes.unwrap_or(u64::MAX),
            reserve: space.map_or(0, |space| (space.total / 16).clamp(RESERVE_BYTES.0, RESERVE_BYTES.1)),
            free: AtomicU64::new(u64::MAX),
            booked: AtomicU64::new(0),
            measured: AtomicU64::new(0),
            // Not every file system can hold space back, and a run does not depend on it.
            ballast: [(); 2].map(|()| ballast(folder, ballast_bytes).ok()),
            is_overrun: AtomicBool::new(false),
            stop: OnceLock::new(),
        };
        room.look();
        room
    }

    /// Makes sure of room for `count` more rows. Until rows have been measured, each counts as `guess` bytes.
    pub fn book(&self, count: u64, guess: u64) -> Result<()> {
        if let Some(stop) = self.stop.get() {
            return Err(stop.clone());
        }
        let row_bytes = Some(self.measured.load(Relaxed)).filter(|&bytes| bytes > 0).unwrap_or(guess);
        let booked = self.booked.fetch_add(count, Relaxed) + count;
        let needed = self.reserve + booked.saturating_mul(row_bytes).min(self.max_bytes);
        if needed <= self.free.load(Relaxed) || needed <= self.look() {
            return Ok(());
        }
        self.unbook(count);
        Err(Error::new(format_args!(
            "the disk of {} is nearly full: {} kB are free, and the record needs {} kB to go on; make room, then resume the run",
            self.folder.display(),
            self.free.load(Relaxed) / 1000,
            needed.div_ceil(1000),
        )))
    }

    /// Says that the outcomes of `count` booked deliveries were written, in `bytes` of rows.
    pub fn spend(&self, count: u64, bytes: u64) {
        if bytes >= MIN_MEASURED_BYTES && count > 0 {
            self.measured.store((bytes + bytes / 4).div_ceil(count), Relaxed);
        }
        // Between two looks, this keeps the free space from seeming larger than it is.
        self.free.update(Relaxed, Relaxed, |free| free.saturating_sub(bytes));
        self.unbook(count);
    }

    /// Asks the file system for its free space.
    pub fn look(&self) -> u64 {
        let free = files::space(&self.folder).map_or(u64::MAX, |space| space.free);
        self.free.store(free, Relaxed);
        free
    }

    /// Refuses every later admission.
    pub fn stop(&self, reason: impl std::fmt::Display) {
        self.stop.get_or_init(|| Error::new(reason));
    }

    /// Whether a write has found the disk full.
    pub fn is_overrun(&self) -> bool {
        self.is_overrun.load(Relaxed)
    }

    /// If `write` finds the disk full, stops admissions, gives up the first ballast and tries once more.
    pub fn retry<T>(&self, mut write: impl FnMut() -> io::Result<T>) -> io::Result<T> {
        match write() {
            Err(error) if files::is_full(&error) => {
                self.is_overrun.store(true, Relaxed);
                self.stop(format_args!(
                    "the disk of {} is full; make room, then resume the run",
                    self.folder.display()
                ));
                self.release(1);
                write()
            }
            written => written,
        }
    }

    /// Gives up all ballast, for the last writes.
    pub fn release_all(&self) {
        self.release(self.ballast.len());
    }

    fn release(&self, count: usize) {
        self.ballast[..count].iter().flatten().for_each(|file| drop(file.set_len(0)));
    }

    fn unbook(&self, count: u64) {
        self.booked.update(Relaxed, Relaxed, |booked| booked.saturating_sub(count));
    }
}

/// A file with no name, so that its space is free again however the process ends.
fn ballast(folder: &Path, bytes: u64) -> io::Result<File> {
    let path = folder.join("ballast.draft");
    let file = files::create(&path)?;
    fs::remove_file(path)?;
    fallocate(&file, FallocateFlags::empty(), 0, bytes)?;
    Ok(file)
}
