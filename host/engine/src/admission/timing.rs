//! When admission next has something to do, by what the policies last said.

use crate::chain::Decision;
use crate::clock::MILLISECOND;

/// How often policies are asked while nothing can be sent.
const IDLE_ASK_NS: u64 = 100 * MILLISECOND;
/// Items due closer together than half of this go in batches this far apart.
const TICK_NS: u64 = MILLISECOND;
/// How long before it is due an item is made. It bounds how stale `now()` is.
pub(super) const LOOK_AHEAD_NS: u64 = 25 * MILLISECOND;

/// What the last decision said about when to act.
#[derive(Default)]
pub(crate) struct Timing {
    pub started_ns: u64,
    /// No operation is offered before this, unless an outcome is awaited and comes.
    pub offer_at: u64,
    /// The number in flight, when a policy is waiting for that to change.
    pub awaited_in_flight: Option<u64>,
    pub idle_ask_at: u64,
    pub pace: Option<Pace>,
    /// The end of a sleep between passes, and whether that pass was the last.
    pub sleep: Option<(u64, bool)>,
    pub uptake: Uptake,
}

/// How many items were admitted in the last stretch as long as the look-ahead.
#[derive(Default)]
pub(crate) struct Uptake {
    stretch: u64,
    current: usize,
    pub previous: usize,
}

impl Uptake {
    pub fn note(&mut self, now: u64, items: usize) {
        let stretch = now / LOOK_AHEAD_NS;
        if stretch != self.stretch {
            let previous = if stretch == self.stretch + 1 { self.current } else { 0 };
            *self = Self { stretch, current: 0, previous };
        }
        self.current += items;
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Pace {
    pub next_due_ns: u64,
    pub step_ns: f64,
}

impl Timing {
    pub fn note(&mut self, now: u64, want: u32, in_flight: u64, decision: &Decision) {
        let absolute = |since_start: u64| self.started_ns.saturating_add(since_start);
        let latest_ask = now + IDLE_ASK_NS;
        // The floor keeps a policy that always names the present from spinning.
        let bounded =
            |time: Option<u64>| time.map_or(latest_ask, absolute).clamp(now + TICK_NS / 10, latest_ask);
        let is_limited = decision.allow < want;
        self.idle_ask_at = bounded(decision.ask_again_idle_ns).max(now + TICK_NS);
        if want > 0 {
            self.awaited_in_flight = decision.awaits_outcome.then_some(in_flight + u64::from(decision.allow));
            self.offer_at = match bounded(decision.ask_again_ns) {
                _ if !is_limited => 0,
                soon if decision.allow > 0 && soon < now + TICK_NS / 2 => now + TICK_NS,
                later => later,
            };
        }
        if let Some(next_due) = decision.due_ns(decision.allow) {
            self.pace = Some(Pace { next_due_ns: absolute(next_due), step_ns: decision.step_ns() });
        } else if let Some(next) = decision.ask_again_ns.filter(|_| is_limited && !decision.awaits_outcome) {
            // A policy that paces without a schedule shows its pace by how long it makes us wait.
            let step_ns = absolute(next).saturating_sub(now) as f64 / f64::from(decision.allow.max(1));
            self.pace = Some(Pace { next_due_ns: absolute(next).min(latest_ask), step_ns });
        } else if want > 0 {
            self.pace = self.pace.map(|pace| Pace { next_due_ns: now, step_ns: pace.step_ns / 2.0 });
        } else if let Some(pace) = &mut self.pace {
            // No policy stands by that schedule any more. Until items are made, none would be offered any.
            pace.next_due_ns = pace.next_due_ns.min(latest_ask);
        }
    }
}
