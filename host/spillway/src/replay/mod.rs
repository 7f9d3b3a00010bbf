//! Sends the deliveries of a recorded run again.
//!
//! The record gives the items and their times, and a session file gives the targets. Whatever can be refused is
//! refused before anything is sent.

mod assemble;
mod entry;
mod fields;
mod omissions;
mod pace;
mod places;
mod source;
mod spool;
mod survey;
mod tape;
mod targets;

use std::path::Path;
use std::time::Duration;

use spillway_config::{Layers, Problems};
use spillway_core::record::Route;
use spillway_core::{Counts, Error, Outcome};
use spillway_store::Run;
use spillway_store::export::Selection;

use self::assemble::Assembly;
pub(crate) use self::fields::{FieldRule, Scope};
pub use self::pace::Speed;
use self::places::Plan;
pub(crate) use self::source::Recording;
use self::survey::{Lane, Leg, Survey};
use crate::Runner;
use crate::file::Blueprint;

/// What to replay, and how.
#[derive(Debug, Clone, Default)]
pub struct ReplayOptions {
    /// Which deliveries.
    pub selection: Selection,
    /// How fast.
    pub speed: Speed,
    /// Send to the file's targets even where they are not the run's, and no layer made the difference.
    pub new_target: bool,
    /// The file's `MetaData` replaces recorded fields, and does not only supply missing ones.
    pub fresh_metadata: bool,
    /// Go ahead though the record lacks some of the chosen items. The summary lists them under `skipped`.
    pub skip_missing: bool,
}

/// A replay that is ready to run.
pub struct Replay {
    /// Runs it.
    pub runner: Runner,
    /// How many deliveries it sends.
    pub deliveries: u64,
    /// How long its pace makes it, if it has one.
    pub duration: Option<Duration>,
    /// What goes where, for people to read.
    pub notes: Vec<String>,
    /// What the session file allows, but probably does not mean.
    pub warnings: Problems,
}

/// Why there is no replay. Nothing was sent.
#[derive(Debug)]
pub enum Refusal {
    /// The session file has errors.
    File(Problems),
    /// The options do not fit the record or the file.
    Unfit(Error),
    /// The record could not be read, or not be sorted.
    Broken(Error),
}

impl Replay {
    /// Reads the whole record of `run`. A sorted copy of what is to be sent goes to a nameless file in `scratch`.
    pub fn prepare(
        run: &Run,
        layers: &Layers,
        options: &ReplayOptions,
        scratch: &Path,
    ) -> Result<Self, Refusal> {
        let broken =
            |error| Refusal::Broken(Error::new(error).within(format_args!("cannot replay run {}", run.id())));
        if run.is_live() {
            return Err(Refusal::Unfit(Error::new(format_args!("run {} is still going", run.id()))));
        }
        let routes = run.routes().map_err(broken)?;
        let (mut legs, mut lanes) = choose(run, &routes, &options.selection);
        legs.iter().try_for_each(|leg| check_kept(leg, options)).map_err(Refusal::Unfit)?;

        let mut blueprint = Blueprint::load(layers, &targets::sessions(&legs)).map_err(Refusal::File)?;
        let matches = targets::find(&blueprint, &legs).map_err(Refusal::Unfit)?;
        let is_own_file = run.file().is_some_and(|file| {
            file == spillway_config::file_name(&layers.main)
                || targets::is_same_file(file.as_ref(), &layers.main)
        });
        if is_own_file && !options.new_target {
            targets::refuse_strays(run, &legs, &blueprint, layers).map_err(Refusal::Unfit)?;
        }

        Survey { selection: &options.selection, legs: &mut legs, lanes: &mut lanes }
            .read(run, scratch)
            .map_err(broken)?;
        let skipped = omissions(&legs, options).map_err(Refusal::Unfit)?;
        let deliveries = legs.iter().map(|leg| leg.spooled).sum();
        let all: u64 = routes.iter().map(|(_, counts)| with_rows(*counts, &Selection::default())).sum();
        let is_whole = deliveries == all && run.replay_of().is_none();

        let (mut notes, routes) = (Vec::new(), Vec::from_iter(routes.into_iter().map(|(route, _)| route)));
        let spared = |blueprint: &Blueprint| {
            let exits = matches.iter().flatten().map(|&found| blueprint.at(found).1);
            let precious = exits.filter(|exit| !is_whole || targets::was_used(exit, &routes));
            precious.filter_map(|exit| exit.without_overwrite.clone()).collect::<Vec<_>>()
        };
        if let overrides @ [_, ..] = &spared(&blueprint)[..] {
            let layers = Layers { overrides: [&layers.overrides, overrides].concat(), ..layers.clone() };
            blueprint = Blueprint::load(&layers, &targets::sessions(&legs)).map_err(Refusal::File)?;
            if !spared(&blueprint).is_empty() {
                return Err(Refusal::Unfit(Error::new(
                    "`Overwrite: true` would erase earlier items; remove it",
                )));
            }
            notes.push("`Overwrite: true` is set aside, so that what is there stays".to_owned());
        }

        let duration = duration(&lanes, options.speed);
        let assembly = Assembly { options, legs: &legs, matches: &matches, lanes, notes: &mut notes };
        let sessions = assembly.sessions(run.id(), &mut blueprint).map_err(Refusal::Unfit)?;
        let mut runner = Runner::default().seed(run.seed());
        runner.description.plan = blueprint.plan();
        runner.description.components = blueprint.components();
        runner.description.file = Some(spillway_config::file_name(&layers.main));
        runner.description.replay_of = Some(run.id().to_owned());
        (runner.sessions, runner.skipped) = (sessions, skipped);
        Ok(Self { runner, deliveries, duration, notes, warnings: blueprint.warnings })
    }
}

