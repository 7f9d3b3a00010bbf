//! `run --resume`, after real crashes.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;
use spillway::core::random;

use crate::support::{Finished, Running, Workdir};
use crate::{from_lines, ids, session, up_to};

const RESUME: &[&str] = &["--resume", "last"];
const TO_FILE: &str = "File: {Path: out.jsonl, Overwrite: true}";

fn paced(keys: &str) -> String {
    format!("Policies: [LoadBalance: {{Rate: 400}}], {keys}")
}

fn written(dir: &Workdir) -> u64 {
    fs::metadata(dir.path("out.jsonl")).map_or(0, |file| file.len())
}

/// Kills it once the file has grown by `bytes`.
fn kill_after(dir: &Workdir, mut running: Running, bytes: u64) {
    let enough = written(dir) + bytes;
    running.wait_until("the file has grown", || written(dir) >= enough);
    running.signal("KILL");
    running.wait();
}

/// The last run's first publisher, as the store shows it.
fn shown(dir: &Workdir) -> Value {
    let shown = dir.spillway(&["runs", "show", "last", "--json"]).exits(0);
    serde_json::from_slice::<Value>(&shown.stdout).unwrap()["publishers"][0].take()
}

fn run_folder(dir: &Workdir) -> PathBuf {
    let paths = fs::read_dir(dir.path(".spillway/runs")).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.join("manifest.json").exists()).max().unwrap()
}

