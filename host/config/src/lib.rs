//! Session files as a tree that remembers file and line.
//!
//! [`Layers`] combines files, arguments and the environment into a [`Node`]. A node binds to any serde
//! type, and whatever is wrong with it collects in [`Problems`], which point at the line.
//!
//! ```
//! #[derive(serde::Deserialize)]
//! #[serde(rename_all = "PascalCase")]
//! struct Server {
//!     port: u16,
//! }
//!
//! let root = spillway_config::parse("a.yaml", "server:port: ${port ?? 6379}")?;
//! let mut problems = spillway_config::Problems::default();
//! let server: Server = root.nearest(["Server"]).bind(&mut problems).ok_or(problems)?;
//! assert_eq!(server.port, 6379);
//! # Ok::<(), spillway_config::Problems>(())
//! ```

mod bind;
mod environment;
mod export;
mod files;
mod layers;
mod limits;
mod merge;
mod node;
mod overlay;
mod paths;
mod placeholder;
mod print;
mod problems;
mod references;
mod render;
mod resolve;
mod scalar;
mod secrets;
mod source;
mod syntax_help;
mod yaml;

pub use export::{Export, Setting, Supply, Treatment};
pub use files::{Download, file_name};
pub use layers::{Layers, Reference, parse};
pub use node::Node;
pub use print::yaml_string;
pub use problems::{Problem, Problems};
