//! An item's topic, key and headers.

use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::BaseRecord;
use spillway_core::{Batch, Column, Error, Result, fields, json};

use super::Plan;
use crate::toolkit::{Field, Members, members};

const MAX_TOPIC_CHARS: usize = 249;

pub(super) type Record<'a> = BaseRecord<'a, [u8], [u8], usize>;
/// A JSON null is a header without a value.
pub(super) type Headers = Members<Option<String>>;

pub(super) fn check_topic(name: &str) -> Result<()> {
    let is_legal = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    if matches!(name, "" | "." | "..") || name.len() > MAX_TOPIC_CHARS || !name.bytes().all(is_legal) {
        return Err(Error::new("a topic's name is 1 to 249 ASCII letters, digits, `.`, `_` or `-`"));
    }
    Ok(())
}

pub(super) fn headers(object: &str) -> Result<Headers> {
    let as_text = |value| (value != "null").then(|| json::text_of(value).map(String::from)).transpose();
    members(object)?.into_iter().map(|(name, value)| Ok((name, as_text(value)?))).collect()
}

/// The records of one batch.
pub(super) struct Records<'a> {
    plan: &'a Plan,
    bodies: &'a Column,
    topics: Field<'a>,
    keys: Field<'a>,
    headers: Field<'a>,
    changes: Field<'a>,
    order_keys: Field<'a>,
}

impl<'a> Records<'a> {
    pub fn new(plan: &'a Plan, batch: &'a Batch) -> Self {
        let [topics, keys, headers, changes, order_keys] = [
            fields::KAFKA_TOPIC_NAME,
            fields::KAFKA_MESSAGE_KEY,
            fields::KAFKA_HEADERS,
            fields::CHANGE,
            fields::ORDER_KEY,
        ]
        .map(|name| Field::of(batch, name));
        Self { plan, bodies: batch.bodies(), topics, keys, headers, changes, order_keys }
    }

    #[inline]
    pub fn get(&self, position: usize, ticket: usize) -> Result<Record<'a>> {
        let settings = &self.plan.settings;
        let headers = match self.headers.text(position)? {
            Some(own) => native(&headers(own).map_err(|_| self.headers.is_not("a JSON object"))?),
            None => native(&self.plan.headers),
        };
        let given = self.keys.bytes(position).or(settings.default_kafka_key.as_deref().map(str::as_bytes));
        // Without a key, a row's changes would scatter over the partitions, and its tombstone would delete nothing.
        let key = given.or_else(|| self.changes.bytes(position).and(self.order_keys.bytes(position)));
        Ok(Record {
            topic: self.topics.text(position)?.unwrap_or(&settings.topic_name),
            partition: settings.partition,
            payload: self.bodies.get(position),
            key,
            timestamp: None,
            headers,
            delivery_opaque: ticket,
        })
    }
}

#[inline]
fn native(headers: &Headers) -> Option<OwnedHeaders> {
    let add = |all: OwnedHeaders, (key, value): &(String, Option<String>)| {
        all.insert(Header { key, value: value.as_deref() })
    };
    (!headers.is_empty()).then(|| headers.iter().fold(OwnedHeaders::new_with_capacity(headers.len()), add))
}
