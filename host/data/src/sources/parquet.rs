//! The `FromParquet` generator.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_json::WriterBuilder;
use arrow_json::writer::LineDelimited;
use arrow_schema::{DataType, FieldRef, Schema};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
};
use schemars::JsonSchema;
use serde::Deserialize;
use spillway_core::stage::{Extent, Reader, Repeats, Setup, Source};
use spillway_core::{BodyKind, Error, MAX_ITEM_BYTES, Result, SettingError, text};

use super::location::{Input, Location};
use super::page::{Fill, PageBuilder};
use super::unpack::unreadable;

const BATCH_BYTES: i64 = 256 << 10;
/// A dictionary hides how large rows are, so this bounds a batch as well.
const MAX_BATCH_ROWS: i64 = 256;

/// Makes a JSON object from each row.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct ParquetSettings {
    /// A file, a glob, or a folder of `*.parquet` files.
    pub path: String,
    /// Reads only these columns. They keep the file's order.
    #[serde(default)]
    pub columns: Vec<String>,
}

/// A source of the rows of Parquet files.
#[derive(Clone)]
pub struct Parquet {
    location: Location,
    columns: Vec<String>,
}

impl Parquet {
    /// The files need not exist yet: they are listed each time the source is opened.
    pub fn new(settings: ParquetSettings) -> Result<Self, SettingError> {
        Ok(Self { location: Location::new(settings.path, &["*.parquet"])?, columns: settings.columns })
    }

    /// The files that it would read now.
    pub fn files(&self) -> Result<Vec<PathBuf>> {
        self.location.files()
    }

    /// Checks that the first file is there, and has the columns.
    pub fn check_first_file(&self) -> Result<()> {
        self.location.inputs()?.first().map_or(Ok(()), |input| self.batches(input).map(drop))
    }

    fn batches(&self, input: &Input) -> Result<ParquetRecordBatchReader> {
        let failed = |error: &dyn std::fmt::Display| unreadable(input, error);
        let file = match input {
            Input::File(path) if !input.is_stream() => File::open(path).map_err(|error| failed(&error))?,
            _ => return Err(failed(&"Parquet is read from its end, so it cannot come through a pipe")),
        };
        let plain = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
        let found = ArrowReaderMetadata::load(&file, plain).map_err(|error| failed(&error))?;
        let (metadata, fields) = (found.metadata().clone(), found.schema().fields());
        let position = |name: &String| {
            fields.find(name).map(|(position, _)| position).ok_or_else(|| {
                let help = text::suggest(name, fields.iter().map(|field| field.name().as_str()));
                failed(&format_args!("it has no column `{name}`; {}", text::printable(&help, 400)))
            })
        };
        let chosen = match self.columns.iter().map(position).collect::<Result<Vec<_>>>()? {
            none if none.is_empty() => ProjectionMask::all(),
            positions => ProjectionMask::roots(found.parquet_schema(), positions),
        };
        let row_bytes =
            metadata.row_groups().iter().map(|rows| rows.total_byte_size() / rows.num_rows().max(1));
        let rows = (BATCH_BYTES / row_bytes.fold(1, i64::max)).clamp(1, MAX_BATCH_ROWS);
        let schema = Arc::new(Schema::new(fields.iter().map(with_offsets).collect::<Vec<_>>()));
        let typed = ArrowReaderMetadata::try_new(metadata, ArrowReaderOptions::new().with_schema(schema));
        ParquetRecordBatchReaderBuilder::new_with_metadata(file, typed.map_err(|error| failed(&error))?)
            .with_projection(chosen)
            .with_batch_size(rows as usize)
            .build()
            .map_err(|error| failed(&error))
    }
}

/// Parquet's instants are all in UTC, which Arrow can print by its offset but not by its name.
fn with_offsets(field: &FieldRef) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::Timestamp(unit, Some(_)) => DataType::Timestamp(*unit, Some("+00:00".into())),
        DataType::List(element) => DataType::List(with_offsets(element)),
        DataType::Map(entries, is_sorted) => DataType::Map(with_offsets(entries), *is_sorted),
        DataType::Struct(members) => DataType::Struct(members.iter().map(with_offsets).collect()),
        _ => return field.clone(),
    };
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}

impl Source for Parquet {
    fn open(&self, _setup: &Setup) -> Result<Box<dyn Reader>> {
        let inputs = self.location.inputs()?.into_iter();
        Ok(Rows { source: self.clone(), inputs, current: None, lines: Vec::new(), start: 0 }.into_reader())
    }

    fn extent(&self) -> Extent {
        let rows = |input: &Input| {
            let file = File::open(input.path().filter(|_| !input.is_stream())?).ok()?;
            let found = ArrowReaderMetadata::load(&file, ArrowReaderOptions::new()).ok()?;
            u64::try_from(found.metadata().file_metadata().num_rows()).ok()
        };
        Extent::of(self.location.inputs().ok().and_then(|inputs| inputs.iter().map(rows).sum()), &[])
    }

    fn repeats(&self) -> Result<Repeats> {
        self.location.repeats()
    }

    fn reads_file(&self, path: &Path) -> bool {
        self.location.covers(path)
    }
}

struct Rows {
    source: Parquet,
    inputs: std::vec::IntoIter<Input>,
    current: Option<(Input, ParquetRecordBatchReader)>,
    /// A batch as JSON Lines, and where its next row starts.
    lines: Vec<u8>,
    start: usize,
}

impl Fill for Rows {
    fn fill(&mut self, page: &mut PageBuilder) -> Result<bool> {
        while page.has_room() {
            let rest = &self.lines[self.start..];
            if let Some(len) = memchr::memchr(b'\n', rest) {
                match len > MAX_ITEM_BYTES {
                    true => page.reject(format_args!("the row is over {} MiB", MAX_ITEM_BYTES >> 20), None),
                    false => page.push(Some((BodyKind::Json, &rest[..len]))),
                }
                self.start += len + 1;
                continue;
            }
            let Some((input, batches)) = &mut self.current else {
                let Some(input) = self.inputs.next() else { return Ok(true) };
                self.current = Some((input.clone(), self.source.batches(&input)?));
                continue;
            };
            let Some(batch) = batches.next() else {
                self.current = None;
                continue;
            };
            self.lines.clear();
            self.start = 0;
            let mut writer =
                WriterBuilder::new().with_explicit_nulls(true).build::<_, LineDelimited>(&mut self.lines);
            batch
                .and_then(|batch| writer.write(&batch))
                .map_err(|error| unreadable(&input, Error::new(error)))?;
        }
        Ok(false)
    }
}
