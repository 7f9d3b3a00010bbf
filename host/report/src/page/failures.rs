//! Why deliveries did not succeed, and what some of them held.

use maud::{Markup, html};
use spillway_core::Outcome;
use spillway_core::summary::PublisherSummary;

use super::badge;
use crate::samples::Sample;
use crate::words;

pub fn causes(publisher: &PublisherSummary) -> Markup {
    html! {
        @if !publisher.errors.is_empty() {
            h3 { "Errors by cause" }
            div.scroll { table.causes { tbody {
                @for group in &publisher.errors {
                    tr {
                        td { b { (words::count(group.count)) } }
                        td.text { (outcome(group.outcome)) }
                        td.text.wide {
                            (words::quoted(&group.cause))
                            @if group.example != group.cause && !group.example.is_empty() {
                                div.idle { "such as: " (words::quoted(&group.example)) }
                            }
                        }
                    }
                }
            } } }
        }
    }
}

pub fn samples(publisher: &PublisherSummary, samples: &[Sample]) -> Markup {
    html! {
        @if !samples.is_empty() {
            h3 { "Sample failures " small { (samples.len()) " of " (words::count(publisher.outcomes.failures())) } }
            @for sample in samples {
                article.sample {
                    p.facts {
                        (outcome(sample.outcome)) " "
                        span { "item " b { (sample.index) } " of " b { (sample.source) } } " "
                        span { "to " (sample.destination) } " "
                        @if sample.attempts > 0 {
                            span { (words::counted(sample.attempts.into(), "attempt", "attempts")) } " "
                        }
                        @if let Some(settled_ns) = sample.settled_ns { span { (words::time_ns(settled_ns)) } }
                    }
                    p.why { (sample.error) }
                    @match &sample.body {
                        Ok(body) => pre { code { (body) } },
                        Err(why) => p.idle { (why) },
                    }
                }
            }
        }
    }
}

fn outcome(outcome: Outcome) -> Markup {
    badge(if outcome == Outcome::Failed { "bad" } else { "warn" }, outcome.name())
}
