//! What the three table senders share: a target for the suite, and cases of their own.

use serde_json::{Map, Value, json};

use crate::job::Job;
#[cfg(any(feature = "postgres", feature = "oracle"))]
use crate::resuming::kill_unanswered;
use crate::suite::fails_alone;
use crate::support::{Finished, server, unique_name};
use crate::target::{Choosy, Guarded, Item, Remote, Target};

/// Makes a test of each named case in this file, for one database.
macro_rules! table_cases {
    ($database:ty: $($case:ident),+ $(,)?) => {
        $(#[test]
        fn $case() {
            $crate::tables::$case::<$database>();
        })+
    };
}
pub(crate) use table_cases;

/// A test's own connection to a database.
pub trait Database: Sized {
    /// The sender's key.
    const KEY: &str;
    /// Its file in `tests/servers`.
    const SERVER: &str;
    /// What the name of a test's table begins with.
    const PREFIX: &str = "";
    /// The suite's columns, and `code`, which holds three characters.
    const COLUMNS: &str;
    /// Selects `id`, `text` and `number` as text, in the order of arrival, from the table `{}`.
    const READ_BACK: &str;
    /// What the server says of text that is too long for its column.
    const TOO_LONG: &str;
    /// As [`Target::MANY`].
    const MANY: usize = 1000;
    /// As [`Remote::SEND_TIMEOUT_MS`].
    const SEND_TIMEOUT_MS: u64 = 1000;
    /// What stands between the host and the port in a connection string.
    const BEFORE_PORT: &str = ":";

    fn connect(connection_string: &str) -> Self;

    /// The server, as `host:port`, and the password.
    fn address_and_password(connection_string: &str) -> (String, String);

    /// Runs `sql`, and gives the rows of text that it selects.
    fn query(&self, sql: &str) -> Vec<Vec<Option<String>>>;
}

/// A table for one test.
pub struct Table<D> {
    pub database: D,
    pub name: String,
    pub connection_string: String,
    /// The sender's keys besides the connection string and the table.
    pub settings: String,
}

impl<D: Database> Table<D> {
    pub fn on(connection_string: String, columns: &str) -> Self {
        let (database, name) = (D::connect(&connection_string), D::PREFIX.to_owned() + &unique_name());
        database.query(&format!("CREATE TABLE {name} ({columns})"));
        Self { database, name, connection_string, settings: String::new() }
    }

    pub fn of(columns: &str) -> Self {
        Self::on(server(D::SERVER), columns)
    }

    pub fn with(self, settings: &str) -> Self {
        Self { settings: settings.into(), ..self }
    }

    /// Runs `sql` with the table's name for each `{}`. Gives each row as its values joined by `|`, with `-` for a null.
    pub fn sql(&self, sql: &str) -> Vec<String> {
        let line = |row: Vec<Option<String>>| {
            Vec::from_iter(row.iter().map(|value| value.as_deref().unwrap_or("-"))).join("|")
        };
        self.database.query(&sql.replace("{}", &self.name)).into_iter().map(line).collect()
    }

    /// Publishes `rows`, and gives the error of each that failed. The rest are confirmed.
    #[track_caller]
    pub fn publish(&self, rows: &[impl AsRef<str>]) -> Vec<(usize, String)> {
        let job =
            Job::new(&self.yaml(), rows.iter().map(|row| Item::json(row.as_ref())).collect()).past_failures();
        let run = job.run();
        let failed = job.rows().into_iter().filter(|row| row.outcome == "failed");
        let failed: Vec<_> = failed.map(|row| (row.index, row.error_text().to_owned())).collect();
        assert_eq!(run.count("confirmed") + failed.len(), rows.len(), "{}", run.stderr);
        failed
    }

    /// Publishes `rows`, all of which have to be confirmed.
    #[track_caller]
    pub fn store(&self, rows: &[impl AsRef<str>]) {
        assert_eq!(self.publish(rows), []);
    }

    /// Publishes `rows`, of which only those in `expected` fail, each with an error that holds the text given.
    #[track_caller]
    pub fn store_all_but(&self, rows: &[impl AsRef<str>], expected: &[(usize, &str)]) {
        let failed = self.publish(rows);
        let agree = |((index, error), (at, reason)): (&(usize, String), &(usize, &str))| {
            index == at && error.contains(reason)
        };
        assert!(failed.len() == expected.len() && failed.iter().zip(expected).all(agree), "{failed:#?}");
    }

