//! For a request whose items go separate ways.

use std::iter::repeat_n;

use spillway_core::sender::{Fate, Report, Request};
use spillway_core::{Column, Result};

use super::Field;

/// The positions of some items of a request, rising.
pub type Positions = Vec<u32>;

/// The items by their value of the field `name`, in the order of first use.
pub fn group_by<'a>(request: &'a Request, name: &'static str) -> Vec<(Result<Option<&'a str>>, Positions)> {
    let (field, mut groups) = (Field::of(&request.batch, name), Vec::<(_, Positions)>::new());
    for position in 0..request.batch.len() {
        let value = field.text(position);
        match groups.iter_mut().find(|(other, _)| *other == value) {
            Some((_, positions)) => positions.push(position as u32),
            None => groups.push((value, vec![position as u32])),
        }
    }
    groups
}

/// A request for the items at `positions`. It has no chunks.
pub fn select(request: &Request, positions: &[u32]) -> Request {
    let (batch, ids) = (request.batch.gather(positions), request.ids.gather(positions));
    Request { batch, ids, chunk_ends: Vec::new(), ..*request }
}

/// One report from the reports on parts, which between them have each position once.
pub fn merge(parts: &[(Positions, Report)]) -> Report {
    let unreported = Fate::NoAnswer("the sender did not report on it".into());
    let mut items = Vec::new();
    for (positions, report) in parts {
        let fates = report.runs().iter().flat_map(|(count, fate)| repeat_n(fate, *count));
        let fates = fates.chain(std::iter::repeat(&unreported));
        items.extend(
            positions.iter().zip(fates).enumerate().map(|(at, (place, fate))| (place, fate, report, at)),
        );
    }
    items.sort_unstable_by_key(|(place, ..)| **place);
    let column = |of: fn(&Report) -> Option<&Column>| {
        let values = items.iter().map(|&(_, _, report, at)| of(report)?.get(at));
        parts.iter().any(|(_, report)| of(report).is_some()).then(|| values.collect())
    };
    let mut merged = Report::default();
    merged.receipts = column(|report| report.receipts.as_ref());
    merged.destinations = column(|report| report.destinations.as_ref());
    merged.connection_lost = parts.iter().find_map(|(_, report)| report.connection_lost.clone());
    items.iter().for_each(|&(_, fate, ..)| merged.push(1, fate.clone()));
    merged
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::toolkit::testing::fates;

    #[test]
    fn each_item_gets_its_fate_and_receipt_back() {
        let mut first = Report::all(1, Fate::Confirmed);
        first.push(1, Fate::Written);
        first.receipts = Some([Some("a"), Some("b")].into_iter().collect());
        let merged =
            merge(&[(vec![0, 2], first), (vec![1], Report::default().lose_connection("cut".into()))]);
        assert!(matches!(fates(&merged)[..], [Fate::Confirmed, Fate::NoAnswer(_), Fate::Written]));
        let receipts = merged.receipts.unwrap();
        assert_eq!(Vec::from_iter(receipts.iter()), [Some(&b"a"[..]), None, Some(b"b")]);
        assert!(merged.destinations.is_none() && merged.connection_lost.is_some());
    }
}
