//! Items that are ready for the policies, with what was dropped and rejected among them.

use std::collections::HashMap;

use spillway_core::stage::{Filtered, Rejection};
use spillway_core::{Batch, BodyKind, Column, Error, ItemId, Items};

/// See [`ItemId::origin`].
type Origin = (u64, u32, u64);

pub(crate) struct Prepared {
    pub items: Items,
    /// They count only once the publisher gets as far as them.
    pub skipped: Skipped,
    /// What comes after the items.
    pub then: Option<Then>,
}

/// Both lists are in the order of their IDs, which a resume relies on.
#[derive(Default, Clone)]
pub(crate) struct Skipped {
    pub dropped: Vec<ItemId>,
    pub rejected: Vec<Rejected>,
}

#[derive(Clone)]
pub(crate) struct Rejected {
    /// Exactly one.
    pub item: Items,
    pub has_content: bool,
    pub reason: String,
}

pub(crate) enum Then {
    PassEnds,
    LastPassEnds,
    /// The last rejected item stops the publisher.
    Rejection,
    Broken(Error),
}

impl Then {
    pub fn is_final(&self) -> bool {
        !matches!(self, Self::PassEnds)
    }
}

impl Skipped {
    pub fn is_empty(&self) -> bool {
        self.dropped.is_empty() && self.rejected.is_empty()
    }

    pub fn append(&mut self, mut later: Self) {
        self.dropped.append(&mut later.dropped);
        self.rejected.append(&mut later.rejected);
    }

    pub fn sort(&mut self) {
        self.dropped.sort();
        self.rejected.sort_by_key(Rejected::id);
    }

    /// Removes the dropped and the rejected items up to and with these.
    pub fn forget_through(&mut self, dropped: Option<ItemId>, rejected: Option<ItemId>) {
        self.dropped.drain(..self.dropped.partition_point(|id| Some(*id) <= dropped));
        self.rejected.drain(..self.rejected.partition_point(|one| Some(one.id()) <= rejected));
    }

    /// Removes and returns what lies at or before `last`.
    fn take_through(&mut self, last: Origin) -> Self {
        let dropped = self.dropped.partition_point(|id| id.origin() <= last);
        let rejected = self.rejected.partition_point(|rejected| rejected.id().origin() <= last);
        Self {
            dropped: self.dropped.drain(..dropped).collect(),
            rejected: self.rejected.drain(..rejected).collect(),
        }
    }
}

/// The next free part number of each source item that has been split.
#[derive(Default)]
pub(crate) struct Parts {
    next: HashMap<Origin, u32>,
    /// Numbers up to this one belong to earlier filters, whose other parts may be in other batches.
    taken: u32,
}

impl Parts {
    pub fn above(taken: u32) -> Self {
        Self { next: HashMap::new(), taken }
    }

    /// Forgets the source items before `first`, which will not come again.
    pub fn advance_to(&mut self, first: &ItemId) {
        self.next.retain(|known, _| *known >= first.origin());
    }
}

impl Prepared {
    pub fn new(items: Items, then: Option<Then>) -> Self {
        Self { items, skipped: Skipped::default(), then }
    }

    /// Joins neighbours, of which only the last may have something after it.
    pub fn concat(mut all: Vec<Self>) -> Self {
        if all.len() == 1 {
            return all.remove(0);
        }
        let mut joined = Self::new(Items::concat(all.iter().map(|prepared| &prepared.items)), None);
        for prepared in all {
            joined.skipped.append(prepared.skipped);
            joined.then = prepared.then;
        }
        joined
    }

    pub fn weight(&self) -> usize {
        let rejected =
            self.skipped.rejected.iter().map(|rejected| rejected.item.weight() + rejected.reason.len());
        self.items.weight() + size_of_val(&*self.skipped.dropped) + rejected.sum::<usize>()
    }

    /// Removes the first `count` items, and whatever was skipped on the way to them.
    pub fn take(&mut self, count: usize) -> (Items, Skipped) {
        let taken = self.items.slice(0..count);
        self.items = self.items.slice(count..self.items.len());
        let skipped = taken.ids.last().map(|last| self.skipped.take_through(last.origin()));
        (taken, skipped.unwrap_or_default())
    }

    /// Replaces the items with what a stage made of them. Without `keep_content`, a rejected item is
    /// reduced to its identity.
    pub fn apply(&mut self, filtered: Filtered, keep_content: bool, parts: &mut Parts) {
        let Filtered { batch, origins, rejections } = filtered;
        let Some(origins) = origins else {
            self.items.batch = batch;
            return;
        };
        let inputs = std::mem::replace(&mut self.items, Items::empty());
        let mut accounted = vec![false; inputs.len()];
        let mut ids = Vec::with_capacity(origins.len());
        for &position in &origins {
            let mut id = inputs.ids[position as usize];
            if std::mem::replace(&mut accounted[position as usize], true) {
                let next = parts.next.entry(id.origin()).or_insert(parts.taken + 1);
                (id.part, *next) = (*next, *next + 1);
            }
            ids.push(id);
        }
        for rejection in rejections {
            accounted[rejection.position as usize] = true;
            self.skipped.rejected.push(Rejected::new(&inputs, rejection, keep_content));
        }
        let dropped = inputs.ids.iter().zip(accounted).filter(|(_, accounted)| !accounted).map(|(id, _)| *id);
        self.skipped.dropped.extend(dropped);
        self.skipped.sort();
        self.items = Items { batch, ids: ids.into() };
    }

    /// Forgets everything after the first rejected item, which the publisher will not get past.
    pub(super) fn end_at_first_rejection(&mut self) {
        let Some(first) = self.skipped.rejected.first().map(|rejected| rejected.id().origin()) else {
            return;
        };
        self.skipped.rejected.truncate(1);
        self.skipped.dropped.retain(|id| id.origin() < first);
        self.items = self.items.slice(0..self.items.ids.partition_point(|id| id.origin() < first));
        self.then = Some(Then::Rejection);
    }
}

impl Rejected {
    pub fn id(&self) -> ItemId {
        self.item.ids[0]
    }

    fn new(inputs: &Items, rejection: Rejection, keep_content: bool) -> Self {
        // Gathering copies the one item, so it does not keep its whole batch in memory.
        let position = [rejection.position];
        let mut batch = match rejection.raw {
            _ if !keep_content => Batch::new(BodyKind::Bytes, Column::absent(1)),
            Some(raw) => Batch::new(BodyKind::Bytes, Column::repeat(&raw, 1)),
            None => inputs.batch.gather(&position),
        };
        crate::plan::replay::unmark(&mut batch);
        let item = Items { batch, ids: inputs.ids.gather(&position) };
        Self { item, has_content: keep_content, reason: rejection.reason }
    }
}
