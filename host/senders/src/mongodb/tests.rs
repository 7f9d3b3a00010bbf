use bson::{Bson, Document, doc};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use spillway_core::sender::Fate;
use spillway_core::{Batch, BodyKind, ItemId, Result};

use super::*;
use crate::toolkit::testing::fates;

fn convert(object: &str) -> Result<Document> {
    let mut out = Vec::new();
    document::write(&mut out, object.as_bytes(), None)?;
    Ok(Document::from_reader(&out[..]).unwrap())
}

fn value_of(json: &str) -> Result<Bson> {
    convert(&format!(r#"{{"v":{json}}}"#)).map(|mut document| document.remove("v").unwrap())
}

#[test]
fn a_number_gets_the_first_type_that_keeps_its_digits() {
    let decimal = |text: &str| Bson::Decimal128(text.parse().unwrap());
    for (text, expected) in [
        ("-2147483648", Bson::Int32(i32::MIN)),
        ("2147483648", Bson::Int64(1 << 31)),
        ("9223372036854775807", Bson::Int64(i64::MAX)),
        ("0.00", Bson::Double(0.0)),
        ("19.90", Bson::Double(19.9)),
        ("1E+2", Bson::Double(100.0)),
        ("0.10000000000000001", Bson::Double(0.1)),
        ("1.50000000000000000000", Bson::Double(1.5)),
        ("9007199254740993.0", decimal("9007199254740993.0")),
        ("12345678901234567890.12", decimal("12345678901234567890.12")),
        ("1e999", decimal("1e999")),
        ("-1e-999", decimal("-1e-999")),
    ] {
        assert_eq!(value_of(text), Ok(expected), "{text}");
    }
}

#[test]
fn what_bson_cannot_hold_is_refused_without_quoting_it() {
    let too_deep = "[".repeat(100) + &"]".repeat(100);
    let too_large = format!("\"{}\"", "x".repeat(document::MAX_DOCUMENT_BYTES));
    for (json, cause) in [
        ("9223372036854775808", "`v`: the whole number does not fit in 64 bits"),
        ("0.12345678901234567890123456789012345678", "34 digits"),
        (r#"{"a\u0000":1}"#, "NUL"),
        (r#""\ud800""#, "surrogate"),
        (r#"{"$oid":"1234"}"#, "`v`: the value is not valid Extended JSON"),
        (r#"{"$date":"2024-01-01T00:00:00Z","x":1234}"#, "not valid Extended JSON"),
        (r#"{ "$date":"1234-01-01"}"#, "takes a whole time with a zone"),
        (&too_deep, "more than 100 deep"),
        (&too_large, "16 MiB"),
    ] {
        let error = value_of(json).unwrap_err().to_string();
        assert!(error.contains(cause) && !error.contains("1234"), "{error}");
    }
    assert!(value_of(&too_deep[1..199]).is_ok());
}

#[test]
fn extended_json_takes_effect_and_other_dollar_names_stay() {
    let object = json!({
        "id": {"$oid": "0123456789abcdef01234567"},
        "at": [{"$date": "2024-02-29T12:00:00.5Z"}, {"$date": {"$numberLong": "-1"}}],
        "long": {"$numberLong": "1"},
        "exact": {"$numberDecimal": "1.10"},
        "bytes": {"$binary": {"base64": "AP8=", "subType": "00"}},
        "reference": {"$ref": "other", "$id": {"$numberInt": "7"}},
        "plain": {"$dated": 1},
    });
    let converted = convert(&serde_json::to_string_pretty(&object).unwrap()).unwrap();
    assert_eq!(converted.get_i64("long").unwrap(), 1);
    assert_eq!(Bson::Document(converted), Bson::try_from(object).unwrap());
}

#[test]
fn only_a_document_without_an_id_is_given_one() {
    let given = |object: &str| {
        let mut out = Vec::new();
        let is_given = document::write(&mut out, object.as_bytes(), Some(&[1; 12])).unwrap();
        (is_given, Document::from_reader(&out[..]).unwrap())
    };
    let id = bson::oid::ObjectId::from_bytes([1; 12]);
    assert_eq!(given(r#"{"a":{"_id":1}}"#), (true, doc! {"_id": id, "a": {"_id": 1}}));
    assert_eq!(given(r#"{"a":1,"\u005fid":2}"#), (false, doc! {"a": 1, "_id": 2}));
}

/// The fates after a reply to four documents, of which the last has its own `_id`.
fn fates_after(ordered: bool, reply: Document) -> (usize, Vec<&'static str>) {
    let batch =
        Batch::new(BodyKind::Json, ["{}", "{}", "{}", r#"{"_id":1}"#].map(Some).into_iter().collect());
    let ids = (0..4).map(|index| ItemId { index, ..ItemId::default() }).collect();
    let mut insert =
        Insert::encode(&Request { batch, ids, chunk_ends: Vec::new(), route: 0, is_repeat: false }, true);
    let all = [0, 1, 2, 3];
    let tried = insert.settle(&all, ordered, &reply);
    insert.settle(&all[tried..], ordered, &doc! {"n": 4 - tried as i32});
    let name = |fate: Fate| match fate {
        Fate::Confirmed => "confirmed",
        Fate::Refused(_) => "refused",
        Fate::Duplicate(_) => "duplicate",
        Fate::Busy(..) => "busy",
        Fate::NoAnswer(_) => "unknown",
        other => panic!("{other:?}"),
    };
    (tried, fates(&insert.report()).into_iter().map(name).collect())
}

fn error(index: i32, code: i32, key: &str) -> Document {
    doc! {"index": index, "code": code, "errmsg": "no", "keyPattern": {key: 1}}
}

#[test]
fn a_duplicate_is_a_success_only_for_an_id_that_we_gave() {
    let errors = [error(0, 11000, "_id"), error(1, 11000, "email"), error(3, 11000, "_id")];
    let reply = doc! {"n": 1, "writeErrors": errors.to_vec()};
    assert_eq!(fates_after(false, reply), (4, vec!["confirmed", "duplicate", "confirmed", "duplicate"]));
}

#[test]
fn an_ordered_insert_goes_on_after_a_refusal_but_not_past_an_item_to_retry() {
    let after = |code| fates_after(true, doc! {"n": 1, "writeErrors": [error(1, code, "")]});
    assert_eq!(after(121), (2, vec!["confirmed", "refused", "confirmed", "confirmed"]));
    assert_eq!(after(112), (4, vec!["confirmed", "busy", "busy", "busy"]));
    assert_eq!(after(89), (4, vec!["confirmed", "unknown", "busy", "busy"]));
}

#[test]
fn a_missed_write_concern_or_a_reply_that_does_not_add_up_confirms_nothing() {
    let missed = doc! {"n": 3, "writeErrors": [error(2, 121, "")], "writeConcernError": {"code": 64}};
    assert_eq!(fates_after(false, missed).1, ["unknown", "unknown", "refused", "unknown"]);
    for reply in [doc! {}, doc! {"n": 3}, doc! {"n": 3, "writeErrors": [error(4, 121, "")]}] {
        assert_eq!(fates_after(false, reply).1, ["unknown"; 4]);
    }
}

#[test]
fn settings_are_checked_and_the_login_is_never_shown() {
    let build =
        |text: &str, database, collection| MongoDbCollectionSettings::new(text, database, collection).build();
    let sender = build("mongodb://me:hunter2@127.0.0.1,127.0.0.1:2/?w=majority", "shop", "orders").unwrap();
    assert_eq!(sender.profile().destination, "mongodb://127.0.0.1:27017,127.0.0.1:2/shop.orders");
    for (text, cause) in [
        ("mongodb://me:hunter2@127.0.0.1/?w=0", "w=0"),
        ("mongodb://me:hunter2@127.0.0.1/?tls=true&tlsInsecure=true", "always checked"),
        ("mongodb://me:hunter2@127.0.0.1/?replicaSte=a", "replicaset"),
        ("mongodb://me:hunter2/x@127.0.0.1", "not a valid"),
        ("me:hunter2@127.0.0.1", "not a valid"),
    ] {
        let error = build(text, "shop", "orders").err().unwrap();
        assert!(error.message.contains(cause) && !error.message.contains("hunter2"), "{error}");
    }
    assert_eq!(build("mongodb://127.0.0.1", "a.b", "c").err().unwrap().path, ["DatabaseName"]);
    assert_eq!(build("mongodb://127.0.0.1", "a", "").err().unwrap().path, ["CollectionName"]);
}

fn values() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        (any::<i64>(), 0..64).prop_map(|(bits, shift)| Value::from(bits >> shift)),
        any::<f64>().prop_map(Value::from),
        "(?s).{0,8}".prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 48, 12, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..12).prop_map(Value::from),
            prop::collection::vec(("[^\\x00]{0,4}", inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_json_becomes_the_bson_that_the_library_makes_of_it(value in values(), pretty: bool) {
        let text = if pretty { format!("{value:#}") } else { value.to_string() };
        prop_assert_eq!(value_of(&text).unwrap(), Bson::try_from(value).unwrap());
    }

    #[test]
    fn text_that_is_not_json_cannot_panic(text in r#"\{([\[\]{}:,"1e.\\ tn-]|"\$date"){0,16}"#) {
        let mut out = Vec::new();
        if document::write(&mut out, text.as_bytes(), None).is_ok() {
            prop_assert!(RawDocumentBuf::from_bytes(out).is_ok());
        }
    }
}
