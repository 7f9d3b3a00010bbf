//! After a resume the items are made again. This tells which of them a route has dealt with already.

use std::collections::HashMap;

use spillway_core::ItemId;
use spillway_core::resume::{Owed, RoutePast};

use crate::courier::Parcel;
use crate::feed::Skipped;

/// The last item of those that went before the resume.
#[derive(Default)]
pub(crate) struct Watermark(Option<ItemId>);

impl Watermark {
    pub fn new(last: Option<ItemId>) -> Self {
        Self(last)
    }

    pub fn is_passed(&self) -> bool {
        self.0.is_none()
    }

    /// How many of `ids`, which come next, lie at or before it. The parts of one item are in no order.
    pub fn pass(&mut self, ids: &[ItemId]) -> usize {
        let Some(last) = self.0 else { return 0 };
        let Some(at) = ids.iter().position(|id| *id == last || id.origin() > last.origin()) else {
            return ids.len();
        };
        self.0 = None;
        at + usize::from(ids[at] == last)
    }
}

/// Empty for a route that was not resumed.
#[derive(Default)]
pub(crate) struct Backlog {
    admitted: Watermark,
    last_filtered: Option<ItemId>,
    last_rejected: Option<ItemId>,
    owed: HashMap<ItemId, Owed>,
}

impl Backlog {
    pub fn new(past: &RoutePast) -> Self {
        Self {
            admitted: Watermark::new(past.last_admitted),
            last_filtered: past.last_filtered,
            last_rejected: past.last_rejected,
            owed: past.owed.iter().map(|owed| (owed.id, *owed)).collect(),
        }
    }

    /// How many deliveries have yet to be sent again.
    pub fn owed(&self) -> usize {
        self.owed.len()
    }

    /// The stretches of `parcel` to send again, and its rest, which was never admitted.
    pub fn divide(&mut self, parcel: Parcel) -> (Vec<Parcel>, Option<Parcel>) {
        let old = self.admitted.pass(&parcel.items.ids);
        if old == 0 {
            return (Vec::new(), Some(parcel));
        }
        let looked_at = if self.owed.is_empty() { 0 } else { old };
        let ids = parcel.items.ids[..looked_at].iter().enumerate();
        let owed: Vec<_> = ids.filter_map(|(at, id)| Some((at, self.owed.remove(id)?))).collect();
        let is_next = |(at, a): &(usize, Owed), (next, b): &(usize, Owed)| {
            (at + 1, a.seq + 1, a.may_be_stored) == (*next, b.seq, b.may_be_stored)
        };
        let again = owed.chunk_by(is_next).map(|run| parcel.resent(run[0].0..run[0].0 + run.len(), run[0].1));
        (again.collect(), parcel.split(old).1)
    }

    /// Removes what the record has counted already.
    pub fn forget_known(&self, skipped: &mut Skipped) {
        skipped.forget_through(self.last_filtered, self.last_rejected);
    }
}
