//! Metrics, JSON logs and JUnit XML, each read by a parser that is not ours.

mod junit;
mod logs;
mod metrics;

use serde::de::DeserializeOwned;

use crate::support::{Workdir, repository};

/// What `watching/peer.py` finds in `file`.
#[track_caller]
pub fn parsed<T: DeserializeOwned>(workdir: &Workdir, format: &str, file: &str) -> Vec<T> {
    let mut python = workdir.program(repository("tests/cli/watching/python").to_str().unwrap());
    let output = python.arg(repository("tests/cli/watching/peer.py")).args([format, file]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

/// `yaml` with another name for the publisher `p`.
pub fn renamed(yaml: &str, name: &str) -> String {
    yaml.replace("Name: p,", &format!("Name: {},", serde_json::Value::from(name)))
}
