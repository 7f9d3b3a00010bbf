//! Brings what schemars writes into one form: no nulls, one `type` a schema, and an enum as `enum` or as keys.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};
use spillway_core::Secret;

use super::shapes::{merge, one_key};
use super::{elements, for_each_inner, members, resolve};

/// The schema of `T`.
pub(super) fn of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| settings.transforms.clear());
    let mut root = settings.into_generator().into_root_schema_for::<T>().to_value();
    simplify(&mut root);
    let definitions = root.clone();
    inherit_descriptions(&mut root, &definitions);
    root
}

fn simplify(schema: &mut Value) {
    if schema.is_boolean() {
        *schema = json!({});
    }
    let Some(keywords) = schema.as_object_mut() else { return };
    // `format` holds the names of Rust's numbers, which no validator knows.
    for noise in ["format", "writeOnly"] {
        keywords.remove(noise);
    }
    let mut takes_over = Value::Null;
    if let Some(Value::Array(forms)) = keywords.get_mut("anyOf") {
        forms.retain(|form| form["type"] != "null");
        if forms.len() == 1 {
            takes_over = forms.remove(0);
            keywords.remove("anyOf");
        }
    }
    if let Some(variants) = keywords.remove("oneOf") {
        takes_over = choice(&variants);
    }
    merge(schema, takes_over);
    let kind = elements(&schema["type"]).find(|kind| *kind != "null").cloned();
    if let Some(kind) = kind {
        schema["type"] = kind;
    }
    settle_description_and_default(schema);
    for_each_inner(schema, &mut simplify);
}

fn choice(variants: &Value) -> Value {
    let (mut names, mut abouts) = (Vec::new(), Vec::new());
    for variant in elements(variants) {
        for name in variant.get("const").into_iter().chain(elements(&variant["enum"])) {
            names.push(name);
            abouts.push(unwrapped(variant["description"].as_str().unwrap_or_default()));
        }
    }
    let (bare, keyed) =
        (json!({ "type": "string", "enum": names, "enumDescriptions": abouts }), keyed_variants(variants));
    match (names.is_empty(), keyed.is_empty()) {
        (_, true) => bare,
        (true, false) => one_key(keyed, false),
        (false, false) => json!({ "anyOf": [bare, one_key(keyed, false)] }),
    }
}

/// The variants that have content, each as the key that holds it.
pub(super) fn keyed_variants(variants: &Value) -> Map<String, Value> {
    let mut keys = Map::new();
    for variant in elements(variants) {
        for (name, content) in members(&variant["properties"]) {
            let mut key = json!({ "description": variant["description"] });
            merge(&mut key, content.clone());
            keys.insert(name.to_owned(), key);
        }
    }
    keys
}

/// A comment's first paragraph, on one line. The others are about the code.
fn unwrapped(comment: &str) -> String {
    comment.split("\n\n").next().unwrap_or_default().replace('\n', " ")
}

fn settle_description_and_default(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else { return };
    let is_empty = |default: &Value| [json!(null), json!(""), json!([]), json!({})].contains(default);
    keywords.retain(|keyword, value| {
        keyword != "default" || !(is_empty(value) || *value == json!(Secret::from("")))
    });
    let Some(description) = keywords.get("description").and_then(Value::as_str).map(unwrapped) else {
        return;
    };
    // An optional key's default is applied by the code that reads it, so only its comment tells.
    let stated = description.rsplit_once("The default is ").and_then(|(_, rest)| rest.strip_suffix('.'));
    if let Some(default) = stated.and_then(|text| text.trim_matches('`').parse::<Value>().ok()) {
        keywords.entry("default").or_insert(default);
    }
    keywords.insert("description".to_owned(), description.into());
}

/// A key with no comment of its own, such as a sender's, is described as its type is.
fn inherit_descriptions(schema: &mut Value, root: &Value) {
    for key in
        schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flat_map(Map::values_mut)
    {
        if let Some(description) = resolve(key, root).get("description").cloned() {
            merge(&mut key["description"], description);
        }
    }
    for_each_inner(schema, &mut |inner| inherit_descriptions(inner, root));
}
