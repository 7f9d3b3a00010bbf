//! Against MinIO.

mod errors;
mod objects;

use aws_sdk_s3::Client;
use aws_sdk_s3::operation::head_object::HeadObjectOutput;

use crate::aws::{Endpoint, call, config_for};
use crate::objects::{Store, object_cases};
use crate::support::{Finished, OwnServer, server, unique_name};
use crate::target::{Choosy, Durable, Guarded, Item, Remote, Target};

struct Bucket {
    endpoint: Endpoint,
    client: Client,
    name: String,
    /// The sender's further keys.
    settings: String,
}

impl Bucket {
    fn at(address: &str) -> Self {
        let (endpoint, name) = (Endpoint::parse(address), unique_name());
        let client = Client::from_conf(config_for!(aws_sdk_s3, &endpoint).force_path_style(true).build());
        call(client.create_bucket().bucket(&name).send());
        Self { endpoint, client, name, settings: String::new() }
    }

    fn with(mut self, settings: &str) -> Self {
        self.settings = settings.into();
        self
    }

    fn yaml_at(&self, endpoint: &Endpoint) -> String {
        endpoint.sender("S3Bucket", &format!("StorageBucket: {}, {}", self.name, self.settings))
    }

    /// Short ones first, so that numbers are in order.
    fn names(&self) -> Vec<String> {
        let pages =
            call(self.client.list_objects_v2().bucket(&self.name).into_paginator().send().try_collect());
        let objects = pages.into_iter().flat_map(|page| page.contents.unwrap_or_default());
        let mut names: Vec<_> = objects.map(|object| object.key.unwrap()).collect();
        names.sort_by_key(String::len);
        names
    }

    fn get(&self, name: &str) -> Vec<u8> {
        let object = call(self.client.get_object().bucket(&self.name).key(name).send());
        call(object.body.collect()).to_vec()
    }

    fn head(&self, name: &str) -> HeadObjectOutput {
        call(self.client.head_object().bucket(&self.name).key(name).send())
    }

    fn put(&self, name: &str, body: &str) {
        call(self.client.put_object().bucket(&self.name).key(name).body(Vec::from(body).into()).send());
    }
}

impl Target for Bucket {
    const DEDUPLICATES: bool = true;
    const MANY: usize = 200;

    fn create() -> Self {
        Self::at(&server("minio"))
    }

    fn yaml(&self) -> String {
        self.yaml_at(&self.endpoint)
    }

    fn read_back(&self, _: &Finished) -> Vec<Vec<u8>> {
        self.names().iter().map(|name| self.get(name)).collect()
    }
}

impl Remote for Bucket {
    const SEND_TIMEOUT_MS: u64 = 3000;

    fn address(&self) -> String {
        self.endpoint.address()
    }
}

impl Choosy for Bucket {
    fn unwelcome(&self, id: usize) -> (Item, &'static str) {
        let headers = format!(r#"{{"note":"{}"}}"#, "x".repeat(3000));
        (Item::numbered(id).with("Storage.Headers", headers), "MetadataTooLarge")
    }
}

impl Guarded for Bucket {
    fn yaml_with_password(&self, password: &str) -> String {
        self.yaml_at(&Endpoint { secret_key: password.into(), ..self.endpoint.clone() })
    }
}

impl Durable for Bucket {
    fn on_own_server() -> (OwnServer, Self) {
        let server = OwnServer::start("minio", &[]);
        let bucket = Self::at(&server.address());
        (server, bucket)
    }

    fn holds_something(&self) -> bool {
        !self.names().is_empty()
    }
}

impl Store for Bucket {
    fn with_settings(settings: &str) -> Self {
        Self::create().with(settings)
    }

    fn objects(&self) -> Vec<(String, Vec<u8>)> {
        self.names().into_iter().map(|name| (name.clone(), self.get(&name))).collect()
    }
}

object_cases!(Bucket);

suite!(Bucket: basics, faults, a_stall_is_survived, a_swallowed_reply_is_survived, big_numbers_keep_their_digits,
    binary_bodies_survive, an_empty_body_survives, large_bodies_survive, order_is_kept,
    each_key_keeps_its_order_in_parallel, a_tombstone_fails_alone, a_refused_item_fails_alone,
    a_wrong_password_stops_the_run_and_is_never_shown, a_restart_loses_nothing_confirmed);
