//! One publisher, from making its parts to its summary.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{join_all, try_join_all};
use parking_lot::Mutex;
use spillway_core::record::Route;
use spillway_core::resume::Past;
use spillway_core::stage::{DataSource, Extent, Repeats, Source};
use spillway_core::summary::{PublisherSummary, Status, TargetSummary};
use spillway_core::{Error, Result};
use tokio::sync::mpsc;

use crate::account::Account;
use crate::admission::{Admission, End, Next, Timing};
use crate::chain::Chain;
use crate::clock::MILLISECOND;
use crate::courier::{self, Courier, Lines, Packer, Rules};
use crate::feed::{Feed, Line};
use crate::network::{Queue, Router};
use crate::parts::Parts;
use crate::plan::{Handling, Outlet};
use crate::run::Context;
use crate::tally::Tally;
use crate::{Publisher, Session, Target, joined, resume};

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

/// What a look at a publisher's sources told.
struct Sources {
    fingerprints: Vec<Option<String>>,
    /// They wait for no pipe or server, and must share threads with other publishers.
    take_seats: bool,
}

struct Publishing<'a> {
    context: &'a Context,
    session: &'a Arc<Session>,
    publisher: &'a Publisher,
    past: Option<Past>,
    tally: Arc<Tally>,
}

/// It gets ready at once, and admits nothing before `start_ns`.
pub(crate) async fn publish(
    context: &Context,
    session: &Arc<Session>,
    publisher: &Publisher,
    start_ns: u64,
) -> PublisherSummary {
    let past = context.recorder.past(&session.name, &publisher.name);
    if let Some(done) = past.as_ref().filter(|past| past.summary.status == Status::Succeeded && !past.owes) {
        return done.summary.clone();
    }
    let tally = Arc::new(Tally::new(&session.name, &publisher.name));
    past.iter().for_each(|past| tally.totals().inherit(past));
    context.control.watch(&tally);
    let publishing = Publishing { context, session, publisher, past, tally: tally.clone() };
    let end = publishing.run(start_ns).await.unwrap_or_else(|(reason, error)| {
        tally.fail(reason, error);
        End::Stopped { mid_pass: false }
    });
    end.reason().iter().for_each(|reason| tally.stop(reason));
    let summary = tally.summary(end == End::Interrupted);
    context.recorder.conclude(&summary);
    if end == (End::Stopped { mid_pass: true }) && !tally.has_failed() {
        context.control.sleep(publisher.sleep).await;
    }
    context.control.unwatch(&tally);
    summary
}

