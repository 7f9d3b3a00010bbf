//! An item as a message, checked against the rules of SQS so that a bad one fails alone.

use std::collections::HashMap;

use aws_sdk_sqs::types::MessageAttributeValue;
use aws_sdk_sqs::types::builders::SendMessageBatchRequestEntryBuilder as Entry;
use base64::prelude::{BASE64_STANDARD, Engine};
use spillway_core::fields::{
    ORDER_KEY, SQS_ATTRIBUTES, SQS_DEDUPLICATION_ID, SQS_DELAY_SECONDS, SQS_GROUP_ID,
};
use spillway_core::sender::Request;
use spillway_core::text::printable;
use spillway_core::{Batch, Error, Result, json};

use super::BodyEncoding;
use crate::toolkit::Field;

pub(super) const MAX_DELAY_SECONDS: u32 = 900;
pub(super) const AN_ID: &str = "1 to 128 ASCII letters, digits and punctuation marks";
const MAX_ATTRIBUTES: usize = 10;
/// The group of a FIFO message that names none.
const ONE_GROUP: &[u8] = b"spillway";

/// The settings that shape a message.
#[derive(Clone)]
pub(super) struct Encoder {
    pub is_fifo: bool,
    pub group_id: Option<String>,
    pub delay_seconds: Option<u32>,
    pub body_encoding: BodyEncoding,
    pub max_bytes: usize,
}

impl Encoder {
    /// The item's group, unchecked. In a FIFO queue every item has one.
    pub fn group<'a>(&'a self, batch: &'a Batch, position: usize) -> Option<&'a [u8]> {
        let field = |name| Field::of(batch, name).bytes(position);
        let named = field(SQS_GROUP_ID).or(self.group_id.as_deref().map(str::as_bytes));
        named.or_else(|| self.is_fifo.then(|| field(ORDER_KEY).unwrap_or(ONE_GROUP)))
    }

    /// The message, less its ID in the call, and its size as SQS counts it.
    pub fn encode(&self, request: &Request, position: usize, body: &[u8]) -> Result<(Entry, usize)> {
        let batch = &request.batch;
        let text = self.text(body)?;
        let (attributes, attribute_bytes) = attributes(Field::of(batch, SQS_ATTRIBUTES), position)?;
        let bytes = text.len() + attribute_bytes;
        if bytes > self.max_bytes {
            return Err(Error::new(format_args!(
                "the message has {bytes} bytes with its attributes, and the queue takes {}",
                self.max_bytes
            )));
        }
        let group = self.group(batch, position).map(|group| {
            as_id(group).ok_or_else(|| {
                Error::new(format_args!("the group (MetaData.{SQS_GROUP_ID} or {ORDER_KEY}) is not {AN_ID}"))
            })
        });
        let entry = Entry::default()
            .message_body(text)
            .set_message_attributes(attributes)
            .set_message_group_id(group.transpose()?)
            .set_message_deduplication_id(self.deduplication_id(request, position)?)
            .set_delay_seconds(self.delay(batch, position)?.map(u32::cast_signed));
        Ok((entry, bytes))
    }

    fn text(&self, body: &[u8]) -> Result<String> {
        if body.is_empty() {
            return Err(Error::new("SQS takes no empty message"));
        }
        match self.body_encoding {
            BodyEncoding::Base64 => Ok(BASE64_STANDARD.encode(body)),
            BodyEncoding::Text => str::from_utf8(body)
                .ok()
                .filter(|text| is_xml_text(text))
                .map(str::to_owned)
                .ok_or_else(|| {
                    Error::new("SQS takes only UTF-8 without control characters; set `BodyEncoding: Base64`")
                }),
        }
    }

    fn deduplication_id(&self, request: &Request, position: usize) -> Result<Option<String>> {
        let field = Field::of(&request.batch, SQS_DEDUPLICATION_ID);
        match field.bytes(position) {
            None => Ok(self.is_fifo.then(|| format!("{:032x}", request.delivery_id(position)))),
            Some(_) if !self.is_fifo => Err(field.is_not("allowed in a standard queue")),
            Some(id) => as_id(id).map(Some).ok_or_else(|| field.is_not(AN_ID)),
        }
    }

    fn delay(&self, batch: &Batch, position: usize) -> Result<Option<u32>> {
        const EXPECTED: &str = "a whole number from 0 to 900";
        let field = Field::of(batch, SQS_DELAY_SECONDS);
        match field.parse(position, EXPECTED)? {
            None => Ok(self.delay_seconds),
            Some(_) if self.is_fifo => Err(field.is_not("allowed in a FIFO queue")),
            Some(seconds @ ..=MAX_DELAY_SECONDS) => Ok(Some(seconds)),
            Some(_) => Err(field.is_not(EXPECTED)),
        }
    }
}

/// A group's or a de-duplication ID, if it is one.
pub(super) fn as_id(id: &[u8]) -> Option<String> {
    let is_id = (1..=128).contains(&id.len()) && id.iter().all(u8::is_ascii_graphic);
    is_id.then(|| id.iter().copied().map(char::from).collect())
}

