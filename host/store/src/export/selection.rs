//! Which rows to export.

use std::ops::AddAssign;

use jiff::Timestamp;
use spillway_core::Outcome;

use crate::Row;

/// The rows that meet every condition. The default is all of them.
#[derive(Debug, Clone, Default)]
pub struct Selection {
    /// Only these publishers, each as (session, name), unless it is empty.
    pub publishers: Vec<(String, String)>,
    /// Only these targets, unless it is empty.
    pub targets: Vec<String>,
    /// Only these outcomes, unless it is empty.
    pub outcomes: Vec<Outcome>,
    /// Only what settled then or later.
    pub since: Option<Timestamp>,
    /// Only what settled before then.
    pub until: Option<Timestamp>,
}

/// What came of a selection.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Tally {
    /// The rows that it took.
    pub selected: u64,
    /// The rows that it left out only because they have no time to compare.
    pub timeless: u64,
}

impl Selection {
    /// Whether it takes deliveries of this publisher.
    #[inline]
    pub fn has_publisher(&self, session: &str, name: &str) -> bool {
        self.publishers.is_empty() || self.publishers.iter().any(|it| it.1 == name && it.0 == session)
    }

    /// Whether it takes deliveries to this target.
    #[inline]
    pub fn has_target(&self, name: &str) -> bool {
        self.targets.is_empty() || self.targets.iter().any(|target| target == name)
    }

    /// Whether it takes deliveries that ended this way.
    #[inline]
    pub fn has_outcome(&self, outcome: Outcome) -> bool {
        self.outcomes.is_empty() || self.outcomes.contains(&outcome)
    }

    /// Whether it takes `row`, which it counts in `tally`.
    #[inline]
    pub fn admits(&self, row: &Row<'_>, tally: &mut Tally) -> bool {
        if !(self.has_outcome(row.outcome)
            && self.has_target(row.target)
            && self.has_publisher(row.session, row.publisher))
        {
            return false;
        }
        if self.has_period() {
            let Some(settled) = row.settled_ns.map(i128::from) else {
                tally.timeless += 1;
                return false;
            };
            if self.since.is_some_and(|since| settled < since.as_nanosecond())
                || self.until.is_some_and(|until| settled >= until.as_nanosecond())
            {
                return false;
            }
        }
        tally.selected += 1;
        true
    }

    /// Whether it looks at times.
    pub fn has_period(&self) -> bool {
        self.since.is_some() || self.until.is_some()
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.selected += other.selected;
        self.timeless += other.timeless;
    }
}
