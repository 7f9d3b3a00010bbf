//! Deliveries to record batches.

use std::iter::repeat_n;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::types::{BinaryType, UInt32Type, UInt64Type};
use arrow_array::{Array, BooleanArray, MapArray, RecordBatch, StructArray};
use arrow_buffer::BooleanBuffer;
use arrow_schema::ArrowError;
use spillway_core::record::{Route, Settled};
use spillway_core::{Batch, BodyKind, Column, ItemId, Outcome};

use super::columns::{Numbers, Offsets, Strings, numbers};
use super::schema::{self, SCHEMA, body_kind};
use crate::causes::NEVER_SETTLED;

/// The number of the first of `settled`, if a resume sends them again.
pub(crate) fn resumable_seq(settled: &Settled) -> Option<u64> {
    let has_failed = !settled.outcome.is_success() && settled.outcome != Outcome::Filtered;
    settled.first_seq.filter(|_| settled.resumable && has_failed)
}

/// Gathers rows for the next record batch.
#[derive(Default)]
pub(crate) struct RowBuilder {
    session: Strings,
    publisher: Strings,
    target: Strings,
    pass: Vec<u64>,
    source: Strings,
    source_position: Vec<u32>,
    index: Vec<u64>,
    part: Vec<u32>,
    outcome: Strings,
    attempts: Vec<u32>,
    due: Numbers,
    sent: Numbers,
    settled: Numbers,
    destination: Strings,
    receipt: Strings,
    error: Strings,
    metadata: Offsets,
    metadata_keys: Strings,
    metadata_values: Strings,
    body_kind: Strings,
    body: Strings,
    seq: Numbers,
}

impl RowBuilder {
    pub fn len(&self) -> usize {
        self.index.len()
    }

    /// Adds the deliveries in `range` of `settled`, with the fields that `route` keeps.
    pub fn push(&mut self, route: &Route, settled: &Settled, range: Range<usize>) {
        let (count, keep) = (range.len(), route.data_filter);
        self.push_identity(route, &settled.items.ids[range.clone()]);
        self.push_outcome(settled.outcome, settled.attempts, settled.error.as_deref(), count);

        match &settled.due_ns {
            Some(due) if keep.timestamp => self.due.extend(due[range.clone()].iter().copied()),
            _ => self.due.repeat(None, count),
        }
        self.sent.repeat(settled.sent_ns.filter(|_| keep.timestamp), count);
        self.settled.repeat(keep.timestamp.then_some(settled.settled_ns), count);

        let slice = |column: &Option<Column>| column.as_ref().map(|column| column.slice(range.clone()));
        self.destination.append_text(slice(&settled.destinations).as_ref(), Some(&route.destination), count);
        self.receipt.append_text(slice(&settled.receipts).as_ref(), None, count);

        match resumable_seq(settled) {
            Some(first) => self.seq.extend(range.clone().map(|position| first + position as u64)),
            None => self.seq.repeat(None, count),
        }

        let content = settled.has_content.then(|| settled.items.batch.slice(range));
        self.push_metadata(content.as_ref().filter(|_| keep.meta_data).map_or(&[], Batch::metadata), count);
        self.push_bodies(content.as_ref().filter(|_| keep.body), count);
    }

    /// Adds deliveries of which only the admission is known, numbered from `seq`.
    pub fn push_unsettled(&mut self, route: &Route, seq: u64, ids: &[ItemId]) {
        let count = ids.len();
        self.push_identity(route, ids);
        self.push_outcome(Outcome::Unknown, 0, Some(NEVER_SETTLED), count);
        [&mut self.due, &mut self.sent, &mut self.settled]
            .into_iter()
            .for_each(|time| time.repeat(None, count));
        self.destination.repeat(&route.destination, count);
        self.receipt.repeat_or_null(None, count);
        self.push_metadata(&[], count);
        self.push_bodies(None, count);
        self.seq.extend((seq..).take(count));
    }

