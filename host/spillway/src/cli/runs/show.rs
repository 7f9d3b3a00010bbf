//! `runs show`: how a run went. It reads no rows, so it answers at once.

use std::io::{self, IsTerminal};

use clap::Args;
use indicatif::HumanCount;
use jiff::Timestamp;
use spillway::core::summary::{ErrorGroup, Gate, Latency};
use spillway::core::{Counts, Outcome};
use spillway::store::{Run, Store};
use spillway::{PublisherSummary, RunSummary, Status};

use super::RunName;
use super::terminal::Harmless;
use crate::cli::summary::{self, line, rate};
use crate::cli::{Exit, Failure, console, units};

const LABEL_WIDTH: usize = 12;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    run: RunName,
    /// Print what `run --summary` writes
    #[arg(long)]
    json: bool,
}

pub fn show(arguments: &Arguments, store: &Store) -> Result<Exit, Failure> {
    let run = arguments.run.open(store)?;
    let summary = run.summary();
    let text = if arguments.json { summary::to_json(&summary) } else { describe(&run, &summary) };
    console::print(|out| match io::stdout().is_terminal() {
        true => io::Write::write_all(&mut Harmless(out), text.as_bytes()),
        false => out.write_all(text.as_bytes()),
    })?;
    Ok(Exit::Done)
}

fn describe(run: &Run, summary: &RunSummary) -> String {
    let mut sections = vec![of_run(run, summary).0];
    sections.extend(summary.publishers.iter().map(|publisher| of_publisher(publisher).0));
    let resume = summary::how_to_resume(run, summary);
    let notes: String = summary::footnotes(summary).chain(resume).map(|note| note + "\n").collect();
    sections.extend((!notes.is_empty()).then_some(notes));
    sections.join("\n")
}

/// A heading, and labelled facts under it.
struct Section(String);

impl Section {
    /// A line for each fact. The label stands before the first.
    fn add(&mut self, mut label: &str, facts: impl IntoIterator<Item = String>) {
        for fact in facts {
            self.0 += &format!("  {:LABEL_WIDTH$}{fact}\n", std::mem::take(&mut label));
        }
    }
}

fn of_run(run: &Run, summary: &RunSummary) -> Section {
    let mut section = Section(format!("Run {} {}\n", line(run.id()), summary.status.name()));
    section.add("file", run.file().map(line));
    section.add("replay of", run.replay_of().map(line));
    section.add("started", [format!("{:.0}", run.started())]);
    section.add("duration", duration(run, summary));
    section.add("seed", [summary.seed.to_string()]);
    section.add("shard", summary.shard.map(|shard| shard.to_string()));
    section.add("merged", run.merged_from().map(|(id, shard)| format!("{shard} from run {}", line(id))));
    section.add("resumes", (summary.resumes > 0).then(|| summary.resumes.to_string()));
    section.add(
        "on disk",
        [format!("{} in {}", units::size(run.bytes_on_disk()), line(&run.path().to_string_lossy()))],
    );
    if summary.publishers.len() > 1 {
        section.add("totals", [counts(summary.publishers.iter().map(|publisher| publisher.outcomes).sum())]);
    }
    section
}

fn duration(run: &Run, summary: &RunSummary) -> Option<String> {
    let until = |end: Timestamp| units::seconds(end.duration_since(run.started()).as_secs_f64());
    Some(match run.ended() {
        Some(end) if summary.resumes > 0 => format!("{}, with the pauses before resumes", until(end)),
        Some(end) => until(end),
        None if summary.status == Status::Running => format!("{} so far", until(Timestamp::now())),
        None => {
            let longest = summary.publishers.iter().map(|publisher| publisher.seconds).reduce(f64::max)?;
            format!("at least {}", units::seconds(longest))
        }
    })
}

fn of_publisher(publisher: &PublisherSummary) -> Section {
    let mut section =
        Section(format!("Publisher {} {}\n", summary::name(publisher), publisher.status.name()));
    section.add("ended by", (!publisher.stop_reason.is_empty()).then(|| line(&publisher.stop_reason)));
    section.add("error", publisher.error.iter().map(|error| summary::paragraph(error, LABEL_WIDTH + 2)));
    if publisher.status == Status::Skipped && publisher.admitted == 0 {
        return section;
    }
    section.add("outcomes", [counts(publisher.outcomes)]);
    let targets = publisher.targets.iter();
    section.add("targets", targets.map(|it| format!("{}: {}", line(&it.name), counts(it.outcomes))));
    section.add("items", [items(publisher)]);
    section.add("rate", rates(publisher));
    section.add("latency", publisher.latency_ms.map(latency));
    section.add("delivery", summary::doubts(publisher));
    section.add("gates", publisher.gates.iter().map(gate));
    section.add("figures", summary::figures(publisher));
    section.add("errors", publisher.errors.iter().flat_map(errors));
    section
}

/// Each count that is not zero, with its name.
fn listed<'a>(counts: impl IntoIterator<Item = (u64, &'a str)>) -> Vec<String> {
    let seen = counts.into_iter().filter(|(count, _)| *count > 0);
    seen.map(|(count, name)| format!("{} {name}", HumanCount(count))).collect()
}

fn counts(counts: Counts) -> String {
    match listed(Outcome::ALL.map(|outcome| (counts.of(outcome), outcome.name()))) {
        seen if seen.is_empty() => "none".to_owned(),
        seen => seen.join(", "),
    }
}

fn items(publisher: &PublisherSummary) -> String {
    let size = (publisher.bytes > 0).then(|| format!(" ({})", units::size(publisher.bytes)));
    let admitted = format!("{} admitted{}", HumanCount(publisher.admitted), size.unwrap_or_default());
    let others = listed([(publisher.retries, "retries"), (publisher.dead_letters, "dead letters")]);
    [vec![admitted], others].concat().join(", ")
}

fn rates(publisher: &PublisherSummary) -> Option<String> {
    let mut facts =
        Vec::from_iter(publisher.asked_per_second.map(|asked| format!("{}/s asked", rate(asked))));
    facts.push(format!(
        "{}/s achieved over {}",
        rate(publisher.items_per_second),
        units::seconds(publisher.seconds)
    ));
    if publisher.bytes_per_second >= 1.0 {
        facts.push(format!("{}/s", units::size(publisher.bytes_per_second as u64)));
    }
    facts.extend(listed([(publisher.missed, "slots missed")]));
    (publisher.seconds > 0.0).then(|| facts.join(", "))
}

fn latency(Latency { p50, p90, p99, p999, max }: Latency) -> String {
    format!("p50 {p50:.2}, p90 {p90:.2}, p99 {p99:.2}, p99.9 {p999:.2}, max {max:.2} ms from the due time")
}

fn gate(gate: &Gate) -> String {
    match &gate.failure {
        Some(failure) => format!("{} failed: {}", line(&gate.policy), line(failure)),
        None => format!("{} passed", line(&gate.policy)),
    }
}

fn errors(group: &ErrorGroup) -> Vec<String> {
    let heading = |why| format!("{} {}: {}", HumanCount(group.count), group.outcome.name(), line(why));
    match summary::is_varied(group) {
        true => vec![heading(&group.cause), format!("  such as: {}", line(&group.example))],
        false => vec![heading(&group.example)],
    }
}
