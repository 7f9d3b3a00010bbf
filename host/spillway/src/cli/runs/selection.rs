//! The options that choose some of a run's rows.

use std::time::Duration;

use clap::Args;
use indicatif::HumanCount;
use jiff::Timestamp;
use spillway::core::{Counts, Outcome, text};
use spillway::store::Run;
use spillway::store::export::{Selection, Tally};
use spillway::{PublisherSummary, RunSummary, Status};

use crate::cli::summary::line;
use crate::cli::{Failure, console, units};

const HEADING: &str = "Filters";

#[derive(Args)]
pub struct Filters {
    /// Only this session; may be repeated
    #[arg(long, value_name = "NAME", help_heading = HEADING)]
    session: Vec<String>,
    /// Only this publisher, as NAME or SESSION/NAME; may be repeated
    #[arg(long, value_name = "NAME", help_heading = HEADING)]
    publisher: Vec<String>,
    /// Only this target; may be repeated
    #[arg(long, value_name = "NAME", help_heading = HEADING)]
    target: Vec<String>,
    /// Only these outcomes, as in failed,unknown
    #[arg(long, value_delimiter = ',', value_parser = outcome, help_heading = HEADING)]
    outcome: Vec<Outcome>,
    /// Only what settled then or later: RFC 3339, or a duration from the run's start, such as 90s
    #[arg(long, value_name = "TIME", value_parser = moment, help_heading = HEADING)]
    since: Option<Moment>,
    /// Only what settled before then
    #[arg(long, value_name = "TIME", value_parser = moment, help_heading = HEADING)]
    until: Option<Moment>,
}

#[derive(Clone, Copy)]
enum Moment {
    At(Timestamp),
    AfterStart(Duration),
}

fn moment(text: &str) -> Result<Moment, &'static str> {
    let moment =
        text.parse().ok().map(Moment::At).or_else(|| units::duration(text).ok().map(Moment::AfterStart));
    moment.ok_or("write a time with its offset, such as 2030-01-31T12:00:00Z, or a duration such as 90s")
}

/// The outcomes that have rows.
fn recorded_outcomes() -> impl Iterator<Item = Outcome> {
    Outcome::ALL.into_iter().filter(|&outcome| outcome != Outcome::Filtered)
}

/// Reads the name of an outcome that has rows.
pub fn outcome(name: &str) -> Result<Outcome, String> {
    if name.eq_ignore_ascii_case(Outcome::Filtered.name()) {
        return Err("filtered items are counted, and have no rows".to_owned());
    }
    let found = recorded_outcomes().find(|outcome| outcome.name().eq_ignore_ascii_case(name));
    found.ok_or_else(|| text::suggest(name, recorded_outcomes().map(Outcome::name)))
}

impl Filters {
    /// A name that fits nothing is an error. Each is looked for among what the ones before it have left.
    pub fn select(&self, run: &Run, summary: &RunSummary) -> Result<Selection, Failure> {
        let mut publishers: Vec<_> = summary.publishers.iter().collect();
        narrow(&mut publishers, "session", &self.session, |it| vec![it.session.clone()])?;
        let both_names = |it: &PublisherSummary| vec![it.name.clone(), format!("{}/{}", it.session, it.name)];
        narrow(&mut publishers, "publisher", &self.publisher, both_names)?;
        narrow(&mut publishers, "target", &self.target, |it| {
            targets(it).into_iter().map(|(name, _)| name.to_owned()).collect()
        })?;
        if publishers.len() == summary.publishers.len() {
            publishers.clear();
        }
        let [since, until] = [self.since, self.until].map(|moment| {
            Some(match moment? {
                Moment::At(time) => time,
                Moment::AfterStart(length) => run.started().checked_add(length).unwrap_or(Timestamp::MAX),
            })
        });
        if let Some((since, until)) = since.zip(until).filter(|(since, until)| since >= until) {
            return Err(Failure::bad_input(format_args!(
                "--since ({since}) is not before --until ({until})"
            )));
        }
        Ok(Selection {
            publishers: publishers.iter().map(|it| (it.session.clone(), it.name.clone())).collect(),
            targets: self.target.clone(),
            outcomes: self.outcome.clone(),
            since,
            until,
        })
    }
}

/// Keeps the publishers that have one of the `wanted` names, if any is wanted.
fn narrow(
    publishers: &mut Vec<&PublisherSummary>,
    what: &str,
    wanted: &[String],
    names: impl Fn(&PublisherSummary) -> Vec<String>,
) -> Result<(), Failure> {
    let known: std::collections::BTreeSet<_> = publishers.iter().flat_map(|it| names(it)).collect();
    if let Some(wrong) = wanted.iter().find(|name| !known.contains(*name)) {
        let help = text::suggest(wrong, known.iter().map(String::as_str));
        return Err(Failure::bad_input(line(&format!("there is no {what} `{wrong}`; {help}"))));
    }
    publishers.retain(|it| wanted.is_empty() || names(it).iter().any(|name| wanted.contains(name)));
    Ok(())
}

/// A publisher with a sender is its own target.
fn targets(publisher: &PublisherSummary) -> Vec<(&str, Counts)> {
    match &publisher.targets[..] {
        [] => vec![(&publisher.name, publisher.outcomes)],
        targets => targets.iter().map(|target| (&*target.name, target.outcomes)).collect(),
    }
}

/// Says why an export holds less than the run's totals would lead one to expect.
pub fn explain_gaps(summary: &RunSummary, selection: &Selection, tally: Tally) {
    let publishers = summary.publishers.iter().filter(|it| selection.has_publisher(&it.session, &it.name));
    let chosen = publishers.flat_map(targets).filter(|(name, _)| selection.has_target(name));
    let counts: Counts = chosen.map(|(_, counts)| counts).sum();
    let counted: u64 =
        recorded_outcomes().filter(|&it| selection.has_outcome(it)).map(|it| counts.of(it)).sum();
    if summary.status == Status::Running {
        console::say("warning: the run is still going; these are the deliveries recorded so far");
    } else if !selection.has_period() && counted > tally.selected {
        let missing = HumanCount(counted - tally.selected);
        console::say(format_args!(
            "warning: {missing} of the deliveries have no row, because of `SaveData: false` or --store-max-bytes"
        ));
    }
    if tally.timeless > 0 {
        let timeless = HumanCount(tally.timeless);
        console::say(format_args!(
            "warning: left out {timeless} of the deliveries, whose time is not recorded"
        ));
    }
}
