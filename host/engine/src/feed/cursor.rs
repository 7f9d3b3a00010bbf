//! Reads a publisher's sources end to end, pass after pass.

use std::sync::Arc;
use std::time::Instant;

use spillway_core::stage::{DataSource, Page, Reader, Rejection, RunContext, Traits, Want};
use spillway_core::{Error, ItemId, Items, Result, Shared};

use super::MAX_BATCH_ITEMS;
use super::spread::{Claim, Spread};
use crate::Publisher;

/// While smaller pages are asked for, one thread is enough.
const BUSY_PAGE_ITEMS: usize = 256;
/// A reader that is quicker than this outruns any sender, and more threads would only get in the way.
const SLOW_NS_PER_BYTE: u128 = 1;
/// Fewer slow pages in a row may be chance.
const SLOW_PAGES: u32 = 4;

pub(super) struct Cursor {
    run: RunContext,
    sources: Vec<DataSource>,
    passes: Option<u64>,
    /// A seekable reader is kept for the next pass, if that gives the same items.
    readers: Vec<Option<Box<dyn Reader>>>,
    next: ItemId,
    /// Where the current reader stands, if it cannot seek.
    read_to: u64,
    /// What the reader said that the entries of its last page are.
    own_ids: Option<Shared<ItemId>>,
    may_spread: Vec<bool>,
    slow_pages: u32,
    /// Holds the readers of the current source, while several threads read it.
    spread: Option<Arc<Spread>>,
    pass_has_items: bool,
    finished: bool,
}

/// One page, with the identity of each entry.
pub(super) struct Read {
    pub items: Items,
    pub rejections: Vec<Rejection>,
    pub ends_pass: bool,
}

impl Read {
    pub fn new(Page { batch, rejections, .. }: Page, first: ItemId, step: u32) -> Self {
        let id = |position: u64| ItemId { index: first.index + position * u64::from(step), ..first };
        let ids = (0..batch.len() as u64).map(id).collect();
        Self { items: Items { batch, ids }, rejections, ends_pass: false }
    }
}

impl Cursor {
    pub fn new(publisher: &Publisher, run: &RunContext) -> Self {
        Self {
            run: run.clone(),
            sources: publisher.sources.clone(),
            passes: publisher.passes,
            readers: publisher.sources.iter().map(|_| None).collect(),
            next: ItemId::default(),
            read_to: 0,
            own_ids: None,
            may_spread: Vec::new(),
            slow_pages: 0,
            spread: None,
            pass_has_items: false,
            finished: false,
        }
    }

    pub fn pass(&self) -> u64 {
        self.next.pass
    }

    /// Whether it stands at the start of a source that it has read before, which will not keep it waiting.
    pub fn is_at_repeat(&self) -> bool {
        self.next.pass > 0 && self.read_to == 0 && !self.is_spread()
    }

    pub fn is_finished(&self) -> bool {
        self.finished
    }

    pub fn finish(&mut self) {
        self.finished = true;
    }

    pub fn start_at(&mut self, first: ItemId) {
        self.pass_has_items = first != ItemId::default();
        self.next = first;
    }

    /// Lets several threads read each source that `may_spread` names, if its reader allows.
    pub fn allow_spreading(&mut self, may_spread: Vec<bool>) {
        self.may_spread = may_spread;
    }

    pub fn is_spread(&self) -> bool {
        self.spread.is_some()
    }

    /// The next items, for the caller to read without the cursor. It must be tried before [`Self::read`].
    pub fn claim(&mut self, count: usize, max_bytes: usize) -> Option<Claim> {
        let claim = self.spread.as_ref()?.claim(self.next, self.want(count, max_bytes));
        self.next.index = claim.end();
        Some(claim)
    }

    /// Forgets the claims from `index` on, and reads the next page itself.
    pub fn rewind(&mut self, index: u64) {
        self.next.index = index;
        self.readers[self.next.source as usize] = self.spread.take().and_then(|spread| spread.take_reader());
    }

