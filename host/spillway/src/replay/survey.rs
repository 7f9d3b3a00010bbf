//! Reads the record once: it spools what can be sent again, and counts what cannot.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::Path;
use std::sync::{Arc, mpsc};

use spillway_core::record::Route;
use spillway_core::{BodyKind, ItemId, Outcome};
use spillway_store::export::{Selection, Tally};
use spillway_store::{Body, Row, Run};

use super::entry::Head;
use super::omissions::Omission;
use super::spool::{Limits, Spool};
use super::tape::Tape;

/// One publisher's deliveries.
#[derive(Default)]
pub(super) struct Lane {
    /// One filter numbers the parts of an item in their order. After two, only the order of settling tells it.
    has_rising_parts: bool,
    /// The names of the fields, by their numbers.
    pub fields: Vec<Arc<str>>,
    /// The earliest and the latest time that one was due.
    pub span_ns: Option<(u64, u64)>,
    pub tapes: Vec<Tape>,
    /// The furthest item so far, and the furthest before the latest resume.
    furthest: Option<ItemId>,
    furthest_before_resume: Option<ItemId>,
}

impl Lane {
    pub fn new(has_rising_parts: bool) -> Self {
        Self { has_rising_parts, ..Self::default() }
    }
}

/// One publisher's deliveries to one target.
pub(super) struct Leg {
    pub route: Route,
    /// How many of the chosen outcomes the run counted.
    pub counted: u64,
    pub lane: usize,
    /// Its position among its lane's ways. What a stream itself rejected has none.
    pub way: Option<u32>,
    pub spooled: u64,
    /// The numbers of the fields that any of those has.
    pub fields: Vec<u32>,
    pub omitted: BTreeMap<Omission, u64>,
    rows: u64,
}

impl Leg {
    pub fn new(route: Route, counted: u64, lane: usize) -> Self {
        let (way, spooled, fields, omitted, rows) = Default::default();
        Self { route, counted, lane, way, spooled, fields, omitted, rows }
    }

    pub fn is_stream(&self) -> bool {
        is_stream(&self.route.target, &self.route.destination)
    }
}

/// A stream has a route of its own, for what never got to a target.
fn is_stream(target: &str, destination: &str) -> bool {
    destination.strip_prefix("stream ") == Some(target)
}

/// Takes the time between an interruption and its resume out of the recorded times.
#[derive(Default)]
struct Gaps {
    /// Of the last row with a time: how often the run had been resumed, and when it was due.
    last: Option<(u32, u64)>,
    removed_ns: u64,
}

impl Gaps {
    /// Whether a resume lies between the last row and this one.
    #[inline]
    fn crosses(&mut self, resumes: u32, due_ns: u64) -> bool {
        let Some((earlier, last_ns)) = self.last.replace((resumes, due_ns)) else { return false };
        match resumes.cmp(&earlier) {
            Ordering::Equal => {}
            Ordering::Greater => self.removed_ns += due_ns.saturating_sub(last_ns),
            // The rows of a merged run have moved on to the next shard.
            Ordering::Less => self.removed_ns = 0,
        }
        resumes > earlier
    }
}

pub(super) struct Survey<'a> {
    pub selection: &'a Selection,
    pub legs: &'a mut [Leg],
    pub lanes: &'a mut [Lane],
}

