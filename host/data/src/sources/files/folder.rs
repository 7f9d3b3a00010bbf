//! A local folder and its subfolders.

use std::fmt::{self, Display, Formatter};
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;
use spillway_core::{Result, SettingError};

use super::{Entries, Entry, Shelf};
use crate::sources::fingerprint::modified;
use crate::sources::location::resolve;
use crate::sources::unpack::unreadable;

/// Local files.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct FileSystemSettings {
    /// A folder, which is read with its subfolders, or one file.
    pub path: String,
    /// Keeps the files whose name matches, in any letter case. `*` and `?` are wildcards.
    #[serde(default)]
    pub search_pattern: String,
}

/// The files under a path whose names match a pattern.
pub struct Folder {
    path: PathBuf,
    names: Regex,
}

impl Folder {
    /// The path need not exist yet.
    pub fn new(settings: FileSystemSettings) -> Result<Self, SettingError> {
        if settings.path.is_empty() {
            return Err(SettingError::new("the path is empty").under("Path").help("give a folder or a file"));
        }
        let pattern = match &*settings.search_pattern {
            // To .NET, `*.*` also covers the names without a dot.
            "" | "*.*" => "*",
            pattern if pattern.contains(['/', '\\']) => {
                let error = SettingError::new("the pattern is for file names").under("SearchPattern");
                return Err(error.help("a folder goes in `Path`"));
            }
            pattern => pattern,
        };
        let pattern = regex::escape(pattern).replace(r"\*", ".*").replace(r"\?", ".");
        let names = Regex::new(&format!("(?is)^{pattern}$"))
            .map_err(|_| SettingError::new("the pattern is too long").under("SearchPattern"))?;
        Ok(Self { path: settings.path.into(), names })
    }

    /// Checks that the path exists now.
    pub fn check_exists(&self) -> Result<(), SettingError> {
        self.list().map(drop).map_err(|error| {
            let error = SettingError::new(error).under("Path");
            match self.path.to_string_lossy() {
                path if path.contains(['*', '?']) => error.help("wildcards go in `SearchPattern`"),
                path if path.contains('\\') => error.help("write the path with `/` in place of `\\`"),
                _ => error,
            }
        })
    }
}

impl Display for Folder {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.path.display().fmt(f)
    }
}

impl Shelf for Folder {
    fn list(&self) -> Result<Entries> {
        let metadata = fs::metadata(&self.path).map_err(|error| unreadable(self, error))?;
        if !metadata.is_dir() && !metadata.is_file() {
            return Err(unreadable(self, "it is neither a file nor a folder"));
        }
        let root: PathBuf =
            std::path::absolute(&self.path).map_err(|error| unreadable(self, error))?.components().collect();
        let base = root.parent().filter(|_| metadata.is_file()).unwrap_or(&root);
        let relative_start = base.join("").as_os_str().len();
        let pending = vec![(root, 0)];
        Ok(Box::new(Walk { pending, ancestors: Vec::new(), names: self.names.clone(), relative_start }))
    }

    fn open(&self, entry: &Entry) -> io::Result<Box<dyn Read + Send>> {
        Ok(Box::new(File::open(&entry.path)?))
    }

    fn is_local(&self) -> bool {
        true
    }

    fn covers(&self, file: &Path) -> bool {
        let file = resolve(file);
        file.starts_with(resolve(&self.path)) && has_name(&file, &self.names)
    }
}

fn has_name(path: &Path, names: &Regex) -> bool {
    path.file_name().is_some_and(|name| names.is_match(&name.to_string_lossy()))
}

/// Kubernetes keeps a mounted ConfigMap's files in `..data` and a dated twin, and links to them from beside those.
fn is_behind_a_mount(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".."))
        && path.is_dir()
        && path.with_file_name("..data").is_symlink()
}

/// Goes depth first, and by name within a folder.
struct Walk {
    /// Each with its depth. The next is last.
    pending: Vec<(PathBuf, usize)>,
    /// The folders above the next path, so that a link to one of them is not followed.
    ancestors: Vec<(u64, u64)>,
    names: Regex,
    relative_start: usize,
}

impl Walk {
    fn visit(&mut self, path: &Path, depth: usize) -> io::Result<Option<Entry>> {
        let metadata = match fs::metadata(path) {
            Err(_) if path.is_symlink() && !has_name(path, &self.names) => return Ok(None),
            metadata => metadata?,
        };
        self.ancestors.truncate(depth);
        let identity = (metadata.dev(), metadata.ino());
        if metadata.is_dir() && !self.ancestors.contains(&identity) {
            self.ancestors.push(identity);
            let children = fs::read_dir(path)?.map(|child| Ok((child?.path(), depth + 1)));
            let mut children = children.collect::<io::Result<Vec<_>>>()?;
            children.retain(|(child, _)| !is_behind_a_mount(child));
            children.sort_by(|a, b| b.0.as_os_str().cmp(a.0.as_os_str()));
            self.pending.append(&mut children);
        }
        if !metadata.is_file() || !has_name(path, &self.names) {
            return Ok(None);
        }
        let path = path.to_str().ok_or_else(|| io::Error::other("its name is not UTF-8"))?.to_owned();
        let (size, version) = (metadata.len(), Some(modified(&metadata)));
        Ok(Some(Entry { path, relative_start: self.relative_start, size, version }))
    }
}

impl Iterator for Walk {
    type Item = Result<Entry>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let (path, depth) = self.pending.pop()?;
            if let Some(found) = self.visit(&path, depth).transpose() {
                return Some(found.map_err(|error| unreadable(path.display(), error)));
            }
        }
    }
}
