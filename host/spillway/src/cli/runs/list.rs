//! `runs list`: a line for each run.

use indicatif::HumanCount;
use spillway::core::{Counts, text};
use spillway::store::{Run, Store};

use crate::cli::{Exit, Failure, console, summary};

pub fn list(store: &Store) -> Result<Exit, Failure> {
    let mut rows = Vec::new();
    for run in store.scan().map_err(Failure::failed)? {
        match run {
            Ok(run) => rows.push(row(&run)),
            Err(error) => console::say(format_args!("warning: {error}")),
        }
    }
    if rows.is_empty() {
        console::say(format_args!("There are no runs in {}.", store.path().display()));
        return Ok(Exit::Done);
    }
    let header = vec!["run", "status", "delivered", "failed", "unknown", "file"];
    console::print(|out| {
        writeln!(out, "{}", summary::table(header, rows, |position| (2..5).contains(&position)))
    })?;
    Ok(Exit::Done)
}

fn row(run: &Run) -> Vec<String> {
    let summary = run.summary();
    let counts: Counts = summary.publishers.iter().map(|publisher| publisher.outcomes).sum();
    let counts =
        [counts.successes(), counts.failed, counts.unknown].map(|count| HumanCount(count).to_string());
    let file = text::printable(run.file().unwrap_or("-"), 80);
    [run.id(), summary.status.name()].map(str::to_owned).into_iter().chain(counts).chain([file]).collect()
}
