//! Dead letters: the format, the folder that keeps them, and the way back to an item.

mod read;

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use spillway_core::record::{DeadLetters, Route, Settled};
use spillway_core::{BodyKind, Error, Outcome, Result, json, random};

pub use self::read::DeadLetterTrust;
pub(crate) use self::read::LetterReader;

const VERSION: u32 = 1;
const SYNC_INTERVAL: Duration = Duration::from_secs(1);
const MAX_NAME_CHARS: usize = 40;

/// Keeps dead letters in a folder, in one JSON Lines file for each run and route.
pub struct DeadLetterFolder {
    path: PathBuf,
    files: Mutex<HashMap<PathBuf, LetterFile>>,
}

impl DeadLetterFolder {
    /// Nothing is created until there is a letter to keep.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), files: Mutex::default() }
    }

    /// The file that holds a route's letters.
    pub fn file_of(&self, run: &str, route: &Route) -> PathBuf {
        self.path.join(file_name([run, &route.session, &route.publisher, &route.target]))
    }

    fn append(&self, path: &Path, lines: &[u8]) -> io::Result<()> {
        match self.files.lock().entry(path.to_owned()) {
            Entry::Occupied(file) => file.into_mut().append(lines),
            Entry::Vacant(place) => {
                DirBuilder::new().recursive(true).mode(0o700).create(&self.path)?;
                let file = File::options().create(true).read(true).append(true).mode(0o600).open(path)?;
                drop_torn_letter(&file)?;
                place.insert(LetterFile { file, synced: Instant::now() }).append(lines)
            }
        }
    }
}

/// `names` are the run, session, publisher and target.
fn file_name(names: [&str; 4]) -> String {
    let safe = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
    let readable = names.map(|name| name.chars().take(MAX_NAME_CHARS).map(safe).collect::<String>());
    // Different names may read the same once they are safe.
    let distinct = names.into_iter().fold(0, random::derive) as u32;
    format!("{}.{distinct:08x}.jsonl", readable.join("."))
}

impl DeadLetters for DeadLetterFolder {
    fn keep(&self, run: &str, route: &Route, settled: &Settled) -> Result<()> {
        if settled.items.is_empty() {
            return Ok(());
        }
        let mut lines = Vec::new();
        (0..settled.items.len()).for_each(|position| write_letter(&mut lines, run, route, settled, position));
        let path = self.file_of(run, route);
        self.append(&path, &lines).map_err(|error| {
            Error::new(format_args!("cannot keep dead letters in {}: {error}", path.display()))
        })
    }
}

/// A resume appends to the file of a run that may have been killed in the middle of a line.
fn drop_torn_letter(file: &File) -> io::Result<()> {
    let (mut end, mut buffer) = (file.metadata()?.len(), [0; 4096]);
    while end > 0 {
        let start = end.saturating_sub(buffer.len() as u64);
        let piece = &mut buffer[..(end - start) as usize];
        file.read_exact_at(piece, start)?;
        if let Some(at) = memchr::memrchr(b'\n', piece) {
            return file.set_len(start + at as u64 + 1);
        }
        end = start;
    }
    file.set_len(0)
}

struct LetterFile {
    file: File,
    synced: Instant,
}

impl LetterFile {
    fn append(&mut self, lines: &[u8]) -> io::Result<()> {
        let whole = self.file.metadata()?.len();
        // Half a line would spoil the letter after it too.
        self.file.write_all(lines).inspect_err(|_| drop(self.file.set_len(whole)))?;
        if self.synced.elapsed() >= SYNC_INTERVAL {
            self.file.sync_data()?;
            self.synced = Instant::now();
        }
        Ok(())
    }
}

impl Drop for LetterFile {
    fn drop(&mut self) {
        // The letters are written. This only hurries them to the disk, and nobody is left to tell.
        let _ = self.file.sync_data();
    }
}

/// The members of a letter that come before its metadata and body.
#[derive(Serialize)]
struct Envelope<'a> {
    spillway_dead_letter: u32,
    run: &'a str,
    session: &'a str,
    publisher: &'a str,
    target: &'a str,
    pass: u64,
    source: Option<&'a String>,
    index: u64,
    part: u32,
    outcome: Outcome,
    attempts: u32,
    error: Option<&'a str>,
    body_encoding: Encoding,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Encoding {
    Json,
    Base64,
    Tombstone,
    Omitted,
}

fn write_letter(out: &mut Vec<u8>, run: &str, route: &Route, settled: &Settled, position: usize) {
    let (id, batch) = (settled.items.ids[position], &settled.items.batch);
    let (body_encoding, body) = match settled.has_content.then(|| batch.bodies().get(position)) {
        None => (Encoding::Omitted, &[][..]),
        Some(None) => (Encoding::Tombstone, &[][..]),
        Some(Some(body)) if batch.kind() == BodyKind::Json => (Encoding::Json, body),
        Some(Some(body)) => (Encoding::Base64, body),
    };
    let envelope = Envelope {
        spillway_dead_letter: VERSION,
        run,
        session: &route.session,
        publisher: &route.publisher,
        target: &route.target,
        pass: id.pass,
        source: route.sources.get(id.source as usize),
        index: id.index,
        part: id.part,
        outcome: settled.outcome,
        attempts: settled.attempts,
        error: settled.error.as_deref(),
        body_encoding,
    };
    serde_json::to_writer(&mut *out, &envelope).expect("writing to memory cannot fail");
    out.pop(); // The object goes on.

    out.extend_from_slice(br#","metadata":"#);
    let fields = batch.metadata().iter().filter(|_| settled.has_content);
    json::write_metadata(out, fields.filter_map(|(name, values)| Some((&**name, values.get(position)?))));
    out.extend_from_slice(br#","body":"#);
    match body_encoding {
        Encoding::Json => out.extend_from_slice(body),
        Encoding::Base64 => json::write_base64(out, body),
        Encoding::Tombstone | Encoding::Omitted => out.extend_from_slice(b"null"),
    }
    out.extend_from_slice(b"}\n");
}
