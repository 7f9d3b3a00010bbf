//! Asks the policy chain how many of the prepared items may go, and hands those to the courier.

mod catch_up;
mod timing;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use spillway_core::Shared;
use spillway_core::policy::{Offer, Stop};
use spillway_core::resume::{Mark, Past};
use tokio::sync::mpsc::UnboundedSender;

pub(crate) use self::timing::Timing;
use self::timing::{LOOK_AHEAD_NS, Pace};
use crate::account::Account;
use crate::budget::Share;
use crate::chain::{Chain, Decision};
use crate::clock::{Clock, nanos};
use crate::cores::Seats;
use crate::courier::Parcel;
use crate::feed::{Available, Feed, Skipped, Then};
use crate::network::{Admitted, Queue};
use crate::timeline::{Hold, Slot};
use crate::{Control, Publisher};

/// To be on time to the microsecond takes a thread. More publishers than this go by the runtime's timer.
pub(crate) const MAX_PRECISE_PUBLISHERS: usize = 8;

/// Why admission ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum End {
    Exhausted,
    Stopped { mid_pass: bool },
    Interrupted,
}

impl End {
    /// Whoever stops a publisher gives the reason for that.
    pub fn reason(self) -> Option<&'static str> {
        match self {
            Self::Exhausted => Some("no more items"),
            Self::Interrupted => Some("interrupted"),
            Self::Stopped { .. } => None,
        }
    }
}

/// What takes the admitted items.
pub(crate) enum Next<'a> {
    Courier(Queue<'a>),
    /// It journals them, once it knows their targets.
    Router(UnboundedSender<Admitted>),
}

pub(crate) struct Admission<'a> {
    pub publisher: &'a Publisher,
    pub account: &'a Account,
    pub chain: Arc<Mutex<Chain>>,
    pub feed: Feed,
    pub next: Next<'a>,
    pub share: &'a Share,
    pub seats: &'a Seats,
    pub clock: Clock,
    pub control: &'a Control,
    pub timing: Timing,
}

