use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::future::join;
use futures_util::stream::{self, FuturesOrdered};
use futures_util::{SinkExt, StreamExt, TryStreamExt};
use spillway_core::{Batch, Column};
use tokio_postgres::error::Severity;
use tokio_postgres::{Error, Statement as Prepared};

use super::catalog::Description;
use super::copy::CopyData;
use super::insert::{self, Inserter, Parameters, Untyped};
use super::server::{Client, explain};
use crate::sql::{Packed, Session, Statement, Trouble, pack};

/// The server starts on a message only when all of it has come.
const COPY_MESSAGE_BYTES: usize = 128 << 10;
const MAX_PREPARED: usize = 256;
const TRIALS_IN_FLIGHT: usize = 1024;

pub(super) enum Body {
    Copy(CopyData),
    Insert(Parameters),
}

/// The columns of an `INSERT`, and its number of rows.
type InsertShape = (Vec<usize>, usize);

pub(super) struct PostgresSession {
    client: Client,
    description: Arc<Description>,
    inserts: HashMap<InsertShape, Prepared>,
    copies: HashMap<String, Prepared>,
}

impl PostgresSession {
    pub fn new(client: Client, description: Arc<Description>) -> Self {
        Self { client, description, inserts: HashMap::new(), copies: HashMap::new() }
    }

    async fn run(&mut self, statements: Vec<Statement<Body>>) -> Result<u64, Error> {
        if self.inserts.len() + self.copies.len() > MAX_PREPARED {
            (self.inserts, self.copies) = Default::default();
        }
        // Without it, a `COPY` would report success before its commit, which can still fail.
        self.client.batch_execute("BEGIN").await?;
        let (mut taken, mut waiting) = (0, Vec::new());
        for Statement { columns, mut rows, body } in statements {
            match body {
                Body::Copy(data) if !columns.is_empty() => {
                    taken += self.insert(std::mem::take(&mut waiting)).await?;
                    taken += self.copy(&columns, data).await?;
                }
                Body::Copy(_) => waiting.push((self.prepare_insert((columns, 1)).await?, Column::absent(0))),
                Body::Insert(parameters) => {
                    let (values, mut start) = (parameters.values.finish(), 0);
                    while rows > 0 {
                        let count = insert::rows_at_once(rows, columns.len());
                        let end = start + count * columns.len();
                        waiting.push((
                            self.prepare_insert((columns.clone(), count)).await?,
                            values.slice(start..end),
                        ));
                        (rows, start) = (rows - count, end);
                    }
                }
            }
        }
        Ok(taken + self.insert(waiting).await?)
    }

    async fn check_table(&self) -> Result<(), Trouble> {
        self.description
            .is_current(&self.client)
            .await
            .map_err(trouble)?
            .then_some(())
            .ok_or(Trouble::Changed)
    }

    async fn copy(&mut self, columns: &[usize], data: CopyData) -> Result<u64, Error> {
        let sql = data.statement(&self.description.table, columns);
        if !self.copies.contains_key(&sql) {
            self.copies.insert(sql.clone(), self.client.prepare(&sql).await?);
        }
        let mut sink = pin!(self.client.copy_in(&self.copies[&sql]).await?);
        let mut bytes = Bytes::from(data.bytes);
        while !bytes.is_empty() {
            sink.feed(bytes.split_to(bytes.len().min(COPY_MESSAGE_BYTES))).await?;
        }
        sink.finish().await
    }

    async fn prepare_insert(&mut self, shape: InsertShape) -> Result<Prepared, Error> {
        if let Some(prepared) = self.inserts.get(&shape) {
            return Ok(prepared.clone());
        }
        let sql =
            insert::statement(&self.description.table, &shape.0, shape.1, |number| format!("${number}"));
        let prepared = self.client.prepare(&sql).await?;
        self.inserts.insert(shape, prepared.clone());
        Ok(prepared)
    }

