//! Senders connect, send, and say what became of each item.
//!
//! Retries, deadlines, reconnecting, splitting and per-key order are the engine's work.

use std::future::Future;
use std::path::PathBuf;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;

use crate::stage::Shard;
use crate::{Batch, Column, ItemId, MAX_ITEM_BYTES, Shared};

/// A kind of target, with its settings.
#[async_trait]
pub trait Sender: Send + Sync {
    /// Its limits and guarantees.
    fn profile(&self) -> Profile;

    /// The keys that the target itself orders these items by, if it has any. They replace `OrderKey`.
    fn order_keys(&self, _batch: &Batch) -> Option<Column> {
        None
    }

    /// Says how the run starts. It comes once, before the first connection.
    fn begin(&self, _start: Start) {}

    /// Opens one connection, ready to send. The engine bounds how long this may take.
    async fn connect(&self) -> Result<Box<dyn Connection>, ConnectError>;
}

/// How a run starts.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Start {
    /// Other shards write to the same target, perhaps at the same time.
    pub shard: Shard,
    /// The sender was used before a resume. What it wrote then must stay, and its last write may have been cut short.
    pub is_resumed: bool,
    /// No more deliveries than this were handed to the sender before the resume, resends included.
    pub earlier_sends: u64,
    /// A file in the record that the sender may create, for what it needs on a resume.
    pub notes: Option<PathBuf>,
}

/// One open connection. Dropping it must release it at once.
#[async_trait]
pub trait Connection: Send {
    /// Hands `request` over. The next request follows once this returns, even if the answer is still to come.
    ///
    /// If the deadline passes first, the engine drops the future and the connection.
    async fn send(&mut self, request: Request) -> Answer;

    /// Ends the connection in good order, once every request is answered.
    async fn close(self: Box<Self>) -> crate::Result<()> {
        Ok(())
    }
}

/// What the engine needs to know about a sender.
#[derive(Debug, Clone)]
pub struct Profile {
    /// Names the target in errors, plans and the record. It holds no secret.
    pub destination: String,
    /// It stores JSON values and takes no serializer.
    pub takes_json: bool,
    /// The target answers. Without that, only one connection can keep items in order.
    pub acknowledges: bool,
    /// Sending a delivery twice stores it once, so an unanswered one may be resent.
    pub deduplicates: bool,
    /// What is left of the order when an item has to be sent again.
    pub order: Order,
    /// The most items in a request.
    pub max_items: usize,
    /// The most body bytes in a request of several items.
    pub max_bytes: usize,
    /// A larger body fails without being sent.
    pub max_item_bytes: usize,
    /// A chunk goes in one request, even past `max_items` and `max_bytes`.
    pub whole_chunks: bool,
    /// The most unanswered requests on a connection.
    pub pipeline: usize,
    /// The most connections that make sense.
    pub max_connections: usize,
    /// The deadline of a request, unless the publisher sets one. `None` waits for ever.
    pub send_timeout: Option<Duration>,
    /// The number of retries, unless the publisher sets it.
    pub retries: Option<u32>,
    /// The first wait before a retry, unless the publisher sets it.
    pub retry_interval: Option<Duration>,
    /// Metadata fields that every item must have.
    pub required_fields: Vec<&'static str>,
    /// The local file that it writes.
    pub file: Option<WrittenFile>,
    /// Settings that were given and have no effect.
    pub ignored_settings: Vec<&'static str>,
}

impl Profile {
    /// A sender that takes bytes, is answered, and promises nothing else.
    pub fn new(destination: impl Into<String>) -> Self {
        Self {
            destination: destination.into(),
            takes_json: false,
            acknowledges: true,
            deduplicates: false,
            order: Order::None,
            max_items: usize::MAX,
            max_bytes: 1 << 20,
            max_item_bytes: MAX_ITEM_BYTES,
            whole_chunks: false,
            pipeline: 1,
            max_connections: usize::MAX,
            send_timeout: Some(Duration::from_secs(30)),
            retries: None,
            retry_interval: None,
            required_fields: Vec::new(),
            file: None,
            ignored_settings: Vec::new(),
        }
    }
}

