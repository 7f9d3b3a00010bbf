//! Sums the shards' timelines by wall time.
//!
//! The first reading lays out a publisher's merged stretches: the first shard's own, and those of later shards where
//! no earlier one was running. The second shares each shard's counts among the stretches that it overlaps.

use std::collections::BTreeMap;
use std::io;

use spillway_core::Outcome;
use spillway_core::summary::Histogram;
use spillway_core::timeline::Stretch;

/// More than this are summed in further readings, so that memory does not grow with the number of publishers.
const MAX_HELD_STRETCHES: usize = 16_384;

/// A session's name and a publisher's.
pub(super) type Name = (String, String);

/// When a publisher was running.
#[derive(Default)]
pub(super) struct Grid {
    /// The beginning and the end of each merged stretch.
    cells: BTreeMap<u64, u64>,
    /// For how many nanoseconds it ran in each shard, by the shard's position.
    pub spans: BTreeMap<usize, u64>,
}

impl Grid {
    /// For how many nanoseconds it ran in any shard.
    pub fn span(&self) -> u64 {
        self.cells.iter().map(|(began, end)| end - began).sum()
    }

    pub fn end_ns(&self) -> Option<u64> {
        self.cells.last_key_value().map(|(_, &end)| end)
    }

    fn cover(&mut self, began: u64, end: u64) {
        let mut at = self.cells.range(..=began).next_back().map_or(began, |(_, &until)| until.max(began));
        while at < end {
            let next = self.cells.range(at..end).next().map(|(&from, &until)| (from, until));
            let (gap_end, resume) = next.unwrap_or((end, end));
            // A sliver, as when shards start a moment apart, joins its neighbour.
            let is_sliver = gap_end - at < (end - began) / 2;
            let before = self.cells.range_mut(..at).next_back().filter(|(_, until)| **until == at);
            match (before, next) {
                _ if gap_end == at => {}
                (Some((_, until)), _) if is_sliver => *until = gap_end,
                (None, Some((from, until))) if is_sliver => {
                    self.cells.remove(&from);
                    self.cells.insert(at, until);
                }
                _ => drop(self.cells.insert(at, gap_end)),
            }
            at = resume;
        }
    }
}

fn bounds(stretch: &Stretch) -> (u64, u64) {
    let began = stretch.began_ns.min(u64::MAX - 1);
    (began, began.saturating_add(stretch.duration_ns.max(1)))
}

/// Gives `keep` the merged stretches, each publisher's in order. `read` gives those of one of the `shards`.
pub(super) fn sum<I: Iterator<Item = io::Result<Stretch>>>(
    shards: usize,
    read: impl Fn(usize) -> io::Result<I>,
    mut keep: impl FnMut(&Stretch) -> io::Result<()>,
) -> io::Result<BTreeMap<Name, Grid>> {
    let each = |visit: &mut dyn FnMut(usize, Name, Stretch)| {
        (0..shards).try_for_each(|shard| {
            read(shard)?.try_for_each(|stretch| {
                stretch.map(|stretch| {
                    visit(shard, (stretch.session.clone(), stretch.publisher.clone()), stretch)
                })
            })
        })
    };
    let mut grids: BTreeMap<Name, Grid> = BTreeMap::new();
    each(&mut |shard, name, stretch| {
        let (grid, (began, end)) = (grids.entry(name).or_default(), bounds(&stretch));
        grid.cover(began, end);
        let span = grid.spans.entry(shard).or_default();
        *span = span.saturating_add(end - began);
    })?;
    let mut waiting = grids.iter().peekable();
    while waiting.peek().is_some() {
        let (mut held, mut count) = (BTreeMap::new(), 0);
        while let Some((name, grid)) = waiting.next_if(|_| count < MAX_HELD_STRETCHES) {
            count += grid.cells.len();
            held.insert(name, blank_cells(name, grid));
        }
        each(&mut |_, name, stretch| {
            if let Some(cells) = held.get_mut(&name) {
                share_out(stretch, cells);
            }
        })?;
        held.into_values().flatten().try_for_each(|cell| keep(&cell.finish()))?;
    }
    Ok(grids)
}

