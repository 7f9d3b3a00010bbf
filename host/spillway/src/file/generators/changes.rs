//! The generators of change sets.

use std::path::PathBuf;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use spillway_config::Node;
use spillway_core::SettingError;
use spillway_data::changes::{ChangeLog, ChangeLogSettings, Changes, ChangesSettings, LogFolder, LogStore};

use crate::file::Loader;
use crate::file::sources::{Built, Request};
use crate::schema::shapes::{Apart, Both, S3Objects, keys_of};

/// Where a change log may be.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Places {
    /// A local folder that holds the log.
    _path: Apart<PathBuf>,
    /// In place of `Path`: a bucket, and a prefix in it.
    _s3: Apart<S3Objects>,
    /// In place of `Path`: a container of Azure Storage, and a prefix in it.
    _azure: Apart<Container>,
}

#[cfg(feature = "http")]
type Container = super::log_container::ContainerEntry;
#[cfg(not(feature = "http"))]
type Container = crate::schema::shapes::Ignored;

pub(super) type LogKeys = Both<ChangeLogSettings, Places>;

#[cfg(any(feature = "postgres", feature = "mssql", feature = "oracle"))]
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(super) struct WatermarkState {
    /// Where the `Watermark` is kept.
    _state: Apart<spillway_data::changes::StateSettings>,
}

#[cfg(any(feature = "postgres", feature = "mssql", feature = "oracle"))]
pub(super) type SqlKeys = Both<spillway_senders::sql::query::QuerySettings, WatermarkState>;
#[cfg(not(any(feature = "postgres", feature = "mssql", feature = "oracle")))]
pub(super) type SqlKeys = crate::schema::shapes::Ignored;

pub(super) fn changes(loader: &mut Loader, request: &mut Request) -> Option<Built> {
    let node = request.settings(loader)?;
    let settings = node.bind::<ChangesSettings>(&mut loader.problems)?;
    check_read_once(loader, request, "keeps state");
    let detail = format!("by {}, state in {}", settings.keys.join(", "), settings.state.path.display());
    let describe = |input: &Built| format!("`{}` ({})", input.source.name(), input.detail);
    let origin = request.inputs.iter().map(describe).collect::<Vec<_>>().join(", ");
    let changes = loader.accept(node, Changes::new(settings, request.input_sources(), &origin))?;
    Some(Built { has_metadata: true, detail, ..request.built(changes) })
}

#[cfg(any(feature = "postgres", feature = "mssql", feature = "oracle"))]
pub(super) fn sql(loader: &mut Loader, request: &mut Request) -> Option<Built> {
    use spillway_data::changes::{StateSettings, Watermarked};
    use spillway_senders::sql::query::{Query, QuerySettings};

    let node = request.settings(loader)?;
    let settings = node.bind_except::<QuerySettings>(keys_of::<WatermarkState>(), &mut loader.problems);
    let state = node.get("State").map(|state| state.bind::<StateSettings>(&mut loader.problems));
    let watermark = settings.as_ref()?.watermark.clone();
    let query = loader.accept(node, Query::new(settings?))?;
    let detail = query.origin();
    let error = match (watermark, state) {
        (None, None) => return Some(Built { detail, ..request.built_once(query) }),
        (Some(column), Some(state)) => {
            check_read_once(loader, request, "keeps state");
            let source =
                Watermarked::new(column, state?, &detail, move |setup, start| query.open_from(setup, start));
            return Some(Built { detail, ..request.built(loader.accept(node, source)?) });
        }
        (Some(_), None) => SettingError::new("a watermark has to be kept somewhere")
            .under("Watermark")
            .help("add `State: {Path: FOLDER}`"),
        (None, Some(_)) => SettingError::new("without a `Watermark` there is no state to keep")
            .under("State")
            .help("to find changes by comparing rows, read this source with `Changes`"),
    };
    loader.refuse(node, error);
    None
}

#[cfg(not(any(feature = "postgres", feature = "mssql", feature = "oracle")))]
pub(super) fn sql(loader: &mut Loader, request: &mut Request) -> Option<Built> {
    loader.refuse(request.node, super::not_built("`FromSql` generator", "postgres").under("Generator"));
    None
}

pub(super) fn log(loader: &mut Loader, request: &mut Request) -> Option<Built> {
    let node = request.settings(loader)?;
    let settings = node.bind_except::<ChangeLogSettings>(keys_of::<Places>(), &mut loader.problems);
    let store = log_store(loader, node, request)?;
    let detail = store.to_string();
    let log = loader.accept(node, ChangeLog::new(settings?, store))?;
    if log.clears_files() {
        check_read_once(loader, request, "clears its files away");
    }
    Some(Built { has_metadata: true, detail, ..request.built(log) })
}

fn log_store(loader: &mut Loader, node: &Node, request: &Request) -> Option<Arc<dyn LogStore>> {
    let error = match ["Path", "S3", "Azure"].map(|key| node.get(key)) {
        [Some(path), None, None] => return log_folder(loader, path, request),
        #[cfg(feature = "s3")]
        [None, Some(bucket), None] => return super::log_bucket::make(loader, bucket),
        #[cfg(not(feature = "s3"))]
        [None, Some(_), None] => super::not_built("S3 client", "s3").under("S3"),
        #[cfg(feature = "http")]
        [None, None, Some(container)] => return super::log_container::make(loader, container),
        #[cfg(not(feature = "http"))]
        [None, None, Some(_)] => super::not_built("Azure Storage client", "http").under("Azure"),
        _ => SettingError::new("a change log needs exactly one of `Path`, `S3` and `Azure`"),
    };
    loader.refuse(node, error);
    None
}

fn log_folder(loader: &mut Loader, path: &Node, request: &Request) -> Option<Arc<dyn LogStore>> {
    let folder = path.bind::<PathBuf>(&mut loader.problems)?;
    if request.reads > 0 && !folder.is_dir() && !request.written.iter().any(|file| file.starts_with(&folder))
    {
        loader.refuse(path, SettingError::new(format_args!("{} is not a folder", folder.display())));
    }
    Some(Arc::new(LogFolder(folder)))
}

/// The first reader to finish would commit the source for the others too.
fn check_read_once(loader: &mut Loader, request: &Request, why: &str) {
    if request.reads > 1 {
        let error = SettingError::new(format_args!(
            "`{}` {why}, so only one publisher can read it, directly and in one pass",
            request.name
        ));
        loader.refuse(request.node, error.under("Name").help("use a `Stream` to reach several targets"));
    }
}
