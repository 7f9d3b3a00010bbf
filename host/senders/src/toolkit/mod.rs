//! What several senders need, and a sender outside this crate may use too.

mod address;
pub mod documents;
#[cfg(feature = "tls")]
mod endpoint;
mod errors;
mod metadata;
pub mod parts;
mod scalar;
#[cfg(test)]
pub(crate) mod testing;
#[cfg(feature = "tls")]
pub mod tls;

pub use address::Address;
#[cfg(feature = "tls")]
pub use endpoint::{Endpoint, Stream, TlsKeys, broken, write_out};
pub use errors::{DeadEnd, one_line, refused, without_secrets};
pub use metadata::{Field, Members, members};
pub use scalar::Scalar;

/// Why a target that cannot express a missing body refuses one.
pub const TOMBSTONE: &str = "the item has no body (it is a tombstone), which this target cannot store";

/// Empties a buffer for its next use, without holding on to the room that one huge item took.
pub fn recycle(buffer: &mut Vec<u8>) {
    const KEPT_BYTES: usize = 4 << 20;
    buffer.clear();
    buffer.shrink_to(KEPT_BYTES);
}

/// The keys that were given, out of those that have no effect: for `Profile::ignored_settings`.
pub fn given(keys: impl IntoIterator<Item = (&'static str, bool)>) -> Vec<&'static str> {
    keys.into_iter().filter_map(|(key, is_given)| is_given.then_some(key)).collect()
}
