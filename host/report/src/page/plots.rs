//! Which charts a publisher gets.

use maud::{Markup, html};
use spillway_core::summary::{Latency, PublisherSummary};

use super::policies::held_seconds;
use crate::chart::{self, AMBER, BLUE, GREY, PURPLE, RED, Scale, Series, TEAL};
use crate::course::Course;
use crate::span::Span;
use crate::words;

pub fn all(publisher: &PublisherSummary, course: &Course) -> Markup {
    let rate = |name, color, count: fn(&Span) -> u64| {
        Series::new(name, color, &course.points, |point| Some(point.per_second(count(point))))
    };
    let quantile = |name, color, of: fn(Latency) -> f64| {
        Series::new(name, color, &course.points, |point| point.latency.map(of))
    };
    let seen = |series: Vec<Series>| series.into_iter().filter(Series::is_seen).collect::<Vec<_>>();

    let asked = if course.has_wide_stages { &course.stages } else { &course.points };
    let mut rates = seen(vec![Series::new("asked", AMBER, asked, Span::asked_per_second).thick()]);
    // A stream may deliver an item to several targets.
    rates.extend((!publisher.targets.is_empty()).then(|| rate("admitted", TEAL, |point| point.admitted)));
    rates.push(rate("achieved", BLUE, |point| point.outcomes.successes()).filled());
    let latencies = seen(vec![
        quantile("max", GREY, |latency| latency.max),
        quantile("p99", AMBER, |latency| latency.p99),
        quantile("p90", TEAL, |latency| latency.p90),
        quantile("p50", BLUE, |latency| latency.p50),
    ]);
    let errors = seen(vec![
        rate("retries", GREY, |point| point.retries),
        rate("discarded", PURPLE, |point| point.outcomes.discarded),
        rate("unknown", AMBER, |point| point.outcomes.unknown).filled(),
        rate("failed", RED, |point| point.outcomes.failed).filled(),
    ]);
    let held = held_seconds(course).into_keys().map(|policy| {
        let share = |point: &Span| Some(point.held_by.get(policy).unwrap_or(&0.0) / point.seconds);
        Series::new(&format!("{} held items back", words::name(policy)), TEAL, &course.points, share)
    });
    let missed = Series::new("Slots were missed", RED, &course.points, |point| {
        Some(point.missed as f64 / (point.missed + point.admitted).max(1) as f64)
    });
    let decisions = seen(held.chain([missed]).collect());
    html! {
        (chart::lines("Rate", 220, Scale::PerSecond, course, &rates))
        @if !latencies.is_empty() { (chart::lines("Latency", 190, Scale::Milliseconds, course, &latencies)) }
        @if !errors.is_empty() {
            (chart::lines("Errors", 130, Scale::PerSecond, course, &errors))
        } @else if publisher.outcomes.failures() == 0 {
            h3 { "Errors " small { "none at any time" } }
        }
        @if !decisions.is_empty() {
            (chart::lanes("Policy decisions", "a full bar is all of the time, or every slot", course, &decisions))
        }
    }
}
