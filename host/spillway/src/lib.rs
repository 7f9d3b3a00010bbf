//! Publishes data to brokers, databases and stores under a policy chain, and records what became of each item.
//!
//! Build [`Session`]s of [`Publisher`]s and give them to a [`Runner`], or read them from a [`SessionFile`].
//!
//! ```no_run
#![doc = include_str!("../examples/builder.rs")]
//! ```

mod file;
mod plugins;
mod replay;
mod runner;
pub mod schema;

pub use file::{Estimate, Length, LoadOptions, Outline, Projection, SessionData, SessionFile, Storages};
pub use plugins::Plugins;
pub use replay::{Refusal, Replay, ReplayOptions, Speed};
pub use runner::{Checked, DEFAULT_STORE, Resume, Runner, obstacles_to_sharding, random_seed};
pub use spillway_config as config;
pub use spillway_core as core;
pub use spillway_core::stage::DataSource;
pub use spillway_core::summary::{PublisherSummary, RunSummary, Status};
pub use spillway_core::{Error, Result};
pub use spillway_data as data;
pub use spillway_engine::{
    Backoff, Branch, Chunk, Control, Distribution, Handling, Live, Previewed, Publisher, Retry, Session,
    StageSleeps, Stream, Target, WhenFull, preview, try_connection,
};
pub use spillway_policy_settings as policies;
pub use spillway_sandbox as sandbox;
pub use spillway_senders as senders;
pub use spillway_store as store;