impl Publishing<'_> {
    async fn run(&self, start_ns: u64) -> Result<End, NoStart> {
        let (Context { control, clock, stage_seats, policy_seats, .. }, publisher) =
            (self.context, self.publisher);
        let (Parts { chain, mut line, network, targets }, Sources { fingerprints, take_seats }) =
            self.make_parts().await?;
        let tolerant = chain.any(|traits| traits.tolerates_failures);
        if chain.any(|traits| traits.needs_latencies) {
            self.tally.totals().latencies.keep_samples();
        }
        let account = |name: &str, destination, handling: &Handling| {
            let route = Route {
                destination,
                fingerprints: fingerprints.clone(),
                ..self.session.route(publisher, name, handling)
            };
            self.account(route, handling, tolerant)
        };
        let stream_account = match &publisher.outlet {
            Outlet::Sender(_) => None,
            Outlet::Stream(name) => Some(account(name, format!("stream {name}"), &publisher.handling)?),
        };
        let open =
            |target: &Target| account(&target.name, target.sender.profile().destination, &target.handling);
        let accounts = targets.iter().map(|(target, _)| open(target)).collect::<Result<Vec<_>, _>>()?;
        let lines = tokio::select! {
            biased;
            () = control.interrupted() => return Ok(End::Interrupted),
            lines = try_join_all(targets.iter().map(|(target, _)| self.connect(target))) => lines?,
        };
        // A source that repeats can have several readers.
        line.allow_spreading(fingerprints.iter().map(Option::is_some).collect());
        if self.past.is_some() {
            self.reopen(stream_account.as_ref(), &accounts, &mut line).map_err(no_record)?;
        }
        control.sleep(Duration::from_nanos(start_ns.saturating_sub(clock.now()))).await;

        let (mut queues, mut couriers) = (Vec::new(), Vec::new());
        for (((target, packing), lines), account) in targets.into_iter().zip(lines).zip(&accounts) {
            let (courier, parcels) = mpsc::unbounded_channel();
            queues.push(Queue { account, courier });
            let packer = Packer::new(packing, stage_seats.clone());
            couriers.push(Courier::new(account, control, *clock, &target, packer, lines).run(parcels));
        }
        let share = &self.context.budget.share();
        let (account, next, routing) = match network.zip(stream_account.as_ref()) {
            None => (&accounts[0], Next::Courier(queues.remove(0)), None),
            Some((network, account)) => {
                let (post, admitted) = mpsc::unbounded_channel();
                let router = Router {
                    network: Arc::new(network),
                    account,
                    queues,
                    share,
                    seats: stage_seats,
                    clock: *clock,
                };
                (account, Next::Router(post), Some(router.run(admitted)))
            }
        };
        let (chain, feed, timing) = (
            Arc::new(Mutex::new(chain)),
            Feed::new(line, publisher, take_seats.then(|| stage_seats.clone())),
            Timing::default(),
        );
        let admission = Admission {
            publisher,
            account,
            chain: chain.clone(),
            feed,
            next,
            share,
            seats: policy_seats,
            clock: *clock,
            control,
            timing,
        };
        let work =
            async { tokio::join!(join_all(couriers), join_all(routing), admission.run(self.past.as_ref())) };
        let (_, _, end) = tokio::select! {
            biased;
            ends = work => ends,
            never = self.plot() => match never {},
        };
        self.cut_timeline();
        accounts.iter().for_each(Account::write_off_backlog);

        if stream_account.is_some() {
            self.tally.totals().targets = accounts.into_iter().map(summarize).collect();
        }
        let (publisher, tally, now) = (publisher.clone(), self.tally.clone(), clock.now());
        joined(
            tokio::task::spawn_blocking(move || close(&publisher, &tally, &mut chain.lock(), end, now)).await,
        );
        Ok(end)
    }

    /// Takes up the record where it stood, and moves the line there.
    fn reopen(&self, stream: Option<&Account>, targets: &[Account], line: &mut Line) -> Result<()> {
        let own = stream.map(Account::reopen).transpose()?;
        let routes = targets.iter().map(Account::reopen).collect::<Result<Vec<_>>>()?;
        let last_rejected = own.as_ref().or(routes.first()).and_then(|route| route.last_rejected);
        line.resume(resume::first_item(self.session, self.publisher, &routes), last_rejected);
        let mut totals = self.tally.totals();
        totals.excused = totals.outcomes.unknown;
        if totals.outcomes.failed > 0 {
            totals.first_failure = Some("an item failed before the resume".to_owned());
        }
        Ok(())
    }

    async fn plot(&self) -> Infallible {
        let clock = self.context.clock;
        loop {
            let next_cut = self.tally.totals().timeline.next_cut();
            clock.sleep_until(next_cut.unwrap_or(clock.now() + 50 * MILLISECOND)).await;
            // A change of rate may have ended the stretch meanwhile.
            if self.tally.totals().timeline.next_cut().is_some_and(|cut| cut <= clock.now()) {
                self.cut_timeline();
            }
        }
    }

    fn cut_timeline(&self) {
        let mut totals = self.tally.totals();
        self.tally.cut_timeline(&mut totals, self.context.clock.now());
        let stretches = totals.timeline.take_closed();
        drop(totals);
        stretches.into_iter().for_each(|stretch| self.context.recorder.plot(stretch));
    }

    async fn make_parts(&self) -> Result<(Parts, Sources), NoStart> {
        let Context { run, commons, is_crowded, start_seats, .. } = self.context;
        let (run, commons, is_crowded) = (run.clone(), commons.clone(), *is_crowded);
        let (session, publisher) = (self.session.clone(), self.publisher.clone());
        let make = move || {
            let parts = Parts::new(&run, &session, &publisher, &commons, true)?;
            let take_seats = is_crowded && Extent::sum(&publisher.sources) != Extent::Unseen;
            Ok((
                parts,
                Sources { fingerprints: publisher.sources.iter().map(fingerprint).collect(), take_seats },
            ))
        };
        start_seats.run(make).await.map_err(|error| ("a stage did not start", error))
    }

    async fn connect(&self, target: &Target) -> Result<Lines, NoStart> {
        let lines = Lines::open(target.sender.clone(), Rules::new(target), self.context.clock).await;
        lines.map_err(|error| ("no connection", cannot_connect(target, error)))
    }

    fn account(&self, route: Route, handling: &Handling, tolerant: bool) -> Result<Account, NoStart> {
        let (lane, backlog, changed) = Default::default();
        Ok(Account {
            run: self.context.run.clone(),
            ledger: self.context.recorder.ledger(&route).map_err(no_record)?,
            route,
            tally: self.tally.clone(),
            dead_letters: handling.dead_letters.clone(),
            tolerant,
            lane,
            backlog,
            changed,
        })
    }
}

fn no_record(error: Error) -> NoStart {
    ("the record cannot be written", error)
}

/// A source that cannot give one says why when it is read.
fn fingerprint(source: &DataSource) -> Option<String> {
    match source.source().repeats() {
        Ok(Repeats::While(fingerprint)) => Some(fingerprint),
        Ok(Repeats::IfPipedAgain | Repeats::Unchecked(_) | Repeats::Never(_)) | Err(_) => None,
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
    end.reason().iter().for_each(|reason| tally.stop(reason));
    let commits = end == End::Exhausted && is_safe;
    if commits && let Err(error) = sources().try_for_each(Source::commit) {
        tally.fail("a source did not commit", error);
    }
    let owed = tally.totals().owed;
    if owed > 0 && end != End::Interrupted {
        tally.fail("the items did not repeat", format!("{owed} deliveries were not made again"));
    }
    let (figures, gates) = chain.finish(&last);
    if let Some(error) = gates.iter().find_map(|gate| gate.failure.as_ref()) {
        tally.fail("a policy failed the run", error);
    }
    tally.totals().figures = figures;
    tally.totals().gates = gates;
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
