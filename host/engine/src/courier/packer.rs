//! Turns admitted items into what the target gets, and sets aside those it could never take.

use std::collections::VecDeque;
use std::sync::Arc;

use spillway_core::sender::{Profile, Sender};
use spillway_core::stage::{Rejection, Serialized, Serializer};
use spillway_core::{Batch, BodyKind, Column, Error, fields, json};
use tokio::task::JoinSet;

use super::Parcel;
use crate::cores::{self, Seats};
use crate::workers::{Stretch, Workers};
use crate::{Target, joined};

/// What became of a parcel, in its order.
#[derive(Default)]
pub(crate) struct Packed {
    /// Each with the reason, if it was rejected.
    pub pieces: Vec<(Parcel, Option<String>)>,
    /// The serializer cannot go on.
    pub broken: Option<Error>,
}

/// The blocking work.
pub(crate) struct Packing {
    serializer: Option<Workers<dyn Serializer>>,
    sender: Arc<dyn Sender>,
    takes_json: bool,
    max_item_bytes: usize,
}

impl Packing {
    /// Without a `serializer`, parcels go out as they come.
    pub fn new(target: &Target, serializer: Option<Workers<dyn Serializer>>) -> Self {
        let Profile { takes_json, max_item_bytes, .. } = target.sender.profile();
        Self { serializer, sender: target.sender.clone(), takes_json, max_item_bytes }
    }

    pub fn pack(&self, parcel: Parcel) -> Packed {
        let Some(serializer) = &self.serializer else { return self.check(parcel) };
        let Packed { pieces, broken } = serialize(serializer, parcel);
        let check = |(piece, rejection)| match rejection {
            None => self.check(piece).pieces,
            rejected => vec![(piece, rejected)],
        };
        Packed { pieces: pieces.into_iter().flat_map(check).collect(), broken }
    }

    /// Whether [`Self::check`] is all that `batch` needs, and takes no time.
    fn is_trivial(&self, batch: &Batch) -> bool {
        let passes =
            |workers: &Workers<dyn Serializer>| workers.peek(|one| one.passes_through(batch)) == Some(true);
        !self.must_parse(batch) && self.serializer.as_ref().is_none_or(passes)
    }

    fn must_parse(&self, batch: &Batch) -> bool {
        self.takes_json && batch.kind() == BodyKind::Bytes
    }

    fn check(&self, mut parcel: Parcel) -> Packed {
        let (must_parse, limit) = (self.must_parse(&parcel.wire), self.max_item_bytes);
        let refuse = |(position, body): (usize, Option<&[u8]>)| {
            let body = body?;
            let reason = if body.len() > limit {
                format!("its {} bytes are more than the {limit} that the target takes", body.len())
            } else {
                must_parse.then(|| json::validate(body))?.err()?.within("the target takes JSON").to_string()
            };
            Some(Rejection::new(position, reason))
        };
        let rejections = match must_parse || parcel.bytes() > limit {
            true => parcel.wire.bodies().iter().enumerate().filter_map(refuse).collect(),
            false => Vec::new(),
        };
        if must_parse {
            let bodies = on_one_line(parcel.wire.bodies());
            parcel.wire = parcel.wire.with_bodies(BodyKind::Json, bodies);
        }
        if let Some(keys) = self.sender.order_keys(&parcel.wire) {
            parcel.wire = parcel.wire.with_field(fields::ORDER_KEY, keys);
        }
        Packed { pieces: cut(parcel, rejections), broken: None }
    }
}

pub(crate) fn serialize(serializer: &Workers<dyn Serializer>, parcel: Parcel) -> Packed {
    let call = |serializer: &mut (dyn Serializer + 'static), range| {
        let batch = parcel.wire.slice(range);
        match serializer.passes_through(&batch) {
            true => Ok(Serialized { bodies: batch.bodies().clone(), rejections: Vec::new() }),
            false => serializer.serialize(&batch),
        }
    };
    let stretches = match serializer.run(parcel.len(), false, call) {
        Ok(stretches) => stretches,
        Err(error) => return Packed { pieces: vec![(parcel, Some(error.to_string()))], broken: Some(error) },
    };
    let mut pieces = Vec::new();
    for (range, stretch) in stretches {
        let mut piece = parcel.slice(range);
        match stretch {
            Stretch::Guilty(error) => pieces.push((piece, Some(error.to_string()))),
            Stretch::Done(Serialized { bodies, rejections }) => {
                piece.wire = piece.wire.with_bodies(BodyKind::Bytes, bodies);
                pieces.append(&mut cut(piece, rejections));
            }
        }
    }
    Packed { pieces, broken: None }
}

/// In valid JSON a line break can only be white space.
fn on_one_line(bodies: &Column) -> Column {
    let flatten = |byte: &u8| if matches!(byte, b'\n' | b'\r') { b' ' } else { *byte };
    bodies.iter().map(|body| body.map(|body| body.iter().map(flatten).collect::<Vec<_>>())).collect()
}

/// Cuts `parcel` around each rejected item.
fn cut(parcel: Parcel, rejections: Vec<Rejection>) -> Vec<(Parcel, Option<String>)> {
    if rejections.is_empty() {
        return vec![(parcel, None)];
    }
    let (mut pieces, mut start) = (Vec::new(), 0);
    for rejection in rejections {
        let position = rejection.position as usize;
        pieces.extend((start < position).then(|| (parcel.slice(start..position), None)));
        pieces.push((parcel.slice(position..position + 1), Some(rejection.reason)));
        start = position + 1;
    }
    pieces.extend((start < parcel.len()).then(|| (parcel.slice(start..parcel.len()), None)));
    pieces
}

/// Runs the packing off the async workers, and gives the results back in order.
pub(crate) struct Packer {
    packing: Arc<Packing>,
    waiting: VecDeque<Parcel>,
    seats: Arc<Seats>,
    /// Each holds one job.
    jobs: VecDeque<JoinSet<Packed>>,
    max_jobs: usize,
}

impl Packer {
    pub fn new(packing: Packing, seats: Arc<Seats>) -> Self {
        let is_stateless = packing.serializer.as_ref().is_none_or(Workers::is_stateless);
        let max_jobs = if is_stateless { cores::count() } else { 1 };
        Self { packing: Arc::new(packing), waiting: VecDeque::new(), seats, jobs: VecDeque::new(), max_jobs }
    }

    pub fn push(&mut self, parcel: Parcel) {
        self.waiting.push_back(parcel);
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.jobs.is_empty()
    }

    /// The next result. It never comes while the packer is empty, and it is safe to cancel.
    pub async fn next(&mut self) -> Packed {
        while self.jobs.len() < self.max_jobs
            && let Some(parcel) = self.waiting.pop_front()
        {
            if self.jobs.is_empty() && self.packing.is_trivial(&parcel.wire) {
                return self.packing.check(parcel);
            }
            let (packing, mut job) = (self.packing.clone(), JoinSet::new());
            self.seats.spawn(&mut job, move || packing.pack(parcel));
            self.jobs.push_back(job);
        }
        let Some(first) = self.jobs.front_mut() else { return std::future::pending().await };
        let packed = joined(first.join_next().await.expect("it holds a job"));
        self.jobs.pop_front();
        packed
    }
}
