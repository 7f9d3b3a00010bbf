//! Calls that carry several items and answer for each.

use std::time::Duration;

use spillway_core::sender::{Answer, Fate, Report, Request};
use spillway_core::{ColumnBuilder, Error, Result};
use tokio::task::JoinSet;

use super::{Failure, Kind};
use crate::toolkit::{DeadEnd, TOMBSTONE, refused};

/// The service's receipt for an entry, or why there is none.
pub(crate) type Verdict = Result<String, Failure>;

/// A service's batch call.
pub(crate) trait BatchCall: Send + Sync + 'static {
    type Entry: Send;
    /// The most that the entries of a call may weigh together. The profile bounds their number.
    const MAX_BYTES: usize;

    /// The entry for an item and its weight, or the reason to refuse the item.
    fn encode(&self, request: &Request, position: usize, body: &[u8]) -> Result<(Self::Entry, usize)>;

    /// One verdict for each entry, in order.
    fn call(&self, entries: Vec<Self::Entry>) -> impl Future<Output = Result<Vec<Verdict>, Failure>> + Send;

    /// How long items that were turned away for now should wait, if the service's limits tell.
    fn wait_for(&self, _items: usize, _bytes: usize) -> Option<Duration> {
        None
    }

    fn dead_end(&self) -> &DeadEnd;
}

/// Runs `delivery` on a task of its own, which ends if the answer is dropped.
pub(crate) fn answer_later(delivery: impl Future<Output = Report> + Send + 'static) -> Answer {
    let mut task = JoinSet::new();
    task.spawn(delivery);
    Answer::Later(Box::pin(async move { task.join_next().await.and_then(Result::ok).unwrap_or_default() }))
}

/// Delivers `request` in as few calls as its encoded size allows, one after another.
pub(crate) async fn deliver<C: BatchCall>(service: &C, request: Request) -> Report {
    let mut calls: Vec<Vec<C::Entry>> = Vec::new();
    let mut room = 0;
    let mut refusals = Vec::with_capacity(request.batch.len());
    for (position, body) in request.batch.bodies().iter().enumerate() {
        let body = body.ok_or_else(|| Error::new(TOMBSTONE));
        let encoded = body.and_then(|body| service.encode(&request, position, body));
        refusals.push(encoded.as_ref().err().map(refused));
        let Ok((entry, bytes)) = encoded else { continue };
        match calls.last_mut() {
            Some(call) if bytes <= room => call.push(entry),
            _ => {
                calls.push(vec![entry]);
                room = C::MAX_BYTES;
            }
        }
        room = room.saturating_sub(bytes);
    }

    let mut report = Report::default();
    let mut results = Vec::with_capacity(refusals.len());
    for entries in calls {
        let count = entries.len();
        let answer = match &report.connection_lost {
            Some(reason) => Err(Failure { kind: Kind::NotSent, status: None, reason: reason.clone() }),
            None => service.call(entries).await,
        };
        match answer {
            Ok(verdicts) if verdicts.len() == count => results.extend(
                verdicts.into_iter().map(|verdict| verdict.map_err(|failure| fate(service, failure, 1))),
            ),
            Ok(_) => results.resize(results.len() + count, Err(Fate::NoAnswer(INCOMPLETE.into()))),
            Err(failure) => {
                if matches!(failure.kind, Kind::Cut | Kind::NotSent) {
                    report.connection_lost = Some(failure.reason.clone());
                }
                results.resize(results.len() + count, Err(fate(service, failure, count)));
            }
        }
    }

    let mut results = results.into_iter();
    let mut results: Vec<_> =
        refusals.into_iter().filter_map(|refusal| refusal.map(Err).or_else(|| results.next())).collect();
    set_waits(service, &request, &mut results);
    let mut receipts = ColumnBuilder::default();
    for result in results {
        receipts.push(result.as_ref().ok().map(String::as_bytes));
        report.push(1, result.err().unwrap_or(Fate::Confirmed));
    }
    report.receipts = Some(receipts.finish());
    report
}

fn set_waits(service: &impl BatchCall, request: &Request, results: &mut [Result<String, Fate>]) {
    let (mut waits, mut bytes) = (Vec::new(), 0);
    for (result, body) in results.iter_mut().zip(request.batch.bodies().iter()) {
        if let Err(Fate::Busy(_, wait)) = result {
            waits.push(wait);
            bytes += body.map_or(0, <[u8]>::len);
        }
    }
    if !waits.is_empty() {
        let asked = service.wait_for(waits.len(), bytes);
        waits.into_iter().for_each(|wait| *wait = asked);
    }
}

