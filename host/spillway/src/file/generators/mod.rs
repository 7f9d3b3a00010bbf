//! Every built-in generator by name, and plugins for the other names.

#[cfg(feature = "s3")]
mod bucket;
mod changes;
#[cfg(feature = "http")]
mod data_lake;
mod derived;
mod files;
#[cfg(feature = "s3")]
mod log_bucket;
#[cfg(feature = "http")]
mod log_container;

use spillway_core::SettingError;
use spillway_core::stage::Source;
use spillway_data::changes::ChangesSettings;
use spillway_data::sources::{
    CopiesSettings, CsvSettings, JoinSettings, Original, ReplayedSession, Selection, StackingSettings,
    Wrapping,
};
use spillway_data::{JsonLinesSettings, TemplateSettings};
use spillway_sandbox::Role;

use super::parts::trial_run;
use super::sources::{Built, Request, SELECTORS, SETTINGS};
use super::{Loader, json_of, templates};
use crate::schema::shapes::{Both, BuiltIn, chosen_by, inline_schema};

type FolderKeys = Both<files::FolderEntry, Selection>;
type Make = fn(&mut Loader, &mut Request) -> Option<Built>;

/// What a generator does with the sources that its entry chooses.
#[derive(Clone, Copy)]
enum Inputs {
    Unused,
    Needed,
}

const GENERATORS: &[(BuiltIn, Inputs, Make)] = &[
    (
        BuiltIn::new::<TemplateSettings>("Template", "Makes items from a template."),
        Inputs::Unused,
        templates::make,
    ),
    (
        BuiltIn::new::<JsonLinesSettings>("FromJsonLines", "Makes an item of each line of JSON Lines."),
        Inputs::Unused,
        files::json_lines,
    ),
    (
        BuiltIn::new::<Both<CsvSettings, FolderKeys>>(
            "FromCSV",
            "Makes a JSON object of each row of CSV files.",
        ),
        Inputs::Unused,
        files::csv,
    ),
    #[cfg(feature = "parquet")]
    (
        BuiltIn::new::<spillway_data::sources::ParquetSettings>(
            "FromParquet",
            "Makes a JSON object of each row of Parquet files.",
        ),
        Inputs::Unused,
        files::parquet,
    ),
    (
        BuiltIn::new::<FolderKeys>("FromFileSystem", "Makes an item of each file in a folder."),
        Inputs::Unused,
        |loader, request| files::folder(loader, request, Wrapping::None),
    ),
    (
        BuiltIn::new::<FolderKeys>(
            "LettuceFromFileSystem",
            "Unwraps the Lettuce envelope in each file of a folder.",
        ),
        Inputs::Unused,
        |loader, request| files::folder(loader, request, Wrapping::Lettuce),
    ),
    #[cfg(feature = "s3")]
    (
        BuiltIn::new::<Both<bucket::BucketEntry, Selection>>(
            "FromS3",
            "Makes an item of each object in a bucket.",
        ),
        Inputs::Unused,
        bucket::make,
    ),
    #[cfg(feature = "http")]
    (
        BuiltIn::new::<spillway_data::sources::TrinoSettings>(
            "FromDataLake",
            "Makes a JSON object of each row of a Trino query.",
        ),
        Inputs::Unused,
        data_lake::make,
    ),
    (
        BuiltIn::new::<JoinSettings>("FromDataSources", "Reads its inputs one after another."),
        Inputs::Needed,
        |loader, request| derived::joined(loader, request, Wrapping::None),
    ),
    (
        BuiltIn::new::<JoinSettings>(
            "FromLettuceDataSources",
            "Unwraps the Lettuce envelopes of its inputs.",
        ),
        Inputs::Needed,
        |loader, request| derived::joined(loader, request, Wrapping::Lettuce),
    ),
    (
        BuiltIn::new::<StackingSettings>("Stacking", "Lets its inputs take turns."),
        Inputs::Needed,
        derived::stacking,
    ),
    (
        BuiltIn::new::<CopiesSettings>("Json", "Makes copies of a JSON document, with fields replaced."),
        Inputs::Needed,
        |loader, request| derived::copies(loader, request, Original::Template),
    ),
    (
        BuiltIn::new::<CopiesSettings>("JsonSchemaDraft4", "Makes documents that fit a JSON Schema."),
        Inputs::Needed,
        |loader, request| derived::copies(loader, request, Original::Schema),
    ),
    (
        BuiltIn::new::<Vec<ReplayedSession>>(
            "FromSessionDataDataSources",
            "Gives the items of stored QaaS sessions.",
        ),
        Inputs::Needed,
        derived::replay,
    ),
    (
        BuiltIn::new::<ChangesSettings>(
            "Changes",
            "Gives the rows of its inputs that have changed since the last run.",
        ),
        Inputs::Needed,
        changes::changes,
    ),
    (
        BuiltIn::new::<changes::SqlKeys>("FromSql", "Makes a JSON object of each row of a query."),
        Inputs::Unused,
        changes::sql,
    ),
    (
        BuiltIn::new::<changes::LogKeys>("FromChangeLog", "Plays files of upserts and deletes."),
        Inputs::Unused,
        changes::log,
    ),
];

