//! Types that let one struct name all the keys of an entry, both for the loader and for the schema.

use std::borrow::Cow;
use std::marker::PhantomData;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, DeserializeOwned, IgnoredAny, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value, json};

/// Marks a list of names, or the keys of a map, to which a file's plugins add their own.
pub(super) const OPEN_TO_PLUGINS: &str = "x-plugins";

/// A key whose value has the shape `T`. The loader reads it from its node, so that errors keep their place.
pub(crate) type Apart<T> = Option<Unread<T>>;

pub(crate) struct Unread<T>(PhantomData<T>);

impl<'de, T> Deserialize<'de> for Unread<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        IgnoredAny::deserialize(deserializer).map(|_| Self(PhantomData))
    }
}

/// Implements `JsonSchema` for a type that has no definition of its own.
macro_rules! inline_schema {
    ($type:ident $(<$($parameter:ident),*>)?, $describe:expr) => {
        impl$(<$($parameter: schemars::JsonSchema),*>)? schemars::JsonSchema for $type$(<$($parameter),*>)? {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> std::borrow::Cow<'static, str> {
                std::any::type_name::<Self>().into()
            }

            fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
                let describe: fn(&mut schemars::SchemaGenerator) -> schemars::Schema = $describe;
                describe(generator)
            }
        }
    };
}
pub(crate) use inline_schema;

inline_schema!(Unread<T>, SchemaGenerator::subschema_for::<T>);

/// A value that is not looked at, under a key that editors should not offer.
pub(crate) struct Ignored;

inline_schema!(Ignored, |_| json_schema!({ "doNotSuggest": true }));

/// A name alone, or a `T`.
pub(crate) struct NameOr<T>(PhantomData<T>);

inline_schema!(
    NameOr<T>,
    |generator| json_schema!({ "anyOf": [{ "type": "string" }, generator.subschema_for::<T>()] })
);

/// Objects in S3, which a build may have no client for.
#[cfg(feature = "s3")]
pub(crate) type S3Objects = spillway_senders::s3::S3ObjectsSettings;
#[cfg(not(feature = "s3"))]
pub(crate) type S3Objects = Ignored;

/// One map with the keys of two types. It has the name and the description of the first.
pub(crate) struct Both<A, B>(PhantomData<(A, B)>);

impl<A: JsonSchema, B: JsonSchema> JsonSchema for Both<A, B> {
    fn schema_name() -> Cow<'static, str> {
        A::schema_name()
    }

    fn schema_id() -> Cow<'static, str> {
        format!("{} and {}", A::schema_id(), B::schema_id()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let mut schema = A::json_schema(generator).to_value();
        merge(&mut schema, B::json_schema(generator).to_value());
        schema.try_into().expect("two maps merge into a map")
    }
}

/// Adds what `first` lacks.
pub(super) fn merge(first: &mut Value, second: Value) {
    match (first, second) {
        (first @ Value::Null, second) => *first = second,
        (Value::Array(first), Value::Array(second)) => first.extend(second),
        (Value::Object(first), Value::Object(second)) => {
            second.into_iter().for_each(|(key, value)| merge(first.entry(key).or_insert(Value::Null), value));
        }
        _ => {}
    }
}

/// A built-in generator, format or filter.
#[derive(Clone, Copy)]
pub(crate) struct BuiltIn {
    pub name: &'static str,
    about: &'static str,
    settings: fn(&mut SchemaGenerator) -> Schema,
}

impl BuiltIn {
    /// One whose settings are an `S`.
    pub const fn new<S: JsonSchema>(name: &'static str, about: &'static str) -> Self {
        Self { name, about, settings: SchemaGenerator::subschema_for::<S> }
    }

    fn described_settings(&self, generator: &mut SchemaGenerator) -> Schema {
        let mut settings = (self.settings)(generator);
        settings.insert("description".to_owned(), self.about.into());
        settings
    }
}

fn names(parts: &[BuiltIn], has_plugins: bool) -> Value {
    let (names, abouts): (Vec<_>, Vec<_>) = parts.iter().map(|part| (part.name, part.about)).unzip();
    json!({ "type": "string", "enum": names, "enumDescriptions": abouts, OPEN_TO_PLUGINS: has_plugins })
}

/// The keys `KEY: name` and `KEYConfiguration: settings`.
pub(crate) fn chosen_by(
    key: &str,
    parts: &[BuiltIn],
    has_plugins: bool,
    generator: &mut SchemaGenerator,
) -> Schema {
    let case = |part: &BuiltIn| {
        json!({
            "if": { "properties": { key: { "const": part.name } }, "required": [key] },
            "then": { "properties": { format!("{key}Configuration"): part.described_settings(generator) } },
        })
    };
    let cases: Vec<_> = parts.iter().map(case).collect();
    json_schema!({ "properties": { key: names(parts, has_plugins) }, "allOf": cases })
}

/// `Name: settings` or a name alone, of one of `parts` or of a plugin.
pub(crate) fn named_entry(parts: &[BuiltIn], generator: &mut SchemaGenerator) -> Schema {
    let keyed: Map<_, _> =
        parts.iter().map(|part| (part.name.to_owned(), part.described_settings(generator).into())).collect();
    json_schema!({ "anyOf": [names(parts, true), one_key(keyed, true)] })
}

/// The same for the variants of `E`, which all need their settings.
pub(crate) fn variant_or_plugin<E: JsonSchema>(generator: &mut SchemaGenerator) -> Schema {
    let variants = super::plain::keyed_variants(E::json_schema(generator).get("oneOf").unwrap_or_default());
    json_schema!({ "anyOf": [names(&[], true), one_key(variants, true)] })
}

pub(super) fn one_key(keys: Map<String, Value>, has_plugins: bool) -> Value {
    json!({ "type": "object", "properties": keys, "maxProperties": 1, OPEN_TO_PLUGINS: has_plugins })
}

/// The keys of the struct `T`, which serde tells to whatever it is read from.
pub(crate) fn keys_of<T: DeserializeOwned>() -> &'static [&'static str] {
    struct Listener<'a>(&'a mut &'static [&'static str]);

    impl<'de> Deserializer<'de> for Listener<'_> {
        type Error = de::value::Error;

        fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
            Err(de::Error::custom("there is no value"))
        }

        fn deserialize_struct<V: Visitor<'de>>(
            self,
            _: &str,
            keys: &'static [&'static str],
            visitor: V,
        ) -> Result<V::Value, Self::Error> {
            *self.0 = keys;
            self.deserialize_any(visitor)
        }

        serde::forward_to_deserialize_any! {
            bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
            newtype_struct seq tuple tuple_struct map enum identifier ignored_any
        }
    }

    let mut keys = &[][..];
    let _ = T::deserialize(Listener(&mut keys));
    keys
}
