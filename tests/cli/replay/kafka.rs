//! Replays to the Kafka test server, which is a stand-in unless another is given.

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};

use super::{changes, id_of, replay};
use crate::support::{PATIENCE, Workdir, server, unique_name};

/// The key and value of every record, sorted.
fn records(topic: &str) -> Vec<(Vec<u8>, Option<String>)> {
    let mut config = ClientConfig::new();
    config
        .set("bootstrap.servers", server("kafka"))
        .set("group.id", topic)
        .set("enable.auto.commit", "false");
    let (consumer, mut all, mut count) =
        (config.create::<BaseConsumer>().unwrap(), TopicPartitionList::new(), 0);
    for partition in consumer.fetch_metadata(Some(topic), PATIENCE).unwrap().topics()[0].partitions() {
        all.add_partition_offset(topic, partition.id(), Offset::Offset(0)).unwrap();
        count += consumer.fetch_watermarks(topic, partition.id(), PATIENCE).unwrap().1;
    }
    consumer.assign(&all).unwrap();
    let read = |_| {
        let record = consumer.poll(PATIENCE).unwrap().unwrap();
        (record.key().unwrap().to_vec(), record.payload_view::<str>().map(|text| text.unwrap().to_owned()))
    };
    let mut records: Vec<_> = (0..count).map(read).collect();
    records.sort();
    records
}

#[test]
fn a_key_is_serialized_once_and_a_delete_is_a_tombstone_wherever_the_run_sent_it() {
    let to = |topic: &str| {
        changes(&format!(
            "OnUpsert: {{}}, OnDelete: {{Tombstone: true}}, MetaData: {{Kafka: {{MessageKey: '{{{{ id }}}}'}}}}, \
             KeySerialize: {{Serializer: Json}}, KafkaTopic: {{HostNames: ['{}'], TopicName: {topic}, AllowAutoCreateTopics: true}}",
            server("kafka")
        ))
    };
    for first in [to(&unique_name()), changes("OnUpsert: {}, OnDelete: {}, File: {Path: out}")] {
        let (workdir, topic) = (Workdir::new(), unique_name());
        let [_, run] = ["{\"id\":1}\n", "{\"id\":2}\n"].map(|rows| {
            workdir.write("rows.jsonl", rows);
            workdir.run(&first).exits(0)
        });
        workdir.write("other.yaml", to(&topic));
        replay(&workdir, &[id_of(&run), "--file", "other.yaml"]).exits(0);
        assert_eq!(
            records(&topic),
            [(b"\"1\"".to_vec(), None), (b"\"2\"".to_vec(), Some("{\"id\":2}".into()))]
        );
    }
}
