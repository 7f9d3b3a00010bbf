//! A few of each publisher's failed deliveries. Nothing else in a report needs rows.

use std::collections::HashMap;
use std::io;

use spillway_core::summary::PublisherSummary;
use spillway_core::{Outcome, text};
use spillway_store::{Body, Row, Run};

use crate::course::Name;
use crate::words;

/// With enough samples in hand, this many more rows are searched for a cause that has none.
const SEARCHED_ROWS: usize = 1_000_000;
const OPENING_CHARS: usize = 200;
const MAX_BODY_BYTES: usize = 8192;

pub struct Sample {
    pub source: String,
    pub index: u64,
    pub destination: String,
    pub outcome: Outcome,
    pub attempts: u32,
    pub settled_ns: Option<u64>,
    pub error: String,
    /// Or why there is none to show.
    pub body: Result<String, &'static str>,
}

/// What one publisher still lacks.
struct Search<'a> {
    publisher: &'a PublisherSummary,
    wanted: usize,
    causes: Vec<(Outcome, String)>,
    samples: Vec<Sample>,
}

/// The first `count` failures of each publisher, and one for each of its `count` commonest causes.
pub fn read(
    run: &Run,
    publishers: &[PublisherSummary],
    count: usize,
) -> (HashMap<Name, Vec<Sample>>, Option<io::Error>) {
    let search = |publisher| Search::new(publisher, count);
    let mut searches: Vec<_> = publishers.iter().map(search).filter(|search| search.wanted > 0).collect();
    let damage = if searches.is_empty() { None } else { fill(run, &mut searches).err() };
    let found =
        |Search { publisher, samples, .. }| ((publisher.session.clone(), publisher.name.clone()), samples);
    (searches.into_iter().map(found).collect(), damage)
}

fn fill(run: &Run, searches: &mut [Search]) -> io::Result<()> {
    let positions: HashMap<_, _> = (searches.iter().enumerate())
        .map(|(position, &Search { publisher, .. })| ((&*publisher.session, &*publisher.name), position))
        .collect();
    let mut spare_rows = SEARCHED_ROWS;
    for batch in run.rows()? {
        let batch = batch?;
        for row in batch.iter().filter(|row| row.outcome.is_failure()) {
            if let Some(&position) = positions.get(&(row.session, row.publisher)) {
                searches[position].offer(&row);
            }
        }
        if searches.iter().all(|search| search.samples.len() >= search.wanted) {
            spare_rows = spare_rows.saturating_sub(batch.iter().len());
            if spare_rows == 0 || searches.iter().all(|search| search.causes.is_empty()) {
                break;
            }
        }
    }
    Ok(())
}

impl<'a> Search<'a> {
    fn new(publisher: &'a PublisherSummary, count: usize) -> Self {
        let causes = publisher.errors.iter().filter(|group| group.outcome.is_failure()).take(count);
        let causes = causes.map(|group| (group.outcome, opening(&group.example))).collect();
        let wanted = publisher.outcomes.failures().min(count as u64) as usize;
        Self { publisher, wanted, causes, samples: Vec::new() }
    }

    fn offer(&mut self, row: &Row) {
        let unseen = self.causes.len();
        if unseen > 0 {
            let error = opening(row.error.unwrap_or_default());
            self.causes.retain(|(outcome, example)| (*outcome, example) != (row.outcome, &error));
        }
        if self.samples.len() < self.wanted || self.causes.len() < unseen {
            self.samples.push(Sample {
                source: words::name(row.source),
                index: row.index,
                destination: words::name(row.destination),
                outcome: row.outcome,
                attempts: row.attempts,
                settled_ns: row.settled_ns.and_then(|time| time.try_into().ok()),
                error: words::quoted(row.error.unwrap_or_default()),
                body: body(row.body),
            });
        }
    }
}

/// What an error has in common with its cause's example, which is made printable and may be cut short.
fn opening(error: &str) -> String {
    text::printable(error, OPENING_CHARS).chars().take(OPENING_CHARS).collect()
}

fn body(body: Body) -> Result<String, &'static str> {
    match body {
        Body::Json([]) | Body::Bytes([]) => Err("Its body is empty."),
        Body::Json(bytes) | Body::Bytes(bytes) => Ok(match str::from_utf8(bytes) {
            Ok(text) => words::quoted(text),
            Err(_) => words::quoted(&bytes[..bytes.len().min(MAX_BODY_BYTES)].escape_ascii().to_string()),
        }),
        Body::Tombstone => Err("It is a tombstone, with no body."),
        Body::Omitted => Err("The record does not hold its body."),
    }
}
