//! `runs replay`: what it sends, and what it leaves alone.

#[cfg(feature = "kafka")]
mod kafka;
#[cfg(feature = "sftp")]
mod objects;
mod omissions;
mod pace;
#[cfg(feature = "redis")]
mod redis;
mod targets;

use std::fs;

use serde_json::Value;

use crate::support::{Finished, Running, Workdir, guest};
use crate::{from_lines, ids, session, up_to};

const TO_OUT: &str = "File: {Path: out}";
const TO_COPY: [&str; 2] = ["-r", "Sessions:0:Publishers:0:File:Path=copy"];

fn start(workdir: &Workdir, arguments: &[&str]) -> Running {
    workdir.spawn(workdir.command(&[&["runs", "replay", "--summary", "summary.json"], arguments].concat()))
}

#[track_caller]
fn replay(workdir: &Workdir, arguments: &[&str]) -> Finished {
    start(workdir, arguments).wait()
}

fn id_of(run: &Finished) -> &str {
    run.summary["run"].as_str().unwrap()
}

/// These members of each row of a run.
fn columns(workdir: &Workdir, run: &str, members: &[&str]) -> Vec<Vec<Value>> {
    let export = workdir.spillway(&["runs", "export", run]).exits(0);
    let rows = export.stdout_text().lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    rows.map(|row| members.iter().map(|member| row[member].clone()).collect()).collect()
}

#[test]
fn a_replay_is_a_run_of_the_same_items_under_the_same_identities() {
    let workdir = Workdir::new();
    workdir.write("in.jsonl", "{\"id\":7,\"big\":12345678901234567890.10}\n");
    let sources = "DataSources:
  - {Name: made, Generator: Template, GeneratorConfiguration: {Count: 700, Body: {id: '{{ index() }}', at: '{{ now() }}'}}}
  - {Name: read, Generator: FromJsonLines, GeneratorConfiguration: {Path: in.jsonl}}";
    let keys = "Iterations: 2, MetaData: {OrderKey: '{{ uuid() }}'}, Policies: [Count: {Count: 1402}]";
    let yaml = format!(
        "{sources}\nSessions: [{{Name: s, Publishers: [{{Name: p, DataSourceNames: [read, made], {keys}, {TO_OUT}}}]}}]"
    );
    let run = workdir.run(&yaml).exits(0);
    fs::remove_file(workdir.path("in.jsonl")).unwrap();
    let members = ["session", "publisher", "target", "pass", "source", "index", "metadata", "body"];
    for speed in ["1", "max"] {
        let again = replay(&workdir, &[&[id_of(&run), "--speed", speed], &TO_COPY[..]].concat()).exits(0);
        assert_eq!((again.count("written"), &again.summary["replay_of"]), (1402, &run.summary["run"]));
        assert_eq!(workdir.read("copy"), workdir.read("out"));
        assert_eq!(columns(&workdir, "last", &members), columns(&workdir, id_of(&run), &members));
        fs::remove_file(workdir.path("copy")).unwrap();
    }
    replay(&workdir, &[&["last"], &TO_COPY[..]].concat()).exits(0);
    assert_eq!(workdir.read("copy"), workdir.read("out"), "a replay can be replayed");
}

#[test]
fn filters_and_payloads_do_not_run_twice_and_serializers_do() {
    let workdir = Workdir::new();
    let keys = "Filters: [Reshape: {Body: {wrapped: '{{ id }}'}}], RecordsPerPayload: 2";
    workdir.run(&session(4, &format!("{keys}, {TO_OUT}"))).exits(0);
    replay(&workdir, &TO_COPY).exits(0);
    assert_eq!(
        workdir.read("copy"),
        "[{\"wrapped\":0},{\"wrapped\":1}]\n[{\"wrapped\":2},{\"wrapped\":3}]\n"
    );

    workdir.write("other.yaml", "Sessions: [{Name: t, Publishers: [{Name: q, Serialize: {Serializer: Yaml}, Stdout: {Framing: None}}]}]");
    let printed = replay(&workdir, &["--file", "other.yaml"]).exits(0);
    assert_eq!(printed.stdout_text().matches("- wrapped: ").count(), 4);
}

