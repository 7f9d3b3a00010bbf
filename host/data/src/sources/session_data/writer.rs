//! Writes a session's document as its items come.

use std::io::{self, Write};

use jiff::Timestamp;
use spillway_core::json;

use super::metadata;

/// One item that a publisher delivered.
pub struct StoredItem<'a> {
    /// When its outcome was known, unless the record leaves that out.
    pub time: Option<Timestamp>,
    /// Its body, after the serializer.
    pub body: Option<&'a [u8]>,
    /// Its metadata, by field.
    pub fields: &'a [(&'a str, &'a [u8])],
}

/// A publisher that did not succeed.
pub struct Failure {
    /// The publisher's name.
    pub name: String,
    /// Whether it has a `Chunk`.
    pub is_chunked: bool,
    /// What went wrong.
    pub message: String,
    /// What became of its items.
    pub description: String,
}

/// What a document says after its inputs.
pub struct SessionEnd {
    /// When the session started.
    pub started: Timestamp,
    /// When it ended.
    pub ended: Timestamp,
    /// Its publishers that did not succeed.
    pub failures: Vec<Failure>,
}

/// Writes one document: inputs, the items of each, and then the end.
pub struct SessionWriter<W> {
    out: W,
    is_indented: bool,
    depth: usize,
    /// Nothing has been written inside the innermost open bracket.
    is_empty: bool,
    scratch: Vec<u8>,
    /// Items settle in batches, so many in a row have one time.
    last_time: Option<(Timestamp, String)>,
}

impl<W: Write> SessionWriter<W> {
    /// Starts the document of the session `name`.
    pub fn new(out: W, name: &str, is_indented: bool) -> io::Result<Self> {
        let mut writer =
            Self { out, is_indented, depth: 1, is_empty: true, scratch: Vec::new(), last_time: None };
        writer.out.write_all(b"{")?;
        writer.text("Name", name)?;
        writer.open(Some("Inputs"), b"[")?;
        Ok(writer)
    }

    /// Starts a publisher's items.
    pub fn begin_input(&mut self, name: &str) -> io::Result<()> {
        self.open(None, b"{")?;
        self.text("Name", name)?;
        self.open(Some("Data"), b"[")
    }

    /// Adds an item to the input.
    pub fn item(&mut self, item: &StoredItem<'_>) -> io::Result<()> {
        self.open(None, b"{")?;
        item.time.iter().try_for_each(|time| self.time("Timestamp", *time))?;
        if let Some(body) = item.body {
            self.begin(Some("Body"))?;
            self.scratch.clear();
            json::write_base64(&mut self.scratch, body);
            self.out.write_all(&self.scratch)?;
        }
        self.open(Some("MetaData"), b"{")?;
        let mut open_group: Option<String> = None;
        metadata::for_each_stored(item.fields, |group, name, value| {
            if open_group.as_deref() != group {
                open_group.iter().try_for_each(|_| self.close(b"}"))?;
                group.iter().try_for_each(|group| self.open(Some(group), b"{"))?;
                open_group = group.map(str::to_owned);
            }
            self.begin(Some(name))?;
            self.out.write_all(value)
        })?;
        open_group.iter().try_for_each(|_| self.close(b"}"))?;
        self.close(b"}")?;
        self.close(b"}")
    }

    /// Ends the input, whose bodies are in the format that `serialization` names.
    pub fn end_input(&mut self, serialization: Option<&str>) -> io::Result<()> {
        self.close(b"]")?;
        serialization.iter().try_for_each(|name| self.text("SerializationType", name))?;
        self.close(b"}")
    }

    /// Ends the document, and flushes it.
    pub fn finish(mut self, end: &SessionEnd) -> io::Result<()> {
        self.close(b"]")?;
        self.open(Some("Outputs"), b"[")?;
        self.close(b"]")?;
        self.time("UtcStartTime", end.started)?;
        self.time("UtcEndTime", end.ended)?;
        self.open(Some("SessionFailures"), b"[")?;
        for failure in &end.failures {
            self.open(None, b"{")?;
            self.text("Name", &failure.name)?;
            self.text("ActionType", if failure.is_chunked { "ChunkPublisher" } else { "Publisher" })?;
            self.open(Some("Reason"), b"{")?;
            self.text("Message", &failure.message)?;
            self.text("Description", &failure.description)?;
            self.close(b"}")?;
            self.close(b"}")?;
        }
        self.close(b"]")?;
        self.close(b"}")?;
        self.out.flush()
    }

    /// Starts an element, or the member `name`.
    fn begin(&mut self, name: Option<&str>) -> io::Result<()> {
        if !std::mem::take(&mut self.is_empty) {
            self.out.write_all(b",")?;
        }
        self.break_line()?;
        let Some(name) = name else { return Ok(()) };
        serde_json::to_writer(&mut self.out, name)?;
        self.out.write_all(if self.is_indented { b": " } else { b":" })
    }

    fn break_line(&mut self) -> io::Result<()> {
        const BREAK: &[u8] = b"\n                ";
        self.out.write_all(&BREAK[..if self.is_indented { 1 + 2 * self.depth } else { 0 }])
    }

    fn open(&mut self, name: Option<&str>, bracket: &[u8]) -> io::Result<()> {
        self.begin(name)?;
        (self.depth, self.is_empty) = (self.depth + 1, true);
        self.out.write_all(bracket)
    }

    fn close(&mut self, bracket: &[u8]) -> io::Result<()> {
        self.depth -= 1;
        if !std::mem::take(&mut self.is_empty) {
            self.break_line()?;
        }
        self.out.write_all(bracket)
    }

    fn text(&mut self, name: &str, value: &str) -> io::Result<()> {
        self.begin(Some(name))?;
        Ok(serde_json::to_writer(&mut self.out, value)?)
    }

    /// .NET reads at most seven digits of a second.
    fn time(&mut self, name: &str, time: Timestamp) -> io::Result<()> {
        self.begin(Some(name))?;
        let text = match &self.last_time {
            Some((last, text)) if *last == time => text,
            _ => {
                let ticks = Timestamp::new(time.as_second(), time.subsec_nanosecond() / 100 * 100);
                &self.last_time.insert((time, format!("\"{}\"", ticks.map_err(io::Error::other)?))).1
            }
        };
        self.out.write_all(text.as_bytes())
    }
}
