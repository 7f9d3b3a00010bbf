//! The `Changes` generator.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use spillway_core::stage::{DataSource, Reader, Repeats, Setup, Source, Want};
use spillway_core::{BodyKind, Error, Result, SettingError, fields, json};

use super::records::{RecordReader, RecordWriter, Sorted, Sorter};
use super::state::{Draft, Entries, Hold, State, StateSettings};
use super::{Keys, Kind, snapshot};
use crate::sources::page::{Fill, PageBuilder};

/// `MaxDeleteShare` applies by default to a snapshot of this many keys.
const LARGE_SNAPSHOT: u64 = 100;
const DEFAULT_DELETE_SHARE: f64 = 0.5;

/// Compares its inputs with those of the last run, and gives what has changed.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct ChangesSettings {
    /// The columns that identify a row.
    pub keys: Vec<String>,
    /// Where the snapshot is kept.
    pub state: StateSettings,
    /// A run that would delete more than this share of the keys stops first. The default is 0.5, from 100 keys on.
    pub max_delete_share: Option<f64>,
    /// The changes to give. The snapshot follows the others too.
    #[serde(default = "every_change")]
    pub capture: Vec<Captured>,
}

/// A way in which a row differs from the last run's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Captured {
    /// Its key is new.
    Insert,
    /// Its key is known, and its content is not.
    Update,
    /// Its key is gone.
    Delete,
}

fn every_change() -> Vec<Captured> {
    vec![Captured::Insert, Captured::Update, Captured::Delete]
}

/// A source of the deletes, and then the upserts, that turn the last run's rows into this run's.
#[derive(Clone)]
pub struct Changes {
    inputs: Vec<DataSource>,
    keys: Keys,
    state: State,
    bound_to: String,
    max_delete_share: Option<f64>,
    capture: Vec<Captured>,
    /// The next state, once every change has been read.
    pending: Arc<Mutex<Option<(Draft, Hold)>>>,
}

impl Changes {
    /// `origin` says where the inputs read from. The state is bound to it and to the keys.
    pub fn new(
        settings: ChangesSettings,
        inputs: Vec<DataSource>,
        origin: &str,
    ) -> Result<Self, SettingError> {
        let ChangesSettings { keys, state, max_delete_share, capture } = settings;
        if capture.is_empty() {
            return Err(SettingError::new("name some of `Insert`, `Update` and `Delete`").under("Capture"));
        }
        if max_delete_share.is_some_and(|share| !(0.0..=1.0).contains(&share)) {
            return Err(SettingError::new("a share is from 0 to 1").under("MaxDeleteShare"));
        }
        let (bound_to, state) = (format!("the keys {keys:?} of {origin}"), State::new(state)?);
        Ok(Self {
            inputs,
            keys: Keys::new(keys)?,
            state,
            bound_to,
            max_delete_share,
            capture,
            pending: Arc::default(),
        })
    }

    fn check_deletes(&self, deletes: u64, known: u64) -> Result<()> {
        let share = self.max_delete_share.or((known >= LARGE_SNAPSHOT).then_some(DEFAULT_DELETE_SHARE));
        match share.filter(|share| deletes as f64 > share * known as f64) {
            None => Ok(()),
            Some(share) => Err(Error::new(format_args!(
                "{deletes} of {known} rows are gone, which is more than `MaxDeleteShare` of {share}, so nothing \
                 was sent; if that is right, run once with `MaxDeleteShare: 1`"
            ))),
        }
    }
}

impl Source for Changes {
    fn open(&self, setup: &Setup) -> Result<Box<dyn Reader>> {
        let (hold, stored) = self.state.hold(&setup.run, &self.bound_to)?;
        let intake = Intake {
            inputs: self.inputs.iter().cloned().collect(),
            setup: setup.clone(),
            reader: None,
            index: 0,
            count: 0,
            rows: RecordWriter::scratch(&hold.scratch()).map_err(|error| self.state.trouble(error))?,
            entries: Sorter::new(&hold.scratch()),
            stored: stored.map(|(_, entries)| entries),
            hold,
        };
        Ok(Reading { changes: self.clone(), intake: Some(intake), outflow: None }.into_reader())
    }

    fn repeats(&self) -> Result<Repeats> {
        Ok(super::goes_on_from_state())
    }

    fn commit(&self) -> Result<()> {
        let Some((settled, hold)) = self.pending.lock().take() else { return Ok(()) };
        hold.adopt(settled).map_err(|error| self.state.trouble(error))
    }

    fn reads_file(&self, path: &Path) -> bool {
        self.inputs.iter().any(|input| input.source().reads_file(path))
    }
}

struct Reading {
    changes: Changes,
    intake: Option<Intake>,
    outflow: Option<Outflow>,
}

impl Fill for Reading {
    /// Pages are empty while the inputs are read, which lets the run be stopped meanwhile.
    fn fill(&mut self, page: &mut PageBuilder) -> Result<bool> {
        if let Some(mut intake) = self.intake.take() {
            if intake.take_page(&self.changes)? {
                self.intake = Some(intake);
                return Ok(false);
            }
            self.outflow = intake.finish(&self.changes)?;
        }
        let Some(mut outflow) = self.outflow.take() else { return Ok(true) };
        while page.has_room() {
            if !outflow.add_next(&self.changes, page)? {
                *self.changes.pending.lock() = Some((outflow.settled, outflow.hold));
                return Ok(true);
            }
        }
        self.outflow = Some(outflow);
        Ok(false)
    }
}

