//! Runs the network clients of the parts that block, such as sources.

use std::sync::LazyLock;

use spillway_core::{Error, Result};
use tokio::runtime::{Builder, Runtime};

/// A runtime of their own, so that they work the same with or without the caller's.
fn runtime() -> Result<&'static Runtime> {
    static RUNTIME: LazyLock<std::io::Result<Runtime>> =
        LazyLock::new(|| Builder::new_multi_thread().worker_threads(1).enable_all().build());
    RUNTIME.as_ref().map_err(Error::new)
}

/// For [`spillway_config::Layers::download`].
#[cfg(feature = "http")]
pub(super) fn download(url: &str) -> Result<Vec<u8>> {
    let client =
        spillway_senders::web::Client::new(url, None, None).map_err(|error| Error::new(error.message))?;
    let url = url.to_owned();
    match start(async move { client.call("GET", &url, &[], Default::default()).await }).wait()? {
        (200, content) => Ok(content),
        (status @ 300..400, _) => {
            Err(Error::new(format_args!("the server answered HTTP {status}; give the URL that it points to")))
        }
        (status, _) => Err(Error::new(format_args!("the server answered HTTP {status}"))),
    }
}

/// Work that is under way.
pub(super) struct Pending<T>(std::sync::mpsc::Receiver<Result<T>>);

pub(super) fn start<T: Send + 'static>(work: impl Future<Output = Result<T>> + Send + 'static) -> Pending<T> {
    let (sender, receiver) = std::sync::mpsc::channel();
    match runtime() {
        Ok(runtime) => drop(runtime.spawn(async move { drop(sender.send(work.await)) })),
        Err(error) => drop(sender.send(Err(error))),
    }
    Pending(receiver)
}

impl<T> Pending<T> {
    /// Unlike `block_on`, this may be called on any thread, also by a reader that is being dropped.
    pub fn wait(self) -> Result<T> {
        self.0.recv().map_err(Error::new)?
    }
}
