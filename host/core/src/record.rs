//! What the engine tells the session store. Times are nanoseconds since the Unix epoch.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::resume::{Mark, Past, RoutePast};
use crate::summary::PublisherSummary;
use crate::timeline::Stretch;
use crate::{Column, ItemId, Items, Outcome, Result, Shared};

/// Which fields of an item the record keeps. What is sent does not change.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase", default)]
pub struct DataFilter {
    /// Keep the body.
    pub body: bool,
    /// Keep the due, sent and settled times.
    pub timestamp: bool,
    /// Keep the metadata.
    pub meta_data: bool,
}

impl Default for DataFilter {
    fn default() -> Self {
        Self { body: true, timestamp: true, meta_data: true }
    }
}

/// One publisher's deliveries to one target.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Route {
    /// The session's name.
    pub session: String,
    /// The publisher's name.
    pub publisher: String,
    /// The target's name.
    pub target: String,
    /// Where the target is.
    pub destination: String,
    /// The names that [`ItemId::source`] counts through.
    pub sources: Vec<String>,
    /// For each source, what [`crate::stage::Repeats::While`] held when the publisher started.
    #[serde(default)]
    pub fingerprints: Vec<Option<String>>,
    /// Whether a successful delivery gets a row.
    pub save_data: bool,
    /// Which fields a row keeps.
    pub data_filter: DataFilter,
}

/// Consecutive deliveries that ended the same way.
#[derive(Debug, Clone)]
pub struct Settled {
    /// After the filters and before the serializer.
    pub items: Items,
    /// False when the items have no body or metadata because a filter had yet to redact them.
    pub has_content: bool,
    /// The first item's number, as given to [`Ledger::admit`]. `None` if it was rejected before admission.
    pub first_seq: Option<u64>,
    /// How they ended.
    pub outcome: Outcome,
    /// They were admitted, did not succeed and are not done with, so a resume sends them again.
    pub resumable: bool,
    /// How often they were sent.
    pub attempts: u32,
    /// When each was due. `None` if it was rejected before admission.
    pub due_ns: Option<Shared<u64>>,
    /// When the last attempt began.
    pub sent_ns: Option<u64>,
    /// When the outcome was known.
    pub settled_ns: u64,
    /// Where each went, if that is more exact than [`Route::destination`].
    pub destinations: Option<Column>,
    /// What the target gave for each.
    pub receipts: Option<Column>,
    /// Why they did not succeed.
    pub error: Option<Arc<str>>,
}

/// Keeps the record of a run.
pub trait Recorder: Send + Sync {
    /// Starts the record of one route, or after a resume goes on with it.
    fn ledger(&self, route: &Route) -> Result<Arc<dyn Ledger>>;

    /// The folder of the record, if it has one.
    fn folder(&self) -> Option<&Path> {
        None
    }

    /// What a publisher did before the run was resumed, if it had started.
    fn past(&self, _session: &str, _publisher: &str) -> Option<Past> {
        None
    }

    /// Adds to the timeline. It does not wait for the disk.
    fn plot(&self, _stretch: Stretch) {}

    /// Keeps how a publisher ended, behind its outcomes. A crash of the run later on does not lose it.
    fn conclude(&self, _summary: &PublisherSummary) {}
}

/// The record of one route. After any error, the publisher sends no more.
#[async_trait]
pub trait Ledger: Send + Sync {
    /// Journals items that are about to be sent, numbered from `first_seq`. It returns once a crash would keep them.
    fn admit(&self, first_seq: u64, ids: &[ItemId], mark: &Mark) -> Result<()>;

    /// After a resume and once the target is reached: takes back the outcomes of the deliveries to send again.
    fn reopen(&self) -> Result<RoutePast> {
        Ok(RoutePast::default())
    }

    /// Counts items that a filter dropped, up to and with `last`.
    fn filtered(&self, count: u64, last: ItemId);

    /// Records outcomes. It waits while the store is behind.
    ///
    /// A crash keeps these and [`Self::filtered`] counts in the order of the calls, across all ledgers.
    async fn settle(&self, settled: Settled) -> Result<()>;
}

/// Keeps failed and unknown items so that they can be sent again.
pub trait DeadLetters: Send + Sync {
    /// Keeps these items of run `run`. It returns once a crash would not lose them.
    fn keep(&self, run: &str, route: &Route, settled: &Settled) -> Result<()>;
}
