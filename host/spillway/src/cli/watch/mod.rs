//! How other programs follow a run: metrics while it goes on, and files that say how it went.

mod exposition;
mod junit;
mod server;

use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::value::RawValue;
use spillway::core::json::JsonText;
use spillway::{Control, Outline, PublisherSummary, RunSummary, Status};
use spillway_report::Plan;
use tracing::Level;

use super::input::Case;
use super::{Failure, console, summary};

#[derive(Args)]
pub struct Watch {
    /// Write the summary as JSON, also after a failure
    #[arg(long, value_name = "FILE")]
    summary: Option<PathBuf>,
    /// Write JUnit XML with a case for each publisher and gate, also after a failure
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Serve Prometheus metrics at HOST:PORT, or at a PORT on loopback
    #[arg(long, value_name = "ADDR")]
    metrics: Option<String>,
}

/// The files that say how one case went.
pub struct Results {
    summary: Option<PathBuf>,
    junit: Option<PathBuf>,
    case: Option<PathBuf>,
    plan: Plan,
    seed: u64,
}

impl Watch {
    /// Starts the metrics, and gives each case its results. Those are written at once, as `skipped`: a path
    /// that cannot be written is found out now, and an earlier run's file cannot pass for this one's.
    pub fn start(
        &self,
        cases: Result<Vec<Case>, Failure>,
        seed: Option<u64>,
        control: &Control,
    ) -> Result<Vec<(Case, Results)>, Failure> {
        let cases = cases.inspect_err(|failure| self.results(None, None, seed).no_run(failure))?;
        let with_results = |case: Case| {
            let results = self.results(case.name.as_deref(), Some(&case.file.outline), seed);
            (case, results)
        };
        let cases: Vec<_> = cases.into_iter().map(with_results).collect();
        let start = || {
            cases.iter().try_for_each(|(_, results)| results.note(Status::Skipped))?;
            self.metrics.iter().try_for_each(|address| server::start(address, control.clone()))
        };
        start().inspect_err(|failure| cases.iter().for_each(|(_, results)| results.no_run(failure)))?;
        Ok(cases)
    }

    /// The same for one run whose plan is still to be made.
    pub fn start_one(&self, control: &Control) -> Result<Results, Failure> {
        let results = self.results(None, None, None);
        let serve = || self.metrics.iter().try_for_each(|address| server::start(address, control.clone()));
        results
            .note(Status::Skipped)
            .and_then(|()| serve())
            .inspect_err(|failure| results.no_run(failure))?;
        Ok(results)
    }

    fn results(&self, case: Option<&Path>, outline: Option<&Outline>, seed: Option<u64>) -> Results {
        // `summary.json` becomes `summary.CASE.json`.
        let own = |path: &PathBuf| match case.and_then(Path::file_stem) {
            Some(case) => {
                path.with_extension(case).with_added_extension(path.extension().unwrap_or_default())
            }
            None => path.clone(),
        };
        let plan = outline.filter(|_| self.junit.is_some()).and_then(|outline| JsonText::of(outline).ok());
        Results {
            summary: self.summary.as_ref().map(own),
            junit: self.junit.as_ref().map(own),
            case: case.map(Path::to_owned),
            plan: plan.as_ref().map(Plan::read).unwrap_or_default(),
            seed: seed.unwrap_or_default(),
        }
    }
}

impl Results {
    /// Says that the run is under way. This is what stays if the process is killed.
    pub fn begin(&self) -> Result<(), Failure> {
        self.note(Status::Running)
    }

    /// Says why there was no run.
    pub fn no_run(&self, failure: &Failure) {
        let error = Some(failure.message.clone());
        let summary = RunSummary { error, ..RunSummary::new("", Status::Failed, self.seed) };
        if let Err(error) = self.write(&summary, &failure.detail)
            && error != failure.message
        {
            console::say(format_args!("error: {error}"));
        }
    }

    /// Shows how the run went, and writes it.
    pub fn end(&self, summary: &RunSummary) -> Result<(), Failure> {
        #[derive(serde::Serialize)]
        struct Facts<'a> {
            case: Option<String>,
            summary: &'a RawValue,
        }

        if console::is_json() {
            let json = summary::to_json(summary);
            let facts = Facts {
                case: self.case.as_ref().map(|case| case.display().to_string()),
                summary: serde_json::from_str(&json).expect("a summary is JSON"),
            };
            let level = if summary.status == Status::Succeeded { Level::INFO } else { Level::ERROR };
            console::event(
                level,
                "summary",
                &format!("Run {} {}", summary.run, summary.status.name()),
                facts,
            );
        } else {
            console::say(summary::render(summary));
        }
        self.write(summary, "").map_err(Failure::failed)
    }

    fn note(&self, status: Status) -> Result<(), Failure> {
        self.write(&RunSummary::new("", status, self.seed), "").map_err(Failure::bad_input)
    }

    /// One file that cannot be written does not keep the other from it.
    fn write(&self, summary: &RunSummary, detail: &str) -> Result<(), String> {
        let write = |path: &Option<PathBuf>, content: &dyn Fn() -> Vec<u8>| {
            path.iter().try_for_each(|path| {
                std::fs::write(path, content())
                    .map_err(|error| format!("cannot write {}: {error}", path.display()))
            })
        };
        let as_json = write(&self.summary, &|| summary::to_json(summary).into_bytes());
        let as_junit = write(&self.junit, &|| {
            junit::render(&self.with_planned(summary), &self.plan, self.case.as_deref(), detail)
        });
        as_json.and(as_junit)
    }

    /// Without a run, the publishers are those of the plan.
    fn with_planned(&self, summary: &RunSummary) -> RunSummary {
        let mut summary = summary.clone();
        if summary.publishers.is_empty() {
            let reason =
                if summary.status == Status::Running { "it has not ended" } else { "it never started" };
            let unrun = |(session, name)| PublisherSummary::new(session, name, Status::Skipped, reason);
            summary.publishers = self.plan.publishers().map(unrun).collect();
        }
        summary
    }
}
