//! The filters of `runs export`, and the file that it writes.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::Value;

use super::after_mixed_run;
use crate::session;
use crate::support::Workdir;

#[track_caller]
fn exported(workdir: &Workdir, filters: &str) -> Vec<Value> {
    let export = workdir.runs_command(&format!("export last {filters}")).exits(0);
    assert_eq!(export.stderr, "");
    export.stdout_text().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn filters_choose_rows_and_narrow_each_other() {
    let workdir = after_mixed_run();
    let all = exported(&workdir, "--format jsonl");
    assert_eq!(all.len(), 19);
    let check = |filters, count, is_wanted: fn(&Value) -> bool| {
        let wanted: Vec<_> = all.iter().filter(|row| is_wanted(row)).cloned().collect();
        assert_eq!((wanted.len(), exported(&workdir, filters)), (count, wanted), "{filters}");
    };
    check("--publisher a", 11, |row| row["publisher"] == "a");
    check("--publisher two/a", 4, |row| row["session"] == "two");
    check("--publisher b --publisher two/a", 12, |row| row["source"] == "items");
    check("--session one --publisher a", 7, |row| row["source"] == "lines");
    check("--target left", 4, |row| row["target"] == "left");
    check("--outcome failed", 2, |row| row["outcome"] == "failed");
    check("--outcome unknown,Failed --outcome written", 19, |_| true);
    check("--outcome failed --session two", 0, |_| false);
}

#[test]
fn a_name_that_fits_nothing_is_an_error_and_leaves_no_file() {
    let workdir = after_mixed_run();
    for (filters, help) in [
        ("--publisher one/bb", "did you mean `one/b`?"),
        ("--session three", "choose from one, two"),
        ("--session two --publisher b", "no publisher `b`"),
        ("--target lefty", "did you mean `left`?"),
        ("--outcome faild", "did you mean `failed`?"),
        ("--outcome filtered", "have no rows"),
        ("--since 2030-01-31T12:00:00", "with its offset"),
        ("--since 5s --until 2s", "is not before"),
        ("--format xml", "possible values"),
    ] {
        workdir.runs_command(&format!("export -o out {filters}")).exits(2).says(help);
    }
    assert!(!workdir.path("out").exists());
}

#[test]
fn a_time_splits_the_rows_in_two() {
    let workdir = Workdir::new();
    workdir.run(&session(2, "Iterations: 3, SleepTimeMs: 100, File: {Path: out}")).exits(0);
    let all = exported(&workdir, "--since 0s --until 1h");
    assert_eq!(all.len(), 6);
    let settled = |row: &Value| row["settled"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    let time = settled(&all[4]);
    let (before, after): (Vec<_>, Vec<_>) = all.into_iter().partition(|row| settled(row) < time);
    let east = time.display_with_offset(jiff::tz::offset(2));
    assert_eq!(exported(&workdir, &format!("--until {east}")), before);
    assert_eq!(exported(&workdir, &format!("--since {time}")), after);
    assert_eq!(exported(&workdir, "--since 1h"), Vec::<Value>::new());
}

#[test]
fn rows_that_the_record_cannot_give_are_named() {
    let workdir = Workdir::new();
    workdir.run(&session(3, "DataFilter: {Timestamp: false}, File: {Path: out}")).exits(0);
    workdir.runs_command("export --since 0s").exits(0).says("left out 3 of the deliveries");
    workdir
        .run(&session(3, "File: {Path: out}").replace("- Name: s", "- Name: s\n    SaveData: false"))
        .exits(0);
    workdir.runs_command("export").exits(0).says("3 of the deliveries have no row");
}

#[test]
fn the_file_is_private_and_follows_links() {
    let workdir = after_mixed_run();
    workdir.write("real", "old");
    symlink("real", workdir.path("link")).unwrap();
    assert_eq!(workdir.runs_command("export -o link").exits(0).stdout_text(), "");
    assert!(workdir.path("link").is_symlink());
    assert_eq!(fs::metadata(workdir.path("real")).unwrap().permissions().mode() & 0o777, 0o600);
    for path in ["-", "/dev/stdout"] {
        assert_eq!(
            workdir.runs_command(&format!("export -o {path}")).exits(0).stdout_text(),
            workdir.read("real")
        );
    }
    workdir.runs_command("export -o missing/out").exits(2).says("cannot write missing/out");
    workdir.runs_command("export -o .").exits(2).says("cannot write .");
}

#[test]
fn a_failed_export_leaves_the_earlier_file_as_it_was() {
    let workdir = Workdir::new();
    let run = workdir.run(&session(50_000, "File: {Path: /dev/null}")).exits(0);
    let parquet = cfg!(feature = "parquet").then_some("parquet");
    let formats = || ["jsonl", "csv", "session-data"].into_iter().chain(parquet);
    for format in formats().filter(|_| cfg!(target_os = "linux")) {
        workdir
            .runs_command(&format!("export --format {format} -o /dev/full"))
            .exits(1)
            .says("No space left");
    }

    let segment = format!(".spillway/runs/{}/rows-00000000.arrows", run.summary["run"].as_str().unwrap());
    let whole = fs::read(workdir.path(&segment)).unwrap();
    workdir.write(&segment, &whole[..whole.len() * 3 / 4]);
    workdir.write("kept/out", "earlier");
    for format in formats() {
        workdir.runs_command(&format!("export --format {format} -o kept/out")).exits(1).says("damaged");
    }
    assert_eq!(workdir.read("kept/out"), "earlier");
    assert_eq!(fs::read_dir(workdir.path("kept")).unwrap().count(), 1);
}

#[test]
fn a_body_cannot_drive_a_terminal() {
    let workdir = Workdir::new();
    workdir.write("files/a", "\x1b]0;title\x07\u{9b}2J\r");
    let yaml = "DataSources: [{Name: f, Generator: FromFileSystem, GeneratorConfiguration: {FileSystem: {Path: files}}}]
Sessions: [{Name: s, Publishers: [{Name: p, DataSourceNames: [f], File: {Path: out, Framing: None}}]}]";
    workdir.run(yaml).exits(0);
    for format in ["csv", "jsonl"] {
        let shown = workdir.runs_on_terminal(&format!("export --format {format}")).exits(0);
        let text = shown.stdout_text().replace("\r\n", "");
        assert!(text.contains("title") && !text.contains(char::is_control), "{text:?}");
    }
}
