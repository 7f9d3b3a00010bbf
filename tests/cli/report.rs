//! `runs report`, as headless Chromium reads it.

#[allow(dead_code, reason = "the HTTP sender's suite uses the rest")]
#[path = "../senders/http/server.rs"]
mod server;

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

use self::server::{Response, Server};
use crate::support::{Workdir, repository};
use crate::watching::{parsed, renamed};
use crate::{from_lines, session};

const PACED: &str = "Policies: [LoadBalance: {Rate: 2000}], File: {Path: out.jsonl}";

#[derive(Deserialize)]
struct Element {
    tag: String,
    class: String,
    /// Each cell of a row ends in `|`.
    text: String,
}

struct Page(Vec<Element>);

impl Page {
    /// As it is written.
    fn of(workdir: &Workdir, arguments: &[&str]) -> Self {
        workdir.spillway(&[&["runs", "report", "-o", "report.html"], arguments].concat()).exits(0);
        Self(parsed(workdir, "html", "report.html"))
    }

    /// As Chromium has it once it is loaded, and the paths that Chromium asked for.
    fn in_chromium(workdir: &Workdir, html: String) -> (Self, Vec<String>) {
        let server =
            Server::new(move |_, _| Response::new(200, html.clone()).with("Content-Type: text/html"));
        let profile = tempfile::tempdir().unwrap();
        let mut chromium = workdir.program("chromium");
        chromium.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]);
        chromium.args(["--disable-background-networking", "--disable-component-update", "--no-proxy-server"]);
        chromium.arg("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
        chromium.args((profile.path().metadata().unwrap().uid() == 0).then_some("--no-sandbox"));
        chromium.arg(format!("--user-data-dir={}", profile.path().display()));
        let output = chromium.args(["--dump-dom", &format!("http://{}/", server.address)]).output();
        let output = output.expect("chromium is on PATH");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        workdir.write("dom.html", output.stdout);
        let paths = server.requests().into_iter().map(|request| request.target).collect();
        (Self(parsed(workdir, "html", "dom.html")), paths)
    }

    /// The text of each element with this tag or class.
    fn texts(&self, name: &str) -> Vec<&str> {
        let is_meant = |it: &&Element| it.tag == name || it.class.split(' ').any(|class| class == name);
        self.0.iter().filter(is_meant).map(|element| element.text.trim()).collect()
    }

    #[track_caller]
    fn shows(&self, name: &str, text: &str) {
        let texts = self.texts(name);
        assert!(texts.iter().any(|found| found.contains(text)), "no {name} holds {text:?}: {texts:#?}");
    }

    /// The cells of each row that has this many.
    fn rows(&self, cells: usize) -> Vec<Vec<&str>> {
        let rows = self.texts("tr").into_iter().map(|row| row.split_terminator('|').collect::<Vec<_>>());
        rows.filter(|row| row.len() == cells).collect()
    }
}

fn to_http(server: &Server, policies: &str) -> String {
    format!("Policies: [ErrorBudget: {{Share: 1}}, {policies}], Http: {{Url: 'http://{}/'}}", server.address)
}

fn run_folder(workdir: &Workdir) -> PathBuf {
    let entries = workdir.path(".spillway/runs").read_dir().unwrap();
    entries.map(|entry| entry.unwrap().path()).find(|path| path.is_dir()).unwrap()
}

fn spoil_rows(workdir: &Workdir) {
    let files = run_folder(workdir).read_dir().unwrap().map(|file| file.unwrap().path());
    let segments: Vec<_> = files.filter(|file| file.extension().is_some_and(|it| it == "arrows")).collect();
    assert!(!segments.is_empty());
    segments.into_iter().for_each(|segment| std::fs::write(segment, "no rows").unwrap());
}

#[test]
fn markup_stays_text_and_nothing_is_fetched() {
    const MARKUP: &str = "</text></svg></pre><img src=/a><script>document.title=1</script>&amp;";
    let (workdir, server) = (Workdir::new(), Server::new(|_, _| Response::new(422, MARKUP)));
    workdir.write("in.jsonl", format!("{}\n", Value::from(MARKUP)).repeat(20));
    let keys = to_http(&server, &format!("'{MARKUP}': {{size: 1, every_ms: 30}}"));
    let plugin = repository("examples/plugins/quickstart.wasm");
    let plugins = format!("\nPlugins: [{{Name: '{MARKUP}', Component: {}}}]", plugin.display());
    workdir.run(&(renamed(&from_lines("in.jsonl", &keys), MARKUP) + &plugins)).exits(0);
    let html = workdir.spillway(&["runs", "report", "-o", "-"]).exits(0).stdout_text().to_owned();

    // Each defence must hold without the other.
    let unguarded = html.replace("http-equiv=\"Content-Security-Policy\"", "name=\"unused\"");
    assert_ne!(unguarded, html);
    let (page, fetched) = Page::in_chromium(&workdir, unguarded);
    for place in ["h2", "svg", "policies", "causes", "why", "pre"] {
        page.shows(place, MARKUP);
    }
    assert!(
        page.texts("img").is_empty() && page.texts("script").is_empty() && fetched == ["/"],
        "{fetched:?}"
    );

    let (page, fetched) = Page::in_chromium(&workdir, html.replace("<footer>", &format!("{MARKUP}<footer>")));
    assert!(page.texts("img").len() == 1 && fetched == ["/"], "{fetched:?}");
    page.shows("title", "The run succeeded");
}

