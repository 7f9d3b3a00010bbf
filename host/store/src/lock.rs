//! Whoever changes a run holds its lock. Readers only look at it.

use std::fs::{File, TryLockError};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use crate::files;

/// A reader's look takes an instant, but a busy machine may stop it in the middle.
const PATIENCE: (u32, Duration) = (1000, Duration::from_millis(5));

pub(crate) struct Lock(File);

impl Lock {
    /// `None` if another holds it.
    pub fn take(folder: &Path) -> io::Result<Option<Self>> {
        let mut options = File::options();
        let file =
            options.write(true).create(true).truncate(false).mode(0o600).open(folder.join(files::LOCK))?;
        for _ in 0..PATIENCE.0 {
            match file.try_lock() {
                Ok(()) => return Ok(Some(Self(file))),
                Err(TryLockError::Error(error)) => return Err(error),
                Err(TryLockError::WouldBlock) if Self::is_held(folder) => break,
                Err(TryLockError::WouldBlock) => std::thread::sleep(PATIENCE.1),
            }
        }
        Ok(None)
    }

    pub fn is_held(folder: &Path) -> bool {
        let Ok(probe) = File::open(folder.join(files::LOCK)).map(Self) else { return false };
        matches!(probe.0.try_lock_shared(), Err(TryLockError::WouldBlock))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while a child that has yet to exec shares the descriptor.
        let _ = self.0.unlock();
    }
}