fn is_xml_text(text: &str) -> bool {
    text.chars().all(|c| matches!(c, ' '..='\u{fffd}' | '\t' | '\n' | '\r' | '\u{10000}'..))
}

type Attributes = HashMap<String, MessageAttributeValue>;

/// The item's attributes, and what they add to its size.
fn attributes(field: Field<'_>, position: usize) -> Result<(Option<Attributes>, usize)> {
    let Some(members) = field.json_map(position)? else { return Ok((None, 0)) };
    let (mut attributes, mut bytes) = (Attributes::new(), 0);
    for (name, value) in members.into_iter().filter(|(_, value)| *value != "null") {
        let is_number = value.starts_with(|first: char| first == '-' || first.is_ascii_digit());
        let (data_type, text) = (if is_number { "Number" } else { "String" }, json::text_of(value)?);
        let bad = |what| Error::new(format_args!("the attribute `{}` has {what}", printable(&name, 80)));
        if !is_attribute_name(&name) {
            return Err(bad("a name that SQS does not allow"));
        }
        if text.is_empty() || !is_xml_text(&text) {
            return Err(bad("an empty value, or one with control characters"));
        }
        bytes += name.len() + data_type.len() + text.len();
        let value = MessageAttributeValue::builder().data_type(data_type).string_value(text).build();
        attributes.insert(name, value.map_err(Error::new)?);
    }
    if attributes.len() > MAX_ATTRIBUTES {
        return Err(Error::new(format_args!("SQS takes at most {MAX_ATTRIBUTES} attributes")));
    }
    Ok((Some(attributes), bytes))
}

fn is_attribute_name(name: &str) -> bool {
    let is_word = |word: &str| {
        !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    };
    let is_reserved = |first: &str| first.eq_ignore_ascii_case("aws") || first.eq_ignore_ascii_case("amazon");
    name.len() <= 256
        && name.split('.').all(is_word)
        && !name.split_once('.').is_some_and(|(first, _)| is_reserved(first))
}

#[cfg(test)]
mod tests {
    use spillway_core::{BodyKind, Column, ItemId};

    use super::*;

    fn encode(is_fifo: bool, body: &str, fields: &[(&str, &str)]) -> Result<(Entry, usize)> {
        let mut batch = Batch::new(BodyKind::Bytes, Column::repeat(body.as_bytes(), 1));
        for (name, value) in fields {
            batch = batch.with_field(*name, Column::repeat(value.as_bytes(), 1));
        }
        let request = Request {
            batch,
            ids: vec![ItemId::default()].into(),
            chunk_ends: Vec::new(),
            route: 0,
            is_repeat: false,
        };
        let body_encoding = BodyEncoding::Text;
        let encoder = Encoder { is_fifo, group_id: None, delay_seconds: None, body_encoding, max_bytes: 100 };
        encoder.encode(&request, 0, body.as_bytes())
    }

    #[test]
    fn a_body_is_xml_text() {
        assert!(encode(false, "\t\r\n \u{7f}\u{fffd}🌊", &[]).is_ok());
        for body in ["", "\0", "\x1b", "\u{fffe}", "\u{ffff}"] {
            assert!(encode(false, body, &[]).is_err(), "{body:?}");
        }
    }

    #[test]
    fn attributes_count_towards_the_limit() {
        let with_body =
            |size| encode(false, &"x".repeat(size), &[(SQS_ATTRIBUTES, r#"{"ab":"cd","e":null}"#)]);
        assert_eq!(with_body(90).unwrap().1, 100);
        assert!(with_body(91).is_err());
    }

    #[test]
    fn refuses_what_sqs_would() {
        let numbered = |count| (0..count).map(|n| format!(r#""{n}":1"#)).collect::<Vec<_>>().join(",");
        assert!(encode(false, "x", &[(SQS_ATTRIBUTES, &format!("{{{}}}", numbered(10)))]).is_ok());
        assert!(encode(false, "x", &[(SQS_DELAY_SECONDS, "900"), (ORDER_KEY, "a b")]).is_ok());
        assert!(encode(true, "x", &[(SQS_DEDUPLICATION_ID, &"i".repeat(128))]).is_ok());
        for (is_fifo, field, value) in [
            (false, SQS_ATTRIBUTES, &*format!("{{{}}}", numbered(11))),
            (false, SQS_ATTRIBUTES, r#"{"AWS.a":1}"#),
            (false, SQS_ATTRIBUTES, r#"{"a..b":1}"#),
            (false, SQS_ATTRIBUTES, r#"{"a":""}"#),
            (false, SQS_DELAY_SECONDS, "901"),
            (false, SQS_DEDUPLICATION_ID, "i"),
            (true, SQS_DEDUPLICATION_ID, &"i".repeat(129)),
            (true, SQS_DELAY_SECONDS, "1"),
            (true, ORDER_KEY, "a b"),
        ] {
            assert!(encode(is_fifo, "x", &[(field, value)]).is_err(), "{field}: {value}");
        }
    }
}