/// A merged stretch that is being added up.
struct Cell {
    sum: Stretch,
    /// The time that the shards spent in it, together.
    shard_ns: u64,
}

fn blank_cells((session, publisher): &Name, grid: &Grid) -> Vec<Cell> {
    let mut elapsed_ns = 0;
    let blank = |(&began_ns, &end): (&u64, &u64)| {
        let (session, publisher, duration_ns) = (session.clone(), publisher.clone(), end - began_ns);
        let sum = Stretch { session, publisher, began_ns, elapsed_ns, duration_ns, ..Stretch::default() };
        elapsed_ns += duration_ns;
        Cell { sum, shard_ns: 0 }
    };
    grid.cells.iter().map(blank).collect()
}

/// Each cell takes its part of what is left, and the last takes the rest, so that no count changes.
fn share_out(mut left: Stretch, cells: &mut [Cell]) {
    let (began, end) = bounds(&left);
    let first = cells.partition_point(|cell| bounds(&cell.sum).1 <= began);
    for Cell { sum, shard_ns } in cells[first..].iter_mut().take_while(|cell| cell.sum.began_ns < end) {
        let (from, until) = bounds(sum);
        let (overlap, remaining) = (until.min(end) - from.max(began), end - from.max(began));
        let part = |count: u64| {
            ((u128::from(count) * u128::from(overlap) + u128::from(remaining / 2)) / u128::from(remaining))
                as u64
        };
        let take = |count: &mut u64| {
            let taken = part(*count);
            *count -= taken;
            taken
        };
        *shard_ns = shard_ns.saturating_add(overlap);
        sum.admitted += take(&mut left.admitted);
        sum.missed += take(&mut left.missed);
        sum.retries += take(&mut left.retries);
        sum.dead_letters += take(&mut left.dead_letters);
        sum.bytes += take(&mut left.bytes);
        let all = std::mem::take(&mut left.outcomes);
        for outcome in Outcome::ALL {
            let mut count = all.of(outcome);
            sum.outcomes.add(outcome, take(&mut count));
            left.outcomes.add(outcome, count);
        }
        for (policy, ns) in &mut left.held_by {
            match sum.held_by.iter_mut().find(|(known, _)| known == policy) {
                Some((_, total)) => *total += take(ns),
                None => sum.held_by.push((policy.clone(), take(ns))),
            }
        }
        // Rounded over all buckets together, or those with one sample would all go the same way.
        let (mut passed, mut latencies) = (0, Vec::new());
        for (bound, count) in &mut left.latencies {
            let taken = part(passed + *count) - part(passed);
            passed += *count;
            *count -= taken;
            latencies.extend((taken > 0).then_some((*bound, taken)));
        }
        sum.latencies = Histogram::of([&*sum.latencies, &latencies]).buckets();
        sum.in_outage |= left.in_outage;
        // Levels are read in the middle. A mean would blur each step of a ramp whose shards are a moment apart.
        if (began..end).contains(&from.midpoint(until)) {
            sum.in_flight += left.in_flight;
            sum.asked_per_second =
                sum.asked_per_second.into_iter().chain(left.asked_per_second).reduce(|a, b| a + b);
        }
    }
}

impl Cell {
    /// A policy's hold is the mean over the shards, so that it stays within the stretch.
    fn finish(self) -> Stretch {
        let Self { mut sum, shard_ns } = self;
        for (_, ns) in &mut sum.held_by {
            *ns = (u128::from(*ns) * u128::from(sum.duration_ns) / u128::from(shard_ns.max(1))) as u64;
        }
        sum.held_by.retain(|(_, ns)| *ns > 0);
        sum
    }
}
