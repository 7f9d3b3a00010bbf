//! `runs merge`: one run from the records of its shards.

use std::path::PathBuf;

use clap::Args;
use spillway::Status;
use spillway::store::{NoMerge, Run, Store};

use crate::cli::summary::{self, line};
use crate::cli::{Exit, Failure, console};

#[derive(Args)]
pub struct Arguments {
    /// A run's ID, a run's folder, or a store for its newest shards [default: the newest shards in --store]
    #[arg(value_name = "RUN")]
    runs: Vec<PathBuf>,
}

pub fn merge(arguments: &Arguments, store: &Store) -> Result<Exit, Failure> {
    let shards = match &arguments.runs[..] {
        [] => store.newest_shards(),
        names => names
            .iter()
            .map(|name| store.find_shards(name))
            .collect::<Result<Vec<_>, _>>()
            .map(|found| found.concat()),
    };
    let mut shards = shards.map_err(Failure::bad_input)?;
    shards.sort_by_key(|run| run.shard().index);
    let (listing, is_whole) = (listing(&shards), shards.len() == shards[0].shard().count as usize);
    let merged = store.merge(shards).map_err(|refusal| match refusal {
        NoMerge::Unfit(error) => Failure::bad_input(error),
        NoMerge::Broken(error) => Failure::failed(error),
    })?;
    let summary = merged.summary();
    console::say(format_args!("{listing}\n\n{}", summary::render(&summary)));
    if !is_whole && arguments.runs.is_empty() {
        console::say(
            "A shard in another store, from another start or of a changed file is merged only if you name the runs.",
        );
    }
    console::print(|out| writeln!(out, "{}", merged.id()))?;
    Ok(if summary.status == Status::Succeeded { Exit::Done } else { Exit::Failed })
}

fn listing(shards: &[Run]) -> String {
    let row = |run: &Run| {
        let status = run.summary().status.name().to_owned();
        vec![run.shard().to_string(), line(run.id()), format!("{:.0}", run.started()), status]
    };
    summary::table(vec!["shard", "run", "started", "status"], shards.iter().map(row).collect(), |_| false)
}
