//! The built-in formats: bodies to bytes, and bytes back to JSON.
//!
//! Encoders go from the JSON text straight to their output, by way of a flat index of its values.

#[cfg(feature = "avro")]
mod avro;
mod codec;
mod converted;
mod csv;
mod fields;
mod input;
mod json;
mod key;
mod message_pack;
mod misfit;
mod numbers;
#[cfg(feature = "protobuf")]
mod protobuf;
mod tape;
#[cfg(test)]
mod tests;
#[cfg(any(feature = "avro", feature = "protobuf"))]
mod typed;
mod xml;
mod yaml;

#[cfg(feature = "avro")]
pub use avro::{AvroSettings, RegistrySettings};
pub use codec::{Format, Probe, Service};
pub use converted::Converted;
pub use csv::{CsvHeader, CsvSettings, LineEnding};
pub use json::json_serializer;
pub use key::{KeyFormat, key_serializer};
pub use message_pack::MessagePackSettings;
#[cfg(feature = "protobuf")]
pub use protobuf::ProtobufSettings;
pub use xml::XmlSettings;
