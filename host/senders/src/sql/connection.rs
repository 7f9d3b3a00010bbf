//! One transaction for each request. Only a commit without an answer leaves rows in doubt.

use std::sync::Arc;

use async_trait::async_trait;
use spillway_core::Batch;
use spillway_core::sender::{Answer, Connection, Fate, Report, Request};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;

use super::rows::report;
use super::{Packed, Statement};
use crate::toolkit::parts::{self, Positions};

const CHANGED: &str = "the table's columns have changed";
const SKIPPED: &str = "the server skipped the row, as a trigger, a rule or an index can make it";

/// Why a step of a transaction failed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Trouble {
    /// The server refused it, and some row may be the cause.
    Row(String),
    /// The same, because the table has a row with that row's key.
    Duplicate(String),
    /// The server refused it, and may take the same rows later.
    Passing(String),
    /// The connection is of no more use. If the step was a commit, it may have taken effect.
    Lost(String),
    /// The table is no longer as it was described, so no row is to blame. The next connection describes it anew.
    Changed,
}

/// A login on a database server. Dropping it must commit nothing.
#[async_trait]
pub trait Session: Send + 'static {
    /// The values of a statement.
    type Body: Send + 'static;

    /// Begins a transaction and runs `statements` in it. Returns how many rows the server took.
    async fn write(&mut self, statements: Vec<Statement<Self::Body>>) -> Result<u64, Trouble>;

    /// Begins a transaction, and tries each item by itself without keeping it. For each that the server refuses
    /// as a duplicate, gives its position and the reason. A session that has no quick way to do so finds none.
    async fn find_duplicates(&mut self, _items: &Batch) -> Result<Vec<(u32, String)>, Trouble> {
        Ok(Vec::new())
    }

    /// Commits the transaction.
    async fn commit(&mut self) -> Result<(), Trouble>;

    /// Ends the transaction, if there still is one, without its rows.
    async fn roll_back(&mut self) -> Result<(), Trouble>;

    /// Logs out.
    async fn close(self);
}

/// Packs a request on a thread of its own while the server works on the one before it.
pub struct TableConnection<B> {
    pack: Arc<Pack<B>>,
    jobs: mpsc::UnboundedSender<Job<B>>,
    worker: Worker,
}

type Pack<B> = dyn Fn(&Batch) -> Packed<B> + Send + Sync;

struct Job<B> {
    items: usize,
    packed: Packed<B>,
    /// The items, if the table may hold them already.
    repeated: Option<Batch>,
    reply: oneshot::Sender<Report>,
}

/// Stops when it is dropped, so nothing is committed after the engine has given the connection up.
struct Worker(JoinHandle<()>);

impl Drop for Worker {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl<B: Send + 'static> TableConnection<B> {
    /// Sends to `session` what `pack` makes of each request.
    pub fn open(
        session: impl Session<Body = B>,
        pack: impl Fn(&Batch) -> Packed<B> + Send + Sync + 'static,
    ) -> Box<dyn Connection> {
        // The profile's `pipeline` bounds the queue.
        let (jobs, queue) = mpsc::unbounded_channel();
        let pack: Arc<Pack<B>> = Arc::new(pack);
        let writer = Writer { session, pack: pack.clone(), lost: None };
        Box::new(Self { pack, jobs, worker: Worker(tokio::spawn(writer.work(queue))) })
    }
}

