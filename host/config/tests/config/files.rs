use spillway_config::{Layers, Problems};

use crate::{Project, assert_has, json, refusal};

const SAMPLE: &str = "# café\na:\n  b: |\n    é\n    x\n  c: [1, 'z']\n";

#[test]
fn byte_order_marks_and_line_ends_change_nothing() {
    for text in [format!("\u{feff}{SAMPLE}"), SAMPLE.replace('\n', "\r\n"), SAMPLE.replace('\n', "\r")] {
        let root = Project::new(text).tree();
        assert_eq!(root.to_json(), r#"{"a":{"b":"é\nx\n","c":[1,"z"]}}"#);
        assert!(root.nearest(["a", "c", "1"]).location().ends_with("main.yaml:6:10"));
    }
}

#[test]
fn another_encoding_is_named() {
    for text in [format!("\u{feff}{SAMPLE}"), SAMPLE.to_owned()] {
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            let bytes: Vec<u8> = text.encode_utf16().flat_map(order).collect();
            assert_has(
                &Project::new(bytes).refusal(),
                &["main.yaml: the file is UTF-16", "save it as UTF-8"],
            );
        }
    }
    assert_has(&Project::new(b"a: 1\nb: caf\xe9\n").refusal(), &["line 2 is not UTF-8"]);
}

#[test]
fn common_slips_are_explained() {
    for (text, cause) in [
        ("a:\n\tb: 1", "indent with spaces"),
        ("a:\n  b: 1\n\tc: 1", "indent with spaces"),
        ("a:\n\u{a0}\u{a0}b: 1", "no-break spaces"),
        ("a:\u{a0}1\nb: 2", "line 1 has a no-break space"),
        ("```yaml\na: 1\n```", "Markdown code fence"),
        ("id: {{ index() }}", "put the whole value in quotes"),
        ("id: {{ int(1, 9) }}", "put the whole value in quotes"),
        ("id: {{ a }}-{{ b }}", "put the whole value in quotes"),
        ("m: {id: x{{ a }}}", "put the whole value in quotes"),
        ("l:\n- {{ a }}", "put the whole value in quotes"),
        ("m: {Port: ${port}}", "a placeholder needs quotes"),
        (r#"p: "C:\data""#, "use single quotes"),
        ("a: 'open\nb: 1", "each quote is closed"),
        ("a: b: c", "needs quotes"),
        ("a: *.csv", "starts with `*` needs quotes"),
        ("a: @x", "needs quotes"),
        ("a: !include b.yaml", "tag is not supported"),
        ("a:\n    b: 1\n  c: 2", "same column"),
        ("a: 1\nb\nc: 2", "a key needs a colon"),
        ("a: [1, 2\nb: 1", "is closed"),
        ("[a]: 1", "a key must be text"),
        ("- a", "the file must be a map"),
        ("a:1", "the file must be a map"),
        ("{a: 1}\nb: 2", "not valid YAML"),
        ("a: 1\0\nb: 2", "not valid YAML"),
    ] {
        assert_has(&refusal(text), &[cause]);
    }
}

#[test]
fn tabs_are_fine_where_they_do_not_indent() {
    assert_eq!(json("a:\t1\t# note\nb:\t[x,\ty]\n\t\nc:\tz\n"), r#"{"a":1,"b":["x","y"],"c":"z"}"#);
    assert_eq!(json("{\n\t\"a\": {\n\t\t\"b\":1\n\t}\n}"), r#"{"a":{"b":1}}"#);
}

#[test]
fn an_empty_file_is_an_empty_map() {
    for text in ["", "\u{feff}", "# nothing\n", "---\n"] {
        assert_eq!(json(text), "{}");
    }
}

#[test]
fn a_second_document_is_skipped_with_a_warning() {
    let load = |text: &str| {
        let mut problems = Problems::default();
        let root = Project::new(text).layers.load_reporting(&mut problems).unwrap();
        assert_eq!(root.to_json(), r#"{"a":1}"#);
        problems
    };
    assert_has(&load("a: 1\n---\nb: [").render(false), &["only the first YAML document", "main.yaml:2:1"]);
    assert!(load("---\na: 1\n---\n").is_empty());
}

#[test]
fn without_a_way_to_download_a_url_is_refused_by_name() {
    let layers = Layers { main: "https://me:hunter2@127.0.0.1/a.yaml".into(), ..Layers::default() };
    assert_has(&layers.load().unwrap_err().to_string(), &["https://127.0.0.1/a.yaml: this build"]);
    for url in
        ["http://me:hunt/er2@h/a", "http://me:hunt?er2@h/a", "HTTP://h/a?code=hunter2", "http://h/#hunter2"]
    {
        let name = spillway_config::file_name(url.as_ref());
        assert!(!name.contains("hunt") && !name.contains("er2"), "{name}");
    }
}
