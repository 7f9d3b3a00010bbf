//! What must be known of a whole timeline before it is added up: its length and its stages.

use spillway_core::timeline::Stretch;

/// A change of rate is seen within this time.
const BRIEF_SECONDS: f64 = 0.25;

#[derive(Default)]
pub struct Extent {
    pub seconds: f64,
    pub admitted: u64,
    stretches: u64,
    rates: Vec<Stage>,
}

/// Stretches with one asked rate. Those with none belong to the stage before them.
#[derive(Clone)]
pub struct Stage {
    pub first_stretch: u64,
    pub asked: f64,
    /// Without the time in which it only waited for answers.
    busy_seconds: f64,
    slots: u64,
}

impl Extent {
    pub fn add(&mut self, stretch: &Stretch) {
        let seconds = stretch.duration_ns as f64 / 1e9;
        let is_new =
            |asked: &f64| self.rates.last().is_none_or(|last| (asked - last.asked).abs() > asked * 1e-9);
        if let Some(asked) = stretch.asked_per_second.filter(is_new) {
            self.rates.push(Stage { first_stretch: self.stretches, asked, busy_seconds: 0.0, slots: 0 });
        }
        let slots = stretch.admitted + stretch.missed;
        if let Some(last) = self.rates.last_mut().filter(|_| slots > 0 || !stretch.held_by.is_empty()) {
            last.busy_seconds += seconds;
            last.slots += slots;
        }
        self.seconds += seconds;
        self.admitted += stretch.admitted;
        self.stretches += 1;
    }

    /// The asked rates, but for blends: a batch across a step, or shards that step a moment apart.
    pub fn stages(&self) -> Vec<Stage> {
        let is_brief = |stage: &Stage| stage.busy_seconds <= BRIEF_SECONDS;
        let groups: Vec<_> = self.rates.chunk_by(|a, b| is_brief(a) && is_brief(b)).collect();
        let is_kept = |&(position, group): &(usize, &&[Stage])| {
            let before = groups[..position].last().map(|group| &group[0]);
            let after = groups.get(position + 1).map(|group| &group[0]);
            !(is_brief(&group[0]) && is_blend(before, group, after))
        };
        groups.iter().enumerate().filter(is_kept).flat_map(|(_, group)| group.to_vec()).collect()
    }

    /// A rate that is worked out anew all the time goes up and down with every stretch.
    pub fn is_stepped(&self) -> bool {
        let rates = || self.rates.iter().map(|stage| stage.asked);
        rates().is_sorted() || rates().rev().is_sorted() || self.rates.len() as u64 * 2 <= self.stretches
    }
}

fn is_blend(before: Option<&Stage>, brief: &[Stage], after: Option<&Stage>) -> bool {
    let seconds: f64 = brief.iter().map(|stage| stage.busy_seconds).sum();
    let limits = before.into_iter().chain(after).map(|beside| beside.busy_seconds / 3.0);
    let is_short = seconds <= limits.fold(2.0 * BRIEF_SECONDS, f64::min);
    let from = before.map_or(0.0, |before| before.asked);
    is_short
        && match (before, after) {
            (_, Some(after)) => brief.iter().all(|it| (from < it.asked) == (it.asked < after.asked)),
            (Some(before), None) => brief.iter().map(|it| it.slots).sum::<u64>() <= before.slots / 10,
            (None, None) => false,
        }
}
