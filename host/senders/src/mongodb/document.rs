//! JSON text to BSON in one pass, with no tree between them.
//!
//! The text is known to be JSON, so this looks only at the bytes that tell one value from another.

use std::borrow::Cow;

use bson::spec::ElementType;
use bson::{Bson, Decimal128, RawDocumentBuf};
use serde::de::IgnoredAny;
use spillway_core::{Error, Result, text};

pub(super) const MAX_DOCUMENT_BYTES: usize = 16 << 20;
const MAX_DEPTH: usize = 100;
/// Any decimal of this many digits survives a double.
const DOUBLE_DIGITS: usize = 15;
const OBJECT_ID_HEADER: &[u8] = b"\x07_id\0";

/// The names that a value in Extended JSON can start with.
const WRAPPERS: [&[u8]; 17] = [
    b"$binary",
    b"$code",
    b"$date",
    b"$dbPointer",
    b"$maxKey",
    b"$minKey",
    b"$numberDecimal",
    b"$numberDouble",
    b"$numberInt",
    b"$numberLong",
    b"$oid",
    b"$regularExpression",
    b"$scope",
    b"$symbol",
    b"$timestamp",
    b"$undefined",
    b"$uuid",
];

/// Appends the JSON `object` as a document. Returns whether it got `spare_id`, for want of an `_id` of its own.
pub(super) fn write(out: &mut Vec<u8>, object: &[u8], spare_id: Option<&[u8; 12]>) -> Result<bool> {
    let start = open(out);
    // The server would have to rewrite a document whose `_id` is not first.
    if let Some(id) = spare_id {
        out.extend_from_slice(OBJECT_ID_HEADER);
        out.extend_from_slice(id);
    }
    let members_start = out.len();
    let has_id = Converter { rest: object, out }.members(1)?;
    if has_id {
        out.drain(start + size_of::<i32>()..members_start);
    }
    close(out, start);
    match out.len() - start {
        ..=MAX_DOCUMENT_BYTES => Ok(spare_id.is_some() && !has_id),
        bytes => {
            Err(Error::new(format_args!("the item takes {bytes} bytes as BSON; MongoDB's limit is 16 MiB")))
        }
    }
}

/// Starts a document or an array, and returns where.
#[inline]
pub(super) fn open(out: &mut Vec<u8>) -> usize {
    out.extend_from_slice(&[0; size_of::<i32>()]);
    out.len() - size_of::<i32>()
}

/// Ends the document or array that began at `start`.
#[inline]
pub(super) fn close(out: &mut Vec<u8>, start: usize) {
    out.push(0);
    let length = (out.len() - start) as i32;
    out[start..start + size_of::<i32>()].copy_from_slice(&length.to_le_bytes());
}

/// Appends an element's type and name.
#[inline]
pub(super) fn header(out: &mut Vec<u8>, kind: ElementType, name: &[u8]) {
    out.push(kind as u8);
    out.extend_from_slice(name);
    out.push(0);
}

struct Converter<'a, 'o> {
    rest: &'a [u8],
    out: &'o mut Vec<u8>,
}

