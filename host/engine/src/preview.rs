//! A publisher's first items as its targets would get them.

use spillway_core::record::Route;
use spillway_core::stage::RunContext;
use spillway_core::{Batch, ItemId, Items, Result};

use crate::courier::Parcel;
use crate::feed::{Order, Skipped, Then};
use crate::network::{Commons, Sorted};
use crate::parts::Parts;
use crate::{Publisher, Session, Target};

/// Filters that drop everything must not keep a preview of an endless source going.
const MAX_READ: usize = 100_000;
const PAGE_BYTES: usize = 1 << 20;

/// One delivery of a preview.
#[derive(Debug, Clone)]
pub struct Previewed {
    /// Which item it is.
    pub id: ItemId,
    /// The stream's target that it reached, if any.
    pub target: Option<String>,
    /// The item alone, with its serialized body and its metadata, or else why it would fail.
    pub item: Result<Batch, String>,
}

/// What came of the first items that a publisher read.
#[derive(Debug, Clone, Default)]
pub struct Sample {
    /// The items that were read.
    pub read: usize,
    /// They are the whole pass.
    pub is_whole: bool,
    /// Those that left the publisher's filters, which is what policies count.
    pub admitted: usize,
    /// The size of their serialized bodies.
    pub bytes: usize,
    /// What the record would be given for each target.
    pub routes: Vec<(Route, Vec<Items>)>,
}

/// Reads the first pass until it has made at least `count` deliveries, as [`preview`] does.
pub fn sample(run: &RunContext, session: &Session, publisher: &Publisher, count: usize) -> Result<Sample> {
    rehearse(run, session, publisher, count).map(|(_, sample)| sample)
}

/// Up to `count` deliveries of the first pass. It asks no policy and connects to nothing, and it blocks.
pub fn preview(
    run: &RunContext,
    session: &Session,
    publisher: &Publisher,
    count: usize,
) -> Result<Vec<Previewed>> {
    let (mut shown, _) = rehearse(run, session, publisher, count)?;
    shown.retain(|previewed| previewed.id.pass == 0);
    shown.sort_by_key(|previewed| previewed.id);
    shown.truncate(count);
    Ok(shown)
}

fn rehearse(
    run: &RunContext,
    session: &Session,
    publisher: &Publisher,
    count: usize,
) -> Result<(Vec<Previewed>, Sample)> {
    let Parts { line, network, targets, .. } =
        Parts::new(run, session, publisher, &Commons::default(), false)?;
    let name = |exit: usize| network.is_some().then(|| targets[exit].0.name.clone());
    let route = |target: &Target| Route {
        destination: target.sender.profile().destination,
        ..session.route(publisher, &target.name, &target.handling)
    };
    let routes = targets.iter().map(|(target, _)| (route(target), Vec::new())).collect();
    let (mut shown, mut read, mut sample) = (Vec::new(), 0, Sample { routes, ..Sample::default() });
    while shown.len() < count && read < MAX_READ.max(count) {
        let order =
            Order { count: (count - shown.len()).max(read).min(8192), max_bytes: PAGE_BYTES, last_pass: 0 };
        let Some(made) = line.prepare(order) else {
            sample.is_whole = true;
            break;
        };
        read += made.read;
        for mut prepared in made.prepared {
            if let Some(Then::Broken(error)) = prepared.then {
                return Err(error);
            }
            // A short source is read several times in one go.
            let first_pass = prepared.items.ids.partition_point(|id| id.pass == 0);
            sample.is_whole |= prepared.then.is_some() || first_pass < prepared.items.len();
            sample.admitted += first_pass;
            prepared.items = prepared.items.slice(0..first_pass);
            shown.extend(rejections(prepared.skipped, None));
            if prepared.items.is_empty() {
                continue;
            }
            let due = vec![0; prepared.items.len()].into();
            let parcel = Parcel::new(0, prepared.items, due, &[]);
            let sorted = match &network {
                Some(network) => network.sort(0, parcel),
                None => Sorted { parcels: vec![vec![parcel]], ..Sorted::default() },
            };
            for (exits, skipped) in sorted.skipped {
                shown.extend(rejections(skipped, exits.first().copied().and_then(name)));
            }
            for (exit, parcels) in sorted.parcels.into_iter().enumerate() {
                for (piece, rejection) in
                    parcels.into_iter().flat_map(|parcel| targets[exit].1.pack(parcel).pieces)
                {
                    sample.bytes += piece.wire.bodies().data().len();
                    sample.routes[exit].1.push(piece.items.clone());
                    shown.extend(piece.items.ids.iter().enumerate().map(|(at, &id)| Previewed {
                        id,
                        target: name(exit),
                        item: rejection.clone().map_or_else(|| Ok(piece.wire.slice(at..at + 1)), Err),
                    }));
                }
            }
        }
    }
    Ok((shown, Sample { read, ..sample }))
}

fn rejections(skipped: Skipped, target: Option<String>) -> impl Iterator<Item = Previewed> {
    let rejected = skipped.rejected.into_iter();
    rejected.map(move |one| Previewed { id: one.item.ids[0], target: target.clone(), item: Err(one.reason) })
}
