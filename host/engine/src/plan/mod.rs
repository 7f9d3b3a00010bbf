//! What to run: sessions, with their publishers and streams, built step by step.

#[macro_use]
mod handling;
mod publisher;
pub(crate) mod replay;
mod stream;

use std::collections::BTreeMap;
use std::time::Duration;

use spillway_core::record::Route;

pub use self::handling::{Backoff, Handling, Retry};
pub(crate) use self::publisher::Outlet;
pub use self::publisher::{Chunk, Publisher};
pub use self::replay::{Replayed, Way};
pub use self::stream::{Branch, Distribution, Stream, Target, WhenFull};

/// Publishers that run together.
#[derive(Clone)]
pub struct Session {
    pub(crate) name: String,
    pub(crate) stage: Option<i64>,
    pub(crate) run_until_stage: Option<i64>,
    pub(crate) save_data: bool,
    pub(crate) sleeps: StageSleeps,
    pub(crate) stage_sleeps: BTreeMap<i64, StageSleeps>,
    pub(crate) publishers: Vec<Publisher>,
    pub(crate) streams: Vec<Stream>,
}

/// Sleeps around a session, or around the launch of one stage of its publishers.
#[derive(Debug, Clone, Copy, Default)]
#[allow(missing_docs)]
pub struct StageSleeps {
    pub before: Duration,
    pub after: Duration,
}

impl Session {
    /// A session with no publishers yet.
    pub fn new(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            stage: None,
            run_until_stage: None,
            save_data: true,
            sleeps: StageSleeps::default(),
            stage_sleeps: BTreeMap::new(),
            publishers: Vec::new(),
            streams: Vec::new(),
        }
    }

    /// Adds a publisher.
    pub fn publisher(mut self, publisher: Publisher) -> Self {
        self.publishers.push(publisher);
        self
    }

    /// Adds a stream, for its publishers to feed.
    pub fn stream(mut self, stream: Stream) -> Self {
        self.streams.push(stream);
        self
    }

    /// Sessions of one stage run together, and stages run in rising order. The default is its position.
    pub fn stage(mut self, stage: i64) -> Self {
        self.stage = Some(stage);
        self
    }

    /// Lets later stages start while this session runs, up to `stage`.
    pub fn run_until_stage(mut self, stage: i64) -> Self {
        self.run_until_stage = Some(stage);
        self
    }

    /// With `false`, the record keeps totals and failures, but no row for a success.
    pub fn save_data(mut self, save: bool) -> Self {
        self.save_data = save;
        self
    }

    /// Sleeps before and after the session.
    pub fn sleeps(mut self, sleeps: StageSleeps) -> Self {
        self.sleeps = sleeps;
        self
    }

    /// Sleeps around the launch of the publishers of `stage`. By default, launches are two seconds apart.
    pub fn stage_sleeps(mut self, stage: i64, sleeps: StageSleeps) -> Self {
        self.stage_sleeps.insert(stage, sleeps);
        self
    }

    /// What the record knows of a route before its target is reached.
    pub(crate) fn route(&self, publisher: &Publisher, target: &str, handling: &Handling) -> Route {
        Route {
            session: self.name.clone(),
            publisher: publisher.name.clone(),
            target: target.to_owned(),
            destination: String::new(),
            sources: publisher.sources.iter().map(|source| source.name().to_owned()).collect(),
            fingerprints: Vec::new(),
            save_data: self.save_data,
            data_filter: handling.data_filter,
        }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its publishers.
    pub fn publishers(&self) -> &[Publisher] {
        &self.publishers
    }

    /// Every target that `publisher` can reach, with the settings that it takes from the publisher.
    pub fn targets_of(&self, publisher: &Publisher) -> Vec<Target> {
        match &publisher.outlet {
            Outlet::Sender(sender) => vec![Target::new(&publisher.name, sender.clone()).fed_by(publisher)],
            Outlet::Stream(_) => {
                let targets = self.streams_of(publisher).into_iter().flat_map(Stream::used_targets);
                targets.map(|target| target.clone().fed_by(publisher)).collect()
            }
        }
    }

    /// Every stream that `publisher` can reach, once each.
    pub fn streams_of(&self, publisher: &Publisher) -> Vec<&Stream> {
        match &publisher.outlet {
            Outlet::Sender(_) => Vec::new(),
            Outlet::Stream(name) => self.streams_from(vec![name]),
        }
    }

    pub(crate) fn streams_from<'a: 'n, 'n>(&'a self, mut names: Vec<&'n str>) -> Vec<&'a Stream> {
        let mut reached: Vec<&Stream> = Vec::new();
        while let Some(name) = names.pop() {
            if reached.iter().all(|stream| stream.name != name)
                && let Some(stream) = self.find_stream(name)
            {
                reached.push(stream);
                names.extend(stream.successors());
            }
        }
        reached
    }

    pub(crate) fn find_stream(&self, name: &str) -> Option<&Stream> {
        self.streams.iter().find(|stream| stream.name == name)
    }
}
