//! The types that cross the boundary.

use wasmtime::component::{ComponentType, Lower};

#[allow(unsafe_code)] // Generated code skips type checks that it has already made.
mod generated {
    wasmtime::component::bindgen!({
        path: "../../wit",
        inline: "
            package spillway:host;
            world every-role {
                include spillway:plugin/generator-plugin@1.0.0;
                include spillway:plugin/filter-plugin@1.0.0;
                include spillway:plugin/serializer-plugin@1.0.0;
                include spillway:plugin/policy-plugin@1.0.0;
            }
        ",
    });
}

pub use generated::exports::spillway::plugin::{filter, policy, serializer};
pub use generated::spillway::plugin::types::{Batch, BodyKind, Column, Generated, Rejection, Setup, Traits};
pub use generated::spillway::plugin::{inputs, log};

/// A [`Column`] that is copied into the guest straight from the host's buffer.
#[derive(ComponentType, Lower)]
#[component(record)]
pub struct ColumnRef<'a> {
    data: &'a [u8],
    ends: Vec<u32>,
    present: Option<&'a [bool]>,
}

/// A borrowed [`Batch`].
#[derive(ComponentType, Lower)]
#[component(record)]
pub struct BatchRef<'a> {
    kind: BodyKind,
    bodies: ColumnRef<'a>,
    metadata: Vec<(&'a str, ColumnRef<'a>)>,
}

/// A borrowed [`policy::Offer`].
#[derive(ComponentType, Lower)]
#[component(record)]
pub struct OfferRef<'a> {
    items: BatchRef<'a>,
    #[component(name = "chunk-ends")]
    chunk_ends: &'a [u32],
}

impl<'a> From<&'a spillway_core::Column> for ColumnRef<'a> {
    fn from(column: &'a spillway_core::Column) -> Self {
        Self { data: column.data(), ends: column.ends().collect(), present: column.present() }
    }
}

impl<'a> From<&'a spillway_core::Batch> for BatchRef<'a> {
    fn from(batch: &'a spillway_core::Batch) -> Self {
        let metadata = batch.metadata().iter().map(|(name, values)| (&**name, values.into())).collect();
        Self { kind: batch.kind().into(), bodies: batch.bodies().into(), metadata }
    }
}

impl<'a> From<&'a spillway_core::policy::Offer> for OfferRef<'a> {
    fn from(offer: &'a spillway_core::policy::Offer) -> Self {
        Self { items: (&offer.items).into(), chunk_ends: &offer.chunk_ends }
    }
}

impl From<ColumnRef<'_>> for Column {
    fn from(column: ColumnRef<'_>) -> Self {
        Self { data: column.data.to_vec(), ends: column.ends, present: column.present.map(<[bool]>::to_vec) }
    }
}

impl From<BatchRef<'_>> for Batch {
    fn from(batch: BatchRef<'_>) -> Self {
        let metadata =
            batch.metadata.into_iter().map(|(name, values)| (name.into(), values.into())).collect();
        Self { kind: batch.kind, bodies: batch.bodies.into(), metadata }
    }
}

impl From<spillway_core::BodyKind> for BodyKind {
    fn from(kind: spillway_core::BodyKind) -> Self {
        match kind {
            spillway_core::BodyKind::Bytes => Self::Bytes,
            spillway_core::BodyKind::Json => Self::Json,
        }
    }
}

impl From<BodyKind> for spillway_core::BodyKind {
    fn from(kind: BodyKind) -> Self {
        match kind {
            BodyKind::Bytes => Self::Bytes,
            BodyKind::Json => Self::Json,
        }
    }
}

impl From<Traits> for spillway_core::stage::Traits {
    fn from(traits: Traits) -> Self {
        Self {
            stateless: traits.contains(Traits::STATELESS),
            seekable: traits.contains(Traits::SEEKABLE),
            shardable: traits.contains(Traits::SHARDABLE),
            needs_items: traits.contains(Traits::NEEDS_ITEMS),
            needs_latencies: traits.contains(Traits::NEEDS_LATENCIES),
            tolerates_failures: traits.contains(Traits::TOLERATES_FAILURES),
            keeps_all: false,
        }
    }
}
