//! Streams the rows of a query as JSON objects.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::time::Duration;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use sha2::{Digest, Sha256};
use spillway_core::stage::{Page, Reader, Repeats, Setup, Source, Want};
use spillway_core::{Batch, BodyKind, ColumnBuilder, Error, MAX_ITEM_BYTES, Result, Secret, SettingError};

const CHUNK_ROWS: usize = 4096;
const CHUNK_BYTES: usize = 256 << 10;
/// How long a read waits before it returns an empty page, so that the run can be stopped.
const PATIENCE: Duration = Duration::from_millis(100);

/// Reads the rows of a query.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct QuerySettings {
    /// The kind of server.
    pub database: Product,
    /// The server and the login, as for that database's table sender.
    pub connection_string: Secret,
    /// One `SELECT`.
    pub query: String,
    /// A column that rises whenever a row is added or changed. A run then reads on from the last one.
    pub watermark: Option<String>,
    /// How long the server may take to give the next rows. The default is 300.
    pub command_timeout_seconds: Option<u32>,
    /// A PEM file of authorities to trust besides the system's.
    pub ca_file: Option<PathBuf>,
}

/// A kind of database server.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
pub enum Product {
    /// PostgreSQL.
    #[cfg(feature = "postgres")]
    PostgreSql,
    /// SQL Server.
    #[cfg(feature = "mssql")]
    MsSql,
    /// Oracle.
    #[cfg(feature = "oracle")]
    Oracle,
}

/// One reading of a query.
#[derive(Clone)]
pub(crate) struct Select {
    /// It ends in a line feed, so that a comment ends before whatever follows.
    pub query: String,
    /// The rows come in the order of this column, and none is below `start`.
    pub watermark: Option<String>,
    pub start: Option<String>,
    pub timeout: Duration,
}

#[async_trait]
pub(crate) trait Database: Send + Sync {
    fn name(&self) -> &str;

    /// Gives `rows` back once it has had every row.
    async fn read(&self, select: Select, rows: Rows) -> Result<Rows>;
}

/// A source of a query's rows.
#[derive(Clone)]
pub struct Query {
    database: Arc<dyn Database>,
    select: Select,
}

impl Query {
    /// It connects only when it is opened.
    pub fn new(settings: QuerySettings) -> Result<Self, SettingError> {
        let (login, ca_file) = (&settings.connection_string, settings.ca_file.as_deref());
        let database: Arc<dyn Database> = match settings.database {
            #[cfg(feature = "postgres")]
            Product::PostgreSql => Arc::new(crate::postgres::Server::new(login, ca_file)?),
            #[cfg(feature = "mssql")]
            Product::MsSql => Arc::new(crate::mssql::Server::new(login, ca_file)?),
            #[cfg(feature = "oracle")]
            Product::Oracle if ca_file.is_some() => {
                return Err(
                    SettingError::new("Oracle takes its authorities from `Wallet_Location`").under("CaFile")
                );
            }
            #[cfg(feature = "oracle")]
            Product::Oracle => Arc::new(crate::oracle::Server::new(login)?),
        };
        let query = settings.query.trim().trim_end_matches(';');
        if query.is_empty() {
            return Err(SettingError::new("the query is empty").under("Query"));
        }
        let timeout = Duration::from_secs(settings.command_timeout_seconds.unwrap_or(300).into());
        if timeout.is_zero() {
            return Err(SettingError::new("it has to be at least 1").under("CommandTimeoutSeconds"));
        }
        let select =
            Select { query: format!("{query}\n"), watermark: settings.watermark, start: None, timeout };
        Ok(Self { database, select })
    }

    /// The server, and a digest of the query, whose text may hold a secret. Its layout does not count.
    pub fn origin(&self) -> String {
        let digest = Sha256::digest(self.select.query.split_whitespace().collect::<Vec<_>>().join(" "));
        let digits: String = digest[..6].iter().map(|byte| format!("{byte:02x}")).collect();
        format!("query {digits} at {}", self.database.name())
    }

