//! The examples and the manual stay true.

use std::fs;
use std::path::PathBuf;

use crate::support::{Workdir, repository};

/// Examples name their files from the repository's root.
fn beside_the_examples() -> Workdir {
    let workdir = Workdir::new();
    std::os::unix::fs::symlink(repository("examples"), workdir.path("examples")).unwrap();
    workdir
}

pub fn files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(repository(folder)).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|found| found == extension)).collect()
}

#[test]
fn the_quickstart_runs_a_component_in_every_role() {
    let workdir = beside_the_examples();
    let run = workdir.spillway(&["run", "examples/quickstart.yaml", "--summary", "summary.json"]).exits(0);
    let celsius = |line: &str| line.rsplit(',').next().unwrap().parse::<f64>().expect(line);
    assert_eq!(run.stdout_text().lines().filter(|line| celsius(line) >= 25.0).count(), 20);
    assert!(run.count("filtered") > 0);
}

#[test]
fn every_example_passes_check() {
    let (workdir, examples) = (beside_the_examples(), files("examples", "yaml"));
    assert!(examples.len() > 4);
    for example in examples {
        let text = fs::read_to_string(&example).unwrap();
        if !spillway::senders::NOT_BUILT.iter().any(|(sender, _)| text.contains(&format!(" {sender}:"))) {
            workdir.spillway(&["check", example.to_str().unwrap()]).exits(0);
        }
    }
}

#[test]
fn the_first_use_of_a_large_component_explains_the_wait() {
    let workdir = Workdir::new();
    let mut component = fs::read(repository("examples/plugins/quickstart.wasm")).unwrap();
    // A custom section of 2^23 bytes, with an empty name.
    component.extend([0, 0x80, 0x80, 0x80, 0x04]);
    component.resize(component.len() + (1 << 23), 0);
    workdir.write("large.wasm", component);
    let says_so = || {
        let mut inspect = workdir.command(&["plugin", "inspect", "large.wasm"]);
        inspect.env("SPILLWAY_CACHE_DIR", workdir.path("cache"));
        workdir.spawn(inspect).wait().exits(0).stderr.contains("compiling a large component")
    };
    assert_eq!([says_so(), says_so()], [true, false]);
}
