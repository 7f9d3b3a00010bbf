//! Change sets: sections, the `Changes` source and its state.

mod logs;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(all(feature = "s3", feature = "http"))]
mod remote;
#[cfg(all(feature = "mssql", feature = "oracle"))]
mod stand_ins;

use std::fs;

use crate::support::{Workdir, guest, wait_until};
use crate::{from_lines, ids, up_to};

const SECTIONS: &str = "OnUpsert: {Payload: '+{{ id }} {{ v }}'}, OnDelete: {Payload: '-{{ id }}'}";

/// One publisher `p` with these keys, which reads the last of `sources`, named `out`.
fn publishing(sources: &str, keys: &str) -> String {
    format!(
        "DataSources: [{sources}]\nSessions: [{{Name: s, Publishers: [{{Name: p, DataSourceNames: [out], {keys}}}]}}]"
    )
}

fn source(name: &str, generator: &str, settings: &str) -> String {
    format!("{{Name: {name}, Generator: {generator}, GeneratorConfiguration: {{{settings}}}}}")
}

/// The changes to `rows`, a source of that name.
fn changes_to(rows: &str, settings: &str, keys: &str) -> String {
    let changes =
        source("out, DataSourceNames: [rows]", "Changes", &format!("State: {{Path: state}}, {settings}"));
    publishing(&format!("{rows}, {changes}"), keys)
}

fn changes(settings: &str, keys: &str) -> String {
    changes_to(&source("rows", "FromJsonLines", "Path: rows.jsonl"), settings, keys)
}

fn printing(more: &str) -> String {
    changes("Keys: [id]", &format!("{SECTIONS}, Stdout: {{}}, {more}"))
}

/// Writes a row for each character but `.`, with its position as the key.
fn set_rows(workdir: &Workdir, values: &str) {
    let rows = values.chars().enumerate().filter(|(_, v)| *v != '.');
    workdir.write(
        "rows.jsonl",
        rows.map(|(id, v)| format!("{{\"id\":{id},\"v\":\"{v}\"}}\n")).collect::<String>(),
    );
}

#[track_caller]
fn sent(workdir: &Workdir, yaml: &str) -> String {
    workdir.run(yaml).exits(0).stdout_text().lines().collect::<Vec<_>>().join(",")
}

#[test]
fn each_run_sends_what_changed_since_the_last() {
    let workdir = Workdir::new();
    for (rows, expected) in
        [("abc", "+0 a,+1 b,+2 c"), ("abc", ""), ("x.cd", "-1,+0 x,+3 d"), ("", "-0,-2,-3")]
    {
        set_rows(&workdir, rows);
        assert_eq!(sent(&workdir, &printing("")), expected);
    }
}

#[test]
fn after_an_unfinished_run_a_row_that_changed_back_is_sent_again() {
    let workdir = Workdir::new();
    set_rows(&workdir, "abc");
    sent(&workdir, &printing(""));
    set_rows(&workdir, "x.cde");
    assert_eq!(sent(&workdir, &printing("Policies: [Count: {Count: 3}]")), "-1,+0 x,+3 d");
    assert!(workdir.spillway(&["state", "show", "state"]).stdout_text().contains("keys to send again: 4"));
    set_rows(&workdir, "abc");
    assert_eq!(sent(&workdir, &printing("")), "-3,-4,+0 a,+1 b");
    assert_eq!(sent(&workdir, &printing("")), "");
}

#[test]
fn only_the_captured_changes_are_sent_and_the_snapshot_follows_all() {
    for (capture, expected) in [
        ("Insert", ["+0 a,+1 b", "+2 c", "+1 b"]),
        ("Update", ["", "+0 x", ""]),
        ("Update, Delete", ["", "-1,+0 x", ""]),
    ] {
        let workdir = Workdir::new();
        let yaml =
            changes(&format!("Keys: [id], Capture: [{capture}]"), &format!("{SECTIONS}, Stdout: {{}}"));
        let runs = ["ab", "x.c", "xbc"].map(|rows| {
            set_rows(&workdir, rows);
            sent(&workdir, &yaml)
        });
        assert_eq!(runs, expected, "{capture}");
    }
}

#[test]
fn an_insert_that_was_not_delivered_is_still_captured() {
    let workdir = Workdir::new();
    let yaml = |more| changes("Keys: [id], Capture: [Insert]", &format!("{SECTIONS}, Stdout: {{}}, {more}"));
    set_rows(&workdir, "ab");
    assert_eq!(sent(&workdir, &yaml("Policies: [Count: {Count: 1}]")), "+0 a");
    set_rows(&workdir, "ax");
    assert_eq!(sent(&workdir, &yaml("")), "+0 a,+1 x");
}

