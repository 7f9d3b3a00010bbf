//! Shows how a run is going: live on a terminal, and as lines of text or JSON elsewhere.

use std::collections::{HashMap, HashSet};
use std::convert::Infallible;
use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use indicatif::{HumanCount, ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;
use spillway::core::{Counts, Outcome, text};
use spillway::{Control, Live, Session};
use tracing::Level;

use super::console;

const LIVE_INTERVAL: Duration = Duration::from_millis(250);
const PLAIN_INTERVAL: Duration = Duration::from_secs(5);
/// More lines than a terminal has would scroll, and could not be redrawn.
const MAX_LIVE_LINES: usize = 16;
const MAX_FAILURE_CHARS: usize = 500;

pub struct Progress {
    is_live: bool,
    started: Instant,
    /// When each publisher was first seen or last shown, and its successes then.
    earlier: HashMap<(String, String), (Instant, u64)>,
    /// The publishers whose failure has been told.
    told: HashSet<(String, String)>,
}

/// One publisher at one time.
#[derive(Serialize)]
struct Facts<'a> {
    session: &'a str,
    publisher: &'a str,
    elapsed_seconds: f64,
    #[serde(flatten)]
    outcomes: Counts,
    admitted: u64,
    in_flight: u64,
    missed: u64,
    retries: u64,
    bytes: u64,
    items_per_second: Option<f64>,
    asked_per_second: Option<f64>,
    in_outage: bool,
}

impl Progress {
    pub fn new(sessions: &[Session]) -> Self {
        let mut targets = sessions
            .iter()
            .flat_map(|session| session.publishers().iter().flat_map(|one| session.targets_of(one)));
        let prints = targets.any(|target| target.sender().profile().destination == "standard output");
        let is_live =
            !console::is_json() && io::stderr().is_terminal() && !(prints && io::stdout().is_terminal());
        Self { is_live, started: Instant::now(), earlier: HashMap::new(), told: HashSet::new() }
    }

    /// Goes on until it is dropped, which clears the display.
    pub async fn show(mut self, control: &Control) -> Infallible {
        let mut bars: Vec<ProgressBar> = Vec::new();
        let mut printed = self.started;
        loop {
            tokio::time::sleep(LIVE_INTERVAL).await;
            if self.started.elapsed() >= PLAIN_INTERVAL {
                self.tell_failures(control);
            }
            let running = control.progress();
            if !self.is_live {
                let is_due = printed.elapsed() >= PLAIN_INTERVAL;
                for facts in running.iter().map(|live| self.facts(live, is_due)).filter(|_| is_due) {
                    console::event(Level::INFO, "progress", &facts.line(), facts);
                }
                printed = if is_due { Instant::now() } else { printed };
                continue;
            }
            let mut lines: Vec<_> = running.iter().map(|live| self.facts(live, true).line()).collect();
            if lines.len() > MAX_LIVE_LINES {
                let hidden = lines.split_off(MAX_LIVE_LINES - 1).len();
                lines.push(format!("and {hidden} more publishers"));
            }
            bars.resize_with(lines.len(), spinner);
            bars.iter().zip(lines).for_each(|(bar, line)| {
                bar.set_message(line);
                bar.tick();
            });
        }
    }

    /// The summary may be hours away. A short run leaves this to it.
    fn tell_failures(&mut self, control: &Control) {
        for Live { session, publisher, error, .. } in control.failures() {
            let message = format!("{session}/{publisher} has failed: {}", error.unwrap_or_default());
            if self.told.insert((session, publisher)) {
                tracing::warn!("{}", text::printable(&message, MAX_FAILURE_CHARS));
            }
        }
    }

    /// The first sight of a publisher gives no rate: it may have started late, or with a resumed run's totals.
    fn facts<'a>(&mut self, live: &'a Live, is_shown: bool) -> Facts<'a> {
        let (now, successes) = (Instant::now(), live.outcomes.successes());
        let name = (live.session.clone(), live.publisher.clone());
        let earlier = self.earlier.entry(name).or_insert((now, successes));
        let (then, before) = if is_shown { std::mem::replace(earlier, (now, successes)) } else { *earlier };
        let rate = successes.saturating_sub(before) as f64 / (now - then).as_secs_f64();
        Facts {
            session: &live.session,
            publisher: &live.publisher,
            elapsed_seconds: self.started.elapsed().as_millis() as f64 / 1e3,
            outcomes: live.outcomes,
            admitted: live.admitted,
            in_flight: live.in_flight,
            missed: live.missed,
            retries: live.retries,
            bytes: live.bytes,
            items_per_second: (now > then).then_some(rate),
            asked_per_second: live.asked_per_second,
            in_outage: live.in_outage,
        }
    }
}

impl Facts<'_> {
    fn line(&self) -> String {
        let outcomes = Outcome::ALL.map(|outcome| (self.outcomes.of(outcome), outcome.name()));
        let counts = outcomes.into_iter().chain([(self.in_flight, "in flight"), (self.missed, "missed")]);
        let mut facts: Vec<_> = counts
            .filter(|(count, _)| *count > 0)
            .map(|(count, what)| format!("{} {what}", HumanCount(count)))
            .collect();
        facts.extend(self.items_per_second.map(|rate| format!("{}/s", HumanCount(rate.round() as u64))));
        facts.extend(self.in_outage.then(|| "waiting for the target".to_owned()));
        let name = text::printable(&format!("{}/{}", self.session, self.publisher), 80);
        format!("[{} s] {name}: {}", self.elapsed_seconds as u64, facts.join(", "))
    }
}

fn spinner() -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {wide_msg}").expect("the template is valid");
    console::DISPLAY.add(ProgressBar::new_spinner().with_style(style).with_finish(ProgressFinish::AndClear))
}
