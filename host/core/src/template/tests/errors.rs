//! What is refused, and with which words.

use super::*;

/// The path, the message and the help.
#[track_caller]
fn refusal(body: Value) -> String {
    let mut sources = source(None, &json!({"id": 1})).unwrap();
    sources.add("few", Some(2), None, &json!({"name": "x"})).unwrap();
    let Err(error) = sources.add("bad", Some(10), None, &body) else { panic!("{body} was accepted") };
    format!("{}: {}; {}", error.path.join("."), error.message, error.help.unwrap_or_default())
}

#[test]
fn a_mistake_is_named_with_its_fix() {
    for (expression, expected) in [
        ("frist_name()", "did you mean `first_name`?"),
        ("randint(1, 2)", "did you mean `int`?"),
        ("uuid", "to call the function, write uuid()"),
        ("prise * 2", "no field `prise`; did you mean `price`?"),
        ("home.twon", "no field `twon`; did you mean `town`?"),
        ("price.x", "the value is a number, so it has no `.x`"),
        ("unit-price", "write field('unit-price') for a field"),
        ("price | upper", "as in upper(name)"),
        ("price > 1 ? 1 : 2", "write if(condition, value, otherwise)"),
        ("price > 1 && true", "write `and`, `or` and `not`"),
        ("faker.name()", "a function has no prefix"),
        ("pick(['a'])", "list the choices as arguments"),
        ("int(min=1, max=2)", "arguments have no names"),
        ("int(1..4)", "a range is two arguments"),
        ("int('1', 2)", "`int` needs a number in place of text"),
        ("int(0, 1.5)", "this one has a fraction"),
        ("decimal(0, 1)", "write decimal(min, max, places)"),
        ("decimal(0, 1, index())", "argument 3 of `decimal` must be the same for every item"),
        ("'a' + 'b'", "join text with concat(a, b)"),
        ("price == '1'", "cannot compare a number with text"),
        ("if(price, 1)", "compare it"),
        ("1 / 0", "division by zero"),
        ("weighted('a', 1)", "write weighted(value: weight, ...)"),
        ("weighted('a': -1)", "weights cannot be negative"),
        ("weighted('a': 0)", "at least one weight"),
        ("pick('a': 1)", "only `weighted` takes a `:`"),
        ("optional(30, 1)", "such as 0.25 for 25 %"),
        ("normal(0, -1)", "a deviation cannot be negative"),
        ("zipf(0)", "a count from 1"),
        ("unique(1, 9)", "has 9 values to give, and up to 10 are needed"),
        ("date(2024, 2025)", "put a date in quotes"),
        ("date('2024-02-30', now())", "not a time such as 2024-02-29"),
        ("time('2024-02-02', '2024-02-01')", "minimum is above its maximum"),
        ("format(now(), 'yyyy-MM-dd')", "use strftime's directives"),
        ("text(-1)", "cannot be negative"),
        ("name('de_XX')", "did you mean `de_DE`?"),
        ("city('zh_TW')", "as in city('en')"),
        ("repeat(3)", "the first of a list's two entries"),
        ("position()", "needs a `repeat` around it"),
        ("parent.id", "add ForEach"),
        ("ref('it', 'id')", "`it` never ends; give it a `Count`"),
        ("ref('few', 'nme')", "in `few`, there is no field `nme`; did you mean `name`?"),
        ("row('few', 2)", "`few` has no item 2"),
        ("x + 1", "`x` cannot be made from itself"),
    ] {
        let refusal =
            refusal(json!({"home": {"town": "a"}, "price": "{{ int(1, 9) }}", "x": braced(expression)}));
        assert!(refusal.starts_with("Body.x: ") && refusal.contains(expected), "{expression}: {refusal}");
    }
}

#[test]
fn an_error_is_placed_where_it_is_written() {
    for (body, expected) in [
        (
            json!({"a": "{{ b[0] }}", "b": ["{{ repeat(2) }}", {"c": "{{ int() }}"}]}),
            "Body.b.1.c: wrong arguments",
        ),
        (json!({"a": "{{ b }}", "b": "{{ a }}"}), "Body.b: a value needs itself: `a` needs `b` needs `a`"),
        (json!({"a": {"$if": 1}}), "Body.a.$if: `$if` needs true or false"),
        (json!({"a": {"$let": [1]}}), "Body.a.$let: `$let` must be a map"),
        (json!({"$let": {"a": 1}, "a": 2}), "Body.a: the object has two values named `a`"),
        (json!({"$if": "{{ chance(0.5) }}"}), "Body: a whole item cannot be left out"),
        (json!(["{{ repeat(3, 1) }}", 0]), "Body.0: the range's minimum"),
        (json!(["{{ repeat(index()) }}", "{{ unique(1, 99) }}"]), "Body.1: `unique` needs to know"),
    ] {
        let refusal = refusal(body);
        assert!(refusal.starts_with(expected), "{refusal}");
    }
}

/// Fields `f0` to `f{length}`, each made by `link` from the name of the next.
fn chain(length: usize, link: impl Fn(&str) -> Value) -> Value {
    let links = (0..length).map(|at| (format!("f{at}"), link(&format!("f{}", at + 1))));
    links.chain([(format!("f{length}"), json!("\"{{ index() }}"))]).collect()
}

#[test]
fn what_is_too_large_or_too_deep_is_refused_before_the_run() {
    let nested = |depth| (0..depth).fold(braced("index()"), |inner, _| json!([inner]));
    assert_eq!(items(1, 0, nested(90)).len(), 1);
    assert_eq!(items(1, 0, chain(45, |next| braced(&format!("upper({next})")))).len(), 1);
    for body in [nested(101), chain(5000, braced), chain(200, |next| braced(&format!("upper({next})")))] {
        assert!(refusal(body).contains("nested more than 100 deep"));
    }
    assert!(refusal(braced(&"1 + ".repeat(100_000))).contains("more than 100 operators"));
    assert!(refusal(braced(&"-".repeat(100_000))).contains("nested more than 32 deep"));

    assert!(source(None, &braced("text(250000000)")).is_ok());
    for body in [
        braced("text(1, 300000000)"),
        braced("pad(1, 999999999999)"),
        json!(["{{ repeat(9999) }}", ["{{ repeat(9999) }}", 0]]),
        chain(30, |next| braced(&format!("concat({next}, {next})"))),
        chain(30, |next| braced(&format!("pick({next}, {next})"))),
    ] {
        assert!(refusal(body).contains("more than 256 MiB"));
    }
}

#[test]
fn a_size_that_is_computed_is_checked_for_each_item() {
    for body in [braced("bytes(index() * 300000000)"), json!(["{{ repeat(index() * 300000000) }}", 0])] {
        let sources = source(None, &body).unwrap();
        assert!(sources.text("it", 0, 0).is_ok());
        assert_eq!(
            sources.text("it", 0, 1).unwrap_err().to_string(),
            "the item would take more than 256 MiB"
        );
    }
}
