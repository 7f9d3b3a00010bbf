//! What the journal knows of one route.

use std::io;

use spillway_core::resume::Unknown;
use spillway_core::{Counts, Outcome};

use super::spans::{Spans, numbered};
use super::{IdRun, Tally, Totals};

pub(crate) struct RouteState {
    pub totals: Totals,
    /// Its position among the publishers.
    pub publisher: usize,
    /// Admitted or reopened since the last resume, and unsettled.
    pub in_flight: Spans,
    /// Unsettled at a resume, and not reopened. They are `unknown`.
    pub left: Spans,
}

/// Whether a resume sends again a resumable delivery that ended in `outcome`.
pub(crate) fn is_taken_back(outcome: Outcome, unknown: Unknown) -> bool {
    outcome != Outcome::Unknown || unknown == Unknown::Resend
}

impl RouteState {
    pub fn new(totals: Totals, publisher: usize) -> Self {
        Self { totals, publisher, in_flight: Spans::default(), left: Spans::default() }
    }

    /// The deliveries that will never settle, unless a resume sends them again.
    pub fn abandoned(&self, is_live: bool) -> impl Iterator<Item = &Spans> {
        std::iter::once(&self.left).chain((!is_live).then_some(&self.in_flight))
    }

    /// Its totals, with what is abandoned as `unknown`.
    pub fn outcomes(&self, is_live: bool) -> Counts {
        let mut outcomes = self.totals.outcomes;
        outcomes.unknown += self.abandoned(is_live).map(Spans::count).sum::<u64>();
        outcomes
    }

    pub fn admitted(&self) -> u64 {
        self.totals.settled + self.in_flight.count() + self.left.count()
    }

    /// How many settled deliveries a resume sends again.
    pub fn owed_rows(&self, unknown: Unknown) -> u64 {
        let taken = Outcome::ALL.into_iter().filter(|&outcome| is_taken_back(outcome, unknown));
        taken.map(|outcome| self.totals.resumable.of(outcome)).sum()
    }

    /// How many deliveries a resume sends again.
    pub fn owed(&self, unknown: Unknown) -> u64 {
        let unsettled = self.abandoned(false).map(Spans::count).sum();
        self.owed_rows(unknown) + if unknown == Unknown::Resend { unsettled } else { 0 }
    }

    pub(super) fn admit(&mut self, seq: u64, ids: &[IdRun]) -> io::Result<()> {
        let end = self.in_flight.insert(seq, ids)?;
        if end > self.totals.next_seq.max(seq) {
            self.totals.next_seq = end;
            self.totals.last_admitted = ids.last().map(IdRun::last);
        }
        Ok(())
    }

    /// The rows of `tally` are in `segment` or a later one.
    pub(super) fn settle(&mut self, tally: &Tally, at_ns: u64, segment: u64) -> io::Result<()> {
        let totals = &mut self.totals;
        match tally.seq {
            Some(seq) => {
                let before = self.in_flight.count();
                let greatest = self.in_flight.remove(numbered(seq, tally.count)?);
                totals.greatest_settled = totals.greatest_settled.max(greatest);
                totals.settled += before - self.in_flight.count();
            }
            None if tally.is_rejection() => totals.last_rejected = tally.last,
            None => totals.last_filtered = tally.last,
        }
        totals.outcomes.add(tally.outcome, tally.count);
        totals.updated_ns = at_ns;
        let resumable = if tally.resumable { tally.count } else { 0 };
        if totals.resumable == Counts::default() && tally.resumable {
            totals.resumable_from = segment;
        }
        totals.resumable.add(tally.outcome, resumable);
        if let Some(cause) = tally.cause {
            let cause = totals.causes.get_mut(cause).ok_or_else(|| io::Error::other("no such cause"))?;
            cause.group.count += tally.count;
            cause.resumable += resumable;
        }
        Ok(())
    }

    /// Returns how many of the reopened deliveries were `unknown`.
    pub(super) fn reopen(
        &mut self,
        unknown: Unknown,
        settled: &[(u64, Vec<IdRun>)],
        resumes: u32,
    ) -> io::Result<u64> {
        let resent = self.owed(unknown) - self.owed(Unknown::Skip);
        self.totals.settled = self.totals.settled.saturating_sub(self.owed_rows(unknown));
        let totals = &mut self.totals;
        let (mut outcomes, mut resumable) = (Counts::default(), Counts::default());
        for outcome in Outcome::ALL {
            let all = totals.resumable.of(outcome);
            let taken = if is_taken_back(outcome, unknown) { all } else { 0 };
            outcomes.add(outcome, totals.outcomes.of(outcome).saturating_sub(taken));
            resumable.add(outcome, all - taken);
        }
        (totals.outcomes, totals.resumable) = (outcomes, resumable);
        for cause in totals.causes.iter_mut().filter(|cause| is_taken_back(cause.group.outcome, unknown)) {
            cause.group.count = cause.group.count.saturating_sub(std::mem::take(&mut cause.resumable));
        }
        totals.reopened.others = resumes;
        if unknown == Unknown::Resend {
            totals.reopened.unknown = resumes;
            self.in_flight.append(&mut self.left);
        }
        settled.iter().try_for_each(|(seq, ids)| self.in_flight.insert(*seq, ids).map(drop))?;
        Ok(resent)
    }
}
