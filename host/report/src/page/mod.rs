//! The page: a verdict and totals, and then each publisher.

mod failures;
mod plots;
mod policies;
mod publisher;
mod stages;
mod totals;

use maud::{DOCTYPE, Markup, PreEscaped, html};
use spillway_core::summary::{PublisherSummary, RunSummary, Status};

use crate::{Report, words};

/// No script runs and nothing is fetched, whatever a later mistake might let into the page.
const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'";
/// Failed publishers come first. Of more than this many, only the first few are unfolded.
const MAX_OPEN: usize = 4;
const MAX_REASONS: usize = 3;

pub fn render(report: &Report) -> Markup {
    let summary = &report.summary;
    let mut publishers: Vec<_> = summary.publishers.iter().collect();
    let failed = publishers.iter().filter(|publisher| publisher.status == Status::Failed).count();
    let open = if publishers.len() <= MAX_OPEN { MAX_OPEN } else { failed.clamp(1, MAX_OPEN) };
    publishers.sort_by_key(|publisher| publisher.status != Status::Failed);
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                // A browser would ask the server for an icon.
                link rel="icon" href="data:,";
                title { (headline(summary.status)) " · " (summary.run) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                (header(report))
                @if publishers.len() > 1 { (totals::table(&publishers)) }
                @for (position, one) in publishers.iter().enumerate() {
                    (publisher::section(report, one, position, position < open))
                }
                footer { "Spillway " (env!("CARGO_PKG_VERSION")) }
            }
        }
    }
}

fn header(report: &Report) -> Markup {
    let summary = &report.summary;
    let failures = summary.publishers.iter().filter_map(|one| Some((one, one.error.as_deref()?)));
    let findings = summary.publishers.iter().filter_map(|one| Some((one, finding(one)?)));
    let untold = failures.clone().count().saturating_sub(MAX_REASONS) as u64;
    html! {
        header class={ "card " (tone(summary.status)) } {
            h1 { (headline(summary.status)) }
            p.lead { (totals::sentence(&summary.publishers)) " " (caveat(summary)) }
            @for (publisher, reason) in findings.take(MAX_REASONS) {
                p.lead { b { (name(publisher)) } ": " (words::quoted(reason)) }
            }
            @if let Some(error) = &summary.error { p.error { (words::quoted(error)) } }
            @for (publisher, error) in failures.take(MAX_REASONS) {
                p.error { b { (name(publisher)) } ": " (words::quoted(error)) }
            }
            @if untold > 0 { p.error { (words::counted(untold, "more publisher", "more publishers")) " failed." } }
            @for gap in &report.gaps { p.error { "The record is damaged, and " (words::quoted(gap)) } }
            @if !summary.skipped.is_empty() {
                p.note { "Not run, and so not checked: " (words::quoted(&summary.skipped.join("; "))) }
            }
            @if !summary.publishers.is_empty() { (totals::tiles(&summary.publishers)) }
            p.facts {
                @if let Some(file) = &report.file { (fact("file", &words::name(file))) }
                (fact("run", &summary.run))
                (fact("started", &words::time(report.started)))
                @if let Some(ended) = report.ended { (fact("ended", &words::time(ended))) }
                (fact("seed", &summary.seed.to_string()))
                @if let Some(shard) = summary.shard { (fact("shard", &shard.to_string())) }
                @if let Some(run) = &report.replay_of { (fact("replay of", run)) }
                @if report.is_merged { (fact("merged from", "shards")) }
                @if summary.resumes > 0 {
                    (fact("resumed", &words::counted(summary.resumes.into(), "time", "times")))
                }
            }
        }
    }
}

/// What a policy says that ended the publisher with figures to show, as a search does.
fn finding(publisher: &PublisherSummary) -> Option<&str> {
    let policy = publisher.stopped_by.as_ref().filter(|_| publisher.error.is_none())?;
    Some(publisher.stop_reason.as_str())
        .filter(|_| publisher.figures.iter().any(|figure| figure.policy == *policy))
}

fn headline(status: Status) -> &'static str {
    match status {
        Status::Running => "The run is still going",
        Status::Succeeded => "The run succeeded",
        Status::Failed => "The run failed",
        Status::Interrupted => "The run was interrupted",
        Status::Skipped => "The run never started",
        Status::Crashed => "The run crashed",
    }
}

fn caveat(summary: &RunSummary) -> &'static str {
    match summary.status {
        Status::Running => "This is what it had recorded when the report was made.",
        Status::Crashed => "Its process ended without closing the record; whatever was in flight is unknown.",
        _ => "",
    }
}

/// The style sheet's class for a status.
fn tone(status: Status) -> &'static str {
    match status {
        Status::Succeeded => "good",
        Status::Failed | Status::Crashed => "bad",
        Status::Interrupted => "warn",
        Status::Running | Status::Skipped => "idle",
    }
}

fn badge(tone: &str, text: &str) -> Markup {
    html! { span class={ "badge " (tone) } { (text) } }
}

fn fact(label: &str, value: &str) -> Markup {
    html! { span { (label) " " b { (value) } } " " }
}

fn name(publisher: &PublisherSummary) -> String {
    format!("{}/{}", words::name(&publisher.session), words::name(&publisher.name))
}

/// A cell for a count that is better left at 0.
fn trouble(count: u64) -> Markup {
    html! { @if count > 0 { td.bad { (words::count(count)) } } @else { td.idle { "0" } } }
}

fn or_nothing<T>(value: Option<T>, show: impl FnOnce(T) -> String) -> String {
    value.map_or_else(|| words::NOTHING.to_owned(), show)
}
