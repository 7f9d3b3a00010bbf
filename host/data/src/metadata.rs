//! A publisher's `MetaData`: a filter that sets per-item fields from templates.

use std::collections::BTreeMap;
use std::sync::Arc;

use spillway_core::fields::{self, Field};
use spillway_core::json::{self, JsonText};
use spillway_core::stage::{Factory, Filter, Filtered, Rejection, Setup, Traits};
use spillway_core::template::Template;
use spillway_core::{Column, ColumnBuilder, Items, Result, SettingError, random, text};

/// Compiled templates for metadata fields.
#[derive(Debug, Clone)]
pub struct MetaData {
    templates: Arc<[(Field, Template)]>,
}

/// Compiles settings such as `{Redis: {Key: "order:{{ id }}"}, OrderKey: "{{ customer }}"}`.
pub fn metadata_filter(templates: &JsonText) -> Result<MetaData, SettingError> {
    let mut compiled = Vec::new();
    compile_group("", templates.as_str().trim(), &mut compiled)?;
    Ok(MetaData { templates: compiled.into() })
}

impl MetaData {
    /// The filter that sets the fields. It rejects an item that lacks what a template reads.
    pub fn factory(&self) -> Factory<dyn Filter> {
        let templates = self.templates.clone();
        Factory::<dyn Filter>::new("MetaData", move |setup| {
            Ok(Box::new(SetFields { templates: templates.clone(), setup: setup.clone() }))
        })
    }

    /// The canonical names of the fields that it sets.
    pub fn fields(&self) -> Vec<&str> {
        self.templates.iter().map(|(field, _)| field.name).collect()
    }

    /// The guarded fields whose value is up to the item from its first byte on.
    pub fn open_destinations(&self) -> Vec<&str> {
        let is_open = |template: &Template| !template.members().is_empty() && template.prefix().is_empty();
        let open = self.templates.iter().filter(|(field, template)| field.guarded && is_open(template));
        open.map(|(field, _)| field.name).collect()
    }
}

/// `prefix` is empty, or a group's name and a dot.
fn compile_group(prefix: &str, group: &str, out: &mut Vec<(Field, Template)>) -> Result<(), SettingError> {
    if group == "null" {
        return Ok(());
    }
    let mut members = Vec::new();
    json::for_each_member(group, |key, value| members.push((key.to_owned(), value))).map_err(|_| {
        let help = format!("its keys are {}", keys_under(prefix).join(", "));
        SettingError::new("this must be a map of metadata fields").help(help)
    })?;
    members.into_iter().try_for_each(|(key, value)| {
        compile_member(prefix, &key, value, out).map_err(|error| error.under(key))
    })
}

fn compile_member(
    prefix: &str,
    key: &str,
    value: &str,
    out: &mut Vec<(Field, Template)>,
) -> Result<(), SettingError> {
    let name = format!("{prefix}{key}");
    let Some(field) = fields::find(&name) else {
        let group = format!("{name}.");
        if keys_under(&group).is_empty() {
            let error = SettingError::new(format_args!("unknown metadata field `{name}`"));
            return Err(error.help(text::suggest(key, keys_under(prefix))));
        }
        return compile_group(&group, value, out);
    };
    let template = match value.as_bytes().first() {
        Some(b'n') => return Ok(()),
        Some(b'{') => Template::json(&value.parse().map_err(SettingError::new)?)?,
        Some(b'[') => return Err(SettingError::new(format_args!("`{}` cannot be a list", field.name))),
        _ => Template::text(&json::text_of(value).map_err(SettingError::new)?)?,
    };
    if out.iter().any(|(earlier, _)| *earlier == field) {
        return Err(SettingError::new(format_args!("`{}` is set twice", field.name)));
    }
    out.push((field, template));
    Ok(())
}

/// The fields and groups directly under `prefix`.
fn keys_under(prefix: &str) -> Vec<&'static str> {
    let mut keys: Vec<_> = fields::ALL
        .iter()
        .filter_map(|field| field.name.split_at_checked(prefix.len()))
        .filter(|(start, _)| start.eq_ignore_ascii_case(prefix))
        .filter_map(|(_, rest)| rest.split('.').next())
        .collect();
    keys.sort_unstable();
    keys.dedup();
    keys
}

struct SetFields {
    templates: Arc<[(Field, Template)]>,
    setup: Setup,
}

impl Filter for SetFields {
    fn traits(&self) -> Traits {
        Traits { stateless: true, shardable: true, keeps_all: true, ..Traits::default() }
    }

    fn apply(&mut self, items: &Items) -> Result<Filtered> {
        let mut batch = items.batch.clone();
        let mut refused = BTreeMap::new();
        for (field, template) in &*self.templates {
            let values = match template.constant() {
                Some(value) => Column::repeat(value, items.len()),
                None => self.render(field.name, template, items, &mut refused),
            };
            batch = batch.with_field(field.name, values);
        }
        let rejections = refused.into_iter().map(|(position, reason)| Rejection::new(position, reason));
        Ok(Filtered::without(batch, rejections.collect()))
    }
}

impl SetFields {
    fn render(
        &self,
        name: &str,
        template: &Template,
        items: &Items,
        refused: &mut BTreeMap<usize, String>,
    ) -> Column {
        let mut renderer = template.renderer(random::derive(self.setup.seed, name)).in_run(&self.setup.run);
        let mut values = ColumnBuilder::with_capacity(items.len(), items.len() * 16);
        for (position, (id, body)) in items.ids.iter().zip(items.batch.bodies().iter()).enumerate() {
            if let Err(error) = values.push_with(|out| renderer.render_item(*id, body, out)) {
                refused.entry(position).or_insert_with(|| error.within(name).to_string());
            }
        }
        values.finish()
    }
}
