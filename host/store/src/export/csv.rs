//! Rows as CSV (RFC 4180), in which text stays text when a spreadsheet opens it.

use super::lines::Dialect;

/// A spreadsheet keeps no more digits of a number.
const MAX_DIGITS: usize = 15;
/// Excel in East Asia takes the wide forms of `=`, `+`, `-` and `@` for them.
const WIDE_SIGNS: [&str; 4] = ["＝", "＋", "－", "＠"];
/// What may stand among the digits of a value, whole or cut to three letters or more.
#[rustfmt::skip]
const VALUE_WORDS: [&str; 17] = [
    "am", "pm", "€", "£", "¥", "january", "february", "march", "april", "may", "june", "july", "august", "september",
    "october", "november", "december",
];

pub(super) struct Csv;

impl Dialect for Csv {
    /// Without the byte order mark, Excel reads UTF-8 in a local code page.
    const HEADER: &str = "\u{feff}session,publisher,target,pass,source,index,part,outcome,attempts,\
                          due,sent,settled,destination,receipt,error,metadata,body_encoding,body\r\n";
    const START: &str = "";
    const END: &str = "\r\n";
    const NULL: &str = "";
    const QUOTE: &str = "";

    #[inline]
    fn column(out: &mut Vec<u8>, _: &str) {
        out.push(b',');
    }

    #[inline]
    fn text(out: &mut Vec<u8>, text: &str) {
        cell(out, text.as_bytes());
    }

    #[inline]
    fn json(out: &mut Vec<u8>, json: &[u8]) {
        cell(out, json);
    }
}

#[inline]
fn cell(out: &mut Vec<u8>, text: &[u8]) {
    out.push(b'"');
    if needs_apostrophe(text) {
        out.push(b'\'');
    }
    // JSON has a quote every few bytes, so this has no branch on them, and a `u8` needs no bounds check.
    let mut doubled = [0; 256];
    for piece in text.chunks(127) {
        let mut end = 0u8;
        for &byte in piece {
            doubled[usize::from(end)] = byte;
            doubled[usize::from(end.wrapping_add(1))] = b'"';
            end = end.wrapping_add(1 + u8::from(byte == b'"'));
        }
        out.extend_from_slice(&doubled[..end.into()]);
    }
    out.push(b'"');
}

/// Whether a spreadsheet would run `text` or change it. One that has an apostrophe gets another, so that
/// taking one off always gives the text back.
#[inline]
fn needs_apostrophe(text: &[u8]) -> bool {
    match text {
        [] | [b'{', ..] => false,
        [b'=' | b'+' | b'-' | b'@' | b'\'' | ..=b' ', ..] => true,
        [b'0'] => false,
        [b'1'..=b'9', rest @ ..] if rest.len() < MAX_DIGITS && rest.iter().all(u8::is_ascii_digit) => false,
        _ => {
            WIDE_SIGNS.iter().any(|sign| text.starts_with(sign.as_bytes()))
                || text.eq_ignore_ascii_case(b"true")
                || text.eq_ignore_ascii_case(b"false")
                || is_like_a_value(text)
        }
    }
}

/// Whether it could pass for a number, an amount, a date or a time.
fn is_like_a_value(text: &[u8]) -> bool {
    let is_part_of_one = |word: &[u8]| match word {
        [] => true,
        b"e" | b"E" | b"T" => !text[0].is_ascii_alphabetic(),
        _ => VALUE_WORDS.iter().map(|known| known.as_bytes()).any(|known| {
            let start = known.get(..word.len()).filter(|_| word.len() >= known.len().min(3));
            start.is_some_and(|start| start.eq_ignore_ascii_case(word))
        }),
    };
    let mut words = text.split(|byte| matches!(byte, b'+'..=b':' | b' ' | b'$' | b'%' | b'(' | b')'));
    words.all(is_part_of_one) && text.iter().any(u8::is_ascii_digit)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn spelled(text: &str) -> String {
        let mut out = Vec::new();
        Csv::text(&mut out, text);
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn marks_only_what_a_spreadsheet_would_run_or_change() {
        let run = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", "\n=1", " =1", "\0=1", "＝1", "'a"];
        let changed = ["007", "1.10", "1e3", "0:17", "2030-01-31", "1234567890123456", "50%", "(1)", "True"];
        for text in run.into_iter().chain(changed).chain(["12:30 PM", "Jan 5", "SEPT2", "€5"]) {
            assert_eq!(spelled(text), format!("\"'{text}\""));
        }
        for text in
            ["", "0", "200", "123456789012345", "a=1", "é", "{}", "[1]", "503 Busy", "1f0c-77ab", "May", "e2"]
        {
            assert_eq!(spelled(text), format!("\"{text}\""));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_cell_gives_its_text_back(text in "\"{0,300}|[\"'=,a1é\r\n]{0,300}") {
            let cell = spelled(&text);
            let inside = &cell[1..cell.len() - 1];
            prop_assert!(!inside.starts_with('='));
            prop_assert_eq!(inside.strip_prefix('\'').unwrap_or(inside), text.replace('"', "\"\""));
        }
    }
}
