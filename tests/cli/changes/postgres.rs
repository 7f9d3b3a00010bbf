//! `FromSql` on a real PostgreSQL.

use std::collections::BTreeMap;

use spillway::core::random;
use tokio::runtime::{Builder, Runtime};
use tokio_postgres::{Client, NoTls, SimpleQueryMessage};

use super::{SECTIONS, changes_to, publishing, sent, source};
use crate::support::{Workdir, server, unique_name};

struct Table {
    url: String,
    name: String,
    runtime: Runtime,
    client: Client,
}

impl Table {
    fn new(columns: &str) -> Self {
        let (url, runtime) =
            (server("postgres"), Builder::new_current_thread().enable_all().build().unwrap());
        let (client, connection) = runtime.block_on(tokio_postgres::connect(&url, NoTls)).unwrap();
        runtime.spawn(connection);
        let table = Self { url, name: format!("\"{}\"", unique_name()), runtime, client };
        table.sql(&format!("CREATE TABLE @ ({columns})"));
        table
    }

    /// The first two columns of what `sql` gives. `@` is the table.
    fn sql(&self, sql: &str) -> BTreeMap<String, String> {
        let pair = |message| match message {
            SimpleQueryMessage::Row(row) => Some((row.get(0)?.to_owned(), row.try_get(1).ok()??.to_owned())),
            _ => None,
        };
        let messages = self.runtime.block_on(self.client.simple_query(&sql.replace('@', &self.name)));
        messages.expect(sql).into_iter().filter_map(pair).collect()
    }

    fn source(&self, name: &str, query: &str, more: &str) -> String {
        let (url, query) = (&self.url, query.replace('@', &self.name));
        source(
            name,
            "FromSql",
            &format!("Database: PostgreSql, ConnectionString: '{url}', Query: '{query}', {more}"),
        )
    }
}

#[test]
fn a_replica_ends_equal_to_its_table_though_runs_are_killed() {
    let (workdir, table) = (Workdir::new(), Table::new("id int PRIMARY KEY, v int"));
    let rows = table.source("rows", "SELECT * FROM @", "");
    let (mut replica, mut cut_short) = (BTreeMap::new(), 0);
    for round in 0..16 {
        let draw = |salt, max| random::up_to(random::draw(round, salt), max);
        // With so few values, many rows change back to what an earlier run saw.
        table.sql(&format!(
            "SELECT setseed(0.{round}1);
             DELETE FROM @ WHERE random() < 0.2;
             INSERT INTO @ SELECT id, floor(random() * 2) FROM generate_series(1, 600) id WHERE random() < 0.5
             ON CONFLICT (id) DO UPDATE SET v = excluded.v"
        ));
        let (is_killed, out) = (round % 4 != 0 && round != 15 && draw(0, 3) > 0, format!("{round}.txt"));
        let pace = if is_killed { "LoadBalance: {Rate: 200}" } else { "" };
        let keys = format!("{SECTIONS}, File: {{Path: {out}}}, Policies: [{pace}]");
        let mut run = workdir.start(&changes_to(&rows, "Keys: [id], MaxDeleteShare: 1", &keys), &[]);
        let written = || std::fs::read_to_string(workdir.path(&out)).unwrap_or_default();
        if is_killed {
            let lines = draw(1, 120).saturating_sub(20) as usize;
            run.wait_until("some changes are sent", || {
                workdir.path(&out).exists() && written().lines().count() >= lines
            });
            run.signal("KILL");
            cut_short += usize::from(run.wait().code.is_none());
        } else {
            run.wait().exits(0);
        }
        for line in written().split_inclusive('\n').filter_map(|line| line.strip_suffix('\n')) {
            match line[1..].split_once(' ') {
                Some((id, v)) => replica.insert(id.to_owned(), v.to_owned()),
                None => replica.remove(&line[1..]),
            };
        }
        assert!(is_killed || replica == table.sql("SELECT id, v FROM @"), "they differ after round {round}");
    }
    assert!(cut_short >= 3, "only {cut_short} runs were killed");
}

#[test]
fn a_watermark_loses_no_row_that_shares_its_value() {
    let (workdir, table) = (Workdir::new(), Table::new("id int, v text, at timestamptz"));
    let rows = table.source("out", "SELECT * FROM @ -- all;", "Watermark: at, State: {Path: state}");
    let yaml = |more| publishing(&rows, &format!("{SECTIONS}, Stdout: {{}}, {more}"));
    let add = |id, micros| {
        table.sql(&format!("INSERT INTO @ VALUES ({id}, 'v', '2030-01-01 00:00:00.00000{micros}Z')"))
    };
    assert_eq!(sent(&workdir, &yaml("")), "");
    add(2, 2);
    add(1, 1);
    assert_eq!(sent(&workdir, &yaml("Policies: [Count: {Count: 1}]")), "+1 v");
    assert_eq!(sent(&workdir, &yaml("")), "+1 v,+2 v");
    assert_eq!(sent(&workdir, &yaml("")), "");
    add(3, 2);
    assert_eq!(sent(&workdir, &yaml("")), "+3 v");
    add(4, 3);
    assert_eq!(sent(&workdir, &yaml("")), "+4 v");
    let shown = workdir.spillway(&["state", "show", "state"]).exits(0);
    assert!(shown.stdout_text().contains(".000003"), "{shown:?}");
    let other = workdir.run(&yaml("").replace("-- all", "WHERE true")).exits(1).says("was made for");
    workdir.assert_nowhere("test-password", &[&shown, &other]);
}

