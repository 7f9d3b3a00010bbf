//! What a message carries.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::*;
use crate::job::Job;
use crate::suite::{deliver, fails_alone};
use crate::support::{Fault, Proxy};

#[test]
fn attributes_keep_their_types_and_the_receipt_is_the_message_id() {
    let queue = Standard::create();
    let metadata = r#"MetaData: {Sqs: {Attributes: {order: "{{ id }}", note: "née {{ id }}"}}}"#;
    let rows = deliver(&queue, vec![Item::numbered(7)], metadata).rows;
    let message = &queue.messages()[0];
    let attribute = |name: &str| &message.message_attributes().unwrap()[name];
    let read = ["order", "note"].map(attribute).map(|it| (it.data_type(), it.string_value().unwrap()));
    assert_eq!(read, [("Number", "7"), ("String", "née 7")]);
    assert_eq!(rows[0].receipt.as_str(), message.message_id());
}

#[test]
fn awkward_text_survives() {
    let texts =
        ["Zoë, 東京, שלום", r#"'single' "double" \ <a>&amp;"#, "line\nbreak\r\nand\ttab\n", " padded "];
    deliver(&Standard::create(), texts.map(Item::bytes).into(), "");
}

#[test]
fn base64_carries_any_bytes() {
    let (queue, body) = (Standard::create().with("BodyEncoding: Base64"), Vec::from_iter(0..=255));
    Job::new(&queue.yaml(), vec![Item::bytes(body.clone())]).run().exits(0);
    assert_eq!(BASE64_STANDARD.decode(queue.messages()[0].body().unwrap()).unwrap(), body);
}

#[test]
fn an_empty_body_fails_alone() {
    assert!(fails_alone(&Standard::create(), |_| Item::bytes("")).contains("empty"));
}

#[test]
fn attributes_count_when_a_call_is_filled() {
    let attributes = format!(r#"{{"padding":"{}"}}"#, "x".repeat(200_000));
    let items = Item::many(10).into_iter().map(|item| item.with("Sqs.Attributes", &attributes)).collect();
    assert!(deliver(&Standard::create(), items, "").rows.iter().all(|row| row.attempts == Some(1)));
}

#[test]
fn the_queues_own_limit_holds() {
    let queue = Standard::create();
    let lower = queue.client.set_queue_attributes().queue_url(&queue.url);
    call(lower.attributes(QueueAttributeName::MaximumMessageSize, "1024").send());
    let job = Job::new(&queue.yaml(), [1024, 1025].map(|size| Item::bytes(vec![b'x'; size])).into())
        .past_failures();
    let audit = job.audit(&queue, &job.run().exits(1));
    assert_eq!(audit.arrived, [0]);
    assert!(audit.rows[1].error_text().contains("the queue takes 1024"));
}

#[test]
fn an_items_delay_beats_the_senders() {
    let queue = Standard::create().with("DelaySeconds: 900");
    let items = vec![Item::bytes("later"), Item::bytes("now").with("Sqs.DelaySeconds", "0")];
    let run = Job::new(&queue.yaml(), items).run().exits(0);
    assert_eq!((run.count("confirmed"), queue.read_back(&run)), (2, vec![b"now".into()]));
}

#[test]
fn a_url_names_the_queue_too() {
    let queue = Standard::create();
    let path = url::Url::parse(&queue.url).unwrap().path().to_owned();
    let sender = queue.endpoint.sender("SqsQueue", &format!("QueueUrl: '{}{path}'", queue.endpoint.url));
    let job = Job::new(&sender, Item::many(1));
    assert_eq!(job.audit(&queue, &job.run().exits(0)).arrived, [0]);
}

#[test]
fn the_group_is_the_items_then_the_senders_then_the_order_key() {
    let named = Item::bytes("a").with("Sqs.MessageGroupId", "item").with("OrderKey", "order");
    let items = vec![named, Item::bytes("b").with("OrderKey", "order"), Item::bytes("c")];
    for (settings, expected) in
        [("", ["item", "order", "spillway"]), ("MessageGroupId: set", ["item", "set", "set"])]
    {
        let queue = Fifo::create().with(settings);
        deliver(&queue, items.clone(), "");
        let mut messages = queue.messages();
        messages.sort_by(|a, b| a.body.cmp(&b.body));
        let groups =
            messages.iter().map(|it| &it.attributes().unwrap()[&MessageSystemAttributeName::MessageGroupId]);
        assert_eq!(groups.collect::<Vec<_>>(), expected);
    }
}

#[test]
fn fifo_keeps_equal_bodies_and_second_runs_but_drops_a_repeated_id() {
    let queue = Fifo::create();
    let named = Item::bytes("named").with("Sqs.MessageDeduplicationId", "once");
    let job = Job::new(&queue.yaml(), vec![Item::bytes("same"), Item::bytes("same"), named]);
    job.run().exits(0);
    assert_eq!(
        queue.read_back(&job.run().exits(0)),
        ["same", "same", "named", "same", "same"].map(Vec::from)
    );
}

#[test]
fn fifo_resends_an_unanswered_message_and_stores_it_once() {
    let queue = Fifo::create();
    let proxy = Proxy::to(&queue.address());
    let job = Job::new(&queue.yaml_via(&proxy.address()), Item::many(30)).with("SendTimeoutMs: 3000");
    proxy.after(10_000, Fault::SwallowReplies);
    let audit = job.audit(&queue, &job.run().exits(0));
    assert!(audit.rows.iter().any(|row| row.attempts > Some(1)));
    assert_eq!(audit.arrived, Vec::from_iter(0..30));
}

#[test]
fn an_item_can_name_its_queue_and_fails_alone_if_that_will_not_do() {
    let (own, other) = (Standard::create(), Standard::create());
    crate::suite::is_guarded(&own, "Sqs.QueueName", &other.name);
    let names =
        [None, Some(&*other.name), Some("missing"), None, Some("../x"), Some("a.fifo"), Some(&other.name)];
    let item = |(id, name): (usize, Option<&str>)| {
        name.into_iter().fold(Item::bytes(id.to_string()), |item, name| item.with("Sqs.QueueName", name))
    };
    let job = Job::new(&own.yaml(), names.into_iter().enumerate().map(item).collect()).past_failures();
    let run = job.run().exits(1);
    let mut arrived = [own.read_back(&run), other.read_back(&run)];
    arrived.iter_mut().for_each(|bodies| bodies.sort());
    assert_eq!(arrived, [[b"0", b"3"], [b"1", b"6"]]);
    let rows = job.rows();
    assert!(rows[1].destination.as_str().unwrap().ends_with(&other.name) && rows[1].receipt.is_string());
    for (at, reason) in [(2, "`missing`"), (4, "names no queue"), (5, "not both FIFO")] {
        assert!(rows[at].outcome == "failed" && rows[at].error_text().contains(reason), "{:?}", rows[at]);
    }
}
