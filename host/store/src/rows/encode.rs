//! Record batches to the messages of an Arrow IPC stream.

use std::io;

use arrow_array::RecordBatch;
use arrow_ipc::writer::{IpcWriteOptions, StreamWriter};
use arrow_ipc::{CompressionType, MetadataVersion};
use arrow_schema::ArrowError;

use super::SCHEMA;

/// The strongest level that keeps the record of a 187-byte item within half a microsecond.
const ZSTD_LEVEL: i32 = -8;
/// The least that Arrow allows. A slow run writes many small batches, where padding counts.
const ALIGNMENT: usize = 8;

/// A stream is [`Self::start`], any batches, and [`Self::END`]. One encoder serves any number of streams.
pub(crate) struct Encoder {
    start: Vec<u8>,
    writer: StreamWriter<Vec<u8>>,
}

impl Encoder {
    pub const END: &[u8] = &[0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0];

    pub fn new() -> io::Result<Self> {
        let writer = || -> Result<_, ArrowError> {
            let options = IpcWriteOptions::try_new(ALIGNMENT, false, MetadataVersion::V5)?
                .try_with_compression(Some(CompressionType::ZSTD))?
                .try_with_compression_level(Some(ZSTD_LEVEL))?;
            StreamWriter::try_new_with_options(Vec::new(), &SCHEMA, options)
        };
        let mut writer = writer().map_err(io::Error::other)?;
        Ok(Self { start: std::mem::take(writer.get_mut()), writer })
    }

    pub fn start(&self) -> &[u8] {
        &self.start
    }

    pub fn encode(&mut self, batch: &RecordBatch) -> io::Result<&[u8]> {
        self.writer.get_mut().clear();
        self.writer.write(batch).map_err(io::Error::other)?;
        Ok(self.writer.get_ref())
    }
}
