//! One shard's slots of a schedule that all shards keep together.

use spillway_sdk::Setup;

use crate::pacer::{Fate, Slots};

/// Shard `I` of `N` has slot `I` and every `N`th after it. The others are taken to fare as its own do.
#[derive(Clone)]
pub struct Turns<S> {
    from_start: S,
    /// At this shard's next slot.
    all: S,
    shard: u64,
    shards: u64,
}

impl<S: Slots> Turns<S> {
    pub fn new(from_start: S, setup: &Setup) -> Self {
        let (mut all, shard) = (from_start.clone(), setup.shard.into());
        all.pass(f64::INFINITY, shard, Fate::Used);
        Self { from_start, all, shard, shards: setup.shards.into() }
    }
}

impl<S: Slots> Slots for Turns<S> {
    fn due_ns(&self) -> f64 {
        self.all.due_ns()
    }

    fn step_ns(&self) -> f64 {
        self.all.step_ns() * self.shards as f64
    }

    fn pass(&mut self, until_ns: f64, most: u64, fate: Fate) -> u64 {
        let passed = self.all.pass(until_ns, most.saturating_mul(self.shards), fate);
        let own = passed.div_ceil(self.shards);
        self.all.pass(f64::INFINITY, own * self.shards - passed, fate);
        own
    }

    fn resume(&mut self, time_ns: f64, used: u64, missed: u64) {
        self.all = self.from_start.clone();
        self.all.resume(time_ns, used.saturating_mul(self.shards), missed.saturating_mul(self.shards));
        self.all.pass(f64::INFINITY, self.shard, Fate::Used);
    }
}
