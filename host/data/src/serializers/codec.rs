//! Runs a format's item-by-item code over batches.

use spillway_core::stage::{Factory, Rejection, Repeats, Serialized, Serializer, Setup, Traits};
use spillway_core::{Batch, BodyKind, ColumnBuilder, MAX_ITEM_BYTES, Result};

use super::misfit::{Fit, Misfit};
use super::tape::{Tape, Value};

/// Well inside a column's 32-bit offsets.
const MAX_BATCH_BYTES: usize = 2 << 30;

/// Both directions of a format.
#[derive(Clone)]
pub struct Format {
    /// From bodies to the format.
    pub serializer: Factory<dyn Serializer>,
    /// From the format to JSON text on one line.
    pub deserializer: Factory<dyn Serializer>,
    /// Stands for its schema, which may come from files.
    pub definition: Repeats,
    /// Its schema registry.
    pub registry: Option<Service>,
}

/// A server that a format asks as a run starts.
pub type Service = std::sync::Arc<dyn Probe>;

/// Tries a server beforehand.
pub trait Probe: Send + Sync {
    /// Asks what a run would, and changes nothing. It says what it found, without a secret.
    fn probe(&self) -> Result<String>;
}

/// Each method appends one item to `out`.
pub(super) trait Codec: Send + 'static {
    fn encode(&mut self, value: Value, out: &mut Vec<u8>) -> Fit;

    fn encode_bytes(&mut self, _bytes: &[u8], _out: &mut Vec<u8>) -> Fit {
        Err(Misfit::new("the body is bytes, which have no fields; give its data source a `Deserialize`"))
    }

    fn decode(&mut self, bytes: &[u8], out: &mut Vec<u8>) -> Fit;

    /// Whether what it makes of an item depends on no other item.
    fn is_stateless(&self) -> bool {
        true
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Encode,
    Decode,
}

impl Format {
    pub(super) fn of(name: &'static str, codec: impl Codec + Clone + Sync) -> Self {
        Self::made_by(name, move |_, _| Ok(codec.clone()))
    }

    pub(super) fn made_by<C: Codec>(
        name: &'static str,
        make: impl Fn(&Setup, Direction) -> Result<C> + Clone + Send + Sync + 'static,
    ) -> Self {
        let factory = |direction| {
            let make = make.clone();
            Factory::<dyn Serializer>::new(name, move |setup| {
                Ok(Box::new(Stage { name, direction, codec: make(setup, direction)?, tape: Tape::default() }))
            })
        };
        let (serializer, deserializer) = (factory(Direction::Encode), factory(Direction::Decode));
        Self { serializer, deserializer, definition: Repeats::ALWAYS, registry: None }
    }

    #[cfg(any(feature = "avro", feature = "protobuf"))]
    pub(super) fn defined_by(self, schema: impl AsRef<[u8]>) -> Self {
        let mut fingerprint = crate::sources::fingerprint::Fingerprint::new();
        fingerprint.add(schema);
        Self { definition: fingerprint.finish(), ..self }
    }
}

struct Stage<C> {
    name: &'static str,
    direction: Direction,
    codec: C,
    tape: Tape,
}

impl<C: Codec> Serializer for Stage<C> {
    fn traits(&self) -> Traits {
        let stateless = self.codec.is_stateless();
        Traits { stateless, shardable: stateless, ..Traits::default() }
    }

    fn serialize(&mut self, batch: &Batch) -> Result<Serialized> {
        let Self { name, direction, codec, tape } = self;
        Ok(each_body(name, batch, |body, out| match (*direction, batch.kind()) {
            (Direction::Encode, BodyKind::Json) => codec.encode(tape.read(body)?, out),
            (Direction::Encode, BodyKind::Bytes) => codec.encode_bytes(body, out),
            (Direction::Decode, BodyKind::Bytes) => codec.decode(body, out),
            (Direction::Decode, BodyKind::Json) => {
                Err(Misfit::new("`Deserialize` takes bytes, and the body is JSON already"))
            }
        }))
    }
}

/// Converts every body but the tombstones. One that does not fit is rejected alone.
pub(super) fn each_body(
    format: &str,
    batch: &Batch,
    mut convert: impl FnMut(&[u8], &mut Vec<u8>) -> Fit,
) -> Serialized {
    let mut bodies = ColumnBuilder::with_capacity(batch.len(), batch.bodies().data().len() / 2 * 3);
    let mut rejections = Vec::new();
    for (position, body) in batch.bodies().iter().enumerate() {
        let Some(body) = body else {
            bodies.push(None);
            continue;
        };
        let pushed = bodies.push_with(|out| {
            let start = out.len();
            convert(body, out)?;
            match out.len() - start <= MAX_ITEM_BYTES && out.len() <= MAX_BATCH_BYTES {
                true => Ok(()),
                false => Err(Misfit::new(format_args!("the result is over {} MiB", MAX_ITEM_BYTES >> 20))),
            }
        });
        if let Err(misfit) = pushed {
            rejections.push(Rejection::new(position, format_args!("{format}: {misfit}")));
        }
    }
    Serialized { bodies: bodies.finish(), rejections }
}

/// Ends a JSON list or object whose every entry was written with a comma after it.
#[inline]
pub(super) fn close(out: &mut Vec<u8>, bracket: u8) {
    out.pop_if(|last| *last == b',');
    out.push(bracket);
}

/// Starts a member of a JSON object.
#[inline]
pub(super) fn write_key(out: &mut Vec<u8>, name: &str) {
    spillway_core::json::write_string(out, name);
    out.push(b':');
}

/// Whether any byte is special. It looks at all of them, which lets the compiler take many at a time.
#[inline]
pub(super) fn holds(text: &str, is_special: impl Fn(u8) -> bool) -> bool {
    let any = |bytes: &[u8]| bytes.iter().fold(false, |found, &byte| found | is_special(byte));
    // Two pieces of a fixed size, which may overlap, spare a typical value the loop over its last bytes.
    let bytes = text.as_bytes();
    match bytes.len() {
        length @ 8..=16 => any(&bytes[..8]) | any(&bytes[length - 8..][..8]),
        length @ 17..=32 => any(&bytes[..16]) | any(&bytes[length - 16..][..16]),
        length @ 33..=64 => any(&bytes[..32]) | any(&bytes[length - 32..][..32]),
        _ => any(bytes),
    }
}
