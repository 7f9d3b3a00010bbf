//! The way back from a dead letter to its item.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use spillway_core::{BodyKind, Error, Result, fields, json};

use super::{Encoding, VERSION, file_name};
use crate::sources::location::Input;
use crate::sources::page::OwnedItem;

const MARKER: &[u8] = br#"{"spillway_dead_letter""#;

/// Which dead letters may choose a destination, or be a delete.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum DeadLetterTrust {
    /// Those in a file as this user's run left it. Any other that tries to is a failed item.
    #[default]
    Own,
    /// All of them.
    Any,
    /// No line is taken for a dead letter: each is sent as it is.
    None,
}

/// Unwraps the dead letters among the lines of one input.
pub(crate) struct LetterReader {
    trust: DeadLetterTrust,
    /// The input's name, if it is a file that is this user's alone.
    private_name: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum FieldValue {
    Text(String),
    Binary { base64: String },
}

static MEMBERS: LazyLock<[String; 8]> = LazyLock::new(|| {
    ["spillway_dead_letter", "body_encoding", "body", "metadata", "run", "session", "publisher", "target"]
        .map(String::from)
});

impl LetterReader {
    pub fn new(input: &Input, trust: DeadLetterTrust) -> Self {
        let private = input.path().filter(|path| is_private(path).unwrap_or(false));
        Self { trust, private_name: private.and_then(|path| Some(path.file_name()?.to_str()?.to_owned())) }
    }

    /// Whether `line` is to be taken for a dead letter.
    #[inline]
    pub fn claims(&self, line: &[u8]) -> bool {
        line.starts_with(MARKER) && self.trust != DeadLetterTrust::None
    }

    /// Unwraps a claimed line of valid JSON. The error never quotes it.
    pub fn read(&self, line: &[u8]) -> Result<OwnedItem> {
        let mut found = [None; 8];
        json::find_members(std::str::from_utf8(line).map_err(Error::new)?, &*MEMBERS, &mut found)?;
        let [version, encoding, body, metadata, route @ ..] = found;

        if member::<u32>("spillway_dead_letter", version)? != VERSION {
            return Err(Error::new(
                "the dead letter is in the format of a newer Spillway; upgrade to read it",
            ));
        }
        let body = match member("body_encoding", encoding)? {
            Encoding::Json => Some((BodyKind::Json, body.ok_or_else(|| damaged("body"))?.into())),
            Encoding::Base64 => Some((BodyKind::Bytes, decode("body", &member::<String>("body", body)?)?)),
            Encoding::Tombstone => None,
            Encoding::Omitted => {
                return Err(Error::new(
                    "the dead letter holds no body, because its item had not passed the filters \
                     (`DeadLetter: {Unfiltered: true}` keeps such bodies)",
                ));
            }
        };
        let metadata: BTreeMap<String, FieldValue> = member("metadata", metadata.or(Some("{}")))?;
        if !self.trusts(route) {
            check_harmless(body.is_none(), metadata.keys())?;
        }
        let metadata = metadata.into_iter().map(|(name, value)| match value {
            FieldValue::Text(text) => Ok((name, text.into_bytes())),
            FieldValue::Binary { base64 } => Ok((name, decode("metadata", &base64)?)),
        });
        Ok(OwnedItem { body, metadata: metadata.collect::<Result<_>>()? })
    }

    fn trusts(&self, route: [Option<&str>; 4]) -> bool {
        // The name of a file that has been compressed since goes on.
        let is_its_own = |name: &String| {
            let route = route.map(|name| json::text_of(name.unwrap_or_default()).unwrap_or_default());
            name.starts_with(&file_name(route.each_ref().map(|name| &**name)))
        };
        self.trust == DeadLetterTrust::Any || self.private_name.as_ref().is_some_and(is_its_own)
    }
}

/// Holds a line from anywhere to what a plugin may do without leave.
fn check_harmless<'a>(is_tombstone: bool, names: impl Iterator<Item = &'a String>) -> Result<()> {
    let deed = match names.filter_map(|name| fields::find(name)).find(|field| field.guarded) {
        Some(field) => format!("sets `{}`", field.name),
        None if is_tombstone => "is a tombstone".to_owned(),
        None => return Ok(()),
    };
    Err(Error::new(format_args!(
        "the dead letter {deed}, and is not in a file as your own run left it; \
         if you trust this input, give its source `DeadLetters: Any`"
    )))
}

fn is_private(path: &Path) -> io::Result<bool> {
    let found = fs::metadata(path)?;
    // The standard library has no `geteuid`, but a new pipe belongs to that user.
    let user = || Ok::<_, io::Error>(File::from(OwnedFd::from(io::pipe()?.0)).metadata()?.uid());
    Ok(found.is_file() && found.mode() & 0o077 == 0 && found.uid() == user()?)
}

fn member<T: serde::de::DeserializeOwned>(name: &str, value: Option<&str>) -> Result<T> {
    value.and_then(|value| serde_json::from_str(value).ok()).ok_or_else(|| damaged(name))
}

fn decode(name: &str, base64: &str) -> Result<Vec<u8>> {
    BASE64_STANDARD.decode(base64).map_err(|_| damaged(name))
}

fn damaged(name: &str) -> Error {
    Error::new(format_args!("the dead letter's `{name}` is missing or malformed"))
}
