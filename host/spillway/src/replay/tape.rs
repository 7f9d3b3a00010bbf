//! Sorted entries in a temporary file, and the merging of several such stretches.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use zstd::bulk::{Compressor, Decompressor};

use super::entry::{Entry, Key};

/// It is read once and soon, so speed counts for more than size.
const ZSTD_LEVEL: i32 = -30;

/// A stretch of a file that holds entries in order, as compressed blocks.
#[derive(Clone)]
pub(super) struct Tape {
    file: Arc<File>,
    start: u64,
    end: u64,
    pub first: Key,
    pub last: Key,
}

impl Tape {
    /// Takes in `next`, if that follows it both in the file and in order.
    pub fn extend(&mut self, next: &Self) -> bool {
        let follows =
            Arc::ptr_eq(&self.file, &next.file) && self.end == next.start && self.last <= next.first;
        if follows {
            (self.end, self.last) = (next.end, next.last);
        }
        follows
    }
}

/// Writes one tape after another to a file that has no name, and so is gone with the process.
pub(super) struct TapeWriter {
    file: Arc<File>,
    end: u64,
    block_bytes: usize,
    block: Vec<u8>,
    packed: Vec<u8>,
    compressor: Compressor<'static>,
    open: Option<Tape>,
}

impl TapeWriter {
    pub fn new(folder: &Path, block_bytes: usize) -> io::Result<Self> {
        let (file, compressor) = (Arc::new(tempfile::tempfile_in(folder)?), Compressor::new(ZSTD_LEVEL)?);
        Ok(Self { file, end: 0, block_bytes, block: Vec::new(), packed: Vec::new(), compressor, open: None })
    }

    #[inline]
    pub fn push(&mut self, key: Key, entry: Entry) -> io::Result<()> {
        let begin =
            || Tape { file: self.file.clone(), start: self.end, end: self.end, first: key, last: key };
        self.open.get_or_insert_with(begin).last = key;
        self.block.extend_from_slice(entry.bytes());
        if self.block.len() >= self.block_bytes { self.write_block() } else { Ok(()) }
    }

    /// Ends the tape, if anything was pushed to it.
    pub fn cut(&mut self) -> io::Result<Option<Tape>> {
        if !self.block.is_empty() {
            self.write_block()?;
        }
        Ok(self.open.take().map(|tape| Tape { end: self.end, ..tape }))
    }

    fn write_block(&mut self) -> io::Result<()> {
        self.packed.clear();
        self.packed.reserve(zstd::zstd_safe::compress_bound(self.block.len()));
        self.compressor.compress_to_buffer(&self.block, &mut self.packed)?;
        let lengths = [self.packed.len(), self.block.len()].map(|length| (length as u64).to_le_bytes());
        for bytes in [lengths.as_flattened(), &self.packed] {
            self.file.write_all_at(bytes, self.end)?;
            self.end += bytes.len() as u64;
        }
        self.block.clear();
        Ok(())
    }
}

/// The entries of several tapes in order. A tape takes memory only from its first entry to its last.
pub(super) struct Merge {
    /// The one that starts first is last.
    waiting: Vec<Tape>,
    /// The one with the next entry is first.
    open: Vec<Playing>,
    packed: Vec<u8>,
    decompressor: Decompressor<'static>,
}

struct Playing {
    /// What follows the block.
    rest: Tape,
    block: Vec<u8>,
    position: usize,
    key: Key,
}

impl Merge {
    pub fn new(mut waiting: Vec<Tape>) -> io::Result<Self> {
        waiting.sort_by_key(|tape| std::cmp::Reverse(tape.first));
        let mut merge =
            Self { waiting, open: Vec::new(), packed: Vec::new(), decompressor: Decompressor::new()? };
        merge.find_next()?;
        Ok(merge)
    }

    #[inline]
    pub fn peek(&self) -> Option<Entry<'_>> {
        self.open.first().map(|playing| Entry::first_of(&playing.block[playing.position..]))
    }

    /// Moves past the entry that [`Self::peek`] shows.
    #[inline]
    pub fn advance(&mut self) -> io::Result<()> {
        self.open[0].position += self.peek().map_or(0, |entry| entry.bytes().len());
        self.move_on()?;
        self.find_next()
    }

    /// Brings the first open tape to an entry, or closes it.
    #[inline]
    fn move_on(&mut self) -> io::Result<()> {
        let Playing { rest, block, position, key } = &mut self.open[0];
        if *position == block.len() {
            if rest.start == rest.end {
                self.open.swap_remove(0);
                return Ok(());
            }
            let mut lengths = [[0; 8]; 2];
            rest.file.read_exact_at(lengths.as_flattened_mut(), rest.start)?;
            let [packed_bytes, block_bytes] = lengths.map(u64::from_le_bytes);
            self.packed.resize(packed_bytes as usize, 0);
            rest.file.read_exact_at(&mut self.packed, rest.start + 16)?;
            block.clear();
            block.reserve(block_bytes as usize);
            self.decompressor.decompress_to_buffer(&self.packed, block)?;
            (rest.start, *position) = (rest.start + 16 + packed_bytes, 0);
        }
        *key = Entry::first_of(&block[*position..]).head().key();
        Ok(())
    }

    #[inline]
    fn find_next(&mut self) -> io::Result<()> {
        if let Some(least) = (0..self.open.len()).min_by_key(|&at| self.open[at].key).filter(|&at| at > 0) {
            self.open.swap(0, least);
        }
        let is_next = |tape: &mut Tape| self.open.first().is_none_or(|playing| tape.first < playing.key);
        if let Some(rest) = self.waiting.pop_if(is_next) {
            self.open.insert(0, Playing { key: rest.first, rest, block: Vec::new(), position: 0 });
            self.move_on()?;
        }
        Ok(())
    }
}

/// The most tapes that a [`Merge`] of these would have open at once.
pub(super) fn overlap(tapes: &[Tape]) -> usize {
    let mut edges: Vec<_> = tapes.iter().flat_map(|tape| [(tape.first, false), (tape.last, true)]).collect();
    edges.sort_unstable();
    let depths = edges.into_iter().scan(0, |depth, (_, is_end)| {
        *depth = if is_end { *depth - 1 } else { *depth + 1 };
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}
