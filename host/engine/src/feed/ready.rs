//! Prepared items waiting in order, and how they are cut into operations.

use std::collections::VecDeque;

use spillway_core::{Error, ItemId, Items};

use super::prepared::{Prepared, Skipped, Then};
use crate::Chunk;

/// A chunk is held in memory whole, and must stay far inside 32-bit offsets.
const MAX_CHUNK_WEIGHT: usize = 1 << 30;
/// Smaller entries are joined, or a large chunk that trickles in would take quadratic time.
const SMALL_ENTRY_WEIGHT: usize = 32 << 10;

pub(crate) struct Ready {
    queue: VecDeque<Prepared>,
    chunk: Option<Chunk>,
}

/// Operations that could go now: the first `items` of the queue.
pub(crate) struct Available {
    pub items: usize,
    /// Empty without `Chunk`.
    pub chunk_ends: Vec<u32>,
}

impl Available {
    pub fn operations(&self) -> u32 {
        if self.chunk_ends.is_empty() { self.items as u32 } else { self.chunk_ends.len() as u32 }
    }

    /// Keeps the first `operations`.
    pub fn truncate(&mut self, operations: u32) {
        if self.chunk_ends.is_empty() {
            self.items = operations as usize;
        } else {
            self.chunk_ends.truncate(operations as usize);
            self.items = self.chunk_ends.last().map_or(0, |&end| end as usize);
        }
    }
}

impl Ready {
    pub fn new(chunk: Option<Chunk>) -> Self {
        Self { queue: VecDeque::new(), chunk }
    }

    pub fn push(&mut self, prepared: Prepared) {
        let is_joinable = |last: &mut Prepared| {
            self.chunk.is_some()
                && last.then.is_none()
                && last.items.batch.kind() == prepared.items.batch.kind()
                && !last.items.is_empty()
                && last.weight() + prepared.weight() < SMALL_ENTRY_WEIGHT
        };
        let joined = self.queue.pop_back_if(is_joinable).into_iter().chain([prepared]);
        self.queue.push_back(Prepared::concat(joined.collect()));
        self.complete_chunk();
    }

    pub fn len(&self) -> usize {
        self.queue.iter().map(|prepared| prepared.items.len()).sum()
    }

    pub fn weight(&self) -> usize {
        self.queue.iter().map(Prepared::weight).sum()
    }

    /// The leading operations that hold at most `room` items, or else the first one alone.
    pub fn available(&self, room: usize) -> Option<Available> {
        let head = self.queue.front().filter(|head| !head.items.is_empty())?;
        let Some(chunk) = self.chunk else {
            return Some(Available { items: head.items.len().min(room.max(1)), chunk_ends: Vec::new() });
        };
        let (bodies, mut end, mut chunk_ends) = (head.items.batch.bodies(), 0, Vec::new());
        while end < bodies.len() {
            let rest = bodies.len() - end;
            let fitting =
                chunk.max_bytes.map_or(rest, |max| bodies.slice(end..bodies.len()).count_within(max));
            let size = chunk.size.min(fitting.max(1));
            let is_complete = size == chunk.size || size < rest || self.ends_group(0);
            if !is_complete || (end > 0 && end + size > room) {
                break;
            }
            end += size;
            chunk_ends.push(end as u32);
        }
        (end > 0).then_some(Available { items: end, chunk_ends })
    }

    pub fn peek(&self, count: usize) -> Items {
        self.queue[0].items.slice(0..count)
    }

    pub fn ids(&self, count: usize) -> &[ItemId] {
        &self.queue[0].items.ids[..count]
    }

    /// Whether anything in the queue was dropped or rejected.
    pub fn has_skipped(&self) -> bool {
        self.queue.iter().any(|prepared| !prepared.skipped.is_empty())
    }

    /// Removes `count` items that [`Self::available`] named, and whatever was skipped on the way to them.
    pub fn take(&mut self, count: usize) -> (Items, Skipped) {
        let taken = self.queue[0].take(count);
        self.complete_chunk();
        taken
    }

    /// When no operation is available: removes what stands in the way of the next one.
    pub fn take_obstacle(&mut self) -> Option<(Skipped, Option<Then>)> {
        if self.queue.front()?.items.is_empty() {
            let head = self.queue.pop_front()?;
            self.complete_chunk();
            return Some((head.skipped, head.then));
        }
        // The next chunk lies beyond all of these, and they must not pile up while it is gathered.
        let mut skipped = Skipped::default();
        self.queue.iter_mut().for_each(|prepared| skipped.append(std::mem::take(&mut prepared.skipped)));
        self.queue.retain(|prepared| !prepared.items.is_empty());
        (!skipped.is_empty()).then_some((skipped, None))
    }

    /// Whether a chunk cannot go on past the entry at `position`.
    fn ends_group(&self, position: usize) -> bool {
        let kind = self.queue[0].items.batch.kind();
        let differs = |next: &Prepared| !next.items.is_empty() && next.items.batch.kind() != kind;
        self.queue[position].then.is_some() || self.queue.get(position + 1).is_some_and(differs)
    }

    /// Joins leading entries, once, as soon as they hold a whole chunk.
    fn complete_chunk(&mut self) {
        let Some(chunk) = self.chunk else { return };
        if self.queue.front().is_none_or(|head| head.items.is_empty()) {
            return;
        }
        let (mut count, mut bytes, mut weight) = (0, 0, 0);
        for position in 0..self.queue.len() {
            let items = &self.queue[position].items;
            count += items.len();
            bytes += items.batch.bodies().data().len();
            weight += items.weight();
            if weight > MAX_CHUNK_WEIGHT {
                let error = Error::new("a chunk is larger than 1 GiB; lower ChunkSize or set MaxBytes");
                self.queue = [Prepared::new(Items::empty(), Some(Then::Broken(error)))].into();
                return;
            }
            if count >= chunk.size
                || chunk.max_bytes.is_some_and(|max| bytes > max)
                || self.ends_group(position)
            {
                let joined = Prepared::concat(self.queue.drain(..=position).collect());
                self.queue.push_front(joined);
                return;
            }
        }
    }
}
