use std::io::Read;
use std::path::PathBuf;
use std::process::{Child, ChildStdin, Command};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use serde_json::Value;

use super::wait_until;

/// The binary, running in the background. Dropping this kills it.
pub struct Running {
    child: Child,
    stdout: Capture,
    stderr: Capture,
    summary_file: PathBuf,
}

impl Running {
    pub(super) fn spawn(mut command: Command, summary_file: PathBuf) -> Self {
        let _ = std::fs::remove_file(&summary_file);
        let mut child = command.spawn().unwrap();
        let (stdout, stderr) = (Capture::of(child.stdout.take()), Capture::of(child.stderr.take()));
        Self { child, stdout, stderr, summary_file }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Its standard input, which stays open until this is dropped or the process is waited for.
    pub fn stdin(&mut self) -> ChildStdin {
        self.child.stdin.take().expect("standard input is a pipe, and can be taken once")
    }

    /// Sends a signal by name: `INT`, `TERM` or `KILL`.
    pub fn signal(&self, name: &str) {
        let kill =
            Command::new("sh").args(["-c", r#"kill -s "$0" "$1""#, name, &self.pid().to_string()]).status();
        assert!(kill.unwrap().success());
    }

    pub fn stdout_so_far(&self) -> Vec<u8> {
        self.stdout.so_far()
    }

    pub fn stderr_so_far(&self) -> String {
        String::from_utf8_lossy(&self.stderr.so_far()).into_owned()
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    /// Waits for something that the run brings about, and fails at once if it ends without that.
    #[track_caller]
    pub fn wait_until(&mut self, what: &str, mut has_happened: impl FnMut() -> bool) {
        wait_until(what, || {
            let had_ended = self.has_ended();
            let happened = has_happened();
            assert!(happened || !had_ended, "the run ended before {what}:\n{}", self.stderr_so_far());
            happened
        });
    }

    /// Waits for it to end.
    #[track_caller]
    pub fn wait(mut self) -> Finished {
        drop(self.child.stdin.take());
        wait_until("spillway exits", || self.has_ended());
        let code = self.child.wait().unwrap().code();
        // A kill can come between opening the file and writing it.
        let json = std::fs::read(&self.summary_file).ok().filter(|json| code.is_some() || !json.is_empty());
        let summary = json.map(|json| serde_json::from_slice(&json).unwrap());
        Finished {
            code,
            stdout: self.stdout.finish(),
            stderr: String::from_utf8_lossy(&self.stderr.finish()).into_owned(),
            summary: summary.unwrap_or_default(),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("spillway had said:\n{}", self.stderr_so_far());
        }
    }
}

/// What comes out of a pipe, read as it comes.
struct Capture {
    bytes: Arc<Mutex<Vec<u8>>>,
    reader: Option<JoinHandle<()>>,
}

impl Capture {
    fn of(pipe: Option<impl Read + Send + 'static>) -> Self {
        let bytes = Arc::new(Mutex::new(Vec::new()));
        let sink = bytes.clone();
        let reader = pipe.map(|mut pipe| {
            std::thread::spawn(move || {
                let mut buffer = vec![0; 1 << 16];
                while let Ok(count @ 1..) = pipe.read(&mut buffer) {
                    sink.lock().unwrap().extend_from_slice(&buffer[..count]);
                }
            })
        });
        Self { bytes, reader }
    }

    fn so_far(&self) -> Vec<u8> {
        self.bytes.lock().unwrap().clone()
    }

    fn finish(&mut self) -> Vec<u8> {
        self.reader.take().into_iter().for_each(|reader| reader.join().unwrap());
        self.so_far()
    }
}

/// How the binary ended.
#[derive(Debug)]
pub struct Finished {
    /// `None` if a signal killed it.
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
    /// What `--summary` wrote, or null.
    pub summary: Value,
}

impl Finished {
    /// Checks the exit code.
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "spillway said:\n{}", self.stderr);
        self
    }

    /// Checks that standard error holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "spillway did not say {text:?}, but:\n{}", self.stderr);
        self
    }

    pub fn stdout_text(&self) -> &str {
        str::from_utf8(&self.stdout).unwrap()
    }

    /// A count in the summary, such as an outcome's, added up over the publishers.
    #[track_caller]
    pub fn count(&self, name: &str) -> usize {
        let Some(publishers) = self.summary["publishers"].as_array() else {
            panic!("there is no summary; spillway said:\n{}", self.stderr)
        };
        publishers.iter().map(|publisher| publisher[name].as_u64().expect(name) as usize).sum()
    }
}
