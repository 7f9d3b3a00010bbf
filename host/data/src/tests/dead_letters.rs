use std::fs;
use std::os::unix::fs::PermissionsExt;

use proptest::prelude::*;
use spillway_core::record::{DataFilter, DeadLetters, Route, Settled};
use spillway_core::{Batch, Column, ItemId, Items, Outcome};
use tempfile::TempDir;

use super::*;
use crate::{DeadLetterFolder, DeadLetterTrust};

fn route(publisher: &str) -> Route {
    Route {
        session: "load".into(),
        publisher: publisher.into(),
        target: "main".into(),
        destination: "somewhere".into(),
        sources: vec!["orders".into()],
        fingerprints: Vec::new(),
        save_data: true,
        data_filter: DataFilter::default(),
    }
}

fn failed(batch: Batch) -> Settled {
    let ids = (0..batch.len() as u64).map(|index| ItemId { index, ..ItemId::default() }).collect();
    Settled {
        items: Items { batch, ids },
        has_content: true,
        resumable: false,
        first_seq: Some(0),
        outcome: Outcome::Failed,
        attempts: 4,
        due_ns: None,
        sent_ns: None,
        settled_ns: 0,
        destinations: None,
        receipts: None,
        error: Some("too\nlarge".into()),
    }
}

fn secret_order() -> Settled {
    let batch = Batch::new(BodyKind::Json, Column::repeat(br#"{"secret":1.10}"#, 1));
    failed(batch.with_field("OrderKey", Column::repeat(b"secret", 1)))
}

/// The text of the file that keeping `settled` leaves.
fn letter_of(settled: &Settled) -> String {
    let folder = TempDir::new().unwrap();
    let letters = DeadLetterFolder::new(folder.path());
    letters.keep("r1", &route("p"), settled).unwrap();
    fs::read_to_string(letters.file_of("r1", &route("p"))).unwrap()
}

fn rejection_of(letter: &str) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, letter).unwrap();
    match read_all(&json_lines(&file), PLENTY).unwrap().remove(0) {
        Entry::Rejected(reason, _) => reason,
        item => panic!("{item:?}"),
    }
}

#[test]
fn a_letter_says_what_happened_to_which_item() {
    let expected = [
        r#"{"spillway_dead_letter":1,"run":"r1","session":"load","publisher":"p","target":"main","pass":0,"#,
        r#""source":"orders","index":0,"part":0,"outcome":"failed","attempts":4,"error":"too\nlarge","#,
        r#""body_encoding":"json","metadata":{"OrderKey":"secret"},"body":{"secret":1.10}}"#,
        "\n",
    ];
    assert_eq!(letter_of(&secret_order()), expected.concat());
}

#[test]
fn an_unfiltered_item_leaves_no_content_and_is_not_sent_as_a_tombstone() {
    let letter = letter_of(&Settled { has_content: false, ..secret_order() });
    assert!(!letter.contains("secret"), "{letter}");
    assert!(rejection_of(&letter).contains("holds no body"));
}

#[test]
fn a_newer_or_damaged_letter_is_rejected() {
    let letter = letter_of(&secret_order());
    assert!(rejection_of(&letter.replace("letter\":1", "letter\":2")).contains("upgrade"));
    assert!(
        rejection_of(&letter.replace("\"json\"", "\"base64\"")).contains("`body` is missing or malformed")
    );
}

