//! Plugins, and the policies that a publisher names.

use std::collections::BTreeMap;

use spillway_config::Node;
use spillway_core::policy::Policy;
use spillway_core::stage::{Factory, RunContext};
use spillway_core::{SettingError, text};
use spillway_policy_settings::StandardPolicy;
use spillway_sandbox::{Plugin, PluginSettings, Role};

use super::outline::Part;
use super::{Loader, filters, generators, json_of, serializer};
use crate::plugins::{self, Plugins};
use crate::schema::shapes::{inline_schema, variant_or_plugin};

/// An entry of `Policies`.
pub(super) struct PolicyEntry;

inline_schema!(PolicyEntry, variant_or_plugin::<StandardPolicy>);

/// The file's plugins.
#[derive(Default)]
pub(super) struct Catalog {
    pub plugins: Plugins,
    /// One that could not be loaded keeps its name, so that using it is not a second error.
    entries: Vec<(String, Option<(Plugin, PluginSettings)>)>,
}

impl Catalog {
    pub fn outline(&self) -> Vec<Part> {
        self.loaded().map(|(plugin, settings)| Part::new(plugin.name(), settings)).collect()
    }

    pub fn digests(&self) -> BTreeMap<String, String> {
        let standard = self.plugins.standard_digest().map(|digest| ("standard policies", digest));
        let named = self.loaded().map(|(plugin, _)| (plugin.name(), plugin.digest()));
        named.chain(standard).map(|(name, digest)| (name.to_owned(), digest.to_owned())).collect()
    }

    fn loaded(&self) -> impl Iterator<Item = &(Plugin, PluginSettings)> {
        self.entries.iter().filter_map(|(_, loaded)| loaded.as_ref())
    }
}

impl Loader<'_> {
    pub(super) fn load_plugins(&mut self, root: &Node) {
        for node in self.list(root, "Plugins") {
            let settings = node.bind::<PluginSettings>(&mut self.problems);
            let Some(name) = node.get("Name").and_then(Node::as_str) else { continue };
            let built_in =
                [StandardPolicy::NAMES, &serializer::names(), &generators::names(), &filters::names()]
                    .concat();
            let mut taken = built_in.into_iter().chain(self.catalog.entries.iter().map(|(name, _)| &**name));
            if taken.any(|other| other.eq_ignore_ascii_case(name)) {
                let error = SettingError::new(format_args!("the name `{name}` is taken")).under("Name");
                self.refuse(node, error.help("give the plugin a name of its own"));
                continue;
            }
            let loaded = settings.and_then(|settings| {
                let plugin = self.catalog.plugins.load(&settings);
                Some((self.accept(node, plugin)?, settings))
            });
            self.catalog.entries.push((name.to_owned(), loaded));
        }
    }

    /// The plugin that `name` stands for, when it is none of the role's `built_in` names.
    pub(super) fn plugin(&mut self, name: &Node, role: Role, built_in: &[&str]) -> Option<Plugin> {
        let wanted = name.as_str().unwrap_or_default();
        if let Some((_, loaded)) =
            self.catalog.entries.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted))
        {
            return loaded.as_ref().map(|(plugin, _)| plugin.clone());
        }
        let plugins = self.catalog.loaded().filter(|(plugin, _)| plugin.roles().contains(&role));
        let known: Vec<_> =
            built_in.iter().copied().chain(plugins.map(|(plugin, _)| plugin.name())).collect();
        let help = match text::closest(wanted, known.iter().copied()) {
            Some(_) => text::suggest(wanted, known),
            None => {
                let declare = format!("add `Plugins: [{{Name: {wanted}, Component: FILE.wasm}}]`");
                if known.is_empty() {
                    declare
                } else {
                    format!("{}, or {declare}", text::suggest(wanted, known))
                }
            }
        };
        self.problems.error(name, format!("there is no {role} named `{wanted}`")).help(help);
        None
    }

    pub(super) fn policy(&mut self, entry: &Node) -> Option<(Factory<dyn Policy>, Part)> {
        let (name, settings) = self.named(entry, Role::Policy)?;
        let is_named =
            |standard: &&str| name.as_str().is_some_and(|name| name.eq_ignore_ascii_case(standard));
        if StandardPolicy::NAMES.iter().any(is_named) {
            let policy = entry.bind::<StandardPolicy>(&mut self.problems)?;
            let factory = self.catalog.plugins.standard_policy(&policy);
            let factory = self.accept(settings.unwrap_or(entry), factory)?;
            return Some((factory, Part::new(policy.name(), &plugins::settings_of(&policy))));
        }
        let plugin = self.plugin(name, Role::Policy, StandardPolicy::NAMES)?;
        Some((self.try_out(name, plugin.policy(json_of(settings)))?, Part::named(plugin.name())))
    }

    /// Takes apart `Name: {settings}`, or a bare name.
    pub(super) fn named<'n>(&mut self, entry: &'n Node, role: Role) -> Option<(&'n Node, Option<&'n Node>)> {
        if entry.as_str().is_some() && !entry.is_null() {
            return Some((entry, None));
        }
        let mut members = entry.entries().into_iter().flatten();
        match (members.next(), members.next()) {
            (Some((name, settings)), None) => return Some((name, Some(settings))),
            (_, Some((second, _))) => self
                .problems
                .error(second, format!("an entry holds one {role}"))
                .help("start a new entry with `- `, or indent this further if it is a setting"),
            _ => self
                .problems
                .error(entry, format!("this entry names no {role}"))
                .help("write `- Name: {settings}`"),
        };
        None
    }

    /// Makes one instance, so that a plugin can refuse its settings before anything is sent.
    pub(super) fn try_out<T: ?Sized>(
        &mut self,
        name: &Node,
        factory: spillway_core::Result<Factory<T>>,
    ) -> Option<Factory<T>> {
        let tried = factory.and_then(|factory| factory.create(&trial_run().setup("")).map(|_| factory));
        self.accept(name, tried.map_err(SettingError::new))
    }
}

pub(super) fn trial_run() -> RunContext {
    RunContext::rehearsal("check", 0)
}
