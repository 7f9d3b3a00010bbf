//! Lines to pages of items.

use spillway_core::{BodyKind, Error, MAX_ITEM_BYTES, Result, json};

use super::lines::{Lines, Next};
use crate::dead_letters::{DeadLetterTrust, LetterReader};
use crate::sources::location::Input;
use crate::sources::page::{Fill, OwnedItem, PageBuilder};
use crate::sources::unpack::{BYTE_ORDER_MARK, not_text, unpacked, unreadable};

pub(super) struct JsonLinesReader {
    inputs: std::vec::IntoIter<Input>,
    current: Option<OpenInput>,
    letters: DeadLetterTrust,
}

struct OpenInput {
    name: String,
    is_stream: bool,
    lines: Lines,
    line_number: u64,
    has_content: bool,
    letters: LetterReader,
}

impl JsonLinesReader {
    pub fn new(inputs: Vec<Input>, letters: DeadLetterTrust) -> Self {
        Self { inputs: inputs.into_iter(), current: None, letters }
    }
}

impl Fill for JsonLinesReader {
    fn fill(&mut self, page: &mut PageBuilder) -> Result<bool> {
        while page.has_room() {
            let Some(input) = &mut self.current else {
                match self.inputs.as_slice().first() {
                    None => return Ok(true),
                    Some(next) if !page.is_empty() && next.is_stream() => break,
                    Some(_) => {
                        let open = |input| OpenInput::open(input, self.letters);
                        self.current = self.inputs.next().map(open).transpose()?;
                    }
                }
                continue;
            };
            let place = Place { name: &input.name, line: input.line_number + 1 };
            match input.lines.next() {
                Next::Line(line) => {
                    take_line(line, &place, &mut input.has_content, &input.letters, page)?;
                    input.line_number += 1;
                }
                Next::Starved if input.is_stream && !page.is_empty() => break,
                Next::Starved => input.lines.fill().map_err(|error| unreadable(&input.name, error))?,
                Next::TooLong => {
                    let limit = MAX_ITEM_BYTES >> 20;
                    return Err(Error::new(format_args!("{place}: the line is longer than {limit} MiB")));
                }
                Next::End => self.current = None,
            }
        }
        Ok(false)
    }
}

impl OpenInput {
    fn open(input: Input, trust: DeadLetterTrust) -> Result<Self> {
        let name = input.to_string();
        let content = input.open().and_then(unpacked).map_err(|error| unreadable(&name, error))?;
        let lines = Lines::new(content, MAX_ITEM_BYTES);
        let letters = LetterReader::new(&input, trust);
        Ok(Self { name, is_stream: input.is_stream(), lines, line_number: 0, has_content: false, letters })
    }
}

struct Place<'a> {
    name: &'a str,
    line: u64,
}

impl std::fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.name, self.line)
    }
}

#[inline]
fn take_line(
    line: &mut [u8],
    place: &Place<'_>,
    has_content: &mut bool,
    letters: &LetterReader,
    page: &mut PageBuilder,
) -> Result<()> {
    // Any line may have a mark, since files get joined end to end.
    let unmarked = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line).trim_ascii_start();
    let (start, len) = (line.len() - unmarked.len(), unmarked.trim_ascii_end().len());
    let text = &mut line[start..start + len];
    if text.is_empty() {
        return Ok(());
    }
    let is_first = !std::mem::replace(has_content, true);
    if let Err(error) = json::validate(text) {
        if is_first && let Some(cause) = other_format(text) {
            return Err(Error::new(format_args!("{} is not JSON Lines: {cause}", place.name)));
        }
        page.reject(error.within(place), Some(text));
        return Ok(());
    }
    // In valid JSON a carriage return can only be white space, and a body may not hold one.
    if memchr::memchr(b'\r', text).is_some() {
        text.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b' ');
    }
    if letters.claims(text) {
        match letters.read(text) {
            Ok(item) => page.push_item(item),
            Err(error) => page.reject(error.within(place), Some(text)),
        }
    } else if page.takes(Some(BodyKind::Json)) {
        page.push(Some((BodyKind::Json, text)));
    } else {
        page.push_item(OwnedItem { body: Some((BodyKind::Json, text.to_vec())), metadata: Vec::new() });
    }
    Ok(())
}

/// Why a file with this malformed first line is in another format altogether, if it is.
pub(crate) fn other_format(line: &[u8]) -> Option<&'static str> {
    let before_return = line.split(|&byte| byte == b'\r').next().unwrap_or(line);
    match line {
        [b'{' | b'['] | [b'{' | b'[', .., b'{' | b'['] | [b'[', .., b','] => Some(
            "it is JSON that spreads a value over several lines; \
             `jq -c .` puts each value on a line, and `jq -c '.[]'` each element of an array",
        ),
        _ if json::validate(before_return).is_ok() => {
            Some("its lines end in a carriage return alone; save it with LF or CRLF line ends")
        }
        _ => not_text(line),
    }
}
