//! The manifest: what a run was, and how it ended.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use spillway_core::json::JsonText;
use spillway_core::stage::Shard;
use spillway_core::summary::RunSummary;

use crate::files::{self, Replacement};

/// The version of the format that this release writes. It reads every version up to this one.
pub const FORMAT_VERSION: u32 = 1;

/// What is known of a run before it starts.
#[derive(Debug, Clone, Default)]
pub struct NewRun {
    /// The seed that repeats it.
    pub seed: u64,
    /// What it is to do. It must hold no secret.
    pub plan: JsonText,
    /// The SHA-256 of each component, by name.
    pub components: BTreeMap<String, String>,
    /// The session file, if there is one.
    pub file: Option<String>,
    /// Its share of the items.
    pub shard: Shard,
    /// Stands for all that must be the same for a resume.
    pub digest: String,
    /// The size past which its oldest successes lose their rows. At least [`crate::MIN_MAX_BYTES`].
    pub max_bytes: Option<u64>,
    /// The run whose items it sends again.
    pub replay_of: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub format: u32,
    /// The release that wrote it.
    pub spillway: String,
    pub run: String,
    pub started: Timestamp,
    pub seed: u64,
    pub file: Option<String>,
    pub components: BTreeMap<String, String>,
    pub plan: JsonText,
    #[serde(default)]
    pub shard: Shard,
    /// Absent if the release that wrote it could not resume.
    pub digest: Option<String>,
    pub max_bytes: Option<u64>,
    pub replay_of: Option<String>,
    /// When each resume began.
    #[serde(default)]
    pub resumed: Vec<Timestamp>,
    /// The runs that it was merged from.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub merged: Vec<Part>,
    /// Absent while the run is live, and after a crash.
    pub end: Option<End>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Part {
    pub run: String,
    pub shard: Shard,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct End {
    pub at: Timestamp,
    /// Tells a journal that was cut short later from one that is whole.
    pub journal_bytes: u64,
    pub summary: RunSummary,
}

impl Manifest {
    pub fn new(run: String, started: Timestamp, new: NewRun) -> Self {
        let NewRun { seed, plan, components, file, shard, digest, max_bytes, replay_of } = new;
        Self {
            format: FORMAT_VERSION,
            spillway: env!("CARGO_PKG_VERSION").to_owned(),
            run,
            started,
            seed,
            file,
            components,
            plan,
            shard,
            digest: Some(digest),
            max_bytes,
            replay_of,
            resumed: Vec::new(),
            merged: Vec::new(),
            end: None,
        }
    }

    pub fn resumes(&self) -> u32 {
        self.resumed.len() as u32
    }

    /// Replaces the manifest in `folder` at one stroke, and returns once that is on the disk.
    pub fn install(&self, folder: &Path) -> io::Result<()> {
        Replacement::prepare(folder.join(files::MANIFEST), &self.to_bytes())?.install()?;
        files::sync_folder(folder)
    }

    /// Gives `summary` the members that are the manifest's to say.
    pub fn stamp(&self, summary: RunSummary) -> RunSummary {
        let shard = Some(self.shard).filter(|&shard| shard != Shard::WHOLE);
        RunSummary { shard, resumes: self.resumes(), replay_of: self.replay_of.clone(), ..summary }
    }

    pub fn read(folder: &Path) -> io::Result<Self> {
        /// The one member that every version has.
        #[derive(Deserialize)]
        struct Version {
            format: u64,
        }

        let damaged =
            |cause: &dyn std::fmt::Display| files::damaged(format_args!("{}: {cause}", files::MANIFEST));
        let text = fs::read(folder.join(files::MANIFEST)).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => damaged(&error),
            _ => error,
        })?;
        let Version { format } = serde_json::from_slice(&text).map_err(|error| damaged(&error))?;
        if format > FORMAT_VERSION.into() {
            return Err(io::Error::other(format!(
                "it is in format {format}, and this Spillway reads up to format {FORMAT_VERSION}; upgrade to open it"
            )));
        }
        serde_json::from_slice(&text).map_err(|error| damaged(&error))
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = serde_json::to_vec(self).expect("every key of a manifest is a string");
        bytes.push(b'\n');
        bytes
    }
}
