//! A replay's timing. Nothing may come early; a busy machine may make anything late.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::{TO_COPY, TO_OUT, columns, id_of, replay, start};
use crate::support::Workdir;
use crate::{ids, session, up_to};

/// When each of the items of `publisher` was due, in seconds from the run's first.
fn due_times(workdir: &Workdir, run: &str, publisher: &str) -> Vec<f64> {
    let rows = columns(workdir, run, &["publisher", "due"]);
    let time = |row: &Vec<serde_json::Value>| row[1].as_str().unwrap().parse::<Timestamp>().unwrap();
    let first = rows.iter().map(time).min().unwrap();
    rows.iter()
        .filter(|row| row[0] == publisher)
        .map(|row| time(row).duration_since(first).as_secs_f64())
        .collect()
}

#[test]
fn items_reach_a_socket_at_the_recorded_pace_or_a_multiple_of_it() {
    let (workdir, listener) = (Workdir::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let stages = "AdvancedLoadBalance: {Stages: [{Rate: 10, Amount: 6}, {Rate: 400}]}";
    let run = workdir.run(&session(206, &format!("Policies: [{stages}], {TO_OUT}"))).exits(0);
    let recorded = due_times(&workdir, "last", "p");
    let socket = format!(
        "Socket: {{Host: 127.0.0.1, Port: {}, Framing: Newline}}",
        listener.local_addr().unwrap().port()
    );
    workdir.write("other.yaml", session(1, &socket));
    for speed in [1.0, 0.5, 4.0] {
        let began = Instant::now();
        let again = start(&workdir, &[id_of(&run), "--file", "other.yaml", "--speed", &speed.to_string()]);
        let lines = BufReader::new(listener.accept().unwrap().0).lines();
        let (lines, arrived): (Vec<_>, Vec<_>) = lines.map(|line| (line.unwrap(), began.elapsed())).unzip();
        let again = again.wait().exits(0);
        assert_eq!(ids(&lines.join("\n")), up_to(206));
        assert!(arrived.iter().zip(&recorded).all(|(arrived, due)| arrived.as_secs_f64() >= due / speed));
        // With no stall, the replay's own schedule shows the pace exactly.
        let length = due_times(&workdir, "last", "p")[205];
        assert!(
            again.count("missed") > 0 || (length - recorded[205] / speed).abs() < 0.15,
            "{length} at {speed}"
        );
    }
}

#[test]
fn a_signal_drains_a_replay_and_flat_out_waits_for_nothing() {
    let workdir = Workdir::new();
    let run = workdir.run(&session(3, &format!("Policies: [LoadBalance: {{Rate: 10}}], {TO_OUT}"))).exits(0);
    let mut slow = start(&workdir, &[&["--speed", "0.0001"], &TO_COPY[..]].concat());
    slow.wait_until("the first item is there", || {
        std::fs::read(workdir.path("copy")).is_ok_and(|it| !it.is_empty())
    });
    slow.signal("INT");
    let slow = slow.wait().exits(130);
    assert!(slow.count("written") == 1 && !slow.stderr.contains("--resume"));
    workdir.start(&workdir.read(Workdir::SESSION), &["--resume", "last"]).wait().exits(2);

    workdir.write(
        Workdir::SESSION,
        session(
            3,
            &format!(
                "Policies: [LoadBalance: {{Rate: 1, TimeIntervalMs: 9000000}}, Count: {{Count: 1}}], {TO_OUT}"
            ),
        ),
    );
    assert_eq!(replay(&workdir, &[id_of(&run), "--speed", "max"]).exits(0).count("written"), 3);
}

#[test]
fn publishers_keep_their_distance_and_a_sleep_is_not_slept_twice() {
    let workdir = Workdir::new();
    let yaml = session(2, TO_OUT)
        + &format!("      - {{Name: q, DataSourceNames: [items], Stage: 2, {TO_OUT}}}\n")
        + "    Stages: [{StageNumber: 1, TimeoutAfter: 1000}]\n";
    let run = workdir.run(&yaml).exits(0);
    let distance = due_times(&workdir, "last", "q")[0];
    let began = Instant::now();
    replay(&workdir, &["-r", "Sessions:0:Stages:0:TimeoutAfter=9000000"]).exits(0);
    assert!(began.elapsed().as_secs_f64() >= distance);
    // Alone, the later one has nothing to wait for.
    replay(&workdir, &[id_of(&run), "--publisher", "q", "--speed", "0.5"]).exits(0);
    assert_eq!(ids(&workdir.read("out")), up_to(2).repeat(5));
}

#[test]
fn the_gap_of_a_resumed_run_is_not_waited_out() {
    let workdir = Workdir::new();
    let yaml = session(40, &format!("Policies: [LoadBalance: {{Rate: 20}}], {TO_OUT}"));
    let mut run = workdir.start(&yaml, &[]);
    run.wait_until("some are recorded", || workdir.path("out").exists() && workdir.rows().len() > 3);
    run.signal("KILL");
    run.wait();
    std::thread::sleep(Duration::from_secs(2));
    workdir.start(&yaml, &["--resume", "last"]).wait().exits(0);
    let recorded = due_times(&workdir, "last", "p").into_iter().fold(0.0, f64::max);

    let again = replay(&workdir, &[&["--speed", "2"], &TO_COPY[..]].concat()).exits(0);
    assert_eq!(ids(&workdir.read("copy")), up_to(40));
    let length = due_times(&workdir, "last", "p")[39];
    assert!(again.count("missed") > 0 || length < (recorded - 2.0) / 2.0 + 0.15, "{length} of {recorded}");
}
