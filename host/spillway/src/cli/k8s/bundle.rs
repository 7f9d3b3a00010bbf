//! The session file and the files that it reads, as a pod gets them.
//!
//! A pod works in its volume, so that whatever it writes to a relative path outlives it. The bundle is mounted
//! beside that, and the paths that the session file reads are changed to lead there.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Component, Path, PathBuf};

use regex::Regex;
use spillway::Session;
use spillway::config::{Layers, Node, Setting, Supply, Treatment};
use spillway::core::stage::Source;
use spillway::data::sources::{FileSystemSettings, Folder, Shelf};
use spillway::data::{JsonLines, JsonLinesSettings};
use spillway::{Error, Result};

use super::kinds::{self, Kind};
use super::{Failure, INDEX_VARIABLE, names};
use crate::cli::{input, units};

/// The mounted bundle, seen from the working directory.
pub const FOLDER: &str = "../session";
pub const SESSION_FILE: &str = "session.yaml";
/// The top-level keys that `run` reads.
const KEYS: [&str; 5] = ["MetaData", "Plugins", "DataSources", "Sessions", "Assertions"];
/// What a ConfigMap holds.
const MAX_BYTES: u64 = 1 << 20;
/// Each is listed in the Job and in every pod.
const MAX_FILES: usize = 500;

pub struct Bundle {
    pub session: String,
    /// What the pod's environment takes from the Secret.
    pub variables: BTreeMap<String, Supply>,
    pub files: Vec<PackedFile>,
    /// What the user should know about the paths.
    pub notes: Vec<String>,
}

pub struct PackedFile {
    pub key: String,
    pub here: PathBuf,
    /// Below [`FOLDER`].
    pub there: String,
    /// `None` if it holds a secret, and so is to come from the Secret.
    pub content: Option<Vec<u8>>,
}

impl Bundle {
    pub fn pack(
        layers: &Layers,
        sessions: &[Session],
        provided: &[(PathBuf, PathBuf)],
    ) -> Result<Self, Failure> {
        let root = layers.load().map_err(|problems| input::refuse(layers, &problems))?;
        let mut packer = Packer::new(&root, sessions, provided).map_err(Failure::failed)?;
        let mut refusals = Vec::new();
        let export = layers.export(&KEYS, |setting| {
            packer.treat(setting).unwrap_or_else(|error| {
                refusals.push(format!("{}: {error}", root.nearest(setting.keys).location()));
                Treatment::Usual
            })
        });
        let export = export.map_err(|problems| input::refuse(layers, &problems))?;
        let unused = packer.provided.iter().filter(|provided| !provided.is_used);
        refusals.extend(
            unused.map(|unused| {
                format!("--provided: no path in the file starts with {}", unused.here.display())
            }),
        );
        if !refusals.is_empty() {
            return Err(Failure::bad_input(refusals.join("\nerror: ")));
        }
        packer.check_size(export.yaml.len() as u64)?;
        let read = |(position, (there, wanted)): (usize, (String, Wanted))| {
            let content = fs::read(&wanted.here).map_err(|error| {
                Failure::bad_input(format_args!("cannot read {}: {error}", wanted.here.display()))
            })?;
            let is_exposing = |text: &str| text.contains("PRIVATE KEY-----") || export.is_exposed_by(text);
            let is_secret = wanted.is_key || str::from_utf8(&content).is_ok_and(is_exposing);
            let key = names::file_key(position, &wanted.here);
            Ok(PackedFile { key, here: wanted.here, there, content: Some(content).filter(|_| !is_secret) })
        };
        let files = packer.files.into_iter().enumerate().map(read).collect::<Result<_, _>>()?;
        let mut variables = export.variables;
        variables.remove(INDEX_VARIABLE);
        Ok(Self { session: export.yaml, variables, files, notes: packer.notes })
    }
}

struct Wanted {
    here: PathBuf,
    bytes: u64,
    is_key: bool,
}

struct Provided {
    here: PathBuf,
    there: PathBuf,
    is_used: bool,
}

struct Packer<'a> {
    root: &'a Node,
    working_directory: PathBuf,
    provided: Vec<Provided>,
    /// The files that the run writes.
    outputs: Vec<PathBuf>,
    /// By their place in the bundle.
    files: BTreeMap<String, Wanted>,
    notes: Vec<String>,
}

