//! Consecutive stretches of a timeline, added up.

use std::collections::BTreeMap;

use spillway_core::Counts;
use spillway_core::summary::{Histogram, Latency};
use spillway_core::timeline::Stretch;

/// A part of a publisher's run. Times are seconds of running, so the wait for a resume takes none.
#[derive(Debug, Clone, Default)]
pub struct Span {
    pub start: f64,
    pub seconds: f64,
    /// The first and last stage in it, from 1.
    pub stages: (usize, usize),
    /// For how long a rate was asked, and how many items that came to.
    asked: (f64, f64),
    pub admitted: u64,
    pub outcomes: Counts,
    pub missed: u64,
    pub retries: u64,
    /// For how many seconds each policy held items back.
    pub held_by: BTreeMap<String, f64>,
    pub latency: Option<Latency>,
}

impl Span {
    pub fn end(&self) -> f64 {
        self.start + self.seconds
    }

    pub fn per_second(&self, count: u64) -> f64 {
        if self.seconds > 0.0 { count as f64 / self.seconds } else { 0.0 }
    }

    pub fn asked_per_second(&self) -> Option<f64> {
        let (seconds, items) = self.asked;
        (seconds > 0.0).then(|| items / seconds)
    }
}

/// A span that can still grow.
struct Open {
    span: Span,
    latencies: Histogram,
}

impl Open {
    fn of(stretch: &Stretch, start: f64, stage: usize, asked: Option<f64>) -> Self {
        let seconds = stretch.duration_ns as f64 / 1e9;
        let mut span = Span {
            start,
            seconds,
            stages: (stage, stage),
            asked: asked.map_or((0.0, 0.0), |rate| (seconds, rate * seconds)),
            admitted: stretch.admitted,
            outcomes: stretch.outcomes,
            missed: stretch.missed,
            retries: stretch.retries,
            ..Span::default()
        };
        for (policy, held_ns) in &stretch.held_by {
            *span.held_by.entry(policy.clone()).or_default() += *held_ns as f64 / 1e9;
        }
        Self { span, latencies: Histogram::of([&*stretch.latencies]) }
    }

    fn add(&mut self, Self { span: next, latencies }: Self) {
        let span = &mut self.span;
        span.seconds += next.seconds;
        span.stages.1 = next.stages.1;
        span.asked = (span.asked.0 + next.asked.0, span.asked.1 + next.asked.1);
        span.admitted += next.admitted;
        span.outcomes = [span.outcomes, next.outcomes].into_iter().sum();
        span.missed += next.missed;
        span.retries += next.retries;
        for (policy, seconds) in next.held_by {
            *span.held_by.entry(policy).or_default() += seconds;
        }
        self.latencies.add(&latencies.buckets());
    }

    fn close(self) -> Span {
        Span { latency: self.latencies.latency(), ..self.span }
    }
}

/// Gathers stretches into spans. Only the last two keep their histograms.
#[derive(Default)]
pub struct Spans {
    closed: Vec<Span>,
    previous: Option<Open>,
    current: Option<Open>,
}

impl Spans {
    pub fn add(&mut self, stretch: &Stretch, start: f64, stage: usize, asked: Option<f64>) {
        let next = Open::of(stretch, start, stage, asked);
        match &mut self.current {
            Some(current) => current.add(next),
            None => self.current = Some(next),
        }
    }

    /// The length of the span that is growing.
    pub fn seconds(&self) -> f64 {
        self.current.as_ref().map_or(0.0, |current| current.span.seconds)
    }

    /// Ends the growing span. One shorter than `sliver` joins the one before it, as its rates would be noise.
    pub fn cut(&mut self, sliver: f64) {
        match (self.current.take(), &mut self.previous) {
            (None, _) => {}
            (Some(current), Some(previous)) if current.span.seconds < sliver => previous.add(current),
            (Some(current), previous) => self.closed.extend(previous.replace(current).map(Open::close)),
        }
    }

    /// As [`Self::cut`], and nothing later joins what came before.
    pub fn seal(&mut self, sliver: f64) {
        self.cut(sliver);
        self.closed.extend(self.previous.take().map(Open::close));
    }

    pub fn finish(mut self, sliver: f64) -> Vec<Span> {
        self.seal(sliver);
        self.closed
    }
}
