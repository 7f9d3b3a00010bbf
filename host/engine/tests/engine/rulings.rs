//! A policy may say anything that the sandbox lets through.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use spillway_core::policy::{Offer, Policy, Progress, Ruling, Schedule};
use spillway_core::stage::Factory;
use spillway_core::{Outcome, Result};

use crate::target::Target;
use crate::{Trial, ms};

const NUMBERS: &[u64] = &[0, 1, 30_000_000, 1 << 32, 1 << 53, i64::MAX as u64, u64::MAX - 1, u64::MAX];
const STEPS: &[f64] = &[0.0, -0.0, f64::MIN_POSITIVE, 0.5, 1e6, 1e19, f64::MAX];

/// Gives its rulings in turn, and then allows everything.
struct Scripted(Vec<Ruling>);

impl Policy for Scripted {
    fn decide(&mut self, _: &Progress, want: u32, _: Option<&Offer>) -> Result<Ruling> {
        let ruling = self.0.pop().unwrap_or(Ruling { allow: want, ..Ruling::default() });
        Ok(Ruling { allow: ruling.allow.min(want), ..ruling })
    }
}

fn ruling() -> impl Strategy<Value = Ruling> {
    let schedule = (select(NUMBERS), select(STEPS), select(NUMBERS))
        .prop_map(|(first_due_ns, step_ns, missed)| Schedule { first_due_ns, step_ns, missed });
    (0..4u32, prop::option::of(select(NUMBERS)), prop::option::of(schedule))
        .prop_map(|(allow, ask_again_ns, schedule)| Ruling { allow, then_stop: None, ask_again_ns, schedule })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_item_goes_once_whatever_times_and_counts_policies_name(
        scripts in prop::collection::vec(prop::collection::vec(ruling(), 1..30), 1..3),
    ) {
        let policy = |script: Vec<Ruling>| {
            Factory::<dyn Policy>::new("scripted", move |_| Ok(Box::new(Scripted(script.clone()))))
        };
        let publisher = scripts.into_iter().map(policy).fold(Target::default().of(40), |it, policy| it.policy(policy));
        // A publisher that is stuck still asks its policies, so it would take long to reach the trial's deadline.
        let ran = Trial { interrupt_after: Some(ms(30_000)), ..Trial::default() }.publisher(publisher);
        prop_assert_eq!(ran.error(), "");
        prop_assert_eq!(ran.indexes(Outcome::Confirmed), Vec::from_iter(0..40));
    }
}
