//! Reads a session file: the one place where names become parts.

mod changes;
mod filters;
mod generators;
mod handling;
#[cfg(any(feature = "s3", feature = "http"))]
mod network;
mod outline;
mod parts;
mod projection;
mod publisher;
mod replay;
mod sender;
mod serializer;
mod session;
mod sources;
mod storages;
mod stream;
mod templates;
mod top_level;

use std::collections::BTreeMap;

use spillway_config::{Layers, Node, Problems};
use spillway_core::json::JsonText;
use spillway_core::{SettingError, text};
use spillway_data::serializers::Service;
use spillway_engine::Session;

pub use self::outline::Outline;
use self::parts::Catalog;
pub use self::projection::{Estimate, Length, Projection};
pub(crate) use self::replay::{Blueprint, Exit, Outlet};
use self::session::SessionDraft;
use self::sources::Sources;
pub use self::storages::{SessionData, Storages};
pub(crate) use self::top_level::FileEntry;
use crate::Runner;
use crate::schema::shapes::keys_of;

/// Which parts of a session file to run.
#[derive(Debug, Clone, Default)]
pub struct LoadOptions {
    /// Skip the checks and actions that Spillway does not run, in place of refusing the file.
    pub publishers_only: bool,
    /// With either of these lists, only the sessions that they name or categorize are run.
    pub session_names: Vec<String>,
    /// See `session_names`.
    pub session_categories: Vec<String>,
    /// The run is to write the file's `Storages`.
    pub writes_storages: bool,
}

/// A session file that has been checked in full.
pub struct SessionFile {
    /// What to run.
    pub sessions: Vec<Session>,
    /// The same for people to read, with no secret in it.
    pub outline: Outline,
    /// What [`LoadOptions::publishers_only`] left out.
    pub skipped: Vec<String>,
    /// What to write after the run, under [`LoadOptions::writes_storages`].
    pub storages: Storages,
    /// What is allowed, but probably not meant.
    pub warnings: Problems,
    /// The schema registries that a run would ask.
    pub registries: Vec<Service>,
    components: BTreeMap<String, String>,
    digest: String,
    path: String,
}

/// What the parts of a file are read with.
struct Loader<'a> {
    options: &'a LoadOptions,
    problems: Problems,
    catalog: Catalog,
    registries: Vec<Service>,
    skipped: Vec<String>,
}

impl SessionFile {
    /// For [`Layers::download`]. A build without the feature `http` has none.
    pub const DOWNLOAD: Option<spillway_config::Download> = cfg_select! {
        feature = "http" => Some(network::download),
        _ => None,
    };

    /// Reads and checks the file. It compiles and starts the plugins, and connects to nothing.
    pub fn load(layers: &Layers, options: &LoadOptions) -> Result<Self, Problems> {
        let mut problems = Problems::default();
        let Some(root) = layers.load_reporting(&mut problems) else { return Err(problems) };
        let mut loader = Loader::new(options, problems);
        loader.check_top_level(&root);
        loader.load_plugins(&root);
        let mut sources = Sources::declare(&mut loader, &root);
        let drafts = loader.sessions(&root, &mut sources);
        let written: Vec<_> = drafts.iter().flat_map(SessionDraft::written_paths).collect();
        let (sources, data_sources) = sources.build(&mut loader, &written);
        let (sessions, outlines) = loader.assemble(drafts, &sources);
        let storages = loader.storages(&root, layers.case.as_deref(), (&sessions, &outlines));
        if !loader.problems.has_errors() && sessions.iter().all(|session| session.publishers().is_empty()) {
            loader.refuse_idle_file(&root);
        }
        if loader.problems.has_errors() {
            return Err(loader.problems);
        }
        Ok(Self {
            sessions,
            outline: Outline { plugins: loader.catalog.outline(), data_sources, sessions: outlines },
            skipped: loader.skipped,
            storages,
            registries: loader.registries,
            components: loader.catalog.digests(),
            digest: digest(&root, options),
            warnings: loader.problems,
            path: spillway_config::file_name(&layers.main),
        })
    }

    /// A runner of these sessions, whose record describes the file.
    pub fn into_runner(self) -> Runner {
        let mut runner = Runner::default();
        runner.description.plan = JsonText::of(&self.outline).expect("an outline is plain data");
        runner.description.components = self.components;
        runner.description.digest = self.digest;
        runner.description.file = Some(self.path);
        (runner.sessions, runner.skipped) = (self.sessions, self.skipped);
        runner
    }
}

