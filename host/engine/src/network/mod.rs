//! One publisher's ways through its session's streams.
//!
//! The streams are unfolded into a tree. A target that can be reached in two ways is then two exits, so
//! that each delivery has an identity of its own.

mod router;
mod sort;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use parking_lot::Mutex;
use spillway_core::Result;
use spillway_core::stage::{Factory, Filter, RunContext, Serializer};

pub(crate) use self::router::{Admitted, Queue, Router};
pub(crate) use self::sort::Sorted;
use crate::feed::Parts;
use crate::stage::Stage;
use crate::workers::Workers;
use crate::{Distribution, Publisher, Session, Stream, Target};

/// Where the part numbers of a stream's filters start, if the publisher's own filters may have split items.
const LATER_PARTS: u32 = 1_000_000_000;

/// What the publishers that feed one stream share, by its place in the plan.
#[derive(Default)]
pub(crate) struct Commons {
    stages: Mutex<HashMap<String, Arc<[Stage]>>>,
    turns: Mutex<HashMap<String, Arc<AtomicU64>>>,
}

pub(crate) struct Network {
    /// The first is the publisher's own stream.
    nodes: Vec<Node>,
    pub exits: Vec<Exit>,
    keep_unfiltered: bool,
    parts: Mutex<Parts>,
}

pub(crate) struct Exit {
    /// Its name is unique among the exits.
    pub target: Target,
    /// The node that takes what its full queue diverts.
    pub overflow: Option<usize>,
    /// Its items come serialized, because other exits get the same bytes.
    pub shares_bytes: bool,
}

struct Node {
    stages: Arc<[Stage]>,
    /// A filter follows somewhere after these stages.
    has_later_filters: bool,
    next: Next,
}

enum Next {
    Nodes(Vec<usize>),
    Groups(Choice, Vec<Group>),
}

enum Choice {
    All,
    Random { seed: u64, rising_weights: Vec<f64> },
    RoundRobin(Arc<AtomicU64>),
    ByKey,
    Recorded,
}

/// Exits that get the same bytes.
struct Group {
    exits: Vec<usize>,
    stages: Arc<[Stage]>,
    serializer: Option<Workers<dyn Serializer>>,
}

struct Builder<'a> {
    run: &'a RunContext,
    session: &'a Session,
    publisher: &'a Publisher,
    commons: &'a Commons,
    nodes: Vec<Node>,
    exits: Vec<Exit>,
}

impl Network {
    pub fn new(
        run: &RunContext,
        session: &Session,
        publisher: &Publisher,
        first: &str,
        commons: &Commons,
    ) -> Result<Self> {
        let mut builder = Builder { run, session, publisher, commons, nodes: Vec::new(), exits: Vec::new() };
        builder.stream(first, "")?;
        let taken = if publisher.handling.filters.is_empty() { 0 } else { LATER_PARTS };
        let Builder { nodes, exits, .. } = builder;
        Ok(Self {
            nodes,
            exits,
            keep_unfiltered: publisher.handling.keep_unfiltered,
            parts: Mutex::new(Parts::above(taken)),
        })
    }
}

