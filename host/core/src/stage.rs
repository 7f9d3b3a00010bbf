//! The parts that make and change items: sources, filters and serializers.
//!
//! Their methods may block or compute for long. The engine calls them off its async workers.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;

pub use crate::extent::Extent;
pub use crate::shard::Shard;
use crate::{Batch, Column, Error, ItemId, Items, Result, Shared, random};

/// What a part says about itself. Nothing is promised by default.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Traits {
    /// Each result depends on its own item alone, so instances may run side by side and be rebuilt.
    pub stateless: bool,
    /// A reader can start at any index.
    pub seekable: bool,
    /// It divides its work correctly among shards.
    pub shardable: bool,
    /// A policy wants to see the items it rules on.
    pub needs_items: bool,
    /// A policy wants every latency, not just quantiles.
    pub needs_latencies: bool,
    /// A policy judges failed and unknown items, so they do not stop the publisher by themselves.
    pub tolerates_failures: bool,
    /// A filter neither drops nor splits. A component has no way to say this.
    pub keeps_all: bool,
}

/// What all parts of a run have in common.
#[derive(Debug, Clone)]
pub struct RunContext {
    /// Names the run in the store. IDs for de-duplication derive from it.
    pub id: Arc<str>,
    /// Every other seed derives from it.
    pub seed: u64,
    /// This process's share.
    pub shard: Shard,
    /// Nothing is going to be sent, so no part may change any state, or connect without asking [`Self::reach`].
    pub is_rehearsal: bool,
    /// Where no source may connect: the first server that one asked for.
    offline: Option<Arc<OnceLock<String>>>,
}

impl RunContext {
    /// The context of an unsharded run.
    pub fn new(id: &str, seed: u64) -> Self {
        Self { id: id.into(), seed, shard: Shard::WHOLE, is_rehearsal: false, offline: None }
    }

    /// The context of a check or a preview.
    pub fn rehearsal(id: &str, seed: u64) -> Self {
        Self { is_rehearsal: true, offline: Some(Arc::default()), ..Self::new(id, seed) }
    }

    /// Lets the sources of a rehearsal read their servers.
    pub fn connecting(self) -> Self {
        Self { offline: None, ..self }
    }

    /// Asks leave for a source to connect to `server`.
    pub fn reach(&self, server: impl std::fmt::Display) -> Result<()> {
        let Some(unreached) = &self.offline else { return Ok(()) };
        let _ = unreached.set(server.to_string());
        Err(Error::new(format_args!("a check or a preview connects to nothing, so it cannot read {server}")))
    }

    /// The first server that [`Self::reach`] has refused.
    pub fn unreached(&self) -> Option<&str> {
        self.offline.as_ref()?.get().map(String::as_str)
    }

    /// The same for one shard of the run.
    pub fn sharded(self, shard: Shard) -> Self {
        Self { shard, ..self }
    }

    /// The setup of the part that `label` names.
    pub fn setup(&self, label: &str) -> Setup {
        Setup { run: self.clone(), seed: random::derive(self.seed, label), pass: 0 }
    }
}

/// What one instance of a part starts from.
#[derive(Debug, Clone)]
pub struct Setup {
    /// The run it belongs to.
    pub run: RunContext,
    /// The part's own seed.
    pub seed: u64,
    /// The pass that a lazy source is opened for. Otherwise 0.
    pub pass: u64,
}

type Create<T> = dyn Fn(&Setup) -> Result<Box<T>> + Send + Sync;

/// A named way to make instances of a filter, serializer or policy.
pub struct Factory<T: ?Sized> {
    name: Arc<str>,
    create: Arc<Create<T>>,
}

impl<T: ?Sized> Factory<T> {
    /// `name` is what errors and reports call the part.
    pub fn new(name: &str, create: impl Fn(&Setup) -> Result<Box<T>> + Send + Sync + 'static) -> Self {
        Self { name: name.into(), create: Arc::new(create) }
    }

    /// What errors and reports call the part.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// A fresh instance.
    pub fn create(&self, setup: &Setup) -> Result<Box<T>> {
        (self.create)(setup)
    }
}

/// A factory equals its clones, and no other.
impl<T: ?Sized> PartialEq for Factory<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.create, &other.create)
    }
}

impl<T: ?Sized> Clone for Factory<T> {
    fn clone(&self) -> Self {
        Self { name: self.name.clone(), create: self.create.clone() }
    }
}

/// An item that a stage refused. It ends as `failed` if the publisher gets that far.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rejection {
    /// The item's position in the stage's input, or in a reader's page.
    pub position: u32,
    /// Why.
    pub reason: String,
    /// What a reader could not make an item of, such as a malformed line.
    pub raw: Option<Bytes>,
}

impl Rejection {
    /// Refuses the item at `position`.
    pub fn new(position: usize, reason: impl ToString) -> Self {
        Self { position: position as u32, reason: reason.to_string(), raw: None }
    }
}

/// Whether another reading of a source, with the same settings and seed, gives the same items.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Repeats {
    /// It does while this fingerprint of all else that it reads stays the same. It holds no secret.
    While(String),
    /// It reads a pipe. Each shard can be given the same input, but a resume cannot tell that it was.
    IfPipedAgain,
    /// Each shard can read the same, but a resume cannot tell that nothing has changed. The text says why.
    Unchecked(String),
    /// It may not. The text says why, and what to do in place of a resume.
    Never(String),
}

