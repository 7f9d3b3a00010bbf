//! A file that appears whole or not at all.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::{Builder, TempPath};

/// A file being written, which only its owner can read. Dropping it leaves an earlier file of its name as it was.
pub struct Output {
    file: File,
    /// The draft, and the name that it is to get.
    renaming: Option<(TempPath, PathBuf)>,
}

impl Output {
    /// Starts the file `path`. A device, a pipe or an open descriptor is written as it is.
    pub fn create(path: &Path) -> io::Result<Self> {
        let is_descriptor = ["/dev/stdout", "/dev/stderr", "/dev/fd"].iter().any(|it| path.starts_with(it));
        if is_descriptor || fs::metadata(path).is_ok_and(|found| !found.is_file()) {
            return Ok(Self { file: File::options().append(true).open(path)?, renaming: None });
        }
        // A link stays a link.
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let folder = path.parent().unwrap_or(&path);
        // Asked first, because the draft's error would name the draft.
        fs::metadata(folder)?;
        let (file, draft) =
            Builder::new().prefix(".spillway-").suffix(".partial").tempfile_in(folder)?.into_parts();
        Ok(Self { file, renaming: Some((draft, path)) })
    }

    /// Where to write.
    pub fn file(&self) -> &File {
        &self.file
    }

    /// Gives the file its name, once it is on the disk.
    pub fn finish(self) -> io::Result<()> {
        let Some((draft, path)) = self.renaming else { return Ok(()) };
        self.file.sync_data()?;
        Ok(draft.persist(path)?)
    }
}
