//! Change logs in S3.

use std::io;
use std::sync::Arc;

use spillway_config::Node;
use spillway_data::changes::{LogStore, moved_name};
use spillway_data::sources::Entry;
use spillway_senders::s3::{Objects, S3ObjectsSettings};

use super::bucket::Bucket;
use crate::file::{Loader, network};

pub(super) fn make(loader: &mut Loader, node: &Node) -> Option<Arc<dyn LogStore>> {
    let settings = node.bind::<S3ObjectsSettings>(&mut loader.problems)?;
    Some(Arc::new(Bucket(Arc::new(loader.accept(node, Objects::new(settings))?))))
}

impl LogStore for Bucket {
    fn remove(&self, entry: &Entry) -> io::Result<()> {
        let (objects, Entry { path, version, .. }) = (self.0.clone(), entry.clone());
        network::start(async move { objects.remove(&path, version).await }).wait().map_err(io::Error::other)
    }

    fn move_to(&self, entry: &Entry, folder: &str) -> io::Result<()> {
        let (objects, to, Entry { path, version, .. }) =
            (self.0.clone(), moved_name(entry, folder), entry.clone());
        network::start(async move { objects.copy(&path, version, &to).await })
            .wait()
            .map_err(io::Error::other)?;
        self.remove(entry)
    }
}
