//! Cuts a publisher's running totals into the stretches of its timeline.

use std::sync::Arc;

use spillway_core::Outcome;
use spillway_core::timeline::Stretch;

use crate::clock::MILLISECOND;

const SHORTEST_NS: u64 = 100 * MILLISECOND;
/// The length doubles after this many, so their number grows with the logarithm of the time.
const STRETCHES_PER_LENGTH: u64 = 256;
/// Bounds the stretches that a changing rate ends early.
const MAX_EARLY_CUTS: u32 = 4096;
/// Gaps that differ by less than this share are one rate.
const SAME_STEP: f64 = 1e-4;

/// Where the chain's schedule stands.
#[derive(Clone, Copy)]
pub(crate) struct Slot {
    /// Slots used or missed before this one.
    pub number: u64,
    /// When it is due, by a clock that stands still between passes.
    pub due_ns: u64,
    pub step_ns: f64,
}

/// A policy that keeps items waiting.
pub(crate) struct Hold {
    pub policy: Arc<str>,
    pub since: u64,
    pub until: u64,
}

#[derive(Default)]
pub(crate) struct Timeline {
    /// The totals when the open stretch began. `None` until the policies are first asked.
    opening: Option<Opening>,
    items_per_slot: f64,
    first_slot: Option<Slot>,
    last_slot: Option<Slot>,
    /// The gap between slots, and since when it has been that. It takes two decisions to tell, because one
    /// that spans two stages of a ramp gives a blend of both.
    steady: Option<(f64, u64)>,
    early_cuts: u32,
    hold: Option<Hold>,
    held_by: Vec<(String, u64)>,
    /// Asked items, and the seconds in which they were asked for.
    asked: (f64, f64),
    closed: Vec<Stretch>,
}

/// The totals at one moment, in the shape of a stretch that begins there.
pub(crate) struct Opening {
    pub totals: Stretch,
    pub paused_ns: u64,
}

impl Timeline {
    /// Goes on after `seconds` in which `per_second` were asked for.
    pub fn inherit(&mut self, per_second: f64, seconds: f64) {
        self.asked = (per_second * seconds, seconds);
    }

    pub fn open(&mut self, opening: Opening, items_per_slot: usize) {
        (self.opening, self.items_per_slot) = (Some(opening), items_per_slot as f64);
    }

    /// When the open stretch ends. The grid is the same in every shard.
    pub fn next_cut(&self) -> Option<u64> {
        let Stretch { began_ns, elapsed_ns, .. } = self.opening.as_ref()?.totals;
        let doublings = (elapsed_ns / (SHORTEST_NS * STRETCHES_PER_LENGTH)).checked_ilog2();
        let length = SHORTEST_NS << doublings.unwrap_or(0);
        let end = (elapsed_ns + length / 2 + 1).next_multiple_of(length);
        Some(began_ns + (end - elapsed_ns))
    }

    /// Whether `slot` leaves a rate that had held for a while, so that the stretch should end before it.
    pub fn ends_stage(&mut self, slot: Slot, now: u64) -> bool {
        let has_changed = |(step, since)| !is_same(step, slot.step_ns) && now >= since + SHORTEST_NS;
        let ends = self.early_cuts < MAX_EARLY_CUTS && self.steady.is_some_and(has_changed);
        self.early_cuts += u32::from(ends);
        ends
    }

    pub fn note_slot(&mut self, slot: Slot, now: u64) {
        let repeats = self.last_slot.is_some_and(|last| is_same(last.step_ns, slot.step_ns));
        let held = self.steady.filter(|&(step, _)| is_same(step, slot.step_ns));
        self.steady = held.or(repeats.then_some((slot.step_ns, now)));
        self.first_slot.get_or_insert(slot);
        self.last_slot = Some(slot);
    }

    pub fn is_paced(&self) -> bool {
        self.last_slot.is_some()
    }

