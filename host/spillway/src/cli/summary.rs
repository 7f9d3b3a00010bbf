//! A run's summary, for people and as JSON.

use comfy_table::{CellAlignment, Table, presets};
use indicatif::HumanCount;
use spillway::core::resume::{Past, Unknown};
use spillway::core::summary::ErrorGroup;
use spillway::core::{Counts, Outcome, text};
use spillway::store::Run;
use spillway::{PublisherSummary, RunSummary, Status};

const TOP_CAUSES: usize = 3;
const MAX_LINE_CHARS: usize = 300;

/// A heading, and how to fill its cell. A column with nothing in any cell is left out.
type Column<'a> = (&'a str, Box<dyn Fn(&PublisherSummary) -> Option<String> + 'a>);

pub fn to_json(summary: &RunSummary) -> String {
    serde_json::to_string(summary).expect("a summary is plain data") + "\n"
}

/// What `run` prints at its end.
pub fn render(summary: &RunSummary) -> String {
    let shard = summary.shard.map(|shard| format!(", shard {shard}")).unwrap_or_default();
    let status = summary.status.name();
    let mut lines = vec![format!("Run {} {status} (seed {}{shard})", line(&summary.run), summary.seed)];
    if !summary.publishers.is_empty() {
        lines.push(publishers(&summary.publishers));
    }
    lines.extend(targets(&summary.publishers));
    for publisher in &summary.publishers {
        let name = name(publisher);
        let is_in_doubt = summary.resumes > 0 || summary.status == Status::Crashed;
        let notes =
            figures(publisher).chain(top_causes(publisher)).chain(doubts(publisher).filter(|_| is_in_doubt));
        lines.extend(notes.map(|note| format!("{name}: {note}")));
        lines.extend(publisher.error.iter().map(|error| format!("error: {name}: {}", paragraph(error, 2))));
    }
    lines.extend(footnotes(summary));
    lines.join("\n")
}

/// The run's own error, and what it left out.
pub fn footnotes(summary: &RunSummary) -> impl Iterator<Item = String> {
    let error = summary.error.iter().map(|error| format!("error: {}", paragraph(error, 2)));
    let dropped = (summary.dropped_rows > 0).then(|| {
        format!(
            "--store-max-bytes has dropped the rows of {} older successes",
            HumanCount(summary.dropped_rows)
        )
    });
    error.chain(dropped).chain(summary.skipped.iter().map(|skipped| format!("not run: {}", line(skipped))))
}

/// A line for a run that was cut short, unless a resume of it is sure to be refused.
pub fn how_to_resume(run: &Run, summary: &RunSummary) -> Option<String> {
    let can_go_on = |past: &Past| {
        let has_begun = past.mark.is_some() || past.summary.outcomes != Counts::default();
        let is_done = past.summary.status == Status::Succeeded && !past.owes;
        !has_begun || is_done || past.fingerprints.iter().all(Option::is_some)
    };
    let is_worth_it = is_cut_short(summary)
        && run.replay_of().is_none()
        && run.past(Unknown::Resend).is_ok_and(|pasts| pasts.iter().all(can_go_on));
    is_worth_it.then(|| format!("To send the rest, run it again with --resume {}", line(run.id())))
}

/// Whether it had more to send. A policy's verdict, or dead letters, would stand after a resume too.
pub fn is_cut_short(summary: &RunSummary) -> bool {
    let broke_off = |publisher: &PublisherSummary| {
        publisher.status == Status::Failed
            && publisher.stopped_by.is_none()
            && publisher.dead_letters == 0
            && publisher.gates.iter().all(|gate| gate.failure.is_none())
    };
    match summary.status {
        Status::Interrupted | Status::Crashed => true,
        Status::Failed => summary.publishers.iter().any(broke_off),
        _ => false,
    }
}

pub fn figures(publisher: &PublisherSummary) -> impl Iterator<Item = String> {
    let short = |value: f64| if value.abs() >= 1000.0 { value.round() } else { (value * 1e6).round() / 1e6 };
    publisher.figures.iter().map(move |it| line(&format!("{} {} = {}", it.policy, it.name, short(it.value))))
}

/// A lone error is already told by the publisher's own.
fn top_causes(publisher: &PublisherSummary) -> impl Iterator<Item = String> {
    let groups = match &publisher.errors[..] {
        [only] if publisher.error.as_ref().is_some_and(|error| error.contains(&only.example)) => &[],
        groups => groups,
    };
    let more = groups.len().checked_sub(TOP_CAUSES).filter(|&more| more > 0);
    let more = more.map(|more| format!("`runs show` has the other causes of errors ({more})"));
    let describe = |group: &ErrorGroup| {
        let lead = if is_varied(group) { ", such as" } else { "" };
        format!("{} {}{lead}: {}", HumanCount(group.count), group.outcome.name(), line(&group.example))
    };
    groups.iter().take(TOP_CAUSES).map(describe).chain(more)
}

