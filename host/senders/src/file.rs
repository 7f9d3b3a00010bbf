//! `File`: appends items to a local file.

mod tail;

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use spillway_core::SettingError;
use spillway_core::sender::{ConnectError, Connection, Profile, Sender, Start, WrittenFile};

pub(crate) use self::tail::Tail;
use crate::toolkit::DeadEnd;
use crate::{Framing, SenderSettings, local};

/// Long enough for another appender to finish the write that it is in the middle of.
const APPENDER_WAIT: Duration = Duration::from_millis(50);

/// Writes items to a local file.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct FileSettings {
    /// The file. It is created if need be, and so are its folders.
    pub path: PathBuf,
    /// Empty the file first, rather than append to it.
    #[serde(default)]
    pub overwrite: bool,
    /// How a reader tells where an item ends.
    #[serde(default)]
    pub framing: Framing,
}

impl FileSettings {
    /// Appends lines to `path`.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), overwrite: false, framing: Framing::Newline }
    }
}

impl SenderSettings for FileSettings {
    const KEY: &'static str = "File";

    fn build(self) -> Result<Arc<dyn Sender>, SettingError> {
        if self.path.as_os_str().is_empty() {
            return Err(SettingError::new("the path is empty").under("Path"));
        }
        if self.path.is_dir() || self.path.to_string_lossy().ends_with('/') {
            let problem = format!("`{}` is a folder", self.path.display());
            return Err(SettingError::new(problem).under("Path").help("name a file in it"));
        }
        let opening = Arc::new(Mutex::new(if self.overwrite { Opening::Empty } else { Opening::Append }));
        Ok(Arc::new(FileSender { settings: self, opening, dead_end: DeadEnd::default() }))
    }
}

struct FileSender {
    settings: FileSettings,
    /// Only the first connection overwrites. A later one would erase this run's own items.
    /// It stays locked while the file opens, so that nobody writes before that is done.
    opening: Arc<Mutex<Opening>>,
    dead_end: DeadEnd,
}

/// What the next connection does with what the file holds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Opening {
    Append,
    Empty,
    /// A shard cannot tell an old file from one that another shard has begun.
    ExpectEmpty,
}

#[async_trait]
impl Sender for FileSender {
    fn profile(&self) -> Profile {
        let FileSettings { path, overwrite, .. } = &self.settings;
        let file = Some(WrittenFile { path: path.clone(), overwrites: *overwrite });
        Profile { file, ..local::profile(path.display().to_string()) }
    }

    fn begin(&self, start: Start) {
        let mut opening = self.opening.lock();
        // Nothing is sent before the file is open, so without a send the overwrite is still owed.
        if start.earlier_sends > 0 {
            *opening = Opening::Append;
        } else if start.shard.count > 1 && *opening == Opening::Empty {
            *opening = Opening::ExpectEmpty;
        }
    }

    async fn connect(&self) -> Result<Box<dyn Connection>, ConnectError> {
        self.dead_end.check()?;
        let (settings, opening) = (self.settings.clone(), self.opening.clone());
        let opened = tokio::task::spawn_blocking(move || {
            let mut opening = opening.lock();
            open(&settings, *opening).inspect(|_| *opening = Opening::Append)
        });
        let (file, tail) = opened
            .await
            .unwrap_or_else(|error| Err(error.into()))
            .map_err(|error| ConnectError::Refused(format!("cannot open the file: {error}")))?;
        Ok(local::connection(file, tail, self.settings.framing, self.dead_end.clone()))
    }
}

fn open(
    FileSettings { path, framing, .. }: &FileSettings,
    opening: Opening,
) -> io::Result<(File, Option<Tail>)> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    let file = File::options().create(true).append(true).open(path)?;
    if !file.metadata()?.is_file() {
        return Ok((file, None));
    }
    let prepare = || match opening {
        Opening::Empty => file.set_len(0),
        Opening::ExpectEmpty if file.metadata()?.len() > 0 => Err(io::Error::other(
            "it is not empty, and `Overwrite` could erase the items of another shard; \
             remove `Overwrite`, and delete an old file before the shards start",
        )),
        _ if *framing == Framing::Newline && ends_in_mid_line(path).unwrap_or(false) => {
            (&file).write_all(b"\n")
        }
        _ => Ok(()),
    };
    // The right to append is enough to use a file.
    let mut tail = Tail::open(path, *framing).ok();
    tail.as_mut().map_or_else(prepare, |tail| tail.begin(prepare))?;
    Ok((file, tail))
}

/// Whether the last line lacks its newline, and nobody is about to add it.
fn ends_in_mid_line(path: &Path) -> io::Result<bool> {
    let file = File::open(path)?;
    let length = file.metadata()?.len();
    let mut last = *b"\n";
    if length > 0 {
        file.read_exact_at(&mut last, length - 1)?;
    }
    if last == *b"\n" {
        return Ok(false);
    }
    std::thread::sleep(APPENDER_WAIT);
    Ok(file.metadata()?.len() == length)
}
