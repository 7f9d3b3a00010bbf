//! Turns a session into one that sends recorded deliveries again.

use std::sync::Arc;

use spillway_core::policy::Policy;
use spillway_core::sender::Sender;
use spillway_core::stage::{DataSource, Factory, RunContext};
use spillway_core::{Batch, Result};

use super::{Distribution, Handling, Outlet, Publisher, Session, Stream, Target};
use crate::network::{Commons, Network};

/// Fields under this prefix steer a replay, and reach neither a target nor the record.
const MARKS: &str = "Replay.";

/// One way from a publisher to a target.
#[derive(Clone)]
pub struct Way {
    /// The target's name in the record.
    pub name: String,
    /// The stream that has the target, and the target's name there. `None` for a publisher's own sender.
    pub place: Option<(String, String)>,
    /// Its sender.
    pub sender: Arc<dyn Sender>,
    /// Its settings, with those that it takes from the publisher.
    pub handling: Handling,
}

/// What a publisher does in a replay.
pub struct Replayed {
    /// The publisher's name.
    pub name: String,
    /// They are read once.
    pub sources: Vec<DataSource>,
    /// In place of its own.
    pub policies: Vec<Factory<dyn Policy>>,
    /// At least one. On a stream, each item names one of them in [`Self::WAY_FIELD`].
    pub ways: Vec<Way>,
}

impl Replayed {
    /// Holds a position in [`Self::ways`], as a little-endian `u32`.
    pub const WAY_FIELD: &str = "Replay.Way";
}

impl Session {
    /// Every way that the items of `publisher` can take, named as a run would record it.
    pub fn ways_of(&self, publisher: &Publisher) -> Result<Vec<Way>> {
        let targets = match &publisher.outlet {
            Outlet::Sender(sender) => {
                vec![Target::new(&publisher.name, sender.clone()).handling(publisher.handling.clone())]
            }
            Outlet::Stream(first) => {
                let run = RunContext::rehearsal("replay", 0);
                let network = Network::new(&run, self, publisher, first, &Commons::default())?;
                network.exits.into_iter().map(|exit| exit.target).collect()
            }
        };
        let way = |Target { name, sender, handling, .. }| {
            let place = self.streams_of(publisher).into_iter().find_map(|stream| {
                let own = stream.targets.iter().find(|own| Arc::ptr_eq(&own.sender, &sender))?;
                Some((stream.name.clone(), own.name.clone()))
            });
            Way { name, place, sender, handling }
        };
        Ok(targets.into_iter().map(way).collect())
    }

    /// The session with only these publishers, which keep their stages and what they come after.
    ///
    /// With `is_paced`, it does not sleep: the recorded times hold its sleeps already.
    pub fn replaying(&self, mut replayed: Vec<Replayed>, is_paced: bool) -> Self {
        let mut session = Self { publishers: Vec::new(), streams: Vec::new(), ..self.clone() };
        if is_paced || replayed.is_empty() {
            session.sleeps = Default::default();
            session.stage_sleeps =
                self.publishers.iter().map(|one| (one.stage, Default::default())).collect();
        }
        let names: Vec<_> = replayed.iter().map(|one| one.name.clone()).collect();
        for own in &self.publishers {
            let Some(position) = replayed.iter().position(|one| one.name == own.name) else { continue };
            let Replayed { name, sources, policies, mut ways } = replayed.swap_remove(position);
            let bare = if matches!(own.outlet, Outlet::Sender(_)) {
                let Way { sender, handling, .. } = ways.remove(0);
                Publisher::new(&name, sender).handling(handling)
            } else {
                let stream = Stream::new(&format!("replay of {name}"), Distribution::Recorded);
                let targets =
                    ways.into_iter().map(|way| Target::new(&way.name, way.sender).handling(way.handling));
                let publisher = Publisher::to_stream(&name, &stream.name);
                session.streams.push(targets.fold(stream, Stream::target));
                publisher
            };
            let after = self.awaited_by(own).into_iter().filter(|name| names.contains(name)).collect();
            session.publishers.push(Publisher {
                sources,
                policies,
                after,
                chunk: own.chunk,
                stage: own.stage,
                ..bare
            });
        }
        session
    }

    /// All that it comes after, directly or through others.
    fn awaited_by(&self, publisher: &Publisher) -> Vec<String> {
        let (mut awaited, mut ahead) = (Vec::new(), publisher.after.clone());
        while let Some(name) = ahead.pop() {
            if !awaited.contains(&name) {
                ahead.extend(
                    self.publishers.iter().filter(|one| one.name == name).flat_map(|one| one.after.clone()),
                );
                awaited.push(name);
            }
        }
        awaited
    }
}

/// Which target each item names, by its position in `batch`.
pub(crate) fn named_ways(batch: &Batch) -> impl Fn(usize) -> usize {
    let ways = batch.field(Replayed::WAY_FIELD);
    move |position| {
        let way = ways.and_then(|ways| ways.get(position)?.try_into().ok());
        u32::from_le_bytes(way.expect("a replay names the way of every item")) as usize
    }
}

pub(crate) fn unmark(batch: &mut Batch) {
    batch.retain_fields(|name| !name.starts_with(MARKS));
}
