//! A local folder of change logs.

use std::fmt::{self, Display, Formatter};
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use spillway_core::Result;

use super::LogStore;
use crate::sources::location::resolve;
use crate::sources::unpack::unreadable;
use crate::sources::{Entries, Entry, Shelf};

/// The files directly in a folder.
pub struct LogFolder(pub PathBuf);

fn version(file: &Metadata) -> Option<String> {
    Some(format!("{} {} {}.{}", file.ino(), file.len(), file.mtime(), file.mtime_nsec()))
}

fn check_unchanged(entry: &Entry) -> io::Result<()> {
    match version(&fs::metadata(&entry.path)?) == entry.version {
        true => Ok(()),
        false => Err(io::Error::other("it has changed since it was listed")),
    }
}

impl Display for LogFolder {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.display().fmt(f)
    }
}

impl Shelf for LogFolder {
    fn list(&self) -> Result<Entries> {
        let describe = |found: io::Result<fs::DirEntry>| {
            let found = found?;
            // A file that its writer has just renamed is gone.
            let Ok(file) = fs::metadata(found.path()) else { return Ok(None) };
            let path = found.path().to_string_lossy().into_owned();
            let relative_start = path.len() - found.file_name().to_string_lossy().len();
            Ok(file.is_file().then(|| Entry {
                path,
                relative_start,
                size: file.len(),
                version: version(&file),
            }))
        };
        let entries =
            fs::read_dir(&self.0).and_then(|found| found.map(describe).collect::<io::Result<Vec<_>>>());
        Ok(Box::new(entries.map_err(|error| unreadable(self, error))?.into_iter().flatten().map(Ok)))
    }

    fn open(&self, entry: &Entry) -> io::Result<Box<dyn Read + Send>> {
        Ok(Box::new(File::open(&entry.path)?))
    }

    fn is_local(&self) -> bool {
        true
    }

    fn covers(&self, file: &Path) -> bool {
        resolve(file).parent() == Some(&resolve(&self.0))
    }
}

impl LogStore for LogFolder {
    fn remove(&self, entry: &Entry) -> io::Result<()> {
        check_unchanged(entry)?;
        fs::remove_file(&entry.path)
    }

    fn move_to(&self, entry: &Entry, folder: &str) -> io::Result<()> {
        check_unchanged(entry)?;
        fs::create_dir_all(folder)?;
        let target = Path::new(folder).join(entry.relative());
        // Claiming the name first keeps a file that is there from being replaced.
        let mut claimed = File::create_new(&target)
            .map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", target.display())))?;
        match fs::rename(&entry.path, &target) {
            Err(error) if error.kind() == ErrorKind::CrossesDevices => {
                io::copy(&mut File::open(&entry.path)?, &mut claimed)?;
                claimed.sync_all()?;
                self.remove(entry)
            }
            renamed => renamed.inspect_err(|_| drop(fs::remove_file(&target))),
        }
    }
}
