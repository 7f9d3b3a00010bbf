//! Several policies' rulings as one.

use std::sync::Arc;

use spillway_core::policy::{Offer, Policy, Progress, Schedule, Stop, Verdict};
use spillway_core::stage::{Factory, Setup, Traits};
use spillway_core::summary::{Figure, Gate};
use spillway_core::{Error, Result};

/// A hundred days of slots at the highest rate. Whatever a policy claims, the sums of reports then have room.
const MAX_MISSED: u64 = 1 << 53;

pub(crate) struct Chain {
    links: Vec<Link>,
}

struct Link {
    name: Arc<str>,
    traits: Traits,
    /// `None` once it has broken.
    policy: Option<Box<dyn Policy>>,
}

/// What the whole chain said. Times are since the publisher started.
#[derive(Default)]
pub(crate) struct Decision {
    pub allow: u32,
    /// With its policy. It applies once `allow` operations are admitted.
    pub then_stop: Option<(Arc<str>, Stop)>,
    /// The policy that allowed the least, or else the one whose next slot is due last.
    pub holder: Option<Arc<str>>,
    /// The earliest time that any policy named.
    pub ask_again_ns: Option<u64>,
    /// The same, of the policies that do not pace. The others have nothing to say while nothing can be sent.
    pub ask_again_idle_ns: Option<u64>,
    /// A policy is holding items back until something settles.
    pub awaits_outcome: bool,
    pub schedules: Vec<Schedule>,
}

impl Decision {
    /// When the operation at `position` is due: the latest time wins.
    pub fn due_ns(&self, position: u32) -> Option<u64> {
        self.schedules.iter().map(|schedule| schedule.due_ns(position)).max()
    }

    /// The gap between operations: the slowest schedule wins.
    pub fn step_ns(&self) -> f64 {
        self.schedules.iter().map(|schedule| schedule.step_ns).fold(0.0, f64::max)
    }

    /// A faster schedule skips slots just because a slower one holds it back, so the fewest are the real ones.
    pub fn missed(&self) -> Option<u64> {
        self.schedules.iter().map(|schedule| schedule.missed.min(MAX_MISSED)).min()
    }
}

impl Chain {
    pub fn new(policies: &[Factory<dyn Policy>], setup: impl Fn(usize) -> Setup) -> Result<Self> {
        let link = |(position, factory): (usize, &Factory<dyn Policy>)| {
            let policy = factory.create(&setup(position))?;
            Ok(Link { name: factory.name().into(), traits: policy.traits(), policy: Some(policy) })
        };
        Ok(Self { links: policies.iter().enumerate().map(link).collect::<Result<_>>()? })
    }

    pub fn is_empty(&self) -> bool {
        self.links.is_empty()
    }

    pub fn any(&self, has: impl Fn(Traits) -> bool) -> bool {
        self.links.iter().any(|link| has(link.traits))
    }

    pub fn decide(&mut self, now: &Progress, want: u32, offer: Option<&Offer>) -> Result<Decision> {
        let earliest = |a: Option<u64>, b: Option<u64>| a.into_iter().chain(b).min();
        let mut decision = Decision { allow: want, ..Decision::default() };
        let mut pacers = Vec::new();
        for link in &mut self.links {
            let offer = offer.filter(|_| link.traits.needs_items);
            let ruling = link.call(|policy| policy.decide(now, want, offer))?;
            if ruling.allow < decision.allow {
                (decision.allow, decision.then_stop) = (ruling.allow, None);
                decision.holder = Some(link.name.clone());
            }
            if let Some(stop) = ruling.then_stop.filter(|_| ruling.allow.min(want) == decision.allow)
                && decision.then_stop.as_ref().is_none_or(|(_, earlier)| stop.failure && !earlier.failure)
            {
                decision.then_stop = Some((link.name.clone(), stop));
            }
            decision.ask_again_ns = earliest(decision.ask_again_ns, ruling.ask_again_ns);
            decision.awaits_outcome |= ruling.allow < want && ruling.ask_again_ns.is_none();
            match ruling.schedule {
                Some(schedule) => {
                    decision.schedules.push(schedule);
                    pacers.push(&link.name);
                }
                None => {
                    decision.ask_again_idle_ns = earliest(decision.ask_again_idle_ns, ruling.ask_again_ns)
                }
            }
        }
        if decision.holder.is_none() {
            let slowest =
                decision.schedules.iter().zip(pacers).max_by_key(|(one, _)| one.due_ns(decision.allow));
            decision.holder = slowest.map(|(_, name)| name.clone());
        }
        Ok(decision)
    }

    /// Every policy's figures, and the verdict of each that gave a figure or a failure.
    pub fn finish(&mut self, last: &Progress) -> (Vec<Figure>, Vec<Gate>) {
        let (mut figures, mut gates) = (Vec::new(), Vec::new());
        for link in self.links.iter_mut().filter(|link| link.policy.is_some()) {
            let broken = |error: Error| Verdict { failure: Some(error.to_string()), figures: Vec::new() };
            let verdict = link.call(|policy| policy.finish(last)).unwrap_or_else(broken);
            if verdict != Verdict::default() {
                gates.push(Gate { policy: link.name.to_string(), failure: verdict.failure });
            }
            let figure = |(name, value)| Figure { policy: link.name.to_string(), name, value };
            figures.extend(verdict.figures.into_iter().map(figure));
        }
        (figures, gates)
    }
}

impl Link {
    fn call<R>(&mut self, call: impl FnOnce(&mut dyn Policy) -> Result<R>) -> Result<R> {
        let mut policy =
            self.policy.take().ok_or_else(|| Error::new("it broke earlier").within(&self.name))?;
        let result = call(&mut *policy)?;
        self.policy = Some(policy);
        Ok(result)
    }
}
