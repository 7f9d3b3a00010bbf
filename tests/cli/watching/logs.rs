use serde_json::Value;

use super::renamed;
use crate::session;
use crate::support::{Finished, Port, Workdir};

const JSON: &[&str] = &["--log-format", "json"];

/// Every line of standard error, each of which must be an event.
#[track_caller]
fn events(finished: &Finished) -> Vec<Value> {
    let event = |line: &str| {
        let event: Value = serde_json::from_str(line).expect(line);
        event["time"].as_str().expect(line).parse::<jiff::Timestamp>().expect(line);
        assert!(["level", "event", "message"].iter().all(|member| event[member].is_string()), "{line}");
        event
    };
    finished.stderr.lines().map(event).collect()
}

fn kinds(events: &[Value]) -> Vec<String> {
    let kind = |event: &Value| format!("{} {}", event["level"], event["event"]).replace('"', "");
    let mut kinds: Vec<_> = events.iter().map(kind).collect();
    kinds.dedup();
    kinds
}

#[test]
fn warnings_logs_progress_and_the_summary_are_lines_of_json() {
    let (workdir, name) = (Workdir::new(), "two\nlines \"quoted\"");
    let keys = "Policies: [LoadBalance: {Rate: 100}], File: {Path: out.jsonl}";
    let yaml = renamed(&session("null", keys), name) + "Links: []";
    let running = workdir.start(&yaml, &[JSON, &["--metrics", "0"]].concat());
    crate::support::wait_until("it shows progress", || {
        running.stderr_so_far().contains(r#""event":"progress""#)
    });
    running.signal("INT");
    let run = running.wait().exits(130);
    let events = events(&run);
    assert_eq!(kinds(&events)[..4], ["info log", "warn problems", "info progress", "info log"]);
    let progress = events.iter().find(|event| event["event"] == "progress").unwrap();
    assert_eq!((&progress["publisher"], &progress["asked_per_second"]), (&name.into(), &100.0.into()));
    assert!(progress["written"].as_u64().unwrap() > 0);
    assert_eq!(events.iter().find(|event| event["event"] == "summary").unwrap()["summary"], run.summary);
}

#[test]
fn so_is_whatever_goes_wrong() {
    let (workdir, nobody) = (Workdir::new(), Port::reserve());
    let bad_file = workdir.start(&session(1, "Flie: {}"), JSON).wait().exits(2);
    assert_eq!(kinds(&events(&bad_file)), ["error problems", "error log"]);

    let keys = format!("Socket: {{Host: 127.0.0.1, Port: {}, ProtocolType: Tcp}}", nobody.number);
    let no_target = workdir.start(&session(1, &keys), JSON).wait().exits(1);
    assert!(kinds(&events(&no_target)).contains(&"error summary".to_owned()));

    for arguments in [
        &["run", "--sede", "1", "--log-format", "json"][..],
        &["--log-format=json", "run", "--seed", "x"],
        &["runs", "show", "absent", "--log-format", "json"],
    ] {
        assert_eq!(kinds(&events(&workdir.spillway(arguments).exits(2))), ["error log"], "{arguments:?}");
    }
}
