//! `FromFileSystem`, `LettuceFromFileSystem` and `FromS3`: an item for each file.

use std::collections::VecDeque;
use std::io::Read;
use std::path::Path;

use spillway_core::fields::STORAGE_KEY;
use spillway_core::stage::{Extent, Reader, Repeats, Setup, Source};
use spillway_core::{BodyKind, MAX_ITEM_BYTES, Result};

use super::{Entries, Entry, Files};
use crate::sources::page::{Fill, PageBuilder, Quota};
use crate::sources::unpack::{Stream, unreadable};
use crate::sources::{Wrapping, lettuce};

/// A source of each file's bytes.
pub struct WholeFiles {
    files: Files,
    wrapping: Wrapping,
}

impl WholeFiles {
    /// The files are listed and read each time the source is opened.
    pub fn new(files: Files, wrapping: Wrapping) -> Self {
        Self { files, wrapping }
    }
}

impl Source for WholeFiles {
    fn open(&self, setup: &Setup) -> Result<Box<dyn Reader>> {
        self.files.shelf().reach(&setup.run)?;
        let (files, wrapping) = (self.files.clone(), self.wrapping);
        let (entries, quota) = (Box::new(files.list()?.fuse()), files.quota());
        Ok(Reading { files, wrapping, entries, quota, opened: VecDeque::new() }.into_reader())
    }

    fn extent(&self) -> Extent {
        self.files.extent(|files| Extent::Items(files.len() as u64))
    }

    fn repeats(&self) -> Result<Repeats> {
        self.files.repeats(self.files.quota().left())
    }

    fn reads_file(&self, path: &Path) -> bool {
        self.files.shelf.covers(path)
    }
}

struct Reading {
    files: Files,
    wrapping: Wrapping,
    entries: Entries,
    quota: Quota,
    /// An error waits here for its turn.
    opened: VecDeque<Result<(Entry, Stream)>>,
}

impl Reading {
    fn next_file(&mut self) -> Option<Result<(Entry, Stream)>> {
        let shelf = &self.files.shelf;
        let wanted = self.quota.left().min(shelf.look_ahead() as u64) as usize;
        let open = |entry: Entry| {
            let content = shelf.open(&entry).map_err(|error| unreadable(&entry.path, error))?;
            Ok((entry, content))
        };
        let more = self.entries.by_ref().take(wanted.saturating_sub(self.opened.len()));
        self.opened.extend(more.map(|entry| entry.and_then(open)));
        self.opened.pop_front()
    }
}

impl Fill for Reading {
    fn fill(&mut self, page: &mut PageBuilder) -> Result<bool> {
        let mut bytes = Vec::new();
        while self.quota.left() > 0 && page.has_room() {
            let Some((entry, content)) = self.next_file().transpose()? else {
                return self.files.end(self.quota, "files");
            };
            self.quota.taken += 1;
            let limit = MAX_ITEM_BYTES as u64;
            bytes.clear();
            if entry.size <= limit {
                bytes.reserve(entry.size as usize + 1);
                content
                    .take(limit + 1)
                    .read_to_end(&mut bytes)
                    .map_err(|error| unreadable(&entry.path, error))?;
            }
            if entry.size.max(bytes.len() as u64) > limit {
                page.reject(format_args!("{} is larger than {} MiB", entry.path, limit >> 20), None);
                continue;
            }
            match self.wrapping {
                Wrapping::None => page.push(Some((BodyKind::Bytes, &bytes))),
                Wrapping::Lettuce if lettuce::unwrap_into(page, &bytes, &entry.path) => {}
                Wrapping::Lettuce => continue,
            }
            self.files.key(&entry).iter().for_each(|key| page.set_field(STORAGE_KEY, key.as_bytes()));
        }
        Ok(self.quota.left() == 0)
    }
}
