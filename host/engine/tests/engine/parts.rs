//! Stand-ins for sources, filters, serializers and policies.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use spillway_core::policy::{Offer, Policy, Progress, Ruling, Schedule, Stop};
use spillway_core::stage::{
    DataSource, Extent, Factory, Filter, Filtered, Page, Reader, Rejection, Repeats, Serialized, Serializer,
    Setup, Source, Traits, Want,
};
use spillway_core::{Batch, BodyKind, Column, Error, Items, Result, fields};

/// Item `i` is the number `i`.
#[derive(Clone, Default)]
pub struct Numbers {
    pub count: u64,
    /// With more than 0, item `i` has the order key `i % keys`.
    pub keys: u64,
    pub is_seekable: bool,
    /// With more than 0, a page that starts at a multiple of this is cut short.
    pub short_every: u64,
    pub made: Arc<AtomicU64>,
    pub reads: Arc<AtomicU64>,
    pub commits: Arc<AtomicU64>,
    pub next: u64,
}

pub fn numbers(count: u64) -> DataSource {
    Numbers { count, ..Numbers::default() }.source()
}

pub fn number(body: Option<&[u8]>) -> u64 {
    str::from_utf8(body.unwrap()).unwrap().parse().unwrap()
}

impl Numbers {
    pub fn source(&self) -> DataSource {
        DataSource::new("numbers", self.clone())
    }
}

impl Source for Numbers {
    fn open(&self, _: &Setup) -> Result<Box<dyn Reader>> {
        Ok(Box::new(self.clone()))
    }

    fn repeats(&self) -> Result<Repeats> {
        Ok(Repeats::While(self.count.to_string()))
    }

    fn extent(&self) -> Extent {
        Extent::Items(self.count)
    }

    fn commit(&self) -> Result<()> {
        self.commits.fetch_add(1, Ordering::Relaxed);
        Ok(())
    }
}

impl Reader for Numbers {
    fn traits(&self) -> Traits {
        Traits { seekable: self.is_seekable, stateless: self.is_seekable, ..Traits::default() }
    }

    fn read(&mut self, want: Want) -> Result<Page> {
        assert!(self.is_seekable || (want.first, want.step) == (self.next, 1), "it cannot seek");
        self.reads.fetch_add(1, Ordering::Relaxed);
        let is_short = self.short_every > 0 && want.first.is_multiple_of(self.short_every);
        let count = if is_short { want.count.div_ceil(3) } else { want.count };
        self.next = want.first + u64::from(count) * u64::from(want.step);
        let range = (want.first..self.count.min(self.next)).step_by(want.step as usize);
        self.made.fetch_add(range.clone().count() as u64, Ordering::Relaxed);
        let column =
            |modulus: u64| range.clone().map(|i| Some((i % modulus).to_string())).collect::<Column>();
        let mut batch = Batch::new(BodyKind::Json, column(u64::MAX));
        if self.keys > 0 {
            batch = batch.with_field(fields::ORDER_KEY, column(self.keys));
        }
        Ok(Page { batch, rejections: Vec::new(), done: self.next >= self.count })
    }
}

/// What a stage does with an item.
#[derive(Clone, Copy, PartialEq)]
pub enum Treat {
    Copies(usize),
    Reject,
    Trap,
}

#[derive(Clone)]
struct Stage {
    treat: Arc<dyn Fn(u64) -> Treat + Send + Sync>,
    stateless: bool,
}

pub fn filter(stateless: bool, treat: impl Fn(u64) -> Treat + Send + Sync + 'static) -> Factory<dyn Filter> {
    let stage = Stage { treat: Arc::new(treat), stateless };
    Factory::<dyn Filter>::new("filter", move |_| Ok(Box::new(stage.clone())))
}

/// Puts a zero in front of each number.
pub fn serializer(
    stateless: bool,
    treat: impl Fn(u64) -> Treat + Send + Sync + 'static,
) -> Factory<dyn Serializer> {
    let stage = Stage { treat: Arc::new(treat), stateless };
    Factory::<dyn Serializer>::new("serializer", move |_| Ok(Box::new(stage.clone())))
}

impl Stage {
    fn sort(&self, batch: &Batch) -> Result<(Vec<u32>, Vec<Rejection>)> {
        let (mut origins, mut rejections) = (Vec::new(), Vec::new());
        for (position, body) in batch.bodies().iter().enumerate() {
            match (self.treat)(number(body)) {
                Treat::Copies(copies) => origins.extend(std::iter::repeat_n(position as u32, copies)),
                Treat::Reject => rejections.push(Rejection::new(position, "rejected")),
                Treat::Trap => return Err(Error::new("trapped")),
            }
        }
        Ok((origins, rejections))
    }
}

impl Filter for Stage {
    fn traits(&self) -> Traits {
        Traits { stateless: self.stateless, ..Traits::default() }
    }

    fn apply(&mut self, items: &Items) -> Result<Filtered> {
        let (origins, rejections) = self.sort(&items.batch)?;
        Ok(Filtered { batch: items.batch.gather(&origins), origins: Some(origins), rejections })
    }
}

impl Serializer for Stage {
    fn traits(&self) -> Traits {
        Filter::traits(self)
    }

    fn serialize(&mut self, batch: &Batch) -> Result<Serialized> {
        let bodies = batch.bodies().iter().map(|body| Some(format!("0{}", number(body)))).collect();
        Ok(Serialized { bodies, rejections: self.sort(batch)?.1 })
    }
}

#[derive(Debug, Clone, Copy)]
pub enum Rule {
    Count(u64),
    TimeoutMs(u64),
    GapMs(u64),
    /// At most this many are in flight.
    Window(u64),
    Tolerant,
}

pub fn policy(rule: Rule) -> Factory<dyn Policy> {
    Factory::<dyn Policy>::new("policy", move |_| Ok(Box::new(rule)))
}

impl Policy for Rule {
    fn traits(&self) -> Traits {
        Traits { tolerates_failures: matches!(self, Self::Tolerant), ..Traits::default() }
    }

    fn decide(&mut self, now: &Progress, want: u32, _: Option<&Offer>) -> Result<Ruling> {
        let up_to = |most: u64| Ruling { allow: most.min(want.into()) as u32, ..Ruling::default() };
        let stop = Some(Stop { reason: format!("{self:?}"), failure: false });
        Ok(match *self {
            Self::Count(count) => {
                let left = count - now.admitted;
                Ruling { then_stop: stop.filter(|_| left <= want.into()), ..up_to(left) }
            }
            Self::TimeoutMs(ms) if now.elapsed_ns >= ms * 1_000_000 => Ruling { then_stop: stop, ..up_to(0) },
            Self::TimeoutMs(ms) => Ruling { ask_again_ns: Some(ms * 1_000_000), ..up_to(u64::MAX) },
            Self::GapMs(ms) => {
                let gap = ms * 1_000_000;
                let ruling = up_to((now.elapsed_ns / gap + 1).saturating_sub(now.admitted));
                Ruling {
                    ask_again_ns: Some((now.admitted + u64::from(ruling.allow)) * gap),
                    schedule: Some(Schedule {
                        first_due_ns: now.admitted * gap,
                        step_ns: gap as f64,
                        missed: 0,
                    }),
                    ..ruling
                }
            }
            Self::Window(most) => up_to(most.saturating_sub(now.in_flight)),
            Self::Tolerant => up_to(u64::MAX),
        })
    }
}
