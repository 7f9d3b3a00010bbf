//! Signals, crashes, closed pipes and absent targets.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;

use crate::support::{Port, Running, Workdir, wait_until};
use crate::{from_lines, ids, session, up_to};

const PACED: &str = "Policies: [LoadBalance: {Rate: 5000}], File: {Path: out.jsonl}";

fn start_endless(workdir: &Workdir) -> Running {
    let mut running = workdir.start(&session("null", PACED), &[]);
    running.wait_until("items arrive", || {
        workdir.path("out.jsonl").metadata().is_ok_and(|file| file.len() > 9999)
    });
    running
}

#[test]
fn a_signal_drains_and_records() {
    for signal in ["INT", "TERM"] {
        let workdir = Workdir::new();
        let running = start_endless(&workdir);
        running.signal(signal);
        let run = running.wait().exits(130);
        let written = ids(&workdir.read("out.jsonl"));
        assert_eq!(
            (&run.summary["status"], &written),
            (&"interrupted".into(), &up_to(run.count("written") as u64))
        );
        assert_eq!(workdir.rows().len(), written.len());
    }
}

#[test]
fn the_two_signals_of_timeout_count_as_one() {
    let workdir = Workdir::new();
    let running = start_endless(&workdir);
    // Two kinds, as the kernel may make one of two that are the same.
    let script = format!("kill -INT {0}; kill -TERM {0}", running.pid());
    workdir.program("sh").args(["-c", &script]).status().unwrap();
    let run = running.wait().exits(130).says("--resume");
    assert_eq!((&run.summary["status"], run.count("unknown")), (&"interrupted".into(), 0));
}

#[test]
fn a_failure_is_told_while_other_publishers_go_on() {
    let (workdir, absent) = (Workdir::new(), Port::reserve());
    let port = absent.address().rsplit(':').next().unwrap().to_owned();
    let keys = format!("Socket: {{Host: 127.0.0.1, Port: {port}, ProtocolType: Tcp}}");
    let other = format!("      - {{Name: q, DataSourceNames: [items], {keys}}}\n");
    let running = workdir.start(&(session("null", PACED) + &other), &[]);
    wait_until("it is told", || running.stderr_so_far().contains("s/q has failed: cannot connect"));
    running.signal("INT");
    assert_eq!(running.wait().stderr.matches("has failed").count(), 1);
}

#[test]
fn a_second_signal_quits_and_leaves_what_was_in_flight_unknown() {
    let (workdir, deaf) = (Workdir::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let port = deaf.local_addr().unwrap().port();
    let keys =
        format!("SendTimeoutMs: 3600000, Socket: {{Host: 127.0.0.1, Port: {port}, ProtocolType: Tcp}}");
    // One item is more than a socket's buffers hold.
    workdir.write("big.jsonl", format!("\"{}\"\n", "x".repeat(60 << 20)));
    let mut running = workdir.start(&from_lines("big.jsonl", &keys), &[]);
    let connection = deaf.accept().unwrap().0;
    connection.peek(&mut [0]).unwrap();
    running.signal("INT");
    wait_until("it is draining", || running.stderr_so_far().contains("Interrupt again"));
    assert!(!running.has_ended());
    // One that follows at once is taken for an echo of the first.
    std::thread::sleep(std::time::Duration::from_millis(600));
    running.signal("INT");
    running.wait().exits(130);
    assert!(workdir.rows().iter().map(|row| &row.outcome).eq(["unknown"]));
}

#[test]
fn after_a_kill_the_record_opens_and_covers_all_that_arrived() {
    let workdir = Workdir::new();
    let running = start_endless(&workdir);
    running.signal("KILL");
    running.wait();
    let (rows, arrived) = (workdir.rows(), workdir.read("out.jsonl").matches('\n').count());
    assert!(rows.len() >= arrived && rows.iter().all(|row| row.outcome == "unknown" || row.index < arrived));
    assert!(workdir.spillway(&["runs", "show", "last"]).exits(0).stdout_text().contains("crashed"));
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let workdir = Workdir::new();
    let endless = workdir.run_command(&session("null", "Stdout: {}"), &[]);
    for mut command in [endless, workdir.command(&["runs", "export", "last"])] {
        let mut child = command.spawn().unwrap();
        BufReader::new(child.stdout.take().unwrap()).lines().nth(2000).map(Result::unwrap).unwrap();
        let output = child.wait_with_output().unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success() && !said.contains("error") && !said.contains("panic"), "{said}");
    }
}

#[test]
fn a_refused_connection_names_the_target_and_skips_later_stages() {
    let (workdir, nobody) = (Workdir::new(), Port::reserve());
    let first =
        session(5, &format!("Socket: {{Host: 127.0.0.1, Port: {}, ProtocolType: Tcp}}", nobody.number));
    let yaml = first + "  - {Name: later, Publishers: [{Name: p, DataSourceNames: [items], Stdout: {}}]}";
    let run = workdir.run(&yaml).exits(1).says(&nobody.address());
    assert_eq!(
        (&run.summary["status"], &run.summary["publishers"][1]["status"]),
        (&"failed".into(), &"skipped".into())
    );
    assert_eq!(run.stdout_text(), "");
}

#[test]
fn nothing_is_sent_without_a_place_for_the_record_or_the_summary() {
    let workdir = Workdir::new();
    workdir.write("file", "");
    let run = workdir
        .start(&session(5, "Stdout: {}"), &["--store", "file/store"])
        .wait()
        .exits(1)
        .says("file/store");
    assert_eq!((run.stdout_text(), &run.summary["status"]), ("", &"failed".into()));
    let run = workdir
        .spillway(&["run", Workdir::SESSION, "--summary", "file/summary"])
        .exits(2)
        .says("file/summary");
    assert_eq!(run.stdout_text(), "");
}
