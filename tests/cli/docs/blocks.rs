//! The YAML blocks of the manual, each completed to a session file by its top-level keys.
//!
//! | A block with | Is taken as |
//! |---|---|
//! | `apiVersion` | A Kubernetes manifest, which only has to be YAML |
//! | A key that is a path | A layer over the block before it |
//! | `Sessions` | A whole file |
//! | `Plugins`, `DataSources` or `Storages` | A file, with a publisher of its last source added |
//! | List entries | The `DataSources` of such a file |
//! | `Body` or `Text` | The settings of a `Template` in such a file |
//! | `Publishers` | The keys of a session |
//! | Any other | The keys of a publisher, with `Stdout` unless it has a sender |
//!
//! A source that is named in `DataSourceNames` and is not declared becomes a template. A file that names no source, as
//! one for a replay, is given one.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;
use spillway::senders::{SenderSettings, Visitor, visit_all};

use crate::support::repository;

pub struct Block {
    /// The page and the line.
    pub place: String,
    pub text: String,
    /// Nothing for a manifest.
    pub completed: Option<Completed>,
}

pub struct Completed {
    pub file: String,
    pub layers: Vec<String>,
}

pub fn all() -> Vec<Block> {
    let fence = Regex::new(r"(?ms)^( *)```ya?ml\n(.*?)^ *```").unwrap();
    let mut blocks = Vec::<Block>::new();
    for page in pages(&repository("docs")).into_iter().chain([repository("README.md")]) {
        let content = fs::read_to_string(&page).unwrap();
        for found in fence.captures_iter(&content) {
            let line = content[..found.get(0).unwrap().start()].lines().count() + 1;
            let lines =
                found[2].lines().map(|line| line.strip_prefix(&found[1]).unwrap_or(line).to_owned() + "\n");
            let text: String = lines.collect();
            let completed = complete(&text, blocks.last());
            blocks.push(Block { place: format!("{}:{line}", page.display()), text, completed });
        }
    }
    blocks
}

fn pages(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = paths.flat_map(|path| if path.is_dir() { pages(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|extension| extension == "md")).collect()
}

/// The first group of each match.
pub fn matches<'t>(pattern: &str, text: &'t str) -> Vec<&'t str> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found.get(1).unwrap().as_str()).collect()
}

fn indented(text: &str, spaces: usize) -> String {
    text.lines().map(|line| format!("{:spaces$}{line}\n", "")).collect()
}

fn complete(text: &str, previous: Option<&Block>) -> Option<Completed> {
    let keys = matches(r"(?m)^(-|\w\S*?):?(?: |$)", text);
    let has = |wanted: &[&str]| keys.iter().any(|key| wanted.contains(key));
    if has(&["apiVersion"]) {
        return None;
    }
    if keys.iter().any(|key| key.contains(':')) {
        let base = previous.and_then(|block| block.completed.as_ref()).expect("a layer follows its file");
        return Some(Completed {
            file: base.file.clone(),
            layers: [&base.layers[..], &[text.to_owned()]].concat(),
        });
    }
    let file = if has(&["Sessions"]) {
        text.to_owned()
    } else if has(&["Plugins", "DataSources", "Storages"]) {
        with_publisher(text)
    } else if has(&["-"]) {
        with_publisher(&format!("DataSources:\n{}", indented(text, 2)))
    } else if has(&["Body", "Text"]) {
        let head = "DataSources:\n  - Name: items\n    Generator: Template\n    GeneratorConfiguration:\n";
        with_publisher(&(head.to_owned() + &indented(text, 6)))
    } else if has(&["Publishers"]) {
        session(text)
    } else {
        publisher("items", &(text.to_owned() + if has(&senders()) { "" } else { "Stdout: {}\n" }))
    };
    let reads =
        if file.contains("DataSource") { "" } else { "Sessions:0:Publishers:0:DataSourceNames: [items]\n" };
    Some(Completed { layers: vec![reads.to_owned() + &missing_sources(&(file.clone() + reads))], file })
}

fn session(keys: &str) -> String {
    format!("Sessions:\n  - Name: s\n{}", indented(keys, 4))
}

fn publisher(source: &str, keys: &str) -> String {
    session(&format!("Publishers:\n  - Name: p\n    DataSourceNames: [{source}]\n{}", indented(keys, 4)))
}

fn declared_sources(file: &str) -> Vec<&str> {
    matches(r"Name: ([\w-]+),?\s+Generator:", file)
}

fn with_publisher(file: &str) -> String {
    file.to_owned() + &publisher(declared_sources(file).last().unwrap_or(&"items"), "Stdout: {}")
}

/// A layer that adds them. A position past the end of a list adds an item.
fn missing_sources(file: &str) -> String {
    let named = matches(r"DataSourceNames: \[(.*?)\]", file).into_iter().flat_map(|names| names.split(", "));
    let missing: BTreeSet<_> = named.filter(|name| !declared_sources(file).contains(name)).collect();
    let settings = "Generator: Template, GeneratorConfiguration: {Count: 1, Body: {id: 1}}";
    let entries =
        missing.iter().zip(100..).map(|(name, position)| format!("{position}: {{Name: {name}, {settings}}}"));
    format!("DataSources: {{{}}}", entries.collect::<Vec<_>>().join(", "))
}

fn senders() -> Vec<&'static str> {
    struct Keys(Vec<&'static str>);

    impl Visitor for Keys {
        fn visit<S: SenderSettings>(&mut self) {
            self.0.push(S::KEY);
        }
    }

    let mut keys = Keys(Vec::new());
    visit_all(&mut keys);
    keys.0
}
