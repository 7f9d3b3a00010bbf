//! Reads the replies to a plan, and gives each item its fate.

use std::sync::Arc;

use spillway_core::sender::{Fate, Report};

use super::When;
use super::encode::{Group, Plan, Step, Transaction};
use super::wire::{Replies, Reply, error_text, not_redis};
use crate::toolkit::refused;

/// Errors that say to come back later.
const BUSY: [&str; 3] = ["OOM", "BUSY", "TRYAGAIN"];
/// Errors that say this server takes no writes at present.
const OUT_OF_SERVICE: [&str; 8] =
    ["LOADING", "READONLY", "MASTERDOWN", "MISCONF", "NOREPLICAS", "NOAUTH", "MOVED", "CLUSTERDOWN"];
/// The server says this about a value past its size limit, and closes without reading on.
const PROTOCOL_ERROR: &str = "ERR Protocol error";
const ABORTED_BECAUSE: &str = "EXECABORT Transaction discarded because of: ";

/// Whether waiting may cure this error.
pub(super) fn is_passing(error: &str) -> bool {
    BUSY.contains(&code(error)) || OUT_OF_SERVICE.contains(&code(error))
}

fn code(error: &str) -> &str {
    error.split(' ').next().unwrap_or_default()
}

/// Why no more replies will come.
#[derive(Debug, Clone)]
pub(super) struct Silence {
    pub reason: Arc<str>,
    /// The server is known to have run nothing after its last reply.
    pub stopped_reading: bool,
}

impl Silence {
    pub fn new(reason: impl ToString) -> Self {
        Self { reason: reason.to_string().into(), stopped_reading: false }
    }
}

/// The reading side of a connection, which each request hands on to the next.
pub(super) type Inbox = Result<Replies, Silence>;

/// Settles a request of which `written` bytes went out.
pub(super) async fn settle(plan: Plan, written: usize, inbox: &mut Inbox) -> Report {
    let mut settler = Settler { inbox, written, when: plan.when, mixes_keys: plan.mixes_keys };
    let mut report = Report::default();
    for Group { mut steps, transaction } in plan.groups {
        match transaction {
            Some(transaction) => settler.transaction(&mut steps, &transaction).await,
            None => settler.bare(&mut steps).await,
        }
        for step in steps {
            match step {
                Step::Settled { items, fate } => report.push(items, fate),
                Step::Command { items, end } => report.push(items, settler.unanswered(end)),
            }
        }
    }
    match inbox {
        Ok(_) => report,
        Err(silence) => report.lose_connection(silence.reason.clone()),
    }
}

/// A reply, as far as it matters here.
enum Said {
    Fine,
    /// What a command says when its `When` is not met.
    Nothing,
    Error(String),
    Array(usize),
}

struct Settler<'a> {
    inbox: &'a mut Inbox,
    written: usize,
    when: When,
    mixes_keys: bool,
}

