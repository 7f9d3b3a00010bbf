//! The `Json` and `JsonSchemaDraft4` generators.

mod path;
mod replacements;
mod schema;
mod time;
mod time_format;

use std::ops::Range;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use spillway_core::json::JsonText;
use spillway_core::stage::{DataSource, Extent, Reader, Repeats, Setup, Source};
use spillway_core::{BodyKind, Error, MAX_ITEM_BYTES, Result, SettingError, random, text};

use self::replacements::{Replacement, ReplacementSettings, Supply};
use self::schema::Schema;
use super::cursor::{Cursor, SOME};
use super::json_text::compact;
use super::page::{Fill, PageBuilder};

/// Makes JSON items from the one item of another source.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct CopiesSettings {
    /// How many items there are.
    pub count: u64,
    /// The input that holds the template or the schema.
    json_data_source_name: String,
    /// Changes to each item, in order.
    #[serde(default)]
    json_field_replacements: Vec<ReplacementSettings>,
    /// What the items are meant to become.
    #[serde(default)]
    output_object_type: OutputType,
    /// Names a .NET type, so it has no effect.
    pub output_object_type_configuration: Option<JsonText>,
    /// Fixes the instances of a schema, whatever the run's seed is.
    pub seed: Option<i64>,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
enum OutputType {
    /// JSON.
    #[default]
    Json,
    /// JSON, which the `Xml` serializer turns into a document.
    Xml,
    /// A .NET object, which only QaaS can make.
    Binary,
    /// JSON, which the `ProtobufMessage` serializer turns into a message.
    ProtobufMessage,
}

/// What the one item of `JsonDataSourceName` is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Original {
    /// Each item starts as a copy of it.
    Template,
    /// Each item starts as a random instance of it.
    Schema,
}

/// A source of copies of a template, or instances of a schema, with some fields replaced.
#[derive(Clone)]
pub struct Copies {
    original: Original,
    inputs: Vec<DataSource>,
    /// Which input holds the original.
    holder: usize,
    replacements: Vec<Replacement>,
    count: u64,
    seed: Option<i64>,
}

impl Copies {
    /// The original is read each time the source is opened.
    pub fn new(
        original: Original,
        settings: CopiesSettings,
        inputs: Vec<DataSource>,
    ) -> Result<Self, SettingError> {
        if let OutputType::Binary = settings.output_object_type {
            let error = SettingError::new("`Binary` is a .NET object, which only .NET can make");
            return Err(error.under("OutputObjectType").help("use `Json`, and choose a serializer"));
        }
        let holder = find_input(&inputs, &settings.json_data_source_name)
            .map_err(|error| error.under("JsonDataSourceName"))?;
        let compile = |(position, settings)| {
            Replacement::new(settings, &inputs)
                .map_err(|error| error.under(position).under("JsonFieldReplacements"))
        };
        let replacements = settings.json_field_replacements.into_iter().enumerate().map(compile);
        let replacements = replacements.collect::<Result<_, _>>()?;
        Ok(Self { original, inputs, holder, replacements, count: settings.count, seed: settings.seed })
    }

    /// Whether its items depend on when they are made.
    pub fn reads_clock(&self) -> bool {
        self.replacements.iter().any(Replacement::reads_clock)
    }

    fn read_original(&self, setup: &Setup) -> Result<Base> {
        let mut cursor = Cursor::new(&self.inputs[self.holder], setup);
        let json = cursor.peek(SOME)?.ok_or_else(|| Error::new("it must hold one item, but has none"));
        let json = json.and_then(|entry| compact(entry.accepted_body()?.map_or(b"null", |(_, body)| body)));
        let json = json.map_err(|error| cursor.blame(error))?;
        cursor.advance();
        if cursor.peek(SOME)?.is_some() {
            return Err(cursor.blame("it must hold one item, but has more"));
        }
        Ok(match self.original {
            Original::Schema => {
                let mut schema = Schema::new(&json).map_err(|error| cursor.blame(error))?;
                let paths = self.replacements.iter().map_while(|replacement| replacement.path.names());
                let marked =
                    paths.enumerate().take_while(|(value, names)| schema.mark(names, *value)).count();
                Base::Schema(schema, marked)
            }
            Original::Template => match self.holes(&json) {
                Some(holes) => Base::Stencil(json, holes),
                None => Base::Template(json),
            },
        })
    }

