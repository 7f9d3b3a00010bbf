use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use serde::Deserialize;

use super::{parsed, renamed};
use crate::session;
use crate::support::{PATIENCE, Port, Running, Workdir};

const SCRAPE: &[u8] = b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n";

/// Keeps the run going after `p` has ended.
const ENDLESS: &str = "      - {Name: endless, DataSourceNames: [items], Loop: true, \
    Policies: [LoadBalance: {Rate: 250}], File: {Path: endless.jsonl}}\n";

#[derive(Deserialize)]
struct Sample {
    name: String,
    r#type: String,
    labels: BTreeMap<String, String>,
    value: f64,
}

fn start(workdir: &Workdir, yaml: &str, port: &Port, more: &[&str]) -> Running {
    let mut running = workdir.start(yaml, &[&["--metrics", &port.number.to_string()], more].concat());
    running.wait_until("it listens", || TcpStream::connect(port.address()).is_ok());
    running
}

fn ask(port: &Port, request: &[u8]) -> String {
    let (mut client, mut answer) = (TcpStream::connect(port.address()).unwrap(), String::new());
    client.set_read_timeout(Some(PATIENCE)).unwrap();
    client.write_all(request).unwrap();
    client.read_to_string(&mut answer).unwrap();
    answer
}

/// The first scrape that has a line with this start and end, as Prometheus's own parser reads it.
fn scrape(workdir: &Workdir, running: &mut Running, port: &Port, awaited: &[(&str, &str)]) -> Vec<Sample> {
    let mut answer = String::new();
    running.wait_until("the metrics say so", || {
        answer = ask(port, SCRAPE);
        awaited
            .iter()
            .all(|(start, end)| answer.lines().any(|line| line.starts_with(start) && line.ends_with(end)))
    });
    let (head, body) = answer.split_once("\r\n\r\n").unwrap();
    assert!(
        head.contains("text/plain; version=0.0.4") && head.contains(&format!("Length: {}\r", body.len()))
    );
    workdir.write("metrics.txt", body);
    parsed(workdir, "metrics", "metrics.txt")
}

fn values(samples: &[Sample], publisher: &str, name: &str) -> Vec<f64> {
    let is_meant =
        |it: &&Sample| it.name == format!("spillway_{name}") && it.labels["publisher"] == publisher;
    samples.iter().filter(is_meant).map(|sample| sample.value).collect()
}

#[test]
fn a_scrape_has_the_totals_of_ended_and_running_publishers() {
    let (workdir, port, name) = (Workdir::new(), Port::reserve(), "a\"b\\c\nd}é");
    let yaml = renamed(&session(700, "File: {Path: out.jsonl}"), name) + ENDLESS;
    let mut running = start(&workdir, &yaml, &port, &[]);
    let awaited = [("spillway_running", "é\"} 0"), ("spillway_asked_items_per_second", " 250")];
    let samples = scrape(&workdir, &mut running, &port, &awaited);
    let ended = |metric| values(&samples, name, metric);
    assert_eq!(ended("deliveries_total"), [0.0, 700.0, 0.0, 0.0, 0.0, 0.0]);
    assert_eq!(ended("admitted_bytes_total"), [(workdir.read("out.jsonl").len() - 700) as f64]);
    for idle in ["in_flight", "outage", "missed_slots_total", "retries_total"] {
        assert_eq!(ended(idle), [0.0], "{idle}");
    }
    let buckets = ended("latency_seconds_bucket");
    assert!(
        buckets.is_sorted() && buckets.last() == Some(&700.0) && ended("latency_seconds_count") == [700.0]
    );
    assert_eq!(values(&samples, "endless", "running"), [1.0]);
    assert!(samples.iter().all(|sample| sample.labels["session"] == "s" && sample.r#type != "unknown"));
}

#[test]
fn cases_add_up_in_one_series() {
    let (workdir, port) = (Workdir::new(), Port::reserve());
    workdir.write("cases/a.yaml", "count: 30");
    workdir.write("cases/b.yaml", "count: 12\nsleep: 3600000");
    let yaml =
        session("'${count}'", "File: {Path: out.jsonl}") + "    TimeoutAfterSessionMs: ${sleep ?? 0}\n";
    let mut running = start(&workdir, &yaml, &port, &["--cases", "cases"]);
    let samples = scrape(&workdir, &mut running, &port, &[("spillway_deliveries_total", "written\"} 42")]);
    assert_eq!(values(&samples, "p", "admitted_items_total"), [42.0]);
}

#[test]
fn an_outage_shows() {
    let (workdir, port, target) = (Workdir::new(), Port::reserve(), Port::reserve());
    let listener = TcpListener::bind(target.address()).unwrap();
    let keys = format!(
        "Policies: [LoadBalance: {{Rate: 200}}, ErrorBudget: {{Count: 9999}}], Retry: {{OutageMs: 3600000}}, \
         Socket: {{Host: 127.0.0.1, Port: {}, ProtocolType: Tcp}}",
        target.number
    );
    let mut running = start(&workdir, &session("null", &keys), &port, &[]);
    listener.accept().unwrap().0.read_exact(&mut [0]).unwrap();
    drop(listener);
    assert_eq!(
        values(&scrape(&workdir, &mut running, &port, &[("spillway_outage", " 1")]), "p", "running"),
        [1.0]
    );
}

#[test]
fn idle_and_rude_clients_hold_up_neither_a_scrape_nor_the_run() {
    let (workdir, port) = (Workdir::new(), Port::reserve());
    let running = start(&workdir, &(session(10, "File: {Path: out.jsonl}") + ENDLESS), &port, &[]);
    let stall = |number: usize| {
        let mut client = TcpStream::connect(port.address()).unwrap();
        client.write_all(&SCRAPE[..number % SCRAPE.len()]).unwrap();
        client
    };
    let stalled: Vec<_> = (0..100).map(stall).collect();
    let too_long = [b"GET /", &[b'a'; 20_000][..]].concat();
    for (request, status) in [
        (&b"\x16\x03\x01 not HTTP\r\n\r\n"[..], "400"),
        (&too_long, "400"),
        (b"POST /metrics HTTP/1.1\r\nContent-Length: 2\r\n\r\n{}", "405"),
        (b"GET /other HTTP/1.0\r\n\r\n", "404"),
        (b"GET /metrics?name=x HTTP/1.0\r\n\r\n", "200"),
    ] {
        assert_eq!(&ask(&port, request)[9..12], status);
    }
    assert!(ask(&port, b"HEAD /metrics HTTP/1.1\r\n\r\n").ends_with("\r\n\r\n"));
    let sent = || workdir.path("endless.jsonl").metadata().map_or(0, |file| file.len());
    let before = sent();
    crate::support::wait_until("it sends more", || sent() > before);
    running.signal("INT");
    running.wait().exits(130);
    drop(stalled);
}

#[test]
fn a_bare_port_is_on_loopback_and_an_address_that_cannot_be_bound_is_refused() {
    let (workdir, yaml) = (Workdir::new(), session(1, "File: {Path: out.jsonl}"));
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    for address in [&*taken.local_addr().unwrap().to_string(), "99999", ":0", "127.0.0.1"] {
        let run = workdir.start(&yaml, &["--metrics", address]).wait().exits(2).says("cannot serve metrics");
        assert!(run.summary["status"] == "failed" && !workdir.path("out.jsonl").exists());
    }
    workdir.start(&yaml, &["--metrics", "0"]).wait().exits(0).says("metrics at http://127.0.0.1:");
}
