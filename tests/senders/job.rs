//! One publisher's run, and the audit of its record against the target.

use std::collections::{BTreeMap, HashMap};

use serde_json::value::RawValue;

use crate::support::{Finished, Row, Running, Workdir};
use crate::target::{Item, Target};

/// Publishes given items.
pub struct Job {
    pub workdir: Workdir,
    pub items: Vec<Item>,
    keys: String,
}

impl Job {
    /// `sender` is as [`Target::yaml`] gives it.
    pub fn new(sender: &str, items: Vec<Item>) -> Self {
        let workdir = Workdir::new();
        workdir.write("items.jsonl", items.iter().map(Item::line).collect::<String>());
        Self { workdir, items, keys: String::new() }.with(sender)
    }

    /// Adds unindented keys to the publisher.
    pub fn with(mut self, keys: &str) -> Self {
        self.keys.extend(keys.lines().map(|line| format!("        {line}\n")));
        self
    }

    /// Carries on after an item fails.
    pub fn past_failures(self) -> Self {
        self.with("DeadLetter: {Path: dead}")
    }

    /// Spreads the items over half a second, so that they go in many requests.
    pub fn paced(self) -> Self {
        let rate = self.items.len() * 2;
        self.at(rate)
    }

    /// Sends this many items a second.
    pub fn at(self, rate: usize) -> Self {
        self.with(&format!("Policies: [{{LoadBalance: {{Rate: {rate}}}}}]"))
    }

    pub fn yaml(&self) -> String {
        const HEAD: &str = "\
DataSources:
  - {Name: items, Generator: FromJsonLines, GeneratorConfiguration: {Path: items.jsonl, DeadLetters: Any}}
Sessions:
  - Name: test
    Publishers:
      - Name: publisher
        DataSourceNames: [items]
";
        HEAD.to_owned() + &self.keys
    }

    pub fn start(&self) -> Running {
        self.workdir.start(&self.yaml(), &[])
    }

    #[track_caller]
    pub fn run(&self) -> Finished {
        self.start().wait()
    }

    /// Goes on with the last run, to its end.
    #[track_caller]
    pub fn resume(&self) -> Finished {
        self.workdir.start(&self.yaml(), &["--resume", "last"]).wait()
    }

    #[track_caller]
    pub fn check(&self, arguments: &[&str]) -> Finished {
        self.workdir.check(&self.yaml(), arguments)
    }

    /// The record, in the order of the items.
    #[track_caller]
    pub fn rows(&self) -> Vec<Row> {
        let mut rows = self.workdir.rows();
        rows.sort_by_key(|row| row.index);
        rows
    }

    /// Each item's outcome.
    #[track_caller]
    pub fn outcomes(&self) -> Vec<String> {
        self.rows().into_iter().map(|row| row.outcome).collect()
    }

    /// Checks that the summary, the record and the target agree. No two items may have the same body.
    #[track_caller]
    pub fn audit<T: Target>(&self, target: &T, run: &Finished) -> Audit {
        let audit = self.audit_after_fault(target, run);
        let lost = audit.indexes("written").into_iter().find(|index| !audit.arrived.contains(index));
        assert_eq!(lost, None, "an item is written, but not at the target");
        audit
    }

    /// The same, except that a fault on the way may lose what was only `written`.
    #[track_caller]
    pub fn audit_after_fault<T: Target>(&self, target: &T, run: &Finished) -> Audit {
        let (rows, said) = (self.rows(), &run.stderr);
        assert!(rows.iter().map(|row| row.index).eq(0..rows.len()), "items lack a row, or have two:\n{said}");
        let mut counted = 0;
        for outcome in [T::SUCCESS, "failed", "unknown", "discarded"] {
            let count = rows.iter().filter(|row| row.outcome == outcome).count();
            assert_eq!(
                run.count(outcome),
                count,
                "the summary and the record differ on `{outcome}`:\n{said}"
            );
            counted += count;
        }
        assert_eq!(counted, rows.len(), "a row has an outcome that this target cannot give");
        if run.count("failed") + run.count("unknown") > 0 {
            assert_eq!(run.code, Some(1), "{said}");
        }

        let arrived = self.identify::<T>(target.read_back(run));
        let mut copies = vec![0; self.items.len()];
        arrived.iter().for_each(|&index| copies[index] += 1);
        assert!(
            copies[rows.len()..].iter().all(|&count| count == 0),
            "the target holds an item without a row"
        );
        for ((row, item), copies) in rows.iter().zip(&self.items).zip(copies) {
            let allowed = match &*row.outcome {
                "confirmed" => 1..=1,
                "written" | "unknown" => 0..=1,
                _ => 0..=0,
            };
            let Row { index, outcome, error, .. } = row;
            assert!(
                allowed.contains(&copies),
                "item {index} is {outcome} ({error:?}), and arrived {copies} times"
            );
            assert!(
                !matches!(&**outcome, "failed" | "unknown") || error.is_some(),
                "item {index} has no error"
            );
            if item.is_json && outcome == T::SUCCESS {
                assert!(
                    item.body.as_deref() == Some(row.body_text().as_bytes()),
                    "the record changed item {index}"
                );
            }
        }
        Audit { rows, arrived }
    }

    /// The index of the item that each body is.
    #[track_caller]
    pub fn identify<T: Target>(&self, bodies: Vec<Vec<u8>>) -> Vec<usize> {
        let comparable = |body: &[u8]| if T::KEEPS_BYTES { body.to_vec() } else { canonical(body) };
        let known = self.items.iter().enumerate();
        let known: HashMap<_, _> =
            known.filter_map(|(at, item)| Some((comparable(item.body.as_ref()?), at))).collect();
        let identify = |body: &Vec<u8>| match known.get(&comparable(body)) {
            Some(&index) => index,
            None => panic!("the target holds what was never sent: {:.300}", String::from_utf8_lossy(body)),
        };
        bodies.iter().map(identify).collect()
    }
}

/// A flat JSON object with sorted members, one spelling for each string, no nulls, and numbers as they are.
fn canonical(body: &[u8]) -> Vec<u8> {
    let Ok(members) = serde_json::from_slice::<BTreeMap<String, &RawValue>>(body) else {
        return body.to_vec();
    };
    let values = members.into_iter().filter(|(_, value)| value.get() != "null");
    let values = values
        .map(|(name, value)| (name, serde_json::from_str::<String>(value.get()).map_err(|_| value.get())));
    format!("{:?}", values.collect::<Vec<_>>()).into_bytes()
}

/// A run whose record is true.
pub struct Audit {
    /// In the order of the items.
    pub rows: Vec<Row>,
    /// The indexes of the items at the target, in its order.
    pub arrived: Vec<usize>,
}

impl Audit {
    /// The items with this outcome.
    pub fn indexes(&self, outcome: &str) -> Vec<usize> {
        self.rows.iter().filter(|row| row.outcome == outcome).map(|row| row.index).collect()
    }
}