/// Whether its example may not be the whole story.
pub fn is_varied(group: &ErrorGroup) -> bool {
    group.count > 1 && group.example != group.cause
}

/// The in-flight window, and what resumes did about `unknown` deliveries.
pub fn doubts(publisher: &PublisherSummary) -> Option<String> {
    let PublisherSummary { in_flight_window, resent, excused, .. } = *publisher;
    let facts = [
        (in_flight_window, format!("in-flight window of {}", HumanCount(in_flight_window))),
        (resent, format!("{} resent", HumanCount(resent))),
        (excused, format!("{} unknown excused", HumanCount(excused))),
    ];
    let facts: Vec<_> = facts.into_iter().filter(|(count, _)| *count > 0).map(|(_, fact)| fact).collect();
    (!facts.is_empty()).then(|| facts.join(", "))
}

/// Words from elsewhere, which cannot drive a terminal.
pub fn line(text: &str) -> String {
    text::printable(text, MAX_LINE_CHARS)
}

/// The same with its line breaks. Later lines are indented, so that they cannot pass for ours.
pub fn paragraph(text: &str, indent: usize) -> String {
    let lines: Vec<_> = text.lines().map(|line| text::printable(line, usize::MAX)).collect();
    lines.join(&format!("\n{:indent$}", ""))
}

/// A plain table. `numbers` tells which columns are aligned to the right.
pub fn table(header: Vec<&str>, rows: Vec<Vec<String>>, numbers: impl Fn(usize) -> bool) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header).add_rows(rows);
    for (position, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        if numbers(position) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}

pub fn name(publisher: &PublisherSummary) -> String {
    text::printable(&format!("{}/{}", publisher.session, publisher.name), 80)
}

/// Items a second. A slow rate keeps its fraction.
pub fn rate(per_second: f64) -> String {
    if per_second < 100.0 {
        format!("{per_second:.2}")
    } else {
        HumanCount(per_second.round() as u64).to_string()
    }
}

fn publishers(publishers: &[PublisherSummary]) -> String {
    let count = |count: u64| (count > 0).then(|| HumanCount(count).to_string());
    let mut columns: Vec<Column> = vec![
        ("publisher", Box::new(|publisher| Some(name(publisher)))),
        ("status", Box::new(|publisher| Some(publisher.status.name().to_owned()))),
    ];
    for outcome in Outcome::ALL {
        columns.push((outcome.name(), Box::new(move |publisher| count(publisher.outcomes.of(outcome)))));
    }
    columns.extend::<[Column; 9]>([
        ("missed", Box::new(|publisher| count(publisher.missed))),
        ("retries", Box::new(|publisher| count(publisher.retries))),
        ("dead letters", Box::new(|publisher| count(publisher.dead_letters))),
        ("seconds", Box::new(|publisher| Some(format!("{:.2}", publisher.seconds)))),
        ("asked/s", Box::new(|publisher| publisher.asked_per_second.map(rate))),
        ("items/s", Box::new(|publisher| Some(publisher.items_per_second).filter(|&it| it > 0.0).map(rate))),
        ("p50 ms", Box::new(|publisher| publisher.latency_ms.map(|latency| format!("{:.2}", latency.p50)))),
        ("p99 ms", Box::new(|publisher| publisher.latency_ms.map(|latency| format!("{:.2}", latency.p99)))),
        ("ended by", Box::new(|publisher| Some(text::printable(&publisher.stop_reason, 80)))),
    ]);
    columns.retain(|(_, cell)| publishers.iter().any(|publisher| cell(publisher).is_some()));
    let row = |publisher| {
        columns.iter().map(|(_, cell)| cell(publisher).unwrap_or_else(|| "-".to_owned())).collect()
    };
    let header = columns.iter().map(|(heading, _)| *heading).collect();
    table(header, publishers.iter().map(row).collect(), |position| (2..columns.len() - 1).contains(&position))
}

/// The outcomes at each target, if there is a stream.
fn targets(publishers: &[PublisherSummary]) -> Option<String> {
    let all: Vec<_> = publishers
        .iter()
        .flat_map(|publisher| publisher.targets.iter().map(move |target| (publisher, target)))
        .collect();
    let is_seen = |outcome: &Outcome| all.iter().any(|(_, target)| target.outcomes.of(*outcome) > 0);
    let outcomes: Vec<_> = Outcome::ALL.into_iter().filter(is_seen).collect();
    let rows = all.iter().map(|(publisher, target)| {
        let counts = outcomes.iter().map(|&outcome| HumanCount(target.outcomes.of(outcome)).to_string());
        [name(publisher), text::printable(&target.name, 80)].into_iter().chain(counts).collect()
    });
    let header =
        ["publisher", "target"].into_iter().chain(outcomes.iter().map(|outcome| outcome.name())).collect();
    (!all.is_empty()).then(|| table(header, rows.collect(), |position| position > 1))
}