#[test]
fn rows_keep_their_digits_and_stream_to_the_end() {
    let (workdir, table) = (Workdir::new(), Table::new("q numeric, j json"));
    let run = |query| workdir.run(&publishing(&table.source("out", query, ""), "Stdout: {}"));
    table.sql("INSERT INTO @ VALUES (123456789012345678901234567890.10, E'[1,\\n2]')");
    assert_eq!(
        run("SELECT * FROM @;").exits(0).stdout_text(),
        "{\"q\":123456789012345678901234567890.10,\"j\":[1, 2]}\n"
    );
    let many = run("SELECT generate_series(0, 19999) id").exits(0);
    assert_eq!(crate::ids(many.stdout_text()), crate::up_to(20_000));
}

#[test]
fn a_query_that_breaks_off_deletes_nothing() {
    let (workdir, table) = (Workdir::new(), Table::new("id int, v int"));
    let rows = table.source("rows", "SELECT id, 1 / v AS v FROM @", "");
    let yaml = changes_to(&rows, "Keys: [id]", &format!("{SECTIONS}, Stdout: {{}}"));
    table.sql("INSERT INTO @ SELECT generate_series(1, 9000), 1");
    assert_eq!(workdir.run(&yaml).exits(0).count("written"), 9000);
    table.sql("UPDATE @ SET v = 0 WHERE id > 8000");
    assert_eq!(workdir.run(&yaml).exits(1).says("division by zero").stdout_text(), "");
    workdir.spillway(&["preview", Workdir::SESSION, "--connect"]).exits(1).says("division by zero");
}

#[test]
fn a_preview_reads_a_table_only_when_told_to_and_moves_no_state() {
    let (workdir, table) = (Workdir::new(), Table::new("id int, v text"));
    let (marked, rows) = (
        table.source("out", "SELECT * FROM @", "Watermark: id, State: {Path: state}"),
        table.source("rows", "SELECT * FROM @", ""),
    );
    let keys = format!("{SECTIONS}, Stdout: {{}}");
    for yaml in [publishing(&marked, &keys), changes_to(&rows, "Keys: [id]", &keys)] {
        workdir.spillway(&["state", "reset", "state"]).exits(0);
        table.sql("TRUNCATE @; INSERT INTO @ VALUES (1, 'a')");
        assert_eq!(sent(&workdir, &yaml), "+1 a");
        table.sql("INSERT INTO @ VALUES (2, 'b')");
        workdir.write(
            "local.yaml",
            "DataSources:9: {Name: local, Generator: Template, GeneratorConfiguration: {Count: 1, Body: 7}}
Sessions:0:Publishers:1: {Name: q, DataSourceNames: [local], Stdout: {}}",
        );
        let preview = |more: &[&str]| {
            workdir.spillway(&[&["preview", Workdir::SESSION, "-w", "local.yaml"], more].concat()).exits(0)
        };
        assert_eq!(preview(&[]).says("not shown").says("--connect").stdout_text(), "7\n");
        assert_eq!(preview(&["--connect"]).stdout_text(), "+2 b\n7\n");
        assert_eq!(sent(&workdir, &yaml), "+2 b");
        preview(&["--connect"]).says("no items");
    }
}

#[test]
fn a_table_takes_a_delete_only_as_a_payload() {
    let (workdir, table) = (Workdir::new(), Table::new("id int PRIMARY KEY, v text"));
    let sender = format!(
        "PostgreSqlTable: {{ConnectionString: '{}', TableName: '{}', UpsertKeys: [id]}}",
        table.url, table.name
    );
    let yaml = |keys| super::changes("Keys: [id]", &format!("{sender}, {keys}"));
    super::set_rows(&workdir, "ab");
    workdir.run(&yaml("")).exits(0);
    super::set_rows(&workdir, "a");
    workdir.run(&yaml("")).exits(1).says("has no `OnDelete`");
    workdir.run(&yaml("OnDelete: {}")).exits(2).says("cannot delete");
    workdir.run(&yaml("OnDelete: {Payload: {id: '{{ id }}', v: gone}, MetaData: {Change: upsert}}")).exits(0);
    assert_eq!(table.sql("SELECT id, v FROM @").into_values().collect::<Vec<_>>(), ["a", "gone"]);
}
