//! The arguments that say which session file to read, and how.

use std::io;
use std::path::{Path, PathBuf};

use clap::{ArgAction, Args};
use spillway::config::{Layers, Problems, Reference};
use spillway::{LoadOptions, SessionFile};

use super::{Failure, console};

#[derive(Args)]
pub struct Input {
    /// The session file [default: test.qaas.yaml, or else session.yaml]
    file: Option<PathBuf>,
    #[command(flatten)]
    layering: Layering,
    /// Once for each file in this folder, with that file laid over the session file
    #[arg(short = 'c', long, value_name = "DIR", help_heading = LAYERS)]
    cases: Option<PathBuf>,
    /// Only these cases, each named by its path
    #[arg(short = 'n', long, value_name = "CASE", num_args = 1.., requires = "cases", help_heading = LAYERS)]
    cases_names: Vec<PathBuf>,
    /// Not these cases
    #[arg(long, value_name = "CASE", num_args = 1.., requires = "cases", help_heading = LAYERS)]
    cases_names_ignore: Vec<PathBuf>,
    /// Not the cases that match these regular expressions
    #[arg(long, value_name = "REGEX", num_args = 1.., requires = "cases", help_heading = LAYERS)]
    cases_name_patterns_ignore: Vec<regex::Regex>,
    /// Lay the case over the values and references, not under them
    #[arg(long, help_heading = LAYERS)]
    resolve_cases_last: bool,
    /// Only these sessions
    #[arg(short = 'i', long, value_name = "NAME", num_args = 1..)]
    session_names: Vec<String>,
    /// Only the sessions of these categories
    #[arg(long, value_name = "CATEGORY", num_args = 1..)]
    session_categories: Vec<String>,
    /// Skip consumers, assertions and the like, in place of refusing the file
    #[arg(long)]
    publishers_only: bool,
}

/// What to lay over a file.
#[derive(Args)]
pub struct Layering {
    /// Files to lay over it, in order
    #[arg(short = 'w', long, value_name = "FILE", num_args = 1.., help_heading = LAYERS)]
    with_files: Vec<PathBuf>,
    /// Folders whose YAML files to lay over it
    #[arg(short = 'f', long, value_name = "DIR", num_args = 1.., help_heading = LAYERS)]
    with_folders: Vec<PathBuf>,
    /// Values to set, as in Sessions:0:SaveData=false
    #[arg(short = 'r', long, value_name = "PATH=VALUE", num_args = 1.., help_heading = LAYERS)]
    overwrite_arguments: Vec<String>,
    /// Replace the list item WORD with the same list from these files
    #[arg(short = 'p', long, value_names = ["WORD", "FILE"], num_args = 2.., action = ArgAction::Append, help_heading = LAYERS)]
    push_references: Vec<String>,
    /// Ignore environment variables
    #[arg(long, help_heading = LAYERS)]
    no_env: bool,
}

const LAYERS: &str = "Layers";
/// QaaS's default, and then the file that `init` writes.
const DEFAULT_FILES: [&str; 2] = ["test.qaas.yaml", "session.yaml"];

/// One reading of the session file.
pub struct Case {
    /// Its own file, under `--cases`.
    pub name: Option<PathBuf>,
    pub file: SessionFile,
}

impl Case {
    pub fn announce(&self) {
        if let Some(name) = &self.name {
            console::say(format_args!("Case {}", name.display()));
        }
        console::warn(&self.file.warnings);
    }
}

impl Input {
    /// Every case is checked before any of them runs.
    pub fn load(&self, writes_storages: bool) -> Result<Vec<Case>, Failure> {
        self.layers()?.iter().map(|layers| self.load_case(layers, writes_storages)).collect()
    }

    pub fn load_case(&self, layers: &Layers, writes_storages: bool) -> Result<Case, Failure> {
        let options = LoadOptions {
            publishers_only: self.publishers_only,
            session_names: self.session_names.clone(),
            session_categories: self.session_categories.clone(),
            writes_storages,
        };
        let file = SessionFile::load(layers, &options).map_err(|problems| refuse(layers, &problems))?;
        Ok(Case { name: layers.case.clone(), file })
    }

