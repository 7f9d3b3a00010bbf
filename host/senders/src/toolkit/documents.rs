//! For targets that store each item as a document under an ID.

use spillway_core::sender::Request;
use spillway_core::{Error, Result, random};

use super::TOMBSTONE;

/// The body as a JSON object, for a sender whose profile takes JSON.
#[inline]
pub fn object(body: Option<&[u8]>) -> Result<&[u8]> {
    match body.map(<[u8]>::trim_ascii) {
        None => Err(Error::new(TOMBSTONE)),
        Some(object @ [b'{', ..]) => Ok(object),
        Some(_) => Err(Error::new("the item is not a JSON object")),
    }
}

/// An ID that is unique to the delivery and the same on every attempt.
///
/// Unlike [`Request::delivery_id`] it rises with the item's index, so an index of them is only appended to.
#[inline]
pub fn rising_id(request: &Request, position: usize) -> [u8; 12] {
    let id = request.ids[position];
    let mix = |seed, word| random::draw(random::draw(seed, 0) ^ word, 0);
    let series = [id.pass, id.source.into(), id.part.into()].into_iter().fold(request.route, mix);
    let [_, _, _, _, id @ ..] = ((u128::from(series) << 32) + u128::from(id.index)).to_be_bytes();
    id
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use spillway_core::{Batch, ItemId};

    use super::*;

    #[test]
    fn ids_rise_with_the_index_and_differ_in_every_other_way() {
        let mut all = BTreeSet::new();
        for digits in 0..256u32 {
            let [route, pass, source, part] = [0, 2, 4, 6].map(|shift| digits >> shift & 3);
            let ids = [0, 1, 256, 1 << 40].map(|index| ItemId { pass: pass.into(), source, index, part });
            let (batch, ids) = (Batch::empty(), ids.to_vec().into());
            let request =
                Request { batch, ids, chunk_ends: Vec::new(), route: route.into(), is_repeat: false };
            let series = [0, 1, 2, 3].map(|position| rising_id(&request, position));
            assert!(series.is_sorted());
            all.extend(series);
        }
        assert_eq!(all.len(), 1024);
    }
}
