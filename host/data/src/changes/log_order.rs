//! Which files of a place are its log, and in what order they are played.

use crate::sources::Entry;

const ENDINGS: [&str; 3] = [".jsonl", ".jsonl.gz", ".jsonl.zst"];

/// Whether it lies directly in the place, and is not hidden.
pub(super) fn is_in_sight(entry: &Entry) -> bool {
    let name = entry.relative().trim_start_matches('/');
    !name.is_empty() && !name.contains('/') && !name.starts_with('.')
}

/// The path without its ending, if that is a log's.
pub(super) fn stem(path: &str) -> Option<&str> {
    ENDINGS.iter().find_map(|ending| path.strip_suffix(ending))
}

/// By name, and by the numbers in the names where those are all that differs and are not padded.
pub(super) fn sort(files: &mut [Entry]) {
    fn name(entry: &Entry) -> &str {
        stem(&entry.path).unwrap_or_default()
    }
    fn words(entry: &Entry) -> impl Iterator<Item = &str> {
        name(entry).split(|c: char| c.is_ascii_digit()).filter(|word| !word.is_empty())
    }
    fn numbers(entry: &Entry) -> impl Iterator<Item = (usize, &str)> {
        let runs = name(entry).split(|c: char| !c.is_ascii_digit()).filter(|run| !run.is_empty());
        runs.map(|run| run.trim_start_matches('0')).map(|digits| (digits.len(), digits))
    }

    files.sort_by(|a, b| a.path.cmp(&b.path));
    // Names of one length may be hexadecimal, whose runs of digits are no numbers.
    let is_unpadded = files.windows(2).any(|pair| name(&pair[0]).len() != name(&pair[1]).len());
    if is_unpadded && files.windows(2).all(|pair| words(&pair[0]).eq(words(&pair[1]))) {
        files.sort_by(|a, b| numbers(a).cmp(numbers(b)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counters_dates_and_hexadecimal_names_keep_their_order() {
        for names in [
            ["2.jsonl", "9.jsonl.gz", "10.jsonl"],
            ["cdc-2027-1-9.jsonl", "cdc-2027-1-10.jsonl", "cdc-2027-2-1.jsonl"],
            ["12a3.jsonl", "1a23.jsonl", "2a00.jsonl.zst"],
            ["09f-orders.jsonl", "0a0-customers.jsonl", "0a1-orders.jsonl"],
        ] {
            let entry = |path: &str| Entry { path: path.into(), relative_start: 0, size: 0, version: None };
            let mut files = [2, 0, 1].map(|position| entry(names[position]));
            sort(&mut files);
            assert_eq!(files.map(|file| file.path), names);
        }
    }
}
