//! What a row keeps.

use std::fs::File;

use arrow_ipc::reader::StreamReader;
use proptest::prelude::*;
use serde_json::json;
use spillway_core::Column;

use super::*;
use crate::{Body, files};

#[test]
fn a_row_is_exported_with_every_member_and_its_digits() {
    let recording = Recording::start(Limits::default());
    let mut one = settled(5..6, Outcome::Confirmed);
    let body = Column::repeat(br#"{"z":123456789012345678901234567890.10,"a":1}"#, 1);
    one.items.batch = Batch::new(BodyKind::Json, body)
        .with_field("OrderKey", Column::repeat("é\"".as_bytes(), 1))
        .with_field("Raw", Column::repeat(b"\xff", 1));
    one.items.ids = vec![ItemId { pass: 2, source: 1, index: 5, part: 3 }].into();
    one.receipts = Some(Column::repeat(b"17-0", 1));
    deliver(&*recording.ledger(&route()), one);

    let expected = [
        r#"{"session":"load","publisher":"orders","target":"main","pass":2,"source":"second","index":5,"#,
        r#""part":3,"outcome":"confirmed","attempts":1,"due":"2023-11-14T22:13:20.000000005Z","#,
        r#""sent":"2023-11-14T22:13:20.001000000Z","settled":"2023-11-14T22:13:21.500000000Z","#,
        r#""destination":"redis://127.0.0.1:6379","receipt":"17-0","error":null,"#,
        r#""metadata":{"OrderKey":"é\"","Raw":{"base64":"/w=="}},"body_encoding":"json","#,
        r#""body":{"z":123456789012345678901234567890.10,"a":1}}"#,
        "\n",
    ];
    assert_eq!(export(&recording.finish()), expected.concat());
}

#[test]
fn the_export_tells_text_bytes_and_tombstones_apart() {
    let recording = Recording::start(Limits::default());
    let mut four = settled(0..4, Outcome::Written);
    let bodies: [Option<&[u8]>; 4] = [Some(b"a\nb"), Some(b"\0\xff"), Some(b""), None];
    four.items.batch = Batch::new(BodyKind::Bytes, bodies.into_iter().collect());
    deliver(&*recording.ledger(&route()), four);

    let rows = exported_rows(&recording.finish());
    let bodies: Value = rows.iter().map(|row| json!([row["body_encoding"], row["body"]])).collect();
    assert_eq!(bodies, json!([["text", "a\nb"], ["base64", "AP8="], ["text", ""], ["tombstone", null]]));
}

#[test]
fn without_save_data_only_what_did_not_succeed_has_a_row() {
    let recording = Recording::start(TINY);
    let ledger = recording.ledger(&Route { save_data: false, ..route() });
    let ends = [Outcome::Confirmed, Outcome::Failed, Outcome::Written, Outcome::Unknown, Outcome::Discarded];
    (0..).zip(ends).for_each(|(at, outcome)| deliver(&*ledger, settled(at * 2..at * 2 + 2, outcome)));
    ledger.filtered(3, ItemId::default());
    recording.await_outcomes(13);

    let counts = recording.open().summary().publishers[0].outcomes;
    assert_eq!(Outcome::ALL.map(|outcome| counts.of(outcome)), [2, 2, 2, 2, 3, 2]);
    let kept = [all(2..4, Outcome::Failed), all(6..8, Outcome::Unknown), all(8..10, Outcome::Discarded)];
    assert_eq!(outcomes(&recording.finish()), kept.concat());
}

fn row_kept_by(data_filter: DataFilter, has_content: bool) -> Value {
    let recording = Recording::start(Limits::default());
    let mut one = Settled { has_content, ..settled(0..1, Outcome::Failed) };
    one.items.batch = one.items.batch.with_field("OrderKey", Column::repeat(b"k", 1));
    deliver(&*recording.ledger(&Route { data_filter, ..route() }), one);
    let row = exported_rows(&recording.finish()).remove(0);
    assert_eq!(row["error"], "it was refused");
    let times = ["due", "sent", "settled"].into_iter().filter(|time| row[time].is_string());
    json!([row["body_encoding"], row["body"], row["metadata"], times.count()])
}

#[test]
fn a_data_filter_blanks_the_fields_that_it_names() {
    let keep = DataFilter::default();
    let row = |filter| row_kept_by(filter, true);
    assert_eq!(row(DataFilter { body: false, ..keep }), json!(["omitted", null, {"OrderKey": "k"}, 3]));
    assert_eq!(row(DataFilter { meta_data: false, ..keep }), json!(["json", {"id": 0}, {}, 3]));
    assert_eq!(
        row(DataFilter { timestamp: false, ..keep }),
        json!(["json", {"id": 0}, {"OrderKey": "k"}, 0])
    );
}

#[test]
fn an_item_that_had_yet_to_pass_the_filters_leaves_no_content() {
    assert_eq!(row_kept_by(DataFilter::default(), false), json!(["omitted", null, {}, 3]));
}

#[test]
fn each_segment_is_a_whole_arrow_stream() {
    for count in [0, 300] {
        let recording = Recording::start(TINY);
        deliver(&*recording.ledger(&route()), settled(0..count, Outcome::Confirmed));
        let run = recording.finish();

        let paths = (0..).map(|number| files::segment(run.path(), number));
        let segments: Vec<_> = paths.map_while(|path| File::open(path).ok()).collect();
        assert_eq!(segments.len() > 1, count > 0);
        assert!(!segments.is_empty(), "even a run with no rows shows the columns");
        let batches = segments.iter().flat_map(|file| StreamReader::try_new(file, None).unwrap());
        assert_eq!(batches.map(|batch| batch.unwrap().num_rows() as u64).sum::<u64>(), count);
    }
}

#[test]
fn publishers_on_many_threads_lose_no_row() {
    let recording = Recording::start(TINY);
    std::thread::scope(|scope| {
        for name in ["a", "b", "c"] {
            let ledger = recording.ledger(&Route { publisher: name.into(), ..route() });
            let send = move |at: u64| deliver(&*ledger, settled(at * 5..at * 5 + 5, Outcome::Confirmed));
            scope.spawn(move || (0..40).for_each(send));
        }
    });
    let rows = exported_rows(&recording.finish());
    for name in ["a", "b", "c"] {
        let indexes = rows.iter().filter(|row| row["publisher"] == name).map(|row| row["index"].as_u64());
        assert!(indexes.eq((0..200).map(Some)), "{name}");
    }
}

/// The parts of a row that differ from item to item.
#[derive(Debug, Clone, PartialEq)]
struct Item {
    id: (u64, u32, u64, u32),
    body: Option<Vec<u8>>,
    field: Option<Vec<u8>>,
    receipt: Option<String>,
    destination: Option<String>,
}

fn items() -> impl Strategy<Value = Vec<Item>> {
    let bytes = || prop::option::of(prop::collection::vec(any::<u8>(), 0..300));
    let text = || prop::option::of("[aé\n\"]{0,4}");
    let id = (any::<u64>(), 0..2u32, any::<u64>(), any::<u32>());
    let item = (id, bytes(), bytes(), text(), text())
        .prop_map(|(id, body, field, receipt, destination)| Item { id, body, field, receipt, destination });
    prop::collection::vec(item, 0..12)
}

fn settled_from(items: &[Item], first_seq: u64) -> Settled {
    let batch = Batch::new(BodyKind::Bytes, items.iter().map(|item| item.body.as_ref()).collect())
        .with_field("Field", items.iter().map(|item| item.field.as_ref()).collect());
    let ids = items.iter().map(|item| item.id);
    let ids = ids.map(|(pass, source, index, part)| ItemId { pass, source, index, part });
    Settled {
        items: Items { batch, ids: ids.collect() },
        receipts: Some(items.iter().map(|item| item.receipt.as_ref()).collect()),
        destinations: Some(items.iter().map(|item| item.destination.as_ref()).collect()),
        ..settled(first_seq..first_seq + items.len() as u64, Outcome::Confirmed)
    }
}

fn read_items(run: &Run) -> Vec<Item> {
    let mut items = Vec::new();
    for batch in run.rows().unwrap() {
        items.extend(batch.unwrap().iter().map(|row| Item {
            id: (row.pass, (row.source == "second").into(), row.index, row.part),
            body: match row.body {
                Body::Bytes(bytes) => Some(bytes.to_vec()),
                Body::Tombstone => None,
                other => panic!("{other:?}"),
            },
            field: row.metadata().next().map(|(_, value)| value.to_vec()),
            receipt: row.receipt.map(String::from),
            destination: (row.destination != route().destination).then(|| row.destination.to_owned()),
        }));
    }
    items
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn any_rows_read_back_as_they_were_written(groups in prop::collection::vec(items(), 0..6)) {
        let recording = Recording::start(TINY);
        let (ledger, mut seq) = (recording.ledger(&route()), 0);
        for group in &groups {
            deliver(&*ledger, settled_from(group, seq));
            seq += group.len() as u64;
        }
        prop_assert_eq!(read_items(&recording.finish()), groups.concat());
    }
}
