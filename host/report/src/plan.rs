//! What a run was to do, as far as a report tells it.

use serde::Deserialize;
use serde_json::Value;
use spillway_core::json::JsonText;
use spillway_core::summary::PublisherSummary;

/// The standard policies that judge a run. A plugin is known to be a gate only by its verdict.
const GATES: [&str; 4] = ["ErrorBudget", "MinRate", "LatencyCeiling", "FindMaxRate"];

const RAMPS: [&str; 3] = ["IncreasingLoadBalance", "AdvancedLoadBalance", "FindMaxRate"];
const STEADY_PACES: [&str; 3] = ["LoadBalance", "PoissonLoad", "ByteRate"];

/// The publishers of a session file, and their policies.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Plan {
    sessions: Vec<Session>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Session {
    name: String,
    publishers: Vec<Publisher>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Publisher {
    settings: Part,
    policies: Vec<Part>,
    handling: Handling,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Handling {
    destination: Option<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(crate) struct Part {
    pub name: String,
    settings: Value,
}

impl Plan {
    /// Reads a recorded plan. A run that was built in code has none, and gives an empty one.
    pub fn read(plan: &JsonText) -> Self {
        serde_json::from_str(plan.as_str()).unwrap_or_default()
    }

    /// The session and name of each publisher.
    pub fn publishers(&self) -> impl Iterator<Item = (&str, &str)> {
        self.sessions.iter().flat_map(|session| {
            session.publishers.iter().map(|publisher| (&*session.name, &*publisher.settings.name))
        })
    }

    /// The gates that `publisher` was given and that gave no verdict.
    pub fn silent_gates(&self, publisher: &PublisherSummary) -> Vec<&str> {
        let mut judged: Vec<_> = publisher.gates.iter().map(|gate| &*gate.policy).collect();
        let names = self.policies(publisher).iter().map(|policy| &*policy.name);
        let is_silent = |name: &&str| {
            let position = judged.iter().position(|judged| judged == name);
            position.map(|position| judged.remove(position)).is_none()
        };
        names.filter(|name| GATES.contains(name)).filter(is_silent).collect()
    }

    /// Whether its pace has stages, if the standard policies tell.
    pub(crate) fn is_ramp(&self, publisher: &PublisherSummary) -> Option<bool> {
        let has =
            |names: &[&str]| self.policies(publisher).iter().any(|policy| names.contains(&&*policy.name));
        if has(&RAMPS) { Some(true) } else { has(&STEADY_PACES).then_some(false) }
    }

    pub(crate) fn policies(&self, publisher: &PublisherSummary) -> &[Part] {
        self.find(publisher).map_or(&[], |publisher| &publisher.policies)
    }

    pub(crate) fn destination(&self, publisher: &PublisherSummary) -> Option<&str> {
        self.find(publisher)?.handling.destination.as_deref()
    }

    fn find(&self, publisher: &PublisherSummary) -> Option<&Publisher> {
        let session = self.sessions.iter().find(|session| session.name == publisher.session)?;
        session.publishers.iter().find(|planned| planned.settings.name == publisher.name)
    }
}

impl Part {
    /// The settings that have a value, as in a session file.
    pub fn settings(&self) -> String {
        members(&self.settings)
    }
}

fn members(value: &Value) -> String {
    let given = value.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    given.map(|(key, value)| format!("{key}: {}", flow(value))).collect::<Vec<_>>().join(", ")
}

fn flow(value: &Value) -> String {
    match value {
        Value::Object(_) => format!("{{{}}}", members(value)),
        Value::Array(items) => format!("[{}]", items.iter().map(flow).collect::<Vec<_>>().join(", ")),
        _ => value.to_string().trim_end_matches(".0").to_owned(),
    }
}
