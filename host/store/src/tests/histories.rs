//! Random histories of sending, crashing and resuming, held against a plain model of what the record must say.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;

use jiff::Timestamp;
use proptest::prelude::*;
use spillway_core::Counts;
use spillway_core::resume::{Owed, RoutePast};

use super::*;
use crate::files;
use crate::manifest::Manifest;

const TARGETS: [&str; 2] = ["a", "b"];
/// `settle` returns once it is journalled, so each call is one line.
const STEPWISE: Limits = Limits {
    batch_bytes: 1 << 20,
    batch_deliveries: 1,
    queue_deliveries: 0,
    journal_bytes: u64::MAX,
    ..TINY
};

#[derive(Debug, Clone)]
enum Step {
    /// How many, and how far their indexes are from the last.
    Admit(u64, i64),
    /// Which of those in flight comes first, how many at most, how, and whether they are resumable.
    Settle(usize, usize, Outcome, bool),
    Filter,
    Reject,
}

#[derive(Debug, Clone, Copy)]
enum Ending {
    Finish,
    Crash,
    /// So many bytes of the journal are lost.
    TornJournal(u64),
    /// So many bytes of the last segment are lost.
    TornRows(u64),
    /// Every file ends in half a write.
    Litter,
}

#[derive(Debug, Clone)]
struct Life {
    unknown: Unknown,
    steps: Vec<(usize, Step)>,
    ending: Ending,
}

