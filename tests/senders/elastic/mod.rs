//! OpenSearch stands in for Elasticsearch.

mod documents;
#[cfg(feature = "http")]
mod gateway;

use reqwest::Method;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::support::{Finished, server, unique_name};
use crate::target::{Choosy, Item, Remote, Target};

/// Returns the status and the body.
fn call(method: Method, url: &str, content_type: &str, body: Vec<u8>) -> (u16, String) {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        let response =
            client.request(method, url).header("content-type", content_type).body(body).send().await.unwrap();
        (response.status().as_u16(), response.text().await.unwrap())
    })
}

struct Index {
    url: String,
    name: String,
    /// The sender's keys besides the server and the index.
    settings: &'static str,
}

#[derive(Deserialize)]
struct Hit {
    #[serde(rename = "_id")]
    id: String,
    #[serde(rename = "_source")]
    source: Box<RawValue>,
}

#[derive(Deserialize)]
struct Hits<T> {
    hits: T,
}

impl Index {
    fn absent() -> Self {
        Self { url: server("opensearch"), name: unique_name(), settings: "" }
    }

    fn with(mut self, settings: &'static str) -> Self {
        self.settings = settings;
        self
    }

    /// `{}` in `path` stands for the index's name.
    fn ask(&self, method: Method, path: &str, body: Option<Value>) -> String {
        let url = format!("{}/{}", self.url, path.replace("{}", &self.name));
        let body = body.map(|body| body.to_string().into_bytes()).unwrap_or_default();
        let (status, text) = call(method, &url, "application/json", body);
        assert!(status < 300, "{url}: {text}");
        text
    }

    /// What a search finds now, in the order that it was written.
    fn searchable(&self) -> Vec<Hit> {
        let found = self.ask(Method::GET, "{}/_search?size=10000&sort=_seq_no", None);
        serde_json::from_str::<Hits<Hits<_>>>(&found).unwrap().hits.hits
    }

    fn hits(&self) -> Vec<Hit> {
        self.ask(Method::POST, "{}/_refresh", None);
        self.searchable()
    }

    fn yaml_at(&self, url: &str, settings: &str) -> String {
        format!("ElasticIndex: {{Url: {url:?}, IndexName: {}, {settings}}}", self.name)
    }
}

impl Drop for Index {
    /// A node holds only so many shards.
    fn drop(&mut self) {
        call(Method::DELETE, &format!("{}/{}", self.url, self.name), "application/json", Vec::new());
    }
}

impl Target for Index {
    const DEDUPLICATES: bool = true;
    const MANY: usize = 500;

    fn create() -> Self {
        let index = Self::absent();
        let properties =
            json!({"id": {"type": "long"}, "text": {"type": "text"}, "number": {"type": "keyword"}});
        let settings = json!({"number_of_replicas": 0, "refresh_interval": -1});
        index.ask(
            Method::PUT,
            "{}",
            Some(json!({"settings": settings, "mappings": {"properties": properties}})),
        );
        index
    }

    fn yaml(&self) -> String {
        self.yaml_at(&self.url, self.settings)
    }

    fn read_back(&self, _: &Finished) -> Vec<Vec<u8>> {
        self.hits().iter().map(|hit| hit.source.get().into()).collect()
    }
}

impl Remote for Index {
    const SEND_TIMEOUT_MS: u64 = 3000;

    fn address(&self) -> String {
        let url = url::Url::parse(&self.url).unwrap();
        format!("{}:{}", url.host_str().unwrap(), url.port_or_known_default().unwrap())
    }
}

impl Choosy for Index {
    fn unwelcome(&self, id: usize) -> (Item, &'static str) {
        (Item::json(format!(r#"{{"id":"number {id}"}}"#)), "failed to parse field [id]")
    }
}

suite!(Index: basics, faults, a_stall_is_survived, a_swallowed_reply_is_survived, big_numbers_keep_their_digits,
    large_bodies_survive, order_is_kept, each_key_keeps_its_order_in_parallel, a_tombstone_fails_alone,
    a_refused_item_fails_alone);
