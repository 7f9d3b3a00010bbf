//! The totals of one publisher or of all.

use maud::{Markup, html};
use spillway_core::summary::{Histogram, PublisherSummary};
use spillway_core::{Counts, Outcome};

use super::{badge, name, or_nothing, tone, trouble};
use crate::words;

fn outcomes(publishers: &[PublisherSummary]) -> Counts {
    publishers.iter().map(|publisher| publisher.outcomes).sum()
}

pub fn sentence(publishers: &[PublisherSummary]) -> String {
    let outcomes = outcomes(publishers);
    let (successes, all) =
        (outcomes.successes(), outcomes.successes() + outcomes.failures() + outcomes.discarded);
    let verb = match (outcomes.confirmed, outcomes.written) {
        (_, 0) => "confirmed",
        (0, _) => "written",
        _ => "confirmed or written",
    };
    let deliveries = words::counted(all, "delivery", "deliveries");
    let mut sentence = match all {
        0 => "Nothing was delivered.".to_owned(),
        _ if successes == all => format!("{deliveries} {verb}, and none failed."),
        _ => format!("{} of {deliveries} {verb}.", words::count(successes)),
    };
    let missed = publishers.iter().map(|publisher| publisher.missed).sum();
    if missed > 0 {
        sentence += &format!(" It missed {} of its schedule.", words::counted(missed, "slot", "slots"));
    }
    sentence
}

pub fn tiles(publishers: &[PublisherSummary]) -> Markup {
    let outcomes = outcomes(publishers);
    let sum = |of: fn(&PublisherSummary) -> u64| publishers.iter().map(of).sum::<u64>();
    let latency = Histogram::of(publishers.iter().map(|publisher| &*publisher.latency_histogram)).latency();
    let tile = |label: &str, value: String, is_bad: bool, more: &str| {
        html! { div { dt { (label) } dd.bad[is_bad] { (value) } dd.more { (more) } } }
    };
    let listed = |counts: &[(u64, &str)]| {
        let seen = counts.iter().filter(|(count, _)| *count > 0);
        seen.map(|(count, what)| format!("{} {what}", words::count(*count))).collect::<Vec<_>>().join(", ")
    };
    let of = |outcome: Outcome| (outcomes.of(outcome), outcome.name());
    let (bytes, missed) = (sum(|publisher| publisher.bytes), sum(|publisher| publisher.missed));
    let errors = [
        of(Outcome::Failed),
        of(Outcome::Unknown),
        (sum(|publisher| publisher.retries), "retries"),
        (sum(|publisher| publisher.dead_letters), "dead letters"),
    ];
    let dropped = outcomes.filtered + outcomes.discarded;
    html! {
        dl.tiles {
            @let size = if bytes > 0 { words::bytes(bytes) } else { String::new() };
            (tile("Delivered", words::count(outcomes.successes()), false, &size))
            (tile("Errors", words::count(outcomes.failures()), outcomes.failures() > 0, &listed(&errors)))
            @if dropped > 0 {
                @let more = listed(&[Outcome::Filtered, Outcome::Discarded].map(of));
                (tile("Dropped", words::count(dropped), false, &more))
            }
            @if missed > 0 || publishers.iter().any(|publisher| publisher.asked_per_second.is_some()) {
                (tile("Missed slots", words::count(missed), missed > 0, ""))
            }
            @if let [one] = publishers {
                // A stream may make several deliveries of an item.
                @let unit = if one.targets.is_empty() { "/s" } else { " items/s" };
                @let asked = one.asked_per_second.map(|asked| format!("{}{unit} asked, ", words::number(asked)));
                @let more = format!("{}over {}", asked.unwrap_or_default(), words::seconds(one.seconds));
                (tile("Mean rate", format!("{}/s", words::number(one.items_per_second)), false, &more))
            } @else {
                (tile("Publishers", words::count(publishers.len() as u64), false, ""))
            }
            @if let Some(latency) = latency {
                @let [p50, p90, p99, p999, max] =
                    [latency.p50, latency.p90, latency.p99, latency.p999, latency.max].map(words::milliseconds);
                (tile("Latency p50", p50, false, &format!("p90 {p90}")))
                (tile("Latency p99", p99, false, &format!("p99.9 {p999}, max {max}")))
            }
        }
    }
}

pub fn table(publishers: &[&PublisherSummary]) -> Markup {
    html! {
        section.card {
            h2 { "Publishers" }
            div.scroll { table.publishers {
                thead { tr {
                    th.text { "Publisher" } th.text { "Status" }
                    @for heading in ["Delivered", "Errors", "Missed", "Asked/s", "Achieved/s", "p50", "p99", "Time"] {
                        th { (heading) }
                    }
                } }
                tbody {
                    @for (position, publisher) in publishers.iter().enumerate() {
                        tr {
                            td.text { a href={ "#publisher-" (position) } { (name(publisher)) } }
                            td.text { (badge(tone(publisher.status), publisher.status.name())) }
                            td { (words::count(publisher.outcomes.successes())) }
                            (trouble(publisher.outcomes.failures()))
                            (trouble(publisher.missed))
                            td { (or_nothing(publisher.asked_per_second, words::number)) }
                            td { (words::number(publisher.items_per_second)) }
                            td { (or_nothing(publisher.latency_ms, |latency| words::milliseconds(latency.p50))) }
                            td { (or_nothing(publisher.latency_ms, |latency| words::milliseconds(latency.p99))) }
                            td { (words::seconds(publisher.seconds)) }
                        }
                    }
                }
            } }
        }
    }
}
