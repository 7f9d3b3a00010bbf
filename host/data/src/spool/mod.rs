//! Makes a source that can be read only once give the same items to every reader.

mod frame;

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use spillway_core::stage::{Extent, Page, Reader, Rejection, Repeats, Setup, Source, Traits, Want};
use spillway_core::{Batch, Error, Result};

/// A source that reads another once, as far as its readers ask, and keeps the pages in an unlinked file.
pub struct Spool {
    source: Box<dyn Source>,
    spill: Mutex<Option<Arc<Spill>>>,
    repeats: Mutex<Option<Repeats>>,
}

impl Spool {
    /// Wraps `source`. If its readers can seek, they are handed out as they are.
    pub fn new(source: impl Source + 'static) -> Self {
        Self { source: Box::new(source), spill: Mutex::default(), repeats: Mutex::default() }
    }
}

impl Source for Spool {
    fn open(&self, setup: &Setup) -> Result<Box<dyn Reader>> {
        let mut slot = self.spill.lock();
        let spill = match &*slot {
            Some(spill) => spill.clone(),
            None => {
                let reader = self.source.open(setup)?;
                if reader.traits().seekable {
                    return Ok(reader);
                }
                slot.insert(Arc::new(Spill::new(reader).map_err(spill_error)?)).clone()
            }
        };
        let rest = Page { batch: Batch::empty(), rejections: Vec::new(), done: false };
        Ok(Box::new(SpoolReader { spill, offset: 0, rest }))
    }

    fn extent(&self) -> Extent {
        self.source.extent()
    }

    fn repeats(&self) -> Result<Repeats> {
        let mut known = self.repeats.lock();
        match &*known {
            // The kept items are the ones that it was asked about then.
            Some(repeats) if self.spill.lock().is_some() => Ok(repeats.clone()),
            _ => Ok(known.insert(self.source.repeats()?).clone()),
        }
    }

    fn commit(&self) -> Result<()> {
        self.source.commit()
    }

    fn abandon(&self) -> Result<()> {
        self.source.abandon()
    }

    fn reads_file(&self, path: &Path) -> bool {
        self.source.reads_file(path)
    }
}

struct Spill {
    file: File,
    /// How much of the file holds whole pages. It has its own lock, so a reader that is behind never
    /// waits for one that is waiting for input.
    len: Mutex<u64>,
    upstream: Mutex<Upstream>,
    shardable: bool,
}

struct Upstream {
    /// After a failure, every reader that gets this far fails the same way.
    reader: Result<Box<dyn Reader>>,
    next_index: u64,
}

impl Spill {
    fn new(reader: Box<dyn Reader>) -> io::Result<Self> {
        let shardable = reader.traits().shardable;
        let upstream = Mutex::new(Upstream { reader: Ok(reader), next_index: 0 });
        Ok(Self { file: tempfile::tempfile()?, len: Mutex::new(0), upstream, shardable })
    }

    /// The page at `offset`, and the offset of the one after it.
    fn page_at(&self, offset: u64, want: Want) -> Result<(Page, u64)> {
        let is_spilled = || offset < *self.len.lock();
        if !is_spilled() {
            let mut upstream = self.upstream.lock();
            if !is_spilled() {
                let extended = self.extend(&mut upstream, offset, want);
                return extended.inspect_err(|error| upstream.reader = Err(error.clone()));
            }
        }
        frame::read(&self.file, offset).map_err(spill_error)
    }

    fn extend(&self, upstream: &mut Upstream, offset: u64, want: Want) -> Result<(Page, u64)> {
        let reader = upstream.reader.as_mut().map_err(|error| error.clone())?;
        let page = reader.read(Want { first: upstream.next_index, step: 1, ..want })?;
        if page.batch.is_empty() && !page.done {
            return Ok((page, offset));
        }
        let frame = frame::encode(&page);
        self.file.write_all_at(&frame, offset).map_err(spill_error)?;
        upstream.next_index += page.batch.len() as u64;
        let end = offset + frame.len() as u64;
        *self.len.lock() = end;
        Ok((page, end))
    }
}

fn spill_error(error: io::Error) -> Error {
    let folder = std::env::temp_dir();
    Error::new(format_args!("cannot keep the source's items in {} (set TMPDIR): {error}", folder.display()))
}

struct SpoolReader {
    spill: Arc<Spill>,
    offset: u64,
    /// What is left of the page before `offset`.
    rest: Page,
}

impl Reader for SpoolReader {
    fn traits(&self) -> Traits {
        Traits { shardable: self.spill.shardable, ..Traits::default() }
    }

    fn read(&mut self, want: Want) -> Result<Page> {
        if self.rest.batch.is_empty() && !self.rest.done {
            (self.rest, self.offset) = self.spill.page_at(self.offset, want)?;
        }
        let Page { batch, rejections, done } = &mut self.rest;
        let reaching_the_size = batch.bodies().count_within((want.max_bytes as usize).saturating_sub(1)) + 1;
        let count = batch.len().min(want.count as usize).min(reaching_the_size);

        let taken = rejections.partition_point(|rejection| (rejection.position as usize) < count);
        let taken: Vec<Rejection> = rejections.drain(..taken).collect();
        rejections.iter_mut().for_each(|rejection| rejection.position -= count as u32);
        let page =
            Page { batch: batch.slice(0..count), rejections: taken, done: *done && count == batch.len() };
        *batch = batch.slice(count..batch.len());
        Ok(page)
    }
}
