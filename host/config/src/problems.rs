//! Errors and warnings, each with its place.

use std::collections::HashSet;
use std::fmt;

use spillway_core::text;

use crate::limits::MAX_PROBLEMS;
use crate::node::Node;
use crate::render;
use crate::source::Place;

/// One thing that is wrong with a configuration.
#[derive(Clone)]
pub struct Problem {
    pub(crate) at: Node,
    pub(crate) is_error: bool,
    pub(crate) message: String,
    pub(crate) help: Option<String>,
    /// The help holds nothing from the configuration, so nothing in it is masked.
    pub(crate) is_help_fixed: bool,
}

impl Problem {
    fn new(at: &Node, is_error: bool, message: String) -> Self {
        Self { at: at.clone(), is_error, message, help: None, is_help_fixed: false }
    }

    /// Adds the way to put it right.
    pub fn help(&mut self, text: impl Into<String>) -> &mut Self {
        (self.help, self.is_help_fixed) = (Some(text.into()), false);
        self
    }
}

/// Everything that is wrong with a configuration. However it is printed, secrets are masked.
#[derive(Clone, Default)]
pub struct Problems(Vec<Problem>);

impl Problems {
    /// Adds an error that points at `at`.
    pub fn error(&mut self, at: &Node, message: impl Into<String>) -> &mut Problem {
        self.0.push_mut(Problem::new(at, true, message.into()))
    }

    /// Adds a warning that points at `at`.
    pub fn warning(&mut self, at: &Node, message: impl Into<String>) -> &mut Problem {
        self.0.push_mut(Problem::new(at, false, message.into()))
    }

    /// Adds all of `others`.
    pub fn append(&mut self, mut others: Problems) {
        self.0.append(&mut others.0);
    }

    /// Whether any is more than a warning.
    pub fn has_errors(&self) -> bool {
        self.0.iter().any(|problem| problem.is_error)
    }

    /// Whether there are neither errors nor warnings.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each problem once, with its line, in the order of the layers and their lines.
    pub fn render(&self, color: bool) -> String {
        let mut seen = HashSet::new();
        let mut problems: Vec<_> = self
            .0
            .iter()
            .filter(|problem| seen.insert((problem.at.place.order(), &problem.message)))
            .collect();
        // Warnings must not crowd out an error.
        problems.sort_by_key(|problem| (!problem.is_error, problem.at.place.order()));
        let is_cut_short = problems.len() > MAX_PROBLEMS;
        problems.truncate(MAX_PROBLEMS);
        problems.sort_by_key(|problem| problem.at.place.order());
        let mut reports: Vec<_> =
            problems.into_iter().map(|problem| render::report(problem, color)).collect();
        if is_cut_short {
            reports.push("  and more\n".to_owned());
        }
        reports.join("\n")
    }

    pub(crate) fn error_at(&mut self, place: &Place, message: impl Into<String>) -> &mut Problem {
        self.error(&Node::null(place.clone()), message)
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }
}

impl fmt::Display for Problems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.render(false).trim_end())
    }
}

impl fmt::Debug for Problems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}")
    }
}

impl std::error::Error for Problems {}

/// A failure whose problem has been added already.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Reported;

impl From<&mut Problem> for Reported {
    fn from(_: &mut Problem) -> Self {
        Self
    }
}

/// The user's own text, for a message.
pub(crate) fn quoted(text: &str) -> String {
    format!("`{}`", text::printable(text, 60))
}
