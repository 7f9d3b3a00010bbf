//! The settings that a publisher and a stream's target have in common.

use std::sync::Arc;
use std::time::Duration;

use spillway_core::record::{DataFilter, DeadLetters};
use spillway_core::stage::{Factory, Filter, Serializer};

/// How the wait grows from one retry to the next.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Backoff {
    /// It doubles, up to 30 seconds.
    #[default]
    Exponential,
    /// It stays the same.
    Linear,
}

/// What to do when a send does not succeed.
#[derive(Debug, Clone, Copy)]
pub struct Retry {
    /// How the wait grows.
    pub backoff: Backoff,
    /// Retries of an item. `None` takes the sender's setting, or else 3.
    pub count: Option<u32>,
    /// The first wait. `None` takes the sender's setting, or else 200 ms.
    pub interval: Option<Duration>,
    /// Resend an unanswered item even though the target may then hold it twice.
    pub resend_unknown: bool,
    /// How long to wait for a target that has gone away.
    pub outage: Duration,
}

impl Default for Retry {
    fn default() -> Self {
        Self {
            backoff: Backoff::default(),
            count: None,
            interval: None,
            resend_unknown: false,
            outage: Duration::from_secs(30),
        }
    }
}

/// How items are prepared for a sender, and what happens when it fails.
///
/// Each field is what the builder method of its name sets.
#[derive(Clone, Default)]
#[allow(missing_docs)]
pub struct Handling {
    pub filters: Vec<Factory<dyn Filter>>,
    pub metadata: Vec<Factory<dyn Filter>>,
    pub serializer: Option<Factory<dyn Serializer>>,
    pub parallelism: Option<usize>,
    pub send_timeout: Option<Duration>,
    pub retry: Option<Retry>,
    pub dead_letters: Option<Arc<dyn DeadLetters>>,
    pub keep_unfiltered: bool,
    pub data_filter: DataFilter,
}

impl Handling {
    /// Fills in what is not set from the publisher. The record keeps only what both allow.
    pub(crate) fn or(self, publisher: &Self) -> Self {
        let (own, other) = (self.data_filter, publisher.data_filter);
        Self {
            serializer: self.serializer.or_else(|| publisher.serializer.clone()),
            parallelism: self.parallelism.or(publisher.parallelism),
            send_timeout: self.send_timeout.or(publisher.send_timeout),
            retry: self.retry.or(publisher.retry),
            keep_unfiltered: self.keep_unfiltered
                || (self.dead_letters.is_none() && publisher.keep_unfiltered),
            dead_letters: self.dead_letters.or_else(|| publisher.dead_letters.clone()),
            data_filter: DataFilter {
                body: own.body && other.body,
                timestamp: own.timestamp && other.timestamp,
                meta_data: own.meta_data && other.meta_data,
            },
            ..self
        }
    }

    /// The filters, then the stages that set metadata.
    pub(crate) fn stages(&self) -> impl Iterator<Item = &Factory<dyn Filter>> {
        self.filters.iter().chain(&self.metadata)
    }

    /// Whether both would make the same bytes of an item, with the same parts.
    pub(crate) fn prepares_like(&self, other: &Self) -> bool {
        (&self.filters, &self.metadata, &self.serializer, self.keep_unfiltered)
            == (&other.filters, &other.metadata, &other.serializer, other.keep_unfiltered)
    }
}

/// The builder methods of a type that has a field `handling`.
macro_rules! handling_builders {
    () => {
        /// Replaces the filters, the serializer and every setting for sending at once.
        pub fn handling(mut self, handling: $crate::Handling) -> Self {
            self.handling = handling;
            self
        }

        /// Adds a filter. Filters run in the order they were added.
        pub fn filter(
            mut self,
            filter: spillway_core::stage::Factory<dyn spillway_core::stage::Filter>,
        ) -> Self {
            self.handling.filters.push(filter);
            self
        }

        /// Adds a stage that sets metadata, after the filters. An item that it rejects is recorded with its body.
        pub fn metadata(
            mut self,
            metadata: spillway_core::stage::Factory<dyn spillway_core::stage::Filter>,
        ) -> Self {
            self.handling.metadata.push(metadata);
            self
        }

        /// Serializes each body. Without this, bodies go out as they are.
        pub fn serializer(
            mut self,
            serializer: spillway_core::stage::Factory<dyn spillway_core::stage::Serializer>,
        ) -> Self {
            self.handling.serializer = Some(serializer);
            self
        }

        /// Uses this many connections. Only items that share an order key then keep their order.
        pub fn parallel(mut self, connections: usize) -> Self {
            self.handling.parallelism = Some(connections);
            self
        }

        /// How long a request may go unanswered before its items are `unknown`.
        pub fn send_timeout(mut self, timeout: std::time::Duration) -> Self {
            self.handling.send_timeout = Some(timeout);
            self
        }

        /// Changes how failures are retried.
        pub fn retry(mut self, retry: $crate::Retry) -> Self {
            self.handling.retry = Some(retry);
            self
        }

        /// Keeps failed and unknown items here and carries on, in place of stopping at the first.
        pub fn dead_letters(
            mut self,
            dead_letters: impl spillway_core::record::DeadLetters + 'static,
        ) -> Self {
            self.handling.dead_letters = Some(std::sync::Arc::new(dead_letters));
            self
        }

        /// Keeps the content of an item that was rejected before the filters had finished with it.
        pub fn keep_unfiltered(mut self, keep: bool) -> Self {
            self.handling.keep_unfiltered = keep;
            self
        }

        /// Chooses which fields the record keeps.
        pub fn data_filter(mut self, data_filter: spillway_core::record::DataFilter) -> Self {
            self.handling.data_filter = data_filter;
            self
        }
    };
}