/// Leaves half of a write at the end of each file that a run appends to.
fn tear(dir: &Workdir) {
    let folder = run_folder(dir);
    let segments = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
    let segment = segments.filter(|path| path.extension().is_some_and(|ending| ending == "arrows")).max();
    let append = |path: PathBuf, half: &[u8]| File::options().append(true).open(path)?.write_all(half);
    append(folder.join("journal.jsonl"), br#"{"admit":{"route":0,"seq":1"#).unwrap();
    let _ = append(folder.join("timeline.jsonl"), br#"{"session":"s","pub"#);
    segment.into_iter().for_each(|path| append(path, b"\xff\xff\xff\xff\x40\x02\0\0half").unwrap());
}

/// How often each ID is in the file. A line that comes twice must be the same both times.
fn copies(dir: &Workdir) -> HashMap<u64, u64> {
    let (text, mut lines) = (dir.read("out.jsonl"), HashMap::<u64, (&str, u64)>::new());
    for (id, line) in ids(&text).into_iter().zip(text.lines()) {
        let (first, count) = lines.entry(id).or_insert((line, 0));
        assert_eq!(*first, line);
        *count += 1;
    }
    lines.into_iter().map(|(id, (_, count))| (id, count)).collect()
}

#[track_caller]
fn assert_whole(dir: &Workdir, last: &Finished, count: u64) {
    let copies = copies(dir);
    let mut arrived = Vec::from_iter(copies.keys().copied());
    arrived.sort_unstable();
    assert!(arrived == up_to(count), "{} of {count} items arrived", arrived.len());
    assert!(copies.values().sum::<u64>() - count <= last.count("resent") as u64);
    assert_eq!(["written", "admitted", "unknown"].map(|name| last.count(name) as u64), [count, count, 0]);
}

#[test]
fn fifty_kills_at_random_moments_lose_nothing_and_repeat_no_more_than_the_window() {
    const COUNT: u64 = 120_000;
    let (dir, mut kills) = (Workdir::new(), 0);
    let keys = format!("Policies: [Count: {{Count: {COUNT}}}, LoadBalance: {{Rate: 20000}}], {TO_FILE}");
    let (yaml, mut in_doubt) = (session("null", &keys), 0);
    for round in 0..50 {
        let mut running = dir.start(&yaml, &["--resume", "auto"]);
        let (draw, before) = (random::draw(50, round), written(&dir));
        // Most kills come in mid-flow, and some while it starts or takes up the record.
        if round == 0 || !draw.is_multiple_of(4) {
            running.wait_until("it sends", || written(&dir) > before);
        }
        std::thread::sleep(Duration::from_micros((draw >> 8) % 60_000));
        running.signal("KILL");
        kills += u64::from(running.wait().code.is_none());
        if round % 5 == 0 {
            tear(&dir);
        }
        let publisher = shown(&dir);
        let unknown = publisher["unknown"].as_u64().unwrap();
        assert!(unknown <= publisher["in_flight_window"].as_u64().unwrap(), "{publisher}");
        in_doubt += unknown;
    }
    let last = dir.start(&yaml, RESUME).wait().exits(0);
    assert_eq!(kills, 50);
    assert_whole(&dir, &last, COUNT);
    assert!((1..=in_doubt).contains(&(last.count("resent") as u64)));
    assert_eq!(last.summary["publishers"][0]["stop_reason"], "Count reached");

    let mut recorded: Vec<_> =
        dir.rows().iter().map(|row| (row.index as u64, row.outcome == "written")).collect();
    recorded.sort_unstable();
    assert!(recorded == Vec::from_iter((0..COUNT).map(|index| (index, true))), "one row for each item");
    assert_eq!(dir.spillway(&["runs", "list"]).stdout_text().lines().count(), 2, "it is all one run");
}

#[test]
fn a_run_at_full_speed_that_keeps_no_rows_resumes_too() {
    let dir = Workdir::new();
    let yaml = session(400_000, TO_FILE).replace("    Publishers:", "    SaveData: false\n    Publishers:");
    kill_after(&dir, dir.start(&yaml, &[]), 500_000);
    let last = dir.start(&yaml, RESUME).wait().exits(0);
    assert_whole(&dir, &last, 400_000);
    assert!(last.count("resent") <= last.count("in_flight_window"));
}

#[test]
fn skipping_the_unknown_repeats_nothing_and_leaves_them_unknown() {
    let (dir, yaml) = (Workdir::new(), session(400, &paced(TO_FILE)));
    kill_after(&dir, dir.start(&yaml, &[]), 2000);
    let unknown = shown(&dir)["unknown"].as_u64().unwrap() as usize;
    let last = dir.start(&yaml, &["--resume", "last", "--unknown", "skip"]).wait().exits(0);
    assert_eq!(
        ["unknown", "excused", "resent", "written"].map(|name| last.count(name)),
        [unknown, unknown, 0, 400 - unknown]
    );
    let copies = copies(&dir);
    assert!(copies.values().all(|&count| count == 1) && copies.len() >= 400 - unknown);
    assert_eq!(dir.rows().len(), 400);
}

#[test]
fn an_interrupted_run_goes_on_exactly_and_a_finished_one_sends_nothing() {
    let (dir, yaml) = (Workdir::new(), session(400, &paced(TO_FILE)));
    let mut running = dir.start(&yaml, &[]);
    running.wait_until("it sends", || written(&dir) > 500);
    running.signal("INT");
    let first = running.wait().exits(130).says("--resume");
    let run = first.summary["run"].as_str().unwrap();
    let second = dir.start(&yaml, &["--resume", run]).wait().exits(0).says("Resuming run");
    assert_eq!((&second.summary["run"], &second.summary["resumes"]), (&first.summary["run"], &1.into()));
    let third = dir.start(&yaml, RESUME).wait().exits(0).says("nothing left to send");
    assert_eq!((ids(&dir.read("out.jsonl")), third.count("written")), (up_to(400), 400));
}

#[test]
fn finished_publishers_stay_finished_and_later_stages_run() {
    let dir = Workdir::new();
    let session = |name: &str, keys: &str| {
        format!("  - {{Name: {name}, Publishers: [{{Name: p, DataSourceNames: [items], {keys}}}]}}\n")
    };
    let yaml = crate::session(300, "File: {Path: first.jsonl}")
        + &session("middle", &paced(TO_FILE))
        + &session("after", "File: {Path: last.jsonl, Overwrite: true}");
    dir.write("last.jsonl", "stale\n");
    kill_after(&dir, dir.start(&yaml, &[]), 500);
    assert_eq!(shown(&dir)["status"], "succeeded");
    assert_eq!(dir.start(&yaml, RESUME).wait().exits(0).count("written"), 900);
    assert_eq!([ids(&dir.read("first.jsonl")), ids(&dir.read("last.jsonl"))], [up_to(300), up_to(300)]);
    assert_eq!(copies(&dir).len(), 300);
}

#[test]
fn a_file_of_lines_with_bad_ones_resumes_through_a_stream() {
    let dir = Workdir::new();
    let line = |id: u64| if id % 50 == 7 { "{oops\n".to_owned() } else { format!("{{\"id\":{id}}}\n") };
    dir.write("in.jsonl", String::from_iter((0..500).map(line)));
    let stream = "Streams: [{Name: both, Distribution: RoundRobin, Targets: \
        [{Name: a, File: {Path: out.jsonl}}, {Name: b, File: {Path: b.jsonl}}]}], Publishers:";
    let yaml = from_lines("in.jsonl", &paced("DeadLetter: {Path: dead}, Stream: both"))
        .replace("Publishers:", stream);
    kill_after(&dir, dir.start(&yaml, &[]), 400);
    let last = dir.start(&yaml, RESUME).wait().exits(1);
    assert_eq!(["written", "failed", "unknown"].map(|name| last.count(name)), [490, 10, 0]);
    let good = Vec::from_iter((0..500).filter(|id| id % 50 != 7));
    for (turn, file) in ["out.jsonl", "b.jsonl"].into_iter().enumerate() {
        let mut arrived = ids(&dir.read(file));
        arrived.sort_unstable();
        arrived.dedup();
        assert_eq!(arrived, Vec::from_iter(good.iter().copied().skip(turn).step_by(2)));
    }
    assert_eq!(dir.rows().len(), 500);
}

#[test]
fn a_changed_plan_component_source_or_seed_is_refused_and_nothing_is_touched() {
    let dir = Workdir::new();
    let lines = String::from_iter((0..900).map(|id| format!("{{\"id\":{id}}}\n")));
    let component =
        fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/plugins/quickstart.wasm")).unwrap();
    dir.write("in.jsonl", &lines);
    dir.write("keep.wasm", &component);
    let yaml = "Plugins: [{Name: Keep, Component: keep.wasm}]\n".to_owned()
        + &from_lines("in.jsonl", &paced(&format!("Filters: [Keep: {{field: id, min: 0}}], {TO_FILE}")));
    kill_after(&dir, dir.start(&yaml, &["--seed", "1"]), 500);
    let before = (dir.read("out.jsonl"), shown(&dir));
    let refused = |yaml: &str, more: &[&str], why: &str| {
        dir.start(yaml, &[RESUME, more].concat()).wait().exits(2).says("cannot be resumed").says(why);
        assert_eq!((dir.read("out.jsonl"), shown(&dir)), before);
    };

    refused(&yaml.replace("Rate: 400", "Rate: 500"), &[], "changed in `Sessions`\nUndo the change");
    refused(&yaml, &["--seed", "2"], "its seed was 1");
    refused(&yaml, &["--shard", "1/2"], "it was shard 0/1");
    dir.write("in.jsonl", lines.replace("899", "988"));
    refused(&yaml, &[], "`lines` reads has changed");
    dir.write("in.jsonl", &lines);
    // An empty custom section.
    dir.write("keep.wasm", [&component[..], b"\0\x02\x01x"].concat());
    refused(&yaml, &[], "the component `Keep` has changed");
    dir.write("keep.wasm", &component);

    let last = dir.start(&format!("# A comment changes nothing.\n{yaml}"), RESUME).wait().exits(0);
    assert_whole(&dir, &last, 900);
}

#[test]
fn a_value_from_the_environment_is_part_of_the_plan_and_a_password_is_not() {
    let dir = Workdir::new();
    let yaml = session("'${TOTAL}'", &paced(TO_FILE)).replace("luck:", "password: '${WORD}', luck:");
    let start = |total: &str, word: &str, more: &[&str]| {
        let mut command = dir.run_command(&yaml, more);
        command.envs([("TOTAL", total), ("WORD", word)]);
        dir.spawn(command)
    };
    kill_after(&dir, start("400", "first-word", &[]), 500);
    start("401", "first-word", RESUME).wait().exits(2).says("changed in `DataSources`");
    assert_eq!(start("400", "second-word", RESUME).wait().exits(0).count("written"), 400);
}

#[test]
fn a_stage_that_cannot_be_repeated_is_named() {
    let (dir, yaml) = (Workdir::new(), from_lines("'-'", TO_FILE));
    let mut running = dir.start(&yaml, &[]);
    let mut input = running.stdin();
    input.write_all(b"{\"id\":0}\n").unwrap();
    running.wait_until("it sends", || written(&dir) > 0);
    kill_after(&dir, running, 0);
    drop(input);
    dir.start(&yaml, RESUME).wait().exits(2).says("`lines` reads a pipe");

    let (dir, yaml) = (
        Workdir::new(),
        session("null", &paced(&format!("Filters: [Rate: {{RateLimitPerSec: 900}}], {TO_FILE}"))),
    );
    kill_after(&dir, dir.start(&yaml, &[]), 100);
    dir.start(&yaml, RESUME).wait().exits(2).says("the filter `Rate` keeps state");
}

#[test]
fn a_live_or_missing_run_is_not_resumed() {
    let (dir, yaml) = (Workdir::new(), session("null", &paced(TO_FILE)));
    dir.start(&yaml, RESUME).wait().exits(2).says("there are no runs");
    let mut running = dir.start(&yaml, &[]);
    running.wait_until("it sends", || written(&dir) > 0);
    dir.spillway(&["run", Workdir::SESSION, "--resume", "last"]).exits(2).says("running");
    dir.spillway(&["run", Workdir::SESSION, "--resume", "auto"]).exits(1).says("running");
    assert!(!running.has_ended());
}
