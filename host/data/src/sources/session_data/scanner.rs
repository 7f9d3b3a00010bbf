//! Walks a JSON document that may be far larger than memory.

use std::io::{BufRead, BufReader, Read};

use spillway_core::{Error, MAX_ITEM_BYTES, Result, json};

use crate::sources::json_text::Strings;
use crate::sources::unpack::{BYTE_ORDER_MARK, READ_BYTES, Stream, not_text, unpacked};

/// The largest item in base64, and its metadata.
const MAX_VALUE_BYTES: usize = MAX_ITEM_BYTES / 2 * 3;

pub(super) struct Scanner {
    input: BufReader<Stream>,
    /// How many bytes have been passed.
    pub offset: u64,
    /// The last thing passed was an opening bracket.
    is_at_start: bool,
}

impl Scanner {
    /// Starts `offset` bytes into the document.
    pub fn new(input: Stream, offset: u64) -> Result<Self> {
        let mut input = unpacked(input).map_err(Error::new)?;
        let mut start = Vec::new();
        input.by_ref().take(8).read_to_end(&mut start).map_err(Error::new)?;
        if let Some(cause) = not_text(&start) {
            return Err(Error::new(cause));
        }
        let start = start.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&start).to_vec();
        let mut input: Stream = Box::new(std::io::Cursor::new(start).chain(input));
        std::io::copy(&mut input.by_ref().take(offset), &mut std::io::sink()).map_err(Error::new)?;
        Ok(Self { input: BufReader::with_capacity(READ_BYTES, input), offset, is_at_start: false })
    }

    fn consume(&mut self, count: usize) {
        self.input.consume(count);
        self.offset += count as u64;
    }

    fn expected(&self, what: impl std::fmt::Display) -> Error {
        Error::new(format_args!("it is not SessionData: expected {what} at byte {}", self.offset + 1))
    }

    /// The next byte that is not white space.
    pub fn peek(&mut self) -> Result<Option<u8>> {
        loop {
            let buffer = self.input.fill_buf().map_err(Error::new)?;
            let (blanks, next) =
                (buffer.len() - buffer.trim_ascii_start().len(), buffer.trim_ascii_start().first().copied());
            self.consume(blanks);
            if next.is_some() || blanks == 0 {
                return Ok(next);
            }
        }
    }

    fn pass(&mut self, byte: u8) -> Result<()> {
        if self.peek()? != Some(byte) {
            return Err(self.expected(format_args!("`{}`", char::from(byte))));
        }
        self.consume(1);
        Ok(())
    }

    /// Goes into an object or an array.
    pub fn enter(&mut self, bracket: u8) -> Result<()> {
        self.is_at_start = true;
        self.pass(bracket)
    }

    /// Whether a value follows. If not, it passes the `closing` bracket.
    pub fn has_more(&mut self, closing: u8) -> Result<bool> {
        let is_at_start = std::mem::take(&mut self.is_at_start);
        if self.peek()? == Some(closing) {
            self.consume(1);
            return Ok(false);
        }
        if !is_at_start {
            self.pass(b',')?;
        }
        Ok(true)
    }

    /// The name of the object's next member, whose value follows.
    pub fn next_name(&mut self) -> Result<Option<String>> {
        if !self.has_more(b'}')? {
            return Ok(None);
        }
        let name = self.text()?;
        self.pass(b':')?;
        Ok(Some(name))
    }

    /// Passes a value, and gives the text that it stands for.
    pub fn text(&mut self) -> Result<String> {
        Ok(json::text_of(self.json(&mut Vec::new())?)?.into_owned())
    }

    /// Passes a value, and gives its JSON.
    pub fn json<'b>(&mut self, buffer: &'b mut Vec<u8>) -> Result<&'b str> {
        buffer.clear();
        self.value(Some(buffer))?;
        str::from_utf8(buffer).map_err(|_| self.expected("UTF-8"))
    }

    /// Passes a value of any size, checking only that its brackets and quotes close.
    pub fn skip(&mut self) -> Result<()> {
        self.value(None)
    }

    fn value(&mut self, mut kept: Option<&mut Vec<u8>>) -> Result<()> {
        self.peek()?;
        let (mut strings, mut depth) = (Strings::default(), 0_u64);
        loop {
            let buffer = self.input.fill_buf().map_err(Error::new)?;
            if buffer.is_empty() {
                return Err(self.expected("more"));
            }
            let end = strings.find_outside(buffer, |byte| match byte {
                b'[' | b'{' => {
                    depth += 1;
                    false
                }
                b']' | b'}' if depth > 0 => {
                    depth -= 1;
                    false
                }
                _ => depth == 0 && (matches!(byte, b',' | b':' | b']' | b'}') || byte.is_ascii_whitespace()),
            });
            let len = end.unwrap_or(buffer.len());
            if let Some(kept) = &mut kept {
                if kept.len() + len > MAX_VALUE_BYTES {
                    return Err(Error::new(format_args!(
                        "an item is larger than {} MiB",
                        MAX_ITEM_BYTES >> 20
                    )));
                }
                kept.extend_from_slice(&buffer[..len]);
            }
            self.consume(len);
            if end.is_some() {
                return Ok(());
            }
        }
    }
}
