//! What the text formats share: the columns, and not spelling again what the row before has spelled.

use std::io::{self, Write};
use std::marker::PhantomData;
use std::ops::Range;

use jiff::Timestamp;

use super::{Selection, Tally, workers};
use crate::{Body, Row, RowBatch, Rows};

const NANOSECONDS: i64 = 1_000_000_000;

/// How a format spells a row.
pub(super) trait Dialect {
    /// What comes before the first row.
    const HEADER: &str;
    /// What comes before a row's first value.
    const START: &str;
    /// What comes after its last.
    const END: &str;
    /// An absent value.
    const NULL: &str;
    /// What stands on either side of a time or a fixed word.
    const QUOTE: &str;

    /// What comes before each later value.
    fn column(out: &mut Vec<u8>, name: &str);
    /// Any text, which is UTF-8.
    fn text(out: &mut Vec<u8>, text: &str);
    /// One JSON value.
    fn json(out: &mut Vec<u8>, json: &[u8]);
}

pub(super) fn write<D: Dialect>(rows: Rows, selection: &Selection, out: &mut dyn Write) -> io::Result<Tally> {
    let mut total = Tally::default();
    out.write_all(D::HEADER.as_bytes())?;
    let spell = |batch| Ok(spell::<D>(&batch, selection));
    let written = workers::in_order(rows, spell, |(text, tally)| {
        total += tally;
        out.write_all(&text)
    });
    written.and(out.flush()).map(|()| total)
}

fn spell<D: Dialect>(batch: &RowBatch, selection: &Selection) -> (Vec<u8>, Tally) {
    let (mut lines, mut tally) = (Lines::<D>::default(), Tally::default());
    let count = batch.iter().len();
    for row in batch.iter() {
        if selection.admits(&row, &mut tally) {
            lines.push(&row);
            if tally.selected == 1 {
                lines.out.reserve(MAX_GUESS_BYTES.min(lines.out.len() * count * 9 / 8));
            }
        }
    }
    (lines.out, tally)
}

/// The first row's length tells how much room a batch needs, unless it is one of a kind.
const MAX_GUESS_BYTES: usize = 4 << 20;

struct Lines<'a, D> {
    out: Vec<u8>,
    scratch: Vec<u8>,
    origin: Last<(&'a str, &'a str, &'a str, u64, &'a str)>,
    ending: Last<(u32, spillway_core::Outcome, u32)>,
    due: Last<Option<i64>>,
    sending: Last<(Option<i64>, Option<i64>, &'a str)>,
    error: Last<Option<&'a str>>,
    second: Last<i64>,
    dialect: PhantomData<D>,
}

/// The last value that was spelled, and where its text is.
struct Last<K>(Option<(K, Range<usize>)>);

impl<K: PartialEq> Last<K> {
    #[inline]
    fn spell(&mut self, out: &mut Vec<u8>, key: K, spell: impl FnOnce(&mut Vec<u8>)) {
        match &self.0 {
            Some((last, text)) if *last == key => out.extend_from_within(text.clone()),
            _ => {
                let start = out.len();
                spell(out);
                self.0 = Some((key, start..out.len()));
            }
        }
    }
}

impl<D> Default for Lines<'_, D> {
    fn default() -> Self {
        Self {
            out: Vec::new(),
            scratch: Vec::new(),
            origin: Last(None),
            ending: Last(None),
            due: Last(None),
            sending: Last(None),
            error: Last(None),
            second: Last(None),
            dialect: PhantomData,
        }
    }
}

