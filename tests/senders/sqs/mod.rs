//! Against fauxqs, a stand-in for Amazon SQS, and a stub for the errors that it never gives.

mod errors;
mod messages;

use std::cell::RefCell;

use aws_sdk_sqs::Client;
use aws_sdk_sqs::types::{
    DeleteMessageBatchRequestEntry, Message, MessageSystemAttributeName, QueueAttributeName,
};

use crate::aws::{Endpoint, call, config_for};
use crate::support::{Finished, server, unique_name};
use crate::target::{Choosy, Item, Limited, Remote, Target};

pub struct Queue<const FIFO: bool> {
    pub endpoint: Endpoint,
    client: Client,
    pub name: String,
    url: String,
    /// The sender's further keys.
    settings: String,
    received: RefCell<Vec<Message>>,
}

pub type Standard = Queue<false>;
type Fifo = Queue<true>;

impl<const FIFO: bool> Queue<FIFO> {
    fn with(mut self, settings: &str) -> Self {
        self.settings = settings.into();
        self
    }

    /// Every message that has been there. It takes them out, as a FIFO group shows no more until then.
    fn messages(&self) -> Vec<Message> {
        loop {
            let receive = self.client.receive_message().queue_url(&self.url).max_number_of_messages(10);
            let receive = receive.message_system_attribute_names(MessageSystemAttributeName::All);
            let messages = call(receive.message_attribute_names("All").send()).messages.unwrap_or_default();
            if messages.is_empty() {
                return self.received.borrow().clone();
            }
            let entries = messages.iter().enumerate().map(|(id, message)| {
                let entry = DeleteMessageBatchRequestEntry::builder().id(id.to_string());
                entry.set_receipt_handle(message.receipt_handle.clone()).build().unwrap()
            });
            call(
                self.client
                    .delete_message_batch()
                    .queue_url(&self.url)
                    .set_entries(Some(entries.collect()))
                    .send(),
            );
            self.received.borrow_mut().extend(messages);
        }
    }
}

impl<const FIFO: bool> Target for Queue<FIFO> {
    const DEDUPLICATES: bool = FIFO;
    const MANY: usize = if FIFO { 200 } else { 1000 };

    fn create() -> Self {
        let endpoint = Endpoint::parse(&server("sqs"));
        let client = Client::from_conf(config_for!(aws_sdk_sqs, &endpoint).build());
        let name = unique_name() + if FIFO { ".fifo" } else { "" };
        let attributes = FIFO.then(|| [(QueueAttributeName::FifoQueue, "true".into())].into());
        let url = call(client.create_queue().queue_name(&name).set_attributes(attributes).send())
            .queue_url
            .unwrap();
        Self { endpoint, client, name, url, settings: String::new(), received: RefCell::default() }
    }

    fn yaml(&self) -> String {
        self.endpoint.sender("SqsQueue", &format!("QueueName: {}, {}", self.name, self.settings))
    }

    fn read_back(&self, _: &Finished) -> Vec<Vec<u8>> {
        self.messages().into_iter().map(|message| message.body.unwrap().into()).collect()
    }
}

impl<const FIFO: bool> Remote for Queue<FIFO> {
    const SEND_TIMEOUT_MS: u64 = 3000;

    fn address(&self) -> String {
        self.endpoint.address()
    }
}

impl<const FIFO: bool> Choosy for Queue<FIFO> {
    fn unwelcome(&self, _: usize) -> (Item, &'static str) {
        (Item::bytes("\0"), "Base64")
    }
}

impl<const FIFO: bool> Limited for Queue<FIFO> {
    const TOO_MANY_BYTES: usize = 1 << 20;
}

// fauxqs refuses characters past U+FFFF, which SQS takes, so awkward text has cases of its own.
suite!(Standard: every_item_arrives, chunks_arrive, an_empty_source_sends_nothing,
    checking_the_connection_sends_nothing, three_shards_store_what_one_process_does, faults,
    a_stall_is_survived, a_swallowed_reply_is_survived,
    big_numbers_keep_their_digits, large_bodies_survive, each_key_keeps_its_order_in_parallel,
    a_tombstone_fails_alone, a_refused_item_fails_alone, an_oversized_item_fails_alone);

mod fifo {
    suite!(super::Fifo: chunks_arrive, faults, a_stall_is_survived, a_swallowed_reply_is_survived, order_is_kept,
        each_key_keeps_its_order_in_parallel, a_refused_item_fails_alone, three_shards_store_what_one_process_does);
}
