//! The layers of a configuration, and the order in which they apply.

use std::path::{Path, PathBuf};

use crate::files::{self, Download, Unreadable, file_name};
use crate::limits::{self, MAX_DEPTH};
use crate::node::{Node, Shape};
use crate::overlay::overlay;
use crate::problems::{Problems, Reported};
use crate::scalar::{self, Scalar};
use crate::source::{Origin, Place, Sources};
use crate::{environment, paths, references, resolve, yaml};

/// Everything that makes up one configuration. Later layers win.
#[derive(Default, Clone)]
pub struct Layers {
    /// The session file.
    pub main: PathBuf,
    /// Overlays, from `-w`.
    pub files: Vec<PathBuf>,
    /// Folders of overlays, from `-f`.
    pub folders: Vec<PathBuf>,
    /// The overlay of one case.
    pub case: Option<PathBuf>,
    /// Whether the case applies after the overrides and references instead of before them.
    pub case_last: bool,
    /// `Path:To:Key=value` arguments, from `-r`.
    pub overrides: Vec<String>,
    /// Lists to insert from other files, from `-p`.
    pub references: Vec<Reference>,
    /// The variables that overrides and placeholders can see.
    pub environment: Vec<(String, String)>,
    /// Fetches the files that are given as URLs. Without it, they are refused.
    pub download: Option<Download>,
}

/// A word that stands, in a top-level list, for the same list from other files.
#[derive(Debug, Default, Clone)]
pub struct Reference {
    /// The item to replace. It also goes in front of the inserted names.
    pub word: String,
    /// The first file and its overlays.
    pub files: Vec<PathBuf>,
}

impl Layers {
    /// Reads and combines the layers, and resolves their placeholders. On success any warnings are dropped.
    pub fn load(&self) -> Result<Node, Problems> {
        let mut problems = Problems::default();
        self.load_reporting(&mut problems).ok_or(problems)
    }

    /// As [`load`](Self::load), but errors and warnings alike are added to `problems`.
    pub fn load_reporting(&self, problems: &mut Problems) -> Option<Node> {
        let mut loader = Loader { download: self.download, ..Loader::default() };
        let mut root = loader.file(&self.main);
        let mut overlays = self.files.clone();
        for folder in &self.folders {
            overlays
                .extend(files::yaml_in(folder).map_err(|why| loader.refuse(folder, why)).unwrap_or_default());
        }
        overlays.extend(self.case.clone().filter(|_| !self.case_last));
        root = loader.add_files(root, &overlays);
        for argument in &self.overrides {
            let layer = loader.argument(argument);
            root = loader.add(root, layer);
        }
        for reference in &self.references {
            root = loader.add_reference(root, reference);
        }
        if self.case_last {
            root = loader.add_files(root, self.case.as_slice());
        }
        let root = loader.finish(root, &self.environment);
        problems.append(loader.problems);
        root.ok()
    }
}

/// Reads `text` as a whole configuration, with no environment. Errors call it `name`.
pub fn parse(name: &str, text: &str) -> Result<Node, Problems> {
    let mut loader = Loader::default();
    let root = match files::check_size(text.len()) {
        Ok(()) => loader.text(name, text),
        Err(why) => Err(loader.refuse(Path::new(name), why)),
    };
    loader.finish(root, &[]).map_err(|Reported| loader.problems)
}

/// A failed layer does not stop the later ones from being read, so that all of their errors are found.
type Layer = Result<Node, Reported>;

#[derive(Default)]
struct Loader {
    sources: Sources,
    problems: Problems,
    download: Option<Download>,
}

impl Loader {
    fn refuse(&mut self, path: &Path, why: Unreadable) -> Reported {
        let source = self.sources.add(Origin::File, &file_name(path), "");
        let problem = self.problems.error_at(&Place::whole(&source), why.message);
        problem.help = why.help.map(str::to_owned);
        Reported
    }

