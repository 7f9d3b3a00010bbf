//! Policies that pace operations evenly.

use std::mem::replace;
use std::rc::Rc;

use spillway_policy_settings as settings;
use spillway_sdk::{FromSetup, Offer, Policy, Progress, Result, Ruling, Setup, Traits};

use crate::checked_settings;
use crate::pacer::{Pacer, Slots};
use crate::stages::{Plan, Stage, Staged};
use crate::turns::Turns;

/// A policy that only paces.
pub struct Paced<S>(pub(crate) Pacer<S>);

impl<S: Slots> Policy for Paced<S> {
    const TRAITS: Traits = Traits::SHARDABLE;

    fn decide(&mut self, now: &Progress, offer: Offer) -> Ruling {
        self.0.decide(now, offer.want)
    }
}

/// Follows a plan of stages, taking turns with the other shards.
type Planned<P> = Paced<Turns<Staged<P>>>;

impl<P: Plan> Planned<P> {
    fn following(plan: P, setup: &Setup) -> Self {
        Self(Pacer::new(Turns::new(Staged::new(plan), setup)))
    }
}

/// Spaces operations evenly.
pub type LoadBalance = Planned<Stage>;

impl FromSetup for LoadBalance {
    fn from_setup(setup: &Setup) -> Result<Self> {
        let settings::LoadBalance { rate, time_interval_ms } = checked_settings(setup)?;
        Ok(Self::following(Stage::endless(rate, time_interval_ms), setup))
    }
}

/// Raises the rate in equal steps, and then holds it.
pub type IncreasingLoadBalance = Planned<Ramp>;

#[derive(Clone)]
pub struct Ramp(settings::IncreasingLoadBalance);

impl Plan for Ramp {
    fn stage(&self, number: u64) -> Stage {
        let ramp = &self.0;
        let rate =
            ramp.rate_increase.saturating_mul(number).saturating_add(ramp.start_rate).min(ramp.max_rate);
        let stage = Stage::endless(rate as f64, ramp.time_interval_ms);
        if rate == ramp.max_rate {
            stage
        } else {
            Stage { length_ns: ramp.rate_increase_interval_ms * 1e6, ..stage }
        }
    }

    fn stage_at(&self, time_ns: f64) -> Option<(u64, f64)> {
        let length_ns = self.0.rate_increase_interval_ms * 1e6;
        let last = (self.0.max_rate - self.0.start_rate).div_ceil(self.0.rate_increase);
        let number = last.min((time_ns / length_ns) as u64);
        Some((number, number as f64 * length_ns))
    }
}

impl FromSetup for IncreasingLoadBalance {
    fn from_setup(setup: &Setup) -> Result<Self> {
        Ok(Self::following(Ramp(checked_settings(setup)?), setup))
    }
}

/// Goes through a list of rates.
pub type AdvancedLoadBalance = Planned<Rc<[Stage]>>;

impl Plan for Rc<[Stage]> {
    fn stage(&self, number: u64) -> Stage {
        self[(number as usize).min(self.len() - 1)]
    }

    fn stage_at(&self, time_ns: f64) -> Option<(u64, f64)> {
        if self.iter().any(|stage| stage.amount != u64::MAX) {
            return None;
        }
        let starts = self.iter().scan(0.0, |end_ns, stage| Some(replace(end_ns, *end_ns + stage.length_ns)));
        (0..).zip(starts).take_while(|&(_, start_ns)| start_ns <= time_ns).last()
    }
}

impl FromSetup for AdvancedLoadBalance {
    fn from_setup(setup: &Setup) -> Result<Self> {
        let settings::AdvancedLoadBalance { stages } = checked_settings(setup)?;
        let stage = |(position, listed): (usize, &settings::RateStage)| {
            let endless = Stage::endless(listed.rate, listed.time_interval_ms);
            if position + 1 == stages.len() {
                return endless;
            }
            Stage {
                amount: listed.amount.unwrap_or(endless.amount),
                length_ns: listed.timeout_ms.map_or(endless.length_ns, |length| length as f64 * 1e6),
                ..endless
            }
        };
        Ok(Self::following(stages.iter().enumerate().map(stage).collect(), setup))
    }
}
