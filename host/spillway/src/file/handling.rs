//! The keys that a publisher and a stream's target have in common.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use spillway_config::Node;
use spillway_core::record::DataFilter;
use spillway_core::sender::Sender;
use spillway_core::{SettingError, fields};
use spillway_data::{DeadLetterFolder, MetaData, metadata_filter};
use spillway_engine::{Backoff, Handling, Retry};
use spillway_sandbox::Plugin;

use super::filters::FilterEntry;
use super::outline::{HandlingOutline, Part};
use super::sender::SenderKeys;
use super::serializer::{KeySerializeKeys, SerializeKeys, subject_topic};
use super::{Loader, json_of, sender};
use crate::schema::shapes::{Apart, Both, keys_of};

/// The keys that decide what bytes an item becomes.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Preparation {
    /// Built-in filters and plugins, which each item passes in order.
    _filters: Apart<Vec<FilterEntry>>,
    /// Per-item fields, as templates over the filtered item.
    _meta_data: Apart<fields::Templates>,
    /// The format of the bodies. Without it they go as they are.
    _serialize: Apart<SerializeKeys>,
    /// The format of a Kafka record's key.
    _key_serialize: Apart<KeySerializeKeys>,
}

pub(super) type HandlingKeys = Both<Preparation, Both<HandlingEntry, SenderKeys>>;

/// How items are sent, and what happens when that fails.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(super) struct HandlingEntry {
    /// Several connections, in any order.
    pub parallel: Option<ParallelEntry>,
    /// Which fields of an item the record keeps.
    #[serde(default)]
    data_filter: DataFilter,
    /// How long a request may go unanswered before its items are `unknown`.
    send_timeout_ms: Option<u64>,
    /// What to do when a send does not succeed.
    retry: Option<RetryEntry>,
    /// Keeps failed and unknown items, and carries on past them.
    pub dead_letter: Option<DeadLetterEntry>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(super) struct ParallelEntry {
    /// The number of connections.
    pub parallelism: usize,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase", default)]
pub(super) struct RetryEntry {
    /// How the wait grows.
    backoff: BackoffEntry,
    /// Retries of an item. The default is 3.
    count: Option<u32>,
    /// The first wait. The default is 200.
    interval_ms: Option<u64>,
    /// Resends an unanswered item, though the target may then hold it twice.
    resend_unknown: bool,
    /// How long to wait for a target that has gone away. The default is 30000.
    outage_ms: Option<u64>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
enum BackoffEntry {
    /// The wait doubles, up to 30 seconds.
    #[default]
    Exponential,
    /// The wait stays the same.
    Linear,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(super) struct DeadLetterEntry {
    /// The folder.
    pub path: PathBuf,
    /// Also keeps the content of an item that was rejected before the filters had finished with it.
    #[serde(default)]
    unfiltered: bool,
}

/// Those keys of one publisher or target, read.
pub(super) struct Handled<'n> {
    node: &'n Node,
    pub handling: Handling,
    /// A publisher that feeds a stream has none.
    pub sender: Option<Arc<dyn Sender>>,
    /// Those among its filters.
    pub plugins: Vec<Plugin>,
    metadata: Option<MetaData>,
    pub outline: HandlingOutline,
}

/// What may have touched an item before it is handled.
#[derive(Clone, Default)]
pub(super) struct Upstream {
    pub plugins: Vec<Plugin>,
    pub fields: Vec<String>,
    /// A source's items may bring metadata of their own.
    pub has_own_metadata: bool,
}

pub(super) fn keys() -> impl Iterator<Item = &'static str> {
    keys_of::<Preparation>().iter().chain(keys_of::<HandlingEntry>()).copied().chain(sender::keys())
}

impl Handled<'_> {
    pub fn written_paths(&self) -> Vec<PathBuf> {
        let file = self.sender.as_ref().and_then(|sender| sender.profile().file).map(|file| file.path);
        file.into_iter()
            .chain(self.outline.sending.dead_letter.as_ref().map(|entry| entry.path.clone()))
            .collect()
    }

    /// Takes the very parts of `other` if both are set up alike, so that the engine can share their work.
    pub fn share_with(&mut self, other: &Self) {
        let setting = |handled: &Self, key| handled.node.get(key).map(Node::to_json);
        if keys_of::<Preparation>().iter().all(|key| setting(self, key) == setting(other, key))
            && subject_topic(self.node) == subject_topic(other.node)
        {
            let Handling { filters, metadata, serializer, .. } = other.handling.clone();
            self.handling = Handling { filters, metadata, serializer, ..self.handling.clone() };
        }
    }
}

impl RetryEntry {
    fn to_retry(&self) -> Retry {
        Retry {
            backoff: match self.backoff {
                BackoffEntry::Exponential => Backoff::Exponential,
                BackoffEntry::Linear => Backoff::Linear,
            },
            count: self.count,
            interval: self.interval_ms.map(Duration::from_millis),
            resend_unknown: self.resend_unknown,
            outage: self.outage_ms.map_or(Retry::default().outage, Duration::from_millis),
        }
    }
}

