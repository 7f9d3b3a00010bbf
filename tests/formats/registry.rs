//! Avro with a schema registry. The registry is a stand-in on loopback, which knows two calls of Confluent's API.

#[path = "../senders/http/server.rs"]
#[allow(dead_code, reason = "the HTTP sender's tests use more of it")]
mod server;

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use self::server::{Response, Server};
use crate::support::{Port, TlsFront, Workdir};
use crate::{serializing, with_items};

const FIRST_ID: usize = 300;
const SCHEMA: &str = "Schema: {type: record, name: R, doc: kept, fields: [{name: id, type: long}]}";

pub struct StandInRegistry {
    server: Server,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    requests: usize,
    /// Subjects as they are in a URL, and their schemas.
    registered: Vec<(String, Value)>,
}

impl StandInRegistry {
    /// It answers only requests whose `Authorization` header is `login`.
    pub fn start(login: &'static str) -> Self {
        let state = Arc::new(Mutex::new(State::default()));
        let shared = state.clone();
        let server = Server::new(move |request, _| {
            let mut state = shared.lock().unwrap();
            state.requests += 1;
            let error = |code: u16, status, message| {
                Response::new(status, json!({"error_code": code, "message": message}).to_string())
            };
            if request.header("authorization") != login {
                return error(401, 401, "Unauthorized");
            }
            assert_eq!(request.method, "POST");
            assert_eq!(request.header("content-type"), "application/vnd.schemaregistry.v1+json");
            let path = request.target.strip_prefix("/subjects/").unwrap();
            let body: Value = serde_json::from_slice(&request.body).unwrap();
            let schema: Value = serde_json::from_str(body["schema"].as_str().unwrap()).unwrap();
            let entry = (path.trim_end_matches("/versions").to_owned(), schema);
            let has_subject = state.registered.iter().any(|(subject, _)| *subject == entry.0);
            if path.ends_with("/versions") {
                if has_subject {
                    return error(409, 409, "incompatible with an earlier schema");
                }
                state.registered.push(entry.clone());
            }
            match state.registered.iter().position(|other| *other == entry) {
                Some(position) => Response::new(200, json!({"id": FIRST_ID + position}).to_string()),
                None => error(if has_subject { 40403 } else { 40401 }, 404, "not found"),
            }
        });
        Self { server, state }
    }

    pub fn settings(&self, keys: &str) -> String {
        format!("SchemaRegistry: {{Url: 'http://{}', {keys}}}", self.server.address)
    }

    pub fn registered(&self) -> Vec<(String, Value)> {
        self.state.lock().unwrap().registered.clone()
    }

    fn requests(&self) -> usize {
        self.state.lock().unwrap().requests
    }
}

