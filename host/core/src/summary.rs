//! How a run went. This is the JSON that `--summary` writes and the store keeps.

use serde::{Deserialize, Serialize};

pub use crate::latency::{Histogram, Latency};
use crate::stage::Shard;
use crate::{Counts, Outcome};

/// How a run or a publisher ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// It has not ended.
    Running,
    /// It ran out of items, or a policy stopped it normally.
    Succeeded,
    /// Something went wrong.
    Failed,
    /// A signal stopped it, and it drained.
    Interrupted,
    /// It never started, because of an earlier failure or a signal.
    Skipped,
    /// Its process ended without closing the record.
    Crashed,
}

impl Status {
    /// The name in summaries.
    pub fn name(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Succeeded => "succeeded",
            Self::Failed => "failed",
            Self::Interrupted => "interrupted",
            Self::Skipped => "skipped",
            Self::Crashed => "crashed",
        }
    }
}

/// A whole run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RunSummary {
    /// Its ID.
    pub run: String,
    /// How it ended.
    pub status: Status,
    /// The seed that repeats it.
    pub seed: u64,
    /// Its share, if it is one of several shards.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    /// How often it was resumed. All counts are of the whole run.
    #[serde(default)]
    pub resumes: u32,
    /// Successes whose rows a size limit has dropped.
    #[serde(default)]
    pub dropped_rows: u64,
    /// The run whose items it sent again, if it is a replay.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replay_of: Option<String>,
    /// A failure that belongs to no publisher.
    pub error: Option<String>,
    /// Parts of the session file that were not run.
    pub skipped: Vec<String>,
    /// Every publisher, in the file's order.
    pub publishers: Vec<PublisherSummary>,
}

impl RunSummary {
    /// A run that has done nothing.
    pub fn new(run: &str, status: Status, seed: u64) -> Self {
        let (shard, resumes, replay_of, dropped_rows, error, skipped, publishers) = Default::default();
        Self {
            run: run.to_owned(),
            status,
            seed,
            shard,
            resumes,
            replay_of,
            dropped_rows,
            error,
            skipped,
            publishers,
        }
    }
}

/// One publisher.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PublisherSummary {
    /// The session's name.
    pub session: String,
    /// The publisher's name.
    pub name: String,
    /// How it ended.
    pub status: Status,
    /// Its deliveries by outcome.
    #[serde(flatten)]
    pub outcomes: Counts,
    /// Items that the policies let go.
    pub admitted: u64,
    /// Slots of the schedule that were skipped.
    pub missed: u64,
    /// Items sent again, counted once for each extra attempt.
    pub retries: u64,
    /// Items kept as dead letters.
    pub dead_letters: u64,
    /// The serialized size of the admitted items.
    pub bytes: u64,
    /// The most deliveries that were ever admitted and not yet recorded. A resume repeats no more after a crash.
    #[serde(default)]
    pub in_flight_window: u64,
    /// Deliveries that were `unknown`, and that a resume sent again. The target holds no more twice.
    #[serde(default)]
    pub resent: u64,
    /// Of `unknown`: left by a resume as asked, or refused on it as duplicates. They do not fail the run.
    #[serde(default)]
    pub excused: u64,
    /// Why it ended.
    pub stop_reason: String,
    /// The policy that ended it, if one did.
    #[serde(default)]
    pub stopped_by: Option<String>,
    /// Why it failed.
    pub error: Option<String>,
    /// From being connected to the last outcome.
    pub seconds: f64,
    /// The mean of the items a second that its pacing policies asked for, if it has one.
    #[serde(default)]
    pub asked_per_second: Option<f64>,
    /// Confirmed and written items a second.
    pub items_per_second: f64,
    /// Serialized bytes a second.
    pub bytes_per_second: f64,
    /// From due to settled, if anything succeeded.
    pub latency_ms: Option<Latency>,
    /// The histogram behind `latency_ms`, as (upper bound in nanoseconds, count).
    pub latency_histogram: Vec<(u64, u64)>,
    /// What its policies measured.
    pub figures: Vec<Figure>,
    /// The verdict of each policy that judges the run.
    #[serde(default)]
    pub gates: Vec<Gate>,
    /// Why deliveries did not succeed, the most common cause first.
    #[serde(default)]
    pub errors: Vec<ErrorGroup>,
    /// The outcomes at each target of its stream. Empty without a stream.
    #[serde(default)]
    pub targets: Vec<TargetSummary>,
}

/// One publisher's deliveries to one target of a stream.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TargetSummary {
    /// The target's name in the record.
    pub name: String,
    /// Where it is.
    pub destination: String,
    /// Its deliveries by outcome.
    #[serde(flatten)]
    pub outcomes: Counts,
}

impl PublisherSummary {
    /// A publisher that has done nothing.
    pub fn new(session: &str, name: &str, status: Status, stop_reason: &str) -> Self {
        Self {
            session: session.to_owned(),
            name: name.to_owned(),
            status,
            outcomes: Counts::default(),
            admitted: 0,
            missed: 0,
            retries: 0,
            dead_letters: 0,
            bytes: 0,
            in_flight_window: 0,
            resent: 0,
            excused: 0,
            stop_reason: stop_reason.to_owned(),
            stopped_by: None,
            error: None,
            seconds: 0.0,
            asked_per_second: None,
            items_per_second: 0.0,
            bytes_per_second: 0.0,
            latency_ms: None,
            latency_histogram: Vec::new(),
            figures: Vec::new(),
            gates: Vec::new(),
            errors: Vec::new(),
            targets: Vec::new(),
        }
    }
}

/// Deliveries that ended the same way, with errors that differ only in numbers and quoted values.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ErrorGroup {
    /// How they ended.
    pub outcome: Outcome,
    /// What their errors have in common.
    pub cause: String,
    /// The first one's error.
    pub example: String,
    /// How many they are.
    pub count: u64,
}

/// The verdict of a policy that measures or fails a run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gate {
    /// The policy's name.
    pub policy: String,
    /// Why it failed the run, if it did.
    pub failure: Option<String>,
}

/// A number that a policy reports.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Figure {
    /// The policy's name.
    pub policy: String,
    /// What the number is.
    pub name: String,
    /// The number.
    pub value: f64,
}
