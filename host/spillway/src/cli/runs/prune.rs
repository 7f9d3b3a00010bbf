//! `runs prune`: removes old runs.

use std::time::Duration;

use clap::{ArgGroup, Args};
use spillway::store::{Prune, Store};

use crate::cli::{Exit, Failure, console, units};

#[derive(Args)]
#[command(group = ArgGroup::new("criteria").required(true).multiple(true))]
pub struct Arguments {
    /// Remove the runs that ended longer ago than this, such as 12h or 7d
    #[arg(long, value_name = "AGE", value_parser = units::duration, group = "criteria")]
    older_than: Option<Duration>,
    /// Remove the oldest runs until the rest take no more than this, such as 10GB
    #[arg(long, value_name = "SIZE", value_parser = units::bytes, group = "criteria")]
    max_bytes: Option<u64>,
    /// Say what would go, and remove nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn prune(
    &Arguments { older_than, max_bytes, dry_run }: &Arguments,
    store: &Store,
) -> Result<Exit, Failure> {
    let pruned = store.prune(Prune { older_than, max_bytes, dry_run }).map_err(Failure::failed)?;
    let verb = if dry_run { "Would remove" } else { "Removed" };
    let freed = units::size(pruned.removed.iter().map(|(_, bytes)| bytes).sum());
    let total = match pruned.removed.len() {
        0 => "nothing".to_owned(),
        1 => format!("1 run of {freed}"),
        runs => format!("{runs} runs of {freed} in all"),
    };
    console::print(|out| {
        pruned
            .removed
            .iter()
            .try_for_each(|(run, bytes)| writeln!(out, "{verb} {run} ({})", units::size(*bytes)))?;
        pruned.live.iter().try_for_each(|run| writeln!(out, "Kept {run}, which is in use"))?;
        writeln!(
            out,
            "{verb} {total}, leaving {} in {}.",
            units::size(pruned.kept_bytes),
            store.path().display()
        )
    })?;
    Ok(Exit::Done)
}
