//! `run` and `act`.

use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use clap::{Args, ValueEnum};
use jiff::Timestamp;
use spillway::core::resume::Unknown;
use spillway::core::stage::Shard;
use spillway::store::Store;
use spillway::{Control, DEFAULT_STORE, Resume, RunSummary, Runner, Status, Storages};
use tokio::signal::unix::{SignalKind, signal};

use super::input::{Case, Input};
use super::progress::Progress;
use super::watch::{Results, Watch};
use super::{Exit, Failure, block_on, console, units};

/// Where Kubernetes puts a pod's place in an Indexed Job.
const INDEX_VARIABLE: &str = "JOB_COMPLETION_INDEX";
const SHARDS: &str = "Shards";

#[derive(Args)]
pub struct Arguments {
    /// The same seed gives the same items [default: random; 0 for a shard]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The folder of recorded runs
    #[arg(long, value_name = "DIR", default_value = DEFAULT_STORE)]
    store: PathBuf,
    /// Hold the record to this size, such as 2GB, by dropping the rows of the oldest successes
    #[arg(long, value_name = "SIZE", value_parser = units::bytes)]
    store_max_bytes: Option<u64>,
    /// Go on with a run: its ID, `last`, or `auto` for the newest of this plan if there is one
    #[arg(long, value_name = "RUN")]
    resume: Option<String>,
    /// What a resume does with items that may or may not have arrived
    #[arg(long, requires = "resume", default_value = "resend")]
    unknown: OnUnknown,
    #[command(flatten)]
    watch: Watch,
    /// Send the items whose index is I modulo N. With N alone, I is $JOB_COMPLETION_INDEX
    #[arg(long, visible_alias = "shards", value_name = "[I/]N", value_parser = shard, help_heading = SHARDS)]
    shard: Option<Shard>,
    /// Start at this time, such as 2030-01-31T12:00:00Z
    #[arg(long, value_name = "TIME", help_heading = SHARDS)]
    start_at: Option<Timestamp>,
    #[command(flatten)]
    input: Input,
}

#[derive(Clone, Copy, ValueEnum)]
enum OnUnknown {
    /// Nothing is missing afterwards, and some may arrive twice
    Resend,
    /// Nothing arrives twice, and some may be missing
    Skip,
}

fn shard(text: &str) -> Result<Shard, String> {
    let count = text.strip_prefix('/').unwrap_or(text);
    let text = match (count.parse::<u32>(), std::env::var(INDEX_VARIABLE)) {
        (Err(_), _) => text.to_owned(),
        (Ok(_), Ok(index)) => format!("{index}/{count}"),
        (Ok(_), Err(_)) => {
            return Err(format!("give the index too, as in 0/{count}, or set {INDEX_VARIABLE}"));
        }
    };
    text.parse().map_err(|error| format!("{error}"))
}

pub fn run(arguments: &Arguments, writes_storages: bool) -> Result<Exit, Failure> {
    let control = Control::default();
    let cases = arguments.input.load(writes_storages).and_then(|cases| match arguments.resume() {
        Some(Resume::Run(_)) if cases.len() > 1 => {
            Err(Failure::bad_input("each case is a run of its own; name one with -n, or use `--resume auto`"))
        }
        _ => Ok(cases),
    });
    let cases = arguments.watch.start(cases, arguments.seed, &control)?;
    block_on(async {
        watch_signals(control.clone())?;
        let mut exit = Exit::Done;
        for (case, results) in cases {
            if exit != Exit::Interrupted {
                exit = exit.max(run_case(arguments, case, &results, &control).await?);
            }
        }
        Ok(exit)
    })
}

async fn run_case(
    arguments: &Arguments,
    mut case: Case,
    results: &Results,
    control: &Control,
) -> Result<Exit, Failure> {
    case.announce();
    let (progress, storages) = (Progress::new(&case.file.sessions), std::mem::take(&mut case.file.storages));
    let runner = arguments.apply_to(case.file.into_runner());
    let summary = carry_out(runner, progress, results, control).await?;
    let store = Store::at(&arguments.store);
    let stored = tokio::task::spawn_blocking(move || write_storages(&storages, &store, summary));
    let summary = stored.await.map_err(Failure::failed)?;
    let exit = conclude(&summary, results);
    // In JSON the summary is the last line, and names the run.
    let run = Store::at(&arguments.store).open(&summary.run).ok().filter(|_| !console::is_json());
    run.and_then(|run| super::summary::how_to_resume(&run, &summary)).into_iter().for_each(console::say);
    exit
}

