//! What the generators that read a folder or a bucket share: which entries, in what order, under what key.

mod folder;
mod order;
mod whole;

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use spillway_core::stage::{Extent, Repeats, RunContext};
use spillway_core::{Result, SettingError};

pub use self::folder::{FileSystemSettings, Folder};
use self::order::Order;
pub use self::whole::WholeFiles;
use super::fingerprint::Fingerprint;
use super::page::Quota;
use super::pattern::NamePattern;
use super::unpack::unreadable;

/// The first item waits for these to be listed, and they are held until they are read.
const MAX_FINGERPRINTED: usize = 100_000;

/// A file or an object.
#[derive(Debug, Clone)]
pub struct Entry {
    /// Its full path or key.
    pub path: String,
    /// Where, in `path`, the part below the folder or prefix starts.
    pub relative_start: usize,
    /// Its size in bytes.
    pub size: u64,
    /// Tells this content from a later one, where the store can.
    pub version: Option<String>,
}

impl Entry {
    pub(crate) fn relative(&self) -> &str {
        &self.path[self.relative_start..]
    }
}

/// A listing, made as it is read.
pub type Entries = Box<dyn Iterator<Item = Result<Entry>> + Send>;

/// A place that holds files or objects. It displays as its address, without secrets.
pub trait Shelf: std::fmt::Display + Send + Sync {
    /// Everything on it, in an order that repeats.
    fn list(&self) -> Result<Entries>;

    /// An entry's content. It may start to arrive before it is read.
    fn open(&self, entry: &Entry) -> io::Result<Box<dyn Read + Send>>;

    /// How many entries are worth having open at once.
    fn look_ahead(&self) -> usize {
        1
    }

    /// Whether the paths of its entries are those of local files.
    fn is_local(&self) -> bool {
        false
    }

    /// Asks the run's leave to connect, if reading it takes a connection.
    fn reach(&self, run: &RunContext) -> Result<()> {
        if self.is_local() { Ok(()) } else { run.reach(self) }
    }

    /// Whether this local file is on it, or would be once it is written.
    fn covers(&self, _file: &Path) -> bool {
        false
    }
}

/// Which files to read, and in what order.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase", default)]
pub struct Selection {
    /// The order of the files.
    data_arrange_order: Order,
    /// Keeps the files whose full path or key matches.
    data_uuid_regex_expression: Option<String>,
    /// How many items to take. Fewer in the files is an error.
    count: Option<u64>,
    /// What an item's `Storage.Key` holds.
    storage_meta_data: KeyForm,
}

impl Selection {
    /// Its keys, which sit beside a generator's own.
    pub const KEYS: &[&str] = &["DataArrangeOrder", "DataUuidRegexExpression", "Count", "StorageMetaData"];
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
enum KeyForm {
    /// The absolute path, or the whole key.
    FullPath,
    /// The part below the folder or prefix.
    #[default]
    RelativePath,
    /// The part after the last slash.
    ItemName,
    /// There is no `Storage.Key`.
    None,
}

/// The chosen entries of a shelf.
#[derive(Clone)]
pub struct Files {
    pub(crate) shelf: Arc<dyn Shelf>,
    selection: Selection,
    filter: Option<NamePattern>,
    /// The listing behind the last fingerprint, until a reader takes it.
    listed: Arc<Mutex<Option<Entries>>>,
}

impl Files {
    /// Nothing is listed until a source is opened.
    pub fn new(shelf: impl Shelf + 'static, selection: Selection) -> Result<Self, SettingError> {
        let filter = selection.data_uuid_regex_expression.as_deref().map(NamePattern::new).transpose();
        let filter = filter.map_err(|error| error.under("DataUuidRegexExpression"))?;
        Ok(Self { shelf: Arc::new(shelf), selection, filter, listed: Arc::default() })
    }

    /// Where the files are.
    pub fn shelf(&self) -> &dyn Shelf {
        &*self.shelf
    }

    /// For a source that reads no more than the first `count` entries.
    pub(crate) fn repeats(&self, count: u64) -> Result<Repeats> {
        self.listed.lock().take();
        let mut rest = self.list_afresh()?.fuse();
        let count = count.min(MAX_FINGERPRINTED as u64 + 1) as usize;
        let seen: Vec<_> = rest.by_ref().take(count).collect();
        let repeats = match seen.len() > MAX_FINGERPRINTED {
            true => Repeats::Unchecked(format!(
                "{} has more than {MAX_FINGERPRINTED} files, too many to tell whether they have changed; \
                 read them in parts",
                self.shelf
            )),
            false => self.fingerprint(&seen)?,
        };
        *self.listed.lock() = Some(Box::new(seen.into_iter().chain(rest)));
        Ok(repeats)
    }

    fn fingerprint(&self, entries: &[Result<Entry>]) -> Result<Repeats> {
        let mut fingerprint = Fingerprint::new();
        // A reader stops at an error, and reports it.
        for entry in entries.iter().map_while(|entry| entry.as_ref().ok()) {
            fingerprint.add(entry.relative());
            fingerprint.add(self.key(entry).unwrap_or_default());
            let Some(version) = &entry.version else {
                let reason = "gives no ETag to tell a changed object by; run it again without `--resume`";
                return Ok(Repeats::Unchecked(format!("{} {reason}", self.shelf)));
            };
            if self.shelf.is_local() {
                let added = fingerprint.add_file(entry.path.as_ref(), entry.size, version);
                added.map_err(|error| unreadable(&entry.path, error))?;
            } else {
                fingerprint.add(entry.size.to_le_bytes());
                fingerprint.add(version);
            }
        }
        Ok(fingerprint.finish())
    }

    /// For a source that makes as many items of its files as `items_in` says, unless it has a `Count`.
    pub(crate) fn extent(&self, items_in: impl FnOnce(&[PathBuf]) -> Extent) -> Extent {
        let paths = || self.list_afresh()?.map(|entry| Ok(entry?.path.into())).collect::<Result<Vec<_>>>();
        match self.selection.count {
            _ if !self.shelf.is_local() => Extent::Unseen,
            Some(count) => Extent::Items(count),
            None => paths().map_or(Extent::Unknown, |paths| items_in(&paths)),
        }
    }

    pub(crate) fn list(&self) -> Result<Entries> {
        let listed = self.listed.lock().take();
        listed.map_or_else(|| self.list_afresh(), Ok)
    }

    fn list_afresh(&self) -> Result<Entries> {
        let filter = self.filter.clone();
        let chosen = self.shelf.list()?.filter_map(move |entry| match (entry, &filter) {
            (Ok(entry), Some(filter)) => {
                filter.matches(&entry.path).map(|is| is.then_some(entry)).transpose()
            }
            (entry, _) => Some(entry),
        });
        self.selection.data_arrange_order.arrange(Box::new(chosen))
    }

    pub(crate) fn quota(&self) -> Quota {
        Quota::new(self.selection.count)
    }

    /// What a reader returns once the files are used up.
    pub(crate) fn end(&self, quota: Quota, things: &str) -> Result<bool> {
        if quota.taken == 0 && self.selection.count.is_none() {
            tracing::warn!("there are no {things} to read in {}", self.shelf);
        }
        quota.end(format!("{things} in {}", self.shelf).as_str())
    }

    pub(crate) fn key<'e>(&self, entry: &'e Entry) -> Option<&'e str> {
        match self.selection.storage_meta_data {
            KeyForm::FullPath => Some(&entry.path),
            KeyForm::RelativePath => Some(entry.relative()),
            KeyForm::ItemName => entry.path.rsplit('/').next(),
            KeyForm::None => None,
        }
    }
}
