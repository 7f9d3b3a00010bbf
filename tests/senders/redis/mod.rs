mod client;
mod data_types;
mod servers;

use self::client::Client;
use crate::job::Job;
use crate::resuming::kill_unanswered;
use crate::support::{Finished, OwnServer, server, unique_name};
use crate::target::{Durable, Guarded, Item, Remote, Target};

/// A list, with keys to spare that begin with its name.
struct List {
    redis: Client,
    key: String,
    /// The sender's keys besides the servers and the data type.
    settings: String,
}

impl List {
    fn at(address: String) -> Self {
        Self { redis: Client(address), key: unique_name(), settings: String::new() }
    }

    fn with(mut self, settings: &str) -> Self {
        self.settings = settings.into();
        self
    }

    /// The sender alone, for items that bring their own keys.
    fn sender(&self, data_type: &str, settings: &str) -> String {
        format!("Redis: {{HostNames: [{:?}], RedisDataType: {data_type}, {settings}}}", self.redis.0)
    }

    fn yaml_for(&self, data_type: &str, settings: &str) -> String {
        format!("{}\nMetaData: {{Redis: {{Key: {}}}}}", self.sender(data_type, settings), self.key)
    }
}

impl Target for List {
    fn create() -> Self {
        Self::at(server("redis"))
    }

    fn yaml(&self) -> String {
        self.yaml_for("ListRightPush", &self.settings)
    }

    fn read_back(&self, _: &Finished) -> Vec<Vec<u8>> {
        self.redis.bytes(&["LRANGE", &self.key, "0", "-1"])
    }
}

impl Remote for List {
    fn address(&self) -> String {
        self.redis.0.clone()
    }
}

impl Guarded for List {
    fn yaml_with_password(&self, password: &str) -> String {
        self.yaml_for("ListRightPush", &format!("Username: nobody, Password: {password}"))
    }
}

impl Durable for List {
    fn on_own_server() -> (OwnServer, Self) {
        let server = OwnServer::start("redis", &["--appendonly", "yes"]);
        let list = Self::at(server.address());
        (server, list)
    }

    fn holds_something(&self) -> bool {
        self.redis.call(&["EXISTS", &self.key]) == ["1"]
    }
}

suite!(List: basics, faults, a_stall_is_survived, a_swallowed_reply_is_survived, big_numbers_keep_their_digits,
    binary_bodies_survive, an_empty_body_survives, large_bodies_survive, order_is_kept,
    each_key_keeps_its_order_in_parallel, a_tombstone_fails_alone,
    a_wrong_password_stops_the_run_and_is_never_shown, a_restart_loses_nothing_confirmed);

/// The same faults when every request is made of transactions.
mod in_chunks {
    use super::*;

    struct Chunked(List);

    impl Target for Chunked {
        fn create() -> Self {
            Self(List::create())
        }

        fn yaml(&self) -> String {
            self.0.yaml() + "\nChunk: {ChunkSize: 2}"
        }

        fn read_back(&self, run: &Finished) -> Vec<Vec<u8>> {
            let bodies = self.0.read_back(run);
            assert!(bodies.len().is_multiple_of(2), "half a chunk was stored");
            bodies
        }
    }

    impl Remote for Chunked {
        fn address(&self) -> String {
            self.0.address()
        }
    }

    suite!(Chunked: a_cut_connection_is_survived, a_swallowed_reply_is_survived);
}

#[test]
fn a_resent_string_that_may_not_be_replaced_does_not_stop_the_run() {
    let to = List::create();
    let (proxy, key) = (to.proxy(), |id| format!("{}:{id}", to.key));
    let sender = to.sender("SetString", "When: NotExists").replace(&to.address(), &proxy.address());
    let job = Job::new(&sender, (0..100).map(|id| Item::numbered(id).with("Redis.Key", key(id))).collect());
    kill_unanswered(&job, &proxy);
    let run = job.resume().exits(0);
    assert!(
        run.count("excused") > 0 && run.count("excused") + run.count("confirmed") == 100,
        "{}",
        run.summary
    );
    assert_eq!(to.redis.call(&["KEYS", &format!("{}:*", to.key)]).len(), 100);
}
