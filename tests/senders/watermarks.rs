//! `FromSql` on a table that grows between runs, for each type of watermark that a stand-in has.

use serde_json::Value;

use crate::support::Workdir;
use crate::tables::{Database, Table};

/// `query` selects `MARK` and `V` from a table. `marks` are rising literals of the SQL type `kind`.
pub fn follows_a_table<D: Database>(
    product: &str,
    query: impl Fn(&str) -> String,
    kind: &str,
    marks: [&str; 3],
) {
    let (table, workdir) = (Table::<D>::of(&format!("mark {kind}, v VARCHAR(9)")), Workdir::new());
    let (login, query) = (&table.connection_string, query(&table.name));
    let yaml = format!(
        "
DataSources:
  - Name: rows
    Generator: FromSql
    GeneratorConfiguration:
      Database: {product}
      ConnectionString: {login:?}
      Query: {query:?}
      Watermark: MARK
      State: {{Path: state}}
Sessions:
  - {{Name: test, Publishers: [{{Name: rows, DataSourceNames: [rows], Stdout: {{}}}}]}}"
    );
    let run = || -> String {
        let run = workdir.run(&yaml).exits(0);
        let rows = run.stdout_text().lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        rows.map(|row| row["V"].as_str().unwrap().to_owned()).collect()
    };
    let add = |mark: &str, v: &str| table.sql(&format!("INSERT INTO {{}} (mark, v) VALUES ({mark}, '{v}')"));
    let [low, middle, high] = marks;
    add(middle, "b");
    add(low, "a");
    assert_eq!(run(), "ab", "{kind}");
    // A row that shares the last value is not lost, and one just below it is not read.
    add(high, "d");
    add(middle, "c");
    add(low, "x");
    assert_eq!([run(), run()], ["cd", ""], "{kind}");
}
