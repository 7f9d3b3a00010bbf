//! A publisher's `OnUpsert` and `OnDelete`.

use schemars::JsonSchema;
use serde::Deserialize;
use spillway_core::json::JsonText;
use spillway_core::stage::{Factory, Filter, Filtered, Rejection, Setup, Traits};
use spillway_core::{Batch, BodyKind, Column, Items, Result, SettingError, fields, random};

use super::Kind;
use super::json_in_text::as_json_template;
use crate::filters::{BodyTemplate, independent, keep, stateless};
use crate::{MetaData, metadata_filter};

/// What is sent for one kind of change.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase", default)]
pub struct SectionSettings {
    /// A template of the body. A string gives text, and anything else JSON. The default is the item itself.
    pub payload: Option<JsonText>,
    /// Sends no body at all.
    pub tombstone: bool,
    /// Per-item fields, which replace the publisher's.
    #[schemars(with = "Option<fields::Templates>")]
    pub meta_data: Option<JsonText>,
}

/// A compiled section.
#[derive(Clone)]
pub struct Section {
    body: Body,
    metadata: MetaData,
}

#[derive(Clone)]
enum Body {
    Item,
    Tombstone,
    Payload(BodyTemplate),
}

impl Section {
    /// Compiles the templates.
    pub fn new(settings: SectionSettings) -> Result<Self, SettingError> {
        let body = match (&settings.payload, settings.tombstone) {
            (None, false) => Body::Item,
            (None, true) => Body::Tombstone,
            (Some(payload), false) => {
                let template = match serde_json::from_str::<String>(payload.as_str()) {
                    Ok(text) => match as_json_template(&text) {
                        Some(json) => BodyTemplate::json(&json),
                        None => BodyTemplate::text(&text),
                    },
                    Err(_) => BodyTemplate::json(payload),
                };
                Body::Payload(template.map_err(|error| error.under("Payload"))?)
            }
            (Some(_), true) => {
                return Err(SettingError::new("a tombstone has no `Payload`").under("Tombstone"));
            }
        };
        let metadata = metadata_filter(&settings.meta_data.unwrap_or_default());
        Ok(Self { body, metadata: metadata.map_err(|error| error.under("MetaData"))? })
    }

    /// The fields that it sets.
    pub fn metadata(&self) -> &MetaData {
        &self.metadata
    }

    /// Whether it gives text or no body, neither of which can be an element of a JSON array.
    pub fn is_never_json(&self) -> bool {
        match &self.body {
            Body::Item => false,
            Body::Tombstone => true,
            Body::Payload(template) => template.kind != BodyKind::Json,
        }
    }

    /// Whether it leaves the body as it is.
    pub fn keeps_body(&self) -> bool {
        matches!(self.body, Body::Item)
    }
}

/// A publisher's sections. A kind of change that has none is filtered.
#[derive(Clone, Default)]
pub struct Sections {
    /// `OnUpsert`.
    pub upsert: Option<Section>,
    /// `OnDelete`.
    pub delete: Option<Section>,
}

impl Sections {
    /// Each section that is there, under its key.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, &Section)> {
        self.by_kind().map(|(_, key, section)| (key, section))
    }

    fn by_kind(&self) -> impl Iterator<Item = (Kind, &'static str, &Section)> {
        [(Kind::Upsert, "OnUpsert", &self.upsert), (Kind::Delete, "OnDelete", &self.delete)]
            .into_iter()
            .filter_map(|(kind, key, section)| Some((kind, key, section.as_ref()?)))
    }

    /// A filter that only drops the kind with no section, so that no template has to fit that kind.
    pub fn selector(&self) -> Factory<dyn Filter> {
        let kinds: Vec<_> = self.by_kind().map(|(kind, ..)| kind).collect();
        stateless("OnUpsert and OnDelete", move |items| {
            let kind_at = kinds_of(&items.batch);
            keep(&items.batch, |position| kind_at(position).ok().is_none_or(|kind| kinds.contains(&kind)))
        })
    }

    /// The filter that gives each item the metadata and the body of its section.
    pub fn factory(&self) -> Factory<dyn Filter> {
        let sections = self.clone();
        Factory::<dyn Filter>::new("OnUpsert and OnDelete", move |setup| {
            let branches =
                sections.by_kind().map(|(kind, key, section)| Branch::new(kind, key, section, setup));
            Ok(Box::new(Branches(branches.collect::<Result<_>>()?)))
        })
    }
}

