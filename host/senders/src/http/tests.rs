use bytes::Bytes;
use hyper::HeaderMap;
use percent_encoding::percent_decode_str;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use spillway_core::{Batch, BodyKind, ItemId, Result};

use super::*;

fn compose(settings: &HttpSettings, body: &str) -> Result<hyper::Request<Bytes>> {
    let (_, path) = Path::split_from(settings.url.expose()).unwrap();
    let batch = Batch::new(BodyKind::Json, Column::repeat(body.as_bytes(), 1));
    let request = Request {
        batch,
        ids: vec![ItemId::default()].into(),
        chunk_ends: Vec::new(),
        route: 0,
        is_repeat: false,
    };
    Composer::new(settings, path).unwrap().compose(&request, HeaderMap::new())
}

fn target(url: &str, body: &str) -> Result<String> {
    compose(&HttpSettings::new(url), body).map(|request| request.uri().to_string())
}

#[test]
fn the_text_of_a_url_stays_as_it_is_where_a_request_can_carry_it() {
    for (url, expected) in [
        ("http://localhost", "/"),
        (" http://localhost?a=b/c ", "/?a=b/c"),
        ("http://localhost//a%2Fb/#part", "//a%2Fb/"),
        ("http://localhost/é b/{{ index() }}/", "/%C3%A9%20b/0/"),
    ] {
        assert_eq!(target(url, "{}").unwrap(), expected);
    }
}

#[test]
fn a_value_cannot_point_at_a_parent() {
    for id in ["", ".", ".."] {
        let body = json!({ "id": id }).to_string();
        assert!(target("http://localhost/orders/{{ id }}", &body).is_err(), "{id}");
        assert!(target("http://localhost/orders/{{ id }}/lines?a", &body).is_err(), "{id}");
        assert_eq!(target("http://localhost/?id=/{{ id }}", &body).unwrap(), format!("/?id=/{id}"));
    }
}

#[test]
fn bad_settings_name_their_key_and_quote_no_secret() {
    for (settings, path) in [
        (json!({"Url": "http://{{ host }}/"}), "Url"),
        (json!({"Url": "http://localhost{{ path }}"}), "Url"),
        (json!({"Url": "localhost/hunter2"}), "Url"),
        (json!({"Url": "http://localhost/hunter2/{{ nope() }}"}), "Url"),
        (json!({"Method": "GET POST"}), "Method"),
        (json!({"Method": "connect"}), "Method"),
        (json!({"Headers": {"Key": "hunter2\n"}}), "Headers.Key"),
        (json!({"Headers": {"a b": "c"}}), "Headers.a b"),
        (json!({"Headers": {"content-length": "1"}}), "Headers.content-length"),
        (json!({"IdempotencyHeader": ""}), "IdempotencyHeader"),
        (json!({"RetryStatuses": [500, 200]}), "RetryStatuses.1"),
        (json!({"CaFile": "a.pem"}), "CaFile"),
    ] {
        let mut whole = json!({"Url": "http://localhost"});
        whole.as_object_mut().unwrap().extend(settings.as_object().unwrap().clone());
        let error = serde_json::from_value::<HttpSettings>(whole).unwrap().build().err().unwrap();
        assert!(error.path.join(".") == path && !error.message.contains("hunter2"), "{settings}: {error:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_text_stays_one_value_of_the_url(text in "x([/?#&=%+ .\\r\\n]|.){0,12}") {
        let body = json!({ "v": text }).to_string();
        let request = compose(&HttpSettings::new("http://localhost/a/{{ v }}/b?c={{ v }}&d=1"), &body).unwrap();
        let segments = request.uri().path().split('/').map(|part| percent_decode_str(part).decode_utf8().unwrap());
        prop_assert_eq!(segments.collect::<Vec<_>>(), ["", "a", &text, "b"]);
        let query: Vec<_> = url::form_urlencoded::parse(request.uri().query().unwrap().as_bytes()).collect();
        prop_assert_eq!(query, [("c".into(), text.into()), ("d".into(), "1".into())]);
    }

    #[test]
    fn any_text_stays_one_header_or_is_refused(text in "([\\r\\n\\x00:]|.){0,6}") {
        let headers = [("Note".to_owned(), "<{{ v }}>".into())].into();
        let settings = HttpSettings { headers, ..HttpSettings::new("http://localhost") };
        match compose(&settings, &json!({ "v": text }).to_string()) {
            Ok(request) => {
                prop_assert!(!text.contains(['\r', '\n', '\0']));
                prop_assert_eq!(request.headers()["note"].as_bytes(), format!("<{text}>").into_bytes());
            }
            Err(_) => prop_assert!(text.contains(|c: char| c.is_ascii_control())),
        }
    }
}
