//! Reads a session file for a replay: its targets, and how items are prepared for them. It opens no source.

use std::collections::BTreeMap;

use spillway_config::{Layers, Node, Problems};
use spillway_core::json::JsonText;
use spillway_core::policy::Policy;
use spillway_core::stage::Factory;
use spillway_core::{Result, SettingError};
use spillway_data::changes::SectionSettings;
use spillway_engine::{Publisher, Session, Way};
use spillway_policy_settings::{Due, ErrorBudget, StandardPolicy};

use super::outline::{Outline, Part, SourceOutline};
use super::parts::Catalog;
use super::sources::{Built, Sources};
use super::{LoadOptions, Loader, json_of, sender};
use crate::Plugins;
use crate::plugins::settings_of;
use crate::replay::{FieldRule, Recording, Scope};

/// What a replay takes from a session file.
pub(crate) struct Blueprint {
    pub sessions: Vec<Session>,
    pub outlets: Vec<Outlet>,
    pub warnings: Problems,
    catalog: Catalog,
    outline: Outline,
}

/// One publisher.
pub(crate) struct Outlet {
    pub session: String,
    pub name: String,
    /// Its session's.
    pub stage: i64,
    pub after: Vec<String>,
    pub on_delete: Option<SectionSettings>,
    pub exits: Vec<Exit>,
    /// Its `ErrorBudget`s, without the settings that are about the whole of a run.
    budgets: Vec<StandardPolicy>,
}

/// One of a publisher's targets.
pub(crate) struct Exit {
    pub way: Way,
    /// Of two for one field, the later is the one that a run would apply last.
    pub rules: Vec<FieldRule>,
    /// If its sender has `Overwrite: true`, the override that unsets that.
    pub without_overwrite: Option<String>,
}

impl Blueprint {
    /// Takes the named sessions, or all if the file has none of them.
    pub fn load(layers: &Layers, sessions: &[&str]) -> Result<Self, Problems> {
        let mut problems = Problems::default();
        let Some(root) = layers.load_reporting(&mut problems) else { return Err(problems) };
        let known = sessions.iter().filter(|name| find(&root, "Sessions", name).is_some());
        let session_names = known.map(ToString::to_string).collect();
        let options = LoadOptions { publishers_only: true, session_names, ..LoadOptions::default() };
        let mut loader = Loader::new(&options, Problems::default());
        loader.load_plugins(&root);
        let of_plugins = std::mem::replace(&mut loader.problems, problems);
        let drafts = loader.sessions(&root, &mut Sources::recorded());
        let (sessions, outlines) = loader.assemble(drafts, &[Some(stand_in())]);
        let is_whole = outlines.iter().all(|session| {
            let count =
                |key| find(&root, "Sessions", &session.name).map_or(0, |(_, node)| list(node, key).len());
            (count("Publishers"), count("Streams")) == (session.publishers.len(), session.streams.len())
        });
        // A plugin that only a source uses need not exist any more.
        if !is_whole {
            loader.problems.append(of_plugins);
        }
        if loader.problems.has_errors() {
            return Err(loader.problems);
        }
        let mut outlets = Vec::new();
        for (session, outline) in sessions.iter().zip(&outlines) {
            for (publisher, described) in session.publishers().iter().zip(&outline.publishers) {
                let read = Outlet::read(&root, session, publisher, outline.stage, &described.settings.after);
                outlets.extend(loader.accept(&root, read));
            }
        }
        if loader.problems.has_errors() {
            return Err(loader.problems);
        }
        Ok(Self {
            sessions,
            outlets,
            outline: Outline {
                plugins: loader.catalog.outline(),
                data_sources: Vec::new(),
                sessions: outlines,
            },
            warnings: loader.problems,
            catalog: loader.catalog,
        })
    }

    pub fn plugins(&self) -> &Plugins {
        &self.catalog.plugins
    }

    pub fn components(&self) -> BTreeMap<String, String> {
        self.catalog.digests()
    }

    /// The file's plan as the record keeps it.
    pub fn plan(&self) -> JsonText {
        JsonText::of(&self.outline).expect("an outline is plain data")
    }

