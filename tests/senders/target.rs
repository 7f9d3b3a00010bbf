//! What the suite needs from a target. Each further trait opens more of its cases.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value, json};

use crate::support::{Finished, OwnServer, Proxy};

/// A destination that belongs to one test: a key, a queue, a table, a folder.
pub trait Target: Sized {
    /// The outcome of an item that arrives: `confirmed` or `written`.
    const SUCCESS: &str = "confirmed";
    /// Whether bodies come back byte for byte. If not, they are compared as flat JSON objects, without nulls.
    const KEEPS_BYTES: bool = true;
    /// Whether an item that a resume sends again is still stored once.
    const DEDUPLICATES: bool = false;
    /// How many items a case sends when it needs many. A slow target lowers it.
    const MANY: usize = 1000;

    /// A fresh, empty destination. One with columns needs `id`, `text` and `number` (30 digits).
    fn create() -> Self;

    /// The publisher's keys that send here, unindented: the sender, and any `MetaData`.
    fn yaml(&self) -> String;

    /// Every body that is there, in the target's order, read without Spillway's code.
    fn read_back(&self, run: &Finished) -> Vec<Vec<u8>>;
}

/// A target behind a TCP port, which the fault proxy can stand in front of.
pub trait Remote: Target {
    /// The deadline of a request in the cases that wait for it to pass.
    const SEND_TIMEOUT_MS: u64 = 1000;

    /// The server, as `host:port`.
    fn address(&self) -> String;

    /// A proxy in front of the server.
    fn proxy(&self) -> Proxy {
        Proxy::to(&self.address())
    }

    /// As [`Target::yaml`], but to `address`. By default, the one replaces the other in the text.
    fn yaml_via(&self, address: &str) -> String {
        let yaml = self.yaml();
        assert!(yaml.contains(&self.address()), "this target needs its own `yaml_via`");
        yaml.replace(&self.address(), address)
    }
}

/// A target that refuses some items for good.
pub trait Choosy: Target {
    /// An item like `Item::numbered(id)` that it refuses, and a part of the error that says why.
    fn unwelcome(&self, id: usize) -> (Item, &'static str);
}

/// A target with a limit on the size of an item.
pub trait Limited: Target {
    /// A size past the limit.
    const TOO_MANY_BYTES: usize;
}

/// A target with a login.
pub trait Guarded: Target {
    /// As [`Target::yaml`], with this password or secret key.
    fn yaml_with_password(&self, password: &str) -> String;
}

/// A target whose server can be restarted, and keeps what it confirmed.
pub trait Durable: Target {
    /// A server for one test, and a destination on it.
    fn on_own_server() -> (OwnServer, Self);

    /// Whether any item has arrived. It takes none away.
    fn holds_something(&self) -> bool;
}

/// An item to publish.
#[derive(Debug, Clone)]
pub struct Item {
    /// `None` is a tombstone.
    pub body: Option<Vec<u8>>,
    pub is_json: bool,
    metadata: Map<String, Value>,
}

impl Item {
    pub fn json(text: impl Into<String>) -> Self {
        Self { is_json: true, ..Self::bytes(text.into()) }
    }

    pub fn bytes(body: impl Into<Vec<u8>>) -> Self {
        Self { body: Some(body.into()), ..Self::tombstone() }
    }

    pub fn tombstone() -> Self {
        Self { body: None, is_json: false, metadata: Map::new() }
    }

    /// The suite's usual shape.
    pub fn with_text(id: usize, text: &str) -> Self {
        Self::json(format!(r#"{{"id":{id},"text":{}}}"#, json!(text)))
    }

    /// About 200 bytes.
    pub fn numbered(id: usize) -> Self {
        Self::with_text(id, &format!("item {id:0175}"))
    }

    /// The first `count` numbered items.
    pub fn many(count: usize) -> Vec<Self> {
        (0..count).map(Self::numbered).collect()
    }

    /// Sets a metadata field, such as `Redis.Key`.
    pub fn with(mut self, field: &str, value: impl AsRef<[u8]>) -> Self {
        let value = value.as_ref();
        let value = str::from_utf8(value)
            .map_or_else(|_| json!({"base64": BASE64_STANDARD.encode(value)}), Value::from);
        self.metadata.insert(field.into(), value);
        self
    }

    /// A line for `FromJsonLines`. What plain JSON cannot say goes as a dead letter.
    pub fn line(&self) -> String {
        let (encoding, body) = match &self.body {
            None => ("tombstone", "null".into()),
            Some(body) if self.is_json => ("json", String::from_utf8(body.clone()).unwrap()),
            Some(body) => ("base64", json!(BASE64_STANDARD.encode(body)).to_string()),
        };
        if self.is_json && self.metadata.is_empty() {
            return body + "\n";
        }
        let metadata = json!(self.metadata);
        format!(
            r#"{{"spillway_dead_letter":1,"body_encoding":"{encoding}","metadata":{metadata},"body":{body}}}"#
        ) + "\n"
    }
}
