//! `runs merge`, on the records of real shards.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;

use serde_json::{Value, json};

use crate::support::{Finished, Workdir};
use crate::{ids, session, up_to};

const PLAIN: &str = "File: {Path: out.jsonl}";

/// Runs one shard to its end, and gives its summary.
fn shard(workdir: &Workdir, yaml: &str, shard: &str, arguments: &[&str]) -> Value {
    workdir.start(yaml, &[&["--shard", shard], arguments].concat()).wait().summary
}

fn id(summary: &Value) -> &str {
    summary["run"].as_str().unwrap()
}

fn merge(workdir: &Workdir, names: &[&str]) -> Finished {
    workdir.spillway(&[&["runs", "merge"], names].concat())
}

fn last(workdir: &Workdir) -> Value {
    serde_json::from_slice(&workdir.spillway(&["runs", "show", "--json"]).exits(0).stdout).unwrap()
}

fn sorted<T: Ord>(mut all: Vec<T>) -> Vec<T> {
    all.sort();
    all
}

#[test]
fn the_merged_run_is_that_of_one_process_and_outlives_its_shards() {
    let workdir = Workdir::new();
    let yaml =
        session(900, &format!("{PLAIN}, Policies: [LoadBalance: {{Rate: 9000}}, ErrorBudget: {{Count: 3}}]"));
    workdir.start(&yaml, &["--seed", "0"]).wait().exits(0);
    let bodies =
        || sorted(workdir.rows().iter().map(|row| (row.index, row.body_text().to_owned())).collect());
    let whole = bodies();
    let shards = ["2/3", "0/3", "1/3"].map(|which| shard(&workdir, &yaml, which, &[]));
    let merged = merge(&workdir, &[]).exits(0);

    let summary = last(&workdir);
    let publisher = &summary["publishers"][0];
    assert_eq!((merged.stdout_text().trim(), &summary["status"]), (id(&summary), &json!("succeeded")));
    assert_eq!(
        (&publisher["written"], &publisher["admitted"], &summary["shard"]),
        (&json!(900), &json!(900), &Value::Null)
    );
    assert_eq!(publisher["figures"][0], json!({"policy": "ErrorBudget", "name": "samples", "value": 900.0}));
    let histogram = |summaries: &[Value]| {
        let mut sum = BTreeMap::<u64, u64>::new();
        for bucket in
            summaries.iter().flat_map(|it| it["publishers"][0]["latency_histogram"].as_array().unwrap())
        {
            *sum.entry(bucket[0].as_u64().unwrap()).or_default() += bucket[1].as_u64().unwrap();
        }
        sum
    };
    assert_eq!(histogram(std::slice::from_ref(&summary)), histogram(&shards));
    let timeline = workdir.read(&format!(".spillway/runs/{}/timeline.jsonl", id(&summary)));
    let written =
        |line: &str| serde_json::from_str::<Value>(line).unwrap()["outcomes"]["written"].as_u64().unwrap();
    assert_eq!(timeline.lines().map(written).sum::<u64>(), 900);

    let size = spillway::store::Store::at(workdir.path(".spillway")).open("last").unwrap().bytes_on_disk();
    workdir.spillway(&["runs", "prune", "--max-bytes", &size.to_string()]).exits(0);
    assert!(shards.iter().all(|it| !workdir.path(".spillway/runs").join(id(it)).exists()));
    assert_eq!(bodies(), whole);
    workdir.spillway(&["runs", "report", "last", "--output", "report.html"]).exits(0);
    assert!(workdir.read("report.html").contains(id(&summary)));
    workdir.start(&yaml, &["--resume", id(&summary)]).wait().exits(2).says("merged");
    fs::remove_file(workdir.path("out.jsonl")).unwrap();
    workdir.spillway(&["runs", "replay", id(&summary)]).exits(0);
    assert_eq!(ids(&workdir.read("out.jsonl")), up_to(900));
}

#[test]
fn shards_are_named_by_id_by_folder_or_by_store() {
    let workdir = Workdir::new();
    let own = |name: &str| session(30, &format!("File: {{Path: {name}.jsonl}}"));
    let here = shard(&workdir, &own("a"), "0/3", &[]);
    let folder = format!("b/runs/{}", id(&shard(&workdir, &own("b"), "1/3", &["--store", "b"])));
    shard(&workdir, &own("c"), "2/3", &["--store", "c", "--seed", "9"]);
    shard(&workdir, &own("c"), "2/3", &["--store", "c"]);
    fs::rename(workdir.path(&folder), workdir.path("copied")).unwrap();
    merge(&workdir, &["c", id(&here), "copied"]).exits(0);
    ["c", "copied"].iter().for_each(|name| fs::remove_dir_all(workdir.path(name)).unwrap());
    assert_eq!(sorted(workdir.rows().iter().map(|row| row.index as u64).collect()), up_to(30));
}

