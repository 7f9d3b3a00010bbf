//! Sessions, publishers, admission and delivery. The engine knows only the traits of `spillway-core`.
//!
//! A publisher is three parts. Its feed prepares items ahead on blocking threads, its admission asks the
//! policy chain how many may go, and its courier gets each of those to exactly one outcome. With a
//! stream there is a courier for each target, and a router that fills their queues.

mod account;
mod admission;
mod backlog;
mod budget;
mod chain;
mod clock;
mod control;
mod cores;
mod courier;
mod feed;
mod latency;
mod network;
mod obstacles;
mod parts;
mod plan;
mod preview;
mod publisher;
mod resume;
mod run;
mod stage;
mod tally;
mod timeline;
mod validate;
mod workers;

pub use control::{Control, Live};
pub use obstacles::{obstacles_to_resuming, obstacles_to_sharding};
pub use plan::{
    Backoff, Branch, Chunk, Distribution, Handling, Publisher, Retry, Session, StageSleeps, Stream, Target,
    WhenFull,
};
pub use plan::{Replayed, Way};
pub use preview::{Previewed, Sample, preview, sample};
pub use publisher::try_connection;
pub use run::Engine;
pub use validate::{Problem, validate};

/// Waits for a task. Its panic is a bug, and must not pass for a result.
fn joined<T>(result: Result<T, tokio::task::JoinError>) -> T {
    result.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}
