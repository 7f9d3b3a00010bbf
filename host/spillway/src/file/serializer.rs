//! `Serialize`, `KeySerialize`, and a data source's `Deserialize`.

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use spillway_config::Node;
use spillway_core::json::JsonText;
use spillway_core::stage::{DataSource, Factory, Filter, Repeats, Serializer};
use spillway_core::{SettingError, text};
#[cfg(feature = "avro")]
use spillway_data::serializers::AvroSettings;
#[cfg(feature = "protobuf")]
use spillway_data::serializers::ProtobufSettings;
use spillway_data::serializers::{
    Converted, CsvSettings, Format, KeyFormat, MessagePackSettings, XmlSettings, key_serializer,
};
use spillway_sandbox::{Plugin, Role};

use super::sources::Built;
use super::{Loader, json_of, key_of};
use crate::schema::shapes::{Apart, Both, BuiltIn, Ignored, chosen_by, inline_schema, keys_of};

type Make = fn(&mut Loader, &Choice) -> Option<Format>;

const FORMATS: &[(BuiltIn, Make)] = &[
    (BuiltIn::new::<Ignored>("Json", "JSON, passed through as it is."), |loader, choice| {
        loader.plain(choice, Format::json())
    }),
    (BuiltIn::new::<Ignored>("Yaml", "A YAML document."), |loader, choice| {
        loader.plain(choice, Format::yaml())
    }),
    (BuiltIn::new::<MessagePackSettings>("MessagePack", "A MessagePack value."), |loader, choice| {
        loader.configured(choice, |settings| Ok(Format::message_pack(settings)))
    }),
    (BuiltIn::new::<XmlSettings>("Xml", "An XML document."), |loader, choice| {
        loader.configured(choice, Format::xml)
    }),
    (BuiltIn::new::<XmlSettings>("XmlElement", "An XML element, with no declaration."), |loader, choice| {
        loader.configured(choice, Format::xml_element)
    }),
    (BuiltIn::new::<CsvSettings>("Csv", "A row of CSV."), |loader, choice| {
        loader.configured(choice, Format::csv)
    }),
    #[cfg(feature = "avro")]
    (
        BuiltIn::new::<AvroSettings>("Avro", "An Avro datum, alone or with a schema registry's ID."),
        |loader, choice| {
            loader.configured(choice, |mut settings: AvroSettings| {
                if let Some(registry) = &mut settings.schema_registry {
                    registry.subject = registry.subject.take().or_else(|| choice.subject.clone());
                }
                Format::avro(settings)
            })
        },
    ),
    #[cfg(not(feature = "avro"))]
    (BuiltIn::new::<Ignored>("Avro", "Not in this build."), |loader, choice| {
        loader.not_built(choice, "avro")
    }),
    #[cfg(feature = "protobuf")]
    (BuiltIn::new::<ProtobufSettings>("ProtobufMessage", "A Protocol Buffers message."), |loader, choice| {
        loader.configured(choice, Format::protobuf)
    }),
    #[cfg(not(feature = "protobuf"))]
    (BuiltIn::new::<Ignored>("ProtobufMessage", "Not in this build."), |loader, choice| {
        loader.not_built(choice, "protobuf")
    }),
];
/// A data source's keys that convert its bodies.
const CONVERSIONS: [&str; 2] = ["Serialize", "Deserialize"];

/// Every built-in format.
pub(super) fn names() -> Vec<&'static str> {
    FORMATS.iter().map(|(format, _)| format.name).collect()
}

fn formats() -> Vec<BuiltIn> {
    FORMATS.iter().map(|(format, _)| *format).collect()
}

pub(super) struct Serializers;
pub(super) struct Deserializers;

inline_schema!(Serializers, |schemas| chosen_by("Serializer", &formats(), true, schemas));
inline_schema!(Deserializers, |schemas| chosen_by("Deserializer", &formats(), false, schemas));

pub(super) type SerializeKeys = Both<SerializeEntry, Serializers>;
pub(super) type KeySerializeKeys = Both<KeyFormatEntry, SerializeKeys>;
pub(super) type DeserializeKeys = Both<DeserializeEntry, Deserializers>;

/// Turns a Kafka key into bytes.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(super) struct KeyFormatEntry {
    /// How the key is read before it is serialized. The default is `Json` if its template is a map, and else `Text`.
    _key_format: Apart<KeyFormat>,
}

/// Turns bodies into the bytes that the target gets.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(super) struct SerializeEntry {
    /// A built-in format, or a plugin's name.
    serializer: String,
    /// Its settings.
    #[serde(rename = "SerializerConfiguration")]
    _settings: Option<JsonText>,
}

