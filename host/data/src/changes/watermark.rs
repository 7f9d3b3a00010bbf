//! Reads only the rows at or above the highest value that an earlier run delivered.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use spillway_core::stage::{Page, Reader, Repeats, Setup, Source, Want};
use spillway_core::{Error, Result, SettingError, json};

use super::snapshot::hash;
use super::state::{Hold, State, StateSettings};
use crate::filters::keep;

/// The most rows at the watermark that are remembered. Any beyond them are sent again.
const MAX_TIES: usize = 500_000;

type Open = dyn Fn(&Setup, Option<&str>) -> Result<Box<dyn Reader>> + Send + Sync;

/// A source that starts where the last run ended.
///
/// The rows at the watermark are read again, since one may have joined them, and known ones are left out.
pub struct Watermarked {
    open: Box<Open>,
    column: String,
    state: State,
    bound_to: String,
    pending: Arc<Mutex<Option<Top>>>,
}

/// The hashes of the rows at the highest value so far, which is in the header of `hold`.
struct Top {
    ties: Vec<[u8; 16]>,
    hold: Hold,
}

impl Watermarked {
    /// `open` gives, in the order of `column`, the rows from a value on, or all of them. The state is bound to
    /// `column` and to `origin`, which says where they come from.
    pub fn new(
        column: String,
        state: StateSettings,
        origin: &str,
        open: impl Fn(&Setup, Option<&str>) -> Result<Box<dyn Reader>> + Send + Sync + 'static,
    ) -> Result<Self, SettingError> {
        let bound_to = format!("the watermark {column:?} of {origin}");
        Ok(Self {
            open: Box::new(open),
            column,
            state: State::new(state)?,
            bound_to,
            pending: Arc::default(),
        })
    }
}

impl Source for Watermarked {
    fn open(&self, setup: &Setup) -> Result<Box<dyn Reader>> {
        let (hold, stored) = self.state.hold(&setup.run, &self.bound_to)?;
        let (mut delivered, mut start, mut entry) = (HashMap::new(), None, Vec::new());
        if let Some((header, mut entries)) = stored {
            while entries.next(&mut entry)? {
                *delivered.entry(entry[..].try_into().unwrap_or_default()).or_default() += 1;
            }
            start = header.watermark;
        }
        Ok(Box::new(Rising {
            rows: (self.open)(setup, start.as_deref().map(json::text_of).transpose()?.as_deref())?,
            index: 0,
            column: [self.column.clone()],
            delivered,
            top: Some(Top { ties: Vec::new(), hold }),
            pending: self.pending.clone(),
        }))
    }

    fn repeats(&self) -> Result<Repeats> {
        Ok(super::goes_on_from_state())
    }

    fn commit(&self) -> Result<()> {
        let top = self.pending.lock().take().filter(|top| top.hold.header.watermark.is_some());
        let Some(Top { ties, hold }) = top else { return Ok(()) };
        let written = hold.draft("next").and_then(|mut draft| {
            ties.iter().try_for_each(|tie| draft.push(&[tie]))?;
            hold.adopt(draft)
        });
        written.map_err(|error| self.state.trouble(error))
    }
}

struct Rising {
    rows: Box<dyn Reader>,
    index: u64,
    column: [String; 1],
    /// How many rows of each hash the last run had at its watermark.
    delivered: HashMap<[u8; 16], u32>,
    top: Option<Top>,
    pending: Arc<Mutex<Option<Top>>>,
}

impl Rising {
    /// Notes a row, and returns whether it has yet to be delivered.
    fn is_new(&mut self, row: &[u8]) -> Result<bool> {
        let (mut found, hash) = ([None], hash(row));
        json::find_members(str::from_utf8(row).unwrap_or_default(), &self.column, &mut found)?;
        let name = &self.column[0];
        let value = found[0].ok_or_else(|| {
            Error::new(format_args!(
                "the rows have no column `{name}`; `Watermark` must match its letter case"
            ))
        })?;
        if value == "null" {
            return Err(Error::new(format_args!(
                "a row's `{name}` is null, so no later run would find its changes"
            )));
        }
        if let Some(Top { ties, hold }) = &mut self.top {
            let watermark = hold.header.watermark.get_or_insert_default();
            if watermark != value {
                value.clone_into(watermark);
                ties.clear();
            }
            ties.extend((ties.len() < MAX_TIES).then_some(hash));
        }
        Ok(self.delivered.get_mut(&hash).filter(|left| **left > 0).map(|left| *left -= 1).is_none())
    }
}

impl Reader for Rising {
    fn read(&mut self, want: Want) -> Result<Page> {
        let Page { batch, rejections, done } = self.rows.read(Want { first: self.index, ..want })?;
        if let Some(rejection) = rejections.first() {
            return Err(Error::new(&rejection.reason));
        }
        self.index += batch.len() as u64;
        let rows = batch.bodies().iter().map(Option::unwrap_or_default);
        let is_new = rows.map(|row| self.is_new(row)).collect::<Result<Vec<_>>>()?;
        if done {
            *self.pending.lock() = self.top.take();
        }
        Ok(Page { batch: keep(&batch, |position| is_new[position]).batch, rejections, done })
    }
}
