//! Finds and reads the files of a configuration.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::limits::{KEEP_DATA_APART, MAX_FILE_BYTES};
use crate::secrets::MASK;

/// Why a file gave no text.
pub(crate) struct Unreadable {
    pub message: String,
    pub help: Option<&'static str>,
}

impl From<io::Error> for Unreadable {
    fn from(error: io::Error) -> Self {
        Self { message: format!("cannot be read: {error}"), help: None }
    }
}

/// Gives the content at an `http://` or `https://` URL. Its error holds no secret.
pub type Download = fn(&str) -> spillway_core::Result<Vec<u8>>;

fn url_of(path: &Path) -> Option<&str> {
    let text = path.to_str()?;
    let (scheme, _) = text.split_once("://")?;
    ["http", "https"].iter().any(|known| scheme.eq_ignore_ascii_case(known)).then_some(text)
}

/// What errors and records call a file. A URL's login and query are left out, as they may be secret.
pub fn file_name(path: &Path) -> String {
    let Some((scheme, rest)) = url_of(path).and_then(|url| url.split_once("://")) else {
        return path.display().to_string();
    };
    let (before_query, query) = rest.split_at(rest.find(['?', '#']).unwrap_or(rest.len()));
    // With an `@` after it, the `?` may be part of a password.
    let place = if query.contains('@') { MASK } else { before_query.rsplit('@').next().unwrap_or_default() };
    format!("{scheme}://{place}")
}

pub(crate) fn read(path: &Path, download: Option<Download>) -> Result<String, Unreadable> {
    let mut bytes = Vec::new();
    match (url_of(path), download) {
        (None, _) => drop(File::open(path)?.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?),
        (Some(url), Some(download)) => bytes = download(url).map_err(io::Error::other)?,
        (Some(_), None) => {
            let help = Some("download it first, or pass `<(curl -fsS URL)` in its place");
            return Err(Unreadable { message: "this build of Spillway reads no URL".to_owned(), help });
        }
    }
    check_size(bytes.len())?;
    let message = match bytes[..] {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] | [1..=0x7f, 0, ..] => {
            "the file is UTF-16".to_owned()
        }
        _ => match String::from_utf8(bytes) {
            Ok(text) => return Ok(text),
            Err(error) => {
                let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
                format!("line {} is not UTF-8", valid.split(|&byte| byte == b'\n').count())
            }
        },
    };
    Err(Unreadable { message, help: Some("save it as UTF-8") })
}

pub(crate) fn check_size(bytes: usize) -> Result<(), Unreadable> {
    if bytes <= MAX_FILE_BYTES {
        return Ok(());
    }
    let message = format!("the file is larger than {} MiB", MAX_FILE_BYTES >> 20);
    Err(Unreadable { message, help: Some(KEEP_DATA_APART) })
}

/// The YAML files directly in `folder`, by name with case ignored.
pub(crate) fn yaml_in(folder: &Path) -> Result<Vec<PathBuf>, Unreadable> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| {
        let extension = path.extension().unwrap_or_default();
        (extension.eq_ignore_ascii_case("yaml") || extension.eq_ignore_ascii_case("yml")) && !path.is_dir()
    });
    paths.sort_by_cached_key(|path| (path.to_string_lossy().to_uppercase(), path.clone()));
    Ok(paths)
}
