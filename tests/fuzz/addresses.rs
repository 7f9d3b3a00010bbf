//! Connection strings, URLs and host names. Building a sender connects to nothing.

use proptest::prelude::*;
use serde_json::{Value, json};
use spillway_senders::SenderSettings;

use crate::damage::damaged_text;
use crate::{seeded, settings};

/// Each sample must be accepted as it is, so that the damage starts from something sound.
fn holds_for<S: SenderSettings>(samples: &[&str], keys: impl Fn(&str) -> Value) {
    let build = |text: &str| settings::<S>(keys(text)).build().map(|sender| sender.profile());
    for sample in samples {
        build(sample).expect(sample);
    }
    proptest!(seeded(), |(text in damaged_text(samples))| {
        if let Err(error) = build(&text) {
            let said = format!("{error:?}");
            prop_assert!(!error.message.is_empty() && !said.contains("hunter2"), "{said}");
        }
    });
}

#[cfg(any(feature = "postgres", feature = "mssql", feature = "oracle"))]
fn table(text: &str) -> Value {
    json!({"ConnectionString": text, "TableName": "t"})
}

#[cfg(feature = "postgres")]
#[test]
fn postgres() {
    let samples = [
        "postgresql://me:hunter2@localhost:1,[::1]:2/my%20data?sslmode=disable&options=-c%20a%3Db",
        "Host=localhost;Port=1;Username=me;Password='a;''hunter2';Search Path=\"a b\";Timeout=5",
    ];
    holds_for::<spillway_senders::postgres::PostgreSqlTableSettings>(&samples, table);
    holds_for::<spillway_senders::postgres::PostgreSqlTableSettings>(
        &[r#"a."b""c".[d]]e]"#],
        |name| json!({"ConnectionString": samples[0], "TableName": name}),
    );
}

#[cfg(feature = "mssql")]
#[test]
fn mssql() {
    let samples = [
        "Server=tcp:localhost,1;User Id=me;Password=hunter2;Initial Catalog=d;Encrypt=true",
        "mssql://me:hunter2@[::1]:1/d?TrustServerCertificate=true",
    ];
    holds_for::<spillway_senders::mssql::MsSqlTableSettings>(&samples, table);
}

#[cfg(feature = "oracle")]
#[test]
fn oracle() {
    let samples = [
        "oracle://me:hunter2@localhost:1/service",
        "Data Source=tcps://localhost:1,[::1]:2/s:pooled?expire_time=2;User ID=me;Password=hunter2",
        "Data Source=(DESCRIPTION=(RETRY_COUNT=1)(ADDRESS=(PROTOCOL=tcp)(HOST=localhost)(PORT=1))\
         (CONNECT_DATA=(SERVICE_NAME=s)));User ID=me;Password=hunter2",
    ];
    holds_for::<spillway_senders::oracle::OracleSqlTableSettings>(&samples, table);
}

#[cfg(feature = "oracle")]
#[test]
fn oracle_refuses_what_its_driver_would_misread() {
    let nested = format!("(DESCRIPTION={}1{}", "(A=".repeat(100_000), ")".repeat(100_001));
    for source in ["localhost:1,é:2/s", "localhost:1/café", &nested] {
        let keys = table(&format!("Data Source={source};User ID=me;Password=p"));
        let error = settings::<spillway_senders::oracle::OracleSqlTableSettings>(keys).build().err().unwrap();
        assert!(error.message.contains("must be ASCII"), "{error:?}");
    }
}

#[cfg(feature = "mongodb")]
#[test]
fn mongodb() {
    holds_for::<spillway_senders::mongodb::MongoDbCollectionSettings>(
        &[
            "mongodb://me:hunter2@localhost:1,[::1]:2/d?w=1&wtimeoutMS=5&maxStalenessSeconds=90&readPreference=nearest",
        ],
        |text| json!({"ConnectionString": text, "DatabaseName": "d", "CollectionName": "c"}),
    );
}

#[cfg(feature = "service-bus")]
#[test]
fn service_bus() {
    holds_for::<spillway_senders::service_bus::ServiceBusSettings>(
        &["Endpoint=sb://localhost:1/;SharedAccessKeyName=a;SharedAccessKey=hunter2=;EntityPath=q/r"],
        |text| json!({"ConnectionString": text}),
    );
}

#[cfg(feature = "http")]
#[test]
fn http() {
    holds_for::<spillway_senders::http::HttpSettings>(
        &["http://localhost:1/a/{{ id }}/b%20c?key=hunter2&d={{ e.f }}", "http://[::1]:1?key=hunter2"],
        |text| json!({"Url": text}),
    );
}

#[cfg(feature = "elastic")]
#[test]
fn elastic() {
    holds_for::<spillway_senders::elastic::ElasticIndexSettings>(
        &["http://localhost:1/base/"],
        |text| json!({"Url": text, "IndexName": "i"}),
    );
}

#[test]
fn socket() {
    holds_for::<spillway_senders::socket::SocketSettings>(
        &["localhost", "[::1]"],
        |text| json!({"Host": text, "Port": 1, "ProtocolType": "Tcp"}),
    );
}
