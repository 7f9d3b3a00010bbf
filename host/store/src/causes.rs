//! Groups errors that differ only in numbers, IDs and quoted values.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use spillway_core::summary::ErrorGroup;
use spillway_core::{Outcome, text};

pub(crate) const NEVER_SETTLED: &str = "the record ends before the outcome of this delivery";
/// The cause of the group that takes an outcome's errors once there are too many groups.
pub(crate) const REST: &str = "other causes";
pub(crate) const MAX_GROUPS: usize = 20;
const MAX_CAUSE_CHARS: usize = 200;
const MAX_EXAMPLE_CHARS: usize = 500;
/// No more of an error is looked at.
const MAX_READ_BYTES: usize = 2048;

/// The error groups of one route, in the order that they were first met.
#[derive(Default)]
pub(crate) struct Causes {
    known: Vec<(Outcome, String)>,
    /// Failures come in floods of the same words.
    last: Option<(Outcome, Arc<str>, usize)>,
    cause: String,
}

impl Causes {
    pub fn of<'a>(groups: impl Iterator<Item = &'a ErrorGroup>) -> Self {
        Self { known: groups.map(|group| (group.outcome, group.cause.clone())).collect(), ..Self::default() }
    }

    /// The position of the group for `error`, and the group itself if it is new.
    pub fn find(&mut self, outcome: Outcome, error: &Arc<str>) -> (usize, Option<ErrorGroup>) {
        if let Some((last_outcome, last, position)) = &self.last
            && (*last_outcome, last) == (outcome, error)
        {
            return (*position, None);
        }
        blank(error, &mut self.cause);
        let position_of =
            |cause: &str| self.known.iter().position(|known| known.0 == outcome && known.1 == cause);
        let is_full = self.known.len() >= MAX_GROUPS;
        let found = position_of(&self.cause).or_else(|| position_of(REST).filter(|_| is_full));
        let new = found.is_none().then(|| {
            let cause = if is_full { REST } else { &self.cause }.to_owned();
            self.known.push((outcome, cause.clone()));
            ErrorGroup { outcome, cause, example: text::printable(error, MAX_EXAMPLE_CHARS), count: 0 }
        });
        let position = found.unwrap_or(self.known.len() - 1);
        self.last = Some((outcome, error.clone(), position));
        (position, new)
    }
}

/// Adds up equal groups, and gives the most common first. The rarest of too many become one for each outcome.
pub(crate) fn rank<'a>(groups: impl IntoIterator<Item = &'a ErrorGroup>) -> Vec<ErrorGroup> {
    let mut ranked = add_up(groups.into_iter().filter(|group| group.count > 0).cloned());
    let named = ranked.iter_mut().filter(|group| group.cause != REST && group.cause != NEVER_SETTLED);
    named.skip(MAX_GROUPS).for_each(|group| group.cause = REST.to_owned());
    add_up(ranked.into_iter())
}

fn add_up(groups: impl Iterator<Item = ErrorGroup>) -> Vec<ErrorGroup> {
    let (mut sums, mut positions) = (Vec::<ErrorGroup>::new(), HashMap::new());
    for group in groups {
        let position = *positions.entry((group.outcome, group.cause.clone())).or_insert(sums.len());
        match sums.get_mut(position) {
            Some(sum) => sum.count = sum.count.saturating_add(group.count),
            None => sums.push(group),
        }
    }
    sums.sort_by_key(|group| (group.cause == REST, Reverse(group.count)));
    sums
}

/// Sets `cause` to `error` with `#` for each number or ID, and `…` for each quoted value.
fn blank(error: &str, cause: &mut String) {
    cause.clear();
    let mut rest = &error[..error.floor_char_boundary(MAX_READ_BYTES)];
    while let Some(first) = rest.chars().next()
        && cause.len() <= 4 * MAX_CAUSE_CHARS
    {
        let used = if first.is_ascii_alphanumeric() {
            let len = rest.bytes().position(|byte| !byte.is_ascii_alphanumeric() && byte != b'-');
            let word = &rest[..len.unwrap_or(rest.len())];
            push_word(word, cause);
            word.len()
        } else if let Some((closer, len)) = quoted(rest, cause) {
            cause.extend([first, '…', closer]);
            len
        } else {
            cause.push(first);
            first.len_utf8()
        };
        rest = &rest[used..];
    }
    if cause.len() > MAX_CAUSE_CHARS || !cause.chars().all(|character| matches!(character, ' '..='~' | '…'))
    {
        *cause = text::printable(cause, MAX_CAUSE_CHARS);
    }
}

/// The closing mark and the length of the quoted value that `text` starts with. `before` leads up to it.
fn quoted(text: &str, before: &str) -> Option<(char, usize)> {
    let closer = match text.as_bytes()[0] {
        // Not the apostrophe of "can't", but the N'text' of SQL Server.
        b'\'' if before.ends_with(|last: char| last.is_alphanumeric() && last != 'N') => return None,
        quote @ (b'"' | b'\'' | b'`') => quote,
        // PostgreSQL says "Key (id)=(value)".
        b'(' if before.ends_with('=') => b')',
        _ => return None,
    };
    let mut is_escaped = false;
    let end = text.bytes().skip(1).position(|byte| {
        let closes = byte == closer && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        closes
    });
    // A value that is never closed was cut short.
    Some((closer.into(), end.map_or(text.len(), |end| end + 2)))
}

fn push_word(word: &str, cause: &mut String) {
    let digits = word.strip_prefix("0x").unwrap_or(word);
    let is_hex = digits.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    let has_digit = word.bytes().any(|byte| byte.is_ascii_digit());
    let is_id = match has_digit {
        true => {
            is_hex
                || word.split('-').any(|part| part.len() >= 12 && part.contains(|c: char| c.is_ascii_digit()))
        }
        false => is_hex && word.len() >= 8,
    };
    if !is_id && !has_digit {
        return cause.push_str(word);
    }
    for character in if is_id { "0" } else { word }.chars() {
        if !character.is_ascii_digit() {
            cause.push(character);
        } else if cause.ends_with("#.") {
            // A fraction or an address is one number.
            cause.pop();
        } else if !cause.ends_with('#') {
            cause.push('#');
        }
    }
}
