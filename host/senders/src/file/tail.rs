//! Keeps the end of a file whole, although `kill -9` can cut a write short.
//!
//! Before each write, a hidden file beside it notes where the write goes and a little of what it holds. Writers
//! take turns by locking that note, and the next one removes the half item that a dead one left.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufReader, ErrorKind, Read, Seek, SeekFrom};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use crate::Framing;

/// A killed write ends at a multiple of this, so that is where another program's bytes would begin.
const PAGE_BYTES: u64 = 4096;
const SAMPLE_BYTES: usize = 16;

/// One writer's hold on the end of a regular file.
pub(crate) struct Tail {
    /// Open to read and to cut.
    file: File,
    framing: Framing,
    note_path: PathBuf,
    note: File,
    /// The file's size after this writer's last write.
    end: Option<u64>,
}

impl Tail {
    /// Fails without the right to read the file, or to create and lock another beside it.
    pub fn open(path: &Path, framing: Framing) -> io::Result<Self> {
        let path = path.canonicalize()?;
        let name = [".".as_ref(), path.file_name().unwrap_or_default(), ".spillway".as_ref()];
        let note_path = path.with_file_name(OsString::from_iter(name));
        let file = File::options().read(true).write(true).open(path)?;
        let note = open_note(&note_path, &file)?;
        note.lock().and_then(|()| note.unlock())?;
        Ok(Self { note, file, framing, note_path, end: None })
    }

    /// Runs `write`, which appends `bytes`, once the file ends with a whole item and nobody else is writing.
    ///
    /// A `write` that fails has tidied up after itself, and has said which items stay.
    pub fn append<T, E>(
        &mut self,
        bytes: &[u8],
        write: impl FnOnce() -> Result<T, E>,
    ) -> io::Result<Result<T, E>> {
        self.in_turn(|tail| {
            let start = tail.mend()?;
            tail.note.write_all_at(&Intent::note(tail.framing, start, bytes), 0)?;
            tail.end = Some(start + bytes.len() as u64);
            Ok(write().inspect_err(|_| drop(tail.note.set_len(0))))
        })
    }

    /// Runs `prepare` likewise. It fails first if no frame that is appended could be read.
    pub fn begin(&mut self, prepare: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        self.in_turn(|tail| {
            tail.mend()?;
            prepare()?;
            tail.broken_frame()?.map_or(Ok(()), |start| {
                Err(io::Error::other(format!(
                    "it ends with an unfinished frame that Spillway did not leave; cut it to {start} bytes"
                )))
            })
        })
    }

    fn in_turn<T>(&mut self, work: impl FnOnce(&mut Self) -> io::Result<T>) -> io::Result<T> {
        self.note.lock()?;
        // A writer that finished has removed it.
        while self.note.metadata()?.nlink() == 0 {
            self.note = open_note(&self.note_path, &self.file)?;
            self.note.lock()?;
        }
        let result = work(self);
        // Closing it unlocks it too, and what `work` has written stays written.
        let _ = self.note.unlock();
        result
    }

    /// Cuts off the last item of a write that did not finish. Gives the file's size.
    fn mend(&self) -> io::Result<u64> {
        let size = self.file.metadata()?.len();
        if self.end == Some(size) {
            return Ok(size);
        }
        let is_unfinished = |intent: &Intent| size > intent.start && size - intent.start < intent.length;
        let Some(intent) = self.intent()?.filter(is_unfinished) else { return Ok(size) };
        let written = self.read(intent.start, size - intent.start)?;
        if !intent.begins_with(&written) {
            return Ok(size);
        }
        let whole = match self.framing {
            Framing::None => intent.start,
            Framing::Newline => intent.start + memchr::memrchr(b'\n', &written).map_or(0, |at| at as u64 + 1),
            Framing::LengthPrefix => self.end_of_frames(intent.start, size)?,
        };
        if whole < size {
            self.file.set_len(whole)?;
        }
        Ok(whole)
    }

    /// Where a length-prefixed frame begins that the file does not hold all of.
    fn broken_frame(&self) -> io::Result<Option<u64>> {
        let size = self.file.metadata()?.len();
        let is_framed = |intent: &Intent| self.framing == Framing::LengthPrefix && size > intent.start;
        let Some(intent) = self.intent()?.filter(is_framed) else { return Ok(None) };
        let head =
            self.read(intent.start, intent.length.min(size - intent.start).min(SAMPLE_BYTES as u64))?;
        if !intent.begins_with(&head) {
            return Ok(None);
        }
        Ok(Some(self.end_of_frames(intent.start, size)?).filter(|&end| end < size))
    }

    /// Follows length prefixes from `start` for as long as their frames end within `size`.
    fn end_of_frames(&self, start: u64, size: u64) -> io::Result<u64> {
        let (mut frames, mut end, mut prefix) = (BufReader::new(&self.file), start, [0; size_of::<u32>()]);
        frames.seek(SeekFrom::Start(start))?;
        while let Some(room) = (size - end).checked_sub(prefix.len() as u64) {
            frames.read_exact(&mut prefix)?;
            let length = u32::from_be_bytes(prefix);
            if u64::from(length) > room {
                break;
            }
            frames.seek_relative(length.into())?;
            end += prefix.len() as u64 + u64::from(length);
        }
        Ok(end)
    }

