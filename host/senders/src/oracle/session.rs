use std::sync::Arc;

use async_trait::async_trait;
use oracledb::{Connection, Error, ToDbValue};

use super::columns::Kind;
use super::encode::{Bind, Sql, sql};
use super::server::{Cause, Client, Failure};
use crate::sql::{Session, Statement, Table, Trouble};

/// A deferred constraint failed, and the transaction was rolled back.
const ROLLED_BACK: Cause = Cause::Server(2091);
const UNIQUE_VIOLATED: Cause = Cause::Server(1);

pub(super) struct OracleSession {
    pub client: Client,
    pub table: Arc<Table<Kind>>,
}

#[async_trait]
impl Session for OracleSession {
    type Body = Vec<Bind>;

    async fn write(&mut self, statements: Vec<Statement<Vec<Bind>>>) -> Result<u64, Trouble> {
        let mut taken = 0;
        // A call for each, so that a connection that is given up runs no more of them.
        for statement in statements {
            let sql = sql(&self.table, &statement.columns);
            taken += self
                .client
                .call(move |connection| execute(connection, &sql, &statement))
                .await
                .map_err(trouble)?;
        }
        Ok(taken)
    }

    async fn commit(&mut self) -> Result<(), Trouble> {
        self.client.call(Connection::commit).await.map_err(|failure| match failure.cause {
            ROLLED_BACK if failure.reason.contains("ORA-00001") => Trouble::Duplicate(failure.reason),
            ROLLED_BACK => Trouble::Row(failure.reason),
            _ => Trouble::Lost(failure.reason),
        })
    }

    /// An array insert stops at a bad row, and leaves the rows before it in the transaction.
    async fn roll_back(&mut self) -> Result<(), Trouble> {
        self.client.call(Connection::rollback).await.map_err(trouble)
    }

    async fn close(self) {
        self.client.close().await;
    }
}

fn execute(connection: &Connection, sql: &Sql, statement: &Statement<Vec<Bind>>) -> Result<u64, Error> {
    if statement.columns.is_empty() {
        return Ok(connection.execute(&sql.text, &[])?.rows_affected());
    }
    let rows = statement.body.chunks(statement.columns.len());
    let values: Vec<_> = rows.flat_map(|row| sql.places.iter().map(|&place| row[place].value())).collect();
    let rows: Vec<&[&dyn ToDbValue]> = values.chunks(sql.places.len()).collect();
    let affected = connection.execute_batch(&sql.text, &rows[..])?.rows_affected();
    Ok(if sql.counts_every_row { affected } else { statement.rows as u64 })
}

fn trouble(Failure { reason, cause }: Failure) -> Trouble {
    match cause {
        // The table is gone, a quota or a tablespace is full, the database is a standby.
        Cause::Unavailable
        | Cause::Driver
        | Cause::Server(942 | 1536 | 1653 | 1654 | 1688 | 1691 | 16000) => Trouble::Lost(reason),
        // A busy resource, a deadlock, a cancelled call, a lack of memory or undo, a changed package, a conflict.
        Cause::Server(51 | 54 | 60 | 1013 | 4031 | 4068 | 8177 | 30006 | 30036) => Trouble::Passing(reason),
        UNIQUE_VIOLATED => Trouble::Duplicate(reason),
        Cause::Server(_) => Trouble::Row(reason),
    }
}
