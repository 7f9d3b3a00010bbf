//! Which rows to export.

use std::ops::AddAssign;

use jiff::Timestamp;
use spillway_core::Outcome;
use spillway_core::record::Route;

use crate::Row;

/// The rows that meet every condition. The default is all of them.
#[derive(Debug, Clone, Default)]
pub struct Selection {
    /// Only the deliveries of these.
    pub routes: Option<Vec<Route>>,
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
    /// Whether it takes `row`, which it counts in `tally`.
    #[inline]
    pub(super) fn admits(&self, row: &Row<'_>, tally: &mut Tally) -> bool {
        let is_own = |route: &Route| {
            route.target == row.target && route.publisher == row.publisher && route.session == row.session
        };
        if !(self.outcomes.is_empty() || self.outcomes.contains(&row.outcome))
            || self.routes.as_ref().is_some_and(|routes| !routes.iter().any(is_own))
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

    fn has_period(&self) -> bool {
        self.since.is_some() || self.until.is_some()
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.selected += other.selected;
        self.timeless += other.timeless;
    }
}
