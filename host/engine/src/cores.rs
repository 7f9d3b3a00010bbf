//! Bounds the threads that compute at one time. Each costs about a megabyte, so a hundred publishers must share.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::{JoinSet, spawn_blocking};

use crate::joined;

/// How many blocking jobs one stage may have going.
pub(crate) fn count() -> usize {
    static CORES: std::sync::LazyLock<usize> =
        std::sync::LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *CORES
}

/// Seats for work that only computes. Work that may wait for a pipe or a server must not take one.
pub(crate) struct Seats {
    free: Arc<Semaphore>,
    waiting: AtomicUsize,
}

impl Seats {
    pub fn new(seats: usize) -> Arc<Self> {
        Arc::new(Self { free: Arc::new(Semaphore::new(seats)), waiting: AtomicUsize::new(0) })
    }

    /// Whether work that could go on should give up its seat.
    pub fn are_wanted(&self) -> bool {
        self.waiting.load(Ordering::Relaxed) > 0
    }

    pub async fn run<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> T {
        let seat = match self.free.clone().try_acquire_owned() {
            Ok(seat) => seat,
            Err(_) => self.wait().await,
        };
        joined(spawn_blocking(seated(seat, work)).await)
    }

    /// The same in the background. While a seat is free, that takes no task of its own.
    pub fn spawn<T: Send + 'static>(
        self: &Arc<Self>,
        jobs: &mut JoinSet<T>,
        work: impl FnOnce() -> T + Send + 'static,
    ) {
        let seats = self.clone();
        match self.free.clone().try_acquire_owned() {
            Ok(seat) => jobs.spawn_blocking(seated(seat, work)),
            Err(_) => jobs.spawn(async move { seats.run(work).await }),
        };
    }

    async fn wait(&self) -> OwnedSemaphorePermit {
        /// Counts one waiter, until it is seated or gives up.
        struct Waiting<'a>(&'a AtomicUsize);

        impl Drop for Waiting<'_> {
            fn drop(&mut self) {
                self.0.fetch_sub(1, Ordering::Relaxed);
            }
        }

        self.waiting.fetch_add(1, Ordering::Relaxed);
        let _waiting = Waiting(&self.waiting);
        self.free.clone().acquire_owned().await.expect("the seats are never closed")
    }
}

fn seated<T>(seat: OwnedSemaphorePermit, work: impl FnOnce() -> T) -> impl FnOnce() -> T {
    move || {
        let _seat = seat;
        work()
    }
}
