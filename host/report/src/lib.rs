//! A recorded run as one HTML page, with no script in it and nothing to fetch.
//!
//! `maud` escapes whatever the page quotes, and `plotters` draws its charts as SVG.

mod chart;
mod course;
mod extent;
mod page;
mod plan;
mod samples;
mod span;
#[cfg(test)]
mod tests;
mod words;

use std::collections::HashMap;

use jiff::Timestamp;
use spillway_core::summary::RunSummary;
use spillway_store::Run;

use self::course::{Course, Name};
pub use self::plan::Plan;
use self::samples::Sample;

/// What the page says of a run.
pub struct Report {
    summary: RunSummary,
    plan: Plan,
    file: Option<String>,
    replay_of: Option<String>,
    is_merged: bool,
    started: Timestamp,
    ended: Option<Timestamp>,
    courses: HashMap<Name, Course>,
    samples: HashMap<Name, Vec<Sample>>,
    gaps: Vec<String>,
}

impl Report {
    /// Reads the summary and the timeline, and rows only until each publisher has `samples` of its failures.
    pub fn of(run: &Run, samples: usize) -> Self {
        let summary = run.summary();
        let (courses, timeline_error) = course::read(|| run.timeline());
        let (samples, rows_error) = samples::read(run, &summary.publishers, samples);
        let gaps = [
            timeline_error.map(|error| format!("the charts end early: {error}")),
            rows_error.map(|error| format!("sample failures are missing: {error}")),
        ];
        Self {
            summary,
            plan: Plan::read(run.plan()),
            file: run.file().map(str::to_owned),
            replay_of: run.replay_of().map(str::to_owned),
            is_merged: run.is_merged(),
            started: run.started(),
            ended: run.ended(),
            courses,
            samples,
            gaps: gaps.into_iter().flatten().collect(),
        }
    }

    /// What is left out because the record is damaged. The page says so too.
    pub fn gaps(&self) -> &[String] {
        &self.gaps
    }

    /// The page.
    pub fn to_html(&self) -> String {
        page::render(self).into_string()
    }
}
