use proptest::prelude::*;
use serde_json::json;
use spillway_policies::{Count, StopOnMatch, Timeout};
use spillway_sdk::testing::{self, Sample};

use crate::publisher::Publisher;
use crate::{MS, seeded};

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn count_is_exact_over_any_offers_and_shards(
        count in prop_oneof![0..6u64, 0..300u64],
        shards in 1..9u32,
        offers in prop::collection::vec((0..40u32, 0..40u32), 0..20),
    ) {
        let sent = (0..shards).flat_map(|shard| {
            let mut publisher = Publisher::<Count>::shard(&json!({"Count": count}), shard, shards);
            for &(want, most) in offers.iter().chain(&[(1000, 1000)]) {
                if publisher.stop.is_none() {
                    publisher.offer(want, most);
                }
            }
            assert!(!publisher.stop.unwrap().failure);
            (u64::from(shard)..).step_by(shards as usize).take(publisher.now.admitted as usize)
        });
        let mut indexes: Vec<_> = sent.collect();
        indexes.sort_unstable();
        prop_assert_eq!(indexes, Vec::from_iter(0..count));
    }
}

#[test]
fn a_count_beyond_32_bits_does_not_stop_early() {
    let mut publisher = Publisher::<Count>::new(json!({"Count": (1u64 << 32) + 1}));
    assert_eq!((publisher.offer(10, 10).allow, publisher.stop), (10, None));
}

#[test]
fn nothing_starts_at_or_after_a_timeout() {
    let mut publisher = Publisher::<Timeout>::new(json!({"TimeoutMs": 50}));
    publisher.now.elapsed_ns = 50 * MS - 1;
    let ruling = publisher.offer(7, 7);
    assert_eq!((ruling.allow, ruling.ask_again_ns, ruling.then_stop), (7, Some(50 * MS), None));
    publisher.now.elapsed_ns += 1;
    assert_eq!(publisher.offer(7, 7).allow, 0);
    assert!(!publisher.stop.unwrap().failure);
}

#[test]
fn a_match_needs_every_condition() {
    let body = r#"{"status":"paid","lines":[{"qty":2.0}],"note":null,"id":9007199254740993}"#;
    for (settings, matches) in [
        (json!({"Contains": "paid"}), true),
        (json!({"Field": "status", "Equals": "paid", "Contains": "new"}), false),
        (json!({"Field": "lines.0.qty", "Equals": 2}), true),
        (json!({"Field": "lines.0.qty", "Equals": "2.0"}), false),
        (json!({"Field": "lines.1"}), false),
        (json!({"Field": "note"}), false),
        (json!({"Field": "id", "Equals": 9007199254740992u64}), false),
        (json!({"Field": "id", "Equals": 9007199254740993u64}), true),
    ] {
        let Publisher { mut policy, now, .. } = Publisher::<StopOnMatch>::new(settings.clone());
        let ruling = testing::decide_on(&mut policy, &now, &[Sample::bytes([0xff]), body.into()], &[]);
        assert_eq!(
            (ruling.allow, ruling.then_stop.is_some()),
            (2 - u32::from(matches), matches),
            "{settings}"
        );
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_match_stops_at_its_operation_however_items_are_offered(
        at in 0..30u64,
        chunk in 1..4usize,
        inclusive in any::<bool>(),
        offers in prop::collection::vec((0..9usize, 0..5u32), 0..20),
    ) {
        let items: Vec<_> = (0..200).map(|number| Sample::from(if number >= at { "1" } else { "0" })).collect();
        let Publisher { mut policy, mut now, .. } =
            Publisher::<StopOnMatch>::new(json!({"Contains": "1", "Inclusive": inclusive, "Fail": true}));
        let stop = offers.into_iter().chain([(31, 99)]).find_map(|(want, most)| {
            let ends: Vec<_> = (1..=want).filter(|_| chunk > 1).map(|end| (end * chunk) as u32).collect();
            let ruling = testing::decide_on(&mut policy, &now, &items[now.admitted as usize * chunk..][..want * chunk], &ends);
            now.admitted += u64::from(ruling.allow.min(most));
            ruling.then_stop.filter(|_| ruling.allow <= most)
        });
        prop_assert!(stop.unwrap().failure);
        prop_assert_eq!(now.admitted, at / chunk as u64 + u64::from(inclusive));
    }
}
