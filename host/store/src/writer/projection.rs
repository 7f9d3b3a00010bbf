//! What rows would take on the disk.

use std::io;

use spillway_core::record::{Route, Settled};

use super::Limits;
use super::queue::weigh;
use crate::rows::{Encoder, RowBuilder};

/// The bytes that one delivery like those of `sample` adds to a record. A few hundred make a good sample.
///
/// A slow run writes smaller batches, so its rows take more. With no rate, it is taken to go flat out.
pub fn projected_row_bytes(
    route: &Route,
    sample: &Settled,
    items_per_second: Option<f64>,
) -> io::Result<f64> {
    let (count, limits) = (sample.items.len(), Limits::DEFAULT);
    if count == 0 || (sample.outcome.is_success() && !route.save_data) {
        return Ok(0.0);
    }
    let full_batch = (limits.batch_bytes * count).div_ceil(weigh(sample)) as f64;
    let in_interval = items_per_second.map_or(f64::MAX, |rate| {
        let trickle = (rate * limits.trickle_interval.as_secs_f64()).min(limits.trickle_deliveries as f64);
        trickle.max(rate * limits.flush_interval.as_secs_f64())
    });
    let batch_rows = full_batch.min(in_interval).max(1.0);

    let (mut rows, mut encoder) = (RowBuilder::default(), Encoder::new()?);
    let mut bytes_of = |count| -> io::Result<f64> {
        rows.push(route, sample, 0..count);
        Ok(encoder.encode(&rows.finish(0).map_err(io::Error::other)?)?.len() as f64)
    };
    let sampled = count.min(batch_rows.ceil() as usize);
    let (half, whole) = (bytes_of(sampled.div_ceil(2))?, bytes_of(sampled)?);
    let each_more = (whole - half).max(0.0) / (sampled / 2).max(1) as f64;
    Ok((whole + each_more * (batch_rows - sampled as f64)) / batch_rows)
}
