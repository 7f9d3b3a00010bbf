use super::{Field, guarded, plain};

/// The Kafka topic.
pub const KAFKA_TOPIC_NAME: &str = "Kafka.TopicName";
/// The Kafka key, as bytes.
pub const KAFKA_MESSAGE_KEY: &str = "Kafka.MessageKey";
/// Kafka headers, as a JSON object.
pub const KAFKA_HEADERS: &str = "Kafka.Headers";

/// The routing key.
pub const RABBITMQ_ROUTING_KEY: &str = "RabbitMq.RoutingKey";
/// AMQP headers, as a JSON object. Some exchanges route by them.
pub const RABBITMQ_HEADERS: &str = "RabbitMq.Headers";
/// The MIME type.
pub const RABBITMQ_CONTENT_TYPE: &str = "RabbitMq.ContentType";
/// The body's encoding.
pub const RABBITMQ_CONTENT_ENCODING: &str = "RabbitMq.ContentEncoding";
/// The message's type.
pub const RABBITMQ_TYPE: &str = "RabbitMq.Type";
/// Milliseconds for which it may wait in a queue.
pub const RABBITMQ_EXPIRATION: &str = "RabbitMq.Expiration";
/// The publishing application.
pub const RABBITMQ_APP_ID: &str = "RabbitMq.AppId";
/// The `cluster-id` property.
pub const RABBITMQ_CLUSTER_ID: &str = "RabbitMq.ClusterId";
/// The `correlation-id` property.
pub const RABBITMQ_CORRELATION_ID: &str = "RabbitMq.CorrelationId";
/// The `message-id` property.
pub const RABBITMQ_MESSAGE_ID: &str = "RabbitMq.MessageId";
/// Where replies go.
pub const RABBITMQ_REPLY_TO: &str = "RabbitMq.ReplyTo";
/// The sending user.
pub const RABBITMQ_USER_ID: &str = "RabbitMq.UserId";
/// From 0 to 255.
pub const RABBITMQ_PRIORITY: &str = "RabbitMq.Priority";
/// Seconds since 1970.
pub const RABBITMQ_TIMESTAMP_UNIX_TIME: &str = "RabbitMq.TimestampUnixTime";
/// 1 is transient, 2 persistent.
pub const RABBITMQ_DELIVERY_MODE: &str = "RabbitMq.DeliveryMode";
/// `true` or `false`.
pub const RABBITMQ_PERSISTENT: &str = "RabbitMq.Persistent";

/// The queue or topic.
pub const SERVICE_BUS_QUEUE_OR_TOPIC_NAME: &str = "ServiceBus.QueueOrTopicName";
/// The subject, also called the label.
pub const SERVICE_BUS_SUBJECT: &str = "ServiceBus.Subject";
/// The correlation ID.
pub const SERVICE_BUS_CORRELATION_ID: &str = "ServiceBus.CorrelationId";
/// The session.
pub const SERVICE_BUS_SESSION_ID: &str = "ServiceBus.SessionId";
/// The partition key.
pub const SERVICE_BUS_PARTITION_KEY: &str = "ServiceBus.PartitionKey";
/// The ID by which duplicates are dropped.
pub const SERVICE_BUS_MESSAGE_ID: &str = "ServiceBus.MessageId";
/// The MIME type.
pub const SERVICE_BUS_CONTENT_TYPE: &str = "ServiceBus.ContentType";
/// Where replies go.
pub const SERVICE_BUS_REPLY_TO: &str = "ServiceBus.ReplyTo";
/// Milliseconds for which it may wait.
pub const SERVICE_BUS_TIME_TO_LIVE_MS: &str = "ServiceBus.TimeToLiveMs";
/// Application properties, as a JSON object.
pub const SERVICE_BUS_PROPERTIES: &str = "ServiceBus.Properties";

pub(super) const FIELDS: &[Field] = &[
    guarded(KAFKA_TOPIC_NAME),
    plain(KAFKA_MESSAGE_KEY),
    plain(KAFKA_HEADERS),
    guarded(RABBITMQ_ROUTING_KEY),
    guarded(RABBITMQ_HEADERS),
    plain(RABBITMQ_CONTENT_TYPE),
    plain(RABBITMQ_CONTENT_ENCODING),
    plain(RABBITMQ_TYPE),
    plain(RABBITMQ_EXPIRATION),
    plain(RABBITMQ_APP_ID),
    plain(RABBITMQ_CLUSTER_ID),
    plain(RABBITMQ_CORRELATION_ID),
    plain(RABBITMQ_MESSAGE_ID),
    guarded(RABBITMQ_REPLY_TO),
    guarded(RABBITMQ_USER_ID),
    plain(RABBITMQ_PRIORITY),
    plain(RABBITMQ_TIMESTAMP_UNIX_TIME),
    plain(RABBITMQ_DELIVERY_MODE),
    plain(RABBITMQ_PERSISTENT),
    guarded(SERVICE_BUS_QUEUE_OR_TOPIC_NAME),
    plain(SERVICE_BUS_SUBJECT),
    plain(SERVICE_BUS_CORRELATION_ID),
    plain(SERVICE_BUS_SESSION_ID),
    plain(SERVICE_BUS_PARTITION_KEY),
    guarded(SERVICE_BUS_MESSAGE_ID),
    plain(SERVICE_BUS_CONTENT_TYPE),
    guarded(SERVICE_BUS_REPLY_TO),
    plain(SERVICE_BUS_TIME_TO_LIVE_MS),
    plain(SERVICE_BUS_PROPERTIES),
];
