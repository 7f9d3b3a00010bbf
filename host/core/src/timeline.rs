//! How a publisher's run went over time. The record keeps it beside the rows, so a report reads no row.

use serde::{Deserialize, Serialize};

use crate::Counts;

/// One stretch of a publisher's run. Counts are of this stretch alone.
///
/// Stretches follow each other without gaps. They begin at 100 ms and lengthen as the run goes on, so a day has
/// about 3,000. One also ends where a steady asked rate changes, so the stages of a ramp share none.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Stretch {
    /// The session's name.
    pub session: String,
    /// The publisher's name.
    pub publisher: String,
    /// When it began, in nanoseconds since the Unix epoch.
    pub began_ns: u64,
    /// When it began by the policies' clock, which starts with the publisher and stands still until a resume.
    pub elapsed_ns: u64,
    /// How long it was.
    pub duration_ns: u64,
    /// The items a second that the pacing policies asked for, if there is one.
    pub asked_per_second: Option<f64>,
    /// Items that the policies let go.
    pub admitted: u64,
    /// Deliveries that settled.
    pub outcomes: Counts,
    /// Slots of the schedule that were skipped.
    pub missed: u64,
    /// Extra attempts.
    pub retries: u64,
    /// Items kept as dead letters.
    pub dead_letters: u64,
    /// The serialized size of the admitted items.
    pub bytes: u64,
    /// Deliveries in flight at its end.
    pub in_flight: u64,
    /// Whether a target was away at its end.
    pub in_outage: bool,
    /// For how many nanoseconds each policy was the one that held items back.
    pub held_by: Vec<(String, u64)>,
    /// The latencies of its successes, as (upper bound in nanoseconds, count).
    pub latencies: Vec<(u64, u64)>,
}
