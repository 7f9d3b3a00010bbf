use super::{Field, guarded, plain};

/// The name of an object or file.
pub const STORAGE_KEY: &str = "Storage.Key";
/// An object's user metadata, as a JSON object.
pub const STORAGE_HEADERS: &str = "Storage.Headers";
/// The SQS queue, by its name.
pub const SQS_QUEUE_NAME: &str = "Sqs.QueueName";
/// An SQS message's attributes, as a JSON object.
pub const SQS_ATTRIBUTES: &str = "Sqs.Attributes";
/// An SQS message's group.
pub const SQS_GROUP_ID: &str = "Sqs.MessageGroupId";
/// What a FIFO queue knows a repeated message by. It drops the repeat.
pub const SQS_DEDUPLICATION_ID: &str = "Sqs.MessageDeduplicationId";
/// How long an SQS message stays hidden.
pub const SQS_DELAY_SECONDS: &str = "Sqs.DelaySeconds";
/// A Kinesis record's partition key.
pub const KINESIS_PARTITION_KEY: &str = "Kinesis.PartitionKey";
/// A Kinesis record's headers, as a JSON object.
pub const KINESIS_HEADERS: &str = "Kinesis.Headers";

pub(super) const FIELDS: &[Field] = &[
    guarded(STORAGE_KEY),
    plain(STORAGE_HEADERS),
    guarded(SQS_QUEUE_NAME),
    plain(SQS_ATTRIBUTES),
    plain(SQS_GROUP_ID),
    guarded(SQS_DEDUPLICATION_ID),
    plain(SQS_DELAY_SECONDS),
    plain(KINESIS_PARTITION_KEY),
    plain(KINESIS_HEADERS),
];
