//! The standard policies on a simulated clock.

mod bytes;
mod find_max_rate;
mod gates;
mod limits;
mod publisher;
mod rates;
mod recorded_pace;
mod resumes;

use proptest::prelude::ProptestConfig;
use proptest::test_runner::RngSeed;

const MS: u64 = 1_000_000;
const SECOND: u64 = 1000 * MS;

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        cases,
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}
