//! Storing a file whole or not at all: it is written under a temporary name, then renamed.

use std::collections::HashSet;
use std::sync::Arc;

use futures_util::future::{join, join_all};
use futures_util::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use russh_sftp::protocol::{FileAttributes, OpenFlags, StatusCode};

use super::session::{Failure, LOST, SAFE_DATA_BYTES, Session};
use crate::object_names::{Object, Store, Trouble};

const WRITES_IN_FLIGHT: usize = 16;
/// How many of the connections before a resume are looked behind for a temporary file.
const MAX_EARLIER_CONNECTIONS: usize = 64;

/// The temporary files of uploads that were cut short. A later connection removes them.
pub(super) type Leftovers = Arc<Mutex<HashSet<String>>>;

/// The folder on the server, as one connection reaches it.
pub(super) struct Folder {
    pub session: Session,
    /// Ends in `/`.
    pub path: String,
    pub write_bytes: usize,
    pub create_folders: bool,
    /// Part of each temporary name, so that a late write from a lost connection cannot reach the retry's file.
    pub connection: u64,
    /// How many connections the run had before it was resumed.
    pub earlier_connections: u64,
    pub leftovers: Leftovers,
}

/// A temporary file that may exist. Dropping it leaves it to a later connection.
struct Temporary<'a> {
    path: String,
    is_gone: bool,
    leftovers: &'a Leftovers,
}

impl Drop for Temporary<'_> {
    fn drop(&mut self) {
        if !self.is_gone {
            self.leftovers.lock().insert(std::mem::take(&mut self.path));
        }
    }
}

impl Store for Folder {
    async fn put(&self, name: &str, object: &Object, replace: bool) -> Result<(), Trouble> {
        let path = self.path_of(name);
        let folder = &path[..path.rfind('/').map_or(0, |slash| slash + 1)];
        let temporary =
            |connection| format!("{folder}.spillway-{:032x}-{connection}.part", object.delivery_id);
        if object.is_repeat {
            let earlier = (0..self.earlier_connections).rev().take(MAX_EARLIER_CONNECTIONS).map(temporary);
            join_all(earlier.map(|path| async move { self.remove(&path).await })).await;
        }
        let mut temporary =
            Temporary { path: temporary(self.connection), is_gone: false, leftovers: &self.leftovers };
        // Renaming onto a name in use should fail, but some servers replace the file.
        let is_taken = async { !replace && self.session.exists(&path).await.unwrap_or(false) };
        let result = match join(is_taken, self.write(name, &temporary.path, object.as_ref())).await {
            (_, Err(trouble)) => Err(trouble),
            (true, Ok(())) => Err(Trouble::Taken),
            (false, Ok(())) => self.rename(&temporary.path, &path, replace).await,
        };
        temporary.is_gone = result.is_ok() || self.remove(&temporary.path).await;
        result
    }

    async fn exists(&self, name: &str) -> Result<bool, Trouble> {
        self.session.exists(&self.path_of(name)).await.map_err(|failure| failure.trouble("look for the file"))
    }

    async fn read(&self, name: &str, mut take: impl FnMut(&[u8]) -> bool + Send) -> Result<(), Trouble> {
        let (session, trouble) = (&self.session, |failure: Failure| failure.trouble("read the file"));
        let open = session.open(self.path_of(name), OpenFlags::READ, FileAttributes::empty());
        let handle = session.answer(open).await.map_err(trouble)?.handle;
        let mut offset = 0;
        let result = loop {
            match session.answer(session.read(&handle, offset as u64, SAFE_DATA_BYTES as u32)).await {
                Ok(read) if !read.data.is_empty() && take(&read.data) => offset += read.data.len(),
                Ok(_) | Err(Failure::Status(StatusCode::Eof, _)) => break Ok(()),
                Err(failure) => break Err(trouble(failure)),
            }
        };
        let _ = session.answer(session.close(handle)).await;
        result
    }

    async fn close(&self) {
        self.remove_leftovers().await;
    }
}

impl Folder {
    pub async fn remove_leftovers(&self) {
        let paths: Vec<_> = self.leftovers.lock().iter().cloned().collect();
        let remove = async |path: String| {
            if self.remove(&path).await {
                self.leftovers.lock().remove(&path);
            }
        };
        join_all(paths.into_iter().map(remove)).await;
    }

    fn path_of(&self, name: &str) -> String {
        [&self.path, name].concat()
    }

    /// Whether the server heard it. There is nothing more to do about a file that it will not remove.
    async fn remove(&self, path: &str) -> bool {
        !matches!(self.session.answer(self.session.remove(path)).await, Err(Failure::Lost))
    }

    async fn write(&self, name: &str, path: &str, body: &[u8]) -> Result<(), Trouble> {
        let session = &self.session;
        let handle = self.create(name, path).await.map_err(|failure| failure.trouble("create the file"))?;
        let write = |offset: usize| {
            let data = body[offset..body.len().min(offset + self.write_bytes)].to_vec();
            session.answer(session.write(&handle, offset as u64, data))
        };
        let writes = stream::iter((0..body.len()).step_by(self.write_bytes)).map(write);
        let written = writes.buffer_unordered(WRITES_IN_FLIGHT).try_for_each(async |_| Ok(())).await;
        // A server may report a failed write only here.
        let closed = session.answer(session.close(&handle)).await;
        written.and(closed).map(drop).map_err(|failure| failure.trouble("write the file"))
    }

    async fn create(&self, name: &str, path: &str) -> Result<String, Failure> {
        let session = &self.session;
        let flags = OpenFlags::WRITE | OpenFlags::CREATE | OpenFlags::TRUNCATE;
        let open = || session.answer(session.open(path, flags, FileAttributes::empty()));
        match open().await {
            Err(Failure::Status(StatusCode::NoSuchFile, _)) if self.create_folders => {}
            opened => return Ok(opened?.handle),
        }
        for (slash, _) in name.match_indices('/') {
            // It may be there already. If it could not be made, opening the file says so.
            let _ =
                session.answer(session.mkdir(self.path_of(&name[..slash]), FileAttributes::empty())).await;
        }
        Ok(open().await?.handle)
    }

    async fn rename(&self, from: &str, to: &str, replace: bool) -> Result<(), Trouble> {
        let session = &self.session;
        let rename = async || session.answer(session.rename(from, to)).await.map(drop);
        let mut renamed = if replace && session.replaces_at_once {
            session.posix_rename(from, to).await
        } else {
            rename().await
        };
        let may_be_taken =
            matches!(renamed, Err(Failure::Status(..))) && !(replace && session.replaces_at_once);
        if may_be_taken && session.exists(to).await.unwrap_or(false) {
            if !replace {
                return Err(Trouble::Taken);
            }
            session
                .answer(session.remove(to))
                .await
                .map_err(|failure| failure.trouble("replace the file"))?;
            renamed = rename().await;
        }
        renamed.map_err(|failure| match failure {
            Failure::Lost => Trouble::Cut(LOST.into()),
            failure => failure.trouble("give the file its name"),
        })
    }
}
