//! Removing runs.

use std::fs::{self, File};
use std::time::SystemTime;

use super::*;
use crate::lock::Lock;
use crate::{Prune, Pruned, files};

const HOUR: Duration = Duration::from_secs(3600);
const ALL: Prune = Prune { older_than: None, max_bytes: Some(0), dry_run: false };

fn backdate(path: &Path, hours: u32) {
    File::open(path).unwrap().set_modified(SystemTime::now() - HOUR * hours).unwrap();
}

/// A run that crashed so many hours ago: its ID and size.
fn crashed(store: &Store, hours: u32) -> (String, u64) {
    let writer = store.create_run(NewRun::default()).unwrap();
    deliver(&*writer.ledger(&route()).unwrap(), settled(0..10, Outcome::Confirmed));
    let id = writer.id().to_owned();
    drop(writer);
    let run = store.open(&id).unwrap();
    backdate(&run.path().join(files::JOURNAL), hours);
    (id, run.bytes_on_disk())
}

fn names(store: &Store) -> Vec<String> {
    let entries = fs::read_dir(store.runs()).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn runs_go_by_age_or_by_size_and_the_longest_unwritten_first() {
    let folder = TempDir::new().unwrap();
    let store = Store::at(folder.path());
    assert_eq!(store.prune(ALL), Ok(Pruned::default()));
    let [resumed, oldest, old, new] = [1, 50, 30, 0].map(|hours| crashed(&store, hours));

    let by_age = Prune { older_than: Some(HOUR * 24), ..Prune::default() };
    let expected = Pruned { removed: vec![oldest, old], live: Vec::new(), kept_bytes: resumed.1 + new.1 };
    assert_eq!(store.prune(Prune { dry_run: true, ..by_age }).as_ref(), Ok(&expected));
    assert_eq!(store.list().unwrap().len(), 4);
    assert_eq!(store.prune(by_age), Ok(expected));

    let removed = |max| store.prune(Prune { max_bytes: Some(max), ..Prune::default() }).unwrap().removed;
    assert_eq!(removed(resumed.1 + new.1), []);
    assert_eq!(removed(resumed.1 + new.1 - 1), [resumed]);
    assert_eq!(names(&store), [".gitignore", &new.0]);
}

#[test]
fn a_run_that_is_live_or_being_resumed_stays() {
    let recording = Recording::start(TINY);
    let (store, resumed) = (&recording.store, crashed(&recording.store, 9).0);
    let writer = store.resume(&store.open(&resumed).unwrap(), Unknown::Resend, None).unwrap();
    for dry_run in [true, false] {
        let pruned = store.prune(Prune { dry_run, ..ALL }).unwrap();
        assert_eq!((pruned.removed.len(), pruned.live.len()), (0, 2));
    }
    drop(writer);
    let run = store.open(&resumed).unwrap();
    assert_eq!(store.prune(ALL).unwrap().live, [recording.writer.id()]);
    assert!(store.resume(&run, Unknown::Resend, None).is_err());
    assert_eq!(names(store), [".gitignore", recording.writer.id()]);
}

#[test]
fn what_killed_processes_left_goes_and_what_is_not_ours_stays() {
    let folder = TempDir::new().unwrap();
    let store = Store::at(folder.path());
    let damaged = crashed(&store, 0).0;
    fs::remove_file(store.runs().join(damaged).join(files::MANIFEST)).unwrap();
    let [fresh, locked, stale, half_removed] =
        ["a", "b", "c", "d.removed"].map(|end| format!(".20270101-000000-0000000{end}"));
    for name in [&fresh, &locked, &stale, &half_removed, "2026 notes"] {
        fs::create_dir(store.runs().join(name)).unwrap();
        fs::write(store.runs().join(name).join(files::LOCK), "").unwrap();
    }
    let _lock = Lock::take(&store.runs().join(&locked)).unwrap().unwrap();
    [&locked, &stale].into_iter().for_each(|name| backdate(&store.runs().join(name), 1));

    store.prune(Prune { dry_run: true, ..ALL }).unwrap();
    assert_eq!(names(&store).len(), 7);
    store.prune(ALL).unwrap();
    assert_eq!(names(&store), [&fresh, &locked, ".gitignore", "2026 notes"]);
}

const SHARED_STORE: &str = "SPILLWAY_TEST_SHARED_STORE";

#[test]
fn processes_write_and_prune_one_store_at_once() {
    let work = |store: &Store| {
        for _ in 0..30 {
            let writer = store.create_run(NewRun::default()).unwrap();
            deliver(&*writer.ledger(&route()).unwrap(), settled(0..10, Outcome::Confirmed));
            assert!(store.prune(ALL).unwrap().live.iter().any(|id| id == writer.id()));
            assert!(store.open(writer.id()).unwrap().is_live());
            assert_eq!(writer.finish(success(&writer)).error, None);
        }
    };
    if let Some(folder) = std::env::var_os(SHARED_STORE) {
        println!("ready");
        return work(&Store::at(folder));
    }
    let folder = TempDir::new().unwrap();
    let store = Store::at(folder.path());
    let (mut other, mut lines) = victim("processes_write_and_prune", SHARED_STORE, store.path());
    assert!(lines.any(|line| line == "ready"));
    work(&store);
    assert!(other.wait().unwrap().success());
    assert_eq!(store.prune(ALL).unwrap().kept_bytes, 0);
    assert_eq!(names(&store), [".gitignore"]);
}
