//! Typed access to the rows of a record batch.

use std::io;

use arrow_array::{
    Array, ArrayAccessor, ArrayRef, BinaryArray, BooleanArray, MapArray, RecordBatch, StringArray,
    TimestampNanosecondArray, UInt32Array, UInt64Array,
};
use spillway_core::Outcome;
use spillway_core::record::Route;

use super::schema::body_kind;
use crate::files::damaged;

/// What a row keeps of an item's body.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Body<'a> {
    /// One JSON value.
    Json(&'a [u8]),
    /// Anything.
    Bytes(&'a [u8]),
    /// The item had no body.
    Tombstone,
    /// The record does not hold it.
    Omitted,
}

/// One delivery. Times are nanoseconds since the Unix epoch.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    /// The session's name.
    pub session: &'a str,
    /// The publisher's name.
    pub publisher: &'a str,
    /// The target's name.
    pub target: &'a str,
    /// The pass over the sources, from 0.
    pub pass: u64,
    /// The source's name.
    pub source: &'a str,
    /// Its position among the publisher's sources, which may name one twice. The first release kept none.
    pub source_position: Option<u32>,
    /// The position in the source, from 0.
    pub index: u64,
    /// Tells apart the items that filters split one item into.
    pub part: u32,
    /// How it ended.
    pub outcome: Outcome,
    /// How often it is known to have been sent.
    pub attempts: u32,
    /// When it was due.
    pub due_ns: Option<i64>,
    /// When the last attempt began.
    pub sent_ns: Option<i64>,
    /// When the outcome was known.
    pub settled_ns: Option<i64>,
    /// Where it went.
    pub destination: &'a str,
    /// What the target gave for it.
    pub receipt: Option<&'a str>,
    /// Why it did not succeed.
    pub error: Option<&'a str>,
    /// After the filters and before the serializer.
    pub body: Body<'a>,
    /// How often the run had been resumed when it settled.
    pub resumes: u32,
    /// Its number on its route, if it did not succeed and a resume would send it again.
    pub resumable_seq: Option<u64>,
    batch: &'a RowBatch,
    position: usize,
}

impl<'a> Row<'a> {
    /// Whether it is a delivery on `route`.
    pub fn is_of(&self, route: &Route) -> bool {
        self.target == route.target && self.publisher == route.publisher && self.session == route.session
    }

    /// The name and value of each metadata field.
    pub fn metadata(&self) -> impl Iterator<Item = (&'a str, &'a [u8])> + use<'a> {
        let RowBatch { metadata, metadata_keys, metadata_values, .. } = self.batch;
        let offsets = metadata.value_offsets();
        let entries = offsets[self.position] as usize..offsets[self.position + 1] as usize;
        entries.map(move |entry| (metadata_keys.value(entry), metadata_values.value(entry)))
    }
}

/// Consecutive rows of a run.
pub struct RowBatch {
    arrow: RecordBatch,
    session: StringArray,
    publisher: StringArray,
    target: StringArray,
    pass: UInt64Array,
    source: StringArray,
    source_position: UInt32Array,
    index: UInt64Array,
    part: UInt32Array,
    outcome: Vec<Outcome>,
    attempts: UInt32Array,
    due: TimestampNanosecondArray,
    sent: TimestampNanosecondArray,
    settled: TimestampNanosecondArray,
    destination: StringArray,
    receipt: StringArray,
    error: StringArray,
    metadata: MapArray,
    metadata_keys: StringArray,
    metadata_values: BinaryArray,
    body_kind: StringArray,
    body: BinaryArray,
    resumes: UInt32Array,
    resumable: BooleanArray,
    seq: UInt64Array,
}

