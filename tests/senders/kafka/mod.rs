mod refusals;
mod security;

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::message::{Headers, OwnedMessage};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};

use crate::job::Job;
use crate::suite::fails_alone;
use crate::support::{Finished, PATIENCE, Port, Proxy, server, unique_name, wait_until};
use crate::target::{Choosy, Item, Limited, Remote, Target};

pub struct Topic {
    pub broker: String,
    pub name: String,
}

impl Topic {
    /// The broker has to create topics on demand.
    fn on(broker: String) -> Self {
        let topic = Self { broker, name: unique_name() };
        let consumer = topic.consumer();
        wait_until("the topic exists", || topic.partitions(&consumer) > 0);
        topic
    }

    fn sender(&self, settings: &str) -> String {
        format!("KafkaTopic: {{HostNames: [{:?}], TopicName: {}, {settings}}}", self.broker, self.name)
    }

    fn consumer(&self) -> BaseConsumer {
        let mut config = ClientConfig::new();
        config
            .set("bootstrap.servers", &self.broker)
            .set("group.id", &self.name)
            .set("fetch.wait.max.ms", "10");
        config.set("enable.auto.commit", "false").set("allow.auto.create.topics", "true").create().unwrap()
    }

    fn partitions(&self, consumer: &BaseConsumer) -> i32 {
        consumer.fetch_metadata(Some(&self.name), PATIENCE).unwrap().topics()[0].partitions().len() as i32
    }

    fn records(&self) -> Vec<OwnedMessage> {
        let (consumer, mut all, mut count) = (self.consumer(), TopicPartitionList::new(), 0);
        for partition in 0..self.partitions(&consumer) {
            all.add_partition_offset(&self.name, partition, Offset::Offset(0)).unwrap();
            count += consumer.fetch_watermarks(&self.name, partition, PATIENCE).unwrap().1;
        }
        consumer.assign(&all).unwrap();
        (0..count).map(|_| consumer.poll(PATIENCE).unwrap().unwrap().detach()).collect()
    }

    /// A proxy whose replies give `address` as the broker's, so that clients come back there.
    fn proxy_advertising(&self, address: impl FnOnce(&Proxy) -> String) -> Proxy {
        let on_the_wire = |address: &str| {
            let (host, port) = address.rsplit_once(':').unwrap();
            [host.as_bytes(), &port.parse::<u32>().unwrap().to_be_bytes()].concat()
        };
        let proxy = Proxy::to(&self.broker);
        proxy.rewrite_replies(on_the_wire(&self.broker), on_the_wire(&address(&proxy)));
        proxy
    }
}

impl Target for Topic {
    fn create() -> Self {
        Self::on(server("kafka"))
    }

    fn yaml(&self) -> String {
        self.sender("Partition: 0")
    }

    fn read_back(&self, _: &Finished) -> Vec<Vec<u8>> {
        self.records().iter().map(|record| record.payload().expect("a body").to_vec()).collect()
    }
}

impl Remote for Topic {
    /// Past the client's own deadline, as it is by default.
    const SEND_TIMEOUT_MS: u64 = 20_000;

    fn address(&self) -> String {
        self.broker.clone()
    }

    fn proxy(&self) -> Proxy {
        self.proxy_advertising(Proxy::address)
    }

    fn yaml_via(&self, address: &str) -> String {
        self.sender("Partition: 0, MessageTimeoutMs: 3000").replace(&self.broker, address)
    }
}

impl Choosy for Topic {
    fn unwelcome(&self, id: usize) -> (Item, &'static str) {
        (Item::numbered(id).with("Kafka.TopicName", "no-such-topic"), "there is no topic")
    }
}

impl Limited for Topic {
    const TOO_MANY_BYTES: usize = 1_000_000;
}

suite!(Topic: basics, faults, a_stall_is_survived, a_swallowed_reply_is_survived, big_numbers_keep_their_digits,
    binary_bodies_survive, an_empty_body_survives, large_bodies_survive, order_is_kept,
    each_key_keeps_its_order_in_parallel, a_refused_item_fails_alone, an_oversized_item_fails_alone);

fn headers(record: &OwnedMessage) -> Vec<(&str, Option<&str>)> {
    let headers = record.headers().into_iter().flat_map(Headers::iter);
    headers.map(|header| (header.key, header.value.map(|value| str::from_utf8(value).unwrap()))).collect()
}

