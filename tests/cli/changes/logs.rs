//! `FromChangeLog`.

use super::{SECTIONS, publishing, sent, source};
use crate::support::Workdir;

pub const FIRST: &str = r#"{"change":"upsert","row":{"id":1,"v":"a"}}

{"change":"delete","row":{"id":1}}"#;
pub const SECOND: &str = "{\"change\":\"upsert\",\"row\":{\"id\":1,\"v\":\"b\"}}\r\n";

pub fn playing(settings: &str, more: &str) -> String {
    let log = source("out", "FromChangeLog", &format!("Keys: [id], {settings}"));
    publishing(&log, &format!("{SECTIONS}, Stdout: {{}}, {more}"))
}

fn with_logs() -> Workdir {
    let workdir = Workdir::new();
    for (name, content) in
        [("2.jsonl", SECOND), ("1.jsonl", FIRST), ("3.jsonl.part", "{"), ("old/0.jsonl", "{")]
    {
        workdir.write(&format!("log/{name}"), content);
    }
    workdir
}

#[test]
fn a_log_is_discarded_only_once_all_of_it_is_delivered() {
    let (workdir, discarding) = (with_logs(), "Path: log, OnSuccess: Discard");
    assert_eq!(sent(&workdir, &playing("Path: log", "")), "+1 a,-1,+1 b");
    assert_eq!(sent(&workdir, &playing(discarding, "Policies: [Count: {Count: 2}]")), "+1 a,-1");
    workdir.spillway(&["preview", Workdir::SESSION]).exits(0);
    assert_eq!(sent(&workdir, &playing(discarding, "")), "+1 a,-1,+1 b");
    assert_eq!(sent(&workdir, &playing(discarding, "")), "");
    assert!(workdir.path("log/3.jsonl.part").exists() && workdir.path("log/old/0.jsonl").exists());
}

#[test]
fn a_failed_log_is_kept_or_moved_and_replaces_nothing() {
    let (workdir, moving) = (with_logs(), playing("Path: log, OnError: {MoveTo: log/bad}", ""));
    workdir.write("log/2.jsonl", r#"{"change":"upsert","row":{"v":1}}"#);
    workdir
        .run(&playing("Path: log, OnSuccess: Discard", ""))
        .exits(1)
        .says("2.jsonl:1: it has no key column");
    assert_eq!(workdir.read("log/1.jsonl"), FIRST);
    workdir.run(&moving).exits(1);
    assert_eq!(sent(&workdir, &moving), "");
    workdir.write("log/1.jsonl", "{");
    workdir.run(&moving).exits(1);
    assert_eq!([workdir.read("log/1.jsonl"), workdir.read("log/bad/1.jsonl")], ["{", FIRST]);
    workdir.run(&playing("Path: log, OnError: Discard", "")).exits(1);
    assert!(!workdir.path("log/1.jsonl").exists());
}

#[test]
fn debezium_events_are_read_with_or_without_their_schema() {
    let workdir = Workdir::new();
    let events = r#"{"op":"r","before":null,"after":{"id":1,"v":"a"},"source":{}}
{"schema":{},"payload":{"op":"u","before":{"id":1,"v":"a"},"after":{"id":1,"v":"b"}}}
{"op":"d","before":{"id":1},"after":null}
null
{"schema":null,"payload":null}
{"op":"c","after":{"id":2,"v":"c"}}
"#;
    let yaml = playing("Path: log, Format: Debezium", "");
    workdir.write("log/a.jsonl", events);
    assert_eq!(sent(&workdir, &yaml), "+1 a,+1 b,-1,+2 c");
    workdir.run(&playing("Path: log", "")).exits(1).says("Format: Debezium");
    workdir.write("log/b.jsonl", r#"{"op":"t"}"#);
    workdir.run(&yaml).exits(1).says("b.jsonl:1: its `op`");
}

#[test]
fn files_are_played_by_their_numbers_and_a_misnamed_one_is_pointed_out() {
    let workdir = Workdir::new();
    workdir.write("log/changes.json", FIRST);
    workdir.run(&playing("Path: log", "")).exits(0).says("changes.json is not played");
    workdir.write("log/9.jsonl", FIRST);
    workdir.write("log/10.jsonl", SECOND);
    assert_eq!(sent(&workdir, &playing("Path: log", "")), "+1 a,-1,+1 b");
}

#[test]
fn a_file_in_another_format_stops_the_run_and_is_not_discarded() {
    let workdir = Workdir::new();
    let utf16: Vec<_> = SECOND.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (content, said) in [(utf16, "UTF-16"), (SECOND.replace('{', "{\n").into_bytes(), "jq -c")] {
        workdir.write("log/1.jsonl", content);
        workdir
            .run(&playing("Path: log, OnSuccess: Discard", "DeadLetter: {Path: dead}"))
            .exits(1)
            .says(said);
        assert!(workdir.path("log/1.jsonl").exists());
    }
}
