//! What each policy did, and what ended the publisher.

use std::collections::BTreeMap;

use maud::{Markup, html};
use spillway_core::summary::{PublisherSummary, Status};

use super::badge;
use crate::course::Course;
use crate::{Plan, words};

/// For how long each policy held items back.
pub fn held_seconds(course: &Course) -> BTreeMap<&str, f64> {
    let mut held = BTreeMap::new();
    for (policy, seconds) in course.points.iter().flat_map(|point| &point.held_by) {
        *held.entry(policy.as_str()).or_default() += seconds;
    }
    held
}

pub fn table(plan: &Plan, publisher: &PublisherSummary, course: Option<&Course>) -> Markup {
    let (planned, silent) = (plan.policies(publisher), plan.silent_gates(publisher));
    let held = course.map(held_seconds).unwrap_or_default();
    let mentioned = (planned.iter().map(|policy| &*policy.name))
        .chain(held.keys().copied())
        .chain(publisher.gates.iter().map(|gate| &*gate.policy))
        .chain(publisher.figures.iter().map(|figure| &*figure.policy))
        .chain(publisher.stopped_by.as_deref());
    let mut names = Vec::new();
    for name in mentioned {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    html! {
        h3 { "Policies " @if names.is_empty() { small { "none" } } }
        @if !names.is_empty() {
            div.scroll { table.policies { tbody {
                @for name in names {
                    tr {
                        td.text { b { (words::name(name)) } }
                        td.text.idle {
                            @for policy in planned.iter().filter(|policy| policy.name == name) {
                                div { (words::quoted(&policy.settings())) }
                            }
                        }
                        td.text {
                            @if let Some((seconds, course)) = held.get(name).zip(course) {
                                @let share = (seconds / course.seconds()).min(1.0);
                                div { "Held items back " (words::percent(share)) " of the time" }
                            }
                            @if publisher.stopped_by.as_deref() == Some(name) { div { "Stopped the publisher" } }
                            (verdicts(publisher, name, silent.contains(&name)))
                        }
                    }
                }
            } } }
        }
        @if !publisher.stop_reason.is_empty() {
            p { span.idle { "Why it ended: " } (words::quoted(&publisher.stop_reason)) }
        }
    }
}

fn verdicts(publisher: &PublisherSummary, policy: &str, is_silent: bool) -> Markup {
    let has_finished = matches!(publisher.status, Status::Succeeded | Status::Failed);
    html! {
        @for gate in publisher.gates.iter().filter(|gate| gate.policy == policy) {
            div {
                @match &gate.failure {
                    Some(failure) => {
                        @let reason = failure.strip_prefix(&format!("{policy}: ")).unwrap_or(failure);
                        (badge("bad", "failed")) " " (words::quoted(reason))
                    }
                    None if has_finished => (badge("good", "passed")),
                    None => (badge("idle", "not finished")),
                }
            }
        }
        @if is_silent { div { (badge("idle", "no verdict")) } }
        @for figure in publisher.figures.iter().filter(|figure| figure.policy == policy) {
            div { code { (words::name(&figure.name)) } " = " (words::figure(figure.value)) }
        }
    }
}
