# Sends a message for each upsert of a stored change log. Its deletes are filtered.
#   tests/servers/ctl start kafka
#   KAFKA=$(tests/servers/ctl address kafka) spillway run examples/change-log-to-kafka.yaml
DataSources:
  - Name: feed
    Generator: FromChangeLog
    GeneratorConfiguration:
      Keys: [guid]
      # Or, for a log in Azure Storage, `Azure` with a `ConnectionString` and a `Container`.
      Path: examples/feed
Sessions:
  - Name: example
    Publishers:
      - Name: feed
        DataSourceNames: [feed]
        OnUpsert:
          Payload: {Title: "{{ title }}"}
          MetaData:
            Kafka: {MessageKey: "{{ guid }}", Headers: {applicationId: integration}}
        KafkaTopic:
          HostNames: ["${KAFKA??127.0.0.1:9092}"]
          TopicName: rssfeed
          AllowAutoCreateTopics: true
