//! Drives the binary as a user would.

#[path = "../support/mod.rs"]
mod support;

mod bad_files;
mod changes;
mod commands;
#[cfg(feature = "default")]
mod docs;
mod endings;
mod examples;
mod filters;
mod init;
#[cfg(feature = "default")]
mod jobs;
mod k8s;
mod merge;
#[cfg(feature = "redis")]
mod million;
mod replay;
#[cfg(feature = "http")]
mod report;
mod resume;
mod running;
mod runs;
#[cfg(feature = "default")]
mod schema;
mod shards;
mod store;
mod streams;
mod watching;

/// Numbered items, and one publisher `p` with these keys, given in flow style. `count` may be `null`.
fn session(count: impl std::fmt::Display, keys: &str) -> String {
    format!(
        "DataSources:
  - Name: items
    Generator: Template
    GeneratorConfiguration: {{Count: {count}, Body: {{id: '{{{{ index() }}}}', luck: '{{{{ int(0, 999999) }}}}'}}}}
Sessions:
  - Name: s
    Publishers:
      - {{Name: p, DataSourceNames: [items], {keys}}}
"
    )
}

/// The `id` on each line.
fn ids(lines: &str) -> Vec<u64> {
    let id =
        |line: &str| serde_json::from_str::<serde_json::Value>(line).expect(line)["id"].as_u64().unwrap();
    lines.lines().map(id).collect()
}

fn up_to(count: u64) -> Vec<u64> {
    (0..count).collect()
}

/// The same publisher, reading JSON Lines.
fn from_lines(path: &str, keys: &str) -> String {
    format!(
        "DataSources: [{{Name: lines, Generator: FromJsonLines, GeneratorConfiguration: {{Path: {path}}}}}]
Sessions: [{{Name: s, Publishers: [{{Name: p, DataSourceNames: [lines], {keys}}}]}}]"
    )
}
