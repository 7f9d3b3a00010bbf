//! A publisher's spooled deliveries as a source.

use std::io;
use std::sync::Arc;
use std::time::Instant;

use spillway_core::stage::{DataSource, Page, Reader, Repeats, Setup, Source, Want};
use spillway_core::{Batch, BodyKind, ColumnBuilder, Error, ItemId, Result, Shared};
use spillway_engine::Replayed;
use spillway_policy_settings::Due;

use super::pace::{Clock, Timetable, Wave};
use super::tape::{Merge, Tape};

#[derive(Default)]
pub(crate) struct Recording {
    pub(super) tapes: Vec<Tape>,
    /// The names of the fields, by their numbers.
    pub fields: Vec<Arc<str>>,
    /// Its items go to a stream, so each must name its target.
    pub names_ways: bool,
    /// With the publisher's wave and its first recorded time.
    pub(super) pace: Option<(Arc<Timetable>, Wave, u64)>,
}

impl Recording {
    /// Items keep their identities, which count through the recorded sources. The first of those yields them all.
    pub fn into_sources(mut self, names: &[String]) -> Vec<DataSource> {
        names.iter().map(|name| DataSource::new(name, std::mem::take(&mut self))).collect()
    }
}

impl Source for Recording {
    fn open(&self, _: &Setup) -> Result<Box<dyn Reader>> {
        let start = |(timetable, wave, first_ns): &(Arc<Timetable>, _, _)| {
            timetable.start(wave, *first_ns, Instant::now())
        };
        Ok(Box::new(Playback {
            clock: self.pace.as_ref().map(start),
            merge: Merge::new(self.tapes.clone()).map_err(unreadable)?,
            fields: self.fields.clone(),
            names_ways: self.names_ways,
            time_ns: 0,
            ids: None,
        }))
    }

    fn repeats(&self) -> Result<Repeats> {
        Ok(Repeats::Never("it is the record of another run; replay that again".to_owned()))
    }
}

struct Playback {
    merge: Merge,
    fields: Vec<Arc<str>>,
    names_ways: bool,
    clock: Option<Clock>,
    /// The latest recorded time so far. No item is due before the one ahead of it.
    time_ns: u64,
    ids: Option<Shared<ItemId>>,
}

impl Reader for Playback {
    fn read(&mut self, want: Want) -> Result<Page> {
        let (count, max_bytes) = (want.count as usize, want.max_bytes as usize);
        let first_bytes = self.merge.peek().map_or(0, |entry| entry.bytes().len());
        let expected = count.min(max_bytes / first_bytes.max(1) * 2 + 1);
        let mut bodies =
            ColumnBuilder::with_capacity(expected, max_bytes.min(count * first_bytes) + first_bytes);
        let mut columns: Vec<_> = self.fields.iter().map(|_| ColumnBuilder::default()).collect();
        let (mut ways, mut times) = (ColumnBuilder::default(), Vec::new());
        let (mut ids, mut kind, mut bytes) = (Vec::with_capacity(expected), None, 0);
        while let Some(entry) = self.merge.peek() {
            let head = entry.head();
            self.time_ns = self.time_ns.max(head.due_ns.unwrap_or_default());
            times.extend(self.clock.map(|clock| clock.time_of(self.time_ns)));
            let is_other_kind = head.kind.zip(kind).is_some_and(|(own, others)| own != others);
            if ids.len() == count || (bytes >= max_bytes && !ids.is_empty()) || is_other_kind {
                break;
            }
            let (body, fields) = entry.values();
            bodies.push(head.kind.map(|_| body));
            bytes += body.len();
            for (number, value) in fields {
                pad(&mut columns[number as usize], ids.len()).push(Some(value));
                bytes += value.len();
            }
            if self.names_ways {
                ways.push(Some(&head.way.to_le_bytes()));
            }
            kind = kind.or(head.kind);
            ids.push(head.id);
            self.merge.advance().map_err(unreadable)?;
        }
        let mut batch = Batch::new(kind.unwrap_or(BodyKind::Json), bodies.finish());
        let marks = [(Replayed::WAY_FIELD.into(), ways), (Due::FIELD.into(), dues(&times, ids.len()))];
        for (name, mut column) in self.fields.iter().cloned().zip(columns).chain(marks) {
            if !column.is_empty() {
                pad(&mut column, ids.len());
                batch = batch.with_field(name, column.finish());
            }
        }
        self.ids = Some(ids.into());
        Ok(Page { batch, rejections: Vec::new(), done: self.merge.peek().is_none() })
    }

    fn take_ids(&mut self) -> Option<Shared<ItemId>> {
        self.ids.take()
    }
}

#[inline]
fn pad(column: &mut ColumnBuilder, len: usize) -> &mut ColumnBuilder {
    (column.len()..len).for_each(|_| column.push(None));
    column
}

/// `times` are those of `count` items, and then that of the next item if there is one.
fn dues(times: &[u64], count: usize) -> ColumnBuilder {
    let mut column = ColumnBuilder::with_capacity(times.len(), times.len() * size_of::<Due>());
    for (position, &at_ns) in times.iter().take(count).enumerate() {
        column.push(Some(
            &Due { at_ns, next_ns: times.get(position + 1).copied().unwrap_or(at_ns) }.to_bytes(),
        ));
    }
    column
}

fn unreadable(error: io::Error) -> Error {
    Error::new(error).within("cannot read the sorted copy of the record")
}
