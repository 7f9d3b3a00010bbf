//! What a resume needs in order to send an item under the name that it had: a small file in the record.
//!
//! Its first slot counts connections. The others are a ring of the latest claims, each written before its upload.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;

/// Far more than can be in flight.
const RING_SLOTS: u64 = 1 << 16;
/// It divides a page, so a killed process writes all of a slot or none.
const SLOT_BYTES: usize = 32;

/// A delivery's place in the series.
#[derive(Debug, Clone, Copy)]
pub(super) struct Claim {
    pub place: u64,
    /// Of the body that it first had there. Clock fields differ after a resume.
    pub digest: u64,
}

pub(super) struct Notes(File);

/// What was noted before the resume.
#[derive(Default)]
pub(super) struct Noted {
    pub connections: u64,
    /// By delivery ID, in the order of the series.
    pub claims: Vec<(u128, Claim)>,
}

impl Notes {
    /// Also gives what they hold, unless they are new.
    pub fn open(path: &Path) -> io::Result<(Self, Option<Noted>)> {
        let mut file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        let words = |slot: &[u8; SLOT_BYTES]| -> [u64; 4] {
            std::array::from_fn(|at| u64::from_le_bytes(slot.as_chunks().0[at]))
        };
        let mut slots = bytes.as_chunks().0.iter().map(words);
        let noted = slots.next().map(|[connections, ..]| {
            let claim = |[high, low, place, digest]: [u64; 4]| {
                (u128::from(high) << 64 | u128::from(low), Claim { place, digest })
            };
            let mut claims: Vec<_> = slots.filter(|slot| *slot != [0; 4]).map(claim).collect();
            claims.sort_unstable_by_key(|(_, claim)| claim.place);
            Noted { connections, claims }
        });
        Ok((Self(file), noted))
    }

    pub fn count_connections(&self, count: u64) -> io::Result<()> {
        self.write(0, [count, 0, 0, 0])
    }

    pub fn claim(&self, delivery_id: u128, Claim { place, digest }: Claim) -> io::Result<()> {
        self.write(1 + place % RING_SLOTS, [(delivery_id >> 64) as u64, delivery_id as u64, place, digest])
    }

    fn write(&self, slot: u64, words: [u64; 4]) -> io::Result<()> {
        self.0.write_all_at(words.map(u64::to_le_bytes).as_flattened(), slot * SLOT_BYTES as u64)
    }
}
