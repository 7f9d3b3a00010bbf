use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// The memory for items, shared equally among the running publishers.
///
/// Equal shares cannot deadlock or starve. A publisher may always hold one item or chunk, however large.
#[derive(Clone)]
pub(crate) struct Budget {
    total: usize,
    holders: Arc<AtomicUsize>,
}

impl Budget {
    pub fn new(total: usize) -> Self {
        Self { total, holders: Arc::default() }
    }

    pub fn share(&self) -> Share {
        self.holders.fetch_add(1, Ordering::Relaxed);
        Share(self.clone())
    }
}

/// One publisher's part of the budget. It shrinks as others start and grows as they end.
pub(crate) struct Share(Budget);

impl Share {
    /// How many publishers are running.
    pub fn holders(&self) -> usize {
        self.0.holders.load(Ordering::Relaxed)
    }

    fn bytes(&self) -> usize {
        self.0.total / self.holders()
    }

    /// For items that are admitted and not settled.
    pub fn in_flight_bytes(&self) -> usize {
        self.bytes() / 2
    }

    /// For items that are prepared and not admitted.
    pub fn ahead_bytes(&self) -> usize {
        self.bytes() / 8
    }

    /// For one batch: small enough to stay in a core's cache from stage to stage.
    pub fn batch_bytes(&self) -> usize {
        (self.bytes() / 16).clamp(4 << 10, 384 << 10)
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.0.holders.fetch_sub(1, Ordering::Relaxed);
    }
}