/// Turns a data source's bytes into JSON.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(super) struct DeserializeEntry {
    /// A built-in format.
    deserializer: String,
    /// Its settings.
    #[serde(rename = "DeserializerConfiguration")]
    _settings: Option<JsonText>,
    /// A .NET type in QaaS. It has no effect.
    _specific_type: Apart<Ignored>,
}

/// An entry that names a format.
struct Choice<'n> {
    entry: &'n Node,
    /// `Serializer` or `Deserializer`.
    key: &'static str,
    /// What a schema registry knows it by, unless the settings say.
    #[cfg_attr(not(feature = "avro"), allow(dead_code))]
    subject: Option<String>,
}

/// A serializer, built in or not.
struct Chosen {
    factory: Factory<dyn Serializer>,
    definition: Repeats,
    plugin: Option<Plugin>,
}

impl<'n> Choice<'n> {
    fn name(&self) -> &'n Node {
        self.entry.nearest([self.key])
    }

    fn settings_key(&self) -> String {
        format!("{}Configuration", self.key)
    }

    fn settings(&self) -> Option<&'n Node> {
        self.entry.get(self.settings_key())
    }
}

/// The topic that a schema registry's subjects are named after, if `sending` uses a registry and one topic.
pub(super) fn subject_topic(sending: &Node) -> Option<&str> {
    let has_registry = |key| descend(sending, &[key, "SerializerConfiguration", "SchemaRegistry"]).is_some();
    let is_fixed = descend(sending, &["MetaData", "Kafka", "TopicName"]).is_none();
    let topic = descend(sending, &["KafkaTopic", "TopicName"])?.as_str();
    topic.filter(|_| is_fixed && (has_registry("Serialize") || has_registry("KeySerialize")))
}

/// The framing to use in place of newlines, if what the `Serialize` entry makes can hold them.
fn framing_needed(format: &str, entry: &Node) -> Option<&'static str> {
    let is_set = |key| {
        let setting = descend(entry, &["SerializerConfiguration", key]).and_then(Node::as_str);
        setting.is_some_and(|value| !value.eq_ignore_ascii_case("None"))
    };
    match format {
        "Yaml" | "MessagePack" | "Avro" | "ProtobufMessage" => Some("LengthPrefix"),
        "Csv" if is_set("Header") || is_set("LineEnding") => Some("None"),
        _ => None,
    }
}

fn frames_by_newline(sending: &Node) -> bool {
    [("File", "Newline"), ("Stdout", "Newline"), ("Socket", "None")].iter().any(|(sender, default)| {
        let framing = |settings: &Node| {
            settings.get("Framing").and_then(Node::as_str).unwrap_or(default).eq_ignore_ascii_case("Newline")
        };
        sending.get(sender).is_some_and(framing)
    })
}

fn descend<'n>(node: &'n Node, path: &[&str]) -> Option<&'n Node> {
    path.iter().try_fold(node, |node, key| node.get(key))
}

