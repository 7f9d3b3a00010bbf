//! Edits that keep most of an input's structure.

use proptest::prelude::*;
use proptest::sample::{Index, select};

#[rustfmt::skip]
const SCRAPS: &[&str] = &[
    "", "\"", "'", "\\", "{", "}", "[", "]", "(", ")", "{{", "}}", ",", ":", ";", "=", "@", "/", "?", "#", "%", "%ff",
    ".", "..", "*", "-", " ", "\n", "\r", "\0", "é", "字", "İ", "\u{feff}", "\\ud800", "\\u0000", "null", "[]", "{}",
    "0", "-1", "0.5", "1e400", "1e-400", "65536", "4294967296", "9223372036854775807", "-9223372036854775808",
    "18446744073709551616",
];

#[derive(Debug, Clone)]
enum Edit {
    Insert(&'static str),
    ReplaceWord(&'static str),
    Set(u8),
    Remove(usize),
    /// Copies some bytes here from another place.
    Copy(Index, usize),
    Truncate,
}

impl Edit {
    fn apply(self, bytes: &mut Vec<u8>, at: usize) {
        let len = bytes.len();
        let (end, new) = match self {
            Self::Insert(scrap) => (at, scrap.into()),
            Self::ReplaceWord(scrap) => {
                let is_in_word = |byte: &&u8| byte.is_ascii_alphanumeric();
                let start = at - bytes[..at].iter().rev().take_while(is_in_word).count();
                let end = at + bytes[at..].iter().take_while(is_in_word).count();
                return drop(bytes.splice(start..end, scrap.bytes()));
            }
            Self::Set(byte) => (at + 1, vec![byte]),
            Self::Remove(count) => (at + count, Vec::new()),
            Self::Copy(from, count) => {
                (at, bytes[from.index(len + 1)..].iter().take(count).copied().collect())
            }
            Self::Truncate => (len, Vec::new()),
        };
        bytes.splice(at..end.min(len), new);
    }
}

/// One of `samples`, after up to three edits.
pub fn damaged<S: AsRef<[u8]>>(samples: &[S]) -> BoxedStrategy<Vec<u8>> {
    let edit = prop_oneof![
        4 => select(SCRAPS).prop_map(Edit::Insert),
        6 => select(SCRAPS).prop_map(Edit::ReplaceWord),
        2 => any::<u8>().prop_map(Edit::Set),
        2 => (1..12usize).prop_map(Edit::Remove),
        2 => (any::<Index>(), 1..40usize).prop_map(|(from, count)| Edit::Copy(from, count)),
        1 => Just(Edit::Truncate),
    ];
    let samples: Vec<_> = samples.iter().map(|sample| sample.as_ref().to_vec()).collect();
    (select(samples), prop::collection::vec((edit, any::<Index>()), 1..4))
        .prop_map(|(mut bytes, edits)| {
            for (edit, at) in edits {
                let at = at.index(bytes.len() + 1);
                edit.apply(&mut bytes, at);
            }
            bytes
        })
        .boxed()
}

/// As [`damaged`], for a setting.
pub fn damaged_text(samples: &[&str]) -> impl Strategy<Value = String> + use<> {
    damaged(samples).prop_map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}
