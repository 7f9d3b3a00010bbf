//! Work on batches of rows, side by side, with the results in order.

use std::io;
use std::sync::mpsc::sync_channel;
use std::thread;

use parking_lot::Mutex;

use crate::{RowBatch, Rows};

/// Batches are read one at a time, which cannot keep more threads busy.
const MAX_THREADS: usize = 4;

/// Gives `take` what `make` made of each batch. The first error ends it.
pub(super) fn in_order<T: Send>(
    rows: Rows,
    make: impl Fn(RowBatch) -> io::Result<T> + Sync,
    mut take: impl FnMut(T) -> io::Result<()>,
) -> io::Result<()> {
    let threads = thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    let (rows, make) = (&Mutex::new(rows), &make);
    thread::scope(|scope| {
        let (queue, promises) = sync_channel(threads);
        for queue in std::iter::repeat_n(queue, threads) {
            scope.spawn(move || {
                loop {
                    let (result, promise) = sync_channel(1);
                    // The promise is queued under the lock, so that the queue has the order of the rows.
                    let mut rows = rows.lock();
                    let Some(batch) = rows.next().filter(|_| queue.send(promise).is_ok()) else { return };
                    drop(rows);
                    let _ = result.send(batch.and_then(make));
                }
            });
        }
        promises.into_iter().try_for_each(|promise| take(promise.recv().map_err(io::Error::other)??))
    })
}
