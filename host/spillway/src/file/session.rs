//! A file's `Sessions`.

use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use spillway_config::Node;
use spillway_core::text;
use spillway_engine::{Session, StageSleeps};

use super::Loader;
use super::handling::{Handled, Upstream};
use super::outline::SessionOutline;
use super::publisher::{PublisherDraft, PublisherKeys};
use super::sources::{Built, Sources};
use super::stream::{StreamDraft, StreamEntry};
use crate::schema::shapes::{Apart, Both, Ignored, keys_of};

/// The lists of a QaaS session that Spillway does not run.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(super) struct OtherActions {
    /// Refused, unless `--publishers-only` skips it.
    _consumers: Apart<Ignored>,
    /// Refused, unless `--publishers-only` skips it.
    _transactions: Apart<Ignored>,
    /// Refused, unless `--publishers-only` skips it.
    _probes: Apart<Ignored>,
    /// Refused, unless `--publishers-only` skips it.
    _collectors: Apart<Ignored>,
    /// Refused, unless `--publishers-only` skips it.
    _mocker_commands: Apart<Ignored>,
}

pub(super) type SessionKeys = Both<SessionEntry, OtherActions>;

/// Publishers that run together.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(super) struct SessionEntry {
    /// Names it in the record.
    name: String,
    /// Sessions of one stage run together, and stages run in rising order. The default is its position.
    stage: Option<i64>,
    /// Lets later stages start while it runs, up to this one.
    run_until_stage: Option<i64>,
    /// With `false`, the record keeps totals and failures, but no row for a success. The default is `true`.
    save_data: Option<bool>,
    /// A sleep before it.
    #[serde(default)]
    timeout_before_session_ms: u64,
    /// A sleep after it.
    #[serde(default)]
    timeout_after_session_ms: u64,
    /// Sleeps around the launch of each stage of its publishers.
    #[serde(default)]
    stages: Vec<StageEntry>,
    /// They run side by side.
    _publishers: Apart<Vec<PublisherKeys>>,
    /// Ways from a publisher to several targets.
    _streams: Apart<Vec<StreamEntry>>,
    /// A name by which `--session-categories` chooses it.
    _category: Apart<String>,
    /// QaaS's zone for times. It has no effect.
    _time_zone_id: Apart<Ignored>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct StageEntry {
    /// The publishers' `Stage`.
    stage_number: i64,
    /// A sleep before they are launched, in milliseconds.
    #[serde(default)]
    timeout_before: u64,
    /// A sleep after they are launched, in milliseconds.
    #[serde(default)]
    timeout_after: u64,
}

/// A session whose publishers have yet to get their sources.
pub(super) struct SessionDraft<'n> {
    node: &'n Node,
    session: Session,
    outline: SessionOutline,
    publishers: Vec<PublisherDraft<'n>>,
    /// `None` if one of them could not be read.
    streams: Option<Vec<StreamDraft<'n>>>,
    /// Every publisher could be read, so rules that span them can be checked.
    is_whole: bool,
}

impl SessionDraft<'_> {
    pub fn written_paths(&self) -> Vec<PathBuf> {
        let targets = self.streams.iter().flatten().flat_map(|stream| &stream.targets);
        self.publishers
            .iter()
            .map(|publisher| &publisher.handled)
            .chain(targets)
            .flat_map(Handled::written_paths)
            .collect()
    }
}

pub(super) fn is_action_list(key: &str) -> bool {
    keys_of::<OtherActions>()
        .iter()
        .chain(&["Publishers", "Streams"])
        .any(|list| list.eq_ignore_ascii_case(key))
}

fn sleeps(before_ms: u64, after_ms: u64) -> StageSleeps {
    StageSleeps { before: Duration::from_millis(before_ms), after: Duration::from_millis(after_ms) }
}

