//! What the record lacks is neither made up nor passed over in silence.

use std::fs;
use std::net::TcpListener;

use super::{TO_COPY, TO_OUT, id_of, replay};
use crate::support::{Workdir, guest, wait_until};
use crate::{from_lines, ids, session, up_to};

#[test]
fn a_record_without_rows_or_bodies_is_refused_even_with_leave() {
    for (keys, arguments, why) in [
        ("", &["-r", "Sessions:0:SaveData=false"][..], "s/p: 5 with no row, because of `SaveData: false`"),
        ("DataFilter: {Body: false}, ", &[], "s/p: 5 with no body, because of `DataFilter`"),
    ] {
        let workdir = Workdir::new();
        workdir.start(&session(5, &format!("{keys}{TO_OUT}")), arguments).wait().exits(0);
        for leave in [&[][..], &["--skip-missing"]] {
            replay(&workdir, leave).exits(2).says(why).says("nothing to send");
        }
        replay(&workdir, &["--outcome", "failed"]).exits(0).says("nothing to send");
        assert_eq!(ids(&workdir.read("out")), up_to(5));
    }
}

#[test]
fn a_record_without_times_or_metadata_needs_a_word_from_the_user() {
    let workdir = Workdir::new();
    workdir
        .run(&session(5, &format!("DataFilter: {{Timestamp: false, MetaData: false}}, {TO_OUT}")))
        .exits(0);
    replay(&workdir, &[]).exits(2).says("no times; pass --speed max");
    replay(&workdir, &["--speed", "max"]).exits(2).says("no metadata; pass --fresh-metadata");
    replay(&workdir, &["--speed", "max", "--fresh-metadata"]).exits(0);
    assert_eq!(ids(&workdir.read("out")), up_to(5).repeat(2));
}

#[test]
fn what_a_filter_rejected_is_never_sent_even_if_the_record_has_it() {
    for unfiltered in [false, true] {
        let workdir = Workdir::new();
        workdir.write("in.jsonl", "{\"id\":0,\"email\":\"a\"}\n{secret\n{\"id\":2}\n");
        let keys = format!(
            "Filters: [Redact: {{fields: [email]}}], DeadLetter: {{Path: dead, Unfiltered: {unfiltered}}}, {TO_OUT}"
        );
        let plugins = format!("\nPlugins: [{{Name: Redact, Component: '{}'}}]", guest("redact").display());
        workdir.run(&(from_lines("in.jsonl", &keys) + &plugins)).exits(1);
        replay(&workdir, &TO_COPY)
            .exits(2)
            .says("1 rejected before")
            .says("--skip-missing to send the other 2");
        assert!(!workdir.path("copy").exists());
        let again =
            replay(&workdir, &[&["--skip-missing"], &TO_COPY[..]].concat()).exits(0).says("1 rejected");
        assert_eq!(again.summary["skipped"][0], "s/p: 1 rejected before they were ready to send");
        assert_eq!(workdir.read("copy"), workdir.read("out"));
    }
}

#[test]
fn successes_that_a_size_limit_dropped_are_counted() {
    let workdir = Workdir::new();
    workdir.start(&session(150_000, TO_OUT), &["--store-max-bytes", "1MB"]).wait().exits(0);
    let arguments = [&["--speed", "max"], &TO_COPY[..]].concat();
    replay(&workdir, &arguments).exits(2).says("because of --store-max-bytes");
    let again = replay(&workdir, &[&["--skip-missing"], &arguments[..]].concat()).exits(0);
    let dropped = 150_000 - again.count("written");
    assert!(
        again.summary["skipped"][0].as_str().unwrap().starts_with(&format!("s/p: {dropped} with no row"))
    );
    assert_eq!(ids(&workdir.read("copy")), up_to(150_000)[dropped..]);
}

#[test]
fn a_live_run_is_refused_and_what_a_crash_left_in_flight_has_no_body() {
    let (workdir, deaf) = (Workdir::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let port = deaf.local_addr().unwrap().port();
    let run = workdir.start(&session("null", &format!("Socket: {{Host: 127.0.0.1, Port: {port}}}")), &[]);
    let (connection, _) = deaf.accept().unwrap();
    connection.peek(&mut [0]).unwrap();
    workdir.spillway(&["runs", "replay"]).exits(2).says("is still going");
    wait_until("rows are recorded", || !workdir.spillway(&["runs", "export"]).stdout.is_empty());
    run.signal("KILL");
    run.wait();
    replay(&workdir, &["--outcome", "unknown"]).exits(2).says("the record ends before their outcome");
}

#[test]
fn a_damaged_record_is_found_out_before_anything_is_sent() {
    let workdir = Workdir::new();
    let run = workdir.run(&session(50_000, TO_OUT)).exits(0);
    let segment = workdir.path(&format!(".spillway/runs/{}/rows-00000000.arrows", id_of(&run)));
    let bytes = fs::read(&segment).unwrap();
    fs::write(&segment, &bytes[..bytes.len() * 3 / 4]).unwrap();
    replay(&workdir, &TO_COPY).exits(1).says("cannot replay run");
    assert!(!workdir.path("copy").exists());
}

#[test]
fn what_a_full_queue_diverted_is_sent_once_unless_it_is_asked_for() {
    let (workdir, deaf) = (Workdir::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let socket = format!("Socket: {{Host: 127.0.0.1, Port: {}}}", deaf.local_addr().unwrap().port());
    let streams = format!(
        "    Streams:
      - {{Name: data, Targets: [{{Name: slow, Channel: 1, TimeoutMs: 1, DropToStream: spill, {socket}}}]}}
      - {{Name: spill, Targets: [{{Name: spare, {TO_OUT}}}]}}"
    );
    let yaml = session(4000, "Stream: data").replace("luck:", &format!("pad: {}, luck:", "x".repeat(8000)))
        + &streams;
    let mut run = workdir.start(&yaml, &[]);
    let (mut connection, _) = deaf.accept().unwrap();
    run.wait_until("items are diverted", || {
        fs::metadata(workdir.path("out")).is_ok_and(|file| file.len() > 0)
    });
    std::io::copy(&mut connection, &mut std::io::sink()).unwrap();
    let run = run.wait().exits(0);
    let diverted = ids(&workdir.read("out"));

    let targets = "[{Name: slow, File: {Path: a}}, {Name: spare, File: {Path: b}}]";
    workdir.write(
        "other.yaml",
        session(1, "Stream: data") + &format!("    Streams: [{{Name: data, Targets: {targets}}}]"),
    );
    let arguments = [id_of(&run), "--file", "other.yaml", "--speed", "max"];
    replay(&workdir, &arguments).exits(0).says("diverted to another stream");
    assert_eq!(
        (ids(&workdir.read("a")).len(), ids(&workdir.read("b"))),
        (4000 - diverted.len(), diverted.clone())
    );
    workdir.write("a", "");
    replay(&workdir, &[&arguments[..], &["--outcome", "discarded"]].concat()).exits(0);
    assert_eq!(ids(&workdir.read("a")), diverted);
}