#[async_trait]
impl<B: Send + 'static> Connection for TableConnection<B> {
    async fn send(&mut self, request: Request) -> Answer {
        let (items, pack) = (request.batch.len(), self.pack.clone());
        let repeated = request.is_repeat.then(|| request.batch.clone());
        let packed = match tokio::task::spawn_blocking(move || pack(&request.batch)).await {
            Ok(packed) => packed,
            Err(error) => return Answer::Now(Report::all(items, Fate::Suspect(error.to_string().into()))),
        };
        let (reply, answer) = oneshot::channel();
        if self.jobs.send(Job { items, packed, repeated, reply }).is_err() {
            return Answer::Now(Report::all(items, Fate::NotSent("the database client has stopped".into())));
        }
        Answer::Later(Box::pin(async move {
            answer.await.unwrap_or_else(|_| {
                let reason: Arc<str> = "the database client stopped before the answer".into();
                Report::all(items, Fate::NoAnswer(reason.clone())).lose_connection(reason)
            })
        }))
    }

    async fn close(self: Box<Self>) -> spillway_core::Result<()> {
        let Self { jobs, mut worker, .. } = *self;
        drop(jobs);
        // Every request is answered, so nothing depends on the server hearing this.
        let _ = tokio::time::timeout(std::time::Duration::from_secs(1), &mut worker.0).await;
        Ok(())
    }
}

struct Writer<S: Session> {
    session: S,
    pack: Arc<Pack<S::Body>>,
    lost: Option<Arc<str>>,
}

impl<S: Session> Writer<S> {
    async fn work(mut self, mut queue: mpsc::UnboundedReceiver<Job<S::Body>>) {
        while let Some(Job { items, packed, repeated, reply }) = queue.recv().await {
            let (fate, has_duplicate) = self.transact(packed.statements).await;
            let sifted = match repeated.filter(|_| has_duplicate && self.lost.is_none()) {
                Some(batch) => self.sift(&batch).await,
                None => None,
            };
            let mut report = sifted.unwrap_or_else(|| report(items, packed.refusals, &fate));
            report.connection_lost = self.lost.clone();
            let _ = reply.send(report);
        }
        if self.lost.is_none() {
            self.session.close().await;
        }
    }

    /// The fate that all the rows of `statements` share, and whether it hides a duplicate among them.
    async fn transact(&mut self, statements: Vec<Statement<S::Body>>) -> (Fate, bool) {
        let rows: usize = statements.iter().map(|statement| statement.rows).sum();
        if let Some(reason) = &self.lost {
            return (Fate::NotSent(reason.clone()), false);
        } else if rows == 0 {
            return (Fate::Confirmed, false);
        }
        let trouble = match self.session.write(statements).await {
            Ok(taken) if taken < rows as u64 => Trouble::Row(SKIPPED.into()),
            Ok(_) => match self.session.commit().await {
                Ok(()) => return (Fate::Confirmed, false),
                Err(Trouble::Lost(reason)) => return (Fate::NoAnswer(self.lose(reason)), false),
                Err(trouble) => trouble,
            },
            Err(trouble) => trouble,
        };
        let has_duplicate = rows > 1 && matches!(trouble, Trouble::Duplicate(_));
        (self.give_up(trouble, rows).await, has_duplicate)
    }

    /// Sets the duplicates aside and writes the other rows. After a crash every row may be a duplicate, and
    /// halving would take two transactions for each.
    async fn sift(&mut self, batch: &Batch) -> Option<Report> {
        let found = match self.session.find_duplicates(batch).await {
            Ok(found) => found,
            Err(trouble) => return Some(Report::all(batch.len(), self.give_up(trouble, batch.len()).await)),
        };
        self.roll_back().await;
        if found.is_empty() {
            return None;
        }
        let (mut duplicates, mut refusals) = (Positions::new(), Report::default());
        for (position, reason) in found {
            duplicates.push(position);
            refusals.push(1, Fate::Duplicate(reason.into()));
        }
        let others: Positions =
            (0..batch.len() as u32).filter(|at| duplicates.binary_search(at).is_err()).collect();
        let packed = (self.pack)(&batch.gather(&others));
        let written = report(others.len(), packed.refusals, &self.transact(packed.statements).await.0);
        Some(parts::merge(&[(duplicates, refusals), (others, written)]))
    }

