//! JSON as text. Nothing here parses a number, so every digit survives.

use std::borrow::Cow;
use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

use crate::{Error, Result};

/// Checks that `text` is one JSON value. The error never quotes it.
pub fn validate(text: &[u8]) -> Result<()> {
    let text = std::str::from_utf8(text)
        .map_err(|error| Error::new(format_args!("not UTF-8 at byte {}", error.valid_up_to() + 1)))?;
    serde_json::from_str::<IgnoredAny>(text).map(drop).map_err(|error| {
        let message = error.to_string();
        let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
        match error.line() {
            ..=1 => Error::new(format_args!("not JSON: {cause} at column {}", error.column())),
            _ => Error::new(format_args!("not JSON: {message}")),
        }
    })
}

/// Appends `text` as a JSON string, quotes included.
pub fn write_string(out: &mut Vec<u8>, text: &str) {
    // With no early exit inside a piece, the compiler takes many bytes at a time.
    let needs_escape = |piece: &[u8]| {
        piece.iter().fold(false, |any, &byte| any | (byte < b' ') | (byte == b'"') | (byte == b'\\'))
    };
    if text.as_bytes().chunks(256).any(needs_escape) {
        return serde_json::to_writer(out, text).expect("writing to memory cannot fail");
    }
    out.reserve(text.len() + 2);
    out.push(b'"');
    out.extend_from_slice(text.as_bytes());
    out.push(b'"');
}

/// Appends `text` escaped for the inside of a JSON string.
pub fn write_escaped(out: &mut Vec<u8>, text: &str) {
    let opening_quote = out.len();
    write_string(out, text);
    out.pop();
    out.remove(opening_quote);
}

/// Appends `bytes` as a JSON string of their base64, quotes included.
pub fn write_base64(out: &mut Vec<u8>, bytes: &[u8]) {
    let start = out.len() + 1;
    out.resize(start + bytes.len().div_ceil(3) * 4 + 1, b'"');
    BASE64_STANDARD.encode_slice(bytes, &mut out[start..]).expect("the room was just made");
}

/// Appends an item's metadata as an object. A value that is not UTF-8 becomes `{"base64": "..."}`.
pub fn write_metadata<'a>(out: &mut Vec<u8>, fields: impl IntoIterator<Item = (&'a str, &'a [u8])>) {
    out.push(b'{');
    for (position, (name, value)) in fields.into_iter().enumerate() {
        out.extend((position > 0).then_some(b','));
        write_string(out, name);
        out.push(b':');
        match std::str::from_utf8(value) {
            Ok(text) => write_string(out, text),
            Err(_) => {
                out.extend_from_slice(br#"{"base64":"#);
                write_base64(out, value);
                out.push(b'}');
            }
        }
    }
    out.push(b'}');
}

/// The text that a JSON value stands for: a string's content, or else the JSON itself.
pub fn text_of(value: &str) -> Result<Cow<'_, str>> {
    match value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        None => Ok(value.into()),
        Some(content) if !content.contains('\\') => Ok(content.into()),
        Some(_) => serde_json::from_str::<String>(value).map(Cow::from).map_err(Error::new),
    }
}

/// Finds the members of `object` that are named in `names`, in one scan. The last of a repeated name wins.
pub fn find_members<'a>(object: &'a str, names: &[String], found: &mut [Option<&'a str>]) -> Result<()> {
    found.fill(None);
    for_each_member(object, |name, value| {
        if let Some(position) = names.iter().position(|wanted| wanted == name) {
            found[position] = Some(value);
        }
    })
}

/// Calls `visit` with the name and JSON text of each member of `object`, in order.
pub fn for_each_member<'a>(object: &'a str, visit: impl FnMut(&str, &'a str)) -> Result<()> {
    serde_json::Deserializer::from_str(object)
        .deserialize_map(Members(visit))
        .map_err(|_| Error::new("not a JSON object"))
}

/// The JSON text of each element of `array`.
pub fn elements(array: &str) -> Result<Vec<&str>> {
    let elements: Vec<&RawValue> = serde_json::from_str(array).map_err(|_| Error::new("not a JSON array"))?;
    Ok(elements.into_iter().map(RawValue::get).collect())
}

struct Members<F>(F);

impl<'de, F: FnMut(&str, &'de str)> Visitor<'de> for Members<F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<(), A::Error> {
        while let Some(name) = members.next_key_seed(MemberName)? {
            (self.0)(&name, members.next_value::<&RawValue>()?.get());
        }
        Ok(())
    }
}

/// Reads a name without copying it, unless it holds an escape.
struct MemberName;

impl<'de> DeserializeSeed<'de> for MemberName {
    type Value = Cow<'de, str>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl<'de> Visitor<'de> for MemberName {
    type Value = Cow<'de, str>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a name")
    }

    fn visit_borrowed_str<E>(self, name: &'de str) -> Result<Self::Value, E> {
        Ok(name.into())
    }

    fn visit_str<E>(self, name: &str) -> Result<Self::Value, E> {
        Ok(name.to_owned().into())
    }
}

/// A free-form setting, kept as JSON text with its key order and digits.
#[derive(Debug, Clone, Serialize)]
#[serde(transparent)]
pub struct JsonText(Box<RawValue>);

impl JsonText {
    /// The JSON text.
    pub fn as_str(&self) -> &str {
        self.0.get()
    }

    /// `value` as JSON.
    pub fn of(value: &impl Serialize) -> Result<Self> {
        serde_json::value::to_raw_value(value).map(Self).map_err(Error::new)
    }
}

impl Default for JsonText {
    fn default() -> Self {
        "{}".parse().expect("an empty object is JSON")
    }
}

impl std::str::FromStr for JsonText {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        RawValue::from_string(text.to_owned()).map(Self).map_err(Error::new)
    }
}

impl<'de> Deserialize<'de> for JsonText {
    /// A session file answers the name `JsonText` with the text. Other formats give the value itself.
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct TextOrValue;

        impl<'de> Visitor<'de> for TextOrValue {
            type Value = JsonText;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("any value")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<JsonText, E> {
                text.parse().map_err(E::custom)
            }

            fn visit_newtype_struct<D: Deserializer<'de>>(self, value: D) -> Result<JsonText, D::Error> {
                Deserialize::deserialize(value).map(JsonText)
            }
        }

        deserializer.deserialize_newtype_struct("JsonText", TextOrValue)
    }
}

impl schemars::JsonSchema for JsonText {
    fn schema_name() -> Cow<'static, str> {
        "Any".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        true.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_members_with_their_digits_and_escapes() {
        let names = ["n".to_owned(), "é".to_owned(), "gone".to_owned()];
        let mut found = [None; 3];
        let object = r#"{"x": {"n": 1}, "n": 123456789012345678901234567890.10, "\u00e9": "a\"b"}"#;
        find_members(object, &names, &mut found).unwrap();
        assert_eq!(found, [Some("123456789012345678901234567890.10"), Some(r#""a\"b""#), None]);
        assert_eq!(text_of(found[1].unwrap()).unwrap(), "a\"b");
    }

    #[test]
    fn errors_do_not_quote_the_text() {
        let error = validate(br#"{"card": secret}"#).unwrap_err();
        assert_eq!(error.to_string(), "not JSON: expected value at column 10");
        assert_eq!(validate(b"\"\xe9\"").unwrap_err().to_string(), "not UTF-8 at byte 2");
    }
}
