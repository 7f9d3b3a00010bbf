//! The built-in filters.

mod json_fields;
mod patterns;
mod rewrite;
mod thinning;

use spillway_core::stage::{Factory, Filter, Filtered, Traits};
use spillway_core::{Batch, Items, Result};

pub use self::json_fields::JsonSettings;
pub use self::patterns::RegExpSettings;
pub(crate) use self::rewrite::BodyTemplate;
pub use self::rewrite::{EnvelopeSettings, ReshapeSettings};
pub use self::thinning::{RateSettings, SampleSettings};

/// What a filter promises when each result depends on its own item alone.
pub(crate) fn independent() -> Traits {
    Traits { stateless: true, shardable: true, ..Traits::default() }
}

/// The filter that keeps every item.
pub fn all() -> Factory<dyn Filter> {
    one_to_one("All", |items| Filtered::without(items.batch.clone(), Vec::new()))
}

/// The filter that drops every item.
pub fn none() -> Factory<dyn Filter> {
    stateless("None", |items| keep(&items.batch, |_| false))
}

/// A filter that is one function. Each instance has its own clone, so that they share no regex cache.
pub(crate) fn stateless(
    name: &str,
    apply: impl Fn(&Items) -> Filtered + Clone + Send + Sync + 'static,
) -> Factory<dyn Filter> {
    Factory::<dyn Filter>::new(name, move |_| Ok(Box::new(Stateless(apply.clone(), independent()))))
}

/// As [`stateless`], for a function that neither drops nor splits.
pub(crate) fn one_to_one(
    name: &str,
    apply: impl Fn(&Items) -> Filtered + Clone + Send + Sync + 'static,
) -> Factory<dyn Filter> {
    let traits = Traits { keeps_all: true, ..independent() };
    Factory::<dyn Filter>::new(name, move |_| Ok(Box::new(Stateless(apply.clone(), traits))))
}

struct Stateless<F>(F, Traits);

impl<F: Fn(&Items) -> Filtered + Send> Filter for Stateless<F> {
    fn traits(&self) -> Traits {
        self.1
    }

    fn apply(&mut self, items: &Items) -> Result<Filtered> {
        Ok(self.0(items))
    }
}

/// Keeps the items whose position `passes`, and drops the others.
pub(crate) fn keep(batch: &Batch, mut passes: impl FnMut(usize) -> bool) -> Filtered {
    let kept: Vec<_> = (0..batch.len() as u32).filter(|&position| passes(position as usize)).collect();
    match kept.len() == batch.len() {
        true => Filtered::without(batch.clone(), Vec::new()),
        false => Filtered { batch: batch.gather(&kept), origins: Some(kept), rejections: Vec::new() },
    }
}
