//! Lets the session file's `MetaData` supply what the record lacks.

use spillway_core::json::{self, JsonText};
use spillway_core::stage::{Factory, Filter, Filtered, Rejection, Traits};
use spillway_core::{Batch, Column, Items, Result, fields};
use spillway_data::metadata_filter;

/// Which items a template is for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scope {
    All,
    Upserts,
    Deletes,
}

impl Scope {
    fn of(self, batch: &Batch) -> impl Fn(usize) -> bool {
        let changes = batch.field(fields::CHANGE);
        move |position| {
            let is_delete = || changes.and_then(|changes| changes.get(position)) == Some(b"delete");
            self == Self::All || is_delete() == (self == Self::Deletes)
        }
    }
}

/// The template of one field.
#[derive(Clone)]
pub(crate) struct FieldRule {
    pub name: &'static str,
    scope: Scope,
    setter: Factory<dyn Filter>,
}

impl FieldRule {
    /// The rules of a `MetaData` that the loader has accepted. `prefix` is the group that it stands for.
    pub fn split(prefix: &str, settings: &str, scope: Scope) -> Vec<Self> {
        let mut rules = Vec::new();
        let _ = json::for_each_member(settings, |key, value| match fields::find(&format!("{prefix}{key}")) {
            None => rules.extend(Self::split(&format!("{prefix}{key}."), value, scope)),
            Some(_) if value == "null" => {}
            Some(field) => {
                let alone: JsonText = format!(r#"{{"{}":{value}}}"#, field.name).parse().expect("it is JSON");
                let setter = metadata_filter(&alone).expect("the loader has compiled it").factory();
                rules.push(Self { name: field.name, scope, setter });
            }
        });
        rules
    }

    /// A stage that sets the field on the items that lack it, or with `replaces` on all.
    pub(super) fn stage(&self, replaces: bool) -> Factory<dyn Filter> {
        let Self { name, scope, setter } = self.clone();
        Factory::<dyn Filter>::new("MetaData", move |setup| {
            Ok(Box::new(Fill { name, scope, replaces, setter: setter.create(setup)? }))
        })
    }
}

struct Fill {
    name: &'static str,
    scope: Scope,
    replaces: bool,
    setter: Box<dyn Filter>,
}

impl Filter for Fill {
    fn traits(&self) -> Traits {
        self.setter.traits()
    }

    fn apply(&mut self, items: &Items) -> Result<Filtered> {
        let (is_in_scope, recorded) = (self.scope.of(&items.batch), items.batch.field(self.name));
        let recorded = |position: usize| recorded?.get(position);
        let is_wanted =
            |&at: &u32| (self.replaces || recorded(at as usize).is_none()) && is_in_scope(at as usize);
        let wanted: Vec<_> = (0..items.len() as u32).filter(is_wanted).collect();
        if wanted.len() == items.len() {
            return self.setter.apply(items);
        }
        if wanted.is_empty() {
            return Ok(Filtered::without(items.batch.clone(), Vec::new()));
        }
        let Filtered { batch, origins, rejections } = self.setter.apply(&items.gather(&wanted))?;
        let mut values: Vec<_> = (0..items.len()).map(recorded).collect();
        for (at, value) in batch.field(self.name).into_iter().flat_map(Column::iter).enumerate() {
            values[wanted[origins.as_ref().map_or(at, |origins| origins[at] as usize)] as usize] = value;
        }
        let place = |one: Rejection| Rejection { position: wanted[one.position as usize], ..one };
        let filled = items.batch.clone().with_field(self.name, values.into_iter().collect());
        Ok(Filtered::without(filled, rejections.into_iter().map(place).collect()))
    }
}

/// A stage that takes the bodies from deletes, for `OnDelete: {Tombstone: true}`.
pub(super) fn tombstones() -> Factory<dyn Filter> {
    struct Tombstones;

    impl Filter for Tombstones {
        fn traits(&self) -> Traits {
            Traits { stateless: true, keeps_all: true, ..Traits::default() }
        }

        fn apply(&mut self, Items { batch, .. }: &Items) -> Result<Filtered> {
            let is_delete = Scope::Deletes.of(batch);
            let bodies = batch.bodies().iter().enumerate().map(|(at, body)| body.filter(|_| !is_delete(at)));
            Ok(Filtered::without(batch.clone().with_bodies(batch.kind(), bodies.collect()), Vec::new()))
        }
    }

    Factory::<dyn Filter>::new("OnDelete", |_| Ok(Box::new(Tombstones)))
}
