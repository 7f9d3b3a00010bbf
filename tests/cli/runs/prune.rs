//! `runs prune`.

use std::fs;

use super::assert_holds;
use crate::session;
use crate::support::Workdir;

fn run_ids(workdir: &Workdir) -> Vec<String> {
    let list = workdir.runs_command("list").exits(0);
    list.stdout_text().lines().skip(1).map(|line| line.split(' ').next().unwrap().to_owned()).collect()
}

#[test]
fn removes_the_oldest_runs_by_size_or_age_and_only_when_told_how() {
    let workdir = Workdir::new();
    for _ in 0..3 {
        workdir.run(&session(1000, "File: {Path: /dev/null}")).exits(0);
    }
    let ids = run_ids(&workdir);
    for wrong in ["prune", "prune --dry-run", "prune --older-than 7", "prune --max-bytes lots"] {
        workdir.runs_command(wrong).exits(2);
    }
    let prune =
        |options: &str| workdir.runs_command(&format!("prune {options}")).exits(0).stdout_text().to_owned();
    assert_holds(&prune("--older-than 7d --max-bytes 1GiB"), &["Removed nothing"]);
    assert_holds(&prune("--max-bytes 0 --dry-run"), &[&format!("Would remove {}", ids[0]), "3 runs"]);
    assert_eq!(run_ids(&workdir), ids);

    let files =
        ids[1..].iter().flat_map(|id| fs::read_dir(workdir.path(&format!(".spillway/runs/{id}"))).unwrap());
    let newest_two: u64 = files.map(|file| file.unwrap().metadata().unwrap().len()).sum();
    assert_holds(&prune(&format!("--max-bytes {newest_two}")), &[&format!("Removed {}", ids[0]), "1 run of"]);
    assert_eq!(run_ids(&workdir), ids[1..]);
    prune("--older-than 1ms");
    assert!(run_ids(&workdir).is_empty());
}

#[test]
fn leaves_a_live_run_alone() {
    let workdir = Workdir::new();
    let mut running =
        workdir.start(&session("null", "Policies: [LoadBalance: {Rate: 100}], File: {Path: out}"), &[]);
    running.wait_until("it sends", || fs::metadata(workdir.path("out")).is_ok_and(|file| file.len() > 0));
    assert_holds(
        workdir.runs_command("prune --max-bytes 0 --older-than 0s").exits(0).stdout_text(),
        &["in use"],
    );
    workdir.runs_command("export").exits(0).says("still going");
    running.signal("INT");
    assert_eq!(running.wait().exits(130).count("written"), workdir.rows().len());
}
