//! Runs against a stand-in, seerdb's Mirror, unless `SPILLWAY_TEST_ORACLE` names a real server.

use oracledb::{Config, Connection};
use regex::{Captures, Regex};

use crate::tables::{Database, table_cases, value_of};

type Table = crate::tables::Table<Oracle>;

struct Oracle(Connection);

impl Database for Oracle {
    const KEY: &str = "OracleSqlTable";
    const SERVER: &str = "oracle";
    /// The stand-in cannot have a column called `number`.
    const COLUMNS: &str = "arrival INT GENERATED ALWAYS AS IDENTITY, id INT, text CLOB, code VARCHAR2(3)";
    const READ_BACK: &str = "SELECT CAST(id AS VARCHAR2(9)), text, NULL FROM {} ORDER BY arrival";
    const TOO_LONG: &str = "ORA-12899";
    const MANY: usize = 200;
    const SEND_TIMEOUT_MS: u64 = 5000;

    fn connect(connection_string: &str) -> Self {
        let [source, user, password] =
            ["Data Source", "User ID", "Password"].map(|key| value_of(connection_string, key));
        let config = Config::default().set_credentials(user, password).set_connect_string(source).unwrap();
        Self(oracledb::connect(config).unwrap())
    }

    fn address_and_password(connection_string: &str) -> (String, String) {
        let address = value_of(connection_string, "Data Source").split('/').next().unwrap();
        (address.into(), value_of(connection_string, "Password").into())
    }

    fn query(&self, sql: &str) -> Vec<Vec<Option<String>>> {
        // To Oracle, `id` and `"ID"` are one name. The stand-in tells them apart, so all are written as the sender does.
        let name = |found: &Captures| {
            found.get(1).map_or(found[0].into(), |name| format!("{:?}", name.as_str().to_uppercase()))
        };
        let sql = &*Regex::new(r"'[^']*'|\b([a-z]\w*)").unwrap().replace_all(sql, name);
        let mut rows = Vec::new();
        if sql.starts_with("SELECT") {
            for row in self.0.query(sql, &[]).expect(sql).map(Result::unwrap) {
                rows.push((0..row.columns().len()).map(|at| row.get(at).unwrap()).collect());
            }
        } else {
            self.0.execute(sql, &[]).expect(sql);
        }
        self.0.commit().unwrap();
        rows
    }
}

suite!(Table: basics, faults, a_stall_is_survived, a_swallowed_reply_is_survived, large_bodies_survive,
    order_is_kept, each_key_keeps_its_order_in_parallel, a_tombstone_fails_alone, a_refused_item_fails_alone,
    a_wrong_password_stops_the_run_and_is_never_shown);

table_cases!(Oracle: what_is_no_row_fails_alone, members_come_in_any_order_case_and_number,
    an_omitted_column_keeps_its_default_and_a_null_does_not, an_upsert_changes_only_what_an_item_has,
    a_wrong_name_is_found_before_anything_is_sent, bad_settings_are_refused_with_their_key,
    a_mistaken_connection_string_is_not_shown, a_resent_row_that_its_key_refuses_does_not_stop_the_run);

#[test]
fn values_are_bound_as_their_columns_types_even_after_nulls() {
    let table =
        Table::of("id INT, n NUMBER, f BINARY_DOUBLE, t TIMESTAMP, z TIMESTAMP WITH TIME ZONE, r RAW(9)");
    let rows = [
        r#"{"id":0,"n":null,"f":null,"t":null,"z":null,"r":null}"#,
        r#"{"id":1,"n":-15e-8,"f":1.25,"t":"2030-01-02T03:04:05.5","z":"2030-01-02T03:04:05+02:00","r":"0x00ff"}"#,
        r#"{"id":2,"t":"02-JAN-30"}"#,
        r#"{"id":3,"n":1e126}"#,
        r#"{"id":4,"r":"text"}"#,
    ];
    table.store_all_but(&rows, &[(2, "write a date as"), (3, "38 digits"), (4, "hexadecimal")]);
    let matching = "n = -0.00000015 AND f = 1.25 AND t = TIMESTAMP '2030-01-02 03:04:05.5' \
        AND z = TIMESTAMP '2030-01-02 01:04:05 +00:00' AND r = HEXTORAW('00FF')";
    assert_eq!(table.sql(&format!("SELECT CAST(id AS VARCHAR2(9)) FROM {{}} WHERE {matching}")), ["1"]);
}

