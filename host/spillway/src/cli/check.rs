//! `check` and `template`.

use std::path::PathBuf;

use clap::Args;
use spillway::config::Problems;
use spillway::store::Store;
use spillway::{DEFAULT_STORE, Session, try_connection};

use super::input::{self, Input};
use super::{Exit, Failure, block_on, console, record_size};

#[derive(Args)]
pub struct Arguments {
    /// Also connect to each target and schema registry, and send nothing
    #[arg(long)]
    connect: bool,
    /// The folder of recorded runs, whose free space the projected record is held against
    #[arg(long, value_name = "DIR", default_value = DEFAULT_STORE)]
    store: PathBuf,
    #[command(flatten)]
    input: Input,
}

pub fn check(arguments: &Arguments) -> Result<Exit, Failure> {
    let mut exit = Exit::Done;
    for case in arguments.input.load(false)? {
        case.announce();
        console::print(|out| {
            write!(out, "{}", case.file.outline)?;
            case.file.skipped.iter().try_for_each(|skipped| writeln!(out, "Not run: {skipped}"))
        })?;
        record_size::project(&case.file, &Store::at(&arguments.store))?;
        if arguments.connect {
            exit = exit.max(block_on(connect(&case.file.sessions))?);
            for registry in &case.file.registries {
                match registry.probe() {
                    Ok(found) => console::say(found),
                    Err(error) => {
                        console::say(format_args!("error: {error}"));
                        exit = exit.max(Exit::Failed);
                    }
                }
            }
        }
    }
    Ok(exit)
}

async fn connect(sessions: &[Session]) -> Result<Exit, Failure> {
    let mut attempts = Vec::new();
    for session in sessions {
        for target in session.publishers().iter().flat_map(|publisher| session.targets_of(publisher)) {
            let (name, profile) =
                (format!("{}/{}", session.name(), target.name()), target.sender().profile());
            attempts.push((name, profile, tokio::spawn(async move { try_connection(&target).await })));
        }
    }
    let mut exit = Exit::Done;
    for (name, profile, attempt) in attempts {
        match attempt.await.map_err(Failure::failed)? {
            Ok(()) if profile.file.is_some() => {
                console::say(format_args!("{name}: {} is left unopened", profile.destination))
            }
            Ok(()) => console::say(format_args!("{name}: reached {}", profile.destination)),
            Err(error) => {
                console::say(format_args!("error: {name}: {error}"));
                exit = Exit::Failed;
            }
        }
    }
    Ok(exit)
}

pub fn print_resolved(input: &Input) -> Result<Exit, Failure> {
    for layers in input.layers()? {
        let mut problems = Problems::default();
        let root = layers.load_reporting(&mut problems).ok_or_else(|| input::refuse(&layers, &problems))?;
        console::warn(&problems);
        console::print(|out| {
            layers.case.iter().try_for_each(|case| writeln!(out, "--- # {}", case.display()))?;
            out.write_all(root.to_yaml_masked().as_bytes())
        })?;
    }
    Ok(Exit::Done)
}
