//! One publisher, from making its parts to its summary.

use std::sync::Arc;

use futures_util::future::{join_all, try_join_all};
use parking_lot::Mutex;
use spillway_core::record::Route;
use spillway_core::stage::{DataSource, Source};
use spillway_core::summary::{PublisherSummary, TargetSummary};
use spillway_core::{Error, Result};
use tokio::sync::mpsc;

use crate::account::Account;
use crate::admission::{Admission, End, Timing};
use crate::chain::Chain;
use crate::courier::{self, Courier, Lines, Rules};
use crate::feed::Feed;
use crate::network::{Queue, Router};
use crate::parts::Parts;
use crate::plan::{Handling, Outlet};
use crate::run::Context;
use crate::tally::Tally;
use crate::{Publisher, Session, Target, joined};

/// Why nothing was sent: the reason for the summary, and the error.
type NoStart = (&'static str, Error);

/// Connects to the target and leaves again. It sends nothing, and leaves a local file alone.
pub async fn try_connection(target: &Target) -> Result<()> {
    if target.sender.profile().file.is_none() {
        let connection = courier::connect(target.sender(), Rules::new(target)).await;
        connection.map_err(|error| cannot_connect(target, error))?.close().await?;
    }
    Ok(())
}

fn cannot_connect(target: &Target, error: impl std::fmt::Display) -> Error {
    Error::new(format_args!("cannot connect to {}: {error}", target.sender.profile().destination))
}

struct Publishing<'a> {
    context: &'a Context,
    session: &'a Arc<Session>,
    publisher: &'a Publisher,
    tally: Arc<Tally>,
}

pub(crate) async fn publish(
    context: &Context,
    session: &Arc<Session>,
    publisher: &Publisher,
) -> PublisherSummary {
    let tally = Arc::new(Tally::new(&session.name, &publisher.name));
    context.control.watch(&tally);
    let publishing = Publishing { context, session, publisher, tally: tally.clone() };
    let end = publishing.run().await.unwrap_or_else(|(reason, error)| {
        tally.fail(reason, error);
        End::Stopped { mid_pass: false }
    });
    match end {
        End::Interrupted => tally.stop("interrupted"),
        End::Stopped { mid_pass: true } if !tally.has_failed() => {
            context.control.sleep(publisher.sleep).await
        }
        End::Exhausted | End::Stopped { .. } => {}
    }
    context.control.unwatch(&tally);
    tally.summary(end == End::Interrupted)
}

