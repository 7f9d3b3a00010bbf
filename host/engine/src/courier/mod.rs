//! Gets each admitted item to exactly one outcome, through retries, deadlines and outages.

mod lines;
mod outage;
mod packer;
mod parcel;
mod queue;
mod rules;
mod verdict;

use std::collections::HashMap;
use std::sync::Arc;

use spillway_core::sender::{ConnectError, Profile};
use spillway_core::{Outcome, random};
use tokio::sync::mpsc::UnboundedReceiver;

use self::lines::{Answered, Event};
pub(crate) use self::lines::{Lines, connect};
use self::outage::Outage;
use self::packer::Packed;
pub(crate) use self::packer::{Packer, Packing, serialize};
pub(crate) use self::parcel::Parcel;
use self::queue::{Load, Queue};
pub(crate) use self::rules::Rules;
use self::verdict::Judge;
use crate::account::Account;
use crate::clock::{Clock, MILLISECOND};
use crate::{Control, Target};

/// While answers come this quickly, one more request is admitted than can be sent, to keep the target busy.
/// With a slower target that request would start long after the policies allowed it.
const BRISK_NS: u64 = 20 * MILLISECOND;
/// Bounds the bookkeeping for tiny bodies.
const MAX_REQUEST_ITEMS: usize = 1 << 16;
/// Enough to find a few bad items. With more, a run that is ending would take two requests for each.
const MAX_LAST_HALVINGS: u32 = 64;

pub(crate) struct Courier<'a> {
    account: &'a Account,
    control: &'a Control,
    clock: Clock,
    profile: Profile,
    rules: Rules,
    route: u64,
    packer: Packer,
    queue: Queue,
    lines: Lines,
    flights: HashMap<u64, Flight>,
    next_ticket: u64,
    items_on_wire: usize,
    /// The mean size of the latest bodies.
    item_bytes: usize,
    is_brisk: bool,
    /// Batches halved since the run began to end.
    last_halvings: u32,
    outage: Option<Outage>,
    has_told_of_outage: bool,
    /// Nothing more is sent, and this is what becomes of the rest.
    abandoned: Option<(Outcome, Arc<str>)>,
}

struct Flight {
    load: Load,
    sent_ns: u64,
    is_probe: bool,
}

impl<'a> Courier<'a> {
    pub fn new(
        account: &'a Account,
        control: &'a Control,
        clock: Clock,
        target: &Target,
        packer: Packer,
        lines: Lines,
    ) -> Self {
        let (profile, rules) = (target.sender.profile(), Rules::new(target));
        let names =
            [&*account.run.id, &account.route.session, &account.route.publisher, &account.route.target];
        Self {
            account,
            control,
            clock,
            route: names.into_iter().fold(0, random::derive),
            queue: Queue::new(profile.clone()),
            profile,
            rules,
            packer,
            lines,
            flights: HashMap::new(),
            next_ticket: 0,
            items_on_wire: 0,
            item_bytes: 1,
            is_brisk: false,
            last_halvings: 0,
            outage: None,
            has_told_of_outage: false,
            abandoned: None,
        }
    }

    /// Delivers until `admitted` is closed and every item has its outcome.
    pub async fn run(mut self, mut admitted: UnboundedReceiver<Parcel>) {
        let (mut is_admitting, mut has_seen_interrupt) = (true, false);
        loop {
            let now = self.clock.now();
            self.dispatch(now).await;
            self.tell_admission();
            if !is_admitting && self.packer.is_empty() && self.queue.is_empty() && self.flights.is_empty() {
                break;
            }
            let was_idle = self.flights.is_empty() && self.lines.any_up() && self.may_send(now);
            let wake_at = self.wake_at(now);
            tokio::select! {
                biased;
                packed = self.packer.next() => self.accept(packed).await,
                event = self.lines.next() => match event {
                    Event::Opened => {}
                    Event::Answered(answered) => self.conclude(answered).await,
                    Event::NotConnected(error) => self.note_refusal(error),
                },
                parcel = admitted.recv(), if is_admitting => match parcel {
                    Some(parcel) => self.packer.push(parcel),
                    None => is_admitting = false,
                },
                () = self.control.interrupted(), if !has_seen_interrupt => {
                    has_seen_interrupt = true;
                    self.queue.end_waits();
                }
                () = self.clock.sleep_until(wake_at) => {}
            }
            if let Some(outage) = self.outage.as_mut().filter(|_| was_idle) {
                outage.give_up_ns = outage.give_up_ns.saturating_add(self.clock.now() - now);
            }
        }
        if let Err(error) = self.lines.close().await
            && self.abandoned.is_none()
        {
            let error =
                error.within(format_args!("cannot close the connection to {}", self.profile.destination));
            self.account.tally.fail("the connection did not close", error);
        }
    }

    async fn accept(&mut self, packed: Packed) {
        if let Some(error) = packed.broken {
            self.account.tally.fail("the serializer broke", error);
        }
        for (piece, rejection) in packed.pieces {
            let packed_bytes = if rejection.is_some() { 0 } else { piece.bytes() };
            if piece.history.resent_after.is_none() {
                self.account.tally.totals().resize(piece.items.batch.bodies().data().len(), packed_bytes);
            }
            match rejection {
                Some(reason) => {
                    self.account
                        .settle(piece.settle(Outcome::Failed, Some(reason.into()), self.clock.now()))
                        .await;
                }
                None => {
                    self.item_bytes = packed_bytes.div_ceil(piece.len()).max(1);
                    self.queue.push(piece);
                }
            }
        }
    }

