//! JSONPath over JSON text, so that what is not replaced keeps its order and digits.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use spillway_core::{Error, Result, SettingError, json};

/// How far down `..` looks, and the most steps in a path.
const MAX_DEPTH: usize = 128;

/// One step: `..`, `.name`, `['name']`, `[0]`, `[*]` or `[?(@.path == value)]`.
static STEP: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r#"\.(?<name>[^.\[\]]+)"#,
        r#"\.?\[\s*(?:'(?<single>[^']*)'|"(?<double>[^"]*)"|(?<index>-?\d+)|(?<any>\*))\s*\]"#,
        r#"\.?\[\?\(\s*@(?<tested>[^\s=!<>()&|]*)\s*(?:(?<sign>==|!=|<=|>=|<|>)\s*(?:'(?<text>[^']*)'|(?<json>"[^"]*"|[\w.+-]+)))?\s*\)\]"#,
    ];
    Regex::new(&format!("^(?:{})", forms.join("|"))).expect("the pattern is fixed")
});

#[derive(Debug, Clone)]
pub(super) struct JsonPath {
    text: String,
    steps: Vec<Step>,
}

#[derive(Debug, Clone)]
enum Step {
    Member(String),
    /// From the end, if it is negative.
    Element(isize),
    Children,
    /// The value itself, and everything inside it.
    Descendants,
    /// The children in which the path leads to something that compares so.
    Filter(Vec<Step>, Option<(String, String)>),
}

impl JsonPath {
    pub fn new(text: &str) -> Result<Self, SettingError> {
        let rest = match text.trim() {
            rooted if rooted.starts_with('$') => rooted[1..].to_owned(),
            bare if bare.starts_with(['.', '[']) => bare.to_owned(),
            bare => format!(".{bare}"),
        };
        let steps = parse(&rest).ok_or_else(|| {
            SettingError::new("this is not a JSONPath that Spillway reads")
                .help("it takes $, .name, ['name'], [0], [-1], *, .. and filters such as [?(@.id == 7)]")
        })?;
        Ok(Self { text: text.to_owned(), steps })
    }

    /// Whether it names one place, whatever values the document holds.
    pub fn is_direct(&self) -> bool {
        self.steps.iter().all(|step| matches!(step, Step::Member(_) | Step::Element(_)))
    }

    /// The names on its way, if it is nothing but names.
    pub fn names(&self) -> Option<Vec<&str>> {
        self.steps
            .iter()
            .map(|step| if let Step::Member(name) = step { Some(&**name) } else { None })
            .collect()
    }

    /// Where the first match is in `document`, which has no white space.
    pub fn find(&self, document: &str) -> Result<Range<usize>> {
        let found = first(&self.steps, document, 0).ok_or_else(|| {
            Error::new(format_args!("nothing in the item matches the path `{}`", self.text))
        })?;
        let start = found.as_ptr().addr() - document.as_ptr().addr();
        Ok(start..start + found.len())
    }
}

fn parse(mut rest: &str) -> Option<Vec<Step>> {
    let mut steps = Vec::new();
    while !rest.is_empty() && steps.len() < MAX_DEPTH {
        if rest.starts_with("..") {
            steps.push(Step::Descendants);
            rest = &rest[1..];
        }
        let step = STEP.captures(rest)?;
        let part = |name| step.name(name).map(|found| found.as_str());
        steps.push(if part("any").or(part("name")) == Some("*") {
            Step::Children
        } else if let Some(name) = part("name").or(part("single")).or(part("double")) {
            Step::Member(name.to_owned())
        } else if let Some(index) = part("index") {
            Step::Element(index.parse().ok()?)
        } else {
            let quoted = part("text").map(|text| serde_json::Value::from(text).to_string());
            let value = quoted.or(part("json").map(str::to_owned));
            value.iter().try_for_each(|value| json::validate(value.as_bytes())).ok()?;
            Step::Filter(parse(part("tested")?)?, part("sign").map(str::to_owned).zip(value))
        });
        rest = &rest[step[0].len()..];
    }
    rest.is_empty().then_some(steps)
}