impl RowBatch {
    pub(crate) fn new(arrow: RecordBatch) -> io::Result<Self> {
        let metadata: MapArray = column(&arrow, "metadata")?;
        let outcomes: StringArray = column(&arrow, "outcome")?;
        let outcome = outcomes.iter().map(|name| {
            let known = Outcome::ALL.into_iter().find(|outcome| Some(outcome.name()) == name);
            known.ok_or_else(|| damaged("a row has no valid outcome"))
        });
        Ok(Self {
            session: column(&arrow, "session")?,
            publisher: column(&arrow, "publisher")?,
            target: column(&arrow, "target")?,
            pass: column(&arrow, "pass")?,
            source: column(&arrow, "source")?,
            source_position: column(&arrow, "source_position")?,
            index: column(&arrow, "index")?,
            part: column(&arrow, "part")?,
            outcome: outcome.collect::<io::Result<_>>()?,
            attempts: column(&arrow, "attempts")?,
            due: column(&arrow, "due")?,
            sent: column(&arrow, "sent")?,
            settled: column(&arrow, "settled")?,
            destination: column(&arrow, "destination")?,
            receipt: column(&arrow, "receipt")?,
            error: column(&arrow, "error")?,
            metadata_keys: typed(Some(metadata.keys()), "metadata")?,
            metadata_values: typed(Some(metadata.values()), "metadata")?,
            metadata,
            body_kind: column(&arrow, "body_kind")?,
            body: column(&arrow, "body")?,
            resumes: column(&arrow, "resumes")?,
            resumable: column(&arrow, "resumable")?,
            seq: column(&arrow, "seq")?,
            arrow,
        })
    }

    /// The same rows as columns.
    pub fn arrow(&self) -> &RecordBatch {
        &self.arrow
    }

    /// Every row in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Row<'_>> {
        (0..self.arrow.num_rows()).map(|position| self.row(position))
    }

    pub(crate) fn has_resumable(&self) -> bool {
        self.resumable.true_count() > 0
    }

    /// How many rows are not successes.
    pub(crate) fn unsuccessful(&self) -> u64 {
        self.outcome.iter().filter(|outcome| !outcome.is_success()).count() as u64
    }

    /// The rows that `keeps` is true of.
    pub(crate) fn filter(&self, keeps: impl Fn(&Row) -> bool) -> io::Result<Self> {
        let mask = BooleanArray::new(self.iter().map(|row| keeps(&row)).collect(), None);
        Self::new(arrow_select::filter::filter_record_batch(&self.arrow, &mask).map_err(damaged)?)
    }

    #[inline]
    fn row(&self, position: usize) -> Row<'_> {
        let body = match (optional(&self.body, position), self.body_kind.value(position)) {
            (Some(json), body_kind::JSON) => Body::Json(json),
            (Some(bytes), _) => Body::Bytes(bytes),
            (None, body_kind::TOMBSTONE) => Body::Tombstone,
            (None, _) => Body::Omitted,
        };
        Row {
            session: self.session.value(position),
            publisher: self.publisher.value(position),
            target: self.target.value(position),
            pass: self.pass.value(position),
            source: self.source.value(position),
            source_position: optional(&self.source_position, position),
            index: self.index.value(position),
            part: self.part.value(position),
            outcome: self.outcome[position],
            attempts: self.attempts.value(position),
            due_ns: optional(&self.due, position),
            sent_ns: optional(&self.sent, position),
            settled_ns: optional(&self.settled, position),
            destination: self.destination.value(position),
            receipt: optional(&self.receipt, position),
            error: optional(&self.error, position),
            body,
            resumes: self.resumes.value(position),
            resumable_seq: optional(&self.seq, position),
            batch: self,
            position,
        }
    }
}

fn column<T: Array + Clone + 'static>(batch: &RecordBatch, name: &str) -> io::Result<T> {
    typed(batch.column_by_name(name), name)
}

fn typed<T: Array + Clone + 'static>(array: Option<&ArrayRef>, name: &str) -> io::Result<T> {
    let typed = array.and_then(|array| array.as_any().downcast_ref().cloned());
    typed.ok_or_else(|| damaged(format_args!("the column `{name}` is missing or of the wrong type")))
}

#[inline]
fn optional<A: ArrayAccessor>(array: A, position: usize) -> Option<A::Item> {
    array.is_valid(position).then(|| array.value(position))
}
