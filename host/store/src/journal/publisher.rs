//! What the journal knows of one publisher beyond its routes.

use serde::{Deserialize, Serialize};
use spillway_core::resume::Mark;
use spillway_core::summary::{Histogram, PublisherSummary};
use spillway_core::timeline::Stretch;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Publisher {
    pub session: String,
    pub name: String,
    pub mark: Option<Mark>,
    /// The most deliveries that were ever in flight on its routes together.
    pub window: u64,
    pub resent: u64,
    pub plotted: Plotted,
    /// How it ended, unless it has run since.
    pub concluded: Option<PublisherSummary>,
    /// The numbers of its routes.
    #[serde(skip)]
    pub routes: Vec<usize>,
}

impl Publisher {
    /// The routes of a stream may journal their marks out of order.
    pub(super) fn note_mark(&mut self, mark: Mark) {
        if self.mark.is_none_or(|known| (known.items, known.elapsed_ns) <= (mark.items, mark.elapsed_ns)) {
            self.mark = Some(mark);
        }
    }
}

/// The sum of a publisher's timeline.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Plotted {
    /// Where the latest stretch ends, by the policies' clock.
    pub elapsed_ns: u64,
    pub missed: u64,
    pub retries: u64,
    pub dead_letters: u64,
    /// For how long a rate was asked for, and the mean of that rate.
    pub paced_ns: u64,
    pub asked_per_second: Option<f64>,
    pub latencies: Vec<(u64, u64)>,
}

impl Plotted {
    pub fn add(&mut self, stretch: &Stretch) {
        self.elapsed_ns = self.elapsed_ns.max(stretch.elapsed_ns.saturating_add(stretch.duration_ns));
        self.missed = self.missed.saturating_add(stretch.missed);
        self.retries = self.retries.saturating_add(stretch.retries);
        self.dead_letters = self.dead_letters.saturating_add(stretch.dead_letters);
        if let Some(asked) = stretch.asked_per_second {
            self.paced_ns = self.paced_ns.saturating_add(stretch.duration_ns);
            let mean = self.asked_per_second.get_or_insert(asked);
            *mean += (asked - *mean) * (stretch.duration_ns as f64 / self.paced_ns.max(1) as f64);
        }
        if !stretch.latencies.is_empty() {
            self.latencies = Histogram::of([&self.latencies[..], &stretch.latencies]).buckets();
        }
    }
}
