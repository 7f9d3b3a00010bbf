//! The record on a disk that fills up, within a size limit, in a shared store, and from earlier releases.

use std::fs;
use std::io::{self, BufRead, BufReader};
use std::path::PathBuf;
use std::process::Child;

use crate::support::{Finished, Running, Workdir, repository};
use crate::{ids, session, up_to};

const OUT: &str = "Stdout: {}";

/// A tmpfs in a mount namespace of its own, which lasts while its holder's input is open.
///
/// Where the machine allows no such namespace, a limit on the size of files stands in for it. That tests
/// only that a failed write stops the run and leaves it resumable, not the reserve.
struct SmallDisk {
    holder: Option<Child>,
    root: PathBuf,
}

impl SmallDisk {
    fn new(dir: &Workdir, megabytes: u32) -> Self {
        let script = format!(
            "mkdir disk && mount -t tmpfs -o size={megabytes}m none disk && cd disk && echo ready && cat"
        );
        let mut holder =
            dir.program("unshare").args(["--map-root-user", "--mount", "sh", "-c", &script]).spawn().ok();
        holder.take_if(|holder| {
            let is_ready = BufReader::new(holder.stdout.as_mut().unwrap()).lines().next().is_some();
            !is_ready && holder.wait().is_ok()
        });
        let root = match &holder {
            Some(holder) => format!("/proc/{}/cwd", holder.id()).into(),
            None => {
                eprintln!("no tmpfs can be mounted here, so a limit on the size of files stands in for it");
                dir.path("")
            }
        };
        Self { holder, root }
    }

    fn store(&self) -> String {
        self.root.join("store").to_str().unwrap().to_owned()
    }

    fn start(&self, dir: &Workdir, yaml: &str) -> Running {
        let run = dir.run_command(yaml, &["--store", &self.store()]);
        let limit = if self.holder.is_some() { "unlimited" } else { "100" };
        let mut shell = dir.program("sh");
        shell.args(["-c", &format!("trap '' XFSZ; ulimit -f {limit}; exec \"$@\""), "sh"]);
        shell.arg(run.get_program()).args(run.get_args());
        dir.spawn(shell)
    }

    /// Leaves `free` bytes.
    fn fill(&self, free: u64) {
        let mut filler = fs::File::create(self.root.join("filler")).unwrap();
        if self.holder.is_some() {
            io::copy(&mut io::repeat(1), &mut filler).unwrap_err();
            filler.set_len(filler.metadata().unwrap().len() - free).unwrap();
        }
    }

