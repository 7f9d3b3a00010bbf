//! `DataArrangeOrder`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use spillway_core::{Error, Result};

use super::{Entries, Entry};

/// Names must be held to be sorted.
const MAX_SORTED: usize = 1_000_000;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(super) enum Order {
    /// By the bytes of the path.
    AsciiAsc,
    /// The reverse of `AsciiAsc`.
    AsciiDesc,
    /// By the numbers in the path below the folder or prefix. Paths without one come last.
    FirstNumericalAsc,
    /// The reverse of `FirstNumericalAsc`.
    FirstNumericalDesc,
    /// As they are listed.
    #[default]
    Unordered,
}

impl Order {
    pub fn arrange(self, entries: Entries) -> Result<Entries> {
        if self == Self::Unordered {
            return Ok(entries);
        }
        let mut entries: Vec<Entry> = entries.take(MAX_SORTED + 1).collect::<Result<_>>()?;
        if entries.len() > MAX_SORTED {
            return Err(Error::new(format_args!(
                "more than {MAX_SORTED} files cannot be put in order; use `DataArrangeOrder: Unordered`"
            )));
        }
        entries.sort_by(|a, b| a.path.cmp(&b.path));
        if matches!(self, Self::FirstNumericalAsc | Self::FirstNumericalDesc) {
            let has_none = |entry: &Entry| numbers(entry).next().is_none();
            entries.sort_by(|a, b| has_none(a).cmp(&has_none(b)).then_with(|| numbers(a).cmp(numbers(b))));
        }
        if matches!(self, Self::AsciiDesc | Self::FirstNumericalDesc) {
            entries.reverse();
        }
        Ok(Box::new(entries.into_iter().map(Ok)))
    }
}

/// Each run of digits, in a form that compares by value at any length.
fn numbers(entry: &Entry) -> impl Iterator<Item = (usize, &str)> {
    let runs = entry.relative().split(|c: char| !c.is_ascii_digit()).filter(|run| !run.is_empty());
    runs.map(|run| run.trim_start_matches('0')).map(|digits| (digits.len(), digits))
}
