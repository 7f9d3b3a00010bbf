//! `runs show`, and the summary that `run` prints.

use std::fs;
use std::io::Write;

use super::{after_mixed_run, assert_holds};
use crate::support::Workdir;
use crate::{from_lines, session};

fn shown(workdir: &Workdir) -> String {
    workdir.runs_command("show last").exits(0).stdout_text().to_owned()
}

#[test]
fn shows_each_publisher_with_its_targets_gates_and_causes_and_reads_no_rows() {
    let workdir = after_mixed_run();
    let folder =
        fs::read_dir(workdir.path(".spillway/runs")).unwrap().flatten().find(|entry| entry.path().is_dir());
    workdir.write(folder.unwrap().path().join("rows-00000000.arrows").to_str().unwrap(), "");
    let facts = [
        "succeeded\n  file        session.yaml\n  started     2",
        "\n  duration    ",
        " kB in .spillway/runs/",
        "totals      17 written, 2 failed\n",
        "Publisher one/a succeeded\n  ended by    ",
        "outcomes    5 written, 2 failed\n",
        "gates       ErrorBudget passed\n",
        "errors      2 failed: ",
        "such as: ",
        "targets     left: 4 written\n              right: 4 written\n",
        " ms from the due time\n",
        "in-flight window of ",
    ];
    let text = shown(&workdir);
    assert_holds(&text, &facts);
    assert!(!text.contains("--resume") && !text.contains("resent"), "{text}");
}

#[test]
fn shows_the_asked_rate_the_shard_and_a_failed_gate() {
    let workdir = Workdir::new();
    workdir
        .run(&session(20, "Policies: [LoadBalance: {Rate: 200}, MinRate: {Rate: 9000}], File: {Path: out}"))
        .exits(1);
    let text = shown(&workdir);
    assert_holds(&text, &["200/s asked, ", "/s achieved over ", "MinRate failed: "]);
    assert!(!text.contains("--resume"), "{text}");
    workdir.start(&session(20, "File: {Path: out}"), &["--shard", "1/4"]).wait().exits(0).says("shard 1/4");
    assert_holds(&shown(&workdir), &["shard       1/4\n", "5 written"]);
}

#[test]
fn a_run_that_was_cut_short_says_how_to_resume_and_then_states_its_window() {
    let workdir = Workdir::new();
    let yaml = session("null", "Policies: [LoadBalance: {Rate: 1000}], File: {Path: out}");
    let stopped = |arguments: &[&str], signal| {
        let size = || fs::metadata(workdir.path("out")).map_or(0, |file| file.len());
        let (before, mut running) = (size(), workdir.start(&yaml, arguments));
        running.wait_until("it sends", || size() > before);
        running.signal(signal);
        running.wait()
    };
    let first = stopped(&[], "INT").exits(130);
    let hint = format!("--resume {}", first.summary["run"].as_str().unwrap());
    assert!(!first.says(&hint).stderr.contains("in-flight window"));
    stopped(&["--resume", "last"], "KILL");
    assert_holds(&shown(&workdir), &["crashed", "resumes     1\n", "in-flight window of ", &hint]);
    stopped(&["--resume", "last"], "INT").exits(130).says("s/p: in-flight window of ");
}

#[test]
fn a_run_that_cannot_be_resumed_does_not_say_how() {
    let workdir = Workdir::new();
    let mut running = workdir.start(&from_lines("'-'", "File: {Path: out}"), &[]);
    let mut input = running.stdin();
    input.write_all(b"1\n").unwrap();
    running.wait_until("it sends", || fs::metadata(workdir.path("out")).is_ok_and(|file| file.len() > 0));
    running.signal("INT");
    assert!(!(running.wait().exits(130).stderr + &shown(&workdir)).contains("--resume"));
}

#[test]
fn the_summary_names_the_top_causes() {
    let workdir = Workdir::new();
    workdir.write("lines.jsonl", b"{a\n{b\n{c\n[1,]\n[2,]\n\"\xff\"\n1 2\n1\n");
    let run = workdir.run(&from_lines("lines.jsonl", "DeadLetter: {Path: dead}, File: {Path: out}")).exits(1);
    assert_holds(
        &run.stderr,
        &["s/p: 3 failed, such as: lines.jsonl:1: ", "s/p: 2 failed, ", "other causes of errors (1)"],
    );
}

#[cfg(feature = "http")]
#[test]
fn a_target_cannot_drive_the_terminal() {
    use std::io::Read;

    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let yaml = session(1, &format!("Http: {{Url: 'http://{}/'}}", listener.local_addr().unwrap()));
    std::thread::spawn(move || {
        for mut connection in listener.incoming().flatten() {
            let body = "\x1b]0;title\x07\u{9b}2J\r\nRun forged succeeded";
            if connection.read(&mut [0; 4096]).is_ok_and(|bytes| bytes > 0) {
                let _ = write!(connection, "HTTP/1.1 400 No\r\nContent-Length: {}\r\n\r\n{body}", body.len());
                let _ = connection.read_to_end(&mut Vec::new());
            }
        }
    });
    let workdir = Workdir::new();
    let json = || workdir.runs_on_terminal("show --json").exits(0).stdout_text().replace("\r\n", "\n");
    for text in
        [workdir.run(&yaml.replace("Name: p", "Name: \"p\\e[2J\"")).exits(1).stderr, shown(&workdir), json()]
    {
        assert!(text.contains("title") && !text.contains("\nRun forged"), "{text:?}");
        assert!(!text.contains(|character: char| character.is_control() && character != '\n'), "{text:?}");
    }
}
