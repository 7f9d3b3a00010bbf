fields! {
    /// The Kafka topic.
    guarded KAFKA_TOPIC_NAME = "Kafka.TopicName";
    /// The Kafka key, as bytes.
    plain KAFKA_MESSAGE_KEY = "Kafka.MessageKey";
    /// Kafka headers, as a JSON object.
    plain KAFKA_HEADERS = "Kafka.Headers";

    /// The routing key.
    guarded RABBITMQ_ROUTING_KEY = "RabbitMq.RoutingKey";
    /// AMQP headers, as a JSON object. Some exchanges route by them.
    guarded RABBITMQ_HEADERS = "RabbitMq.Headers";
    /// The MIME type.
    plain RABBITMQ_CONTENT_TYPE = "RabbitMq.ContentType";
    /// The body's encoding.
    plain RABBITMQ_CONTENT_ENCODING = "RabbitMq.ContentEncoding";
    /// The message's type.
    plain RABBITMQ_TYPE = "RabbitMq.Type";
    /// Milliseconds for which it may wait in a queue.
    plain RABBITMQ_EXPIRATION = "RabbitMq.Expiration";
    /// The publishing application.
    plain RABBITMQ_APP_ID = "RabbitMq.AppId";
    /// The `cluster-id` property.
    plain RABBITMQ_CLUSTER_ID = "RabbitMq.ClusterId";
    /// The `correlation-id` property.
    plain RABBITMQ_CORRELATION_ID = "RabbitMq.CorrelationId";
    /// The `message-id` property.
    plain RABBITMQ_MESSAGE_ID = "RabbitMq.MessageId";
    /// Where replies go.
    guarded RABBITMQ_REPLY_TO = "RabbitMq.ReplyTo";
    /// The sending user.
    guarded RABBITMQ_USER_ID = "RabbitMq.UserId";
    /// From 0 to 255.
    plain RABBITMQ_PRIORITY = "RabbitMq.Priority";
    /// Seconds since 1970.
    plain RABBITMQ_TIMESTAMP_UNIX_TIME = "RabbitMq.TimestampUnixTime";
    /// 1 is transient, 2 persistent.
    plain RABBITMQ_DELIVERY_MODE = "RabbitMq.DeliveryMode";
    /// `true` or `false`.
    plain RABBITMQ_PERSISTENT = "RabbitMq.Persistent";

    /// The queue or topic.
    guarded SERVICE_BUS_QUEUE_OR_TOPIC_NAME = "ServiceBus.QueueOrTopicName";
    /// The subject, also called the label.
    plain SERVICE_BUS_SUBJECT = "ServiceBus.Subject";
    /// The correlation ID.
    plain SERVICE_BUS_CORRELATION_ID = "ServiceBus.CorrelationId";
    /// The session.
    plain SERVICE_BUS_SESSION_ID = "ServiceBus.SessionId";
    /// The partition key.
    plain SERVICE_BUS_PARTITION_KEY = "ServiceBus.PartitionKey";
    /// The ID by which duplicates are dropped.
    guarded SERVICE_BUS_MESSAGE_ID = "ServiceBus.MessageId";
    /// The MIME type.
    plain SERVICE_BUS_CONTENT_TYPE = "ServiceBus.ContentType";
    /// Where replies go.
    guarded SERVICE_BUS_REPLY_TO = "ServiceBus.ReplyTo";
    /// Milliseconds for which it may wait.
    plain SERVICE_BUS_TIME_TO_LIVE_MS = "ServiceBus.TimeToLiveMs";
    /// Application properties, as a JSON object.
    plain SERVICE_BUS_PROPERTIES = "ServiceBus.Properties";
}
