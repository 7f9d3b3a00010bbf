//! What the record of a run that was cut short tells the engine, so that it can go on.

use serde::{Deserialize, Serialize};

use crate::ItemId;
use crate::summary::PublisherSummary;

/// What a resume does with deliveries whose outcome is `unknown`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Unknown {
    /// Sends them again. Nothing is then missing, and the target may get some twice.
    #[default]
    Resend,
    /// Leaves them. Nothing then comes twice, and some may be missing.
    Skip,
}

/// How far a publisher's policies had got. Every admission is journalled with one, which includes it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "MarkNumbers", into = "MarkNumbers")]
pub struct Mark {
    /// The last item that they let go.
    pub last: ItemId,
    /// Operations admitted.
    pub operations: u64,
    /// Items admitted.
    pub items: u64,
    /// The serialized size of those.
    pub bytes: u64,
    /// The policies' clock.
    pub elapsed_ns: u64,
    /// How much of that was spent in sleeps between passes.
    pub paused_ns: u64,
    /// A policy made this admission the last, and whether that failed the run.
    pub then_stop: Option<bool>,
}

/// A busy route journals thousands a second, so they are short.
type MarkNumbers = (ItemId, u64, u64, u64, u64, u64, Option<bool>);

impl From<MarkNumbers> for Mark {
    fn from((last, operations, items, bytes, elapsed_ns, paused_ns, then_stop): MarkNumbers) -> Self {
        Self { last, operations, items, bytes, elapsed_ns, paused_ns, then_stop }
    }
}

impl From<Mark> for MarkNumbers {
    fn from(mark: Mark) -> Self {
        (mark.last, mark.operations, mark.items, mark.bytes, mark.elapsed_ns, mark.paused_ns, mark.then_stop)
    }
}

/// What a publisher did before the resume.
#[derive(Debug, Clone, PartialEq)]
pub struct Past {
    /// As the record shows it: what it concluded with, unless it has run since, or else `crashed` with the totals
    /// of the journal and the timeline. Unsettled deliveries count as `unknown`.
    pub summary: PublisherSummary,
    /// The latest of any of its routes, if it admitted anything.
    pub mark: Option<Mark>,
    /// Whether [`crate::record::Ledger::reopen`] would return a delivery on any of its routes.
    pub owes: bool,
    /// As in its [`crate::record::Route`].
    pub fingerprints: Vec<Option<String>>,
}

/// What one route did before the resume. Each `last_` is the latest in the order of the calls to its ledger.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct RoutePast {
    /// Its totals before the reopening, with unsettled deliveries as `unknown`.
    pub outcomes: crate::Counts,
    /// The number for the next admission.
    pub next_seq: u64,
    /// The last item that was admitted.
    pub last_admitted: Option<ItemId>,
    /// The greatest item that was admitted and has settled.
    pub greatest_settled: Option<ItemId>,
    /// The last item that was counted as filtered.
    pub last_filtered: Option<ItemId>,
    /// The last item that settled without being admitted.
    pub last_rejected: Option<ItemId>,
    /// The deliveries to send again. The journal holds them as admitted and unsettled.
    pub owed: Vec<Owed>,
}

/// A delivery that a resume sends again.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Owed {
    /// Which item.
    pub id: ItemId,
    /// The number that it settles under. Numbers rise with the order in which the items were first admitted.
    pub seq: u64,
    /// It was `unknown`, and not `failed`.
    pub may_be_stored: bool,
}
