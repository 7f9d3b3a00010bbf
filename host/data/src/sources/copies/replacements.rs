//! `JsonFieldReplacements`.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use spillway_core::stage::DataSource;
use spillway_core::{BodyKind, Result, SettingError, json};

use super::find_input;
use super::path::JsonPath;
use super::time::{Clock, TimeSettings};
use crate::sources::cursor::{Cursor, SOME};
use crate::sources::json_text::write_compact;

/// A new value for one place in each item. Its settings are under the key that `ValueType` names.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(super) struct ReplacementSettings {
    /// A JSONPath. Its first match is replaced.
    path: String,
    /// Where the value comes from.
    #[serde(default)]
    value_type: ValueType,
    /// Fixed text.
    string: Option<Fixed<String>>,
    /// A fixed whole number.
    integer: Option<Fixed<i64>>,
    /// A fixed number.
    double: Option<Fixed<f64>>,
    /// A fixed `true` or `false`.
    boolean: Option<Fixed<bool>>,
    /// Written as base64.
    byte_array: Option<Fixed<Vec<u8>>>,
    from_data_source: Option<InputSettings>,
    date_time: Option<TimeSettings>,
    unix_epoch_time: Option<TimeSettings>,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
enum ValueType {
    /// JSON's `null`.
    #[default]
    Null,
    /// The key `String`.
    String,
    /// The key `Integer`.
    Integer,
    /// The key `Double`.
    Double,
    /// The key `Boolean`.
    Boolean,
    /// The key `ByteArray`.
    ByteArray,
    /// The key `FromDataSource`.
    FromDataSource,
    /// The key `DateTime`.
    DateTime,
    /// The key `UnixEpochTime`.
    UnixEpochTime,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct Fixed<T> {
    /// The same for every item.
    value: T,
}

/// The next body of an input.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct InputSettings {
    /// The input's name.
    name: String,
    /// What follows its last item.
    #[serde(default)]
    out_of_range_policy: OutOfRange,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
enum OutOfRange {
    /// Nulls.
    #[default]
    Null,
    /// Its items again.
    Loop,
}

#[derive(Clone)]
pub(super) struct Replacement {
    pub path: JsonPath,
    value: Value,
}

#[derive(Clone)]
enum Value {
    Fixed(Vec<u8>),
    Input(usize, OutOfRange),
    Time(Box<Clock>),
}

/// What values are drawn from.
pub(super) struct Supply {
    inputs: Vec<Cursor>,
    now: Timestamp,
}

impl Supply {
    pub fn new(inputs: Vec<Cursor>) -> Self {
        Self { inputs, now: Timestamp::now() }
    }

    /// Items that are made together share a time.
    pub fn read_clock(&mut self) {
        self.now = Timestamp::now();
    }
}

impl Replacement {
    pub fn new(settings: ReplacementSettings, inputs: &[DataSource]) -> Result<Self, SettingError> {
        let path = JsonPath::new(&settings.path).map_err(|error| error.under("Path"))?;
        let key = format!("{:?}", settings.value_type);
        let fixed = |value: serde_json::Value| Ok(Value::Fixed(value.to_string().into_bytes()));
        let time = |clock: Result<Clock, _>| clock.map(|clock| Value::Time(clock.into()));
        let value = match settings.value_type {
            ValueType::Null => Some(fixed(serde_json::Value::Null)),
            ValueType::String => settings.string.map(|given| fixed(given.value.into())),
            ValueType::Integer => settings.integer.map(|given| fixed(given.value.into())),
            ValueType::Double => settings.double.map(|given| match given.value.is_finite() {
                true => fixed(given.value.into()),
                false => Err(SettingError::new("JSON has no such number").under("Value")),
            }),
            ValueType::Boolean => settings.boolean.map(|given| fixed(given.value.into())),
            ValueType::ByteArray => settings.byte_array.map(|given| {
                let mut text = Vec::new();
                json::write_base64(&mut text, &given.value);
                Ok(Value::Fixed(text))
            }),
            ValueType::FromDataSource => settings.from_data_source.map(|input| {
                let position = find_input(inputs, &input.name).map_err(|error| error.under("Name"))?;
                Ok(Value::Input(position, input.out_of_range_policy))
            }),
            ValueType::DateTime => Some(time(Clock::formatted(settings.date_time.unwrap_or_default()))),
            ValueType::UnixEpochTime => {
                Some(time(Clock::epoch(settings.unix_epoch_time.unwrap_or_default())))
            }
        };
        let missing =
            || SettingError::new(format_args!("this needs the key `{key}` beside it")).under("ValueType");
        Ok(Self { path, value: value.ok_or_else(missing)?.map_err(|error| error.under(&key))? })
    }

    pub fn reads_clock(&self) -> bool {
        matches!(self.value, Value::Time(_))
    }

    /// Whether items that are made together differ in it.
    pub fn varies(&self) -> bool {
        matches!(self.value, Value::Input(..))
    }

    pub fn write_value(&self, out: &mut Vec<u8>, supply: &mut Supply) -> Result<()> {
        match &self.value {
            Value::Fixed(json) => out.extend_from_slice(json),
            Value::Time(clock) => clock.write(out, supply.now)?,
            Value::Input(position, out_of_range) => {
                let cursor = &mut supply.inputs[*position];
                if *out_of_range == OutOfRange::Loop && cursor.peek(SOME)?.is_none() {
                    cursor.restart();
                }
                let Some(entry) = cursor.peek(SOME)? else {
                    out.extend_from_slice(b"null");
                    return Ok(());
                };
                match entry.accepted_body() {
                    Err(error) => return Err(cursor.blame(error)),
                    Ok(None) => out.extend_from_slice(b"null"),
                    Ok(Some((BodyKind::Json, body))) => write_compact(out, body),
                    Ok(Some((BodyKind::Bytes, body))) => json::write_base64(out, body),
                }
                cursor.advance();
            }
        }
        Ok(())
    }
}
