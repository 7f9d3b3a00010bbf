use serde_json::{Value, json};
use spillway_core::fields::ELASTIC_ID;
use spillway_core::{Batch, BodyKind, ItemId};

use super::*;
use crate::toolkit::testing::fates;

/// Each item is its body and its own ID.
fn encode(items: &[(Option<&str>, Option<&str>)], gives_ids: bool) -> (Bulk, String) {
    let batch = Batch::new(BodyKind::Json, items.iter().map(|item| item.0).collect())
        .with_field(ELASTIC_ID, items.iter().map(|item| item.1).collect());
    let ids = (0..items.len() as u64).map(|index| ItemId { index, ..ItemId::default() }).collect();
    let (bulk, body) =
        Bulk::encode(&Request { batch, ids, chunk_ends: Vec::new(), route: 0, is_repeat: false }, gives_ids);
    (bulk, String::from_utf8(body).unwrap())
}

#[test]
fn an_id_stays_inside_its_action_and_what_cannot_be_sent_is_left_out() {
    let long = "x".repeat(513);
    let object = Some(r#"{"n": 1.10}"#);
    let items =
        [(object, Some("a\"}}\n")), (None, None), (Some("[]"), None), (object, Some(&*long)), (object, None)];
    let (bulk, body) = encode(&items, false);
    assert_eq!(body, "{\"index\":{\"_id\":\"a\\\"}}\\n\"}}\n{\"n\": 1.10}\n{\"create\":{}}\n{\"n\": 1.10}\n");

    let report =
        bulk.read(br#"{"items":[{"index":{"_id":"a\"","status":200}},{"create":{"_id":"b","status":201}}]}"#);
    let confirmed: Vec<_> = fates(&report).iter().map(|fate| *fate == Fate::Confirmed).collect();
    assert_eq!(confirmed, [true, false, false, false, true]);
    assert_eq!(report.receipts, Some([Some("a\""), None, None, None, Some("b")].into_iter().collect()));
}

fn fate_of(own_id: Option<&str>, status: u16, kind: &str) -> Fate {
    let error = json!({"type": kind, "reason": "no", "caused_by": {"type": "deeper", "reason": null}});
    let reply = json!({"items": [{"create": {"status": status, "error": error}}]});
    fates(&encode(&[(Some("{}"), own_id)], true).0.read(reply.to_string().as_bytes())).remove(0)
}

#[test]
fn each_item_of_a_successful_reply_has_its_own_fate() {
    let conflict = "version_conflict_engine_exception";
    assert_eq!(fate_of(None, 409, conflict), Fate::Confirmed);
    assert!(matches!(fate_of(Some("mine"), 409, conflict), Fate::Duplicate(_)));
    assert_eq!(fate_of(None, 400, "bad"), Fate::Refused("status 400: bad: no: deeper".into()));
    assert!(matches!(fate_of(None, 429, "rejected_execution_exception"), Fate::Busy(..)));
    assert!(matches!(fate_of(None, 503, "unavailable_shards_exception"), Fate::Busy(..)));
    assert!(matches!(fate_of(None, 500, "node_closed_exception"), Fate::NoAnswer(_)));
}

#[test]
fn a_reply_that_does_not_add_up_confirms_nothing() {
    for reply in ["", "<html>", "{}", r#"{"items":[]}"#, r#"{"items":[{"create":{"status":201}}"#] {
        let report = encode(&[(Some("{}"), None)], true).0.read(reply.as_bytes());
        assert!(matches!(fates(&report)[..], [Fate::NoAnswer(_)]), "{reply}");
    }
}

#[test]
fn settings_are_checked_and_the_login_is_never_shown() {
    let build = |change: Value| {
        let mut settings = json!({"Url": "http://me:hunter2@localhost:9200/search/", "IndexName": "orders"});
        settings.as_object_mut().unwrap().extend(change.as_object().unwrap().clone());
        serde_json::from_value::<ElasticIndexSettings>(settings).unwrap().build()
    };
    assert_eq!(build(json!({})).unwrap().profile().destination, "http://localhost:9200/search/orders");
    assert!(build(json!({"IndexName": "<logs-{now/d}>"})).is_ok());
    for (key, value) in [
        ("IndexName", "Orders"),
        ("IndexName", ""),
        ("IndexName", "a/b"),
        ("IndexName", "_all"),
        ("Url", "http://localhost?a"),
        ("ApiKey", "beside a login"),
    ] {
        assert_eq!(build(json!({ key: value })).err().unwrap().path, [key], "{value}");
    }
}