#[test]
fn an_items_topic_key_and_headers_win_and_absent_differs_from_empty() {
    let (to, other) = (Topic::create(), Topic::create());
    let items = vec![
        Item::bytes("plain"),
        Item::tombstone().with("Kafka.MessageKey", b"\xff").with("Kafka.Headers", r#"{"é":"x","gone":null}"#),
        Item::bytes("").with("Kafka.MessageKey", "").with("Kafka.Headers", "{}"),
        Item::bytes("elsewhere").with("Kafka.TopicName", &other.name),
    ];
    let job = Job::new(&to.sender("Partition: 0, DefaultKafkaKey: k, Headers: {a: b, n: 1}"), items);
    let run = job.run().exits(0);
    let records = to.records();
    let arrived: Vec<_> =
        records.iter().map(|record| (record.payload(), record.key(), headers(record))).collect();
    assert_eq!(
        arrived,
        [
            (Some(&b"plain"[..]), Some(&b"k"[..]), vec![("a", Some("b")), ("n", Some("1"))]),
            (None, Some(b"\xff"), vec![("é", Some("x")), ("gone", None)]),
            (Some(b""), Some(b""), vec![]),
        ]
    );
    assert_eq!(other.read_back(&run), [b"elsewhere"]);
    assert_eq!(Vec::from_iter(job.rows().into_iter().map(|row| row.receipt)), ["0:0", "0:1", "0:2", "0:0"]);
}

#[test]
fn keys_land_where_java_puts_them_unless_told_otherwise() {
    // Each key with its murmur2 and its CRC-32.
    let keys = [
        ("21", -973_932_308_i32, 4_252_452_532_u32),
        ("foobar", -790_332_482, 2_666_930_069),
        ("abc", 479_470_107, 891_568_578),
    ];
    for (settings, is_java) in [("", true), ("Partitioner: Crc32", false)] {
        let to = Topic::create();
        let items = keys.map(|(key, ..)| Item::bytes(key).with("Kafka.MessageKey", key));
        Job::new(&to.sender(settings), items.into()).run().exits(0);
        let (records, partitions) = (to.records(), to.partitions(&to.consumer()) as u32);
        for (key, murmur2, crc) in keys {
            let record = records.iter().find(|record| record.key() == Some(key.as_bytes())).unwrap();
            let hash = if is_java { (murmur2 & i32::MAX) as u32 } else { crc };
            assert_eq!(record.partition() as u32, hash % partitions, "{key} {settings}");
        }
    }
}

#[test]
fn each_codec_and_a_tiny_queue_deliver_in_order() {
    let codecs = ["Gzip", "Snappy", "Lz4", "Zstd"].map(|codec| format!("CompressionType: {codec}"));
    let others = ["QueueBufferingMaxMessages: 50", "Acks: Leader", "ClientSettings: {batch.num.messages: 7}"];
    for settings in codecs.iter().map(String::as_str).chain(others) {
        let to = Topic::create();
        let job = Job::new(&to.sender(&format!("Partition: 0, {settings}")), Item::many(300));
        assert!(job.audit(&to, &job.run().exits(0)).arrived.into_iter().eq(0..300), "{settings}");
    }
}

#[test]
fn without_acks_items_are_only_written() {
    let to = Topic::create();
    let run = Job::new(&to.sender("Acks: None"), Item::many(500)).run().exits(0);
    assert_eq!((run.count("written"), run.count("confirmed")), (500, 0));
    wait_until("the records arrive", || to.records().len() == 500);
}

#[test]
fn a_topic_is_created_only_on_request() {
    let to = Topic { broker: server("kafka"), name: unique_name() };
    Job::new(&to.sender(""), Item::many(3)).run().exits(1).says("AllowAutoCreateTopics");
    let job = Job::new(&to.sender("AllowAutoCreateTopics: true"), Item::many(3));
    assert_eq!(job.audit(&to, &job.run().exits(0)).arrived.len(), 3);
    Job::new(&to.sender("Partition: 9999"), Item::many(3)).run().exits(1).says("no partition 9999");
}

#[test]
fn exiting_while_the_client_still_reconnects_does_not_crash() {
    let nobody = Port::reserve();
    let to = Topic { broker: nobody.address(), name: unique_name() };
    let job = Job::new(
        &to.sender("ClientSettings: {reconnect.backoff.ms: 1, reconnect.backoff.max.ms: 1}"),
        vec![],
    );
    for _ in 0..25 {
        job.check(&["--connect"]).exits(1);
    }
}

#[test]
fn bad_metadata_fails_its_item_alone() {
    let huge = "k".repeat(1_000_000);
    for (field, value) in [("Kafka.TopicName", "a b"), ("Kafka.Headers", "[]"), ("Kafka.MessageKey", &huge)] {
        fails_alone(&Topic::create(), |id| Item::numbered(id).with(field, value));
    }
}

#[test]
fn a_change_without_a_key_is_keyed_by_its_row() {
    let to = Topic::create();
    let change = |kind| Item::bytes(kind).with("Change", kind).with("OrderKey", "row");
    let items = vec![
        change("upsert"),
        change("upsert").with("Kafka.MessageKey", "own"),
        Item::tombstone().with("Change", "delete").with("OrderKey", "row"),
        Item::bytes("plain").with("OrderKey", "row"),
    ];
    Job::new(&to.yaml(), items).run().exits(0);
    let keys =
        to.records().into_iter().map(|record| record.key().map(|key| String::from_utf8_lossy(key).into()));
    assert_eq!(
        keys.collect::<Vec<Option<String>>>(),
        [Some("row"), Some("own"), Some("row"), None].map(|key| key.map(String::from))
    );
}
