//! A run's summary as JUnit XML: a suite for each session, and a case for each publisher and gate.

use std::collections::HashMap;
use std::io;
use std::path::Path;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};
use spillway::core::{Outcome, text};
use spillway::{PublisherSummary, RunSummary, Status};
use spillway_report::Plan;

const MAX_LINE_CHARS: usize = 4000;

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Passed,
    Failure,
    Error,
    Skipped,
}

struct Case {
    suite: String,
    name: String,
    seconds: f64,
    verdict: Verdict,
    message: String,
    /// Figures, or the whole of what went wrong.
    detail: String,
}

impl Case {
    fn new(suite: &str, name: &str, verdict: Verdict, message: &str) -> Self {
        let (suite, name, message) = (suite.to_owned(), name.to_owned(), message.to_owned());
        Self { suite, name, seconds: 0.0, verdict, message, detail: String::new() }
    }
}

/// `detail` goes with an error that belongs to no publisher.
pub fn render(summary: &RunSummary, plan: &Plan, case: Option<&Path>, detail: &str) -> Vec<u8> {
    let mut cases = Vec::new();
    for publisher in &summary.publishers {
        cases.push(of_publisher(publisher));
        cases.extend(of_gates(publisher, plan));
    }
    cases.extend(of_run(summary, &cases).map(|run| Case { detail: detail.to_owned(), ..run }));
    let left_out =
        |name: &String| Case::new("not run", name, Verdict::Skipped, "left out by --publishers-only");
    cases.extend(summary.skipped.iter().map(left_out));

    // Test servers tell cases apart by name alone.
    let mut seen = HashMap::<_, u32>::new();
    for one in &mut cases {
        if let Some(case) = case {
            one.suite = format!("{}/{}", case.display(), one.suite);
        }
        let times = seen.entry((one.suite.clone(), one.name.clone())).and_modify(|times| *times += 1);
        if let times @ 2.. = *times.or_insert(1) {
            one.name = format!("{} ({times})", one.name);
        }
    }
    let mut writer = Writer::new_with_indent(Vec::new(), ' ', 2);
    write(&mut writer, summary, &cases).expect("memory takes any text");
    let mut xml = writer.into_inner();
    xml.push(b'\n');
    xml
}

fn of_publisher(publisher: &PublisherSummary) -> Case {
    let reason = publisher.error.as_deref().unwrap_or(&publisher.stop_reason);
    let (verdict, message) = match publisher.status {
        Status::Succeeded => (Verdict::Passed, ""),
        Status::Failed => (Verdict::Failure, reason),
        Status::Skipped => (Verdict::Skipped, reason),
        unfinished => (Verdict::Error, unfinished.name()),
    };
    let counts = Outcome::ALL.map(|outcome| (outcome.name(), publisher.outcomes.of(outcome)));
    let counts = counts.into_iter().chain([("missed", publisher.missed), ("retries", publisher.retries)]);
    let mut lines: Vec<_> =
        counts.filter(|(_, count)| *count > 0).map(|(name, count)| format!("{name} = {count}")).collect();
    if verdict != Verdict::Skipped {
        lines.push(format!("items_per_second = {:.1}", publisher.items_per_second));
        lines.extend(publisher.latency_ms.map(|latency| format!("p99_ms = {:.3}", latency.p99)));
        lines.push(format!("stop_reason = {}", publisher.stop_reason));
    }
    let errors = publisher.errors.iter();
    lines.extend(errors.map(|group| format!("{} {}: {}", group.count, group.outcome.name(), group.example)));
    Case {
        seconds: publisher.seconds,
        detail: lines.join("\n"),
        ..Case::new(&publisher.session, &publisher.name, verdict, message)
    }
}

