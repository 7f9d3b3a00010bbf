//! A session's `Streams`.

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use spillway_config::Node;
use spillway_core::json::JsonText;
use spillway_core::stage::{Factory, Filter};
use spillway_core::{SettingError, fields};
use spillway_data::metadata_filter;
use spillway_engine::{Branch, Distribution, Stream, Target, WhenFull};
use spillway_sandbox::Plugin;

use super::Loader;
use super::filters::FilterEntry;
use super::handling::{self, Handled, HandlingKeys};
use super::outline::{StreamOutline, TargetOutline};
use crate::schema::shapes::{Apart, Both, NameOr, keys_of};

/// Spreads items over several targets.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(super) struct StreamEntry {
    /// What publishers and routes call it.
    pub name: String,
    /// Which targets get an item.
    #[serde(default)]
    pub distribution: DistributionEntry,
    /// For `ByKey`: a template, or the name of a field. The default is the item's `OrderKey`.
    key: Option<String>,
    /// The `Channel` of its targets that set none.
    channel: Option<usize>,
    /// The `TimeoutMs` of its targets that set none.
    timeout_ms: Option<i64>,
    /// The `DropToStream` of its targets that set none.
    drop_to_stream: Option<String>,
    /// Built-in filters and plugins, which each item passes before the distribution.
    #[serde(skip_serializing)]
    _filters: Apart<Vec<FilterEntry>>,
    /// For `Route`: the streams that each get the item.
    #[serde(skip_serializing)]
    _routes: Apart<Vec<NameOr<RouteEntry>>>,
    /// Its senders.
    #[serde(skip_serializing)]
    _targets: Apart<Vec<Both<TargetEntry, HandlingKeys>>>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(super) enum DistributionEntry {
    /// All of them.
    #[default]
    Broadcast,
    /// One, drawn by `Weight`.
    Random,
    /// Each in turn.
    RoundRobin,
    /// Always the same one for a `Key`.
    ByKey,
    /// The streams in `Routes`.
    Route,
}

/// One sender of a stream.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(super) struct TargetEntry {
    /// Names it in the record.
    pub name: String,
    /// Its share under `Random`. The default is 1.
    weight: Option<f64>,
    /// How many items its queue holds. The default is 8192.
    channel: Option<usize>,
    /// When the queue is full: 0 waits, a negative number discards, and a positive one waits and then diverts.
    /// The default is 0.
    timeout_ms: Option<i64>,
    /// Where items are diverted to. Without it, they go to the dead letters.
    drop_to_stream: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct RouteEntry {
    /// The stream that it leads to.
    stream: String,
    /// Built-in filters and plugins, for this route alone.
    _filters: Apart<Vec<FilterEntry>>,
}

pub(super) struct StreamDraft<'n> {
    pub stream: Stream,
    /// Those among its own and its routes' filters.
    pub plugins: Vec<Plugin>,
    pub targets: Vec<Handled<'n>>,
    /// Items can pass through one of its targets' filters, and then go on to another stream.
    pub diverts: bool,
    pub outline: StreamOutline,
}

