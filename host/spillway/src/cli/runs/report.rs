//! `runs report`: a run as one HTML file.

use std::io::Write;
use std::path::PathBuf;

use clap::Args;
use spillway::store::Store;
use spillway::store::export::Output;
use spillway_report::Report;

use super::RunName;
use crate::cli::{Exit, Failure, console};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    run: RunName,
    /// The file to write, or `-` for standard output [default: the run's ID and .html]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// How many of each publisher's failures to show; with 0, the file holds no item's body
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u8).range(..=100))]
    samples: u8,
}

pub fn report(arguments: &Arguments, store: &Store) -> Result<Exit, Failure> {
    let run = arguments.run.open(store)?;
    let report = Report::of(&run, arguments.samples.into());
    let html = report.to_html();
    // The folder's name is the ID too, and can lead nowhere else.
    let after_run = || PathBuf::from(run.path().file_name().unwrap_or_default()).with_added_extension("html");
    let path = arguments.output.clone().unwrap_or_else(after_run);
    if path.as_os_str() == "-" {
        console::print(|out| out.write_all(html.as_bytes()))?;
    } else {
        let cannot = |error| format!("cannot write {}: {error}", path.display());
        let output = Output::create(&path).map_err(cannot).map_err(Failure::bad_input)?;
        let written = output.file().write_all(html.as_bytes()).and_then(|()| output.finish());
        written.map_err(cannot).map_err(Failure::failed)?;
        if arguments.output.is_none() {
            console::print(|out| writeln!(out, "{}", path.display()))?;
        }
    }
    report.gaps().iter().for_each(|gap| console::say(format_args!("error: {gap}")));
    Ok(if report.gaps().is_empty() { Exit::Done } else { Exit::Failed })
}
