//! `schema`, as Python's jsonschema reads it.

use std::fs;

use serde_json::Value;

use crate::docs::blocks;
use crate::session;
use crate::support::{Workdir, guest, repository};

fn printed(arguments: &[&str]) -> String {
    Workdir::new().spillway(&[&["schema"], arguments].concat()).exits(0).stdout_text().to_owned()
}

/// What the schema finds wrong with each of `files`.
fn faults(files: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<Vec<String>> {
    let workdir = Workdir::new();
    workdir.write("schema.json", printed(&[]));
    let mut python = workdir.program(repository("tests/cli/schema/python").to_str().unwrap());
    python.arg(repository("tests/cli/schema/validate.py")).arg("schema.json");
    for (number, file) in files.into_iter().enumerate() {
        workdir.write(&format!("{number}.yaml"), file);
        python.arg(format!("{number}.yaml"));
    }
    serde_json::from_str(workdir.spawn(python).wait().exits(0).stdout_text()).unwrap()
}

/// Each key and each name of an enum that `schema` defines, with its description.
fn described(schema: &Value, place: &str, found: &mut Vec<(String, Value)>) {
    for (key, inner) in schema["properties"].as_object().into_iter().flatten() {
        found.push((format!("{place}.{key}"), inner["description"].clone()));
        described(inner, &format!("{place}.{key}"), found);
    }
    for (position, name) in schema["enum"].as_array().into_iter().flatten().enumerate() {
        found.push((format!("{place} = {name}"), schema["enumDescriptions"][position].clone()));
    }
    for (name, inner) in schema["definitions"].as_object().into_iter().flatten() {
        described(inner, name, found);
    }
    let listed = |keyword| schema[keyword].as_array().into_iter().flatten();
    let cases = listed("allOf").filter_map(|case| case.get("then"));
    let single = ["items", "additionalProperties"].into_iter().filter_map(|keyword| schema.get(keyword));
    listed("anyOf").chain(cases).chain(single).for_each(|inner| described(inner, place, found));
}

#[test]
fn every_key_and_every_name_has_a_description() {
    let (schema, mut found): (Value, _) = (printed(&[]).parse().unwrap(), Vec::new());
    described(&schema, "", &mut found);
    assert!(found.len() > 500, "only {} were found", found.len());
    found.retain(|(_, about)| about.as_str().is_none_or(|about| about.len() < 4 || about.contains("[`")));
    assert!(found.is_empty(), "these need a comment, with no link to code in it: {found:#?}");
    let retry = &schema["definitions"]["RetryEntry"]["properties"];
    assert_eq!(
        (&retry["Count"]["default"], &retry["Backoff"]["default"]),
        (&3.into(), &"Exponential".into())
    );
}

#[test]
fn the_key_reference_is_not_stale() {
    assert!(
        printed(&["--markdown"]) == fs::read_to_string(repository("docs/reference.md")).unwrap(),
        "run `spillway schema --markdown > docs/reference.md`"
    );
}

#[test]
fn every_example_and_every_block_of_the_manual_is_valid() {
    let examples = crate::examples::files("examples", "yaml").into_iter();
    let examples = examples.map(|path| (path.display().to_string(), fs::read_to_string(path).unwrap()));
    let blocks = blocks::all().into_iter().filter_map(|block| Some((block.place, block.completed?.file)));
    let (places, files): (Vec<_>, Vec<_>) = examples.chain(blocks).unzip();
    let refused: Vec<_> = places.iter().zip(faults(files)).filter(|(_, faults)| !faults.is_empty()).collect();
    assert!(places.len() > 50 && refused.is_empty(), "{refused:#?}");
}

#[test]
fn what_spillway_takes_is_valid() {
    let plugins = format!("Plugins: [{{Name: Copy, Component: '{}'}}]\n", guest("copy").display());
    let free = "variables: {n: 5, out: {Path: out}, limits: [Count: {Count: 1}], way: Linear}
anchors: [&file {Path: out}]\n";
    let mut files = [
        "File: '${variables:out}', Policies: '${variables:limits}', Retry: {Backoff: '${variables:way}'}",
        "File: {<<: *file, Overwrite: 'TRUE'}, Iterations: '${variables:n}', SleepTimeMs: '10', Stage: ~",
        "file: {PATH: 7}, 'Retry:Count': 2, retry:backoff: 1, Loop: '${LOOP ?? false}'",
        "Stdout: {Framing: 1}, Policies: [LoadBalance: {Rate: '1e3'}, timeout: {}], Filters: [All, none, Sample: ~]",
        "Stdout: {}, Policies: {0: {Count: {Count: 0x10}}}, Serialize: {Serializer: json}",
        "Stdout: {}, MetaData: {Redis.Key: k, Kafka: {Headers: {a: b}}}, OnUpsert: {Payload: text, MetaData: {OrderKey: 1}}",
    ]
    .map(|keys| free.to_owned() + &session("'3'", keys))
    .to_vec();
    files.push(plugins + &session(1, "Stdout: {}, Filters: [Copy, copy: {any: [thing]}]"));
    for (file, faults) in files.iter().zip(faults(&files)) {
        assert!(faults.is_empty(), "{faults:#?} in {file}");
        Workdir::new().check(file, &[]).exits(0);
    }
}

#[test]
fn a_mistake_is_marked_where_it_stands() {
    let mistakes = [
        ("Iterations: 1", "Iteratons: 1", "Publishers[0]"),
        ("Iterations: 1", "Iterations: often", ".Iterations"),
        ("Iterations: 1", "Iterations: -1", ".Iterations"),
        ("Iterations: 1", "Loop: maybe", ".Loop"),
        ("Iterations: 1", "Retry: {Backoff: Lineer}", ".Backoff"),
        ("Iterations: 1", "Policies: [LoadBalance: {Rate: 5, Rat: 5}]", ".Policies[0]"),
        ("Iterations: 1", "Policies: [LoadBalanse: {Rate: 5}]", ".Policies[0]"),
        ("Iterations: 1", "Policies: {Count: {Count: 1}}", ".Policies"),
        ("Iterations: 1", "Filters: [Sample: {SampleGroupSise: 5}]", ".Filters[0]"),
        ("Iterations: 1", "Filters: [Al]", ".Filters[0]"),
        ("Iterations: 1", "MetaData: {Redis: {Kye: k}}", ".MetaData.Redis"),
        ("Iterations: 1", "OnDelete: {MetaData: {Kafak: {}}}", ".OnDelete.MetaData"),
        (
            "Iterations: 1",
            "Serialize: {Serializer: Csv, SerializerConfiguration: {Heder: Once}}",
            "Configuration",
        ),
        ("Path: out", "Path: out, Overwrit: true", ".File"),
        ("Path: out", "", ".File"),
        ("Count: 1", "Cuont: 1", ".GeneratorConfiguration"),
        ("Generator: Template", "Generator: Templat", ".Generator"),
        ("    Publishers:", "    SaveDate: true\n    Publishers:", "Sessions[0]"),
    ];
    let files = mistakes
        .map(|(right, wrong, _)| session(1, "Iterations: 1, File: {Path: out}").replace(right, wrong));
    for ((file, faults), (.., place)) in files.iter().zip(faults(&files)).zip(mistakes) {
        assert!(faults.iter().any(|fault| fault.contains(&format!("{place}: "))), "{faults:#?} in {file}");
        Workdir::new().check(file, &[]).exits(2);
    }
}

/// A registry's row names its settings type apart from the code that binds it.
#[test]
fn each_generator_format_and_filter_knows_the_keys_that_the_schema_gives_it() {
    let schema: Value = printed(&[]).parse().unwrap();
    let definition = |of: &Value| schema.pointer(&of["$ref"].as_str()?[1..]);
    let settings = |of: &Value| {
        let keys = definition(of.get("items").unwrap_or(of))?["properties"].as_object()?.keys();
        let map = format!("{{{}Strange: 1}}", keys.map(|key| format!("{key}: ~, ")).collect::<String>());
        Some(if of["type"][0] == "array" { format!("[{map}]") } else { map })
    };
    let cases = |entry: &str, key: &str| {
        let cases = schema["definitions"][entry]["allOf"].as_array().unwrap().iter();
        let case = |case: &Value| {
            let settings = settings(&case["then"]["properties"][format!("{key}Configuration")])?;
            Some(format!("{key}: {}, {key}Configuration: {settings}", case["if"]["properties"][key]["const"]))
        };
        cases.filter_map(case).collect::<Vec<_>>()
    };
    let with_source = |keys: String| {
        let source = format!("  - {{Name: other, DataSourceNames: [items], {keys}}}\nSessions:");
        session(1, "Stdout: {}").replace("Sessions:", &source)
    };
    let mut files: Vec<_> = cases("SourceEntry", "Generator").into_iter().map(with_source).collect();
    let formats =
        cases("SerializeEntry", "Serializer").into_iter().map(|keys| format!("Serialize: {{{keys}}}"));
    let filters = schema["definitions"]["Filter"]["anyOf"][1]["properties"].as_object().unwrap().iter();
    let filters = filters.filter_map(|(name, of)| Some(format!("Filters: [{name}: {}]", settings(of)?)));
    files.extend(formats.chain(filters).map(|keys| session(1, &format!("Stdout: {{}}, {keys}"))));
    assert!(files.len() > 25);
    for file in files {
        let checked = Workdir::new().check(&file, &[]).exits(2);
        let mut unknown = blocks::matches(r"unknown key `(\w+)`", &checked.stderr);
        unknown.dedup();
        assert_eq!(unknown, ["Strange"], "{file}");
    }
}
