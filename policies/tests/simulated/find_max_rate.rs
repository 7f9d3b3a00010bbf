use std::collections::VecDeque;

use proptest::prelude::*;
use serde_json::{Value, json};
use spillway_policies::FindMaxRate;
use spillway_sdk::{Policy, Verdict};

use crate::publisher::Publisher;
use crate::{MS, SECOND, seeded};

/// A target that serves one queue at a fixed rate.
struct Target {
    per_second: f64,
    /// The most deliveries in flight. Beyond that the publisher misses slots.
    window: u64,
    /// It does nothing for half a second from this time.
    hiccup_ns: u64,
}

/// Runs the search to its end, or to `end_ns`.
fn search(settings: Value, target: &Target, end_ns: u64) -> (Publisher<FindMaxRate>, Verdict) {
    const TICK: u64 = 2 * MS;
    let mut publisher = Publisher::<FindMaxRate>::new(settings);
    // Runs of deliveries, as (due, count).
    let mut queue = VecDeque::<(u64, u64)>::new();
    let mut credit = 0.0;
    while publisher.stop.is_none() && publisher.now.elapsed_ns < end_ns {
        let ruling = publisher.offer((target.window - publisher.now.in_flight) as u32, u32::MAX);
        let now = &mut publisher.now;
        queue.extend(
            ruling.schedule.filter(|_| ruling.allow > 0).map(|it| (it.first_due_ns, ruling.allow.into())),
        );
        now.in_flight += u64::from(ruling.allow);
        now.elapsed_ns += TICK;
        now.new_latencies.clear();
        if !(target.hiccup_ns..target.hiccup_ns + 500 * MS).contains(&now.elapsed_ns) {
            credit = f64::min(credit, 1.0) + target.per_second * TICK as f64 / 1e9;
        }
        while let Some((due, count)) = queue.front_mut().filter(|_| credit >= 1.0) {
            let served = (credit as u64).min(*count);
            now.new_latencies.push((now.elapsed_ns - *due, served));
            (credit, *count, now.in_flight) =
                (credit - served as f64, *count - served, now.in_flight - served);
            now.outcomes.confirmed += served;
            queue.pop_front_if(|(_, count)| *count == 0);
        }
    }
    let verdict = publisher.policy.finish(&publisher.now);
    (publisher, verdict)
}

const STEADY: Target = Target { per_second: 1000.0, window: 1 << 20, hiccup_ns: 1 << 60 };

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn it_finds_a_known_capacity_within_a_tenth(
        exponent in 1.7..6.0, max_ms in 50..300u32, is_queue_short in any::<bool>(), hiccup_ns in 0..20 * SECOND,
    ) {
        let per_second = 10f64.powf(exponent);
        let window = if is_queue_short { 2 + (per_second / 50.0) as u64 } else { 1 << 30 };
        let (_, verdict) = search(json!({"MaxMs": max_ms}), &Target { per_second, window, hiccup_ns }, u64::MAX);
        let (name, found) = &verdict.figures[0];
        prop_assert_eq!((&**name, &verdict.failure), ("max_rate", &None));
        prop_assert!((found / per_second - 1.0).abs() < 0.1, "{found} for {per_second}");
    }
}

#[test]
fn it_goes_no_higher_than_it_may() {
    let (publisher, verdict) = search(json!({"MaxMs": 50, "MaxRate": 300}), &STEADY, u64::MAX);
    assert_eq!(verdict.figures, [("max_rate".to_owned(), 300.0)]);
    assert_eq!(publisher.now.admitted, 2 * (100 + 200 + 300));
}

#[test]
fn it_fails_if_no_rate_holds_or_the_search_is_cut_short() {
    let (publisher, verdict) = search(json!({"MaxMs": 1}), &STEADY, u64::MAX);
    assert!(publisher.stop.unwrap().failure && verdict.figures.is_empty());
    let (_, verdict) = search(json!({"MaxMs": 50}), &STEADY, 3 * SECOND);
    assert!(verdict.failure.unwrap().contains("a source with no `Count`"));
    assert_eq!(verdict.figures, [("held_so_far".to_owned(), 100.0)]);
}

#[test]
fn its_answer_names_the_bound_and_the_rate_that_failed() {
    let reason = search(json!({"MaxMs": 50, "Quantile": 0.999}), &STEADY, u64::MAX).0.stop.unwrap().reason;
    assert!(
        reason.contains("a second with p99.9 within 50 ms; 10") && reason.ends_with("did not hold"),
        "{reason}"
    );
}
