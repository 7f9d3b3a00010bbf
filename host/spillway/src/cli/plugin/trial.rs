//! `plugin test`. The plugin runs in the sandbox as it would in a session, but nothing is sent.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clap::Args;
use spillway::core::json::JsonText;
use spillway::core::stage::{Page, Reader, Rejection, RunContext, Setup, Source, Want};
use spillway::core::text::printable;
use spillway::core::{Batch, BodyKind, ItemId, Items};
use spillway::data::{JsonLines, JsonLinesSettings};
use spillway::sandbox::{Plugin, PluginSettings, Role};
use spillway::{DataSource, Error};
use tracing::subscriber::{NoSubscriber, with_default};

use super::{COMPONENT, Failure, NAME, component_at, console, load, role_parser, simulate};

const TIMED_BATCH: u32 = 1024;
const TIMED_FOR: Duration = Duration::from_millis(300);
const MAX_CHARS: usize = 4000;

#[derive(Args)]
pub struct Arguments {
    /// A component, or a project's folder
    #[arg(default_value = ".")]
    component: PathBuf,
    /// The role to try [default: each that it has]
    #[arg(long, value_parser = role_parser())]
    role: Option<Role>,
    /// The plugin's settings [default: those in sample/ROLE.json beside the component, or else none]
    #[arg(long, value_name = "JSON")]
    settings: Option<JsonText>,
    /// JSON Lines to try it on, and a generator's input [default: sample/items.jsonl beside the component]
    #[arg(long, value_name = "FILE")]
    items: Option<String>,
    /// The most items to try
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    count: u32,
    /// How long to simulate a policy for
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u64).range(1..=3600))]
    seconds: u64,
    /// The plugin's `Name`, by which a component that offers several picks one
    #[arg(long, default_value = NAME)]
    name: String,
    /// The fields that its `MaySet` lists
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    may_set: Vec<String>,
    /// The run's seed
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

/// One role of a plugin, ready to be tried.
pub struct Trial<'a> {
    arguments: &'a Arguments,
    samples: PathBuf,
    pub plugin: &'a Plugin,
    pub settings: JsonText,
    pub setup: Setup,
}

pub fn test(arguments: &Arguments) -> Result<(), Failure> {
    let component = component_at(&arguments.component);
    let samples = component.with_file_name("sample");
    if let Some(file) = edited_since(&component) {
        let file = file.display();
        console::say(format_args!(
            "warning: {file} has changed since the build; run `spillway plugin build`"
        ));
    }
    let plugin = load(&PluginSettings {
        may_set: arguments.may_set.clone(),
        ..PluginSettings::new(&arguments.name, component)
    })?;
    let roles = arguments.role.map_or_else(|| plugin.roles(), |role| vec![role]);
    if roles.len() > 1 && arguments.settings.is_some() {
        return Err(Failure::bad_input("this component has several roles, so --settings needs --role"));
    }
    for role in roles {
        let settings = arguments.settings.clone().map_or_else(|| sample_settings(&samples, role), Ok)?;
        show(format_args!("As a {role}, with {}", readable(settings.as_str().as_bytes())))?;
        let setup = RunContext::new("test", arguments.seed).setup(&arguments.name);
        let trial = Trial { arguments, samples: samples.clone(), plugin: &plugin, settings, setup };
        match role {
            Role::Generator => trial.generator(),
            Role::Filter => trial.filter(),
            Role::Serializer => trial.serializer(),
            Role::Policy => simulate::policy(&trial, arguments.seconds),
        }?;
    }
    Ok(())
}

/// A file in the project's `src` that is newer than its component.
fn edited_since(component: &Path) -> Option<PathBuf> {
    let modified = |file: &Path| file.metadata().and_then(|about| about.modified()).ok();
    let built = modified(component).filter(|_| component.ends_with(COMPONENT))?;
    let mut files = component.with_file_name("src").read_dir().ok()?.flatten().map(|entry| entry.path());
    files.find(|file| file.is_file() && modified(file) > Some(built))
}

fn sample_settings(samples: &Path, role: Role) -> Result<JsonText, Failure> {
    let file = samples.join(format!("{role}.json"));
    if !file.exists() {
        return Ok(JsonText::default());
    }
    let settings = std::fs::read_to_string(&file).map_err(Error::new).and_then(|text| text.parse());
    settings.map_err(|error| Failure::bad_input(error.within(file.display())))
}

