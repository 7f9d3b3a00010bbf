//! RabbitMQ's AMQP 1.0 stands in for Service Bus. It shows framing and settlement, and nothing of Azure's own.

use fe2o3_amqp::types::messaging::{Data, Message, MessageId};
use fe2o3_amqp::types::primitives::SimpleValue;
use fe2o3_amqp::{Connection, Receiver, Session};

use crate::amqp::Queue;
use crate::job::Job;
use crate::suite::fails_alone;
use crate::support::{Fault, Finished, TlsFront, server};
use crate::target::{Choosy, Guarded, Item, Limited, Remote, Target};

pub struct Entity(pub Queue);

impl Entity {
    pub fn connection_string(&self, key: &str) -> String {
        let login = format!("SharedAccessKeyName={};SharedAccessKey={key}", self.0.url.username());
        format!("Endpoint=sb://{}/;{login};UseDevelopmentEmulator=true", self.address())
    }

    fn sender_with_key(&self, key: &str, settings: &str) -> String {
        let (connection, name) = (self.connection_string(key), &self.0.name);
        format!(
            "ServiceBus: {{ConnectionString: {connection:?}, QueueOrTopicName: /queues/{name}, {settings}}}"
        )
    }

    fn sender(&self, settings: &str) -> String {
        self.sender_with_key(self.0.password(), settings)
    }

    fn take_messages(&self) -> Vec<Message<Data>> {
        let length = self.0.length();
        let mut url = self.0.url.clone();
        url.set_path("");
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
            let mut connection = Connection::open("reader", url).await.unwrap();
            let mut session = Session::begin(&mut connection).await.unwrap();
            let source = format!("/queues/{}", self.0.name);
            let mut receiver = Receiver::attach(&mut session, "reader", source).await.unwrap();
            let mut messages = Vec::new();
            for _ in 0..length {
                let delivery = receiver.recv::<Data>().await.unwrap();
                receiver.accept(&delivery).await.unwrap();
                messages.push(delivery.into_message());
            }
            messages
        })
    }
}

impl Target for Entity {
    fn create() -> Self {
        Self(Queue::declare(&server("rabbitmq"), &[]))
    }

    fn yaml(&self) -> String {
        self.sender("")
    }

    fn read_back(&self, _: &Finished) -> Vec<Vec<u8>> {
        self.0.take_bodies()
    }
}

impl Remote for Entity {
    fn address(&self) -> String {
        self.0.address()
    }
}

impl Choosy for Entity {
    fn unwelcome(&self, id: usize) -> (Item, &'static str) {
        (Item::numbered(id).with("ServiceBus.SessionId", "a").with("ServiceBus.PartitionKey", "b"), "differs")
    }
}

impl Limited for Entity {
    const TOO_MANY_BYTES: usize = 16 << 20;
}

impl Guarded for Entity {
    fn yaml_with_password(&self, password: &str) -> String {
        self.sender_with_key(password, "")
    }
}

suite!(Entity: basics, faults, a_stall_is_survived, a_swallowed_reply_is_survived, big_numbers_keep_their_digits,
    binary_bodies_survive, an_empty_body_survives, large_bodies_survive, order_is_kept,
    each_key_keeps_its_order_in_parallel, a_tombstone_fails_alone, a_refused_item_fails_alone,
    an_oversized_item_fails_alone, a_wrong_password_stops_the_run_and_is_never_shown);

fn id_of(message: &Message<Data>) -> &str {
    match &message.properties.as_ref().unwrap().message_id {
        Some(MessageId::String(id)) => id,
        other => panic!("{other:?}"),
    }
}

