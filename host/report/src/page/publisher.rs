//! One publisher's part of the page.

use maud::{Markup, html};
use spillway_core::Outcome;
use spillway_core::summary::{PublisherSummary, Status};

use super::{badge, failures, name, plots, policies, stages, tone, totals};
use crate::course::Course;
use crate::{Report, words};

const MAX_EVENTS: usize = 200;

pub fn section(report: &Report, publisher: &PublisherSummary, position: usize, is_open: bool) -> Markup {
    let key = (publisher.session.clone(), publisher.name.clone());
    let course = report.courses.get(&key).filter(|course| course.seconds() > 0.0);
    let samples = report.samples.get(&key).map_or(&[][..], Vec::as_slice);
    let has_run = publisher.status != Status::Skipped;
    html! {
        details.card open[is_open] {
            summary {
                h2 { (name(publisher)) }
                (badge(tone(publisher.status), publisher.status.name()))
                @if let Some(destination) = report.plan.destination(publisher) {
                    span.idle { "to " (words::name(destination)) }
                }
            }
            // A link to something inside unfolds it.
            div id={ "publisher-" (position) } {
                // The header has said as much of an only publisher.
                @if report.summary.publishers.len() > 1 {
                    @if let Some(error) = &publisher.error { p.error { (words::quoted(error)) } }
                    @if has_run { (totals::tiles(std::slice::from_ref(publisher))) }
                }
                @match course {
                    Some(course) => {
                        (plots::all(publisher, course))
                        (stages::table(&report.plan, publisher, course))
                        (events(course, report.summary.resumes > 0))
                    }
                    None if has_run => {
                        p.note { "The record has no timeline of this publisher, so there are no charts." }
                    }
                    None => {}
                }
                (unknowns(publisher))
                (policies::table(&report.plan, publisher, course))
                (targets(publisher))
                (failures::causes(publisher))
                (failures::samples(publisher, samples))
            }
        }
    }
}

fn events(course: &Course, was_resumed: bool) -> Markup {
    let outages = course.outages.iter().map(|outage| {
        let lasted = words::seconds(outage.end - outage.start);
        let text = match outage.end + 1e-6 < course.seconds() {
            true => format!("A target was away for about {lasted}."),
            false => format!("A target was still away at the end, after about {lasted}."),
        };
        (outage.start, badge("bad", "outage"), text)
    });
    let breaks = course.breaks.iter().map(|gap| {
        let (time, lasted) = (words::time_ns(gap.went_on_ns), words::seconds(gap.seconds));
        let text = format!("It went on at {time}, after {lasted} that the charts leave out.");
        (gap.at, badge("break", if was_resumed { "resume" } else { "break" }), text)
    });
    let mut events: Vec<_> = outages.chain(breaks).collect();
    events.sort_by(|a, b| a.0.total_cmp(&b.0));
    html! {
        @if !events.is_empty() {
            h3 { "Outages and resumes " small { "marked in the charts in these colours" } }
            div.scroll { table.events { tbody {
                @for (at, kind, text) in events.iter().take(MAX_EVENTS) {
                    tr { td { (words::seconds(*at)) } td.text { (kind) } td.text.wide { (text) } }
                }
            } } }
            @if events.len() > MAX_EVENTS { p.note { "And " (events.len() - MAX_EVENTS) " more." } }
        }
    }
}

/// What resumes made of unknown deliveries.
fn unknowns(publisher: &PublisherSummary) -> Markup {
    let counted = |count| words::counted(count, "unknown delivery was", "unknown deliveries were");
    html! {
        @if publisher.resent > 0 {
            p.note { (counted(publisher.resent)) " sent again, and may be at the target twice." }
        }
        @if publisher.excused > 0 {
            p.note { (counted(publisher.excused)) " skipped or refused on a resume, which does not fail the run." }
        }
    }
}

fn targets(publisher: &PublisherSummary) -> Markup {
    let is_seen = |outcome: &Outcome| publisher.targets.iter().any(|target| target.outcomes.of(*outcome) > 0);
    let outcomes: Vec<_> = Outcome::ALL.into_iter().filter(is_seen).collect();
    html! {
        @if !publisher.targets.is_empty() {
            h3 { "Targets" }
            div.scroll { table.targets {
                thead { tr {
                    th.text { "Target" } th.text { "Destination" }
                    @for outcome in &outcomes { th { (outcome.name()) } }
                } }
                tbody {
                    @for target in &publisher.targets {
                        tr {
                            td.text { (words::name(&target.name)) }
                            td.text { (words::name(&target.destination)) }
                            @for &outcome in &outcomes { td { (words::count(target.outcomes.of(outcome))) } }
                        }
                    }
                }
            } }
        }
    }
}
