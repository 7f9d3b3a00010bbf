//! The `FromJsonLines` generator.

mod lines;
mod reader;

use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use spillway_core::stage::{Reader, Repeats, Setup, Source};
use spillway_core::{Result, SettingError};

use self::reader::JsonLinesReader;
use crate::sources::location::{Input, Location};
use crate::sources::page::Fill;

const FILES_OF_A_FOLDER: &[&str] = &["*.jsonl", "*.jsonl.gz", "*.jsonl.zst"];

/// Reads one JSON value from each line.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct JsonLinesSettings {
    /// A file, a glob, a folder of `*.jsonl` files, or `-` for standard input. It may be compressed.
    pub path: String,
}

/// A source that reads JSON Lines, and unwraps the dead letters among them.
#[derive(Debug, Clone)]
pub struct JsonLines {
    location: Location,
}

impl JsonLines {
    /// The files need not exist yet: they are listed each time the source is opened.
    pub fn new(settings: JsonLinesSettings) -> Result<Self, SettingError> {
        Ok(Self { location: Location::new(settings.path, FILES_OF_A_FOLDER)? })
    }

    /// Whether it can be read only once, like standard input or a pipe.
    pub fn is_stream(&self) -> bool {
        self.location.inputs().is_ok_and(|inputs| inputs.iter().any(Input::is_stream))
    }

    /// Checks that there is something to read now.
    pub fn check_exists(&self) -> Result<(), SettingError> {
        self.location.inputs().map(drop).map_err(|error| SettingError::new(error).under("Path"))
    }
}

impl Source for JsonLines {
    fn open(&self, _setup: &Setup) -> Result<Box<dyn Reader>> {
        Ok(JsonLinesReader::new(self.location.inputs()?).into_reader())
    }

    fn repeats(&self) -> Result<Repeats> {
        self.location.repeats()
    }

    fn reads_file(&self, path: &Path) -> bool {
        self.location.covers(path)
    }
}