    /// Up to `count` of this shard's items.
    pub fn read(&mut self, count: usize, max_bytes: usize) -> Result<Read> {
        let want = self.want(count, max_bytes);
        let first = ItemId { index: want.first, ..self.next };
        let source = first.source as usize;
        let page = self.page(source, want).map_err(|error| in_source(error, self.sources[source].name()))?;
        let done = page.done;
        let mut read = Read::new(page, first, want.step);
        self.next.index = read.items.ids.last().map_or(self.next.index, |last| last.index + 1);
        self.pass_has_items |= !read.items.is_empty();
        read.ends_pass = done && self.advance();
        read.items.ids = self.own_ids.take().unwrap_or(read.items.ids);
        Ok(read)
    }

    fn want(&self, count: usize, max_bytes: usize) -> Want {
        let (first, step) = (self.run.shard.next_from(self.next.index), self.run.shard.count);
        Want { first, step, count: count as u32, max_bytes: max_bytes as u32 }
    }

    fn page(&mut self, position: usize, want: Want) -> Result<Page> {
        let source = &self.sources[position];
        let mut reader = match self.readers[position].take() {
            Some(reader) => reader,
            None => source.open(&self.run, self.next.pass)?,
        };
        let Traits { seekable, stateless, .. } = reader.traits();
        let asked = if seekable { want } else { in_order(want, self.read_to) };
        let began = Instant::now();
        let page = read_page(&mut *reader, asked)?;
        self.own_ids = reader.take_ids();
        self.read_to = asked.first + page.batch.len() as u64;
        let is_busy = page.batch.len() >= BUSY_PAGE_ITEMS || page.batch.weight() >= want.max_bytes as usize;
        let is_slow = is_busy && began.elapsed().as_nanos() > page.batch.weight() as u128 * SLOW_NS_PER_BYTE;
        self.slow_pages = if is_slow { self.slow_pages.saturating_add(1) } else { 0 };
        let may_spread = seekable && stateless && self.may_spread.get(position) == Some(&true);
        if !page.done && may_spread && self.slow_pages >= SLOW_PAGES {
            self.spread = Some(Spread::new(source, &self.run, reader, &page));
        } else if !page.done || (seekable && !source.is_lazy()) {
            self.readers[position] = Some(reader);
        }
        Ok(if asked == want { page } else { pick(page, asked.first, want) })
    }

    /// Moves to the next source. Returns whether that ended a pass.
    fn advance(&mut self) -> bool {
        self.read_to = 0;
        self.next = ItemId { source: self.next.source + 1, index: 0, ..self.next };
        if (self.next.source as usize) < self.sources.len() {
            return false;
        }
        self.next = ItemId { pass: self.next.pass + 1, ..ItemId::default() };
        let had_items = std::mem::take(&mut self.pass_has_items);
        self.finished = self.passes.map_or(!had_items, |passes| self.next.pass >= passes);
        true
    }
}

pub(super) fn read_page(reader: &mut dyn Reader, want: Want) -> Result<Page> {
    let page = reader.read(want)?;
    if page.batch.len() > want.count as usize {
        return Err(Error::new("it returned more items than were asked for"));
    }
    Ok(page)
}

pub(super) fn in_source(error: Error, name: &str) -> Error {
    error.within(format_args!("data source `{name}`"))
}

/// What to ask of a reader that cannot seek and stands at `first`, to get no more than `want`.
fn in_order(want: Want, first: u64) -> Want {
    let span = want.first - first + u64::from(want.count - 1) * u64::from(want.step) + 1;
    Want { first, step: 1, count: span.min(MAX_BATCH_ITEMS.max(want.count as usize) as u64) as u32, ..want }
}

/// The wanted entries of a page that starts at the index `first`.
fn pick(page: Page, first: u64, want: Want) -> Page {
    let wanted = (want.first - first..page.batch.len() as u64).step_by(want.step as usize);
    let positions: Vec<_> = wanted.map(|position| position as u32).collect();
    let renumber = |rejection: Rejection| {
        let position = positions.binary_search(&rejection.position).ok()? as u32;
        Some(Rejection { position, ..rejection })
    };
    let rejections = page.rejections.into_iter().filter_map(renumber).collect();
    Page { batch: page.batch.gather(&positions), rejections, done: page.done }
}
