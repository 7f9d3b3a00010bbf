//! A publisher's `KeySerialize`: a filter that puts each Kafka key through a serializer.

use schemars::JsonSchema;
use serde::Deserialize;
use spillway_core::fields::KAFKA_MESSAGE_KEY;
use spillway_core::stage::{Factory, Filter, Filtered, Serialized, Serializer, Traits};
use spillway_core::{Batch, BodyKind, Items, Result, json};

use super::codec::each_body;
use super::json::compact;
use super::misfit::utf8;

/// What the serializer is to take a key for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
pub enum KeyFormat {
    /// A string.
    Text,
    /// The JSON value that it spells.
    Json,
}

/// The filter. An item with no key keeps none, and one whose key does not fit is rejected.
pub fn key_serializer(serializer: Factory<dyn Serializer>, format: KeyFormat) -> Factory<dyn Filter> {
    Factory::<dyn Filter>::new("KeySerialize", move |setup| {
        Ok(Box::new(SerializeKeys { serializer: serializer.create(setup)?, format }))
    })
}

struct SerializeKeys {
    serializer: Box<dyn Serializer>,
    format: KeyFormat,
}

impl Filter for SerializeKeys {
    fn traits(&self) -> Traits {
        Traits { keeps_all: true, ..self.serializer.traits() }
    }

    fn apply(&mut self, items: &Items) -> Result<Filtered> {
        let batch = items.batch.clone();
        let Some(keys) = batch.field(KAFKA_MESSAGE_KEY) else {
            return Ok(Filtered::without(batch, Vec::new()));
        };
        let keys = Batch::new(BodyKind::Bytes, keys.clone());
        let Serialized { bodies, mut rejections } = match self.format {
            KeyFormat::Text => {
                each_body("Text", &keys, |key, out| utf8(key).map(|key| json::write_string(out, key)))
            }
            KeyFormat::Json => each_body("Json", &keys, compact),
        };
        let serialized = self.serializer.serialize(&Batch::new(BodyKind::Json, bodies))?;
        rejections.extend(serialized.rejections);
        rejections.sort_by_key(|rejection| rejection.position);
        rejections.dedup_by_key(|rejection| rejection.position);
        rejections.iter_mut().for_each(|rejection| rejection.reason.insert_str(0, "the key: "));
        Ok(Filtered::without(batch.with_field(KAFKA_MESSAGE_KEY, serialized.bodies), rejections))
    }
}
