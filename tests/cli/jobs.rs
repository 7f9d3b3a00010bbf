//! The examples that docs/three-jobs.md walks through.

use std::fs;

use mongodb::bson::{Document, doc};
use tokio_postgres::NoTls;

use crate::support::{Workdir, guest, repository, server, unique_name};

fn example(name: &str) -> String {
    fs::read_to_string(repository("examples/jobs").join(name)).unwrap()
}

#[tokio::test]
async fn both_databases_get_the_same_customers_and_orders() {
    let (workdir, shop) = (Workdir::new(), unique_name().replace('-', "_"));
    let (pg, mongo) = (server("postgres"), server("mongodb"));
    let (client, connection) = tokio_postgres::connect(&pg, NoTls).await.unwrap();
    tokio::spawn(connection);
    client.batch_execute(&example("seed.sql").replace("seeded", &shop)).await.unwrap();
    let run = |yaml: &str| {
        let mut command = workdir.run_command(yaml, &[]);
        command.envs([("PG", &*pg), ("MONGO", &mongo), ("SHOP", &shop), ("CUSTOMERS", "200")]);
        workdir.spawn(command).wait()
    };

    let unordered = example("seed.yaml").replace("After: [customers]", "").replacen(
        "DataSourceNames: [customers]",
        "After: [orders]\n        DataSourceNames: [customers]",
        1,
    );
    run(&unordered).exits(1).says("name it in this one's `After`");

    run(&example("seed.yaml")).exits(0);
    let query = format!("SELECT count(*), count(DISTINCT customer_id), sum(total)::text FROM {shop}.orders");
    let row = client.query_one(&query, &[]).await.unwrap();
    assert_eq!((row.get::<_, i64>(0), row.get::<_, i64>(1)), (500, 200));
    let database = mongodb::Client::with_uri_str(&mongo).await.unwrap().database(&shop);
    let dated = doc! {"joined": {"$type": "date"}};
    assert_eq!(database.collection::<Document>("customers").count_documents(dated).await.unwrap(), 200);
    let sum = [doc! {"$group": {"_id": 0, "total": {"$sum": "$total"}}}];
    let mut sums = database.collection::<Document>("orders").aggregate(sum).await.unwrap();
    assert!(sums.advance().await.unwrap());
    let total = sums.deserialize_current().unwrap().get_decimal128("total").unwrap().to_string();
    assert_eq!(total, row.get::<_, String>(2));
}

#[test]
fn the_search_runs_and_a_missing_login_is_named() {
    let address = server("rabbitmq");
    let port = address.rsplit(':').next().unwrap().split('/').next().unwrap();
    let yaml = example("find-rate.yaml")
        .replace("15673", port)
        .replace(": find-rate", &format!(": {}", unique_name()));
    let easy = yaml
        .replace("MaxMs: 50, Quantile: 0.99", "MaxMs: 60000, Quantile: 0.01, MaxRate: 1000, TrialMs: 500");
    Workdir::new().run(&easy).exits(0).says("with p1 within 60000 ms");
    Workdir::new()
        .run(&easy.replace("Username: guest", ""))
        .exits(1)
        .says("With no `Username`, the login is `admin`");
}

/// The plugin suite builds Python components. Here the same source runs in CPython, and a copying filter stands in.
#[test]
fn the_redaction_blanks_rows_passes_deletes_and_refuses_a_missing_column() {
    let workdir = Workdir::new();
    workdir.write("redact.py", example("redact.py"));
    let script = r#"
from redact import Item, Redact, Reject
redact = Redact(["name"]).filter
print(redact(Item.of_json({"id": 1, "name": "a"})).json())
print(redact(Item.of_json({"id": 2}).with_metadata("Change", "delete")).json())
try:
    redact(Item.of_json({"id": 3, "renamed": "a"}))
except Reject as error:
    print(error)
"#;
    let mut python = workdir.program("python3");
    python.args(["-Bc", script]).env("PYTHONPATH", repository("sdk/python"));
    let printed = "{'id': 1, 'name': '[redacted]'}\n{'id': 2}\nthe row has no `name`\n";
    assert_eq!(workdir.spawn(python).wait().exits(0).stdout_text(), printed);

    workdir.write("redact/plugin.wasm", fs::read(guest("copy")).unwrap());
    assert!(!workdir.check(&example("redact.yaml"), &[]).exits(0).stderr.contains("filtered"));
}
