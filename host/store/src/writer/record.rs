//! What the ledgers and threads of a live run share.

use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use jiff::Timestamp;
use parking_lot::Mutex;
use spillway_core::record::Route;
use spillway_core::{Error, Result};

use super::Limits;
use super::queue::Queue;
use super::room::Room;
use crate::files::{self, Replacement};
use crate::journal::{Entry, Journal, State, Totals};

pub(super) struct Record {
    pub folder: PathBuf,
    pub limits: Limits,
    pub max_bytes: Option<u64>,
    pub queue: Queue,
    pub room: Room,
    journal: Mutex<LiveJournal>,
    /// The files written since the last sync, but for the journal.
    unsynced: Mutex<Vec<Arc<File>>>,
    /// Held during a checkpoint.
    checkpointing: Mutex<()>,
    failure: OnceLock<Error>,
}

struct LiveJournal {
    journal: Journal,
    /// False once the run is over, or a write may have left half a line.
    is_open: bool,
    is_synced: bool,
}

impl Record {
    pub fn new(folder: PathBuf, journal: Journal, limits: Limits, max_bytes: Option<u64>) -> Self {
        let journal = Mutex::new(LiveJournal { journal, is_open: true, is_synced: false });
        let (limits, (unsynced, checkpointing, failure)) = (limits.within(max_bytes), Default::default());
        let (queue, room) = (Queue::new(limits), Room::new(&folder, max_bytes));
        Self { folder, limits, max_bytes, queue, room, journal, unsynced, checkpointing, failure }
    }

    pub fn closed() -> Error {
        Error::new("the record of the run is closed")
    }

    /// The first failure, if there has been one.
    pub fn check(&self) -> Result<()> {
        self.failure.get().map_or(Ok(()), |failure| Err(failure.clone()))
    }

    /// Fails the record for good, and returns its first failure.
    pub fn fail(&self, error: &io::Error) -> Error {
        let failure = self.failure.get_or_init(|| {
            Error::new(format_args!("cannot write the record in {}: {error}", self.folder.display()))
        });
        self.queue.close();
        failure.clone()
    }

    pub fn guard<T>(&self, result: io::Result<T>) -> Result<T> {
        result.map_err(|error| self.fail(&error))
    }

    /// Returns the route's number.
    pub fn journal_route(&self, route: &Route) -> io::Result<usize> {
        self.append(Entry::Route(Box::new(Totals::new(route.clone(), now_ns())))).map(|routes| routes - 1)
    }

    /// Looks at what the journal adds up to.
    pub fn read<T>(&self, look: impl FnOnce(&State) -> T) -> T {
        look(self.journal.lock().journal.state())
    }

    pub fn journal_bytes(&self) -> u64 {
        self.journal.lock().journal.bytes()
    }

    /// Returns the number of routes so far.
    pub fn append(&self, entry: Entry) -> io::Result<usize> {
        let line = entry.to_line();
        let mut live = self.journal.lock();
        if !live.is_open {
            return Err(io::Error::other(Self::closed()));
        }
        live.is_synced = false;
        let written = self.room.retry(|| live.journal.write(&line));
        written.and_then(|()| live.journal.apply(entry)).inspect_err(|error| {
            live.is_open = false;
            // Before the lock is free, so that the failure on record is this one and not "closed".
            self.fail(error);
        })?;
        Ok(live.journal.state().routes.len())
    }

    /// Returns the journal's final size.
    pub fn close_journal(&self) -> u64 {
        let mut live = self.journal.lock();
        live.is_open = false;
        live.journal.bytes()
    }

    pub fn sync_later(&self, file: &Arc<File>) {
        let mut unsynced = self.unsynced.lock();
        if !unsynced.iter().any(|known| Arc::ptr_eq(known, file)) {
            unsynced.push(file.clone());
        }
    }

    /// Lets go of files that were removed, whose space is not free while they are open.
    pub fn forget_removed(&self) {
        self.unsynced.lock().retain(|file| !file.metadata().is_ok_and(|found| found.nlink() == 0));
    }

    /// Does work that the record can do without, and gives it up on a full disk.
    pub fn unless_full(&self, work: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        let mut work = Some(work);
        self.room.retry(|| work.take().map_or(Ok(()), |work| work()))
    }

    pub fn sync_journal(&self) -> io::Result<()> {
        // A checkpoint would move the last entries to a file that is not synced.
        let _no_checkpoint = self.checkpointing.lock();
        let file = self.journal.lock().journal.file();
        file.sync_data()
    }

    /// Puts everything that is written so far on the disk.
    pub fn sync(&self) -> io::Result<()> {
        let journal = {
            let mut live = self.journal.lock();
            (!std::mem::replace(&mut live.is_synced, true)).then(|| live.journal.file())
        };
        self.sync_rows()?;
        journal.map_or(Ok(()), |journal| journal.sync_data())
    }

    fn sync_rows(&self) -> io::Result<()> {
        let unsynced = std::mem::take(&mut *self.unsynced.lock());
        if unsynced.is_empty() {
            return Ok(());
        }
        unsynced.iter().try_for_each(|file| file.sync_data())?;
        self.folder.ancestors().take(2).try_for_each(files::sync_folder)
    }

    /// Replaces a journal that has grown long with what it adds up to.
    pub fn checkpoint(&self) -> io::Result<()> {
        let _only_one = self.checkpointing.lock();
        let Some(checkpoint) = self.journal.lock().journal.checkpoint(self.limits.journal_bytes) else {
            return Ok(());
        };
        // A checkpoint forgets which deliveries its rows stand for, so those rows must be safe first.
        self.sync_rows()?;
        let next = Replacement::prepare(self.folder.join(files::JOURNAL), &checkpoint.lines)?;
        let mut live = self.journal.lock();
        if live.is_open {
            live.is_synced = false;
            live.journal.replace(&checkpoint, next)?;
        }
        drop(live);
        files::sync_folder(&self.folder)
    }
}

pub(super) fn now_ns() -> u64 {
    Timestamp::now().as_nanosecond() as u64
}
