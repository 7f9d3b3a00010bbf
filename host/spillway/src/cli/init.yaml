# yaml-language-server: $schema=spillway.schema.json

# A session file says which items to make, how fast to send them, and where. This one needs no server.

DataSources:
  - Name: orders
    Generator: Template               # or FromJsonLines, FromCSV, FromParquet, or a plugin
    GeneratorConfiguration:           # with no Count here, the source is endless
      Body:
        id: "{{ index() }}"
        order: "{{ uuid() }}"
        email: "user{{ index() }}@example.com"
        amount: "{{ decimal(0, 200, 2) }}"
        status: "{{ pick('new', 'paid', 'shipped') }}"
        at: "{{ now() }}"

Sessions:
  - Name: first
    Publishers:
      - Name: orders
        DataSourceNames: [orders]
        Policies:                     # an item goes only when all of them allow it
          - LoadBalance: {Rate: 20}   # items a second
          - Count: {Count: 20}        # or Timeout: {TimeoutMs: 60000}

        # The target. Put one of the others in its place, or Kafka, RabbitMQ, a database, a bucket or a queue.
        Stdout: {}
        # File: {Path: orders.jsonl}
        # Http: {Url: "http://127.0.0.1:8080/orders", Headers: {Authorization: "Bearer ${API_TOKEN}"}}
