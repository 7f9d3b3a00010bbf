//! Binds a tree to a serde type, and finds all of its errors.
//!
//! serde stops at the first error. So each error is recorded and worked around, by leaving the bad node
//! out or by standing in for a missing key, and binding starts again until nothing new turns up.

mod access;
mod blank;
mod fault;
mod value;
mod variant;

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};

use serde::de::DeserializeOwned;

use self::fault::Fault;
use self::value::Value;
use crate::limits::MAX_PROBLEMS;
use crate::node::Node;
use crate::problems::{Problems, quoted};

impl Node {
    /// This node as a `T`. If it is not one, all the reasons are added to `problems`.
    ///
    /// Under `#[serde(flatten)]` or `untagged`, serde matches keys and types itself, so strictly.
    pub fn bind<T: DeserializeOwned>(&self, problems: &mut Problems) -> Option<T> {
        self.bind_except(&[], problems)
    }

    /// As [`bind`](Self::bind), but this node's keys in `others` are left for the caller.
    pub fn bind_except<T: DeserializeOwned>(&self, others: &[&str], problems: &mut Problems) -> Option<T> {
        let findings = Findings::default();
        let bound = loop {
            let value = Value { node: self, key: None, others, findings: &findings };
            match value.run(T::deserialize) {
                Ok(bound) => break Some(bound),
                Err(_) if findings.is_bad(self) || findings.problems.borrow().len() > MAX_PROBLEMS => {
                    break None;
                }
                Err(_) => {}
            }
        };
        let found = findings.problems.into_inner();
        let bound = bound.filter(|_| found.is_empty());
        problems.append(found);
        bound
    }
}

/// What the passes so far have found. Nodes are known by their address.
#[derive(Default)]
struct Findings {
    problems: RefCell<Problems>,
    /// Nodes that later passes leave out.
    bad: RefCell<HashSet<*const Node>>,
    /// For each map, the required keys that later passes make up.
    made_up: RefCell<HashMap<*const Node, Vec<&'static str>>>,
    /// Maps whose keys have been checked against a list of fields.
    checked: RefCell<HashSet<(*const Node, *const &'static str)>>,
    /// How often something was left out or made up. A type's complaint about the result is only noise.
    repairs: Cell<usize>,
}

impl Findings {
    fn is_bad(&self, node: &Node) -> bool {
        self.bad.borrow().contains(&std::ptr::from_ref(node))
    }

    /// Whether this pass should read `node`.
    fn admits(&self, node: &Node) -> bool {
        let is_bad = self.is_bad(node);
        self.repairs.set(self.repairs.get() + usize::from(is_bad));
        !is_bad
    }

    fn made_up_for(&self, node: &Node) -> Vec<&'static str> {
        let keys = self.made_up.borrow().get(&std::ptr::from_ref(node)).cloned().unwrap_or_default();
        self.repairs.set(self.repairs.get() + keys.len());
        keys
    }

    /// Returns whether that is news.
    fn make_up(&self, node: &Node, key: &'static str) -> bool {
        let mut made_up = self.made_up.borrow_mut();
        let keys = made_up.entry(node).or_default();
        let is_new = !keys.contains(&key);
        keys.push(key);
        is_new
    }

    /// `help` comes from the type that is being bound, and never from the file.
    fn report(&self, at: &Node, message: String, help: Option<String>) {
        let mut problems = self.problems.borrow_mut();
        let problem = problems.error(at, message);
        (problem.help, problem.is_help_fixed) = (help, true);
    }
}

impl Value<'_> {
    /// Reads this node with `read`. A fault that arises here, and not deeper, is recorded here.
    fn run<T>(self, read: impl FnOnce(Self) -> Result<T, Fault>) -> Result<T, Fault> {
        let repairs = self.findings.repairs.get();
        read(self).map_err(|fault| {
            let is_intact = repairs == self.findings.repairs.get();
            let report = |message, help| self.findings.report(self.node, message, help);
            match fault {
                Fault::Retry => return Fault::Retry,
                Fault::Explained => {}
                Fault::Refused { message, help } => report(message, help),
                Fault::Expected { what, help } => report(self.mismatch(&what), help),
                Fault::Missing(key) => report(format!("`{key}` is missing"), None),
                Fault::Custom(message) if is_intact => match self.key {
                    Some(key) => report(format!("{} is not valid: {message}", quoted(key.text())), None),
                    None => report(message, None),
                },
                Fault::Custom(_) => {}
            }
            self.findings.bad.borrow_mut().insert(self.node);
            Fault::Retry
        })
    }

    fn mismatch(self, expected: &str) -> String {
        let subject = self.key.map_or("this".to_owned(), |key| quoted(key.text()));
        let found = match (self.node.scalar(), self.node.collection()) {
            (Some(scalar), _) if scalar.secret => "the value from the environment".to_owned(),
            (Some(scalar), _) if !scalar.text.is_empty() => quoted(&scalar.text),
            (_, Some(collection)) if collection.is_list() => "a list".to_owned(),
            (_, Some(_)) => "a map".to_owned(),
            _ => "empty".to_owned(),
        };
        format!("{subject} must be {expected}, not {found}")
    }
}
