//! Every format against readers that are not ours.

use crate::session;
use crate::support::{Workdir, repository};

const TEXTS: &[&str] = &[
    "=1+1",
    "+1",
    "-1",
    "@SUM(A1)",
    "\t=1",
    "\r=1",
    "a\r\nb\n",
    "'",
    "\"",
    "a,b;c",
    "007",
    "é 日本 😀",
    "\u{feff}",
    "",
];

fn compare(workdir: &Workdir, rows: usize) {
    for name in ["rows.jsonl", "rows.csv", "rows.parquet"] {
        workdir.runs_command(&format!("export last -o {name}")).exits(0);
    }
    workdir
        .python_with_arrow(&[repository("tests/cli/runs/compare.py").to_str().unwrap(), &rows.to_string()]);
}

#[test]
fn the_store_and_each_export_hold_the_same_rows() {
    let workdir = Workdir::new();
    for (position, text) in TEXTS.iter().enumerate() {
        workdir.write(&format!("files/={position}é"), text);
    }
    workdir.write("files/binary", b"\xfb\xff\0");
    workdir.write(
        "lines.jsonl",
        "-1.10\n\"=A1\"\n{bad\n{\"n\": 123456789012345678901234567890, \"q\": \"\\\"\"}\n",
    );
    let yaml = "
DataSources:
  - {Name: '@files', Generator: FromFileSystem, GeneratorConfiguration: {FileSystem: {Path: files}}}
  - {Name: lines, Generator: FromJsonLines, GeneratorConfiguration: {Path: lines.jsonl}}
  - {Name: many, Generator: Template, GeneratorConfiguration: {Count: 20000, Body: {id: '{{ uuid() }}'}}}
Sessions:
  - Name: '=s'
    Publishers:
      - {Name: '-bytes', DataSourceNames: ['@files'], File: {Path: a, Framing: LengthPrefix}}
      - {Name: 'a,\"b\"', DataSourceNames: [lines], DeadLetter: {Path: dead}, File: {Path: b}}
      - {Name: bare, DataSourceNames: [many], Policies: [Count: {Count: 2}], File: {Path: c},
         DataFilter: {Body: false, Timestamp: false}}
      - {Name: many, DataSourceNames: [many], Policies: [LoadBalance: {Rate: 100000}], File: {Path: d}}
";
    workdir.run(yaml).exits(1);
    compare(&workdir, TEXTS.len() + 1 + 4 + 2 + 20_000);
    assert!(workdir.read("rows.csv").starts_with("\u{feff}session,"));
}

#[test]
fn a_run_without_rows_still_gives_the_columns() {
    let workdir = Workdir::new();
    workdir.run(&session(0, "Stdout: {}")).exits(0);
    compare(&workdir, 0);
}

#[test]
fn parquet_keeps_the_order_across_row_groups_and_takes_filters() {
    let workdir = Workdir::new();
    let padded = session(1000, "File: {Path: /dev/null}")
        .replace("luck:", &format!("pad: {}, luck:", "x".repeat(50_000)));
    workdir.run(&padded).exits(0);
    workdir.runs_command("export -o all.parquet").exits(0);
    workdir.runs_command("export -o none.parquet --outcome failed").exits(0);
    let script = "
import json, pyarrow.parquet as pq
file = pq.ParquetFile('all.parquet')
rows = file.read()
assert file.num_row_groups > 1
assert rows['index'].to_pylist() == [json.loads(body)['id'] for body in rows['body'].to_pylist()] == list(range(1000))
assert pq.read_table('none.parquet').num_rows == 0";
    workdir.python_with_arrow(&["-c", script]);
}

#[test]
fn parquet_goes_to_a_pipe_and_not_to_a_terminal() {
    let workdir = super::after_mixed_run();
    let piped = workdir.runs_command("export --format parquet").exits(0).stdout;
    assert!(piped.starts_with(b"PAR1") && piped.ends_with(b"PAR1"));
    let refused = workdir.runs_on_terminal("export --format parquet").exits(2);
    assert!(refused.stdout_text().starts_with("error: Parquet is not for a terminal"));
}
