//! Rows as Parquet, with the store's columns and types.

use std::io::{self, Write};
use std::sync::LazyLock;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::{self, Scope, ScopedJoinHandle};

use arrow_array::{BooleanArray, RecordBatch};
use arrow_select::filter::filter_record_batch;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{
    ArrowColumnChunk, ArrowColumnWriter, ArrowLeafColumn, ArrowRowGroupWriterFactory, compute_leaves,
};
use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::errors::{ParquetError, Result};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;

use super::{Selection, Tally, workers};
use crate::rows::SCHEMA;
use crate::{RowBatch, Rows};

/// A row group waits in memory, compressed, until it holds this much before compression.
const GROUP_BYTES: usize = 32 << 20;
const ZSTD_LEVEL: i32 = -1;
/// They stay the same or rise steadily.
const NUMBERS: [&str; 7] = ["pass", "index", "part", "attempts", "due", "sent", "settled"];
/// What only a resume needs.
const BOOKKEEPING: [&str; 4] = ["source_position", "resumes", "resumable", "seq"];

/// The positions of the exported columns among the store's.
static COLUMNS: LazyLock<Vec<usize>> = LazyLock::new(|| {
    let is_exported = |&position: &usize| !BOOKKEEPING.contains(&SCHEMA.field(position).name().as_str());
    (0..SCHEMA.fields().len()).filter(is_exported).collect()
});

pub(super) fn write(rows: Rows, selection: &Selection, out: &mut (dyn Write + Send)) -> io::Result<Tally> {
    let start = || {
        ArrowWriter::try_new(out, SCHEMA.project(&COLUMNS)?.into(), Some(properties()?))?
            .into_serialized_writer()
    };
    let (mut file, factory) = start().map_err(to_io)?;
    let mut total = Tally::default();
    let read = thread::scope(|scope| {
        let mut open: Option<Group> = None;
        let read = workers::in_order(
            rows,
            |batch| select(&batch, selection),
            |(batch, tally)| {
                total += tally;
                if batch.num_rows() == 0 {
                    return Ok(());
                }
                let mut add = || {
                    let mut group = match open.take() {
                        Some(group) => group,
                        None => Group::start(scope, &factory, file.flushed_row_groups().len())?,
                    };
                    group.push(&batch)?;
                    if group.bytes >= GROUP_BYTES {
                        return group.finish(&mut file);
                    }
                    open = Some(group);
                    Ok(())
                };
                add().map_err(to_io)
            },
        );
        read.and(open.map_or(Ok(()), |group| group.finish(&mut file)).map_err(to_io))
    });
    read.and(file.close().map_err(to_io)).map(|_| total)
}

fn properties() -> Result<WriterProperties> {
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::try_new(ZSTD_LEVEL)?))
        // An index of pages would stay in memory until the end of the file.
        .set_offset_index_disabled(true)
        .set_statistics_enabled(EnabledStatistics::None)
        .set_column_statistics_enabled("outcome".into(), EnabledStatistics::Chunk)
        .set_column_dictionary_enabled("receipt".into(), false)
        .set_column_dictionary_enabled("body".into(), false);
    for name in NUMBERS {
        properties = properties
            .set_column_dictionary_enabled(name.into(), false)
            .set_column_encoding(name.into(), Encoding::DELTA_BINARY_PACKED)
            .set_column_statistics_enabled(name.into(), EnabledStatistics::Chunk);
    }
    Ok(properties.build())
}

fn select(batch: &RowBatch, selection: &Selection) -> io::Result<(RecordBatch, Tally)> {
    let mut tally = Tally::default();
    let kept: Vec<_> = batch.iter().map(|row| selection.admits(&row, &mut tally)).collect();
    let selected =
        batch.arrow().project(&COLUMNS).and_then(|all| filter_record_batch(&all, &BooleanArray::from(kept)));
    Ok((selected.map_err(io::Error::other)?, tally))
}

/// A row group being encoded. The last column, `body`, costs as much as all the others, so it has its own thread.
struct Group<'scope> {
    others: Vec<ArrowColumnWriter>,
    bodies: SyncSender<ArrowLeafColumn>,
    encoded_bodies: ScopedJoinHandle<'scope, Result<ArrowColumnChunk>>,
    bytes: usize,
}

impl<'scope> Group<'scope> {
    fn start(
        scope: &'scope Scope<'scope, '_>,
        factory: &ArrowRowGroupWriterFactory,
        number: usize,
    ) -> Result<Self> {
        let mut others = factory.create_column_writers(number)?;
        let mut writer = others.pop().expect("the schema has columns");
        let (bodies, queue) = sync_channel(2);
        let encoded_bodies = scope.spawn(move || {
            queue.into_iter().try_for_each(|leaf| writer.write(&leaf))?;
            writer.close()
        });
        Ok(Self { others, bodies, encoded_bodies, bytes: 0 })
    }

    fn push(&mut self, batch: &RecordBatch) -> Result<()> {
        let mut leaves = Vec::new();
        for (field, column) in batch.schema_ref().fields().iter().zip(batch.columns()) {
            leaves.extend(compute_leaves(field, column)?);
            self.bytes += column.to_data().get_slice_memory_size()?;
        }
        // If the thread has failed, `finish` says why.
        let _ = self.bodies.send(leaves.pop().expect("the schema has columns"));
        self.others.iter_mut().zip(leaves).try_for_each(|(writer, leaf)| writer.write(&leaf))
    }

    fn finish(self, file: &mut SerializedFileWriter<impl Write + Send>) -> Result<()> {
        drop(self.bodies);
        let mut group = file.next_row_group()?;
        for writer in self.others {
            writer.close()?.append_to_row_group(&mut group)?;
        }
        let bodies = self.encoded_bodies.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        bodies?.append_to_row_group(&mut group)?;
        group.close().map(drop)
    }
}

/// Keeps the kind of an error in writing, such as a closed pipe.
fn to_io(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(cause) => cause.downcast().map_or_else(io::Error::other, |error| *error),
        error => io::Error::other(error),
    }
}
