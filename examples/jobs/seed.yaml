# Seeds 100,000 customers and their 250,000 orders into PostgreSQL and MongoDB. See docs/three-jobs.md.
DataSources:
  - Name: customers
    Generator: Template
    GeneratorConfiguration:
      Count: ${CUSTOMERS ?? 100000}
      Body:
        id: "{{ index() + 1 }}"
        name: "{{ name() }}"
        email: "{{ username(name) }}{{ id }}@example.com"   # email(name) would repeat, as names do
        joined: "{{ time('2020-01-01', '2024-06-30') }}"
  - Name: orders
    Generator: Template
    GeneratorConfiguration:
      ForEach: {Source: customers, Count: 1..4}
      Body:
        id: "{{ index() + 1 }}"
        customer_id: "{{ parent.id }}"
        placed: "{{ time(parent.joined, '2024-12-31') }}"
        status: "{{ weighted('shipped': 90, 'paid': 7, 'cancelled': 3) }}"
        total: "{{ lognormal(40, 0.8) }}"

postgres: &postgres ${PG ?? postgresql://test:test-password@127.0.0.1:15432/postgres}
mongodb: &mongodb ${MONGO ?? mongodb://127.0.0.1:17017}

Sessions:
  - Name: postgres
    Publishers:
      - Name: customers
        DataSourceNames: [customers]
        PostgreSqlTable: {ConnectionString: *postgres, TableName: "${SHOP ?? seeded}.customers"}
      - Name: orders
        After: [customers]                                  # so that the foreign key holds
        DataSourceNames: [orders]
        PostgreSqlTable: {ConnectionString: *postgres, TableName: "${SHOP ?? seeded}.orders"}
  - Name: mongodb
    Publishers:
      - Name: customers
        DataSourceNames: [customers]
        Filters:                                            # without $date, a time is stored as text
          - Reshape:
              Body: {id: "{{ id }}", name: "{{ name }}", email: "{{ email }}", joined: {$date: "{{ joined }}"}}
        MongoDbCollection: {ConnectionString: *mongodb, DatabaseName: "${SHOP ?? seeded}", CollectionName: customers}
      - Name: orders
        DataSourceNames: [orders]
        Filters:
          - Reshape:
              Body:
                id: "{{ id }}"
                customer_id: "{{ customer_id }}"
                placed: {$date: "{{ placed }}"}
                status: "{{ status }}"
                total: {$numberDecimal: "{{ string(total) }}"}
        MongoDbCollection: {ConnectionString: *mongodb, DatabaseName: "${SHOP ?? seeded}", CollectionName: orders}