/// How many of the selection's outcomes should have rows.
fn with_rows(counts: Counts, selection: &Selection) -> u64 {
    let chosen = Outcome::ALL.into_iter().filter(|&it| it != Outcome::Filtered && selection.has_outcome(it));
    chosen.map(|outcome| counts.of(outcome)).sum()
}

/// The routes that have deliveries of the selection, and a lane for each of their publishers.
fn choose(run: &Run, routes: &[(Route, Counts)], selection: &Selection) -> (Vec<Leg>, Vec<Lane>) {
    let (plan, mut legs, mut lanes) = (Plan::new(run.plan()), Vec::<Leg>::new(), Vec::new());
    for (route, counts) in routes {
        let (Route { session, publisher, target, .. }, counted) = (route, with_rows(*counts, selection));
        if counted == 0 || !selection.has_publisher(session, publisher) || !selection.has_target(target) {
            continue;
        }
        let siblings =
            || legs.iter().filter(|leg| (&leg.route.session, &leg.route.publisher) == (session, publisher));
        let lane = siblings().next().map(|leg| leg.lane).unwrap_or_else(|| {
            lanes.push(Lane::new(plan.filters(session, publisher) <= 1));
            lanes.len() - 1
        });
        let mut leg = Leg::new(route.clone(), counted, lane);
        leg.way = (!leg.is_stream()).then(|| siblings().filter(|leg| leg.way.is_some()).count() as u32);
        legs.push(leg);
    }
    (legs, lanes)
}

/// Refuses what a `DataFilter` has left too little of.
fn check_kept(leg: &Leg, options: &ReplayOptions) -> Result<(), Error> {
    let kept = leg.route.data_filter;
    let lack = if leg.is_stream() || !kept.body {
        return Ok(());
    } else if !kept.timestamp && options.speed != Speed::Max {
        "times; pass --speed max"
    } else if !kept.meta_data && !options.fresh_metadata {
        "metadata; pass --fresh-metadata if the session file's `MetaData` is all that the items need"
    } else {
        return Ok(());
    };
    Err(Error::new(format_args!(
        "{}: because of `DataFilter`, the record has no {lack}",
        targets::name(&leg.route)
    )))
}

/// A line for each kind of delivery that is left out, unless leaving it out needs leave that was not given.
fn omissions(legs: &[Leg], options: &ReplayOptions) -> Result<Vec<String>, Error> {
    let omitted =
        || legs.iter().flat_map(|leg| leg.omitted.iter().map(move |(why, count)| (leg, why, count)));
    let lines: Vec<_> =
        omitted().map(|(leg, why, count)| format!("{}: {count} {why}", targets::name(&leg.route))).collect();
    let lost: u64 = omitted().filter(|(_, why, _)| why.is_loss()).map(|(.., count)| count).sum();
    let help = match legs.iter().map(|leg| leg.spooled).sum::<u64>() {
        _ if lost == 0 => return Ok(lines),
        0 => "That leaves nothing to send".to_owned(),
        _ if options.skip_missing => return Ok(lines),
        others => format!("Pass --skip-missing to send the other {others}, or choose with --outcome"),
    };
    Err(Error::new(format_args!(
        "{lost} of the deliveries cannot be sent again:\n  {}\n{help}",
        lines.join("\n  ")
    )))
}

fn duration(lanes: &[Lane], speed: Speed) -> Option<Duration> {
    let Speed::Times(speed) = speed else { return None };
    let spans = || lanes.iter().filter_map(|lane| lane.span_ns);
    let length_ns = spans().map(|(_, last)| last).max()? - spans().map(|(first, _)| first).min()?;
    Duration::try_from_secs_f64(length_ns as f64 / 1e9 / speed).ok()
}
