//! Makes a run that has ended or crashed live again. A kill at any step leaves a run that reads as crashed.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::Path;

use jiff::Timestamp;
use spillway_core::record::Route;
use spillway_core::resume::{Mark, Owed, RoutePast, Unknown};
use spillway_core::{ItemId, Outcome, Result};

use super::record::Record;
use super::{Limits, RunWriter};
use crate::journal::{Entry, IdRun, Journal, State, is_taken_back};
use crate::lock::Lock;
use crate::rows::{Row, Stored};
use crate::{Run, files, timeline};

/// A route from before the resume, and the settled deliveries that it owes.
pub(super) struct Reopening {
    pub route: Route,
    number: usize,
    unknown: Unknown,
    /// Each run with the number of its first delivery, and whether they were `unknown`.
    settled: Vec<(u64, IdRun, bool)>,
}

impl RunWriter {
    pub(crate) fn resume(
        run: &Run,
        unknown: Unknown,
        max_bytes: Option<u64>,
        limits: Limits,
    ) -> Result<Self> {
        let folder = run.path();
        let lock = Lock::take(folder).map_err(|error| run.refusal(error))?;
        let lock = lock.ok_or_else(|| run.refusal(Run::IS_LIVE))?;
        // Another process may have resumed or removed it since it was opened.
        let run = Run::open(folder.to_owned())?;
        let state = run.resumable_state()?;
        let resume = || {
            let (pasts, routes) = (state.pasts(unknown), find_owed(folder, &state, unknown)?);
            let mut manifest = run.manifest.clone();
            manifest.resumed.push(Timestamp::now());
            (manifest.end, manifest.max_bytes) = (None, max_bytes.or(manifest.max_bytes));
            manifest.install(folder)?;
            // A checkpoint forgets which deliveries its rows stand for, so those rows must be safe first.
            sync_rows(folder, &state)?;
            let journal = Journal::resume(folder, state, manifest.resumes())?;
            files::sync_folder(folder)?;
            cut_back(folder, journal.state())?;
            let mut writer = Self::start(folder.to_owned(), manifest, lock, journal, limits)?;
            (writer.pasts, *writer.unclaimed.get_mut()) = (pasts, routes);
            Ok(writer)
        };
        resume().map_err(|error: io::Error| run.refusal(error))
    }
}

/// The process that died had synced all but about its last second.
fn sync_rows(folder: &Path, state: &State) -> io::Result<()> {
    let mut segments = state.trimmed.first..state.end.next_segment();
    segments.try_for_each(|number| File::open(files::segment(folder, number))?.sync_data())
}

/// Removes all that the journal does not vouch for.
fn cut_back(folder: &Path, state: &State) -> io::Result<()> {
    let segments =
        (state.trimmed.first..state.end.next_segment()).map(|number| files::segment(folder, number));
    let valid: HashSet<_> =
        segments.chain(state.trimmed.kept.iter().map(|kept| files::kept(folder, kept.file))).collect();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.extension().is_some_and(|kind| kind == "arrows" || kind == "draft") && !valid.contains(&path)
        {
            fs::remove_file(path)?;
        }
    }
    if state.end.bytes > 0 {
        let last = File::options().write(true).open(files::segment(folder, state.end.segment))?;
        last.set_len(state.end.bytes)?;
        last.sync_data()?;
    }
    timeline::append_to(folder).map(drop)
}

fn find_owed(folder: &Path, state: &State, unknown: Unknown) -> io::Result<Vec<Reopening>> {
    let reopening = |(number, known): (usize, &crate::journal::RouteState)| Reopening {
        route: known.totals.route.clone(),
        number,
        unknown,
        settled: Vec::new(),
    };
    let mut routes: Vec<_> = state.routes.iter().enumerate().map(reopening).collect();
    let mut owing: Vec<_> =
        routes.iter_mut().filter(|route| state.routes[route.number].owed_rows(unknown) > 0).collect();
    let Some(from) = owing.iter().map(|route| state.routes[route.number].totals.resumable_from).min() else {
        return Ok(routes);
    };
    let mut stored = Stored::new(folder.to_owned(), state).starting_at(from);
    while let Some(batch) = stored.next_batch()? {
        for row in batch.iter().filter(|row| row.resumable_seq.is_some()) {
            if let Some(route) = owing.iter_mut().find(|route| row.is_of(&route.route))
                && is_taken_back(row.outcome, unknown)
                && !state.routes[route.number].totals.reopened.voids(row.outcome, row.resumes)
            {
                route.owe(&row)?;
            }
        }
    }
    for route in owing {
        let found: u64 = route.settled.iter().map(|(_, run, _)| run.count).sum();
        let expected = state.routes[route.number].owed_rows(unknown);
        if found != expected {
            return Err(files::damaged(format_args!("it has {found} of the {expected} rows to send again")));
        }
    }
    Ok(routes)
}

impl Reopening {
    fn owe(&mut self, row: &Row) -> io::Result<()> {
        let (Some(seq), Some(source)) = (row.resumable_seq, row.source_position) else {
            return Err(files::damaged("a row does not say which delivery it is"));
        };
        let id = ItemId { pass: row.pass, source, index: row.index, part: row.part };
        let is_unknown = row.outcome == Outcome::Unknown;
        let follows = self.settled.last_mut().is_some_and(|(first, run, was_unknown)| {
            first.checked_add(run.count) == Some(seq) && *was_unknown == is_unknown && run.absorb(id)
        });
        if !follows {
            self.settled.push((seq, IdRun::one(id), is_unknown));
        }
        Ok(())
    }

    /// Returns the route's number. A publisher that had done nothing starts afresh, from `route`.
    pub fn go_on(&self, record: &Record, route: &Route) -> io::Result<usize> {
        let is_fresh = |state: &State| {
            let mut routes = state.routes_of(&state.publishers[state.routes[self.number].publisher]);
            routes.all(|route| route.outcomes(false) == Default::default())
        };
        if *route != self.route && record.read(is_fresh) {
            record.append(Entry::Redefine { route: self.number, definition: Box::new(route.clone()) })?;
        }
        Ok(self.number)
    }

    /// Also gives the publisher's mark.
    pub fn past(&self, state: &State) -> (RoutePast, Option<Mark>) {
        let known = &state.routes[self.number];
        let mut owed = Vec::new();
        let mut owe = |seq: u64, ids: &[IdRun], may_be_stored| {
            let ids = ids.iter().flat_map(|run| run.iter());
            owed.extend(ids.zip(seq..).map(|(id, seq)| Owed { id, seq, may_be_stored }));
        };
        self.settled.iter().for_each(|&(seq, run, is_unknown)| owe(seq, &[run], is_unknown));
        if self.unknown == Unknown::Resend {
            known.left.iter().for_each(|(seq, ids)| owe(seq, &ids, true));
        }
        owed.sort_by_key(|owed| owed.seq);
        let past = RoutePast {
            outcomes: known.outcomes(false),
            next_seq: known.totals.next_seq,
            last_admitted: known.totals.last_admitted,
            greatest_settled: known.totals.greatest_settled,
            last_filtered: known.totals.last_filtered,
            last_rejected: known.totals.last_rejected,
            owed,
        };
        (past, state.publishers[known.publisher].mark)
    }

    pub fn to_entry(&self) -> Entry {
        let settled = self.settled.iter().map(|&(seq, run, _)| (seq, vec![run])).collect();
        Entry::Reopen { route: self.number, unknown: self.unknown == Unknown::Resend, settled }
    }
}
