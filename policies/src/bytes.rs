//! Policies that count serialized bytes.

use spillway_policy_settings as settings;
use spillway_sdk::{FromSetup, Offer, Policy, Progress, Result, Ruling, Schedule, Setup, Traits};

use crate::checked_settings;
use crate::pacer::{CATCH_UP_NS, active_ns, elapsed_at};
use crate::resume::FirstCall;
use crate::stages::Stage;

/// Foretells serialized sizes. A policy sees items before the serializer, and their size only once they are
/// admitted, so it scales their bodies as the admitted ones were scaled.
#[derive(Default)]
struct Sizes {
    /// For each operation of the last offer, the size of the bodies up to its end.
    offered: Vec<u64>,
    admitted: u64,
    admitted_body_bytes: u64,
    /// The operations and bytes at the first offer. Their bodies were never seen.
    unseen: Option<(u64, u64)>,
}

impl Sizes {
    /// How many of the offered operations would start within the next `room` bytes.
    fn starting_within(&mut self, room: f64, now: &Progress, offer: Offer) -> u64 {
        let (unseen_operations, unseen_bytes) = *self.unseen.get_or_insert((now.admitted, now.bytes));
        let taken = now.admitted.saturating_sub(self.admitted) as usize;
        self.admitted_body_bytes += self.offered.iter().take(taken).next_back().unwrap_or(&0);
        self.admitted = now.admitted;
        self.offered.clear();
        let mut total = 0;
        for (operation, item) in offer.items() {
            total += item.body().len() as u64;
            self.offered.truncate(operation as usize);
            self.offered.push(total);
        }
        if room < 0.0 {
            return 0;
        }
        if now.admitted == unseen_operations {
            return 1;
        }
        let scale =
            now.bytes.saturating_sub(unseen_bytes).max(1) as f64 / self.admitted_body_bytes.max(1) as f64;
        1 + self.offered.partition_point(|&end| end as f64 * scale <= room) as u64
    }
}

/// Stops after an amount of data. No shard can know at which item the whole run gets there.
pub struct ByteBudget {
    budget: u64,
    sizes: Sizes,
}

impl FromSetup for ByteBudget {
    fn from_setup(setup: &Setup) -> Result<Self> {
        Ok(Self { budget: setup.settings::<settings::ByteBudget>()?.bytes, sizes: Sizes::default() })
    }
}

impl Policy for ByteBudget {
    const TRAITS: Traits = Traits::NEEDS_ITEMS;

    fn decide(&mut self, now: &Progress, offer: Offer) -> Ruling {
        match self.budget.saturating_sub(now.bytes) {
            0 => Ruling::allow(0).then_stop("ByteBudget reached"),
            // A quarter at a time, in case the serializer makes more of these items than of earlier ones.
            left => Ruling::allow(self.sizes.starting_within(left as f64 / 4.0, now, offer))
                .ask_again_at(now.elapsed_ns),
        }
    }
}

/// Paces by size: an operation is due once the bytes before it have had their time.
pub struct ByteRate {
    ns_per_byte: f64,
    /// Time that went unused, and is not made up for.
    skipped_ns: f64,
    missed: f64,
    first_call: FirstCall,
    sizes: Sizes,
}

impl FromSetup for ByteRate {
    fn from_setup(setup: &Setup) -> Result<Self> {
        let settings::ByteRate { bytes, time_interval_ms } = checked_settings(setup)?;
        let ns_per_byte = Stage::endless(bytes as f64, time_interval_ms).step_ns * f64::from(setup.shards);
        Ok(Self {
            ns_per_byte,
            skipped_ns: 0.0,
            missed: 0.0,
            first_call: FirstCall::default(),
            sizes: Sizes::default(),
        })
    }
}

impl Policy for ByteRate {
    const TRAITS: Traits = Traits::SHARDABLE.union(Traits::NEEDS_ITEMS);

    fn decide(&mut self, now: &Progress, offer: Offer) -> Ruling {
        let (time_ns, spent_ns) = (active_ns(now), now.bytes as f64 * self.ns_per_byte);
        if self.first_call.is_resume(now) {
            (self.skipped_ns, self.missed) = ((time_ns - spent_ns).max(0.0), now.missed as f64);
        }
        let step_ns = spent_ns / now.admitted.max(1) as f64;
        let stale_ns = (time_ns - CATCH_UP_NS - spent_ns - self.skipped_ns).max(0.0);
        self.skipped_ns += stale_ns;
        if step_ns > 0.0 {
            self.missed += stale_ns / step_ns;
        }
        let due_ns = spent_ns + self.skipped_ns;
        let allow = self.sizes.starting_within((time_ns - due_ns) / self.ns_per_byte, now, offer);
        let first_due_ns = elapsed_at(due_ns, now);
        // What the allowance costs is known only at the next call.
        Ruling::allow(allow).ask_again_at(first_due_ns).on_schedule(Schedule {
            first_due_ns,
            step_ns: if allow > 1 { step_ns.min((time_ns - due_ns) / (allow - 1) as f64) } else { step_ns },
            missed: self.missed as u64,
        })
    }
}