impl Publishing<'_> {
    async fn run(&self) -> Result<End, NoStart> {
        let (Context { control, clock, .. }, publisher) = (self.context, self.publisher);
        let Parts { chain, line, network, targets } = self.make_parts().await?;
        let tolerant = chain.any(|traits| traits.tolerates_failures);
        if chain.any(|traits| traits.needs_latencies) {
            self.tally.totals().latencies.keep_samples();
        }
        let stream_account = match &publisher.outlet {
            Outlet::Sender(_) => None,
            Outlet::Stream(name) => {
                Some(self.account(name, format!("stream {name}"), &publisher.handling, tolerant)?)
            }
        };
        let open = |target: &Target| {
            self.account(&target.name, target.sender.profile().destination, &target.handling, tolerant)
        };
        let accounts = targets.iter().map(|(target, _)| open(target)).collect::<Result<Vec<_>, _>>()?;
        let lines = tokio::select! {
            biased;
            () = control.interrupted() => return Ok(End::Interrupted),
            lines = try_join_all(targets.iter().map(|(target, _)| self.connect(target))) => lines?,
        };

        let (mut queues, mut couriers) = (Vec::new(), Vec::new());
        for (((target, packing), lines), account) in targets.into_iter().zip(lines).zip(&accounts) {
            let (courier, parcels) = mpsc::unbounded_channel();
            queues.push(Queue { account, courier });
            couriers.push(Courier::new(account, control, *clock, &target, packing, lines).run(parcels));
        }
        let share = &self.context.budget.share();
        let (Queue { account, courier }, routing) = match network.zip(stream_account.as_ref()) {
            None => (queues.pop().expect("a sender is one target"), None),
            Some((network, account)) => {
                let (courier, admitted) = mpsc::unbounded_channel();
                let router = Router { network: Arc::new(network), account, queues, share, clock: *clock };
                (Queue { account, courier }, Some(router.run(admitted)))
            }
        };
        let (chain, feed, timing) =
            (Arc::new(Mutex::new(chain)), Feed::new(line, publisher), Timing::default());
        let admission = Admission {
            publisher,
            account,
            chain: chain.clone(),
            feed,
            courier,
            share,
            clock: *clock,
            control,
            timing,
        };
        let (_, _, end) = tokio::join!(join_all(couriers), join_all(routing), admission.run());

        if stream_account.is_some() {
            self.tally.totals().targets = accounts.into_iter().map(summarize).collect();
        }
        let (publisher, tally, now) = (publisher.clone(), self.tally.clone(), clock.now());
        joined(
            tokio::task::spawn_blocking(move || close(&publisher, &tally, &mut chain.lock(), end, now)).await,
        );
        Ok(end)
    }

    async fn make_parts(&self) -> Result<Parts, NoStart> {
        let (run, commons) = (self.context.run.clone(), self.context.commons.clone());
        let (session, publisher) = (self.session.clone(), self.publisher.clone());
        let parts =
            tokio::task::spawn_blocking(move || Parts::new(&run, &session, &publisher, &commons, true));
        joined(parts.await).map_err(|error| ("a stage did not start", error))
    }

    async fn connect(&self, target: &Target) -> Result<Lines, NoStart> {
        let lines = Lines::open(target.sender.clone(), Rules::new(target), self.context.clock).await;
        lines.map_err(|error| ("no connection", cannot_connect(target, error)))
    }

    fn account(
        &self,
        target: &str,
        destination: String,
        handling: &Handling,
        tolerant: bool,
    ) -> Result<Account, NoStart> {
        let route = Route {
            session: self.session.name.clone(),
            publisher: self.publisher.name.clone(),
            target: target.to_owned(),
            destination,
            sources: self.publisher.sources.iter().map(|source| source.name().to_owned()).collect(),
            fingerprints: Vec::new(),
            save_data: self.session.save_data,
            data_filter: handling.data_filter,
        };
        let (lane, changed) = Default::default();
        Ok(Account {
            run: self.context.run.clone(),
            ledger: self
                .context
                .recorder
                .ledger(&route)
                .map_err(|error| ("the record cannot be written", error))?,
            route,
            tally: self.tally.clone(),
            dead_letters: handling.dead_letters.clone(),
            tolerant,
            lane,
            changed,
        })
    }
}

fn summarize(Account { route, lane, .. }: Account) -> TargetSummary {
    TargetSummary { name: route.target, destination: route.destination, outcomes: lane.into_inner().outcomes }
}

/// Takes the policies' verdicts, and commits the sources if nothing of them can have been lost.
fn close(publisher: &Publisher, tally: &Tally, chain: &mut Chain, end: End, now: u64) {
    let sources = || publisher.sources.iter().map(DataSource::source);
    let mut last = tally.progress(now);
    last.latency = tally.totals().latencies.whole().0;
    let (failures, dead_letters) = (last.outcomes.failures(), tally.totals().dead_letters);
    let is_safe = failures == dead_letters && last.outcomes.discarded == 0 && !tally.has_failed();
    match end {
        End::Exhausted => tally.stop("no more items"),
        End::Interrupted => tally.stop("interrupted"),
        End::Stopped { .. } => {}
    }
    let commits = end == End::Exhausted && is_safe;
    if commits && let Err(error) = sources().try_for_each(Source::commit) {
        tally.fail("a source did not commit", error);
    }
    let (figures, failure) = chain.finish(&last);
    tally.totals().figures = figures;
    if let Some(error) = failure {
        tally.fail("a policy failed the run", error);
    }
    let first_failure = tally.totals().first_failure.clone();
    if let Some(first) = first_failure.filter(|_| !chain.any(|traits| traits.tolerates_failures)) {
        let others = if failures > 1 { format!(" (and {} more)", failures - 1) } else { String::new() };
        tally.fail("items failed", first + &others);
    }
    if !commits
        && end != End::Interrupted
        && tally.has_failed()
        && let Err(error) = sources().try_for_each(Source::abandon)
    {
        tracing::warn!("{error}");
    }
}