#[test]
fn each_stage_of_a_ramp_has_its_figures() {
    let workdir = Workdir::new();
    let stages = "{Rate: 1000, Amount: 600}, {Rate: 3000, Amount: 1800}, {Rate: 2000}";
    let policies =
        format!("AdvancedLoadBalance: {{Stages: [{stages}]}}, Count: {{Count: 3600}}, MinRate: {{Rate: 1}}");
    let run =
        workdir.run(&session("null", &format!("Policies: [{policies}], File: {{Path: out.jsonl}}"))).exits(0);
    // A report of a run with no failure reads none.
    spoil_rows(&workdir);
    let printed = workdir.spillway(&["runs", "report", "last"]).exits(0);
    assert_eq!(printed.stdout_text(), format!("{}.html\n", run.summary["run"].as_str().unwrap()));
    let (page, _) = Page::in_chromium(&workdir, workdir.read(printed.stdout_text().trim_end()));
    page.shows("header", "The run succeeded3,600 deliveries written");
    // A long stall of the machine at a step leaves a row with a blend of two rates.
    let asked = page.rows(10).into_iter().map(|row| row[3]).filter(|rate| rate.ends_with(",000"));
    assert_eq!(Vec::from_iter(asked), ["1,000", "3,000", "2,000"]);
    for (chart, series) in
        [("Rate", "askedachieved"), ("Latency", "p99p90p50"), ("Policy", "held items back")]
    {
        assert!(
            page.texts("figure").iter().any(|it| it.starts_with(chart) && it.contains(series)),
            "{chart}"
        );
    }
    page.shows("tr", "Count|Count: 3600|Stopped the publisher|");
    page.shows("tr", "|passedsamples = 3,600per_second = ");
}

#[test]
fn failures_are_grouped_and_a_rare_cause_has_a_sample_too() {
    let server = Server::new(|request, _| match request.body_text() {
        body if body.contains("\"id\":77,") => Response::new(500, "the disk is full"),
        body if body.contains("0,") => Response::new(422, format!("{} is round", body.len())),
        _ => Response::new(200, ""),
    });
    let workdir = Workdir::new();
    workdir.run(&session(100, &to_http(&server, ""))).exits(0);
    let page = Page::of(&workdir, &[]);
    page.shows("header", "89 of 100 deliveries confirmed");
    page.shows("causes", "10|failed|");
    page.shows("causes", "1|unknown|");
    page.shows("figure", "unknownfailed");
    assert_eq!(crate::ids(&page.texts("pre").join("\n")), [0, 10, 20, 30, 40, 77]);
    assert!(Page::of(&workdir, &["--samples", "0"]).texts("pre").is_empty());

    spoil_rows(&workdir);
    workdir.spillway(&["runs", "report", "-o", "damaged.html"]).exits(1).says("sample failures are missing");
    assert!(workdir.read("damaged.html").contains("The record is damaged"));
}

#[test]
fn a_run_can_be_live_then_crashed_then_resumed() {
    let (workdir, yaml) = (Workdir::new(), session("null", PACED));
    let charts = || workdir.spillway(&["runs", "report", "-o", "-"]).stdout_text().matches("<svg").count();
    let mut running = workdir.start(&yaml, &[]);
    running.wait_until("there are charts", || charts() >= 2);
    Page::of(&workdir, &[]).shows("h1", "still going");
    running.signal("KILL");
    running.wait();
    let crashed = Page::of(&workdir, &[]);
    crashed.shows("h1", "crashed");
    crashed.shows("figure", "askedachieved");

    let sent = || workdir.path("out.jsonl").metadata().unwrap().len();
    let (before, mut running) = (sent(), workdir.start(&yaml, &["--resume", "last"]));
    running.wait_until("it goes on", || sent() > before + 20_000);
    running.signal("INT");
    running.wait().exits(130);
    let resumed = Page::of(&workdir, &[]);
    resumed.shows("header", "resumed 1 time");
    assert_eq!(resumed.texts("events").concat().matches("resume|It went on at").count(), 1);
}

#[test]
fn a_run_with_no_timeline_has_its_totals() {
    let workdir = Workdir::new();
    workdir.run(&session(10, PACED)).exits(0);
    std::fs::remove_file(run_folder(&workdir).join("timeline.jsonl")).unwrap();
    let page = Page::of(&workdir, &[]);
    page.shows("note", "no timeline");
    page.shows("tiles", "Latency p99");
}

#[test]
fn a_run_or_a_folder_that_is_not_there_is_refused() {
    let workdir = Workdir::new();
    workdir.spillway(&["runs", "report"]).exits(2).says("there are no runs");
    workdir.run(&session(0, PACED)).exits(0);
    workdir.spillway(&["runs", "report", "-o", "absent/report.html"]).exits(2).says("cannot write absent/");
    Page::of(&workdir, &[]).shows("lead", "Nothing was delivered");
}

#[test]
fn the_answer_of_a_search_comes_first() {
    let workdir = Workdir::new();
    let search = "FindMaxRate: {MaxMs: 60000, Quantile: 0.01, MaxRate: 100, TrialMs: 500}";
    workdir.run(&session("null", &format!("Policies: [{search}], File: {{Path: out.jsonl}}"))).exits(0);
    Page::of(&workdir, &[]).shows("header", "s/p: FindMaxRate held its MaxRate of 100 a second");
}
