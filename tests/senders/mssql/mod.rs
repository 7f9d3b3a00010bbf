//! Runs against a stand-in, pysqlbridge, unless `SPILLWAY_TEST_MSSQL` names a real server.
//!
//! The stand-in has no defaults, constraints or CLR types, and no decimal of 30 digits.

use std::cell::RefCell;

use tiberius::{Client, Config};
use tokio::net::TcpStream;
use tokio::runtime::{Builder, Runtime};
use tokio_util::compat::{Compat, TokioAsyncWriteCompatExt};

use crate::tables::{Database, table_cases, value_of};

type Table = crate::tables::Table<MsSql>;

/// A global temporary table lasts as long as the connection that made it.
struct MsSql(RefCell<Client<Compat<TcpStream>>>, Runtime);

impl Database for MsSql {
    const KEY: &str = "MsSqlTable";
    const SERVER: &str = "mssql";
    const PREFIX: &str = "##";
    const COLUMNS: &str = "id int, text nvarchar(max), number nvarchar(40), code nvarchar(3)";
    const READ_BACK: &str = "SELECT CAST(id AS nvarchar(9)), text, number FROM {}";
    const TOO_LONG: &str = "truncated";
    const MANY: usize = 200;
    const SEND_TIMEOUT_MS: u64 = 5000;
    const BEFORE_PORT: &str = ",";

    fn connect(connection_string: &str) -> Self {
        let config = Config::from_ado_string(connection_string).unwrap();
        let runtime = Builder::new_current_thread().enable_all().build().unwrap();
        let stream = runtime.block_on(TcpStream::connect(config.get_addr())).unwrap();
        Self(runtime.block_on(Client::connect(config, stream.compat_write())).unwrap().into(), runtime)
    }

    fn address_and_password(connection_string: &str) -> (String, String) {
        (
            value_of(connection_string, "Server").replace(',', ":"),
            value_of(connection_string, "Password").into(),
        )
    }

    fn query(&self, sql: &str) -> Vec<Vec<Option<String>>> {
        let mut client = self.0.borrow_mut();
        let results = self.1.block_on(client.simple_query(sql)).expect(sql);
        let rows = self.1.block_on(results.into_first_result()).expect(sql);
        rows.iter()
            .map(|row| (0..row.len()).map(|at| row.get::<&str, _>(at).map(str::to_owned)).collect())
            .collect()
    }
}

suite!(Table: basics, faults, a_stall_is_survived, a_swallowed_reply_is_survived, big_numbers_keep_their_digits,
    order_is_kept, each_key_keeps_its_order_in_parallel, a_tombstone_fails_alone,
    a_refused_item_fails_alone, a_wrong_password_stops_the_run_and_is_never_shown);

table_cases!(MsSql: what_is_no_row_fails_alone, members_come_in_any_order_case_and_number,
    an_upsert_changes_only_what_an_item_has, a_wrong_name_is_found_before_anything_is_sent,
    bad_settings_are_refused_with_their_key, a_mistaken_connection_string_is_not_shown);

#[test]
fn the_certificate_is_checked_unless_it_is_trusted() {
    let table = Table::of("id int");
    let connection_string = table.connection_string.clone() + ";TrustServerCertificate=false";
    Table { connection_string, ..table }.is_turned_away("TrustServerCertificate=true");
}

#[test]
fn dates_and_numbers_arrive_as_their_types() {
    let table = Table::of("at datetime, ratio float, n nvarchar(9), doc nvarchar(99)");
    let table = table.with("ColumnTypes: {n: int, doc: json}");
    let rows = [
        r#"{"at":"2030-01-02T03:04:05.1234567Z","ratio":125e-2,"n":1.0e2,"doc":{"a":[1]}}"#,
        r#"{"at":"01/02/2030"}"#,
        r#"{"ratio":""}"#,
    ];
    table.store_all_but(&rows, &[(1, "write a date as"), (2, "not a number")]);
    let read = "SELECT CONVERT(nvarchar(30), at, 121), CAST(ratio AS nvarchar(9)), n, doc FROM {}";
    assert_eq!(table.sql(read), [r#"2030-01-02 03:04:05.123|1.25|100|{"a":[1]}"#]);
}

#[test]
fn a_constructor_in_a_text_column_stays_text() {
    let table = Table::of("place nvarchar(99)").with("IsUDTInsertion: true");
    table.store(&[r#"{"place":"geography::Point(1, 2, 4326)"}"#]);
    assert_eq!(table.sql("SELECT place FROM {}"), ["geography::Point(1, 2, 4326)"]);
}

#[test]
fn many_rows_are_split_into_statements() {
    let table = Table::of("a int, b int, c int");
    table.store(&(0..1500).map(|at| format!(r#"{{"a":{at},"b":1,"c":2}}"#)).collect::<Vec<_>>());
    assert_eq!(table.sql("SELECT CAST(SUM(a) AS nvarchar(9)) FROM {}"), ["1124250"]);
}

/// The stand-in cannot send so much text back.
#[test]
fn long_text_arrives_whole() {
    let table = Table::of("text nvarchar(max)");
    table.store(&[format!(r#"{{"text":"{}end"}}"#, "é".repeat(100_000))]);
    assert_eq!(table.sql("SELECT CAST(LEN(text) AS nvarchar(9)), RIGHT(text, 4) FROM {}"), ["100003|éend"]);
}

#[test]
fn a_watermark_follows_a_table() {
    let query = |table: &str| format!("SELECT mark AS MARK, v AS V FROM {table}");
    for (kind, marks) in [
        ("bigint", ["9007199254740992", "9007199254740993", "10000000000000000"]),
        ("decimal(9, 2)", ["9.49", "9.5", "10.5"]),
        ("datetime", ["'2030-01-02T03:04:05.003'", "'2030-01-02T03:04:05.007'", "'2030-02-01T00:00:00'"]),
        ("nvarchar(9)", ["'a'", "'b''s'", "'c'"]),
    ] {
        crate::watermarks::follows_a_table::<MsSql>("MsSql", query, kind, marks);
    }
}
