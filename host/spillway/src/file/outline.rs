//! The plan as `check` prints it and the record keeps it.
//!
//! Free-form settings, such as a plugin's, stay out of it: nothing tells which of them are secret.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use serde::Serialize;
use serde::de::DeserializeOwned;
use spillway_core::json::{self, JsonText};

use super::handling::HandlingEntry;
use super::publisher::PublisherEntry;
use super::stream::{StreamEntry, TargetEntry};

/// What a session file is going to do. It displays as text and serializes as JSON.
#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Outline {
    pub(super) plugins: Vec<Part>,
    pub(super) data_sources: Vec<SourceOutline>,
    pub(super) sessions: Vec<SessionOutline>,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Part {
    pub name: String,
    settings: JsonText,
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct SourceOutline {
    pub name: String,
    pub generator: String,
    pub lazy: bool,
    pub detail: String,
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct SessionOutline {
    pub name: String,
    pub stage: i64,
    pub save_data: bool,
    pub publishers: Vec<PublisherOutline>,
    pub streams: Vec<StreamOutline>,
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct PublisherOutline {
    pub settings: PublisherEntry,
    pub sources: Vec<String>,
    pub policies: Vec<Part>,
    pub handling: HandlingOutline,
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct StreamOutline {
    pub settings: StreamEntry,
    pub filters: Vec<String>,
    /// Each stream, with the filters on the way to it.
    pub routes: Vec<(String, Vec<String>)>,
    pub targets: Vec<TargetOutline>,
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct TargetOutline {
    pub settings: TargetEntry,
    pub handling: HandlingOutline,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct HandlingOutline {
    pub filters: Vec<String>,
    pub metadata: Vec<String>,
    pub serializer: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key_serializer: Option<String>,
    pub sender: Option<Part>,
    pub destination: Option<String>,
    pub sending: HandlingEntry,
}

impl Part {
    pub fn new(name: &str, settings: &impl Serialize) -> Self {
        Self { name: name.to_owned(), settings: JsonText::of(settings).unwrap_or_default() }
    }

    pub fn named(name: &str) -> Self {
        Self { name: name.to_owned(), settings: JsonText::default() }
    }

    /// The variant of `T` that has this name and these settings, if there is one.
    pub fn parse<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_str(&serde_json::to_string(&BTreeMap::from([(&self.name, &self.settings)])).ok()?)
            .ok()
    }

    /// The settings that have a value, as (key, JSON).
    fn given(&self) -> Vec<(String, &str)> {
        let mut given = Vec::new();
        let _ =
            json::for_each_member(self.settings.as_str(), |key, value| given.push((key.to_owned(), value)));
        given.retain(|(_, value)| !matches!(*value, "null" | "[]" | "{}"));
        given
    }
}

impl PublisherOutline {
    fn repetition(&self) -> String {
        let passes = match self.settings.passes() {
            None => "in a loop".to_owned(),
            Some(1) => "once".to_owned(),
            Some(passes) => format!("{passes} times"),
        };
        match self.settings.sleep_time_ms {
            0 => passes,
            sleep => format!("{passes}, sleeping {sleep} ms after each pass"),
        }
    }

    /// What a policy's counts and rates come to in items.
    fn in_items(&self, policy: &Part) -> String {
        let Some(size) = self.settings.chunk.as_ref().map(|chunk| chunk.chunk_size as f64) else {
            return String::new();
        };
        let counts = policy.given().into_iter().filter(|(key, _)| key == "Count" || key.ends_with("Rate"));
        let items =
            counts.filter_map(|(key, value)| Some(format!("{key} {}", value.parse::<f64>().ok()? * size)));
        match items.collect::<Vec<_>>().join(", ") {
            items if items.is_empty() => items,
            items => format!(" (in items, up to: {items})"),
        }
    }
}

impl Display for Part {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        let given: Vec<_> = self.given().into_iter().map(|(key, value)| format!("{key}: {value}")).collect();
        if given.is_empty() { Ok(()) } else { write!(f, " {{{}}}", given.join(", ")) }
    }
}

/// A labelled line, unless there is nothing to say.
fn line(f: &mut Formatter<'_>, label: &str, text: impl Display) -> fmt::Result {
    match text.to_string() {
        text if text.is_empty() => Ok(()),
        text => writeln!(f, "    {label:<13}{text}"),
    }
}

impl Display for HandlingOutline {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        line(f, "filters", self.filters.join(", "))?;
        line(f, "metadata", self.metadata.join(", "))?;
        self.serializer.iter().try_for_each(|serializer| line(f, "serializer", serializer))?;
        self.key_serializer
            .iter()
            .try_for_each(|serializer| line(f, "keys", format_args!("serialized as {serializer}")))?;
        self.sender.iter().try_for_each(|sender| line(f, "sender", sender))?;
        if let Some(parallel) = &self.sending.parallel {
            line(f, "connections", format_args!("up to {}, in any order", parallel.parallelism))?;
        }
        self.sending.dead_letter.iter().try_for_each(|entry| line(f, "dead letters", entry.path.display()))
    }
}

impl Display for PublisherOutline {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let settings = &self.settings;
        let stream = settings.stream.as_ref().map(|stream| format!("stream {stream}"));
        writeln!(
            f,
            "  Publisher {} -> {}",
            settings.name,
            stream.or(self.handling.destination.clone()).unwrap_or_default()
        )?;
        line(f, "after", settings.after.join(", "))?;
        line(f, "reads", format_args!("{}, {}", self.sources.join(", "), self.repetition()))?;
        if let Some(records) = settings.records_per_payload {
            line(f, "payloads", format_args!("of up to {records} records, which then count as one item"))?;
        }
        if let Some(chunk) = &settings.chunk {
            line(
                f,
                "chunks",
                format_args!("of {} items, which the policies count as one", chunk.chunk_size),
            )?;
        }
        self.policies
            .iter()
            .try_for_each(|policy| line(f, "policy", format_args!("{policy}{}", self.in_items(policy))))?;
        self.handling.fmt(f)
    }
}

impl Display for StreamOutline {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let name = &self.settings.name;
        writeln!(f, "  Stream {name}: {:?}", self.settings.distribution)?;
        line(f, "filters", self.filters.join(", "))?;
        for (stream, filters) in &self.routes {
            line(f, "route", filters.iter().chain([stream]).cloned().collect::<Vec<_>>().join(" -> "))?;
        }
        for TargetOutline { settings, handling } in &self.targets {
            writeln!(
                f,
                "  Target {name}/{} -> {}",
                settings.name,
                handling.destination.as_deref().unwrap_or_default()
            )?;
            handling.fmt(f)?;
        }
        Ok(())
    }
}

impl Display for Outline {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.plugins.iter().try_for_each(|plugin| writeln!(f, "Plugin {plugin}"))?;
        for SourceOutline { name, generator, lazy, detail } in &self.data_sources {
            let facts = [generator.as_str(), detail, if *lazy { "fresh on each pass" } else { "" }];
            let facts: Vec<_> = facts.into_iter().filter(|fact| !fact.is_empty()).collect();
            writeln!(f, "Data source {name}: {}", facts.join(", "))?;
        }
        for SessionOutline { name, stage, save_data, publishers, streams } in &self.sessions {
            let kept = if *save_data { "every item" } else { "totals and failures" };
            writeln!(f, "Session {name}: stage {stage}, recording {kept}")?;
            publishers.iter().try_for_each(|publisher| publisher.fmt(f))?;
            streams.iter().try_for_each(|stream| stream.fmt(f))?;
        }
        Ok(())
    }
}
