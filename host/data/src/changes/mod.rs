//! Change sets: sources of upserts and deletes, their state, and what a publisher makes of each kind.

mod compare;
mod json_in_text;
mod log;
mod log_folder;
mod log_order;
mod records;
mod sections;
mod snapshot;
mod state;
mod watermark;

use spillway_core::stage::Repeats;
use spillway_core::{Error, Result, SettingError, fields, json};

pub use self::compare::{Captured, Changes, ChangesSettings};
pub use self::log::{ChangeLog, ChangeLogSettings, LogStore, moved_name};
pub use self::log_folder::LogFolder;
pub use self::sections::{Section, SectionSettings, Sections, refuse_deletes};
pub use self::state::{Header, State, StateSettings};
pub use self::watermark::Watermarked;
use crate::sources::page::PageBuilder;

/// What a source with `State` says of a resume.
fn goes_on_from_state() -> Repeats {
    Repeats::Never("it keeps state, and running the file again goes on from that state".to_owned())
}

/// What a change does to the row with its key.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Kind {
    Upsert,
    Delete,
}

impl Kind {
    /// From the value of an item's `Change` field.
    fn of(field: Option<&[u8]>) -> Result<Self> {
        match field {
            None | Some(b"upsert") => Ok(Self::Upsert),
            Some(b"delete") => Ok(Self::Delete),
            Some(_) => Err(Error::new("its `Change` is neither `upsert` nor `delete`")),
        }
    }

    /// Marks the last item of `page` as this kind.
    fn mark(self, page: &mut PageBuilder) {
        page.set_field(fields::CHANGE, if self == Self::Upsert { b"upsert" } else { b"delete" });
    }
}

/// The names of the columns that identify a row.
#[derive(Debug, Clone)]
struct Keys(Vec<String>);

impl Keys {
    fn new(names: Vec<String>) -> Result<Self, SettingError> {
        match names.is_empty() {
            true => Err(SettingError::new("name the columns that identify a row").under("Keys")),
            false => Ok(Self(names)),
        }
    }

    /// Appends an object of the key columns of `row`. Equal keys give equal bytes.
    fn write(&self, row: &[u8], out: &mut Vec<u8>) -> Result<()> {
        let (mut few, mut many) = ([None; 4], Vec::new());
        let found = few.get_mut(..self.0.len()).unwrap_or_else(|| {
            many.resize(self.0.len(), None);
            &mut many
        });
        json::find_members(str::from_utf8(row).unwrap_or_default(), &self.0, found)?;
        for (position, (name, value)) in self.0.iter().zip(found).enumerate() {
            out.push(if position == 0 { b'{' } else { b',' });
            json::write_string(out, name);
            out.push(b':');
            match *value {
                None => return Err(Error::new(format_args!("it has no key column `{name}`"))),
                Some("null") => return Err(Error::new(format_args!("its key column `{name}` is null"))),
                Some(text) if text.starts_with('"') => json::write_string(out, &json::text_of(text)?),
                Some(other) => out.extend_from_slice(other.as_bytes()),
            }
        }
        out.push(b'}');
        Ok(())
    }

    /// Gives the last item of `page` its `OrderKey`: the one column's text, or else the whole of `key`.
    fn order(&self, key: &[u8], page: &mut PageBuilder) -> Result<()> {
        let (key, mut found) = (str::from_utf8(key).map_err(Error::new)?, [None]);
        if self.0.len() == 1 {
            json::find_members(key, &self.0, &mut found)?;
        }
        page.set_field(fields::ORDER_KEY, json::text_of(found[0].unwrap_or(key))?.as_bytes());
        Ok(())
    }
}
