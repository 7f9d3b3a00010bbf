# Sends the changes of the customers that seed.yaml made to SQS, without their names and addresses.
# docs/three-jobs.md builds the plugin from redact.py, and makes the queue.
Plugins:
  - {Name: Redact, Component: redact/plugin.wasm, MayDrop: false}
DataSources:
  - Name: table
    Generator: FromSql
    GeneratorConfiguration:
      Database: PostgreSql
      ConnectionString: ${PG ?? postgresql://test:test-password@127.0.0.1:15432/postgres}
      Query: SELECT * FROM ${SHOP ?? seeded}.customers WHERE id <= 20
  - Name: changes
    Generator: Changes
    DataSourceNames: [table]
    GeneratorConfiguration: {Keys: [id], State: {Path: state/customers}}
Sessions:
  - Name: sync
    Publishers:
      - Name: customers
        DataSourceNames: [changes]
        Filters:
          - Redact: {fields: [name, email]}
        OnUpsert: {}                            # as the plugin left it; a kind with no section is not sent
        OnDelete: {Payload: {id: "{{ id }}", deleted: true}}
        SqsQueue:
          QueueName: customers.fifo             # a FIFO queue keeps each customer's changes in order
          ServiceURL: http://127.0.0.1:14566
          AccessKey: testkey
          SecretKey: testsecret
