//! The blocking half of the feed: from the sources through the filters.

use parking_lot::Mutex;
use spillway_core::stage::{Filtered, Rejection, RunContext, Setup};
use spillway_core::{ItemId, Items, Result};

use super::cursor::{Cursor, Read};
use super::joiner::Joiner;
use super::prepared::{Parts, Prepared, Then};
use super::spread::Claim;
use crate::Publisher;
use crate::stage::Stage;

/// Any number of threads may call [`Line::prepare`]. They take turns to read and to run the stages up to
/// the last stateful one, then run the rest side by side, each on the batch that is warm in its cache.
pub(crate) struct Line {
    front: Mutex<Front>,
    stages: Vec<Stage>,
    serial_stages: usize,
    /// Whether the record has the content of an item rejected by the source, by a filter, and after them.
    keeps_source_content: bool,
    keeps_unfiltered_content: bool,
    keeps_filtered_content: bool,
    joins_passes: bool,
    max_body_bytes: Option<usize>,
    stops_at_first_failure: bool,
    /// Rejections up to this one were recorded before a resume, and do not end the line again.
    last_rejected: Option<ItemId>,
}

struct Front {
    cursor: Cursor,
    joiner: Option<Joiner>,
    next_number: u64,
}

/// How much to read.
#[derive(Clone, Copy)]
pub(crate) struct Order {
    pub count: usize,
    pub max_bytes: usize,
    pub last_pass: u64,
}

/// The result of one order.
pub(crate) struct Yield {
    /// Its place among all yields.
    pub number: u64,
    /// How many source items it was made from.
    pub read: usize,
    pub prepared: Vec<Prepared>,
    /// The later yields so far are void, and the line must [`Line::rewind`] to this index.
    pub rewind_to: Option<u64>,
    /// The next items can be read on any number of threads.
    pub is_spread: bool,
}

impl Line {
    /// With `has_later_filters`, a stream has yet to filter what leaves this line.
    pub fn new(
        publisher: &Publisher,
        run: &RunContext,
        setup: impl Fn(&str) -> Setup,
        stops_at_first_failure: bool,
        has_later_filters: bool,
    ) -> Result<Self> {
        let handling = &publisher.handling;
        let stages = Stage::all(&handling.filters, &handling.metadata, setup)?;
        let joiner = publisher.records_per_payload.map(Joiner::new);
        let is_serial = |stage: &Stage| joiner.is_some() || !stage.is_stateless();
        let keeps_filtered_content = handling.keep_unfiltered || !has_later_filters;
        Ok(Self {
            serial_stages: stages.iter().rposition(is_serial).map_or(0, |last| last + 1),
            front: Mutex::new(Front { cursor: Cursor::new(publisher, run), joiner, next_number: 0 }),
            stages,
            keeps_unfiltered_content: handling.keep_unfiltered,
            keeps_source_content: handling.keep_unfiltered
                || (handling.filters.is_empty() && keeps_filtered_content),
            keeps_filtered_content,
            joins_passes: publisher.chunk.is_none() && publisher.sleep.is_zero(),
            max_body_bytes: publisher.chunk.and_then(|chunk| chunk.max_bytes),
            stops_at_first_failure,
            last_rejected: None,
        })
    }

    /// Starts at the source item `first`.
    pub fn resume(&mut self, first: ItemId, last_rejected: Option<ItemId>) {
        self.front.get_mut().cursor.start_at(first);
        self.last_rejected = last_rejected;
    }

    pub fn pass(&self) -> u64 {
        self.front.lock().cursor.pass()
    }

    /// Lets several threads read the sources that `may_spread` names, unless a stage needs items in order.
    pub fn allow_spreading(&mut self, may_spread: Vec<bool>) {
        let front = self.front.get_mut();
        if self.serial_stages == 0 && front.joiner.is_none() {
            front.cursor.allow_spreading(may_spread);
        }
    }

    /// Returns the number of the first yield that is not void.
    pub fn rewind(&self, index: u64) -> u64 {
        let mut front = self.front.lock();
        front.cursor.rewind(index);
        front.next_number
    }

    pub fn has_parallel_stages(&self) -> bool {
        self.serial_stages < self.stages.len()
    }

    /// `None` when there is nothing left to read within the order's passes.
    pub fn prepare(&self, order: Order) -> Option<Yield> {
        let mut front = self.front.lock();
        if front.cursor.is_finished() || front.cursor.pass() > order.last_pass {
            return None;
        }
        let number = front.next_number;
        front.next_number += 1;
        if let Some(claim) = front.cursor.claim(order.count, order.max_bytes) {
            drop(front);
            return Some(self.prepare_claim(number, &claim));
        }
        let (read, mut prepared) = self.read(&mut front.cursor, order);
        let mut parts = Parts::default();
        let (serial, parallel) = self.stages.split_at(self.serial_stages);
        prepared.iter_mut().for_each(|prepared| self.run(serial, prepared, &mut parts));
        if let Some(joiner) = &mut front.joiner {
            for prepared in &mut prepared {
                self.apply(prepared, Joiner::admit(&prepared.items), self.keeps_filtered_content, &mut parts);
                prepared.items = joiner.join(&prepared.items, prepared.then.is_some());
            }
        }
        if prepared.iter().any(|prepared| prepared.then.as_ref().is_some_and(Then::is_final)) {
            front.cursor.finish();
        }
        let is_spread = front.cursor.is_spread();
        drop(front);
        for prepared in &mut prepared {
            self.run(parallel, prepared, &mut parts);
            self.reject_oversized(prepared, &mut parts);
        }
        Some(Yield { number, read, prepared, rewind_to: None, is_spread })
    }

