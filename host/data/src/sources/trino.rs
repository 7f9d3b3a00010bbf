//! The `FromDataLake` generator: Trino's client protocol, over any HTTP client.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::value::RawValue;
use spillway_core::stage::{Reader, Repeats, Setup, Source};
use spillway_core::{BodyKind, Error, Result, Secret, SettingError, json, text};

use super::json_text::{member_starts, repeated, write_compact};
use super::page::{Fill, PageBuilder};

/// The waits before a request is made again.
const WAITS_MS: [u64; 7] = [100, 200, 400, 800, 1600, 3200, 6400];
/// Trino holds a request until it has news, but a gateway may not.
const IDLE_WAIT: Duration = Duration::from_millis(20);

/// Makes a JSON object from each row of a Trino query.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct TrinoSettings {
    /// The SQL.
    pub query: String,
    /// Who runs it.
    pub username: String,
    /// Their password.
    pub password: Option<Secret>,
    /// The coordinator. The default is `http://localhost:8080`.
    pub trino_server_uri: Option<Secret>,
    /// The catalog of tables that the query does not qualify. The default is `hive`.
    pub catalog: Option<String>,
    /// What resource groups know the query by. The default is `qaas`.
    pub client_tag: Option<String>,
    /// Columns to leave out of the items.
    #[serde(default)]
    pub columns_to_ignore: Vec<String>,
    /// A PEM file of authorities to trust besides the system's.
    pub ca_file: Option<PathBuf>,
}

/// An HTTP request to the coordinator.
pub struct Request<'a> {
    /// `POST`, `GET` or `DELETE`.
    pub method: &'static str,
    /// An absolute URL, of which only the path and query count, or a path below the coordinator's.
    pub url: &'a str,
    /// Headers besides the login.
    pub headers: &'a [(&'static str, String)],
    /// The body.
    pub body: &'a str,
}

/// What the coordinator said.
pub struct Answer {
    /// The HTTP status.
    pub status: u16,
    /// The whole body.
    pub body: Vec<u8>,
}

/// Carries requests to one coordinator, with the login.
pub trait Transport: Send + Sync {
    /// Sends `request` once, and waits for the answer.
    fn exchange(&self, request: &Request<'_>) -> Result<Answer>;

    /// The server's words, safe to print.
    fn quote(&self, words: &str) -> String;
}

/// A source that runs its query each time it is opened.
#[derive(Clone)]
pub struct Trino {
    transport: Arc<dyn Transport>,
    query: String,
    headers: Vec<(&'static str, String)>,
    ignored: Vec<String>,
}

impl Trino {
    /// Connects to nothing.
    pub fn new(settings: TrinoSettings, transport: impl Transport + 'static) -> Result<Self, SettingError> {
        // Trino takes one statement, and refuses the semicolon after it.
        let query = settings.query.trim().trim_end_matches(';').to_owned();
        if query.is_empty() {
            return Err(SettingError::new("the query is empty").under("Query"));
        }
        let mut headers = vec![("x-trino-source", "spillway".to_owned())];
        for (key, header, value) in [
            ("Username", "x-trino-user", settings.username),
            ("Catalog", "x-trino-catalog", settings.catalog.unwrap_or("hive".into())),
            ("ClientTag", "x-trino-client-tags", settings.client_tag.unwrap_or("qaas".into())),
        ] {
            if value.contains(char::is_control) {
                return Err(SettingError::new("a header cannot hold a line break").under(key));
            }
            headers.push((header, value));
        }
        Ok(Self { transport: Arc::new(transport), query, headers, ignored: settings.columns_to_ignore })
    }

    fn ask(&self, method: &'static str, url: &str, body: &str) -> Result<Vec<u8>> {
        let (request, mut waits) = (Request { method, url, headers: &self.headers, body }, WAITS_MS.iter());
        loop {
            let (error, may_pass) = match self.transport.exchange(&request) {
                Ok(Answer { status: 200, body }) => return Ok(body),
                Ok(Answer { status, body }) => {
                    let words = self.transport.quote(&String::from_utf8_lossy(&body));
                    let error = Error::new(format_args!("Trino answered HTTP {status}: {words}"));
                    (error, matches!(status, 429 | 502..=504))
                }
                // A page can be asked for again, but a statement without an answer may be running.
                Err(error) => (error, method == "GET"),
            };
            match waits.next().filter(|_| may_pass) {
                Some(&wait) => std::thread::sleep(Duration::from_millis(wait)),
                None => return Err(error),
            }
        }
    }
}

impl Source for Trino {
    fn repeats(&self) -> Result<Repeats> {
        let reason =
            "a query may give other rows, or another order, each time; run it again without `--resume`";
        Ok(Repeats::Never(reason.to_owned()))
    }

