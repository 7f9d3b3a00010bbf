//! One summary from the shards' own.

use std::collections::BTreeMap;

use spillway_core::summary::{Figure, Gate, Histogram, PublisherSummary, RunSummary, Status};

use super::timeline::{Grid, Name};
use crate::causes;

/// The standard policies' figures that add up.
const SUMS: [(&str, &str); 5] = [
    ("ErrorBudget", "samples"),
    ("ErrorBudget", "errors"),
    ("MinRate", "samples"),
    ("MinRate", "per_second"),
    ("LatencyCeiling", "samples"),
];
const MAX_LISTED_RANGES: usize = 20;

/// `shards` are in order, and `missing` are the indexes that none of them has.
pub(super) fn sum(
    run: &str,
    shards: &[(u32, RunSummary)],
    missing: &[u32],
    grids: &BTreeMap<Name, Grid>,
) -> RunSummary {
    // A crashed shard lacks the publishers that had not started, so the longest list gives the order.
    let mut lists: Vec<_> = shards.iter().map(|(_, shard)| &shard.publishers).collect();
    lists.sort_by_key(|list| std::cmp::Reverse(list.len()));
    let names = distinct(lists.into_iter().flatten().map(|it| (it.session.clone(), it.name.clone())));
    let publishers = names.iter().map(|name| {
        let own = |(index, shard): &(u32, RunSummary)| {
            let found = shard.publishers.iter().find(|it| (&it.session, &it.name) == (&name.0, &name.1));
            let blank = || PublisherSummary::new(&name.0, &name.1, Status::Crashed, "");
            (*index, found.cloned().unwrap_or_else(blank))
        };
        publisher(&shards.iter().map(own).collect::<Vec<_>>(), missing, grids.get(name))
    });

    let mut faults = Vec::from_iter(absence(missing));
    for status in [Status::Failed, Status::Crashed, Status::Interrupted] {
        let ended: Vec<_> =
            shards.iter().filter(|(_, shard)| shard.status == status).map(|(index, _)| *index).collect();
        let verb = match (status, ended.len()) {
            (Status::Interrupted, 1) => "was interrupted",
            (Status::Interrupted, _) => "were interrupted",
            _ => status.name(),
        };
        faults.extend((!ended.is_empty()).then(|| format!("{} {verb}", list(&ended))));
    }
    faults.extend(first_of(shards.iter().map(|(index, shard)| (*index, shard.error.as_deref()))));
    RunSummary {
        resumes: shards.iter().map(|(_, shard)| shard.resumes).sum(),
        error: (!faults.is_empty()).then(|| faults.join("; ")),
        skipped: distinct(shards.iter().flat_map(|(_, shard)| shard.skipped.iter().cloned())),
        publishers: publishers.collect(),
        ..RunSummary::new(run, worst(shards.iter().map(|(_, shard)| shard.status), missing), shards[0].1.seed)
    }
}

fn publisher(shards: &[(u32, PublisherSummary)], missing: &[u32], grid: Option<&Grid>) -> PublisherSummary {
    let all = || shards.iter().map(|(_, shard)| shard);
    let total = |count: fn(&PublisherSummary) -> u64| all().map(count).fold(0, u64::saturating_add);
    let status = worst(all().map(|it| it.status), missing);
    // The shard that ended worst says why.
    let telling = all().find(|it| it.status == status && !it.stop_reason.is_empty()).unwrap_or(&shards[0].1);
    let (seconds, asked_per_second) = pace(shards, grid);
    let per_second = |count: u64| if seconds > 0.0 { count as f64 / seconds } else { 0.0 };
    let latencies = Histogram::of(all().map(|it| &*it.latency_histogram));
    let mut targets = Vec::new();
    for target in all().flat_map(|it| &it.targets) {
        add_to(
            &mut targets,
            target,
            |a, b| a.name == b.name,
            |a, b| a.outcomes = [a.outcomes, b.outcomes].into_iter().sum(),
        );
    }
    PublisherSummary {
        session: telling.session.clone(),
        name: telling.name.clone(),
        status,
        outcomes: all().map(|it| it.outcomes).sum(),
        admitted: total(|it| it.admitted),
        missed: total(|it| it.missed),
        retries: total(|it| it.retries),
        dead_letters: total(|it| it.dead_letters),
        bytes: total(|it| it.bytes),
        in_flight_window: total(|it| it.in_flight_window),
        resent: total(|it| it.resent),
        excused: total(|it| it.excused),
        stop_reason: telling.stop_reason.clone(),
        stopped_by: telling.stopped_by.clone(),
        error: first_of(shards.iter().map(|(index, it)| (*index, it.error.as_deref()))),
        seconds,
        asked_per_second,
        items_per_second: per_second(total(|it| it.outcomes.successes())),
        bytes_per_second: per_second(total(|it| it.bytes)),
        latency_ms: latencies.latency(),
        latency_histogram: latencies.buckets(),
        figures: figures(shards),
        gates: gates(shards, missing),
        errors: causes::rank(all().flat_map(|it| &it.errors)),
        targets,
    }
}

fn worst(statuses: impl Iterator<Item = Status>, missing: &[u32]) -> Status {
    let seen = distinct(statuses);
    let bad = [Status::Failed, Status::Crashed, Status::Interrupted]
        .into_iter()
        .find(|status| seen.contains(status));
    match (bad, &seen[..]) {
        _ if !missing.is_empty() => Status::Failed,
        (Some(status), _) | (None, &[status]) => status,
        // Some shards skipped it.
        (None, _) => Status::Failed,
    }
}

