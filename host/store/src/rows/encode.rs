//! Record batches to the messages of an Arrow IPC stream.
//!
//! Arrow's own writer copies each compressed buffer three times, and writes a bitmap for columns with no nulls.

use std::io::{self, Cursor};

use arrow_array::cast::AsArray;
use arrow_array::{Array, RecordBatch};
use arrow_ipc as ipc;
use arrow_ipc::writer::{IpcWriteOptions, StreamWriter};
use flatbuffers::FlatBufferBuilder;
use zstd::bulk::Compressor;
use zstd::zstd_safe::{self, CParameter};

use super::SCHEMA;

/// The strongest level that keeps the record of a 187-byte item within half a microsecond.
const ZSTD_LEVEL: i32 = -12;
/// Neighbouring items are alike, so a small table finds as much, and is quicker to clear for each buffer.
const ZSTD_HASH_LOG: u32 = 10;
/// A shorter buffer does not pay for its zstd frame.
const MIN_COMPRESSED_BYTES: usize = 32;
/// The least that Arrow allows. A slow run writes many small batches, where padding counts.
const ALIGNMENT: usize = 8;
const VERSION: ipc::MetadataVersion = ipc::MetadataVersion::V5;
/// The header is made last and goes first, so the body is built after this much room for it.
const HEADER_ROOM: usize = 4096;
/// Memory that one huge item took is given back.
const MAX_KEPT_BYTES: usize = 8 << 20;
const MESSAGE_START: [u8; 4] = [0xff; 4];
/// In place of a buffer's size.
pub(super) const UNCOMPRESSED: i64 = -1;

/// A stream is [`Self::start`], any batches, and [`Self::END`]. One encoder serves any number of streams.
pub(crate) struct Encoder {
    start: Vec<u8>,
    zstd: Compressor<'static>,
    header: FlatBufferBuilder<'static>,
    nodes: Vec<ipc::FieldNode>,
    buffers: Vec<ipc::Buffer>,
    message: Vec<u8>,
}

impl Encoder {
    pub const END: &[u8] = &[0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0];

    pub fn new() -> io::Result<Self> {
        let options = IpcWriteOptions::try_new(ALIGNMENT, false, VERSION);
        let writer =
            options.and_then(|options| StreamWriter::try_new_with_options(Vec::new(), &SCHEMA, options));
        let start = std::mem::take(writer.map_err(io::Error::other)?.get_mut());
        let mut zstd = Compressor::new(ZSTD_LEVEL)?;
        zstd.set_parameter(CParameter::HashLog(ZSTD_HASH_LOG))?;
        let (header, nodes, buffers, message) = Default::default();
        Ok(Self { start, zstd, header, nodes, buffers, message })
    }

    pub fn start(&self) -> &[u8] {
        &self.start
    }

    /// `batch` has the columns of [`SCHEMA`].
    pub fn encode(&mut self, batch: &RecordBatch) -> io::Result<&[u8]> {
        self.message.resize(HEADER_ROOM, 0);
        self.message.shrink_to(MAX_KEPT_BYTES);
        self.nodes.clear();
        self.buffers.clear();
        batch.columns().iter().try_for_each(|column| self.push_column(column))?;

        self.make_header(batch.num_rows());
        let header = self.header.finished_data();
        let padded = header.len().next_multiple_of(ALIGNMENT);
        let prefix = [MESSAGE_START, (padded as u32).to_le_bytes()].concat();
        let start = HEADER_ROOM - padded - prefix.len();
        let room = &mut self.message[start..HEADER_ROOM];
        room.fill(0);
        room[..prefix.len()].copy_from_slice(&prefix);
        room[prefix.len()..][..header.len()].copy_from_slice(header);
        Ok(&self.message[start..])
    }

    fn push_column(&mut self, column: &dyn Array) -> io::Result<()> {
        self.nodes.push(ipc::FieldNode::new(column.len() as i64, column.null_count() as i64));
        let bitmap =
            column.nulls().filter(|nulls| nulls.null_count() > 0).map(|nulls| nulls.inner().sliced());
        self.push_buffer(bitmap.as_deref().unwrap_or_default())?;
        if let Some(flags) = column.as_boolean_opt() {
            return self.push_buffer(&flags.values().sliced());
        }
        let data = column.to_data();
        match data.buffers() {
            // Offsets that keep rising have no repeats for zstd to find.
            [offsets, values] if bitmap.is_none() && values.len() >= column.len() => {
                self.push_buffer_as(offsets, false)?;
                self.push_buffer(values)?;
            }
            buffers => buffers.iter().try_for_each(|buffer| self.push_buffer(buffer))?,
        }
        data.child_data()
            .iter()
            .try_for_each(|child| self.push_column(&arrow_array::make_array(child.clone())))
    }

    fn push_buffer(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.push_buffer_as(bytes, bytes.len() >= MIN_COMPRESSED_BYTES)
    }

    fn push_buffer_as(&mut self, bytes: &[u8], tries_zstd: bool) -> io::Result<()> {
        let start = self.message.len();
        if tries_zstd {
            self.message.extend((bytes.len() as i64).to_le_bytes());
            self.message.reserve(zstd_safe::compress_bound(bytes.len()));
            let mut rest = Cursor::new(&mut self.message);
            rest.set_position(rest.get_ref().len() as u64);
            if self.zstd.compress_to_buffer(bytes, &mut rest)? >= bytes.len() {
                self.message.truncate(start);
            }
        }
        if self.message.len() == start && !bytes.is_empty() {
            self.message.extend(UNCOMPRESSED.to_le_bytes());
            self.message.extend_from_slice(bytes);
        }
        self.buffers
            .push(ipc::Buffer::new((start - HEADER_ROOM) as i64, (self.message.len() - start) as i64));
        self.message.resize(self.message.len().next_multiple_of(ALIGNMENT), 0);
        Ok(())
    }

    fn make_header(&mut self, rows: usize) {
        let header = &mut self.header;
        header.reset();
        let (codec, method) = (ipc::CompressionType::ZSTD, ipc::BodyCompressionMethod::BUFFER);
        let batch = ipc::RecordBatchArgs {
            length: rows as i64,
            nodes: Some(header.create_vector(&self.nodes)),
            buffers: Some(header.create_vector(&self.buffers)),
            compression: Some(ipc::BodyCompression::create(
                header,
                &ipc::BodyCompressionArgs { codec, method },
            )),
            variadicBufferCounts: None,
        };
        let message = ipc::MessageArgs {
            version: VERSION,
            header_type: ipc::MessageHeader::RecordBatch,
            header: Some(ipc::RecordBatch::create(header, &batch).as_union_value()),
            bodyLength: (self.message.len() - HEADER_ROOM) as i64,
            custom_metadata: None,
        };
        let message = ipc::Message::create(header, &message);
        header.finish(message, None);
    }
}