const INCOMPLETE: &str = "the service's answer does not cover every item";

/// The failure of an entry that the answer leaves out.
pub(crate) fn unanswered() -> Failure {
    Failure { kind: Kind::Unsure, status: None, reason: INCOMPLETE.into() }
}

/// The fate of the `count` items that share `failure`.
pub(crate) fn fate(service: &impl BatchCall, Failure { kind, reason, .. }: Failure, count: usize) -> Fate {
    match kind {
        Kind::Refused if count > 1 => Fate::Suspect(reason),
        Kind::Refused => Fate::Refused(reason),
        Kind::Denied | Kind::Hopeless => Fate::NotSent(service.dead_end().reach(reason)),
        Kind::Busy => Fate::Busy(reason, None),
        Kind::NotSent => Fate::NotSent(reason),
        Kind::Unsure | Kind::Cut => Fate::NoAnswer(reason),
    }
}

#[cfg(test)]
mod tests {
    use parking_lot::Mutex;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use spillway_core::{Batch, BodyKind, ItemId};

    use super::*;
    use crate::toolkit::testing::fates;

    /// Takes entries of an even size, and is busy for the others. The connection breaks on call `cut_at`.
    struct Service {
        cut_at: usize,
        calls: Mutex<Vec<Vec<(usize, usize)>>>,
        dead_end: DeadEnd,
    }

    impl BatchCall for Service {
        type Entry = (usize, usize);
        const MAX_BYTES: usize = 10;

        fn encode(&self, _: &Request, position: usize, body: &[u8]) -> Result<(Self::Entry, usize)> {
            let fits = body.len() <= Self::MAX_BYTES;
            fits.then_some(((position, body.len()), body.len())).ok_or(Error::new("too large"))
        }

        async fn call(&self, entries: Vec<Self::Entry>) -> Result<Vec<Verdict>, Failure> {
            self.calls.lock().push(entries.clone());
            if self.calls.lock().len() == self.cut_at + 1 {
                return Err(Failure { kind: Kind::Cut, status: None, reason: "cut".into() });
            }
            let verdict = |(position, size): Self::Entry| {
                size.is_multiple_of(2).then(|| position.to_string()).ok_or(Failure::answered(429, None, None))
            };
            Ok(entries.into_iter().map(verdict).collect())
        }

        fn dead_end(&self) -> &DeadEnd {
            &self.dead_end
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn each_item_gets_its_own_verdict(
            sizes in prop::collection::vec(prop::option::of(0..13usize), 0..20),
            cut_at in 0..8usize,
        ) {
            let bodies = sizes.iter().map(|size| size.map(|size| vec![0; size])).collect();
            let (batch, ids) = (Batch::new(BodyKind::Bytes, bodies), vec![ItemId::default(); sizes.len()]);
            let request = Request { batch, ids: ids.into(), chunk_ends: Vec::new(), route: 0, is_repeat: false };
            let service = Service { cut_at, calls: Mutex::default(), dead_end: DeadEnd::default() };
            let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
            let report = runtime.block_on(deliver(&service, request));

            let (calls, fates) = (service.calls.lock(), fates(&report));
            prop_assert!(calls.iter().all(|call| call.iter().map(|entry| entry.1).sum::<usize>() <= 10));
            prop_assert_eq!((fates.len(), report.connection_lost.is_some()), (sizes.len(), calls.len() > cut_at));
            for (position, (size, fate)) in sizes.into_iter().zip(fates).enumerate() {
                let call = calls.iter().position(|call| call.iter().any(|entry| entry.0 == position));
                let receipt = report.receipts.as_ref().unwrap().get(position);
                let is_right = match (size, call) {
                    (None | Some(11..), _) => call.is_none() && matches!(fate, Fate::Refused(_)),
                    (_, None) => matches!(fate, Fate::NotSent(_)),
                    (_, Some(call)) if call == cut_at => matches!(fate, Fate::NoAnswer(_)),
                    (Some(size), _) if size % 2 == 1 => matches!(fate, Fate::Busy(..)),
                    _ => fate == Fate::Confirmed && receipt == Some(position.to_string().as_bytes()),
                };
                prop_assert!(is_right, "item {position} is {fate:?}");
            }
        }
    }
}
