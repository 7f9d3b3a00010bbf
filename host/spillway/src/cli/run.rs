//! `run` and `act`.

use std::path::{Path, PathBuf};

use clap::Args;
use spillway::store::Store;
use spillway::{Control, DEFAULT_STORE, RunSummary, Status};
use tokio::signal::unix::{SignalKind, signal};

use super::input::{Case, Input};
use super::progress::Progress;
use super::{Exit, Failure, block_on, console, summary};

#[derive(Args)]
pub struct Arguments {
    /// The same seed gives the same items [default: random]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The folder of recorded runs
    #[arg(long, value_name = "DIR", default_value = DEFAULT_STORE)]
    store: PathBuf,
    /// Write the summary as JSON, also after a failure
    #[arg(long, value_name = "FILE")]
    summary: Option<PathBuf>,
    #[command(flatten)]
    input: Input,
}

pub fn run(arguments: &Arguments, writes_storages: bool) -> Result<Exit, Failure> {
    let cases = arguments.input.load(writes_storages);
    let cases = cases.inspect_err(|failure| arguments.note_no_run(None, &failure.message))?;
    block_on(async {
        let control = Control::default();
        watch_signals(control.clone()).map_err(Failure::failed)?;
        let mut exit = Exit::Done;
        for case in cases {
            if exit != Exit::Interrupted {
                exit = exit.max(run_case(arguments, case, &control).await?);
            }
        }
        Ok(exit)
    })
}

async fn run_case(arguments: &Arguments, mut case: Case, control: &Control) -> Result<Exit, Failure> {
    case.announce();
    let (name, summary_file) = (case.name.as_deref(), arguments.summary_file(case.name.as_deref()));
    // A path that cannot be written is found out now, and an earlier run's summary cannot pass for this one's.
    summary_file
        .iter()
        .try_for_each(|path| write_summary(path, &arguments.placeholder(Status::Running)))
        .map_err(Failure::bad_input)?;
    let progress = Progress::new(&case.file.sessions);
    let storages = std::mem::take(&mut case.file.storages);
    let mut runner = case.file.into_runner().store(&arguments.store).control(control.clone());
    if let Some(seed) = arguments.seed {
        runner = runner.seed(seed);
    }
    let ended = tokio::select! {
        ended = runner.run() => ended,
        never = progress.show(control) => match never {},
    };
    let mut summary = ended
        .map_err(Failure::failed)
        .inspect_err(|failure| arguments.note_no_run(name, &failure.message))?;
    let (store, run) = (Store::at(&arguments.store), summary.run.clone());
    let stored = tokio::task::spawn_blocking(move || storages.write(&store, &run)).await;
    if let Err(error) = stored.map_err(Failure::failed)? {
        summary.error =
            Some(summary.error.map_or(error.to_string(), |earlier| format!("{earlier}; {error}")));
        if summary.status == Status::Succeeded {
            summary.status = Status::Failed;
        }
    }
    console::say(summary::render(&summary));
    summary_file.iter().try_for_each(|path| write_summary(path, &summary)).map_err(Failure::failed)?;
    Ok(match summary.status {
        Status::Succeeded => Exit::Done,
        Status::Interrupted => Exit::Interrupted,
        _ => Exit::Failed,
    })
}

impl Arguments {
    /// Each case has its own: `summary.json` becomes `summary.CASE.json`.
    fn summary_file(&self, case: Option<&Path>) -> Option<PathBuf> {
        let path = self.summary.clone()?;
        let Some(case) = case.and_then(Path::file_stem) else { return Some(path) };
        Some(path.with_extension(case).with_added_extension(path.extension().unwrap_or_default()))
    }

    /// The summary while there is no run to sum up.
    fn placeholder(&self, status: Status) -> RunSummary {
        RunSummary::new("", status, self.seed.unwrap_or_default())
    }

    fn note_no_run(&self, case: Option<&Path>, error: &str) {
        let summary = RunSummary { error: Some(error.to_owned()), ..self.placeholder(Status::Failed) };
        if let Some(Err(error)) = self.summary_file(case).map(|path| write_summary(&path, &summary)) {
            console::say(format_args!("error: {error}"));
        }
    }
}

fn write_summary(path: &Path, summary: &RunSummary) -> Result<(), String> {
    std::fs::write(path, summary::to_json(summary))
        .map_err(|error| format!("cannot write {}: {error}", path.display()))
}

/// The first signal drains the run. The second ends the process, and leaves what is in flight `unknown`.
fn watch_signals(control: Control) -> std::io::Result<()> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    tokio::spawn(async move {
        loop {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
            }
            if control.is_interrupted() {
                std::process::exit(Exit::Interrupted as i32);
            }
            control.interrupt();
            console::say("Stopping once the items in flight have settled. Interrupt again to quit now.");
        }
    });
    Ok(())
}
