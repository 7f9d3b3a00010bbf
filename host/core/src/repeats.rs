//! How the [`Repeats`] of a source follows from those of its parts.

use crate::Result;
use crate::stage::{DataSource, Repeats};

impl Repeats {
    /// Its items follow from its settings and seed alone.
    pub const ALWAYS: Self = Self::While(String::new());

    /// For a source that is made of both. The weaker promise stands.
    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::While(first), Self::While(second)) => {
                let both = format!("{}:{first}{second}", first.len());
                Self::While(format!("{:032x}", xxhash_rust::xxh3::xxh3_128(both.as_bytes())))
            }
            (never @ Self::Never(_), _) | (_, never @ Self::Never(_)) => never,
            (Self::While(_), weaker) | (weaker, _) => weaker,
        }
    }

    /// For a source that also reads `inputs`.
    pub fn and_inputs<'a>(self, inputs: impl IntoIterator<Item = &'a DataSource>) -> Result<Self> {
        inputs.into_iter().try_fold(self, |all, input| {
            let place = format!("input `{}`", input.name());
            Ok(all.and(match input.source().repeats().map_err(|error| error.within(&place))? {
                Self::Never(reason) => Self::Never(format!("{place}: {reason}")),
                Self::Unchecked(reason) => Self::Unchecked(format!("{place}: {reason}")),
                repeats => repeats,
            }))
        })
    }
}