/// A local file that a sender writes.
#[derive(Debug, Clone)]
pub struct WrittenFile {
    /// Where.
    pub path: PathBuf,
    /// Whether what it held is lost.
    pub overwrites: bool,
}

/// Whether items of one key can overtake one that has to be sent again.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// They can, so a key has one item in flight at a time.
    None,
    /// Not within a request, so a key has one request in flight at a time.
    WithinRequest,
    /// Not on one connection: a failure loses the connection and everything sent after it.
    AcrossRequests,
}

/// Why there is no connection.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ConnectError {
    /// Trying again may help.
    #[error("{0}")]
    Unreachable(String),
    /// Trying again will not help, as with a refused login.
    #[error("{0}")]
    Refused(String),
}

/// Items to send together.
#[derive(Debug, Clone)]
pub struct Request {
    /// Serialized bodies, and metadata.
    pub batch: Batch,
    /// One for each item.
    pub ids: Shared<ItemId>,
    /// Where each chunk ends. Empty without `Chunk`.
    pub chunk_ends: Vec<u32>,
    /// Stands for the run, session, publisher and target.
    pub route: u64,
    /// The items were `unknown` before a resume, so the target may well hold them all.
    pub is_repeat: bool,
}

impl Request {
    /// An ID for de-duplication: unique to the delivery, and the same on every attempt.
    pub fn delivery_id(&self, position: usize) -> u128 {
        let ItemId { pass, source, index, part } = self.ids[position];
        let words = [pass, source.into(), index, part.into()].map(u64::to_le_bytes);
        xxhash_rust::xxh3::xxh3_128_with_seed(words.as_flattened(), self.route)
    }
}

/// The result of handing a request over.
pub enum Answer {
    /// It is known already.
    Now(Report),
    /// It is still to come.
    Later(Pin<Box<dyn Future<Output = Report> + Send>>),
}

/// What became of an item on one attempt.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Fate {
    /// The target acknowledged it.
    Confirmed,
    /// Handed over where no acknowledgement exists.
    Written,
    /// Refused for good, and not stored.
    Refused(Arc<str>),
    /// Refused for good, because the target holds something with its key. That may be the item itself.
    Duplicate(Arc<str>),
    /// Refused for now, and not stored. The target may say how long to wait.
    Busy(Arc<str>, Option<Duration>),
    /// Not stored, because of some item among those with this fate. The engine halves them to find it.
    Suspect(Arc<str>),
    /// It may have been stored.
    NoAnswer(Arc<str>),
    /// It did not reach a working target. This spends no attempt, and loses the connection.
    NotSent(Arc<str>),
    /// The receiver has left and wants no more. The publisher ends normally.
    Unwanted(Arc<str>),
}

/// What became of each item of a request. An item that it leaves out counts as unanswered.
#[derive(Debug, Clone, Default)]
pub struct Report {
    runs: Vec<(usize, Fate)>,
    /// What the target gave for each item: an offset, an ID or an object name.
    pub receipts: Option<Column>,
    /// Where each item went, if that is more exact than [`Profile::destination`].
    pub destinations: Option<Column>,
    /// Why the connection cannot be used again.
    pub connection_lost: Option<Arc<str>>,
}

impl Report {
    /// The same fate for `count` items.
    pub fn all(count: usize, fate: Fate) -> Self {
        let mut report = Self::default();
        report.push(count, fate);
        report
    }

    /// Gives the fate of the next `count` items.
    pub fn push(&mut self, count: usize, fate: Fate) {
        if count == 0 {
            return;
        }
        if let Fate::NotSent(reason) = &fate {
            self.connection_lost.get_or_insert_with(|| reason.clone());
        }
        match self.runs.last_mut() {
            Some((run, last)) if *last == fate => *run += count,
            _ => self.runs.push((count, fate)),
        }
    }

    /// Marks the connection as unusable.
    pub fn lose_connection(mut self, reason: Arc<str>) -> Self {
        self.connection_lost = Some(reason);
        self
    }

    /// The fates in order, each with the number of consecutive items that share it.
    pub fn runs(&self) -> &[(usize, Fate)] {
        &self.runs
    }
}