impl Builder<'_> {
    /// Adds a stream and all that follows it. `way` names what leads to it.
    fn stream(&mut self, name: &str, way: &str) -> Result<usize> {
        let stream = self.session.find_stream(name).expect("the plan was validated");
        let stages = self.stages(&format!("stream {name}"), &stream.filters, &stream.metadata)?;
        let node = self.add_node(stream, stages);
        self.nodes[node].next = match &stream.distribution {
            Distribution::Route(branches) => {
                let mut nodes = Vec::new();
                for (position, branch) in branches.iter().enumerate() {
                    let stages =
                        self.stages(&format!("stream {name} route {position}"), &branch.filters, &[])?;
                    let node = self.add_node(stream, stages);
                    self.nodes[node].next = match branch.stream == name {
                        true => self.targets(stream, name)?,
                        false => Next::Nodes(vec![self.stream(&branch.stream, name)?]),
                    };
                    nodes.push(node);
                }
                Next::Nodes(nodes)
            }
            _ => self.targets(stream, way)?,
        };
        Ok(node)
    }

    fn add_node(&mut self, stream: &Stream, stages: Arc<[Stage]>) -> usize {
        let has_later_filters =
            self.session.streams_from(vec![&stream.name]).into_iter().any(Stream::has_filters);
        self.nodes.push(Node { stages, has_later_filters, next: Next::Nodes(Vec::new()) });
        self.nodes.len() - 1
    }

    fn targets(&mut self, stream: &Stream, way: &str) -> Result<Next> {
        let place = format!("{}/stream {}", self.session.name, stream.name);
        let choice = match stream.distribution {
            Distribution::Broadcast | Distribution::Route(_) => Choice::All,
            Distribution::ByKey => Choice::ByKey,
            Distribution::Recorded => Choice::Recorded,
            Distribution::RoundRobin => {
                Choice::RoundRobin(self.commons.turns.lock().entry(place.clone()).or_default().clone())
            }
            Distribution::Random => {
                let rising = stream.targets.iter().scan(0.0, |sum, target| {
                    *sum += target.weight;
                    Some(*sum)
                });
                let seed = self.run.setup(&format!("{place}/{}", self.publisher.name)).seed;
                Choice::Random { seed, rising_weights: rising.collect() }
            }
        };
        let mut groups: Vec<Group> = Vec::new();
        for target in &stream.targets {
            let (exit, place) = (self.exits.len(), format!("stream {} target {}", stream.name, target.name));
            let target =
                Target { name: self.free_name(stream, target, way), ..target.clone().fed_by(self.publisher) };
            let is_alike = |group: &&mut Group| {
                self.exits[group.exits[0]].target.handling.prepares_like(&target.handling)
            };
            match groups.iter_mut().filter(|_| matches!(choice, Choice::All)).find(is_alike) {
                Some(group) => group.exits.push(exit),
                None => {
                    let stages = self.stages(&place, &target.handling.filters, &target.handling.metadata)?;
                    groups.push(Group { exits: vec![exit], stages, serializer: None });
                }
            }
            let (overflow, name) = (target.overflow().map(str::to_owned), target.name.clone());
            self.exits.push(Exit { target, overflow: None, shares_bytes: false });
            self.exits[exit].overflow = overflow.map(|stream| self.stream(&stream, &name)).transpose()?;
        }
        for group in groups.iter_mut().filter(|group| group.exits.len() > 1) {
            let first = &self.exits[group.exits[0]].target;
            let setup = self.run.setup(&format!("{place}/{}/serializer", first.name));
            group.serializer = Workers::serializer(first.handling.serializer.as_ref(), setup)?;
            group.exits.iter().for_each(|&exit| self.exits[exit].shares_bytes = true);
        }
        Ok(Next::Groups(choice, groups))
    }

    /// The shortest name that no other exit has.
    fn free_name(&self, stream: &Stream, target: &Target, way: &str) -> String {
        let full = format!("{}/{}", stream.name, target.name);
        let names = [target.name.clone(), format!("{full} via {way}")];
        let mut names = names.into_iter().chain((2..).map(|number| format!("{full} via {way} {number}")));
        names
            .find(|name| self.exits.iter().all(|exit| exit.target.name != *name))
            .expect("the names never end")
    }

    fn stages(
        &self,
        place: &str,
        filters: &[Factory<dyn Filter>],
        metadata: &[Factory<dyn Filter>],
    ) -> Result<Arc<[Stage]>> {
        let place = format!("{}/{place}", self.session.name);
        let mut shared = self.commons.stages.lock();
        if !shared.contains_key(&place) {
            let stages = Stage::all(filters, metadata, |part| self.run.setup(&format!("{place}/{part}")))?;
            shared.insert(place.clone(), stages.into());
        }
        Ok(shared[&place].clone())
    }
}