    /// Ends a transaction of `rows` rows that met with `trouble`, and gives their fate.
    async fn give_up(&mut self, trouble: Trouble, rows: usize) -> Fate {
        let fate = match trouble {
            Trouble::Lost(reason) => return Fate::NotSent(self.lose(reason)),
            Trouble::Changed => return Fate::NotSent(self.lose(CHANGED)),
            Trouble::Passing(reason) => Fate::Busy(reason.into(), None),
            Trouble::Row(reason) | Trouble::Duplicate(reason) if rows > 1 => Fate::Suspect(reason.into()),
            Trouble::Row(reason) => Fate::Refused(reason.into()),
            Trouble::Duplicate(reason) => Fate::Duplicate(reason.into()),
        };
        self.roll_back().await.unwrap_or(fate)
    }

    /// Gives the rows another fate if it turns out that none of them is to blame.
    async fn roll_back(&mut self) -> Option<Fate> {
        use Trouble::{Changed, Duplicate, Lost, Passing, Row};
        match self.session.roll_back().await.err()? {
            Changed => Some(Fate::NotSent(self.lose(CHANGED))),
            Row(reason) | Duplicate(reason) | Passing(reason) | Lost(reason) => {
                self.lose(reason);
                None
            }
        }
    }

    fn lose(&mut self, reason: impl Into<Arc<str>>) -> Arc<str> {
        self.lost.insert(reason.into()).clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Script {
        write: Result<u64, Trouble>,
        commit: Result<(), Trouble>,
        steps: String,
    }

    #[async_trait]
    impl Session for Script {
        type Body = ();

        async fn write(&mut self, _: Vec<Statement<()>>) -> Result<u64, Trouble> {
            self.write.clone()
        }

        async fn commit(&mut self) -> Result<(), Trouble> {
            self.steps.push_str("commit ");
            self.commit.clone()
        }

        async fn roll_back(&mut self) -> Result<(), Trouble> {
            self.steps.push_str("roll back");
            Ok(())
        }

        async fn close(self) {}
    }

    fn statement(rows: usize) -> Vec<Statement<()>> {
        vec![Statement { columns: vec![0], rows, body: () }]
    }

    fn writer(write: Result<u64, Trouble>, commit: Result<(), Trouble>) -> Writer<Script> {
        let pack = |batch: &Batch| Packed { statements: statement(batch.len()), refusals: Vec::new() };
        Writer { session: Script { write, commit, steps: String::new() }, pack: Arc::new(pack), lost: None }
    }

    #[tokio::test]
    async fn only_a_lost_commit_leaves_rows_in_doubt() {
        let [row, duplicate, passing, lost] =
            [Trouble::Row, Trouble::Duplicate, Trouble::Passing, Trouble::Lost]
                .map(|kind| kind("why".into()));
        for (write, commit, fate, steps) in [
            (Ok(2), Ok(()), Fate::Confirmed, "commit "),
            (Ok(1), Ok(()), Fate::Suspect(SKIPPED.into()), "roll back"),
            (Err(row.clone()), Ok(()), Fate::Suspect("why".into()), "roll back"),
            (Err(duplicate), Ok(()), Fate::Suspect("why".into()), "roll back"),
            (Err(passing), Ok(()), Fate::Busy("why".into(), None), "roll back"),
            (Err(lost.clone()), Ok(()), Fate::NotSent("why".into()), ""),
            (Ok(2), Err(row), Fate::Suspect("why".into()), "commit roll back"),
            (Ok(2), Err(lost), Fate::NoAnswer("why".into()), "commit "),
        ] {
            let mut writer = writer(write, commit);
            assert_eq!(writer.transact(statement(2)).await.0, fate);
            assert_eq!(writer.session.steps, steps);
            assert_eq!(writer.lost.is_some(), matches!(fate, Fate::NotSent(_) | Fate::NoAnswer(_)));
        }
    }

    #[tokio::test]
    async fn a_lone_row_is_named_as_a_duplicate() {
        let mut writer = writer(Err(Trouble::Duplicate("why".into())), Ok(()));
        assert_eq!(writer.transact(statement(1)).await, (Fate::Duplicate("why".into()), false));
    }
}
