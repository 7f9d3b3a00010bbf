//! Regular expressions that choose among names.

use std::sync::Arc;

use spillway_core::{Error, Result, SettingError, text};

/// As in .NET, it may look ahead and behind, which is how files for QaaS leave a name out.
#[derive(Debug, Clone)]
pub struct NamePattern(Arc<fancy_regex::Regex>);

impl NamePattern {
    /// Compiles a pattern that a session file gives.
    pub fn new(pattern: &str) -> Result<Self, SettingError> {
        let refuse = |error: fancy_regex::Error| {
            SettingError::new("this is not a regular expression").help(error.to_string())
        };
        fancy_regex::Regex::new(pattern).map(|regex| Self(regex.into())).map_err(refuse)
    }

    /// Whether it matches anywhere in `name`. It fails where that would take too long to tell.
    pub fn matches(&self, name: &str) -> Result<bool> {
        self.0.is_match(name).map_err(|_| {
            Error::new(format_args!("the pattern backtracks too much on `{}`", text::printable(name, 200)))
        })
    }
}
