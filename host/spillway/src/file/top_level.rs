//! The keys at the top of a session file.

use schemars::JsonSchema;
use serde::Deserialize;
use spillway_sandbox::PluginSettings;

use super::session::SessionKeys;
use super::sources::SourceKeys;
use super::storages::StorageEntry;
use crate::schema::shapes::{Apart, Ignored};

/// What Spillway is to publish. Any other key at this level is free, to hold anchors and variables.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
#[schemars(title = "Spillway session file")]
pub(crate) struct FileEntry {
    /// WebAssembly components, each under a name that is then used like a built-in one.
    _plugins: Apart<Vec<PluginSettings>>,
    /// Where items come from.
    _data_sources: Apart<Vec<SourceKeys>>,
    /// The work: groups of publishers.
    _sessions: Apart<Vec<SessionKeys>>,
    /// Where `spillway act` writes QaaS's session data.
    _storages: Apart<Vec<StorageEntry>>,
    /// QaaS's notes on the file. They have no effect.
    _meta_data: Apart<Ignored>,
}
