//! The pace of a replay.

use spillway_policy_settings::Due;
use spillway_sdk::{FromSetup, Offer, Policy, Progress, Result, Ruling, Schedule, Setup, Traits};

use crate::pacer::CATCH_UP_NS;

/// Lets each operation go when its first item says that it is due.
pub struct RecordedPace {
    /// How far stalls have moved the schedule back.
    slip_ns: u64,
    missed: f64,
    first_due_ns: Option<u64>,
}

impl FromSetup for RecordedPace {
    fn from_setup(_: &Setup) -> Result<Self> {
        Ok(Self { slip_ns: 0, missed: 0.0, first_due_ns: None })
    }
}

impl Policy for RecordedPace {
    const TRAITS: Traits = Traits::NEEDS_ITEMS;

    fn decide(&mut self, now: &Progress, offer: Offer) -> Ruling {
        let mut operations: Vec<Due> = Vec::with_capacity(offer.want as usize);
        for (operation, item) in offer.items() {
            let Some(due) = item.metadata(Due::FIELD).and_then(Due::from_bytes) else {
                return Ruling::allow(0).then_fail("RecordedPace: an item does not say when it is due");
            };
            match operations.get_mut(operation as usize) {
                Some(chunk) => chunk.next_ns = due.next_ns,
                None => operations.push(due),
            }
        }
        let (Some(&first), Some(&last)) = (operations.first(), operations.last()) else {
            return Ruling::all();
        };
        let span_ns = last.next_ns.saturating_sub(*self.first_due_ns.get_or_insert(first.at_ns));
        self.slip(now, first, span_ns as f64 / (now.admitted + u64::from(offer.want)) as f64);

        let moved = |due_ns: u64| due_ns.saturating_add(self.slip_ns);
        let allow = operations.partition_point(|due| moved(due.at_ns) <= now.elapsed_ns);
        let next_ns = operations.get(allow).map_or(last.next_ns, |due| due.at_ns);
        // The gaps differ, and a schedule has room for only one. It must not put the next operation too late.
        let step_ns = match allow {
            0 => last.next_ns.saturating_sub(first.at_ns) as f64 / operations.len() as f64,
            _ => next_ns.saturating_sub(first.at_ns) as f64 / allow as f64,
        };
        let step_ns = match allow {
            0 | 1 => step_ns,
            _ => step_ns.min(now.elapsed_ns.saturating_sub(moved(first.at_ns)) as f64 / (allow - 1) as f64),
        };
        let schedule = Schedule { first_due_ns: moved(first.at_ns), step_ns, missed: self.missed as u64 };
        Ruling::allow(allow as u64).ask_again_at(moved(next_ns)).on_schedule(schedule)
    }
}

impl RecordedPace {
    /// Gives up the time that is too late to make up for, and counts the operations that it had room for.
    fn slip(&mut self, now: &Progress, first: Due, mean_step_ns: f64) {
        let late_ns = now.elapsed_ns.saturating_sub(first.at_ns.saturating_add(self.slip_ns));
        // As in any schedule, the latest slot that is due stays.
        let lost_ns =
            late_ns.saturating_sub((CATCH_UP_NS as u64).max(first.next_ns.saturating_sub(first.at_ns)));
        self.slip_ns += lost_ns;
        if mean_step_ns > 0.0 {
            self.missed += lost_ns as f64 / mean_step_ns;
        }
    }
}