/// The filter of a publisher with no sections, whose target could not tell a delete from an upsert.
pub fn refuse_deletes() -> Factory<dyn Filter> {
    const REASON: &str = "it is a delete, and the publisher has no `OnDelete` to say what to send for one; \
        add that, and `OnUpsert: {}` to go on sending upserts as they are";
    stateless("OnDelete", |items| {
        let (batch, kind_at) = (&items.batch, kinds_of(&items.batch));
        let refuse = |position| match kind_at(position) {
            Ok(Kind::Delete) if batch.bodies().get(position).is_some() => {
                Some(Rejection::new(position, REASON))
            }
            Ok(_) => None,
            Err(error) => Some(Rejection::new(position, error)),
        };
        let marked = batch.field(fields::CHANGE).map_or(0, Column::len);
        Filtered::without(batch.clone(), (0..marked).filter_map(refuse).collect())
    })
}

fn kinds_of(batch: &Batch) -> impl Fn(usize) -> Result<Kind> {
    let field = batch.field(fields::CHANGE);
    move |position| Kind::of(field.and_then(|field| field.get(position)))
}

struct Branch {
    kind: Kind,
    key: &'static str,
    body: Body,
    metadata: Box<dyn Filter>,
    setup: Setup,
}

impl Branch {
    fn new(kind: Kind, key: &'static str, section: &Section, setup: &Setup) -> Result<Self> {
        let metadata = section.metadata.factory().create(setup)?;
        let setup = Setup { seed: random::derive(setup.seed, key), ..setup.clone() };
        Ok(Self { kind, key, body: section.body.clone(), metadata, setup })
    }

    /// What it makes of the items at `positions`. Those that it rejects leave the list.
    fn apply(
        &mut self,
        items: &Items,
        positions: &mut Vec<u32>,
        rejected: &mut Vec<Rejection>,
    ) -> Result<Batch> {
        let own = if positions.len() == items.len() { items.clone() } else { items.gather(positions) };
        let mut settle = |filtered: Filtered, positions: &mut Vec<u32>| {
            let place = |one: Rejection| Rejection { position: positions[one.position as usize], ..one };
            rejected.extend(filtered.rejections.into_iter().map(place));
            if let Some(kept) = filtered.origins {
                *positions = kept.into_iter().map(|at| positions[at as usize]).collect();
            }
            filtered.batch
        };
        let batch = settle(self.metadata.apply(&own)?, positions);
        Ok(match &self.body {
            Body::Item => batch,
            Body::Tombstone => batch.with_bodies(BodyKind::Json, Column::absent(positions.len())),
            Body::Payload(template) => {
                let own = Items { batch, ids: items.ids.gather(positions) };
                let (bodies, rejections) = template.render(&own, &self.setup, self.key, false);
                settle(Filtered::without(own.batch.with_bodies(template.kind, bodies), rejections), positions)
            }
        })
    }
}

struct Branches(Vec<Branch>);

impl Filter for Branches {
    fn traits(&self) -> Traits {
        independent()
    }

    fn apply(&mut self, items: &Items) -> Result<Filtered> {
        let (kind_at, mut rejections) = (kinds_of(&items.batch), Vec::new());
        let mut classify = |at| kind_at(at).map_err(|error| rejections.push(Rejection::new(at, error))).ok();
        let kinds: Vec<_> = (0..items.len()).map(&mut classify).collect();
        let (mut batches, mut origins) = (Vec::new(), Vec::new());
        for branch in &mut self.0 {
            let mut positions =
                (0..items.len() as u32).filter(|&at| kinds[at as usize] == Some(branch.kind)).collect();
            batches.push(branch.apply(items, &mut positions, &mut rejections)?);
            origins.append(&mut positions);
        }
        // Empty branches count too, so that an item's kind of body does not depend on its neighbours.
        let is_json = batches.iter().all(|batch| batch.kind() == BodyKind::Json);
        let mut batch = Batch::concat(&batches);
        if !origins.is_sorted() {
            let mut order: Vec<_> = (0..origins.len() as u32).collect();
            order.sort_by_key(|&at| origins[at as usize]);
            origins.sort();
            batch = batch.gather(&order);
        }
        let (kind, bodies) = (if is_json { BodyKind::Json } else { BodyKind::Bytes }, batch.bodies().clone());
        rejections.sort_by_key(|rejection| rejection.position);
        Ok(Filtered { batch: batch.with_bodies(kind, bodies), origins: Some(origins), rejections })
    }
}