impl Loader<'_> {
    pub(super) fn stream<'n>(&mut self, node: &'n Node) -> Option<StreamDraft<'n>> {
        let entry = node.bind::<StreamEntry>(&mut self.problems);
        let filters = self.filters(node);
        let routes: Vec<_> = self.list(node, "Routes").into_iter().map(|route| self.route(route)).collect();
        let targets: Vec<_> =
            self.list(node, "Targets").into_iter().map(|target| self.target(target)).collect();

        let (entry, (filters, mut plugins)) = (entry?, filters?);
        let (branches, route_plugins): (Vec<_>, Vec<_>) = routes.into_iter().collect::<Option<_>>()?;
        plugins.extend(route_plugins.into_iter().flatten());
        for (key, owner) in [("Routes", DistributionEntry::Route), ("Key", DistributionEntry::ByKey)] {
            if node.get(key).is_some() && entry.distribution != owner {
                let error =
                    SettingError::new(format_args!("`{key}` has no effect under `{:?}`", entry.distribution));
                self.refuse(node, error.help(format!("add `Distribution: {owner:?}`")).under(key));
            }
        }
        if entry.distribution == DistributionEntry::Route
            && branches.iter().all(|branch| branch.stream != entry.name)
        {
            self.warn_unused(node, "Targets");
        }
        let names =
            |filters: &[Factory<dyn Filter>]| filters.iter().map(|filter| filter.name().to_owned()).collect();
        let (filter_names, routes) =
            (names(&filters), branches.iter().map(|to| (to.stream.clone(), names(&to.filters))).collect());
        let distribution = match entry.distribution {
            DistributionEntry::Broadcast => Distribution::Broadcast,
            DistributionEntry::Random => Distribution::Random,
            DistributionEntry::RoundRobin => Distribution::RoundRobin,
            DistributionEntry::ByKey => Distribution::ByKey,
            DistributionEntry::Route => Distribution::Route(branches),
        };
        let mut stream = filters.into_iter().fold(Stream::new(&entry.name, distribution), Stream::filter);
        if let Some(key) = &entry.key {
            stream = stream.metadata(self.accept(node.nearest(["Key"]), order_key(key))?);
        }
        let (mut handled, mut outlines) = (Vec::<Handled>::new(), Vec::new());
        for (node, settings, mut target) in targets.into_iter().collect::<Option<Vec<_>>>()? {
            handled.iter().for_each(|earlier| target.share_with(earlier));
            if entry.distribution != DistributionEntry::Random {
                self.warn_unused(node, "Weight");
            }
            stream = stream.target(self.accept(node, settings.build(&entry, &target))?);
            outlines.push(TargetOutline { settings, handling: target.outline.clone() });
            handled.push(target);
        }
        let diverts = entry.drop_to_stream.is_some()
            || outlines.iter().any(|target| target.settings.drop_to_stream.is_some());
        let outline = StreamOutline { settings: entry, filters: filter_names, routes, targets: outlines };
        Some(StreamDraft { stream, plugins, targets: handled, diverts, outline })
    }

    fn route(&mut self, node: &Node) -> Option<(Branch, Vec<Plugin>)> {
        if let Some(name) = node.as_str() {
            return Some((Branch { stream: name.to_owned(), filters: Vec::new() }, Vec::new()));
        }
        let entry = node.bind::<RouteEntry>(&mut self.problems);
        let (filters, plugins) = self.filters(node)?;
        Some((Branch { stream: entry?.stream, filters }, plugins))
    }

    fn target<'n>(&mut self, node: &'n Node) -> Option<(&'n Node, TargetEntry, Handled<'n>)> {
        let entry = node.bind_except::<TargetEntry>(&Vec::from_iter(handling::keys()), &mut self.problems);
        let handled = self.handling(node, keys_of::<TargetEntry>(), true);
        Some((node, entry?, handled?))
    }
}

impl TargetEntry {
    fn build(&self, stream: &StreamEntry, handled: &Handled) -> Result<Target, SettingError> {
        let sender = handled.sender.clone().expect("a target is read with its sender");
        let overflow = self.drop_to_stream.clone().or(stream.drop_to_stream.clone());
        let when_full = match self.timeout_ms.or(stream.timeout_ms).unwrap_or(0) {
            patience @ 1.. => WhenFull::Divert(Duration::from_millis(patience.unsigned_abs()), overflow),
            _ if self.drop_to_stream.is_some() || (overflow.is_some() && self.timeout_ms.is_none()) => {
                let error =
                    SettingError::new("`DropToStream` takes only the items that have waited out a timeout");
                return Err(error.help("set `TimeoutMs` above 0").under("DropToStream"));
            }
            0 => WhenFull::Wait,
            _ => WhenFull::Discard,
        };
        let target = Target::new(&self.name, sender).handling(handled.handling.clone()).when_full(when_full);
        let target = self.weight.into_iter().fold(target, Target::weight);
        Ok(self.channel.or(stream.channel).into_iter().fold(target, Target::capacity))
    }
}

/// Fixed text would send every item one way, so it is taken as the name of a field.
fn order_key(key: &str) -> Result<Factory<dyn Filter>, SettingError> {
    let template = if key.contains("{{") { key.to_owned() } else { format!("{{{{ {key} }}}}") };
    let templates =
        JsonText::of(&BTreeMap::from([(fields::ORDER_KEY, template)])).map_err(SettingError::new)?;
    Ok(metadata_filter(&templates)?.factory())
}
