//! Loads components, among them the embedded one that holds the standard policies.

use std::sync::OnceLock;

use spillway_core::SettingError;
use spillway_core::json::JsonText;
use spillway_core::policy::Policy;
use spillway_core::stage::Factory;
use spillway_policy_settings::StandardPolicy;
use spillway_sandbox::{Plugin, PluginSettings, Sandbox};

const STANDARD_POLICIES: &[u8] = include_bytes!("../assets/policies.wasm");

/// Makes plugins and standard policies. The sandbox starts with the first, so a run with none never pays for it.
#[derive(Default)]
pub struct Plugins {
    sandbox: OnceLock<Result<Sandbox, SettingError>>,
    standard: OnceLock<Result<Plugin, SettingError>>,
}

impl Plugins {
    /// Compiles a component, or takes it from the cache.
    pub fn load(&self, settings: &PluginSettings) -> Result<Plugin, SettingError> {
        self.sandbox()?.load(settings)
    }

    /// One of the policies that come with Spillway.
    pub fn standard_policy(&self, policy: &StandardPolicy) -> Result<Factory<dyn Policy>, SettingError> {
        policy.validate().map_err(|invalid| {
            let key = invalid.path.last().filter(|key| key.parse::<usize>().is_err());
            let message = key.map_or(invalid.message.clone(), |key| format!("`{key}` {}", invalid.message));
            SettingError { path: invalid.path, message, help: None }
        })?;
        self.embedded_policy(policy.name(), settings_of(policy))
    }

    /// A policy of the embedded component, whether or not a session file can name it.
    pub(crate) fn embedded_policy(
        &self,
        name: &str,
        settings: JsonText,
    ) -> Result<Factory<dyn Policy>, SettingError> {
        let load = || {
            self.sandbox()?.load_bytes(&PluginSettings::new("Standard", "policies.wasm"), STANDARD_POLICIES)
        };
        let component = self.standard.get_or_init(load).as_ref().map_err(Clone::clone)?;
        component.named(name).policy(settings).map_err(SettingError::new)
    }

    /// The digest of the standard policies' component, if one of them was made.
    pub(crate) fn standard_digest(&self) -> Option<&str> {
        Some(self.standard.get()?.as_ref().ok()?.digest())
    }

    fn sandbox(&self) -> Result<&Sandbox, SettingError> {
        self.sandbox.get_or_init(|| Sandbox::new().map_err(SettingError::new)).as_ref().map_err(Clone::clone)
    }
}

/// The policy's settings without its name around them.
pub(crate) fn settings_of(policy: &StandardPolicy) -> JsonText {
    let named = serde_json::to_value(policy).expect("settings are plain data");
    JsonText::of(&named[policy.name()]).expect("a JSON value is JSON")
}
