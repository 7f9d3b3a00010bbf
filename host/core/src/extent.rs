//! How much a source holds, for a projection of the record's size.

use crate::stage::DataSource;

/// What a glance at a source tells.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// It must not be sampled: that would drain a pipe, connect to something or compare a whole table.
    Unseen,
    /// It is endless, or does not tell.
    Unknown,
    /// About this many items.
    Items(u64),
}

impl Extent {
    /// The extent of a source that has `count` items, if that is known, and reads `inputs`.
    pub fn of(count: Option<u64>, inputs: &[DataSource]) -> Self {
        match Self::sum(inputs) {
            Self::Unseen => Self::Unseen,
            _ => count.map_or(Self::Unknown, Self::Items),
        }
    }

    /// The extent of `sources`, one after another.
    pub fn sum(sources: &[DataSource]) -> Self {
        sources.iter().fold(Self::Items(0), |all, source| match (all, source.source().extent()) {
            (Self::Items(before), Self::Items(own)) => Self::Items(before.saturating_add(own)),
            (Self::Unseen, _) | (_, Self::Unseen) => Self::Unseen,
            _ => Self::Unknown,
        })
    }
}
