//! Reads one source on several threads, where any reader can make any of its items.
//!
//! Each thread claims the next indexes as if all claims before it will be filled. One that is not, because
//! the source ended or its items grew, voids the later ones.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use spillway_core::stage::{DataSource, Page, Reader, RunContext, Want};
use spillway_core::{ItemId, Result};

use super::cursor::{Read, in_source, read_page};

/// One pass over one source.
pub(super) struct Spread {
    source: DataSource,
    run: RunContext,
    idle: Mutex<Vec<Box<dyn Reader>>>,
    /// The mean size of the latest items.
    item_bytes: AtomicUsize,
}

pub(super) struct Claim {
    spread: Arc<Spread>,
    first: ItemId,
    want: Want,
}

impl Spread {
    /// `reader` has just given `page`.
    pub fn new(source: &DataSource, run: &RunContext, reader: Box<dyn Reader>, page: &Page) -> Arc<Self> {
        let (idle, item_bytes) = (Mutex::new(vec![reader]), mean_bytes(page).into());
        Arc::new(Self { source: source.clone(), run: run.clone(), idle, item_bytes })
    }

    pub fn take_reader(&self) -> Option<Box<dyn Reader>> {
        self.idle.lock().pop()
    }

    /// As much of `want` as should fit its bytes. `place` has the pass and the source.
    pub fn claim(self: &Arc<Self>, place: ItemId, want: Want) -> Claim {
        let fitting = want.max_bytes as usize / self.item_bytes.load(Ordering::Relaxed);
        let count = want.count.min(fitting.max(1) as u32);
        let want = Want { count, max_bytes: want.max_bytes.saturating_mul(2), ..want };
        Claim { spread: self.clone(), first: ItemId { index: want.first, ..place }, want }
    }
}

impl Claim {
    /// The index after its last.
    pub fn end(&self) -> u64 {
        self.end_of(self.want.count as usize)
    }

    /// With the index to go on from, if the later claims are void.
    pub fn read(&self) -> Result<(Read, Option<u64>)> {
        let Spread { source, run, idle, item_bytes } = &*self.spread;
        let named = |error| in_source(error, source.name());
        let opened = self.spread.take_reader().map_or_else(|| source.open(run, self.first.pass), Ok);
        let mut reader = opened.map_err(named)?;
        let page = read_page(&mut *reader, self.want).map_err(named)?;
        idle.lock().push(reader);
        item_bytes.store(mean_bytes(&page), Ordering::Relaxed);
        let falls_short = page.done || page.batch.len() < self.want.count as usize;
        let rest = falls_short.then(|| self.end_of(page.batch.len()));
        Ok((Read::new(page, self.first, self.want.step), rest))
    }

    fn end_of(&self, count: usize) -> u64 {
        self.want.first + count as u64 * u64::from(self.want.step)
    }
}

fn mean_bytes(page: &Page) -> usize {
    (page.batch.bodies().data().len() / page.batch.len().max(1)).max(1)
}
