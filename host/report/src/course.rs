//! How each publisher went over time, at the detail that a page can show.
//!
//! The timeline is read twice and never held: once for its extent, and once to add it up.

use std::collections::HashMap;
use std::io;
use std::ops::Range;

use spillway_core::timeline::Stretch;

use crate::span::{Span, Spans};

/// Points of a chart, for all publishers together and then the least and most for one.
const POINTS: (usize, usize, usize) = (6000, 60, 300);
/// The same for the rows of a table of stages.
const STAGE_ROWS: (usize, usize, usize) = (20_000, 100, 2000);
/// With fewer items to a point, a steady rate would be drawn as spikes.
const ITEMS_TO_A_POINT: f64 = 20.0;
const MIN_POINTS: f64 = 10.0;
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

#[derive(Default)]
struct Extent {
    seconds: f64,
    stretches: u64,
    admitted: u64,
    stages: u64,
    /// How many stages asked for less than the one before.
    falls: u64,
    asked: Option<f64>,
}

impl Extent {
    /// Tells whether `stretch` begins a stage. A time with no asked rate, such as a drain, is part of the last.
    fn add(&mut self, stretch: &Stretch) -> bool {
        self.seconds += stretch.duration_ns as f64 / 1e9;
        self.stretches += 1;
        self.admitted += stretch.admitted;
        let Some(asked) = stretch.asked_per_second else { return false };
        if self.asked.is_some_and(|before| (asked - before).abs() <= before * 1e-9) {
            return false;
        }
        self.stages += 1;
        self.falls += u64::from(self.asked.replace(asked).is_some_and(|before| asked < before));
        true
    }

    /// A rate that is worked out anew all the time goes up and down with every stretch.
    fn is_stepped(&self) -> bool {
        self.falls == 0 || self.falls + 1 == self.stages || self.stages * 2 <= self.stretches
    }
}

struct Builder {
    point_seconds: f64,
    /// Whether there is room for each stage to have points of its own.
    cuts_at_stages: bool,
    stages_to_a_row: u64,
    so_far: Extent,
    ended_ns: Option<u64>,
    points: Spans,
    stages: Spans,
    course: Course,
}

impl Builder {
    fn new(whole: &Extent, publishers: usize) -> Self {
        let share = |(all, least, most): (usize, usize, usize)| (all / publishers).clamp(least, most) as u64;
        let filled = (whole.admitted as f64 / ITEMS_TO_A_POINT).clamp(MIN_POINTS, share(POINTS) as f64);
        Self {
            point_seconds: whole.seconds / filled,
            cuts_at_stages: whole.is_stepped() && whole.stages * 2 <= share(POINTS),
            stages_to_a_row: whole.stages.div_ceil(share(STAGE_ROWS)).max(1),
            so_far: Extent::default(),
            ended_ns: None,
            points: Spans::default(),
            stages: Spans::default(),
            course: Course { is_stepped: whole.is_stepped(), ..Course::default() },
        }
    }

    fn add(&mut self, stretch: &Stretch) {
        let start = self.so_far.seconds;
        let begins_stage = self.so_far.add(stretch);
        let ended_ns = self.ended_ns.replace(stretch.began_ns.saturating_add(stretch.duration_ns));
        if let Some(ended_ns) = ended_ns.filter(|ended_ns| ended_ns.abs_diff(stretch.began_ns) > BREAK_NS) {
            let seconds = stretch.began_ns.saturating_sub(ended_ns) as f64 / 1e9;
            self.course.breaks.push(Break { at: start, seconds, went_on_ns: stretch.began_ns });
            self.points.seal(self.short_point());
        } else if begins_stage && self.cuts_at_stages {
            self.points.seal(self.short_point());
        } else if self.points.seconds() >= self.point_seconds {
            self.points.cut(SLIVER_SECONDS);
        }
        let stage = self.so_far.stages.max(1);
        if begins_stage && stage > 1 && (stage - 1).is_multiple_of(self.stages_to_a_row) {
            self.stages.cut(0.0);
        }
        self.points.add(stretch, start, stage);
        self.stages.add(stretch, start, stage);
        if stretch.in_outage {
            match self.course.outages.last_mut().filter(|outage| outage.end == start) {
                Some(outage) => outage.end = self.so_far.seconds,
                None => self.course.outages.push(start..self.so_far.seconds),
            }
        }
    }

    fn short_point(&self) -> f64 {
        (self.point_seconds / 2.0).max(SLIVER_SECONDS)
    }

    fn finish(self) -> Course {
        let short_point = self.short_point();
        Course { points: self.points.finish(short_point), stages: self.stages.finish(0.0), ..self.course }
    }
}