    fn push_identity(&mut self, route: &Route, ids: &[ItemId]) {
        self.session.repeat(&route.session, ids.len());
        self.publisher.repeat(&route.publisher, ids.len());
        self.target.repeat(&route.target, ids.len());
        self.pass.extend(ids.iter().map(|id| id.pass));
        for run in ids.chunk_by(|a, b| a.source == b.source) {
            self.source.repeat(route.sources.get(run[0].source as usize).map_or("", |name| name), run.len());
        }
        self.source_position.extend(ids.iter().map(|id| id.source));
        self.index.extend(ids.iter().map(|id| id.index));
        self.part.extend(ids.iter().map(|id| id.part));
    }

    fn push_outcome(&mut self, outcome: Outcome, attempts: u32, error: Option<&str>, count: usize) {
        self.outcome.repeat(outcome.name(), count);
        self.attempts.extend(repeat_n(attempts, count));
        self.error.repeat_or_null(error, count);
    }

    fn push_metadata(&mut self, fields: &[(Arc<str>, Column)], count: usize) {
        if fields.is_empty() {
            return self.metadata.extend(repeat_n(self.metadata_keys.len(), count));
        }
        self.metadata.extend((0..count).map(|position| {
            for (name, values) in fields {
                if let Some(value) = values.get(position) {
                    self.metadata_keys.push(name.as_bytes());
                    self.metadata_values.push(value);
                }
            }
            self.metadata_keys.len()
        }));
    }

    fn push_bodies(&mut self, batch: Option<&Batch>, count: usize) {
        let Some(batch) = batch else {
            self.body_kind.repeat(body_kind::OMITTED, count);
            return self.body.repeat_or_null(None, count);
        };
        let kind = match batch.kind() {
            BodyKind::Json => body_kind::JSON,
            BodyKind::Bytes => body_kind::BYTES,
        };
        match batch.bodies().present() {
            None => self.body_kind.repeat(kind, count),
            Some(present) => present.chunk_by(bool::eq).for_each(|run| {
                self.body_kind.repeat(if run[0] { kind } else { body_kind::TOMBSTONE }, run.len());
            }),
        }
        self.body.append(batch.bodies());
    }

    /// The rows so far, as of a run that was resumed `resumes` times. The builder starts again empty.
    pub fn finish(&mut self, resumes: u32) -> Result<RecordBatch, ArrowError> {
        let (count, seq) = (self.len(), self.seq.finish());
        let resumable =
            seq.nulls().map_or_else(|| BooleanBuffer::new_set(count), |nulls| nulls.inner().clone());
        let offsets = self.metadata.finish(self.metadata_keys.len())?;
        let entries =
            vec![self.metadata_keys.finish_text()?, self.metadata_values.finish_as::<BinaryType>()?];
        let entries = StructArray::try_new(schema::metadata_entry(), entries, None)?;
        let metadata = MapArray::try_new(schema::metadata_entries(), offsets, entries, None, false)?;
        let columns = vec![
            self.session.finish_text()?,
            self.publisher.finish_text()?,
            self.target.finish_text()?,
            numbers::<UInt64Type>(&mut self.pass),
            self.source.finish_text()?,
            numbers::<UInt64Type>(&mut self.index),
            numbers::<UInt32Type>(&mut self.part),
            self.outcome.finish_text()?,
            numbers::<UInt32Type>(&mut self.attempts),
            self.due.finish_times(),
            self.sent.finish_times(),
            self.settled.finish_times(),
            self.destination.finish_text()?,
            self.receipt.finish_text()?,
            self.error.finish_text()?,
            numbers::<UInt32Type>(&mut self.source_position),
            numbers::<UInt32Type>(&mut vec![resumes; count]),
            Arc::new(BooleanArray::new(resumable, None)),
            seq,
            Arc::new(metadata),
            self.body_kind.finish_text()?,
            self.body.finish_as::<BinaryType>()?,
        ];
        RecordBatch::try_new(SCHEMA.clone(), columns)
    }
}
