use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Error;

/// This process's share of a run: the items whose index is `index` modulo `count`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    /// From 0.
    pub index: u32,
    /// At least 1.
    pub count: u32,
}

impl Shard {
    /// The whole run.
    pub const WHOLE: Self = Self { index: 0, count: 1 };
    /// Kubernetes allows no more pods in an Indexed Job.
    pub const MAX_COUNT: u32 = 100_000;

    /// Shard `index` of `count`, if there is such a one.
    pub fn new(index: u32, count: u32) -> Result<Self, Error> {
        match count {
            1..=Self::MAX_COUNT if index < count => Ok(Self { index, count }),
            1..=Self::MAX_COUNT => {
                Err(Error::new(format_args!("{count} shards are numbered from 0 to {}", count - 1)))
            }
            _ => Err(Error::new(format_args!("there can be from 1 to {} shards", Self::MAX_COUNT))),
        }
    }

    /// The first of its item indexes that is not below `index`.
    pub fn next_from(self, index: u64) -> u64 {
        let count = u64::from(self.count);
        index.saturating_add((u64::from(self.index) + count - index % count) % count)
    }
}

impl Default for Shard {
    fn default() -> Self {
        Self::WHOLE
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}/{}", self.index, self.count)
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let numbers =
            text.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
        let (index, count) = numbers.ok_or_else(|| Error::new("write it as INDEX/COUNT, such as 0/4"))?;
        Self::new(index, count)
    }
}
