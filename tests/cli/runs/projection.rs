//! What `check` says about the size of the record.

use std::io::Write;

use super::assert_holds;
use crate::support::Workdir;
use crate::{from_lines, session};

#[track_caller]
fn plan(workdir: &Workdir, yaml: &str) -> String {
    workdir.check(yaml, &[]).exits(0).stdout_text().to_owned()
}

/// The number between two texts.
#[track_caller]
fn number(text: &str, before: &str, after: &str) -> f64 {
    let (_, rest) = text.split_once(before).expect(text);
    rest.split_once(after).expect(text).0.replace(',', "").parse().expect(text)
}

#[test]
fn the_projection_is_near_what_the_run_takes_and_leaves_no_trace() {
    let workdir = Workdir::new();
    let yaml = session(100_000, "File: {Path: out}").replace("luck:", "key: '{{ uuid() }}', luck:");
    let projected = number(&plan(&workdir, &yaml), "an item, ", " MB for up to 100,000 items");
    assert!(!workdir.path(".spillway").exists() && !workdir.path("out").exists());
    workdir.run(&yaml).exits(0);
    let taken = number(workdir.runs_command("show").exits(0).stdout_text(), "on disk     ", " MB");
    assert!((0.75..1.33).contains(&(projected / taken)), "{projected} MB for {taken} MB");
}

#[test]
fn the_length_comes_from_the_source_the_count_or_the_pace() {
    let workdir = Workdir::new();
    for (count, keys, expected) in [
        ("7", "Iterations: 3", "for up to 21 items"),
        ("7", "Iterations: 3, Chunk: {ChunkSize: 2}", "for up to 21 items"),
        ("5000", "RecordsPerPayload: 10", "for up to 500 items"),
        ("null", "Policies: [Count: {Count: 50}], Chunk: {ChunkSize: 10}", "for up to 500 items"),
        (
            "null",
            "Policies: [LoadBalance: {Rate: 500}, Timeout: {TimeoutMs: 60000}]",
            "for up to 30,000 items",
        ),
        ("7", "Loop: true, Policies: [LoadBalance: {Rate: 500}]", "MB an hour\nFree at .spillway: "),
        ("null", "Policies: [Timeout: {TimeoutMs: 60000}]", "MB for each million"),
    ] {
        assert_holds(&plan(&workdir, &session(count, &format!("{keys}, Stdout: {{}}"))), &[expected]);
    }
    let unsaved = session(7, "Stdout: {}").replace("- Name: s", "- Name: s\n    SaveData: false");
    assert!(!plan(&workdir, &unsaved).contains("Record of"));
}

#[test]
fn a_large_file_is_estimated_whether_or_not_it_is_compressed() {
    let workdir = Workdir::new();
    let lines: String = (0..100_000u64)
        .map(|id| format!("{{\"id\":\"{:016x}\"}}\n", id.wrapping_mul(0x9e37_79b9_7f4a_7c15)))
        .collect();
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(lines.as_bytes()).unwrap();
    workdir.write("in.jsonl", lines);
    workdir.write("in.jsonl.gz", packed.finish().unwrap());
    for path in ["in.jsonl", "in.jsonl.gz"] {
        let items = number(&plan(&workdir, &from_lines(path, "Stdout: {}")), "for up to ", " items");
        assert!((90_000.0..110_000.0).contains(&items), "{path}: {items}");
    }
}

#[test]
fn a_record_larger_than_the_disk_gets_a_warning() {
    let workdir = Workdir::new();
    let check =
        |count: u64| workdir.check(&session(count, "Stdout: {}"), &["--store", "else/where"]).exits(0);
    check(1 << 55).says("warning: the record may take").says("is free at else/where");
    assert_eq!(check(10).stderr, "");
}

#[test]
fn standard_input_is_left_for_the_run() {
    let workdir = Workdir::new();
    let stacked = from_lines("'-'", "Stdout: {}")
        .replace("}}]\n", "}}, {Name: all, Generator: FromDataSources, DataSourceNames: [lines]}]\n")
        .replace("p, DataSourceNames: [lines]", "p, DataSourceNames: [all]");
    for yaml in [from_lines("'-'", "Stdout: {}"), stacked] {
        workdir.write(Workdir::SESSION, yaml);
        let mut command = workdir.program("sh");
        command
            .args(["-c", "echo 12345 | { \"$0\" check session.yaml && cat; }"])
            .arg(workdir.command(&[]).get_program());
        assert_holds(workdir.spawn(command).wait().exits(0).stdout_text(), &["not projected", "\n12345\n"]);
    }
}

#[cfg(feature = "kafka")]
#[test]
fn the_plan_names_the_serializer_of_keys() {
    let nobody = crate::support::Port::reserve();
    let keys = format!(
        "KeySerialize: {{Serializer: Json}}, MetaData: {{Kafka: {{MessageKey: '{{{{ id }}}}'}}}}, \
         KafkaTopic: {{HostNames: ['{}'], TopicName: t}}",
        nobody.address()
    );
    assert_holds(&plan(&Workdir::new(), &session(1, &keys)), &["    keys         serialized as Json\n"]);
}
