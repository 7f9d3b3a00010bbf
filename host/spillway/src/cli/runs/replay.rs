//! `runs replay`: sends the deliveries of a run again.

use std::path::PathBuf;

use clap::Args;
use indicatif::HumanCount;
use spillway::store::{Run, Store};
use spillway::{Control, Refusal, Replay, ReplayOptions, RunSummary, Speed};

use super::RunName;
use super::selection::Filters;
use crate::cli::input::{Layering, refuse};
use crate::cli::progress::Progress;
use crate::cli::run::{carry_out, conclude, watch_signals};
use crate::cli::watch::Watch;
use crate::cli::{Exit, Failure, block_on, console, summary, units};

/// Reading more than this takes long enough to say so.
const LARGE_RECORD_BYTES: u64 = 200_000_000;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    run: RunName,
    /// A multiple of the recorded pace, or `max` for flat out
    #[arg(long, value_name = "N|max", default_value = "1")]
    speed: Speed,
    /// The session file that gives the targets and serializers [default: the run's]
    #[arg(long, value_name = "FILE")]
    file: Option<PathBuf>,
    /// Send to the targets of the run's file, though they are no longer those of the run
    #[arg(long)]
    new_target: bool,
    /// Let the file's MetaData replace recorded fields, and not only supply missing ones
    #[arg(long)]
    fresh_metadata: bool,
    /// Go ahead though the record lacks some of the items
    #[arg(long)]
    skip_missing: bool,
    /// Hold the replay's own record to this size, such as 2GB
    #[arg(long, value_name = "SIZE", value_parser = units::bytes)]
    store_max_bytes: Option<u64>,
    #[command(flatten)]
    watch: Watch,
    #[command(flatten)]
    filters: Filters,
    #[command(flatten)]
    layering: Layering,
}

pub fn replay(arguments: &Arguments, store: &Store) -> Result<Exit, Failure> {
    let control = Control::default();
    let results = arguments.watch.start_one(&control)?;
    let prepared = arguments.run.open(store).and_then(|run| arguments.prepare(&run, store));
    let Replay { runner, .. } = prepared.inspect_err(|failure| results.no_run(failure))?;
    let runner = arguments
        .store_max_bytes
        .into_iter()
        .fold(runner.store(store.path()), spillway::Runner::store_max_bytes);
    block_on(async {
        watch_signals(control.clone())?;
        let progress = Progress::new(runner.sessions());
        conclude(&carry_out(runner, progress, &results, &control).await?, &results)
    })
}

impl Arguments {
    fn prepare(&self, run: &Run, store: &Store) -> Result<Replay, Failure> {
        let file = self.file.clone().or(run.file().map(PathBuf::from));
        let file =
            file.ok_or_else(|| Failure::bad_input("the run names no session file; give one with --file"))?;
        let (layers, recorded) = (self.layering.over(file), run.summary());
        let options = ReplayOptions {
            selection: self.filters.select(run, &recorded)?,
            speed: self.speed,
            new_target: self.new_target,
            fresh_metadata: self.fresh_metadata,
            skip_missing: self.skip_missing,
        };
        if let bytes @ LARGE_RECORD_BYTES.. = run.bytes_on_disk() {
            console::say(format_args!("Reading {} of record first.", units::size(bytes)));
        }
        let replay =
            Replay::prepare(run, &layers, &options, store.path()).map_err(|refusal| match refusal {
                Refusal::File(problems) => {
                    let failure = refuse(&layers, &problems);
                    let help = "\nA replay takes its targets from that file; --file names another";
                    Failure {
                        message: failure.message + if self.file.is_none() { help } else { "" },
                        ..failure
                    }
                }
                Refusal::Unfit(error) => Failure::bad_input(summary::paragraph(&error.to_string(), 2)),
                Refusal::Broken(error) => Failure::failed(summary::line(&error.to_string())),
            })?;
        announce(&replay, &recorded);
        Ok(replay)
    }
}

fn announce(Replay { deliveries, duration, notes, warnings, .. }: &Replay, recorded: &RunSummary) {
    console::warn(warnings);
    if summary::is_cut_short(recorded) {
        console::say(
            "warning: the run was cut short, and its record has none of the items that it never got to",
        );
    }
    let pace =
        duration.map(|length| format!(", over {}", units::seconds(length.as_secs_f64()))).unwrap_or_default();
    let (count, run) = (HumanCount(*deliveries), summary::line(&recorded.run));
    let heading = match deliveries {
        0 => format!("Run {run} has no such delivery, so there is nothing to send."),
        1 => format!("Replaying 1 delivery of run {run}."),
        _ => format!("Replaying {count} deliveries of run {run}{pace}."),
    };
    console::say(notes.iter().fold(heading, |text, note| text + "\n  " + &summary::line(note)));
}
