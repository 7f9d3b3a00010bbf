//! A recorded delivery as the spool holds it.

use spillway_core::{BodyKind, ItemId};

/// Entries sort by this as their items were admitted: by pass, source, index and rank.
pub(super) type Key = (u64, u32, u64, u64);

const NO_TIME: u64 = u64::MAX;
const KINDS: [Option<BodyKind>; 3] = [Some(BodyKind::Json), Some(BodyKind::Bytes), None];

/// All of an entry but its values.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Head {
    pub id: ItemId,
    /// Orders the parts of one source item.
    pub rank: u64,
    /// Without a time, it is due with the entry before it.
    pub due_ns: Option<u64>,
    /// Which of its publisher's targets it goes to.
    pub way: u32,
    /// `None` for a tombstone.
    pub kind: Option<BodyKind>,
}

impl Head {
    pub fn key(&self) -> Key {
        (self.id.pass, self.id.source, self.id.index, self.rank)
    }

    /// Appends the entry. Each of `fields` is a number and a value.
    #[inline]
    pub fn write<'a>(&self, out: &mut Vec<u8>, body: &[u8], fields: impl Iterator<Item = (u32, &'a [u8])>) {
        let start = out.len();
        let kind = KINDS.iter().position(|kind| *kind == self.kind).unwrap_or_default() as u64;
        let words = [
            0,
            self.id.pass,
            self.id.index,
            self.rank,
            pair(self.id.source, self.id.part),
            self.due_ns.unwrap_or(NO_TIME),
            u64::from(self.way) << 32 | kind,
            body.len() as u64,
        ];
        out.extend_from_slice(words.map(u64::to_le_bytes).as_flattened());
        out.extend_from_slice(body);
        for (number, value) in fields {
            out.extend_from_slice(&pair(number, value.len() as u32).to_le_bytes());
            out.extend_from_slice(value);
        }
        let length = (out.len() - start) as u64;
        out[start..start + 8].copy_from_slice(&length.to_le_bytes());
    }
}

/// The bytes of exactly one entry.
#[derive(Clone, Copy)]
pub(super) struct Entry<'a>(&'a [u8]);

impl<'a> Entry<'a> {
    const HEAD_BYTES: usize = 64;

    /// The entry that `bytes` start with.
    #[inline]
    pub fn first_of(bytes: &'a [u8]) -> Self {
        Self(&bytes[..word(bytes, 0) as usize])
    }

    pub fn bytes(self) -> &'a [u8] {
        self.0
    }

    #[inline]
    pub fn head(self) -> Head {
        let [_, pass, index, rank, source_and_part, due_ns, way_and_kind] =
            std::array::from_fn(|position| word(self.0, position));
        let ((source, part), (way, kind)) = (halves(source_and_part), halves(way_and_kind));
        let due_ns = Some(due_ns).filter(|&time| time != NO_TIME);
        Head { id: ItemId { pass, source, index, part }, rank, due_ns, way, kind: KINDS[kind as usize] }
    }

    /// The body, which is empty for a tombstone, and the fields.
    #[inline]
    pub fn values(self) -> (&'a [u8], impl Iterator<Item = (u32, &'a [u8])>) {
        let (body, mut rest) = self.0[Self::HEAD_BYTES..].split_at(word(self.0, 7) as usize);
        let fields = std::iter::from_fn(move || {
            let (number, length) = halves(u64::from_le_bytes(*rest.first_chunk()?));
            let value;
            (value, rest) = rest[8..].split_at(length as usize);
            Some((number, value))
        });
        (body, fields)
    }
}

#[inline]
fn word(bytes: &[u8], position: usize) -> u64 {
    u64::from_le_bytes(bytes.as_chunks().0[position])
}

fn pair(high: u32, low: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

fn halves(word: u64) -> (u32, u32) {
    ((word >> 32) as u32, word as u32)
}
