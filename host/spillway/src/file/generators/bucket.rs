//! `FromS3`.

use std::fmt::{self, Display, Formatter};
use std::io::{self, Read};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use spillway_core::{Error, Result};
use spillway_data::sources::{Entries, Entry, Files, Shelf, Wrapping};
use spillway_senders::s3::{Listed, Objects, S3ObjectsSettings};

use super::files::{selection_and, whole_files};
use crate::file::Loader;
use crate::file::network::{self, Pending};
use crate::file::sources::{Built, Request};

/// Objects up to this size are fetched before their turn.
const SMALL_BYTES: u64 = 1 << 20;
const OBJECTS_AHEAD: usize = 16;
/// A larger object comes in pieces, so that no connection idles while its reader is paced.
const PIECE_BYTES: u64 = 8 << 20;

/// Makes an item of each object.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(super) struct BucketEntry {
    /// The objects.
    s3: S3ObjectsSettings,
    /// Has no effect: the listing is always read before the objects in it.
    #[serde(rename = "LoadMetadataFirst")]
    _load_metadata_first: Option<bool>,
}

pub(super) fn make(loader: &mut Loader, request: &mut Request) -> Option<Built> {
    let node = request.settings(loader)?;
    let (selection, entry) = selection_and::<BucketEntry>(loader, node, &[])?;
    loader.warn_unused(node, "LoadMetadataFirst");
    let objects = loader.accept(node.nearest(["S3"]), Objects::new(entry.s3))?;
    let files = loader.accept(node, Files::new(Bucket(Arc::new(objects)), selection))?;
    Some(whole_files(request, files, Wrapping::None, Request::built_once))
}

pub(super) struct Bucket(pub Arc<Objects>);

impl Display for Bucket {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Shelf for Bucket {
    fn list(&self) -> Result<Entries> {
        let (objects, mut next) = (self.0.clone(), Some(None));
        let pages = std::iter::from_fn(move || {
            let (token, lister) = (next.take()?, objects.clone());
            let relative_start = objects.prefix().len();
            let entry = |Listed { key, size, e_tag }| match key.starts_with(objects.prefix()) {
                true => Ok(Entry { path: key, relative_start, size, version: e_tag }),
                false => Err(Error::new(format_args!("{objects} lists objects outside its prefix"))),
            };
            Some(match network::start(async move { lister.list(token).await }).wait() {
                Ok((listed, token)) => {
                    next = token.map(Some);
                    listed.into_iter().map(entry).collect()
                }
                Err(error) => vec![Err(error.within(format_args!("cannot list {objects}")))],
            })
        });
        Ok(Box::new(pages.flatten()))
    }

    fn open(&self, entry: &Entry) -> io::Result<Box<dyn Read + Send>> {
        let (objects, entry) = (self.0.clone(), entry.clone());
        let mut download = Download { objects, entry, asked: 0, coming: None, piece: io::Cursor::default() };
        if download.entry.size <= SMALL_BYTES {
            download.coming = download.ask();
        }
        Ok(Box::new(download))
    }

    fn look_ahead(&self) -> usize {
        OBJECTS_AHEAD
    }
}

struct Download {
    objects: Arc<Objects>,
    entry: Entry,
    /// How many bytes have been asked for.
    asked: u64,
    coming: Option<Pending<Vec<u8>>>,
    piece: io::Cursor<Vec<u8>>,
}

impl Download {
    fn ask(&mut self) -> Option<Pending<Vec<u8>>> {
        let range = self.asked..self.entry.size.min(self.asked + PIECE_BYTES);
        self.asked = range.end;
        let (objects, Entry { path, version, .. }) = (self.objects.clone(), self.entry.clone());
        (!range.is_empty())
            .then(|| network::start(async move { Ok(objects.read(&path, version, range).await?.into()) }))
    }
}

impl Read for Download {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.piece.position() == self.piece.get_ref().len() as u64
            && let Some(coming) = self.coming.take().or_else(|| self.ask())
        {
            self.piece = io::Cursor::new(coming.wait().map_err(io::Error::other)?);
            self.coming = self.ask();
        }
        self.piece.read(buffer)
    }
}
