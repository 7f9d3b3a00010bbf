//! Finds each recorded target in the session file, and makes sure that sending there is what the user wants.

use std::path::Path;

use spillway_config::Layers;
use spillway_core::record::Route;
use spillway_core::{Error, Result, text};
use spillway_store::Run;

use super::places::{Place, Plan};
use super::survey::Leg;
use crate::file::{Blueprint, Exit, Outlet};

/// The positions of a leg's outlet in a blueprint, and of its exit in that.
pub(super) type Match = (usize, usize);

/// For each leg that has a target. Names decide, unless there is only one on each side.
pub(super) fn find(blueprint: &Blueprint, legs: &[Leg]) -> Result<Vec<Option<Match>>> {
    let with_target = || legs.iter().filter(|leg| !leg.is_stream());
    let find = |leg: &Leg| {
        let (Route { session, publisher, target, .. }, outlets) = (&leg.route, &blueprint.outlets);
        let is_alone = outlets.len() == 1 && with_target().all(|other| other.lane == leg.lane);
        let outlet =
            outlets.iter().position(|it| is_alone || (&it.session, &it.name) == (session, publisher));
        let outlet = outlet.ok_or_else(|| {
            Error::new(format_args!(
                "the session file has no publisher `{publisher}` in a session `{session}`; \
                 name it so, or choose others with --publisher"
            ))
        })?;
        let exits = &outlets[outlet].exits;
        let is_alone = exits.len() == 1 && with_target().filter(|other| other.lane == leg.lane).count() == 1;
        let exit =
            exits.iter().position(|exit| is_alone || (exit.way.place.is_some() && exit.way.name == *target));
        exit.map(|exit| (outlet, exit)).ok_or_else(|| {
            Error::new(format_args!(
                "the session file gives `{publisher}` no stream with a target `{target}`; \
                 name one so, or choose a single target with --target"
            ))
        })
    };
    legs.iter().map(|leg| (!leg.is_stream()).then(|| find(leg)).transpose()).collect()
}

impl Blueprint {
    pub(super) fn at(&self, (outlet, exit): Match) -> (&Outlet, &Exit) {
        (&self.outlets[outlet], &self.outlets[outlet].exits[exit])
    }

    /// For each leg that has a target here.
    fn places(&self, legs: &[Leg]) -> Result<Vec<Option<Place>>> {
        let plan = Plan::new(&self.plan());
        let place = |(outlet, Exit { way, .. }): (&Outlet, &Exit)| {
            plan.place(&outlet.session, &outlet.name, way, &way.sender.profile().destination)
        };
        Ok(find(self, legs)?.into_iter().map(|found| found.map(|found| place(self.at(found)))).collect())
    }
}

/// Refuses a target that is not the recorded one, unless a layer of this very command made it so.
pub(super) fn refuse_strays(run: &Run, legs: &[Leg], blueprint: &Blueprint, layers: &Layers) -> Result<()> {
    let (plan, places, matches) = (Plan::new(run.plan()), blueprint.places(legs)?, find(blueprint, legs)?);
    let strays = |bare: &[Option<Place>]| {
        let stray = |(position, leg): (usize, &Leg)| {
            let (route, way) = (&leg.route, &blueprint.at(matches[position]?).1.way);
            let recorded = plan.place(&route.session, &route.publisher, way, &route.destination);
            let bare = bare.get(position).and_then(Option::as_ref);
            let change = places[position].as_ref()?.unasked_change(&recorded, bare)?;
            Some(format!("\n  {}: {}", name(route), text::printable(&change, 1000)))
        };
        legs.iter().enumerate().filter_map(stray).collect::<String>()
    };
    if strays(&[]).is_empty() {
        return Ok(());
    }
    let (files, folders, overrides, references) = Default::default();
    let bare =
        Blueprint::load(&Layers { files, folders, overrides, references, ..layers.clone() }, &sessions(legs));
    match strays(&bare.ok().and_then(|bare| bare.places(legs).ok()).unwrap_or_default()) {
        strays if strays.is_empty() => Ok(()),
        strays => Err(Error::new(format_args!(
            "the targets are not those of the run:{strays}\n\
             Give the layers (-w, -r) and variables that the run had, or pass --new-target to accept these"
        ))),
    }
}

/// Whether the exit is at a destination of the run.
pub(super) fn was_used(exit: &Exit, routes: &[Route]) -> bool {
    let profile = exit.way.sender.profile();
    routes.iter().any(|route| {
        route.destination == profile.destination
            || profile.file.as_ref().is_some_and(|file| is_same_file(&file.path, route.destination.as_ref()))
    })
}

pub(super) fn is_same_file(one: &Path, other: &Path) -> bool {
    one == other || one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}

pub(super) fn sessions(legs: &[Leg]) -> Vec<&str> {
    legs.iter().map(|leg| &*leg.route.session).collect()
}

/// A route, for people.
pub(super) fn name(Route { session, publisher, target, .. }: &Route) -> String {
    let name = if target == publisher {
        format!("{session}/{publisher}")
    } else {
        format!("{session}/{publisher} to {target}")
    };
    text::printable(&name, 300)
}
