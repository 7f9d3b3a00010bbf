//! The rules of QaaS's file, publishers and policies, as the command line meets them.

use std::time::{Duration, Instant};

use crate::support::{Finished, Workdir};
use crate::{numbered, printing, source, words};

/// In the habits of QaaS's users: anchors, variables, numbers as text, and checks that Spillway does not run.
const HABITUAL: &str = "\u{feff}MetaData: {Team: Orders, System: Shop}\r
variables:\r
  out: {Path: \"${OUT ?? default.txt}\"}\r
anchors:\r
  - &file ${variables:out}\r
dataSources:\r
  - name: Rows\r
    generator: FromFileSystem\r
    generatorConfiguration:\r
      DataArrangeOrder: 0\r
      fileSystem: {path: TestData}\r
Sessions:\r
  - Name: Load\r
    Publishers:\r
      - Name: Orders\r
        DataSourcePatterns: [ow]\r
        Iterations: \"2\"\r
        File:\r
          <<: *file\r
          Overwrite: TRUE\r
    Consumers: [{Name: Reader, TimeoutMs: 100}]\r
Assertions: [{Name: Arrived, Assertion: HermeticByExpectedOutputCount}]\r
";

#[test]
fn a_file_in_qaas_habits_runs_unchanged_through_every_layer() {
    let workdir = Workdir::new();
    workdir.write("test.qaas.yaml", HABITUAL);
    workdir.write("TestData/1", "a");
    workdir.write("TestData/2", "b");
    workdir.write("w.yaml", "Sessions:0:Publishers:0:Iterations: 3");
    workdir.write("f/B.yml", "Sessions: {0: {Publishers: {0: {Iterations: 5}}}}");
    workdir.write("f/a.yaml", "Sessions: [{Publishers: [{Iterations: 4}]}]");
    workdir.write("cases/c.yaml", "Sessions:0:Publishers:0:Iterations: 6");
    let set = "Sessions:0:Publishers:0:Iterations=7";
    let variable = Some(("Sessions__0__Publishers__0__Iterations", "8"));
    for (arguments, variable, passes) in [
        (&[][..], None, 2),
        (&["-w", "w.yaml"], None, 3),
        (&["-f", "f", "-w", "w.yaml"], None, 5),
        (&["-c", "cases", "-f", "f"], None, 6),
        (&["-r", set, "-c", "cases"], None, 7),
        (&["-r", set, "-c", "cases", "--resolve-cases-last"], None, 6),
        (&["-r", set], variable, 8),
        (&["--no-env"], variable, 2),
    ] {
        let mut command = workdir.command(&[&["run", "--publishers-only"], arguments].concat());
        command.env_remove("OUT").envs(variable);
        workdir.spawn(command).wait().exits(0).says("Assertions: Arrived");
        assert_eq!(workdir.read("default.txt"), "a\nb\n".repeat(passes), "{arguments:?}");
    }
    let mut command = workdir.command(&["act", "--publishers-only"]);
    command.env("OUT", "chosen.txt");
    workdir.spawn(command).wait().exits(0);
    assert_eq!(workdir.read("chosen.txt"), "a\nb\na\nb\n");
}

#[test]
fn a_reference_brings_sources_and_sessions_under_its_word() {
    let workdir = Workdir::new();
    workdir.write("shared.yaml", printing(&[numbered("it", 2)], ""));
    let finished =
        workdir.start("DataSources: [Shared]\nSessions: [Shared]", &["-p", "Shared", "shared.yaml"]).wait();
    assert_eq!(finished.summary["publishers"][0]["session"], "Shareds");
    assert_eq!(words(&finished.exits(0)), "it0 it1");
}

#[test]
fn a_custom_generator_is_a_plugin_that_an_overlay_can_add() {
    let workdir = Workdir::new();
    let yaml = printing(
        &[source("it", "Shop.Generators.Orders", "{count: 5, sensors: 4}", "")],
        "Policies: [{Count: {Count: 2}}]",
    );
    workdir.run(&yaml).exits(2).says("there is no generator named").says("Plugins:");
    let component = crate::support::repository("examples/plugins/quickstart.wasm");
    workdir.write(
        "plugins.yaml",
        format!("Plugins: [{{Name: Shop.Generators.Orders, Component: {component:?}}}]"),
    );
    assert_eq!(workdir.start(&yaml, &["-w", "plugins.yaml"]).wait().exits(0).count("written"), 2);
    let envelopes = [
        source("it", "FromLettuceDataSources", "{}", "DataSourceNames: [made]"),
        source("made", "Shop.Generators.Orders", "{count: 5, sensors: 4}", ""),
    ];
    workdir
        .check(&printing(&envelopes, ""), &["-w", "plugins.yaml"])
        .exits(2)
        .says("MaySet: [RabbitMq.RoutingKey]");
    workdir.run(&yaml.replace("Shop.Generators.Orders", "FromCsv")).exits(2).says("did you mean `FromCSV`");
}

fn publish(keys: &str) -> Finished {
    Workdir::new().run(&printing(&[numbered("it", 3)], keys))
}

#[test]
fn passes_and_policies_give_the_counts_that_qaas_gives() {
    let stages = "[{Rate: 5000, Amount: 2}, {Rate: 9000, TimeoutMs: 1}]";
    for (keys, count) in [
        ("Loop: true, Iterations: 1, Policies: [{Count: {Count: 7}}]".to_owned(), 7),
        ("Iterations: 2, Policies: [{Count: {Count: 7}}]".to_owned(), 6),
        (
            "Loop: true, Policies: [{Count: {Count: 9}}, {LoadBalance: {Rate: 5000}}, {Count: {Count: 4}}]"
                .to_owned(),
            4,
        ),
        ("Loop: true, Chunk: {ChunkSize: 2}, Policies: [{Count: {Count: 3}}]".to_owned(), 5),
        ("Policies: [{Count: {Count: 0}}]".to_owned(), 0),
        ("Iterations: 9, Policies: [{IncreasingLoadBalance: {StartRate: 900, MaxRate: 901}}]".to_owned(), 27),
        (format!("Iterations: 99, Policies: [{{AdvancedLoadBalance: {{Stages: {stages}}}}}]"), 297),
    ] {
        assert_eq!(publish(&keys).exits(0).count("written"), count, "{keys}");
    }
}

#[test]
fn a_chunk_spans_sources_but_not_passes() {
    let keys =
        "DataSourcePatterns: [a], Iterations: 2, Chunk: {ChunkSize: 2}, Policies: [{Count: {Count: 3}}]";
    let finished = Workdir::new().run(&printing(&[numbered("it", 2), numbered("a", 1)], keys));
    assert_eq!(words(&finished.exits(0)), "a0 it0 it1 a0 it0");
}

#[test]
fn a_sleep_follows_each_pass_and_a_loop_over_nothing_ends() {
    let start = Instant::now();
    assert_eq!(publish("Iterations: 3, SleepTimeMs: 300").exits(0).count("written"), 9);
    assert!(start.elapsed() >= Duration::from_millis(600));
    assert_eq!(
        Workdir::new().run(&printing(&[numbered("it", 0)], "Loop: true")).exits(0).count("written"),
        0
    );
}

#[test]
fn a_pattern_may_look_around_as_in_dotnet() {
    let workdir = Workdir::new();
    ["in/a.txt", "in/b.tmp", "in/c.txt"].iter().for_each(|name| workdir.write(name, name));
    let files = r"{FileSystem: {Path: in}, DataUuidRegexExpression: '(?<!\.tmp)$'}";
    let sources = [numbered("it", 1), numbered("skipped", 1), source("files", "FromFileSystem", files, "")];
    let finished = workdir.run(&printing(&sources, "DataSourcePatterns: ['^(?!skip)']"));
    assert_eq!(words(&finished.exits(0)), "it0 in/a.txt in/c.txt");
}

#[test]
fn two_sources_cannot_share_a_name() {
    Workdir::new()
        .run(&printing(&[numbered("it", 1), numbered("it", 2)], ""))
        .exits(2)
        .says("already a data source");
}

#[test]
fn a_file_that_cannot_be_deserialized_is_named_with_its_line() {
    let workdir = Workdir::new();
    workdir.write("in/bad.json", "{\n  \"a\": 1,\n}");
    let it = source("it", "FromFileSystem", "{FileSystem: {Path: in}}", "Deserialize: {Deserializer: Json}");
    workdir.run(&printing(&[it], "")).exits(1).says("bad.json: Json: not JSON").says("at line 3 column 1");
}

#[test]
fn a_copy_becomes_xml_by_its_serializer_and_never_a_dotnet_object() {
    let run = |output: &str| {
        let settings = format!("{{Count: 1, JsonDataSourceName: one, OutputObjectType: {output}}}");
        let one = source("one", "Template", "{Count: 1, Body: {order: {id: 7}}}", "");
        let sources = [source("it", "Json", &settings, "DataSourceNames: [one]"), one];
        Workdir::new().run(&printing(&sources, "Serialize: {Serializer: XmlElement}"))
    };
    assert_eq!(words(&run("Xml").exits(0)), "<order><id>7</id></order>");
    run("Binary").exits(2).says("only .NET can make");
}

#[test]
fn what_qaas_finds_while_running_is_refused_beforehand() {
    for keys in [
        "Iterations: 0",
        "Chunk: {ChunkSize: 0}",
        "Parallel: {Parallelism: 0}",
        "Loop: yes",
        "Serialize: {Serializer: Binary}",
        "DataSourcePatterns: [IT]",
        "Policies: [{Count: {Count: 1}, Timeout: {TimeoutMs: 1}}]",
        "Policies: [{LoadBalance: {}}]",
        "Policies: [{IncreasingLoadBalance: {StartRate: 2, MaxRate: 1}}]",
        "Policies: [{AdvancedLoadBalance: {Stages: [{Rate: 1}, {Rate: 2}]}}]",
    ] {
        assert!(publish(keys).exits(2).says("session.yaml:2:").stdout.is_empty(), "{keys}");
    }
    publish("Chunk: {ChunkSize: 2, MaxBytes: 4}").exits(1);
}
