//! The session file's JSON Schema, and the reference of its keys. Both come from the types that the loader binds.
//!
//! schemars describes those types, `plain` brings its output into one form, `lenient` widens that to all the ways
//! in which a file may write a value, and `reference` turns it into a page.

mod lenient;
mod plain;
mod reference;
pub(crate) mod shapes;

use serde_json::Value;

/// The JSON Schema (draft 7) of a session file for this build.
pub fn json() -> String {
    format!("{:#}\n", lenient::widen(plain::of::<crate::file::FileEntry>()))
}

/// Every key of that schema, as Markdown.
pub fn markdown() -> String {
    reference::write(&plain::of::<crate::file::FileEntry>())
}

/// The definition that `schema` refers to, or else `schema` itself.
fn resolve<'a>(schema: &'a Value, root: &'a Value) -> &'a Value {
    let target = schema["$ref"].as_str().and_then(|path| root.pointer(path.strip_prefix('#')?));
    target.map_or(schema, |target| resolve(target, root))
}

fn elements(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn members(object: &Value) -> impl Iterator<Item = (&str, &Value)> {
    object.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value))
}

/// Changes each schema directly inside `schema` that is of a whole value.
fn for_each_inner(schema: &mut Value, change: &mut impl FnMut(&mut Value)) {
    for (keyword, content) in schema.as_object_mut().into_iter().flatten() {
        match (keyword.as_str(), content) {
            ("properties" | "definitions", Value::Object(named)) => named.values_mut().for_each(&mut *change),
            ("anyOf" | "oneOf", Value::Array(forms)) => forms.iter_mut().for_each(&mut *change),
            ("items" | "additionalProperties", inner @ Value::Object(_)) => change(inner),
            ("allOf", Value::Array(cases)) => {
                cases
                    .iter_mut()
                    .filter_map(|case| case.get_mut("then"))
                    .for_each(|then| for_each_inner(then, change));
            }
            _ => {}
        }
    }
}
