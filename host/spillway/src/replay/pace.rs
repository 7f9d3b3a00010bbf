//! Turns recorded times into each publisher's own clock. The policy that waits for them is in `policies/`.

use std::collections::HashMap;
use std::str::FromStr;
use std::sync::Mutex;
use std::time::Instant;

use spillway_core::json::JsonText;
use spillway_core::policy::{Offer, Policy, Progress, Ruling};
use spillway_core::stage::{Factory, Traits};
use spillway_core::{Batch, BodyKind, Column, Error, Result};
use spillway_policy_settings::Due;

use crate::Plugins;

/// How fast a replay goes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Speed {
    /// This multiple of the recorded pace.
    Times(f64),
    /// As fast as the targets take the items.
    Max,
}

impl Default for Speed {
    fn default() -> Self {
        Self::Times(1.0)
    }
}

impl FromStr for Speed {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.strip_suffix(['x', 'X']).unwrap_or(text).parse() {
            _ if text.eq_ignore_ascii_case("max") => Ok(Self::Max),
            Ok(times @ 1e-6..=1e6) => Ok(Self::Times(times)),
            _ => Err(Error::new("write `max`, or a multiple of the recorded pace from 0.000001 to 1000000")),
        }
    }
}

/// Publishers that can start at the same moment: a session's stage, and what they come after in their session.
pub(super) type Wave = (i64, Vec<(String, String)>);

/// The one schedule of all publishers. A wave that starts late moves it back, for itself and for later waves.
pub(super) struct Timetable {
    speed: f64,
    first_ns: u64,
    firsts: HashMap<Wave, u64>,
    epoch: Instant,
    /// When the run's first item was due, as each wave that has started sees it, in nanoseconds from `epoch`.
    zeros: Mutex<HashMap<Wave, f64>>,
}

/// A publisher's view of the timetable.
#[derive(Clone, Copy)]
pub(super) struct Clock {
    speed: f64,
    first_ns: u64,
    wait_ns: f64,
}

impl Timetable {
    /// Takes each publisher's wave and first recorded time.
    pub fn new(speed: f64, publishers: impl Iterator<Item = (Wave, u64)>) -> Self {
        let mut firsts = HashMap::new();
        for (wave, first_ns) in publishers {
            firsts.entry(wave).and_modify(|least| *least = first_ns.min(*least)).or_insert(first_ns);
        }
        let first_ns = firsts.values().copied().min().unwrap_or_default();
        Self { speed, first_ns, firsts, epoch: Instant::now(), zeros: Mutex::default() }
    }

    /// The clock of a publisher that starts `now`, and whose first item has the recorded time `first_ns`.
    pub fn start(&self, wave: &Wave, first_ns: u64, now: Instant) -> Clock {
        let offset = |time_ns: u64| (time_ns - self.first_ns) as f64 / self.speed;
        let now_ns = now.duration_since(self.epoch).as_nanos() as f64;
        let mut zeros = self.zeros.lock().expect("nothing panics with the lock");
        let latest = zeros.values().copied().fold(now_ns - offset(self.firsts[wave]), f64::max);
        let zero = *zeros.entry(wave.clone()).or_insert(latest);
        Clock { speed: self.speed, first_ns, wait_ns: (zero + offset(first_ns) - now_ns).max(0.0) }
    }
}

impl Clock {
    #[inline]
    pub fn time_of(self, recorded_ns: u64) -> u64 {
        (self.wait_ns + recorded_ns.saturating_sub(self.first_ns) as f64 / self.speed) as u64
    }
}

pub(super) fn policy(plugins: &Plugins) -> Result<Factory<dyn Policy>> {
    let inner = plugins.embedded_policy(Due::POLICY, JsonText::default()).map_err(Error::new)?;
    Ok(Factory::<dyn Policy>::new(Due::POLICY, move |setup| {
        Ok(Box::new(WithoutBodies(inner.create(setup)?)))
    }))
}

/// Shows the policy the times alone, which saves copying each body into the sandbox on every call.
struct WithoutBodies(Box<dyn Policy>);

impl Policy for WithoutBodies {
    fn traits(&self) -> Traits {
        self.0.traits()
    }

    fn decide(&mut self, now: &Progress, want: u32, offer: Option<&Offer>) -> Result<Ruling> {
        let times = offer.and_then(|Offer { items, chunk_ends }| {
            let bare = Batch::new(BodyKind::Bytes, Column::repeat(b"", items.len()));
            Some(Offer {
                items: bare.with_field(Due::FIELD, items.field(Due::FIELD)?.clone()),
                chunk_ends: chunk_ends.clone(),
            })
        });
        self.0.decide(now, want, times.as_ref())
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn publishers_keep_their_distance_however_late_and_in_whatever_order_they_start() {
        let [first, second, third] = [0, 1, 2].map(|stage| (stage, Vec::new()));
        let publishers = [(&first, 1000), (&first, 1600), (&second, 3000), (&second, 3400), (&third, 9000)];
        let timetable = Timetable::new(2.0, publishers.into_iter().map(|(wave, time)| (wave.clone(), time)));
        let goes_at = |wave, first_ns, now_ns| {
            now_ns
                + timetable
                    .start(wave, first_ns, timetable.epoch + Duration::from_nanos(now_ns))
                    .time_of(first_ns)
        };
        assert_eq!([goes_at(&first, 1600, 50), goes_at(&first, 1000, 60)], [350, 60]);
        assert_eq!([goes_at(&second, 3400, 5000), goes_at(&second, 3000, 5000)], [5200, 5000]);
        assert_eq!(goes_at(&third, 9000, 6000), 8000);
    }

    #[test]
    fn a_speed_is_a_sane_multiple_or_max() {
        let speeds = ["2", "0.5x", "MAX"].map(|text| text.parse().unwrap());
        assert_eq!([Speed::Times(2.0), Speed::Times(0.5), Speed::Max], speeds);
        assert!(
            ["0", "-1", "nan", "inf", "1e7", "", "fast"].iter().all(|text| text.parse::<Speed>().is_err())
        );
    }
}
