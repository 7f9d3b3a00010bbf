//! `Csv`: an item is a row.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use spillway_core::{SettingError, json};

use super::codec::{Codec, Format, close, holds, write_key};
use super::fields::{Fields, Slots};
use super::misfit::{Fit, Misfit, document};
use super::tape::{Kind, Value};

/// Writes an object or a list as one row, quoted as RFC 4180 says.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase", default)]
pub struct CsvSettings {
    /// The fields to write, in order. The default is those of the first item.
    pub columns: Option<Vec<String>>,
    /// One character. The default is a comma.
    pub delimiter: Option<String>,
    /// Which items start with a row of the columns' names.
    pub header: CsvHeader,
    /// What follows each row. The default is `Lf` with a header, and otherwise nothing.
    pub line_ending: Option<LineEnding>,
    /// Leaves out a field that has no column, in place of rejecting the item.
    pub ignore_unknown_fields: bool,
    /// Puts `'` before text that a spreadsheet would run as a formula.
    pub escape_formulas: bool,
}

/// Which items start with a row of the columns' names.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum CsvHeader {
    /// No item.
    #[default]
    None,
    /// The first, for a file or a stream.
    Once,
    /// All of them, so that each stands alone.
    EachItem,
}

/// What follows a row.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
pub enum LineEnding {
    /// A line feed.
    Lf,
    /// A carriage return and a line feed.
    CrLf,
}

impl Format {
    /// CSV.
    pub fn csv(settings: CsvSettings) -> Result<Self, SettingError> {
        let delimiter = match settings.delimiter.as_deref().unwrap_or(",").as_bytes() {
            &[byte] if !matches!(byte, b'"' | b'\r' | b'\n') => byte,
            _ => {
                let error = SettingError::new(
                    "the delimiter must be one ASCII character, and not a quote or a line end",
                );
                return Err(error.help(r#"write a tab as "\t", in double quotes"#).under("Delimiter"));
            }
        };
        let columns = settings.columns.as_ref().map(|names| columns(names.iter().map(String::as_str)));
        let columns = columns.transpose().map_err(|misfit| SettingError::new(misfit).under("Columns"))?;
        let line_ending = match (settings.line_ending, settings.header) {
            (Some(LineEnding::CrLf), _) => "\r\n",
            (None, CsvHeader::None) => "",
            _ => "\n",
        };
        let is_stateless = columns.is_some() && settings.header != CsvHeader::Once;
        let (slots, header_is_due) = (Slots::default(), settings.header != CsvHeader::None);
        Ok(Self::of(
            "Csv",
            Csv { settings, delimiter, line_ending, columns, slots, header_is_due, is_stateless },
        ))
    }
}

fn columns<'a>(names: impl Iterator<Item = &'a str>) -> Fit<Fields> {
    let mut columns = Fields::default();
    for name in names {
        if columns.position(name).is_some() {
            return Err(Misfit::new("two columns have this name").under(name));
        }
        columns.push(name, []);
    }
    if columns.names().is_empty() { Err(Misfit::new("there are no columns")) } else { Ok(columns) }
}

#[derive(Clone)]
struct Csv {
    settings: CsvSettings,
    delimiter: u8,
    line_ending: &'static str,
    columns: Option<Fields>,
    slots: Slots,
    header_is_due: bool,
    is_stateless: bool,
}

impl Codec for Csv {
    fn encode(&mut self, item: Value, out: &mut Vec<u8>) -> Fit {
        match item.kind() {
            Kind::Object => {
                let columns = match &self.columns {
                    Some(columns) => columns,
                    None => self.columns.insert(columns(item.members().map(|(name, _)| name))?),
                };
                self.slots.clear();
                let frame = columns.assign(item, self.settings.ignore_unknown_fields, &mut self.slots)?;
                let width = columns.names().len();
                self.write_header(out)?;
                let cell = |position| self.slots.get(frame, position, item).map_or((Kind::Null, ""), cell);
                self.write_row((0..width).map(cell), out);
            }
            Kind::Array => {
                self.check_width(item.elements().count())?;
                self.write_header(out)?;
                self.write_row(item.elements().map(cell), out);
            }
            _ => return Err(item.is_not("an object or a list")),
        }
        self.header_is_due = self.settings.header == CsvHeader::EachItem;
        Ok(())
    }

