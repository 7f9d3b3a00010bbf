use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use aws_sdk_kinesis::Client;
use aws_sdk_kinesis::types::{PutRecordsRequestEntry, PutRecordsResultEntry};
use parking_lot::Mutex;
use spillway_core::Result;
use spillway_core::sender::{Answer, Connection, Request};

use super::backlog::Backlog;
use super::record::{Encoder, Record};
use crate::aws::batch::{BatchCall, Verdict, answer_later, deliver, unanswered};
use crate::aws::{Failure, Kind};
use crate::toolkit::DeadEnd;

/// A stream that has been found. It has a name or an ARN.
pub(super) struct Stream {
    pub client: Client,
    pub name: Option<String>,
    pub arn: Option<String>,
    pub encoder: Encoder,
    /// Present if records go one by one, in order.
    pub sequences: Option<Arc<Mutex<Sequences>>>,
    pub backlog: Arc<Backlog>,
    pub dead_end: DeadEnd,
}

/// The latest sequence number of the keys in recent use.
///
/// Sequence numbers rise with time, so a key needs its predecessor's only when it follows closely.
#[derive(Default)]
pub(super) struct Sequences {
    newer: HashMap<String, String>,
    older: HashMap<String, String>,
}

impl Sequences {
    const KEYS: usize = 16_384;

    fn latest(&self, key: &str) -> Option<String> {
        self.newer.get(key).or_else(|| self.older.get(key)).cloned()
    }

    fn note(&mut self, key: String, sequence: String) {
        if self.newer.len() == Self::KEYS {
            self.older = std::mem::take(&mut self.newer);
        }
        self.newer.insert(key, sequence);
    }
}

impl BatchCall for Stream {
    type Entry = Record;
    /// Half of Amazon's limit, and all that some compatible servers take. A larger record goes alone.
    const MAX_BYTES: usize = 5 << 20;

    fn encode(&self, request: &Request, position: usize, body: &[u8]) -> Result<(Record, usize)> {
        self.encoder.encode(request, position, body)
    }

    async fn call(&self, records: Vec<Record>) -> Result<Vec<Verdict>, Failure> {
        let Some(sequences) = &self.sequences else { return self.put_records(records).await };
        let Ok([record]) = <[Record; 1]>::try_from(records) else {
            return Err(Failure {
                kind: Kind::Refused,
                status: None,
                reason: "`Ordered` sends singly".into(),
            });
        };
        Ok(vec![Ok(self.put_record(record, sequences).await?)])
    }

    fn wait_for(&self, records: usize, bytes: usize) -> Option<Duration> {
        Some(self.backlog.join(Instant::now(), records, bytes))
    }

    fn dead_end(&self) -> &DeadEnd {
        &self.dead_end
    }
}

impl Stream {
    async fn put_records(&self, records: Vec<Record>) -> Result<Vec<Verdict>, Failure> {
        let entry = |Record { key, data }| {
            let entry = PutRecordsRequestEntry::builder().partition_key(key).data(data.into());
            entry.build().expect("an entry has data")
        };
        let call =
            self.client.put_records().set_stream_name(self.name.clone()).set_stream_arn(self.arn.clone());
        let answer = call.set_records(Some(records.into_iter().map(entry).collect())).send().await?;
        Ok(answer.records.into_iter().map(verdict).collect())
    }

    async fn put_record(&self, Record { key, data }: Record, sequences: &Mutex<Sequences>) -> Verdict {
        let latest = sequences.lock().latest(&key);
        let call =
            self.client.put_record().set_stream_name(self.name.clone()).set_stream_arn(self.arn.clone());
        let call = call.partition_key(&key).data(data.into()).set_sequence_number_for_ordering(latest);
        let answer = call.send().await?;
        let receipt = receipt(&answer.shard_id, &answer.sequence_number);
        sequences.lock().note(key, answer.sequence_number);
        Ok(receipt)
    }
}

fn verdict(entry: PutRecordsResultEntry) -> Verdict {
    match (entry.error_code(), entry.shard_id(), entry.sequence_number()) {
        // A record with a code was not added, because of throttling or a passing fault.
        (Some(code), ..) => {
            Err(Failure { kind: Kind::Busy, ..Failure::answered(200, Some(code), entry.error_message()) })
        }
        (None, Some(shard), Some(sequence)) => Ok(receipt(shard, sequence)),
        _ => Err(unanswered()),
    }
}

fn receipt(shard: &str, sequence: &str) -> String {
    [shard, "/", sequence].concat()
}

pub(super) struct StreamConnection(pub Arc<Stream>);

#[async_trait]
impl Connection for StreamConnection {
    async fn send(&mut self, request: Request) -> Answer {
        let Stream { encoder, sequences, .. } = &*self.0;
        let has_key = |position| matches!(encoder.given_key(&request.batch, position), Ok(Some(_)));
        if sequences.is_none() && (0..request.batch.len()).any(has_key) {
            // Calls that overlap would shuffle a key's records even when nothing fails.
            return Answer::Now(deliver(&*self.0, request).await);
        }
        let stream = self.0.clone();
        answer_later(async move { deliver(&*stream, request).await })
    }
}