/// Where items come from.
pub trait Source: Send + Sync {
    /// A reader at the first item.
    fn open(&self, setup: &Setup) -> Result<Box<dyn Reader>>;

    /// Decides whether its publisher can be resumed and sharded. Every run asks before it reads.
    fn repeats(&self) -> Result<Repeats> {
        Ok(Repeats::Never("it does not say that its items repeat".to_owned()))
    }

    /// Whether `check` may sample it, and how many items it has. It connects to nothing, and reads little.
    fn extent(&self) -> Extent {
        Extent::Unseen
    }

    /// Called once a publisher has read it to the end, and every item is delivered, filtered or dead-lettered.
    fn commit(&self) -> Result<()> {
        Ok(())
    }

    /// Called in place of [`Self::commit`] when a publisher that reads it has failed after connecting.
    fn abandon(&self) -> Result<()> {
        Ok(())
    }

    /// Whether it reads this local file, which a publisher then must not write.
    fn reads_file(&self, _path: &Path) -> bool {
        false
    }
}

/// The items that a reader is asked for: `first`, `first + step` and so on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Want {
    /// The index of the first item. Unless the reader is seekable, it is where the last page ended.
    pub first: u64,
    /// 1, unless the reader is seekable.
    pub step: u32,
    /// The most items to return; at least 1.
    pub count: u32,
    /// Stop once the bodies reach this size.
    pub max_bytes: u32,
}

/// What a reader returns. It may be short, and should be rather than wait for more input.
#[derive(Debug, Clone)]
pub struct Page {
    /// One entry for each index, rejected ones included.
    pub batch: Batch,
    /// The entries that are not items, in order.
    pub rejections: Vec<Rejection>,
    /// No item follows these.
    pub done: bool,
}

/// One reading of a source.
pub trait Reader: Send {
    /// What it promises.
    fn traits(&self) -> Traits {
        Traits::default()
    }

    /// The next items. An error stops the publisher.
    fn read(&mut self, want: Want) -> Result<Page>;

    /// The identities that the entries of the last page already have, as in a replay. Their origins never fall.
    fn take_ids(&mut self) -> Option<Shared<ItemId>> {
        None
    }
}

/// A source under the name that publishers know it by.
#[derive(Clone)]
pub struct DataSource {
    name: Arc<str>,
    lazy: bool,
    source: Arc<dyn Source>,
}

impl DataSource {
    /// A source that gives the same items on every pass.
    pub fn new(name: &str, source: impl Source + 'static) -> Self {
        Self { name: name.into(), lazy: false, source: Arc::new(source) }
    }

    /// Makes fresh items for each pass.
    pub fn lazy(mut self, lazy: bool) -> Self {
        self.lazy = lazy;
        self
    }

    /// Whether each pass gets fresh items.
    pub fn is_lazy(&self) -> bool {
        self.lazy
    }

    /// Its name, which is also part of its seed.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The source itself.
    pub fn source(&self) -> &dyn Source {
        &*self.source
    }

    /// A reader for one pass.
    pub fn open(&self, run: &RunContext, pass: u64) -> Result<Box<dyn Reader>> {
        let mut setup = run.setup(&self.name);
        setup.pass = if self.lazy { pass } else { 0 };
        setup.seed = random::draw(setup.seed, setup.pass);
        self.source.open(&setup)
    }
}

/// What a filter made of a batch. An input that is neither an origin nor rejected was dropped.
#[derive(Debug, Clone)]
pub struct Filtered {
    /// The outputs.
    pub batch: Batch,
    /// For each output, the position of its input, never falling. `None` means one output for each input.
    pub origins: Option<Vec<u32>>,
    /// Refused inputs, in order. They have no output.
    pub rejections: Vec<Rejection>,
}

impl Filtered {
    /// Keeps every entry of `batch`, which matches the input one to one, but for the rejected ones.
    pub fn without(batch: Batch, rejections: Vec<Rejection>) -> Self {
        if rejections.is_empty() {
            return Self { batch, origins: None, rejections };
        }
        let mut rejected = rejections.iter().map(|rejection| rejection.position).peekable();
        let kept: Vec<_> = (0..batch.len() as u32).filter(|at| rejected.next_if_eq(at).is_none()).collect();
        Self { batch: batch.gather(&kept), origins: Some(kept), rejections }
    }
}

/// Keeps, drops, rewrites, splits or rejects items.
pub trait Filter: Send {
    /// What it promises.
    fn traits(&self) -> Traits {
        Traits::default()
    }

    /// Filters one batch. After an error nothing of the batch passes and the instance is not used again.
    fn apply(&mut self, items: &Items) -> Result<Filtered>;
}

/// What a serializer made of a batch.
#[derive(Debug, Clone)]
pub struct Serialized {
    /// One for each item. The value of a rejected item is ignored.
    pub bodies: Column,
    /// Refused items, in order.
    pub rejections: Vec<Rejection>,
}

/// Turns bodies into the bytes that a target gets.
pub trait Serializer: Send {
    /// What it promises.
    fn traits(&self) -> Traits {
        Traits::default()
    }

    /// Whether [`Self::serialize`] would return the bodies of `batch` as they are, so need not be called.
    fn passes_through(&self, _batch: &Batch) -> bool {
        false
    }

    /// Serializes one batch. After an error the instance is not used again.
    fn serialize(&mut self, batch: &Batch) -> Result<Serialized>;
}
