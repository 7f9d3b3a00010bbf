//! A resume whose rows the table holds already.

use super::Table;
use crate::job::Job;
use crate::resuming::kill;
use crate::target::{Item, Target};

/// Kills a run with all of `rows` in flight, and then stores those whose `id` is `stored`, as its commit would have.
fn killed(table: &Table, rows: Vec<Item>, stored: &str) -> Job {
    let count = rows.len();
    let job = Job::new(&table.yaml(), rows).with(&format!("Chunk: {{ChunkSize: {count}}}")).past_failures();
    table.sql("BEGIN; LOCK TABLE {}");
    kill(job.start(), || {
        !table.sql("SELECT FROM pg_locks WHERE relation = '{}'::regclass AND NOT granted").is_empty()
    });
    table.sql(&format!(
        "INSERT INTO {{}} (id) SELECT id FROM generate_series(0, {count} - 1) id WHERE {stored}; COMMIT"
    ));
    job
}

fn rows(count: usize) -> Vec<Item> {
    (0..count).map(|id| Item::json(format!(r#"{{"id":{id}}}"#))).collect()
}

#[test]
fn thousands_of_duplicates_are_set_aside_without_halving() {
    let table = Table::of("id int PRIMARY KEY");
    let job = killed(&table, rows(10_000), "id % 1000 <> 7");
    let run = job.resume().exits(0);
    assert_eq!(["resent", "excused", "confirmed"].map(|name| run.count(name)), [10_000, 9990, 10]);
    assert_eq!(table.sql("SELECT count(*) FROM {}"), ["10000"]);
    assert!(job.rows().iter().all(|row| row.attempts <= Some(2)));
}

#[test]
fn duplicates_hide_no_other_refusal() {
    let table = Table::of("id int PRIMARY KEY DEFERRABLE INITIALLY DEFERRED, code varchar(3)");
    table.sql(
        "CREATE FUNCTION {}() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
         CREATE TRIGGER drops BEFORE INSERT ON {} FOR EACH ROW WHEN (NEW.code = 'no') EXECUTE FUNCTION {}()",
    );
    let mut rows = rows(10);
    let odd = [
        (1, r#""code":"four""#, "too long"),
        (3, r#""code":"no""#, "skipped"),
        (5, r#""what":1"#, "no column"),
    ];
    for (id, member, _) in odd {
        rows[id] = Item::json(format!(r#"{{"id":{id},{member}}}"#));
    }
    let job = killed(&table, rows, "id % 2 = 0");
    let run = job.resume().exits(1);
    assert_eq!(["excused", "confirmed"].map(|name| run.count(name)), [5, 2]);
    let rows = job.rows();
    for (id, _, reason) in odd {
        assert!(rows[id].error_text().contains(reason), "{:?}", rows[id]);
    }
    assert_eq!(table.sql("SELECT id FROM {} ORDER BY id"), ["0", "2", "4", "6", "7", "8", "9"]);
}