#[test]
fn only_a_trusted_letter_may_choose_a_destination_or_delete() {
    let folder = TempDir::new().unwrap();
    let letters = DeadLetterFolder::new(folder.path());
    let keys = [Some("admin"), None, None].into_iter().collect();
    let bodies = [Some("1"), None, Some("3")].into_iter().collect();
    let batch = Batch::new(BodyKind::Json, bodies).with_field("Redis.Key", keys);
    letters.keep("r1", &route("p"), &failed(batch.clone())).unwrap();
    let whole = entries_of(&Page { batch, rejections: Vec::new(), done: true });
    let read = |path: &Path, dead_letters| {
        let settings = JsonLinesSettings { path: path.to_str().unwrap().into(), dead_letters };
        read_all(&JsonLines::new(settings).unwrap(), PLENTY).unwrap()
    };
    let (own, renamed) = (letters.file_of("r1", &route("p")), folder.path().join("upload.jsonl"));
    assert_eq!(read(&own, DeadLetterTrust::Own), whole);

    fs::copy(&own, &renamed).unwrap();
    fs::set_permissions(&own, fs::Permissions::from_mode(0o644)).unwrap();
    for path in [&own, &renamed] {
        let [Entry::Rejected(key, _), Entry::Rejected(delete, _), plain] =
            &read(path, DeadLetterTrust::Own)[..]
        else {
            panic!("{path:?} was trusted")
        };
        assert!(key.contains("sets `Redis.Key`") && key.contains("`DeadLetters: Any`"), "{key}");
        assert!(delete.contains("tombstone"), "{delete}");
        assert_eq!((plain, read(path, DeadLetterTrust::Any)), (&whole[2], whole.clone()));
        let lines: Vec<_> = fs::read_to_string(path).unwrap().lines().map(json).collect();
        assert_eq!(read(path, DeadLetterTrust::None), lines);
    }
}

#[test]
fn each_route_has_a_private_file_inside_the_folder() {
    let parent = TempDir::new().unwrap();
    let folder = parent.path().join("dead");
    let letters = DeadLetterFolder::new(&folder);
    letters.keep("r1", &route("p"), &failed(Batch::empty())).unwrap();
    assert!(!folder.exists());

    for name in ["../../a", "..\\..\\a", &"é".repeat(500)] {
        letters.keep("r1", &route(name), &secret_order()).unwrap();
    }
    let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
    let modes: Vec<_> = fs::read_dir(&folder).unwrap().map(|file| mode(&file.unwrap().path())).collect();
    assert_eq!((mode(&folder), modes), (0o700, vec![0o600; 3]));
}

#[test]
fn a_torn_letter_is_cut_off_before_the_next_is_kept() {
    let (folder, letter) = (TempDir::new().unwrap(), letter_of(&secret_order()));
    for (whole, torn_bytes) in [(0, 7), (1, 0), (2, 10_000)] {
        let letters = DeadLetterFolder::new(folder.path());
        let path = letters.file_of("r1", &route("p"));
        fs::write(&path, letter.repeat(whole) + &"x".repeat(torn_bytes)).unwrap();
        letters.keep("r1", &route("p"), &secret_order()).unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), letter.repeat(whole + 1));
    }
}

#[test]
fn a_folder_that_cannot_be_written_is_an_error() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let error = DeadLetterFolder::new(file.path()).keep("r1", &route("p"), &secret_order()).unwrap_err();
    assert!(error.to_string().starts_with("cannot keep dead letters in"), "{error}");
}

/// Batches of either kind, with tombstones and binary metadata.
pub(super) fn batches() -> impl Strategy<Value = Vec<Batch>> {
    let bytes = || prop::option::of(prop::collection::vec(any::<u8>(), 0..6));
    let text = prop::option::of(any::<String>());
    let items = prop::collection::vec((bytes(), text, bytes()), 0..5);
    let batch = (any::<bool>(), items).prop_map(|(is_json, items)| {
        let as_json = |text: &Option<String>| text.as_ref().map(|text| serde_json::json!(text).to_string());
        let batch = match is_json {
            true => Batch::new(BodyKind::Json, items.iter().map(|item| as_json(&item.1)).collect()),
            false => Batch::new(BodyKind::Bytes, items.iter().map(|item| item.0.as_ref()).collect()),
        };
        batch
            .with_field("Text", items.iter().map(|item| item.1.as_ref()).collect())
            .with_field("Bytes", items.iter().map(|item| item.2.as_ref()).collect())
    });
    prop::collection::vec(batch, 0..5)
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn letters_read_back_as_the_items_that_they_hold(batches in batches(), count in 1..9u32) {
        let folder = TempDir::new().unwrap();
        let letters = DeadLetterFolder::new(folder.path());
        let mut expected = Vec::new();
        for batch in batches {
            letters.keep("r1", &route("p"), &failed(batch.clone())).unwrap();
            expected.extend(entries_of(&Page { batch, rejections: Vec::new(), done: false }));
        }
        prop_assert_eq!(read_all(&json_lines(folder.path()), Want { count, ..PLENTY }).unwrap(), expected);
    }
}