#[test]
fn a_payload_that_spells_json_in_a_string_has_its_values_escaped() {
    let workdir = Workdir::new();
    workdir.write("in.jsonl", r#"{"id":7,"v":"a \"b\"\n"}"#);
    for (payload, expected) in [
        (r#"{"n": {{ id }}, "s": "{{ id }}", "t": "\"{{ v }}!"}"#, r#"{"n":7,"s":"7","t":"\"a \"b\"\n!"}"#),
        (r#"{"n": {{ id }}}"#, r#"{"n": 7}"#),
        (r#"[info] "{{ id }}""#, r#"[info] "7""#),
    ] {
        let keys = format!("OnUpsert: {{Payload: '{payload}'}}, Stdout: {{}}");
        assert_eq!(sent(&workdir, &from_lines("in.jsonl", &keys)), expected);
    }
}

#[test]
fn what_cannot_be_joined_is_refused_before_the_first_delete() {
    for section in ["OnDelete: {Tombstone: true}", "OnUpsert: {Payload: text}"] {
        let yaml = crate::session(1, &format!("{section}, RecordsPerPayload: 2, Stdout: {{}}"));
        Workdir::new().check(&yaml, &[]).exits(2).says("`RecordsPerPayload` joins JSON");
    }
}

#[test]
fn a_payload_and_a_reshape_know_the_run() {
    let keys = "Filters: [Reshape: {Body: {a: '{{ run_id() }}'}}], OnUpsert: {Payload: '{{ a }} {{ run_id() }}'}, Stdout: {}";
    let run = Workdir::new().run(&crate::session(1, keys)).exits(0);
    assert_eq!(run.stdout_text(), format!("{0} {0}\n", run.summary["run"].as_str().unwrap()));
}

#[test]
fn a_kind_with_no_section_is_filtered_and_each_section_has_its_metadata() {
    let workdir = Workdir::new();
    set_rows(&workdir, "ab");
    sent(&workdir, &printing(""));
    set_rows(&workdir, ".x");
    let keys = "MetaData: {Kafka: {MessageKey: '{{ v }}', TopicName: all}}, Stdout: {},
        OnUpsert: {Payload: {n: '{{ id }}'}, MetaData: {Kafka: {TopicName: 'new-{{ v }}'}}}";
    let run = workdir.run(&changes("Keys: [id]", keys)).exits(0);
    assert_eq!((run.stdout_text(), run.count("filtered")), ("{\"n\":1}\n", 1));
    let expected = r#"{"Change":"upsert","OrderKey":"1","Kafka.MessageKey":"x","Kafka.TopicName":"new-x"}"#;
    assert_eq!(workdir.rows()[0].metadata, expected.parse::<serde_json::Value>().unwrap());
}

#[test]
fn mixed_kinds_keep_their_order_and_a_misfit_fails_alone() {
    let workdir = Workdir::new();
    let line = |id: usize| {
        format!("{{\"id\":{id},\"op\":\"{}\"}}\n", ["upsert", "delete", "delete", "other", "upsert"][id % 5])
    };
    workdir.write("in.jsonl", (0..500).map(line).collect::<String>());
    let keys =
        "MetaData: {Change: '{{ op }}'}, OnUpsert: {}, OnDelete: {Payload: {id: '{{ id }}', gone: true}},
        DeadLetter: {Path: dead}, Stdout: {}";
    let run = workdir.run(&from_lines("in.jsonl", keys)).exits(1).says("neither `upsert` nor `delete`");
    assert_eq!(ids(run.stdout_text()), up_to(500).into_iter().filter(|id| id % 5 != 3).collect::<Vec<_>>());
    assert_eq!(run.stdout_text().matches("gone").count(), 200);
}

#[test]
fn a_delete_never_passes_for_an_upsert() {
    let (workdir, yaml) = (Workdir::new(), changes("Keys: [id]", "Stdout: {}"));
    set_rows(&workdir, "ab");
    sent(&workdir, &yaml);
    set_rows(&workdir, "a");
    assert_eq!(workdir.run(&yaml).exits(1).says("`OnUpsert: {}`").stdout_text(), "");
    workdir
        .check(&changes("Keys: [id]", "OnDelete: {}, Stdout: {}"), &[])
        .exits(0)
        .says("updates are filtered");
    assert!(!workdir.check(&printing(""), &[]).exits(0).stderr.contains("updates are filtered"));
    workdir.write(Workdir::SESSION, changes("Keys: [id]", "OnDelete: {Tombstone: true}, Stdout: {}"));
    workdir.spillway(&["preview", Workdir::SESSION]).says("tombstone");
    assert_eq!(sent(&workdir, &printing("")), "-1");
}

#[test]
fn a_plugin_cannot_choose_a_destination_through_a_section() {
    let keys = "Filters: [Copy], OnUpsert: {MetaData: {Kafka: {TopicName: '{{ v }}'}}}, Stdout: {}";
    let yaml = |leave: &str| {
        let plugin = format!("Name: Copy, Component: '{}', MaySet: [{leave}]", guest("copy").display());
        format!("Plugins: [{{{plugin}}}]\n{}", crate::session(1, keys))
    };
    Workdir::new().check(&yaml(""), &[]).exits(2).says("could choose any `Kafka.TopicName`");
    Workdir::new().check(&yaml("Kafka.TopicName"), &[]).exits(0);
}

#[test]
fn a_run_that_would_delete_most_rows_stops_first() {
    let workdir = Workdir::new();
    set_rows(&workdir, &"a".repeat(100));
    sent(&workdir, &printing(""));
    set_rows(&workdir, &"b".repeat(49));
    assert_eq!(workdir.run(&printing("")).exits(1).says("51 of 100 rows are gone").stdout_text(), "");
    let allowed = changes("Keys: [id], MaxDeleteShare: 1", &format!("{SECTIONS}, Stdout: {{}}"));
    assert_eq!(workdir.run(&allowed).exits(0).count("written"), 100);
}

#[test]
fn a_row_that_cannot_be_keyed_stops_the_run_before_anything_is_sent() {
    let workdir = Workdir::new();
    for (rows, said) in [
        ("{\"id\":\"a\"}\n{\"id\":2}\n{\"id\":\"\\u0061\",\"v\":1}", "rows 1 and 3 have the same key"),
        ("{\"id\":1}\n{\"v\":1}", "row 2: it has no key column `id`"),
        ("{\"id\":null}", "is null"),
        ("{\"id\":1}\n{\"id\":", "rows.jsonl:2"),
    ] {
        workdir.write("rows.jsonl", rows);
        assert_eq!(workdir.run(&printing("")).exits(1).says(said).stdout_text(), "");
        workdir.spillway(&["state", "show", "state"]).exits(2).says("no state");
    }
}

#[test]
fn check_and_preview_move_nothing() {
    let workdir = Workdir::new();
    set_rows(&workdir, "a");
    workdir.check(&printing(""), &[]).exits(0);
    assert_eq!(workdir.spillway(&["preview", Workdir::SESSION]).exits(0).stdout_text(), "+0 a\n");
    assert!(!workdir.path("state").exists());
    sent(&workdir, &printing(""));
    set_rows(&workdir, "b");
    let before = fs::read(workdir.path("state/spillway.state")).unwrap();
    assert_eq!(workdir.spillway(&["preview", Workdir::SESSION]).exits(0).stdout_text(), "+0 b\n");
    assert_eq!(fs::read(workdir.path("state/spillway.state")).unwrap(), before);
}

#[test]
fn state_is_bound_to_its_settings_and_checked_for_damage() {
    let (workdir, file) = (Workdir::new(), "state/spillway.state");
    set_rows(&workdir, "ab");
    sent(&workdir, &printing(""));
    workdir.run(&changes("Keys: [v]", "Stdout: {}")).exits(1).says("was made for the keys [\"id\"]");
    let whole = fs::read(workdir.path(file)).unwrap();
    let flipped = |at: usize| [&whole[..at], &[!whole[at]], &whole[at + 1..]].concat();
    for (content, said) in [
        (flipped(15), "another version"),
        (flipped(whole.len() - 13), "damaged"),
        (whole[..whole.len() - 12].to_vec(), "damaged"),
        (Vec::new(), "damaged"),
    ] {
        workdir.write(file, content);
        assert_eq!(workdir.run(&printing("")).exits(1).says(said).stdout_text(), "");
    }
    workdir.spillway(&["state", "reset", "state"]).exits(0);
    assert_eq!(sent(&workdir, &printing("")), "+0 a,+1 b");
}

#[test]
fn a_resume_is_refused_in_favour_of_the_state() {
    let (workdir, yaml) = (Workdir::new(), printing("Policies: [LoadBalance: {Rate: 1}]"));
    set_rows(&workdir, &"a".repeat(500));
    let run = workdir.start(&yaml, &[]);
    wait_until("a change is sent", || !run.stdout_so_far().is_empty());
    run.signal("KILL");
    run.wait();
    workdir
        .start(&yaml, &["--resume", "last"])
        .wait()
        .exits(2)
        .says("running the file again goes on from that state");
}

#[test]
fn only_one_reader_holds_a_state() {
    let workdir = Workdir::new();
    set_rows(&workdir, &"a".repeat(5000));
    workdir.check(&printing("Iterations: 2"), &[]).exits(2).says("only one publisher can read it");
    let mut first = workdir.start(&printing("Policies: [LoadBalance: {Rate: 1}]"), &[]);
    first.wait_until("the journal is written", || workdir.path("state/spillway.state").exists());
    workdir.run(&printing("")).exits(1).says("held by another run");
    workdir.spillway(&["state", "reset", "state"]).exits(1).says("held by another run");
}
