//! A stand-in target that misbehaves as it is told, and remembers what it stored.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use spillway_core::sender::{
    Answer, ConnectError, Connection, Fate, Order, Profile, Report, Request, Sender,
};
use spillway_engine::Publisher;
use tokio::time::Instant;

use crate::parts::{number, numbers};

/// What happens to one request.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Mood {
    Fine,
    /// Refuses, for now, the item at this position.
    Busy(usize),
    /// Refuses the request, and names a wait.
    Throttled(Duration),
    /// Stores the items before this position, answers for half of those, and drops the connection.
    Cut(usize),
    /// Stores the request, and never answers on this connection again.
    Stall,
    /// Drops the connection, and takes no new one for this long.
    Down(Duration),
    Left,
}

type Script<T> = Arc<dyn Fn(u64) -> T + Send + Sync>;

#[derive(Clone)]
pub struct Target {
    pub profile: Profile,
    /// By the request's number.
    pub mood: Script<Mood>,
    pub delay: Script<Duration>,
    /// By the item's number: it is refused for good.
    pub is_bad: Script<bool>,
    /// A bad item spoils its whole request.
    pub is_atomic: bool,
    /// It refuses an item that it holds already.
    pub is_keyed: bool,
    pub state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub struct State {
    pub stored: Vec<u64>,
    /// When each began, its items, and where its chunks end.
    pub requests: Vec<(Instant, Vec<u64>, Vec<u32>)>,
    pub connections: usize,
    pub refusal: Option<ConnectError>,
    down_until: Option<Instant>,
}

impl Default for Target {
    fn default() -> Self {
        Self {
            profile: Profile::new("the target"),
            mood: Arc::new(|_| Mood::Fine),
            delay: Arc::new(|_| Duration::from_millis(1)),
            is_bad: Arc::new(|_| false),
            is_atomic: false,
            is_keyed: false,
            state: Arc::default(),
        }
    }
}

impl Target {
    pub fn with_moods(mood: impl Fn(u64) -> Mood + Send + Sync + 'static) -> Self {
        Self { mood: Arc::new(mood), ..Self::default() }
    }

    pub fn one_at_a_time(mut self) -> Self {
        self.profile.max_items = 1;
        self
    }

    pub fn publisher(&self, name: &str) -> Publisher {
        Publisher::new(name, Arc::new(self.clone()))
    }

    pub fn of(&self, count: u64) -> Publisher {
        self.publisher("publisher").source(numbers(count))
    }

    pub fn stored(&self) -> Vec<u64> {
        self.state.lock().stored.clone()
    }

    /// The milliseconds from the first request to each.
    pub fn times(&self) -> Vec<u128> {
        let requests = &self.state.lock().requests;
        requests.iter().map(|(at, ..)| (*at - requests[0].0).as_millis()).collect()
    }

    /// The items to store, and the report.
    fn handle(&self, items: &[u64], mood: Mood, held: &[u64]) -> (Vec<u64>, Report) {
        let busy = || Fate::Busy("busy".into(), None);
        if self.is_atomic && mood == Mood::Fine && items.iter().any(|&item| (self.is_bad)(item)) {
            return (Vec::new(), Report::all(items.len(), Fate::Suspect("bad".into())));
        }
        let (mut stored, mut report) = (Vec::new(), Report::default());
        for (position, &item) in items.iter().enumerate() {
            let fate = match mood {
                Mood::Busy(at) if position == at % items.len() => busy(),
                Mood::Busy(at) if position > at % items.len() && self.profile.order != Order::None => busy(),
                Mood::Cut(at) if position >= at => Fate::NotSent("cut".into()),
                Mood::Cut(at) if position >= at / 2 => Fate::NoAnswer("cut".into()),
                Mood::Throttled(wait) => Fate::Busy("throttled".into(), Some(wait)),
                Mood::Down(_) => Fate::NotSent("down".into()),
                Mood::Left => Fate::Unwanted("the reader left".into()),
                _ if (self.is_bad)(item) => Fate::Refused("bad".into()),
                _ if self.is_keyed && held.contains(&item) => Fate::Duplicate("taken".into()),
                _ => Fate::Confirmed,
            };
            if matches!(fate, Fate::Confirmed | Fate::NoAnswer(_)) && !(self.is_bad)(item) {
                stored.push(item);
            }
            report.push(1, fate);
        }
        (stored, if matches!(mood, Mood::Cut(_)) { report.lose_connection("cut".into()) } else { report })
    }
}

#[async_trait]
impl Sender for Target {
    fn profile(&self) -> Profile {
        self.profile.clone()
    }

    async fn connect(&self) -> Result<Box<dyn Connection>, ConnectError> {
        let mut state = self.state.lock();
        if state.down_until.is_some_and(|until| Instant::now() < until) {
            return Err(ConnectError::Unreachable("connection refused".into()));
        }
        state.refusal.clone().map_or(Ok(()), Err)?;
        state.connections += 1;
        Ok(Box::new(Link { target: self.clone(), is_lost: false, is_stalled: false }))
    }
}

struct Link {
    target: Target,
    is_lost: bool,
    is_stalled: bool,
}

#[async_trait]
impl Connection for Link {
    async fn send(&mut self, request: Request) -> Answer {
        let (target, items) =
            (self.target.clone(), Vec::from_iter(request.batch.bodies().iter().map(number)));
        if self.is_lost {
            return Answer::Now(Report::all(items.len(), Fate::NotSent("lost".into())));
        }
        if self.is_stalled {
            return Answer::Later(Box::pin(std::future::pending()));
        }
        let mut state = self.target.state.lock();
        let ordinal = state.requests.len() as u64;
        state.requests.push((Instant::now(), items.clone(), request.chunk_ends));
        let mood = (target.mood)(ordinal);
        if let Mood::Down(time) = mood {
            state.down_until = Some(Instant::now() + time);
        }
        let (mut stored, report) = target.handle(&items, mood, &state.stored);
        (self.is_lost, self.is_stalled) = (report.connection_lost.is_some(), mood == Mood::Stall);
        match target.profile.order {
            Order::AcrossRequests => state.stored.append(&mut stored),
            Order::WithinRequest => {}
            Order::None => stored.reverse(),
        }
        Answer::Later(Box::pin(async move {
            tokio::time::sleep((target.delay)(ordinal)).await;
            target.state.lock().stored.extend(stored);
            if mood == Mood::Stall { std::future::pending().await } else { report }
        }))
    }
}