    async fn dispatch(&mut self, now: u64) {
        if self.account.tally.totals().is_record_broken {
            self.abandon(Outcome::Failed, "not sent, because the record cannot be written".into());
        }
        if self.outage.as_ref().is_some_and(|outage| outage.was_tried && now >= outage.give_up_ns)
            && !self.lines.any_up()
        {
            self.give_up();
        }
        if let Some((outcome, reason)) = self.abandoned.clone() {
            while let Some(parcel) = self.queue.pop() {
                let mut ending = parcel.settle(outcome, Some(reason.clone()), now);
                ending.settled.resumable = ending.settled.outcome.is_failure();
                self.account.settle(ending).await;
            }
        }
        if self.queue.is_empty() {
            return;
        }
        for line in self.lines.open_lines() {
            if self.queue.is_empty() || !self.may_send(now) {
                break;
            }
            let is_probe = self.outage.is_some();
            let max_items = if is_probe { 1 } else { self.profile.max_items.clamp(1, MAX_REQUEST_ITEMS) };
            let Some(load) = self.queue.take(line, max_items, now) else { continue };
            let is_retry = |parcel: &&Parcel| parcel.history.retries_spent > 0;
            let resent = load.parcels.iter().filter(is_retry).map(Parcel::len);
            self.account.tally.totals().retries += resent.sum::<usize>() as u64;
            self.lines.send(line, self.next_ticket, parcel::request(&load.parcels, self.route));
            self.items_on_wire += load.items;
            self.flights.insert(self.next_ticket, Flight { load, sent_ns: now, is_probe });
            self.next_ticket += 1;
        }
    }

    fn may_send(&self, now: u64) -> bool {
        self.outage.as_ref().is_none_or(|outage| now >= outage.next_probe_ns && self.flights.is_empty())
    }

    /// Admission may fill the requests that could start now.
    fn tell_admission(&mut self) {
        let request_items = self.profile.max_items.min(self.profile.max_bytes / self.item_bytes);
        let request_items = request_items.clamp(1, MAX_REQUEST_ITEMS);
        let limit = match self.outage {
            Some(_) => usize::from(self.lines.any_up() && self.may_send(self.clock.now())),
            None => {
                let requests = self.lines.free_slots().saturating_add(self.is_brisk.into());
                requests.saturating_mul(request_items).saturating_add(self.items_on_wire)
            }
        };
        self.account.set_limit(limit, self.lines.slots().saturating_mul(request_items));
        let was_in_outage = std::mem::replace(&mut self.has_told_of_outage, self.outage.is_some());
        let mut totals = self.account.tally.totals();
        totals.outages = totals.outages + usize::from(self.outage.is_some()) - usize::from(was_in_outage);
    }

    fn wake_at(&self, now: u64) -> u64 {
        let outage = self.outage.iter().flat_map(|outage| [outage.next_probe_ns, outage.give_up_ns]);
        outage.filter(|&time| time > now).chain(self.queue.next_retry_after(now)).min().unwrap_or(u64::MAX)
    }

    async fn conclude(&mut self, Answered { ticket, report, at_ns }: Answered) {
        let Flight { load, sent_ns, is_probe } =
            self.flights.remove(&ticket).expect("a request has one answer");
        self.queue.release(&load);
        self.items_on_wire -= load.items;
        self.is_brisk = at_ns - sent_ns < BRISK_NS;
        let judge = Judge {
            rules: self.rules,
            ticket,
            sent_ns,
            answered_ns: at_ns,
            grants_retries: !self.control.is_interrupted(),
            halves: self.last_halvings < MAX_LAST_HALVINGS,
        };
        let verdicts = judge.judge(load.parcels, &report);
        self.last_halvings += u32::from(verdicts.has_halved && self.is_ending());
        if verdicts.was_heard {
            self.outage = None;
        }
        let silence = verdicts.silence.filter(|_| !verdicts.was_heard);
        if let Some(reason) = verdicts.unwanted {
            self.account.tally.stop(&reason);
            self.abandon(Outcome::Discarded, reason);
        } else if let Some(cause) = report.connection_lost.or(silence) {
            self.note_trouble(cause, at_ns, is_probe && !verdicts.was_heard);
        }
        verdicts.again.into_iter().for_each(|parcel| self.queue.push(parcel));
        for settled in verdicts.settled {
            self.account.settle(settled).await;
        }
    }

    fn note_trouble(&mut self, cause: Arc<str>, now: u64, was_probe: bool) {
        let is_ending = self.is_ending();
        let outage = self.outage.get_or_insert_with(|| Outage::begin(cause.clone(), now, self.rules.outage));
        outage.cause = cause;
        if was_probe {
            outage.note_failed_probe(now);
            if is_ending || now >= outage.give_up_ns {
                self.give_up();
            }
        }
        self.tell_admission();
    }

    fn note_refusal(&mut self, error: ConnectError) {
        let is_final = matches!(error, ConnectError::Refused(_));
        if is_final || !self.lines.any_up() {
            self.note_trouble(error.to_string().into(), self.clock.now(), false);
            self.outage.iter_mut().for_each(|outage| outage.was_tried = true);
            if is_final || self.is_ending() {
                self.give_up();
            }
        }
    }

    /// A run that is ending anyway does not wait out an outage.
    fn is_ending(&self) -> bool {
        self.control.is_interrupted() || self.account.tally.has_failed()
    }

    fn give_up(&mut self) {
        let Some(outage) = self.outage.as_ref().filter(|_| self.abandoned.is_none()) else { return };
        let error = format!("lost {}: {}", self.profile.destination, outage.cause);
        self.account.tally.fail("the target went away", &error);
        self.abandon(Outcome::Failed, format!("not sent: {error}").into());
    }

    fn abandon(&mut self, outcome: Outcome, reason: Arc<str>) {
        self.abandoned.get_or_insert((outcome, reason));
    }
}