impl Settler<'_> {
    /// The next reply, unless there will be no more.
    async fn next(&mut self) -> Option<Said> {
        let said = match self.inbox.as_mut().ok()?.next().await {
            Ok(Reply::Null | Reply::Integer(0)) => Said::Nothing,
            Ok(Reply::Text(_) | Reply::Integer(_)) => Said::Fine,
            Ok(Reply::Error(error)) => Said::Error(error_text(error)),
            Ok(Reply::Array(length)) => Said::Array(length),
            Err(error) => return self.give_up(error),
        };
        if let Said::Error(error) = &said
            && error.starts_with(PROTOCOL_ERROR)
        {
            *self.inbox = Err(Silence { reason: error.as_str().into(), stopped_reading: true });
        }
        Some(said)
    }

    fn give_up<T>(&mut self, reason: impl ToString) -> Option<T> {
        *self.inbox = Err(Silence::new(reason));
        None
    }

    /// The fate of a command without a reply. Redis never runs one that it got only part of.
    fn unanswered(&self, end: usize) -> Fate {
        let silence = self.inbox.as_ref().err().cloned().unwrap_or_else(|| Silence::new(not_redis()));
        if silence.stopped_reading || end > self.written {
            Fate::NotSent(silence.reason)
        } else {
            Fate::NoAnswer(silence.reason)
        }
    }

    /// Reads the result of a command that stores `items`.
    async fn result(&mut self, items: usize) -> Option<Fate> {
        Some(match (self.next().await?, self.when) {
            (Said::Fine, _) | (Said::Nothing, When::Always) => Fate::Confirmed,
            (Said::Nothing, When::Exists) => {
                refused("not stored: the key does not exist, and `When` is Exists")
            }
            (Said::Nothing, When::NotExists) => {
                Fate::Duplicate("not stored: the key exists, and `When` is NotExists".into())
            }
            (Said::Error(error), _) => {
                let blames_the_key = !self.mixes_keys && matches!(code(&error), "WRONGTYPE" | "NOPERM");
                fate_of(&error, items > 1 && !blames_the_key)
            }
            (Said::Array(_), _) => return self.give_up(not_redis()),
        })
    }

    async fn bare(&mut self, steps: &mut [Step]) {
        for step in steps {
            if let Step::Command { items, .. } = *step {
                let Some(fate) = self.result(items).await else { return };
                *step = Step::Settled { items, fate };
            }
        }
    }

    async fn transaction(&mut self, steps: &mut [Step], transaction: &Transaction) {
        if let Some(Said::Error(_)) = self.next().await {
            // `MULTI` was refused, so the commands ran by themselves, and `EXEC` has only an error to add.
            self.bare(steps).await;
            self.next().await;
            return;
        }
        let (mut commands, mut items_sent, mut first_error) = (0, 0, None);
        for step in &mut *steps {
            if let Step::Command { items, end } = step {
                // Nothing runs before `EXEC` arrives.
                *end = transaction.end;
                (commands, items_sent) = (commands + 1, items_sent + *items);
                if let Some(Said::Error(error)) = self.next().await {
                    first_error.get_or_insert(error);
                }
            }
        }
        let cause = match (self.next().await, first_error) {
            (Some(Said::Array(results)), None) if results == commands => return self.executed(steps).await,
            (Some(Said::Error(error)), queueing) if code(&error) == "EXECABORT" => {
                queueing.unwrap_or_else(|| error.trim_start_matches(ABORTED_BECAUSE).to_owned())
            }
            (None, Some(queueing)) => queueing,
            (None, None) => return,
            (Some(_), _) => {
                return self.give_up("the server's answer to EXEC leaves open what it ran").unwrap_or(());
            }
        };
        let fate = match fate_of(&cause, items_sent > 1 && !transaction.is_chunk) {
            Fate::Refused(cause) if items_sent > 1 => {
                refused(format_args!("its transaction was discarded: {cause}"))
            }
            fate => fate,
        };
        for step in steps {
            if let Step::Command { items, .. } = *step {
                *step = Step::Settled { items, fate: fate.clone() };
            }
        }
    }

    /// An error here undoes nothing, so sending its items again would put them behind later ones.
    async fn executed(&mut self, steps: &mut [Step]) {
        self.bare(steps).await;
        for step in steps {
            if let Step::Settled { fate, .. } = step
                && let Fate::Suspect(reason) = fate
            {
                *fate = Fate::Refused(reason.clone());
            }
        }
    }
}

/// The fate of items that `error` kept from being stored.
fn fate_of(error: &str, some_may_be_innocent: bool) -> Fate {
    match code(error) {
        code if BUSY.contains(&code) => Fate::Busy(error.into(), None),
        code if OUT_OF_SERVICE.contains(&code) => Fate::NotSent(error.into()),
        _ if some_may_be_innocent => Fate::Suspect(error.into()),
        _ => Fate::Refused(error.into()),
    }
}
