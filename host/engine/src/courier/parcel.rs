use std::ops::Range;
use std::sync::Arc;

use spillway_core::record::Settled;
use spillway_core::resume::Owed;
use spillway_core::sender::Request;
use spillway_core::{Batch, Column, ItemId, Items, Outcome, Shared, fields};

use crate::account::{Ending, Standing};

/// Consecutive admitted items that have been through the same attempts.
#[derive(Clone)]
pub(crate) struct Parcel {
    /// The first item's number among all that are admitted to its target.
    pub seq: u64,
    /// As the record keeps them.
    pub items: Items,
    /// As the target gets them.
    pub wire: Batch,
    pub(super) due: Shared<u64>,
    /// For each item, the number of the first item of its chunk.
    pub(super) chunks: Option<Shared<u64>>,
    pub(super) history: History,
}

#[derive(Clone, Copy, Default)]
pub(super) struct History {
    pub attempts: u32,
    pub retries_spent: u32,
    pub last_sent_ns: Option<u64>,
    /// An attempt got no answer, so whatever follows, it can no longer be called `failed`.
    pub may_be_stored: bool,
    /// How it had ended, if this is a resume that sends it again.
    pub resent_after: Option<Outcome>,
    /// The ticket of a request that held a bad item, and whether this is of its second half. A half travels alone.
    pub half: Option<(u64, bool)>,
    pub not_before_ns: u64,
    /// The target named that wait. Later items wait too, or they would take the capacity that it frees.
    pub holds_all_back: bool,
}

impl Parcel {
    pub fn new(seq: u64, items: Items, due: Shared<u64>, chunk_ends: &[u32]) -> Self {
        let mut chunks = Vec::new();
        chunk_ends.iter().for_each(|&end| chunks.resize(end as usize, seq + chunks.len() as u64));
        let chunks = (!chunks.is_empty()).then(|| chunks.into());
        Self { seq, wire: items.batch.clone(), items, due, chunks, history: History::default() }
    }

    pub fn len(&self) -> usize {
        self.items.len()
    }

    pub(super) fn bytes(&self) -> usize {
        self.wire.bodies().data().len()
    }

    /// Drops the fields that steer a replay.
    pub fn unmark(&mut self) {
        [&mut self.items.batch, &mut self.wire].into_iter().for_each(crate::plan::replay::unmark);
    }

    pub fn order_keys(&self) -> Option<&Column> {
        self.wire.field(fields::ORDER_KEY)
    }

    pub(super) fn slice(&self, range: Range<usize>) -> Self {
        Self {
            seq: self.seq + range.start as u64,
            items: self.items.slice(range.clone()),
            wire: self.wire.slice(range.clone()),
            due: self.due.slice(range.clone()),
            chunks: self.chunks.as_ref().map(|chunks| chunks.slice(range)),
            history: self.history,
        }
    }

    /// The items in `range` as a resume sends them again. `first` is the first of them.
    pub fn resent(&self, range: Range<usize>, first: Owed) -> Self {
        let resent_after = Some(if first.may_be_stored { Outcome::Unknown } else { Outcome::Failed });
        let history = History { may_be_stored: first.may_be_stored, resent_after, ..History::default() };
        Self { seq: first.seq, history, ..self.slice(range) }
    }

    /// Whether the target may have got it before a resume.
    pub(super) fn is_repeat(&self) -> bool {
        self.history.resent_after == Some(Outcome::Unknown)
    }

    /// Other items in place of these, each made from the one at its origin. `None` is one for one.
    pub fn replaced(&self, items: Items, origins: Option<&[u32]>) -> Self {
        let follow =
            |values: &Shared<u64>| origins.map_or_else(|| values.clone(), |origins| values.gather(origins));
        Self {
            wire: items.batch.clone(),
            items,
            due: follow(&self.due),
            chunks: self.chunks.as_ref().map(follow),
            ..*self
        }
    }

    /// The end of the chunk that holds the item at `position`.
    pub fn chunk_end(&self, position: usize) -> Option<usize> {
        self.chunks.as_ref().map(|chunks| chunks.partition_point(|&chunk| chunk <= chunks[position]))
    }

    /// The first `count` items, and the rest if there are any.
    pub fn split(self, count: usize) -> (Self, Option<Self>) {
        if count >= self.len() {
            return (self, None);
        }
        (self.slice(0..count), Some(self.slice(count..self.len())))
    }

    pub(super) fn settle(self, outcome: Outcome, error: Option<Arc<str>>, now: u64) -> Ending {
        let is_in_doubt = self.history.may_be_stored && !outcome.is_success();
        let standing = if self.history.resent_after.is_some() { Standing::Resent } else { Standing::New };
        let outcome = if is_in_doubt { Outcome::Unknown } else { outcome };
        let settled = Settled {
            items: self.items,
            has_content: true,
            first_seq: Some(self.seq),
            outcome,
            resumable: outcome == Outcome::Unknown,
            attempts: self.history.attempts,
            due_ns: Some(self.due),
            sent_ns: self.history.last_sent_ns,
            settled_ns: now,
            destinations: None,
            receipts: None,
            error,
        };
        Ending { settled, standing }
    }
}

/// The parcels as one request.
pub(super) fn request(parcels: &[Parcel], route: u64) -> Request {
    let ids = match parcels {
        [only] => only.items.ids.clone(),
        _ => parcels.iter().map(|parcel| &*parcel.items.ids).collect::<Vec<&[ItemId]>>().concat().into(),
    };
    let chunks: Vec<u64> =
        parcels.iter().flat_map(|parcel| parcel.chunks.as_deref().unwrap_or_default()).copied().collect();
    let chunk_ends = chunks.chunk_by(|a, b| a == b).scan(0, |end, chunk| {
        *end += chunk.len() as u32;
        Some(*end)
    });
    let batch = Batch::concat(parcels.iter().map(|parcel| &parcel.wire));
    Request {
        batch,
        ids,
        chunk_ends: chunk_ends.collect(),
        route,
        is_repeat: parcels.iter().all(Parcel::is_repeat),
    }
}
