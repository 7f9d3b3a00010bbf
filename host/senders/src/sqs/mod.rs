//! `SqsQueue`: sends items to a standard or FIFO queue of Amazon SQS, ten to a call.

mod connection;
mod message;
mod queue;
mod settings;

use std::sync::Arc;

use async_trait::async_trait;
use aws_config::SdkConfig;
use aws_sdk_sqs::Client;
use spillway_core::sender::{ConnectError, Connection, Profile, Sender};
use spillway_core::{Batch, Column, SettingError};
use url::Url;

use self::connection::QueueConnection;
use self::message::{AN_ID, Encoder, MAX_DELAY_SECONDS, as_id};
use self::queue::Queue;
pub use self::settings::{BodyEncoding, SqsQueueSettings};
use crate::SenderSettings;
use crate::aws::{Account, Failure, login_of};
use crate::toolkit::DeadEnd;

/// Of a message, and of a call.
const MAX_BYTES: usize = 1 << 20;
const A_NAME: &str = "a name has up to 80 letters, digits, `-` and `_`, and may end in `.fifo`";
const MAX_NAME_BYTES: usize = 80;

/// `None` if this is not a queue's name.
fn is_fifo(name: &str) -> Option<bool> {
    let stem = name.strip_suffix(".fifo").unwrap_or(name);
    let is_word = stem.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    (is_word && !stem.is_empty() && name.len() <= MAX_NAME_BYTES).then_some(stem != name)
}

impl SenderSettings for SqsQueueSettings {
    const KEY: &'static str = "SqsQueue";

    fn build(self) -> Result<Arc<dyn Sender>, SettingError> {
        let url = self.queue_url.as_deref().map(Account::parse_url).transpose();
        let url = url.map_err(|error| error.under("QueueUrl"))?;
        let (key, name) = match (&self.queue_name, &url) {
            (Some(name), None) => ("QueueName", name.as_str()),
            (None, Some(url)) => ("QueueUrl", url.path().rsplit('/').next().unwrap_or_default()),
            _ => return Err(SettingError::new("give either `QueueName` or `QueueUrl`")),
        };
        let is_fifo =
            is_fifo(name).ok_or_else(|| SettingError::new("this names no queue").help(A_NAME).under(key))?;
        if self.message_group_id.as_ref().is_some_and(|id| as_id(id.as_bytes()).is_none()) {
            return Err(SettingError::new(format_args!("a group is {AN_ID}")).under("MessageGroupId"));
        }
        if self.delay_seconds.is_some_and(|seconds| is_fifo || seconds > MAX_DELAY_SECONDS) {
            let message = format!("a delay is at most {MAX_DELAY_SECONDS}, and not for a FIFO queue");
            return Err(SettingError::new(message).under("DelaySeconds"));
        }
        let mut login = login_of!(self);
        login.region = login.region.or_else(|| Account::region_in(url.as_ref()?));
        Ok(Arc::new(SqsSender {
            account: Account::new(login)?,
            name: name.to_owned(),
            encoder: Encoder {
                is_fifo,
                group_id: self.message_group_id,
                delay_seconds: self.delay_seconds,
                body_encoding: self.body_encoding,
                max_bytes: MAX_BYTES,
            },
            url,
            dead_end: DeadEnd::default(),
        }))
    }
}

struct SqsSender {
    account: Account,
    name: String,
    url: Option<Url>,
    encoder: Encoder,
    dead_end: DeadEnd,
}

#[async_trait]
impl Sender for SqsSender {
    fn profile(&self) -> Profile {
        let queue = self.url.as_ref().map_or_else(|| format!("sqs://{}", self.name), Url::to_string);
        Profile {
            deduplicates: self.encoder.is_fifo,
            max_items: 10,
            max_bytes: MAX_BYTES,
            max_item_bytes: MAX_BYTES,
            pipeline: 32,
            ..Profile::new(self.account.destination(queue))
        }
    }

    /// One entry of a call can fail while a later one of its group is stored, so a group sends one at a time.
    fn order_keys(&self, batch: &Batch) -> Option<Column> {
        self.encoder.is_fifo.then(|| (0..batch.len()).map(|at| self.encoder.group(batch, at)).collect())
    }

    async fn connect(&self) -> Result<Box<dyn Connection>, ConnectError> {
        self.dead_end.check()?;
        let client = Client::new(&with_endpoint(self.account.config().await?, self.url.as_ref()));
        let url = match &self.url {
            Some(url) => url.to_string(),
            None => {
                let answer = client.get_queue_url().queue_name(&self.name).send().await;
                let url = answer.map_err(Failure::from)?.queue_url;
                url.ok_or_else(|| ConnectError::Refused("the service gave no URL for the queue".into()))?
            }
        };
        let (encoder, dead_end) = (self.encoder.clone(), self.dead_end.clone());
        let queue = Queue { client, url, encoder, is_named_by_items: false, dead_end };
        Ok(Box::new(QueueConnection::new(queue.found().await?)))
    }
}

/// With no endpoint set, the SDK would call Amazon whatever host the queue's URL names.
fn with_endpoint(config: SdkConfig, queue: Option<&Url>) -> SdkConfig {
    match queue.filter(|_| config.endpoint_url().is_none()) {
        Some(url) => config.into_builder().endpoint_url(url.origin().ascii_serialization()).build(),
        None => config,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_queues_host_is_the_endpoint_unless_one_is_set() {
        let queue = Url::parse("http://127.0.0.1:1/0/q").unwrap();
        let unset = with_endpoint(SdkConfig::builder().build(), Some(&queue));
        let set =
            with_endpoint(SdkConfig::builder().endpoint_url("http://127.0.0.1:2").build(), Some(&queue));
        assert_eq!(unset.endpoint_url(), Some("http://127.0.0.1:1"));
        assert_eq!(set.endpoint_url(), Some("http://127.0.0.1:2"));
    }
}
