//! The settings of the standard policies.
//!
//! The component reads them, and the host checks them first so that it can point at the line.

mod gates;
mod invalid;
mod limits;
mod rates;
mod recorded;

use serde::{Deserialize, Serialize};

pub use gates::{ErrorBudget, FindMaxRate, LatencyCeiling, MinRate};
pub use invalid::{Invalid, Validate};
pub use limits::{ByteBudget, Count, StopOnMatch, Timeout};
pub use rates::{AdvancedLoadBalance, ByteRate, IncreasingLoadBalance, LoadBalance, PoissonLoad, RateStage};
pub use recorded::Due;

/// The highest rate, in operations a second. Schedules are in whole nanoseconds.
pub const MAX_PER_SECOND: f64 = 1e9;

macro_rules! standard_policies {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// A standard policy with its settings.
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        pub enum StandardPolicy {
            $($(#[$doc])* $name($name),)*
        }

        /// The name of every standard policy.
        pub const NAMES: &[&str] = &[$(stringify!($name)),*];

        impl StandardPolicy {
            /// The name of every standard policy.
            pub const NAMES: &[&str] = NAMES;

            /// Its key in a session file.
            pub fn name(&self) -> &'static str {
                match self {
                    $(Self::$name(_) => stringify!($name),)*
                }
            }

            /// Checks what the types cannot.
            pub fn validate(&self) -> Result<(), Invalid> {
                match self {
                    $(Self::$name(settings) => settings.validate(),)*
                }
            }
        }
    };
}

standard_policies! {
    /// Stops after a number of operations.
    Count,
    /// Stops after a time.
    Timeout,
    /// Stops after an amount of data.
    ByteBudget,
    /// Stops at a certain item.
    StopOnMatch,
    /// Spaces operations evenly.
    LoadBalance,
    /// Raises the rate in equal steps.
    IncreasingLoadBalance,
    /// Goes through a list of rates.
    AdvancedLoadBalance,
    /// Spaces operations at random.
    PoissonLoad,
    /// Paces by the size of what is sent.
    ByteRate,
    /// Tolerates errors up to a limit.
    ErrorBudget,
    /// Fails a run that delivers too slowly.
    MinRate,
    /// Fails a run whose deliveries take too long.
    LatencyCeiling,
    /// Searches for the highest rate that the target holds.
    FindMaxRate,
}

fn one() -> u64 {
    1
}

fn one_second() -> u64 {
    1000
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fault(json: &str) -> Option<String> {
        let policy: StandardPolicy = serde_json::from_str(json).unwrap();
        assert!(json.contains(policy.name()) && NAMES.contains(&policy.name()));
        policy.validate().err().map(|invalid| invalid.path.join("."))
    }

    #[test]
    fn defaults_are_valid() {
        assert_eq!(fault(r#"{"Count":{}}"#), None);
        assert_eq!(fault(r#"{"Timeout":{}}"#), None);
        assert_eq!(fault(r#"{"LoadBalance":{"Rate":1}}"#), None);
        assert_eq!(fault(r#"{"IncreasingLoadBalance":{"StartRate":1,"MaxRate":1}}"#), None);
        assert_eq!(fault(r#"{"AdvancedLoadBalance":{"Stages":[{"Rate":1}]}}"#), None);
    }

    #[test]
    fn a_fault_names_its_key() {
        for (json, path) in [
            (r#"{"LoadBalance":{"Rate":0.5}}"#, "Rate"),
            (r#"{"LoadBalance":{"Rate":1e10}}"#, "Rate"),
            (r#"{"LoadBalance":{"Rate":1,"TimeIntervalMs":0}}"#, "TimeIntervalMs"),
            (r#"{"IncreasingLoadBalance":{"StartRate":2,"MaxRate":1}}"#, "MaxRate"),
            (r#"{"AdvancedLoadBalance":{"Stages":[]}}"#, "Stages"),
            (r#"{"AdvancedLoadBalance":{"Stages":[{"Rate":1},{"Rate":2}]}}"#, "Stages.0"),
            (r#"{"AdvancedLoadBalance":{"Stages":[{"Rate":1,"Amount":0}]}}"#, "Stages.0.Amount"),
            (r#"{"PoissonLoad":{"Rate":2e6}}"#, "Rate"),
            (r#"{"ByteRate":{"Bytes":0}}"#, "Bytes"),
            (r#"{"ErrorBudget":{}}"#, ""),
            (r#"{"ErrorBudget":{"Share":5}}"#, "Share"),
            (r#"{"MinRate":{"Rate":1,"MinSamples":0}}"#, "MinSamples"),
            (r#"{"LatencyCeiling":{"MaxMs":1,"Quantile":99}}"#, "Quantile"),
            (r#"{"FindMaxRate":{"MaxMs":1,"MaxRate":50}}"#, "MaxRate"),
            (r#"{"StopOnMatch":{}}"#, ""),
            (r#"{"StopOnMatch":{"Equals":1}}"#, "Equals"),
        ] {
            assert_eq!(fault(json).as_deref(), Some(path), "{json}");
        }
    }
}
