//! What `check` says about the size of the record.

use indicatif::HumanCount;
use spillway::store::Store;
use spillway::{Estimate, Length, Projection, SessionFile};

use super::summary::line;
use super::{Failure, console, units};

const MILLION: f64 = 1e6;

/// Prints a line for each publisher, and warns if the store's disk is too small for them.
pub fn project(file: &SessionFile, store: &Store) -> Result<(), Failure> {
    let projections = file.project();
    let estimates: Vec<_> = projections.iter().filter_map(|projection| projection.estimate.ok()).collect();
    let (mut bounded, mut hourly) = (0.0, 0.0);
    for Estimate { bytes_per_item, length } in &estimates {
        match length {
            Length::Items(items) => bounded += items * bytes_per_item,
            Length::ItemsPerHour(items) => hourly += items * bytes_per_item,
            Length::Unknown => {}
        }
    }
    let (free, folder) = (store.free_bytes().map(|bytes| bytes as f64), store.path().display());
    console::print(|out| {
        projections.iter().try_for_each(|projection| writeln!(out, "{}", describe(projection)))?;
        if estimates.len() > 1 && bounded > 0.0 {
            writeln!(out, "Record of the publishers that end: about {}", size(bounded))?;
        }
        let Some(free) = free.filter(|_| !estimates.is_empty()) else { return Ok(()) };
        let lasts =
            (hourly > 0.0 && free > bounded).then(|| units::seconds((free - bounded) / hourly * 3600.0));
        let lasts = lasts.map(|time| format!(", enough for about {time}")).unwrap_or_default();
        writeln!(out, "Free at {folder}: {}{lasts}", size(free))
    })?;
    if let Some(free) = free.filter(|&free| bounded + hourly > free) {
        let (need, when) = if bounded > free { (bounded, "") } else { (bounded + hourly, " within an hour") };
        console::say(format_args!(
            "warning: the record may take {}{when}, and only {} is free at {folder}. Sending stops before the disk \
             is full; use --store, --store-max-bytes or `SaveData: false`",
            size(need),
            size(free)
        ));
    }
    Ok(())
}

fn describe(Projection { publisher, estimate }: &Projection) -> String {
    let facts = match *estimate {
        Err(reason) => format!("not projected: {reason}"),
        Ok(Estimate { bytes_per_item: each, length }) => {
            let total = match length {
                Length::Items(items) => {
                    format!("{} for up to {} items", size(each * items), HumanCount(items.ceil() as u64))
                }
                Length::ItemsPerHour(items) => format!("{} an hour", size(each * items)),
                Length::Unknown => format!("{} for each million", size(each * MILLION)),
            };
            format!("about {} an item, {total}", size(each))
        }
    };
    format!("Record of {}: {facts}", line(publisher))
}

fn size(bytes: f64) -> String {
    units::size(bytes.round() as u64)
}
