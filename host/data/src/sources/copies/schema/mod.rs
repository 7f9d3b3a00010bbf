//! Random instances of a JSON Schema.

mod compile;

use std::collections::HashSet;
use std::io::{self, Write};
use std::net::{Ipv4Addr, Ipv6Addr};
use std::ops::RangeInclusive;

use jiff::Timestamp;
use spillway_core::{Error, Result, random};

use super::check_size;
use crate::sources::json_text::member_starts;

/// How often an element is drawn again to be unlike the others.
const UNIQUE_TRIES: usize = 1000;
/// Dates fall between 1970 and 2037.
const LATEST_SECOND: u64 = 2_145_916_799;

pub(super) enum Schema {
    Fixed(String),
    OneOf(Vec<Schema>),
    /// `step` times a whole number in the range.
    Integer {
        factors: RangeInclusive<i64>,
        step: i64,
    },
    Number(RangeInclusive<f64>),
    Text {
        lengths: RangeInclusive<u64>,
    },
    Formatted(Format),
    Array {
        element: Box<Schema>,
        lengths: RangeInclusive<u64>,
        is_unique: bool,
    },
    /// How each member starts, and its value.
    Object(Vec<(Vec<u8>, Schema)>),
    /// It is drawn, so that a replacement changes no other field, and gives way to this one of the values.
    Replaced(Box<Schema>, usize),
}

#[derive(Clone, Copy)]
pub(super) enum Format {
    Uuid,
    /// A `strftime` pattern.
    Time(&'static str),
    Email,
    Hostname,
    Ipv4,
    Ipv6,
}

struct Dice {
    seed: u64,
    position: u64,
}

impl Dice {
    fn bits(&mut self) -> u64 {
        self.position += 1;
        random::draw(self.seed, self.position)
    }

    fn within(&mut self, range: &RangeInclusive<u64>) -> u64 {
        range.start() + random::up_to(self.bits(), range.end() - range.start())
    }

    /// As the inside of a JSON string.
    fn write_printable(&mut self, out: &mut Vec<u8>, len: usize) {
        let mut end = out.len();
        // A backslash lies ready before each character, which spares a branch that cannot be predicted.
        out.resize(end + 2 * len, b'\\');
        for _ in 0..len {
            let character = self.within(&(u64::from(b' ')..=u64::from(b'~'))) as u8;
            end += usize::from((character == b'"') | (character == b'\\'));
            out[end] = character;
            end += 1;
        }
        out.truncate(end);
    }

    fn write_word(&mut self, out: &mut Vec<u8>, ending: &[u8]) -> io::Result<()> {
        out.extend((0..self.within(&(3..=12))).map(|_| b'a' + self.within(&(0..=25)) as u8));
        out.write_all(ending)
    }
}

impl Schema {
    pub fn new(document: &str) -> Result<Self> {
        compile::compile(document)
    }

    /// Puts one of an instance's `values` at the end of `names`, if every instance has that place.
    pub fn mark(&mut self, names: &[&str], value: usize) -> bool {
        let Some((name, rest)) = names.split_first() else {
            *self = Self::Replaced(std::mem::replace(self, Self::Object(Vec::new())).into(), value);
            return true;
        };
        let (Self::Object(members), wanted) = (self, member_starts([*name])) else { return false };
        let member = members.iter_mut().rfind(|(start, _)| start[1..] == wanted[0][1..]);
        member.is_some_and(|(_, schema)| schema.mark(rest, value))
    }

    /// `item` must be empty.
    pub fn write_instance(&self, item: &mut Vec<u8>, seed: u64, values: &[Vec<u8>]) -> Result<()> {
        self.write(item, &mut Dice { seed, position: 0 }, values)
    }

    fn write(&self, out: &mut Vec<u8>, dice: &mut Dice, values: &[Vec<u8>]) -> Result<()> {
        match self {
            Self::Fixed(json) => out.extend_from_slice(json.as_bytes()),
            Self::OneOf(choices) => {
                choices[dice.within(&(0..=choices.len() as u64 - 1)) as usize].write(out, dice, values)?
            }
            Self::Integer { factors, step } => {
                let above = dice.within(&(0..=factors.end().abs_diff(*factors.start())));
                serde_json::to_writer(&mut *out, &(factors.start().wrapping_add_unsigned(above) * step))
                    .map_err(Error::new)?;
            }
            Self::Number(range) => {
                let share = (dice.bits() >> 11) as f64 / (1_u64 << 53) as f64;
                let number = range.start() * (1.0 - share) + range.end() * share;
                serde_json::to_writer(&mut *out, &number.clamp(*range.start(), *range.end()))
                    .map_err(Error::new)?;
            }
            Self::Text { lengths } => {
                out.push(b'"');
                let len = dice.within(lengths);
                dice.write_printable(out, len as usize);
                out.push(b'"');
            }
            Self::Formatted(format) => {
                out.push(b'"');
                format.write(out, dice).map_err(Error::new)?;
                out.push(b'"');
            }
            Self::Replaced(drawn, value) => {
                let start = out.len();
                drawn.write(out, dice, values)?;
                out.truncate(start);
                out.extend_from_slice(&values[*value]);
            }
            Self::Array { element, lengths, is_unique } => {
                let mut seen = is_unique.then(HashSet::new);
                out.push(b'[');
                for position in 0..dice.within(lengths) {
                    if !element.write_element(out, dice, position > 0, seen.as_mut())? {
                        if position < *lengths.start() {
                            return Err(Error::new("`uniqueItems` leaves too few values for `minItems`"));
                        }
                        break;
                    }
                }
                out.push(b']');
            }
            Self::Object(members) => {
                for (start, value) in members {
                    out.extend_from_slice(start);
                    value.write(out, dice, values)?;
                }
                out.write_all(if members.is_empty() { b"{}" } else { b"}" }).map_err(Error::new)?;
            }
        }
        check_size(out)
    }

    /// Returns whether it found a value that is not among `seen`.
    fn write_element(
        &self,
        out: &mut Vec<u8>,
        dice: &mut Dice,
        follows_another: bool,
        mut seen: Option<&mut HashSet<Vec<u8>>>,
    ) -> Result<bool> {
        let before = out.len();
        for _ in 0..UNIQUE_TRIES + 16 * seen.as_ref().map_or(0, |seen| seen.len()) {
            out.extend(follows_another.then_some(b','));
            let start = out.len();
            self.write(out, dice, &[])?;
            if seen.as_mut().is_none_or(|seen| seen.insert(out[start..].to_vec())) {
                return Ok(true);
            }
            out.truncate(before);
        }
        Ok(false)
    }
}

impl Format {
    fn write(self, out: &mut Vec<u8>, dice: &mut Dice) -> io::Result<()> {
        let wide = u128::from(dice.bits()) << 64 | u128::from(dice.bits());
        match self {
            Self::Uuid => {
                let id = uuid::Builder::from_random_bytes(wide.to_be_bytes()).into_uuid();
                out.write_all(id.hyphenated().encode_lower(&mut uuid::Uuid::encode_buffer()).as_bytes())
            }
            Self::Time(pattern) => {
                let second = dice.within(&(0..=LATEST_SECOND)).cast_signed();
                write!(out, "{}", Timestamp::from_second(second).unwrap_or_default().strftime(pattern))
            }
            Self::Email => dice.write_word(out, b"@example.com"),
            Self::Hostname => dice.write_word(out, b".example.com"),
            Self::Ipv4 => write!(out, "{}", Ipv4Addr::from_bits(wide as u32)),
            Self::Ipv6 => write!(out, "{}", Ipv6Addr::from_bits(wide)),
        }
    }
}
