//! Tells, in a few milliseconds, whether files are the ones that an earlier run read.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use spillway_core::stage::Repeats;
use xxhash_rust::xxh3::Xxh3;

use super::unpack::READ_BYTES;

/// How much is read of files that are known by their whole content.
const WHOLE_BYTES: u64 = 32 << 20;
/// Opening a file takes as long as reading this much.
const OPENING_BYTES: u64 = 32 << 10;
/// How many of the other files are sampled, since a build tool may give every file one time.
const SAMPLED_FILES: u32 = 4;
const SAMPLES: u64 = 8;
const SAMPLE_BYTES: u64 = 4 << 10;

/// When a file was last written to.
pub(crate) fn modified(file: &Metadata) -> String {
    format!("{}.{:09}", file.mtime(), file.mtime_nsec())
}

/// A digest of files in order. Those that fit a budget count by content, and the rest by modification time.
pub(crate) struct Fingerprint {
    digest: Xxh3,
    whole_bytes: u64,
    sampled_files: u32,
    buffer: Vec<u8>,
}

impl Fingerprint {
    pub fn new() -> Self {
        let buffer = vec![0; READ_BYTES];
        Self { digest: Xxh3::new(), whole_bytes: WHOLE_BYTES, sampled_files: SAMPLED_FILES, buffer }
    }

    pub fn add(&mut self, value: impl AsRef<[u8]>) {
        self.digest.update(&(value.as_ref().len() as u64).to_le_bytes());
        self.digest.update(value.as_ref());
    }

    /// `time` is from [`modified`].
    pub fn add_file(&mut self, path: &Path, size: u64, time: &str) -> io::Result<()> {
        self.add(size.to_le_bytes());
        // A file that cannot be opened is for its reader to report, if it gets that far.
        if let Some(left) = self.whole_bytes.checked_sub(size.saturating_add(OPENING_BYTES))
            && let Ok(file) = File::open(path)
        {
            self.whole_bytes = left;
            return self.add_content(file.take(size));
        }
        self.add(time);
        if self.sampled_files > 0
            && let Ok(file) = File::open(path)
        {
            self.sampled_files -= 1;
            self.add_samples(&file, size)?;
        }
        Ok(())
    }

    pub fn finish(self) -> Repeats {
        Repeats::While(format!("{:032x}", self.digest.digest128()))
    }

    fn add_content(&mut self, mut content: impl Read) -> io::Result<()> {
        loop {
            match content.read(&mut self.buffer)? {
                0 => return Ok(()),
                len => self.digest.update(&self.buffer[..len]),
            }
        }
    }

    /// From the first bytes to the last.
    fn add_samples(&mut self, file: &File, size: u64) -> io::Result<()> {
        let len = SAMPLE_BYTES.min(size);
        let sample = &mut self.buffer[..len as usize];
        for position in 0..SAMPLES {
            file.read_exact_at(sample, (size - len).saturating_mul(position) / (SAMPLES - 1))?;
            self.digest.update(sample);
        }
        Ok(())
    }
}
