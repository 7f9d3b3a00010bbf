use std::sync::Arc;

use parking_lot::Mutex;
use spillway_core::Counts;
use tokio_util::sync::CancellationToken;

use crate::tally::Tally;

/// A handle on a run, to watch and to stop it from another task or thread.
#[derive(Clone, Default)]
pub struct Control {
    interrupt: CancellationToken,
    running: Arc<Mutex<Vec<Arc<Tally>>>>,
    started: Arc<Mutex<Vec<Arc<Tally>>>>,
}

/// A running publisher, as it stands.
#[derive(Debug, Clone)]
pub struct Live {
    /// The session's name.
    pub session: String,
    /// The publisher's name.
    pub publisher: String,
    /// Its deliveries so far.
    pub outcomes: Counts,
    /// Deliveries admitted and not settled.
    pub in_flight: u64,
    /// Slots of the schedule that were skipped.
    pub missed: u64,
    /// Whether it is waiting for its target to come back.
    pub in_outage: bool,
    /// Items that the policies let go.
    pub admitted: u64,
    /// The serialized size of those.
    pub bytes: u64,
    /// Extra attempts.
    pub retries: u64,
    /// Items kept as dead letters.
    pub dead_letters: u64,
    /// The items a second that its pacing policies ask for now, if it has one.
    pub asked_per_second: Option<f64>,
    /// Why it has failed. It may still be settling what it had admitted.
    pub error: Option<String>,
}

impl Control {
    /// Admits no more items. Those already admitted are settled and recorded.
    pub fn interrupt(&self) {
        self.interrupt.cancel();
    }

    /// Whether [`Self::interrupt`] was called.
    pub fn is_interrupted(&self) -> bool {
        self.interrupt.is_cancelled()
    }

    /// The publishers that are running now.
    pub fn progress(&self) -> Vec<Live> {
        self.running.lock().iter().map(|tally| tally.live()).collect()
    }

    /// The publishers that have failed, ended or not.
    pub fn failures(&self) -> Vec<Live> {
        self.started.lock().iter().filter(|tally| tally.has_failed()).map(|tally| tally.live()).collect()
    }

    /// Every publisher that has started, ended or not, each with its latencies as (upper bound in ns, count).
    pub fn totals(&self) -> Vec<(Live, Vec<(u64, u64)>)> {
        let started = self.started.lock().clone();
        let with_latencies = |tally: &Arc<Tally>| {
            let latencies = tally.totals().latencies.whole().1;
            (tally.live(), latencies)
        };
        started.iter().map(with_latencies).collect()
    }

    pub(crate) async fn interrupted(&self) {
        self.interrupt.cancelled().await;
    }

    /// Sleeps, unless or until the run is interrupted.
    pub(crate) async fn sleep(&self, duration: std::time::Duration) {
        if !duration.is_zero() {
            self.interrupt.run_until_cancelled(tokio::time::sleep(duration)).await;
        }
    }

    pub(crate) fn watch(&self, tally: &Arc<Tally>) {
        self.running.lock().push(tally.clone());
        self.started.lock().push(tally.clone());
    }

    pub(crate) fn unwatch(&self, tally: &Arc<Tally>) {
        self.running.lock().retain(|other| !Arc::ptr_eq(other, tally));
    }
}