#[test]
fn a_plugin_that_only_a_source_used_need_not_exist() {
    let workdir = Workdir::new();
    fs::copy(guest("redact"), workdir.path("redact.wasm")).unwrap();
    let plugins = "Plugins: [{Name: Redact, Component: redact.wasm}, {Name: Gone, Component: gone.wasm}]\n";
    let yaml = session(3, &format!("Filters: [Redact: {{fields: [luck]}}], {TO_OUT}"));
    workdir.run(&(yaml.clone() + &plugins.replace("gone.wasm", "redact.wasm"))).exits(0);
    workdir.write(Workdir::SESSION, yaml.replace("Generator: Template", "Generator: Gone") + plugins);
    replay(&workdir, &TO_COPY).exits(0);
    assert_eq!(workdir.read("copy"), workdir.read("out"));
    fs::remove_file(workdir.path("redact.wasm")).unwrap();
    replay(&workdir, &TO_COPY).exits(2).says("redact.wasm");
}

fn changes(keys: &str) -> String {
    format!(
        "DataSources:
  - {{Name: rows, Generator: FromJsonLines, GeneratorConfiguration: {{Path: rows.jsonl}}}}
  - {{Name: out, Generator: Changes, DataSourceNames: [rows], GeneratorConfiguration: {{Keys: [id], State: {{Path: state}}}}}}
Sessions: [{{Name: s, Publishers: [{{Name: p, DataSourceNames: [out], {keys}}}]}}]"
    )
}

#[test]
fn a_change_source_keeps_its_state_and_a_tombstone_stays_one() {
    let workdir = Workdir::new();
    let yaml = changes(
        "OnUpsert: {Payload: '+{{ id }}'}, OnDelete: {Tombstone: true}, DeadLetter: {Path: dead}, Stdout: {}",
    );
    workdir.write("rows.jsonl", "{\"id\":1}\n");
    workdir.run(&yaml).exits(0);
    workdir.write("rows.jsonl", "{\"id\":2}\n");
    let run = workdir.run(&yaml).exits(1);
    workdir.write("rows.jsonl", "{\"id\":2}\n{\"id\":3}\n");

    let again = replay(&workdir, &[]).exits(1);
    assert_eq!((again.stdout_text(), again.count("failed")), ("+2\n", 1));
    assert!(!again.stderr.contains("--resume"));
    let members = ["index", "outcome", "body_encoding", "body", "metadata", "error"];
    let mut rows = [columns(&workdir, "last", &members), columns(&workdir, id_of(&run), &members)];
    rows.iter_mut().for_each(|rows| rows.sort_by_key(|row| row[0].as_u64()));
    assert!(rows[0] == rows[1] && rows[0].iter().any(|row| row[2] == "tombstone"), "{rows:?}");
    assert_eq!(workdir.run(&yaml).exits(0).stdout_text(), "+3\n");
}

#[test]
fn a_delete_is_not_sent_as_an_upsert_by_a_file_that_has_no_word_on_deletes() {
    let workdir = Workdir::new();
    let yaml = changes("OnUpsert: {}, OnDelete: {}, File: {Path: out}");
    for rows in ["{\"id\":1}\n", "{\"id\":2}\n"] {
        workdir.write("rows.jsonl", rows);
        workdir.run(&yaml).exits(0);
    }
    workdir.write("other.yaml", changes("DeadLetter: {Path: dead}, Stdout: {}"));
    let again = replay(&workdir, &["--file", "other.yaml"]).exits(1).says("no `OnDelete`");
    assert_eq!(ids(again.stdout_text()), [2]);
    let metadata = columns(&workdir, "last", &["metadata"]);
    assert!(metadata.len() == 2 && !format!("{metadata:?}").contains("Replay."), "{metadata:?}");
}