    /// A reader of the rows whose watermark is at least `start`, or of all rows.
    pub fn open_from(&self, setup: &Setup, start: Option<&str>) -> Result<Box<dyn Reader>> {
        let name = self.database.name().to_owned();
        setup.run.reach(&name)?;
        let (database, (sender, chunks)) = (self.database.clone(), mpsc::sync_channel(2));
        let select = Select { start: start.map(str::to_owned), ..self.select.clone() };
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Error::new)?;
        // On a thread of its own the query may simply block while its rows are not wanted.
        let run = move || {
            let rows = Rows { chunk: ColumnBuilder::default(), sender: sender.clone() };
            let last = runtime.block_on(database.read(select, rows)).map(|rows| page(rows.chunk, true));
            let _ = sender.send(last);
        };
        std::thread::Builder::new().name("query".into()).spawn(run).map_err(Error::new)?;
        let (rest, timeout) = (page(ColumnBuilder::default(), false), self.select.timeout);
        Ok(Box::new(QueryReader { name, chunks, rest, timeout, waited: Duration::ZERO }))
    }
}

impl Source for Query {
    fn open(&self, setup: &Setup) -> Result<Box<dyn Reader>> {
        self.open_from(setup, None)
    }

    fn repeats(&self) -> Result<Repeats> {
        let why = "a query may give other rows, or another order, each time. Give it a `Watermark`, or read it \
                   with `Changes`: a new run then sends what is still to send. To divide it, give each run its \
                   own `WHERE`";
        Ok(Repeats::Never(why.to_owned()))
    }
}

fn page(rows: ColumnBuilder, done: bool) -> Page {
    Page { batch: Batch::new(BodyKind::Json, rows.finish()), rejections: Vec::new(), done }
}

/// Takes a query's rows.
pub(crate) struct Rows {
    chunk: ColumnBuilder,
    sender: SyncSender<Result<Page>>,
}

impl Rows {
    /// Adds the JSON object that `write` appends. It blocks while the reader is behind.
    pub fn push(&mut self, write: impl FnOnce(&mut Vec<u8>) -> Result<()>) -> Result<()> {
        let before = self.chunk.bytes();
        self.chunk.push_with(write)?;
        if self.chunk.bytes() - before > MAX_ITEM_BYTES {
            return Err(Error::new(format_args!("a row is larger than {} MiB", MAX_ITEM_BYTES >> 20)));
        }
        if self.chunk.len() >= CHUNK_ROWS || self.chunk.bytes() >= CHUNK_BYTES {
            let full = page(std::mem::take(&mut self.chunk), false);
            self.sender.send(Ok(full)).map_err(|_| Error::new("the rows are no longer wanted"))?;
        }
        Ok(())
    }
}

struct QueryReader {
    name: String,
    chunks: Receiver<Result<Page>>,
    rest: Page,
    timeout: Duration,
    waited: Duration,
}

impl QueryReader {
    fn receive(&mut self) -> Result<()> {
        match self.chunks.recv_timeout(PATIENCE) {
            Ok(chunk) => (self.rest, self.waited) = (chunk?, Duration::ZERO),
            Err(RecvTimeoutError::Disconnected) => {
                return Err(Error::new("the query ended without its last rows"));
            }
            Err(RecvTimeoutError::Timeout) if self.waited < self.timeout => self.waited += PATIENCE,
            Err(RecvTimeoutError::Timeout) => {
                let seconds = self.timeout.as_secs();
                return Err(Error::new(format_args!(
                    "no rows came within `CommandTimeoutSeconds` of {seconds}"
                )));
            }
        }
        Ok(())
    }
}

impl Reader for QueryReader {
    fn read(&mut self, want: Want) -> Result<Page> {
        if self.rest.batch.is_empty() && !self.rest.done {
            self.receive().map_err(|error| error.within(&self.name))?;
        }
        let Page { batch, done, .. } = &mut self.rest;
        let count = batch
            .len()
            .min(want.count as usize)
            .min(batch.bodies().count_within(want.max_bytes as usize) + 1);
        let taken = batch.slice(0..count);
        *batch = batch.slice(count..batch.len());
        Ok(Page { batch: taken, rejections: Vec::new(), done: *done && batch.is_empty() })
    }
}
