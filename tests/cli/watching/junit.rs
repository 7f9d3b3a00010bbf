use serde::Deserialize;

use super::{parsed, renamed};
use crate::session;
use crate::support::Workdir;

const JUNIT: &[&str] = &["--junit", "junit.xml"];
const GATED: &str = "Policies: [LoadBalance: {Rate: 1000}, ErrorBudget: {Count: 0}], File: {Path: out.jsonl}";

#[derive(Deserialize)]
struct Case {
    name: String,
    verdict: String,
    text: String,
}

#[track_caller]
fn expect(workdir: &Workdir, file: &str, expected: &[(&str, &str)]) -> Vec<Case> {
    let cases: Vec<Case> = parsed(workdir, "junit", file);
    assert_eq!(Vec::from_iter(cases.iter().map(|case| (&*case.name, &*case.verdict))), expected);
    cases
}

#[test]
fn each_publisher_and_gate_is_a_case_and_what_did_not_run_is_skipped() {
    let workdir = Workdir::new();
    let gates = "ErrorBudget: {Count: 0}, MinRate: {Rate: 1000000000}";
    let yaml = session(10, &format!("Policies: [{gates}], File: {{Path: out.jsonl}}"))
        + "      - {Name: fine, DataSourceNames: [items], File: {Path: fine.jsonl}}
      - {Name: later, After: [p], DataSourceNames: [items], Policies: [MinRate: {Rate: 1}], Stdout: {}}
Assertions: [{Name: all arrived}]";
    workdir.start(&yaml, &[JUNIT, &["--publishers-only"]].concat()).wait().exits(1);
    let cases = expect(
        &workdir,
        "junit.xml",
        &[
            ("s > p", "failure"),
            ("s > p: ErrorBudget", "passed"),
            ("s > p: MinRate", "failure"),
            ("s > fine", "passed"),
            ("s > later", "skipped"),
            ("s > later: MinRate", "skipped"),
            ("not run > Assertions: all arrived", "skipped"),
        ],
    );
    assert!(cases[2].text.contains("per_second = ") && cases[3].text.contains("written = 10"));
}

#[test]
fn a_bad_file_replaces_an_earlier_pass_with_its_problems() {
    let workdir = Workdir::new();
    workdir.start(&session(1, GATED), JUNIT).wait().exits(0);
    expect(&workdir, "junit.xml", &[("s > p", "passed"), ("s > p: ErrorBudget", "passed")]);
    workdir.start(&session(1, "Flie: {Path: out.jsonl}"), JUNIT).wait().exits(2);
    assert!(expect(&workdir, "junit.xml", &[("spillway > run", "error")])[0].text.contains("`Flie`"));
}

#[test]
fn a_run_that_is_cut_short_passes_nothing() {
    let killed = [("s > p", "skipped"), ("s > p: ErrorBudget", "skipped"), ("spillway > run", "error")];
    let interrupted = [("s > p", "error"), ("s > p: ErrorBudget", "skipped")];
    for (signal, expected) in [("KILL", &killed[..]), ("INT", &interrupted)] {
        let workdir = Workdir::new();
        let mut running = workdir.start(&session("null", GATED), JUNIT);
        running
            .wait_until("items arrive", || workdir.path("out.jsonl").metadata().is_ok_and(|it| it.len() > 0));
        running.signal(signal);
        running.wait();
        expect(&workdir, "junit.xml", expected);
    }
}

#[test]
fn each_case_has_a_file_even_if_it_is_never_reached() {
    let workdir = Workdir::new();
    workdir.write("cases/a.yaml", "{}");
    workdir.write("cases/b.yaml", "{}");
    workdir.write("junit.b.xml", "an earlier run's");
    let mut running = workdir.start(&session("null", GATED), &[JUNIT, &["--cases", "cases"]].concat());
    running.wait_until("items arrive", || workdir.path("out.jsonl").metadata().is_ok_and(|it| it.len() > 0));
    running.signal("INT");
    running.wait().exits(130);
    for (case, verdict) in [("a", "error"), ("b", "skipped")] {
        let name = format!("cases/{case}.yaml/s > p");
        let expected = [(&*name, verdict), (&format!("{name}: ErrorBudget"), "skipped")];
        expect(&workdir, &format!("junit.{case}.xml"), &expected);
    }
}

#[test]
fn any_name_stays_a_name() {
    let workdir = Workdir::new();
    let yaml = renamed(&session(1, "Stdout: {}"), "</x>]]>&\"é\u{1b}");
    workdir.start(&yaml, JUNIT).wait().exits(0);
    expect(&workdir, "junit.xml", &[("s > </x>]]>&\"é\\u{1b}", "passed")]);
}

#[test]
fn a_path_that_cannot_be_written_is_refused_before_anything_is_sent() {
    let workdir = Workdir::new();
    let run = workdir.start(&session(1, GATED), &["--junit", "absent/junit.xml"]).wait();
    assert_eq!(run.exits(2).says("cannot write absent/junit.xml").summary["status"], "failed");
    assert!(!workdir.path("out.jsonl").exists());
}
