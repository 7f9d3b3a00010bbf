//! `run --shard` and `--start-at`.

use std::time::Duration;

use jiff::Timestamp;

use crate::support::Workdir;
use crate::{from_lines, ids, session};

const TO_OUTPUT: &str = "Stdout: {}";

/// What each shard prints, all of them running at once in one store.
fn outputs(dir: &Workdir, shards: u64, more: &[&str]) -> Vec<String> {
    let start = |index| {
        let shard = format!("{index}/{shards}");
        dir.spawn(dir.command(&[&["run", Workdir::SESSION, "--shard", &shard], more].concat()))
    };
    let running: Vec<_> = (0..shards).map(start).collect();
    running.into_iter().map(|shard| shard.wait().exits(0).stdout_text().to_owned()).collect()
}

#[test]
fn the_shards_together_send_the_items_of_one_process() {
    let dir = Workdir::new();
    dir.write("in.jsonl", String::from_iter((0..1000).map(|id| format!("{{\"id\":{id}}}\n"))));
    let counted = |count: u64| format!("Policies: [Count: {{Count: {count}}}], {TO_OUTPUT}");
    let plans = [
        session(1000, &format!("Iterations: 2, Filters: [RegExp: {{FilterExpression: '7'}}], {TO_OUTPUT}")),
        session("null", &counted(1001)),
        session("null", &counted(2)),
        from_lines("in.jsonl", &counted(500)),
    ];
    for yaml in plans {
        let whole = dir.start(&yaml, &["--seed", "9"]).wait().exits(0);
        let lines = Vec::from_iter(ids(whole.stdout_text()).into_iter().zip(whole.stdout_text().lines()));
        assert!(!lines.is_empty());
        for (index, output) in (0..).zip(outputs(&dir, 3, &["--seed", "9"])) {
            let own = lines.iter().filter(|(id, _)| id % 3 == index).map(|(_, line)| *line);
            assert_eq!(Vec::from_iter(output.lines()), Vec::from_iter(own), "{yaml}");
        }
    }
}

#[test]
fn shards_agree_on_a_seed_and_take_their_index_from_kubernetes() {
    let (dir, yaml) = (Workdir::new(), session(10, TO_OUTPUT));
    let whole = dir.start(&yaml, &["--seed", "0"]).wait().exits(0);
    let mut command = dir.run_command(&yaml, &["--shards", "4"]);
    command.env("JOB_COMPLETION_INDEX", "3");
    let shard = dir.spawn(command).wait().exits(0);
    assert!(shard.stdout_text().lines().eq(whole.stdout_text().lines().skip(3).step_by(4)));
    assert_eq!(shard.summary["shard"], serde_json::json!({"index": 3, "count": 4}));

    for (wrong, why) in
        [("4", "JOB_COMPLETION_INDEX"), ("4/4", "from 0 to 3"), ("0/0", "from 1"), ("a/b", "such as 0/4")]
    {
        let mut command = dir.run_command(&yaml, &["--shard", wrong]);
        command.env_remove("JOB_COMPLETION_INDEX");
        dir.spawn(command).wait().exits(2).says(why);
    }
}

#[test]
fn a_shard_asks_for_its_share_of_the_rate() {
    let yaml = session(40, &format!("Policies: [LoadBalance: {{Rate: 200}}], {TO_OUTPUT}"));
    let shard = Workdir::new().start(&yaml, &["--shard", "1/4"]).wait().exits(0);
    assert_eq!(shard.summary["publishers"][0]["asked_per_second"].as_f64().map(f64::round), Some(50.0));
}

#[test]
fn what_cannot_be_sharded_exactly_is_refused_by_name() {
    let count = "Policies: [Count: {Count: 5}]";
    let refusals = [
        (
            format!("{count}, Filters: [RegExp: {{FilterExpression: '7'}}]"),
            "`Count` cannot be divided exactly behind the filter `RegExp`",
        ),
        (format!("{count}, Loop: true"), "over several passes"),
        (format!("{count}, Chunk: {{ChunkSize: 2}}"), "under `Chunk`"),
        ("Policies: [StopOnMatch: {Contains: '7'}]".to_owned(), "`StopOnMatch` cannot be divided"),
        ("Policies: [ByteBudget: {Bytes: 70}]".to_owned(), "`ByteBudget` cannot be divided"),
        ("Filters: [Rate: {RateLimitPerSec: 5}]".to_owned(), "the filter `Rate` keeps state"),
        ("RecordsPerPayload: 2".to_owned(), "`RecordsPerPayload`"),
    ];
    for (keys, why) in refusals {
        let (dir, yaml) = (Workdir::new(), session(10, &format!("{keys}, {TO_OUTPUT}")));
        let refused = dir.start(&yaml, &["--shard", "0/2"]).wait().exits(2).says("s/p: ").says(why);
        assert!(refused.stdout.is_empty() && !dir.path(".spillway").exists());
        dir.start(&yaml, &["--shard", "0/1"]).wait().exits(0);
    }
}

#[test]
fn nothing_is_sent_before_the_start_and_a_start_that_has_passed_is_now() {
    let (dir, yaml) = (Workdir::new(), session(2, TO_OUTPUT));
    let start = Timestamp::now() + Duration::from_millis(2500);
    dir.start(&yaml, &["--start-at", &start.to_string()]).wait().exits(0);
    let export = dir.spillway(&["runs", "export"]).exits(0);
    let sent =
        |line: &str| serde_json::from_str::<serde_json::Value>(line).unwrap()["sent"].as_str()?.parse().ok();
    let times: Vec<Timestamp> = export.stdout_text().lines().filter_map(sent).collect();
    assert!(times.len() == 2 && times.iter().all(|time| *time >= start), "{times:?} against {start}");

    dir.start(&yaml, &["--start-at", "2001-01-01T00:00:00Z"]).wait().exits(0).says("has passed");
    dir.start(&yaml, &["--start-at", "2001-01-01T00:00:00"]).wait().exits(2).says("--start-at");
}
