fields! {
    /// The name of an object or file.
    guarded STORAGE_KEY = "Storage.Key";
    /// An object's user metadata, as a JSON object.
    plain STORAGE_HEADERS = "Storage.Headers";
    /// The SQS queue, by its name.
    guarded SQS_QUEUE_NAME = "Sqs.QueueName";
    /// An SQS message's attributes, as a JSON object.
    plain SQS_ATTRIBUTES = "Sqs.Attributes";
    /// An SQS message's group.
    plain SQS_GROUP_ID = "Sqs.MessageGroupId";
    /// What a FIFO queue knows a repeated message by. It drops the repeat.
    guarded SQS_DEDUPLICATION_ID = "Sqs.MessageDeduplicationId";
    /// How long an SQS message stays hidden.
    plain SQS_DELAY_SECONDS = "Sqs.DelaySeconds";
    /// A Kinesis record's partition key.
    plain KINESIS_PARTITION_KEY = "Kinesis.PartitionKey";
    /// A Kinesis record's headers, as a JSON object.
    plain KINESIS_HEADERS = "Kinesis.Headers";
}
