//! Where a resumed publisher picks up, and what its senders are told.

use std::sync::Arc;

use spillway_core::ItemId;
use spillway_core::resume::{Past, RoutePast};
use spillway_core::sender::{Sender, Start};

use crate::run::Context;
use crate::{Distribution, Publisher, Session, Target};

/// The first source item to make again: all that is owed, and all that may be missing from the record, lies
/// at or after it. `routes` are those of the publisher's targets.
pub(crate) fn first_item(session: &Session, publisher: &Publisher, routes: &[RoutePast]) -> ItemId {
    // What was skipped on the way to an item is in the record before that item's outcome.
    let settled = routes.iter().filter_map(|route| route.greatest_settled).max();
    let owed = routes.iter().flat_map(|route| &route.owed).map(|owed| Some(owed.id));
    let earliest = routes.iter().map(|route| route.last_admitted).chain(owed).chain([settled]).min();
    let first = ItemId { part: 0, ..earliest.flatten().unwrap_or_default() };
    let takes_turns = |stream: &&crate::Stream| matches!(stream.distribution, Distribution::RoundRobin);
    if session.streams_of(publisher).iter().any(takes_turns) {
        ItemId::default()
    } else if publisher.chunk.is_some() {
        ItemId { pass: first.pass, ..ItemId::default() }
    } else {
        first
    }
}

/// Tells each sender, once, what all the publishers that share it have done so far.
pub(crate) fn begin_senders(context: &Context, sessions: &[Session]) {
    let mut starts: Vec<(Arc<dyn Sender>, Start)> = Vec::new();
    for session in sessions {
        for publisher in &session.publishers {
            let past =
                context.recorder.past(&session.name, &publisher.name).filter(|past| past.mark.is_some());
            for Target { sender, .. } in session.targets_of(publisher) {
                let known = starts.iter().position(|(known, _)| Arc::ptr_eq(known, &sender));
                let position = known.unwrap_or_else(|| {
                    let notes = context
                        .recorder
                        .folder()
                        .map(|run| run.join(format!("sender-{}.notes", starts.len())));
                    starts.push((sender, Start { shard: context.run.shard, notes, ..Start::default() }));
                    starts.len() - 1
                });
                if let Some(Past { summary, .. }) = &past {
                    let (outcomes, start) = (summary.outcomes, &mut starts[position].1);
                    start.is_resumed = true;
                    start.earlier_sends +=
                        outcomes.successes() + outcomes.failures() + outcomes.discarded + summary.resent;
                }
            }
        }
    }
    starts.into_iter().for_each(|(sender, start)| sender.begin(start));
}