fn first<'a>(steps: &[Step], value: &'a str, depth: usize) -> Option<&'a str> {
    let Some((step, rest)) = steps.split_first() else { return Some(value) };
    let onward = |child| first(rest, child, depth);
    match step {
        Step::Member(name) => {
            let mut found = [None];
            json::find_members(value, std::slice::from_ref(name), &mut found).ok()?;
            onward(found[0]?)
        }
        Step::Element(index) => {
            let elements = json::elements(value).ok()?;
            let position = usize::try_from(*index).ok().or(elements.len().checked_add_signed(*index))?;
            onward(elements.get(position)?)
        }
        Step::Children => children(value).into_iter().find_map(onward),
        Step::Descendants if depth == MAX_DEPTH => None,
        Step::Descendants => {
            let within = |(name, child): (Option<String>, &'a str)| {
                // A member that matches counts where it stands, after everything inside the ones before it.
                let own = match (rest.split_first(), name) {
                    (Some((Step::Member(wanted), after)), Some(name)) if name == *wanted => {
                        first(after, child, depth)
                    }
                    _ => None,
                };
                own.or_else(|| first(steps, child, depth + 1))
            };
            let here = if matches!(rest.first(), Some(Step::Member(_))) { None } else { onward(value) };
            here.or_else(|| named_children(value).into_iter().find_map(within))
        }
        Step::Filter(tested, comparison) => {
            let passes = |child: &&str| {
                first(tested, child, depth)
                    .is_some_and(|found| comparison.iter().all(|(sign, value)| compares(found, sign, value)))
            };
            children(value).into_iter().filter(passes).find_map(onward)
        }
    }
}

fn children(value: &str) -> Vec<&str> {
    named_children(value).into_iter().map(|(_, child)| child).collect()
}

fn named_children(value: &str) -> Vec<(Option<String>, &str)> {
    let mut children = Vec::new();
    if json::for_each_member(value, |name, child| children.push((Some(name.to_owned()), child))).is_err() {
        children.extend(json::elements(value).into_iter().flatten().map(|child| (None, child)));
    }
    children
}

fn compares(left: &str, sign: &str, right: &str) -> bool {
    let order = if let (Ok(left), Ok(right)) = (left.parse::<i128>(), right.parse()) {
        Some(left.cmp(&right))
    } else if let (Ok(left), Ok(right)) = (left.parse::<f64>(), right.parse()) {
        left.partial_cmp(&right)
    } else if left.starts_with('"') && right.starts_with('"') {
        json::text_of(left).ok().partial_cmp(&json::text_of(right).ok())
    } else {
        (left == right).then_some(Ordering::Equal)
    };
    match (sign, order) {
        ("!=", order) => order != Some(Ordering::Equal),
        (_, Some(Ordering::Equal)) => sign.ends_with('='),
        (_, Some(Ordering::Less)) => sign.starts_with('<'),
        (_, Some(Ordering::Greater)) => sign.starts_with('>'),
        (_, None) => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_first_match() {
        let document =
            r#"{"a":{"id":1,"b c":[10,20,30]},"id":2,"list":[{"k":"x","n":3},{"k":"é","n":4.0,"on":true}]}"#;
        for (path, found) in [
            ("$", Some(document)),
            ("id", Some("2")),
            ("$.a.id", Some("1")),
            ("$..id", Some("1")),
            ("$..n", Some("3")),
            ("$.a['b c'][1]", Some("20")),
            ("$[\"a\"].['b c'][-1]", Some("30")),
            ("$..[2]", Some("30")),
            ("$.list[*].on", Some("true")),
            ("$.*.id", Some("1")),
            ("$.list[?(@.k == 'é')].n", Some("4.0")),
            ("$.list[?(@.n>3)].k", Some("\"é\"")),
            ("$.list[?(@.n == 4)].k", Some("\"é\"")),
            ("$.list[?(@.n != 4)].k", Some("\"x\"")),
            ("$.list[?(@.on)].n", Some("4.0")),
            ("$.a['b c'][?(@ >= 20)]", Some("20")),
            ("$.a['b c'][3]", None),
            ("$.a['b c'][-4]", None),
            ("$.ID", None),
            ("$.id.deeper", None),
        ] {
            let hole = JsonPath::new(path).unwrap().find(document).ok();
            assert_eq!(hole.map(|hole| &document[hole]), found, "{path}");
        }
    }

    #[test]
    fn refuses_what_it_would_misread() {
        for path in ["", "$.", "$a", "$[0:2]", "$[0,1]", "$[?(@.a && @.b)]", "$[?(@.a == b)]", "$.a[", "$.."]
        {
            assert!(JsonPath::new(path).is_err(), "{path}");
        }
    }
}
