//! Reads a publisher's sources end to end, pass after pass.

use spillway_core::stage::{DataSource, Page, Reader, Rejection, RunContext, Want};
use spillway_core::{Error, ItemId, Items, Result, Shared};

use super::MAX_BATCH_ITEMS;
use crate::Publisher;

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
    pass_has_items: bool,
    finished: bool,
}

/// One page, with the identity of each entry.
pub(super) struct Read {
    pub items: Items,
    pub rejections: Vec<Rejection>,
    pub ends_pass: bool,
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
            pass_has_items: false,
            finished: false,
        }
    }

    pub fn pass(&self) -> u64 {
        self.next.pass
    }

    /// Whether it stands at the start of a source that it has read before, which will not keep it waiting.
    pub fn is_at_repeat(&self) -> bool {
        self.next.pass > 0 && self.read_to == 0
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

    /// Up to `count` of this shard's items.
    pub fn read(&mut self, count: usize, max_bytes: usize) -> Result<Read> {
        let (first, shard) = (self.next, self.run.shard);
        let (start, step) = (shard.next_from(first.index), shard.count);
        let want = Want { first: start, step, count: count as u32, max_bytes: max_bytes as u32 };
        let source = first.source as usize;
        let Page { batch, rejections, done } = self
            .page(source, want)
            .map_err(|error| error.within(format_args!("data source `{}`", self.sources[source].name())))?;
        let ids: Shared<_> = (0..batch.len() as u64)
            .map(|at| ItemId { index: start + at * u64::from(step), ..first })
            .collect();
        self.next.index = ids.last().map_or(first.index, |last| last.index + 1);
        self.pass_has_items |= !batch.is_empty();
        let ends_pass = done && self.advance();
        let ids = self.own_ids.take().unwrap_or(ids);
        Ok(Read { items: Items { batch, ids }, rejections, ends_pass })
    }

    fn page(&mut self, position: usize, want: Want) -> Result<Page> {
        let source = &self.sources[position];
        let mut reader = match self.readers[position].take() {
            Some(reader) => reader,
            None => source.open(&self.run, self.next.pass)?,
        };
        let is_seekable = reader.traits().seekable;
        let asked = if is_seekable { want } else { in_order(want, self.read_to) };
        let page = reader.read(asked)?;
        if page.batch.len() > asked.count as usize {
            return Err(Error::new("it returned more items than were asked for"));
        }
        self.own_ids = reader.take_ids();
        self.read_to = asked.first + page.batch.len() as u64;
        if !page.done || (is_seekable && !source.is_lazy()) {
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