    fn decode(&mut self, bytes: &[u8], out: &mut Vec<u8>) -> Fit {
        let mut rest = document(bytes)?;
        let mut cells = Vec::new();
        if self.header_is_due {
            self.header_is_due = self.settings.header == CsvHeader::EachItem;
            self.read_row(&mut rest, &mut cells)?;
            let known = self.columns.as_ref().map(Fields::names);
            if known.is_none_or(|known| !cells.iter().eq(known)) {
                if self.settings.columns.is_some() {
                    return Err(Misfit::new("the header differs from `Columns`"));
                }
                self.columns = Some(columns(cells.iter().map(|name| &**name))?);
            }
        }
        self.read_row(&mut rest, &mut cells)?;
        if !rest.trim_start_matches(['\r', '\n']).is_empty() {
            return Err(Misfit::new("the item has several rows; the `FromCSV` generator reads whole files"));
        }
        self.check_width(cells.len())?;
        let names = self.columns.as_ref().map(Fields::names);
        out.push(if names.is_some() { b'{' } else { b'[' });
        for (position, cell) in cells.iter().enumerate() {
            names.inspect(|names| write_key(out, &names[position]));
            json::write_string(out, cell);
            out.push(b',');
        }
        close(out, if names.is_some() { b'}' } else { b']' });
        Ok(())
    }

    fn is_stateless(&self) -> bool {
        self.is_stateless
    }
}

#[inline]
fn cell(value: Value<'_>) -> (Kind, &str) {
    (value.kind(), value.text())
}

impl Csv {
    fn check_width(&self, width: usize) -> Fit {
        match self.columns.as_ref().map(|columns| columns.names().len()) {
            Some(expected) if expected != width => {
                Err(Misfit::new(format_args!("the row has {width} values for {expected} columns")))
            }
            None if width == 0 => Err(Misfit::new("the row has no values")),
            _ => Ok(()),
        }
    }

    fn write_header(&self, out: &mut Vec<u8>) -> Fit {
        if self.header_is_due {
            let columns =
                self.columns.as_ref().ok_or_else(|| Misfit::new("a list's header needs `Columns`"))?;
            self.write_row(columns.names().iter().map(|name| (Kind::String, &**name)), out);
        }
        Ok(())
    }

    #[inline]
    fn write_row<'a>(&self, cells: impl Iterator<Item = (Kind, &'a str)>, out: &mut Vec<u8>) {
        let start = out.len();
        for (kind, text) in cells {
            if kind != Kind::Null {
                self.write_cell(kind, text, out);
            }
            out.push(self.delimiter);
        }
        out.pop();
        // Readers skip an empty line.
        if out.len() == start {
            out.extend_from_slice(br#""""#);
        }
        out.extend_from_slice(self.line_ending.as_bytes());
    }

    #[inline]
    fn write_cell(&self, kind: Kind, text: &str, out: &mut Vec<u8>) {
        let is_formula = self.settings.escape_formulas
            && kind == Kind::String
            && text.starts_with(['=', '+', '-', '@', '\t', '\r']);
        let is_special = |byte| (byte == self.delimiter) | (byte == b'"') | (byte == b'\n') | (byte == b'\r');
        // Quotes tell empty text from null, and a first character from a byte-order mark.
        if !(text.is_empty() || is_formula || holds(text, is_special) || text.starts_with('\u{feff}')) {
            return out.extend_from_slice(text.as_bytes());
        }
        out.push(b'"');
        out.extend(is_formula.then_some(b'\''));
        for piece in text.split('"') {
            out.extend_from_slice(piece.as_bytes());
            out.extend_from_slice(br#""""#);
        }
        out.pop();
    }

    /// Strict about quotes, since a lenient reader takes a row that was cut short for a whole one.
    fn read_row<'a>(&self, rest: &mut &'a str, cells: &mut Vec<Cow<'a, str>>) -> Fit {
        if rest.is_empty() {
            return Err(Misfit::new("a row is missing"));
        }
        cells.clear();
        loop {
            let (cell, after) = match rest.strip_prefix('"') {
                Some(quoted) => unquote(quoted).map_err(|misfit| misfit.at(cells.len()))?,
                None => {
                    let end = memchr::memchr3(self.delimiter, b'\n', b'\r', rest.as_bytes());
                    let (cell, after) = rest.split_at(end.unwrap_or(rest.len()));
                    (cell.into(), after)
                }
            };
            cells.push(cell);
            match after.as_bytes() {
                [first, ..] if *first == self.delimiter => *rest = &after[1..],
                [] | [b'\r' | b'\n', ..] => {
                    let after = after.strip_prefix('\r').unwrap_or(after);
                    *rest = after.strip_prefix('\n').unwrap_or(after);
                    return Ok(());
                }
                _ => return Err(Misfit::new("text follows the closing quote").at(cells.len() - 1)),
            }
        }
    }
}

/// The text up to the closing quote, and what follows that.
fn unquote(quoted: &str) -> Fit<(Cow<'_, str>, &str)> {
    let mut end = 0;
    loop {
        end += quoted[end..].find('"').ok_or_else(|| Misfit::new("a quote is never closed"))?;
        if !quoted[end + 1..].starts_with('"') {
            let (text, after) = (&quoted[..end], &quoted[end + 1..]);
            return Ok((
                if text.contains('"') { text.replace(r#""""#, "\"").into() } else { text.into() },
                after,
            ));
        }
        end += 2;
    }
}