impl Loader<'_> {
    pub(super) fn sessions<'n>(&mut self, root: &'n Node, sources: &mut Sources) -> Vec<SessionDraft<'n>> {
        let (nodes, options) = (self.list(root, "Sessions"), self.options);
        let choices = [("Name", &options.session_names), ("Category", &options.session_categories)];
        let value = |node: &'n Node, key| node.get(key).and_then(Node::as_str);
        for (key, wanted) in choices {
            let known: Vec<_> = nodes.iter().filter_map(|node| value(node, key)).collect();
            for missing in wanted.iter().filter(|wanted| !known.contains(&wanted.as_str())) {
                let problem = self
                    .problems
                    .error(super::key_of(root, "Sessions"), format!("no session has the {key} `{missing}`"));
                problem.help(text::suggest(missing, known.iter().copied()));
            }
        }
        let is_chosen = |node: &'n Node| {
            choices.iter().all(|(_, wanted)| wanted.is_empty())
                || choices
                    .iter()
                    .any(|(key, wanted)| wanted.iter().any(|wanted| value(node, key) == Some(wanted)))
        };
        let chosen = nodes.into_iter().enumerate().filter(|(_, node)| is_chosen(node));
        chosen.map(|(position, node)| self.session(position, node, sources)).collect()
    }

    fn session<'n>(&mut self, position: usize, node: &'n Node, sources: &mut Sources) -> SessionDraft<'n> {
        let entry = node.bind_except::<SessionEntry>(keys_of::<OtherActions>(), &mut self.problems);
        // A stand-in name lets its publishers be checked too.
        let entry =
            entry.unwrap_or_else(|| SessionEntry { name: format!("#{position}"), ..SessionEntry::default() });
        self.warn_unused(node, "TimeZoneId");
        for list in keys_of::<OtherActions>() {
            self.skip(node, list, &format!("session {}, ", entry.name));
        }
        let (stage, save_data) = (entry.stage.unwrap_or(position as i64), entry.save_data.unwrap_or(true));
        let mut session = Session::new(&entry.name)
            .stage(stage)
            .save_data(save_data)
            .sleeps(sleeps(entry.timeout_before_session_ms, entry.timeout_after_session_ms));
        if let Some(until) = entry.run_until_stage {
            session = session.run_until_stage(until);
        }
        for StageEntry { stage_number, timeout_before, timeout_after } in entry.stages {
            session = session.stage_sleeps(stage_number, sleeps(timeout_before, timeout_after));
        }
        let nodes = self.list(node, "Publishers");
        let publishers: Vec<_> = nodes.iter().filter_map(|node| self.publisher(node, sources)).collect();
        let streams: Vec<_> = self.list(node, "Streams").into_iter().map(|node| self.stream(node)).collect();
        let outline = SessionOutline {
            name: entry.name,
            stage,
            save_data,
            publishers: Vec::new(),
            streams: Vec::new(),
        };
        let (is_whole, streams) = (publishers.len() == nodes.len(), streams.into_iter().collect());
        SessionDraft { node, session, outline, is_whole, publishers, streams }
    }

    /// Gives the publishers their sources, and checks the rules that span them.
    pub(super) fn assemble(
        &mut self,
        drafts: Vec<SessionDraft>,
        sources: &[Option<Built>],
    ) -> (Vec<Session>, Vec<SessionOutline>) {
        let (mut sessions, mut outlines, mut places) = (Vec::new(), Vec::new(), Vec::new());
        for SessionDraft { node, mut session, mut outline, publishers, streams, mut is_whole } in drafts {
            is_whole &= streams.is_some();
            let (streams, mut nodes) = (streams.unwrap_or_default(), Vec::new());
            session = streams.iter().map(|draft| draft.stream.clone()).fold(session, Session::stream);
            for draft in publishers {
                let node = draft.node;
                let Some((publisher, described, upstream)) = self.complete(draft, sources) else {
                    is_whole = false;
                    continue;
                };
                let reached = session.streams_of(&publisher);
                let is_reached =
                    |draft: &&StreamDraft| reached.iter().any(|stream| stream.name() == draft.stream.name());
                self.check_targets(&Vec::from_iter(streams.iter().filter(is_reached)), upstream);
                session = session.publisher(publisher);
                outline.publishers.push(described);
                nodes.push(node);
            }
            outline.streams.extend(streams.into_iter().map(|draft| draft.outline));
            sessions.push(session);
            outlines.push(outline);
            places.push((node, nodes, is_whole));
        }
        for problem in spillway_engine::validate(&sessions) {
            let (session, publishers, is_whole) = &places[problem.session];
            if *is_whole || problem.error.path.first().is_none_or(|key| key != "After" && key != "Stream") {
                self.refuse(
                    problem.publisher.map_or(session, |position| publishers[position]),
                    problem.error,
                );
            }
        }
        (sessions, outlines)
    }

    /// Any filter of a stream may come before any target, and so may those of a target that diverts.
    fn check_targets(&mut self, streams: &[&StreamDraft], mut upstream: Upstream) {
        for draft in streams {
            let diverting = draft.targets.iter().filter(|_| draft.diverts);
            upstream
                .plugins
                .extend(draft.plugins.iter().chain(diverting.flat_map(|target| &target.plugins)).cloned());
        }
        for target in streams.iter().flat_map(|draft| &draft.targets) {
            self.check_destinations(target, upstream.clone());
        }
    }
}
