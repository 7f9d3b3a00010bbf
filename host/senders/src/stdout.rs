//! `Stdout`: writes items to standard output.

use std::os::fd::AsFd;
use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use spillway_core::SettingError;
use spillway_core::sender::{ConnectError, Connection, Profile, Sender};

use crate::toolkit::DeadEnd;
use crate::{Framing, SenderSettings, local};

/// Writes items to standard output.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct StdoutSettings {
    /// How a reader tells where an item ends.
    #[serde(default)]
    pub framing: Framing,
}

impl SenderSettings for StdoutSettings {
    const KEY: &'static str = "Stdout";

    fn build(self) -> Result<Arc<dyn Sender>, SettingError> {
        Ok(Arc::new(StdoutSender { framing: self.framing, dead_end: DeadEnd::default() }))
    }
}

struct StdoutSender {
    framing: Framing,
    dead_end: DeadEnd,
}

#[async_trait]
impl Sender for StdoutSender {
    fn profile(&self) -> Profile {
        local::profile("standard output")
    }

    async fn connect(&self) -> Result<Box<dyn Connection>, ConnectError> {
        self.dead_end.check()?;
        // The standard library's handle buffers lines, which hides how much of a failed write got out.
        let descriptor = std::io::stdout().as_fd().try_clone_to_owned();
        let descriptor =
            descriptor.map_err(|error| ConnectError::Refused(format!("cannot open it: {error}")))?;
        Ok(local::connection(descriptor.into(), None, self.framing, self.dead_end.clone()))
    }
}
