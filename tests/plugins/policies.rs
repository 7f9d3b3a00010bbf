//! The standard policies in a real run. `policies/tests` holds their timing to a simulated clock.

use serde_json::{Value, json};

use crate::job::{Job, Role, subject};
use crate::support::{Finished, Workdir, repository};

fn endless(policies: Value) -> Job {
    Job::plain().counting_to(None).with("Policies", policies)
}

fn figure(finished: &Finished, name: &str) -> f64 {
    let figures = subject(finished)["figures"].as_array().unwrap();
    figures.iter().find(|figure| figure["name"] == name).unwrap()["value"].as_f64().unwrap()
}

#[test]
fn no_pace_is_ahead_of_its_schedule_or_changes_a_count() {
    for (pace, least_seconds) in [
        (json!({"LoadBalance": {"Rate": 1000}}), 0.299),
        (
            json!({"IncreasingLoadBalance": {"StartRate": 500, "MaxRate": 1000, "RateIncrease": 500, "RateIncreaseIntervalMs": 200}}),
            0.399,
        ),
        (json!({"AdvancedLoadBalance": {"Stages": [{"Rate": 500, "Amount": 101}, {"Rate": 2000}]}}), 0.299),
        (json!({"PoissonLoad": {"Rate": 1000}}), 0.2),
        (json!({"ByteRate": {"Bytes": 2000}}), 0.393),
    ] {
        let job = endless(json!([pace, {"Count": {"Count": 300}}]));
        let finished = job.run().exits(0);
        assert_eq!(job.sent(), Vec::from_iter((0..300).map(|number| number.to_string())), "{pace}");
        assert!(subject(&finished)["seconds"].as_f64().unwrap() >= least_seconds, "{pace}");
    }
}

#[test]
fn a_timeout_cuts_a_long_wait_short() {
    let job = endless(
        json!([{"LoadBalance": {"Rate": 1, "TimeIntervalMs": 3_600_000}}, {"Timeout": {"TimeoutMs": 1000}}]),
    );
    assert_eq!(subject(&job.run().exits(0))["stop_reason"], "Timeout reached");
    assert!(job.sent().len() <= 1);
}

#[test]
fn a_byte_budget_ends_with_the_item_that_reaches_it() {
    let job = endless(json!([{"ByteBudget": {"Bytes": 2891}}]));
    assert_eq!(subject(&job.run().exits(0))["bytes"], 2894);
    assert_eq!(job.sent().len(), 1001);
}

#[test]
fn a_match_stops_at_its_item_or_chunk() {
    let job = endless(json!([{"StopOnMatch": {"Contains": "7777"}}]));
    job.run().exits(0);
    assert_eq!(job.sent().len(), 7777);

    let lines = Vec::from_iter((0..20).map(|n| json!({"a": {"n": n}}).to_string()));
    let job =
        endless(json!([{"StopOnMatch": {"Field": "a.n", "Equals": 9, "Inclusive": true, "Fail": true}}]));
    let job = job.sending(&lines).with("Chunk", json!({"ChunkSize": 4}));
    job.run().exits(1).says("StopOnMatch found a match");
    assert_eq!(job.sent(), lines[..12]);
}

#[test]
fn an_error_budget_covers_failures_up_to_its_limit() {
    // 19 of the numbers below 100 hold a 3.
    let run = |budget: Value| {
        let job = Job::rogue(Role::Filter, json!({"say": "no"})).counting_to(Some(100));
        job.with("Policies", json!([{"ErrorBudget": budget}])).run()
    };
    assert_eq!(figure(&run(json!({"Count": 19})).exits(0), "errors"), 19.0);
    run(json!({"Count": 18})).exits(1).says("ErrorBudget: 19 of");
    run(json!({"Share": 0.19})).exits(0);
    run(json!({"Share": 0.18})).exits(1).says("ErrorBudget: 19 of 100");
}

#[test]
fn a_gate_passes_or_fails_the_run_and_no_samples_is_not_a_pass() {
    let run =
        |count, gate: &Value| Job::plain().counting_to(Some(count)).with("Policies", json!([gate])).run();
    for (easy, impossible, fault) in [
        (json!({"MinRate": {"Rate": 1}}), json!({"MinRate": {"Rate": 1e9}}), "deliveries a second"),
        (
            json!({"LatencyCeiling": {"MaxMs": 100_000}}),
            json!({"LatencyCeiling": {"MaxMs": 1e-6}}),
            "were within",
        ),
    ] {
        assert_eq!(figure(&run(500, &easy).exits(0), "samples"), 500.0);
        run(500, &impossible).exits(1).says(fault);
        run(0, &easy).exits(1).says("0 deliveries to judge");
    }
}

#[test]
fn a_search_reports_the_rate_that_held() {
    let job = endless(
        json!([{"FindMaxRate": {"MaxMs": 60_000, "Quantile": 0.01, "MaxRate": 400, "TrialMs": 500}}]),
    );
    assert_eq!(figure(&job.run().exits(0).says("0 took over 60000 ms"), "max_rate"), 400.0);
}

#[test]
fn the_quickstart_runs() {
    let dir = Workdir::new();
    for file in ["examples/quickstart.yaml", "examples/plugins/quickstart.wasm"] {
        dir.write(file, std::fs::read(repository(file)).unwrap());
    }
    let finished = dir.spillway(&["run", "examples/quickstart.yaml"]).exits(0);
    let celsius = |row: &str| row.rsplit(',').next().unwrap().parse::<f64>().unwrap();
    let rows: Vec<_> = finished.stdout_text().lines().collect();
    assert!(rows.len() == 20 && rows.iter().all(|row| celsius(row) >= 25.0), "{rows:?}");
}
