//! `preview`. Bodies go to standard output, one to a line, and all else to standard error.

use std::io::{self, IsTerminal};

use clap::Args;
use spillway::core::stage::RunContext;
use spillway::core::{Batch, text};
use spillway::{Previewed, Publisher, Session, random_seed};

use super::input::Input;
use super::{Exit, Failure, console};

/// The most of a value that a terminal is shown.
const MAX_CHARS: usize = 4000;

#[derive(Args)]
pub struct Arguments {
    /// Items to show of each publisher
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    count: u32,
    /// The seed, as for `run` [default: random]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Read sources that are on a server too. Nothing is sent, and no state moves
    #[arg(long)]
    connect: bool,
    #[command(flatten)]
    input: Input,
}

pub fn preview(arguments: &Arguments) -> Result<Exit, Failure> {
    let seed = arguments.seed.map_or_else(random_seed, Ok).map_err(Failure::failed)?;
    let mut exit = Exit::Done;
    for case in arguments.input.load(false)? {
        case.announce();
        for session in &case.file.sessions {
            for publisher in session.publishers() {
                exit = exit.max(preview_publisher(arguments, seed, session, publisher)?);
            }
        }
    }
    Ok(exit)
}

/// A publisher that cannot be shown does not keep the others from it.
fn preview_publisher(
    arguments: &Arguments,
    seed: u64,
    session: &Session,
    publisher: &Publisher,
) -> Result<Exit, Failure> {
    let targets = session.targets_of(publisher);
    let destinations: Vec<_> = targets.iter().map(|target| target.sender().profile().destination).collect();
    console::say(format_args!("{}/{} -> {}", session.name(), publisher.name(), destinations.join(", ")));
    let run = RunContext::rehearsal("preview", seed);
    let run = if arguments.connect { run.connecting() } else { run };
    let items = match (spillway::preview(&run, session, publisher, arguments.count as usize), run.unreached())
    {
        (Ok(items), _) => items,
        (Err(_), Some(server)) => {
            console::say(format_args!(
                "  not shown: it reads {server}, and a preview connects to nothing; add --connect to read it"
            ));
            return Ok(Exit::Done);
        }
        (Err(error), None) => {
            console::say(format_args!("error: {error}"));
            return Ok(Exit::Failed);
        }
    };
    if items.is_empty() {
        console::say("  no items");
    }
    let mut exit = Exit::Done;
    for Previewed { id, target, item } in items {
        target.iter().for_each(|target| console::say(format_args!("to {target}:")));
        match item {
            Ok(item) => show(&item)?,
            Err(reason) => {
                console::say(format_args!(
                    "  item {} would fail: {}",
                    id.index,
                    text::printable(&reason, MAX_CHARS)
                ));
                exit = Exit::Failed;
            }
        }
    }
    Ok(exit)
}

fn show(item: &Batch) -> Result<(), Failure> {
    match item.bodies().get(0) {
        Some(body) if io::stdout().is_terminal() => {
            console::print(|out| writeln!(out, "{}", readable(body)))?
        }
        Some(body) => console::print(|out| out.write_all(body).and_then(|()| writeln!(out)))?,
        None => console::say("(a tombstone)"),
    }
    for (name, values) in item.metadata() {
        if let Some(value) = values.get(0) {
            console::say(format_args!("  {}: {}", text::printable(name, MAX_CHARS), readable(value)));
        }
    }
    Ok(())
}

fn readable(bytes: &[u8]) -> String {
    match str::from_utf8(bytes) {
        Ok(text) => text::printable(text, MAX_CHARS),
        Err(_) => text::printable(&bytes.escape_ascii().to_string(), MAX_CHARS),
    }
}