#[test]
fn each_delivery_of_a_stream_goes_to_its_own_target_once() {
    let workdir = Workdir::new();
    let targets =
        |names: [&str; 2]| names.map(|name| format!("{{Name: {name}, File: {{Path: {name}}}}}")).join(", ");
    let streams = format!(
        "    Streams:
      - {{Name: data, Distribution: Route, Routes: [some, {{Stream: all, Filters: [Sample: {{SampleGroupSize: 2}}]}}]}}
      - {{Name: some, Distribution: Random, Targets: [{}]}}
      - {{Name: all, Filters: [Reshape: {{Body: {{wrapped: '{{{{ id }}}}'}}}}], Targets: [{}]}}",
        targets(["a", "b"]),
        targets(["c", "d"])
    );
    let run = workdir.run(&(session(3000, "Stream: data") + &streams)).exits(0);
    let take = || ["a", "b", "c", "d"].map(|name| (workdir.read(name), workdir.write(name, "")).0);
    let first = take();
    assert!(first.iter().all(|file| file.lines().count() > 1000));

    let again = replay(&workdir, &[]).exits(0);
    assert_eq!((take(), again.count("filtered")), (first.clone(), 0));
    let members = ["target", "index", "metadata"];
    let mut rows = [columns(&workdir, "last", &members), columns(&workdir, id_of(&run), &members)];
    rows.iter_mut().for_each(|rows| rows.sort_by_key(|row| row[0].to_string()));
    assert!(rows[0] == rows[1]);

    replay(&workdir, &[id_of(&run), "--target", "b", "--speed", "max"]).exits(0);
    assert_eq!(take(), ["", &first[1], "", ""]);
    workdir.write("other.yaml", session(1, "Stdout: {}"));
    replay(&workdir, &[id_of(&run), "--file", "other.yaml"]).exits(2).says("no stream with a target `a`");
    assert_eq!(
        replay(&workdir, &[id_of(&run), "--file", "other.yaml", "--target", "c"]).exits(0).stdout_text(),
        first[2]
    );
}

#[test]
fn publishers_are_chosen_by_name_and_keep_their_order_through_one_that_is_left_out() {
    let workdir = Workdir::new();
    let publisher = |name: &str, keys: &str| {
        format!(
            "      - {{Name: {name}, DataSourceNames: [items], Filters: [Reshape: {{Body: {name}}}], {keys}, {TO_OUT}}}\n"
        )
    };
    let yaml = session(5000, &format!("Iterations: 4, {TO_OUT}"))
        + &publisher("q", "After: [p]")
        + &publisher("r", "After: [q]")
        + "  - Name: later\n    Publishers:\n"
        + &publisher("z", "Stage: 1");
    let run = workdir.run(&yaml).exits(0);
    let first = workdir.read("out");
    let without_q: String = first.split_inclusive('\n').filter(|line| !line.contains('q')).collect();
    for (arguments, expected) in
        [(&[][..], &first), (&["--publisher", "p", "--publisher", "s/r", "--publisher", "z"], &without_q)]
    {
        workdir.write("out", "");
        replay(&workdir, &[&[id_of(&run), "--speed", "max"], arguments].concat()).exits(0);
        assert!(workdir.read("out") == *expected);
    }
    replay(&workdir, &[id_of(&run), "--publisher", "pp"]).exits(2).says("no publisher `pp`");
}

#[test]
fn a_merged_run_is_replayed_in_the_order_of_one_process() {
    let workdir = Workdir::new();
    let yaml = session(300, TO_OUT);
    let shards = ["2/3", "0/3", "1/3"].map(|shard| workdir.start(&yaml, &["--shard", shard]).wait().exits(0));
    workdir.spillway(&[&["runs", "merge"], &shards.each_ref().map(id_of)[..]].concat()).exits(0);
    replay(&workdir, &[&["--speed", "max"], &TO_COPY[..]].concat()).exits(0);
    assert_eq!(ids(&workdir.read("copy")), up_to(300));
}

#[test]
fn bytes_and_json_each_stay_what_they_were() {
    let workdir = Workdir::new();
    workdir.write("files/a", [0xff, 0, b'\n']);
    workdir.write("files/b", "");
    workdir.write("in.jsonl", "1\n");
    let files = "{Name: files, Generator: FromFileSystem, GeneratorConfiguration: {DataArrangeOrder: AsciiAsc, FileSystem: {Path: files}}}";
    let yaml = from_lines("in.jsonl", "Iterations: 2, File: {Path: out, Framing: LengthPrefix}")
        .replace("DataSources: [", &format!("DataSources: [{files}, "))
        .replace("[lines]", "[lines, files]");
    let run = workdir.run(&yaml).exits(0);
    replay(&workdir, &TO_COPY).exits(0);
    assert_eq!(fs::read(workdir.path("copy")).unwrap(), fs::read(workdir.path("out")).unwrap());
    assert_eq!(
        columns(&workdir, "last", &["body_encoding"]),
        columns(&workdir, id_of(&run), &["body_encoding"])
    );
}
