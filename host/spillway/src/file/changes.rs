//! A publisher's `OnUpsert` and `OnDelete`.

use spillway_config::Node;
use spillway_core::{SettingError, fields};
use spillway_data::changes::{Section, SectionSettings, Sections, refuse_deletes};
use spillway_engine::Handling;

use super::handling::{Handled, Upstream, open_destination};
use super::{Loader, key_of};

impl Loader<'_> {
    pub(super) fn sections(&mut self, publisher: &Node) -> Option<Sections> {
        let [upsert, delete] = ["OnUpsert", "OnDelete"].map(|key| {
            let Some(node) = publisher.get(key) else { return Some(None) };
            let settings = node.bind::<SectionSettings>(&mut self.problems)?;
            self.accept(node, Section::new(settings)).map(Some)
        });
        if publisher.get("OnDelete").is_some() && publisher.get("OnUpsert").is_none() {
            let message =
                "with `OnDelete` alone, inserts and updates are filtered, and no later run sends them";
            self.problems
                .warning(key_of(publisher, "OnDelete"), message)
                .help("add `OnUpsert: {}` to send them as they are");
        }
        Some(Sections { upsert: upsert?, delete: delete? })
    }

    /// The publisher's handling with its sections in it. `upstream` learns of the fields that they set.
    pub(super) fn with_sections(
        &mut self,
        node: &Node,
        handled: &Handled,
        sections: &Sections,
        upstream: &mut Upstream,
    ) -> Handling {
        let mut handling = handled.handling.clone();
        let plugins: Vec<_> = upstream.plugins.iter().chain(&handled.plugins).collect();
        let sets_kind = handled.outline.metadata.iter().any(|field| field == fields::CHANGE);
        if sections.iter().next().is_none() {
            if sets_kind
                || upstream.has_own_metadata
                || plugins.iter().any(|plugin| plugin.may_set(fields::CHANGE))
            {
                handling.metadata.push(refuse_deletes());
            }
            return handling;
        }
        for (key, section) in sections.iter() {
            for field in section.metadata().open_destinations() {
                if let Some(plugin) = plugins.iter().find(|plugin| !plugin.may_set(field)) {
                    let error = field.rsplit('.').fold(open_destination(plugin, field), SettingError::under);
                    self.refuse(node, error.under("MetaData").under(key));
                }
            }
            if section.is_never_json() && node.get("RecordsPerPayload").is_some() {
                let error =
                    SettingError::new("`RecordsPerPayload` joins JSON, and this gives text or no body");
                self.refuse(node, error.under(key).help("give it a `Payload` that is a map"));
            }
            upstream.fields.extend(section.metadata().fields().into_iter().map(str::to_owned));
        }
        if let Some(Err(error)) = sections.delete.as_ref().map(|delete| check_delete(delete, handled)) {
            self.refuse(node, error.under("OnDelete"));
        }
        // They come after the publisher's own `MetaData`, and before a key is serialized.
        let has_metadata = node.get("MetaData").is_some();
        handling.metadata.insert(has_metadata.into(), sections.factory());
        if has_metadata && !sets_kind {
            handling.metadata.insert(0, sections.selector());
        }
        handling
    }
}

/// A sender that stores rows cannot delete one, and must not take a delete for a row unless it is told to.
fn check_delete(delete: &Section, handled: &Handled) -> Result<(), SettingError> {
    let is_rewritten = !delete.keeps_body() && delete.metadata().fields().contains(&fields::CHANGE);
    match &handled.sender {
        Some(sender) if sender.profile().takes_json && !is_rewritten => {
            Err(SettingError::new("this target cannot delete").help(
                "remove `OnDelete` to filter deletes, or give it a `Payload` that marks the row as deleted \
                 and `MetaData: {Change: upsert}`",
            ))
        }
        None if delete.keeps_body() => {
            Err(SettingError::new("a stream's targets could not tell this delete from an upsert")
                .help("give it a `Payload`, or `Tombstone: true`"))
        }
        _ => Ok(()),
    }
}