impl<'a> Packer<'a> {
    fn new(root: &'a Node, sessions: &[Session], provided: &[(PathBuf, PathBuf)]) -> std::io::Result<Self> {
        let working_directory = std::env::current_dir()?;
        let provided = provided.iter().map(|(here, there)| Provided {
            here: without_dots(&working_directory.join(here)),
            there: there.clone(),
            is_used: false,
        });
        let outputs = super::profiles(sessions).filter_map(|(_, profile)| Some(profile.file?.path)).collect();
        let provided = provided.collect();
        Ok(Self { root, working_directory, provided, outputs, files: BTreeMap::new(), notes: Vec::new() })
    }

    fn treat(&mut self, setting: &Setting) -> Result<Treatment> {
        let path = Path::new(setting.text);
        let is_on_volume =
            path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        let differs_by_shard = setting.variables.contains(&INDEX_VARIABLE);
        let location = || self.root.nearest(setting.keys).location();
        Ok(match kinds::of(setting, self.root) {
            None => Treatment::Usual,
            Some(Kind::Secret) => Treatment::Secret,
            Some(Kind::DeadLetters) if is_on_volume => Treatment::Usual,
            Some(Kind::DeadLetters) => {
                self.notes
                    .push(format!("The dead letters of {} go to dead-letters/ on the volume.", location()));
                Treatment::Replace("dead-letters".to_owned())
            }
            Some(Kind::Output) if path.starts_with("/dev") || is_on_volume && differs_by_shard => {
                Treatment::Usual
            }
            // On a network file system, appends from several machines overwrite each other.
            Some(Kind::Output) if is_on_volume => {
                self.notes.push(format!(
                    "Each shard writes the file of {} below shard-INDEX/ on the volume.",
                    location()
                ));
                Treatment::Prefix(format!("shard-${{{INDEX_VARIABLE}}}/"))
            }
            Some(Kind::Output) => {
                let advice = "Mount something there, or make the path relative";
                self.notes.push(format!("The file of {} is not on the volume. {advice}.", location()));
                Treatment::Usual
            }
            Some(_) if differs_by_shard => return Err(Error::new("every shard must read the same files")),
            Some(kind) => self.input(kind, setting)?,
        })
    }

    fn input(&mut self, kind: Kind, setting: &Setting) -> Result<Treatment> {
        let path = Path::new(setting.text);
        let absolute = self.absolute(path);
        if let Some(provided) = self.provided.iter_mut().find(|provided| absolute.starts_with(&provided.here))
        {
            provided.is_used = true;
            let below = absolute.components().skip(provided.here.components().count());
            let there: PathBuf = provided.there.components().chain(below).collect();
            return Ok(Treatment::Replace(there.display().to_string()));
        }
        let parent = self.root.nearest(&setting.keys[..setting.keys.len() - 1]);
        let files = match kind {
            Kind::JsonLines => {
                let settings =
                    JsonLinesSettings { path: setting.text.to_owned(), dead_letters: Default::default() };
                let lines = JsonLines::new(settings).map_err(Error::new)?;
                if lines.is_stream() {
                    return Err(Error::new("a pod has no pipe to read; save the input as a file"));
                }
                self.of_source(path, |file| lines.reads_file(file), lines.files())?
            }
            #[cfg(feature = "parquet")]
            Kind::Parquet => {
                use spillway::data::sources::{Parquet, ParquetSettings};
                let settings = ParquetSettings { path: setting.text.to_owned(), columns: Vec::new() };
                let parquet = Parquet::new(settings).map_err(Error::new)?;
                self.of_source(path, |file| parquet.reads_file(file), parquet.files())?
            }
            Kind::Folder => {
                let search_pattern =
                    parent.get("SearchPattern").and_then(Node::as_str).unwrap_or_default().to_owned();
                let settings = FileSystemSettings { path: setting.text.to_owned(), search_pattern };
                let folder = Folder::new(settings).map_err(Error::new)?;
                let listed = folder.list().and_then(|entries| {
                    entries.take(MAX_FILES + 1).map(|entry| Ok(entry?.path.into())).collect()
                });
                self.of_source(path, |file| folder.covers(file), listed)?
            }
            Kind::ProtoFile if path.is_file() => self.with_imports(path, parent)?,
            _ if path.is_file() => vec![path.to_owned()],
            // Imports come with their `.proto` file. The session was checked, so nothing else that is missing is read.
            _ => Vec::new(),
        };
        for here in files {
            let (there, bytes) = (self.place_of(&here)?, fs::metadata(&here).map_err(Error::new)?.len());
            let wanted = self.files.entry(there).or_insert(Wanted { here, bytes, is_key: false });
            wanted.is_key |= kind == Kind::KeyFile;
        }
        Ok(Treatment::Replace(format!("{FOLDER}/{}", self.place_of(path)?)))
    }