    /// Where each replacement lands, if that cannot depend on the replacements before it.
    fn holes(&self, template: &str) -> Option<Vec<(Range<usize>, usize)>> {
        let hole = |(position, Replacement { path, .. }): (usize, &Replacement)| {
            Some((path.find(template).ok().filter(|_| path.is_direct())?, position))
        };
        let mut holes: Vec<_> = self.replacements.iter().enumerate().map(hole).collect::<Option<_>>()?;
        holes.sort_by_key(|(hole, _)| hole.start);
        holes.is_sorted_by(|a, b| a.0.end <= b.0.start).then_some(holes)
    }
}

fn find_input(inputs: &[DataSource], name: &str) -> Result<usize, SettingError> {
    inputs.iter().position(|input| input.name() == name).ok_or_else(|| {
        let help = match text::closest(name, inputs.iter().map(DataSource::name)) {
            Some(near) => format!("did you mean `{near}`?"),
            None => "add it to this data source's `DataSourceNames`".to_owned(),
        };
        SettingError::new(format_args!("`{name}` is not one of the inputs")).help(help)
    })
}

impl Source for Copies {
    fn open(&self, setup: &Setup) -> Result<Box<dyn Reader>> {
        let making = Making {
            base: self.read_original(setup)?,
            supply: Supply::new(self.inputs.iter().map(|input| Cursor::new(input, setup)).collect()),
            values: vec![Vec::new(); self.replacements.len()],
            seed: self.seed.map_or(setup.seed, i64::cast_unsigned),
            source: self.clone(),
            index: 0,
        };
        Ok(making.into_reader())
    }

    fn extent(&self) -> Extent {
        Extent::of(Some(self.count), &self.inputs)
    }

    fn repeats(&self) -> Result<Repeats> {
        Repeats::ALWAYS.and_inputs(&self.inputs)
    }

    fn reads_file(&self, path: &Path) -> bool {
        self.inputs.iter().any(|input| input.source().reads_file(path))
    }
}

enum Base {
    /// A template, with the place of each replacement in rising order.
    Stencil(String, Vec<(Range<usize>, usize)>),
    Template(String),
    /// A schema, and how many of the first replacements it makes by itself.
    Schema(Schema, usize),
}

struct Making {
    source: Copies,
    base: Base,
    supply: Supply,
    /// This item's value for each replacement.
    values: Vec<Vec<u8>>,
    seed: u64,
    index: u64,
}

impl Making {
    fn write_item(&mut self, item: &mut Vec<u8>, starts_page: bool) -> Result<()> {
        let values = self.source.replacements.iter().zip(&mut self.values);
        for (replacement, value) in values.filter(|(replacement, _)| starts_page || replacement.varies()) {
            value.clear();
            replacement.write_value(value, &mut self.supply)?;
        }
        let done = match &self.base {
            Base::Stencil(template, holes) => {
                let mut copied = 0;
                for (hole, position) in holes {
                    item.extend_from_slice(&template.as_bytes()[copied..hole.start]);
                    item.extend_from_slice(&self.values[*position]);
                    copied = hole.end;
                }
                item.extend_from_slice(&template.as_bytes()[copied..]);
                return check_size(item);
            }
            Base::Template(template) => {
                item.extend_from_slice(template.as_bytes());
                0
            }
            Base::Schema(schema, marked) => {
                schema.write_instance(item, random::draw(self.seed, self.index), &self.values)?;
                *marked
            }
        };
        for (replacement, value) in self.source.replacements.iter().zip(&self.values).skip(done) {
            let hole = replacement.path.find(str::from_utf8(item).map_err(Error::new)?)?;
            item.splice(hole, value.iter().copied());
        }
        check_size(item)
    }
}

fn check_size(item: &[u8]) -> Result<()> {
    match item.len() > MAX_ITEM_BYTES {
        true => Err(Error::new(format_args!("an item would be larger than {} MiB", MAX_ITEM_BYTES >> 20))),
        false => Ok(()),
    }
}

impl Fill for Making {
    fn fill(&mut self, page: &mut PageBuilder) -> Result<bool> {
        let mut item = Vec::new();
        self.supply.read_clock();
        while self.index < self.source.count && page.has_room() {
            item.clear();
            self.write_item(&mut item, page.is_empty())?;
            page.push(Some((BodyKind::Json, &item)));
            self.index += 1;
        }
        Ok(self.index == self.source.count)
    }
}
