//! Rows as JSON Lines.

use spillway_core::json;

use super::lines::Dialect;

pub(super) struct JsonLines;

impl Dialect for JsonLines {
    const HEADER: &str = "";
    const START: &str = r#"{"session":"#;
    const END: &str = "}\n";
    const NULL: &str = "null";
    const QUOTE: &str = "\"";

    #[inline]
    fn column(out: &mut Vec<u8>, name: &str) {
        out.extend_from_slice(b",\"");
        out.extend_from_slice(name.as_bytes());
        out.extend_from_slice(b"\":");
    }

    #[inline]
    fn text(out: &mut Vec<u8>, text: &str) {
        json::write_string(out, text);
    }

    #[inline]
    fn json(out: &mut Vec<u8>, json: &[u8]) {
        out.extend_from_slice(json);
    }
}
