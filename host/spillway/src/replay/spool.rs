//! Sorts each publisher's entries on disk, in bounded memory.
//!
//! Rows are nearly in order already, so their tapes hardly overlap and one pass is nearly always enough.

use std::io;
use std::path::{Path, PathBuf};

use super::entry::{Entry, Head, Key};
use super::tape::{self, Merge, Tape, TapeWriter};

#[derive(Clone, Copy)]
pub(super) struct Limits {
    /// For the unwritten entries of all lanes.
    pub memory_bytes: usize,
    pub block_bytes: usize,
    /// The most tapes that are read at once.
    pub fan_in: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { memory_bytes: 4 << 20, block_bytes: 64 << 10, fan_in: 8 }
    }
}

pub(super) struct Spool {
    folder: PathBuf,
    limits: Limits,
    writer: TapeWriter,
    lanes: Vec<Lane>,
    held_bytes: usize,
}

#[derive(Default)]
struct Lane {
    entries: Vec<u8>,
    starts: Vec<(Key, usize)>,
    tapes: Vec<Tape>,
}

impl Spool {
    pub fn new(folder: &Path, lanes: usize, limits: Limits) -> io::Result<Self> {
        let (writer, lanes) =
            (TapeWriter::new(folder, limits.block_bytes)?, (0..lanes).map(|_| Lane::default()));
        Ok(Self { folder: folder.to_owned(), limits, writer, lanes: lanes.collect(), held_bytes: 0 })
    }

    #[inline]
    pub fn push<'a>(
        &mut self,
        lane: usize,
        head: Head,
        body: &[u8],
        fields: impl Iterator<Item = (u32, &'a [u8])>,
    ) -> io::Result<()> {
        let Lane { entries, starts, .. } = &mut self.lanes[lane];
        let start = entries.len();
        starts.push((head.key(), start));
        head.write(entries, body, fields);
        self.held_bytes += entries.len() - start;
        if self.held_bytes > self.limits.memory_bytes { self.write_fullest() } else { Ok(()) }
    }

    /// The tapes of each lane, of which no more than the fan-in overlap.
    pub fn finish(mut self) -> io::Result<Vec<Vec<Tape>>> {
        while self.held_bytes > 0 {
            self.write_fullest()?;
        }
        let lanes = std::mem::take(&mut self.lanes);
        lanes.into_iter().map(|lane| self.thin_out(lane.tapes)).collect()
    }

    fn write_fullest(&mut self) -> io::Result<()> {
        self.lanes.iter_mut().for_each(Lane::release_spare_memory);
        let fullest = self.lanes.iter_mut().max_by_key(|lane| lane.entries.len());
        let Lane { entries, starts, tapes } = fullest.expect("something is held");
        starts.sort();
        starts
            .drain(..)
            .try_for_each(|(key, start)| self.writer.push(key, Entry::first_of(&entries[start..])))?;
        self.held_bytes -= entries.len();
        entries.clear();
        if let Some(tape) = self.writer.cut()?
            && !tapes.last_mut().is_some_and(|last| last.extend(&tape))
        {
            tapes.push(tape);
        }
        Ok(())
    }

    fn thin_out(&self, mut tapes: Vec<Tape>) -> io::Result<Vec<Tape>> {
        while tape::overlap(&tapes) > self.limits.fan_in {
            let (mut writer, mut merged) =
                (TapeWriter::new(&self.folder, self.limits.block_bytes)?, Vec::new());
            tapes.sort_by_key(|tape| tape.first);
            for group in tapes.chunks(self.limits.fan_in) {
                let mut merge = Merge::new(group.to_vec())?;
                while let Some(entry) = merge.peek() {
                    writer.push(entry.head().key(), entry)?;
                    merge.advance()?;
                }
                merged.extend(writer.cut()?);
            }
            tapes = merged;
        }
        Ok(tapes)
    }
}

impl Lane {
    /// A lane that was once the fullest must not keep that room for good.
    fn release_spare_memory(&mut self) {
        self.entries.shrink_to(self.entries.len() * 4);
        self.starts.shrink_to(self.starts.len() * 4);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use spillway_core::{BodyKind, ItemId};

    use super::*;

    type Values = (Vec<u8>, Vec<(u32, Vec<u8>)>);

    fn head() -> impl Strategy<Value = Head> {
        let kind = prop::option::of(prop_oneof![Just(BodyKind::Json), Just(BodyKind::Bytes)]);
        ((0..3u64, 0..3u32, 0..40u64, any::<u32>()), prop::option::of(0..u64::MAX), any::<u32>(), kind)
            .prop_map(|(id, due_ns, way, kind)| Head { id: ItemId::from(id), rank: 0, due_ns, way, kind })
    }

    fn values() -> impl Strategy<Value = Values> {
        let bytes = || prop::collection::vec(any::<u8>(), 0..40);
        (bytes(), prop::collection::vec((any::<u32>(), bytes()), 0..3))
    }

    fn read(tapes: Vec<Tape>) -> Vec<(Head, Values)> {
        let (mut merge, mut all) = (Merge::new(tapes).unwrap(), Vec::new());
        while let Some(entry) = merge.peek() {
            let (body, fields) = entry.values();
            all.push((
                entry.head(),
                (body.to_vec(), fields.map(|(number, value)| (number, value.to_vec())).collect()),
            ));
            merge.advance().unwrap();
        }
        all
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..ProptestConfig::default() })]

        #[test]
        fn each_lane_gives_back_its_entries_in_order_from_few_tapes_at_a_time(
            mut entries in prop::collection::vec((0..3usize, head(), values()), 0..300),
            is_in_order in any::<bool>(),
            memory_bytes in 1..3000usize,
            block_bytes in 1..500usize,
            fan_in in 2..5usize,
        ) {
            entries.iter_mut().zip(0..).for_each(|((_, head, _), rank)| head.rank = rank);
            let mut sorted = entries.clone();
            sorted.sort_by_key(|(_, head, _)| head.key());
            let limits = Limits { memory_bytes, block_bytes, fan_in };
            let mut spool = Spool::new(&std::env::temp_dir(), 3, limits).unwrap();
            for (lane, head, (body, fields)) in if is_in_order { &sorted } else { &entries } {
                spool.push(*lane, *head, body, fields.iter().map(|(number, value)| (*number, &**value))).unwrap();
                prop_assert!(spool.held_bytes <= memory_bytes + 200);
            }
            for (lane, tapes) in spool.finish().unwrap().into_iter().enumerate() {
                prop_assert!(tape::overlap(&tapes) <= fan_in);
                let own = sorted.iter().filter(|entry| entry.0 == lane).map(|(_, head, values)| (*head, values.clone()));
                prop_assert_eq!(read(tapes), Vec::from_iter(own));
            }
        }
    }
}
