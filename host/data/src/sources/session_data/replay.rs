//! The `FromSessionDataDataSources` generator.
//!
//! A document may name a list after its items, so it is read once to find the lists, and again for each.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use spillway_core::stage::{DataSource, Reader, Repeats, Serializer, Setup, Source};
use spillway_core::{Batch, BodyKind, Column, Error, Result, json, text};

use super::metadata;
use super::scanner::Scanner;
use crate::serializers::{Format, MessagePackSettings};
use crate::sources::cursor::{Cursor, SOME};
use crate::sources::json_text::base64_of;
use crate::sources::page::{Fill, OwnedItem, PageBuilder};
use crate::sources::unpack::Stream;
use crate::sources::{Entry, Files};

/// What to replay of one stored session.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct ReplayedSession {
    /// The session's name.
    session_name: String,
    /// Its lists of items, in the order to replay them.
    communication_data_list: Vec<ReplayedList>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct ReplayedList {
    /// The name of the publisher, consumer or other action.
    name: String,
    /// Whether to replay what it sent or what it received.
    r#type: Direction,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
enum Direction {
    /// What it sent.
    Input,
    /// What it received.
    Output,
}

/// An input that holds stored sessions.
#[derive(Clone)]
pub enum Documents {
    /// Files or objects, which are read in pieces and so may be of any size.
    Files(Files),
    /// Any other source, each of whose items is a document.
    Items(DataSource),
}

/// A source of the items of stored sessions.
pub struct Replay {
    sessions: Vec<ReplayedSession>,
    inputs: Vec<Documents>,
}

#[derive(Clone)]
enum Document {
    File(Files, Entry),
    /// Its place, and its bytes.
    Item(String, Arc<[u8]>),
}

/// A stored list of items.
#[derive(Clone)]
struct List {
    document: Document,
    direction: Direction,
    name: String,
    /// The format of its bodies, if they can be read back into JSON.
    format: Option<Format>,
    /// Where its `Data` starts.
    offset: Option<u64>,
}

impl Replay {
    /// The documents are read each time the source is opened.
    pub fn new(sessions: Vec<ReplayedSession>, inputs: Vec<Documents>) -> Self {
        Self { sessions, inputs }
    }

    /// The lists of each stored session, though only for the wanted ones. The first copy of a name wins.
    fn find_sessions(&self, setup: &Setup) -> Result<BTreeMap<String, Vec<List>>> {
        let mut found = BTreeMap::new();
        let mut add = |document: Document| -> Result<()> {
            let (name, lists) = document.index().map_err(|error| document.blame(error))?;
            let is_wanted = self.sessions.iter().any(|wanted| wanted.session_name == name);
            found.entry(name).or_insert(if is_wanted { lists } else { Vec::new() });
            Ok(())
        };
        for input in &self.inputs {
            match input {
                Documents::Files(files) => {
                    files.shelf().reach(&setup.run)?;
                    let count = usize::try_from(files.quota().left()).unwrap_or(usize::MAX);
                    files
                        .list()?
                        .take(count)
                        .try_for_each(|entry| add(Document::File(files.clone(), entry?)))?;
                }
                Documents::Items(source) => {
                    let mut cursor = Cursor::new(source, setup);
                    while let (index, Some(entry)) = (cursor.index(), cursor.peek(SOME)?) {
                        let bytes = entry.accepted_body()?.map_or(&[][..], |(_, bytes)| bytes);
                        add(Document::Item(format!("item {index} of `{}`", source.name()), bytes.into()))?;
                        cursor.advance();
                    }
                }
            }
        }
        Ok(found)
    }
}

impl Source for Replay {
    fn open(&self, setup: &Setup) -> Result<Box<dyn Reader>> {
        let (found, mut chosen) = (self.find_sessions(setup)?, Vec::new());
        let missing = |what: String, name: &str, known: Vec<&str>| {
            Error::new(format_args!("{what} `{name}`; {}", text::printable(&text::suggest(name, known), 400)))
        };
        for ReplayedSession { session_name, communication_data_list } in &self.sessions {
            let names = || found.keys().map(String::as_str).collect();
            let lists = found.get(session_name);
            let lists =
                lists.ok_or_else(|| missing("no stored session is named".into(), session_name, names()))?;
            for ReplayedList { name, r#type } in communication_data_list {
                let of_type = || lists.iter().filter(|list| list.direction == *r#type);
                let list = of_type().find(|list| list.name == *name).ok_or_else(|| {
                    let what = format!("the stored session `{session_name}` has no {type:?} named");
                    missing(what, name, of_type().map(|list| list.name.as_str()).collect())
                })?;
                let decoder = list.format.as_ref().map(|format| format.deserializer.create(setup));
                chosen.push((list.clone(), decoder.transpose()?));
            }
        }
        Ok(Replaying { lists: chosen.into_iter(), current: None, buffer: Vec::new() }.into_reader())
    }

    fn repeats(&self) -> Result<Repeats> {
        self.inputs.iter().try_fold(Repeats::ALWAYS, |all, input| match input {
            Documents::Files(files) => Ok(all.and(files.repeats(files.quota().left())?)),
            Documents::Items(source) => all.and_inputs([source]),
        })
    }

    fn reads_file(&self, path: &Path) -> bool {
        self.inputs.iter().any(|input| match input {
            Documents::Files(files) => files.shelf.covers(path),
            Documents::Items(source) => source.source().reads_file(path),
        })
    }
}

impl Document {
    fn scanner(&self, offset: u64) -> Result<Scanner> {
        let input: Stream = match self {
            Self::File(files, entry) => files.shelf.open(entry).map_err(Error::new)?,
            Self::Item(_, bytes) => Box::new(std::io::Cursor::new(bytes.clone())),
        };
        Scanner::new(input, offset)
    }

    fn blame(&self, error: Error) -> Error {
        match self {
            Self::File(_, Entry { path: place, .. }) | Self::Item(place, _) => error.within(place),
        }
    }

    /// The session's name and lists.
    fn index(&self) -> Result<(String, Vec<List>)> {
        let (mut scanner, mut name, mut lists) = (self.scanner(0)?, None, Vec::new());
        scanner.enter(b'{')?;
        while let Some(key) = scanner.next_name()? {
            match (&*key, scanner.peek()?) {
                ("Name", _) => name = Some(scanner.text()?),
                ("Inputs" | "Outputs", Some(b'[')) => {
                    let direction = if key == "Inputs" { Direction::Input } else { Direction::Output };
                    scanner.enter(b'[')?;
                    while scanner.has_more(b']')? {
                        lists.push(self.index_list(&mut scanner, direction)?);
                    }
                }
                _ => scanner.skip()?,
            }
        }
        if scanner.peek()?.is_some() {
            return Err(Error::new("it is not SessionData: text follows the end of the document"));
        }
        Ok((name.ok_or_else(|| Error::new("it is not SessionData: it has no `Name`"))?, lists))
    }

    fn index_list(&self, scanner: &mut Scanner, direction: Direction) -> Result<List> {
        let mut list =
            List { document: self.clone(), direction, name: String::new(), format: None, offset: None };
        scanner.enter(b'{')?;
        while let Some(key) = scanner.next_name()? {
            match (&*key, scanner.peek()?) {
                ("Name", _) => list.name = scanner.text()?,
                ("SerializationType", _) => list.format = format(&scanner.text()?),
                ("Data", Some(b'[')) => {
                    list.offset = Some(scanner.offset);
                    scanner.skip()?;
                }
                _ => scanner.skip()?,
            }
        }
        Ok(list)
    }
}

fn format(serialization: &str) -> Option<Format> {
    match serialization {
        "Json" => Some(Format::json()),
        "Yaml" => Some(Format::yaml()),
        "MessagePack" => Some(Format::message_pack(MessagePackSettings::default())),
        _ => None,
    }
}

type Decoder = Option<Box<dyn Serializer>>;

struct Replaying {
    lists: std::vec::IntoIter<(List, Decoder)>,
    current: Option<(List, Decoder, Scanner)>,
    buffer: Vec<u8>,
}

impl Fill for Replaying {
    fn fill(&mut self, page: &mut PageBuilder) -> Result<bool> {
        while page.has_room() {
            let Some((list, decoder, scanner)) = &mut self.current else {
                let Some((list, decoder)) = self.lists.next() else { return Ok(true) };
                let Some(offset) = list.offset else { continue };
                let mut scanner =
                    list.document.scanner(offset).map_err(|error| list.document.blame(error))?;
                scanner.enter(b'[').map_err(|error| list.document.blame(error))?;
                self.current = Some((list, decoder, scanner));
                continue;
            };
            let blame = |error| list.document.blame(error);
            if !scanner.has_more(b']').map_err(blame)? {
                self.current = None;
                continue;
            }
            let stored = scanner.json(&mut self.buffer).map_err(blame)?;
            match read_item(stored, decoder) {
                Ok(item) => page.push_item(item),
                Err(error) => {
                    let place = format_args!("the item that ends at byte {}", scanner.offset);
                    page.reject(blame(error.within(place)), Some(stored.as_bytes()));
                }
            }
        }
        Ok(false)
    }
}

fn read_item(stored: &str, decoder: &mut Decoder) -> Result<OwnedItem> {
    let (mut body, mut fields, mut stray) = (None, None, None);
    json::for_each_member(stored, |name, value| match name {
        _ if value == "null" => {}
        "Body" => body = Some(value),
        "MetaData" => fields = Some(value),
        _ => {
            stray = stray.or(["Body", "MetaData"].into_iter().find(|known| known.eq_ignore_ascii_case(name)))
        }
    })?;
    if let Some(name) = stray {
        return Err(Error::new(format_args!("its `{name}` is in another letter case")));
    }
    let body = match (body.map(|body| base64_of(body, "Body")).transpose()?, decoder) {
        (Some(bytes), Some(decoder)) => {
            let decoded = decoder.serialize(&Batch::new(BodyKind::Bytes, Column::repeat(&bytes, 1)))?;
            decoded.rejections.iter().try_for_each(|rejection| Err(Error::new(&rejection.reason)))?;
            Some((BodyKind::Json, decoded.bodies.data().to_vec()))
        }
        (bytes, _) => bytes.map(|bytes| (BodyKind::Bytes, bytes)),
    };
    Ok(OwnedItem { body, metadata: fields.map_or(Ok(Vec::new()), metadata::read)? })
}
