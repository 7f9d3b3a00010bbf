//! What waits for the writer thread, which is woken by the batch and not by the call.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::{Condvar, Mutex};
use spillway_core::record::{Route, Settled};
use spillway_core::summary::PublisherSummary;
use spillway_core::timeline::Stretch;
use spillway_core::{Column, Outcome};
use tokio::sync::Notify;

use super::Limits;
use crate::journal::Tally;

/// A row's times, numbers and offsets, and about what its names take.
const FIXED_ROW_BYTES: usize = 128;

pub(super) enum Event {
    /// Outcomes that get no rows.
    Counts(Tally),
    Rows(Tally, Arc<Route>, Box<Settled>),
    Plot(Box<Stretch>),
    Conclude(Box<PublisherSummary>),
}

/// How much some events are.
#[derive(Clone, Copy, Default)]
pub(super) struct Load {
    bytes: usize,
    deliveries: u64,
}

pub(super) struct Queue {
    limits: Limits,
    state: Mutex<State>,
    has_work: Condvar,
    has_room: Notify,
}

#[derive(Default)]
struct State {
    events: Vec<Event>,
    queued: Load,
    /// Taken by the writer thread, and not yet journalled.
    taken: Load,
    is_urgent: bool,
    is_closed: bool,
}

/// About the memory that the rows of `settled` take.
pub(super) fn weigh(settled: &Settled) -> usize {
    let texts = [&settled.destinations, &settled.receipts].into_iter().flatten().map(Column::data);
    let row_bytes = FIXED_ROW_BYTES + settled.error.as_deref().map_or(0, str::len);
    settled.items.batch.weight() + texts.map(<[u8]>::len).sum::<usize>() + settled.items.len() * row_bytes
}

impl Queue {
    pub fn new(limits: Limits) -> Self {
        Self { limits, state: Mutex::default(), has_work: Condvar::new(), has_room: Notify::new() }
    }

    /// Returns false if the queue is closed.
    pub fn push(&self, event: Event) -> bool {
        let (bytes, deliveries) = match &event {
            Event::Rows(tally, _, settled) => (size_of::<Settled>() + weigh(settled), tally.count),
            Event::Counts(tally) if tally.outcome != Outcome::Filtered => (0, tally.count),
            Event::Counts(_) | Event::Plot(_) | Event::Conclude(_) => (0, 0),
        };
        let mut state = self.state.lock();
        if state.is_closed {
            return false;
        }
        let was_ripe = self.is_ripe(&state);
        state.is_urgent |= matches!(event, Event::Conclude(_));
        let is_absorbed = match (state.events.last_mut(), &event) {
            (Some(Event::Counts(earlier)), Event::Counts(tally)) => earlier.absorb(tally),
            _ => false,
        };
        if !is_absorbed {
            state.events.push(event);
            state.queued.bytes += size_of::<Event>() + bytes;
        }
        state.queued.deliveries += deliveries;
        if !was_ripe && self.is_ripe(&state) {
            self.has_work.notify_one();
        }
        true
    }

    /// Waits while the writer is behind.
    pub async fn room(&self) {
        loop {
            let released = self.has_room.notified();
            if self.is_roomy() {
                return;
            }
            released.await;
        }
    }

    /// Waits for a batch or for the flush interval. Also returns whether these events are the last.
    pub fn take(&self) -> (Vec<Event>, bool) {
        let mut state = self.state.lock();
        let Limits { flush_interval, trickle_interval, .. } = self.limits;
        let began = Instant::now();
        loop {
            self.has_work.wait_while_for(&mut state, |state| !self.is_ripe(state), flush_interval);
            if self.is_ripe(&state) || !self.is_trickle(&state) || began.elapsed() >= trickle_interval {
                break;
            }
        }
        (state.taken, state.is_urgent) = (std::mem::take(&mut state.queued), false);
        (std::mem::take(&mut state.events), state.is_closed)
    }

    /// Says that what was taken is journalled.
    pub fn release(&self) {
        self.state.lock().taken = Load::default();
        self.has_room.notify_waiters();
    }

    pub fn close(&self) {
        self.state.lock().is_closed = true;
        self.has_work.notify_one();
        self.has_room.notify_waiters();
    }

    fn is_ripe(&self, State { queued, is_urgent, is_closed, .. }: &State) -> bool {
        *is_closed
            || *is_urgent
            || queued.bytes >= self.limits.batch_bytes
            || queued.deliveries >= self.limits.batch_deliveries
    }

    fn is_trickle(&self, State { events, queued, .. }: &State) -> bool {
        queued.deliveries < self.limits.trickle_deliveries
            && events.iter().any(|event| matches!(event, Event::Rows(..)))
    }

    fn is_roomy(&self) -> bool {
        let State { queued, taken, is_closed, .. } = &*self.state.lock();
        *is_closed
            || (queued.bytes + taken.bytes <= self.limits.queue_bytes
                && queued.deliveries + taken.deliveries <= self.limits.queue_deliveries)
    }
}
