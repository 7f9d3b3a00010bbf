//! `Avro`: one datum for each item, plain or in a schema registry's framing.

mod logical;
mod read;
mod registry;
mod schema;
mod write;

use std::path::PathBuf;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use spillway_core::SettingError;
use spillway_core::json::{self, JsonText};

use self::registry::Registry;
pub use self::registry::RegistrySettings;
use self::schema::Types;
use self::write::Leniency;
use super::codec::{Codec, Direction, Format, Service};
use super::fields::Slots;
use super::input::Input;
use super::misfit::{Fit, Misfit, document};
use super::tape::Value;
use super::typed::read_file;

const MAGIC: u8 = 0;
/// Stands for the registry's answer when nothing may be connected to.
const PLACEHOLDER_ID: u32 = 0;

/// Writes ordinary JSON as an Avro datum.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase", default)]
pub struct AvroSettings {
    /// The schema, as YAML or as JSON text.
    pub schema: Option<JsonText>,
    /// An `.avsc` file, in place of `Schema`.
    pub schema_file: Option<PathBuf>,
    /// Asks a registry for the schema's ID, and frames each item with it.
    pub schema_registry: Option<RegistrySettings>,
    /// Frames each item with this ID, and asks no registry.
    pub schema_id: Option<u32>,
    /// Leaves out a field that the schema lacks, in place of rejecting the item.
    pub ignore_unknown_fields: bool,
    /// Takes the nearest float for a number with more digits than one can keep.
    pub round_floats: bool,
}

impl Format {
    /// Avro. A registry is asked once, when a run first makes an instance.
    pub fn avro(settings: AvroSettings) -> Result<Self, SettingError> {
        let (key, text) = schema_text(&settings)?;
        let types = Arc::new(Types::compile(&text).map_err(|misfit| {
            let error = SettingError::new(misfit).under(key);
            let has_bare_null = text.contains("[null") || text.contains("null]");
            if has_bare_null { error.help(r#"write the type "null" in quotes"#) } else { error }
        })?);
        if settings.schema_registry.is_some() && settings.schema_id.is_some() {
            return Err(SettingError::new("give `SchemaRegistry` or `SchemaId`, not both").under("SchemaId"));
        }
        let registry =
            settings.schema_registry.map(|registry| Registry::new(registry, text.clone()).map(Arc::new));
        let registry = registry.transpose().map_err(|error| error.under("SchemaRegistry"))?;
        let leniency =
            Leniency { ignores_unknown: settings.ignore_unknown_fields, rounds: settings.round_floats };
        let service = registry.clone().map(|registry| registry as Service);
        let format = Self::made_by("Avro", move |setup, direction| {
            let framing = match &registry {
                None => settings.schema_id.map_or(Framing::Plain, Framing::Id),
                Some(_) if setup.run.is_rehearsal => Framing::Placeholder,
                Some(registry) => Framing::Id(registry.id(direction == Direction::Encode)?),
            };
            Ok(Avro { types: types.clone(), framing, leniency, slots: Slots::default() })
        });
        Ok(Self { registry: service, ..format.defined_by(text) })
    }
}

/// The key that gives the schema, and its JSON.
fn schema_text(settings: &AvroSettings) -> Result<(&'static str, String), SettingError> {
    match (&settings.schema, &settings.schema_file) {
        (Some(schema), None) => {
            // A string holds the schema's JSON, unless it is just the name of a type.
            let text = json::text_of(schema.as_str()).map_err(SettingError::new)?;
            let is_name = text.bytes().all(|byte| byte.is_ascii_alphabetic());
            Ok(("Schema", if is_name { schema.as_str().to_owned() } else { text.into_owned() }))
        }
        (None, Some(path)) => {
            let content = read_file("SchemaFile", path)?;
            let text = document(&content).map_err(|misfit| SettingError::new(misfit).under("SchemaFile"))?;
            Ok(("SchemaFile", text.to_owned()))
        }
        (None, None) => Err(SettingError::new("Avro needs a schema").help("set `Schema` or `SchemaFile`")),
        (Some(_), Some(_)) => {
            Err(SettingError::new("give `Schema` or `SchemaFile`, not both").under("SchemaFile"))
        }
    }
}

#[derive(Clone, Copy)]
enum Framing {
    Plain,
    Id(u32),
    Placeholder,
}

struct Avro {
    types: Arc<Types>,
    framing: Framing,
    leniency: Leniency,
    slots: Slots,
}

impl Codec for Avro {
    fn encode(&mut self, value: Value, out: &mut Vec<u8>) -> Fit {
        let id = match self.framing {
            Framing::Plain => None,
            Framing::Id(id) => Some(id),
            Framing::Placeholder => Some(PLACEHOLDER_ID),
        };
        if let Some(id) = id {
            out.push(MAGIC);
            out.extend_from_slice(&id.to_be_bytes());
        }
        write::item(&self.types, value, self.leniency, &mut self.slots, out)
    }

    fn decode(&mut self, bytes: &[u8], out: &mut Vec<u8>) -> Fit {
        let mut input = Input(bytes);
        if !matches!(self.framing, Framing::Plain) {
            if input.take(1)? != [MAGIC] {
                return Err(Misfit::new("the item does not start with a schema registry's framing"));
            }
            let found = u32::from_be_bytes(input.array()?);
            if let Framing::Id(id) = self.framing
                && id != found
            {
                return Err(Misfit::new(format_args!("it was written with schema {found}, not {id}")));
            }
        }
        read::item(&self.types, input, out)
    }
}
