//! The blocking half of routing: through the filters and distributions, to what each exit gets.

use std::sync::atomic::Ordering;

use spillway_core::stage::{Filtered, Rejection};
use spillway_core::{Batch, Error, random};
use xxhash_rust::xxh3::xxh3_64;

use super::{Choice, Group, Network, Next};
use crate::courier::{Parcel, serialize};
use crate::feed::{Parts, Prepared, Skipped};
use crate::plan::replay;
use crate::stage::Stage;

/// What became of a parcel.
#[derive(Default)]
pub(crate) struct Sorted {
    /// For each exit, its parcels in order.
    pub parcels: Vec<Vec<Parcel>>,
    /// What was dropped and rejected, with the exits where that happened. With none, it was in a stream.
    pub skipped: Vec<(Vec<usize>, Skipped)>,
    /// A stage cannot go on.
    pub broken: Option<Error>,
}

struct Sorting<'a> {
    network: &'a Network,
    parts: &'a mut Parts,
    sorted: Sorted,
}

impl Network {
    /// Whether sorting is no more than copying, which is not worth another thread.
    pub fn only_deals(&self) -> bool {
        let is_plain = |group: &Group| group.stages.is_empty() && group.serializer.is_none();
        self.nodes.iter().all(|node| {
            node.stages.is_empty()
                && match &node.next {
                    Next::Nodes(_) => true,
                    Next::Groups(_, groups) => groups.iter().all(is_plain),
                }
        })
    }

    /// Node 0 takes the publisher's items.
    pub fn sort(&self, node: usize, parcel: Parcel) -> Sorted {
        let mut parts = self.parts.lock();
        if let Some(first) = parcel.items.ids.first().filter(|_| node == 0) {
            parts.advance_to(first);
        }
        let sorted = Sorted { parcels: vec![Vec::new(); self.exits.len()], ..Sorted::default() };
        let mut sorting = Sorting { network: self, parts: &mut parts, sorted };
        sorting.pass(node, parcel);
        sorting.sorted
    }
}

impl Sorting<'_> {
    fn pass(&mut self, node: usize, parcel: Parcel) {
        let (node, keep_unfiltered) = (&self.network.nodes[node], self.network.keep_unfiltered);
        let keeps_content = keep_unfiltered || !node.has_later_filters;
        let mut parcel = self.sift(&node.stages, parcel, &[], keep_unfiltered, keeps_content);
        match &node.next {
            Next::Nodes(nodes) => nodes.iter().for_each(|&next| self.pass(next, parcel.clone())),
            Next::Groups(Choice::All, groups) => {
                groups.iter().for_each(|group| self.leave(group, parcel.clone()))
            }
            Next::Groups(choice, groups) => {
                if matches!(choice, Choice::ByKey) {
                    let keyless = (0..parcel.len())
                        .filter(|&at| parcel.order_keys().and_then(|keys| keys.get(at)).is_none());
                    let rejections =
                        keyless.map(|at| Rejection::new(at, "it has no key to choose a target by"));
                    let filtered = Filtered::without(parcel.items.batch.clone(), rejections.collect());
                    parcel = self.apply(parcel, filtered, &[], keeps_content);
                }
                for (group, positions) in groups.iter().zip(choice.divide(&parcel, groups.len())) {
                    self.leave(group, parcel.replaced(parcel.items.gather(&positions), Some(&positions)));
                }
            }
        }
    }

    fn leave(&mut self, group: &Group, mut parcel: Parcel) {
        parcel.unmark();
        let keep_unfiltered = self.network.exits[group.exits[0]].target.handling.keep_unfiltered;
        let parcel = self.sift(&group.stages, parcel, &group.exits, keep_unfiltered, true);
        let pieces = match &group.serializer {
            _ if parcel.len() == 0 => return,
            None => vec![(parcel, None)],
            Some(serializer) => {
                let packed = serialize(serializer, parcel);
                self.sorted.broken = self.sorted.broken.take().or(packed.broken);
                packed.pieces
            }
        };
        for (piece, rejection) in pieces {
            match rejection {
                None => group.exits.iter().for_each(|&exit| self.sorted.parcels[exit].push(piece.clone())),
                Some(reason) => {
                    let rejected = reject_all(piece.len(), &reason);
                    self.apply(piece, rejected, &group.exits, true);
                }
            }
        }
    }

    fn sift(
        &mut self,
        stages: &[Stage],
        mut parcel: Parcel,
        exits: &[usize],
        keep_unfiltered: bool,
        keep_filtered: bool,
    ) -> Parcel {
        for stage in stages {
            if parcel.len() == 0 {
                break;
            }
            let filtered = stage.filter(&parcel.items, false).unwrap_or_else(|error| {
                let rejected = reject_all(parcel.len(), &error.to_string());
                self.sorted.broken.get_or_insert(error);
                rejected
            });
            parcel =
                self.apply(parcel, filtered, exits, keep_unfiltered || (stage.is_metadata && keep_filtered));
        }
        parcel
    }

    fn apply(&mut self, parcel: Parcel, filtered: Filtered, exits: &[usize], keep_content: bool) -> Parcel {
        let (origins, mut prepared) = (filtered.origins.clone(), Prepared::new(parcel.items.clone(), None));
        prepared.apply(filtered, keep_content, self.parts);
        if !prepared.skipped.is_empty() {
            self.sorted.skipped.push((exits.to_vec(), prepared.skipped));
        }
        parcel.replaced(prepared.items, origins.as_deref())
    }
}

fn reject_all(count: usize, reason: &str) -> Filtered {
    let rejections = (0..count).map(|position| Rejection::new(position, reason)).collect();
    Filtered { batch: Batch::empty(), origins: Some(Vec::new()), rejections }
}

impl Choice {
    /// For each of `count` targets, the positions of its items.
    fn divide(&self, parcel: &Parcel, count: usize) -> Vec<Vec<u32>> {
        let mut shares = vec![Vec::new(); count];
        let mut deal = |choose: &dyn Fn(usize) -> usize| {
            (0..parcel.len()).for_each(|at| shares[choose(at)].push(at as u32))
        };
        match self {
            Self::All => return vec![(0..parcel.len() as u32).collect(); count],
            Self::RoundRobin(turn) => {
                let first = (turn.fetch_add(parcel.len() as u64, Ordering::Relaxed) % count as u64) as usize;
                let share = |target: usize| {
                    ((target + count - first) % count..parcel.len())
                        .step_by(count)
                        .map(|at| at as u32)
                        .collect()
                };
                return (0..count).map(share).collect();
            }
            Self::ByKey => deal(&|at| {
                let key = parcel.order_keys().and_then(|keys| keys.get(at)).unwrap_or_default();
                random::up_to(xxh3_64(key), count as u64 - 1) as usize
            }),
            Self::Recorded => deal(&replay::named_ways(&parcel.items.batch)),
            Self::Random { seed, rising_weights } => deal(&|at| {
                let bits = parcel.items.ids[at].draw(*seed);
                let point = (bits >> 11) as f64 / (1_u64 << 53) as f64 * rising_weights[count - 1];
                rising_weights.partition_point(|&bound| bound <= point).min(count - 1)
            }),
        }
        shares
    }
}
