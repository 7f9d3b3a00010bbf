//! `runs export`: the deliveries of a run, for other programs.

use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use spillway::SessionData;
use spillway::core::Outcome;
use spillway::store::export::{self, Output, Selection, Tally};
use spillway::store::{Run, Store};

use super::RunName;
use super::selection::{Filters, explain_gaps};
use super::terminal::Harmless;
use crate::cli::summary::line;
use crate::cli::{Exit, Failure};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    run: RunName,
    /// What to write [default: csv or parquet if FILE ends so, or else jsonl]
    #[arg(long, ignore_case = true)]
    format: Option<Format>,
    /// Write here, in place of standard output. For session-data it may be a folder
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    filters: Filters,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    /// A JSON object on each line
    #[value(alias = "ndjson")]
    Jsonl,
    /// Safe to open in a spreadsheet
    Csv,
    /// The store's columns, with their types
    Parquet,
    /// QaaS's SessionData: a JSON document for each session
    #[value(aliases = ["sessiondata", "session_data", "qaas"])]
    SessionData,
}

/// Nothing, if the reader left before the end.
type Written = Result<Option<Tally>, Failure>;

pub fn export(arguments: &Arguments, store: &Store) -> Result<Exit, Failure> {
    let run = arguments.run.open(store)?;
    let summary = run.summary();
    let mut selection = arguments.filters.select(&run, &summary)?;
    let path = arguments.output.as_deref().filter(|&path| path != "-");
    let format = arguments.format.or_else(|| Format::from_str(path?.extension()?.to_str()?, true).ok());
    let format = format.unwrap_or(Format::Jsonl);
    let rows = |as_rows| deliver(path, format, |out| export::write(run.rows()?, &selection, as_rows, out));
    let written = match format {
        Format::Jsonl => rows(export::Format::JsonLines),
        Format::Csv => rows(export::Format::Csv),
        #[cfg(feature = "parquet")]
        Format::Parquet => rows(export::Format::Parquet),
        #[cfg(not(feature = "parquet"))]
        Format::Parquet => Err(Failure::bad_input(
            "this build of Spillway has no Parquet; build it with `--features parquet`",
        )),
        Format::SessionData => {
            let written = session_data(&run, &selection, path);
            if selection.outcomes.is_empty() {
                selection.outcomes = Outcome::ALL.into_iter().filter(|it| it.is_success()).collect();
            }
            written
        }
    };
    written?.into_iter().for_each(|tally| explain_gaps(&summary, &selection, tally));
    Ok(Exit::Done)
}

fn session_data(run: &Run, selection: &Selection, path: Option<&Path>) -> Written {
    let sessions = SessionData::recorded(run, selection);
    let write = |session: &SessionData, path: Option<&Path>| {
        deliver(path, Format::SessionData, |out| session.write(run, out, true))
    };
    let is_folder = |path: &&Path| path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/");
    match (&sessions[..], path.filter(is_folder)) {
        ([], _) => Err(Failure::bad_input("the run has no session to export")),
        ([session], None) => write(session, path),
        (_, None) => {
            let names: Vec<_> = sessions.iter().map(|session| line(session.name())).collect();
            Err(Failure::bad_input(format_args!(
                "a SessionData document holds one session, and there are {}; choose with --session, or pass -o FOLDER/",
                names.join(", ")
            )))
        }
        (_, Some(folder)) => {
            SessionData::check_names(&sessions).map_err(|error| Failure::bad_input(line(&error.message)))?;
            std::fs::create_dir_all(folder).map_err(|error| cannot_create(folder, error))?;
            let mut total = Tally::default();
            for session in &sessions {
                total += write(session, Some(&folder.join(session.file_name())))?.unwrap_or_default();
            }
            Ok(Some(total))
        }
    }
}

/// Gives `write` the file, or else standard output.
fn deliver(
    path: Option<&Path>,
    format: Format,
    write: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<Tally>,
) -> Written {
    let output =
        path.map(|path| Output::create(path).map_err(|error| cannot_create(path, error))).transpose()?;
    let file = match &output {
        Some(output) => output.file().try_clone(),
        // Unlike `Stdout`, a `File` does not look for line ends in all that it writes.
        None => io::stdout().as_fd().try_clone_to_owned().map(File::from),
    };
    let mut file = file.map_err(Failure::failed)?;
    let written = match file.is_terminal() {
        true if format == Format::Parquet => {
            return Err(Failure::bad_input(
                "Parquet is not for a terminal; pass -o FILE, or redirect the output",
            ));
        }
        true => write(&mut Harmless(file)),
        false => write(&mut file),
    };
    match written.and_then(|tally| output.map_or(Ok(()), Output::finish).map(|()| tally)) {
        Ok(tally) => Ok(Some(tally)),
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(None),
        Err(error) => Err(match path {
            Some(path) => Failure::failed(format_args!("cannot export to {}: {error}", path.display())),
            None => Failure::failed(error),
        }),
    }
}

fn cannot_create(path: &Path, error: io::Error) -> Failure {
    Failure::bad_input(format_args!("cannot write {}: {error}", path.display()))
}
