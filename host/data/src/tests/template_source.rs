use proptest::prelude::*;
use spillway_core::stage::{DataSource, Repeats};
use spillway_core::template::Related;

use super::*;
use crate::serializers::{Converted, Format};
use crate::{ForEach, Spool, TemplateSettings, TemplateSource};

const BODY: &str = r#"{"id": "{{ index() }}", "order": "{{ uuid() }}", "tag": "{{ pick('a', 'longer') }}"}"#;

fn settings(count: Option<u64>, body: Option<&str>, text: Option<&str>) -> TemplateSettings {
    TemplateSettings {
        count,
        body: body.map(|body| body.parse().unwrap()),
        text: text.map(String::from),
        ..Default::default()
    }
}

fn orders(count: u64) -> TemplateSource {
    TemplateSource::new(settings(Some(count), Some(BODY), None)).unwrap()
}

#[test]
fn text_makes_bytes_and_may_be_empty() {
    let read = |text| read_all(&TemplateSource::new(settings(Some(2), None, Some(text))).unwrap(), PLENTY);
    let bytes = |text: &str| Entry::Item(Some((BodyKind::Bytes, text.into())), Vec::new());
    assert_eq!(read("\"{{ index() }}\n").unwrap(), [bytes("\"0\n"), bytes("\"1\n")]);
    assert_eq!(read("").unwrap(), [bytes(""), bytes("")]);
}

#[test]
fn without_a_count_it_does_not_end() {
    let source = TemplateSource::new(settings(None, Some(r#""{{ index() }}""#), None)).unwrap();
    let page = source.open(&setup(0)).unwrap().read(Want { first: 1 << 63, count: 1, ..PLENTY }).unwrap();
    assert_eq!((entries_of(&page), page.done), (vec![json("9223372036854775808")], false));
}

#[test]
fn the_seed_decides_the_random_values() {
    let read = |seed| drain(&mut *orders(3).open(&setup(seed)).unwrap(), PLENTY).unwrap();
    assert_eq!(read(1), read(1));
    assert_ne!(read(1), read(2));
}

#[test]
fn bad_settings_name_their_key() {
    let path = |body, text| TemplateSource::new(settings(None, body, text)).unwrap_err().path.join(".");
    assert_eq!(path(None, None), "");
    assert_eq!(path(Some("1"), Some("a")), "Text");
    assert_eq!(path(Some(r#"{"a": "{{ int(1) }}"}"#), None), "Body.a");
    assert_eq!(path(None, Some("{{ index }}")), "Text");
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn an_item_is_the_same_however_it_is_reached(
        total in 0..40u64, first in 0..45u64, step in 1..5u32, count in 1..9u32, max_bytes in 0..400u32,
    ) {
        let whole = read_all(&orders(total), PLENTY).unwrap();
        prop_assert_eq!(whole.len() as u64, total);
        let expected: Vec<_> = whole.into_iter().skip(first as usize).step_by(step as usize).collect();
        prop_assert_eq!(read_all(&orders(total), Want { first, step, count, max_bytes }).unwrap(), expected);
    }

    #[test]
    fn related_and_converted_items_are_the_same_from_any_start_and_stride(
        seed: u64, stops in prop::collection::vec((0..70u64, 1..6u32), 1..4), count in 1..9u32,
    ) {
        let parents = orders(20).generator().clone();
        let mut lookup = |name: &str| Ok(Related { name: name.into(), lazy: false, generator: parents.clone() });
        let body = r#"{"of": "{{ parent.order }}", "other": "{{ ref('orders', 'id') }}", "n": "{{ unique(0, 99) }}"}"#;
        let for_each = Some(ForEach { source: "orders".into(), count: Some(r#""0..4""#.parse().unwrap()) });
        let settings = TemplateSettings { for_each, ..settings(None, Some(body), None) };
        let children = DataSource::new("children", TemplateSource::related(&settings, &mut lookup).unwrap());
        let source = Spool::new(Converted::serialized(children, Format::yaml().serializer, Repeats::ALWAYS));
        let whole = drain(&mut *source.open(&setup(seed)).unwrap(), PLENTY).unwrap();
        let mut reader = source.open(&setup(seed)).unwrap();
        prop_assert!(reader.traits().seekable && !whole.is_empty());
        for (first, step) in stops {
            let expected: Vec<_> = whole.iter().skip(first as usize).step_by(step as usize).cloned().collect();
            prop_assert_eq!(drain(&mut *reader, Want { first, step, count, ..PLENTY }).unwrap(), expected);
        }
    }
}
