//! The built-in filters.

use crate::support::Workdir;
use crate::{from_lines, ids, session, up_to};

const LINES: &str = r#"{"id":0,"level":"error","user":{"tags":["a\u0062",7],"on":true}}
{"id":1,"level":"info","user":{"tags":["x",7.50]}}
{"id":2,"level":null}
{"id":3,"user":{"tags":[]}}
"#;

/// Runs the lines through `filters`, and gives what is written.
fn filtered(filters: &str) -> String {
    let workdir = Workdir::new();
    workdir.write("in.jsonl", LINES);
    let run = workdir.run(&from_lines("in.jsonl", &format!("Filters: [{filters}], Stdout: {{}}"))).exits(0);
    assert_eq!(run.count("written") + run.count("filtered"), 4);
    run.stdout_text().to_owned()
}

#[test]
fn each_filter_keeps_what_it_should() {
    for (filters, kept) in [
        ("All", &[0, 1, 2, 3][..]),
        ("None", &[]),
        ("RegExp: {FilterExpression: level, FilterExpressionNot: 'err|null'}", &[1]),
        ("RegExp: {FilterExpression: ''}", &[0, 1, 2, 3]),
        ("Json: {FilterAccept: {level: ''}}", &[0, 1]),
        ("Json: {FilterReject: {level: '^info$'}}", &[0, 2, 3]),
        ("Json: {FilterAccept: {'user/tags[0]': '^ab$', user/on: 'true'}}", &[0]),
        (r"Json: {FilterAccept: {'user/tags[1]': '^7\.50$'}}", &[1]),
        ("Json: {FilterAccept: {user: ''}}", &[]),
        ("Rate: {RateLimitPerSec: 0}", &[]),
        ("Rate", &[0, 1, 2, 3]),
    ] {
        assert_eq!(ids(&filtered(filters)), kept, "{filters}");
    }
}

#[test]
fn sample_counts_across_batches() {
    let keys = "Filters: [Sample: {SampleRatePerGroup: 2, SampleGroupSize: 7}], Stdout: {}";
    let run = Workdir::new().run(&session(20_000, keys)).exits(0);
    assert_eq!(ids(run.stdout_text()), up_to(20_000).into_iter().filter(|id| id % 7 < 2).collect::<Vec<_>>());
}

#[test]
fn reshape_and_envelope_rewrite_the_body() {
    let first = "Sample: {SampleGroupSize: 4}";
    let body = "Reshape: {Body: {tags: '{{ user.tags }}', line: 'n{{ id }}'}}";
    assert_eq!(filtered(&format!("{first}, {body}")), "{\"tags\":[\"a\\u0062\",7],\"line\":\"n0\"}\n");
    let text = r"Reshape: {Text: '{{ level }}'}, Envelope: {EnvelopePrefix: '<\t', EnvelopePostfix: '>'}";
    assert_eq!(filtered(&format!("{first}, {text}")), "<\terror>\n");
}

#[test]
fn an_item_that_reshape_cannot_read_fails_alone() {
    let workdir = Workdir::new();
    workdir.write("in.jsonl", LINES);
    let keys =
        "Filters: [Reshape: {Body: {id: '{{ id }}', u: '{{ user }}'}}], DeadLetter: {Path: dead}, Stdout: {}";
    let run = workdir.run(&from_lines("in.jsonl", keys)).exits(1).says("`user`");
    assert_eq!(ids(run.stdout_text()), [0, 1, 3]);
}

#[test]
fn bad_settings_are_refused() {
    for (filter, said) in [
        ("RegExp: {FilterExpression: '('}", "not a regular expression"),
        ("RegExp: {FilterExpresion: a}", "FilterExpression"),
        ("Json: {FilterAccept: {'a[x]': b}}", "not a path"),
        ("Sample: {SampleGroupSize: 0}", "at least 1"),
        ("Sample: {SampleRatePerGroup: 2}", "raise `SampleGroupSize`"),
        ("Reshape", "`Body` or a `Text`"),
        ("Regex", "did you mean `RegExp`?"),
    ] {
        Workdir::new()
            .check(&session(1, &format!("Filters: [{filter}], Stdout: {{}}")), &[])
            .exits(2)
            .says(said);
    }
}

#[test]
fn sample_by_index_gives_shards_the_items_of_a_whole_run() {
    let yaml = session(
        700,
        "Filters: [Sample: {SampleRatePerGroup: 2, SampleGroupSize: 7, ByIndex: true}], Stdout: {}",
    );
    let shard = |shard| ids(Workdir::new().start(&yaml, &["--shard", shard]).wait().exits(0).stdout_text());
    let mut kept = [shard("0/2"), shard("1/2")].concat();
    kept.sort();
    assert_eq!(kept, up_to(700).into_iter().filter(|id| id % 7 < 2).collect::<Vec<_>>());
}