    fn read(&self, start: u64, length: u64) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; usize::try_from(length).map_err(|_| ErrorKind::OutOfMemory)?];
        self.file.read_exact_at(&mut bytes, start).map(|()| bytes)
    }

    /// The last write that anybody began, if it had this framing.
    fn intent(&self) -> io::Result<Option<Intent>> {
        let (mut note, mut bytes) = (&self.note, Vec::new());
        note.rewind()?;
        note.read_to_end(&mut bytes)?;
        Ok(Intent::parse(self.framing, &bytes))
    }
}

impl Drop for Tail {
    /// Whoever holds the lock instead is alive, and removes the note later.
    fn drop(&mut self) {
        let is_mine = self.note.try_lock().is_ok() && self.note.metadata().is_ok_and(|note| note.nlink() > 0);
        if is_mine && self.mend().is_ok() && matches!(self.broken_frame(), Ok(None)) {
            let _ = fs::remove_file(&self.note_path);
        }
    }
}

/// It holds pieces of the file, so it is no more open to others than the file is.
fn open_note(path: &Path, file: &File) -> io::Result<File> {
    let mode = file.metadata()?.mode() & 0o666;
    File::options().read(true).write(true).create(true).mode(mode).custom_flags(libc::O_NOFOLLOW).open(path)
}

/// A write that was about to be made.
struct Intent {
    start: u64,
    length: u64,
    samples: Vec<u8>,
}

impl Intent {
    fn note(framing: Framing, start: u64, bytes: &[u8]) -> Vec<u8> {
        let mut note = vec![framing as u8];
        note.extend([start, bytes.len() as u64].map(u64::to_le_bytes).as_flattened());
        for sample in samples(start, bytes) {
            note.extend(sample);
            note.resize(note.len() + SAMPLE_BYTES - sample.len(), 0);
        }
        note
    }

    fn parse(framing: Framing, note: &[u8]) -> Option<Self> {
        let (start, rest) = note.strip_prefix(&[framing as u8])?.split_first_chunk()?;
        let (length, samples) = rest.split_first_chunk()?;
        let [start, length] = [*start, *length].map(u64::from_le_bytes);
        Some(Self { start, length, samples: samples.to_vec() })
    }

    fn begins_with(&self, bytes: &[u8]) -> bool {
        let mut noted = self.samples.chunks(SAMPLE_BYTES);
        samples(self.start, bytes).all(|sample| noted.next().is_some_and(|noted| noted.starts_with(sample)))
    }
}

/// The first few of `bytes`, which lie at `start` in the file, and the first few on each further page.
fn samples(start: u64, bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let second = (PAGE_BYTES - start % PAGE_BYTES) as usize;
    let offsets = std::iter::once(0).chain((second..bytes.len()).step_by(PAGE_BYTES as usize));
    offsets.map(|offset| &bytes[offset..bytes.len().min(offset + SAMPLE_BYTES)])
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use spillway_core::{Batch, BodyKind};

    use super::*;
    use crate::framing::Framer;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn the_next_writer_removes_half_an_item_and_nothing_of_anybody_else(
            before in 0..5000usize,
            sizes in prop::collection::vec(0..3000usize, 1..8),
            framing in prop::sample::select(&[Framing::Newline, Framing::LengthPrefix]),
            pages in 0..5usize,
            stranger in prop::option::of("[A-Z]{1,40}"),
        ) {
            let folder = tempfile::tempdir().unwrap();
            let (path, mut expected) = (folder.path().join("out"), vec![b'#'; before]);
            fs::write(&path, &expected).unwrap();
            let mut file = File::options().append(true).open(&path).unwrap();
            let batch = Batch::new(BodyKind::Bytes, sizes.iter().map(|&size| Some(vec![b'a'; size])).collect());
            let mut framer = Framer::new(framing);
            let frames = framer.frame(&batch);
            let cut = (pages * PAGE_BYTES as usize).saturating_sub(before).min(frames.bytes.len());

            let [mut killed, mut next] = [(); 2].map(|()| Tail::open(&path, framing).unwrap());
            killed.append(frames.bytes, || file.write_all(&frames.bytes[..cut])).unwrap().unwrap();
            let stranger = stranger.unwrap_or_default();
            file.write_all(stranger.as_bytes()).unwrap();
            next.append(b"next", || file.write_all(b"next")).unwrap().unwrap();

            let kept = if stranger.is_empty() { cut - frames.torn_bytes(cut) } else { cut };
            expected.extend([&frames.bytes[..kept], stranger.as_bytes(), b"next"].concat());
            prop_assert!(fs::read(&path).unwrap() == expected);
        }
    }
}
