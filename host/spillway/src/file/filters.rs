//! A list of `Filters`.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use spillway_config::Node;
use spillway_core::SettingError;
use spillway_core::stage::{Factory, Filter};
use spillway_data::filters::{
    self, EnvelopeSettings, JsonSettings, RateSettings, RegExpSettings, ReshapeSettings, SampleSettings,
};
use spillway_sandbox::{Plugin, Role};

use super::{Loader, json_of};
use crate::schema::shapes::{BuiltIn, named_entry};

/// The filters in order, and the plugins among them.
pub(super) type Filters = (Vec<Factory<dyn Filter>>, Vec<Plugin>);

type Make = fn(&mut Loader, &Node, Option<&Node>) -> Option<Factory<dyn Filter>>;

const FILTERS: &[(BuiltIn, Make)] = &[
    (BuiltIn::new::<NoSettings>("All", "Keeps every item."), |loader, name, node| {
        loader.built_in_filter(name, node, |NoSettings {}| Ok(filters::all()))
    }),
    (BuiltIn::new::<NoSettings>("None", "Drops every item."), |loader, name, node| {
        loader.built_in_filter(name, node, |NoSettings {}| Ok(filters::none()))
    }),
    (
        BuiltIn::new::<RegExpSettings>("RegExp", "Keeps items by regular expressions over the body."),
        |loader, name, node| loader.built_in_filter(name, node, RegExpSettings::build),
    ),
    (BuiltIn::new::<JsonSettings>("Json", "Keeps JSON objects by their fields."), |loader, name, node| {
        loader.built_in_filter(name, node, JsonSettings::build)
    }),
    (
        BuiltIn::new::<SampleSettings>("Sample", "Keeps the first items of each group."),
        |loader, name, node| loader.built_in_filter(name, node, SampleSettings::build),
    ),
    (
        BuiltIn::new::<RateSettings>("Rate", "Drops the items beyond a number a second."),
        |loader, name, node| loader.built_in_filter(name, node, RateSettings::build),
    ),
    (BuiltIn::new::<EnvelopeSettings>("Envelope", "Puts text around each body."), |loader, name, node| {
        loader.built_in_filter(name, node, EnvelopeSettings::build)
    }),
    (
        BuiltIn::new::<ReshapeSettings>("Reshape", "Makes a new body from the fields of the old one."),
        |loader, name, node| loader.built_in_filter(name, node, ReshapeSettings::build),
    ),
];

#[derive(Default, Deserialize, JsonSchema)]
struct NoSettings {}

/// An entry of `Filters`.
pub(super) struct FilterEntry;

impl JsonSchema for FilterEntry {
    fn schema_name() -> Cow<'static, str> {
        "Filter".into()
    }

    fn json_schema(schemas: &mut SchemaGenerator) -> Schema {
        named_entry(&Vec::from_iter(FILTERS.iter().map(|(built_in, _)| *built_in)), schemas)
    }
}

/// Every built-in filter.
pub(super) fn names() -> Vec<&'static str> {
    FILTERS.iter().map(|(built_in, _)| built_in.name).collect()
}

impl Loader<'_> {
    /// The `Filters` of a publisher, a stream, a route or a target.
    pub(super) fn filters(&mut self, parent: &Node) -> Option<Filters> {
        let filters: Vec<_> =
            self.list(parent, "Filters").into_iter().map(|entry| self.filter(entry)).collect();
        let (filters, plugins): (_, Vec<_>) = filters.into_iter().collect::<Option<_>>()?;
        Some((filters, plugins.into_iter().flatten().collect()))
    }

    fn filter(&mut self, entry: &Node) -> Option<(Factory<dyn Filter>, Option<Plugin>)> {
        let (name, settings) = self.named(entry, Role::Filter)?;
        let wanted = name.as_str().unwrap_or_default();
        if let Some((_, make)) =
            FILTERS.iter().find(|(built_in, _)| built_in.name.eq_ignore_ascii_case(wanted))
        {
            return Some((make(self, name, settings)?, None));
        }
        let plugin = self.plugin(name, Role::Filter, &names())?;
        Some((self.try_out(name, plugin.filter(json_of(settings)))?, Some(plugin)))
    }

    fn built_in_filter<S: DeserializeOwned + Default>(
        &mut self,
        name: &Node,
        node: Option<&Node>,
        build: fn(S) -> Result<Factory<dyn Filter>, SettingError>,
    ) -> Option<Factory<dyn Filter>> {
        let node = node.filter(|node| !node.is_null());
        let settings = node.map_or_else(|| Some(S::default()), |node| node.bind(&mut self.problems))?;
        self.accept(node.unwrap_or(name), build(settings))
    }
}
