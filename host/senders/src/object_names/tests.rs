use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use futures_util::FutureExt;
use parking_lot::Mutex;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use spillway_core::sender::{Answer, Connection, Fate, Request, Start};
use spillway_core::stage::Shard;
use spillway_core::{BodyKind, ItemId};

use super::*;

#[derive(Debug, Clone, Copy)]
enum Mishap {
    None,
    Busy,
    RequestLost,
    ReplyLost,
    Unsure,
}

#[derive(Default)]
struct Memory {
    objects: BTreeMap<String, Vec<u8>>,
    /// What befalls the next puts.
    mishaps: VecDeque<Mishap>,
    questions: usize,
    is_write_only: bool,
}

type Shelf = Arc<Mutex<Memory>>;

impl Store for Shelf {
    async fn put(&self, name: &str, object: &Object, replace: bool) -> Result<(), Trouble> {
        let mut memory = self.lock();
        let mishap = memory.mishaps.pop_front().unwrap_or(Mishap::None);
        let is_free = replace || !memory.objects.contains_key(name);
        if is_free && !matches!(mishap, Mishap::Busy | Mishap::RequestLost) {
            memory.objects.insert(name.into(), object.as_ref().into());
        }
        match mishap {
            Mishap::None => is_free.then_some(()).ok_or(Trouble::Taken),
            Mishap::Busy => Err(Trouble::Busy("busy".into())),
            Mishap::RequestLost | Mishap::ReplyLost => Err(Trouble::Cut("cut".into())),
            Mishap::Unsure => Err(Trouble::Unsure("oops".into())),
        }
    }

    async fn exists(&self, name: &str) -> Result<bool, Trouble> {
        self.lock().questions += 1;
        Ok(self.lock().objects.contains_key(name))
    }

    async fn read(&self, name: &str, mut take: impl FnMut(&[u8]) -> bool + Send) -> Result<(), Trouble> {
        let memory = self.lock();
        if memory.is_write_only {
            return Err(Trouble::Denied("no".into()));
        }
        take(&memory.objects[name]);
        Ok(())
    }

    async fn close(&self) {}
}

fn shelf(numbers: impl IntoIterator<Item = u64>) -> Shelf {
    let objects = numbers.into_iter().map(|number| (format!("p{number}"), b"old".to_vec())).collect();
    Arc::new(Mutex::new(Memory { objects, ..Memory::default() }))
}

fn connect(shelf: &Shelf, naming: Naming, overwrite: Option<bool>) -> Box<dyn Connection> {
    begin(shelf, naming, overwrite, Start::default())
}

fn begin(shelf: &Shelf, naming: Naming, overwrite: Option<bool>, start: Start) -> Box<dyn Connection> {
    let check = |name: &str| check_key(name, 100);
    let names =
        Names::new(Rules { prefix: "p".into(), prefixes_keys: true, naming, overwrite, check }).unwrap();
    names.begin(start);
    names.count_connection().unwrap();
    Uploads::open(shelf.clone(), names.into()).now_or_never().unwrap().unwrap()
}

/// Sends item `index`, whose body is its index, and gives its fate and receipt.
fn send(connection: &mut dyn Connection, index: u64, key: Option<&str>) -> (Fate, Option<String>) {
    send_as(connection, index, key, &index.to_string(), false)
}

fn send_as(
    connection: &mut dyn Connection,
    index: u64,
    key: Option<&str>,
    body: &str,
    is_repeat: bool,
) -> (Fate, Option<String>) {
    let batch = Batch::new(BodyKind::Bytes, Column::repeat(body.as_bytes(), 1))
        .with_field(STORAGE_KEY, [key].into_iter().collect());
    let ids = vec![ItemId { index, ..ItemId::default() }].into();
    let answer =
        connection.send(Request { batch, ids, chunk_ends: Vec::new(), route: 0, is_repeat }).now_or_never();
    let Some(Answer::Later(report)) = answer else { panic!("an upload is answered later") };
    let report = report.now_or_never().unwrap();
    let receipt = report.receipts.as_ref().unwrap().get(0).map(|name| String::from_utf8_lossy(name).into());
    (report.runs()[0].1.clone(), receipt)
}

#[test]
fn the_series_advances_only_when_used() {
    let mut connection = connect(&shelf([]), Naming::default(), None);
    let keys = [None, Some("k"), Some(""), Some("/.."), None];
    let names: Vec<_> =
        keys.into_iter().zip(0..).map(|(key, at)| send(&mut *connection, at, key).1).collect();
    let names: Vec<_> = names.iter().map(Option::as_deref).collect();
    assert_eq!(names, [Some("p0"), Some("pk"), Some("p1"), None, Some("p2")]);
}

#[test]
fn the_end_of_a_long_series_is_found_in_few_questions() {
    for count in [0, 1, 2, 3, 1023, 1024, 5000] {
        let shelf = shelf(0..count);
        assert_eq!(
            send(&mut *connect(&shelf, Naming::default(), None), 0, None).1,
            Some(format!("p{count}"))
        );
        assert!(shelf.lock().questions <= 26);
    }
}

