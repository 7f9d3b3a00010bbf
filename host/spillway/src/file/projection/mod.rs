//! How large the record of a run is going to be, from a sample of each publisher's items.

mod limits;

use std::sync::mpsc;
use std::time::{Duration, Instant, SystemTime};

use spillway_core::record::{Route, Settled};
use spillway_core::stage::Extent;
use spillway_core::{Error, Items, Outcome, Result};
use spillway_engine::{Publisher, Sample, Session};
use spillway_store::projected_row_bytes;

use self::limits::Limits;
use super::SessionFile;
use super::parts::trial_run;

/// For all of a file's samples together.
const PATIENCE: Duration = Duration::from_secs(2);
/// A first look at this many items tells how many make up [`SAMPLE_BYTES`].
const FIRST_LOOK: usize = 8;
const SAMPLE_ITEMS: usize = 1000;
const SAMPLE_BYTES: usize = 1 << 20;
const HOUR: f64 = 3600.0;

/// What one publisher is going to add to the record, if its deliveries succeed.
#[derive(Debug, Clone)]
pub struct Projection {
    /// As `session/publisher`.
    pub publisher: String,
    /// The estimate, or why there is none.
    pub estimate: Result<Estimate, &'static str>,
}

/// The size of a publisher's rows.
#[derive(Debug, Clone, Copy)]
pub struct Estimate {
    /// For each item that its policies admit, at all targets together.
    pub bytes_per_item: f64,
    /// How many items that will be.
    pub length: Length,
}

/// The most items that a publisher's sources and standard policies allow.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Length {
    /// In all.
    Items(f64),
    /// It has a pace, and no end that is known.
    ItemsPerHour(f64),
    /// It has neither.
    Unknown,
}

impl SessionFile {
    /// One for each publisher whose successes get rows. It connects to nothing, reads no pipe, and gives up on a
    /// slow source, whose thread it leaves behind.
    pub fn project(&self) -> Vec<Projection> {
        let (mut projections, mut work) = (Vec::new(), Vec::new());
        let saved = self.sessions.iter().zip(&self.outline.sessions).filter(|(_, outline)| outline.save_data);
        for (session, outline) in saved {
            for (position, outline) in outline.publishers.iter().enumerate() {
                let publisher = format!("{}/{}", session.name(), outline.settings.name);
                projections.push(Projection { publisher, estimate: Err("a sample takes too long") });
                work.push((session.clone(), position, Limits::of(outline)));
            }
        }
        let (results, estimates) = mpsc::channel();
        std::thread::spawn(move || {
            work.into_iter().try_for_each(|(session, position, limits)| {
                results.send(estimate(&session, &session.publishers()[position], &limits))
            })
        });
        let deadline = Instant::now() + PATIENCE;
        let in_time = std::iter::from_fn(|| estimates.recv_timeout(deadline - Instant::now()).ok());
        projections.iter_mut().zip(in_time).for_each(|(projection, estimate)| projection.estimate = estimate);
        projections
    }
}

fn estimate(session: &Session, publisher: &Publisher, limits: &Limits) -> Result<Estimate, &'static str> {
    let source_items = match publisher.extent() {
        Extent::Unseen => return Err("its source is read only by a run"),
        Extent::Unknown => f64::INFINITY,
        Extent::Items(items) => items as f64,
    };
    let sample = sample(session, publisher).ok().filter(|sample| sample.admitted > 0);
    let sample = sample.ok_or("a sample gave no items; `preview` tells more")?;
    let admitted = sample.admitted as f64;
    let pass_items = if sample.is_whole { admitted } else { source_items * admitted / sample.read as f64 };
    let item_bytes = sample.bytes as f64 / admitted;

    let most_within = |seconds| limits.most_within(seconds, pass_items, item_bytes);
    let length = match (most_within(f64::INFINITY), most_within(HOUR)) {
        (items, _) if items.is_finite() => Length::Items(items),
        (_, items) if items.is_finite() => Length::ItemsPerHour(items),
        _ => Length::Unknown,
    };
    let rate = limits.mean_rate(HOUR, item_bytes);
    let bytes_of = |(route, runs): &(Route, Vec<Items>)| {
        let items = Items::concat(runs);
        let share = items.len() as f64 / admitted;
        let rate = rate.map(|rate| rate * share);
        Ok(share * projected_row_bytes(route, &delivered(items, rate), rate).map_err(Error::new)?)
    };
    let bytes_per_item = sample.routes.iter().map(bytes_of).sum::<Result<f64>>();
    Ok(Estimate { bytes_per_item: bytes_per_item.map_err(|_| "its items are too large to sample")?, length })
}

fn sample(session: &Session, publisher: &Publisher) -> Result<Sample> {
    let first = spillway_engine::sample(&trial_run(), session, publisher, FIRST_LOOK)?;
    let count = (SAMPLE_BYTES * first.admitted / first.bytes.max(1)).min(SAMPLE_ITEMS);
    match first.is_whole || count <= first.admitted {
        true => Ok(first),
        false => spillway_engine::sample(&trial_run(), session, publisher, count),
    }
}

/// `items` as if they had just been confirmed. Under a pace each has its own due time, which takes room.
fn delivered(items: Items, items_per_second: Option<f64>) -> Settled {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
    let gap_ns = items_per_second.map_or(0.0, |rate| 1e9 / rate);
    let due: Vec<_> = (0..items.len()).map(|at| now.saturating_add((at as f64 * gap_ns) as u64)).collect();
    Settled {
        items,
        has_content: true,
        first_seq: Some(0),
        outcome: Outcome::Confirmed,
        resumable: false,
        attempts: 1,
        due_ns: Some(due.into()),
        sent_ns: Some(now),
        settled_ns: now,
        destinations: None,
        receipts: None,
        error: None,
    }
}
