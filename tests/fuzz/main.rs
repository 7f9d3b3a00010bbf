//! Sound inputs with seeded damage. A parser may refuse one, but must not panic, hang or hand on broken JSON.
//!
//! `PROPTEST_CASES` lengthens these and every other property test, and `PROPTEST_RNG_SEED` gives other cases.

mod addresses;
mod damage;
mod readers;

use proptest::test_runner::{Config, RngSeed};
use serde::de::DeserializeOwned;
use serde_json::Value;

fn seeded() -> Config {
    Config { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn settings<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_str(&value.to_string()).unwrap()
}
