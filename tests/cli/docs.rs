//! Every YAML block of the manual passes `check`.

pub mod blocks;

use std::fs;

use sha2::{Digest, Sha256};

use self::blocks::{Completed, matches};
use crate::support::{Workdir, repository};

/// The variables that need a value of some form. Any other is a word.
const VARIABLES: &[(&str, &str)] = &[
    ("DATABASE", "Host=127.0.0.1;Database=shop;Username=loader"),
    ("SERVICE_BUS", "Endpoint=sb://127.0.0.1;SharedAccessKeyName=send;SharedAccessKey=key"),
    ("AZURE_STORAGE", "BlobEndpoint=http://127.0.0.1/shop;AccountName=shop;AccountKey=a2V5"),
];
/// The files that the manual's readers are taken to have.
const FILES: &[(&str, &str)] = &[
    ("orders.jsonl", "{}"),
    ("exports/1.jsonl", "{}"),
    ("order.json", "{}"),
    ("orders/1.xml", "<order/>"),
    ("samples/1.json", "{}"),
    ("people.csv", "name;age\nAda;36\n"),
    ("SessionData/load.json", "{}"),
    ("order.avsc", r#"{"type": "record", "name": "Order", "fields": []}"#),
];

/// The quickstart's plugin, which has every role, stands in for each component.
fn check(workdir: &Workdir, Completed { file, layers }: &Completed) -> Result<(), String> {
    let component = fs::read(repository("examples/plugins/quickstart.wasm")).unwrap();
    matches(r"Component: (plugins/\w+\.wasm)", file)
        .into_iter()
        .for_each(|path| workdir.write(path, &component));
    let digest = format!("{:x}", Sha256::digest(&component));
    let pins = matches(r"Sha256: ([0-9a-f]{64})", file).into_iter();
    workdir.write(Workdir::SESSION, pins.fold(file.clone(), |file, pin| file.replace(pin, &digest)));
    let mut command = workdir.command(&["check", Workdir::SESSION]);
    for (number, layer) in layers.iter().enumerate() {
        workdir.write(&format!("{number}.yaml"), layer);
        command.args(["-w", &format!("{number}.yaml")]);
    }
    for name in layers.iter().chain([file]).flat_map(|text| matches(r"\$\{([A-Z_]+)\}", text)) {
        command
            .env(name, VARIABLES.iter().find(|(known, _)| *known == name).map_or("word", |(_, value)| value));
    }
    let checked = workdir.spawn(command).wait();
    if checked.code == Some(0) { Ok(()) } else { Err(checked.stderr) }
}

#[test]
fn every_block_of_the_manual_passes_check() {
    let (workdir, blocks) = (Workdir::new(), blocks::all());
    FILES.iter().for_each(|(name, content)| workdir.write(name, content));
    let mut refused = String::new();
    for block in &blocks {
        let result = match &block.completed {
            Some(completed) => check(&workdir, completed),
            None => spillway::config::parse("manifest", &block.text).map(drop).map_err(|why| why.to_string()),
        };
        refused.extend(result.err().map(|why| format!("{}\n{why}\n", block.place)));
    }
    assert!(blocks.len() > 30 && refused.is_empty(), "{refused}");
}