    fn of_source(
        &self,
        path: &Path,
        reads: impl Fn(&Path) -> bool,
        listed: Result<Vec<PathBuf>>,
    ) -> Result<Vec<PathBuf>> {
        if let Some(output) = self.outputs.iter().find(|output| reads(output)) {
            let output = output.display();
            return Err(Error::new(format_args!(
                "the run writes {output}, and no pod would have all of it to read"
            )));
        }
        match listed {
            // A ConfigMap cannot hold an empty folder.
            Ok(none) if none.is_empty() => Err(Error::new("there is no file here to give to the pods")),
            Err(_) if !path.exists() => Ok(Vec::new()),
            listed => listed,
        }
    }

    /// `file` and all that it imports, but for what the compiler has built in.
    fn with_imports(&self, file: &Path, settings: &Node) -> Result<Vec<PathBuf>> {
        let import =
            Regex::new(r#"\bimport\s*(?:public|weak)?\s*["']([^"']+)["']"#).expect("the pattern is fixed");
        let named = settings.get("ImportPaths").and_then(Node::items).unwrap_or_default();
        let folders: Vec<&Path> =
            named.into_iter().filter_map(Node::as_str).map(Path::new).chain(file.parent()).collect();
        let (mut files, mut done) = (vec![self.absolute(file)], 0);
        while let Some(next) = files.get(done) {
            let text = fs::read_to_string(next).map_err(|error| Error::new(error).within(next.display()))?;
            for name in import.captures_iter(&text) {
                let found = folders
                    .iter()
                    .map(|folder| self.absolute(&folder.join(&name[1])))
                    .find(|path| path.is_file());
                files.extend(found.filter(|found| !files.contains(found)));
            }
            done += 1;
        }
        Ok(files)
    }

    fn absolute(&self, path: &Path) -> PathBuf {
        without_dots(&self.working_directory.join(path))
    }

    /// Where a path or a glob leads in the bundle. Files keep their names and their neighbours.
    fn place_of(&self, path: &Path) -> Result<String> {
        let absolute = self.absolute(path);
        let (top, below) = match absolute.strip_prefix(&self.working_directory) {
            Ok(below) => ("files", below),
            Err(_) => ("root", absolute.strip_prefix("/").unwrap_or(&absolute)),
        };
        let place: PathBuf = Path::new(top).components().chain(below.components()).collect();
        let not_text = |_| Error::new(format_args!("the name of {} is not UTF-8", path.display()));
        place.into_os_string().into_string().map_err(not_text)
    }

    fn check_size(&self, session_bytes: u64) -> Result<(), Failure> {
        let bytes = session_bytes + self.files.values().map(|file| file.bytes).sum::<u64>();
        let largest =
            self.files.values().max_by_key(|file| file.bytes).filter(|file| file.bytes > session_bytes);
        let (problem, example) = match (self.files.values().nth(MAX_FILES), largest) {
            (Some(file), _) => (
                format!("the session reads more than {MAX_FILES} files, too many for a ConfigMap"),
                file.here.parent().unwrap_or(&file.here),
            ),
            _ if bytes <= MAX_BYTES => return Ok(()),
            (_, Some(file)) => (
                format!(
                    "the session and its files take {}, and a ConfigMap holds 1 MiB; the largest is {}, with {}",
                    units::size(bytes),
                    file.here.display(),
                    units::size(file.bytes)
                ),
                &*file.here,
            ),
            (_, None) => {
                let problem =
                    format!("the session takes {}, and a ConfigMap holds 1 MiB", units::size(bytes));
                return Err(Failure::bad_input(
                    problem + "\n  Move its data into files, and name those with --provided.",
                ));
            }
        };
        let example = example.strip_prefix(&self.working_directory).unwrap_or(example).display();
        Err(Failure::bad_input(format_args!(
            "{problem}\n  Copy it, or the folder that the session names, into the image, and say where: --provided {example}=/opt/PLACE\n  \
             Or put it on a volume of your own: --claim NAME --provided {example}=PLACE"
        )))
    }
}

/// An absolute path with no `.` or `..` in it.
fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            // Through a link, `..` is the parent of what the link points to.
            Component::ParentDir => {
                plain = plain.canonicalize().unwrap_or(plain);
                plain.pop();
            }
            _ => plain.push(part),
        }
    }
    plain
}
