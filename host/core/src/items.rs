use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::{Batch, Shared, random};

/// Which item of a publisher this is. With session, publisher and target it names a delivery.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "(u64, u32, u64, u32)", into = "(u64, u32, u64, u32)")]
pub struct ItemId {
    /// The pass over the sources, from 0.
    pub pass: u64,
    /// The position of the source among the publisher's sources.
    pub source: u32,
    /// The position in the source, from 0.
    pub index: u64,
    /// Tells apart the items that filters split one item into.
    pub part: u32,
}

impl ItemId {
    /// The source item that this is, or is a part of. Origins never fall along a publisher's items.
    pub fn origin(self) -> (u64, u32, u64) {
        (self.pass, self.source, self.index)
    }

    /// Random bits that depend on `seed` and this item alone.
    #[inline]
    pub fn draw(self, seed: u64) -> u64 {
        [self.pass, self.source.into(), self.index, self.part.into()].into_iter().fold(seed, random::draw)
    }
}

impl From<(u64, u32, u64, u32)> for ItemId {
    fn from((pass, source, index, part): (u64, u32, u64, u32)) -> Self {
        Self { pass, source, index, part }
    }
}

impl From<ItemId> for (u64, u32, u64, u32) {
    fn from(ItemId { pass, source, index, part }: ItemId) -> Self {
        (pass, source, index, part)
    }
}

/// A batch whose items know where they came from.
#[derive(Debug, Clone)]
pub struct Items {
    /// Bodies and metadata.
    pub batch: Batch,
    /// One for each item.
    pub ids: Shared<ItemId>,
}

impl Items {
    /// No items.
    pub fn empty() -> Self {
        Self { batch: Batch::empty(), ids: Shared::default() }
    }

    /// The number of items.
    pub fn len(&self) -> usize {
        self.ids.len()
    }

    /// Whether there are no items.
    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    /// The memory that the items take.
    pub fn weight(&self) -> usize {
        self.batch.weight() + size_of_val(&*self.ids)
    }

    /// The items in `range`, without copying.
    pub fn slice(&self, range: Range<usize>) -> Self {
        Self { batch: self.batch.slice(range.clone()), ids: self.ids.slice(range) }
    }

    /// The items at `positions`, in that order.
    pub fn gather(&self, positions: &[u32]) -> Self {
        Self { batch: self.batch.gather(positions), ids: self.ids.gather(positions) }
    }

    /// Joins runs of items, as [`Batch::concat`] does.
    pub fn concat<'a>(runs: impl IntoIterator<Item = &'a Items>) -> Self {
        let runs: Vec<_> = runs.into_iter().filter(|run| !run.is_empty()).collect();
        if let [only] = runs[..] {
            return only.clone();
        }
        let ids: Vec<&[ItemId]> = runs.iter().map(|run| &*run.ids).collect();
        Self { batch: Batch::concat(runs.iter().map(|run| &run.batch)), ids: ids.concat().into() }
    }
}
