//! JSON as other programs write it, with line breaks and perhaps a byte-order mark.

use serde::de::IgnoredAny;
use spillway_core::{Error, Result};

use super::unpack::{BYTE_ORDER_MARK, not_text};

/// Checks a whole document, and gives its text. The error never quotes it.
pub(crate) fn checked(document: &[u8]) -> Result<&str> {
    if let Some(cause) = not_text(document) {
        return Err(Error::new(format_args!("not JSON: {cause}")));
    }
    let text = str::from_utf8(document.strip_prefix(BYTE_ORDER_MARK).unwrap_or(document))
        .map_err(|error| Error::new(format_args!("not UTF-8 at byte {}", error.valid_up_to() + 1)))?;
    serde_json::from_str::<IgnoredAny>(text).map_err(|error| Error::new(error).within("not JSON"))?;
    Ok(text)
}

/// As [`checked`], without white space.
pub(crate) fn compact(document: &[u8]) -> Result<String> {
    let mut compact = Vec::with_capacity(document.len());
    write_compact(&mut compact, checked(document)?);
    String::from_utf8(compact).map_err(Error::new)
}

/// Appends valid JSON without its white space.
pub(crate) fn write_compact(out: &mut Vec<u8>, json: impl AsRef<[u8]>) {
    let (mut rest, mut strings) = (json.as_ref(), Strings::default());
    while let Some(blank) = strings.find_outside(rest, |byte| byte <= b' ') {
        out.extend_from_slice(&rest[..blank]);
        rest = rest[blank + 1..].trim_ascii_start();
    }
    out.extend_from_slice(rest);
}

/// Follows JSON piece by piece, to tell which bytes belong to strings.
#[derive(Default)]
pub(crate) struct Strings {
    is_open: bool,
    is_escaped: bool,
}

impl Strings {
    /// Goes on to the first byte that is outside every string and `is_wanted`, or else through all of `piece`.
    #[inline]
    pub fn find_outside(&mut self, piece: &[u8], mut is_wanted: impl FnMut(u8) -> bool) -> Option<usize> {
        let mut at = 0;
        loop {
            while self.is_open {
                at += usize::from(self.is_escaped);
                let rest = piece.get(at..)?;
                self.is_escaped = false;
                at += quote_or_backslash(rest)? + 1;
                self.is_escaped = piece[at - 1] == b'\\';
                self.is_open = self.is_escaped;
            }
            at += piece[at..].iter().position(|&byte| byte == b'"' || is_wanted(byte))?;
            if piece[at] != b'"' {
                return Some(at);
            }
            (self.is_open, at) = (true, at + 1);
        }
    }
}

#[inline]
fn quote_or_backslash(bytes: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::MAX / 255;
    // Most names end within a word, where starting a vector search would cost more than the search.
    if let Some(word) = bytes.first_chunk().map(|word| u64::from_le_bytes(*word)) {
        let [quotes, backslashes] = [b'"', b'\\'].map(|byte| word ^ (ONES * u64::from(byte)));
        let zeros = |word: u64| word.wrapping_sub(ONES) & !word & (ONES << 7);
        if let found @ 1.. = zeros(quotes) | zeros(backslashes) {
            return Some(found.trailing_zeros() as usize / 8);
        }
    }
    memchr::memchr2(b'"', b'\\', bytes)
}

/// The value of the member `name`, unless it is absent or null.
pub(crate) fn member<'a>(object: &'a str, name: &str) -> Result<Option<&'a str>> {
    let mut found = None;
    spillway_core::json::for_each_member(object, |key, value| {
        if key == name {
            found = Some(value);
        }
    })?;
    Ok(found.filter(|value| *value != "null"))
}

/// The bytes that a JSON string holds in base64.
pub(crate) fn base64_of(value: &str, name: &str) -> Result<Vec<u8>> {
    use base64::prelude::{BASE64_STANDARD, Engine};
    let text = spillway_core::json::text_of(value).ok().filter(|_| value.starts_with('"'));
    let bytes = text.and_then(|text| BASE64_STANDARD.decode(&*text).ok());
    bytes.ok_or_else(|| Error::new(format_args!("its `{name}` is not base64")))
}

/// How each member of an object starts: `{"first":`, `,"second":` and so on.
pub(crate) fn member_starts<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<Vec<u8>> {
    let start = |(position, name)| {
        let mut start = vec![if position == 0 { b'{' } else { b',' }];
        spillway_core::json::write_string(&mut start, name);
        start.push(b':');
        start
    };
    names.into_iter().enumerate().map(start).collect()
}

/// The first name that is used twice.
pub(crate) fn repeated<'a>(names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let mut seen = std::collections::HashSet::new();
    names.into_iter().find(|name| !seen.insert(*name))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::tests::seeded(256))]

        #[test]
        fn white_space_is_found_outside_strings_alone_however_the_text_is_cut(
            texts in prop::collection::vec(r#"[ "\\aé\n]{0,20}"#, 0..5), piece_bytes in 1..12usize,
        ) {
            let (pretty, plain) = (serde_json::to_vec_pretty(&texts)?, serde_json::to_string(&texts)?);
            prop_assert_eq!(&compact(&pretty).unwrap(), &plain);
            let (mut strings, mut blanks) = (Strings::default(), 0);
            for piece in pretty.chunks(piece_bytes) {
                strings.find_outside(piece, |byte| {
                    blanks += usize::from(byte.is_ascii_whitespace());
                    false
                });
            }
            prop_assert_eq!(blanks, pretty.len() - plain.len());
        }
    }
}
