//! The two threads of a live run.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};

use super::record::Record;
use super::scribe::Scribe;

pub(super) struct Threads {
    writer: JoinHandle<()>,
    syncer: JoinHandle<()>,
    /// Dropping it stops the syncer.
    keep_syncing: mpsc::Sender<()>,
}

impl Threads {
    pub fn start(record: &Arc<Record>) -> io::Result<Self> {
        let (keep_syncing, stop) = mpsc::channel();
        let syncer = spawn("store-sync", record.clone(), move |record| {
            while stop.recv_timeout(record.limits.sync_interval) == Err(RecvTimeoutError::Timeout) {
                record.unless_full(|| record.checkpoint())?;
                record.sync()?;
            }
            Ok(())
        })?;
        let writer = spawn("store-write", record.clone(), |record| Scribe::run(record))?;
        Ok(Self { writer, syncer, keep_syncing })
    }

    pub fn stop(self, record: &Record) {
        drop(self.keep_syncing);
        record.queue.close();
        for thread in [self.writer, self.syncer] {
            thread.join().expect("a panic is caught inside the thread");
        }
    }
}

/// Whatever ends `work` early fails the record, so that nobody waits for a thread that is gone.
fn spawn(
    name: &str,
    record: Arc<Record>,
    work: impl FnOnce(&Record) -> io::Result<()> + Send + 'static,
) -> io::Result<JoinHandle<()>> {
    thread::Builder::new().name(name.to_owned()).spawn(move || {
        let ended = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| work(&record)));
        if let Err(error) = ended.unwrap_or_else(|_| Err(io::Error::other("its writer panicked"))) {
            record.fail(&error);
        }
    })
}
