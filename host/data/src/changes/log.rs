//! The `FromChangeLog` generator.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use spillway_core::stage::{Reader, Repeats, Setup, Source};
use spillway_core::{BodyKind, Error, MAX_ITEM_BYTES, Result, SettingError, json, text};

use super::{Keys, Kind, log_order};
use crate::json_lines::other_format;
use crate::sources::page::{Fill, PageBuilder};
use crate::sources::unpack::{BYTE_ORDER_MARK, READ_BYTES, unpacked, unreadable};
use crate::sources::{Entry, Shelf};

/// A place whose files can be cleared away. Neither call may touch a file that has changed since it was listed.
pub trait LogStore: Shelf {
    /// Deletes a file.
    fn remove(&self, entry: &Entry) -> io::Result<()>;

    /// Moves a file to a folder or a prefix, and replaces nothing there.
    fn move_to(&self, entry: &Entry, folder: &str) -> io::Result<()>;
}

/// The name of a file once it is moved under the prefix `folder`.
pub fn moved_name(entry: &Entry, folder: &str) -> String {
    format!("{}/{}", folder.trim_end_matches('/'), entry.path.rsplit('/').next().unwrap_or_default())
}

/// Plays files of upserts and deletes, in the order of their names.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct ChangeLogSettings {
    /// The columns that identify a row.
    keys: Vec<String>,
    /// The shape of a line.
    #[serde(default)]
    format: Format,
    /// What becomes of the files once all their changes are delivered.
    #[serde(default)]
    on_success: Fate,
    /// What becomes of the files that were read, if the publisher fails.
    #[serde(default)]
    on_error: Fate,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
enum Format {
    /// `{"change": "upsert", "row": {...}}`, or `delete`.
    #[default]
    Spillway,
    /// Debezium's JSON events, with or without their schema.
    Debezium,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
enum Fate {
    /// They stay, and the next run plays them again.
    #[default]
    Keep,
    /// They are deleted.
    Discard,
    /// They go to this folder, or under this prefix.
    MoveTo(String),
}

/// A source of the changes in a store's files.
#[derive(Clone)]
pub struct ChangeLog {
    store: Arc<dyn LogStore>,
    keys: Keys,
    settings: ChangeLogSettings,
    opened: Arc<Mutex<Vec<Entry>>>,
}

impl ChangeLog {
    /// Nothing is listed until it is opened.
    pub fn new(settings: ChangeLogSettings, store: Arc<dyn LogStore>) -> Result<Self, SettingError> {
        for (key, fate) in [("OnSuccess", &settings.on_success), ("OnError", &settings.on_error)] {
            if matches!(fate, Fate::MoveTo(folder) if folder.is_empty()) {
                return Err(SettingError::new("the path is empty").under("MoveTo").under(key));
            }
        }
        Ok(Self { store, keys: Keys::new(settings.keys.clone())?, settings, opened: Arc::default() })
    }

    /// Whether reading it can delete or move files.
    pub fn clears_files(&self) -> bool {
        !matches!((&self.settings.on_success, &self.settings.on_error), (Fate::Keep, Fate::Keep))
    }

    /// The files to play, in order.
    fn files(&self) -> Result<Vec<Entry>> {
        let (mut files, mut other) = (Vec::new(), None);
        for entry in self.store.list()? {
            match entry? {
                entry if !log_order::is_in_sight(&entry) => {}
                entry if log_order::stem(&entry.path).is_some() => files.push(entry),
                entry => other = Some(entry.path),
            }
        }
        if let Some(other) = other.filter(|_| files.is_empty()) {
            let other = text::printable(&other, 200);
            tracing::warn!("the change log is empty: {other} is not played, as it is not named *.jsonl");
        }
        log_order::sort(&mut files);
        Ok(files)
    }

    /// Oldest first, so that after a crash no file is played again without those that follow it.
    fn settle(&self, fate: &Fate) -> Result<()> {
        std::mem::take(&mut *self.opened.lock()).iter().try_for_each(|entry| {
            let settled = match fate {
                Fate::Keep => Ok(()),
                Fate::Discard => self.store.remove(entry),
                Fate::MoveTo(folder) => self.store.move_to(entry, folder),
            };
            settled.map_err(|error| Error::new(format_args!("cannot clear {} away: {error}", entry.path)))
        })
    }
}

impl Source for ChangeLog {
    fn open(&self, setup: &Setup) -> Result<Box<dyn Reader>> {
        self.store.reach(&setup.run)?;
        if setup.run.shard.count > 1 && self.clears_files() {
            return Err(Error::new("a change log that is cleared away cannot be sharded"));
        }
        let files = self.files()?.into_iter();
        self.opened.lock().clear();
        Ok(Playing { log: self.clone(), files, current: None, line: Vec::new(), key: Vec::new() }
            .into_reader())
    }

    fn repeats(&self) -> Result<Repeats> {
        Ok(Repeats::Never(
            "it is a change log, and running the file again goes on from the files that are still there"
                .to_owned(),
        ))
    }

