//! A session's `Publishers`.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use spillway_config::Node;
use spillway_data::changes::{SectionSettings, Sections};
use spillway_engine::{Chunk, Publisher};

use super::handling::{self, Handled, HandlingKeys, Upstream};
use super::outline::PublisherOutline;
use super::parts::PolicyEntry;
use super::sources::{Built, Selectors, Sources};
use super::{Loader, key_of, sender};
use crate::schema::shapes::{Apart, Both, keys_of};

/// The keys that name other parts, besides its sources and those in [`handling`].
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(super) struct PublisherParts {
    /// How many items may go, how fast, and when to stop.
    _policies: Apart<Vec<PolicyEntry>>,
    /// What is sent for an upsert. With only `OnDelete`, upserts are filtered.
    _on_upsert: Apart<SectionSettings>,
    /// What is sent for a delete. With only `OnUpsert`, deletes are filtered.
    _on_delete: Apart<SectionSettings>,
}

pub(super) type PublisherKeys = Both<PublisherEntry, Both<Selectors, Both<PublisherParts, HandlingKeys>>>;

fn part_keys() -> impl Iterator<Item = &'static str> {
    keys_of::<Selectors>().iter().chain(keys_of::<PublisherParts>()).copied()
}

/// Sends the items of its sources to a target.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(super) struct PublisherEntry {
    /// Names it in the record.
    pub name: String,
    /// The stream that it feeds, in place of a sender.
    pub stream: Option<String>,
    /// Passes over the sources. The default is 1.
    pub iterations: Option<u64>,
    /// Pass after pass, until a policy stops it.
    #[serde(default)]
    pub r#loop: bool,
    /// A sleep after each pass.
    #[serde(default)]
    pub sleep_time_ms: u64,
    /// Groups items, and makes the policies count the groups.
    pub chunk: Option<ChunkEntry>,
    /// Joins up to this many consecutive items into one JSON array.
    pub records_per_payload: Option<usize>,
    /// Orders its launch within the session. The default is 1.
    pub stage: Option<i64>,
    /// Publishers of the session that must succeed before it starts.
    #[serde(default)]
    pub after: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(super) struct ChunkEntry {
    /// Items in a chunk.
    pub chunk_size: usize,
    /// The most that a chunk's bodies may total.
    max_bytes: Option<usize>,
}

/// A publisher that has yet to get its sources.
pub(super) struct PublisherDraft<'n> {
    pub node: &'n Node,
    pub handled: Handled<'n>,
    publisher: Publisher,
    sections: Sections,
    sources: Vec<usize>,
    outline: PublisherOutline,
}

/// Whether `key` is a publisher's, as the manual spells it. In lower case it may well name an anchor.
pub(super) fn is_key(key: &str) -> bool {
    key != "MetaData" && part_keys().chain(handling::keys()).any(|known| known == key)
}

impl PublisherEntry {
    /// `None` loops.
    pub fn passes(&self) -> Option<u64> {
        (!self.r#loop).then_some(self.iterations.unwrap_or(1))
    }

    fn apply(&self, mut publisher: Publisher) -> Publisher {
        publisher = match self.passes() {
            Some(passes) => publisher.iterations(passes),
            None => publisher.looping(),
        };
        publisher = publisher.sleep_after_pass(Duration::from_millis(self.sleep_time_ms));
        if let Some(chunk) = &self.chunk {
            publisher = publisher.chunk(Chunk { size: chunk.chunk_size, max_bytes: chunk.max_bytes });
        }
        if let Some(records) = self.records_per_payload {
            publisher = publisher.records_per_payload(records);
        }
        if let Some(stage) = self.stage {
            publisher = publisher.stage(stage);
        }
        self.after.iter().fold(publisher, |publisher, name| publisher.after(name))
    }
}

impl Loader<'_> {
    pub(super) fn publisher<'n>(
        &mut self,
        node: &'n Node,
        sources: &mut Sources,
    ) -> Option<PublisherDraft<'n>> {
        let others: Vec<_> = part_keys().chain(handling::keys()).collect();
        let entry = node.bind_except::<PublisherEntry>(&others, &mut self.problems);
        let reads = entry.as_ref().map_or(Some(1), PublisherEntry::passes).unwrap_or(u64::MAX);
        let sources = sources.select(self, node, reads, None);
        let has_stream = node.get("Stream").is_some();
        let own_keys: Vec<_> = part_keys().chain(keys_of::<PublisherEntry>().iter().copied()).collect();
        let handled = self.handling(node, &own_keys, !has_stream);
        if let Some(sender) = sender::keys().find(|key| has_stream && node.get(key).is_some()) {
            let problem =
                self.problems.error(key_of(node, sender), "a publisher has a sender or a `Stream`, not both");
            problem.help("make this sender one of the stream's `Targets`");
        }
        let sections = self.sections(node);
        let policies: Vec<_> =
            self.list(node, "Policies").into_iter().map(|entry| self.policy(entry)).collect();

        let (entry, handled) = (entry?, handled?);
        let (policies, described): (Vec<_>, _) = policies.into_iter().collect::<Option<_>>()?;
        let publisher = match &handled.sender {
            Some(sender) => Publisher::new(&entry.name, sender.clone()),
            None => Publisher::to_stream(&entry.name, entry.stream.as_deref()?),
        };
        let publisher = policies.into_iter().fold(entry.apply(publisher), Publisher::policy);
        let outline = PublisherOutline {
            settings: entry,
            sources: Vec::new(),
            policies: described,
            handling: handled.outline.clone(),
        };
        Some(PublisherDraft { node, handled, publisher, sections: sections?, sources: sources?, outline })
    }

    /// Adds the sources. What may have touched the items when they leave the publisher comes with it.
    pub(super) fn complete(
        &mut self,
        draft: PublisherDraft,
        built: &[Option<Built>],
    ) -> Option<(Publisher, PublisherOutline, Upstream)> {
        let PublisherDraft { node, handled, mut publisher, sections, sources, mut outline } = draft;
        let mut upstream = Upstream::default();
        for position in sources {
            let source = built[position].as_ref()?;
            upstream.plugins.extend(source.plugins.iter().cloned());
            upstream.has_own_metadata |= source.has_metadata;
            outline.sources.push(source.source.name().to_owned());
            publisher = publisher.source(source.source.clone());
        }
        let publisher = publisher.handling(self.with_sections(node, &handled, &sections, &mut upstream));
        outline.handling.filters.extend(sections.iter().map(|(key, _)| key.to_owned()));
        Some((publisher, outline, self.check_destinations(&handled, upstream)))
    }
}