    fn file(&mut self, path: &Path) -> Layer {
        let text = files::read(path, self.download).map_err(|why| self.refuse(path, why))?;
        self.text(&file_name(path), &text)
    }

    fn text(&mut self, name: &str, text: &str) -> Layer {
        let source = self.sources.add(Origin::File, name, text);
        let root = yaml::read(&source, &mut self.problems)?;
        source.secrets.learn(&root, false);
        Ok(self.as_settings(root))
    }

    /// The top level is never data, so its paths are expanded at once.
    fn as_settings(&mut self, root: Node) -> Node {
        let Some(map) = root.collection() else { return root };
        map.settings().report_clashes(&mut self.problems);
        Node::of_entries(Shape::Map, map.settings().entries.clone(), root.place.clone())
    }

    fn argument(&mut self, argument: &str) -> Layer {
        const FLAG: &str = "-r ";
        // With no `=`, what follows a space is probably the value, which may be a secret.
        let argument =
            if argument.contains('=') { argument } else { argument.split(' ').next().unwrap_or_default() };
        let (path, text) =
            argument.split_once('=').map_or((argument, None), |(path, text)| (path, Some(text)));
        let shown = format!("{FLAG}{argument}").replace(['\r', '\n'], " ");
        let source = self.sources.add(Origin::Argument, &format!("{FLAG}{path}"), &shown);
        let path_place = Place::new(&source, 1, FLAG.len(), path.chars().count());
        let value_place = Place::new(&source, 1, FLAG.len() + path.chars().count() + 1, usize::MAX);
        let Some(text) = text.filter(|_| !path.split(':').any(str::is_empty)) else {
            let problem = self.problems.error_at(&path_place, "an override needs a path, `=` and a value");
            return Err(problem.help("for example: -r Sessions:0:Publishers:0:Iterations=3").into());
        };
        if path.split(':').count() > MAX_DEPTH {
            return Err(self.problems.error_at(&path_place, limits::too_deep()).into());
        }
        let value = match scalar::spells_null(text) {
            true => Node::null(value_place),
            false => Node::of_scalar(Scalar::written(text, true), value_place),
        };
        let layer = paths::nest(path.trim(), value, &path_place);
        source.secrets.learn(&layer, false);
        Ok(layer)
    }

    fn add(&mut self, root: Layer, layer: Layer) -> Layer {
        let layer = layer?;
        let combined = overlay(&root?, &layer, &mut self.problems);
        self.within_limits(combined, &layer)
    }

    fn within_limits(&mut self, root: Node, blamed: &Node) -> Layer {
        root.size().check().map(|()| root).map_err(|limit| self.problems.error(blamed, limit).into())
    }

    fn add_files(&mut self, root: Layer, paths: &[PathBuf]) -> Layer {
        paths.iter().fold(root, |root, path| {
            let layer = self.file(path);
            self.add(root, layer)
        })
    }

    fn add_reference(&mut self, root: Layer, Reference { word, files }: &Reference) -> Layer {
        let Some((first, overlays)) = files.split_first() else {
            let source = self.sources.add(Origin::Argument, &format!("-p {word}"), "");
            return Err(self.problems.error_at(&Place::whole(&source), "a reference needs a file").into());
        };
        let first = self.file(first);
        let referenced = self.add_files(first, overlays)?;
        let inserted = references::insert(&root?, word, &referenced, &mut self.problems);
        self.within_limits(inserted, &referenced)
    }

    fn finish(&mut self, root: Layer, variables: &[(String, String)]) -> Layer {
        let root = root?;
        let layers = environment::layers(&root, variables, &mut self.sources);
        let root = layers.into_iter().try_fold(root, |root, layer| self.add(Ok(root), Ok(layer)))?;
        let resolved = resolve::resolve(&root, variables, &mut self.problems)?;
        // A `<<` at the top level may have brought more paths.
        let resolved = self.as_settings(resolved);
        if self.problems.has_errors() { Err(Reported) } else { Ok(resolved) }
    }
}
