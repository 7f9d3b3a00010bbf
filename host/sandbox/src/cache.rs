//! The folder of compiled components.
//!
//! Its entries are loaded as native code without a check, so nobody else may be able to write there.

use std::cmp::Reverse;
use std::fs::{self, DirBuilder, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use wasmtime::Engine;
use wasmtime::component::Component;

const MAX_BYTES: u64 = 1 << 30;
/// A Python component is twice this.
const SLOW_TO_COMPILE_BYTES: usize = 8 << 20;

/// The user's cache folder for Spillway, if there is one.
pub fn default_folder() -> Option<PathBuf> {
    match std::env::var_os("SPILLWAY_CACHE_DIR") {
        Some(folder) if !folder.is_empty() => Some(folder.into()),
        _ => Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("spillway")),
    }
}

/// Entries are mapped as they lie on disk. Wasmtime's own cache unpacks and copies them, which for an
/// interpreter's 40 MB takes longer than all the rest of a start.
#[derive(Clone)]
pub struct Cache {
    folder: PathBuf,
}

impl Cache {
    /// A cache under `parent`, unless that cannot be private.
    pub fn open(parent: &Path) -> Option<Self> {
        let folder = parent.join("compiled-components");
        let folder = create(&folder)
            .inspect_err(|error| tracing::debug!("no compile cache in {}: {error}", folder.display()))
            .ok()?;
        if !is_private(&folder).unwrap_or(false) {
            tracing::warn!("not using the compile cache {}: it is open to other users", folder.display());
            return None;
        }
        Some(Self { folder })
    }

    /// The compiled form of `bytes`, whose SHA-256 is `digest`.
    pub fn compile(&self, engine: &Engine, digest: &str, bytes: &[u8]) -> wasmtime::Result<Component> {
        let mut compiler = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut compiler);
        let entry = self.folder.join(format!("{digest}-{:016x}.cwasm", compiler.finish()));
        // SAFETY: only this user can write here, an entry is wasmtime's own output, and it never changes once
        // it has its name. Wasmtime refuses one that another version or configuration made.
        #[allow(unsafe_code)]
        if let Ok(component) = unsafe { Component::deserialize_file(engine, &entry) } {
            return Ok(component);
        }
        if bytes.len() > SLOW_TO_COMPILE_BYTES {
            tracing::info!("compiling a large component, which takes some seconds the first time");
        }
        let component = Component::from_binary(engine, bytes)?;
        if let Err(error) = self.keep(&entry, &component.serialize()?) {
            tracing::debug!("cannot write {}: {error}", entry.display());
        }
        Ok(component)
    }

    fn keep(&self, entry: &Path, compiled: &[u8]) -> io::Result<()> {
        self.shrink_to(MAX_BYTES.saturating_sub(compiled.len() as u64))?;
        let draft = entry.with_extension(format!("{}.draft", std::process::id()));
        let mut file = File::create_new(&draft)?;
        // A power cut must not leave half an entry under the real name.
        let written =
            file.write_all(compiled).and_then(|()| file.sync_all()).and_then(|()| fs::rename(&draft, entry));
        written.inspect_err(|_| _ = fs::remove_file(&draft))
    }

    /// Removes the oldest files. A process that has one mapped is not disturbed.
    fn shrink_to(&self, mut room: u64) -> io::Result<()> {
        let dated = |file: fs::DirEntry| {
            let found = file.metadata().ok()?;
            Some((Reverse(found.modified().ok()?), found.len(), file.path()))
        };
        let mut files: Vec<_> = fs::read_dir(&self.folder)?.flatten().filter_map(dated).collect();
        files.sort();
        for (_, size, path) in files {
            match room.checked_sub(size) {
                Some(left) => room = left,
                None => _ = fs::remove_file(path),
            }
        }
        Ok(())
    }
}

fn create(folder: &Path) -> io::Result<PathBuf> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)?;
    folder.canonicalize()
}

/// Whether the folder is ours alone, and no stranger can put another in its place.
#[cfg(unix)]
fn is_private(folder: &Path) -> io::Result<bool> {
    use std::os::unix::fs::MetadataExt;

    const STICKY: u32 = 0o1000;
    // The standard library has no `geteuid`, but a new pipe belongs to that user.
    let user = File::from(std::os::fd::OwnedFd::from(io::pipe()?.0)).metadata()?.uid();
    for ancestor in folder.ancestors().skip(1) {
        let found = ancestor.metadata()?;
        let open_to_all = found.mode() & 0o002 != 0 && found.mode() & STICKY == 0;
        if open_to_all || ![0, user].contains(&found.uid()) {
            return Ok(false);
        }
    }
    let found = folder.metadata()?;
    Ok(found.uid() == user && found.mode() & 0o077 == 0)
}

#[cfg(not(unix))]
fn is_private(_folder: &Path) -> io::Result<bool> {
    Ok(true)
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, SystemTime};

    use super::*;

    #[test]
    fn the_oldest_entries_make_room() {
        let parent = tempfile::tempdir().unwrap();
        let cache = Cache::open(parent.path()).unwrap();
        let entries = [3, 1, 2].map(|second| {
            let path = cache.folder.join(second.to_string());
            fs::write(&path, [0; 10]).unwrap();
            File::open(&path)
                .unwrap()
                .set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(second))
                .unwrap();
            path
        });
        cache.shrink_to(25).unwrap();
        assert_eq!(entries.map(|path| path.exists()), [true, false, true]);
    }
}
