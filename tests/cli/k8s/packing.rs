//! What reaches a pod, and what stays out of the manifest.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::cluster::{Cluster, text};
use super::k8s;
use crate::support::{Certificates, Workdir};
use crate::{from_lines, session};

#[cfg(all(feature = "avro", feature = "protobuf"))]
#[test]
fn a_pod_sends_what_a_local_run_does_with_none_of_its_files() {
    let (workdir, elsewhere, cluster) = (Workdir::new(), Workdir::new(), Cluster::new());
    elsewhere.write("far.jsonl", "{\"id\":1}\nbroken\n");
    for (file, content) in [
        ("in/a/1.jsonl", "{\"id\":2}\n"),
        ("in/b c/2.jsonl", "{\"id\":3}\n"),
        ("in/unread.txt", "left behind"),
        ("rows.csv", "id\n4\n"),
        ("order.avsc", r#"{"type":"record","name":"O","fields":[{"name":"id","type":"long"}]}"#),
        (
            "proto/o.proto",
            "syntax = \"proto3\";\nimport \"more/m.proto\";\nmessage O { int32 id = 1; M m = 2; }",
        ),
        ("shared/more/m.proto", "syntax = \"proto3\";\nmessage M {}"),
        ("layers/count.yaml", "DataSources:3:GeneratorConfiguration:Count: ${COUNT}"),
    ] {
        workdir.write(file, content);
    }
    let (far, dead) = (elsewhere.path("far.jsonl"), elsewhere.path("dead"));
    let yaml = format!(
        "DataSources:
  - {{Name: far, Generator: FromJsonLines, GeneratorConfiguration: {{Path: {far:?}}}}}
  - {{Name: glob, Generator: FromJsonLines, GeneratorConfiguration: {{Path: './in/**/*.jsonl'}}}}
  - {{Name: csv, Generator: FromCSV, GeneratorConfiguration: {{FileSystem: {{Path: ., SearchPattern: '*.csv'}}}}}}
  - Name: made
    Generator: Template
    GeneratorConfiguration:
      Body:
        number: ${{COUNT}}
        text: '${{COUNT}}'
        luck: '{{{{ int(0, 999999) }}}}'
Sessions:
  - Name: s
    Publishers:
      - {{Name: a, DataSourceNames: [csv, made], File: {{Path: out/a}}}}
      - Name: b
        DataSourceNames: [glob]
        Serialize: {{Serializer: Avro, SerializerConfiguration: {{SchemaFile: order.avsc}}}}
        File: {{Path: out/b}}
      - Name: c
        DataSourceNames: [far]
        Serialize:
          Serializer: ProtobufMessage
          SerializerConfiguration: {{ProtoFile: proto/o.proto, ImportPaths: [shared], Message: O}}
        Policies: [ErrorBudget: {{Count: 1}}]
        DeadLetter: {{Path: {dead:?}}}
        File: {{Path: out/c}}
"
    );
    let (arguments, variables) = (["-f", "layers", "--seed", "3"], [("COUNT", "2")]);
    let made = k8s(&workdir, &yaml, &[&arguments[..], &["--shards", "1"]].concat(), &variables).exits(0);
    assert!(!made.stdout_text().contains("unread"));
    cluster.create_secret(&made.stderr, &workdir, &variables);
    let mut local = workdir.run_command(&yaml, &arguments);
    local.envs(variables);
    workdir.spawn(local).wait().exits(0);
    let expected = ["a", "b", "c"].map(|name| fs::read(workdir.path("out").join(name)).unwrap());
    drop((workdir, elsewhere));

    let job = &cluster.apply(made.stdout_text()).unwrap()["Job"];
    cluster.start(&cluster.pod(job, 0)).wait().exits(0);
    assert_eq!(
        ["a", "b", "c"].map(|name| fs::read(cluster.volume().join("shard-0/out").join(name)).unwrap()),
        expected
    );
    assert_eq!(
        cluster
            .volume()
            .join("dead-letters")
            .read_dir()
            .unwrap()
            .filter(|entry| entry.as_ref().unwrap().file_name() != ".gitignore")
            .count(),
        1
    );
}

#[cfg(all(feature = "http", feature = "kafka", feature = "postgres", feature = "redis"))]
#[test]
fn no_secret_is_in_the_manifest_and_the_pod_gets_each_from_the_secret() {
    let (workdir, cluster, certificates) =
        (Workdir::new(), Cluster::new(), Certificates::for_names(&["localhost"]));
    workdir.write("notes.jsonl", "\"the login is hush-anchor\"\n");
    let (authority, key) = (&certificates.authority, &certificates.key);
    let yaml = format!(
        "# hush-comment
variables: {{api_token: hush-variable, unused_password: hush-unused}}
anchors: [&redis {{HostNames: ['127.0.0.1:1'], RedisDataType: SetString, Password: hush-anchor}}]
DataSources:
  - Name: d
    Generator: Template
    GeneratorConfiguration: {{Count: 1, Body: {{copy: 'a ${{variables:api_token}}', token: '{{{{ uuid() }}}}', home: '${{HOME}}'}}}}
  - {{Name: notes, Generator: FromJsonLines, GeneratorConfiguration: {{Path: notes.jsonl}}}}
Sessions:
  - Name: idle
    Publishers:
      - {{Name: a, DataSourceNames: [notes], MetaData: {{Redis: {{Key: k}}}}, Redis: *redis}}
      - {{Name: b, DataSourceNames: [d], MetaData: {{Redis: {{Key: k}}}}, Redis: {{<<: *redis, Password: '${{UNSET ?? hush-fallback}}'}}}}
      - Name: c
        DataSourceNames: [d]
        Http:
          Url: https://127.0.0.1:1/hooks/hush9path
          CaFile: {authority:?}
          Headers: {{Authorization: 'Bearer ${{TOKEN}}', X-Team: hush-header, Content-Type: text/plain}}
      - {{Name: e, DataSourceNames: [d], PostgreSqlTable: {{TableName: t, ConnectionString: 'Host=127.0.0.1;Username=u;Password=${{PG}}'}}}}
      - {{Name: f, DataSourceNames: [d], PostgreSqlTable: {{TableName: t, ConnectionString: 'Host=127.0.0.1;Username=${{PG}};Password=hush-mixed'}}}}
      - Name: g
        DataSourceNames: [d]
        KafkaTopic: {{HostNames: ['127.0.0.1:1'], TopicName: t, ClientSettings: {{ssl.key.location: {key:?}}}}}
  - {{Name: shown, Publishers: [{{Name: p, DataSourceNames: [d, notes], Stdout: {{}}}}]}}
"
    );
    let mut variables = vec![
        ("TOKEN", "hush-token"),
        ("PG", "hush-pg"),
        ("HOME", "/hush-home"),
        ("EXTRA", "hush-extra"),
        ("Sessions__0__Publishers__0__Redis__Username", "hush-override"),
    ];
    let argument = "Sessions:0:Publishers:1:Redis:Username=redis://me:hush-argument@x";
    let arguments = ["--shards", "1", "--secret", "mine", "--env", "EXTRA", "-i", "shown", "-r", argument];
    let made = k8s(&workdir, &yaml, &arguments, &variables).exits(0);
    let made = made.says("REDIS_PASSWORD: the whole value at My Load_Test.yaml:3:");
    assert!(!made.stdout_text().contains("hush") && !made.stderr.contains("hush"), "{}", made.stdout_text());
    for kept in ["Bearer ${TOKEN}", "Username=u;Password=${PG}", "{{ uuid() }}", "text/plain"] {
        assert!(made.stdout_text().contains(kept), "{kept} is not in {}", made.stdout_text());
    }
    let objects = cluster.apply(made.stdout_text()).unwrap();
    let packed = objects["ConfigMap"]["binaryData"].as_object().unwrap().values();
    let packed: Vec<_> = packed.map(|file| BASE64_STANDARD.decode(text(file)).unwrap()).collect();
    assert_eq!(packed, [fs::read(authority).unwrap()]);

    let written =
        made.stderr.lines().filter_map(|line| Some(line.split_once(": the whole value at ")?.0.trim()));
    variables.extend(written.map(|name| (name, "from the Secret")));
    cluster.create_secret(&made.stderr, &workdir, &variables);
    let sent = cluster.start(&cluster.pod(&objects["Job"], 0)).wait().exits(0);
    for expected in [r#""copy":"from the Secret""#, r#""home":"/hush-home""#, "the login is hush-anchor"] {
        assert!(sent.stdout_text().contains(expected), "{}", sent.stdout_text());
    }
}

#[test]
fn a_config_map_is_filled_to_its_limit_and_larger_files_are_provided() {
    let (workdir, cluster) = (Workdir::new(), Cluster::new());
    let yaml = from_lines("data/big.jsonl", "Stdout: {}");
    let of_size = |bytes: usize| {
        workdir.write("data/big.jsonl", format!("7{}\n", " ".repeat(bytes - 2)));
        k8s(&workdir, &yaml, &[], &[])
    };
    let small = cluster.apply(of_size(2).exits(0).stdout_text()).unwrap();
    let room = (1 << 20) - text(&small["ConfigMap"]["data"]["session.yaml"]).len();
    cluster.apply(of_size(room).exits(0).stdout_text()).unwrap();
    of_size(room + 1).exits(2).says("holds 1 MiB").says("--provided data/big.jsonl=");

    let made = k8s(&workdir, &yaml, &["--claim", "mine", "--provided", "data=uploaded"], &[]).exits(0);
    cluster.node.write("pod/spillway/data/uploaded/big.jsonl", "8\n");
    let job = &cluster.apply(made.stdout_text()).unwrap()["Job"];
    assert_eq!(cluster.start(&cluster.pod(job, 0)).wait().exits(0).stdout_text(), "8\n");

    (0..=500).for_each(|number| workdir.write(&format!("many/{number}.jsonl"), "1\n"));
    k8s(&workdir, &from_lines("many", "Stdout: {}"), &[], &[]).exits(2).says("--provided many=");
}

#[test]
fn an_output_that_would_not_outlive_the_pod_is_pointed_out() {
    let workdir = Workdir::new();
    let keys = format!("File: {{Path: {:?}}}", workdir.path("out.jsonl"));
    k8s(&workdir, &session(1, &keys), &[], &[]).exits(0).says("is not on the volume");
}
