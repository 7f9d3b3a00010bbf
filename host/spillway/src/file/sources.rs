//! A file's `DataSources`. They are built last, because how one is kept depends on how often it is read.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use spillway_config::Node;
use spillway_core::json::JsonText;
use spillway_core::stage::{DataSource, Source};
use spillway_core::template::Related;
use spillway_core::{SettingError, text};
use spillway_data::Spool;
use spillway_data::sources::{Files, NamePattern};
use spillway_sandbox::Plugin;

use super::outline::SourceOutline;
use super::serializer::{DeserializeKeys, SerializeKeys};
use super::{Loader, generators};
use crate::schema::shapes::{Apart, Both, keys_of};

pub(super) const SELECTORS: [&str; 2] = ["DataSourceNames", "DataSourcePatterns"];
pub(super) const SETTINGS: &str = "GeneratorConfiguration";
const MAX_CHAIN: usize = 100;

/// A named stream of items.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(super) struct SourceEntry {
    /// What publishers call it.
    name: String,
    /// A built-in generator, or a plugin's name.
    generator: String,
    /// Makes fresh items for each pass.
    #[serde(default)]
    lazy: bool,
    /// The generator's settings.
    _generator_configuration: Apart<JsonText>,
    /// Turns each body into bytes.
    _serialize: Apart<SerializeKeys>,
    /// Turns each body's bytes into JSON.
    _deserialize: Apart<DeserializeKeys>,
}

/// The keys by which a publisher or a generator chooses its inputs.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Selectors {
    /// The data sources that it reads, in order.
    _data_source_names: Apart<Vec<String>>,
    /// Regular expressions over the names of data sources. Their matches come before `DataSourceNames`.
    _data_source_patterns: Apart<Vec<String>>,
}

pub(super) type SourceKeys = Both<SourceEntry, Both<Selectors, generators::Generators>>;

pub(super) struct Sources<'n> {
    declared: Vec<Declared<'n>>,
    reads_stdin: bool,
    is_recorded: bool,
}

struct Declared<'n> {
    node: &'n Node,
    name: &'n str,
    entry: Option<SourceEntry>,
    inputs: Vec<usize>,
    reads: u64,
    state: State,
    /// What other templates refer to, once it is built.
    template: Option<Related>,
}

enum State {
    Unbuilt,
    Building,
    Done(Option<Built>),
}

/// A source that is ready to be read.
#[derive(Clone)]
pub(super) struct Built {
    pub source: DataSource,
    /// Every plugin that has a hand in its items.
    pub plugins: Vec<Plugin>,
    /// Its items may bring metadata of their own.
    pub has_metadata: bool,
    /// The files that are its items, so that a large one can be read in pieces.
    pub files: Option<Files>,
    /// What the plan says about it.
    pub detail: String,
}

impl<'n> Sources<'n> {
    /// For a replay. Every publisher then reads source 0, whatever it names.
    pub fn recorded() -> Self {
        Self { declared: Vec::new(), reads_stdin: false, is_recorded: true }
    }

    pub fn declare(loader: &mut Loader, root: &'n Node) -> Self {
        let mut sources = Self { declared: Vec::new(), reads_stdin: false, is_recorded: false };
        for node in loader.list(root, "DataSources") {
            let entry = node.bind_except::<SourceEntry>(keys_of::<Selectors>(), &mut loader.problems);
            let Some(name) = node.get("Name").and_then(Node::as_str) else { continue };
            if sources.declared.iter().any(|other| other.name == name) {
                let error = SettingError::new(format_args!("there is already a data source named `{name}`"));
                loader.refuse(node, error.under("Name"));
            }
            sources.declared.push(Declared {
                node,
                name,
                entry,
                inputs: Vec::new(),
                reads: 0,
                state: State::Unbuilt,
                template: None,
            });
        }
        for position in 0..sources.declared.len() {
            // A generator may read its inputs any number of times.
            let inputs = sources.select(loader, sources.declared[position].node, u64::MAX, Some(position));
            sources.declared[position].inputs = inputs.unwrap_or_default();
        }
        sources
    }

