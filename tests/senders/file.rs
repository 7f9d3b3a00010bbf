use std::fs;
use std::io::Write;
use std::path::PathBuf;

use crate::framing;
use crate::job::Job;
use crate::resuming::{in_three_shards, kill, resume_to_the_end};
use crate::support::{Finished, Workdir};
use crate::target::{Choosy, Item, Target};

/// A file in a folder that does not exist yet.
struct Output<const PREFIXED: bool>(Workdir);

type Lines = Output<false>;

impl<const PREFIXED: bool> Output<PREFIXED> {
    fn path(&self) -> PathBuf {
        self.0.path("new/folder/out")
    }
}

impl<const PREFIXED: bool> Target for Output<PREFIXED> {
    const SUCCESS: &str = "written";

    fn create() -> Self {
        Self(Workdir::new())
    }

    fn yaml(&self) -> String {
        format!("File: {{Path: {:?}{}}}", self.path(), if PREFIXED { ", Framing: LengthPrefix" } else { "" })
    }

    fn read_back(&self, _: &Finished) -> Vec<Vec<u8>> {
        let bytes = fs::read(self.path()).unwrap_or_default();
        if PREFIXED { framing::prefixed(&bytes) } else { framing::lines(&bytes) }
    }
}

impl Choosy for Lines {
    fn unwelcome(&self, _: usize) -> (Item, &'static str) {
        (Item::bytes("two\nlines"), "newline")
    }
}

suite!(Lines: basics, big_numbers_keep_their_digits, an_empty_body_survives, large_bodies_survive, order_is_kept,
    each_key_keeps_its_order_in_parallel, a_tombstone_fails_alone, a_refused_item_fails_alone);

mod length_prefix {
    suite!(super::Output<true>: binary_bodies_survive, an_empty_body_survives, order_is_kept);
}

/// A job that sends `1` and `2` to a file that holds `before`.
fn job_on(before: &str, settings: &str) -> Job {
    let job = Job::new(&format!("File: {{Path: out, {settings}}}"), vec![Item::json("1"), Item::json("2")]);
    job.workdir.write("out", before);
    job
}

#[test]
fn appends_on_a_line_of_its_own_unless_told_otherwise() {
    for (before, settings, after) in [
        ("old\n", "", "old\n1\n2\n"),
        ("old", "", "old\n1\n2\n"),
        ("old", "Framing: None", "old12"),
        ("a longer old line", "Overwrite: true", "1\n2\n"),
    ] {
        let job = job_on(before, settings);
        job.run().exits(0);
        assert_eq!(job.workdir.read("out"), after);
    }
}

#[test]
fn checking_overwrites_nothing() {
    let job = job_on("old", "Overwrite: true");
    job.check(&["--connect"]).exits(0);
    assert_eq!(job.workdir.read("out"), "old");
}

#[test]
fn two_processes_never_mix_their_items() {
    let target = Lines::create();
    let items: Vec<_> = (0..2000).map(|id| Item::with_text(id, &"x".repeat(2000))).collect();
    let jobs = [(); 2].map(|()| Job::new(&target.yaml(), items.clone()));
    let [run, _] = jobs.each_ref().map(Job::start).map(|running| running.wait().exits(0));
    let mut expected: Vec<_> = items.iter().chain(&items).flat_map(|item| item.body.clone()).collect();
    let mut found = target.read_back(&run);
    expected.sort();
    found.sort();
    assert!(found == expected);
}

#[test]
fn a_full_device_stops_the_run_at_once() {
    let job = Job::new("File: {Path: /dev/full}", Item::many(3)).with("Retry: {OutageMs: 3600000}");
    let run = job.run().exits(1).says("No space left");
    assert_eq!((run.count("written"), run.count("unknown")), (0, 0));
}

const LIMIT_BYTES: u64 = 2500 * 1024;

/// Together they pass the limit. The record packs them far below it.
fn bulky_items() -> Vec<Item> {
    (0..1000).map(|id| Item::with_text(id, &"x".repeat(3000))).collect()
}

