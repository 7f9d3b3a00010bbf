//! Holds a publisher to a schedule of slots.

use spillway_sdk::{Progress, Ruling, Schedule};

use crate::resume::FirstCall;

/// A slot that is later than this is skipped, so that a stall is not followed by a flood.
pub const CATCH_UP_NS: f64 = 100e6;

/// The time now, without the sleeps between passes.
pub fn active_ns(now: &Progress) -> f64 {
    now.elapsed_ns.saturating_sub(now.paused_ns) as f64
}

/// The host's time for an active one.
pub fn elapsed_at(active_ns: f64, now: &Progress) -> u64 {
    (active_ns.ceil() as u64).saturating_add(now.paused_ns)
}

/// What became of a slot.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Used,
    Missed,
}

/// A place in a schedule. Its times are those of [`active_ns`].
pub trait Slots: Clone {
    /// When the next slot is due.
    fn due_ns(&self) -> f64;

    /// The usual gap between slots at this place.
    fn step_ns(&self) -> f64;

    /// Moves past at most `most` slots that are due by `until_ns`, and returns how many.
    fn pass(&mut self, until_ns: f64, most: u64, fate: Fate) -> u64;

    /// Moves from the first slot to the stage that a run had reached at `time_ns`, in few steps for any counts.
    fn resume(&mut self, time_ns: f64, used: u64, missed: u64);
}

pub struct Pacer<S> {
    slots: S,
    /// The admitted operations that `slots` has moved past.
    charged: u64,
    missed: u64,
    first_call: FirstCall,
}

impl<S: Slots> Pacer<S> {
    pub fn new(slots: S) -> Self {
        Self { slots, charged: 0, missed: 0, first_call: FirstCall::default() }
    }

    /// Goes on with other slots. The count of missed ones carries over.
    pub fn restart(&mut self, slots: S, now: &Progress) {
        self.take_up(now);
        (self.slots, self.charged) = (slots, now.admitted);
    }

    pub fn missed(&self) -> u64 {
        self.missed
    }

    pub fn decide(&mut self, now: &Progress, want: u32) -> Ruling {
        self.take_up(now);
        let time_ns = active_ns(now);
        self.slots.pass(f64::INFINITY, now.admitted.saturating_sub(self.charged), Fate::Used);
        self.charged = now.admitted;
        self.skip_stale_slots(time_ns);

        let first_ns = self.slots.due_ns();
        let mut ahead = self.slots.clone();
        let allow = ahead.pass(time_ns, want.into(), Fate::Used);
        // The gaps may differ within one allowance, and a schedule has room for only one.
        let step_ns = match allow {
            0 => self.slots.step_ns(),
            1 => ahead.due_ns() - first_ns,
            _ => {
                let mut last = self.slots.clone();
                last.pass(time_ns, allow - 1, Fate::Used);
                (last.due_ns() - first_ns) / (allow - 1) as f64
            }
        };
        let schedule = Schedule {
            first_due_ns: elapsed_at(first_ns, now),
            step_ns: step_ns.max(0.0),
            missed: self.missed,
        };
        Ruling::allow(allow).ask_again_at(elapsed_at(ahead.due_ns(), now)).on_schedule(schedule)
    }

    /// After a resume the next slot is the first that was not yet due. The totals account for all before it.
    fn take_up(&mut self, now: &Progress) {
        if self.first_call.is_resume(now) {
            self.slots.resume(active_ns(now), now.admitted, now.missed);
            self.slots.pass(active_ns(now), u64::MAX, Fate::Missed);
            (self.charged, self.missed) = (now.admitted, now.missed);
        }
    }

    /// The latest slot that is due always stays: at one an hour, a moment's delay must not cost an hour.
    fn skip_stale_slots(&mut self, time_ns: f64) {
        let stale_ns = time_ns - CATCH_UP_NS;
        if self.slots.due_ns() > stale_ns {
            return;
        }
        let mut ahead = self.slots.clone();
        let stale = ahead.pass(stale_ns, u64::MAX, Fate::Missed);
        if ahead.due_ns() <= time_ns {
            self.slots = ahead;
            self.missed += stale;
        } else {
            self.missed += self.slots.pass(stale_ns, stale.saturating_sub(1), Fate::Missed);
        }
    }
}
