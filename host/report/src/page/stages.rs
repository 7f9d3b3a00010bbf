//! The figures for each stage of a ramp.

use maud::{Markup, html};
use spillway_core::summary::PublisherSummary;

use super::{or_nothing, trouble};
use crate::course::Course;
use crate::span::Span;
use crate::{Plan, words};

/// A stage that reached less of what was asked is marked.
const HELD: f64 = 0.95;

pub fn table(plan: &Plan, publisher: &PublisherSummary, course: &Course) -> Markup {
    let stages = course.stages.last().map_or(0, |last| last.stages.1);
    html! {
        @if stages > 1 && plan.is_ramp(publisher).unwrap_or(course.is_stepped) {
            h3 {
                (words::count(stages as u64)) " stages "
                small { "a delivery counts in the stage in which it settled" }
            }
            div.scroll { table.stages {
                thead { tr {
                    @for heading in ["Stage", "From", "For", "Asked/s", "Achieved/s"] { th { (heading) } }
                    th.text { "Of asked" }
                    @for heading in ["p50", "p99", "Missed", "Errors"] { th { (heading) } }
                } }
                tbody { @for stage in &course.stages { (row(stage, !publisher.targets.is_empty())) } }
            } }
        }
    }
}

fn row(stage: &Span, has_stream: bool) -> Markup {
    let (first, last) = stage.stages;
    let asked = stage.asked_per_second();
    // Rates are asked in items, of which a stream may make several deliveries.
    let items = if has_stream { stage.admitted } else { stage.outcomes.successes() };
    let share = asked.filter(|asked| *asked > 0.0).map(|asked| stage.per_second(items) / asked);
    // Items come whole, so a short or slow stage may be one short.
    let is_behind = asked.is_some_and(|asked| stage.per_second(items + 1) < asked * HELD);
    html! {
        tr {
            td.idle { (first) @if last > first { "–" (last) } }
            td { (words::seconds(stage.start)) }
            td { (words::seconds(stage.seconds)) }
            td { (or_nothing(asked, words::number)) }
            td { (words::number(stage.per_second(stage.outcomes.successes()))) }
            td.share.bad[is_behind] {
                @if let Some(share) = share {
                    i style={ "--share:" ((share.min(1.0) * 100.0).round()) "%" } {}
                    (format!("{:.0} %", share * 100.0))
                }
            }
            td { (or_nothing(stage.latency, |latency| words::milliseconds(latency.p50))) }
            td { (or_nothing(stage.latency, |latency| words::milliseconds(latency.p99))) }
            (trouble(stage.missed))
            (trouble(stage.outcomes.failures()))
        }
    }
}
