use std::sync::Arc;
use std::time::Duration;

use spillway_core::policy::Policy;
use spillway_core::sender::Sender;
use spillway_core::stage::{DataSource, Extent, Factory};

use super::Handling;

/// Groups items into operations, which policies then count in place of items.
#[derive(Debug, Clone, Copy)]
pub struct Chunk {
    /// Items in a chunk. The last chunk of a pass may be short.
    pub size: usize,
    /// The most that a chunk's bodies may total, before the serializer. A larger body fails.
    pub max_bytes: Option<usize>,
}

/// Sends the items of its sources to a target or a stream, as its policies allow.
#[derive(Clone)]
pub struct Publisher {
    pub(crate) name: String,
    pub(crate) outlet: Outlet,
    pub(crate) sources: Vec<DataSource>,
    /// `None` loops.
    pub(crate) passes: Option<u64>,
    pub(crate) sleep: Duration,
    pub(crate) policies: Vec<Factory<dyn Policy>>,
    pub(crate) chunk: Option<Chunk>,
    pub(crate) records_per_payload: Option<usize>,
    pub(crate) handling: Handling,
    pub(crate) stage: i64,
    pub(crate) after: Vec<String>,
}

#[derive(Clone)]
pub(crate) enum Outlet {
    Sender(Arc<dyn Sender>),
    Stream(String),
}

impl Publisher {
    /// A publisher to `sender` that makes one pass over its sources, in order and as fast as it can.
    pub fn new(name: &str, sender: Arc<dyn Sender>) -> Self {
        Self::with_outlet(name, Outlet::Sender(sender))
    }

    /// The same, to a stream of its session. Its settings for sending serve the targets that have none.
    pub fn to_stream(name: &str, stream: &str) -> Self {
        Self::with_outlet(name, Outlet::Stream(stream.to_owned()))
    }

    fn with_outlet(name: &str, outlet: Outlet) -> Self {
        Self {
            name: name.to_owned(),
            outlet,
            sources: Vec::new(),
            passes: Some(1),
            sleep: Duration::ZERO,
            policies: Vec::new(),
            chunk: None,
            records_per_payload: None,
            handling: Handling::default(),
            stage: 1,
            after: Vec::new(),
        }
    }

    handling_builders!();

    /// Adds a source. A pass reads the sources one after another.
    pub fn source(mut self, source: DataSource) -> Self {
        self.sources.push(source);
        self
    }

    /// Makes this many passes.
    pub fn iterations(mut self, passes: u64) -> Self {
        self.passes = Some(passes);
        self
    }

    /// Makes pass after pass, until a policy stops it or a pass is empty.
    pub fn looping(mut self) -> Self {
        self.passes = None;
        self
    }

    /// Sleeps after each pass.
    pub fn sleep_after_pass(mut self, sleep: Duration) -> Self {
        self.sleep = sleep;
        self
    }

    /// Adds a policy to the chain.
    pub fn policy(mut self, policy: Factory<dyn Policy>) -> Self {
        self.policies.push(policy);
        self
    }

    /// Sends and counts in chunks.
    pub fn chunk(mut self, chunk: Chunk) -> Self {
        self.chunk = Some(chunk);
        self
    }

    /// Joins up to this many consecutive JSON items into one array, which is then one item.
    pub fn records_per_payload(mut self, records: usize) -> Self {
        self.records_per_payload = Some(records);
        self
    }

    /// Orders its launch within the session. It does not wait for earlier stages to end; see [`Self::after`].
    pub fn stage(mut self, stage: i64) -> Self {
        self.stage = stage;
        self
    }

    /// Starts only once another publisher of the session has succeeded.
    pub fn after(mut self, publisher: &str) -> Self {
        self.after.push(publisher.to_owned());
        self
    }

    /// How many items a pass reads.
    pub fn extent(&self) -> Extent {
        Extent::sum(&self.sources)
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }
}
