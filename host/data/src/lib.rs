//! Spillway's built-in generators, filters and serializers.

pub mod changes;
mod dead_letters;
pub mod filters;
mod json_lines;
mod metadata;
pub mod serializers;
pub mod sources;
mod spool;
mod template_source;
#[cfg(test)]
mod tests;

pub use dead_letters::{DeadLetterFolder, DeadLetterTrust};
pub use json_lines::{JsonLines, JsonLinesSettings};
pub use metadata::{MetaData, metadata_filter};
pub use serializers::json_serializer;
pub use spool::Spool;
pub use template_source::{ForEach, TemplateSettings, TemplateSource};
