//! Makes the sessions of a replay from the surveyed record and the session file.

use std::sync::Arc;

use spillway_core::fields::{self, KAFKA_MESSAGE_KEY};
use spillway_core::{Error, Result};
use spillway_data::changes::refuse_deletes;
use spillway_engine::{Handling, Replayed, Session, Way};

use super::ReplayOptions;
use super::fields::tombstones;
use super::pace::{self, Speed, Timetable, Wave};
use super::source::Recording;
use super::survey::{Lane, Leg};
use super::targets::{self, Match};
use crate::file::{Blueprint, Exit, Outlet};

pub(super) struct Assembly<'a> {
    pub options: &'a ReplayOptions,
    pub legs: &'a [Leg],
    pub matches: &'a [Option<Match>],
    pub lanes: Vec<Lane>,
    pub notes: &'a mut Vec<String>,
}

impl<'a> Assembly<'a> {
    /// The blueprint's plan then describes the replay of `run`.
    pub fn sessions(mut self, run: &str, blueprint: &mut Blueprint) -> Result<Vec<Session>> {
        let lanes = std::mem::take(&mut self.lanes).into_iter().enumerate();
        let lanes: Vec<_> = lanes.filter(|(_, lane)| !lane.tapes.is_empty()).collect();
        let outlet = |lane: usize| self.legs_of(lane).next().expect("a lane with tapes has a target").1.0;
        let firsts = lanes
            .iter()
            .filter_map(|(at, lane)| Some((wave(&blueprint.outlets[outlet(*at)]), lane.span_ns?.0)));
        let pace = match self.options.speed {
            Speed::Times(speed) => {
                Some((Arc::new(Timetable::new(speed, firsts)), pace::policy(blueprint.plugins())?))
            }
            Speed::Max => None,
        };
        let (mut replayed, mut described) = (Vec::new(), Vec::new());
        for (position, Lane { tapes, fields, span_ns, .. }) in lanes {
            let legs: Vec<_> = self.legs_of(position).collect();
            let (sources, outlet) = (&legs[0].0.route.sources, &blueprint.outlets[legs[0].1.0]);
            let way = |&(leg, found): &(&Leg, Match)| self.way(leg, &fields, outlet, blueprint.at(found).1);
            let ways = legs.iter().map(way).collect::<Result<Vec<_>>>()?;
            let pace = pace.as_ref().zip(span_ns);
            let mut policies = Vec::from_iter(pace.map(|((_, policy), _)| policy.clone()));
            policies.extend(outlet.budgets(blueprint.plugins()).map_err(Error::new)?);
            let pace =
                pace.map(|((timetable, _), (first_ns, _))| (timetable.clone(), wave(outlet), first_ns));
            let recording = Recording { tapes, fields, names_ways: ways[0].place.is_some(), pace };
            let name = outlet.name.clone();
            replayed.push((
                &outlet.session,
                Replayed { name, sources: recording.into_sources(sources), policies, ways },
            ));
            described.push((legs[0].1.0, sources.clone()));
        }
        let replaying = |session: &Session| {
            let own = replayed.extract_if(.., |(name, _)| *name == session.name()).map(|(_, own)| own);
            session.replaying(own.collect(), pace.is_some())
        };
        let sessions = blueprint.sessions.iter().map(replaying).collect();
        blueprint.describe(run, &described, pace.is_some());
        Ok(sessions)
    }

    fn way(
        &mut self,
        leg: &Leg,
        names: &[Arc<str>],
        outlet: &Outlet,
        Exit { way, rules, .. }: &Exit,
    ) -> Result<Way> {
        let (is_fresh, profile, name) =
            (self.options.fresh_metadata, way.sender.profile(), targets::name(&leg.route));
        let is_recorded = |field: &str| leg.fields.iter().any(|&number| &*names[number as usize] == field);
        let is_in_file = |field: &str| rules.iter().any(|rule| rule.name == field);
        let is_missing = |field: &&&str| leg.spooled > 0 && !is_recorded(field) && !is_in_file(field);
        if let Some(field) = profile.required_fields.iter().find(is_missing) {
            return Err(Error::new(format_args!(
                "{name}: the sender needs `{field}` for each item, and the record has none; set it under `MetaData`"
            )));
        }
        let mut kept: Vec<_> =
            rules.iter().map(|rule| rule.name).filter(|field| !is_fresh && is_recorded(field)).collect();
        kept.sort_unstable();
        kept.dedup();
        let kept = match kept.join(", ") {
            kept if kept.is_empty() => kept,
            kept => format!(", with the recorded {kept} (--fresh-metadata takes the file's)"),
        };
        self.notes.push(format!("{name}: {} to {}{kept}", leg.spooled, profile.destination));

        // The record has keys as they were sent, so serialized already. They cannot mix with new ones.
        let key_serializer = way.handling.metadata.iter().find(|stage| stage.name() == "KeySerialize");
        let keeps_keys = key_serializer.is_some()
            && is_recorded(KAFKA_MESSAGE_KEY)
            && !(is_fresh && is_in_file(KAFKA_MESSAGE_KEY));
        let rules = rules.iter().filter(|rule| !keeps_keys || rule.name != KAFKA_MESSAGE_KEY);
        let mut metadata: Vec<_> = rules.map(|rule| rule.stage(is_fresh)).collect();
        // The first to fill a gap stays, so the one that a run applies last must come first.
        if !is_fresh {
            metadata.reverse();
        }
        match &outlet.on_delete {
            Some(section) => metadata.extend(section.tombstone.then(tombstones)),
            // As in a run, a stream's target may mark deletes itself.
            None if way.place.is_some() && is_in_file(fields::CHANGE) => {}
            None => metadata.extend(is_recorded(fields::CHANGE).then(refuse_deletes)),
        }
        metadata.extend(key_serializer.filter(|_| !keeps_keys).cloned());
        Ok(Way {
            handling: Handling { filters: Vec::new(), metadata, ..way.handling.clone() },
            ..way.clone()
        })
    }

    /// In the order of their ways.
    fn legs_of(&self, lane: usize) -> impl Iterator<Item = (&'a Leg, Match)> + use<'a> {
        let matched = self.legs.iter().zip(self.matches).filter_map(|(leg, found)| Some((leg, (*found)?)));
        matched.filter(move |(leg, _)| leg.lane == lane)
    }
}

fn wave(outlet: &Outlet) -> Wave {
    (outlet.stage, outlet.after.iter().map(|name| (outlet.session.clone(), name.clone())).collect())
}
