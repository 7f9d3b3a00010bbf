//! A data source's `Serialize` or `Deserialize`.

use std::collections::BTreeMap;
use std::path::Path;

use bytes::Bytes;
use spillway_core::fields::STORAGE_KEY;
use spillway_core::stage::{
    DataSource, Extent, Factory, Page, Reader, Rejection, Repeats, Serialized, Serializer, Setup, Source,
    Traits, Want,
};
use spillway_core::{BodyKind, Result, text};

/// Another source's items, with their metadata and other bodies.
pub struct Converted {
    inner: DataSource,
    converter: Factory<dyn Serializer>,
    definition: Repeats,
    kind: BodyKind,
}

impl Converted {
    /// Its bodies are the bytes that `serializer` makes. `definition` stands for the files it was made from.
    pub fn serialized(inner: DataSource, serializer: Factory<dyn Serializer>, definition: Repeats) -> Self {
        Self { inner, converter: serializer, definition, kind: BodyKind::Bytes }
    }

    /// Its bodies are the JSON that `format` reads from the bytes.
    pub fn deserialized(inner: DataSource, format: super::Format) -> Self {
        Self { inner, converter: format.deserializer, definition: format.definition, kind: BodyKind::Json }
    }
}

impl Source for Converted {
    fn open(&self, setup: &Setup) -> Result<Box<dyn Reader>> {
        let converter = self.converter.create(setup)?;
        Ok(Box::new(Converting { inner: self.inner.source().open(setup)?, converter, kind: self.kind }))
    }

    fn extent(&self) -> Extent {
        self.inner.source().extent()
    }

    fn repeats(&self) -> Result<Repeats> {
        Ok(self.inner.source().repeats()?.and(self.definition.clone()))
    }

    fn commit(&self) -> Result<()> {
        self.inner.source().commit()
    }

    fn abandon(&self) -> Result<()> {
        self.inner.source().abandon()
    }

    fn reads_file(&self, path: &Path) -> bool {
        self.inner.source().reads_file(path)
    }
}

struct Converting {
    inner: Box<dyn Reader>,
    converter: Box<dyn Serializer>,
    kind: BodyKind,
}

impl Reader for Converting {
    fn traits(&self) -> Traits {
        if self.converter.traits().stateless { self.inner.traits() } else { Traits::default() }
    }

    fn read(&mut self, want: Want) -> Result<Page> {
        let Page { batch, rejections: unread, done } = self.inner.read(want)?;
        let Serialized { bodies, rejections } = self.converter.serialize(&batch)?;
        let with_original = |Rejection { position, reason, .. }| {
            let reason = match batch.field(STORAGE_KEY).and_then(|files| files.get(position as usize)) {
                Some(file) => format!("{}: {reason}", text::printable(&String::from_utf8_lossy(file), 1024)),
                None => reason,
            };
            Rejection {
                position,
                reason,
                raw: batch.bodies().get(position as usize).map(Bytes::copy_from_slice),
            }
        };
        // Where both refuse an entry, the source's reason comes last and stands.
        let all = rejections.into_iter().map(with_original).chain(unread);
        let by_position: BTreeMap<_, _> = all.map(|rejection| (rejection.position, rejection)).collect();
        let rejections = by_position.into_values().collect();
        Ok(Page { batch: batch.with_bodies(self.kind, bodies), rejections, done })
    }
}
