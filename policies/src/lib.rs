//! Spillway's standard policies, as a component.
//!
//! It is built on the public SDK, and the host calls it as it calls any other plugin.

mod bytes;
mod find_max_rate;
mod gates;
mod lateness;
mod limits;
mod pacer;
mod poisson;
mod rates;
mod recorded_pace;
mod resume;
mod stages;
mod stop_on_match;
mod turns;

use spillway_policy_settings::Validate;
use spillway_sdk::{Result, Setup};

pub use bytes::{ByteBudget, ByteRate};
pub use find_max_rate::FindMaxRate;
pub use gates::{ErrorBudget, LatencyCeiling, MinRate};
pub use limits::{Count, Timeout};
pub use poisson::PoissonLoad;
pub use rates::{AdvancedLoadBalance, IncreasingLoadBalance, LoadBalance};
pub use recorded_pace::RecordedPace;
pub use stop_on_match::StopOnMatch;

spillway_sdk::export!(
    policy: Count, Timeout, ByteBudget, StopOnMatch,
    LoadBalance, IncreasingLoadBalance, AdvancedLoadBalance, PoissonLoad, ByteRate, RecordedPace,
    ErrorBudget, MinRate, LatencyCeiling, FindMaxRate,
);

const MILLISECOND: u64 = 1_000_000;

fn checked_settings<T: serde::de::DeserializeOwned + Validate>(setup: &Setup) -> Result<T> {
    let settings: T = setup.settings()?;
    settings.validate()?;
    Ok(settings)
}