#[test]
fn every_property_arrives_and_an_items_own_wins() {
    let to = Entity::create();
    let sender = to.sender(
        "CorrelationId: c, SessionId: s, PartitionKey: s, ContentType: t, ReplyTo: r, TimeToLiveMs: 600000, \
         Subject: usual, Properties: {text: é, number: 7}",
    );
    let own = [("Subject", "own"), ("MessageId", "m1"), ("Properties", r#"{"flag":true}"#)];
    let own = own
        .iter()
        .fold(Item::numbered(1), |item, (name, value)| item.with(&format!("ServiceBus.{name}"), value));
    let job = Job::new(&sender, vec![Item::numbered(0), own]);
    job.run().exits(0);

    let (messages, rows) = (to.take_messages(), job.rows());
    let usual = vec![("text", SimpleValue::from("é")), ("number", 7_i64.into())];
    for (at, (subject, members)) in
        [("usual", usual), ("own", vec![("flag", true.into())])].into_iter().enumerate()
    {
        let (message, properties) = (&messages[at], messages[at].properties.clone().unwrap());
        let texts = [properties.subject, properties.group_id, properties.reply_to].map(Option::unwrap);
        assert_eq!(texts, [subject, "s", "r"]);
        assert_eq!(properties.correlation_id, Some(MessageId::String("c".into())));
        assert_eq!(
            (properties.content_type, message.header.as_ref().unwrap().ttl),
            (Some("t".into()), Some(600_000))
        );
        assert!(format!("{:?}", message.message_annotations).contains("x-opt-partition-key"));
        let arrived = message.application_properties.iter().flat_map(|map| map.iter());
        assert_eq!(Vec::from_iter(arrived.map(|(name, value)| (&**name, value.clone()))), members);
        assert_eq!(rows[at].receipt, id_of(message));
    }
    assert_eq!(id_of(&messages[1]), "m1");
}

#[test]
fn with_duplicate_detection_an_unanswered_message_is_resent_under_its_id() {
    let to = Entity::create();
    let proxy = to.proxy();
    let sender = to.sender("DuplicateDetection: true").replace(&to.address(), &proxy.address());
    let job = Job::new(&sender, Item::many(100)).paced().with("SendTimeoutMs: 1000");
    proxy.after(10_000, Fault::SwallowReplies);
    assert_eq!(job.run().exits(0).count("confirmed"), 100);

    // The stand-in keeps the duplicates that Service Bus would drop.
    let (messages, rows) = (to.take_messages(), job.rows());
    assert!(messages.len() > 100);
    for message in &messages {
        let index = job.items.iter().position(|item| item.body.as_deref() == Some(&message.body.0)).unwrap();
        assert_eq!(rows[index].receipt, id_of(message));
    }
    assert_eq!(std::collections::HashSet::<_>::from_iter(messages.iter().map(id_of)).len(), 100);
}

#[test]
fn a_property_past_azures_limits_fails_its_item_alone() {
    let large = "x".repeat(30_000);
    let all = format!(r#"{{"a":"{large}","b":"{large}","c":"{large}"}}"#);
    for (name, value) in [("SessionId", "x".repeat(129)), ("Subject", large.repeat(2)), ("Properties", all)] {
        let error = fails_alone(&Entity::create(), |id| {
            Item::numbered(id).with(&format!("ServiceBus.{name}"), &value)
        });
        assert!(error.contains(name), "{error}");
    }
}

#[test]
fn a_rejected_message_is_not_confirmed() {
    let to = Entity(Queue::bounded(&server("rabbitmq"), 3));
    let job = Job::new(&to.yaml(), Item::many(5)).past_failures().with("Retry: {Count: 1, IntervalMs: 1}");
    assert_eq!(job.audit(&to, &job.run().exits(1)).indexes("failed"), [3, 4]);
}

#[test]
fn a_missing_queue_stops_the_run() {
    let to = Entity(Queue::undeclared(&server("rabbitmq")));
    let job = Job::new(&to.yaml(), Item::many(3)).with("Retry: {OutageMs: 3600000}");
    assert_eq!(job.run().exits(1).says("not-found").count("unknown"), 0);
}

#[test]
fn tls_is_on_except_for_the_emulator_and_checks_the_authority() {
    let to = Entity::create();
    let front = TlsFront::to(&to.address(), "127.0.0.1");
    let job = |settings: &str| {
        let sender = to.sender(settings).replace(";UseDevelopmentEmulator=true", "");
        Job::new(&sender.replace(&to.address(), &front.address()), Item::many(3))
    };
    job("").run().exits(1).says("UnknownIssuer");
    let job = job(&format!("CaFile: {:?}", front.certificates.authority));
    assert_eq!(job.audit(&to, &job.run().exits(0)).arrived, [0, 1, 2]);
}

#[test]
fn an_item_can_name_its_queue_and_fails_alone_if_that_will_not_do() {
    let (own, other) = (Entity::create(), Entity::create());
    let path = format!("/queues/{}", other.0.name);
    crate::suite::is_guarded(&own, "ServiceBus.QueueOrTopicName", &path);
    let names = [None, Some(&*path), Some("/queues/missing"), None, Some("a b"), Some(&path)];
    let item = |(id, name): (usize, Option<&str>)| {
        let item = Item::bytes(id.to_string());
        name.into_iter().fold(item, |item, name| item.with("ServiceBus.QueueOrTopicName", name))
    };
    let job = Job::new(&own.yaml(), names.into_iter().enumerate().map(item).collect()).past_failures();
    let run = job.run().exits(1);
    assert_eq!([own.read_back(&run), other.read_back(&run)], [[b"0", b"3"], [b"1", b"5"]]);
    let rows = job.rows();
    assert!(rows[1].destination.as_str().unwrap().ends_with(&path) && rows[1].receipt.is_string());
    for (at, reason) in [(2, "not-found"), (4, "without a space")] {
        assert!(rows[at].outcome == "failed" && rows[at].error_text().contains(reason), "{:?}", rows[at]);
    }
}

#[test]
fn refused_names_use_up_nothing_of_the_connection() {
    let (own, other) = (Entity::create(), Entity::create());
    let names = (0..300).map(|id| format!("missing{id}")).chain([other.0.name.clone()]);
    let item =
        |name: String| Item::bytes(&*name).with("ServiceBus.QueueOrTopicName", format!("/queues/{name}"));
    let job = Job::new(&own.yaml(), names.map(item).collect()).past_failures();
    let run = job.run().exits(1);
    assert_eq!((run.count("failed"), other.read_back(&run).len()), (300, 1));
    assert!(job.rows()[299].error_text().contains("not-found"));
}

#[test]
fn the_queue_after_the_fiftieth_is_refused() {
    let own = Entity::create();
    let names = Vec::from_iter((1..=50).map(|number| format!("{}-{number}", own.0.name)));
    own.0.on_channel(async |channel| {
        let options = lapin::options::QueueDeclareOptions { durable: true, ..Default::default() };
        for name in &names[..49] {
            channel.queue_declare(name.as_str().into(), options, Default::default()).await?;
        }
        Ok(())
    });
    let item =
        |name: &String| Item::bytes(&**name).with("ServiceBus.QueueOrTopicName", format!("/queues/{name}"));
    let run = Job::new(&own.yaml(), names.iter().map(item).collect()).run().exits(1).says("at most 50");
    assert_eq!((run.count("confirmed"), run.count("failed")), (49, 1));
}
