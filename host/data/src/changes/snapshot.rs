//! Compares this run's rows with the last run's, as a merge of two sorted files.
//!
//! An entry is a key, a zero byte and the row's hash. No key holds a zero byte, so entries sort as their keys do.

use std::cmp::Ordering;

use spillway_core::{Error, Result};
use xxhash_rust::xxh3::xxh3_128;

use super::Captured;
use super::records::{RecordReader, RecordWriter, Sorted, Sorter};
use super::state::{Draft, Entries, Hold};

const HASH_BYTES: usize = 16;
/// In place of a hash: a change to this key may or may not have been delivered. It equals no row's.
pub(super) const UNSETTLED: [u8; HASH_BYTES] = [0; HASH_BYTES];

pub(super) fn hash(row: &[u8]) -> [u8; HASH_BYTES] {
    xxh3_128(row).max(1).to_le_bytes()
}

/// Turns a key into what [`compare`] takes: its entry, and then the row's number.
pub(super) fn complete(key: &mut Vec<u8>, row: &[u8], number: u64) {
    key.push(0);
    key.extend_from_slice(&hash(row));
    key.extend_from_slice(&number.to_be_bytes());
}

/// The key with its zero byte, and the hash.
fn split(entry: &[u8]) -> (&[u8], &[u8]) {
    entry.split_at(entry.len().saturating_sub(HASH_BYTES))
}

pub(super) struct Difference {
    /// The state while the changes are on their way: every changed key is [`UNSETTLED`].
    pub journal: Draft,
    /// The state once they are delivered.
    pub settled: Draft,
    /// The numbers of the new and changed rows, big-endian.
    pub upserts: Sorted,
    /// The keys that are gone.
    pub deletes: RecordReader,
    /// Something has changed, whether or not it is captured.
    pub differs: bool,
    pub delete_count: u64,
    /// The keys in the old snapshot.
    pub known: u64,
}

pub(super) fn compare(
    hold: &Hold,
    mut rows: Sorted,
    mut stored: Option<Entries>,
    capture: &[Captured],
) -> Result<Difference> {
    let (io, scratch) = (|error| hold.state.trouble(error), hold.scratch());
    let (mut journal, mut settled) = (hold.draft("journal").map_err(io)?, hold.draft("next").map_err(io)?);
    let (mut upserts, mut deletes) = (Sorter::new(&scratch), RecordWriter::scratch(&scratch).map_err(io)?);
    let mut next_old = |entry: &mut Vec<u8>| stored.as_mut().map_or(Ok(false), |stored| stored.next(entry));
    let (mut new, mut old, mut previous) = (Vec::new(), Vec::new(), Vec::new());
    let (mut has_new, mut has_old) = (rows.next(&mut new).map_err(io)?, next_old(&mut old)?);
    let (mut differs, mut delete_count, mut known) = (false, 0, 0);
    while has_new || has_old {
        let (entry, number) = numbered(&new);
        let ((key, hash), (old_key, old_hash)) = (split(entry), split(&old));
        let order = if has_new && has_old { key.cmp(old_key) } else { has_old.cmp(&has_new) };
        if order == Ordering::Greater {
            differs = true;
            if capture.contains(&Captured::Delete) {
                delete_count += 1;
                journal.push(&[old_key, &UNSETTLED]).map_err(io)?;
                deletes.push(&[old_key.strip_suffix(&[0]).unwrap_or(old_key)]).map_err(io)?;
            }
        } else {
            let (earlier, earlier_number) = numbered(&previous);
            if split(earlier).0 == key {
                return Err(same_key(earlier_number, number));
            }
            let is_same = order == Ordering::Equal && hash == old_hash;
            let is_sent = match order {
                Ordering::Less => capture.contains(&Captured::Insert),
                _ => old_hash == UNSETTLED || (!is_same && capture.contains(&Captured::Update)),
            };
            differs |= !is_same;
            if is_sent {
                upserts.push(&number).map_err(io)?;
            }
            journal.push(&[key, if is_sent { &UNSETTLED } else { hash }]).map_err(io)?;
            settled.push(&[entry]).map_err(io)?;
            std::mem::swap(&mut previous, &mut new);
            has_new = rows.next(&mut new).map_err(io)?;
        }
        if order != Ordering::Less {
            known += 1;
            has_old = next_old(&mut old)?;
        }
    }
    let (upserts, deletes) = (upserts.finish().map_err(io)?, deletes.into_reader().map_err(io)?);
    Ok(Difference { journal, settled, upserts, deletes, differs, delete_count, known })
}

fn numbered(record: &[u8]) -> (&[u8], [u8; 8]) {
    record.split_last_chunk().map_or((&[], [0; 8]), |(entry, number)| (entry, *number))
}

fn same_key(one: [u8; 8], other: [u8; 8]) -> Error {
    let [first, second] = [one.min(other), one.max(other)].map(|number| u64::from_be_bytes(number) + 1);
    Error::new(format_args!("rows {first} and {second} have the same key, so `Keys` does not identify a row"))
}