    /// The sources that `node` chooses, to be read `reads` times: pattern matches first, then names.
    pub fn select(
        &mut self,
        loader: &mut Loader,
        node: &Node,
        reads: u64,
        own: Option<usize>,
    ) -> Option<Vec<usize>> {
        if self.is_recorded {
            return Some(vec![0]);
        }
        let (mut chosen, mut is_sound) = (Vec::new(), true);
        for (key, is_pattern) in [(SELECTORS[1], true), (SELECTORS[0], false)] {
            let choices = loader.list(node, key);
            is_sound &= node.get(key).is_none_or(|list| list.items().is_some());
            for choice in choices {
                let found = choice.bind::<String>(&mut loader.problems).and_then(|text| {
                    let found = if is_pattern { self.matching(&text, own) } else { self.named(&text) };
                    loader.accept(choice, found)
                });
                is_sound &= found.is_some();
                for position in found.into_iter().flatten() {
                    if !chosen.contains(&position) {
                        chosen.push(position);
                        self.declared[position].reads = self.declared[position].reads.saturating_add(reads);
                    }
                }
            }
        }
        is_sound.then_some(chosen)
    }

    fn named(&self, name: &str) -> Result<Vec<usize>, SettingError> {
        let position = self.declared.iter().position(|source| source.name == name).ok_or_else(|| {
            let help = match self.declared.is_empty() {
                true => "define it under the top-level key `DataSources`".to_owned(),
                false => text::suggest(name, self.declared.iter().map(|source| source.name)),
            };
            SettingError::new(format_args!("there is no data source named `{name}`")).help(help)
        })?;
        Ok(vec![position])
    }

    fn matching(&self, pattern: &str, own: Option<usize>) -> Result<Vec<usize>, SettingError> {
        let (pattern, mut found) = (NamePattern::new(pattern)?, Vec::new());
        for (position, source) in self.declared.iter().enumerate() {
            if Some(position) != own && pattern.matches(source.name).map_err(SettingError::new)? {
                found.push(position);
            }
        }
        if found.is_empty() {
            let names: Vec<_> = self.declared.iter().map(|source| source.name).collect();
            let help = format!("the data sources are {}", names.join(", "));
            return Err(SettingError::new("the pattern matches no data source").help(help));
        }
        Ok(found)
    }

    /// `written` are the files and folders that the run writes, which need not exist before it.
    pub fn build(
        mut self,
        loader: &mut Loader,
        written: &[PathBuf],
    ) -> (Vec<Option<Built>>, Vec<SourceOutline>) {
        let built: Vec<_> =
            (0..self.declared.len()).map(|position| self.get(loader, position, written)).collect();
        let outline = |(declared, built): (Declared, &Option<Built>)| {
            let SourceEntry { name, generator, lazy, .. } = declared.entry?;
            Some(SourceOutline { name, generator, lazy, detail: built.as_ref()?.detail.clone() })
        };
        let outlines = self.declared.into_iter().zip(&built).filter_map(outline).collect();
        (built, outlines)
    }

    fn get(&mut self, loader: &mut Loader, position: usize, written: &[PathBuf]) -> Option<Built> {
        let declared = &mut self.declared[position];
        match &declared.state {
            State::Done(built) => return built.clone(),
            State::Building => {
                let message = format!("`{}` would be its own input", declared.name);
                loader.problems.error(declared.node.nearest(["Name"]), message);
                return None;
            }
            State::Unbuilt => declared.state = State::Building,
        }
        let inputs = declared.inputs.clone();
        let inputs: Vec<_> = inputs.into_iter().map(|input| self.get(loader, input, written)).collect();
        let inputs = inputs.into_iter().collect::<Option<_>>();
        let built = inputs.and_then(|inputs| self.make(loader, position, inputs, written));
        self.declared[position].state = State::Done(built.clone());
        built
    }