impl Loader<'_> {
    /// Every part is read even after one is refused, so that all problems show at once.
    pub(super) fn handling<'n>(
        &mut self,
        node: &'n Node,
        own_keys: &[&'static str],
        needs_sender: bool,
    ) -> Option<Handled<'n>> {
        let others: Vec<_> =
            own_keys.iter().chain(keys_of::<Preparation>()).copied().chain(sender::keys()).collect();
        let entry = node.bind_except::<HandlingEntry>(&others, &mut self.problems);
        let sender = needs_sender.then(|| self.sender(node, entry.is_none()));
        let filters = self.filters(node);
        let serializer = node.get("Serialize").map(|entry| self.body_serializer(entry, node));
        let keys = node.get("KeySerialize").map(|entry| self.key_serializer(entry, node));
        let metadata =
            node.get("MetaData").map(|node| self.accept(node, metadata_filter(&json_of(Some(node)))));

        let (entry, (filters, plugins), metadata) = (entry?, filters?, if_sound(metadata)?);
        let (sender, described): (_, Option<Part>) = if_sound(sender)?.unzip();
        let dead_letters = entry.dead_letter.as_ref();
        let handling = Handling {
            filters,
            metadata: metadata.iter().map(MetaData::factory).chain(if_sound(keys)?).collect(),
            serializer: if_sound(serializer)?,
            parallelism: entry.parallel.as_ref().map(|parallel| parallel.parallelism),
            send_timeout: entry.send_timeout_ms.map(Duration::from_millis),
            retry: entry.retry.as_ref().map(RetryEntry::to_retry),
            dead_letters: dead_letters.map(|entry| Arc::new(DeadLetterFolder::new(&entry.path)) as _),
            keep_unfiltered: dead_letters.is_some_and(|entry| entry.unfiltered),
            data_filter: entry.data_filter,
        };
        let outline = HandlingOutline {
            filters: handling.filters.iter().map(|filter| filter.name().to_owned()).collect(),
            metadata: metadata.iter().flat_map(MetaData::fields).map(str::to_owned).collect(),
            serializer: handling.serializer.as_ref().map(|serializer| serializer.name().to_owned()),
            key_serializer: node
                .get("KeySerialize")
                .and_then(|entry| Some(entry.get("Serializer")?.as_str()?.into())),
            destination: sender.as_ref().map(|sender| sender.profile().destination),
            sender: described,
            sending: entry,
        };
        Some(Handled { node, handling, sender, plugins, metadata, outline })
    }

    /// Checks that the items can say where they go, and that no plugin says it without leave.
    pub(super) fn check_destinations(&mut self, handled: &Handled, mut upstream: Upstream) -> Upstream {
        upstream.plugins.extend(handled.plugins.iter().cloned());
        upstream.fields.extend(handled.outline.metadata.iter().cloned());
        for field in handled.metadata.iter().flat_map(MetaData::open_destinations) {
            if let Some(plugin) = upstream.plugins.iter().find(|plugin| !plugin.may_set(field)) {
                let error = open_destination(plugin, field);
                self.refuse(
                    handled.node,
                    field.rsplit('.').fold(error, SettingError::under).under("MetaData"),
                );
            }
        }
        for (sender, described) in handled.sender.iter().zip(&handled.outline.sender) {
            for field in sender.profile().required_fields {
                let is_set = upstream.fields.iter().any(|set| set == field)
                    || upstream.plugins.iter().any(|plugin| plugin.may_set(field));
                if !is_set && !upstream.has_own_metadata {
                    self.refuse(handled.node, missing_field(field).under(&described.name));
                }
            }
        }
        upstream
    }
}

/// An optional part, unless it was given and refused.
fn if_sound<T>(part: Option<Option<T>>) -> Option<Option<T>> {
    part.map_or(Some(None), |part| part.map(Some))
}

pub(super) fn open_destination(plugin: &Plugin, field: &str) -> SettingError {
    SettingError::new(format_args!(
        "plugin `{}` could choose any `{field}` through this template",
        plugin.name()
    ))
    .help(format!("start the template with fixed text, or give the plugin `MaySet: [{field}]`"))
}

fn missing_field(field: &str) -> SettingError {
    let value =
        if fields::find(field).is_some_and(|field| field.guarded) { "name:{{ id }}" } else { "{{ field }}" };
    let nested = field.rsplit('.').fold(format!("\"{value}\""), |inner, key| format!("{{{key}: {inner}}}"));
    SettingError::new(format_args!("this sender needs `{field}` for each item, and nothing sets it"))
        .help(format!("add `MetaData: {nested}`"))
}
