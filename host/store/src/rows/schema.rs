//! The columns of a segment. They are a released format: a later release may only add to them.
//!
//! The types are the plainest that fit, with no dictionaries or views, so that any Arrow reader takes them.

use std::sync::{Arc, LazyLock};

use arrow_array::{ArrayRef, BooleanArray, RecordBatch, UInt32Array, UInt64Array};
use arrow_buffer::BooleanBuffer;
use arrow_schema::{ArrowError, DataType, Field, FieldRef, Fields, Schema, SchemaRef, TimeUnit};

/// The values of `body_kind`.
pub(super) mod body_kind {
    pub const JSON: &str = "json";
    pub const BYTES: &str = "bytes";
    pub const TOMBSTONE: &str = "tombstone";
    pub const OMITTED: &str = "omitted";
}

pub(super) const TIME_ZONE: &str = "UTC";

pub(crate) static SCHEMA: LazyLock<SchemaRef> = LazyLock::new(|| {
    let time = || DataType::Timestamp(TimeUnit::Nanosecond, Some(TIME_ZONE.into()));
    let required = |name, data_type| Field::new(name, data_type, false);
    let optional = |name, data_type| Field::new(name, data_type, true);
    Arc::new(Schema::new(vec![
        required("session", DataType::Utf8),
        required("publisher", DataType::Utf8),
        required("target", DataType::Utf8),
        required("pass", DataType::UInt64),
        required("source", DataType::Utf8),
        required("index", DataType::UInt64),
        required("part", DataType::UInt32),
        required("outcome", DataType::Utf8),
        required("attempts", DataType::UInt32),
        optional("due", time()),
        optional("sent", time()),
        optional("settled", time()),
        required("destination", DataType::Utf8),
        optional("receipt", DataType::Utf8),
        optional("error", DataType::Utf8),
        optional("source_position", DataType::UInt32),
        required("resumes", DataType::UInt32),
        required("resumable", DataType::Boolean),
        optional("seq", DataType::UInt64),
        required("metadata", DataType::Map(metadata_entries(), false)),
        required("body_kind", DataType::Utf8),
        optional("body", DataType::Binary),
    ]))
});

/// The columns of [`SCHEMA`] from `batch`, found by name. Those that the first release lacked get defaults.
pub(super) fn conform(batch: RecordBatch) -> Result<RecordBatch, ArrowError> {
    if batch.schema_ref() == &*SCHEMA {
        return Ok(batch);
    }
    let rows = batch.num_rows();
    let column = |field: &FieldRef| -> Result<ArrayRef, ArrowError> {
        Ok(match (batch.column_by_name(field.name()), field.name().as_str()) {
            (Some(column), _) => column.clone(),
            (None, "source_position") => Arc::new(UInt32Array::new_null(rows)),
            (None, "resumes") => Arc::new(UInt32Array::from_value(0, rows)),
            (None, "resumable") => Arc::new(BooleanArray::new(BooleanBuffer::new_unset(rows), None)),
            (None, "seq") => Arc::new(UInt64Array::new_null(rows)),
            (None, name) => return Err(ArrowError::SchemaError(format!("the column `{name}` is missing"))),
        })
    };
    RecordBatch::try_new(SCHEMA.clone(), SCHEMA.fields().iter().map(column).collect::<Result<_, _>>()?)
}

pub(super) fn metadata_entry() -> Fields {
    vec![Field::new("key", DataType::Utf8, false), Field::new("value", DataType::Binary, true)].into()
}

pub(super) fn metadata_entries() -> FieldRef {
    Arc::new(Field::new("entries", DataType::Struct(metadata_entry()), false))
}
