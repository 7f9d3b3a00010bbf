//! Evenly spaced slots, at a rate that changes from stage to stage.

use crate::pacer::{Fate, Slots};

/// One rate.
#[derive(Clone, Copy)]
pub struct Stage {
    pub step_ns: f64,
    /// It ends once this many slots are used.
    pub amount: u64,
    /// It ends after this time.
    pub length_ns: f64,
}

impl Stage {
    /// `rate` operations in each `interval_ms`, for ever.
    pub fn endless(rate: f64, interval_ms: u64) -> Self {
        let step_ns = interval_ms as f64 * 1e6 / rate;
        Self { step_ns, amount: u64::MAX, length_ns: f64::INFINITY }
    }
}

/// The stages of a schedule. The last is endless.
pub trait Plan: Clone {
    fn stage(&self, number: u64) -> Stage;

    /// The number of the stage at `time_ns` and its start, if time alone decides that.
    fn stage_at(&self, time_ns: f64) -> Option<(u64, f64)>;
}

impl Plan for Stage {
    fn stage(&self, _: u64) -> Stage {
        *self
    }

    fn stage_at(&self, _: f64) -> Option<(u64, f64)> {
        Some((0, 0.0))
    }
}

#[derive(Clone)]
pub struct Staged<P> {
    plan: P,
    number: u64,
    /// Its `amount` is what is left of it.
    stage: Stage,
    start_ns: f64,
    /// How many steps after the start the first slot is due.
    offset: f64,
    passed: u64,
}

impl Staged<Stage> {
    /// One rate, in operations a second, from `start_ns` on.
    pub fn steady(rate: f64, start_ns: f64) -> Self {
        Self::at(Stage::endless(rate, 1000), 0, start_ns)
    }
}

impl<P: Plan> Staged<P> {
    pub fn new(plan: P) -> Self {
        Self::at(plan, 0, 0.0)
    }

    fn at(plan: P, number: u64, start_ns: f64) -> Self {
        let mut slots = Self { stage: plan.stage(number), plan, number, start_ns, offset: 0.0, passed: 0 };
        slots.leave_finished_stages();
        slots
    }

    /// The totals do not tell in which stage slots were missed. This takes the one that best explains the time.
    fn retrace(&self, time_ns: f64, mut used: u64, missed: u64) -> Self {
        let (mut before, mut guesses) = (self.clone(), Vec::new());
        loop {
            let mut guess = before.clone();
            guess.pass(f64::INFINITY, missed, Fate::Missed);
            guess.pass(f64::INFINITY, used, Fate::Used);
            guesses.push(guess);
            if used == 0 || missed == 0 {
                break;
            }
            used -= before.pass(before.end_ns(), used.min(before.stage.amount), Fate::Used);
        }
        let error = |guess: &Self| (guess.due_ns() - time_ns).abs();
        guesses.into_iter().min_by(|a, b| error(a).total_cmp(&error(b))).expect("there is a first guess")
    }

    /// Each time is worked out from the start of the stage, so rounding never adds up to drift.
    fn slot_ns(&self, slot: u64) -> f64 {
        self.start_ns + (self.offset + slot as f64) * self.stage.step_ns
    }

    /// How many slots of this stage, passed ones included, are due before `time_ns`.
    fn slots_before(&self, time_ns: f64) -> u64 {
        let estimate = ((time_ns - self.start_ns) / self.stage.step_ns - self.offset).ceil() as u64;
        // The division can round the other way from `slot_ns`, which has the last word.
        match estimate {
            u64::MAX => estimate,
            1.. if self.slot_ns(estimate - 1) >= time_ns => estimate - 1,
            _ => estimate + u64::from(self.slot_ns(estimate) < time_ns),
        }
    }

    fn end_ns(&self) -> f64 {
        self.start_ns + self.stage.length_ns
    }

    fn leave_finished_stages(&mut self) {
        loop {
            if self.stage.amount == 0 {
                // The gap after a stage's last operation is already the next stage's.
                if let Some(last) = self.passed.checked_sub(1) {
                    (self.start_ns, self.offset) = (self.slot_ns(last), 1.0);
                }
            } else if self.due_ns() >= self.end_ns() {
                // The part of a gap that is still to wait carries over.
                let (due_ns, end_ns) = (self.due_ns(), self.end_ns());
                (self.start_ns, self.offset) = (end_ns, (due_ns - end_ns) / self.stage.step_ns);
            } else {
                return;
            }
            self.number += 1;
            (self.stage, self.passed) = (self.plan.stage(self.number), 0);
        }
    }
}

impl<P: Plan> Slots for Staged<P> {
    fn due_ns(&self) -> f64 {
        self.slot_ns(self.passed)
    }

    fn step_ns(&self) -> f64 {
        self.stage.step_ns
    }

    fn pass(&mut self, until_ns: f64, most: u64, fate: Fate) -> u64 {
        let mut total = 0;
        while total < most && self.due_ns() <= until_ns {
            let due = self.slots_before(until_ns.next_up().min(self.end_ns())).saturating_sub(self.passed);
            let mut count = due.clamp(1, most - total);
            if fate == Fate::Used {
                count = count.min(self.stage.amount);
                self.stage.amount -= count;
            }
            self.passed += count;
            total += count;
            self.leave_finished_stages();
        }
        total
    }

    fn resume(&mut self, time_ns: f64, used: u64, missed: u64) {
        if let Some((number, start_ns)) = self.plan.stage_at(time_ns) {
            *self = Self::at(self.plan.clone(), number, start_ns);
            return;
        }
        *self = self.retrace(time_ns, used, missed);
        if missed > 0 {
            // A guess that runs ahead of the clock must not be waited for.
            self.start_ns -= (self.due_ns() - time_ns - self.stage.step_ns).max(0.0);
        }
    }
}
