//! Item IDs, run-length encoded.

use serde::{Deserialize, Serialize};
use spillway_core::ItemId;

/// Pass, source, index, part, count and step.
type Numbers = (u64, u32, u64, u32, u64, u64);

/// IDs that differ only in their index, which rises by `step` from each to the next.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Numbers", into = "Numbers")]
pub(crate) struct IdRun {
    first: ItemId,
    pub count: u64,
    step: u64,
}

impl IdRun {
    /// A reader takes a longer run for damage, so that one bad digit cannot give it endless rows.
    pub const MAX_COUNT: u64 = 1 << 24;

    pub fn one(first: ItemId) -> Self {
        Self { first, count: 1, step: 1 }
    }

    /// Takes in `id` if it goes on where this ends.
    pub fn absorb(&mut self, id: ItemId) -> bool {
        if self.count == 1 {
            self.step = id.index.checked_sub(self.first.index).unwrap_or(1);
        }
        let follows = self.count < Self::MAX_COUNT && id == self.get(self.count);
        self.count += u64::from(follows);
        follows
    }

    pub fn iter(self) -> impl Iterator<Item = ItemId> {
        (0..self.count).map(move |position| self.get(position))
    }

    pub fn last(&self) -> ItemId {
        self.get(self.count.saturating_sub(1))
    }

    pub fn encode(mut ids: &[ItemId]) -> Vec<Self> {
        let mut runs = Vec::new();
        while let [first, rest @ ..] = ids {
            let step = rest.first().and_then(|second| second.index.checked_sub(first.index)).unwrap_or(1);
            let mut run = Self { first: *first, count: 1, step };
            run.count += rest
                .iter()
                .zip(1..Self::MAX_COUNT)
                .take_while(|&(id, position)| *id == run.get(position))
                .count() as u64;
            ids = &ids[run.count as usize..];
            runs.push(run);
        }
        runs
    }

    #[inline]
    pub fn get(&self, position: u64) -> ItemId {
        ItemId { index: self.first.index.wrapping_add(position.wrapping_mul(self.step)), ..self.first }
    }

    pub fn slice(&self, start: u64, end: u64) -> Self {
        Self { first: self.get(start), count: end - start, step: self.step }
    }
}

impl From<Numbers> for IdRun {
    fn from((pass, source, index, part, count, step): Numbers) -> Self {
        Self { first: ItemId { pass, source, index, part }, count, step }
    }
}

impl From<IdRun> for Numbers {
    fn from(IdRun { first, count, step }: IdRun) -> Self {
        (first.pass, first.source, first.index, first.part, count, step)
    }
}
