//! The running totals in Prometheus's text format.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use spillway::core::Outcome;
use spillway::core::summary::Histogram;
use spillway::{Control, Live};

pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

/// The upper bounds of the latency histogram, in microseconds.
const BOUNDS_US: [u64; 18] = [
    100, 250, 500, 1_000, 2_500, 5_000, 10_000, 25_000, 50_000, 100_000, 250_000, 500_000, 1_000_000,
    2_500_000, 5_000_000, 10_000_000, 30_000_000, 60_000_000,
];

/// A metric's name, its help, and how a publisher gives its value.
type Metric<T> = (&'static str, &'static str, fn(&Live) -> T);

const COUNTERS: [Metric<u64>; 5] = [
    ("admitted_items_total", "Items that the policies let go.", |live| live.admitted),
    ("admitted_bytes_total", "The serialized size of the admitted items.", |live| live.bytes),
    ("missed_slots_total", "Slots of the schedule that were skipped.", |live| live.missed),
    ("retries_total", "Extra attempts.", |live| live.retries),
    ("dead_letters_total", "Items kept as dead letters.", |live| live.dead_letters),
];

const GAUGES: [Metric<u64>; 3] = [
    ("running", "1 while the publisher runs.", |_| 1),
    ("in_flight", "Deliveries admitted and not settled.", |live| live.in_flight),
    ("outage", "1 while the publisher waits for a target to come back.", |live| live.in_outage.into()),
];

/// Every publisher that has started, by its labels.
pub struct Metrics(BTreeMap<String, Publisher>);

#[derive(Default)]
struct Publisher {
    /// Under `--cases` a name runs several times, and its counters go on.
    runs: Vec<Live>,
    latencies: Histogram,
    running: Option<Live>,
}

impl Metrics {
    pub fn of(control: &Control) -> Self {
        let mut publishers = BTreeMap::<_, Publisher>::new();
        for (live, latencies) in control.totals() {
            let publisher = publishers.entry(labels(&live)).or_default();
            publisher.latencies.add(&latencies);
            publisher.runs.push(live);
        }
        for live in control.progress() {
            publishers.entry(labels(&live)).or_default().running.replace(live);
        }
        Self(publishers)
    }

    fn write_latencies(&self, out: &mut Formatter) -> fmt::Result {
        let name = "latency_seconds";
        heading(out, name, "histogram", "From due to settled, of successful deliveries.")?;
        for (labels, publisher) in &self.0 {
            let buckets = publisher.latencies.buckets();
            let up_to = |limit_ns: u64| -> u64 {
                buckets.iter().take_while(|(bound, _)| *bound <= limit_ns).map(|(_, count)| count).sum()
            };
            for bound_us in BOUNDS_US {
                let (seconds, count) = (bound_us as f64 / 1e6, up_to(bound_us * 1000));
                writeln!(out, "spillway_{name}_bucket{{{labels},le=\"{seconds}\"}} {count}")?;
            }
            let count = up_to(u64::MAX);
            let sum =
                buckets.iter().fold(0.0, |sum, &(bound, count)| sum + bound as f64 / 1e9 * count as f64);
            writeln!(out, "spillway_{name}_bucket{{{labels},le=\"+Inf\"}} {count}")?;
            writeln!(out, "spillway_{name}_sum{{{labels}}} {sum}")?;
            writeln!(out, "spillway_{name}_count{{{labels}}} {count}")?;
        }
        Ok(())
    }
}

impl Display for Metrics {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        heading(out, "deliveries_total", "counter", "Deliveries that have settled, by outcome.")?;
        for (labels, publisher) in &self.0 {
            for outcome in Outcome::ALL {
                let count: u64 = publisher.runs.iter().map(|live| live.outcomes.of(outcome)).sum();
                writeln!(
                    out,
                    "spillway_deliveries_total{{{labels},outcome=\"{}\"}} {count}",
                    outcome.name()
                )?;
            }
        }
        for (name, help, value) in COUNTERS {
            heading(out, name, "counter", help)?;
            for (labels, publisher) in &self.0 {
                writeln!(
                    out,
                    "spillway_{name}{{{labels}}} {}",
                    publisher.runs.iter().map(value).sum::<u64>()
                )?;
            }
        }
        for (name, help, value) in GAUGES {
            heading(out, name, "gauge", help)?;
            for (labels, publisher) in &self.0 {
                writeln!(out, "spillway_{name}{{{labels}}} {}", publisher.running.as_ref().map_or(0, value))?;
            }
        }
        heading(out, "asked_items_per_second", "gauge", "The rate that the pacing policies ask for now.")?;
        for (labels, publisher) in &self.0 {
            if let Some(rate) = publisher.running.as_ref().and_then(|live| live.asked_per_second) {
                writeln!(out, "spillway_asked_items_per_second{{{labels}}} {rate}")?;
            }
        }
        self.write_latencies(out)
    }
}

fn heading(out: &mut Formatter, name: &str, kind: &str, help: &str) -> fmt::Result {
    writeln!(out, "# HELP spillway_{name} {help}\n# TYPE spillway_{name} {kind}")
}

fn labels(live: &Live) -> String {
    let escaped = |value: &str| value.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n");
    format!("session=\"{}\",publisher=\"{}\"", escaped(&live.session), escaped(&live.publisher))
}