fn lives() -> impl Strategy<Value = Vec<Life>> {
    let outcome =
        prop::sample::select(&[Outcome::Confirmed, Outcome::Failed, Outcome::Unknown, Outcome::Discarded]);
    let step = prop_oneof![
        4 => (1..9u64, -3..4i64).prop_map(|(count, gap)| Step::Admit(count, gap)),
        8 => (0..40usize, 1..6usize, outcome, any::<bool>()).prop_map(|(a, b, c, d)| Step::Settle(a, b, c, d)),
        1 => Just(Step::Filter),
        1 => Just(Step::Reject),
    ];
    let ending = prop_oneof![
        Just(Ending::Finish),
        Just(Ending::Crash),
        (1..900u64).prop_map(Ending::TornJournal),
        (1..9000u64).prop_map(Ending::TornRows),
        Just(Ending::Litter),
    ];
    let life = (prop::bool::weighted(0.3), prop::collection::vec((0..2usize, step), 0..30), ending).prop_map(
        |(skips, steps, ending)| Life {
            unknown: if skips { Unknown::Skip } else { Unknown::Resend },
            steps,
            ending,
        },
    );
    prop::collection::vec(life, 2..7)
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Fate {
    InFlight,
    Left,
    Settled(Outcome, bool),
}

#[derive(Debug, Clone, Default)]
struct Lane {
    /// By number.
    admitted: Vec<(ItemId, Fate)>,
    rejected: Vec<ItemId>,
    filtered: Vec<ItemId>,
    greatest_settled: Option<ItemId>,
}

#[derive(Debug, Clone, Default)]
struct Model {
    lanes: [Lane; 2],
    resent: u64,
    window: u64,
}

/// One line of the journal.
#[derive(Debug, Clone)]
enum Change {
    Reopen(Vec<Owed>),
    Admit(Vec<ItemId>),
    Settle(Range<usize>, Outcome, bool),
    Filter(ItemId),
    Reject(ItemId),
}

impl Lane {
    fn rows(&self) -> impl Iterator<Item = (ItemId, Outcome)> {
        let admitted = self.admitted.iter().map(|&(id, fate)| match fate {
            Fate::Settled(outcome, _) => (id, outcome),
            Fate::InFlight | Fate::Left => (id, Outcome::Unknown),
        });
        admitted.chain(self.rejected.iter().map(|&id| (id, Outcome::Failed)))
    }

    fn outcomes(&self) -> Counts {
        let mut counts = Counts { filtered: self.filtered.len() as u64, ..Counts::default() };
        self.rows().for_each(|(_, outcome)| counts.add(outcome, 1));
        counts
    }

    fn past(&self, unknown: Unknown) -> RoutePast {
        let owed = self.admitted.iter().zip(0..).filter_map(|(&(id, fate), seq)| {
            let may_be_stored = match fate {
                Fate::Settled(_, false) => return None,
                Fate::Settled(outcome, true) => outcome == Outcome::Unknown,
                Fate::InFlight | Fate::Left => true,
            };
            (!may_be_stored || unknown == Unknown::Resend).then_some(Owed { id, seq, may_be_stored })
        });
        RoutePast {
            outcomes: self.outcomes(),
            next_seq: self.admitted.len() as u64,
            last_admitted: self.admitted.last().map(|last| last.0),
            greatest_settled: self.greatest_settled,
            last_filtered: self.filtered.last().copied(),
            last_rejected: self.rejected.last().copied(),
            owed: owed.collect(),
        }
    }

    /// Turns a step into what it does here, if anything.
    fn plan(&self, step: &Step) -> Option<Change> {
        // The part keeps IDs apart, though their indexes may fall as those of diverted items do.
        let id = |index, part: usize| ItemId { pass: 0, source: (part % 2) as u32, index, part: part as u32 };
        Some(match *step {
            Step::Admit(count, gap) => {
                let first = self.admitted.last().map_or(100, |last| last.0.index.saturating_add_signed(gap));
                Change::Admit((first..first + count).map(|index| id(index, self.admitted.len())).collect())
            }
            Step::Settle(pick, count, outcome, resumable) => {
                let is_in_flight =
                    |seq: &usize| self.admitted.get(*seq).is_some_and(|known| known.1 == Fate::InFlight);
                let first = (0..self.admitted.len()).filter(is_in_flight).cycle().nth(pick)?;
                let count = (first..first + count).take_while(is_in_flight).count();
                Change::Settle(first..first + count, outcome, resumable && !outcome.is_success())
            }
            Step::Filter => Change::Filter(id(1, self.filtered.len())),
            Step::Reject => Change::Reject(id(0, self.rejected.len())),
        })
    }
}

impl Model {
    fn apply(&mut self, lane: usize, change: &Change) {
        let lane = &mut self.lanes[lane];
        match change {
            Change::Reopen(owed) => {
                owed.iter().for_each(|owed| lane.admitted[owed.seq as usize].1 = Fate::InFlight);
                self.resent += owed.iter().filter(|owed| owed.may_be_stored).count() as u64;
            }
            Change::Admit(ids) => lane.admitted.extend(ids.iter().map(|&id| (id, Fate::InFlight))),
            Change::Settle(range, outcome, resumable) => {
                for (id, fate) in &mut lane.admitted[range.clone()] {
                    *fate = Fate::Settled(*outcome, *resumable);
                    lane.greatest_settled = lane.greatest_settled.max(Some(*id));
                }
            }
            Change::Filter(id) => lane.filtered.push(*id),
            Change::Reject(id) => lane.rejected.push(*id),
        }
        let in_flight = self.fates().filter(|fate| **fate == Fate::InFlight).count();
        self.window = self.window.max(in_flight as u64);
    }

    fn fates(&mut self) -> impl Iterator<Item = &mut Fate> {
        self.lanes.iter_mut().flat_map(|lane| &mut lane.admitted).map(|(_, fate)| fate)
    }

    fn outcomes(&self) -> Counts {
        self.lanes.iter().map(Lane::outcomes).sum()
    }

    fn assert_is(&self, run: &Run) {
        let mut rows = BTreeMap::new();
        for batch in run.rows().unwrap() {
            for row in batch.unwrap().iter() {
                let id = ItemId {
                    pass: row.pass,
                    source: row.source_position.unwrap(),
                    index: row.index,
                    part: row.part,
                };
                assert_eq!(
                    rows.insert((row.target.to_owned(), id), row.outcome),
                    None,
                    "{id:?} has two rows"
                );
            }
        }
        let mut dropped = 0;
        for (target, lane) in TARGETS.iter().zip(&self.lanes) {
            for (id, outcome) in lane.rows() {
                match rows.remove(&(target.to_string(), id)) {
                    None if outcome.is_success() => dropped += 1,
                    found => assert_eq!(found, Some(outcome), "{id:?} at {target}"),
                }
            }
        }
        assert_eq!((rows, dropped), (BTreeMap::new(), run.summary().dropped_rows));

        let routes: Vec<_> = run.routes().unwrap().into_iter().map(|(_, outcomes)| outcomes).collect();
        assert_eq!(routes, self.lanes.each_ref().map(Lane::outcomes));
        for unknown in [Unknown::Resend, Unknown::Skip] {
            let past = run.past(unknown).unwrap().remove(0);
            assert_eq!(past.owes, self.lanes.iter().any(|lane| !lane.past(unknown).owed.is_empty()));
            let PublisherSummary { outcomes, resent, in_flight_window, errors, .. } = past.summary;
            assert_eq!((outcomes, resent, in_flight_window), (self.outcomes(), self.resent, self.window));
            for outcome in [Outcome::Failed, Outcome::Unknown, Outcome::Discarded] {
                let groups = errors.iter().filter(|group| group.outcome == outcome);
                assert_eq!(groups.map(|group| group.count).sum::<u64>(), outcomes.of(outcome));
            }
        }
    }
}

fn perform(ledger: &dyn Ledger, lane: &Lane, change: &Change) {
    let settle = |ids: Vec<ItemId>, first_seq, outcome, resumable| {
        let mut settled = Settled { first_seq, resumable, ..settled(0..ids.len() as u64, outcome) };
        settled.error = Some(format!("error {}", ["x", "y", "z"][ids[0].index as usize % 3]).into());
        settled.items.ids = ids.into();
        block_on(ledger.settle(settled)).unwrap();
    };
    match change {
        Change::Reopen(_) => {}
        Change::Admit(ids) => admit(ledger, lane.admitted.len() as u64, ids).unwrap(),
        Change::Settle(range, outcome, resumable) => {
            let ids = lane.admitted[range.clone()].iter().map(|(id, _)| *id).collect();
            settle(ids, Some(range.start as u64), *outcome, *resumable);
        }
        Change::Filter(id) => ledger.filtered(1, *id),
        Change::Reject(id) => settle(vec![*id], None, Outcome::Failed, false),
    }
}

fn last_segment(folder: &Path) -> (u64, u64) {
    let size = |number| Some((number, files::segment(folder, number).metadata().ok()?.len()));
    (0..200).rev().find_map(size).unwrap_or_default()
}

/// Returns what the record must say afterwards.
fn live(writer: RunWriter, life: &Life, mut before: Model, may_tear: bool) -> Model {
    before.fates().filter(|fate| **fate == Fate::InFlight).for_each(|fate| *fate = Fate::Left);
    let (folder, mut model) = (writer.path().to_owned(), before.clone());
    let journal = folder.join(files::JOURNAL);
    let ledgers = TARGETS.map(|target| writer.ledger(&Route { target: target.into(), ..route() }).unwrap());
    let (start_bytes, mut is_reopened, mut changes) = (size_of_file(&journal), [false; 2], Vec::new());
    let rows_end = || {
        let end = crate::journal::recover(&folder).unwrap().state.end;
        (end.segment, end.bytes)
    };
    let rows_start = rows_end();
    for &(lane, ref step) in &life.steps {
        let mut commit = |model: &mut Model, change: Change| {
            perform(&*ledgers[lane], &model.lanes[lane], &change);
            model.apply(lane, &change);
            let filtered = || Run::open(folder.clone()).unwrap().summary().publishers[0].outcomes.filtered;
            wait_until(|| !matches!(change, Change::Filter(_)) || filtered() == model.outcomes().filtered);
            changes.push((
                lane,
                change,
                size_of_file(&journal),
                if may_tear { rows_end() } else { rows_start },
            ));
        };
        if !std::mem::replace(&mut is_reopened[lane], true) {
            let past = ledgers[lane].reopen().unwrap();
            assert_eq!(past, model.lanes[lane].past(life.unknown));
            commit(&mut model, Change::Reopen(past.owed));
        }
        if let Some(change) = model.lanes[lane].plan(step) {
            commit(&mut model, change);
        }
    }
    if let Ending::Finish = life.ending {
        assert_eq!(writer.finish(success(&writer)).error, None);
    }
    drop(writer);

    let (mut journal_end, mut rows_cut) = (u64::MAX, (u64::MAX, 0));
    match life.ending {
        Ending::TornJournal(bytes) if may_tear => {
            journal_end = size_of_file(&journal).saturating_sub(bytes).max(start_bytes);
            cut(&journal, journal_end);
        }
        Ending::TornRows(bytes) if may_tear => {
            let (segment, size) = last_segment(&folder);
            rows_cut = (segment, size.saturating_sub(bytes));
            cut(&files::segment(&folder, segment), rows_cut.1);
        }
        Ending::Litter => {
            let segment = last_segment(&folder).0;
            let others = [files::TIMELINE, "manifest.draft", "journal.draft"].map(|name| folder.join(name));
            let rows = [
                files::segment(&folder, segment),
                files::segment(&folder, segment + 1),
                files::kept(&folder, 999),
            ];
            for path in rows.into_iter().chain(others).chain([journal]) {
                let mut file = fs::File::options().append(true).create(true).open(path).unwrap();
                file.write_all(br#"{"settle":{"at_"#).unwrap();
            }
        }
        _ => {}
    }
    for (lane, change, journal_bytes, rows_end) in changes {
        let is_outcome = !matches!(change, Change::Admit(_) | Change::Reopen(_));
        if journal_bytes <= journal_end && !(is_outcome && rows_end > rows_cut) {
            before.apply(lane, &change);
        }
    }
    before
}

/// A checkpoint or a trim is synced, so nothing before it can tear. A history has either those, or tears.
fn check(lives: &[Life], max_bytes: Option<u64>) {
    let folder = TempDir::new().unwrap();
    let store = Store::at(folder.path());
    let limits = if max_bytes.is_some() { Limits { journal_bytes: 256, ..STEPWISE } } else { STEPWISE };
    let mut model = Model::default();
    for (resumes, life) in lives.iter().enumerate() {
        let writer = match store.open("last") {
            Ok(run) => RunWriter::resume(&run, life.unknown, None, limits).unwrap(),
            Err(_) => {
                store.create_folders().unwrap();
                let manifest =
                    Manifest::new("1".into(), Timestamp::now(), NewRun { max_bytes, ..NewRun::default() });
                RunWriter::create(&store.runs(), manifest, limits).unwrap()
            }
        };
        model = live(writer, life, model, max_bytes.is_none());
        let run = store.open("last").unwrap();
        assert_eq!(run.summary().resumes, resumes as u32);
        model.assert_is(&run);
    }
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn any_history_leaves_one_row_for_each_delivery_and_owes_the_right_ones(lives in lives()) {
        check(&lives, None);
    }
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn any_history_within_a_size_limit_loses_only_successes(lives in lives()) {
        check(&lives, Some(96 << 10));
    }
}