    /// The layers of each case.
    pub fn layers(&self) -> Result<Vec<Layers>, Failure> {
        let layers = Layers { case_last: self.resolve_cases_last, ..self.layering.over(self.file()?) };
        let Some(folder) = &self.cases else { return Ok(vec![layers]) };
        Ok(self
            .cases(folder)?
            .into_iter()
            .map(|case| Layers { case: Some(case), ..layers.clone() })
            .collect())
    }

    /// The arguments that make another process run the same parts of the file.
    pub fn selection(&self) -> Vec<String> {
        let names = self.session_names.iter().map(|name| format!("--session-names={name}"));
        let categories = self.session_categories.iter().map(|name| format!("--session-categories={name}"));
        names.chain(categories).chain(self.publishers_only.then(|| "--publishers-only".to_owned())).collect()
    }

    fn file(&self) -> Result<PathBuf, Failure> {
        let found = || DEFAULT_FILES.into_iter().map(PathBuf::from).find(|file| file.exists());
        self.file.clone().or_else(found).ok_or_else(|| {
            let files = DEFAULT_FILES.join(" or ");
            Failure::bad_input(format_args!(
                "there is no {files} here; name a session file, or write one with `spillway init`"
            ))
        })
    }

    fn cases(&self, folder: &Path) -> Result<Vec<PathBuf>, Failure> {
        let list =
            || std::fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>();
        let mut cases = list()
            .map_err(|error| Failure::bad_input(format_args!("cannot read {}: {error}", folder.display())))?;
        cases.retain(|case| is_yaml(case));
        cases.sort();
        if let Some(unknown) = self.cases_names.iter().find(|name| !cases.contains(name)) {
            return Err(Failure::bad_input(format_args!(
                "{} is not a case in {}",
                unknown.display(),
                folder.display()
            )));
        }
        cases.retain(|case| {
            (self.cases_names.is_empty() || self.cases_names.contains(case))
                && !self.cases_names_ignore.contains(case)
                && !self
                    .cases_name_patterns_ignore
                    .iter()
                    .any(|pattern| pattern.is_match(&case.to_string_lossy()))
        });
        if cases.is_empty() {
            return Err(Failure::bad_input(format_args!("there is no case to run in {}", folder.display())));
        }
        Ok(cases)
    }
}

impl Layering {
    pub fn over(&self, main: PathBuf) -> Layers {
        let variables = std::env::vars_os().filter(|_| !self.no_env);
        Layers {
            main,
            files: self.with_files.clone(),
            folders: self.with_folders.clone(),
            overrides: self.overwrite_arguments.clone(),
            references: self.references(),
            environment: variables
                .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
                .collect(),
            download: SessionFile::DOWNLOAD,
            ..Layers::default()
        }
    }

    /// As in QaaS, a word is whatever does not end like a YAML file.
    fn references(&self) -> Vec<Reference> {
        let mut references: Vec<Reference> = Vec::new();
        for value in &self.push_references {
            match references.last_mut().filter(|_| is_yaml(value.as_ref())) {
                Some(reference) => reference.files.push(value.into()),
                None => references.push(Reference { word: value.clone(), files: Vec::new() }),
            }
        }
        references
    }
}

fn is_yaml(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| ["yaml", "yml"].iter().any(|yaml| extension.eq_ignore_ascii_case(yaml)))
}

/// Shows the problems, and gives the failure that follows from them.
pub fn refuse(layers: &Layers, problems: &Problems) -> Failure {
    console::warn(problems);
    let case =
        layers.case.as_ref().map(|case| format!(" with the case {}", case.display())).unwrap_or_default();
    let file = spillway::config::file_name(&layers.main);
    let failure = Failure::bad_input(format_args!("{file} cannot be run{case}; nothing was sent"));
    Failure { detail: problems.to_string(), ..failure }
}
