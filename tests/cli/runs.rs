//! `runs show`, `export` and `prune`, and what `check` says about the record.

mod export;
#[cfg(feature = "parquet")]
mod formats;
mod projection;
mod prune;
mod session_data;
mod show;

use crate::support::{Finished, Workdir, repository};

/// Two sessions. `one/a` has 5 good lines and 2 bad ones, `one/b` sends 4 items to each of two targets, `two/a` sends 4.
const MIXED: &str = "
DataSources:
  - {Name: lines, Generator: FromJsonLines, GeneratorConfiguration: {Path: lines.jsonl}}
  - {Name: items, Generator: Template, GeneratorConfiguration: {Count: 4, Body: {id: '{{ index() }}'}}}
Sessions:
  - Name: one
    Publishers:
      - {Name: a, DataSourceNames: [lines], Policies: [ErrorBudget: {Count: 5}], File: {Path: a.jsonl}}
      - {Name: b, DataSourceNames: [items], Stream: fan}
    Streams:
      - {Name: fan, Targets: [{Name: left, File: {Path: left.jsonl}}, {Name: right, File: {Path: right.jsonl}}]}
  - Name: two
    Publishers: [{Name: a, DataSourceNames: [items], File: {Path: two.jsonl}}]
";

fn after_mixed_run() -> Workdir {
    let workdir = Workdir::new();
    workdir.write("lines.jsonl", "0\n1\n{bad\n3\n{\"a\":1,worse\n5\n6\n");
    workdir.run(MIXED).exits(0);
    workdir
}

impl Workdir {
    /// `spillway runs` with these words.
    #[track_caller]
    fn runs_command(&self, words: &str) -> Finished {
        self.spillway(&Vec::from_iter(["runs"].into_iter().chain(words.split(' '))))
    }

    /// The same with a terminal for its output, which comes back as `stdout`.
    #[track_caller]
    fn runs_on_terminal(&self, words: &str) -> Finished {
        let script = "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";
        let mut command = self.program("python3");
        command.args(["-c", script]).arg(self.command(&[]).get_program()).arg("runs").args(words.split(' '));
        self.spawn(command).wait()
    }

    /// Runs Python with pyarrow and DuckDB.
    #[track_caller]
    fn python_with_arrow(&self, arguments: &[&str]) {
        let mut command = self.program(repository("tests/cli/runs/python").to_str().unwrap());
        let output = command.args(arguments).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}

#[track_caller]
fn assert_holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in\n{text}");
    }
}
