//! Reads the command line, and does what it says.

mod check;
mod completions;
mod console;
mod init;
mod input;
mod k8s;
mod plugin;
mod preview;
mod progress;
mod qaas_words;
mod record_size;
mod run;
mod runs;
mod schema;
mod state;
mod summary;
mod units;
mod watch;

use std::ffi::OsString;
use std::path::Path;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, Subcommand};

use self::console::{LogFormat, LogLevel};

/// Publishes data to brokers, databases and stores under a policy chain, and records what became of each item.
#[derive(Parser)]
#[command(name = "spillway", version, after_help = EXIT_CODES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// The least severe log messages to show
    #[arg(
        short,
        long,
        global = true,
        value_name = "LEVEL",
        ignore_case = true,
        default_value = "information"
    )]
    logger_level: LogLevel,
    /// With `json`, each line of standard error is one JSON object
    #[arg(long, global = true, value_name = "FORMAT", default_value = "text")]
    log_format: LogFormat,
}

const EXIT_CODES: &str =
    "Exit codes: 0 done, 1 the run failed, 2 bad file or usage (nothing was sent), 130 interrupted.";

#[derive(Subcommand)]
enum Command {
    /// Write a first session file, which needs no server
    Init(init::Arguments),
    /// Run a session file
    Run(run::Arguments),
    /// Run a session file, as QaaS's `act` does
    Act(run::Arguments),
    /// Validate a session file and print its plan
    Check(check::Arguments),
    /// Show the first items as they would be sent, connecting to nothing
    Preview(preview::Arguments),
    /// Print a session file with its layers and placeholders resolved, and secrets masked
    Template(input::Input),
    /// Look at recorded runs
    Runs(runs::Arguments),
    /// Print a Kubernetes Job that runs a session file as shards
    K8s(Box<k8s::Arguments>),
    /// Show or reset what a change source keeps between runs
    State(state::Arguments),
    /// Write, build and try plugins
    Plugin(plugin::Arguments),
    /// Print the JSON Schema of a session file, for editors
    Schema(schema::Arguments),
    /// Print a script that makes a shell complete commands and options
    Completions(completions::Arguments),
}

/// The process's exit code. Of several, the greatest stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    BadInput = 2,
    Interrupted = 130,
}

/// Why a command could not do its work.
pub struct Failure {
    exit: Exit,
    message: String,
    /// What was shown before the message, for a file that has to stand alone.
    detail: String,
}

impl Failure {
    pub fn bad_input(message: impl ToString) -> Self {
        Self { exit: Exit::BadInput, message: message.to_string(), detail: String::new() }
    }

    pub fn failed(message: impl ToString) -> Self {
        Self { exit: Exit::Failed, message: message.to_string(), detail: String::new() }
    }
}

pub fn main() -> Exit {
    let typed = with_default_command(std::env::args_os().collect());
    let (words, unused) = qaas_words::translate(&typed).unwrap_or_else(|reason| {
        console::refuse_usage(clap::Error::raw(ErrorKind::InvalidValue, reason + "\n"), &typed)
    });
    let arguments =
        Arguments::try_parse_from(&words).unwrap_or_else(|error| console::refuse_usage(error, &words));
    console::start_logging(arguments.logger_level, arguments.log_format);
    unused.iter().for_each(|flag| console::say(format_args!("warning: `{flag}` has no effect here")));
    let result = match arguments.command {
        Command::Init(arguments) => init::init(&arguments),
        Command::Run(arguments) => run::run(&arguments, false),
        Command::Act(arguments) => run::run(&arguments, true),
        Command::Check(arguments) => check::check(&arguments),
        Command::Preview(arguments) => preview::preview(&arguments),
        Command::Template(input) => check::print_resolved(&input),
        Command::Runs(arguments) => runs::runs(&arguments),
        Command::K8s(arguments) => k8s::k8s(&arguments),
        Command::State(arguments) => state::state(&arguments),
        Command::Plugin(arguments) => plugin::plugin(&arguments),
        Command::Schema(arguments) => schema::schema(&arguments),
        Command::Completions(arguments) => completions::completions(&arguments),
    };
    result.unwrap_or_else(|Failure { exit, message, .. }| {
        console::say(format_args!("error: {message}"));
        exit
    })
}

/// A first argument that looks like a path is a file to run.
fn with_default_command(mut arguments: Vec<OsString>) -> Vec<OsString> {
    let is_file = |first: &OsString| {
        !first.as_encoded_bytes().starts_with(b"-")
            && Path::new(first).extension().is_some()
            && Arguments::command().find_subcommand(first).is_none()
    };
    if arguments.get(1).is_some_and(is_file) {
        arguments.insert(1, "run".into());
    }
    arguments
}

/// `word` as it is typed in a shell.
fn for_shell(word: &str) -> String {
    shlex::Quoter::new().allow_nul(true).quote(word).expect("only a NUL is refused").into_owned()
}

/// Runs `work` to its end, and does not wait for a thread that is still blocked on a pipe.
fn block_on<T>(work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    let runtime = tokio::runtime::Runtime::new().map_err(Failure::failed)?;
    let result = runtime.block_on(work);
    runtime.shutdown_background();
    result
}
