//! Tells whether a target of the session file is the one that the run sent to.

use std::collections::BTreeMap;

use serde_json::Value;
use spillway_core::json::JsonText;
use spillway_engine::Way;

const DESTINATION: &str = "the destination";

/// A plan as the record keeps it. That of a run made without a file is empty.
pub(super) struct Plan(Value);

/// Where and how a sender puts items: its destination, its serializer, and those of its settings that are text.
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
        let publisher = named(&session["Publishers"], publisher);
        let owner = match &way.place {
            None => publisher,
            Some((stream, target)) => named(&named(&session["Streams"], stream)["Targets"], target),
        };
        let (sender, mut place) = (&owner["Handling"]["Sender"], Place::default());
        place.0.insert(DESTINATION.to_owned(), destination.to_owned());
        if !sender.is_null() && !way.sender.profile().takes_json {
            let serializer =
                [owner, publisher].into_iter().find_map(|it| it["Handling"]["Serializer"].as_str());
            place.0.insert("the serializer".to_owned(), serializer.unwrap_or_default().to_owned());
        }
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
            let shown = |text: &str| if text.is_empty() { "unset".to_owned() } else { text.to_owned() };
            (was != is).then(|| format!("{key} was {}, and would now be {}", shown(was), shown(is)))
        };
        let is_moved = |bare: &Self| {
            // A layer that changes the table must not carry with it a host that the run did not use.
            let is_left_over = |part: &&str| !recorded.parts().any(|own| own == *part);
            is_asked(DESTINATION)
                && !self.parts().filter(is_left_over).any(|part| bare.parts().any(|own| own == part))
        };
        let others =
            || self.0.keys().filter(|key| *key != DESTINATION && !is_asked(key)).find_map(|key| changed(key));
        changed(DESTINATION).filter(|_| !bare.is_some_and(is_moved)).or_else(others)
    }

    /// The pieces of the destination, such as its host, port and table.
    fn parts(&self) -> impl Iterator<Item = &str> {
        let address = self.0[DESTINATION].rsplit("://").next().unwrap_or_default();
        address.split(['/', ':', ',', ' ']).filter(|part| !part.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_layer_answers_only_for_the_part_of_a_destination_that_it_changes() {
        let place =
            |destination: &str| Place([(DESTINATION.to_owned(), format!("postgres://{destination}"))].into());
        let is_refused = |now| {
            place(now)
                .unasked_change(&place("staging:5432/shop/a"), Some(&place("live:5432/shop/a")))
                .is_some()
        };
        assert!(["live:5432/shop/a", "live:5432/shop/b", "live:6000/shop/a"].map(is_refused) == [true; 3]);
        assert!(
            ["staging:5432/shop/a", "staging:5432/shop/b", "third:5432/shop/a"].map(is_refused) == [false; 3]
        );
    }
}
