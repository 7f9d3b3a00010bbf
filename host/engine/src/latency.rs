use hdrhistogram::Histogram;
use spillway_core::policy::Quantiles;

use crate::clock::MILLISECOND;

/// "Recent" covers the current window and the one before it.
const WINDOW_NS: u64 = 500 * MILLISECOND;
/// Finding quantiles costs far more than a decision, so policies share them for this long.
const REFRESH_NS: u64 = 50 * MILLISECOND;

/// One publisher's latencies, to within 1 %.
pub(crate) struct Latencies {
    /// Each sample lands here, and moves on when somebody reads.
    unread: Histogram<u64>,
    /// Samples that policies have yet to be given, if any of them asks for that.
    ungiven: Option<Histogram<u64>>,
    windows: [Histogram<u64>; 2],
    window_started: u64,
    recent: Quantiles,
    refreshed: u64,
    /// Since the timeline was last cut.
    stretch: Histogram<u64>,
    whole: Histogram<u64>,
}

impl Default for Latencies {
    fn default() -> Self {
        Self {
            unread: histogram(),
            ungiven: None,
            windows: [histogram(), histogram()],
            window_started: 0,
            recent: Quantiles::default(),
            refreshed: 0,
            stretch: histogram(),
            whole: histogram(),
        }
    }
}

impl Latencies {
    pub fn keep_samples(&mut self) {
        self.ungiven = Some(histogram());
    }

    pub fn record(&mut self, due: &[u64], settled: u64) {
        // Neighbours within a microsecond share a sample, so an unpaced batch costs one.
        for run in due.chunk_by(|a, b| a >> 10 == b >> 10) {
            let latency = settled.saturating_sub(run[0]);
            for histogram in [Some(&mut self.unread), self.ungiven.as_mut()].into_iter().flatten() {
                histogram.record_n(latency, run.len() as u64).expect("the histogram grows to fit");
            }
        }
    }

    pub fn recent(&mut self, now: u64) -> Quantiles {
        if now >= self.refreshed + REFRESH_NS {
            if now >= self.window_started + WINDOW_NS {
                self.windows.swap(0, 1);
                self.windows[0].reset();
                self.window_started = now;
            }
            self.absorb();
            self.recent = quantiles(&(self.windows[0].clone() + &self.windows[1]));
            self.refreshed = now;
        }
        self.recent
    }

    /// The samples since the last call, as (upper bound, count).
    pub fn take_samples(&mut self) -> Vec<(u64, u64)> {
        let Some(ungiven) = self.ungiven.as_mut().filter(|ungiven| !ungiven.is_empty()) else {
            return Vec::new();
        };
        let samples = buckets(ungiven);
        ungiven.reset();
        samples
    }

    /// Takes in those from before a resume.
    pub fn inherit(&mut self, earlier: &[(u64, u64)]) {
        for &(bound, count) in earlier {
            // Only a damaged record holds a bound that does not fit.
            let _ = self.whole.record_n(bound, count);
        }
    }

    pub fn take_stretch(&mut self) -> Vec<(u64, u64)> {
        self.absorb();
        let samples = buckets(&self.stretch);
        self.stretch.reset();
        samples
    }

    pub fn whole(&mut self) -> (Quantiles, Vec<(u64, u64)>) {
        self.absorb();
        (quantiles(&self.whole), buckets(&self.whole))
    }

    fn absorb(&mut self) {
        self.windows[0] += &self.unread;
        self.stretch += &self.unread;
        self.whole += &self.unread;
        self.unread.reset();
    }
}

fn histogram() -> Histogram<u64> {
    Histogram::new(2).expect("two digits is a valid precision")
}

fn quantiles(histogram: &Histogram<u64>) -> Quantiles {
    Quantiles {
        samples: histogram.len(),
        p50_ns: histogram.value_at_quantile(0.5),
        p90_ns: histogram.value_at_quantile(0.9),
        p99_ns: histogram.value_at_quantile(0.99),
        p999_ns: histogram.value_at_quantile(0.999),
        max_ns: histogram.max(),
    }
}

fn buckets(histogram: &Histogram<u64>) -> Vec<(u64, u64)> {
    histogram.iter_recorded().map(|bucket| (bucket.value_iterated_to(), bucket.count_at_value())).collect()
}
