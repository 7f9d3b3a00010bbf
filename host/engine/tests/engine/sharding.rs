//! Shards together send what one process does.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use spillway_core::stage::Shard;

use crate::parts::{Numbers, Treat, filter};
use crate::target::Target;
use crate::{Record, Trial};

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn each_item_goes_to_the_shard_of_its_index(
        sources in prop::collection::vec((0..200_u64, any::<bool>()), 1..4),
        passes in 1..4_u64,
        count in 1..9_u32,
    ) {
        let rows_of = |shard: Shard| {
            let sieve = filter(true, |item| if item % 9 == 4 { Treat::Reject } else { Treat::Copies(item as usize % 3) });
            let mut publisher = Target::default().publisher("publisher").iterations(passes).filter(sieve);
            for &(count, is_seekable) in &sources {
                publisher = publisher.source(Numbers { count, is_seekable, ..Numbers::default() }.source());
            }
            let ran = Trial { shard, ..Trial::default() }.publisher(publisher.dead_letters(Record::default()));
            Vec::from_iter(ran.record.rows().into_iter().map(|row| (row.id, row.outcome, row.body)))
        };
        let whole = rows_of(Shard::WHOLE);
        for index in 0..count {
            let own = whole.iter().filter(|(id, ..)| id.index % u64::from(count) == u64::from(index));
            prop_assert_eq!(rows_of(Shard { index, count }), Vec::from_iter(own.cloned()));
        }
    }

    #[test]
    fn a_source_that_is_read_on_several_threads_gives_each_item_once_and_in_order(
        count in 0..30_000_u64,
        short_every in 0..4_u64,
        shards in 1..3_u32,
    ) {
        let (target, source) = (Target::default(), Numbers { count, short_every, is_seekable: true, ..Numbers::default() });
        let trial = Trial { shard: Shard { index: 0, count: shards }, ..Trial::default() };
        let ran = trial.publisher(target.publisher("publisher").source(source.source()).iterations(2));
        let own = (0..count).step_by(shards as usize);
        let admitted = Vec::from_iter(ran.record.admitted.lock().iter().map(|id| id.index));
        prop_assert!(admitted.into_iter().eq(own.clone().chain(own)));
        prop_assert!(ran.record.rows().iter().all(|row| row.body == Some(row.id.index.to_string())));
    }
}

#[test]
fn a_looping_shard_with_no_item_of_its_own_ends() {
    let trial = Trial { shard: Shard { index: 5, count: 8 }, ..Trial::default() };
    let ran = trial.publisher(Target::default().of(3).looping());
    assert_eq!((ran.only().admitted, &*ran.only().stop_reason), (0, "no more items"));
}
