use std::sync::Arc;
use std::time::Duration;

use spillway_core::sender::Sender;
use spillway_core::stage::{Factory, Filter, Serializer};

use super::{Handling, Publisher};

const DEFAULT_CAPACITY: usize = 8192;

/// Spreads the items of one or more publishers over several targets.
#[derive(Clone)]
pub struct Stream {
    pub(crate) name: String,
    pub(crate) distribution: Distribution,
    pub(crate) filters: Vec<Factory<dyn Filter>>,
    pub(crate) metadata: Vec<Factory<dyn Filter>>,
    pub(crate) targets: Vec<Target>,
}

/// Which of a stream's targets get an item.
#[derive(Clone, Default)]
pub enum Distribution {
    /// All of them.
    #[default]
    Broadcast,
    /// One, drawn by weight from the seed and the item's identity.
    Random,
    /// Each in turn, from the first.
    RoundRobin,
    /// The one that the item's order key always leads to.
    ByKey,
    /// It goes on to other streams, and to the stream's own targets only if a branch names the stream itself.
    Route(Vec<Branch>),
    /// The one that an item of a replay names. [`crate::Session::replaying`] makes such streams.
    #[doc(hidden)]
    Recorded,
}

/// One way on from a routing stream.
#[derive(Clone)]
pub struct Branch {
    /// The stream that it leads to.
    pub stream: String,
    /// What an item must pass to go this way.
    pub filters: Vec<Factory<dyn Filter>>,
}

/// What becomes of items for a target whose queue is full.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum WhenFull {
    /// They wait, and hold up the other targets.
    #[default]
    Wait,
    /// They are discarded at once.
    Discard,
    /// They wait this long for the queue to move, then go to the named stream or else to the dead letters.
    Divert(Duration, Option<String>),
}

/// One sender of a stream, with a queue of its own.
#[derive(Clone)]
pub struct Target {
    pub(crate) name: String,
    pub(crate) sender: Arc<dyn Sender>,
    pub(crate) handling: Handling,
    pub(crate) weight: f64,
    pub(crate) capacity: usize,
    pub(crate) when_full: WhenFull,
}

impl Stream {
    /// A stream with no targets yet.
    pub fn new(name: &str, distribution: Distribution) -> Self {
        Self {
            name: name.to_owned(),
            distribution,
            filters: Vec::new(),
            metadata: Vec::new(),
            targets: Vec::new(),
        }
    }

    /// Adds a filter, which runs before the distribution.
    pub fn filter(mut self, filter: Factory<dyn Filter>) -> Self {
        self.filters.push(filter);
        self
    }

    /// Sets metadata from the filtered item, such as the order key that [`Distribution::ByKey`] goes by.
    pub fn metadata(mut self, metadata: Factory<dyn Filter>) -> Self {
        self.metadata.push(metadata);
        self
    }

    /// Adds a target.
    pub fn target(mut self, target: Target) -> Self {
        self.targets.push(target);
        self
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn branches(&self) -> &[Branch] {
        match &self.distribution {
            Distribution::Route(branches) => branches,
            _ => &[],
        }
    }

    /// The targets that can get an item.
    pub(crate) fn used_targets(&self) -> &[Target] {
        let leads_away = |branch: &Branch| branch.stream != self.name;
        let is_passage = matches!(&self.distribution, Distribution::Route(all) if all.iter().all(leads_away));
        if is_passage { &[] } else { &self.targets }
    }

    /// The streams that an item can go on to.
    pub(crate) fn successors(&self) -> impl Iterator<Item = &str> {
        let routes = self.branches().iter().map(|branch| &*branch.stream).filter(|name| *name != self.name);
        routes.chain(self.used_targets().iter().filter_map(Target::overflow))
    }

    pub(crate) fn has_filters(&self) -> bool {
        !self.filters.is_empty()
            || self.branches().iter().any(|branch| !branch.filters.is_empty())
            || self.targets.iter().any(|target| !target.handling.filters.is_empty())
    }
}

impl Target {
    /// A target whose queue holds 8192 items, and is waited for when it is full.
    pub fn new(name: &str, sender: Arc<dyn Sender>) -> Self {
        let (handling, when_full) = Default::default();
        Self { name: name.to_owned(), sender, handling, weight: 1.0, capacity: DEFAULT_CAPACITY, when_full }
    }

    handling_builders!();

    /// Its share under [`Distribution::Random`]. The default is 1.
    pub fn weight(mut self, weight: f64) -> Self {
        self.weight = weight;
        self
    }

    /// How many items may wait for it, beyond those being sent.
    pub fn capacity(mut self, items: usize) -> Self {
        self.capacity = items;
        self
    }

    /// Chooses what a full queue does.
    pub fn when_full(mut self, when_full: WhenFull) -> Self {
        self.when_full = when_full;
        self
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its sender.
    pub fn sender(&self) -> &dyn Sender {
        &*self.sender
    }

    /// What serializes its items, if anything does.
    pub fn serializer_factory(&self) -> Option<&Factory<dyn Serializer>> {
        self.handling.serializer.as_ref()
    }

    pub(crate) fn overflow(&self) -> Option<&str> {
        match &self.when_full {
            WhenFull::Divert(_, stream) => stream.as_deref(),
            _ => None,
        }
    }

    pub(crate) fn fed_by(mut self, publisher: &Publisher) -> Self {
        self.handling = self.handling.or(&publisher.handling);
        if self.sender.profile().takes_json {
            self.handling.serializer = None;
        }
        self
    }
}