    fn prepare_claim(&self, number: u64, claim: &Claim) -> Yield {
        let (read, mut prepared, rewind_to) = match claim.read() {
            Ok((read, rewind_to)) => (read.items.len().max(1), self.page(read, None), rewind_to),
            Err(error) => (1, Prepared::new(Items::empty(), Some(Then::Broken(error))), None),
        };
        let mut parts = Parts::default();
        self.run(&self.stages, &mut prepared, &mut parts);
        self.reject_oversized(&mut prepared, &mut parts);
        Yield { number, read, prepared: vec![prepared], rewind_to, is_spread: true }
    }

    fn page(&self, read: Read, then: Option<Then>) -> Prepared {
        let mut page = Prepared::new(read.items, then);
        if !read.rejections.is_empty() {
            let filtered = Filtered::without(page.items.batch.clone(), read.rejections);
            self.apply(&mut page, filtered, self.keeps_source_content, &mut Parts::default());
        }
        page
    }

    /// One page, or on later passes as many as fill the order, so that looping a tiny source stays fast.
    fn read(&self, cursor: &mut Cursor, order: Order) -> (usize, Vec<Prepared>) {
        let (mut count, mut bytes, mut pages) = (0, 0, Vec::new());
        loop {
            let read = match cursor.read(order.count - count, order.max_bytes - bytes) {
                Ok(read) => read,
                Err(error) => {
                    pages.push(Prepared::new(Items::empty(), Some(Then::Broken(error))));
                    break;
                }
            };
            count += read.items.len().max(1);
            bytes += read.items.batch.bodies().data().len();
            let pass_ends = (read.ends_pass && !self.joins_passes).then_some(Then::PassEnds);
            let page =
                self.page(read, if cursor.is_finished() { Some(Then::LastPassEnds) } else { pass_ends });
            let full = page.then.is_some() || count >= order.count || bytes >= order.max_bytes;
            pages.push(page);
            if full || !cursor.is_at_repeat() {
                break;
            }
        }
        (count, join_by_kind(pages))
    }

    fn run(&self, stages: &[Stage], prepared: &mut Prepared, parts: &mut Parts) {
        for stage in stages {
            if prepared.items.is_empty() {
                return;
            }
            let keeps_content =
                self.keeps_unfiltered_content || (stage.is_metadata && self.keeps_filtered_content);
            let is_new = Some(prepared.items.ids[0].origin()) > self.last_rejected.map(ItemId::origin);
            match stage.filter(&prepared.items, self.stops_at_first_failure && is_new) {
                Ok(filtered) => self.apply(prepared, filtered, keeps_content, parts),
                Err(error) => *prepared = Prepared::new(Items::empty(), Some(Then::Broken(error))),
            }
        }
    }

    fn reject_oversized(&self, prepared: &mut Prepared, parts: &mut Parts) {
        let Some(limit) = self.max_body_bytes else { return };
        let sizes = prepared.items.batch.bodies().iter().map(|body| body.map_or(0, <[u8]>::len));
        let reject = |(position, size)| {
            Rejection::new(
                position,
                format!("its {size} bytes are more than the chunk's MaxBytes of {limit}"),
            )
        };
        let rejections = sizes.enumerate().filter(|(_, size)| *size > limit).map(reject).collect();
        let filtered = Filtered::without(prepared.items.batch.clone(), rejections);
        self.apply(prepared, filtered, self.keeps_filtered_content, parts);
    }

    fn apply(&self, prepared: &mut Prepared, filtered: Filtered, keep_content: bool, parts: &mut Parts) {
        prepared.apply(filtered, keep_content, parts);
        if self.stops_at_first_failure {
            prepared.skipped.forget_through(None, self.last_rejected);
            prepared.end_at_first_rejection();
        }
    }
}

/// Joins neighbouring pages whose bodies are of one kind.
fn join_by_kind(pages: Vec<Prepared>) -> Vec<Prepared> {
    let (mut joined, mut group, mut kind) = (Vec::new(), Vec::new(), None);
    for page in pages {
        if !page.items.is_empty() && kind.replace(page.items.batch.kind()).is_some_and(|k| Some(k) != kind) {
            joined.push(Prepared::concat(std::mem::take(&mut group)));
        }
        group.push(page);
    }
    joined.push(Prepared::concat(group));
    joined
}