    fn open(&self, setup: &Setup) -> Result<Box<dyn Reader>> {
        setup.run.reach("a Trino server")?;
        let mut query =
            Query { source: self.clone(), next: None, columns: None, rows: Vec::new().into_iter() };
        query.take(&self.ask("POST", "v1/statement", &self.query)?)?;
        Ok(query.into_reader())
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Results {
    /// Tells a page of results from any other JSON.
    #[serde(rename = "id")]
    _id: String,
    next_uri: Option<String>,
    columns: Option<Vec<Column>>,
    data: Option<Vec<Box<RawValue>>>,
    error: Option<QueryError>,
}

#[derive(Deserialize)]
struct Column {
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct QueryError {
    message: Option<String>,
    error_name: String,
}

struct Query {
    source: Trino,
    next: Option<String>,
    /// How each column's member starts, unless it is ignored.
    columns: Option<Vec<Option<Vec<u8>>>>,
    rows: std::vec::IntoIter<Box<RawValue>>,
}

impl Query {
    fn take(&mut self, body: &[u8]) -> Result<()> {
        let results: Results = serde_json::from_slice(body)
            .map_err(|_| Error::new("the answer is not a page of Trino's results; check `TrinoServerUri`"))?;
        self.next = results.next_uri;
        if let Some(QueryError { message, error_name }) = results.error {
            let words =
                self.source.transport.quote(&format!("{error_name}: {}", message.unwrap_or_default()));
            return Err(Error::new(format_args!("the query failed: {words}")));
        }
        if let (None, Some(columns)) = (&self.columns, results.columns) {
            let is_kept = |column: &&Column| !self.source.ignored.contains(&column.name);
            let names = || columns.iter().filter(is_kept).map(|column| column.name.as_str());
            if let Some(name) = repeated(names()) {
                let name = text::printable(name, 80);
                return Err(Error::new(format_args!("two columns are named `{name}`; rename one with AS")));
            }
            let mut starts = member_starts(names()).into_iter();
            let start = |column| if is_kept(&column) { starts.next() } else { None };
            self.columns = Some(columns.iter().map(start).collect());
        }
        self.rows = results.data.unwrap_or_default().into_iter();
        Ok(())
    }

    fn write_row(&self, out: &mut Vec<u8>, row: &str) -> Result<()> {
        let (columns, values) = (self.columns.as_deref().unwrap_or_default(), json::elements(row)?);
        if columns.len() != values.len() {
            return Err(Error::new("Trino gave a row that does not match its columns"));
        }
        let start = out.len();
        for (column, value) in columns.iter().zip(values) {
            let Some(column) = column else { continue };
            out.extend_from_slice(column);
            write_compact(out, value);
        }
        out.extend_from_slice(if out.len() == start { b"{}" } else { b"}" });
        Ok(())
    }
}

impl Fill for Query {
    fn fill(&mut self, page: &mut PageBuilder) -> Result<bool> {
        while page.has_room() {
            if let Some(row) = self.rows.next() {
                page.push_with(BodyKind::Json, |out| self.write_row(out, row.get()));
                continue;
            }
            let Some(next) = &self.next else { return Ok(true) };
            if page.is_empty() {
                self.take(&self.source.ask("GET", next, "")?)?;
                if self.rows.len() > 0 || self.next.is_none() {
                    continue;
                }
                std::thread::sleep(IDLE_WAIT);
            }
            // An empty page lets a run that has been stopped leave a query that is still queued.
            break;
        }
        Ok(false)
    }
}

impl Drop for Query {
    fn drop(&mut self) {
        if let Some(url) = &self.next {
            // If this fails, Trino ends the query once nobody has asked about it for a while.
            let request = Request { method: "DELETE", url, headers: &self.source.headers, body: "" };
            let _ = self.source.transport.exchange(&request);
        }
    }
}