/// Runs to the end, showing progress. If there is no run, `results` are told why.
pub async fn carry_out(
    runner: Runner,
    progress: Progress,
    results: &Results,
    control: &Control,
) -> Result<RunSummary, Failure> {
    results.begin()?;
    let run = async {
        let checked = runner.control(control.clone()).check().await.map_err(Failure::bad_input)?;
        match checked.resumes() {
            Some(run) if checked.is_done() => {
                console::say(format_args!("Run {run} has nothing left to send."))
            }
            Some(run) => console::say(format_args!("Resuming run {run}.")),
            None => {}
        }
        tokio::select! {
            ended = checked.run() => ended.map_err(Failure::failed),
            never = progress.show(control) => match never {},
        }
    };
    run.await.inspect_err(|failure| results.no_run(failure))
}

/// Shows and writes the summary, and gives the exit code that follows from it.
pub fn conclude(summary: &RunSummary, results: &Results) -> Result<Exit, Failure> {
    results.end(summary)?;
    Ok(match summary.status {
        Status::Succeeded => Exit::Done,
        Status::Interrupted => Exit::Interrupted,
        _ => Exit::Failed,
    })
}

/// A storage that cannot be written fails the run, in the record too.
fn write_storages(storages: &Storages, store: &Store, mut summary: RunSummary) -> RunSummary {
    if let Err(error) = storages.write(store, &summary.run) {
        if let Err(error) = store.open(&summary.run).and_then(|run| run.fail(&error.to_string())) {
            console::say(format_args!("warning: {error}"));
        }
        summary.error =
            Some(summary.error.map_or(error.to_string(), |earlier| format!("{earlier}; {error}")));
        if summary.status == Status::Succeeded {
            summary.status = Status::Failed;
        }
    }
    summary
}

impl Arguments {
    fn resume(&self) -> Option<Resume> {
        self.resume.clone().map(|name| if name == "auto" { Resume::Auto } else { Resume::Run(name) })
    }

    fn apply_to(&self, runner: Runner) -> Runner {
        let unknown = match self.unknown {
            OnUnknown::Resend => Unknown::Resend,
            OnUnknown::Skip => Unknown::Skip,
        };
        let mut runner = runner.store(&self.store);
        runner = self.seed.into_iter().fold(runner, Runner::seed);
        runner = self.shard.into_iter().fold(runner, Runner::shard);
        runner = self.store_max_bytes.into_iter().fold(runner, Runner::store_max_bytes);
        runner = self.resume().into_iter().fold(runner, |runner, run| runner.resume(run, unknown));
        let Some(time) = self.start_at else { return runner };
        match Duration::try_from(time.duration_since(Timestamp::now())) {
            Ok(wait) => {
                console::say(format_args!("Starting at {time}, in {}.", units::seconds(wait.as_secs_f64())))
            }
            Err(_) => console::say(format_args!("warning: {time} has passed, so the run starts now")),
        }
        runner.start_at(SystemTime::UNIX_EPOCH + time.as_duration().try_into().unwrap_or(Duration::ZERO))
    }
}

/// The first signal drains the run. The second ends the process, and leaves what is in flight `unknown`.
pub fn watch_signals(control: Control) -> Result<(), Failure> {
    /// `timeout` signals the process and then its group. A repeat as soon as this is the same request.
    const ECHO: Duration = Duration::from_millis(100);
    let listen = |kind| signal(kind).map_err(Failure::failed);
    let (mut interrupt, mut terminate) = (listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?);
    let mut next = async move || {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    };
    tokio::spawn(async move {
        next().await;
        control.interrupt();
        let first = Instant::now();
        console::say("Stopping once the items in flight have settled. Interrupt again to quit now.");
        next().await;
        while first.elapsed() < ECHO {
            next().await;
        }
        std::process::exit(Exit::Interrupted as i32);
    });
    Ok(())
}