    /// `stopped` ran out of room. Its record is whole, and with room a resume sends the rest once.
    fn assert_recovers(&self, dir: &Workdir, yaml: &str, stopped: &Finished, count: u64) {
        let store = self.store();
        let exported = || dir.spillway(&["runs", "export", "last", "--store", &store]).exits(0);
        let mut sent = ids(stopped.stdout_text());
        assert!((1..count as usize).contains(&sent.len()), "{}", sent.len());
        let rows = exported();
        if self.holder.is_some() {
            assert!(stopped.stderr.contains("the disk of"), "{}", stopped.stderr);
            assert_eq!((stopped.count("written"), stopped.count("unknown")), (sent.len(), 0));
            assert_eq!(rows.stdout_text().matches(r#""outcome":"written""#).count(), sent.len());
            let shown = dir.spillway(&["runs", "show", "last", "--store", &store]).exits(0);
            assert!(shown.stdout_text().contains("the disk of"));
        }

        fs::remove_file(self.root.join("filler")).unwrap();
        let resumed = dir.start(yaml, &["--store", &store, "--resume", "last"]).wait().exits(0);
        sent.extend(ids(resumed.stdout_text()));
        if self.holder.is_none() {
            sent.sort();
            sent.dedup();
        }
        assert!(sent == up_to(count));
        assert_eq!(exported().stdout_text().lines().count() as u64, count);
    }
}

impl Drop for SmallDisk {
    fn drop(&mut self) {
        // Waiting closes its input.
        self.holder.iter_mut().for_each(|holder| drop(holder.wait()));
    }
}

#[test]
fn sending_stops_before_the_disk_is_full_and_resumes_once_there_is_room() {
    let (dir, yaml) = (Workdir::new(), session(60_000, OUT));
    let disk = SmallDisk::new(&dir, 16);
    disk.fill(3 << 20);
    let stopped = disk.start(&dir, &yaml).wait().exits(1);
    assert!(!stopped.stderr.contains("no bodies"), "{}", stopped.stderr);
    disk.assert_recovers(&dir, &yaml, &stopped, 60_000);
}

#[test]
fn a_disk_that_something_else_fills_at_once_loses_no_outcome() {
    let yaml = session(8000, &format!("Policies: [LoadBalance: {{Rate: 2000}}], {OUT}"));
    let dir = Workdir::new();
    let disk = SmallDisk::new(&dir, 8);
    let running = disk.start(&dir, &yaml);
    crate::support::wait_until("it sends", || !running.stdout_so_far().is_empty());
    running.signal("STOP");
    disk.fill(0);
    running.signal("CONT");
    disk.assert_recovers(&dir, &yaml, &running.wait().exits(1), 8000);
}

#[test]
fn a_limited_record_keeps_its_newest_rows_and_says_how_many_it_dropped() {
    let dir = Workdir::new();
    let run =
        dir.start(&session(60_000, "File: {Path: /dev/null}"), &["--store-max-bytes", "1MB"]).wait().exits(0);
    let dropped = run.summary["dropped_rows"].as_u64().unwrap() as usize;
    assert!(dropped > 0 && run.count("written") == 60_000);
    assert!(dir.rows().iter().map(|row| row.index).eq(dropped..60_000));
    let files = fs::read_dir(dir.path(".spillway/runs").join(run.summary["run"].as_str().unwrap())).unwrap();
    assert!(files.map(|file| file.unwrap().metadata().unwrap().len()).sum::<u64>() <= 1_000_000);
    assert!(run.stderr.contains(&format!("{},{:03}", dropped / 1000, dropped % 1000)), "{}", run.stderr);
}

#[test]
fn two_runs_share_a_store_and_a_prune_leaves_the_live_one() {
    let (dir, other) = (Workdir::new(), Workdir::new());
    let mut live = dir.start(&crate::from_lines("'-'", OUT), &[]);
    let mut input = live.stdin();
    io::Write::write_all(&mut input, b"{\"id\":0}\n").unwrap();
    crate::support::wait_until("it sends", || !live.stdout_so_far().is_empty());
    let store = dir.path(".spillway");
    other.start(&session(100, OUT), &["--store", store.to_str().unwrap()]).wait().exits(0);
    assert_eq!(dir.rows().len(), 100);

    dir.spillway(&["runs", "prune", "--older-than", "0s"]).exits(0);
    io::Write::write_all(&mut input, b"{\"id\":1}\n").unwrap();
    drop(input);
    live.wait().exits(0);
    assert!(dir.rows().iter().map(|row| row.index).eq(0..2));
}

/// These runs are committed, and every later release must open them. Never write them anew.
#[test]
fn runs_in_format_1_are_shown_and_exported() {
    let (dir, fixtures) = (Workdir::new(), repository("tests/fixtures/store-format-1"));
    let store = fixtures.to_str().unwrap();
    let runs =
        |arguments: &[&str]| dir.spillway(&[&["runs"], arguments, &["--store", store]].concat()).exits(0);
    let mut ids: Vec<_> =
        fs::read_dir(fixtures.join("runs")).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    ids.sort();
    // The outcome of each item, by its first letter.
    let expected = [
        ("failed", "cccfcucccccc"),
        ("crashed", "cccfccccuu"),
        ("crashed", "cccfccccuu"),
        ("failed", "cccfcccccccc"),
    ];
    assert_eq!(ids.len(), expected.len());
    for (id, (status, outcomes)) in ids.iter().map(|id| id.to_str().unwrap()).zip(expected) {
        assert!(runs(&["list"]).stdout_text().contains(id));
        assert!(runs(&["show", id]).stdout_text().contains(&format!("{id} {status}")));
        let export = runs(&["export", id, "--format", "jsonl"]);
        let mut rows: Vec<serde_json::Value> =
            export.stdout_text().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        rows.sort_by_key(|row| row["index"].as_u64());
        assert_eq!(
            String::from_iter(rows.iter().map(|row| &row["outcome"].as_str().unwrap()[..1])),
            outcomes
        );
        for (index, row) in rows.iter().enumerate().filter(|(_, row)| row["outcome"] != "unknown") {
            assert_eq!(row["body"], serde_json::json!({"id": index, "note": "café"}));
        }
        assert_eq!(runs(&["export", id, "--format", "csv"]).stdout_text().lines().count(), rows.len() + 1);
    }
}