    /// Makes the plan say what the replay of `run` does. Each of `replayed` is an outlet and its sources' names.
    pub fn describe(&mut self, run: &str, replayed: &[(usize, Vec<String>)], is_paced: bool) {
        let Outline { data_sources, sessions, .. } = &mut self.outline;
        for name in replayed.iter().flat_map(|(_, sources)| sources) {
            if data_sources.iter().all(|source| source.name != *name) {
                let (generator, detail) = ("Replay".to_owned(), format!("as run {run} recorded it"));
                data_sources.push(SourceOutline { name: name.clone(), generator, lazy: false, detail });
            }
        }
        for session in sessions {
            session.publishers.retain_mut(|publisher| {
                let mut outlets =
                    replayed.iter().map(|(position, sources)| (&self.outlets[*position], sources));
                let is_it = |outlet: &Outlet| {
                    outlet.session == session.name && outlet.name == publisher.settings.name
                };
                let Some((outlet, sources)) = outlets.find(|(outlet, _)| is_it(outlet)) else { return false };
                let budgets =
                    outlet.budgets.iter().map(|budget| Part::new(budget.name(), &settings_of(budget)));
                publisher.policies =
                    is_paced.then(|| Part::named(Due::POLICY)).into_iter().chain(budgets).collect();
                publisher.sources.clone_from(sources);
                publisher.handling.filters.clear();
                let settings = &mut publisher.settings;
                (settings.iterations, settings.r#loop) = (None, false);
                (settings.sleep_time_ms, settings.records_per_payload) = (0, None);
                true
            });
            for stream in &mut session.streams {
                stream.filters.clear();
                stream.routes.iter_mut().for_each(|(_, filters)| filters.clear());
                stream.targets.iter_mut().for_each(|target| target.handling.filters.clear());
            }
        }
    }
}

impl Outlet {
    fn read(
        root: &Node,
        session: &Session,
        publisher: &Publisher,
        stage: i64,
        after: &[String],
    ) -> Result<Self, SettingError> {
        const READ: &str = "the loader has read it";
        let (session_path, session_node) = find(root, "Sessions", session.name()).expect(READ);
        let (own_path, node) = find(session_node, "Publishers", publisher.name()).expect(READ);
        let rules_of =
            |node: &Node, scope| FieldRule::split("", json_of(node.get("MetaData")).as_str(), scope);
        let mut own_rules = rules_of(node, Scope::All);
        for (key, scope) in [("OnUpsert", Scope::Upserts), ("OnDelete", Scope::Deletes)] {
            own_rules.extend(node.get(key).into_iter().flat_map(|section| rules_of(section, scope)));
        }
        let exit = |way: Way| {
            let (mut path, mut place, mut rules) = (own_path.clone(), node, own_rules.clone());
            if let Some((stream, target)) = &way.place {
                let (stream_path, stream) = find(session_node, "Streams", stream).expect(READ);
                let (target_path, target) = find(stream, "Targets", target).expect(READ);
                (path, place) = (format!("{stream_path}:{target_path}"), target);
                rules.extend(rules_of(target, Scope::All));
            }
            let overwrites =
                |key: &&str| place.get(key).and_then(|sender| again(sender.get("Overwrite")?)) == Some(true);
            let unset = |key| format!("{session_path}:{path}:{key}:Overwrite=null");
            Exit { way, rules, without_overwrite: sender::keys().find(overwrites).map(unset) }
        };
        let budget = |entry: &Node| {
            let ErrorBudget { count, share, .. } = again(entry.get("ErrorBudget")?)?;
            Some(StandardPolicy::ErrorBudget(ErrorBudget { count, share, warm_up_ms: 0, min_samples: 1 }))
        };
        Ok(Self {
            session: session.name().to_owned(),
            name: publisher.name().to_owned(),
            stage,
            after: after.to_vec(),
            on_delete: node.get("OnDelete").and_then(again),
            exits: session.ways_of(publisher).map_err(SettingError::new)?.into_iter().map(exit).collect(),
            budgets: list(node, "Policies").into_iter().filter_map(budget).collect(),
        })
    }

    pub fn budgets(&self, plugins: &Plugins) -> Result<Vec<Factory<dyn Policy>>, SettingError> {
        self.budgets.iter().map(|budget| plugins.standard_policy(budget)).collect()
    }
}

/// Takes the place of every source. Recorded items bring their metadata with them.
fn stand_in() -> Built {
    let source = spillway_core::stage::DataSource::new("the record", Recording::default());
    Built { source, plugins: Vec::new(), has_metadata: true, files: None, detail: String::new() }
}

/// Settings whose problems the loader has reported already.
fn again<T: serde::de::DeserializeOwned>(node: &Node) -> Option<T> {
    node.bind(&mut Problems::default())
}

fn list<'n>(parent: &'n Node, key: &str) -> Vec<&'n Node> {
    parent.get(key).and_then(Node::items).unwrap_or_default()
}

/// The entry of a list that has this `Name`, with its path from `parent`.
fn find<'n>(parent: &'n Node, key: &str, name: &str) -> Option<(String, &'n Node)> {
    let mut entries = list(parent, key).into_iter().enumerate();
    let (position, entry) =
        entries.find(|(_, entry)| entry.get("Name").and_then(Node::as_str) == Some(name))?;
    Some((format!("{key}:{position}"), entry))
}
