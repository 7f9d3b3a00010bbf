//! Command lines that were written for QaaS.

use crate::support::Workdir;
use crate::{numbered, printing, source, words};

#[test]
fn flags_take_any_case_and_those_for_logs_and_reports_are_passed_over() {
    let workdir = Workdir::new();
    workdir.write("Main.yaml", printing(&[numbered("it", 3)], ""));
    workdir.write("Two.yaml", "DataSources:0:GeneratorConfiguration:Count: 2");
    for line in [
        "Run Main.yaml -W Two.yaml -l Verbose",
        "Main.yaml --With-Files=Two.yaml --Logger-Level Fatal",
        "act -e --no-process-exit Main.yaml -s -w Two.yaml",
        "run --send-logs false --elastic-password hunter2 Main.yaml --elastic-uri=http://logs -w Two.yaml",
    ] {
        let finished = workdir.spillway(&line.split(' ').collect::<Vec<_>>()).exits(0);
        assert_eq!(words(&finished), "it0 it1", "{line}");
        workdir.assert_nowhere("hunter2", &[&finished]);
    }
    workdir
        .spillway(&["run", "Main.yaml", "--send-logs", "true"])
        .exits(0)
        .says("`--send-logs` has no effect");
}

#[test]
fn what_is_about_assertions_is_refused_with_the_reason() {
    let workdir = Workdir::new();
    workdir.write("test.qaas.yaml", printing(&[numbered("it", 3)], ""));
    workdir.spillway(&["assert"]).exits(2).says("runs no assertions");
    workdir.spillway(&["execute"]).exits(2).says("each of its commands");
    assert!(workdir.spillway(&["run", "-a", "Arrived"]).exits(2).says("with `-i`").stdout.is_empty());
}

#[test]
fn cases_are_picked_and_skipped_by_name_and_the_worst_exit_code_stands() {
    let workdir = Workdir::new();
    workdir.write("test.qaas.yaml", printing(&[numbered("it", 1)], ""));
    for (name, body) in [("a", "a"), ("b", "b"), ("c", "c")] {
        workdir.write(
            &format!("cases/{name}.yaml"),
            format!("DataSources:0:GeneratorConfiguration:Body: {body}"),
        );
    }
    let run = |flags: &[&str]| workdir.spillway(&[&["run", "-c", "cases"], flags].concat());
    assert_eq!(words(&run(&[]).exits(0)), "a b c");
    assert_eq!(words(&run(&["-n", "cases/c.yaml", "cases/a.yaml"]).exits(0)), "a c");
    assert_eq!(words(&run(&["--cases-names-ignore", "cases/a.yaml"]).exits(0)), "b c");
    assert_eq!(words(&run(&["--cases-name-patterns-ignore", r"[ac]\.yaml"]).exits(0)), "b");
    run(&["-n", "cases/d.yaml"]).exits(2).says("is not a case");
    workdir.write("cases/b.yaml", "Sessions:0:Publishers:0:MetaData:OrderKey: '{{ missing }}'");
    assert_eq!(words(&run(&[]).exits(1)), "a c");
}

#[test]
fn a_generator_that_is_not_in_the_build_names_its_feature() {
    for (generator, is_built, feature) in [
        ("FromParquet", cfg!(feature = "parquet"), "parquet"),
        ("FromS3", cfg!(feature = "s3"), "s3"),
        ("FromDataLake", cfg!(feature = "http"), "http"),
    ] {
        let lacking = format!("build it with `--features {feature}`");
        let refused = Workdir::new().check(&printing(&[source("it", generator, "{}", "")], ""), &[]);
        refused.exits(2).says(if is_built { "is missing" } else { &lacking });
    }
}
