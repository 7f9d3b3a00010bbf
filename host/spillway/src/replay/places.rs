//! Tells whether a target of the session file is the one that the run sent to.

use std::collections::BTreeMap;

use serde_json::Value;
use spillway_core::json::JsonText;
use spillway_engine::Way;

const DESTINATION: &str = "the destination";

/// A plan as the record keeps it. That of a run made without a file is empty.
pub(super) struct Plan(Value);

/// Where a sender puts items: its destination, and those of its settings that are text.
///
/// A destination leaves out such things as a URL's path. Numbers and switches only tune a sender.
#[derive(Default, PartialEq)]
pub(super) struct Place(BTreeMap<String, String>);

impl Plan {
    pub fn new(plan: &JsonText) -> Self {
        Self(serde_json::from_str(plan.as_str()).unwrap_or_default())
    }

    /// Where the `publisher` of `session` sends by this `way`.
    pub fn place(&self, session: &str, publisher: &str, way: &Way, destination: &str) -> Place {
        let session = self.session(session);
        let owner = match &way.place {
            None => named(&session["Publishers"], publisher),
            Some((stream, target)) => named(&named(&session["Streams"], stream)["Targets"], target),
        };
        let (sender, mut place) = (&owner["Handling"]["Sender"], Place::default());
        place.0.insert(DESTINATION.to_owned(), destination.to_owned());
        place.add(sender["Name"].as_str().unwrap_or_default(), &sender["Settings"]);
        place
    }

    /// How many filters an item of `publisher` can have passed.
    pub fn filters(&self, session: &str, publisher: &str) -> usize {
        let (session, count) = (self.session(session), |filters: &Value| entries(filters).count());
        let publisher = named(&session["Publishers"], publisher);
        let of_stream = |stream: &Value| {
            let routes = entries(&stream["Routes"]).map(|route| count(&route[1]));
            let targets = entries(&stream["Targets"]).map(|target| count(&target["Handling"]["Filters"]));
            count(&stream["Filters"]) + routes.max().unwrap_or(0) + targets.max().unwrap_or(0)
        };
        let streams = entries(&session["Streams"]).filter(|_| !publisher["Settings"]["Stream"].is_null());
        count(&publisher["Handling"]["Filters"]) + streams.map(of_stream).sum::<usize>()
    }

    fn session(&self, name: &str) -> &Value {
        entries(&self.0["Sessions"]).find(|session| session["Name"] == name).unwrap_or(&Value::Null)
    }
}

fn entries(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    entries(list).find(|entry| entry["Settings"]["Name"] == name).unwrap_or(&Value::Null)
}

impl Place {
    fn add(&mut self, key: &str, setting: &Value) {
        match setting {
            Value::Object(members) => {
                members.iter().for_each(|(name, it)| self.add(&format!("{key}.{name}"), it))
            }
            Value::String(text) => drop(self.0.insert(format!("`{key}`"), text.clone())),
            Value::Null => drop(self.0.insert(format!("`{key}`"), String::new())),
            Value::Array(_) => drop(self.0.insert(format!("`{key}`"), setting.to_string())),
            Value::Bool(_) | Value::Number(_) => {}
        }
    }

    /// The first difference from the `recorded` place that no layer made. `bare` is the place without the layers.
    ///
    /// A setting that only one of two places has is left out: another release may have added it.
    pub fn unasked_change(&self, recorded: &Self, bare: Option<&Self>) -> Option<String> {
        let is_asked = |key: &str| bare.is_some_and(|bare| bare.0.get(key) != self.0.get(key));
        let changed = |key: &str| {
            let (was, is) = (recorded.0.get(key)?, self.0.get(key)?);
            let shown = |text: &str| if text.is_empty() { "not set".to_owned() } else { text.to_owned() };
            (was != is).then(|| format!("{key} was {}, and would now be {}", shown(was), shown(is)))
        };
        match changed(DESTINATION) {
            Some(change) => Some(change).filter(|_| !is_asked(DESTINATION)),
            None => self.0.keys().filter(|key| !is_asked(key)).find_map(|key| changed(key)),
        }
    }
}
