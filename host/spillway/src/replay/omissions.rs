//! Chosen deliveries that a replay does not send.

use std::fmt::{self, Display, Formatter};

/// Why.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Omission {
    SaveData,
    SizeLimit,
    DataFilter,
    Crash,
    Rejected,
    Timeless,
    /// Its item went to another target, whose delivery is replayed.
    Diverted,
}

impl Omission {
    /// Whether the target goes without the item.
    pub fn is_loss(self) -> bool {
        self != Self::Diverted
    }
}

impl Display for Omission {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::SaveData => "with no row, because of `SaveData: false`",
            Self::SizeLimit => "with no row, because of --store-max-bytes",
            Self::DataFilter => "with no body, because of `DataFilter`",
            Self::Crash => {
                "with no body, because the record ends before their outcome (`run --resume` sends those)"
            }
            Self::Rejected => "rejected before they were ready to send",
            Self::Timeless => "with no time to compare with --since or --until",
            Self::Diverted => "diverted to another stream, where they are replayed",
        })
    }
}