impl Trial<'_> {
    fn generator(&self) -> Result<(), Failure> {
        let inputs = self.source().into_iter().map(|source| DataSource::new("items", source)).collect();
        let source = self.plugin.generator(self.settings.clone(), inputs).map_err(Failure::bad_input)?;
        let mut reader = source.open(&self.setup).map_err(Failure::bad_input)?;
        let page = read(&mut *reader, self.arguments.count).map_err(Failure::failed)?;
        show_results(page.batch.len(), &page.batch, None, &page.rejections)?;

        let (mut next, mut done) = (page.batch.len() as u64, page.done);
        show_cost(|| {
            if done {
                (next, done) = (0, false);
                if !reader.traits().seekable {
                    reader = source.open(&self.setup)?;
                }
            }
            let page = reader.read(Want { first: next, step: 1, count: TIMED_BATCH, max_bytes: 1 << 20 })?;
            (next, done) = (next + page.batch.len() as u64, page.done);
            Ok(page.batch.len())
        })
    }

    fn filter(&self) -> Result<(), Failure> {
        let filter =
            self.plugin.filter(self.settings.clone()).and_then(|factory| factory.create(&self.setup));
        let (mut filter, batch) = (filter.map_err(Failure::bad_input)?, self.items()?);
        let with_ids = |batch: Batch| Items { ids: vec![ItemId::default(); batch.len()].into(), batch };
        let (len, many) = (batch.len(), with_ids(repeated(&batch, 0, TIMED_BATCH)));
        let filtered = filter.apply(&with_ids(batch)).map_err(Failure::failed)?;
        show_results(len, &filtered.batch, filtered.origins.as_deref(), &filtered.rejections)?;
        show_cost(|| filter.apply(&many).map(|_| many.len()))
    }

    fn serializer(&self) -> Result<(), Failure> {
        let serializer =
            self.plugin.serializer(self.settings.clone()).and_then(|factory| factory.create(&self.setup));
        let (mut serializer, batch) = (serializer.map_err(Failure::bad_input)?, self.items()?);
        let serialized = serializer.serialize(&batch).map_err(Failure::failed)?;
        show_results(
            batch.len(),
            &Batch::new(BodyKind::Bytes, serialized.bodies),
            None,
            &serialized.rejections,
        )?;
        let many = repeated(&batch, 0, TIMED_BATCH);
        show_cost(|| serializer.serialize(&many).map(|_| many.len()))
    }

    fn source(&self) -> Option<JsonLines> {
        let sample = Some(self.samples.join("items.jsonl")).filter(|file| file.exists());
        let path = self.arguments.items.clone().or_else(|| Some(sample?.to_str()?.to_owned()))?;
        JsonLines::new(JsonLinesSettings { path, ..Default::default() }).ok()
    }

    /// The sample items. There is at least one.
    pub fn items(&self) -> Result<Batch, Failure> {
        let source =
            self.source().ok_or_else(|| Failure::bad_input("name a JSON Lines file with --items"))?;
        let page = source.open(&self.setup).and_then(|mut reader| read(&mut *reader, self.arguments.count));
        match page.map_err(Failure::bad_input)? {
            Page { rejections, .. } if !rejections.is_empty() => {
                Err(Failure::bad_input(&rejections[0].reason))
            }
            Page { batch, .. } if batch.is_empty() => Err(Failure::bad_input("there are no sample items")),
            Page { batch, .. } => Ok(batch),
        }
    }
}

/// `count` items of `batch`, going round it from the one at `first`.
pub fn repeated(batch: &Batch, first: u64, count: u32) -> Batch {
    batch.gather(&Vec::from_iter(
        (first..first + u64::from(count)).map(|index| (index % batch.len() as u64) as u32),
    ))
}

/// The first `count` entries of a source.
fn read(reader: &mut dyn Reader, count: u32) -> Result<Page, Error> {
    let (mut batches, mut rejections, mut len, mut done) = (Vec::new(), Vec::new(), 0, false);
    while len < count && !done {
        let page =
            reader.read(Want { first: len.into(), step: 1, count: count - len, max_bytes: 1 << 20 })?;
        rejections
            .extend(page.rejections.into_iter().map(|it| Rejection { position: len + it.position, ..it }));
        (len, done) = (len + page.batch.len() as u32, page.done);
        batches.push(page.batch);
    }
    Ok(Page { batch: Batch::concat(&batches), rejections, done })
}

fn show_results(
    inputs: usize,
    outputs: &Batch,
    origins: Option<&[u32]>,
    rejections: &[Rejection],
) -> Result<(), Failure> {
    for input in 0..inputs as u32 {
        let place = |origins: &[u32], input| origins.partition_point(|&origin| origin < input);
        let own = origins
            .map_or(input as usize..input as usize + 1, |all| place(all, input)..place(all, input + 1));
        if let Ok(found) = rejections.binary_search_by_key(&input, |rejection| rejection.position) {
            show(format_args!("  {input}  rejected: {}", rejections[found].reason))?;
            continue;
        }
        if own.is_empty() {
            show(format_args!("  {input}  dropped"))?;
        }
        for output in own {
            let body = outputs.bodies().get(output).map_or("(a tombstone)".to_owned(), readable);
            let fields = outputs
                .metadata()
                .iter()
                .filter_map(|(name, values)| Some(format!("  {name}={}", readable(values.get(output)?))));
            show(format_args!("  {input}  {body}{}", fields.collect::<String>()))?;
        }
    }
    Ok(())
}

/// Repeats `work`, which says how many items it handled. The plugin's messages have been shown once already.
fn show_cost(mut work: impl FnMut() -> Result<usize, Error>) -> Result<(), Failure> {
    let (start, mut items) = (Instant::now(), 0);
    while start.elapsed() < TIMED_FOR {
        items += with_default(NoSubscriber::new(), &mut work).map_err(Failure::failed)?;
    }
    if items == 0 {
        Ok(())
    } else {
        show(format_args!("  {:.3} µs an item", start.elapsed().as_secs_f64() * 1e6 / items as f64))
    }
}

pub fn show(line: impl Display) -> Result<(), Failure> {
    console::print(|out| writeln!(out, "{line}"))
}

fn readable(bytes: &[u8]) -> String {
    printable(
        &str::from_utf8(bytes).map_or_else(|_| bytes.escape_ascii().to_string(), str::to_owned),
        MAX_CHARS,
    )
}
