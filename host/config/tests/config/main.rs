//! The crate as its callers use it.

mod binding;
mod errors;
mod export;
mod files;
mod keys;
mod layers;
mod limits;
mod placeholders;
mod printing;
mod properties;
mod secrets;

use std::path::PathBuf;

use serde::de::DeserializeOwned;
use spillway_config::{Layers, Node, Problems, parse};
use tempfile::TempDir;

fn tree(text: &str) -> Node {
    parse("a.yaml", text).unwrap()
}

fn json(text: &str) -> String {
    tree(text).to_json()
}

fn refusal(text: &str) -> String {
    parse("a.yaml", text).unwrap_err().render(false)
}

fn bind<T: DeserializeOwned>(node: &Node) -> Result<T, String> {
    let mut problems = Problems::default();
    let bound = node.bind(&mut problems);
    assert_eq!(bound.is_some(), problems.is_empty());
    bound.ok_or_else(|| problems.render(false))
}

/// The first line of each error.
fn messages(report: &str) -> Vec<&str> {
    report.lines().filter_map(|line| line.trim_start().strip_prefix("× ")).collect()
}

#[track_caller]
fn assert_has(report: &str, parts: &[&str]) {
    for part in parts {
        assert!(report.contains(part), "`{part}` is not in:\n{report}");
    }
}

/// Layers over files in a temporary folder.
struct Project {
    folder: TempDir,
    layers: Layers,
}

impl Project {
    fn new(main: impl AsRef<[u8]>) -> Self {
        let mut project = Self { folder: TempDir::new().unwrap(), layers: Layers::default() };
        project.layers.main = project.write("main.yaml", main);
        project
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    fn overlay(mut self, text: &str) -> Self {
        let path = self.write(&format!("overlay{}.yaml", self.layers.files.len() + 1), text);
        self.layers.files.push(path);
        self
    }

    fn set(mut self, argument: &str) -> Self {
        self.layers.overrides.push(argument.to_owned());
        self
    }

    fn variable(mut self, name: &str, value: &str) -> Self {
        self.layers.environment.push((name.to_owned(), value.to_owned()));
        self
    }

    fn tree(&self) -> Node {
        self.layers.load().unwrap()
    }

    fn json(&self) -> String {
        self.tree().to_json()
    }

    fn refusal(&self) -> String {
        self.layers.load().unwrap_err().render(false)
    }
}
