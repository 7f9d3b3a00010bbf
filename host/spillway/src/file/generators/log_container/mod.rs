//! Change logs in a container of Azure Storage.

mod access;

use std::fmt::{self, Display, Formatter};
use std::io::{self, Read};
use std::sync::Arc;
use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use quick_xml::events::Event;
use spillway_config::Node;
use spillway_core::{Error, Result, text};
use spillway_data::changes::{LogStore, moved_name};
use spillway_data::sources::{Entries, Entry, Shelf};
use spillway_senders::web::Client;

use self::access::Access;
pub(super) use self::access::ContainerEntry;
use crate::file::{Loader, network};

const API_VERSION: &str = "2021-08-06";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
const PIECE_BYTES: u64 = 8 << 20;
/// The waits before a `GET` is made again.
const WAITS_MS: [u64; 4] = [100, 400, 1600, 6400];

pub(super) fn make(loader: &mut Loader, node: &Node) -> Option<Arc<dyn LogStore>> {
    let entry: ContainerEntry = node.bind(&mut loader.problems)?;
    let access = Arc::new(loader.accept(node, Access::new(&entry))?);
    let client = Arc::new(loader.accept(node, Client::new(&access.url, None, entry.ca_file.as_deref()))?);
    Some(Arc::new(Container { client, access, prefix: entry.prefix }))
}

#[derive(Clone)]
struct Container {
    client: Arc<Client>,
    access: Arc<Access>,
    prefix: String,
}

fn escape(text: &str) -> impl Display {
    utf8_percent_encode(text, ESCAPED)
}

impl Container {
    fn signed(&self, path: impl Display, permissions: &str) -> String {
        format!("{}{path}?{}", self.access.url, self.access.signature(permissions))
    }

    fn blob(&self, name: &str, permissions: &str) -> String {
        self.signed(format_args!("/{}", escape(name)), permissions)
    }

    fn call(&self, method: &'static str, url: String, headers: &[(&'static str, String)]) -> Result<Vec<u8>> {
        let mut waits = WAITS_MS.into_iter().filter(|_| method == "GET");
        loop {
            let (client, url) = (self.client.clone(), url.clone());
            let headers = [headers, &[("x-ms-version", API_VERSION.to_owned())]].concat();
            let answer =
                network::start(async move { client.call(method, &url, &headers, Default::default()).await });
            match (answer.wait(), waits.next()) {
                (Ok((200..300, body)), _) => return Ok(body),
                (Ok((500.., _)) | Err(_), Some(wait)) => std::thread::sleep(Duration::from_millis(wait)),
                (Err(error), None) => return Err(error),
                (Ok((status, body)), _) => {
                    // Only the code is shown, as the message may repeat the signature.
                    let code =
                        texts(&body, &["Code"]).ok().and_then(|mut found| found.pop()).unwrap_or_default().1;
                    return Err(Error::new(format_args!(
                        "the store answered {status} {}",
                        text::printable(&code, 80)
                    )));
                }
            }
        }
    }

    /// Adds a page of the listing, and gives the marker of the next.
    fn list_page(&self, marker: &str, entries: &mut Vec<Entry>) -> Result<String> {
        let mut url =
            format!("{}&restype=container&comp=list&prefix={}", self.signed("", "l"), escape(&self.prefix));
        if !marker.is_empty() {
            url += &format!("&marker={}", escape(marker));
        }
        let (page, mut next) = (self.call("GET", url, &[])?, String::new());
        for (element, text) in texts(&page, &["Name", "Etag", "Content-Length", "NextMarker"])? {
            match (element, entries.last_mut()) {
                ("Name", _) if text.starts_with(&self.prefix) => {
                    entries.push(Entry {
                        path: text,
                        relative_start: self.prefix.len(),
                        size: 0,
                        version: None,
                    });
                }
                ("Etag", Some(entry)) => entry.version = Some(format!("\"{}\"", text.trim_matches('"'))),
                ("Content-Length", Some(entry)) => entry.size = text.parse().map_err(Error::new)?,
                ("NextMarker", _) => next = text,
                _ => return Err(Error::new("the listing is not of the blobs that were asked for")),
            }
        }
        Ok(next)
    }
}

/// The text of each element that has one of these names, in order.
fn texts(xml: &[u8], names: &[&'static str]) -> Result<Vec<(&'static str, String)>> {
    let (mut reader, mut found) =
        (quick_xml::Reader::from_str(str::from_utf8(xml).map_err(Error::new)?), Vec::new());
    loop {
        match reader.read_event().map_err(Error::new)? {
            Event::Eof => return Ok(found),
            Event::Start(start) => {
                let Some(name) = names.iter().find(|name| start.name().0 == **name) else { continue };
                let raw = reader.read_text(start.name()).map_err(Error::new)?;
                found.push((*name, quick_xml::escape::unescape(&raw).map_err(Error::new)?.into_owned()));
            }
            _ => {}
        }
    }
}

fn version(entry: &Entry) -> String {
    entry.version.clone().unwrap_or_default()
}

impl Display for Container {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.access.url, self.prefix)
    }
}

impl Shelf for Container {
    fn list(&self) -> Result<Entries> {
        let (mut entries, mut marker) = (Vec::new(), String::new());
        loop {
            let next = self.list_page(&marker, &mut entries);
            marker = next.map_err(|error| error.within(format_args!("cannot list {self}")))?;
            if marker.is_empty() {
                return Ok(Box::new(entries.into_iter().map(Ok)));
            }
        }
    }

    fn open(&self, entry: &Entry) -> io::Result<Box<dyn Read + Send>> {
        let piece = io::Cursor::default();
        Ok(Box::new(Download { container: self.clone(), entry: entry.clone(), fetched: 0, piece }))
    }
}

impl LogStore for Container {
    fn remove(&self, entry: &Entry) -> io::Result<()> {
        let deleted = self.call("DELETE", self.blob(&entry.path, "d"), &[("if-match", version(entry))]);
        deleted.map(drop).map_err(io::Error::other)
    }

    fn move_to(&self, entry: &Entry, folder: &str) -> io::Result<()> {
        let headers = [
            ("x-ms-copy-source", self.blob(&entry.path, "r")),
            ("x-ms-source-if-match", version(entry)),
            ("x-ms-requires-sync", "true".into()),
            ("if-none-match", "*".into()),
            ("content-length", "0".into()),
        ];
        self.call("PUT", self.blob(&moved_name(entry, folder), "w"), &headers).map_err(io::Error::other)?;
        self.remove(entry)
    }
}

struct Download {
    container: Container,
    entry: Entry,
    fetched: u64,
    piece: io::Cursor<Vec<u8>>,
}

impl Read for Download {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.piece.position() == self.piece.get_ref().len() as u64 && self.fetched < self.entry.size {
            let (start, end) = (self.fetched, self.entry.size.min(self.fetched + PIECE_BYTES));
            let headers =
                [("range", format!("bytes={start}-{}", end - 1)), ("if-match", version(&self.entry))];
            let piece = self.container.call("GET", self.container.blob(&self.entry.path, "r"), &headers);
            let piece = piece.map_err(io::Error::other)?;
            if piece.len() as u64 != end - start {
                return Err(io::Error::other("the store did not give the range of bytes that was asked for"));
            }
            (self.piece, self.fetched) = (io::Cursor::new(piece), end);
        }
        self.piece.read(buffer)
    }
}