    /// Checks that the sender does not get as far as sending.
    #[track_caller]
    pub fn is_turned_away(&self, reason: &str) {
        Job::new(&self.yaml(), Item::many(1)).check(&["--connect"]).exits(1).says(reason);
    }
}

impl<D: Database> Target for Table<D> {
    const KEEPS_BYTES: bool = false;
    const MANY: usize = D::MANY;

    fn create() -> Self {
        Self::of(D::COLUMNS)
    }

    fn yaml(&self) -> String {
        let Self { connection_string, name, settings, .. } = self;
        format!("{}: {{ConnectionString: {connection_string:?}, TableName: {name:?}, {settings}}}", D::KEY)
    }

    fn read_back(&self, _: &Finished) -> Vec<Vec<u8>> {
        let body = |row: Vec<Option<String>>| {
            let number = |at: usize| row[at].as_deref().unwrap_or("null");
            format!(r#"{{"id":{},"text":{},"number":{}}}"#, number(0), json!(row[1]), number(2)).into_bytes()
        };
        self.database.query(&D::READ_BACK.replace("{}", &self.name)).into_iter().map(body).collect()
    }
}

impl<D: Database> Remote for Table<D> {
    const SEND_TIMEOUT_MS: u64 = D::SEND_TIMEOUT_MS;

    fn address(&self) -> String {
        D::address_and_password(&self.connection_string).0
    }

