//! Writes a plain schema as a page with a table for each kind of entry.

use serde_json::Value;

use super::shapes::OPEN_TO_PLUGINS;
use super::{elements, members, resolve};

const INTRODUCTION: &str = include_str!("introduction.md");

pub(super) fn write(root: &Value) -> String {
    let mut page = Page { root, sections: Vec::new() };
    page.section(root, "", "Top level");
    let texts =
        page.sections.into_iter().map(|section| format!("\n## {}\n\n{}", section.title, section.text));
    INTRODUCTION.to_owned() + &texts.collect::<String>()
}

struct Page<'a> {
    root: &'a Value,
    sections: Vec<Section<'a>>,
}

struct Section<'a> {
    keys: &'a Value,
    title: String,
    text: String,
}

impl<'a> Page<'a> {
    /// A link to the table of `map`, which is written where it is first met: under `parent`, as `key`.
    fn section(&mut self, map: &'a Value, parent: &str, key: &str) -> String {
        let known = self.sections.iter().position(|section| std::ptr::eq(section.keys, map));
        let position = known.unwrap_or(self.sections.len());
        if known.is_none() {
            let is_taken = self.sections.iter().any(|section| section.title.eq_ignore_ascii_case(key));
            let title = if is_taken { format!("{key} in {parent}") } else { key.to_owned() };
            self.sections.push(Section { keys: map, title: title.clone(), text: String::new() });
            self.sections[position].text = self.table(map, &title) + &self.cases(map, &title);
        }
        let title = &self.sections[position].title;
        format!("[{title}](#{})", title.to_lowercase().replace(' ', "-"))
    }

    fn table(&mut self, map: &'a Value, title: &str) -> String {
        let is_required = |key: &str| elements(&map["required"]).any(|required| required == key);
        let mut keys: Vec<_> = members(&map["properties"]).collect();
        keys.sort_by_key(|(key, schema)| (!is_required(key), schema["doNotSuggest"] == true));
        let mut table = "| Key | Value | Default | Meaning |\n|---|---|---|---|\n".to_owned();
        for (key, schema) in keys {
            let default = match &schema["default"] {
                _ if is_required(key) => "required".to_owned(),
                Value::Null => String::new(),
                Value::String(text) => format!("`{}`", text.escape_debug()),
                other => format!("`{other}`"),
            };
            // The names that choose settings have a table of their own.
            let chooses = elements(&map["allOf"]).any(|case| case["if"]["required"][0] == key);
            let (value, names) = match chooses {
                true => ("a name from below".to_owned(), String::new()),
                false => (
                    self.value(schema, title, &label(key, schema, members(&map["properties"]))),
                    self.names(schema),
                ),
            };
            table +=
                &row(&[&format!("`{key}`"), &value, &default, &(description(schema).to_owned() + &names)]);
        }
        table
    }

    /// The settings that each name of a generator or a format goes with.
    fn cases(&mut self, map: &'a Value, title: &str) -> String {
        let first = |part: &'a Value| members(&part["properties"]).next();
        let cases = elements(&map["allOf"]).filter_map(|case| first(&case["if"]).zip(first(&case["then"])));
        let cases: Vec<_> = cases.collect();
        let Some(((key, _), (settings_key, _))) = cases.first() else { return String::new() };
        let named = || {
            cases.iter().filter_map(|((_, name), (_, settings))| Some((name["const"].as_str()?, *settings)))
        };
        let mut table = format!("\n| `{key}` | `{settings_key}` | Meaning |\n|---|---|---|\n");
        for (name, settings) in named() {
            let value = self.value(settings, title, &label(name, settings, named()));
            table += &row(&[&format!("`{name}`"), &value, description(settings)]);
        }
        table
    }

    /// What may be written for `key`.
    fn value(&mut self, schema: &'a Value, parent: &str, key: &str) -> String {
        let schema = resolve(schema, self.root);
        if let Some(forms) = schema["anyOf"].as_array() {
            let forms: Vec<_> = forms.iter().map(|form| self.value(form, parent, key)).collect();
            return forms.join(" or ");
        }
        match schema["type"].as_str() {
            Some("string") if schema[OPEN_TO_PLUGINS] == true => "name".to_owned(),
            Some("string") if schema["enum"].is_array() => {
                let names = elements(&schema["enum"]).filter_map(Value::as_str);
                names.map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
            }
            Some("string") => "text".to_owned(),
            Some("array") => format!("list of {}", self.value(&schema["items"], parent, key)),
            Some("object") if schema["properties"].is_object() => self.section(schema, parent, key),
            Some("object") => match schema.get("additionalProperties") {
                Some(values) => format!("map of {}", self.value(values, parent, key)),
                None => "`{}`".to_owned(),
            },
            Some(kind) => kind.to_owned(),
            None if schema["doNotSuggest"] == true => "not read".to_owned(),
            None => "any".to_owned(),
        }
    }

    /// What each of the names that `schema` takes means.
    fn names(&self, schema: &Value) -> String {
        let schema = resolve(schema, self.root);
        let inner = elements(&schema["anyOf"]).chain(schema.get("items")).map(|inner| self.names(inner));
        let own = elements(&schema["enum"]).zip(elements(&schema["enumDescriptions"]));
        let own = own.filter(|_| schema[OPEN_TO_PLUGINS] != true).filter_map(|(name, about)| {
            Some(format!("<br>`{}`: {}", name.as_str()?, about.as_str().filter(|about| !about.is_empty())?))
        });
        own.chain(inner).collect()
    }
}

/// `key`, with those of its `siblings` that take the same settings.
fn label<'a>(key: &str, schema: &Value, siblings: impl Iterator<Item = (&'a str, &'a Value)>) -> String {
    let alike = siblings.filter(|(_, other)| other["$ref"].is_string() && other["$ref"] == schema["$ref"]);
    let keys: Vec<_> = alike.map(|(key, _)| key).collect();
    if keys.is_empty() { key.to_owned() } else { keys.join(" and ") }
}

fn description(schema: &Value) -> &str {
    schema["description"].as_str().unwrap_or_default()
}

fn row(cells: &[&str]) -> String {
    let cell = |text: &&str| {
        if text.is_empty() { "| ".to_owned() } else { format!("| {} ", text.replace('|', r"\|")) }
    };
    cells.iter().map(cell).collect::<String>() + "|\n"
}
