//! A file's `Storages`: where `act` writes what each session sent.

mod document;
mod planned;

use std::fmt::{self, Display, Formatter};
use std::fs::File;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use spillway_config::Node;
use spillway_core::{Error, Result, SettingError};
use spillway_data::sources::FileSystemSettings;
use spillway_engine::Session;
use spillway_store::Store;
use spillway_store::export::Output;

pub use self::document::SessionData;
use super::Loader;
use super::outline::SessionOutline;
use crate::schema::shapes::{Apart, S3Objects};

/// One place for the sessions' documents. It has either `FileSystem` or `S3`.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(super) struct StorageEntry {
    /// How the JSON is laid out.
    #[serde(default)]
    json_storage_format: Layout,
    /// A local folder.
    file_system: Option<FileSystemSettings>,
    /// A bucket, and a prefix in it.
    _s3: Apart<S3Objects>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
enum Layout {
    /// On one line.
    None,
    /// A member on each line.
    #[default]
    Indented,
}

enum Place {
    Folder(PathBuf),
    #[cfg(feature = "s3")]
    Bucket(std::sync::Arc<spillway_senders::s3::Objects>),
}

/// Writes each session's deliveries, from the record of a run, as QaaS's SessionData.
#[derive(Default)]
pub struct Storages {
    places: Vec<(Place, Layout)>,
    sessions: Vec<SessionData>,
    case: Option<String>,
}

impl Loader<'_> {
    /// They are always checked, but are empty unless the run is to write them.
    pub(super) fn storages(
        &mut self,
        root: &Node,
        case: Option<&Path>,
        sessions: (&[Session], &[SessionOutline]),
    ) -> Storages {
        let places = self.list(root, "Storages").into_iter().filter_map(|node| self.storage(node)).collect();
        if !self.options.writes_storages {
            return Storages::default();
        }
        let saved = sessions.0.iter().zip(sessions.1).filter(|(_, outline)| outline.save_data);
        let sessions = saved.map(|(session, outline)| SessionData::of(session, outline)).collect();
        let storages =
            Storages { places, sessions, case: case.map(|case| case.to_string_lossy().into_owned()) };
        if let Some(node) = root.get("Storages") {
            self.accept(node, SessionData::check_names(&storages.sessions));
        }
        storages
    }

    fn storage(&mut self, node: &Node) -> Option<(Place, Layout)> {
        let entry = node.bind::<StorageEntry>(&mut self.problems)?;
        let place = match (entry.file_system, node.get("S3")) {
            (Some(FileSystemSettings { path, .. }), None) => Place::Folder(path.into()),
            (None, Some(bucket)) => self.bucket(bucket)?,
            _ => {
                self.problems.error(node, "a storage has either `FileSystem` or `S3`");
                return None;
            }
        };
        Some((place, entry.json_storage_format))
    }

    #[cfg(feature = "s3")]
    fn bucket(&mut self, node: &Node) -> Option<Place> {
        let objects = spillway_senders::s3::Objects::new(node.bind(&mut self.problems)?);
        Some(Place::Bucket(self.accept(node, objects)?.into()))
    }

    #[cfg(not(feature = "s3"))]
    fn bucket(&mut self, node: &Node) -> Option<Place> {
        if self.options.writes_storages {
            self.refuse(node, super::generators::not_built("`S3` storage", "s3"));
        }
        None
    }
}

impl SessionData {
    /// Checks that no two of `sessions` would have one file.
    pub fn check_names(sessions: &[Self]) -> Result<(), SettingError> {
        let mut taken = std::collections::HashMap::new();
        for Self { name, .. } in sessions {
            if let Some(other) =
                taken.insert(file_name(name).to_lowercase(), name).filter(|other| *other != name)
            {
                let error = format!("the sessions `{other}` and `{name}` would be stored in one file");
                return Err(SettingError::new(error).help("rename one of them"));
            }
        }
        Ok(())
    }
}

impl Storages {
    /// Writes every document to every storage, and blocks until then. One that fails does not stop the others.
    pub fn write(&self, store: &Store, run: &str) -> Result<()> {
        if self.places.is_empty() {
            return Ok(());
        }
        let (run, mut failures) = (&store.open(run)?, Vec::new());
        for (place, layout) in &self.places {
            let store = |session: &SessionData| {
                let name = session.file_name();
                let write = |mut file: &File| {
                    session.write(run, &mut file, *layout == Layout::Indented).map(drop).map_err(Error::new)
                };
                let stored = place.put(self.case.as_deref(), &name, write);
                stored.map_err(|error| format!("cannot store {name} in {place}: {error}"))
            };
            failures.extend(self.sessions.iter().try_for_each(store).err());
        }
        if failures.is_empty() { Ok(()) } else { Err(Error::new(failures.join("; "))) }
    }
}

impl Place {
    /// A document appears whole or not at all.
    fn put(&self, case: Option<&str>, name: &str, write: impl Fn(&File) -> Result<()>) -> Result<()> {
        match self {
            Self::Folder(folder) => {
                let folder = folder.join(case.map(file_name).unwrap_or_default());
                std::fs::create_dir_all(&folder).map_err(Error::new)?;
                let output = Output::create(&folder.join(name)).map_err(Error::new)?;
                write(output.file())?;
                output.finish().map_err(Error::new)
            }
            #[cfg(feature = "s3")]
            Self::Bucket(objects) => {
                let draft = tempfile::NamedTempFile::new().map_err(Error::new)?;
                write(draft.as_file())?;
                let folder = case.map(|case| case.replace(['/', '\\'], "_") + "/").unwrap_or_default();
                let (objects, name) = (objects.clone(), folder + name);
                let path = draft.path().to_owned();
                super::network::start(async move { objects.upload(&name, &path).await }).wait()
            }
        }
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(folder) => folder.display().fmt(f),
            #[cfg(feature = "s3")]
            Self::Bucket(objects) => objects.fmt(f),
        }
    }
}

/// A name that every file system takes.
fn file_name(name: &str) -> String {
    match name
        .replace(|c: char| c.is_control() || r#"<>:"/\|?*"#.contains(c), "_")
        .trim_end_matches(['.', ' '])
    {
        "" => "_".to_owned(),
        safe => safe.to_owned(),
    }
}
