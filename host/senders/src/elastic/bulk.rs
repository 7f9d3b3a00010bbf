//! The body of a `_bulk` request, and what its reply says of each item.

use std::borrow::Cow;
use std::sync::Arc;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::Deserialize;
use spillway_core::fields::ELASTIC_ID;
use spillway_core::sender::{Fate, Report, Request};
use spillway_core::text::printable;
use spillway_core::{ColumnBuilder, Result, json};

use crate::toolkit::{Field, documents, refused};

/// Leaves out of the reply all that [`Bulk::read`] does not need.
pub(super) const FILTER: &str = "filter_path=error,items.*.status,items.*._id,items.*.error";
const MAX_ID_BYTES: usize = 512;
const MAX_REASON_CHARS: usize = 600;

/// What was done with each item of a request.
pub(super) struct Bulk(Vec<Entry>);

enum Entry {
    /// Sent under an ID that no other delivery has.
    Unique,
    /// Sent under its own ID, or none.
    Other,
    LeftOut(Fate),
}

impl Bulk {
    /// Also returns the body, which is empty if no item can be sent.
    pub fn encode(request: &Request, gives_ids: bool) -> (Self, Vec<u8>) {
        let bodies = request.batch.bodies();
        let mut out = Vec::with_capacity(bodies.data().len() + bodies.len() * 48);
        let own_ids = Field::of(&request.batch, ELASTIC_ID);
        let entries = bodies.iter().enumerate().map(|(position, body)| {
            let spare_id = gives_ids.then(|| documents::rising_id(request, position));
            let written = own_id(own_ids, position).and_then(|id| write_item(&mut out, body, id, spare_id));
            written.unwrap_or_else(|error| Entry::LeftOut(refused(error)))
        });
        (Self(entries.collect()), out)
    }

    /// The same fate for every item that was sent.
    pub fn report_all(self, fate: &Fate) -> Report {
        let mut report = Report::default();
        for entry in self.0 {
            report.push(1, if let Entry::LeftOut(own) = entry { own } else { fate.clone() });
        }
        report
    }

    /// Reads the body of a successful reply, in which any item may still have failed.
    pub fn read(self, reply: &[u8]) -> Report {
        let sent = self.0.iter().filter(|entry| !matches!(entry, Entry::LeftOut(_))).count();
        let results = serde_json::from_slice::<Results<'_>>(reply).ok();
        let Some(Results { items }) = results.filter(|results| results.items.len() == sent) else {
            return self.report_all(&Fate::NoAnswer("the reply does not account for every document".into()));
        };
        let (mut report, mut receipts) = (Report::default(), ColumnBuilder::with_capacity(sent, sent * 20));
        let mut items = items.iter().map(|(Action::Create(item) | Action::Index(item))| item);
        for entry in self.0 {
            let (fate, id) = match entry {
                Entry::LeftOut(fate) => (fate, None),
                _ => {
                    let item = items.next().expect("they were counted");
                    (item.fate(matches!(entry, Entry::Unique)), item.id.as_ref().map(|Id(id)| &**id))
                }
            };
            receipts.push(id.filter(|_| fate == Fate::Confirmed).map(str::as_bytes));
            report.push(1, fate);
        }
        report.receipts = Some(receipts.finish());
        report
    }
}

/// One bad ID would make the server refuse the whole request.
fn own_id(ids: Field<'_>, position: usize) -> Result<Option<&str>> {
    match ids.text(position)? {
        Some(id) if id.is_empty() || id.len() > MAX_ID_BYTES => Err(ids.is_not("1 to 512 bytes long")),
        id => Ok(id),
    }
}

/// An item's own ID replaces a document. The rest use `create`, the one action that a data stream takes.
fn write_item(
    out: &mut Vec<u8>,
    body: Option<&[u8]>,
    id: Option<&str>,
    spare_id: Option<[u8; 12]>,
) -> Result<Entry> {
    let document = documents::object(body)?;
    match (id, spare_id) {
        (Some(id), _) => {
            out.extend_from_slice(br#"{"index":{"_id":"#);
            json::write_string(out, id);
        }
        (None, Some(id)) => {
            // The server stores an ID in this alphabet as its bytes.
            let mut text = [b'"'; 18];
            BASE64_URL_SAFE_NO_PAD.encode_slice(id, &mut text[1..17]).expect("12 bytes take 16 digits");
            out.extend_from_slice(br#"{"create":{"_id":"#);
            out.extend_from_slice(&text);
        }
        (None, None) => out.extend_from_slice(br#"{"create":{"#),
    }
    out.extend_from_slice(b"}}\n");
    out.extend_from_slice(document);
    out.push(b'\n');
    Ok(if id.is_none() && spare_id.is_some() { Entry::Unique } else { Entry::Other })
}

#[derive(Deserialize)]
struct Results<'a> {
    #[serde(borrow)]
    items: Vec<Action<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Action<'a> {
    Create(#[serde(borrow)] Item<'a>),
    Index(#[serde(borrow)] Item<'a>),
}

#[derive(Deserialize)]
struct Item<'a> {
    status: u16,
    #[serde(rename = "_id", borrow)]
    id: Option<Id<'a>>,
    error: Option<Box<Cause>>,
}

/// Serde borrows a `Cow` only where it is a whole field.
#[derive(Deserialize)]
struct Id<'a>(#[serde(borrow)] Cow<'a, str>);

#[derive(Deserialize)]
struct Cause {
    #[serde(rename = "type", default)]
    kind: String,
    reason: Option<String>,
    caused_by: Option<Box<Cause>>,
}

impl Item<'_> {
    fn fate(&self, has_unique_id: bool) -> Fate {
        let kind = self.error.as_ref().map_or("", |cause| &cause.kind);
        match (self.status, kind) {
            (200..300, _) => Fate::Confirmed,
            // Nothing but an earlier attempt at this delivery can have stored its ID.
            (409, "version_conflict_engine_exception") if has_unique_id => Fate::Confirmed,
            (409, "version_conflict_engine_exception") => Fate::Duplicate(self.reason()),
            (429, _) | (503, "unavailable_shards_exception" | "cluster_block_exception") => {
                Fate::Busy(self.reason(), None)
            }
            (400..500, _) => Fate::Refused(self.reason()),
            _ => Fate::NoAnswer(self.reason()),
        }
    }

    fn reason(&self) -> Arc<str> {
        let causes = std::iter::successors(self.error.as_deref(), |cause| cause.caused_by.as_deref());
        let words = causes.flat_map(|cause| [Some(&*cause.kind), cause.reason.as_deref()]).flatten();
        let words = words.collect::<Vec<_>>().join(": ");
        printable(&format!("status {}: {words}", self.status), MAX_REASON_CHARS).into()
    }
}
