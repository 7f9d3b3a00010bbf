//! Standard output for results; standard error for everything else, kept clear of the progress display.

use std::ffi::OsString;
use std::fmt::Display;
use std::io::{self, BufRead, BufReader, BufWriter, ErrorKind, IsTerminal, Write};
use std::process::{Command, ExitStatus};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

use clap::ValueEnum;
use indicatif::MultiProgress;
use serde::Serialize;
use spillway::config::Problems;
use tracing::{Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::FormatFields;
use tracing_subscriber::fmt::format::{DefaultFields, Writer};
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::prelude::*;

use super::{Exit, Failure};

pub static DISPLAY: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);
static IS_JSON: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum LogLevel {
    Verbose,
    Debug,
    #[value(alias = "info")]
    Information,
    Warning,
    Error,
    Fatal,
}

struct Stderr;

impl Write for Stderr {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // With standard error gone, the run must still go on and be recorded.
        let _ = DISPLAY.suspend(|| io::stderr().write_all(bytes));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct JsonLogs;

impl<S: Subscriber> Layer<S> for JsonLogs {
    fn on_event(&self, logged: &tracing::Event, _: Context<S>) {
        let mut message = String::new();
        let _ = DefaultFields::new().format_fields(Writer::new(&mut message), logged);
        event(*logged.metadata().level(), "log", &message, ());
    }
}

pub fn start_logging(level: LogLevel, format: LogFormat) {
    if format == LogFormat::Json {
        use_json();
    }
    let level = match level {
        LogLevel::Verbose => Level::TRACE,
        LogLevel::Debug => Level::DEBUG,
        LogLevel::Information => Level::INFO,
        LogLevel::Warning => Level::WARN,
        LogLevel::Error | LogLevel::Fatal => Level::ERROR,
    };
    let lines = tracing_subscriber::fmt::layer().with_writer(|| Stderr).with_target(false).without_time();
    let lines = if is_json() { JsonLogs.boxed() } else { lines.boxed() };
    // Client libraries log requests, credentials and all.
    tracing_subscriber::registry().with(lines).with(Targets::new().with_target("spillway", level)).init();
}

fn use_json() {
    IS_JSON.store(true, Ordering::Relaxed);
    std::panic::set_hook(Box::new(|panic| event(Level::ERROR, "log", &panic.to_string(), ())));
}

/// Whether each line of standard error is a JSON object.
pub fn is_json() -> bool {
    IS_JSON.load(Ordering::Relaxed)
}

/// Ends the process over a command line that did not parse, in the format that it seems to ask for.
pub fn refuse_usage(error: clap::Error, arguments: &[OsString]) -> ! {
    let asks_for_json = arguments.iter().any(|argument| argument == "--log-format=json")
        || arguments.windows(2).any(|pair| pair == ["--log-format", "json"]);
    if !(asks_for_json && error.use_stderr()) {
        error.exit()
    }
    use_json();
    say(error);
    std::process::exit(Exit::BadInput as i32)
}

/// Writes to standard error. Text that starts with `error: ` or `warning: ` has that level in JSON.
pub fn say(text: impl Display) {
    let text = text.to_string();
    if !is_json() {
        return write_line(&text);
    }
    let marked = |mark, level| Some((level, text.strip_prefix(mark)?));
    let marked = marked("error: ", Level::ERROR).or_else(|| marked("warning: ", Level::WARN));
    let (level, message) = marked.unwrap_or((Level::INFO, &text));
    event(level, "log", message, ());
}

/// Writes `message` to standard error. In JSON, the members of `facts` stand beside it.
pub fn event(level: Level, event: &str, message: &str, facts: impl Serialize) {
    #[derive(Serialize)]
    struct Line<'a, T> {
        time: String,
        level: &'a str,
        event: &'a str,
        message: &'a str,
        #[serde(flatten)]
        facts: T,
    }

    if !is_json() {
        return write_line(message);
    }
    let (time, level) = (format!("{:.3}", jiff::Timestamp::now()), &level.as_str().to_lowercase());
    let line = Line { time, level, event, message: message.trim_end(), facts };
    write_line(&serde_json::to_string(&line).expect("facts are a struct of plain data"));
}

fn write_line(text: &str) {
    let _ = Stderr.write(format!("{}\n", text.trim_end()).as_bytes());
}

/// Runs another program, with all its output on standard error.
pub fn relay(mut command: Command) -> io::Result<ExitStatus> {
    if !is_json() {
        return command.stdout(io::stderr()).status();
    }
    let (reader, writer) = io::pipe()?;
    let mut child = command.stdout(writer.try_clone()?).stderr(writer).spawn()?;
    // It holds the pipe open.
    drop(command);
    let lines = BufReader::new(reader).split(b'\n').map_while(Result::ok);
    lines.for_each(|line| say(String::from_utf8_lossy(&line)));
    child.wait()
}

/// Shows a file's problems, if it has any.
pub fn warn(problems: &Problems) {
    if !problems.is_empty() {
        let level = if problems.has_errors() { Level::ERROR } else { Level::WARN };
        event(level, "problems", &problems.render(has_color()), ());
    }
}

fn has_color() -> bool {
    !is_json()
        && io::stderr().is_terminal()
        && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// Writes to standard output. A reader that leaves early is no error.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(Failure::failed(error)),
        _ => Ok(()),
    }
}