impl Loader<'_> {
    /// The `Serialize` of `sending`, which is a publisher or a target.
    pub(super) fn body_serializer(
        &mut self,
        entry: &Node,
        sending: &Node,
    ) -> Option<Factory<dyn Serializer>> {
        let subject = subject_topic(sending).map(|topic| format!("{topic}-value"));
        let serializer = self.serializer(entry, &[], subject)?.factory;
        if let Some(framing) = framing_needed(serializer.name(), entry).filter(|_| frames_by_newline(sending))
        {
            let message = "the sender ends each item with a newline, and refuses one that holds its own";
            self.problems
                .warning(entry.nearest(["Serializer"]), message)
                .help(format!("give it `Framing: {framing}`"));
        }
        Some(serializer)
    }

    /// The `KeySerialize` of `sending`.
    pub(super) fn key_serializer(&mut self, entry: &Node, sending: &Node) -> Option<Factory<dyn Filter>> {
        let subject = subject_topic(sending).map(|topic| format!("{topic}-key"));
        let serializer = self.serializer(entry, keys_of::<KeyFormatEntry>(), subject);
        let format = match (entry.get("KeyFormat"), descend(sending, &["MetaData", "Kafka", "MessageKey"])) {
            (Some(format), _) => format.bind(&mut self.problems),
            (None, Some(template)) if template.entries().is_some() => Some(KeyFormat::Json),
            (None, _) => Some(KeyFormat::Text),
        };
        if sending.get("KafkaTopic").is_none() {
            let message =
                "`KeySerialize` is for the key of a Kafka record, and there is no `KafkaTopic` beside it";
            self.problems.error(key_of(sending, "KeySerialize"), message);
        } else if let Some(default) = descend(sending, &["KafkaTopic", "DefaultKafkaKey"]) {
            let problem = self.problems.error(default, "`KeySerialize` would not apply to this key");
            problem.help("set it with `MetaData: {Kafka: {MessageKey: ...}}`");
        }
        Some(key_serializer(serializer?.factory, format?))
    }

    /// `built`, through the `Serialize` or `Deserialize` of its entry `node`.
    pub(super) fn converted(&mut self, node: &Node, mut built: Built) -> Option<Built> {
        let inner = built.source.clone();
        let (source, step) = match CONVERSIONS.map(|key| node.get(key)) {
            [None, None] => return Some(built),
            [Some(entry), None] => {
                let Chosen { factory, definition, plugin } = self.serializer(entry, &[], None)?;
                built.plugins.extend(plugin);
                let step = format!("serialized as {}", factory.name());
                (Converted::serialized(inner, factory, definition), step)
            }
            [None, Some(entry)] => {
                let format = self.deserializer(entry)?;
                self.registries.extend(format.registry.clone());
                let step = format!("read as {}", format.deserializer.name());
                (Converted::deserialized(inner, format), step)
            }
            [Some(_), Some(_)] => {
                let message = "a data source has `Serialize` or `Deserialize`, not both";
                self.problems
                    .error(key_of(node, "Deserialize"), message)
                    .help("move `Serialize` to the publisher");
                return None;
            }
        };
        built.source = DataSource::new(built.source.name(), source).lazy(built.source.is_lazy());
        // Its items are no longer the files as they are.
        built.files = None;
        built.detail = if built.detail.is_empty() { step } else { format!("{}, {step}", built.detail) };
        Some(built)
    }

    fn serializer(&mut self, entry: &Node, other_keys: &[&str], subject: Option<String>) -> Option<Chosen> {
        let name = entry.bind_except::<SerializeEntry>(other_keys, &mut self.problems)?.serializer;
        let choice = Choice { entry, key: "Serializer", subject };
        if let Some(format) = self.built_in_format(&name, &choice) {
            let Format { serializer: factory, definition, registry, .. } = format?;
            self.registries.extend(registry);
            return Some(Chosen { factory, definition, plugin: None });
        }
        let plugin = self.plugin(choice.name(), Role::Serializer, &names())?;
        let factory = self.try_out(choice.name(), plugin.serializer(json_of(choice.settings())))?;
        Some(Chosen { factory, definition: Repeats::While(plugin.digest().to_owned()), plugin: Some(plugin) })
    }

    fn deserializer(&mut self, entry: &Node) -> Option<Format> {
        let name = entry.bind::<DeserializeEntry>(&mut self.problems)?.deserializer;
        self.warn_unused(entry, "SpecificType");
        let choice = Choice { entry, key: "Deserializer", subject: None };
        self.built_in_format(&name, &choice).unwrap_or_else(|| {
            let problem =
                self.problems.error(choice.name(), format!("there is no deserializer named `{name}`"));
            problem.help(text::suggest(&name, names()));
            None
        })
    }

    /// Nothing if `name` is not a built-in format's. Otherwise the format, unless it was refused.
    fn built_in_format(&mut self, name: &str, choice: &Choice) -> Option<Option<Format>> {
        if name.eq_ignore_ascii_case("Binary") {
            let reason = "`Binary` is .NET's BinaryFormatter, which needs the .NET types of the data";
            let help =
                format!("for raw bytes leave out the whole entry; or choose from {}", names().join(", "));
            self.problems.error(choice.name(), reason).help(help);
            return Some(None);
        }
        let (_, make) = FORMATS.iter().find(|(format, _)| format.name.eq_ignore_ascii_case(name))?;
        Some(make(self, choice))
    }

    fn plain(&mut self, choice: &Choice, format: Format) -> Option<Format> {
        self.warn_unused(choice.entry, &choice.settings_key());
        Some(format)
    }

    fn configured<S: DeserializeOwned + Default>(
        &mut self,
        choice: &Choice,
        make: impl FnOnce(S) -> Result<Format, SettingError>,
    ) -> Option<Format> {
        match choice.settings() {
            Some(node) => {
                node.bind(&mut self.problems).and_then(|settings| self.accept(node, make(settings)))
            }
            None => {
                let placed = |error: SettingError| {
                    let help = format!(
                        "under `{}`, {}",
                        choice.settings_key(),
                        error.help.as_deref().unwrap_or_default()
                    );
                    error.help(help)
                };
                self.accept(choice.name(), make(S::default()).map_err(placed))
            }
        }
    }

    #[cfg(not(all(feature = "avro", feature = "protobuf")))]
    fn not_built(&mut self, choice: &Choice, feature: &str) -> Option<Format> {
        let name = choice.name();
        let message = format!("this build of Spillway has no `{}` format", name.as_str().unwrap_or_default());
        self.problems.error(name, message).help(format!("build it with `--features {feature}`"));
        None
    }
}
