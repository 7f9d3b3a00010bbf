//! The generators that read local files.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use spillway_config::Node;
use spillway_core::SettingError;
use spillway_core::stage::Source;
use spillway_data::sources::{
    Csv, CsvSettings, FileSystemSettings, Files, Folder, Selection, Shelf, WholeFiles, Wrapping,
};
use spillway_data::{JsonLines, JsonLinesSettings, Spool};

use crate::file::Loader;
use crate::file::sources::{Built, Request};

pub(super) fn json_lines(loader: &mut Loader, request: &mut Request) -> Option<Built> {
    let node = request.settings(loader)?;
    let settings = node.bind::<JsonLinesSettings>(&mut loader.problems)?;
    let path = settings.path.clone();
    let lines = loader.accept(node, JsonLines::new(settings))?;
    if is_needed_now(request, |file| lines.reads_file(file), &path) {
        loader.accept(node, lines.check_exists())?;
    }
    if path == "-" && request.reads > 0 && !request.claim_stdin() {
        let error = SettingError::new("only one data source can read standard input").under("Path");
        loader.refuse(node, error.help("let the publishers share one data source"));
    }
    let built = match request.reads > 1 && lines.is_stream() {
        true => request.built(Spool::new(lines)),
        false => request.built(lines),
    };
    Some(Built { has_metadata: true, detail: path, ..built })
}

/// Makes an item of each file.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(super) struct FolderEntry {
    /// The files.
    file_system: FileSystemSettings,
}

pub(super) fn folder(loader: &mut Loader, request: &Request, wrapping: Wrapping) -> Option<Built> {
    let node = request.settings(loader)?;
    let (files, _) = local_files(loader, request, node, &[])?;
    Some(whole_files(request, files, wrapping, Request::built))
}

pub(super) fn csv(loader: &mut Loader, request: &mut Request) -> Option<Built> {
    let node = request.settings(loader)?;
    let others = [Selection::KEYS, &["FileSystem"]].concat();
    let settings = node.bind_except::<CsvSettings>(&others, &mut loader.problems);
    let (files, is_there) = local_files(loader, request, node, &unclaimed(node, &others))?;
    if settings.as_ref()?.has_header_record {
        loader.warn_unused(node, "ColumnNames");
    }
    let detail = files.shelf().to_string();
    let csv = loader.accept(node, Csv::new(files, settings?))?;
    let place = node.nearest(["FileSystem", "Path"]);
    if is_there
        && let Some(warning) = loader.accept(place, csv.check_first_file().map_err(SettingError::new))?
    {
        loader.problems.warning(place, warning);
    }
    Some(Built { detail, ..request.built(csv) })
}

#[cfg(feature = "parquet")]
pub(super) fn parquet(loader: &mut Loader, request: &mut Request) -> Option<Built> {
    use spillway_data::sources::{Parquet, ParquetSettings};

    let node = request.settings(loader)?;
    let settings = node.bind::<ParquetSettings>(&mut loader.problems)?;
    let path = settings.path.clone();
    let parquet = loader.accept(node, Parquet::new(settings))?;
    if is_needed_now(request, |file| parquet.reads_file(file), &path) {
        loader.accept(node.nearest(["Path"]), parquet.check_first_file().map_err(SettingError::new))?;
    }
    Some(Built { detail: path, ..request.built(parquet) })
}

pub(super) fn whole_files<'a, 'n>(
    request: &Request<'a, 'n>,
    files: Files,
    wrapping: Wrapping,
    build: fn(&Request<'a, 'n>, WholeFiles) -> Built,
) -> Built {
    let built = build(request, WholeFiles::new(files.clone(), wrapping));
    let is_plain = wrapping == Wrapping::None
        && ["Serialize", "Deserialize"].iter().all(|key| request.node.get(key).is_none());
    Built { detail: files.shelf().to_string(), files: is_plain.then_some(files), ..built }
}

/// Also says whether the files must be there before the run.
fn local_files(
    loader: &mut Loader,
    request: &Request,
    node: &Node,
    others: &[&str],
) -> Option<(Files, bool)> {
    let (selection, FolderEntry { file_system }) = selection_and(loader, node, others)?;
    let (place, path) = (node.nearest(["FileSystem"]), file_system.path.clone());
    let folder = loader.accept(place, Folder::new(file_system))?;
    let is_needed = is_needed_now(request, |file| folder.covers(file), &path);
    if is_needed {
        loader.accept(place, folder.check_exists())?;
    }
    Some((loader.accept(node, Files::new(folder, selection))?, is_needed))
}

/// Reads the keys that choose files, and a generator's own.
pub(super) fn selection_and<T: DeserializeOwned>(
    loader: &mut Loader,
    node: &Node,
    others: &[&str],
) -> Option<(Selection, T)> {
    let own = node.bind_except(&[Selection::KEYS, others].concat(), &mut loader.problems);
    let selection = node.bind_except(&unclaimed(node, Selection::KEYS), &mut loader.problems);
    selection.zip(own)
}

/// The keys of `node` besides `claimed`, so that only one reading of it reports the unknown ones.
fn unclaimed<'n>(node: &'n Node, claimed: &[&str]) -> Vec<&'n str> {
    let keys = node.entries().into_iter().flatten().filter_map(|(key, _)| key.as_str());
    keys.filter(|key| !claimed.iter().any(|claimed| claimed.eq_ignore_ascii_case(key))).collect()
}

/// Whether the source is read, and its files are not ones that the run writes first.
fn is_needed_now(request: &Request, reads: impl Fn(&Path) -> bool, path: &str) -> bool {
    let is_made_by_run = |made: &PathBuf| reads(made) || Path::new(path).starts_with(made);
    request.reads > 0 && !request.written.iter().any(is_made_by_run)
}
