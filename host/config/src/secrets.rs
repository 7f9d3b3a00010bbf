//! Finds the secrets in text that is about to be shown.
//!
//! A line is judged by its text and not by the tree, because a file with a syntax error has no tree.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::node::Node;
use crate::{placeholder, scalar};

pub(crate) const MASK: &str = "***";

/// A key that holds one of these, even with a typing slip, names a secret.
const TELLING_WORDS: &[&str] = &[
    "password",
    "passphrase",
    "secret",
    "connectionstring",
    "authorization",
    "credential",
    "accesskey",
    "accountkey",
    "privatekey",
    "apikey",
    "signature",
];
const TELLING_ENDINGS: &[&str] = &["token", "pwd", "passwd", "pass", "cookie", "auth"];
/// A shorter secret is masked where it stands, but not looked for in other text.
const MIN_TRACED_BYTES: usize = 4;
const MIN_UNMISTAKABLE_BYTES: usize = 8;
const QUOTES: [char; 3] = ['`', '"', '\''];

type Ranges = Vec<Range<usize>>;

/// The secret values of one configuration.
#[derive(Default)]
pub(crate) struct Secrets(Mutex<BTreeSet<String>>);

impl Secrets {
    fn known(&self) -> MutexGuard<'_, BTreeSet<String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn add(&self, text: &str) {
        if text.len() >= MIN_TRACED_BYTES && scalar::boolean(text).is_none() {
            let debugged = format!("{text:?}");
            self.known().extend([text, &debugged[1..debugged.len() - 1]].map(str::to_owned));
        }
    }

    /// Learns the secrets in `node`. All of it is secret if it is `under_secret_key`.
    pub fn learn(&self, node: &Node, under_secret_key: bool) {
        for (key, value) in node.collection().map_or(&[][..], |collection| &collection.written) {
            self.learn(value, under_secret_key || is_secret_key(key.text()));
        }
        if let Some(scalar) = node.scalar().filter(|scalar| !scalar.pending) {
            self.learn_text(&scalar.text, under_secret_key);
        }
    }

    pub fn learn_text(&self, text: &str, under_secret_key: bool) {
        let parts = embedded(text).into_iter().map(|range| &text[range]);
        for secret in parts.chain(under_secret_key.then_some(text)) {
            self.add(secret);
            // What follows `Bearer ` or `user:` may have come from a variable with an innocent name.
            self.add(secret.split_once([' ', ':']).map_or("", |(_, rest)| rest));
        }
    }

    /// The secrets in a value.
    pub fn in_value(&self, text: &str) -> Ranges {
        [embedded(text), self.traced(text)].concat()
    }

    /// Whether `text` repeats a secret that is known from elsewhere. A long one counts even inside a word.
    pub fn is_repeated_in(&self, text: &str) -> bool {
        !self.traced(text).is_empty()
            || self
                .known()
                .iter()
                .any(|secret| secret.len() >= MIN_UNMISTAKABLE_BYTES && text.contains(secret))
    }

    fn traced(&self, text: &str) -> Ranges {
        let mut found = Ranges::new();
        for secret in self.known().iter() {
            let matches = text.match_indices(secret).map(|(at, _)| at..at + secret.len());
            found.extend(
                matches.filter(|range| !splits_word(text, range.start) && !splits_word(text, range.end)),
            );
        }
        found
    }

    /// The secrets in a message about `file`. It may quote `subject`, a secret of any length, whole or cut short.
    pub fn in_message(&self, text: &str, subject: Option<&str>, file: &str) -> Ranges {
        let mut found = self.in_value(text);
        found.retain(|range| {
            let word = &text[range.clone()];
            let is_named = text[..range.start].ends_with('`') && text[range.end..].starts_with('`');
            !(is_named && file.match_indices(word).any(|(at, _)| is_key(file, &(at..at + word.len()))))
        });
        let Some(subject) = subject else { return found };
        for quote in QUOTES {
            let marks: Vec<usize> = text.match_indices(quote).map(|(at, _)| at).collect();
            found.extend(marks.windows(2).map(|pair| pair[0] + 1..pair[1]).filter(|range| {
                let quoted = &text[range.clone()];
                // Only the part before a cut or an escape is spelt as in the secret.
                let rest = quoted.split_once(['…', '\\']).and_then(|(start, _)| subject.strip_prefix(start));
                let is_innocent = |rest: &str| {
                    quoted.starts_with('\\')
                        && rest.starts_with(|first: char| first.escape_debug().len() == 1)
                };
                quoted == subject || rest.is_some_and(|rest| !is_innocent(rest))
            }));
        }
        found
    }

    /// The secrets in the last of `lines`.
    pub fn in_line(&self, lines: &[&str]) -> Ranges {
        let Some((line, above)) = lines.split_last() else { return Vec::new() };
        let mut found = self.in_value(line);
        found.retain(|range| !is_key(line, range));
        found.extend(values_of_secret_keys(line));
        if continues_secret(line, above) {
            found.push(indentation(line)..line.len());
        }
        found
    }
}

pub(crate) fn mask(text: &str, mut hidden: Ranges) -> String {
    hidden.sort_by_key(|range| range.start);
    let (mut masked, mut done) = (String::new(), 0);
    for range in hidden.into_iter().filter(|range| !range.is_empty()) {
        if range.start > done || done == 0 {
            masked.extend([&text[done..range.start], MASK]);
        }
        done = done.max(range.end);
    }
    masked + &text[done..]
}