    /// Sends them all before reading an answer. Answers are read in order, so the error is the first one.
    async fn insert(&self, inserts: Vec<(Prepared, Column)>) -> Result<u64, Error> {
        let mut answers = FuturesOrdered::new();
        for (prepared, values) in &inserts {
            let values: Vec<_> = values.iter().map(Untyped).collect();
            answers.push_back(self.client.execute_raw(prepared, values));
        }
        let mut taken = 0;
        while let Some(count) = answers.try_next().await? {
            taken += count;
        }
        Ok(taken)
    }
}

#[async_trait]
impl Session for PostgresSession {
    type Body = Body;

    async fn write(&mut self, statements: Vec<Statement<Body>>) -> Result<u64, Trouble> {
        let taken = self.run(statements).await.map_err(trouble)?;
        // The transaction has the table locked by now, so this holds until the commit.
        self.check_table().await.map(|()| taken)
    }

    /// `ON CONFLICT DO NOTHING` could not tell a duplicate from a row that a trigger dropped, and refuses a
    /// deferrable key. So each row is inserted and taken back, without waiting for the one before.
    async fn find_duplicates(&mut self, items: &Batch) -> Result<Vec<(u32, String)>, Trouble> {
        let Packed { statements, refusals } = pack(&Inserter(&self.description.table), items);
        let is_row = |&at: &u32| refusals.binary_search_by_key(&(at as usize), |refusal| refusal.0).is_err();
        let (mut positions, mut found) = ((0..items.len() as u32).filter(is_row), Vec::new());
        let begin = "BEGIN; SET CONSTRAINTS ALL IMMEDIATE; SAVEPOINT trial";
        self.client.batch_execute(begin).await.map_err(trouble)?;
        for Statement { columns, rows, body } in statements {
            let (width, values) = (columns.len(), body.values.finish());
            let insert = self.prepare_insert((columns, 1)).await.map_err(trouble)?;
            let trial = |row: usize| {
                let row = (row * width..(row + 1) * width).map(|at| Untyped(values.get(at)));
                let row: Vec<_> = row.collect();
                join(self.client.execute_raw(&insert, row), self.client.batch_execute("ROLLBACK TO trial"))
            };
            let mut trials = stream::iter(0..rows).map(trial).buffered(TRIALS_IN_FLIGHT);
            while let Some((inserted, taken_back)) = trials.next().await {
                taken_back.map_err(trouble)?;
                // Any other refusal comes again when the row is written.
                if let (Some(position), Err(Trouble::Duplicate(reason))) =
                    (positions.next(), inserted.map_err(trouble))
                {
                    found.push((position, reason));
                }
            }
        }
        Ok(found)
    }

    async fn commit(&mut self) -> Result<(), Trouble> {
        self.client.batch_execute("COMMIT").await.map_err(trouble)
    }

    async fn roll_back(&mut self) -> Result<(), Trouble> {
        self.client.batch_execute("ROLLBACK").await.map_err(trouble)?;
        // A `COPY` that fails before it reads any data is answered twice. The client is then out of step for
        // good, which this also finds out.
        self.check_table().await
    }

    async fn close(self) {
        self.client.close().await;
    }
}

fn trouble(error: Error) -> Trouble {
    let reason = explain(&error);
    let Some(error) = error.as_db_error().filter(|error| error.parsed_severity() == Some(Severity::Error))
    else {
        return Trouble::Lost(reason);
    };
    let code = error.code().code();
    match (&code[..2], code) {
        // A broken link to another server, an I/O error, an unknown outcome, a standby, a full disk.
        ("08" | "58", _) | (_, "40003" | "25006" | "53100") => Trouble::Lost(reason),
        // A deadlock or a conflict, a lack of memory, a lock that timed out, a cancelled statement.
        ("40" | "53", _) | (_, "55P03" | "57014") => Trouble::Passing(reason),
        // A unique key, or an exclusion constraint, which a stored row breaks against itself.
        (_, "23505" | "23P01") => Trouble::Duplicate(reason),
        _ => Trouble::Row(reason),
    }
}