#[test]
fn a_missing_shard_is_named_and_no_earlier_run_stands_in_for_it() {
    let (workdir, yaml) = (Workdir::new(), session(30, PLAIN));
    for which in ["0/3", "1/3", "2/3", "0/3", "1/3"] {
        shard(&workdir, &yaml, which, &[]);
    }
    merge(&workdir, &[]).exits(1).says("shard 2 is missing");
    let summary = last(&workdir);
    assert_eq!((&summary["status"], &summary["publishers"][0]["written"]), (&json!("failed"), &json!(20)));

    shard(&workdir, &session(60, PLAIN), "2/3", &[]);
    merge(&workdir, &[]).exits(1).says("shards 0, 1 are missing");
}

#[test]
fn errors_and_targets_add_up_and_a_failed_shard_fails_the_merge() {
    let workdir = Workdir::new();
    workdir.write("in.jsonl", "{\"id\":0}\n{}\n{}\n{}\n{\"id\":4}\n{\"id\":5}\n");
    let keys = "Stream: both, Filters: [Reshape: {Body: {id: '{{ id }}'}}], DeadLetter: {Path: dead}";
    let streams = "\nSessions:0:Streams: [{Name: both, Targets: [{Name: a, File: {Path: a}}, {Name: b, File: {Path: b}}]}]";
    let yaml = crate::from_lines("in.jsonl", keys) + streams;
    for which in ["0/2", "1/2"] {
        assert_eq!(shard(&workdir, &yaml, which, &[])["status"], "failed");
    }
    merge(&workdir, &[]).exits(1).says("shards 0, 1 failed");
    let publisher = &last(&workdir)["publishers"][0];
    let column = |list: &str, member: &str| {
        Value::from_iter(publisher[list].as_array().unwrap().iter().map(|it| it[member].clone()))
    };
    assert_eq!((column("errors", "count"), column("targets", "written")), (json!([3]), json!([3, 3])));
    assert_eq!((&publisher["dead_letters"], workdir.rows().len()), (&json!(3), 9));
}

#[test]
fn a_live_shard_is_refused_and_a_crashed_one_keeps_its_unknown_deliveries() {
    let workdir = Workdir::new();
    // Nobody reads the pipe, so the shard stalls with deliveries in flight.
    let mut child =
        workdir.run_command(&session(100_000, "Stdout: {}"), &["--shard", "0/2"]).spawn().unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    let stalled = || last(&workdir)["publishers"][0].clone();
    crate::support::wait_until("the pipe is full", || stalled()["admitted"].as_u64() > Some(3000));
    let refused = merge(&workdir, &[]);
    child.kill().unwrap();
    child.wait().unwrap();
    refused.exits(2).says("is still running");
    let unknown = stalled()["unknown"].as_u64().unwrap() as usize;
    shard(&workdir, &session(100_000, "Stdout: {}"), "1/2", &[]);

    let merged = merge(&workdir, &[]).exits(1).says("shard 0 crashed");
    let summary = last(&workdir);
    assert_eq!(
        (&summary["status"], &summary["publishers"][0]["unknown"]),
        (&json!("crashed"), &json!(unknown))
    );
    // The shard's resume does not reach into the merged run.
    assert_eq!(
        shard(&workdir, &session(100_000, "Stdout: {}"), "0/2", &["--resume", "auto"])["status"],
        "succeeded"
    );
    let export =
        workdir.spillway(&["runs", "export", merged.stdout_text().trim(), "--outcome", "unknown"]).exits(0);
    assert!(unknown > 0 && export.stdout_text().lines().count() == unknown);
    merge(&workdir, &[]).exits(0);
    assert_eq!(last(&workdir)["publishers"][0]["written"], 100_000);
}

#[test]
fn runs_that_do_not_belong_together_are_refused_and_leave_nothing() {
    let (workdir, yaml) = (Workdir::new(), session(8, PLAIN));
    merge(&workdir, &[]).exits(2).says("is a shard");
    let first = shard(&workdir, &yaml, "0/2", &[]);
    let merged = merge(&workdir, &[]).exits(1);
    let others = [
        (shard(&workdir, &yaml, "1/2", &["--seed", "1"]), "their seeds are 0 and 1"),
        (shard(&workdir, &yaml, "1/3", &[]), "of 2 and of 3 shards"),
        (shard(&workdir, &yaml.replace("Name: p", "Name: q"), "1/2", &[]), "their publishers differ"),
        (
            shard(&workdir, &session(8, &format!("{PLAIN}, Iterations: 2")), "1/2", &[]),
            "their publishers differ",
        ),
        (shard(&workdir, &yaml, "0/2", &[]), "shard 0/2 comes twice"),
        (workdir.run(&yaml).summary, "is not a shard"),
        (json!({"run": merged.stdout_text().trim()}), "was merged already"),
        (json!({"run": "1999"}), "there is no run `1999`"),
        (json!({"run": "no/where"}), "neither a store nor"),
    ];
    let cut = shard(&workdir, &yaml, "1/2", &[]);
    let count = || workdir.path(".spillway/runs").read_dir().unwrap().count();
    let before = count();
    for (other, reason) in &others {
        merge(&workdir, &[id(&first), id(other)]).exits(2).says(reason);
    }
    fs::remove_file(workdir.path(&format!(".spillway/runs/{}/rows-00000000.arrows", id(&cut)))).unwrap();
    merge(&workdir, &[id(&first), id(&cut)]).exits(1).says("damaged").says(id(&cut));
    assert_eq!(count(), before);
}