/// `Generator` and the settings that go with it.
pub(super) struct Generators;

inline_schema!(Generators, |schemas| {
    chosen_by("Generator", &Vec::from_iter(GENERATORS.iter().map(|(built_in, ..)| *built_in)), true, schemas)
});

/// The generators that a build may lack, each with its cargo feature.
const OPTIONAL: &[(&str, &str)] = &[("FromParquet", "parquet"), ("FromS3", "s3"), ("FromDataLake", "http")];

/// Every built-in generator, in this build or not.
pub(super) fn names() -> Vec<&'static str> {
    let mut names: Vec<_> = GENERATORS.iter().map(|(built_in, ..)| built_in.name).collect();
    let left_out: Vec<_> =
        OPTIONAL.iter().map(|(name, _)| *name).filter(|name| !names.contains(name)).collect();
    names.extend(left_out);
    names
}

pub(super) fn not_built(what: &str, feature: &str) -> SettingError {
    SettingError::new(format_args!("this build of Spillway has no {what}"))
        .help(format!("build it with `--features {feature}`"))
}

pub(super) fn make(loader: &mut Loader, generator: &str, request: &mut Request) -> Option<Built> {
    let Some((_, inputs, make)) = GENERATORS.iter().find(|(built_in, ..)| built_in.name == generator) else {
        let Some((name, feature)) = OPTIONAL.iter().find(|(name, _)| *name == generator) else {
            return plugin(loader, request);
        };
        loader.refuse(request.node, not_built(&format!("`{name}` generator"), feature).under("Generator"));
        return None;
    };
    match inputs {
        Inputs::Unused => {
            SELECTORS.into_iter().for_each(|key| loader.warn_unused(request.node, key));
            request.inputs.clear();
        }
        Inputs::Needed if SELECTORS.iter().all(|key| request.node.get(key).is_none()) => {
            let error = SettingError::new(format_args!("`{generator}` reads other data sources"));
            loader.refuse(request.node, error.under("Generator").help("name them in `DataSourceNames`"));
            return None;
        }
        Inputs::Needed => {}
    }
    make(loader, request)
}

fn plugin(loader: &mut Loader, request: &Request) -> Option<Built> {
    let name = request.node.nearest(["Generator"]);
    let plugin = loader.plugin(name, Role::Generator, &names())?;
    let generator = plugin.generator(json_of(request.node.get(SETTINGS)), request.input_sources());
    let tried = generator.and_then(|generator| generator.open(&trial_run().setup("")).map(|_| generator));
    let generator = loader.accept(name, tried.map_err(SettingError::new))?;
    Some(Built { plugins: vec![plugin], ..request.built_once(generator) })
}
