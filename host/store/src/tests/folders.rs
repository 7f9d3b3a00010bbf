//! Finding runs, and who may read them.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::*;
use crate::{FORMAT_VERSION, files};

fn finished_run(store: &Store, run: NewRun) -> String {
    let writer = store.create_run(run).unwrap();
    assert_eq!(writer.finish(success(&writer)).error, None);
    writer.id().to_owned()
}

fn assert_private(path: &Path) {
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{}", path.display());
    if path.is_dir() {
        fs::read_dir(path).unwrap().for_each(|entry| assert_private(&entry.unwrap().path()));
    }
}

#[test]
fn a_store_is_private_and_hidden_from_git() {
    let recording = Recording::start(TINY);
    deliver(&*recording.ledger(&route()), settled(0..100, Outcome::Confirmed));
    recording.finish();
    assert_private(recording.store.path());
    assert_eq!(fs::read_to_string(recording.store.path().join("runs/.gitignore")).unwrap(), "*\n");
}

#[test]
fn the_manifest_keeps_the_plan_and_the_summary() {
    let folder = TempDir::new().unwrap();
    let (store, plan) = (Store::at(folder.path()), r#"{"Z":1.10,"A":"text"}"#);
    let components = [("Redact".to_owned(), "abc".to_owned())].into();
    let new = NewRun {
        seed: 7,
        plan: plan.parse().unwrap(),
        components,
        file: Some("a.yaml".into()),
        ..NewRun::default()
    };
    let id = finished_run(&store, new.clone());

    let run = store.open(&id).unwrap();
    assert_eq!((run.plan().as_str(), run.components(), run.file()), (plan, &new.components, Some("a.yaml")));
    assert_eq!((run.summary().run, run.summary().status), (id, Status::Succeeded));
    assert!(run.ended().unwrap() >= run.started());
}

#[test]
fn a_run_is_found_by_its_id_a_prefix_or_last() {
    let folder = TempDir::new().unwrap();
    let store = Store::at(folder.path());
    let open =
        |name: &str| store.open(name).map(|run| run.id().to_owned()).map_err(|error| error.to_string());
    assert!(open("last").unwrap_err().starts_with("there are no runs in"));

    let ids = [(); 3].map(|()| finished_run(&store, NewRun::default()));
    assert!(store.list().unwrap().iter().map(Run::id).eq(&ids));
    assert_eq!(open("last").as_ref(), Ok(&ids[2]));
    assert_eq!(open(&ids[0][..ids[0].len() - 1]).as_ref(), Ok(&ids[0]));
    assert!(open("2").unwrap_err().contains("fits 3 runs"));
    for name in ["", "..", "nope"] {
        assert!(open(name).unwrap_err().starts_with("there is no run"), "{name}");
    }
}

#[test]
fn a_run_that_cannot_be_read_hides_no_other() {
    let folder = TempDir::new().unwrap();
    let store = Store::at(folder.path());
    let ids = [(); 3].map(|()| finished_run(&store, NewRun::default()));
    let manifest = |at: usize| folder.path().join("runs").join(&ids[at]).join(files::MANIFEST);
    fs::write(manifest(0), format!(r#"{{"format":{}}}"#, FORMAT_VERSION + 1)).unwrap();
    cut(&manifest(1), 20);

    assert!(store.open(&ids[0]).unwrap_err().to_string().contains("upgrade to open it"));
    assert!(store.open(&ids[1]).unwrap_err().to_string().contains("the record is damaged"));
    assert_eq!((store.scan().unwrap().len(), store.list().unwrap()[0].id()), (3, &*ids[2]));
}

#[test]
fn a_store_that_cannot_be_made_is_named() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let error = Store::at(file.path()).create_run(NewRun::default()).err().unwrap().to_string();
    assert!(error.starts_with(&format!("cannot start a record in {}", file.path().display())), "{error}");
}

#[test]
fn a_finished_run_takes_no_more() {
    let recording = Recording::start(Limits::default());
    let ledger = recording.ledger(&route());
    let run = recording.finish();
    assert!(block_on(ledger.settle(settled(0..1, Outcome::Confirmed))).is_err());
    assert!(admit(&*ledger, 0, &ids(0..1)).is_err());
    assert_eq!(export(&run), "");
}
