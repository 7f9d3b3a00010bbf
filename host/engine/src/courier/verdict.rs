//! What a report means for each item: an outcome, or another attempt.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use spillway_core::sender::{Fate, Report};
use spillway_core::{Column, Outcome};

use super::Parcel;
use super::rules::Rules;
use crate::account::{Ending, Standing};

/// Judges the items of one request.
pub(super) struct Judge {
    pub rules: Rules,
    pub ticket: u64,
    pub sent_ns: u64,
    pub answered_ns: u64,
    pub grants_retries: bool,
    /// Otherwise a refused batch fails whole.
    pub halves: bool,
}

#[derive(Default)]
pub(super) struct Verdicts {
    pub settled: Vec<Ending>,
    pub again: Vec<Parcel>,
    /// The target showed that it is alive.
    pub was_heard: bool,
    /// A refused batch is to be sent again in parts.
    pub has_halved: bool,
    /// Why some item got no answer or was not sent.
    pub silence: Option<Arc<str>>,
    /// Why the receiver wants no more.
    pub unwanted: Option<Arc<str>>,
}

impl Judge {
    pub fn judge(&self, parcels: Vec<Parcel>, report: &Report) -> Verdicts {
        let pieces = pieces(parcels, report);
        let suspects = pieces.iter().filter(|(_, _, fate)| matches!(fate, Fate::Suspect(_))).count();
        let (mut verdicts, mut halved) = (Verdicts::default(), 0);
        for (mut piece, range, fate) in pieces {
            if !matches!(fate, Fate::NotSent(_) | Fate::Unwanted(_)) {
                piece.history.attempts += 1;
                piece.history.last_sent_ns = Some(self.sent_ns);
            }
            verdicts.was_heard |= !matches!(fate, Fate::NotSent(_) | Fate::NoAnswer(_));
            let is_excused = matches!(fate, Fate::Duplicate(_)) && piece.is_repeat();
            let (outcome, error) = match fate {
                Fate::Confirmed => (Some(Outcome::Confirmed), None),
                Fate::Written => (Some(Outcome::Written), None),
                Fate::Refused(reason) | Fate::Duplicate(reason) => (Some(Outcome::Failed), Some(reason)),
                Fate::Suspect(reason) if suspects == 1 && piece.len() == 1 => {
                    (Some(Outcome::Failed), Some(reason))
                }
                Fate::Suspect(reason) if !self.halves => {
                    let reason = format!("refused in one batch with a bad item: {reason}");
                    let mut ending = piece.settle(Outcome::Failed, Some(reason.into()), self.answered_ns);
                    ending.settled.resumable = true;
                    verdicts.settled.push(ending);
                    continue;
                }
                Fate::Suspect(_) => {
                    verdicts.has_halved = true;
                    // A paced backlog is thousands of small pieces, and a request for each would never clear it.
                    halved += 1;
                    piece.history.half = Some((self.ticket, halved > suspects.div_ceil(2)));
                    let keep = if suspects == 1 { piece.len() / 2 } else { piece.len() };
                    let (first, mut second) = piece.split(keep);
                    second.iter_mut().for_each(|second| second.history.half = Some((self.ticket, true)));
                    verdicts.again.extend([first].into_iter().chain(second));
                    continue;
                }
                Fate::Busy(reason, asked) => (self.retry(&mut piece, asked), Some(reason)),
                Fate::NoAnswer(reason) => {
                    piece.history.may_be_stored = true;
                    verdicts.silence = Some(reason.clone());
                    let resend = self.rules.resends_unknown.then(|| self.retry(&mut piece, None));
                    (resend.unwrap_or(Some(Outcome::Unknown)), Some(reason))
                }
                Fate::NotSent(reason) => {
                    verdicts.silence = Some(reason);
                    (None, None)
                }
                Fate::Unwanted(reason) => {
                    verdicts.unwanted = Some(reason.clone());
                    (Some(Outcome::Discarded), Some(reason))
                }
            };
            let Some(outcome) = outcome else {
                verdicts.again.push(piece);
                continue;
            };
            let part = |column: &Option<Column>| {
                column
                    .as_ref()
                    .filter(|column| column.len() >= range.end)
                    .map(|column| column.slice(range.clone()))
            };
            let mut ending = piece.settle(outcome, error, self.answered_ns);
            ending.settled.receipts = part(&report.receipts);
            ending.settled.destinations = part(&report.destinations);
            if is_excused {
                (ending.standing, ending.settled.resumable) = (Standing::Excused, false);
            }
            verdicts.settled.push(ending);
        }
        verdicts
    }

    /// Spends a retry, or else gives the outcome.
    fn retry(&self, piece: &mut Parcel, asked: Option<Duration>) -> Option<Outcome> {
        let history = &mut piece.history;
        if !self.grants_retries || history.retries_spent >= self.rules.retries {
            return Some(Outcome::Failed);
        }
        history.not_before_ns =
            self.answered_ns.saturating_add(self.rules.wait_ns(history.retries_spent, asked));
        history.retries_spent += 1;
        history.holds_all_back = asked.is_some();
        None
    }
}

/// Cuts the parcels wherever the fate changes. Each piece comes with its place in the request.
fn pieces(parcels: Vec<Parcel>, report: &Report) -> Vec<(Parcel, Range<usize>, Fate)> {
    let unreported = || {
        let reason =
            report.connection_lost.clone().unwrap_or_else(|| "the sender did not report on it".into());
        (usize::MAX, Fate::NoAnswer(reason))
    };
    let mut runs = report.runs().iter().cloned();
    let (mut left, mut fate) = runs.next().unwrap_or_else(unreported);
    let (mut pieces, mut position) = (Vec::new(), 0);
    for parcel in parcels {
        let mut rest = Some(parcel);
        while let Some(parcel) = rest {
            if left == 0 {
                (left, fate) = runs.next().unwrap_or_else(unreported);
            }
            let piece;
            (piece, rest) = parcel.split(left);
            let range = position..position + piece.len();
            (left, position) = (left - piece.len(), range.end);
            pieces.push((piece, range, fate.clone()));
        }
    }
    pieces
}
