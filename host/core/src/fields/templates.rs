use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::json;

/// Stands for a `MetaData` section in a JSON Schema.
pub struct Templates;

impl JsonSchema for Templates {
    fn schema_name() -> Cow<'static, str> {
        "MetaData".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let mut keys = json!({});
        for field in &*super::ALL {
            let described = json!({ "description": field.about.trim() });
            match field.name.split_once('.') {
                None => keys[field.name] = described,
                Some((group, name)) => {
                    keys[group]["type"] = "object".into();
                    keys[group]["description"] = format!("The `{group}` fields of each item.").into();
                    keys[group]["properties"][name] = described;
                }
            }
        }
        // A field may also be written with its group, as `Redis.Key`.
        json_schema!({ "type": "object", "properties": keys, "patternProperties": { r"\.": true } })
    }
}
