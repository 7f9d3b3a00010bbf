//! `ProtobufMessage`: the wire form of one message type, from and to Protobuf's JSON mapping.

mod read;
mod schema;
mod well_known;
mod write;

use std::path::PathBuf;
use std::sync::Arc;

use prost_reflect::MessageDescriptor;
use schemars::JsonSchema;
use serde::Deserialize;
use spillway_core::SettingError;

use self::schema::Message;
use self::write::Writer;
use super::codec::{Codec, Format};
use super::fields::Slots;
use super::misfit::Fit;
use super::tape::Value;

/// Writes JSON as a Protobuf message.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase", default)]
pub struct ProtobufSettings {
    /// A `.proto` file. It is compiled without `protoc`.
    pub proto_file: Option<PathBuf>,
    /// Folders to find its imports in, before its own.
    pub import_paths: Vec<PathBuf>,
    /// A `FileDescriptorSet` with its imports, in place of `ProtoFile`.
    pub descriptor_set: Option<PathBuf>,
    /// The message's name, with or without its package. The default is the file's only message.
    pub message: Option<String>,
    /// Leaves out a field that the message lacks, in place of rejecting the item.
    pub ignore_unknown_fields: bool,
    /// Takes the nearest float for a number with more digits than one can keep.
    pub round_floats: bool,
}

impl Format {
    /// Protobuf.
    pub fn protobuf(settings: ProtobufSettings) -> Result<Self, SettingError> {
        let descriptor = schema::load(&settings)?;
        let files = descriptor.parent_pool().encode_to_vec();
        let messages = schema::compile(&descriptor).into();
        let (ignores_unknown, rounds) = (settings.ignore_unknown_fields, settings.round_floats);
        let codec = Protobuf { descriptor, messages, ignores_unknown, rounds, slots: Slots::default() };
        Ok(Self::of("ProtobufMessage", codec).defined_by(files))
    }
}

#[derive(Clone)]
struct Protobuf {
    descriptor: MessageDescriptor,
    /// The item's own comes first.
    messages: Arc<[Message]>,
    ignores_unknown: bool,
    rounds: bool,
    slots: Slots,
}

impl Codec for Protobuf {
    fn encode(&mut self, value: Value, out: &mut Vec<u8>) -> Fit {
        let Self { messages, ignores_unknown, rounds, slots, .. } = self;
        slots.clear();
        Writer { messages, ignores_unknown: *ignores_unknown, rounds: *rounds, slots }.message(0, value, out)
    }

    fn decode(&mut self, bytes: &[u8], out: &mut Vec<u8>) -> Fit {
        read::item(&self.descriptor, self.ignores_unknown, bytes, out)
    }
}
