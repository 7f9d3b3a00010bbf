//! A tree as JSON or YAML text.

use crate::node::{Collection, Entry, Node};
use crate::secrets::{self, MASK};
use crate::{placeholder, scalar};

/// Writes a scalar, given the keys and list positions that lead to it.
type Spell<'a> = dyn FnMut(&Node, &[String]) -> String + 'a;

impl Node {
    /// The value as JSON, with YAML's types. Keys keep their order and spelling, and numbers their digits.
    pub fn to_json(&self) -> String {
        let mut json = String::new();
        self.write_json(&mut json);
        json
    }

    /// The value as YAML, with `***` for each secret.
    pub fn to_yaml_masked(&self) -> String {
        self.to_yaml(&mut |node, keys| node.masked_yaml(keys.iter().any(|key| secrets::is_secret_key(key))))
    }

    /// The value as YAML with logins left out, to be hashed. It is not for showing: the environment's values stay.
    pub fn to_yaml_without_logins(&self) -> String {
        self.to_yaml(&mut |node, keys| {
            let (text, is_template) = (node.text(), node.text().contains("{{"));
            let is_login = !is_template && keys.iter().any(|key| secrets::is_secret_key(key));
            node.scalar_yaml(&if is_login {
                MASK.to_owned()
            } else {
                secrets::mask(text, secrets::embedded(text))
            })
        })
    }

    /// The value as YAML, with each scalar as `spell` gives it.
    pub(crate) fn to_yaml(&self, spell: &mut Spell) -> String {
        let mut yaml = String::new();
        self.write_yaml(&mut yaml, 0, &mut Vec::new(), spell);
        yaml
    }

    fn list_items(&self) -> Option<Vec<&Node>> {
        self.collection().filter(|collection| collection.is_list()).and_then(|_| self.items())
    }

    fn write_json(&self, out: &mut String) {
        if let Some(items) = self.list_items() {
            out.push('[');
            for (position, item) in items.into_iter().enumerate() {
                out.extend((position > 0).then_some(','));
                item.write_json(out);
            }
            out.push(']');
        } else if let Some(Collection { written, .. }) = self.collection() {
            out.push('{');
            for (position, (key, value)) in written.iter().enumerate() {
                out.extend((position > 0).then_some(','));
                out.extend([&json_string(key.text()), ":"]);
                value.write_json(out);
            }
            out.push('}');
        } else if let Some(scalar) = self.scalar() {
            out.push_str(&scalar.json_literal().unwrap_or_else(|| json_string(&scalar.text)));
        } else {
            out.push_str("null");
        }
    }

    /// Goes on from the current column, which is `indent`, and ends the last line.
    fn write_yaml(&self, out: &mut String, indent: usize, keys: &mut Vec<String>, spell: &mut Spell) {
        let margin = |position: usize| " ".repeat(if position == 0 { 0 } else { indent });
        if !self.takes_lines() {
            let text = if self.scalar().is_some() { spell(self, keys) } else { self.to_json() };
            out.extend([&text, "\n"]);
        } else if let Some(items) = self.list_items() {
            for (position, item) in items.into_iter().enumerate() {
                out.extend([&margin(position), "- "]);
                keys.push(position.to_string());
                item.write_yaml(out, indent + 2, keys, spell);
                keys.pop();
            }
        } else {
            let written: &[Entry] = self.collection().map_or(&[], |map| &map.written);
            for (position, (key, value)) in written.iter().enumerate() {
                let name = key.text();
                let is_bare = is_word(name) || scalar::position(name).is_some();
                out.extend([margin(position), if is_bare { name.to_owned() } else { yaml_string(name) }]);
                match value.takes_lines() {
                    true => out.extend([":\n", &" ".repeat(indent + 2)]),
                    false => out.push_str(": "),
                }
                keys.push(name.to_owned());
                value.write_yaml(out, indent + 2, keys, spell);
                keys.pop();
            }
        }
    }

    fn takes_lines(&self) -> bool {
        self.collection().is_some_and(|collection| !collection.written.is_empty())
    }

    fn masked_yaml(&self, is_secret: bool) -> String {
        if is_secret || self.scalar().is_some_and(|scalar| scalar.secret) {
            return yaml_string(MASK);
        }
        self.scalar_yaml(&secrets::mask(self.text(), self.place.source.secrets.in_value(self.text())))
    }

    /// `text` in this scalar's place. It keeps the scalar's type if it is the scalar's own text.
    pub(crate) fn scalar_yaml(&self, text: &str) -> String {
        let is_typed = self.scalar().is_some_and(|own| own.json_literal().is_some() && *own.text == *text);
        if is_typed || is_word(text) { text.to_owned() } else { yaml_string(&placeholder::escape(text)) }
    }
}

fn json_string(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// `text` as a quoted YAML scalar. JSON's syntax is YAML's too, but YAML wants more characters escaped.
pub fn yaml_string(text: &str) -> String {
    let mut escaped = String::new();
    for character in json_string(text).chars() {
        match character {
            '\u{7f}'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
                escaped.push_str(&format!("\\u{:04x}", u32::from(character)));
            }
            _ => escaped.push(character),
        }
    }
    escaped
}

/// Whether every version of YAML reads `text` as that text when it has no quotes.
fn is_word(text: &str) -> bool {
    let is_special = ["true", "false", "null", "yes", "no", "on", "off"];
    text.starts_with(char::is_alphabetic)
        && text.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-' | '.' | '/'))
        && !is_special.iter().any(|word| text.eq_ignore_ascii_case(word))
}
