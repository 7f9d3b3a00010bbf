//! Widens a plain schema to what the loader takes: placeholders, numbers as text, `<<`, paths and any letter case.
//!
//! A keyword such as `pattern` or `properties` holds only for values of its own type. So most forms can share one
//! schema, where editors give better errors and completions than under `anyOf`.

use serde_json::{Map, Value, json};

use super::shapes::{OPEN_TO_PLUGINS, merge};
use super::{elements, for_each_inner, members, resolve};

const PLACEHOLDER: &str = r"\$\{";
/// Keys that can bring in any other: a merge, and a path.
const INDIRECT_KEYS: &str = "^<<$|:";
const INTEGER: &str = "[+-]?[0-9]+|0x[0-9a-fA-F]+|0o[0-7]+";
const REAL: &str = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?";

pub(super) fn widen(mut root: Value) -> Value {
    let built_in_names = without_plugins(&root, &root);
    for_each_inner(&mut root, &mut widen_value);
    root["if"] =
        json!({ "propertyNames": { "not": { "pattern": format!("^{}(:|$)|^<<$", any_case("Plugins")) } } });
    root["then"] = built_in_names.unwrap_or(true.into());
    root
}

fn widen_value(schema: &mut Value) {
    for_each_inner(schema, &mut widen_value);
    let Some(keywords) = schema.as_object_mut() else { return };
    let is_open = keywords.remove(OPEN_TO_PLUGINS).is_some_and(|flag| flag == true);
    let Some(kind) = keywords.remove("type") else { return };
    let wider = match kind.as_str().unwrap_or_default() {
        "string" if keywords.contains_key("enum") => widen_names(keywords, is_open),
        "string" => json!({ "type": ["string", "number", "boolean", "null"] }),
        "integer" => or_text("integer", Some(INTEGER), "a whole number"),
        "number" => or_text("number", Some(&format!("{INTEGER}|{REAL}")), "a number"),
        "boolean" => {
            or_text("boolean", Some(&format!("{}|{}", any_case("true"), any_case("false"))), "true or false")
        }
        "array" => {
            // A layer writes a list as a map of positions.
            let mut list = json!({ "type": ["array", "object", "string", "null"] });
            list["propertyNames"] =
                json!({ "pattern": "^([0-9]+(:.*)?|<<)$", "patternErrorMessage": "This must be a list." });
            list["pattern"] = PLACEHOLDER.into();
            list["patternErrorMessage"] = "This must be a list.".into();
            list
        }
        "object" => widen_map(keywords, is_open),
        _ => json!({ "type": kind }),
    };
    merge(schema, wider);
}

/// `kind`, or nothing, or a placeholder, or text that `spelling` matches.
fn or_text(kind: &str, spelling: Option<&str>, what: &str) -> Value {
    let spelt = spelling.map(|spelling| format!(r"^\s*({spelling})\s*$|")).unwrap_or_default();
    json!({
        "type": [kind, "string", "null"],
        "pattern": spelt + PLACEHOLDER,
        "patternErrorMessage": format!("This must be {what}."),
    })
}

fn widen_names(keywords: &mut Map<String, Value>, is_open: bool) -> Value {
    let known: Map<_, _> =
        ["enum", "enumDescriptions"].into_iter().filter_map(|key| keywords.remove_entry(key)).collect();
    let names = names_of(&known["enum"]);
    let other = match is_open {
        true => json!({ "type": "string" }),
        // QaaS's files may give a member's number.
        false => or_text("integer", Some("-?[0-9]+"), &format!("one of {}", names.join(", "))),
    };
    if names.is_empty() { other } else { json!({ "anyOf": [known, other] }) }
}

fn widen_map(keywords: &mut Map<String, Value>, is_open: bool) -> Value {
    let mut wider = or_text("object", None, "a map");
    if keywords.get("additionalProperties").is_some_and(|values| *values != false) {
        wider["patternProperties"] = json!({ "^<<$": true });
    } else if !is_open {
        let keys = keywords.get("properties").into_iter().flat_map(members).map(|(key, _)| key);
        wider["patternProperties"] = json!({ key_pattern(keys): true });
        wider["additionalProperties"] = false.into();
    }
    // A key is missing only if no other can stand for it.
    if let Some(required) = keywords.remove("required") {
        let stand_ins = key_pattern(names_of(&required));
        wider["if"] = json!({ "propertyNames": { "anyOf": [{ "enum": required }, { "not": { "pattern": stand_ins } }] } });
        wider["then"] = json!({ "required": required });
    }
    wider
}

/// What holds as well in a file that declares no plugins, if anything: each name is a built-in one.
fn without_plugins(schema: &Value, root: &Value) -> Option<Value> {
    let (schema, mut rules) = (resolve(schema, root), Value::Null);
    let keys = || members(&schema["properties"]);
    if schema[OPEN_TO_PLUGINS] == true {
        let refusal = "This is no built-in name, and the file has no `Plugins`.";
        rules = if schema["type"] == "string" {
            let names = one_of(names_of(&schema["enum"])).map(|names| names + "|").unwrap_or_default();
            json!({ "pattern": names + PLACEHOLDER, "patternErrorMessage": refusal })
        } else {
            json!({ "propertyNames": { "pattern": key_pattern(keys().map(|(key, _)| key)), "patternErrorMessage": refusal } })
        };
    }
    let inner = |schema| without_plugins(schema, root);
    let of_keys = keys().filter_map(|(key, value)| Some(json!({ "properties": { key: inner(value)? } })));
    let of_items = schema.get("items").and_then(inner).map(|items| json!({ "items": items }));
    of_keys
        .chain(of_items)
        .chain(elements(&schema["anyOf"]).filter_map(inner))
        .for_each(|more| merge(&mut rules, more));
    (!rules.is_null()).then_some(rules)
}

fn names_of(list: &Value) -> Vec<&str> {
    elements(list).filter_map(Value::as_str).collect()
}

/// Matches these keys in any letter case, and the keys that can bring them in.
fn key_pattern<'a>(keys: impl IntoIterator<Item = &'a str>) -> String {
    one_of(keys).map_or(INDIRECT_KEYS.to_owned(), |keys| format!("{keys}|{INDIRECT_KEYS}"))
}

fn one_of<'a>(names: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let names: Vec<_> = names.into_iter().map(any_case).collect();
    (!names.is_empty()).then(|| format!("^({})$", names.join("|")))
}

/// JSON Schema's patterns have no flag for it.
fn any_case(name: &str) -> String {
    name.chars().map(|c| format!("[{}{}]", c.to_ascii_uppercase(), c.to_ascii_lowercase())).collect()
}
