//! Session files written for QaaS, and data files as people save them, through the binary.

#[path = "../support/mod.rs"]
mod support;

mod command_line;
mod csv;
#[cfg(feature = "http")]
mod data_lake;
mod derived;
mod files;
mod json;
mod limits;
#[cfg(feature = "parquet")]
mod parquet;
mod rules;
#[cfg(feature = "s3")]
mod s3;
mod schemas;
mod storages;
#[cfg(feature = "http")]
mod urls;

use serde_json::Value;
use support::{Finished, Workdir};

/// An entry of `DataSources`. `more` holds its further keys, in flow style like `settings`.
fn source(name: &str, generator: &str, settings: &str, more: &str) -> String {
    format!("{{Name: {name}, Generator: {generator}, GeneratorConfiguration: {settings}, {more}}}")
}

/// A source whose items are its name and a number from 0, as JSON strings.
fn numbered(name: &str, count: usize) -> String {
    source(name, "Template", &format!("{{Count: {count}, Body: '{name}{{{{ index() }}}}'}}"), "")
}

/// A file whose publisher `p`, with the further `keys`, prints the source `it`.
fn printing(sources: &[String], keys: &str) -> String {
    format!(
        "DataSources: [{}]\nSessions: [{{Name: s, Publishers: [{{Name: p, DataSourceNames: [it], Stdout: {{}}, {keys}}}]}}]\n",
        sources.join(", ")
    )
}

/// The same file, for bodies that may hold line breaks.
fn unframed(yaml: &str) -> String {
    yaml.replace("Stdout: {}", "Stdout: {Framing: None}")
}

/// Runs a file that prints one generator's items.
fn generate(workdir: &Workdir, generator: &str, settings: &str) -> Finished {
    workdir.run(&printing(&[source("it", generator, settings, "")], ""))
}

fn lines(finished: &Finished) -> Vec<&str> {
    finished.stdout_text().lines().collect()
}

fn values(finished: &Finished) -> Vec<Value> {
    lines(finished).into_iter().map(|line| serde_json::from_str(line).expect(line)).collect()
}

/// What was printed, without quotes and on one line.
fn words(finished: &Finished) -> String {
    lines(finished).join(" ").replace('"', "")
}

/// One metadata field of each recorded item.
fn recorded(workdir: &Workdir, field: &str) -> Vec<String> {
    workdir.rows().iter().map(|row| row.metadata[field].as_str().unwrap_or("-").to_owned()).collect()
}

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut encoder, bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

fn zstd(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    zstd::encode_all(bytes.as_ref(), 1).unwrap()
}
