//! Lettuce envelopes: saved RabbitMQ messages.

use spillway_core::fields::RABBITMQ_ROUTING_KEY;
use spillway_core::{BodyKind, Error, Result, json};

use super::json_text::{base64_of, checked};
use super::page::PageBuilder;

/// Adds the message in `envelope` to `page`, or a rejection that names its `place`. Says whether it was sound.
pub(crate) fn unwrap_into(page: &mut PageBuilder, envelope: &[u8], place: impl std::fmt::Display) -> bool {
    let unwrap = |page: &mut PageBuilder| -> Result<()> {
        let (mut body, mut key, mut misspelt_key) = (None, None, false);
        json::for_each_member(checked(envelope)?, |name, value| match name {
            "Body" => body = (value != "null").then_some(value),
            "RoutingKey" => key = (value != "null").then_some(value),
            _ => misspelt_key |= name.eq_ignore_ascii_case("RoutingKey"),
        })?;
        let body = body.ok_or_else(|| Error::new("it has no `Body`"))?;
        if misspelt_key {
            return Err(Error::new("its `RoutingKey` is in another letter case"));
        }
        let key = key.map(json::text_of).transpose()?;
        page.push(Some((BodyKind::Bytes, &base64_of(body, "Body")?)));
        key.iter().for_each(|key| page.set_field(RABBITMQ_ROUTING_KEY, key.as_bytes()));
        Ok(())
    };
    let reject = |error, page: &mut PageBuilder| {
        page.reject(format_args!("{place} is not a Lettuce envelope: {error}"), Some(envelope));
    };
    unwrap(page).map_err(|error| reject(error, page)).is_ok()
}
