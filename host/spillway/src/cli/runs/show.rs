//! `runs show`: how a run went.

use clap::Args;
use spillway::store::Store;

use super::RunName;
use crate::cli::{Exit, Failure, console, summary};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    run: RunName,
    /// Print what `run --summary` writes
    #[arg(long)]
    json: bool,
}

pub fn show(arguments: &Arguments, store: &Store) -> Result<Exit, Failure> {
    let summary = arguments.run.open(store)?.summary();
    let text = if arguments.json { summary::to_json(&summary) } else { summary::render(&summary) + "\n" };
    console::print(|out| out.write_all(text.as_bytes()))?;
    Ok(Exit::Done)
}
