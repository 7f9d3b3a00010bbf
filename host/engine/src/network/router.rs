//! Takes admitted items through the network, and fills each target's queue.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use futures_util::future::join_all;
use spillway_core::Outcome;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender};

use super::{Exit, Network};
use crate::WhenFull;
use crate::account::{Account, unsent};
use crate::budget::Share;
use crate::clock::{Clock, nanos};
use crate::cores::Seats;
use crate::courier::Parcel;
use crate::feed::Skipped;

/// Enough for the next batch to be waiting when one is done.
const WINDOW: usize = 16_384;

pub(crate) struct Router<'a> {
    pub network: Arc<Network>,
    /// Holds the items that are on their way to a queue.
    pub account: &'a Account,
    /// One for each exit.
    pub queues: Vec<Queue<'a>>,
    pub share: &'a Share,
    pub seats: &'a Seats,
    pub clock: Clock,
}

pub(crate) struct Queue<'a> {
    pub account: &'a Account,
    pub courier: UnboundedSender<Parcel>,
}

/// Items that the policies let go, and what the publisher's own filters skipped on the way to them.
pub(crate) type Admitted = (Parcel, Skipped);

impl Queue<'_> {
    pub fn send(&self, parcel: Parcel) {
        assert!(self.courier.send(parcel).is_ok(), "a courier outlives what feeds it");
    }
}

impl Router<'_> {
    /// Routes until `admitted` is closed, which then closes the queues.
    pub async fn run(self, mut admitted: UnboundedReceiver<Admitted>) {
        self.account.set_limit(WINDOW, WINDOW);
        while let Some((parcel, mut skipped)) = admitted.recv().await {
            let (count, weight) = (parcel.len(), parcel.items.weight());
            let mut work = VecDeque::from([(0, parcel)]);
            while let Some((node, parcel)) = work.pop_front() {
                work.extend(self.route(node, parcel, std::mem::take(&mut skipped)).await);
            }
            self.account.release(count, weight);
            self.account.set_limit(WINDOW, WINDOW);
        }
    }

    /// Returns what full queues diverted, each with the node that takes it.
    async fn route(&self, node: usize, parcel: Parcel, earlier: Skipped) -> Vec<(usize, Parcel)> {
        let network = self.network.clone();
        let sorted = match network.only_deals() {
            true => network.sort(node, parcel),
            false => self.seats.run(move || network.sort(node, parcel)).await,
        };
        if let Some(error) = sorted.broken {
            self.account.tally.fail("a filter or serializer broke", error);
        }
        self.skip(earlier, sorted.skipped).await;
        let exits = self.network.exits.iter().zip(&self.queues).zip(sorted.parcels);
        let filling = exits.map(|((exit, queue), parcels)| self.fill(exit, queue, parcels));
        join_all(filling).await.into_iter().flatten().collect()
    }

    /// Each account gets its part in one piece and in order, so that a resume can tell how far it got.
    async fn skip(&self, mut own: Skipped, later: Vec<(Vec<usize>, Skipped)>) {
        let mut by_exit: BTreeMap<usize, Skipped> = BTreeMap::new();
        for (exits, skipped) in later {
            exits.iter().for_each(|&exit| by_exit.entry(exit).or_default().append(skipped.clone()));
            if exits.is_empty() {
                own.append(skipped);
            }
        }
        let at_exits = by_exit.into_iter().map(|(exit, skipped)| (self.queues[exit].account, skipped));
        for (account, mut skipped) in Vec::from_iter(at_exits.chain([(self.account, own)])) {
            skipped.sort();
            account.skip(skipped, self.clock.now()).await;
        }
    }

    async fn fill(&self, exit: &Exit, queue: &Queue<'_>, parcels: Vec<Parcel>) -> Vec<(usize, Parcel)> {
        let patience_ns = match &exit.target.when_full {
            WhenFull::Wait => u64::MAX,
            WhenFull::Discard => 0,
            WhenFull::Divert(patience, _) => nanos(*patience),
        };
        let (mut waiting, mut moved_at) = (VecDeque::from(parcels), self.clock.now());
        while let Some(parcel) = waiting.pop_front() {
            let room = self.room(exit, queue);
            if room > 0 {
                let count = parcel.chunk_end(room.min(parcel.len()) - 1).unwrap_or(room);
                let (first, rest) = parcel.split(count);
                rest.into_iter().for_each(|rest| waiting.push_front(rest));
                moved_at = self.clock.now();
                let Some(mut first) = queue.account.resend(first, |again| queue.send(again)) else {
                    continue;
                };
                let mark = self.account.tally.totals().mark_after(0, &[], moved_at);
                // The record is broken, and the publisher is stopping.
                let Some(seq) = queue.account.admit(&first.items, mark) else { return Vec::new() };
                first.seq = seq;
                queue.send(first);
                continue;
            }
            waiting.push_front(parcel);
            let give_up_at = moved_at.saturating_add(patience_ns);
            if self.clock.now() >= give_up_at {
                break;
            }
            // Admission pauses, so that the policies see the hold-up.
            self.account.set_limit(0, WINDOW);
            tokio::select! {
                () = queue.account.changed.notified() => {}
                () = self.clock.sleep_until(give_up_at) => {}
            }
        }
        self.turn_away(exit, queue, waiting).await
    }

    fn room(&self, exit: &Exit, queue: &Queue) -> usize {
        let lane = queue.account.lane.lock();
        let is_within_budget =
            lane.in_flight_weight < (self.share.in_flight_bytes() / self.queues.len()).max(1);
        if is_within_budget {
            lane.limit.saturating_add(exit.target.capacity).saturating_sub(lane.in_flight)
        } else {
            0
        }
    }

    async fn turn_away(
        &self,
        exit: &Exit,
        queue: &Queue<'_>,
        parcels: VecDeque<Parcel>,
    ) -> Vec<(usize, Parcel)> {
        let mut diverted = Vec::new();
        for parcel in parcels {
            let (outcome, reason) = match &exit.target.when_full {
                WhenFull::Divert(_, Some(stream)) => {
                    (Outcome::Discarded, format!("the queue was full; diverted to `{stream}`"))
                }
                WhenFull::Divert(patience, None) => {
                    (Outcome::Failed, format!("the queue was full for {} ms", patience.as_millis()))
                }
                WhenFull::Wait | WhenFull::Discard => (Outcome::Discarded, "the queue was full".to_owned()),
            };
            queue.account.settle(unsent(parcel.items.clone(), outcome, &reason, self.clock.now())).await;
            diverted.extend(exit.overflow.map(|node| (node, parcel.replaced(parcel.items.clone(), None))));
        }
        diverted
    }
}
