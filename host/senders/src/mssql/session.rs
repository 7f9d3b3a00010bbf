use std::sync::Arc;

use async_trait::async_trait;
use spillway_core::sender::ConnectError;
use tiberius::ToSql;
use tiberius::error::Error;

use super::columns::Kind;
use super::encode::{Rows, batch};
use super::server::{Client, connect_error, explain, is_unavailable};
use crate::sql::{Session, Statement, Table, Trouble};

/// Any error undoes the whole transaction, and a value that does not fit is an error.
const STRICT: &str =
    "SET XACT_ABORT ON; SET ANSI_WARNINGS ON; SET ARITHABORT ON; SET IMPLICIT_TRANSACTIONS OFF";
/// An error of this severity ends the connection.
const FATAL: u8 = 20;

pub(super) struct MsSqlSession {
    client: Client,
    table: Arc<Table<Kind>>,
}

impl MsSqlSession {
    pub async fn start(client: Client, table: Arc<Table<Kind>>) -> Result<Self, ConnectError> {
        let mut session = Self { client, table };
        session.run(STRICT).await.map_err(connect_error)?;
        Ok(session)
    }

    async fn run(&mut self, sql: &str) -> Result<(), Error> {
        self.client.simple_query(sql).await?.into_results().await.map(drop)
    }

    async fn insert(&mut self, statement: &Statement<Rows>) -> Result<u64, Error> {
        let parameters: Vec<_> = statement.body.parameters.iter().map(|value| value as &dyn ToSql).collect();
        let results =
            self.client.query(batch(&self.table, statement), &parameters).await?.into_results().await?;
        // A trigger's own results come before the count.
        let count = results.last().and_then(|rows| rows.first()).map(|row| row.try_get::<i32, _>(0));
        let count = count.transpose()?.flatten().and_then(|count| count.try_into().ok());
        count.ok_or_else(|| Error::Protocol("the server did not count the rows".into()))
    }
}

#[async_trait]
impl Session for MsSqlSession {
    type Body = Rows;

    async fn write(&mut self, statements: Vec<Statement<Rows>>) -> Result<u64, Trouble> {
        self.run("BEGIN TRANSACTION").await.map_err(trouble)?;
        let mut taken = 0;
        for statement in &statements {
            taken += self.insert(statement).await.map_err(trouble)?;
        }
        Ok(taken)
    }

    /// No constraint waits for the commit, so an error there is not about a row and may not mean a rollback.
    async fn commit(&mut self) -> Result<(), Trouble> {
        self.run("COMMIT TRANSACTION").await.map_err(|error| match trouble(error) {
            Trouble::Row(reason) | Trouble::Duplicate(reason) => Trouble::Lost(reason),
            other => other,
        })
    }

    async fn roll_back(&mut self) -> Result<(), Trouble> {
        self.run("IF @@TRANCOUNT > 0 ROLLBACK TRANSACTION").await.map_err(trouble)
    }

    async fn close(self) {
        let _ = self.client.close().await;
    }
}

fn trouble(error: Error) -> Trouble {
    let reason = explain(&error);
    let Error::Server(error) = error else { return Trouble::Lost(reason) };
    match error.code() {
        code if error.class() >= FATAL || is_unavailable(code) => Trouble::Lost(reason),
        // The table is gone or shut to this user, a file or the log is full, the database is read-only.
        208 | 229 | 1105 | 3906 | 9002 => Trouble::Lost(reason),
        // A lack of memory or locks, a deadlock, a lock that timed out, a conflict between snapshots.
        701 | 1204 | 1205 | 1222 | 3960 | 8645 | 8651 | 41301 | 41302 | 41305 | 41325 => {
            Trouble::Passing(reason)
        }
        // A unique index, a primary key or a unique constraint.
        2601 | 2627 => Trouble::Duplicate(reason),
        _ => Trouble::Row(reason),
    }
}
