//! `runs`: the session store. Each subcommand has a file.

mod export;
mod list;
mod merge;
mod prune;
mod replay;
mod report;
mod selection;
mod show;
mod terminal;

use std::path::PathBuf;

use clap::{Args, Subcommand};
use spillway::DEFAULT_STORE;
use spillway::store::{Run, Store};

use super::{Exit, Failure};

#[derive(Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// The folder of recorded runs
    #[arg(long, global = true, value_name = "DIR", default_value = DEFAULT_STORE)]
    store: PathBuf,
}

#[derive(Subcommand)]
enum Command {
    /// List the runs, oldest first
    List,
    /// Show how a run went
    Show(show::Arguments),
    /// Write out the deliveries of a run
    Export(export::Arguments),
    /// Remove old runs, by age or by size
    Prune(prune::Arguments),
    /// Send the deliveries of a run again
    Replay(Box<replay::Arguments>),
    /// Write a run's charts and figures as one HTML file
    Report(report::Arguments),
    /// Make one run of the records of its shards, and print its ID
    Merge(merge::Arguments),
}

pub fn runs(arguments: &Arguments) -> Result<Exit, Failure> {
    let store = Store::at(&arguments.store);
    match &arguments.command {
        Command::List => list::list(&store),
        Command::Show(arguments) => show::show(arguments, &store),
        Command::Export(arguments) => export::export(arguments, &store),
        Command::Prune(arguments) => prune::prune(arguments, &store),
        Command::Replay(arguments) => replay::replay(arguments, &store),
        Command::Report(arguments) => report::report(arguments, &store),
        Command::Merge(arguments) => merge::merge(arguments, &store),
    }
}

#[derive(Args)]
struct RunName {
    /// A run's ID, the start of one, or `last` for the newest
    #[arg(default_value = "last")]
    run: String,
}

impl RunName {
    fn open(&self, store: &Store) -> Result<Run, Failure> {
        store.open(&self.run).map_err(Failure::bad_input)
    }
}
