use std::collections::BTreeSet;
use std::net::{Ipv4Addr, Ipv6Addr};

use serde_json::{Value, json};

use crate::support::{Finished, Workdir};
use crate::{printing, source, values};

fn instances(schema: &Value, keys: &str) -> Finished {
    let workdir = Workdir::new();
    workdir.write("schema.json", format!("{schema:#}"));
    let settings = format!("{{Count: 200, JsonDataSourceName: schema, {keys}}}");
    let it = source("it", "JsonSchemaDraft4", &settings, "DataSourceNames: [schema]");
    workdir.run(&printing(
        &[it, source("schema", "FromFileSystem", "{FileSystem: {Path: schema.json}}", "")],
        "",
    ))
}

#[test]
fn instances_take_every_value_that_the_schema_allows_and_no_other() {
    let cases = [
        (json!({"const": {"a": 1}}), r#"{"a":1}"#),
        (json!({"type": "string", "enum": ["x", "y"]}), r#""x" "y""#),
        (json!({"type": ["boolean", "null"]}), "false null true"),
        (json!({"type": "integer", "minimum": -1, "maximum": 2, "exclusiveMaximum": true}), "-1 0 1"),
        (json!({"type": "integer", "minimum": -7, "maximum": 7, "multipleOf": 5}), "-5 0 5"),
        (
            json!({"type": "integer", "minimum": 9_007_199_254_740_993_i64, "maximum": 9_007_199_254_740_993_i64}),
            "9007199254740993",
        ),
        (json!({"$ref": "#/definitions/pair"}), "[1,2] [2,1]"),
        (json!({"type": "array", "items": [{"const": 1}, {"const": 2}]}), "[1,1] [1,2] [2,1] [2,2]"),
        (json!({"type": "array", "items": {"const": 1}, "minItems": 0, "maxItems": 2}), "[1,1] [1] []"),
        (json!({"oneOf": [{"const": 1}, {"type": "object"}]}), "1 {}"),
    ];
    let properties: serde_json::Map<_, _> =
        cases.iter().enumerate().map(|(name, (schema, _))| (name.to_string(), schema.clone())).collect();
    let pair = json!({"type": "array", "items": {"enum": [1, 2]}, "minItems": 2, "maxItems": 3, "uniqueItems": true});
    let schema = json!({"type": "object", "properties": properties, "definitions": {"pair": pair}});
    let items = values(&instances(&schema, "Seed: 1").exits(0));
    for (name, (schema, expected)) in cases.iter().enumerate() {
        let seen: BTreeSet<_> = items.iter().map(|item| item[name.to_string()].to_string()).collect();
        assert_eq!(Vec::from_iter(seen).join(" "), *expected, "{schema}");
    }
}

#[test]
fn text_and_numbers_meet_their_formats_and_bounds() {
    let formats = ["uuid", "date-time", "date", "time", "email", "hostname", "ipv4", "ipv6"];
    let mut properties: Value =
        formats.map(|name| (name, json!({"type": "string", "format": name}))).into_iter().collect();
    properties["short"] = json!({"type": "string", "minLength": 2, "maxLength": 3});
    properties["any"] = json!({"type": "string"});
    properties["share"] = json!({"type": "number", "minimum": 0, "maximum": 1, "exclusiveMinimum": true});
    let uuid =
        regex::Regex::new("^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$").unwrap();
    for item in values(&instances(&json!({"properties": properties}), "Seed: 1").exits(0)) {
        let text = |name: &str| item[name].as_str().unwrap();
        assert!(uuid.is_match(text("uuid")), "{item}");
        text("date-time").parse::<jiff::Timestamp>().unwrap();
        format!("{}T{}", text("date"), text("time")).parse::<jiff::Timestamp>().unwrap();
        text("ipv4").parse::<Ipv4Addr>().unwrap();
        text("ipv6").parse::<Ipv6Addr>().unwrap();
        assert!(text("email").ends_with("@example.com") && text("hostname").ends_with(".example.com"));
        assert!((2..=3).contains(&text("short").len()) && text("any").len() <= 69, "{item}");
        assert!(item["share"].as_f64().is_some_and(|share| share > 0.0 && share <= 1.0));
    }
}

#[test]
fn a_seed_fixes_the_instances_and_replacements_follow() {
    let schema =
        json!({"properties": {"id": {"type": "string", "format": "uuid"}, "tag": {"type": "integer"}}});
    let with = |keys: &str| {
        let tag = "JsonFieldReplacements: [{Path: $.tag, ValueType: String, String: {Value: t}}]";
        values(&instances(&schema, &format!("{tag}, {keys}")).exits(0))
    };
    let seeded = with("Seed: -3");
    assert!(seeded == with("Seed: -3") && seeded != with("") && seeded[0] != seeded[1]);
    assert!(seeded.iter().all(|item| item["tag"] == "t"));
}

#[test]
fn replacements_in_an_instance_apply_in_order_and_leave_the_rest_as_drawn() {
    let number = json!({"type": "integer"});
    let inner = json!({"properties": {"x": number, "y": number}});
    let schema =
        json!({"properties": {"a": inner, "b": inner, "c": {"items": number, "minItems": 2}, "d": number}});
    let mut expected = values(&instances(&schema, "Seed: 1").exits(0));
    let set = |(path, value)| format!("{{Path: '{path}', ValueType: Integer, Integer: {{Value: {value}}}}}");
    let sets = [("a.x", 1), ("b.x", 2), ("b", 3), ("a.x", 4), ("c[0]", 5), ("a.x", 6)].map(set).join(", ");
    for item in &mut expected {
        (item["a"]["x"], item["b"], item["c"][0]) = (6.into(), 3.into(), 5.into());
    }
    let with = |sets: &str| instances(&schema, &format!("Seed: 1, JsonFieldReplacements: [{sets}]"));
    assert_eq!(values(&with(&sets).exits(0)), expected);
    with(&format!("{sets}, {}", set(("b.y", 7)))).exits(1).says("nothing in the item matches");
}

#[test]
fn a_schema_that_cannot_be_met_says_where() {
    for (schema, cause) in [
        (
            json!({"properties": {"a": {"type": "string", "format": "uri"}}}),
            "#/properties/a: the format `uri`",
        ),
        (json!({"type": "integer", "minimum": 1, "maximum": 4, "multipleOf": 5}), "no integer is within"),
        (json!({"properties": {"next": {"$ref": "#"}}}), "levels deep"),
        (json!({"$ref": "other.json#/a"}), "names nothing in this schema"),
        (json!({"items": {"const": 1}, "minItems": 2, "uniqueItems": true}), "too few values"),
        (json!({"type": "string", "minLength": 1_u64 << 40}), "more than an item holds"),
    ] {
        assert!(instances(&schema, "").exits(1).says(cause).stdout.is_empty());
    }
    instances(&json!({"type": "string", "pattern": "^a$"}), "").exits(0).says("`pattern` is ignored");
}
