//! `Json`.

use spillway_core::stage::{Factory, Repeats, Serialized, Serializer, Traits};
use spillway_core::{Batch, BodyKind, Result, json};

use super::codec::{Format, each_body};
use super::misfit::{Fit, Misfit, document};
use crate::sources::json_text::write_compact;

const NAME: &str = "Json";

/// JSON goes out as it is, bytes as a JSON string of their base64, and a tombstone stays one.
pub fn json_serializer() -> Factory<dyn Serializer> {
    factory(|bytes, out| {
        json::write_base64(out, bytes);
        Ok(())
    })
}

impl Format {
    /// JSON. Its deserializer checks the text and takes out the white space between values.
    pub fn json() -> Self {
        Self {
            serializer: json_serializer(),
            deserializer: factory(compact),
            definition: Repeats::ALWAYS,
            registry: None,
        }
    }
}

type FromBytes = fn(&[u8], &mut Vec<u8>) -> Fit;

fn factory(from_bytes: FromBytes) -> Factory<dyn Serializer> {
    Factory::<dyn Serializer>::new(NAME, move |_| Ok(Box::new(Json(from_bytes))))
}

struct Json(FromBytes);

impl Serializer for Json {
    fn traits(&self) -> Traits {
        Traits { stateless: true, shardable: true, ..Traits::default() }
    }

    fn passes_through(&self, batch: &Batch) -> bool {
        batch.kind() == BodyKind::Json
    }

    fn serialize(&mut self, batch: &Batch) -> Result<Serialized> {
        Ok(match self.passes_through(batch) {
            true => Serialized { bodies: batch.bodies().clone(), rejections: Vec::new() },
            false => each_body(NAME, batch, self.0),
        })
    }
}

pub(super) fn compact(bytes: &[u8], out: &mut Vec<u8>) -> Fit {
    let text = document(bytes)?.as_bytes();
    json::validate(text).map_err(Misfit::new)?;
    write_compact(out, text);
    Ok(())
}
