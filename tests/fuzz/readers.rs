//! The files that sources read.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use proptest::prelude::*;
use serde_json::json;
use spillway_core::stage::{DataSource, RunContext, Source, Want};
use spillway_core::{BodyKind, Result, json};
use spillway_data::JsonLines;
use spillway_data::changes::{ChangeLog, Changes, LogFolder};
use spillway_data::sources::{Csv, Documents, Files, Folder, Replay, Selection, WholeFiles, Wrapping};
use tempfile::TempDir;

use crate::damage::damaged;
use crate::{seeded, settings};

/// How many items it has, beside those that it rejects.
fn count(source: &dyn Source) -> Result<usize> {
    let mut reader = source.open(&RunContext::new("run", 1).setup("source"))?;
    let (mut want, mut items) = (Want { first: 0, step: 1, count: 2, max_bytes: 100 }, 0);
    for _ in 0..1000 {
        let page = reader.read(want)?;
        for (position, body) in (0..).zip(page.batch.bodies().iter()) {
            if page.rejections.iter().all(|rejection| rejection.position != position) {
                let body = body.filter(|_| page.batch.kind() == BodyKind::Json);
                body.into_iter().try_for_each(json::validate).unwrap();
                items += 1;
            }
        }
        want.first += page.batch.len() as u64;
        if page.done {
            return Ok(items);
        }
    }
    panic!("it does not end");
}

/// Each sample must give items as it is, so that the damage starts from something sound.
fn holds_for<S: Source>(samples: &[impl AsRef<[u8]>], source: impl Fn(&Path) -> S) {
    let folder = TempDir::new().unwrap();
    let read = |bytes: &[u8]| {
        let path = folder.path().join("1.jsonl");
        fs::write(&path, bytes).unwrap();
        count(&source(&path))
    };
    for sample in samples {
        assert!(read(sample.as_ref()).unwrap() > 0);
    }
    proptest!(seeded(), |(bytes in damaged(samples))| {
        if let Err(error) = read(&bytes) {
            let error = error.to_string();
            prop_assert!(error.contains("1.jsonl") || error.contains("stored session"), "{error}");
        }
    });
}

fn files(path: &Path) -> Files {
    Files::new(Folder::new(settings(json!({"Path": path}))).unwrap(), Selection::default()).unwrap()
}

fn plain_and_compressed(text: &str) -> [Vec<u8>; 3] {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    gzip.write_all(text.as_bytes()).unwrap();
    [text.into(), gzip.finish().unwrap(), zstd::encode_all(text.as_bytes(), 1).unwrap()]
}

#[test]
fn csv() {
    let samples = plain_and_compressed("\u{feff}sep=;\na;b\r\n1;\"x\"\"y\nz\"\n\n 2 ;é\n");
    for keys in [json!({}), json!({"HasHeaderRecord": false, "TrimWhiteSpace": true})] {
        holds_for(&samples, |path| Csv::new(files(path), settings(keys.clone())).unwrap());
    }
}

#[test]
fn json_lines_and_dead_letters() {
    let text = r#"{"a":[1,"é"]}
{"spillway_dead_letter":1,"body_encoding":"json","metadata":{"Redis.Key":"k","B":{"base64":"/w=="}},"body":{"id":7}}
{"spillway_dead_letter":1,"body_encoding":"base64","metadata":{},"body":"AAE="}"#;
    holds_for(&plain_and_compressed(text), |path| {
        JsonLines::new(settings(json!({"Path": path, "DeadLetters": "Any"}))).unwrap()
    });
}

#[test]
fn lettuce_envelopes() {
    let sample = r#"{"Body":"AAE=","RoutingKey":"k"}"#;
    holds_for(&[sample], |path| WholeFiles::new(files(path), Wrapping::Lettuce));
}

#[test]
fn session_data() {
    let sample = r#"{"Name":"s","Inputs":[{"Name":"p","SerializationType":"Json","Data":[{"Body":null},
        {"Body":"e30=","MetaData":{"Redis":{"SetScore":1.5},"Kafka":{"MessageKey":"AA==","Headers":{"a":"b"}}}}]}]}"#;
    let wanted = json!([{"SessionName": "s", "CommunicationDataList": [{"Name": "p", "Type": "Input"}]}]);
    holds_for(&[sample], |path| Replay::new(settings(wanted.clone()), vec![Documents::Files(files(path))]));
}

#[test]
fn change_logs() {
    let own = r#"{"change":"upsert","row":{"id":1.5,"v":"a"}}
{"change":"delete","row":{"id":"b"}}"#;
    let debezium = r#"{"schema":{},"payload":{"op":"u","before":{"id":1},"after":{"id":2}}}
{"op":"d","before":{"id":1},"after":null}"#;
    for (format, sample) in [("Spillway", own), ("Debezium", debezium)] {
        holds_for(&[sample], |path| {
            let folder = Arc::new(LogFolder(path.parent().unwrap().into()));
            ChangeLog::new(settings(json!({"Keys": ["id"], "Format": format})), folder).unwrap()
        });
    }
}

#[test]
fn a_damaged_state_is_never_believed() {
    let folder = TempDir::new().unwrap();
    let (rows, state) = (folder.path().join("rows.jsonl"), folder.path().join("spillway.state"));
    fs::write(&rows, "{\"id\":1}\n{\"id\":\"b\"}\n").unwrap();
    let changes = || {
        let rows = DataSource::new("rows", JsonLines::new(settings(json!({"Path": rows}))).unwrap());
        let keys = json!({"Keys": ["id"], "State": {"Path": folder.path()}});
        Changes::new(settings(keys), vec![rows], "rows").unwrap()
    };
    let first = changes();
    assert_eq!(count(&first).unwrap(), 2);
    first.commit().unwrap();
    drop(first);
    assert_eq!(count(&changes()).unwrap(), 0);

    let sound = fs::read(&state).unwrap();
    proptest!(seeded(), |(bytes in damaged(&[&sound]))| {
        fs::write(&state, &bytes).unwrap();
        prop_assert_eq!(count(&changes()).is_ok(), bytes == sound);
    });
}