/// Copies the inputs to disk. Nothing is known to be deleted before their end.
struct Intake {
    inputs: VecDeque<DataSource>,
    setup: Setup,
    reader: Option<Box<dyn Reader>>,
    /// The place in the first of `inputs`, and in all of them.
    index: u64,
    count: u64,
    rows: RecordWriter,
    entries: Sorter,
    stored: Option<Entries>,
    hold: Hold,
}

impl Intake {
    /// Returns whether there was an input left to read.
    fn take_page(&mut self, changes: &Changes) -> Result<bool> {
        let Some(input) = self.inputs.front() else { return Ok(false) };
        let blame = |error: Error| error.within(format_args!("input `{}`", input.name()));
        let mut reader =
            self.reader.take().map_or_else(|| input.open(&self.setup.run, 0), Ok).map_err(blame)?;
        let page = reader
            .read(Want { first: self.index, step: 1, count: 8192, max_bytes: 1 << 20 })
            .map_err(blame)?;
        // A row that was passed over would look deleted.
        if let Some(rejection) = page.rejections.first() {
            return Err(blame(Error::new(&rejection.reason)));
        }
        if page.batch.field(fields::CHANGE).is_some() {
            return Err(blame(Error::new("it holds changes, and only whole sets of rows can be compared")));
        }
        let (mut entry, io) = (Vec::new(), |error| changes.state.trouble(error));
        for row in page.batch.bodies().iter().map(Option::unwrap_or_default) {
            self.index += 1;
            entry.clear();
            let row = row.trim_ascii();
            let is_json = if page.batch.kind() == BodyKind::Json { Ok(()) } else { json::validate(row) };
            let flattened = (page.batch.kind() != BodyKind::Json).then(|| on_one_line(row));
            let row = flattened.as_deref().unwrap_or(row);
            let keyed = is_json.and_then(|()| changes.keys.write(row, &mut entry));
            keyed.map_err(|error| blame(error.within(format_args!("row {}", self.index))))?;
            snapshot::complete(&mut entry, row, self.count);
            self.entries.push(&entry).and_then(|()| self.rows.push(&[row])).map_err(io)?;
            self.count += 1;
        }
        if page.done {
            self.inputs.pop_front();
            self.index = 0;
        } else {
            self.reader = Some(reader);
        }
        Ok(true)
    }

    /// Compares, and journals the changed keys. `None` if nothing has changed.
    fn finish(self, changes: &Changes) -> Result<Option<Outflow>> {
        let (hold, io) = (self.hold, |error| changes.state.trouble(error));
        let rows = self.entries.finish().map_err(io)?;
        let found = snapshot::compare(&hold, rows, self.stored, &changes.capture)?;
        changes.check_deletes(found.delete_count, found.known)?;
        if !found.differs {
            return Ok(None);
        }
        hold.adopt(found.journal).map_err(io)?;
        Ok(Some(Outflow {
            deletes: Some(found.deletes),
            upserts: found.upserts,
            rows: self.rows.into_reader().map_err(io)?,
            rows_read: 0,
            row: Vec::new(),
            key: Vec::new(),
            settled: found.settled,
            hold,
        }))
    }
}

/// In valid JSON a line break can only be white space.
fn on_one_line(row: &[u8]) -> Vec<u8> {
    row.iter().map(|&byte| if matches!(byte, b'\n' | b'\r') { b' ' } else { byte }).collect()
}

struct Outflow {
    deletes: Option<RecordReader>,
    upserts: Sorted,
    rows: RecordReader,
    rows_read: u64,
    row: Vec<u8>,
    key: Vec<u8>,
    settled: Draft,
    hold: Hold,
}

impl Outflow {
    /// Returns whether there was a change left to add.
    fn add_next(&mut self, changes: &Changes, page: &mut PageBuilder) -> Result<bool> {
        let io = |error| changes.state.trouble(error);
        if let Some(deletes) = &mut self.deletes
            && deletes.next(&mut self.key).map_err(io)?
        {
            page.push(Some((BodyKind::Json, &self.key)));
            Kind::Delete.mark(page);
            return changes.keys.order(&self.key, page).map(|()| true);
        }
        self.deletes = None;
        if !self.upserts.next(&mut self.key).map_err(io)? {
            return Ok(false);
        }
        let number = u64::from_be_bytes(self.key[..].try_into().map_err(Error::new)?);
        while self.rows_read <= number {
            self.rows.next(&mut self.row).map_err(io)?;
            self.rows_read += 1;
        }
        self.key.clear();
        changes.keys.write(&self.row, &mut self.key)?;
        page.push(Some((BodyKind::Json, &self.row)));
        Kind::Upsert.mark(page);
        changes.keys.order(&self.key, page).map(|()| true)
    }
}
