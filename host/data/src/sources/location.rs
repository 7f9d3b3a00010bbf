//! From the `Path` setting to the things to read.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use glob::{MatchOptions, Pattern};
use spillway_core::stage::Repeats;
use spillway_core::{Error, Result, SettingError};

use super::fingerprint::{Fingerprint, modified};
use super::unpack::unreadable;

/// As in a shell: a wildcard matches neither a slash nor a leading dot.
const AS_IN_A_SHELL: MatchOptions =
    MatchOptions { case_sensitive: true, require_literal_separator: true, require_literal_leading_dot: true };

/// One thing to read.
#[derive(Debug, Clone)]
pub(crate) enum Input {
    Stdin,
    File(PathBuf),
}

impl Input {
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Stdin => None,
            Self::File(path) => Some(path),
        }
    }

    pub fn is_stream(&self) -> bool {
        match self {
            Self::Stdin => true,
            // Opening one of these may share the position of a descriptor that is open already.
            Self::File(path) if path == Path::new("/dev/stdin") || path.starts_with("/dev/fd") => true,
            Self::File(path) => fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()),
        }
    }

    pub fn open(&self) -> io::Result<Box<dyn Read + Send>> {
        Ok(match self {
            Self::Stdin => Box::new(io::stdin()),
            Self::File(path) => Box::new(File::open(path)?),
        })
    }

    fn metadata(&self) -> io::Result<Metadata> {
        match self {
            Self::Stdin => File::from(io::stdin().as_fd().try_clone_to_owned()?).metadata(),
            Self::File(path) => fs::metadata(path),
        }
    }
}

impl std::fmt::Display for Input {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Stdin => f.write_str("standard input"),
            Self::File(path) => path.display().fmt(f),
        }
    }
}

/// The `Path` setting. What it stands for depends on what exists at the time of asking.
#[derive(Debug, Clone)]
pub(crate) struct Location {
    path: String,
    /// The patterns of the files that a folder stands for.
    in_folder: &'static [&'static str],
}

impl Location {
    pub fn new(path: String, in_folder: &'static [&'static str]) -> Result<Self, SettingError> {
        match path.is_empty() {
            true => Err(SettingError::new("the path is empty")
                .under("Path")
                .help("give a file, a glob or a folder")),
            false => Ok(Self { path, in_folder }),
        }
    }

    /// What there is to read now, in order. Only a folder may give nothing.
    pub fn inputs(&self) -> Result<Vec<Input>> {
        let path = &self.path;
        if path == "-" {
            return Ok(vec![Input::Stdin]);
        }
        match fs::metadata(path) {
            Ok(metadata) if metadata.is_dir() => self.matches(),
            Ok(_) => Ok(vec![Input::File(path.into())]),
            Err(_) if has_wildcard(path) => match self.matches()? {
                none if none.is_empty() => Err(Error::new(format_args!("no file matches {path}"))),
                inputs => Ok(inputs),
            },
            Err(error) => Err(Error::new(format_args!("cannot read {path}: {error}"))),
        }
    }

    /// The inputs other than standard input.
    pub fn files(&self) -> Result<Vec<PathBuf>> {
        Ok(self.inputs()?.iter().filter_map(Input::path).map(PathBuf::from).collect())
    }

    /// The folder does not count, so that a copy elsewhere passes.
    pub fn repeats(&self) -> Result<Repeats> {
        let mut fingerprint = Fingerprint::new();
        for input in self.inputs()? {
            match &input {
                Input::File(path) if !input.is_stream() => {
                    fingerprint.add(path.file_name().unwrap_or_default().as_encoded_bytes());
                    fs::metadata(path)
                        .and_then(|file| fingerprint.add_file(path, file.len(), &modified(&file)))
                        .map_err(|error| unreadable(&input, error))?;
                }
                _ => return Ok(Repeats::IfPipedAgain),
            }
        }
        Ok(fingerprint.finish())
    }

    /// Whether `file` is among the inputs, or would be once it is written.
    pub fn covers(&self, file: &Path) -> bool {
        if let Ok(existing) = fs::metadata(file) {
            let same = |other: Metadata| (other.dev(), other.ino()) == (existing.dev(), existing.ino());
            if !existing.is_file() {
                return false;
            }
            if self.inputs().unwrap_or_default().iter().any(|input| input.metadata().is_ok_and(same)) {
                return true;
            }
        }
        if self.path == "-" {
            return false;
        }
        let (file, literal) = (resolve(file), resolve(Path::new(&self.path)));
        let matches = |(base, rest): (PathBuf, PathBuf)| {
            Pattern::new(&join_pattern(&resolve(&base), &rest))
                .is_ok_and(|pattern| pattern.matches_path_with(&file, AS_IN_A_SHELL))
        };
        file == literal || (!literal.is_file() && self.split().into_iter().any(matches))
    }

    fn matches(&self) -> Result<Vec<Input>> {
        let mut files = Vec::new();
        self.split().iter().try_for_each(|(base, rest)| self.find(base, rest, &mut files))?;
        files.sort();
        Ok(files.into_iter().map(Input::File).collect())
    }

    fn find(&self, base: &Path, rest: &Path, files: &mut Vec<PathBuf>) -> Result<()> {
        let pattern = join_pattern(base, rest);
        // The walk is lenient about leading dots, because the strict one cannot take names that are not UTF-8.
        let options = MatchOptions { require_literal_leading_dot: false, ..AS_IN_A_SHELL };
        let invalid = |error: glob::PatternError| {
            Error::new(format_args!("{} is neither a file nor a valid glob: {}", self.path, error.msg))
        };
        let visible = Pattern::new(&rest.to_string_lossy()).map_err(invalid)?;
        for found in glob::glob_with(&pattern, options).map_err(invalid)? {
            let path = found.map_err(|error| {
                Error::new(format_args!("cannot read {}: {}", error.path().display(), error.error()))
            })?;
            let below = without_dot(&path).strip_prefix(without_dot(base)).unwrap_or(&path);
            if !path.is_dir() && visible.matches_with(&below.to_string_lossy(), AS_IN_A_SHELL) {
                files.push(path);
            }
        }
        Ok(())
    }

    /// The folder that is meant literally, with each pattern below it.
    fn split(&self) -> Vec<(PathBuf, PathBuf)> {
        let mut parts = Path::new(&self.path).components().peekable();
        let mut base = PathBuf::new();
        let is_literal = |base: &Path, part: &Component<'_>| {
            !has_wildcard(&part.as_os_str().to_string_lossy()) || base.join(part).is_dir()
        };
        while let Some(part) = parts.next_if(|part| is_literal(&base, part)) {
            base.push(part);
        }
        match parts.peek() {
            Some(_) => vec![(base, parts.collect())],
            None => self.in_folder.iter().map(|pattern| (base.clone(), pattern.into())).collect(),
        }
    }
}

fn has_wildcard(path: &str) -> bool {
    path.contains(['*', '?', '['])
}

fn without_dot(path: &Path) -> &Path {
    path.strip_prefix(".").unwrap_or(path)
}

fn join_pattern(base: &Path, rest: &Path) -> String {
    Path::new(&Pattern::escape(&base.to_string_lossy())).join(rest).to_string_lossy().into_owned()
}

/// The absolute path without links, as far as it exists.
pub(crate) fn resolve(path: &Path) -> PathBuf {
    let mut resolved = std::env::current_dir().unwrap_or_default();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => drop(resolved.pop()),
            _ => resolved.push(part),
        }
        resolved = resolved.canonicalize().unwrap_or(resolved);
    }
    resolved
}
