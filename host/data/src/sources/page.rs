//! Builds pages item by item, for the sources that are read in order.

use std::sync::Arc;

use bytes::Bytes;
use spillway_core::stage::{Page, Reader, Rejection, Want};
use spillway_core::{Batch, BodyKind, ColumnBuilder, Error, Result};

/// A reading of a source, without the bookkeeping of pages.
pub(crate) trait Fill: Send + 'static {
    /// Adds to `page` until it is full or more would mean waiting. Returns whether all input is used up.
    fn fill(&mut self, page: &mut PageBuilder) -> Result<bool>;

    fn into_reader(self) -> Box<dyn Reader>
    where
        Self: Sized,
    {
        Box::new(Paged { items: self, failure: None, held: None, last_page: (0, 0) })
    }
}

struct Paged<F> {
    items: F,
    /// Reported once the items before it are handed out.
    failure: Option<Error>,
    held: Option<OwnedItem>,
    /// The number of items in the last page, and the size of their bodies.
    last_page: (usize, usize),
}

impl<F: Fill> Reader for Paged<F> {
    fn read(&mut self, want: Want) -> Result<Page> {
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        }
        let (items, bytes) = self.last_page;
        let bytes = bytes.min(want.max_bytes as usize);
        let mut page = PageBuilder::new(want, ColumnBuilder::with_capacity(items, bytes + bytes / 16));
        self.held.take().into_iter().for_each(|item| page.push_item(item));
        let done = match self.items.fill(&mut page) {
            Ok(done) => done,
            Err(error) if page.is_empty() => return Err(self.failure.insert(error).clone()),
            Err(error) => {
                self.failure = Some(error);
                false
            }
        };
        self.last_page = (page.len(), page.bodies.bytes());
        self.held = page.held.take();
        Ok(page.finish(done))
    }
}

pub(crate) struct PageBuilder {
    want: Want,
    /// Settled by the first body.
    kind: Option<BodyKind>,
    bodies: ColumnBuilder,
    metadata: Vec<(Arc<str>, ColumnBuilder)>,
    rejections: Vec<Rejection>,
    /// The size of the metadata and the rejections.
    other_bytes: usize,
    /// An item of another kind, which ends this page and starts the next.
    held: Option<OwnedItem>,
}

impl PageBuilder {
    fn new(want: Want, bodies: ColumnBuilder) -> Self {
        let (metadata, rejections) = (Vec::new(), Vec::new());
        Self { want, kind: None, bodies, metadata, rejections, other_bytes: 0, held: None }
    }

    fn len(&self) -> usize {
        self.bodies.len()
    }

    pub fn is_empty(&self) -> bool {
        self.bodies.is_empty()
    }

    #[inline]
    pub fn has_room(&self) -> bool {
        let bytes = self.bodies.bytes() + self.other_bytes;
        let is_short = self.len() < self.want.count as usize && bytes < self.want.max_bytes as usize;
        self.is_empty() || (is_short && self.held.is_none())
    }

    /// How much is worth reading from another source to fill it.
    pub fn room(&self) -> Want {
        Want { count: self.want.count.saturating_sub(self.len() as u32).max(1), ..self.want }
    }

    /// Whether a body of this kind may join the others. A tombstone has no kind.
    #[inline]
    pub fn takes(&self, kind: Option<BodyKind>) -> bool {
        self.kind.zip(kind).is_none_or(|(own, other)| own == other)
    }

    #[inline]
    pub fn push(&mut self, body: Option<(BodyKind, &[u8])>) {
        self.kind = self.kind.or(body.map(|(kind, _)| kind));
        self.bodies.push(body.map(|(_, bytes)| bytes));
    }

    /// Adds an item of any kind. It may leave the page without room.
    pub fn push_item(&mut self, item: OwnedItem) {
        if !self.takes(item.body.as_ref().map(|(kind, _)| *kind)) {
            self.held = Some(item);
            return;
        }
        self.push(item.body.as_ref().map(|(kind, bytes)| (*kind, &bytes[..])));
        item.metadata.iter().for_each(|(name, value)| self.set_field(name, value));
    }

    /// Adds the body that `write` appends to the buffer. If it fails, the item is rejected.
    #[inline]
    pub fn push_with(&mut self, kind: BodyKind, write: impl FnOnce(&mut Vec<u8>) -> Result<()>) {
        self.kind = Some(kind);
        if let Err(error) = self.bodies.push_with(write) {
            self.note_rejection(error, None);
        }
    }

    /// Sets a field of the last item, unless it has that field.
    #[inline]
    pub fn set_field(&mut self, name: &str, value: &[u8]) {
        let known = self.metadata.iter().position(|(known, _)| &**known == name);
        let position = known.unwrap_or_else(|| {
            self.metadata.push((name.into(), ColumnBuilder::default()));
            self.metadata.len() - 1
        });
        let values = &mut self.metadata[position].1;
        if values.len() < self.bodies.len() {
            pad(values, self.bodies.len() - 1);
            values.push(Some(value));
            self.other_bytes += value.len();
        }
    }

    /// Adds an entry that is not an item. `raw` is what it was to be made of.
    #[cold]
    pub fn reject(&mut self, reason: impl ToString, raw: Option<&[u8]>) {
        self.bodies.push(None);
        self.note_rejection(reason, raw);
    }

    fn note_rejection(&mut self, reason: impl ToString, raw: Option<&[u8]>) {
        let rejection =
            Rejection { raw: raw.map(Bytes::copy_from_slice), ..Rejection::new(self.len() - 1, reason) };
        self.other_bytes += raw.map_or(0, <[u8]>::len) + rejection.reason.len();
        self.rejections.push(rejection);
    }

    fn finish(self, done: bool) -> Page {
        let mut batch = Batch::new(self.kind.unwrap_or(BodyKind::Json), self.bodies.finish());
        for (name, mut values) in self.metadata {
            pad(&mut values, batch.len());
            batch = batch.with_field(name, values.finish());
        }
        Page { batch, rejections: self.rejections, done }
    }
}

fn pad(values: &mut ColumnBuilder, len: usize) {
    (values.len()..len).for_each(|_| values.push(None));
}

/// An item on its way to a page.
#[derive(Default)]
pub(crate) struct OwnedItem {
    /// `None` is a tombstone.
    pub body: Option<(BodyKind, Vec<u8>)>,
    pub metadata: Vec<(String, Vec<u8>)>,
}

/// Holds a source to its `Count`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Quota {
    count: Option<u64>,
    pub taken: u64,
}

impl Quota {
    pub fn new(count: Option<u64>) -> Self {
        Self { count, taken: 0 }
    }

    pub fn left(&self) -> u64 {
        self.count.unwrap_or(u64::MAX) - self.taken
    }

    /// What [`Fill::fill`] returns once the input is used up.
    pub fn end(&self, things: &str) -> Result<bool> {
        match self.count {
            Some(count) if self.taken < count => Err(Error::new(format_args!(
                "`Count` is {count}, but the {things} ran out after {}",
                self.taken
            ))),
            _ => Ok(true),
        }
    }
}