fn of_gates(publisher: &PublisherSummary, plan: &Plan) -> Vec<Case> {
    let case = |policy: &str, verdict, message: &str| {
        Case::new(&publisher.session, &format!("{}: {policy}", publisher.name), verdict, message)
    };
    let judged = publisher.gates.iter().map(|gate| {
        let figures = publisher.figures.iter().filter(|figure| figure.policy == gate.policy);
        let figures: Vec<_> = figures.map(|figure| format!("{} = {}", figure.name, figure.value)).collect();
        let (verdict, message) = match (&gate.failure, publisher.status) {
            (Some(failure), _) => (Verdict::Failure, failure.as_str()),
            (None, Status::Succeeded | Status::Failed) => (Verdict::Passed, ""),
            (None, _) => (Verdict::Skipped, "its publisher did not finish"),
        };
        Case { detail: figures.join("\n"), ..case(&gate.policy, verdict, message) }
    });
    let silent = plan.silent_gates(publisher).into_iter();
    judged.chain(silent.map(|policy| case(policy, Verdict::Skipped, "it gave no verdict"))).collect()
}

/// A run that did not succeed has at least one case that says so.
fn of_run(summary: &RunSummary, cases: &[Case]) -> Option<Case> {
    let is_told = cases.iter().any(|case| matches!(case.verdict, Verdict::Failure | Verdict::Error));
    let message = match (&summary.error, summary.status) {
        (Some(error), _) => error,
        (None, Status::Succeeded | Status::Skipped) => return None,
        _ if is_told => return None,
        (None, Status::Running) => "the run has not ended, or its process was killed",
        (None, status) => status.name(),
    };
    Some(Case::new("spillway", "run", Verdict::Error, message))
}

fn write(writer: &mut Writer<Vec<u8>>, summary: &RunSummary, cases: &[Case]) -> io::Result<()> {
    writer.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    let seed = summary.seed.to_string();
    let write_suite = |writer: &mut Writer<Vec<u8>>, cases: &[Case]| {
        if !summary.run.is_empty() {
            writer.create_element("properties").write_inner_content(|writer| {
                [("run", &*summary.run), ("seed", &seed)].into_iter().try_for_each(|(name, value)| {
                    let property = writer.create_element("property");
                    property.with_attributes([("name", name), ("value", value)]).write_empty().map(drop)
                })
            })?;
        }
        cases.iter().try_for_each(|case| write_case(writer, case))
    };
    write_group(writer, "testsuites", "spillway", cases, |writer| {
        cases.chunk_by(|a, b| a.suite == b.suite).try_for_each(|cases| {
            write_group(writer, "testsuite", &cases[0].suite, cases, |writer| write_suite(writer, cases))
        })
    })
}

fn write_group(
    writer: &mut Writer<Vec<u8>>,
    tag: &str,
    name: &str,
    cases: &[Case],
    content: impl FnOnce(&mut Writer<Vec<u8>>) -> io::Result<()>,
) -> io::Result<()> {
    let count = |verdict| cases.iter().filter(|case| case.verdict == verdict).count().to_string();
    let seconds = cases.iter().fold(0.0, |sum, case| sum + case.seconds);
    let element = writer.create_element(tag).with_attributes([
        ("name", &*line(name)),
        ("tests", &cases.len().to_string()),
        ("failures", &count(Verdict::Failure)),
        ("errors", &count(Verdict::Error)),
        ("skipped", &count(Verdict::Skipped)),
        ("time", &format!("{seconds:.3}")),
    ]);
    element.write_inner_content(content).map(drop)
}

fn write_case(writer: &mut Writer<Vec<u8>>, case: &Case) -> io::Result<()> {
    let element = writer.create_element("testcase").with_attributes([
        ("classname", &*line(&case.suite)),
        ("name", &line(&case.name)),
        ("time", &format!("{:.3}", case.seconds)),
    ]);
    let tag = match case.verdict {
        Verdict::Passed => "system-out",
        Verdict::Failure => "failure",
        Verdict::Error => "error",
        Verdict::Skipped => "skipped",
    };
    let message = (case.verdict != Verdict::Passed).then(|| line(&case.message));
    let lines: Vec<_> = case.message.lines().chain(case.detail.lines()).map(line).collect();
    let content = |writer: &mut Writer<Vec<u8>>| {
        let element =
            writer.create_element(tag).with_attributes(message.as_deref().map(|text| ("message", text)));
        element.write_text_content(BytesText::new(&lines.join("\n"))).map(drop)
    };
    element.write_inner_content(content).map(drop)
}

/// XML has no way at all to write a control character, U+FFFE or U+FFFF.
fn line(text: &str) -> String {
    text::printable(text, MAX_LINE_CHARS).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