/// The seconds in which any shard was running, and the mean rate that was asked for in them.
fn pace(shards: &[(u32, PublisherSummary)], grid: Option<&Grid>) -> (f64, Option<f64>) {
    let longest = shards.iter().map(|(_, it)| it.seconds).fold(0.0, f64::max);
    let span = grid.map_or(0, Grid::span);
    let beyond_longest =
        span.saturating_sub(grid.and_then(|grid| grid.spans.values().max().copied()).unwrap_or(0));
    let asked = shards.iter().enumerate().filter_map(|(position, (_, it))| {
        let own = grid.and_then(|grid| grid.spans.get(&position));
        Some(it.asked_per_second? * own.map_or(1.0, |&own| own as f64 / span as f64))
    });
    (longest + beyond_longest as f64 / 1e9, asked.reduce(|a, b| a + b))
}

/// A publisher may have one policy twice, so each key comes with how often it has come before.
fn turns<K: PartialEq + Copy>(keys: impl Iterator<Item = K>) -> impl Iterator<Item = (K, usize)> {
    let mut seen = Vec::new();
    keys.map(move |key| {
        seen.push(key);
        (key, seen.iter().filter(|&&earlier| earlier == key).count() - 1)
    })
}

fn gates(shards: &[(u32, PublisherSummary)], missing: &[u32]) -> Vec<Gate> {
    fn turn<'a>(shard: &'a PublisherSummary, policy: &'a str, turn: usize) -> Option<&'a Gate> {
        shard.gates.iter().filter(|gate| gate.policy == policy).nth(turn)
    }
    let own = shards.iter().flat_map(|(_, shard)| turns(shard.gates.iter().map(|gate| &*gate.policy)));
    let merge = |(policy, nth): (&str, usize)| {
        let verdicts = || shards.iter().map(|(index, shard)| (*index, turn(shard, policy, nth)));
        let mut silent: Vec<_> =
            verdicts().filter(|(_, gate)| gate.is_none()).map(|(index, _)| index).collect();
        silent.extend(missing);
        silent.sort_unstable();
        let failure =
            first_of(verdicts().map(|(index, gate)| (index, gate.and_then(|gate| gate.failure.as_deref()))));
        let silence = (!silent.is_empty()).then(|| format!("there is no verdict from {}", list(&silent)));
        Gate { policy: policy.to_owned(), failure: failure.or(silence) }
    };
    distinct(own).into_iter().map(merge).collect()
}

/// Nothing tells how a plugin's figures combine, so each shard's stands by itself.
fn figures(shards: &[(u32, PublisherSummary)]) -> Vec<Figure> {
    let (mut sums, mut apart): (Vec<(_, f64, f64)>, _) = (Vec::new(), Vec::new());
    for (index, shard) in shards {
        let mut samples = 0.0;
        for (figure, key) in
            shard.figures.iter().zip(turns(shard.figures.iter().map(|it| (&*it.policy, &*it.name))))
        {
            // A gate reports its samples first.
            let weight = match key.0 {
                ("LatencyCeiling", "share_within") => samples + shard.missed as f64,
                name if SUMS.contains(&name) => 0.0,
                _ => {
                    apart
                        .push(Figure { name: format!("{} in shard {index}", figure.name), ..figure.clone() });
                    continue;
                }
            };
            samples = figure.value;
            let entry = (key, figure.value * weight.max(1.0), weight);
            add_to(&mut sums, &entry, |a, b| a.0 == b.0, |a, b| (a.1, a.2) = (a.1 + b.1, a.2 + b.2));
        }
    }
    let figure = |(((policy, name), _), sum, weight): (((&str, &str), usize), f64, f64)| Figure {
        policy: policy.to_owned(),
        name: name.to_owned(),
        value: sum / weight.max(1.0),
    };
    sums.into_iter().map(figure).chain(apart).collect()
}

/// The first shard's message, and which others have one.
fn first_of<'a>(messages: impl Iterator<Item = (u32, Option<&'a str>)>) -> Option<String> {
    let (indexes, messages): (Vec<u32>, Vec<&str>) =
        messages.filter_map(|(index, text)| Some((index, text?))).unzip();
    let (first, others) = indexes.split_first()?;
    let others = if others.is_empty() { String::new() } else { format!(" (see also {})", list(others)) };
    Some(format!("shard {first}: {}{others}", messages[0]))
}

fn absence(missing: &[u32]) -> Option<String> {
    let verb = if missing.len() == 1 { "is" } else { "are" };
    (!missing.is_empty()).then(|| format!("{} {verb} missing", list(missing)))
}

/// `shard 1`, or `shards 1, 4 to 7`.
fn list(indexes: &[u32]) -> String {
    let ranges = indexes.chunk_by(|a, b| a + 1 == *b).map(|range| match range {
        [first, _, .., last] => format!("{first} to {last}"),
        _ => range.iter().map(u32::to_string).collect::<Vec<_>>().join(", "),
    });
    let mut ranges: Vec<_> = ranges.collect();
    if ranges.len() > MAX_LISTED_RANGES {
        ranges.truncate(MAX_LISTED_RANGES);
        ranges.push(format!("and more, {} in all", indexes.len()));
    }
    format!("{} {}", if indexes.len() == 1 { "shard" } else { "shards" }, ranges.join(", "))
}

pub(super) fn add_to<T: Clone>(
    sums: &mut Vec<T>,
    entry: &T,
    is_same: impl Fn(&T, &T) -> bool,
    add: impl Fn(&mut T, &T),
) {
    match sums.iter_mut().find(|sum| is_same(sum, entry)) {
        Some(sum) => add(sum, entry),
        None => sums.push(entry.clone()),
    }
}

/// In the order that they first come.
fn distinct<T: PartialEq + Clone>(entries: impl Iterator<Item = T>) -> Vec<T> {
    let mut seen = Vec::new();
    entries.for_each(|entry| add_to(&mut seen, &entry, T::eq, |_, _| {}));
    seen
}
