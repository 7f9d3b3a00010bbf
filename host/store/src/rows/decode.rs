//! One file of rows to record batches.
//!
//! Arrow's own stream reader believes the lengths that it reads, so one bad byte could have it ask for all
//! memory. This one checks them first.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufReader, Read, Take};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_buffer::{Buffer, MutableBuffer};
use arrow_ipc::reader::read_record_batch;
use arrow_ipc::{convert, root_as_message};
use arrow_schema::SchemaRef;

use super::encode::UNCOMPRESSED;
use super::{RowBatch, schema};
use crate::files::damaged;

/// The most that zstd can make of one byte: a block of 128 kB takes at least four.
const MAX_INFLATION: u64 = 32 << 10;

type Decoded<T> = Result<T, Box<dyn std::error::Error>>;

pub(crate) struct Decoder {
    path: PathBuf,
    input: Take<BufReader<File>>,
    schema: Option<SchemaRef>,
}

impl Decoder {
    /// Reads no further than `valid_bytes`.
    pub fn open(path: &Path, valid_bytes: u64) -> io::Result<Self> {
        let file = File::open(path)?;
        let bytes = file.metadata()?.len().min(valid_bytes);
        Ok(Self { path: path.to_owned(), input: BufReader::new(file).take(bytes), schema: None })
    }

    pub fn next_batch(&mut self) -> io::Result<Option<RowBatch>> {
        let batch =
            self.decode().map_err(|error| damaged(format_args!("{}: {error}", self.path.display())))?;
        batch.map(RowBatch::new).transpose()
    }

    fn decode(&mut self) -> Decoded<Option<RecordBatch>> {
        while self.input.limit() > 0 {
            let header = match *self.read(8)? {
                [0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0] => break,
                [0xff, 0xff, 0xff, 0xff, a, b, c, d] => self.read(u32::from_le_bytes([a, b, c, d]).into())?,
                _ => return Err("a message does not start where it should".into()),
            };
            let message = root_as_message(&header).map_err(|_| "a message cannot be read")?;
            let body = self.read(message.bodyLength().try_into()?)?;
            let Some(schema) = self.schema.clone() else {
                let schema = message.header_as_schema().ok_or("it does not start with its columns")?;
                self.schema = Some(Arc::new(convert::try_fb_to_schema(schema)?));
                continue;
            };
            let batch = message.header_as_record_batch().ok_or("a message holds no rows")?;
            check_sizes(batch, &body)?;
            let batch = read_record_batch(&body, batch, schema, &HashMap::new(), None, &message.version())?;
            return Ok(Some(schema::conform(batch)?));
        }
        Ok(None)
    }

    fn read(&mut self, bytes: u64) -> Decoded<Buffer> {
        if bytes > self.input.limit() {
            return Err("it ends in the middle of a message".into());
        }
        let mut buffer = MutableBuffer::from_len_zeroed(bytes.try_into()?);
        self.input.read_exact(&mut buffer)?;
        Ok(buffer.into())
    }
}

/// A compressed buffer states its size twice, for Arrow and for zstd.
fn check_sizes(batch: arrow_ipc::RecordBatch, body: &[u8]) -> Decoded<()> {
    for buffer in batch.buffers().into_iter().flatten() {
        let (start, len) = (usize::try_from(buffer.offset())?, usize::try_from(buffer.length())?);
        let stored = body.get(start..).and_then(|rest| rest.get(..len)).ok_or("a column is out of bounds")?;
        if let Some((size, frame)) = stored.split_first_chunk()
            && i64::from_le_bytes(*size) != UNCOMPRESSED
        {
            let size = u64::from_le_bytes(*size);
            let agrees = zstd::zstd_safe::get_frame_content_size(frame).is_ok_and(|own| own == Some(size));
            if !agrees || size > frame.len() as u64 * MAX_INFLATION {
                return Err("a column is not of its stated size".into());
            }
        }
    }
    Ok(())
}
