//! A stand-in for the store that can be cut short and resumed. It is a log of the engine's calls.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use spillway_core::record::{Ledger, Recorder, Route, Settled};
use spillway_core::resume::{Mark, Owed, Past, RoutePast};
use spillway_core::summary::{PublisherSummary, Status};
use spillway_core::{Counts, ItemId, Outcome, Result};

#[derive(Clone)]
enum Call {
    Admit(u64, Vec<ItemId>, Mark),
    Filtered(u64, ItemId),
    Settle(Box<Settled>),
}

/// The calls of one publisher, each with its target's name.
#[derive(Clone, Default)]
pub struct Journal {
    calls: Arc<Mutex<Vec<(String, Call)>>>,
    target: String,
    /// How many calls were made before the last resume.
    earlier: usize,
}

/// What a route's calls add up to.
#[derive(Default)]
struct Sum {
    past: RoutePast,
    /// By number: the item, and its latest outcome with whether that is resumable.
    admitted: BTreeMap<u64, (ItemId, Option<(Outcome, bool)>)>,
    rejected: Vec<ItemId>,
}

impl Journal {
    pub fn len(&self) -> usize {
        self.calls.lock().len()
    }

    /// As a crash after `calls` calls leaves it, with the last `lag` of those kept only if they are admissions.
    pub fn crashed(&self, calls: usize, lag: usize) -> Self {
        let (all, kept) = (self.calls.lock(), calls.max(self.earlier));
        let safe = kept.saturating_sub(lag).max(self.earlier);
        let admissions = all[safe..kept].iter().filter(|(_, call)| matches!(call, Call::Admit(..)));
        let calls: Vec<_> = all[..safe].iter().chain(admissions).cloned().collect();
        Self { earlier: calls.len(), calls: Arc::new(Mutex::new(calls)), target: String::new() }
    }

    pub fn resumed(&self) -> Self {
        self.crashed(self.len(), 0)
    }

    /// Each delivery with its outcome, and the number filtered, by target.
    pub fn outcomes(&self) -> BTreeMap<String, (Vec<(ItemId, Outcome)>, u64)> {
        let describe = |(target, sum): (String, Sum)| {
            let admitted =
                sum.admitted.values().map(|(id, end)| (*id, end.map_or(Outcome::Unknown, |end| end.0)));
            let mut rows: Vec<_> =
                admitted.chain(sum.rejected.iter().map(|id| (*id, Outcome::Failed))).collect();
            rows.sort_by_key(|(id, _)| *id);
            (target, (rows, sum.past.outcomes.filtered))
        };
        self.sums(usize::MAX).into_iter().map(describe).collect()
    }

    fn sums(&self, calls: usize) -> BTreeMap<String, Sum> {
        let mut sums: BTreeMap<String, Sum> = BTreeMap::new();
        for (target, call) in self.calls.lock().iter().take(calls) {
            sums.entry(target.clone()).or_default().add(call);
        }
        sums.values_mut().for_each(Sum::close);
        sums
    }

    fn push(&self, call: Call) {
        self.calls.lock().push((self.target.clone(), call));
    }
}

impl Sum {
    fn add(&mut self, call: &Call) {
        let past = &mut self.past;
        match call {
            Call::Admit(seq, ids, _) => {
                assert_eq!(*seq, past.next_seq);
                self.admitted.extend((*seq..).zip(ids.iter().map(|id| (*id, None))));
                (past.next_seq, past.last_admitted) = (seq + ids.len() as u64, ids.last().copied());
            }
            Call::Filtered(count, last) => {
                past.outcomes.filtered += count;
                past.last_filtered = Some(*last);
            }
            Call::Settle(settled) if settled.first_seq.is_some() => {
                let Settled { first_seq, items, outcome, resumable, .. } = &**settled;
                for (seq, id) in (first_seq.unwrap()..).zip(items.ids.iter()) {
                    let (_, earlier) =
                        self.admitted.insert(seq, (*id, Some((*outcome, *resumable)))).unwrap();
                    assert!(earlier.is_none_or(|(_, resumable)| resumable), "{id:?} settled twice");
                    past.greatest_settled = past.greatest_settled.max(Some(*id));
                }
            }
            Call::Settle(settled) => {
                self.rejected.extend(settled.items.ids.iter());
                past.last_rejected = self.rejected.last().copied();
            }
        }
    }

    fn close(&mut self) {
        self.past.outcomes.failed += self.rejected.len() as u64;
        for (&seq, &(id, end)) in &self.admitted {
            let (outcome, resumable) = end.unwrap_or((Outcome::Unknown, true));
            self.past.outcomes.add(outcome, 1);
            self.past.owed.extend(resumable.then_some(Owed {
                id,
                seq,
                may_be_stored: outcome == Outcome::Unknown,
            }));
        }
    }
}

impl Recorder for Journal {
    fn ledger(&self, route: &Route) -> Result<Arc<dyn Ledger>> {
        Ok(Arc::new(Self { target: route.target.clone(), ..self.clone() }))
    }

    fn past(&self, session: &str, publisher: &str) -> Option<Past> {
        let sums = self.sums(self.earlier);
        let outcomes: Counts = sums.values().map(|sum| sum.past.outcomes).sum();
        let mark = self.calls.lock()[..self.earlier].iter().rev().find_map(|(_, call)| match call {
            Call::Admit(_, _, mark) => Some(*mark),
            _ => None,
        });
        (self.earlier > 0).then(|| Past {
            summary: PublisherSummary {
                outcomes,
                ..PublisherSummary::new(session, publisher, Status::Crashed, "")
            },
            mark,
            owes: sums.values().any(|sum| !sum.past.owed.is_empty()),
            fingerprints: Vec::new(),
        })
    }
}

#[async_trait]
impl Ledger for Journal {
    fn admit(&self, first_seq: u64, ids: &[ItemId], mark: &Mark) -> Result<()> {
        self.push(Call::Admit(first_seq, ids.to_vec(), *mark));
        Ok(())
    }

    fn reopen(&self) -> Result<RoutePast> {
        Ok(self.sums(self.earlier).remove(&self.target).unwrap_or_default().past)
    }

    fn filtered(&self, count: u64, last: ItemId) {
        self.push(Call::Filtered(count, last));
    }

    async fn settle(&self, settled: Settled) -> Result<()> {
        self.push(Call::Settle(settled.into()));
        Ok(())
    }
}
