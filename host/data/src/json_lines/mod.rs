//! The `FromJsonLines` generator.

mod lines;
mod reader;

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use spillway_core::stage::{Extent, Reader, Repeats, Setup, Source};
use spillway_core::{Result, SettingError};

use self::reader::JsonLinesReader;
pub(crate) use self::reader::other_format;
use crate::DeadLetterTrust;
use crate::sources::estimate::lines_in;
use crate::sources::location::{Input, Location};
use crate::sources::page::Fill;

const FILES_OF_A_FOLDER: &[&str] = &["*.jsonl", "*.jsonl.gz", "*.jsonl.zst"];

/// Reads one JSON value from each line.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct JsonLinesSettings {
    /// A file, a glob, a folder of `*.jsonl` files, or `-` for standard input. It may be compressed.
    pub path: String,
    /// Which dead letters among the lines may say where their items go.
    #[serde(default)]
    pub dead_letters: DeadLetterTrust,
}

/// A source that reads JSON Lines, and unwraps the dead letters among them.
#[derive(Debug, Clone)]
pub struct JsonLines {
    location: Location,
    letters: DeadLetterTrust,
}

impl JsonLines {
    /// The files need not exist yet: they are listed each time the source is opened.
    pub fn new(settings: JsonLinesSettings) -> Result<Self, SettingError> {
        Ok(Self {
            location: Location::new(settings.path, FILES_OF_A_FOLDER)?,
            letters: settings.dead_letters,
        })
    }

    /// Whether it can be read only once, like standard input or a pipe.
    pub fn is_stream(&self) -> bool {
        self.location.inputs().is_ok_and(|inputs| inputs.iter().any(Input::is_stream))
    }

    /// The files that it would read now.
    pub fn files(&self) -> Result<Vec<PathBuf>> {
        self.location.files()
    }

    /// Checks that there is something to read now.
    pub fn check_exists(&self) -> Result<(), SettingError> {
        self.location.inputs().map(drop).map_err(|error| SettingError::new(error).under("Path"))
    }
}

impl Source for JsonLines {
    fn open(&self, _setup: &Setup) -> Result<Box<dyn Reader>> {
        Ok(JsonLinesReader::new(self.location.inputs()?, self.letters).into_reader())
    }

    fn extent(&self) -> Extent {
        match self.is_stream() {
            true => Extent::Unseen,
            false => self.location.files().map_or(Extent::Unknown, |files| lines_in(&files)),
        }
    }

    fn repeats(&self) -> Result<Repeats> {
        self.location.repeats()
    }

    fn reads_file(&self, path: &Path) -> bool {
        self.location.covers(path)
    }
}
