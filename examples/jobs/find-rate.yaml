# Finds the highest rate at which RabbitMQ confirms 99 % of messages within 50 ms. See docs/three-jobs.md.
DataSources:
  - Name: orders
    Generator: Template
    GeneratorConfiguration:                     # no Count: the search decides when to stop
      Body: {id: "{{ index() }}", note: "{{ text(200) }}"}
Sessions:
  - Name: search
    SaveData: false                             # the report needs no rows
    Publishers:
      - Name: orders
        DataSourceNames: [orders]
        Policies:
          - FindMaxRate: {MaxMs: 50, Quantile: 0.99, StartRate: 1000}
        RabbitMq:
          Host: 127.0.0.1
          Port: 15673
          Username: guest
          Password: guest
          QueueName: find-rate
          Declare: true
          Arguments: {x-max-length: 100000}     # nothing consumes, so the oldest are dropped
