//! `runs export --format session-data`, and the record of an `act` that cannot store.

use serde_json::Value;

use super::{MIXED, after_mixed_run};
use crate::session;
use crate::support::Workdir;

/// The name of each input, and how many items it has.
fn inputs(document: &str) -> Vec<(String, usize)> {
    let document: Value = serde_json::from_str(document).unwrap();
    let input =
        |input: &Value| (input["Name"].as_str().unwrap().into(), input["Data"].as_array().unwrap().len());
    document["Inputs"].as_array().unwrap().iter().map(input).collect()
}

#[test]
fn the_documents_are_the_ones_that_act_writes() {
    let workdir = after_mixed_run();
    let staged = MIXED.replace("Stream: fan}", "Stream: fan, Stage: 0}");
    workdir.write("act.yaml", staged + "Storages: [FileSystem: {Path: acted}]");
    workdir.spillway(&["act", "act.yaml"]).exits(0);
    workdir.runs_command("export --format session-data -o exported/").exits(0);
    for name in ["one.json", "two.json"] {
        assert_eq!(workdir.read(&format!("exported/{name}")), workdir.read(&format!("acted/{name}")));
    }
    let expected = [("b/left".into(), 4), ("b/right".into(), 4), ("a".into(), 5)];
    assert_eq!(inputs(&workdir.read("exported/one.json")), expected);
    for spelling in ["SessionData", "session_data", "qaas"] {
        let export = workdir.runs_command(&format!("export --format {spelling} --session two")).exits(0);
        assert_eq!((export.stdout_text(), &*export.stderr), (&*workdir.read("acted/two.json"), ""));
    }
}

#[test]
fn a_document_holds_one_session_and_takes_filters() {
    let workdir = after_mixed_run();
    workdir.runs_command("export --format session-data").exits(2).says("one, two; choose with --session");
    let filtered = |filters| {
        inputs(
            workdir.runs_command(&format!("export --format session-data {filters}")).exits(0).stdout_text(),
        )
    };
    assert_eq!(filtered("--target right"), [("b/right".into(), 4)]);
    assert_eq!(filtered("--publisher one/a --outcome failed"), [("a".into(), 2)]);
    assert_eq!(filtered("--session two --since 1h"), [("a".into(), 0)]);
}

#[test]
fn a_storage_that_cannot_be_written_fails_the_stored_run_and_a_resume_writes_it() {
    let workdir = Workdir::new();
    workdir.write("blocked", "");
    workdir
        .write("act.yaml", session(3, "File: {Path: out}") + "Storages: [FileSystem: {Path: blocked/data}]");
    let act =
        workdir.spillway(&["act", "act.yaml", "--summary", "summary.json"]).exits(1).says("cannot store");
    let stored: Value = serde_json::from_slice(&workdir.runs_command("show --json").exits(0).stdout).unwrap();
    assert_eq!((&stored["status"], &stored), (&"failed".into(), &act.summary));

    std::fs::remove_file(workdir.path("blocked")).unwrap();
    workdir.spillway(&["act", "act.yaml", "--resume", "last"]).exits(0);
    assert_eq!(inputs(&workdir.read("blocked/data/s.json")), [("p".into(), 3)]);
    assert_eq!(workdir.read("out").lines().count(), 3);
}
