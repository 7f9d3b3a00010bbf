use proptest::prelude::*;
use serde_json::json;
use spillway_policies::{ByteBudget, ByteRate};
use spillway_sdk::testing::{self, Sample};
use spillway_sdk::{Policy, Ruling, Traits};

use crate::publisher::Publisher;
use crate::{MS, SECOND, seeded};

/// Offers the next items of `sizes`, round and round, to a serializer that multiplies them by `growth`.
fn offer(publisher: &mut Publisher<impl Policy>, sizes: &[usize], growth: usize) -> Ruling {
    let now = &mut publisher.now;
    let next: Vec<_> = sizes.iter().cycle().skip(now.admitted as usize % sizes.len()).take(40).collect();
    let items: Vec<_> = next.iter().map(|&&size| Sample::bytes(vec![0; size])).collect();
    let ruling = testing::decide_on(&mut publisher.policy, now, &items, &[]);
    now.admitted += u64::from(ruling.allow);
    now.bytes += next[..ruling.allow as usize].iter().map(|&&size| (size * growth) as u64).sum::<u64>();
    ruling
}

fn sizes() -> impl Strategy<Value = Vec<usize>> {
    prop::collection::vec(prop_oneof![9 => 1..50usize, 1 => 500..2000usize], 1..30)
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn the_item_that_reaches_a_budget_is_the_last(sizes in sizes(), growth in 1..20usize, budget in 0..100_000u64) {
        let mut publisher = Publisher::<ByteBudget>::new(json!({"Bytes": budget}));
        while offer(&mut publisher, &sizes, growth).then_stop.is_none() {}
        let (mut total, mut count) = (0, 0);
        while total < budget {
            total += (sizes[count % sizes.len()] * growth) as u64;
            count += 1;
        }
        prop_assert_eq!(publisher.now.admitted, count as u64);
    }

    #[test]
    fn a_budget_ends_at_the_same_item_after_a_resume(sizes in sizes(), growth in 1..20usize, rounds in 1..6usize) {
        let publisher = || Publisher::<ByteBudget>::new(json!({"Bytes": 100_000}));
        let mut whole = publisher();
        (0..rounds).for_each(|_| drop(offer(&mut whole, &sizes, growth)));
        let mut again = Publisher { now: whole.now.clone(), ..publisher() };
        while offer(&mut whole, &sizes, growth).then_stop.is_none() {}
        while offer(&mut again, &sizes, growth).then_stop.is_none() {}
        prop_assert_eq!(again.now.admitted, whole.now.admitted);
    }

    #[test]
    fn a_byte_rate_is_never_more_than_an_item_ahead(sizes in sizes(), growth in 1..4usize, rate in 1000..20_000u64) {
        let mut publisher = Publisher::<ByteRate>::shard(&json!({"Bytes": rate * 2}), 1, 2);
        let largest = (sizes.iter().max().unwrap() * growth) as u64;
        while publisher.now.elapsed_ns < SECOND {
            let next = offer(&mut publisher, &sizes, growth).ask_again_ns.unwrap();
            prop_assert!(publisher.now.bytes <= rate * publisher.now.elapsed_ns / SECOND + largest + 1);
            publisher.now.elapsed_ns = next.max(publisher.now.elapsed_ns + MS);
        }
        prop_assert!(publisher.now.bytes as f64 >= rate as f64 * 0.995);
    }
}

#[test]
fn a_byte_rate_makes_up_for_only_a_tenth_of_a_second() {
    let mut publisher = Publisher::<ByteRate>::new(json!({"Bytes": 1000}));
    offer(&mut publisher, &[10], 1);
    publisher.now.elapsed_ns = 1110 * MS;
    let ruling = offer(&mut publisher, &[10], 1);
    assert_eq!((ruling.allow, ruling.schedule.unwrap().missed), (11, 100));
}

#[test]
fn a_byte_rate_goes_on_at_its_pace_after_a_resume() {
    let mut publisher = Publisher::<ByteRate>::new(json!({"Bytes": 1_000_000}));
    let now = &mut publisher.now;
    (now.elapsed_ns, now.admitted, now.bytes, now.missed) =
        (50_000 * SECOND, 1_000_000_000, 40_000_000_000, 7);
    for _ in 0..1000 {
        assert_eq!(offer(&mut publisher, &[20], 2).schedule.unwrap().missed, 7);
        publisher.now.elapsed_ns += MS;
    }
    assert!((publisher.now.bytes - 40_000_000_000).abs_diff(1_000_000) < 2000);
}

#[test]
fn a_budget_cannot_be_divided_among_shards() {
    assert!(!ByteBudget::TRAITS.contains(Traits::SHARDABLE));
}
