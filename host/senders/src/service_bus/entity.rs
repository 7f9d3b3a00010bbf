//! A link to one queue or topic. Each has a session of its own, which a broker may end in order to refuse it.

use std::sync::{Arc, OnceLock};

use fe2o3_amqp::connection::ConnectionHandle;
use fe2o3_amqp::link::{SendError, SenderAttachError};
use fe2o3_amqp::session::SessionHandle;
use fe2o3_amqp::types::definitions::SenderSettleMode;
use fe2o3_amqp::{Sender as Link, Session};
use spillway_core::ColumnBuilder;
use spillway_core::sender::ConnectError::{self, Refused, Unreachable};
use spillway_core::sender::{Fate, Report, Request};
use tokio::sync::{oneshot, watch};
use tokio::task::{JoinSet, unconstrained};

use super::Plan;
use super::message::Labels;
use super::outcome::{describe_failure, fate_of, turned_away};
use crate::toolkit::{one_line, refused};

pub(super) struct Entity {
    link: Link,
    /// It owns the session.
    _task: JoinSet<()>,
    goodbye: oneshot::Sender<()>,
    /// Closes when the session has ended. The library leaves its deliveries waiting then.
    session: watch::Receiver<()>,
    lost: Arc<OnceLock<Arc<str>>>,
}

impl Entity {
    /// `number` tells it from the connection's other links.
    pub async fn attach(
        connection: &mut ConnectionHandle<()>,
        name: &str,
        number: u64,
    ) -> Result<Self, ConnectError> {
        let mut session = Session::begin(connection).await.map_err(|error| Unreachable(one_line(&error)))?;
        let link = Link::builder().name(format!("spillway-{number}")).target(name);
        let link = link.sender_settle_mode(SenderSettleMode::Unsettled);
        let link = link.attach(&mut session).await.map_err(cannot_attach)?;
        let ((goodbye, farewell), (alive, watched)) = (oneshot::channel(), watch::channel(()));
        let mut task = JoinSet::new();
        task.spawn(keep_session(session, farewell, alive));
        Ok(Self { link, _task: task, goodbye, session: watched, lost: Arc::default() })
    }

    /// Hands the items over, and gives the report to come.
    pub async fn send(&mut self, plan: &Plan, request: &Request) -> impl Future<Output = Report> + use<> {
        let (lost, mut session) = (self.lost.clone(), self.session.clone());
        let (mut deliveries, mut ids) = (Vec::with_capacity(request.batch.len()), ColumnBuilder::default());
        for position in 0..request.batch.len() {
            let message = Labels::defaults(&plan.settings).message(request, position);
            ids.push(message.as_ref().ok().map(|(_, id)| id.as_bytes()));
            deliveries.push(match (message, lost.get()) {
                (Err(error), _) => Err(refused(error)),
                (Ok(_), Some(reason)) => Err(Fate::NotSent(reason.clone())),
                // An error here means that its last frame was never queued.
                (Ok((message, _)), None) => {
                    self.link.send_batchable(message).await.map_err(|error| match error {
                        SendError::MessageSizeExceeded(_) | SendError::MessageEncodeError => {
                            refused(one_line(&error))
                        }
                        error => Fate::NotSent(lost.get_or_init(|| describe_failure(&error).into()).clone()),
                    })
                }
            });
        }
        async move {
            let mut report = Report::default();
            for delivery in deliveries {
                let lose = |reason: &str| Fate::NoAnswer(lost.get_or_init(|| reason.into()).clone());
                let fate = match delivery {
                    Ok(outcome) => tokio::select! {
                        biased;
                        // Out of its turn's budget, an answer that has come would look as if it had not.
                        outcome = unconstrained(outcome) => {
                            outcome.map_or_else(|error| lose(&describe_failure(&error)), fate_of)
                        }
                        _ = session.changed() => lose("the broker ended the connection"),
                    },
                    Err(fate) => fate,
                };
                report.push(1, fate);
            }
            (report.receipts, report.connection_lost) = (Some(ids.finish()), lost.get().cloned());
            report
        }
    }

    pub async fn close(mut self) {
        let _ = (self.link.close().await, self.goodbye.send(()), self.session.changed().await);
    }
}

async fn keep_session(
    mut session: SessionHandle<()>,
    goodbye: oneshot::Receiver<()>,
    _alive: watch::Sender<()>,
) {
    tokio::select! {
        _ = session.on_end() => {}
        _ = goodbye => drop(session.end().await),
    }
}

fn cannot_attach(error: SenderAttachError) -> ConnectError {
    match error {
        SenderAttachError::RemoteClosedWithError(error) => turned_away(&error),
        SenderAttachError::IncomingTargetIsNone => Refused("the broker refused the queue or topic".into()),
        error => Unreachable(one_line(&error)),
    }
}
