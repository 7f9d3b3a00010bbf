//! `runs export`: the deliveries of a run, for other programs.

use clap::{Args, ValueEnum};
use spillway::store::Store;

use super::RunName;
use crate::cli::{Exit, Failure, console};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    run: RunName,
    /// What to print
    #[arg(long, default_value = "jsonl")]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Jsonl,
}

pub fn export(arguments: &Arguments, store: &Store) -> Result<Exit, Failure> {
    let run = arguments.run.open(store)?;
    match arguments.format {
        Format::Jsonl => console::print(|out| run.export_jsonl(out))?,
    }
    Ok(Exit::Done)
}