    pub fn end_pace(&mut self) {
        (self.first_slot, self.last_slot, self.steady, self.hold) = (None, None, None, None);
    }

    pub fn note_hold(&mut self, hold: Option<Hold>, now: u64) {
        self.count_hold(now);
        self.hold = hold;
    }

    /// The items a second that are asked for now.
    pub fn asked_now(&self) -> Option<f64> {
        self.per_second(self.steady.map_or(self.last_slot?.step_ns, |(step_ns, _)| step_ns))
    }

    /// The same, over the stretches that have ended.
    pub fn asked_mean(&self) -> Option<f64> {
        let (items, seconds) = self.asked;
        (seconds > 0.0).then(|| items / seconds)
    }

    /// Ends the open stretch at `next`.
    pub fn cut(&mut self, next: Opening, latencies: Vec<(u64, u64)>) {
        let Some(Opening { totals: first, paused_ns }) = self.opening.take() else { return };
        let last = &next.totals;
        let duration_ns = last.began_ns.saturating_sub(first.began_ns);
        let active = 1.0 - next.paused_ns.saturating_sub(paused_ns) as f64 / duration_ns.max(1) as f64;
        let asked = self.asked_since(first.began_ns + duration_ns / 4).map(|rate| rate * active.max(0.0));
        if let Some(rate) = asked {
            let seconds = duration_ns as f64 / 1e9;
            self.asked = (self.asked.0 + rate * seconds, self.asked.1 + seconds);
        }
        self.count_hold(last.began_ns);
        let mut outcomes = spillway_core::Counts::default();
        for outcome in Outcome::ALL {
            outcomes.add(outcome, last.outcomes.of(outcome).saturating_sub(first.outcomes.of(outcome)));
        }
        self.closed.push(Stretch {
            duration_ns,
            asked_per_second: asked,
            admitted: last.admitted - first.admitted,
            outcomes,
            missed: last.missed.saturating_sub(first.missed),
            retries: last.retries - first.retries,
            dead_letters: last.dead_letters - first.dead_letters,
            bytes: last.bytes.saturating_sub(first.bytes),
            in_flight: last.in_flight,
            in_outage: last.in_outage,
            held_by: std::mem::take(&mut self.held_by),
            latencies,
            ..first
        });
        (self.opening, self.first_slot) = (Some(next), self.last_slot);
    }

    pub fn take_closed(&mut self) -> Vec<Stretch> {
        std::mem::take(&mut self.closed)
    }

    /// The steady rate if it began by `early`, or else the rate at which slots fell due.
    fn asked_since(&self, early: u64) -> Option<f64> {
        let (first, last) = self.first_slot.zip(self.last_slot)?;
        let (slots, span) =
            (last.number.saturating_sub(first.number), last.due_ns.saturating_sub(first.due_ns));
        match self.steady {
            Some((step_ns, since)) if since <= early => self.per_second(step_ns),
            _ if slots == 0 => self.asked_now(),
            _ => self.per_second(span as f64 / slots as f64),
        }
    }

    /// To six digits, so that one rate is one number.
    fn per_second(&self, step_ns: f64) -> Option<f64> {
        let rate = 1e9 / step_ns * self.items_per_slot;
        format!("{rate:.5e}").parse().ok().filter(|rate: &f64| rate.is_finite())
    }

    fn count_hold(&mut self, now: u64) {
        let Some(hold) = &mut self.hold else { return };
        let held = hold.until.min(now).saturating_sub(hold.since);
        hold.since = hold.since.max(now);
        match self.held_by.iter_mut().find(|(policy, _)| **policy == *hold.policy) {
            Some((_, total)) => *total += held,
            None if held > 0 => self.held_by.push((hold.policy.to_string(), held)),
            None => {}
        }
    }
}

fn is_same(step_ns: f64, other: f64) -> bool {
    (step_ns - other).abs() <= step_ns * SAME_STEP
}
