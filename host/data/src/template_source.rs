//! The `Template` generator.

use std::ops::RangeInclusive;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use spillway_core::json::{self, JsonText};
use spillway_core::stage::{Extent, Page, Reader, Rejection, Repeats, Setup, Source, Traits, Want};
use spillway_core::template::{Content, Definition, Generator, Lookup};
use spillway_core::{Batch, BodyKind, ColumnBuilder, Result, SettingError};

/// Spare room in a page, because a template writes in fixed-size pieces that may overshoot.
const SLACK_BYTES: usize = 256;

/// Makes items from a template. Give either `Body` or `Text`.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct TemplateSettings {
    /// The most items that there are. Without it or `ForEach`, they never end.
    pub count: Option<u64>,
    /// A value whose strings may hold `{{ expressions }}`. Each item is JSON.
    pub body: Option<JsonText>,
    /// Text that may hold `{{ expressions }}`. Each item is bytes.
    pub text: Option<String>,
    /// Values that expressions can use by name, and that are not sent.
    #[serde(rename = "Let")]
    pub values: Option<JsonText>,
    /// The locale of names and addresses, such as `de_DE`. The default is `en`.
    pub locale: Option<String>,
    /// Makes items for each item of another source.
    pub for_each: Option<ForEach>,
}

/// Makes items for each item of another source, which expressions know as `parent`.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct ForEach {
    /// The name of a `Template` source.
    pub source: String,
    /// How many items each parent gets: a number, or a range such as `1..4`. The default is 1.
    pub count: Option<JsonText>,
}

impl ForEach {
    fn children(&self) -> Result<RangeInclusive<u32>, SettingError> {
        let Some(count) = &self.count else { return Ok(1..=1) };
        range_of(count.as_str().trim()).ok_or_else(|| {
            let error = SettingError::new("this is neither a number of items nor a range");
            error.under("Count").under("ForEach").help("write 3, or 1..4 for one to four")
        })
    }
}

/// Reads `3`, `1..4`, `[1, 4]`, `{Min: 1, Max: 4}` or `{{ int(1, 4) }}`.
fn range_of(value: &str) -> Option<RangeInclusive<u32>> {
    let compact: String = json::text_of(value).ok()?.to_lowercase().split_whitespace().collect();
    let between = |start: &str, middle: &str, end: &str| {
        compact.strip_prefix(start)?.strip_suffix(end)?.split_once(middle)
    };
    let (min, max) = between("", "..", "")
        .or_else(|| between("[", ",", "]"))
        .or_else(|| between("{{int(", ",", ")}}"))
        .or_else(|| between(r#"{"min":"#, r#","max":"#, "}"))
        .or_else(|| between(r#"{"max":"#, r#","min":"#, "}").map(|(max, min)| (min, max)))
        .unwrap_or((&compact, &compact));
    let number = |text: &str| text.trim_matches('"').parse().ok();
    Some(number(min)?..=number(max)?)
}

/// A source whose item `i` is a function of the seed and `i`.
#[derive(Debug, Clone)]
pub struct TemplateSource {
    generator: Arc<Generator>,
    kind: BodyKind,
}

impl TemplateSource {
    /// Compiles a template that refers to no other source.
    pub fn new(settings: TemplateSettings) -> Result<Self, SettingError> {
        Self::related(&settings, &mut |name| {
            Err(SettingError::new(format_args!("there is no data source named `{name}`")))
        })
    }

    /// Compiles a template, and asks `lookup` for each source that it refers to.
    pub fn related(settings: &TemplateSettings, lookup: &mut Lookup<'_>) -> Result<Self, SettingError> {
        let (kind, content) = match (&settings.body, &settings.text) {
            (Some(body), None) => (BodyKind::Json, Content::Body(body)),
            (None, Some(text)) => (BodyKind::Bytes, Content::Text(text)),
            (Some(_), Some(_)) => {
                let error = SettingError::new("a template has a `Body` or a `Text`, not both");
                return Err(error.under("Text").help("keep `Body` for JSON items, or `Text` for plain text"));
            }
            (None, None) => {
                let error = SettingError::new("a template needs a `Body` or a `Text`");
                return Err(error.help(r#"for example, Body: {id: "{{ index() }}"}"#));
            }
        };
        let for_each =
            settings.for_each.as_ref().map(|each| each.children().map(|children| (&*each.source, children)));
        let definition = Definition {
            content,
            values: settings.values.as_ref(),
            locale: settings.locale.as_deref(),
            count: settings.count,
            for_each: for_each.transpose()?,
        };
        Ok(Self { generator: Generator::new(definition, lookup)?.into(), kind })
    }

    /// What another template needs to refer to its items.
    pub fn generator(&self) -> &Arc<Generator> {
        &self.generator
    }
}

impl Source for TemplateSource {
    fn extent(&self) -> Extent {
        Extent::of(self.generator.count(), &[])
    }

    fn repeats(&self) -> Result<Repeats> {
        // The sources that it refers to are templates too.
        Ok(Repeats::ALWAYS)
    }

    fn open(&self, setup: &Setup) -> Result<Box<dyn Reader>> {
        Ok(Box::new(TemplateReader { source: self.clone(), setup: setup.clone(), item_bytes: 0 }))
    }
}

struct TemplateReader {
    source: TemplateSource,
    setup: Setup,
    /// The mean size of the last page's items.
    item_bytes: usize,
}

impl Reader for TemplateReader {
    fn traits(&self) -> Traits {
        Traits { stateless: true, seekable: true, shardable: true, ..Traits::default() }
    }

    fn read(&mut self, want: Want) -> Result<Page> {
        let (step, max_bytes) = (u64::from(want.step.max(1)), want.max_bytes as usize);
        let generator = &self.source.generator;
        let left = generator.count().unwrap_or(u64::MAX).saturating_sub(want.first).div_ceil(step);
        let count = left.min(want.count.into());
        let maker = generator.maker(&self.setup);

        let expected = (count as usize).min(max_bytes.checked_div(self.item_bytes).map_or(0, |fit| fit + 1));
        let room = expected * self.item_bytes;
        let mut bodies =
            ColumnBuilder::with_capacity(expected + expected / 16, room + room / 16 + SLACK_BYTES);
        let mut rejections = Vec::new();
        for position in 0..count {
            if let Err(error) = bodies.push_with(|out| maker.make(want.first + position * step, out)) {
                rejections.push(Rejection::new(position as usize, error));
                if maker.reached_limit() {
                    break;
                }
            }
            if bodies.bytes() >= max_bytes {
                break;
            }
        }

        self.item_bytes = bodies.bytes().div_ceil(bodies.len().max(1));
        let done = bodies.len() as u64 == left;
        Ok(Page { batch: Batch::new(self.source.kind, bodies.finish()), rejections, done })
    }
}