    fn commit(&self) -> Result<()> {
        self.settle(&self.settings.on_success)
    }

    fn abandon(&self) -> Result<()> {
        self.settle(&self.settings.on_error)
    }

    fn reads_file(&self, path: &Path) -> bool {
        self.store.covers(path)
    }
}

type Content = BufReader<Box<dyn Read + Send>>;

struct Playing {
    log: ChangeLog,
    files: std::vec::IntoIter<Entry>,
    /// The file's name, its content, and the number of its last line.
    current: Option<(String, Content, u64)>,
    line: Vec<u8>,
    key: Vec<u8>,
}

impl Fill for Playing {
    fn fill(&mut self, page: &mut PageBuilder) -> Result<bool> {
        while page.has_room() {
            let Some((name, content, number)) = &mut self.current else {
                let Some(entry) = self.files.next() else { return Ok(true) };
                let content = self.log.store.open(&entry).and_then(unpacked);
                let content = content.map_err(|error| unreadable(&entry.path, error))?;
                self.current = Some((entry.path.clone(), BufReader::with_capacity(READ_BYTES, content), 0));
                self.log.opened.lock().push(entry);
                continue;
            };
            self.line.clear();
            *number += 1;
            let read = content.take(MAX_ITEM_BYTES as u64).read_until(b'\n', &mut self.line);
            match read.map_err(|error| unreadable(&*name, error))? {
                0 => {
                    self.current = None;
                    continue;
                }
                MAX_ITEM_BYTES => {
                    let limit = MAX_ITEM_BYTES >> 20;
                    return Err(Error::new(format_args!(
                        "{name}:{number}: the line is longer than {limit} MiB"
                    )));
                }
                _ => {}
            }
            let line = self.line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&self.line).trim_ascii();
            if let Err(error) = add(&self.log, line, &mut self.key, page) {
                if let Some(cause) =
                    other_format(line).filter(|_| *number == 1 && json::validate(line).is_err())
                {
                    return Err(Error::new(format_args!("{name} is not JSON Lines: {cause}")));
                }
                page.reject(error.within(format_args!("{name}:{number}")), Some(line));
            }
        }
        Ok(false)
    }
}

/// The members of a line of either format.
#[derive(Deserialize)]
struct Line<'a> {
    change: Option<&'a str>,
    op: Option<&'a str>,
    #[serde(borrow)]
    row: Option<&'a RawValue>,
    #[serde(borrow)]
    before: Option<&'a RawValue>,
    #[serde(borrow)]
    after: Option<&'a RawValue>,
}

fn add(log: &ChangeLog, line: &[u8], key: &mut Vec<u8>, page: &mut PageBuilder) -> Result<()> {
    let Some((kind, row)) = parse(log.settings.format, line)? else { return Ok(()) };
    key.clear();
    log.keys.write(row.as_bytes(), key)?;
    match row.contains('\r') {
        true => page.push(Some((BodyKind::Json, row.replace('\r', " ").as_bytes()))),
        false => page.push(Some((BodyKind::Json, row.as_bytes()))),
    }
    kind.mark(page);
    log.keys.order(key, page)
}

/// `None` for a blank line, and for the tombstone that Debezium puts after a delete.
fn parse(format: Format, line: &[u8]) -> Result<Option<(Kind, &str)>> {
    if line.is_empty() {
        return Ok(None);
    }
    json::validate(line)?;
    let mut text = str::from_utf8(line).map_err(Error::new)?;
    if let Format::Debezium = format {
        let mut event = text;
        if text != "null" {
            json::for_each_member(text, |name, value| event = if name == "payload" { value } else { event })?;
        }
        if event == "null" {
            return Ok(None);
        }
        text = event;
    }
    let line: Line = serde_json::from_str(text).map_err(|_| Error::new("it is not a change"))?;
    let (kind, row, member) = match (format, line.change, line.op) {
        (Format::Spillway, Some("upsert"), _) => (Kind::Upsert, line.row, "row"),
        (Format::Spillway, Some("delete"), _) => (Kind::Delete, line.row, "row"),
        (Format::Spillway, Some(_), _) => {
            return Err(Error::new("its `change` is neither `upsert` nor `delete`"));
        }
        (Format::Spillway, None, Some(_)) => {
            return Err(Error::new("it has no `change`; try `Format: Debezium`"));
        }
        (Format::Spillway, None, None) => return Err(Error::new("it has no `change`")),
        (Format::Debezium, _, Some("c" | "r" | "u")) => (Kind::Upsert, line.after, "after"),
        (Format::Debezium, _, Some("d")) => (Kind::Delete, line.before, "before"),
        (Format::Debezium, ..) => return Err(Error::new("its `op` is none of `c`, `r`, `u` and `d`")),
    };
    let row = row.ok_or_else(|| Error::new(format_args!("it has no `{member}`")))?;
    Ok(Some((kind, row.get())))
}
