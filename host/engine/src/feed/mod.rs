//! Prepares items ahead of admission, but no further ahead than they are needed.

mod crew;
mod cursor;
mod joiner;
mod line;
mod prepared;
mod ready;
mod spread;

use std::collections::BTreeMap;
use std::sync::Arc;

pub(crate) use line::{Line, Order};
pub(crate) use prepared::{Parts, Prepared, Skipped, Then};
pub(crate) use ready::{Available, Ready};

use self::crew::{Crew, Done};
use crate::Publisher;
use crate::budget::Share;
use crate::cores::Seats;

pub(crate) const MAX_BATCH_ITEMS: usize = 8192;

pub(crate) struct Feed {
    crew: Crew,
    pub ready: Ready,
    /// How many items the open orders are expected to yield.
    expected: usize,
    /// Yields that overtook an earlier one.
    early: BTreeMap<u64, line::Yield>,
    next_number: u64,
    /// Yields before this one that have yet to come are void.
    void_until: u64,
    /// Starts at one item, so that the first goes at once and a broken stage shows at once.
    ramp: usize,
    /// Source items read for each item that leaves the filters.
    reads_per_item: f64,
    /// A sleep follows this pass, and the next must not be made before it.
    last_pass: u64,
    is_held: bool,
    is_finished: bool,
}

impl Feed {
    pub fn new(line: Line, publisher: &Publisher, seats: Option<Arc<Seats>>) -> Self {
        Self {
            last_pass: if publisher.sleep.is_zero() { u64::MAX } else { line.pass() },
            crew: Crew::new(line, seats),
            ready: Ready::new(publisher.chunk),
            expected: 0,
            early: BTreeMap::new(),
            next_number: 0,
            void_until: 0,
            ramp: 1,
            reads_per_item: 1.0,
            is_held: false,
            is_finished: false,
        }
    }

    /// Places orders so that about `demand` items are on hand.
    pub fn top_up(&mut self, demand: usize, share: &Share) {
        while !self.is_finished && !self.is_held && demand > 0 && !self.crew.is_busy() {
            let max_bytes = share.batch_bytes();
            let lacking = demand.saturating_sub(self.ready.len() + self.expected);
            let early_weight: usize = self.early.values().flat_map(|y| &y.prepared).map(|p| p.weight()).sum();
            let weight = self.ready.weight() + early_weight + self.crew.open_orders() * max_bytes;
            let is_starved = self.crew.open_orders() == 0 && self.ready.available(1).is_none();
            if !is_starved
                && (lacking < demand.div_ceil(3).min(MAX_BATCH_ITEMS) || weight >= share.ahead_bytes())
            {
                return;
            }
            let count = ((lacking.max(1) as f64 * self.reads_per_item) as usize).clamp(1, self.ramp);
            let expected = ((count as f64 / self.reads_per_item) as usize).max(1);
            self.expected += expected;
            self.crew.order(expected, Order { count, max_bytes, last_pass: self.last_pass });
        }
    }

    /// Waits for an order to be done, for ever if there is none. It is safe to cancel.
    pub async fn progress(&mut self) {
        let done = self.crew.next().await;
        self.accept(done);
    }

    /// Takes in the orders that are done.
    pub fn collect(&mut self) {
        while let Some(done) = self.crew.try_next() {
            self.accept(done);
        }
    }

    /// Lets the pass after a sleep begin.
    pub fn resume(&mut self) {
        self.last_pass += 1;
        self.is_held = false;
    }

    fn accept(&mut self, (expected, result): Done) {
        self.expected -= expected;
        self.early.extend(result.map(|result| (result.number, result)));
        while let Some(result) = self.early.remove(&self.next_number) {
            self.next_number += 1;
            if result.number < self.void_until {
                continue;
            }
            if let Some(index) = result.rewind_to {
                self.void_until = self.crew.line().rewind(index);
            }
            self.crew.staff(result.is_spread);
            let kept: usize = result.prepared.iter().map(|prepared| prepared.items.len()).sum();
            self.reads_per_item =
                if kept == 0 { 2.0 * result.read as f64 } else { result.read as f64 / kept as f64 };
            self.reads_per_item = self.reads_per_item.max(1.0 / MAX_BATCH_ITEMS as f64);
            self.ramp = (self.ramp * 4).min(MAX_BATCH_ITEMS);
            for prepared in result.prepared {
                if self.is_finished {
                    return;
                }
                self.is_finished = prepared.then.as_ref().is_some_and(Then::is_final);
                self.is_held |= prepared.then.is_some() && self.last_pass != u64::MAX;
                self.ready.push(prepared);
            }
        }
    }
}
