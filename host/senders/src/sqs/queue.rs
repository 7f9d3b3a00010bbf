use aws_sdk_sqs::Client;
use aws_sdk_sqs::operation::get_queue_attributes::GetQueueAttributesError;
use aws_sdk_sqs::operation::send_message_batch::SendMessageBatchError;
use aws_sdk_sqs::types::QueueAttributeName::MaximumMessageSize;
use aws_sdk_sqs::types::builders::SendMessageBatchRequestEntryBuilder;
use spillway_core::Result;
use spillway_core::sender::Request;

use super::message::Encoder;
use crate::aws::batch::{BatchCall, Verdict, unanswered};
use crate::aws::{Failure, Kind};
use crate::toolkit::DeadEnd;

/// A queue, and how to send to it.
#[derive(Clone)]
pub(super) struct Queue {
    pub client: Client,
    pub url: String,
    pub encoder: Encoder,
    /// Items name it, so they alone fail if it is missing or shut to this login.
    pub is_named_by_items: bool,
    pub dead_end: DeadEnd,
}

impl Queue {
    /// Checks that it is there and learns its limit, as far as the login may ask.
    pub async fn found(mut self) -> Result<Self, Failure> {
        let question = self.client.get_queue_attributes().queue_url(&self.url);
        let attributes = match question.attribute_names(MaximumMessageSize).send().await {
            Ok(answer) => answer.attributes,
            Err(error) => {
                let is_missing =
                    error.as_service_error().is_some_and(GetQueueAttributesError::is_queue_does_not_exist);
                match Failure::from(error) {
                    Failure { kind: Kind::Denied | Kind::Busy, .. } => None,
                    failure => return Err(self.blame(failure, is_missing)),
                }
            }
        };
        let limit = attributes.and_then(|attributes| attributes.get(&MaximumMessageSize)?.parse().ok());
        self.encoder.max_bytes = limit.unwrap_or(super::MAX_BYTES);
        Ok(self)
    }

    fn blame(&self, failure: Failure, is_missing: bool) -> Failure {
        match self.is_named_by_items && (is_missing || failure.kind == Kind::Denied) {
            true => Failure { kind: Kind::Refused, ..failure },
            false => failure,
        }
    }
}

impl BatchCall for Queue {
    type Entry = SendMessageBatchRequestEntryBuilder;
    const MAX_BYTES: usize = super::MAX_BYTES;

    fn encode(&self, request: &Request, position: usize, body: &[u8]) -> Result<(Self::Entry, usize)> {
        self.encoder.encode(request, position, body)
    }

    async fn call(&self, entries: Vec<Self::Entry>) -> Result<Vec<Verdict>, Failure> {
        let mut verdicts = vec![Err(unanswered()); entries.len()];
        let numbered = |(id, entry): (usize, Self::Entry)| {
            entry.id(id.to_string()).build().expect("an entry has an ID and a body")
        };
        let entries = entries.into_iter().enumerate().map(numbered).collect();
        let call = self.client.send_message_batch().queue_url(&self.url).set_entries(Some(entries));
        let answer = call.send().await.map_err(|error| {
            let is_missing =
                error.as_service_error().is_some_and(SendMessageBatchError::is_queue_does_not_exist);
            self.blame(error.into(), is_missing)
        })?;

        let stored = answer.successful.into_iter().map(|entry| (entry.id, Ok(entry.message_id)));
        let failed = answer.failed.into_iter().map(|entry| {
            // The answer lists the entry as not enqueued. Unless that is our fault, it is worth another try.
            let mut failure = Failure::answered(400, Some(&entry.code), entry.message.as_deref());
            if !entry.sender_fault {
                failure.kind = Kind::Busy;
            }
            (entry.id, Err(failure))
        });
        for (id, verdict) in failed.chain(stored) {
            if let Some(slot) = id.parse().ok().and_then(|id: usize| verdicts.get_mut(id)) {
                *slot = verdict;
            }
        }
        Ok(verdicts)
    }

    fn dead_end(&self) -> &DeadEnd {
        &self.dead_end
    }
}
