use std::ops::Range;
use std::sync::Arc;

use crate::{Column, ColumnBuilder};

/// What the bodies of a batch hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BodyKind {
    /// Anything.
    Bytes,
    /// One valid JSON value each, with no line break in it.
    Json,
}

/// Items packed by column. An absent body is a tombstone.
#[derive(Debug, Clone, PartialEq)]
pub struct Batch {
    kind: BodyKind,
    bodies: Column,
    metadata: Vec<(Arc<str>, Column)>,
}

impl Batch {
    /// A batch with no metadata. The caller vouches for [`BodyKind::Json`].
    pub fn new(kind: BodyKind, bodies: Column) -> Self {
        Self { kind, bodies, metadata: Vec::new() }
    }

    /// A batch of no items.
    pub fn empty() -> Self {
        Self::new(BodyKind::Bytes, ColumnBuilder::default().finish())
    }

    /// The same items and metadata with other bodies.
    pub fn with_bodies(mut self, kind: BodyKind, bodies: Column) -> Self {
        assert_eq!(bodies.len(), self.len(), "one body for each item");
        (self.kind, self.bodies) = (kind, bodies);
        self
    }

    /// Adds or replaces a metadata field. [`crate::fields`] lists the names that senders read.
    pub fn with_field(mut self, name: impl Into<Arc<str>>, values: Column) -> Self {
        assert_eq!(values.len(), self.len(), "one value for each item");
        let name = name.into();
        self.metadata.retain(|(existing, _)| *existing != name);
        self.metadata.push((name, values));
        self
    }

    /// Keeps only the metadata fields whose names pass `keep`.
    pub fn retain_fields(&mut self, keep: impl Fn(&str) -> bool) {
        self.metadata.retain(|(name, _)| keep(name));
    }

    /// What the bodies hold.
    pub fn kind(&self) -> BodyKind {
        self.kind
    }

    /// The bodies.
    pub fn bodies(&self) -> &Column {
        &self.bodies
    }

    /// Every metadata field in use.
    pub fn metadata(&self) -> &[(Arc<str>, Column)] {
        &self.metadata
    }

    /// One metadata field, if it is in use.
    pub fn field(&self, name: &str) -> Option<&Column> {
        self.metadata.iter().find(|(existing, _)| &**existing == name).map(|(_, values)| values)
    }

    /// The number of items.
    pub fn len(&self) -> usize {
        self.bodies.len()
    }

    /// Whether there are no items.
    pub fn is_empty(&self) -> bool {
        self.bodies.is_empty()
    }

    /// The memory that bodies and metadata take.
    pub fn weight(&self) -> usize {
        let weigh = |column: &Column| column.data().len() + column.len() * size_of::<u32>();
        weigh(&self.bodies) + self.metadata.iter().map(|(_, values)| weigh(values)).sum::<usize>()
    }

    /// The items in `range`, without copying.
    pub fn slice(&self, range: Range<usize>) -> Self {
        self.map_columns(|column| column.slice(range.clone()))
    }

    /// The items at `positions`, in that order.
    pub fn gather(&self, positions: &[u32]) -> Self {
        self.map_columns(|column| column.gather(positions))
    }

    /// The metadata of the items at `positions`, on new bodies.
    pub fn gather_onto(&self, positions: &[u32], kind: BodyKind, bodies: Column) -> Self {
        let inherit = |batch: Self, (name, values): &(Arc<str>, Column)| {
            batch.with_field(name.clone(), values.gather(positions))
        };
        self.metadata.iter().fold(Self::new(kind, bodies), inherit)
    }

    /// Joins batches. The result is JSON only if every item is.
    pub fn concat<'a>(batches: impl IntoIterator<Item = &'a Batch>) -> Self {
        let batches: Vec<_> = batches.into_iter().filter(|batch| !batch.is_empty()).collect();
        match batches[..] {
            [] => return Self::empty(),
            [only] => return only.clone(),
            _ => {}
        }
        let len = batches.iter().map(|batch| batch.len()).sum();
        let join = |pick: &dyn Fn(&'a Batch) -> Option<&'a Column>| {
            let bytes =
                batches.iter().filter_map(|batch| pick(batch)).map(|column| column.data().len()).sum();
            let mut joined = ColumnBuilder::with_capacity(len, bytes);
            for batch in &batches {
                match pick(batch) {
                    Some(column) => joined.append(column),
                    None => joined.append(&Column::absent(batch.len())),
                }
            }
            joined.finish()
        };
        let all_json = batches.iter().all(|batch| batch.kind == BodyKind::Json);
        let kind = if all_json { BodyKind::Json } else { BodyKind::Bytes };
        let mut joined = Self::new(kind, join(&|batch| Some(&batch.bodies)));
        for (name, _) in batches.iter().flat_map(|batch| &batch.metadata) {
            if joined.field(name).is_none() {
                joined.metadata.push((name.clone(), join(&|batch| batch.field(name))));
            }
        }
        joined
    }

    fn map_columns(&self, map: impl Fn(&Column) -> Column) -> Self {
        let metadata = self.metadata.iter().map(|(name, values)| (name.clone(), map(values))).collect();
        Self { kind: self.kind, bodies: map(&self.bodies), metadata }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn concat_keeps_each_field_with_its_item() {
        let keyed =
            Batch::new(BodyKind::Json, Column::repeat(b"1", 2)).with_field("k", Column::repeat(b"a", 2));
        let plain = Batch::new(BodyKind::Json, Column::repeat(b"2", 1));
        let joined = Batch::concat([&plain, &keyed, &Batch::empty()]);
        assert_eq!(joined.kind(), BodyKind::Json);
        assert_eq!(joined.bodies().data(), b"211");
        assert_eq!(joined.field("k"), Some(&[None, Some("a"), Some("a")].into_iter().collect()));
    }
}
