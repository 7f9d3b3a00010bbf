//! Items waiting to be sent, and which of them may go next without overtaking one of their key.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use spillway_core::sender::{Order, Profile};
use xxhash_rust::xxh3::xxh3_64;

use super::Parcel;

/// How many held-back items a request looks past, where a key has only one item in flight.
const MAX_PASSED_OVER: usize = 1024;
/// A larger write is no cheaper for each byte.
const GOOD_WRITE_BYTES: usize = 64 << 10;

pub(super) struct Queue {
    profile: Profile,
    parcels: BTreeMap<u64, Parcel>,
    /// By the key's hash. Two keys with one hash merely wait for each other.
    holds: HashMap<u64, Hold>,
}

/// A key that is in flight.
struct Hold {
    line: usize,
    requests: usize,
}

/// The contents of one request.
#[derive(Default)]
pub(super) struct Load {
    pub parcels: Vec<Parcel>,
    pub items: usize,
    bytes: usize,
    keys: HashSet<u64>,
}

/// The state of one pass over the queue.
struct Scan {
    line: usize,
    max_items: usize,
    load: Load,
    /// Keys with an earlier item that stays behind.
    behind: HashSet<u64>,
    passed_over: usize,
    is_over: bool,
}

impl Queue {
    pub fn new(profile: Profile) -> Self {
        Self { profile, parcels: BTreeMap::new(), holds: HashMap::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.parcels.is_empty()
    }

    pub fn push(&mut self, parcel: Parcel) {
        self.parcels.insert(parcel.seq, parcel);
    }

    pub fn pop(&mut self) -> Option<Parcel> {
        self.parcels.pop_first().map(|(_, parcel)| parcel)
    }

    /// When the next wait before a retry ends.
    pub fn next_retry_after(&self, now: u64) -> Option<u64> {
        self.parcels.values().map(|parcel| parcel.history.not_before_ns).filter(|&time| time > now).min()
    }

    pub fn end_waits(&mut self) {
        self.parcels.values_mut().for_each(|parcel| parcel.history.not_before_ns = 0);
    }

    /// Removes the next request for `line`, and holds its keys until [`Self::release`].
    pub fn take(&mut self, line: usize, max_items: usize, now: u64) -> Option<Load> {
        let (load, behind) = (Load::default(), HashSet::new());
        let mut scan = Scan { line, max_items, load, behind, passed_over: 0, is_over: false };
        let mut from = 0;
        while !scan.is_over
            && let Some((&seq, parcel)) = self.parcels.range(from..).next()
        {
            from = seq + parcel.len() as u64;
            let chosen = self.choose(parcel, &mut scan, now);
            if !chosen.is_empty()
                && let Some(parcel) = self.parcels.remove(&seq)
            {
                self.divide(parcel, chosen, &mut scan.load);
            }
        }
        for &key in &scan.load.keys {
            self.holds.entry(key).or_insert(Hold { line, requests: 0 }).requests += 1;
        }
        (scan.load.items > 0).then_some(scan.load)
    }

    pub fn release(&mut self, load: &Load) {
        for &key in &load.keys {
            if let Entry::Occupied(mut hold) = self.holds.entry(key) {
                hold.get_mut().requests -= 1;
                if hold.get().requests == 0 {
                    hold.remove();
                }
            }
        }
    }

    /// The stretches of `parcel` that join the load.
    fn choose(&self, parcel: &Parcel, scan: &mut Scan, now: u64) -> Vec<Range<usize>> {
        let mut chosen: Vec<Range<usize>> = Vec::new();
        let is_waiting = parcel.history.not_before_ns > now;
        let differs = |first: &Parcel| {
            let sort = |it: &Parcel| (it.wire.kind(), it.is_repeat(), it.history.half);
            sort(first) != sort(parcel)
        };
        scan.is_over = is_waiting && parcel.history.holds_all_back;
        if scan.is_over || (is_waiting && parcel.order_keys().is_none()) {
            return chosen;
        }
        if scan.load.parcels.first().is_some_and(differs) {
            scan.is_over = true;
            return chosen;
        }
        if !self.is_worth_joining(parcel, &scan.load) {
            scan.is_over = true;
            return chosen;
        }
        let (mut start, mut keys) = (0, Vec::new());
        while start < parcel.len() && !scan.is_over {
            let unit = start..self.unit_end(parcel, start, scan);
            start = unit.end;
            let bytes = parcel.wire.bodies().bytes_in(unit.clone());
            let load = &scan.load;
            if load.items > 0
                && (load.items + unit.len() > scan.max_items || load.bytes + bytes > self.profile.max_bytes)
            {
                scan.is_over = true;
                break;
            }
            keys.clear();
            if let Some(column) = parcel.order_keys() {
                keys.extend(unit.clone().filter_map(|position| column.get(position)).map(xxh3_64));
            }
            if is_waiting || keys.iter().any(|key| self.is_held_back(*key, scan)) {
                scan.behind.extend(&keys);
                scan.passed_over += unit.len();
                // Elsewhere the items ahead land soon, and picking among the rest would shred the batches.
                scan.is_over = self.profile.order != Order::None || scan.passed_over > MAX_PASSED_OVER;
                continue;
            }
            scan.load.keys.extend(&keys);
            scan.load.items += unit.len();
            scan.load.bytes += bytes;
            scan.is_over = scan.load.items >= scan.max_items;
            match chosen.last_mut() {
                Some(last) if last.end == unit.start => last.end = unit.end,
                _ => chosen.push(unit),
            }
        }
        chosen
    }

    /// Joining parcels copies them, which pays only while it saves a request or a round trip.
    fn is_worth_joining(&self, parcel: &Parcel, load: &Load) -> bool {
        let Profile { acknowledges, max_bytes, .. } = self.profile;
        let is_full_enough = load.bytes > max_bytes / 2 && load.bytes + parcel.bytes() > max_bytes;
        !is_full_enough && (acknowledges || load.bytes < GOOD_WRITE_BYTES)
    }

    /// The end of the items from `start` that go or stay together.
    fn unit_end(&self, parcel: &Parcel, start: usize, scan: &Scan) -> usize {
        if let Some(end) = parcel.chunk_end(start).filter(|_| self.profile.whole_chunks) {
            return end;
        }
        if parcel.order_keys().is_some() {
            return start + 1;
        }
        let room = self.profile.max_bytes.saturating_sub(scan.load.bytes);
        let fitting = parcel.wire.bodies().slice(start..parcel.len()).count_within(room);
        start + fitting.min(scan.max_items - scan.load.items).max(1)
    }

    fn is_held_back(&self, key: u64, scan: &Scan) -> bool {
        let hold = self.holds.get(&key);
        let is_in_the_way = match self.profile.order {
            Order::None => hold.is_some() || scan.load.keys.contains(&key),
            Order::WithinRequest => hold.is_some(),
            Order::AcrossRequests => hold.is_some_and(|hold| hold.line != scan.line),
        };
        // Without answers, nobody knows when an item on another connection has landed.
        is_in_the_way || scan.behind.contains(&key) || (!self.profile.acknowledges && scan.line > 0)
    }

    /// Moves the `chosen` stretches into `load`, and puts the rest back.
    fn divide(&mut self, parcel: Parcel, chosen: Vec<Range<usize>>, load: &mut Load) {
        let mut start = 0;
        for range in chosen {
            if start < range.start {
                self.push(parcel.slice(start..range.start));
            }
            start = range.end;
            load.parcels.push(parcel.slice(range));
        }
        if start < parcel.len() {
            self.push(parcel.slice(start..parcel.len()));
        }
    }
}
