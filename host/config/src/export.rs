//! A configuration as one file that can go to another machine. Secrets stay behind, and variables stand for them.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, RandomState};

use crate::layers::Layers;
use crate::node::{Node, Shape};
use crate::print::yaml_string;
use crate::problems::Problems;
use crate::secrets::{self, Secrets};
use crate::{placeholder, scalar};

/// A variable with one of these names would change how a process starts.
const RESERVED_NAMES: [&str; 3] = ["PATH", "HOME", "TMPDIR"];
/// What may stand before the token in an `Authorization` header.
const SCHEMES: [&str; 4] = ["Bearer", "Basic", "ApiKey", "Token"];

/// A scalar, as [`Layers::export`] comes to it.
pub struct Setting<'a> {
    /// The keys and list positions that lead to it.
    pub keys: &'a [String],
    /// Its value.
    pub text: &'a str,
    /// Its value without the parts that came from the environment.
    pub written: &'a str,
    /// The variables that those parts came from.
    pub variables: &'a [&'a str],
}

/// What becomes of a [`Setting`].
pub enum Treatment {
    /// It stays, unless its key or its text shows that it is a secret.
    Usual,
    /// It is a secret, whatever its key.
    Secret,
    /// This text takes its place.
    Replace(String),
    /// This goes in front of it. It may hold placeholders.
    Prefix(String),
}

/// Where the value of a variable of an [`Export`] is to be found.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Supply {
    /// In this environment variable.
    Variable(String),
    /// Written at this place.
    Written(String),
}

/// All the layers as one.
pub struct Export {
    /// The file. Its only placeholders are `variables`.
    pub yaml: String,
    /// What its environment must hold.
    pub variables: BTreeMap<String, Supply>,
    secrets: Secrets,
}

impl Export {
    /// Whether one of the configuration's secrets is in `text`.
    pub fn is_exposed_by(&self, text: &str) -> bool {
        self.secrets.is_repeated_in(text)
    }
}

impl Layers {
    /// The top-level `keys`, with every layer applied and no secret or value of the environment in them.
    pub fn export(
        &self,
        keys: &[&str],
        mut treat: impl FnMut(&Setting) -> Treatment,
    ) -> Result<Export, Problems> {
        // Each variable is given its own position as its value, so that it can be found again wherever it lands.
        let mark = format!("\u{fdd0}{:x}\u{fdd1}", RandomState::new().hash_one(()));
        let marked =
            |(position, (name, _)): (usize, &(String, _))| (name.clone(), format!("{mark}{position}{mark}"));
        let environment = self.environment.iter().enumerate().map(marked).collect();
        let root = Self { environment, ..self.clone() }.load()?;
        let secrets = Secrets::default();
        // A secret may be written among the free keys, and copied from there.
        root.to_yaml(&mut |node, keys| {
            Value::read(node, keys, &mark, &self.environment, &mut |_| Treatment::Usual).teach(&secrets);
            String::new()
        });
        let is_kept = |key: &Node| keys.iter().any(|kept| kept.eq_ignore_ascii_case(key.text()));
        let kept = root.entries().into_iter().flatten().filter(|(key, _)| is_kept(key));
        let kept = kept.map(|(key, value)| (key.clone(), value.clone())).collect();
        let root = Node::of_entries(Shape::Map, kept, root.place.clone());

        let mut values = Vec::new();
        root.to_yaml(&mut |node, keys| {
            values.push(Value::read(node, keys, &mark, &self.environment, &mut treat));
            String::new()
        });
        let hidden: Vec<bool> = values.iter().map(|value| value.is_hidden(&mark, &secrets)).collect();
        let mut names = Names::new(&root);
        // The environment's names are given out first, so that they stay as they are.
        for (value, _) in
            values.iter().zip(&hidden).filter(|(value, hidden)| !**hidden && !value.is_replaced())
        {
            value.variables.iter().for_each(|name| drop(names.of_variable(name)));
        }
        let mut printed =
            values.iter().zip(hidden).map(|(value, is_hidden)| value.print(is_hidden, &mut names));
        let yaml = root.to_yaml(&mut |_, _| printed.next().unwrap_or_default());
        Ok(Export { yaml, variables: names.given, secrets })
    }
}

/// One scalar, taken apart. Its text is `literals` with one of `variables` between each two.
struct Value<'a> {
    node: Node,
    keys: Vec<String>,
    literals: Vec<String>,
    variables: Vec<&'a str>,
    text: String,
    treatment: Treatment,
}

impl<'a> Value<'a> {
    fn read(
        node: &Node,
        keys: &[String],
        mark: &str,
        environment: &'a [(String, String)],
        treat: &mut impl FnMut(&Setting) -> Treatment,
    ) -> Self {
        let (mut literals, mut variables, mut text) = (Vec::new(), Vec::new(), String::new());
        for (turn, piece) in node.text().split(mark).enumerate() {
            if turn % 2 == 0 {
                literals.push(piece.to_owned());
                text.push_str(piece);
            } else {
                let (name, value) = &environment[piece.parse::<usize>().expect("only we know the mark")];
                variables.push(name.as_str());
                text.push_str(value);
            }
        }
        let keys: Vec<String> = keys.iter().flat_map(|key| key.split(':')).map(str::to_owned).collect();
        let treatment =
            treat(&Setting { keys: &keys, text: &text, written: &literals.concat(), variables: &variables });
        Self { node: node.clone(), keys, literals, variables, text, treatment }
    }

