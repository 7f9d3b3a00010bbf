//! Which runs are shards of one and the same run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::Value;
use spillway_core::stage::Shard;
use spillway_core::{Error, Result};

use crate::{Run, Store, files};

/// The members of a plan that say where things are, which may differ from one machine to the next.
const PLACES: [&str; 5] = ["Sender", "Destination", "DeadLetter", "Detail", "Plugins"];

impl Store {
    /// The runs that `name` stands for: a run of this store, the folder of a run, or the [`Self::newest_shards`]
    /// of another store.
    pub fn find_shards(&self, name: &Path) -> Result<Vec<Run>> {
        let other = Self::at(name);
        if name.join(files::MANIFEST).exists() {
            Ok(vec![Run::open(name.to_owned())?])
        } else if other.runs().is_dir() {
            other.newest_shards()
        } else if name.exists() || name.components().count() > 1 {
            Err(Error::new(format_args!("{} is neither a store nor the folder of a run", name.display())))
        } else {
            Ok(vec![self.open(&name.to_string_lossy())?])
        }
    }

    /// The newest shard, and those of the same plan that were started with it.
    ///
    /// A plan may have been run many times with one seed. Each time begins where a shard comes for the second time.
    pub fn newest_shards(&self) -> Result<Vec<Run>> {
        let mut runs = self.list()?;
        runs.retain(|run| run.shard() != Shard::WHOLE);
        let key = |run: &Run| (run.seed(), run.shard().count, run.digest().map(str::to_owned));
        let Some(newest) = runs.last().map(key) else {
            return Err(Error::new(format_args!("no run in {} is a shard", self.path().display())));
        };
        let mut together = BTreeMap::new();
        for run in runs.into_iter().filter(|run| key(run) == newest) {
            if together.contains_key(&run.shard().index) {
                together.clear();
            }
            together.insert(run.shard().index, run);
        }
        Ok(together.into_values().collect())
    }
}

/// Puts `shards` in order, and gives the indexes that are missing among them.
pub(super) fn check(shards: &mut [Run]) -> Result<Vec<u32>> {
    shards.sort_by_key(|run| run.shard().index);
    let Some(first) = shards.first() else { return Err(Error::new("there is nothing to merge")) };
    for run in &*shards {
        let refuse = |why| Err(Error::new(format_args!("run {} {why}", run.id())));
        match run.shard() {
            _ if run.is_merged() => return refuse("was merged already; name its shards"),
            Shard::WHOLE => return refuse("is not a shard"),
            Shard { index, count } if Shard::new(index, count).is_err() => {
                return refuse("has a damaged manifest");
            }
            _ if run.is_live() => return refuse("is still running"),
            _ => {}
        }
    }
    let plan = without_places(first);
    for run in &shards[1..] {
        let (counts, seeds) = ([first, run].map(|run| run.shard().count), [first, run].map(Run::seed));
        let difference = if counts[0] != counts[1] {
            format!("they are of {} and of {} shards", counts[0], counts[1])
        } else if seeds[0] != seeds[1] {
            format!("their seeds are {} and {}", seeds[0], seeds[1])
        } else if without_places(run) != plan
            || publishers(first).zip(publishers(run)).is_some_and(|(a, b)| a != b)
        {
            "their publishers differ".to_owned()
        } else if run.components() != first.components() {
            "their plugins differ".to_owned()
        } else {
            continue;
        };
        return Err(Error::new(format_args!(
            "runs {} and {} do not belong together: {difference}",
            first.id(),
            run.id()
        )));
    }
    if let Some([a, b]) = shards.array_windows().find(|[a, b]| a.shard() == b.shard()) {
        return Err(Error::new(format_args!(
            "shard {} comes twice, as runs {} and {}",
            a.shard(),
            a.id(),
            b.id()
        )));
    }
    let present: BTreeSet<_> = shards.iter().map(|run| run.shard().index).collect();
    Ok((0..first.shard().count).filter(|index| !present.contains(index)).collect())
}

/// Only a run that has ended lists them all.
fn publishers(run: &Run) -> Option<Vec<(&str, &str)>> {
    let summary = &run.manifest.end.as_ref()?.summary;
    Some(summary.publishers.iter().map(|it| (&*it.session, &*it.name)).collect())
}

fn without_places(run: &Run) -> Value {
    fn strip(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(strip),
            Value::Object(members) => {
                members.retain(|key, _| !PLACES.contains(&key.as_str()));
                members.values_mut().for_each(strip);
            }
            _ => {}
        }
    }
    let mut plan = serde_json::from_str(run.plan().as_str()).unwrap_or_default();
    strip(&mut plan);
    plan
}
