//! `DateTime` and `UnixEpochTime` replacements.

use std::path::{Path, PathBuf};

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::Deserialize;
use spillway_core::{Error, Result, SettingError, json};

use super::time_format::Format;

/// The current time in UTC, with some of its parts pinned, and then the offsets added.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase", default)]
pub(super) struct TimeSettings {
    /// Pins the year.
    year: Option<i16>,
    /// Pins the month.
    month: Option<i8>,
    /// Pins the day.
    day: Option<i8>,
    /// Pins the hour.
    hour: Option<i8>,
    /// Pins the minute.
    minute: Option<i8>,
    /// Pins the second.
    second: Option<i8>,
    /// Pins the millisecond.
    millisecond: Option<i16>,
    /// Days to add.
    day_offset: i32,
    /// Hours to add.
    hour_offset: i32,
    /// Minutes to add.
    minute_offset: i32,
    /// Seconds to add.
    second_offset: i32,
    /// Milliseconds to add.
    millisecond_offset: i32,
    /// For `DateTime`: a zone such as `Europe/Paris`. The default is UTC.
    time_zone: Option<String>,
    /// For `DateTime`: a .NET format. The default is `o`, which is ISO 8601.
    format: Option<String>,
    /// For `UnixEpochTime`: the unit.
    unix_epoch_scale_type: Option<Scale>,
    /// For `UnixEpochTime`: a number or a string.
    unix_epoch_object_type: Option<EpochType>,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
enum Scale {
    /// Seconds since 1970.
    Seconds,
    /// Milliseconds since 1970.
    Milliseconds,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
enum EpochType {
    /// A number.
    Long,
    /// Its digits as text.
    String,
}

#[derive(Clone)]
pub(super) struct Clock {
    settings: TimeSettings,
    /// Without it, the time counts from the Unix epoch.
    format: Option<(Format, TimeZone)>,
}

impl Clock {
    pub fn formatted(settings: TimeSettings) -> Result<Self, SettingError> {
        let format =
            Format::new(settings.format.as_deref().unwrap_or("o")).map_err(|error| error.under("Format"))?;
        let zone = settings.time_zone.as_deref().map_or(Ok(TimeZone::UTC), zone)?;
        let unused = [
            ("UnixEpochScaleType", settings.unix_epoch_scale_type.is_some()),
            ("UnixEpochObjectType", settings.unix_epoch_object_type.is_some()),
        ];
        Self { settings, format: Some((format, zone)) }.checked(unused)
    }

    pub fn epoch(settings: TimeSettings) -> Result<Self, SettingError> {
        let unused = [("TimeZone", settings.time_zone.is_some()), ("Format", settings.format.is_some())];
        Self { settings, format: None }.checked(unused)
    }

    fn checked(self, unused: [(&str, bool); 2]) -> Result<Self, SettingError> {
        if let Some((key, _)) = unused.into_iter().find(|(_, is_given)| *is_given) {
            return Err(SettingError::new("this belongs to the other kind of time").under(key));
        }
        self.write(&mut Vec::new(), Timestamp::now()).map_err(SettingError::new)?;
        Ok(self)
    }

    fn instant(&self, now: Timestamp) -> Result<Timestamp, jiff::Error> {
        let (pinned, now) = (&self.settings, TimeZone::UTC.to_datetime(now));
        let month = DateTime::new(
            pinned.year.unwrap_or(now.year()),
            pinned.month.unwrap_or(now.month()),
            1,
            0,
            0,
            0,
            0,
        )?;
        let time = DateTime::new(
            month.year(),
            month.month(),
            // Today's day may not exist in a pinned month.
            pinned.day.unwrap_or(now.day().min(month.days_in_month())),
            pinned.hour.unwrap_or(now.hour()),
            pinned.minute.unwrap_or(now.minute()),
            pinned.second.unwrap_or(now.second()),
            i32::from(pinned.millisecond.unwrap_or(now.millisecond())).saturating_mul(1_000_000),
        )?;
        let offsets = [
            (pinned.day_offset, 86_400_000),
            (pinned.hour_offset, 3_600_000),
            (pinned.minute_offset, 60_000),
            (pinned.second_offset, 1000),
            (pinned.millisecond_offset, 1),
        ];
        let offset = offsets.into_iter().map(|(count, unit)| i64::from(count) * unit).sum();
        TimeZone::UTC.to_timestamp(time)?.checked_add(SignedDuration::from_millis(offset))
    }

    pub fn write(&self, out: &mut Vec<u8>, now: Timestamp) -> Result<()> {
        let instant = self.instant(now).map_err(|error| Error::new(error).within("there is no such time"))?;
        let text = match (&self.format, self.settings.unix_epoch_scale_type) {
            (Some((format, zone)), _) => format.render(instant, zone),
            (None, Some(Scale::Milliseconds)) => instant.as_millisecond().to_string(),
            (None, _) => instant.as_millisecond().div_euclid(1000).to_string(),
        };
        match self.format.is_some() || self.settings.unix_epoch_object_type == Some(EpochType::String) {
            true => json::write_string(out, &text),
            false => out.extend_from_slice(text.as_bytes()),
        }
        Ok(())
    }
}

/// Looks a zone up in the system's database.
fn zone(name: &str) -> Result<TimeZone, SettingError> {
    if name.eq_ignore_ascii_case("UTC") {
        return Ok(TimeZone::UTC);
    }
    let folder = std::env::var_os("TZDIR").map_or(PathBuf::from("/usr/share/zoneinfo"), PathBuf::from);
    let is_name = Path::new(name).is_relative() && !name.contains('.');
    let rules = is_name.then(|| std::fs::read(folder.join(name)).ok()).flatten();
    rules.and_then(|rules| TimeZone::tzif(name, &rules).ok()).ok_or_else(|| {
        let error = SettingError::new(format_args!("there is no zone `{name}` in {}", folder.display()));
        error.under("TimeZone").help("use an IANA name such as `Europe/Paris`, and install tzdata")
    })
}