    fn is_replaced(&self) -> bool {
        matches!(self.treatment, Treatment::Replace(_))
    }

    fn is_in_a_secrets_place(&self) -> bool {
        matches!(self.treatment, Treatment::Secret) || self.keys.iter().any(|key| secrets::is_secret_key(key))
    }

    /// Notes its secrets, so that a copy under an innocent key is found too.
    fn teach(&self, secrets: &Secrets) {
        secrets.learn_text(&self.text, self.is_in_a_secrets_place() && !says_nothing(&self.text));
    }

    /// Whether what is written of it holds a secret.
    fn is_hidden(&self, mark: &str, secrets: &Secrets) -> bool {
        if self.is_replaced() {
            return false;
        }
        let text = self.literals.join(mark);
        let embedded = secrets::embedded(&text);
        let is_left_to_variables = |range: &std::ops::Range<usize>| {
            let secret = &text[range.clone()];
            let login = secret.split_once(':').filter(|_| text[..range.start].ends_with("://"));
            let secret = login.map_or(secret, |(_, password)| password);
            secret.replace(mark, "").trim_matches(['"', '\'']).is_empty()
        };
        let names_its_secret = !self.variables.is_empty() && !embedded.is_empty();
        // A `$` would turn the placeholder behind it into text.
        let is_unwritable = self.literals.iter().rev().skip(1).any(|literal| literal.ends_with('$'));
        is_unwritable
            || !embedded.iter().all(is_left_to_variables)
            || self.literals.iter().any(|literal| secrets.is_repeated_in(literal))
            || self.is_in_a_secrets_place() && !names_its_secret && !says_nothing(&self.literals.concat())
    }

    fn print(&self, is_hidden: bool, names: &mut Names) -> String {
        let is_plain = self.node.scalar().is_some_and(|scalar| scalar.plain);
        let mut text = match &self.treatment {
            Treatment::Replace(text) => return yaml_string(&placeholder::escape(text)),
            Treatment::Prefix(prefix) => prefix.clone(),
            _ if !is_hidden && self.variables.is_empty() => return self.node.scalar_yaml(&self.text),
            _ => String::new(),
        };
        if is_hidden {
            text += &format!("${{{}}}", names.of_written(&self.keys, self.node.location()));
        } else {
            for (position, literal) in self.literals.iter().enumerate() {
                text += &placeholder::escape(literal);
                text.extend(
                    self.variables.get(position).map(|name| format!("${{{}}}", names.of_variable(name))),
                );
            }
        }
        // Without quotes, a variable may still be a number.
        if is_plain && placeholder::is_bare(&text) { text } else { yaml_string(&text) }
    }
}

/// Whether `text` cannot be a secret: it is empty, a boolean, a scheme's name, or expressions that quote no text.
fn says_nothing(text: &str) -> bool {
    let mut rest = text.trim();
    while let Some((expression, after)) = rest.strip_prefix("{{").and_then(|inside| inside.split_once("}}")) {
        if expression.contains(['"', '\'']) {
            return false;
        }
        rest = after.trim_start();
    }
    rest.is_empty() || scalar::boolean(rest).is_some() || SCHEMES.contains(&rest)
}

/// Gives each variable a name that any shell and Kubernetes take, and that overrides no key of the file.
struct Names {
    given: BTreeMap<String, Supply>,
    taken: BTreeSet<String>,
}

impl Names {
    fn new(root: &Node) -> Self {
        let keys = root.entries().into_iter().flatten().map(|(key, _)| key.text());
        Self { given: BTreeMap::new(), taken: keys.chain(RESERVED_NAMES).map(str::to_owned).collect() }
    }

    fn of_variable(&mut self, name: &str) -> String {
        self.give(name, Supply::Variable(name.to_owned()))
    }

    fn of_written(&mut self, keys: &[String], location: String) -> String {
        let words: Vec<_> =
            keys.iter().filter(|key| scalar::position(key).is_none()).map(String::as_str).collect();
        self.give(&words[words.len().saturating_sub(2)..].join("_").to_uppercase(), Supply::Written(location))
    }

    fn give(&mut self, wish: &str, supply: Supply) -> String {
        if let Some((name, _)) = self.given.iter().find(|(_, given)| **given == supply) {
            return name.clone();
        }
        let words: Vec<_> =
            wish.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let mut stem = words.join("_");
        stem.truncate(200);
        if !stem.starts_with(char::is_alphabetic) {
            stem.insert(0, 'V');
        }
        let (mut name, mut number) = (stem.clone(), 1);
        while !self.taken.insert(name.clone()) {
            number += 1;
            name = format!("{stem}_{number}");
        }
        self.given.insert(name.clone(), supply);
        name
    }
}