pub(crate) fn is_secret_key(key: &str) -> bool {
    let key: String = key.chars().filter(char::is_ascii_alphabetic).map(|c| c.to_ascii_lowercase()).collect();
    let ends_in_slip_of = |word: &str| {
        let ending = |length: usize| &key[key.len().saturating_sub(length)..];
        let lengths = word.len() - 1..=word.len() + 1;
        key.len() + 1 >= word.len()
            && lengths.map(ending).any(|ending| {
                // One slip leaves one end of the word intact, which spares most keys the comparison.
                (ending.starts_with(&word[..2]) || ending.ends_with(&word[word.len() - 2..]))
                    && strsim::osa_distance(ending, word) <= 1
            })
    };
    key == "sig"
        || TELLING_ENDINGS.iter().any(|ending| key.ends_with(ending))
        || TELLING_WORDS.iter().any(|word| key.contains(word) || ends_in_slip_of(word))
        || ends_in_slip_of("secretkey")
}

/// The credentials of URLs, and values such as that of `Password=` in a connection string or a query.
pub(crate) fn embedded(text: &str) -> Ranges {
    let mut found = Vec::new();
    let mut word_start = 0;
    for word in text.split(' ') {
        if let (Some(scheme), Some(host)) = (word.find("://"), word.rfind('@'))
            && scheme < host
        {
            found.push(word_start + scheme + 3..word_start + host);
        }
        word_start += word.len() + 1;
    }
    let mut done = 0;
    for (equals, _) in text.match_indices('=') {
        if equals >= done && is_secret_key(last_word(&text[..equals])) {
            let value = &text[equals + 1..];
            let quoted = value.strip_prefix(QUOTES).and_then(|rest| rest.find(&value[..1])).unwrap_or(0);
            let length =
                value[1.min(quoted) + quoted..].find([';', '`']).map(|end| 1.min(quoted) + quoted + end);
            done = equals + 1 + length.unwrap_or(value.len());
            found.push(equals + 1..done);
        }
    }
    found
}

fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '-')
}

fn last_word(text: &str) -> &str {
    text.trim_end_matches([' ', '\t', '"', '\'']).rsplit(|c| !is_word_character(c)).next().unwrap_or_default()
}

/// Masking a key that is spelt like a secret would hide nothing, and tell what the secret is.
fn is_key(text: &str, range: &Range<usize>) -> bool {
    let (before, after) = (text[..range.start].trim_end_matches(' '), &text[range.end..]);
    text[range.clone()].chars().all(is_word_character)
        && (before.is_empty() || before.ends_with(['\n', '-', '{', ',']))
        && (after == ":" || after.starts_with(": ") || after.starts_with(":\n"))
}

fn splits_word(text: &str, at: usize) -> bool {
    text[..at].ends_with(char::is_alphanumeric) && text[at..].starts_with(char::is_alphanumeric)
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// Where the value of each secret key on `line` starts.
fn secret_value_starts(line: &str) -> impl Iterator<Item = usize> {
    let content = line.trim_start_matches([' ', '\t', '-']);
    let first_word_end = line.len() - content.trim_start_matches(is_word_character).len();
    let lacks_colon = line[first_word_end..].starts_with(' ').then_some((first_word_end, " "));
    let separators = line.match_indices([':', '=']).chain(line.match_indices("??")).chain(lacks_colon);
    separators
        .filter(|(at, _)| is_secret_key(last_word(&line[..*at])))
        .map(|(at, separator)| at + separator.len() + indentation(&line[at + separator.len()..]))
}

fn values_of_secret_keys(line: &str) -> Ranges {
    let first_brace = line.find('{').filter(|&at| !line[..at].ends_with('$')).unwrap_or(line.len());
    let mut found = Ranges::new();
    for start in secret_value_starts(line) {
        if found.last().is_some_and(|last| last.contains(&start)) {
            continue;
        }
        let value = &line[start..];
        let value = if start > first_brace { &value[..flow_value_length(value)] } else { value };
        if !placeholder::is_bare(value.trim_end().trim_matches(QUOTES)) {
            found.push(start..start + value.len());
        }
    }
    found
}

/// A value inside `{ }` is taken to run up to the next key, so that a stray comma or quote exposes nothing.
fn flow_value_length(value: &str) -> usize {
    let starts_with_key = |text: &str| {
        let text = text.trim_start();
        let after = text.trim_start_matches(|c| is_word_character(c) || QUOTES.contains(&c));
        after.starts_with(": ") || text.starts_with('"') && after.starts_with(':')
    };
    let closing_quote =
        value.strip_prefix(QUOTES).map(|rest| rest.find(&value[..1]).map_or(value.len(), |at| at + 1));
    let from = if value.starts_with(['{', '[']) { value.len() } else { closing_quote.unwrap_or(0) };
    let mut commas = value[from..].match_indices(',').map(|(at, _)| from + at);
    let end = commas.find(|&comma| starts_with_key(&value[comma + 1..])).unwrap_or(value.len());
    value[..end].trim_end_matches(['}', ']', ' ']).len().max(from.min(end))
}

/// Whether `line` is indented under a secret key, as the lines of a private key are.
fn continues_secret(line: &str, above: &[&str]) -> bool {
    // A tab is not indentation, so such a line could belong to any of those above.
    let mut depth = if line[..indentation(line)].contains('\t') { usize::MAX } else { indentation(line) };
    for parent in above.iter().rev().filter(|parent| !parent.trim().is_empty()) {
        let content = parent.trim_start_matches([' ', '-']);
        let key_column = parent.len() - content.len();
        if key_column < depth {
            depth = key_column;
            let key = content.split_once(": ").map_or(content, |(key, _)| key);
            if content.contains(':') && is_secret_key(last_word(key.trim_end().trim_end_matches(':'))) {
                return true;
            }
        }
    }
    false
}
