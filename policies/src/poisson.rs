//! Slots whose gaps are exponential, as those between independent arrivals are.

use spillway_policy_settings as settings;
use spillway_sdk::{FromSetup, Random, Result, Setup};

use crate::checked_settings;
use crate::pacer::{Fate, Pacer, Slots};
use crate::rates::Paced;
use crate::stages::Stage;

/// Spaces operations at random.
pub type PoissonLoad = Paced<Arrivals>;

#[derive(Clone)]
pub struct Arrivals {
    random: Random,
    mean_gap_ns: f64,
    due_ns: f64,
}

impl FromSetup for PoissonLoad {
    fn from_setup(setup: &Setup) -> Result<Self> {
        let settings::PoissonLoad { rate, time_interval_ms } = checked_settings(setup)?;
        let mean_gap_ns = Stage::endless(rate, time_interval_ms).step_ns * f64::from(setup.shards);
        let mut arrivals =
            Arrivals { random: Random::new(setup.seed, setup.shard.into()), mean_gap_ns, due_ns: 0.0 };
        arrivals.draw_gap();
        Ok(Self(Pacer::new(arrivals)))
    }
}

impl Arrivals {
    fn draw_gap(&mut self) {
        self.due_ns -= (1.0 - self.random.fraction()).ln() * self.mean_gap_ns;
    }
}

impl Slots for Arrivals {
    fn due_ns(&self) -> f64 {
        self.due_ns
    }

    fn step_ns(&self) -> f64 {
        self.mean_gap_ns
    }

    fn pass(&mut self, until_ns: f64, most: u64, _: Fate) -> u64 {
        let mut count = 0;
        while count < most && self.due_ns <= until_ns {
            self.draw_gap();
            count += 1;
        }
        count
    }

    /// Arrivals have no memory, so a new sequence is as good as the rest of the old one.
    fn resume(&mut self, time_ns: f64, used: u64, _: u64) {
        (self.random, self.due_ns) = (Random::new(self.random.bits(), used), time_ns);
        self.draw_gap();
    }
}
