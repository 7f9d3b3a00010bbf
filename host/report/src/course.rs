//! How each publisher went over time, at the detail that a page can show.
//!
//! The timeline is read twice and never held: once for its extent, and once to add it up.

use std::collections::HashMap;
use std::io;
use std::ops::Range;

use spillway_core::timeline::Stretch;

use crate::extent::{Extent, Stage};
use crate::span::{Span, Spans};

/// Points of a chart, for all publishers together and then the least and most for one.
const POINTS: (usize, usize, usize) = (6000, 60, 150);
/// The same for the rows of a table of stages.
const STAGE_ROWS: (usize, usize, usize) = (20_000, 100, 2000);
/// With fewer items to a point, a steady rate would be drawn as spikes.
const ITEMS_TO_A_POINT: f64 = 20.0;
const MIN_POINTS: f64 = 10.0;
/// A longer wait for an answer is drawn as the stall that it is.
const MAX_WAIT_SECONDS: f64 = 2.0;
/// Too short for a rate to mean anything.
const SLIVER_SECONDS: f64 = 0.03;
/// Stretches of one process follow each other more closely than this.
const BREAK_NS: u64 = 5_000_000;

/// A session's name and a publisher's.
pub type Name = (String, String);

#[derive(Debug, Default)]
pub struct Course {
    /// What the charts draw.
    pub points: Vec<Span>,
    /// The times in which the asked rate stayed the same.
    pub stages: Vec<Span>,
    /// Whether the asked rate moved in steps that are worth a table, and not at random.
    pub is_stepped: bool,
    /// Whether the stages are few enough to be drawn one by one.
    pub has_wide_stages: bool,
    pub outages: Vec<Range<f64>>,
    pub breaks: Vec<Break>,
}

/// Where the publisher stopped, and later went on.
#[derive(Debug)]
pub struct Break {
    pub at: f64,
    pub seconds: f64,
    pub went_on_ns: u64,
}

impl Course {
    pub fn seconds(&self) -> f64 {
        self.points.last().map_or(0.0, Span::end)
    }
}

/// The course of each publisher in `timeline`. After an error, it is as much as came before.
pub fn read<I: Iterator<Item = io::Result<Stretch>>>(
    timeline: impl Fn() -> io::Result<I>,
) -> (HashMap<Name, Course>, Option<io::Error>) {
    let name = |stretch: &Stretch| (stretch.session.clone(), stretch.publisher.clone());
    let mut extents = HashMap::<_, Extent>::new();
    let mut length = 0;
    let mut measure = || {
        timeline()?.try_for_each(|stretch| {
            let stretch = stretch?;
            extents.entry(name(&stretch)).or_default().add(&stretch);
            length += 1;
            Ok(())
        })
    };
    let damage = measure().err();
    let publishers = extents.len();
    let mut builders: HashMap<_, _> =
        extents.into_iter().map(|(name, extent)| (name, Builder::new(&extent, publishers))).collect();
    let mut add_up = || {
        // A live run's timeline has grown since.
        timeline()?.take(length).try_for_each(|stretch| {
            let stretch = stretch?;
            builders.get_mut(&name(&stretch)).into_iter().for_each(|builder| builder.add(&stretch));
            Ok(())
        })
    };
    let damage = damage.or(add_up().err());
    (builders.into_iter().map(|(name, builder)| (name, builder.finish())).collect(), damage)
}

struct Builder {
    point_seconds: f64,
    stages_to_a_row: usize,
    stages: Vec<Stage>,
    /// How many stretches and stages have begun.
    begun: (u64, usize),
    seconds: f64,
    ended_ns: Option<u64>,
    /// In the last stretch, items were in flight and none settled.
    is_waiting: bool,
    points: Spans,
    rows: Spans,
    course: Course,
}

impl Builder {
    fn new(whole: &Extent, publishers: usize) -> Self {
        let share = |(all, least, most): (usize, usize, usize)| (all / publishers).clamp(least, most);
        let filled = (whole.admitted as f64 / ITEMS_TO_A_POINT).clamp(MIN_POINTS, share(POINTS) as f64);
        let (stages, is_stepped) = (whole.stages(), whole.is_stepped());
        let has_wide_stages = is_stepped && (1..share(POINTS) / 2).contains(&stages.len());
        Self {
            point_seconds: whole.seconds / filled,
            stages_to_a_row: stages.len().div_ceil(share(STAGE_ROWS)).max(1),
            stages,
            begun: (0, 0),
            seconds: 0.0,
            ended_ns: None,
            is_waiting: false,
            points: Spans::default(),
            rows: Spans::default(),
            course: Course { is_stepped, has_wide_stages, ..Course::default() },
        }
    }

    fn add(&mut self, stretch: &Stretch) {
        let start = self.seconds;
        self.seconds += stretch.duration_ns as f64 / 1e9;
        let (position, earlier) = self.begun;
        let begins_stage = self.stages.get(earlier).is_some_and(|next| next.first_stretch == position);
        let begun = earlier + usize::from(begins_stage);
        self.begun = (position + 1, begun);
        if begins_stage && earlier > 0 && earlier.is_multiple_of(self.stages_to_a_row) {
            self.rows.cut(0.0);
        }
        let asked = self.stages[..begun].last().map(|stage| stage.asked);
        self.rows.add(stretch, start, begun.max(1), asked);
        self.end_point(stretch, start, begins_stage);
        self.points.add(stretch, start, begun.max(1), stretch.asked_per_second);
        if stretch.in_outage {
            match self.course.outages.last_mut().filter(|outage| outage.end == start) {
                Some(outage) => outage.end = self.seconds,
                None => self.course.outages.push(start..self.seconds),
            }
        }
    }

    /// Ends the growing point if `next` is to begin another.
    fn end_point(&mut self, next: &Stretch, start: f64, begins_stage: bool) {
        // A target that answers in bursts has the rate of a burst and the wait for it together.
        let awaits_burst = self.is_waiting && self.points.seconds() < self.point_seconds + MAX_WAIT_SECONDS;
        let settled = next.outcomes.successes() + next.outcomes.failures();
        self.is_waiting = next.in_flight > 0 && settled == 0 && !next.in_outage;
        let ended_ns = self.ended_ns.replace(next.began_ns.saturating_add(next.duration_ns));
        if let Some(ended_ns) = ended_ns.filter(|ended_ns| ended_ns.abs_diff(next.began_ns) > BREAK_NS) {
            let seconds = next.began_ns.saturating_sub(ended_ns) as f64 / 1e9;
            self.course.breaks.push(Break { at: start, seconds, went_on_ns: next.began_ns });
            self.points.seal(self.short_point());
        } else if !awaits_burst && begins_stage && self.course.has_wide_stages {
            self.points.seal(self.short_point());
        } else if !awaits_burst && self.points.seconds() >= self.point_seconds {
            self.points.cut(SLIVER_SECONDS);
        }
    }

    fn short_point(&self) -> f64 {
        (self.point_seconds / 2.0).max(SLIVER_SECONDS)
    }

    fn finish(self) -> Course {
        let short_point = self.short_point();
        Course { points: self.points.finish(short_point), stages: self.rows.finish(0.0), ..self.course }
    }
}
