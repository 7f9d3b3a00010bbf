//! Sends each item to the queue that it names, or else to the sender's own.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use futures_util::future::join_all;
use parking_lot::Mutex;
use spillway_core::Column;
use spillway_core::fields::SQS_QUEUE_NAME;
use spillway_core::sender::{Answer, Connection, Fate, Report, Request};

use super::queue::Queue;
use super::{A_NAME, is_fifo};
use crate::aws::batch::{answer_later, deliver, fate};
use crate::aws::{Failure, Kind};
use crate::toolkit::{parts, refused};

const MAX_REMEMBERED_QUEUES: usize = 1024;

pub(super) struct QueueConnection(Arc<Queues>);

struct Queues {
    own: Arc<Queue>,
    named: Mutex<HashMap<String, Arc<Queue>>>,
}

impl QueueConnection {
    pub fn new(own: Queue) -> Self {
        Self(Arc::new(Queues { own: Arc::new(own), named: Mutex::default() }))
    }
}

#[async_trait]
impl Connection for QueueConnection {
    async fn send(&mut self, request: Request) -> Answer {
        let queues = self.0.clone();
        answer_later(async move {
            if request.batch.field(SQS_QUEUE_NAME).is_none() {
                return deliver(&*queues.own, request).await;
            }
            let (queues, request) = (&queues, &request);
            let parts =
                parts::group_by(request, SQS_QUEUE_NAME).into_iter().map(|(name, positions)| async move {
                    let report = match name {
                        Ok(name) => queues.deliver_to(name, parts::select(request, &positions)).await,
                        Err(error) => Report::all(positions.len(), refused(error)),
                    };
                    (positions, report)
                });
            parts::merge(&join_all(parts).await)
        })
    }
}

impl Queues {
    async fn deliver_to(&self, name: Option<&str>, request: Request) -> Report {
        let count = request.batch.len();
        let queue = match name {
            None => self.own.clone(),
            Some(name) => match self.find(name).await {
                Ok(queue) => queue,
                Err(fate) => return Report::all(count, fate),
            },
        };
        let mut report = deliver(&*queue, request).await;
        report.destinations = Some(Column::repeat(queue.url.as_bytes(), count));
        report
    }

    async fn find(&self, name: &str) -> Result<Arc<Queue>, Fate> {
        if let Some(queue) = self.named.lock().get(name) {
            return Ok(queue.clone());
        }
        // The engine's promises of order and of no duplicates rest on the kind of the sender's own queue.
        match is_fifo(name) {
            None => return Err(refused(format_args!("MetaData.{SQS_QUEUE_NAME} names no queue: {A_NAME}"))),
            Some(is_fifo) if is_fifo != self.own.encoder.is_fifo => {
                return Err(refused(format_args!(
                    "`{name}` and the sender's own queue are not both FIFO or both standard"
                )));
            }
            Some(_) => {}
        }
        let account = self.own.url.rsplit_once('/').map_or("", |(account, _)| account);
        let queue =
            Queue { url: format!("{account}/{name}"), is_named_by_items: true, ..Queue::clone(&self.own) };
        let queue = Arc::new(queue.found().await.map_err(|failure| {
            let kind = match failure.kind {
                Kind::Unsure => Kind::Busy,
                Kind::Cut => Kind::NotSent,
                kind => kind,
            };
            let reason = format!("`{name}`: {}", failure.reason).into();
            fate(&*self.own, Failure { kind, reason, ..failure }, 1)
        })?);
        let mut named = self.named.lock();
        if named.len() == MAX_REMEMBERED_QUEUES {
            named.clear();
        }
        named.insert(name.to_owned(), queue.clone());
        Ok(queue)
    }
}
