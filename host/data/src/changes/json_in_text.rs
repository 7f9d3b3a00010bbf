//! A `Payload` that is JSON written inside a string. As plain text, a quote in a value would break it.

use spillway_core::json::{self, JsonText};

/// The JSON template that `text` spells, if it is an object or an array with an expression between quotes.
pub(super) fn as_json_template(text: &str) -> Option<JsonText> {
    let mut rest = text.trim();
    let (mut template, mut is_quoted, mut needs_escaping) = (Vec::new(), false, false);
    while let Some(next) = rest.chars().next() {
        let taken = if rest.starts_with("{{") {
            let expression = &rest[..rest.find("}}")? + 2];
            if is_quoted {
                json::write_escaped(&mut template, expression);
                // A string that is one expression alone would take that expression's type.
                template.extend_from_slice(b"{{ '' }}");
                needs_escaping = true;
            } else {
                json::write_string(&mut template, expression);
            }
            expression
        } else {
            is_quoted ^= next == '"';
            let literal = rest.get(..if next == '\\' { 2 } else { next.len_utf8() })?;
            template.extend_from_slice(literal.as_bytes());
            literal
        };
        rest = &rest[taken.len()..];
    }
    let template = String::from_utf8(template).ok()?;
    (needs_escaping && template.starts_with(['{', '['])).then(|| template.parse().ok())?
}