    fn make(
        &mut self,
        loader: &mut Loader,
        position: usize,
        inputs: Vec<Built>,
        written: &[PathBuf],
    ) -> Option<Built> {
        let Declared { node, name, entry, reads, .. } = &self.declared[position];
        let (node, name, reads, entry) = (*node, *name, *reads, entry.as_ref()?);
        let (generator, lazy) = (entry.generator.clone(), entry.lazy);
        let mut request = Request { node, name, lazy, reads, inputs, written, sources: self };
        let mut built = generators::make(loader, &generator, &mut request)?;
        built.plugins.extend(request.inputs.into_iter().flat_map(|input| input.plugins));
        loader.converted(node, built)
    }
}

/// What a generator is made from.
pub(super) struct Request<'a, 'n> {
    /// The entry of `DataSources`.
    pub node: &'n Node,
    pub name: &'n str,
    pub lazy: bool,
    /// How often the run reads it.
    pub reads: u64,
    /// The sources that its `DataSourcePatterns` and `DataSourceNames` choose.
    pub inputs: Vec<Built>,
    /// The files and folders that the run writes, which need not exist before it.
    pub written: &'a [PathBuf],
    sources: &'a mut Sources<'n>,
}

impl<'n> Request<'_, 'n> {
    /// Its `GeneratorConfiguration`, which it cannot do without.
    pub fn settings(&self, loader: &mut Loader) -> Option<&'n Node> {
        let (settings, generator) = (self.node.get(SETTINGS), self.node.nearest(["Generator"]));
        if settings.is_none() {
            let name = generator.as_str().unwrap_or_default();
            loader.problems.error(generator, format!("`{name}` needs `{SETTINGS}`"));
        }
        settings
    }

    pub fn input_sources(&self) -> Vec<DataSource> {
        self.inputs.iter().map(|input| input.source.clone()).collect()
    }

    /// A source that gives the same items each time it is opened.
    pub fn built(&self, source: impl Source + 'static) -> Built {
        let source = DataSource::new(self.name, source).lazy(self.lazy);
        Built { source, plugins: Vec::new(), has_metadata: false, files: None, detail: String::new() }
    }

    /// A source that may give other items each time, so that they are kept if they are needed again.
    pub fn built_once(&self, source: impl Source + 'static) -> Built {
        if self.reads > 1 && !self.lazy { self.built(Spool::new(source)) } else { self.built(source) }
    }

    /// Lets other templates refer to this source.
    pub fn offer_template(&mut self, template: Related) {
        let own = self.sources.declared.iter_mut().find(|source| std::ptr::eq(source.node, self.node));
        own.expect("a request is for a declared source").template = Some(template);
    }

    /// Builds the `Template` source that this one refers to. Gives nothing if that has errors of its own.
    pub fn template(&mut self, loader: &mut Loader, name: &str) -> Result<Option<Related>, SettingError> {
        let position = self.sources.named(name)?[0];
        let is_building = |source: &&Declared| matches!(source.state, State::Building);
        let other = &self.sources.declared[position];
        if other.entry.as_ref().is_some_and(|entry| entry.generator != "Template") {
            let error = SettingError::new(format_args!("`{name}` is not a `Template` source"));
            return Err(error.help("only a template's items can be made again from their index"));
        }
        if name == self.name {
            let error = SettingError::new(format_args!("`{name}` cannot refer to itself"));
            return Err(
                error.help("name a field of the same item, or draw an earlier index with int(0, index())")
            );
        }
        if is_building(&other) {
            let error = SettingError::new(format_args!("`{}` and `{name}` would need each other", self.name));
            return Err(error.help("let the references go one way only"));
        }
        if self.sources.declared.iter().filter(is_building).count() > MAX_CHAIN {
            return Err(SettingError::new(format_args!(
                "more than {MAX_CHAIN} sources refer to each other in a row"
            )));
        }
        self.sources.get(loader, position, self.written);
        Ok(self.sources.declared[position].template.clone())
    }

    /// Takes standard input, unless another source has it.
    pub fn claim_stdin(&mut self) -> bool {
        !std::mem::replace(&mut self.sources.reads_stdin, true)
    }
}