impl<'a> Converter<'a, '_> {
    /// The first byte of the next name or value, or the closing bracket.
    #[inline]
    fn peek(&mut self) -> Result<u8> {
        while let [first, rest @ ..] = self.rest {
            match first {
                b',' | b':' | ..=b' ' => self.rest = rest,
                _ => return Ok(*first),
            }
        }
        Err(malformed())
    }

    #[inline]
    fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..count).ok_or_else(malformed)
    }

    /// Converts from an opening brace to its partner. Returns whether a member is named `_id`.
    fn members(&mut self, depth: usize) -> Result<bool> {
        self.take(1)?;
        let mut has_id = false;
        while self.peek()? != b'}' {
            let name = self.string()?;
            // Only an escape can spell NUL.
            if matches!(&name, Cow::Owned(name) if name.contains(&0)) {
                return Err(Error::new("a member's name holds a NUL character, which BSON cannot store"));
            }
            has_id |= *name == *b"_id";
            self.element(&name, depth)?;
        }
        self.take(1).map(|_| has_id)
    }

    fn elements(&mut self, depth: usize) -> Result<()> {
        self.take(1)?;
        let (mut position, mut digits) = (0_u32, itoa::Buffer::new());
        while self.peek()? != b']' {
            self.element(digits.format(position).as_bytes(), depth)?;
            position += 1;
        }
        self.take(1).map(drop)
    }

    #[inline]
    fn element(&mut self, name: &[u8], depth: usize) -> Result<()> {
        let type_at = self.out.len();
        header(self.out, ElementType::Null, name);
        let kind = match self.peek()? {
            b'"' => {
                let text = self.string()?;
                self.out.extend_from_slice(&(text.len() as i32 + 1).to_le_bytes());
                self.out.extend_from_slice(&text);
                self.out.push(0);
                ElementType::String
            }
            bracket @ (b'{' | b'[') => self.nested(bracket, name, depth + 1)?,
            first @ (b't' | b'f') => {
                self.take(if first == b't' { "true".len() } else { "false".len() })?;
                self.out.push((first == b't').into());
                ElementType::Boolean
            }
            b'n' => self.take("null".len()).map(|_| ElementType::Null)?,
            _ => self.number().map_err(|error| in_member(error, name))?,
        };
        self.out[type_at] = kind as u8;
        Ok(())
    }

    #[inline(never)]
    fn nested(&mut self, bracket: u8, name: &[u8], depth: usize) -> Result<ElementType> {
        if bracket == b'{' && self.is_wrapper() {
            return self.wrapper().map_err(|error| in_member(error, name));
        }
        if depth > MAX_DEPTH {
            return Err(Error::new(format_args!("the item is nested more than {MAX_DEPTH} deep")));
        }
        let start = open(self.out);
        let kind = match bracket {
            b'{' => self.members(depth).map(|_| ElementType::EmbeddedDocument),
            _ => self.elements(depth).map(|()| ElementType::Array),
        };
        close(self.out, start);
        kind
    }

    /// The content of the string that starts here. It is copied only if it holds an escape.
    #[inline]
    fn string(&mut self) -> Result<Cow<'a, [u8]>> {
        let end = 1 + memchr::memchr2(b'"', b'\\', &self.rest[1..]).ok_or_else(malformed)?;
        if self.rest[end] == b'"' {
            return Ok(self.take(end + 1)?[1..end].into());
        }
        let text =
            self.parse::<String>().map_err(|_| Error::new("a string holds half of a surrogate pair"))?;
        Ok(text.into_bytes().into())
    }

    fn parse<T: serde::Deserialize<'a>>(&mut self) -> Result<T> {
        let mut values = serde_json::Deserializer::from_slice(self.rest).into_iter();
        let value = values.next().and_then(Result::ok).ok_or_else(malformed)?;
        self.take(values.byte_offset()).map(|_| value)
    }

    fn number(&mut self) -> Result<ElementType> {
        let is_part = |byte: &&u8| matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E');
        let text = self.take(self.rest.iter().take_while(is_part).count())?;
        let is_whole = !text.iter().any(|byte| matches!(byte, b'.' | b'e' | b'E'));
        let text = str::from_utf8(text).map_err(|_| malformed())?;
        if is_whole {
            let number: i64 = text.parse().map_err(|_| {
                Error::new(r#"the whole number does not fit in 64 bits; write {"$numberDecimal": "..."}"#)
            })?;
            return Ok(match i32::try_from(number) {
                Ok(small) => self.put(ElementType::Int32, small.to_le_bytes()),
                Err(_) => self.put(ElementType::Int64, number.to_le_bytes()),
            });
        }
        let double: f64 = text.parse().map_err(|_| malformed())?;
        if (text.len() <= DOUBLE_DIGITS + 1 && double.is_normal()) || keeps_digits(text, double) {
            return Ok(self.put(ElementType::Double, double.to_le_bytes()));
        }
        let decimal: Decimal128 = text.parse().map_err(|_| {
            Error::new("no BSON type holds the number exactly: a decimal has 34 digits at most")
        })?;
        Ok(self.put(ElementType::Decimal128, decimal.bytes()))
    }

    #[inline]
    fn put<const N: usize>(&mut self, kind: ElementType, bytes: [u8; N]) -> ElementType {
        self.out.extend_from_slice(&bytes);
        kind
    }

    fn is_wrapper(&self) -> bool {
        let Some(name @ [b'$', ..]) = self.rest[1..].trim_ascii_start().strip_prefix(b"\"") else {
            return false;
        };
        WRAPPERS.iter().any(|wrapper| name.strip_prefix(*wrapper).is_some_and(|rest| rest.starts_with(b"\"")))
    }

    /// A value such as `{"$date": ...}`. These are small, so the library reads them.
    fn wrapper(&mut self) -> Result<ElementType> {
        const NAMELESS_HEADER_BYTES: usize = size_of::<i32>() + 2;
        let start = self.rest;
        self.parse::<IgnoredAny>()?;
        let value = serde_json::from_slice::<serde_json::Value>(&start[..start.len() - self.rest.len()]).ok();
        let value = value.and_then(|value| Bson::try_from(value).ok());
        let encoded = value.and_then(|value| {
            let kind = value.element_type();
            RawDocumentBuf::try_from(&bson::doc! { "": value }).ok().map(|holder| (kind, holder.into_bytes()))
        });
        let (kind, holder) = encoded.ok_or_else(|| {
            let help = match start[1..].trim_ascii_start().starts_with(b"\"$date\"") {
                true => "; `$date` stands alone and takes a whole time with a zone, as a template's time(day) gives",
                false => "",
            };
            Error::new(format_args!("the value is not valid Extended JSON{help}"))
        })?;
        self.out.extend_from_slice(&holder[NAMELESS_HEADER_BYTES..holder.len() - 1]);
        Ok(kind)
    }
}

/// Whether `double`, printed to as many digits as `text` has, gives those digits back.
fn keeps_digits(text: &str, double: f64) -> bool {
    let significant = |text: &str| {
        let digits: String =
            text.chars().take_while(|c| !"eE".contains(*c)).filter(char::is_ascii_digit).collect();
        digits.trim_matches('0').to_owned()
    };
    if double == 0.0 {
        return text.bytes().take_while(|byte| !b"eE".contains(byte)).all(|byte| b"-0.".contains(&byte));
    }
    let digits = significant(text);
    digits == significant(&format!("{double:e}"))
        || (digits.len() <= 17 && digits == significant(&format!("{double:.*e}", digits.len() - 1)))
}

#[cold]
fn in_member(error: Error, name: &[u8]) -> Error {
    error.within(format_args!("`{}`", text::printable(&String::from_utf8_lossy(name), 80)))
}

#[cold]
fn malformed() -> Error {
    Error::new("the item is not JSON")
}