impl<'a, D: Dialect> Lines<'a, D> {
    #[inline]
    fn push(&mut self, row: &Row<'a>) {
        let Self { out, second, .. } = self;
        self.origin.spell(out, (row.session, row.publisher, row.target, row.pass, row.source), |out| {
            raw(out, D::START);
            D::text(out, row.session);
            text::<D>(out, "publisher", Some(row.publisher));
            text::<D>(out, "target", Some(row.target));
            number::<D>(out, "pass", row.pass);
            text::<D>(out, "source", Some(row.source));
        });
        number::<D>(out, "index", row.index);
        self.ending.spell(out, (row.part, row.outcome, row.attempts), |out| {
            number::<D>(out, "part", row.part.into());
            word::<D>(out, "outcome", row.outcome.name());
            number::<D>(out, "attempts", row.attempts.into());
        });
        self.due.spell(out, row.due_ns, |out| time::<D>(out, "due", row.due_ns, second));
        self.sending.spell(out, (row.sent_ns, row.settled_ns, row.destination), |out| {
            time::<D>(out, "sent", row.sent_ns, second);
            time::<D>(out, "settled", row.settled_ns, second);
            text::<D>(out, "destination", Some(row.destination));
        });
        text::<D>(out, "receipt", row.receipt);
        self.error.spell(out, row.error, |out| text::<D>(out, "error", row.error));
        self.push_metadata(row);
        self.push_body(row.body);
        raw(&mut self.out, D::END);
    }

    #[inline]
    fn push_metadata(&mut self, row: &Row<'_>) {
        self.scratch.clear();
        spillway_core::json::write_metadata(&mut self.scratch, row.metadata());
        D::column(&mut self.out, "metadata");
        D::json(&mut self.out, &self.scratch);
    }

    #[inline]
    fn push_body(&mut self, body: Body<'_>) {
        let Self { out, scratch, .. } = self;
        let mut encoding = |name| word::<D>(out, "body_encoding", name);
        let content = match body {
            Body::Json(json) => {
                encoding("json");
                D::column(out, "body");
                return D::json(out, json);
            }
            Body::Bytes(bytes) => match str::from_utf8(bytes) {
                Ok(text) => {
                    encoding("text");
                    Some(text)
                }
                Err(_) => {
                    encoding("base64");
                    scratch.clear();
                    spillway_core::json::write_base64(scratch, bytes);
                    str::from_utf8(&scratch[1..scratch.len() - 1]).ok()
                }
            },
            Body::Tombstone => {
                encoding("tombstone");
                None
            }
            Body::Omitted => {
                encoding("omitted");
                None
            }
        };
        text::<D>(out, "body", content);
    }
}

#[inline]
fn raw(out: &mut Vec<u8>, text: &str) {
    out.extend_from_slice(text.as_bytes());
}

#[inline]
fn text<D: Dialect>(out: &mut Vec<u8>, name: &str, text: Option<&str>) {
    D::column(out, name);
    match text {
        Some(text) => D::text(out, text),
        None => raw(out, D::NULL),
    }
}

#[inline]
fn word<D: Dialect>(out: &mut Vec<u8>, name: &str, word: &str) {
    D::column(out, name);
    raw(out, D::QUOTE);
    raw(out, word);
    raw(out, D::QUOTE);
}

#[inline]
fn number<D: Dialect>(out: &mut Vec<u8>, name: &str, number: u64) {
    D::column(out, name);
    raw(out, itoa::Buffer::new().format(number));
}

/// RFC 3339 in UTC, with nine digits of the second.
#[inline]
fn time<D: Dialect>(out: &mut Vec<u8>, name: &str, nanoseconds: Option<i64>, last_second: &mut Last<i64>) {
    D::column(out, name);
    let Some(nanoseconds) = nanoseconds else { return raw(out, D::NULL) };
    let second = nanoseconds.div_euclid(NANOSECONDS);
    raw(out, D::QUOTE);
    last_second.spell(out, second, |out| {
        let time = Timestamp::from_second(second).expect("64 bits of nanoseconds are within its range");
        write!(out, "{}.", time.strftime("%Y-%m-%dT%H:%M:%S")).expect("writing to memory cannot fail");
    });
    // A leading 1 keeps the zeros of the fraction.
    raw(out, &itoa::Buffer::new().format(NANOSECONDS + nanoseconds.rem_euclid(NANOSECONDS))[1..]);
    out.push(b'Z');
    raw(out, D::QUOTE);
}
