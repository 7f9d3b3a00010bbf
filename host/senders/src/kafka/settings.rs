use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use spillway_core::Secret;
use spillway_core::json::JsonText;

/// Publishes each item as a record. `MetaData.Kafka` overrides the topic, the key and the headers.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct KafkaTopicSettings {
    /// Brokers to start from, as `host:port`.
    pub host_names: Vec<String>,
    /// The topic of items that name none.
    pub topic_name: String,
    /// Let a broker that is set to do so create a missing topic.
    #[serde(default)]
    pub allow_auto_create_topics: bool,
    /// The key of items that have none.
    pub default_kafka_key: Option<String>,
    /// A map of headers, for items that have none.
    pub headers: Option<JsonText>,
    /// The partition of every record. -1, the default, leaves it to `Partitioner`.
    pub partition: Option<i32>,
    /// How a key picks its partition.
    #[serde(default)]
    pub partitioner: Partitioner,

    /// The SASL user.
    pub username: Option<String>,
    /// The SASL password, or the token for `OAuthBearer`.
    pub password: Option<Secret>,
    /// By default `SaslPlaintext` with a login, and `Plaintext` without.
    pub security_protocol: Option<SecurityProtocol>,
    /// `ScramSha256` by default.
    pub sasl_mechanism: Option<SaslMechanism>,
    /// A PEM file of the authorities to trust.
    pub ca_file: Option<PathBuf>,

    /// Which replicas must have a record before it is confirmed.
    #[serde(default)]
    pub acks: Acks,
    /// Whether the client's own retries are de-duplicated. On wherever `Acks` and `MaxInFlight` allow it.
    pub enable_idempotence: Option<bool>,
    /// How long the client tries to deliver a record; 30000 by default. 0 is for ever.
    pub message_timeout_ms: Option<u32>,
    /// Tries for an item, the first included, unless the publisher sets `Retry`.
    pub message_send_max_retries: Option<u32>,
    /// The wait before a retry, unless the publisher sets `Retry`.
    pub message_send_retries_interval_ms: Option<u64>,

    /// How batches are compressed.
    pub compression_type: Option<CompressionType>,
    /// -1, the default, is the codec's own.
    pub compression_level: Option<i32>,
    /// The largest record or batch; 1000000 by default.
    pub message_max_bytes: Option<u32>,
    /// librdkafka's `linger.ms`.
    pub linger_ms: Option<f64>,
    /// librdkafka's `batch.size`, in bytes.
    pub batch_size: Option<u32>,
    /// librdkafka's `max.in.flight`.
    pub max_in_flight: Option<u32>,
    /// librdkafka's `queue.buffering.max.messages`.
    pub queue_buffering_max_messages: Option<u32>,
    /// librdkafka's `queue.buffering.max.kbytes`.
    pub queue_buffering_max_kbytes: Option<u32>,
    /// librdkafka's `queue.buffering.backpressure.threshold`.
    pub queue_buffering_backpressure_threshold: Option<u32>,
    /// Further librdkafka settings, by their own names. Their values are treated as secrets.
    #[serde(default)]
    pub client_settings: BTreeMap<String, Secret>,

    /// No effect: every failed delivery is reported.
    pub report_delivery_errors: Option<bool>,
    /// No effect: the run waits for each record, up to `MessageTimeoutMs`.
    pub flush_timeout_ms: Option<u64>,
}

/// How a key picks its partition. Records without a key are spread.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Partitioner {
    /// As Java's producer does.
    #[default]
    Murmur2,
    /// As librdkafka and QaaS do.
    Crc32,
    /// As Sarama does.
    Fnv1a,
    /// Regardless of the key.
    Random,
}

/// How to talk to the brokers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum SecurityProtocol {
    /// No TLS and no login.
    Plaintext,
    /// TLS.
    Ssl,
    /// A login, without TLS.
    SaslPlaintext,
    /// A login over TLS.
    SaslSsl,
}

/// How to log in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum SaslMechanism {
    /// Kerberos, which is not supported.
    Gssapi,
    /// The password as it is.
    Plain,
    /// SCRAM-SHA-256.
    ScramSha256,
    /// SCRAM-SHA-512.
    ScramSha512,
    /// A bearer token, given as the password.
    OAuthBearer,
}

/// Which replicas must have a record before it is confirmed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Acks {
    /// None: items are only `written`.
    #[serde(alias = "0")]
    None,
    /// The partition's leader.
    #[serde(alias = "1")]
    Leader,
    /// All that are in sync.
    #[default]
    #[serde(alias = "-1")]
    All,
}

/// How batches are compressed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[allow(missing_docs)]
pub enum CompressionType {
    /// No compression.
    None,
    /// Small batches, at the most CPU.
    Gzip,
    /// Fast, with larger batches.
    Snappy,
    /// The fastest.
    Lz4,
    /// The smallest batches.
    Zstd,
}