impl Admission<'_> {
    /// With a `past`, it goes on from there.
    pub async fn run(mut self, past: Option<&Past>) -> End {
        let (tally, mark) = (&self.account.tally, past.and_then(|past| past.mark));
        let elapsed_ns = mark.map_or(0, |mark| mark.elapsed_ns);
        let mut opening = {
            let (mut totals, now) = (tally.totals(), self.clock.now());
            totals.started_ns = now.saturating_sub(elapsed_ns);
            tally.opening(&totals, now)
        };
        self.timing.idle_ask_at = u64::MAX;
        let early_end = match mark {
            Some(mark) => self.catch_up(mark).await,
            None => None,
        };
        // The policies' clock stood still meanwhile.
        opening.totals.began_ns = self.clock.now();
        (self.timing.started_ns, self.timing.idle_ask_at) =
            (opening.totals.began_ns.saturating_sub(elapsed_ns), 0);
        tally.totals().started_ns = self.timing.started_ns;
        tally.totals().timeline.open(opening, self.publisher.chunk.map_or(1, |chunk| chunk.size));
        if let Some(end) = early_end {
            return end;
        }
        if let Some(past) = past
            && self.stop_as_before(past).await
        {
            return End::Stopped { mid_pass: false };
        }
        let end = loop {
            if let Some(end) = self.end_from_outside() {
                break end;
            }
            if let Some(end) = self.step().await {
                break end;
            }
        };
        // Nothing is asked for while the last items settle.
        let mut totals = tally.totals();
        if totals.timeline.is_paced() {
            tally.cut_timeline(&mut totals, self.clock.now());
        }
        totals.timeline.end_pace();
        end
    }

    fn end_from_outside(&self) -> Option<End> {
        if self.account.tally.is_stopped() {
            return Some(End::Stopped { mid_pass: self.timing.sleep.is_none() });
        }
        self.control.is_interrupted().then_some(End::Interrupted)
    }

    /// Whether the router has yet to account for items. Nothing that follows them may be recorded first.
    fn is_routing(&self) -> bool {
        matches!(self.next, Next::Router(_)) && self.account.lane.lock().in_flight > 0
    }

    /// Does the one most pressing thing, or waits until there is one.
    async fn step(&mut self) -> Option<End> {
        let now = self.clock.now();
        if now >= self.timing.idle_ask_at {
            self.decide(now, None).await;
            return None;
        }
        if let Some((until, was_last)) = self.timing.sleep {
            if now < until {
                self.wait(until).await;
                return None;
            }
            self.end_sleep(now);
            return was_last.then_some(End::Exhausted);
        }
        self.feed.collect();
        let (room, window) = self.room();
        let (demand, demand_rises_at) = self.demand(now, window);
        let Some(available) = self.feed.ready.available(room) else {
            if !(self.is_routing() && self.feed.ready.has_skipped())
                && let Some((skipped, then)) = self.feed.ready.take_obstacle()
            {
                return self.pass_obstacle(skipped, then).await;
            }
            self.feed.top_up(demand, self.share);
            self.wait(demand_rises_at).await;
            return None;
        };
        self.feed.top_up(demand, self.share);
        let in_flight = self.account.tally.totals().in_flight;
        if self.timing.awaited_in_flight.is_some_and(|awaited| awaited != in_flight) {
            self.timing.offer_at = 0;
        }
        let (offer_at, is_precise) = (self.timing.offer_at, self.share.holders() <= MAX_PRECISE_PUBLISHERS);
        let approach = if is_precise { self.clock.approach(offer_at) } else { offer_at };
        if room > 0 && now >= approach {
            self.offer(available).await;
        } else {
            self.wait(if room > 0 { approach } else { u64::MAX }).await;
        }
        None
    }

    async fn wait(&mut self, until: u64) {
        tokio::select! {
            biased;
            () = self.feed.progress() => {}
            () = self.account.tally.changed.notified() => {}
            () = self.control.interrupted() => {}
            () = self.clock.sleep_until(until.min(self.timing.idle_ask_at)) => {}
        }
    }

    /// How many items the courier takes now, and how many it takes when it is idle.
    fn room(&self) -> (usize, usize) {
        let lane = self.account.lane.lock();
        let is_within_budget = lane.in_flight_weight < self.share.in_flight_bytes().max(1);
        (if is_within_budget { lane.limit.saturating_sub(lane.in_flight) } else { 0 }, lane.window)
    }

    /// How many items should be on hand, and if none, when that changes.
    fn demand(&self, now: u64, window: usize) -> (usize, u64) {
        let per_operation = self.publisher.chunk.map_or(1, |chunk| chunk.size);
        // A target that takes few items at a time, but quickly, must not have them made one by one.
        let unpaced = window.max(per_operation).saturating_mul(2).max(self.timing.uptake.previous);
        let Some(Pace { next_due_ns, step_ns }) = self.timing.pace else { return (unpaced, u64::MAX) };
        match (now + LOOK_AHEAD_NS).checked_sub(next_due_ns) {
            None => (0, next_due_ns - LOOK_AHEAD_NS),
            Some(span) => {
                let operations = ((span as f64 / step_ns.max(1.0)) as usize).saturating_add(1);
                (operations.saturating_mul(per_operation).min(unpaced), u64::MAX)
            }
        }
    }

    async fn offer(&mut self, mut available: Available) {
        let (now, decision) = self.decide(self.timing.offer_at, Some(&available)).await;
        if decision.allow == 0 || self.account.tally.is_stopped() || self.control.is_interrupted() {
            return;
        }
        available.truncate(decision.allow);
        let (items, skipped) = self.feed.ready.take(available.items);
        let (first, mark) = {
            let totals = self.account.tally.totals();
            (totals.admitted_items, totals.mark_after(decision.allow, &items.ids, now))
        };
        let mark = Mark { then_stop: decision.then_stop.as_ref().map(|(_, stop)| stop.failure), ..mark };
        self.timing.uptake.note(now, items.len());
        let due = self.due_times(&decision, &available, now);
        self.hand_over(Parcel::new(first, items, due, &available.chunk_ends), skipped, Some(mark)).await;
        self.stop_if_told(decision.then_stop);
    }

    /// Without a `mark`, the items were admitted before a resume.
    async fn hand_over(&self, mut parcel: Parcel, skipped: Skipped, mark: Option<Mark>) {
        let move_on = || mark.iter().for_each(|mark| self.account.tally.totals().move_to(mark));
        match (&self.next, mark) {
            (Next::Router(router), _) => {
                move_on();
                self.account.hold(&parcel.items);
                assert!(router.send((parcel, skipped)).is_ok(), "the router outlives admission");
            }
            (Next::Courier(queue), Some(mark)) => {
                parcel.unmark();
                let Some(seq) = self.account.admit(&parcel.items, mark) else { return };
                move_on();
                parcel.seq = seq;
                // A resume relies on these being recorded before any of the items.
                self.account.skip(skipped, self.clock.now()).await;
                queue.send(parcel);
            }
            (Next::Courier(queue), None) => {
                self.account.skip(skipped, self.clock.now()).await;
                self.account.resend(parcel, |again| queue.send(again));
            }
        }
    }

    fn due_times(&self, decision: &Decision, admitted: &Available, now: u64) -> Shared<u64> {
        if decision.schedules.is_empty() {
            return vec![now; admitted.items].into();
        }
        let started = self.timing.started_ns;
        let due =
            |operation| decision.due_ns(operation).map_or(now, |due| started.saturating_add(due).min(now));
        if admitted.chunk_ends.is_empty() {
            return (0..admitted.items as u32).map(due).collect();
        }
        let mut times = Vec::with_capacity(admitted.items);
        for (operation, &end) in admitted.chunk_ends.iter().enumerate() {
            times.resize(end as usize, due(operation as u32));
        }
        times.into()
    }

    /// Asks the chain at time `at`, and returns when that really was. An allowance of nothing may stop
    /// the publisher here; any other stops it only once it is admitted.
    async fn decide(&mut self, at: u64, available: Option<&Available>) -> (u64, Decision) {
        let want = available.map_or(0, Available::operations);
        let (is_empty, needs_items) = {
            let chain = self.chain.lock();
            (chain.is_empty(), chain.any(|traits| traits.needs_items))
        };
        if is_empty {
            self.timing.idle_ask_at = u64::MAX;
            return (self.clock.now(), Decision { allow: want, ..Decision::default() });
        }
        let offer = available.filter(|_| needs_items).map(|available| Offer {
            items: self.feed.ready.peek(available.items).batch,
            chunk_ends: available.chunk_ends.clone(),
        });
        let (chain, tally, clock) = (self.chain.clone(), self.account.tally.clone(), self.clock);
        let ask = move || {
            clock.block_until(at);
            let now = clock.now();
            let progress = tally.progress(now);
            (now, progress.in_flight, chain.lock().decide(&progress, want, offer.as_ref()))
        };
        let (now, in_flight, decision) = self.seats.run(ask).await;
        let mut decision = decision.unwrap_or_else(|error| {
            self.account.tally.fail("a policy broke", error);
            Decision::default()
        });
        if let Some(missed) = decision.missed() {
            self.account.tally.totals().missed = missed;
        }
        self.timing.note(now, want, in_flight, &decision);
        self.plot(now, want, &decision);
        if decision.allow == 0 {
            self.stop_if_told(decision.then_stop.take());
        }
        (now, decision)
    }

    /// Tells the timeline what was asked for, and who makes items wait.
    fn plot(&self, now: u64, want: u32, decision: &Decision) {
        let (tally, started) = (&self.account.tally, self.timing.started_ns);
        let mut totals = tally.totals();
        if let Some(due_ns) = decision.due_ns(0).filter(|_| totals.pausing_since.is_none()) {
            let (number, step_ns) = (totals.admitted + totals.missed, decision.step_ns());
            let slot = Slot { number, due_ns: due_ns.saturating_sub(totals.paused_ns), step_ns };
            if totals.timeline.ends_stage(slot, now) {
                tally.cut_timeline(&mut totals, now);
            }
            totals.timeline.note_slot(slot, now);
        }
        if want > 0 {
            let next_due = decision.due_ns(decision.allow).map_or(0, |due| started.saturating_add(due));
            let until = if decision.awaits_outcome { u64::MAX } else { next_due.max(self.timing.offer_at) };
            let holder = decision.holder.clone().filter(|_| decision.then_stop.is_none());
            totals.timeline.note_hold(holder.map(|policy| Hold { policy, since: now, until }), now);
        }
    }

    fn stop_if_told(&self, stop: Option<(Arc<str>, Stop)>) {
        stop.iter().for_each(|(policy, stop)| self.account.tally.stop_for(policy, stop));
    }

    async fn pass_obstacle(&mut self, skipped: Skipped, then: Option<Then>) -> Option<End> {
        // None of it counts if the policies would have stopped before it.
        if !skipped.is_empty() || matches!(then, Some(Then::Broken(_))) {
            self.decide(0, None).await;
            if self.account.tally.is_stopped() {
                return None;
            }
        }
        self.account.skip(skipped, self.clock.now()).await;
        match then? {
            Then::Broken(error) => self.account.tally.fail("a source or filter broke", error),
            Then::Rejection => {}
            Then::PassEnds => self.begin_sleep(self.publisher.sleep, false),
            Then::LastPassEnds if self.publisher.sleep.is_zero() => return Some(End::Exhausted),
            Then::LastPassEnds => self.begin_sleep(self.publisher.sleep, true),
        }
        None
    }

    fn begin_sleep(&mut self, sleep: Duration, was_last: bool) {
        if !sleep.is_zero() {
            let now = self.clock.now();
            self.account.tally.totals().pausing_since = Some(now);
            self.timing.sleep = Some((now.saturating_add(nanos(sleep)), was_last));
        }
    }

    fn end_sleep(&mut self, now: u64) {
        let mut totals = self.account.tally.totals();
        totals.paused_ns += totals.pausing_since.take().map_or(0, |since| now - since);
        self.timing.sleep = None;
        self.timing.idle_ask_at = 0;
        self.feed.resume();
    }
}
