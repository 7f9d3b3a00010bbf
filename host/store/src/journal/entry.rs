//! The lines of the journal. They are a released format: a new member needs a default.

use serde::{Deserialize, Serialize};
use spillway_core::record::Route;
use spillway_core::resume::Mark;
use spillway_core::summary::{ErrorGroup, PublisherSummary};
use spillway_core::timeline::Stretch;
use spillway_core::{Counts, ItemId, Outcome};

use super::{IdRun, Publisher};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Entry {
    /// Adds a route. Routes are numbered from 0 in the order of these entries.
    Route(Box<Totals>),
    /// Describes anew a route whose publisher had done nothing before a resume.
    Redefine { route: usize, definition: Box<Route> },
    /// Deliveries that are about to be sent, numbered from `seq`.
    Admit { route: usize, seq: u64, ids: Vec<IdRun>, mark: Option<Mark> },
    /// Outcomes whose rows are written.
    Settle(Settlement),
    /// A stretch of the timeline, so that a summary reads the journal alone.
    Plot(Box<Stretch>),
    /// How a publisher ended.
    Conclude(Box<PublisherSummary>),
    /// The run goes on after this many resumes. What is unsettled now is left from before.
    Resume(u32),
    /// Takes back a route's resumable outcomes, but for the `unknown` ones unless `unknown` is set.
    Reopen { route: usize, unknown: bool, settled: Vec<(u64, Vec<IdRun>)> },
    /// Drops the successes of the oldest segments. `trimmed.kept` follows the first `after` earlier files.
    Trim { after: usize, trimmed: Trimmed },
    /// In a checkpoint: where the rows of its totals end.
    Rows(RowsEnd),
    /// In a checkpoint: what is known of a publisher beyond its routes.
    Publisher(Box<Publisher>),
    /// In a checkpoint: unsettled deliveries, in flight or `left` from before a resume.
    Unsettled { route: usize, seq: u64, ids: Vec<IdRun>, left: bool },
}

impl Entry {
    pub fn to_line(&self) -> Vec<u8> {
        let mut line = serde_json::to_vec(self).expect("every key of an entry is a string");
        line.push(b'\n');
        line
    }
}

/// A route, and all that has happened on it but for its unsettled deliveries.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Totals {
    pub route: Route,
    pub opened_ns: u64,
    /// When an outcome was last journalled.
    pub updated_ns: u64,
    pub outcomes: Counts,
    /// How many admitted deliveries have settled.
    pub settled: u64,
    /// One more than the highest number admitted.
    pub next_seq: u64,
    pub last_admitted: Option<ItemId>,
    pub greatest_settled: Option<ItemId>,
    pub last_filtered: Option<ItemId>,
    pub last_rejected: Option<ItemId>,
    /// Of `outcomes`: those that a resume takes back.
    #[serde(default)]
    pub resumable: Counts,
    /// No earlier segment has a row of those.
    #[serde(default)]
    pub resumable_from: u64,
    #[serde(default)]
    pub reopened: Reopened,
    /// [`Tally::cause`] counts through these.
    #[serde(default)]
    pub causes: Vec<Cause>,
}

impl Totals {
    pub fn new(route: Route, now_ns: u64) -> Self {
        let (outcomes, resumable, reopened, causes) = Default::default();
        let [last_admitted, greatest_settled, last_filtered, last_rejected] = [None; 4];
        Self {
            route,
            opened_ns: now_ns,
            updated_ns: now_ns,
            outcomes,
            settled: 0,
            next_seq: 0,
            last_admitted,
            greatest_settled,
            last_filtered,
            last_rejected,
            resumable,
            resumable_from: 0,
            reopened,
            causes,
        }
    }
}

/// The resumes that last took back a route's outcomes. Its resumable rows from before them are void.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Reopened {
    pub unknown: u32,
    pub others: u32,
}

impl Reopened {
    /// Whether a resumable row that was written after `resumes` resumes is void.
    pub fn voids(self, outcome: Outcome, resumes: u32) -> bool {
        resumes < if outcome == Outcome::Unknown { self.unknown } else { self.others }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Cause {
    pub group: ErrorGroup,
    /// Of the group's count: those that a resume takes back.
    pub resumable: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Settlement {
    pub at_ns: u64,
    pub end: RowsEnd,
    /// Error groups that the tallies are the first to use, each with its route.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub causes: Vec<(usize, ErrorGroup)>,
    pub tallies: Vec<Tally>,
}

/// Consecutive deliveries with one outcome.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub route: usize,
    /// The first one's number. `None` if they were never admitted.
    pub seq: Option<u64>,
    pub count: u64,
    pub outcome: Outcome,
    /// The last one, if they were never admitted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last: Option<ItemId>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub resumable: bool,
    /// The position of their error group among the route's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<usize>,
}

impl Tally {
    /// Takes in `next` if it goes on where this ends.
    pub fn absorb(&mut self, next: &Self) -> bool {
        let kind = |tally: &Self| (tally.route, tally.outcome, tally.resumable, tally.cause);
        let follows = kind(self) == kind(next) && self.seq.map(|seq| seq + self.count) == next.seq;
        if follows {
            (self.count, self.last) = (self.count + next.count, next.last);
        }
        follows
    }

    /// Whether these were refused before they were admitted.
    pub fn is_rejection(&self) -> bool {
        self.seq.is_none() && self.outcome != Outcome::Filtered
    }
}

/// Where the valid rows end: all of every earlier segment, and `bytes` of this one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct RowsEnd {
    pub segment: u64,
    pub bytes: u64,
    /// The number of rows that were ever written, up to here.
    pub rows: u64,
    /// How many of them are not successes.
    #[serde(default)]
    pub unsuccessful: u64,
}

impl RowsEnd {
    /// The first segment that holds no valid row.
    pub fn next_segment(&self) -> u64 {
        self.segment.saturating_add(u64::from(self.bytes > 0))
    }
}

/// What a size limit has done to the oldest segments.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Trimmed {
    /// The first segment that is still there.
    pub first: u64,
    /// How many successes the earlier ones held.
    pub dropped: u64,
    /// The files that hold their other rows, in order.
    pub kept: Vec<Kept>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Kept {
    pub file: u64,
    pub rows: u64,
}
