mod documents;
mod servers;

use bson::{Bson, Document, doc};
use futures_util::TryStreamExt;
use mongodb::{Client, Database};
use tokio::runtime::Runtime;

use crate::job::Job;
use crate::resuming::kill_unanswered;
use crate::support::{Finished, OwnServer, server, unique_name};
use crate::target::{Choosy, Durable, Guarded, Item, Limited, Remote, Target};

const DATABASE: &str = "spillway";

struct Collection {
    url: String,
    name: String,
    /// The sender's keys besides the names.
    settings: &'static str,
    database: Database,
    runtime: Runtime,
}

impl Collection {
    fn at(url: String) -> Self {
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let database = runtime.block_on(Client::with_uri_str(&url)).unwrap().database(DATABASE);
        Self { url, name: unique_name(), settings: "", database, runtime }
    }

    fn with(self, settings: &'static str) -> Self {
        Self { settings, ..self }
    }

    fn run_on(&self, database: &str, command: Document) -> Document {
        self.runtime
            .block_on(async { self.database.client().database(database).run_command(command).await })
            .unwrap()
    }

    fn created_with(self, options: Document) -> Self {
        self.run_on(DATABASE, doc! {"create": &self.name}.into_iter().chain(options).collect());
        self
    }

    fn documents(&self) -> Vec<Document> {
        let find = async { self.database.collection(&self.name).find(doc! {}).await?.try_collect().await };
        self.runtime.block_on(find).unwrap()
    }

    fn yaml_at(&self, url: &str) -> String {
        let Self { name, settings, .. } = self;
        format!(
            "MongoDbCollection: {{ConnectionString: {url:?}, DatabaseName: {DATABASE}, CollectionName: {name}, {settings}}}"
        )
    }
}

impl Target for Collection {
    const DEDUPLICATES: bool = true;
    const KEEPS_BYTES: bool = false;

    fn create() -> Self {
        Self::at(server("mongodb")).created_with(doc! {"validator": {"text": {"$ne": "unwelcome"}}})
    }

    fn yaml(&self) -> String {
        self.yaml_at(&self.url)
    }

    fn read_back(&self, _: &Finished) -> Vec<Vec<u8>> {
        let as_json = |mut document: Document| {
            document.remove("_id");
            Bson::Document(document).into_relaxed_extjson().to_string().into_bytes()
        };
        self.documents().into_iter().map(as_json).collect()
    }
}

impl Remote for Collection {
    const SEND_TIMEOUT_MS: u64 = 2000;

    fn address(&self) -> String {
        let url = url::Url::parse(&self.url).unwrap();
        format!("{}:{}", url.host_str().unwrap(), url.port().unwrap())
    }
}

impl Choosy for Collection {
    fn unwelcome(&self, id: usize) -> (Item, &'static str) {
        (Item::with_text(id, "unwelcome"), "failed validation")
    }
}

impl Limited for Collection {
    const TOO_MANY_BYTES: usize = 16 << 20;
}

impl Guarded for Collection {
    fn yaml_with_password(&self, password: &str) -> String {
        self.yaml_at(&format!("mongodb://nobody:{password}@{}", self.address()))
    }
}

impl Durable for Collection {
    fn on_own_server() -> (OwnServer, Self) {
        let server = OwnServer::start("mongodb", &[]);
        let collection = Self::at(server.address());
        (server, collection)
    }

    fn holds_something(&self) -> bool {
        !self.documents().is_empty()
    }
}

suite!(Collection: basics, faults, a_stall_is_survived, a_swallowed_reply_is_survived, large_bodies_survive,
    order_is_kept, each_key_keeps_its_order_in_parallel, a_tombstone_fails_alone, a_refused_item_fails_alone,
    an_oversized_item_fails_alone, a_wrong_password_stops_the_run_and_is_never_shown,
    a_restart_loses_nothing_confirmed);

#[test]
fn a_resent_document_that_its_own_id_refuses_does_not_stop_the_run() {
    let to = Collection::create();
    let proxy = to.proxy();
    let document = |id| Item::json(format!(r#"{{"_id":{id},"text":"{id:0200}"}}"#));
    let job = Job::new(&to.yaml_via(&proxy.address()), (0..300).map(document).collect()).paced();
    kill_unanswered(&job, &proxy);
    let run = job.resume().exits(0);
    assert!(
        run.count("excused") > 0 && run.count("excused") + run.count("confirmed") == 300,
        "{}",
        run.summary
    );
    assert_eq!(to.documents().len(), 300);
}