impl<'a> Loader<'a> {
    fn new(options: &'a LoadOptions, problems: Problems) -> Self {
        Self { options, problems, catalog: Catalog::default(), registries: Vec::new(), skipped: Vec::new() }
    }

    /// Other top-level keys are free, to hold anchors and variables.
    fn check_top_level(&mut self, root: &Node) {
        for (key, _) in root.entries().into_iter().flatten() {
            let name = key.as_str().unwrap_or_default();
            let home = if session::is_action_list(name) {
                "an entry of `Sessions`"
            } else if publisher::is_key(name) {
                "an entry of a session's `Publishers`"
            } else {
                continue;
            };
            self.problems
                .error(key, format!("`{name}` has no effect at the top level"))
                .help(format!("indent it under {home}"));
        }
        self.skip(root, "Assertions", "");
        for key in ["Links", "Reporters"] {
            self.warn_unused(root, key);
        }
    }

    fn refuse_idle_file(&mut self, root: &Node) {
        let mut keys = root.entries().into_iter().flatten().map(|(key, _)| key);
        let is_near_miss = |key: &&Node| {
            let name = key.as_str().unwrap_or_default();
            !name.eq_ignore_ascii_case("Sessions")
                && text::closest(name, keys_of::<FileEntry>().iter().copied()) == Some("Sessions")
        };
        let (at, help) = match keys.find(is_near_miss) {
            Some(key) => (key, "did you mean `Sessions`?"),
            None => (root.nearest(["Sessions"]), "add `Sessions`, and `Publishers` under each session"),
        };
        self.problems.error(at, "there is no publisher to run").help(help);
    }

    /// Refuses a list of things that Spillway does not run, or notes that they are left out.
    fn skip(&mut self, parent: &Node, key: &str, place: &str) {
        let Some(list) = parent.get(key) else { return };
        let entries = list.items().unwrap_or_else(|| vec![list]);
        if self.options.publishers_only {
            let name =
                |entry: &Node| entry.get("Name").and_then(Node::as_str).unwrap_or("unnamed").to_owned();
            self.skipped.extend(entries.into_iter().map(|entry| format!("{place}{key}: {}", name(entry))));
        } else if !entries.is_empty() {
            let help = "remove them, or pass --publishers-only to skip them";
            self.problems.error(key_of(parent, key), format!("Spillway does not run `{key}`")).help(help);
        }
    }

    fn warn_unused(&mut self, parent: &Node, key: &str) {
        if parent.get(key).is_some() {
            self.problems.warning(key_of(parent, key), format!("`{key}` has no effect here"));
        }
    }

    /// The entries of the list under `key`, which may be absent.
    fn list<'n>(&mut self, parent: &'n Node, key: &str) -> Vec<&'n Node> {
        let Some(list) = parent.get(key) else { return Vec::new() };
        list.items().unwrap_or_else(|| {
            self.problems.error(list, format!("`{key}` must be a list")).help("start each entry with `- `");
            Vec::new()
        })
    }

    /// The value, or else nothing and a problem at the setting under `node` that was refused.
    fn accept<T>(&mut self, node: &Node, result: Result<T, SettingError>) -> Option<T> {
        result.map_err(|error| self.refuse(node, error)).ok()
    }

    fn refuse(&mut self, node: &Node, error: SettingError) {
        let problem = self.problems.error(node.nearest(&error.path), error.message);
        if let Some(help) = error.help {
            problem.help(help);
        }
    }
}

/// Tells whether a resume has the same plan. Logins are left out: they may change, and a hash could betray one.
fn digest(root: &Node, options: &LoadOptions) -> String {
    let part = |key: &str| root.get(key).map(Node::to_yaml_without_logins).unwrap_or_default();
    crate::runner::digest([
        ("`Plugins`", part("Plugins")),
        ("`DataSources`", part("DataSources")),
        ("`Sessions`", part("Sessions")),
        ("the choice of sessions", format!("{:?}", (&options.session_names, &options.session_categories))),
    ])
}

/// The key itself, where `parent` has it.
fn key_of<'n>(parent: &'n Node, key: &str) -> &'n Node {
    let mut keys = parent.entries().into_iter().flatten().map(|(key, _)| key);
    keys.find(|found| found.as_str().is_some_and(|name| name.eq_ignore_ascii_case(key))).unwrap_or(parent)
}

/// Free-form settings, which are `{}` when absent.
fn json_of(settings: Option<&Node>) -> JsonText {
    let text = settings.filter(|node| !node.is_null()).map(Node::to_json);
    text.map_or_else(JsonText::default, |text| text.parse().expect("a node gives valid JSON"))
}