    fn yaml_via(&self, address: &str) -> String {
        self.yaml()
            .replace(&self.address().replace(':', D::BEFORE_PORT), &address.replace(':', D::BEFORE_PORT))
    }
}

impl<D: Database> Guarded for Table<D> {
    fn yaml_with_password(&self, password: &str) -> String {
        self.yaml().replace(&D::address_and_password(&self.connection_string).1, password)
    }
}

impl<D: Database> Choosy for Table<D> {
    fn unwelcome(&self, id: usize) -> (Item, &'static str) {
        (Item::json(format!(r#"{{"id":{id},"code":"four"}}"#)), D::TOO_LONG)
    }
}

/// The value of `key` in ADO.NET text without quotes.
#[cfg(any(feature = "mssql", feature = "oracle"))]
pub fn value_of<'a>(connection_string: &'a str, key: &str) -> &'a str {
    connection_string.split(';').find_map(|pair| pair.strip_prefix(key)?.strip_prefix('=')).expect(key)
}

pub fn what_is_no_row_fails_alone<D: Database>() {
    for (item, reason) in [
        (Item::json("[4]"), "JSON object"),
        (Item::bytes("not JSON"), "not JSON"),
        (Item::json(r#"{"id":4,"texts":"a"}"#), "no column `texts`; did you mean"),
        (Item::json(r#"{"id) VALUES (4); --":4}"#), "no column"),
        (Item::json(r#"{"id":4,"code":{"a":1}}"#), "object or an array"),
        (Item::numbered(4).with("Change", "delete"), "is a delete"),
    ] {
        let error = fails_alone(&Table::<D>::create(), |_| item);
        assert!(error.contains(reason), "{error}");
    }
}

pub fn members_come_in_any_order_case_and_number<D: Database>() {
    let table = Table::<D>::of("id INT, a VARCHAR(9), b VARCHAR(9)");
    let has = |id: usize, bit: usize| (id * 7 % 11) >> bit & 1 == 1;
    let row = |id: usize| {
        let mut row = Map::from_iter([(if has(id, 2) { "ID" } else { "id" }.to_owned(), Value::from(id))]);
        row.extend(has(id, 0).then(|| ("a".to_owned(), "a".into())));
        row.extend(has(id, 1).then(|| ("B".to_owned(), "b".into())));
        Value::from(row).to_string()
    };
    table.store(&(0..40).map(row).collect::<Vec<_>>());
    let line = |id| format!("{}|{}", if has(id, 0) { "a" } else { "-" }, if has(id, 1) { "b" } else { "-" });
    assert_eq!(table.sql("SELECT a, b FROM {} ORDER BY id"), (0..40).map(line).collect::<Vec<_>>());
}

#[cfg(any(feature = "postgres", feature = "oracle"))]
pub fn an_omitted_column_keeps_its_default_and_a_null_does_not<D: Database>() {
    let table = Table::<D>::of("id INT DEFAULT 9, a VARCHAR(9) DEFAULT 'default'");
    table.store(&[r#"{"id":1,"a":"given"}"#, r#"{"id":2}"#, r#"{"id":3,"a":null}"#, "{}", "{}"]);
    assert_eq!(table.sql("SELECT a FROM {} ORDER BY id"), ["given", "default", "-", "default", "default"]);
}

pub fn an_upsert_changes_only_what_an_item_has<D: Database>() {
    let table =
        Table::<D>::of("k VARCHAR(9) PRIMARY KEY, a VARCHAR(9), b VARCHAR(3)").with("UpsertKeys: [k]");
    table.store(&[r#"{"k":"x","a":"1","b":"1"}"#, r#"{"k":"y","a":"1","b":"1"}"#]);
    let rows = [
        r#"{"k":"x","a":"2"}"#,
        r#"{"k":"x","a":"3"}"#,
        r#"{"k":"y","b":"four"}"#,
        r#"{"k":"x","a":"4"}"#,
        r#"{"k":"y","b":null}"#,
        r#"{"a":"5"}"#,
        r#"{"k":"y"}"#,
        r#"{"k":"z"}"#,
    ];
    table.store_all_but(&rows, &[(2, D::TOO_LONG), (5, "needs a value")]);
    assert_eq!(table.sql("SELECT k, a, b FROM {} ORDER BY k"), ["x|4|1", "y|1|-", "z|-|-"]);
}

pub fn a_wrong_name_is_found_before_anything_is_sent<D: Database>() {
    let table = Table::<D>::create().with("UpsertKeys: [missing]");
    table.is_turned_away("no column `missing`");
    let table = table.with("ColumnTypes: {missing: int}");
    table.is_turned_away("no column `missing`");
    let table = Table { name: table.name.clone() + "x", ..table.with("") };
    Job::new(&table.yaml(), Item::many(1)).with("Retry: {OutageMs: 3600000}").check(&["--connect"]).exits(1);
}

pub fn bad_settings_are_refused_with_their_key<D: Database>() {
    let table = Table::<D>::create();
    for (yaml, said) in [
        (table.yaml().replace(&table.name, "a; b"), "not a table's name"),
        (table.yaml().replace(", }", ", CommandTimeoutSeconds: 0}"), "at least 1"),
        (table.yaml().replace(", }", ", ColumnTypes: {id: 'int); --'}}"), "not an SQL type"),
    ] {
        Job::new(&yaml, Vec::new()).check(&[]).exits(2).says(said);
    }
    let yaml = table.with("ParameterizeRows: false").yaml();
    Job::new(&yaml, Vec::new()).check(&[]).exits(0).says("has no effect");
}

pub fn a_mistaken_connection_string_is_not_shown<D: Database>() {
    let job = Job::new(
        &format!("{}: {{ConnectionString: 'Password=a;hunter2', TableName: t}}", D::KEY),
        Vec::new(),
    );
    let check = job.check(&[]).exits(2).says("not `key=value`");
    job.workdir.assert_nowhere("hunter2", &[&check]);
}

#[cfg(any(feature = "postgres", feature = "oracle"))]
pub fn a_resent_row_that_its_key_refuses_does_not_stop_the_run<D: Database>() {
    let table = Table::<D>::of("id INT PRIMARY KEY, text VARCHAR(999)");
    let (proxy, items) = (table.proxy(), (0..30).map(|id| Item::with_text(id, &"x".repeat(999))));
    let job = Job::new(&table.yaml_via(&proxy.address()), items.collect());
    kill_unanswered(&job, &proxy);
    // As if a commit had been the last thing to get through.
    let stored = table.sql("SELECT CAST(id AS VARCHAR(9)) FROM {}");
    let is_lost =
        |row: &crate::support::Row| row.outcome == "unknown" && !stored.contains(&row.index.to_string());
    let id = job.rows().into_iter().find(is_lost).expect("a row was in flight").index;
    table.sql(&format!("INSERT INTO {{}} (id) VALUES ({id})"));

    let run = job.resume().exits(0);
    let row = &job.rows()[id];
    assert!(row.outcome == "unknown" && row.error_text().contains("unique constraint"), "{row:?}");
    assert_eq!(run.count("confirmed") + run.count("excused"), 30);
    assert_eq!(table.sql("SELECT CAST(COUNT(*) AS VARCHAR(9)) FROM {}"), ["30"]);
    // On a first attempt, the same refusal is a failure.
    table.store_all_but(&[r#"{"id":0}"#, r#"{"id":30}"#], &[(0, "unique constraint")]);
}
