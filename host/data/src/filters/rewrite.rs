//! `Envelope` and `Reshape`: give items other bodies. A tombstone stays one.

use std::convert::Infallible;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use spillway_core::json::JsonText;
use spillway_core::stage::{Factory, Filter, Filtered, Rejection, Setup, Traits};
use spillway_core::template::Template;
use spillway_core::{BodyKind, Column, ColumnBuilder, Error, Items, Result, SettingError};

use super::{independent, one_to_one};

/// What the bodies of one batch may grow to, well inside its 32-bit offsets.
const MAX_BATCH_BYTES: usize = 1 << 30;
/// Small enough for every item of a batch to take it.
const MAX_ENVELOPE_BYTES: usize = 64 << 10;

/// Puts text around each body. `\n`, `\r` and `\t` stand for those characters.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase", default)]
pub struct EnvelopeSettings {
    /// Goes before the body.
    pub envelope_prefix: String,
    /// Goes after the body. The default is a line feed.
    pub envelope_postfix: String,
}

impl Default for EnvelopeSettings {
    fn default() -> Self {
        Self { envelope_prefix: String::new(), envelope_postfix: "\n".into() }
    }
}

impl EnvelopeSettings {
    /// The filter. Its outputs are bytes.
    pub fn build(self) -> Result<Factory<dyn Filter>, SettingError> {
        let [prefix, postfix] = [self.envelope_prefix, self.envelope_postfix]
            .map(|text| text.replace(r"\n", "\n").replace(r"\r", "\r").replace(r"\t", "\t"));
        let added = prefix.len() + postfix.len();
        if added > MAX_ENVELOPE_BYTES {
            return Err(SettingError::new(format_args!(
                "an envelope has at most {MAX_ENVELOPE_BYTES} bytes"
            )));
        }
        Ok(one_to_one("Envelope", move |items| {
            let bodies = items.batch.bodies();
            let mut wrapped =
                ColumnBuilder::with_capacity(bodies.len(), bodies.data().len() + bodies.len() * added);
            for body in bodies.iter() {
                let Some(body) = body else {
                    wrapped.push(None);
                    continue;
                };
                let Ok(()) = wrapped.push_with(|out| {
                    [prefix.as_bytes(), body, postfix.as_bytes()]
                        .iter()
                        .for_each(|part| out.extend_from_slice(part));
                    Ok::<_, Infallible>(())
                });
            }
            Filtered::without(items.batch.clone().with_bodies(BodyKind::Bytes, wrapped.finish()), Vec::new())
        }))
    }
}

/// Makes a new body from the fields of the old one.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct ReshapeSettings {
    /// A value whose strings may hold `{{ expressions }}`. Each item is JSON.
    pub body: Option<JsonText>,
    /// Text that may hold `{{ expressions }}`. Each item is bytes.
    pub text: Option<String>,
}

impl ReshapeSettings {
    /// The filter. It rejects an item that lacks what the template reads.
    pub fn build(self) -> Result<Factory<dyn Filter>, SettingError> {
        let template = match (&self.body, &self.text) {
            (Some(body), None) => BodyTemplate::json(body).map_err(|error| error.under("Body"))?,
            (None, Some(text)) => BodyTemplate::text(text).map_err(|error| error.under("Text"))?,
            _ => return Err(SettingError::new("`Reshape` takes either a `Body` or a `Text`")),
        };
        Ok(Factory::<dyn Filter>::new("Reshape", move |setup| {
            Ok(Box::new(Reshape { template: template.clone(), setup: setup.clone() }))
        }))
    }
}

struct Reshape {
    template: BodyTemplate,
    setup: Setup,
}

impl Filter for Reshape {
    fn traits(&self) -> Traits {
        Traits { keeps_all: true, ..independent() }
    }

    fn apply(&mut self, items: &Items) -> Result<Filtered> {
        let (bodies, rejections) = self.template.render(items, &self.setup, "Reshape", true);
        Ok(Filtered::without(items.batch.clone().with_bodies(self.template.kind, bodies), rejections))
    }
}

/// A template of a whole body, which reads the fields of an item.
#[derive(Clone)]
pub(crate) struct BodyTemplate {
    template: Arc<Template>,
    pub kind: BodyKind,
}

impl BodyTemplate {
    pub fn json(body: &JsonText) -> Result<Self, SettingError> {
        Ok(Self { template: Template::json(body)?.into(), kind: BodyKind::Json })
    }

    pub fn text(text: &str) -> Result<Self, SettingError> {
        Ok(Self { template: Template::text(text)?.into(), kind: BodyKind::Bytes })
    }

    /// A body for each item, and the items that lack what it reads. `name` starts their errors.
    pub fn render(
        &self,
        items: &Items,
        setup: &Setup,
        name: &str,
        keeps_tombstones: bool,
    ) -> (Column, Vec<Rejection>) {
        let (mut renderer, mut rejections) =
            (self.template.renderer(setup.seed).in_run(&setup.run), Vec::new());
        let mut bodies = ColumnBuilder::with_capacity(items.len(), items.batch.bodies().data().len());
        for (position, (id, body)) in items.ids.iter().zip(items.batch.bodies().iter()).enumerate() {
            if body.is_none() && keeps_tombstones {
                bodies.push(None);
                continue;
            }
            let rendered = bodies.push_with(|out| {
                renderer.render_item(*id, body, out)?;
                if out.len() > MAX_BATCH_BYTES { Err(Error::new("the result is too large")) } else { Ok(()) }
            });
            if let Err(error) = rendered {
                rejections.push(Rejection::new(position, error.within(name)));
            }
        }
        (bodies.finish(), rejections)
    }
}