impl Survey<'_> {
    /// The spool's files go in `scratch`.
    pub fn read(mut self, run: &Run, scratch: &Path) -> io::Result<()> {
        let mut spool = Spool::new(scratch, self.lanes.len(), Limits::default()).map_err(unwritable)?;
        self.read_rows(run, &mut spool)?;
        for (lane, tapes) in self.lanes.iter_mut().zip(spool.finish().map_err(unwritable)?) {
            lane.tapes = tapes;
        }
        for leg in self.legs.iter_mut().filter(|leg| leg.counted > leg.rows) {
            let why = if leg.route.save_data { Omission::SizeLimit } else { Omission::SaveData };
            leg.omitted.insert(why, leg.counted - leg.rows);
        }
        Ok(())
    }

    fn read_rows(&mut self, run: &Run, spool: &mut Spool) -> io::Result<()> {
        let routes: Vec<_> = self.legs.iter().map(|leg| (leg.route.clone(), leg.is_stream())).collect();
        let names =
            routes.iter().map(|(it, is_stream)| (&*it.session, &*it.publisher, &*it.target, *is_stream));
        let positions: HashMap<_, _> = names.zip(0..).collect();
        let (mut gaps, mut arrival) = (Gaps::default(), 0);
        let (mut rows, (post, batches)) = (run.rows()?, mpsc::sync_channel(2));
        std::thread::scope(|scope| {
            scope.spawn(move || rows.try_for_each(|batch| post.send(batch).ok()));
            for batch in batches {
                let (batch, mut last) = (batch?, None);
                for row in batch.iter() {
                    if row.due_ns.is_some_and(|due_ns| gaps.crosses(row.resumes, due_ns as u64)) {
                        self.lanes.iter_mut().for_each(|lane| lane.furthest_before_resume = lane.furthest);
                    }
                    let names =
                        (row.session, row.publisher, row.target, is_stream(row.target, row.destination));
                    let found = last.filter(|(last, _)| *last == names).map(|(_, leg)| leg);
                    let leg = found.unwrap_or_else(|| positions.get(&names).copied());
                    (last, arrival) = (Some((names, leg)), arrival + 1);
                    if let Some(leg) = leg {
                        self.take(&row, leg, arrival, gaps.removed_ns, spool).map_err(unwritable)?;
                    }
                }
            }
            Ok(())
        })
    }

    #[inline]
    fn take(
        &mut self,
        row: &Row,
        leg: usize,
        arrival: u64,
        gap_ns: u64,
        spool: &mut Spool,
    ) -> io::Result<()> {
        let leg = &mut self.legs[leg];
        let lane = &mut self.lanes[leg.lane];
        let by_name =
            || leg.route.sources.iter().position(|name| name == row.source).unwrap_or_default() as u32;
        let source =
            row.source_position.filter(|&at| (at as usize) < leg.route.sources.len()).unwrap_or_else(by_name);
        let id = ItemId { pass: row.pass, source, index: row.index, part: row.part };
        lane.furthest = lane.furthest.max(Some(id));
        if !self.selection.has_outcome(row.outcome) {
            return Ok(());
        }
        leg.rows += 1;
        let mut tally = Tally::default();
        if self.selection.has_period() && !self.selection.admits(row, &mut tally) && tally.timeless == 0 {
            return Ok(());
        }
        let omission =
            omission(row, &leg.route, self.selection).or((tally.timeless > 0).then_some(Omission::Timeless));
        let (None, Some(way)) = (omission, leg.way) else {
            *leg.omitted.entry(omission.unwrap_or(Omission::Rejected)).or_default() += 1;
            return Ok(());
        };
        // What a resume sent again goes where it first stood, and not when it was last due.
        let is_resent = Some(id) < lane.furthest_before_resume;
        let due_ns = row.due_ns.filter(|_| !is_resent).map(|due_ns| (due_ns as u64).saturating_sub(gap_ns));
        if let Some(due_ns) = due_ns {
            let (first_ns, last_ns) = lane.span_ns.get_or_insert((due_ns, due_ns));
            (*first_ns, *last_ns) = (due_ns.min(*first_ns), due_ns.max(*last_ns));
        }
        let (kind, body) = match row.body {
            Body::Json(body) => (Some(BodyKind::Json), body),
            Body::Bytes(body) => (Some(BodyKind::Bytes), body),
            Body::Tombstone | Body::Omitted => (None, &[][..]),
        };
        let rank = if lane.has_rising_parts { row.part.into() } else { arrival };
        let fields = row.metadata().map(|(name, value)| {
            let number = lane.fields.iter().position(|known| &**known == name).unwrap_or_else(|| {
                lane.fields.push(name.into());
                lane.fields.len() - 1
            }) as u32;
            if !leg.fields.contains(&number) {
                leg.fields.push(number);
            }
            (number, value)
        });
        leg.spooled += 1;
        spool.push(leg.lane, Head { id, rank, due_ns, way, kind }, body, fields)
    }
}

/// Why a row is not to be sent, if it is not.
#[inline]
fn omission(row: &Row, route: &Route, selection: &Selection) -> Option<Omission> {
    let error = row.error.unwrap_or_default();
    let was_turned_away = error.starts_with("the queue was full");
    let was_admitted = row.attempts > 0 || row.due_ns.is_some() || row.outcome != Outcome::Failed;
    match row.body {
        _ if was_turned_away && error.contains("diverted") && selection.outcomes.is_empty() => {
            Some(Omission::Diverted)
        }
        // If the record has its body, that may be one which a filter has yet to redact.
        _ if !was_admitted && !was_turned_away => Some(Omission::Rejected),
        Body::Omitted if route.data_filter.body => Some(Omission::Crash),
        Body::Omitted => Some(Omission::DataFilter),
        Body::Json(_) | Body::Bytes(_) | Body::Tombstone => None,
    }
}

fn unwritable(error: io::Error) -> io::Error {
    io::Error::other(format!("cannot keep a sorted copy in the store's folder: {error}"))
}
