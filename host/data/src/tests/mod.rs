//! Drives each part through the traits that the engine uses.

mod csv;
mod dead_letters;
mod json_lines;
mod repeats;
mod spool;
mod stages;
mod template_source;

use std::path::Path;

use proptest::test_runner::{Config, RngSeed};
use spillway_core::stage::{Page, Reader, RunContext, Setup, Source, Want};
use spillway_core::{BodyKind, Result};

use crate::{JsonLines, JsonLinesSettings};

const PLENTY: Want = Want { first: 0, step: 1, count: 1000, max_bytes: 1 << 20 };

pub(crate) fn seeded(cases: u32) -> Config {
    Config { rng_seed: RngSeed::Fixed(1), cases, failure_persistence: None, ..Config::default() }
}

fn setup(seed: u64) -> Setup {
    RunContext::new("run", seed).setup("part")
}

fn json_lines(path: impl AsRef<Path>) -> JsonLines {
    let path = path.as_ref().to_str().unwrap().to_owned();
    JsonLines::new(JsonLinesSettings { path, ..Default::default() }).unwrap()
}

/// What a source has at one index.
#[derive(Debug, Clone, PartialEq)]
enum Entry {
    /// No body is a tombstone. The fields are sorted by name.
    Item(Option<(BodyKind, Vec<u8>)>, Vec<(String, Vec<u8>)>),
    /// The reason, and the line.
    Rejected(String, Vec<u8>),
}

fn json(text: &str) -> Entry {
    Entry::Item(Some((BodyKind::Json, text.into())), Vec::new())
}

fn entries_of(Page { batch, rejections, .. }: &Page) -> Vec<Entry> {
    let entry = |at: usize| match rejections.iter().find(|rejection| rejection.position as usize == at) {
        Some(rejection) => Entry::Rejected(rejection.reason.clone(), rejection.raw.clone().unwrap().into()),
        None => {
            let fields = batch.metadata().iter();
            let mut fields: Vec<_> = fields
                .filter_map(|(name, values)| Some((name.to_string(), values.get(at)?.to_vec())))
                .collect();
            fields.sort();
            Entry::Item(batch.bodies().get(at).map(|body| (batch.kind(), body.to_vec())), fields)
        }
    };
    (0..batch.len()).map(entry).collect()
}

/// Reads to the end, and holds each page to what was asked for.
fn drain(reader: &mut dyn Reader, mut want: Want) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    loop {
        let page = reader.read(want)?;
        let len = page.batch.len();
        assert!(len <= want.count as usize);
        assert!(len <= 1 || page.batch.bodies().bytes_in(0..len - 1) < want.max_bytes as usize);
        entries.extend(entries_of(&page));
        want.first += len as u64 * u64::from(want.step);
        if page.done {
            return Ok(entries);
        }
    }
}

fn read_all(source: &dyn Source, want: Want) -> Result<Vec<Entry>> {
    drain(&mut *source.open(&setup(0))?, want)
}