/// A limit on the size of files cuts a write short just as a full disk does. Its signal then kills the run, unless
/// the shell command `first` has it ignored.
fn run_to_the_limit(job: &Job, first: &str, arguments: &[&str]) -> Finished {
    let run = job.workdir.run_command(&job.yaml(), arguments);
    let mut limited = job.workdir.program("bash");
    limited.args(["-c", &format!(r#"{first}; ulimit -c 0 -f {}; exec "$@""#, LIMIT_BYTES / 1024), "bash"]);
    limited.arg(run.get_program()).args(run.get_args());
    job.workdir.spawn(limited).wait()
}

#[test]
fn a_write_that_stops_half_way_leaves_whole_items_and_an_exact_record() {
    let target = Lines::create();
    let job = Job::new(&target.yaml(), bulky_items());
    let audit =
        job.audit(&target, &run_to_the_limit(&job, "trap '' XFSZ", &[]).exits(1).says("File too large"));

    let file = fs::read(target.path()).unwrap();
    assert!(file.ends_with(b"\n") && file.len() as u64 > LIMIT_BYTES - 3100);
    assert_eq!(audit.indexes("written"), audit.arrived);
    assert!(audit.indexes("unknown").is_empty());
}

#[test]
fn a_folder_is_refused_before_the_run() {
    Job::new("File: {Path: out/}", Item::many(1)).run().exits(2).says("is a folder");
}

#[test]
fn a_write_that_stops_half_way_keeps_its_whole_items_without_framing_too() {
    let job = Job::new("File: {Path: out, Framing: None}", bulky_items());
    let written = run_to_the_limit(&job, "trap '' XFSZ", &[]).exits(1).count("written");
    let bodies = job.items[..written].iter().flat_map(|item| item.body.clone().unwrap());
    assert!(written > 0 && job.workdir.read("out").bytes().eq(bodies));
}

/// A job that died in the middle of an item.
fn torn<const PREFIXED: bool>(target: &Output<PREFIXED>, arguments: &[&str]) -> Job {
    let job = Job::new(&target.yaml(), bulky_items());
    assert_eq!(run_to_the_limit(&job, ":", arguments).code, None);
    assert_eq!(fs::metadata(target.path()).unwrap().len(), LIMIT_BYTES);
    job
}

fn append<const PREFIXED: bool>(target: &Output<PREFIXED>, bytes: &[u8]) {
    fs::File::options().append(true).open(target.path()).unwrap().write_all(bytes).unwrap();
}

#[test]
fn a_resume_removes_the_item_that_was_cut_short_and_leaves_only_the_file() {
    fn resumes<const PREFIXED: bool>() {
        let target = Output::<PREFIXED>::create();
        resume_to_the_end(&torn(&target, &[]), &target);
        assert_eq!(fs::read_dir(target.path().parent().unwrap()).unwrap().count(), 1);
    }
    resumes::<false>();
    resumes::<true>();
}

#[test]
fn a_writer_that_is_running_removes_the_item_that_another_died_in() {
    let target = Lines::create();
    let survivor = Job::new(&target.yaml(), Vec::new());
    let mut running = survivor.workdir.start(&survivor.yaml().replace("items.jsonl", "'-'"), &[]);
    let mut pipe = running.stdin();
    pipe.write_all(b"1\n").unwrap();
    running.wait_until("it has written", || fs::read(target.path()).is_ok_and(|bytes| bytes == b"1\n"));
    let killed = torn(&target, &[]);
    pipe.write_all(b"2\n").unwrap();
    drop(pipe);
    let mut lines = target.read_back(&running.wait().exits(0));
    assert_eq!([lines.remove(0), lines.pop().unwrap()], [b"1", b"2"]);
    assert!(killed.identify::<Lines>(lines).is_sorted());
}

#[test]
fn what_another_program_added_after_a_crash_is_never_cut() {
    let lines = Lines::create();
    let job = torn(&lines, &[]);
    append(&lines, b"THEIRS");
    let before = fs::read(lines.path()).unwrap();
    job.resume().exits(0);
    assert!(fs::read(lines.path()).unwrap().starts_with(&[&before, &b"\n{"[..]].concat()));

    // No frame could be found behind these bytes, so none is written.
    let frames = Output::<true>::create();
    let job = torn(&frames, &[]);
    append(&frames, b"THEIRS");
    job.resume().exits(1).says("unfinished frame");
    assert!(fs::read(frames.path()).unwrap().ends_with(b"THEIRS"));
}

#[test]
fn a_resume_does_not_overwrite_again() {
    let target = Lines::create();
    target.0.write("new/folder/out", "old\n");
    let job = Job::new(&target.yaml().replace('}', ", Overwrite: true}"), Item::many(1000)).at(1000);
    kill(job.start(), || fs::metadata(target.path()).unwrap().len() > 20_000);
    resume_to_the_end(&job, &target);
}

/// Two publishers open `shared` at once. The run dies before `late` adds to it, and before `own` starts.
#[test]
fn a_resume_overwrites_only_a_file_that_the_run_had_not_begun() {
    const YAML: &str = r#"
DataSources:
  - {Name: items, Generator: Template, GeneratorConfiguration: {Count: 100, Body: "{{ index() }}"}}
Sessions:
  - Name: test
    Streams:
      - {Name: both, Targets: [{Name: file, File: {Path: shared, Overwrite: true}}]}
    Publishers:
      - {Name: first, DataSourceNames: [items], Stream: both}
      - {Name: second, DataSourceNames: [items], Stream: both}
      - Name: slow
        DataSourceNames: [items]
        After: [first, second]
        Policies: [{LoadBalance: {Rate: 100}}]
        File: {Path: slow}
      - {Name: late, DataSourceNames: [items], After: [slow], Stream: both}
      - {Name: own, DataSourceNames: [items], After: [slow], File: {Path: own, Overwrite: true}}
"#;
    let workdir = Workdir::new();
    ["shared", "own"].iter().for_each(|name| workdir.write(name, "old\n"));
    kill(workdir.start(YAML, &[]), || workdir.path("slow").exists());
    workdir.start(YAML, &["--resume", "last"]).wait().exits(0);
    assert_eq!(["shared", "own"].map(|name| workdir.read(name).lines().count()), [300, 100]);
}

#[test]
fn shards_never_mix_their_items() {
    in_three_shards(
        &Output::<true>::create(),
        (0..600).map(|id| Item::with_text(id, &"x".repeat(9000))).collect(),
    );
}

#[test]
fn a_shard_overwrites_nothing() {
    let job = job_on("", "Overwrite: true");
    let shard = |shard| job.workdir.start(&job.yaml(), &["--shard", shard]).wait();
    shard("0/2").exits(0);
    shard("1/2").exits(1).says("could erase the items of another shard");
    assert_eq!(job.workdir.read("out"), "1\n");
}
