use proptest::prelude::*;
use serde_json::json;
use spillway_policies::RecordedPace;
use spillway_policy_settings::Due;
use spillway_sdk::Ruling;
use spillway_sdk::testing::{self, Sample};

use crate::publisher::Publisher;
use crate::{MS, seeded};

/// Offers up to `want` operations of `chunk` items, from those with these due times that have not gone.
fn offer(publisher: &mut Publisher<RecordedPace>, times: &[u64], want: usize, chunk: usize) -> Ruling {
    let item = |at: usize| {
        let due = Due { at_ns: times[at], next_ns: times[(at + 1).min(times.len() - 1)] };
        Sample::from("1").with(Due::FIELD, due.to_bytes())
    };
    let items: Vec<_> =
        (publisher.now.admitted as usize * chunk..times.len()).take(want * chunk).map(item).collect();
    let ends: Vec<_> =
        (1..=items.len() / chunk).filter(|_| chunk > 1).map(|end| (end * chunk) as u32).collect();
    let ruling = testing::decide_on(&mut publisher.policy, &publisher.now, &items, &ends);
    publisher.now.admitted += u64::from(ruling.allow);
    ruling
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn each_operation_goes_exactly_when_it_is_due(
        gaps in prop::collection::vec(prop_oneof![Just(0), 0..5000 * MS], 1..40), want in 1..9usize, chunk in 1..4usize,
    ) {
        let due: Vec<u64> = gaps.iter().scan(0, |time, gap| { *time += gap; Some(*time) }).collect();
        let times: Vec<_> = due.iter().flat_map(|&time| vec![time; chunk]).collect();
        let (mut publisher, mut went) = (Publisher::<RecordedPace>::new(json!({})), Vec::new());
        while went.len() < due.len() {
            let ruling = offer(&mut publisher, &times, want, chunk);
            let schedule = ruling.schedule.unwrap();
            went.extend(vec![publisher.now.elapsed_ns; ruling.allow as usize]);
            let foretold = schedule.first_due_ns as f64 + schedule.step_ns * f64::from(ruling.allow);
            prop_assert!(schedule.missed == 0 && foretold <= ruling.ask_again_ns.unwrap() as f64 + 1.0);
            publisher.now.elapsed_ns = ruling.ask_again_ns.unwrap();
        }
        prop_assert_eq!(went, due);
    }
}

#[test]
fn a_stall_moves_the_rest_back_and_is_not_followed_by_a_flood() {
    let times: Vec<_> = (0..500).map(|number| number * 10 * MS).collect();
    let mut publisher = Publisher::<RecordedPace>::new(json!({}));
    offer(&mut publisher, &times, 300, 1);
    publisher.now.elapsed_ns = 2110 * MS;
    let ruling = offer(&mut publisher, &times, 300, 1);
    assert_eq!(
        (ruling.allow, ruling.ask_again_ns, ruling.schedule.unwrap().missed),
        (11, Some(2120 * MS), 200)
    );
}

#[test]
fn an_item_without_a_time_fails_the_run() {
    let Publisher { mut policy, now, .. } = Publisher::<RecordedPace>::new(json!({}));
    assert!(testing::decide_on(&mut policy, &now, &["1".into()], &[]).then_stop.unwrap().failure);
}