#[test]
fn the_rows_before_a_bad_one_are_stored_once() {
    let table = Table::of("id NUMBER(9) CHECK (id <> 7)");
    table.store_all_but(
        &(0..10).map(|id| format!(r#"{{"id":{id}}}"#)).collect::<Vec<_>>(),
        &[(7, "ORA-02290")],
    );
    assert_eq!(table.sql("SELECT CAST(COUNT(*) AS VARCHAR2(9)) FROM {}"), ["9"]);
}

#[test]
fn an_empty_string_is_a_null_and_so_no_key() {
    let table = Table::of("k VARCHAR2(9), a VARCHAR2(9)").with("UpsertKeys: [k]");
    table.store_all_but(&[r#"{"k":"k","a":""}"#, r#"{"k":"","a":"a"}"#], &[(1, "cannot be empty")]);
    assert_eq!(table.sql("SELECT k, a FROM {}"), ["k|-"]);
}

#[test]
fn big_numbers_keep_their_digits() {
    let table = Table::of("n NUMBER(38)");
    let numbers = ["-123456789012345678901234567890", "9223372036854775808", &"9".repeat(38)];
    table.store(&numbers.map(|number| format!(r#"{{"n":{number}}}"#)));
    assert_eq!(table.sql("SELECT CAST(n AS VARCHAR2(40)) AS digits FROM {} ORDER BY n"), numbers);
}

#[test]
fn column_types_say_how_a_value_is_bound() {
    let table =
        Table::of("d DATE, doc VARCHAR2(99), n VARCHAR2(9)").with("ColumnTypes: {doc: JSON, n: NUMBER}");
    table.store(&[r#"{"d":"2030-01-02","doc":{"a":[1]},"n":1.0e2}"#]);
    assert_eq!(table.sql("SELECT TO_CHAR(d, 'YYYY-MM-DD'), doc, n FROM {}"), [r#"2030-01-02|{"a":[1]}|100"#]);
}

#[test]
fn a_key_that_its_column_pads_is_found_again() {
    let table = Table::of("k CHAR(9), a VARCHAR2(9)").with("UpsertKeys: [k]");
    table.store(&[r#"{"k":"k","a":"1"}"#, r#"{"k":"k","a":"2"}"#]);
    assert_eq!(table.sql("SELECT a FROM {}"), ["2"]);
}

#[test]
fn a_watermark_follows_a_table() {
    let query = |table: &str| format!(r#"SELECT "MARK", "V" FROM "{}""#, table.to_uppercase());
    let of_kind = |kind, marks| crate::watermarks::follows_a_table::<Oracle>("Oracle", query, kind, marks);
    of_kind("NUMBER(20)", ["9007199254740992", "9007199254740993", "10000000000000000"]);
    of_kind("VARCHAR2(9)", ["'a'", "'b''s'", "'c'"]);
    of_kind("DATE", ["DATE '2030-01-01'", "DATE '2030-01-02'", "DATE '2030-02-01'"]);
    of_kind(
        "TIMESTAMP",
        [
            "TIMESTAMP '2030-01-02 03:04:05.000001'",
            "TIMESTAMP '2030-01-02 03:04:05.000002'",
            "TIMESTAMP '2030-02-01 00:00:00'",
        ],
    );
    of_kind(
        "TIMESTAMP WITH TIME ZONE",
        [
            "TIMESTAMP '2030-01-02 03:00:00 +02:00'",
            "TIMESTAMP '2030-01-02 02:00:00 +00:00'",
            "TIMESTAMP '2030-01-02 01:00:00 -02:00'",
        ],
    );
}