#[test]
fn a_schema_is_registered_only_when_asked_and_then_found() {
    let (registry, dir) = (StandInRegistry::start(""), with_items(&[r#"{"id": 1}"#; 20_000]));
    let settings = |keys| format!("{SCHEMA}, {}", registry.settings(&format!("Subject: a/b c, {keys}")));
    let refused = dir.serialize("Avro", &settings("")).exits(1).says("AutoRegister: true");
    assert_eq!((refused.count("written"), refused.count("failed"), registry.registered().len()), (0, 0, 0));

    dir.serialize("Avro", &settings("AutoRegister: true")).exits(0);
    let [(subject, schema)] = &registry.registered()[..] else { panic!("one schema is registered") };
    assert_eq!((&**subject, &schema["doc"], registry.requests()), ("a%2Fb%20c", &json!("kept"), 3));

    dir.serialize("Avro", &settings("")).exits(0);
    assert_eq!(registry.requests(), 4);
    dir.python(&format!(
        "import fastavro, io
found = [(struct.unpack('>bI', body[:5]), fastavro.schemaless_reader(io.BytesIO(body[5:]), {schema})) for body in sent()]
same(found, [((0, {FIRST_ID}), {{'id': 1}})] * 20000)
offer([sent()[0], b'\\0\\0\\0\\0\\7\\2', b'\\2'])"
    ));

    dir.deserialize("Avro", &settings("")).exits(1);
    assert_eq!(dir.read("back.jsonl"), "{\"id\":1}\n");
    dir.assert_failed(&[(1, "written with schema 7, not 300"), (2, "framing")]);

    let changed = settings("AutoRegister: true").replace("long", "string");
    dir.serialize("Avro", &changed).exits(1).says("409 Conflict: incompatible");
}

#[test]
fn check_and_preview_connect_to_nothing() {
    let (registry, dir) = (StandInRegistry::start(""), with_items(&[r#"{"id": 1}"#]));
    let yaml =
        serializing("Avro", &format!("{SCHEMA}, {}", registry.settings("Subject: s, AutoRegister: true")));
    dir.check(&yaml, &[]).exits(0);
    assert_eq!(dir.spillway(&["preview", Workdir::SESSION]).exits(0).stdout, b"\0\0\0\0\0\x02\n");
    assert_eq!(registry.requests(), 0);
}

#[test]
fn check_with_connect_looks_the_schema_up_and_registers_nothing() {
    let (registry, dir) = (StandInRegistry::start(""), with_items(&[r#"{"id": 1}"#]));
    let settings = |keys| format!("{SCHEMA}, {}", registry.settings(&format!("Subject: s, {keys}")));
    let check = |settings: &str| dir.check(&serializing("Avro", settings), &["--connect"]);
    check(&settings("")).exits(1).says("lacks this schema");
    check(&settings("AutoRegister: true")).exits(0).says("a run will register");
    assert_eq!(registry.registered(), []);
    dir.serialize("Avro", &settings("AutoRegister: true")).exits(0);
    check(&settings("")).exits(0).says("as ID 300");
    let closed = Port::reserve();
    let elsewhere = settings("").replace(&registry.server.address, &closed.address());
    check(&elsewhere).exits(1).says("the schema registry at");
}

#[test]
fn a_login_goes_over_checked_tls_and_is_written_nowhere() {
    let (registry, dir) =
        (StandInRegistry::start("Basic bWU6b3Blbi1zZXNhbWU="), with_items(&[r#"{"id": 1}"#]));
    let front = TlsFront::to(&registry.server.address, "127.0.0.1");
    let run = |keys: &str| {
        let keys = format!(
            "Url: 'https://{}', Subject: s, AutoRegister: true, Username: me, {keys}",
            front.address()
        );
        dir.serialize("Avro", &format!("{SCHEMA}, SchemaRegistry: {{{keys}}}"))
    };
    let untrusted = run("Password: open-sesame").exits(1).says("certificate");
    assert_eq!(registry.requests(), 0);
    let trust = format!("CaFile: {}", front.certificates.authority.display());
    let wrong = run(&format!("Password: open-sesame2, {trust}")).exits(1).says("401");
    let right = run(&format!("Password: open-sesame, {trust}")).exits(0);
    dir.assert_nowhere(
        "open-sesame",
        &[&untrusted, &wrong, &right, &dir.spillway(&["check", Workdir::SESSION])],
    );
}

#[test]
fn a_registry_that_is_down_or_badly_named_sends_nothing() {
    let (dir, port) = (with_items(&[r#"{"id": 1}"#]), Port::reserve());
    let run = |url: &str, keys| {
        dir.serialize("Avro", &format!("{SCHEMA}, SchemaRegistry: {{Url: '{url}', {keys}}}"))
    };
    let url = format!("http://{}", port.address());
    assert_eq!(run(&url, "Subject: s").exits(1).says("the schema registry at").count("written"), 0);
    run(&url, "").exits(2).says("needs a `Subject`");
    run(&port.address(), "Subject: s").exits(2).says("not an http or https URL");
    let with_login =
        run(&url.replace("//", "//me:open-sesame@"), "Subject: s").exits(2).says("holds a login");
    dir.assert_nowhere("open-sesame", &[&with_login]);
}