#[test]
fn overwrite_decides_what_is_replaced() {
    for (overwrite, by_key, by_number) in
        [(None, true, false), (Some(true), true, true), (Some(false), false, false)]
    {
        for (key, replaces) in [(Some("0"), by_key), (None, by_number)] {
            let shelf = shelf([0]);
            send(&mut *connect(&shelf, Naming::default(), overwrite), 7, key);
            assert_eq!(shelf.lock().objects["p0"] == b"7", replaces, "{overwrite:?}, {key:?}");
        }
    }
}

#[test]
fn a_key_in_use_is_a_duplicate_unless_a_repeat_finds_its_own_bytes_there() {
    let shelf = shelf([0]);
    let mut connection = connect(&shelf, Naming::default(), Some(false));
    let mut fate = |body, is_repeat| send_as(&mut *connection, 0, Some("0"), body, is_repeat).0;
    assert!(matches!(fate("old", false), Fate::Duplicate(_)));
    assert!(matches!(fate("new", true), Fate::Duplicate(_)));
    assert_eq!(fate("old", true), Fate::Confirmed);
    shelf.lock().is_write_only = true;
    assert!(matches!(fate("old", true), Fate::Duplicate(_)));
}

#[test]
fn without_notes_a_resume_still_replaces_none_of_its_own_objects() {
    let start = Start { is_resumed: true, earlier_sends: 5, ..Start::default() };
    let mut connection = begin(&shelf(0..4), Naming::default(), Some(true), start);
    assert_eq!(send(&mut *connection, 4, None).1.unwrap(), "p5");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn resending_stores_each_item_once_and_replaces_nothing(
        old in prop::collection::btree_set(0..30u64, 0..25),
        naming in prop::sample::select(vec![Naming::GrowingNumericalSeries, Naming::RandomGuid]),
        keyed in prop::collection::vec(any::<bool>(), 12),
        mishaps in prop::collection::vec(
            prop::sample::select(
                vec![Mishap::None, Mishap::Busy, Mishap::RequestLost, Mishap::ReplyLost, Mishap::Unsure],
            ),
            0..40,
        ),
    ) {
        let shelf = shelf(old);
        let mut expected = shelf.lock().objects.clone();
        shelf.lock().mishaps = mishaps.into();
        let mut connection = connect(&shelf, naming, Some(false));
        let mut waiting: VecDeque<u64> = (0..12).collect();
        while let Some(index) = waiting.pop_front() {
            let key = keyed[index as usize].then(|| format!("key{index}"));
            match send(&mut *connection, index, key.as_deref()) {
                (Fate::Confirmed, name) => prop_assert!(expected.insert(name.unwrap(), index.to_string().into()).is_none()),
                (Fate::Busy(..) | Fate::NoAnswer(_), _) => waiting.push_back(index),
                (fate, _) => prop_assert!(false, "item {index} is {fate:?}"),
            }
        }
        prop_assert_eq!(&shelf.lock().objects, &expected);
    }

    /// Each life of a shard sends what it owes and a few more. Some of those are lost on the way, or their answers are.
    #[test]
    fn shards_that_crash_and_resume_store_what_one_process_would(
        count in 1..4u32,
        overwrite in any::<Option<bool>>(),
        mishaps in prop::collection::vec(
            prop::sample::select(vec![Mishap::None, Mishap::RequestLost, Mishap::ReplyLost]),
            0..30,
        ),
    ) {
        const ITEMS: u64 = 20;
        let (shelf, folder) = (shelf([]), tempfile::tempdir().unwrap());
        for index in (0..count).rev() {
            shelf.lock().mishaps = mishaps.iter().copied().collect();
            let mut unsent = (index.into()..ITEMS).step_by(count as usize).peekable();
            let (mut owed, mut earlier_sends) = (Vec::new(), 0);
            while unsent.peek().is_some() || !owed.is_empty() {
                let notes = Some(folder.path().join(index.to_string()));
                let start = Start { shard: Shard { index, count }, is_resumed: earlier_sends > 0, earlier_sends, notes };
                let mut connection = begin(&shelf, Naming::default(), overwrite, start);
                let repeats = std::mem::take(&mut owed).into_iter().map(|item| (item, true));
                for (item, is_repeat) in repeats.chain(unsent.by_ref().take(3).map(|item| (item, false))) {
                    earlier_sends += 1;
                    // A clock field makes a repeat differ.
                    let body = format!("{item} {is_repeat}");
                    if send_as(&mut *connection, item, None, &body, is_repeat).0 != Fate::Confirmed {
                        owed.push(item);
                    }
                }
            }
        }
        let objects = &shelf.lock().objects;
        prop_assert_eq!(objects.len() as u64, ITEMS);
        for item in 0..ITEMS {
            let (name, body) = (format!("p{item}"), format!("{item} "));
            prop_assert!(objects[&name].starts_with(body.as_bytes()));
        }
    }
}
