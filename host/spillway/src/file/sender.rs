//! Finds the one sender among the keys of a publisher or a target.

use std::sync::{Arc, LazyLock};

use schemars::{Schema, SchemaGenerator, json_schema};
use serde_json::Map;
use spillway_config::Node;
use spillway_core::sender::Sender;
use spillway_senders::{NOT_BUILT, SenderSettings, Visitor, visit_all};

use super::outline::Part;
use super::{Loader, key_of};
use crate::schema::shapes::inline_schema;

type Built = Option<(Arc<dyn Sender>, Part)>;
type Build = fn(&mut Loader, &Node) -> Built;
type Describe = fn(&mut SchemaGenerator) -> Schema;

static SENDERS: LazyLock<Vec<(&str, Build, Describe)>> = LazyLock::new(|| {
    struct Table(Vec<(&'static str, Build, Describe)>);

    impl Visitor for Table {
        fn visit<S: SenderSettings>(&mut self) {
            self.0.push((S::KEY, build::<S>, SchemaGenerator::subschema_for::<S>));
        }
    }

    let mut table = Table(Vec::new());
    visit_all(&mut table);
    table.0
});

/// A key for each sender in this build.
pub(super) struct SenderKeys;

inline_schema!(SenderKeys, |schemas| {
    let keys: Map<_, _> =
        SENDERS.iter().map(|(key, _, describe)| (key.to_string(), describe(schemas).into())).collect();
    json_schema!({ "properties": keys })
});

/// The key of every sender, in this build or not.
pub(super) fn keys() -> impl Iterator<Item = &'static str> {
    SENDERS.iter().map(|(key, ..)| *key).chain(NOT_BUILT.iter().map(|(key, _)| *key))
}

fn build<S: SenderSettings>(loader: &mut Loader, node: &Node) -> Built {
    let settings = node.bind::<S>(&mut loader.problems)?;
    let part = Part::new(S::KEY, &settings);
    let sender = loader.accept(node, settings.build())?;
    for key in sender.profile().ignored_settings {
        loader.problems.warning(key_of(node, key), format!("`{key}` has no effect here"));
    }
    Some((sender, part))
}

impl Loader<'_> {
    /// `has_unknown_key` tells that a misspelt sender may have been reported already.
    pub(super) fn sender(&mut self, publisher: &Node, has_unknown_key: bool) -> Built {
        let as_sender = |(key, settings)| {
            let written = Node::as_str(key)?;
            Some((keys().find(|name| name.eq_ignore_ascii_case(written))?, key, settings))
        };
        let given: Vec<_> = publisher.entries()?.filter_map(as_sender).collect();
        match given[..] {
            [(name, key, settings)] => {
                if let Some((_, build, _)) = SENDERS.iter().find(|(built, ..)| *built == name) {
                    return build(self, settings);
                }
                let (_, feature) = NOT_BUILT.iter().find(|(left_out, _)| *left_out == name)?;
                let problem =
                    self.problems.error(key, format!("this build of Spillway has no `{name}` sender"));
                problem.help(format!("build it with `--features {feature}`"));
            }
            [(first, ..), (second, key, _), ..] => {
                let problem = self
                    .problems
                    .error(key, format!("there can be one sender here, not `{first}` and `{second}`"));
                problem.help("use a `Stream` to reach several targets");
            }
            [] if has_unknown_key => {}
            [] => {
                let help = format!("add one of {}", keys().collect::<Vec<_>>().join(", "));
                self.problems.error(publisher.nearest(["Name"]), "this has no sender").help(help);
            }
        }
        None
    }
}
