//! What the senders that store one object for each item share: which name it gets, and what it may replace.

mod names;
mod notes;
mod series;
mod store;
#[cfg(test)]
mod tests;
mod uploads;

use std::time::Duration;

pub(crate) use names::{Names, Rules, check_key};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use spillway_core::fields::{ORDER_KEY, STORAGE_KEY};
use spillway_core::sender::Profile;
use spillway_core::{Batch, Column, SettingError};
pub(crate) use store::{Object, Store, Trouble};
pub(crate) use uploads::Uploads;

const MAX_IN_FLIGHT: usize = 1024;
/// Long enough for the largest item on a modest link.
const SEND_TIMEOUT: Duration = Duration::from_secs(120);

/// The name of an item that has no `MetaData.Storage.Key`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Naming {
    /// `0`, `1`, `2` and so on, passing over names that are taken.
    #[default]
    GrowingNumericalSeries,
    /// A UUID.
    RandomGuid,
}

pub(crate) fn default_max_in_flight() -> usize {
    64
}

pub(crate) fn check_max_in_flight(count: usize) -> Result<(), SettingError> {
    if !(1..=MAX_IN_FLIGHT).contains(&count) {
        let message = format!("this is a number from 1 to {MAX_IN_FLIGHT}");
        return Err(SettingError::new(message).under("MaxInFlight"));
    }
    Ok(())
}

/// Each object is a request of its own, with its own deadline and latency.
pub(crate) fn profile(destination: String, max_in_flight: usize) -> Profile {
    Profile {
        deduplicates: true,
        max_items: 1,
        pipeline: max_in_flight,
        send_timeout: Some(SEND_TIMEOUT),
        ..Profile::new(destination)
    }
}

/// Items with one key go one after another, so that the last is the one that stays.
pub(crate) fn order_keys(batch: &Batch) -> Option<Column> {
    let keys = batch.field(STORAGE_KEY)?;
    let given = |position| batch.field(ORDER_KEY)?.get(position);
    Some(keys.iter().enumerate().map(|(at, key)| given(at).or(key.filter(|key| !key.is_empty()))).collect())
}
