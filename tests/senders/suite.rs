//! The behaviour that senders share, written once.

use std::io::Write;
use std::time::Duration;

use crate::job::{Audit, Job};
pub use crate::resuming::{a_killed_run_resumes_and_loses_nothing, three_shards_store_what_one_process_does};
use crate::support::{Fault, Finished, Port, Proxy};
use crate::target::{Choosy, Durable, Guarded, Item, Limited, Remote, Target};

/// Makes a test of each named case, for one target. `basics` and `faults` stand for several.
macro_rules! suite {
    ($target:ty: $($case:ident),+ $(,)?) => {
        $(suite!(@case $target, $case);)+
    };
    (@case $target:ty, basics) => {
        suite!($target: every_item_arrives, awkward_text_survives, chunks_arrive, an_empty_source_sends_nothing,
            checking_the_connection_sends_nothing, three_shards_store_what_one_process_does);
    };
    (@case $target:ty, faults) => {
        suite!($target: a_target_that_is_down_fails_the_run, a_cut_connection_is_survived, a_short_outage_is_survived,
            a_long_outage_stops_the_publisher, a_killed_run_resumes_and_loses_nothing);
    };
    (@case $target:ty, $case:ident) => {
        #[test]
        fn $case() {
            $crate::suite::$case::<$target>();
        }
    };
}

/// Publishes `items` with further publisher `keys`, and checks that every one arrives.
#[track_caller]
pub fn deliver<T: Target>(target: &T, items: Vec<Item>, keys: &str) -> Audit {
    let job = Job::new(&target.yaml(), items).with(keys);
    let audit = job.audit(target, &job.run().exits(0));
    assert_eq!(audit.indexes(T::SUCCESS).len(), job.items.len());
    audit
}

/// Publishes ten items with `odd_one` among them, checks that it alone fails, and gives its error.
#[track_caller]
pub fn fails_alone<T: Target>(target: &T, odd_one: impl FnOnce(usize) -> Item) -> String {
    const POSITION: usize = 4;
    let mut items = Item::many(10);
    items[POSITION] = odd_one(POSITION);
    let job = Job::new(&target.yaml(), items).past_failures();
    let audit = job.audit(target, &job.run().exits(1));
    assert_eq!((audit.indexes("failed"), audit.indexes(T::SUCCESS).len()), (vec![POSITION], 9));
    audit.rows[POSITION].error_text().to_owned()
}

/// Checks that an item from a file that is not trusted cannot name its destination with `field`.
#[cfg(any(feature = "sqs", feature = "service-bus"))]
#[track_caller]
pub fn is_guarded(target: &impl Target, field: &str, destination: &str) {
    let job = Job::new(&target.yaml(), vec![Item::numbered(0).with(field, destination)]);
    let run = job.workdir.run(&job.yaml().replace("DeadLetters: Any", "DeadLetters: Own"));
    assert_eq!(run.exits(1).says(field).count("failed"), 1);
}

pub fn every_item_arrives<T: Target>() {
    deliver(&T::create(), Item::many(T::MANY), "");
}

pub fn awkward_text_survives<T: Target>() {
    let texts = [
        "Zoë, 東京, שלום, 🌊",
        r#"'single' "double" `back` \ \\ \N"#,
        "line\nbreak\r\nand\ttab\n\\.\n",
        "'); DROP TABLE items; --",
        "{{ index() }} ${HOME} %s $1 :1 @p1 ?",
        " padded ",
    ];
    deliver(&T::create(), texts.iter().enumerate().map(|(id, text)| Item::with_text(id, text)).collect(), "");
}

pub fn chunks_arrive<T: Target>() {
    deliver(&T::create(), Item::many(25), "Chunk: {ChunkSize: 10}");
}

pub fn an_empty_source_sends_nothing<T: Target>() {
    deliver(&T::create(), Vec::new(), "");
}

pub fn checking_the_connection_sends_nothing<T: Target>() {
    let target = T::create();
    let check = Job::new(&target.yaml(), Item::many(3)).check(&["--connect"]).exits(0);
    assert!(!target.read_back(&check).iter().any(|body| body.starts_with(b"{")));
}

pub fn big_numbers_keep_their_digits<T: Target>() {
    let numbers = ["9223372036854775807", "9223372036854775808", "-123456789012345678901234567890"];
    let item = |(id, number)| Item::json(format!(r#"{{"id":{id},"number":{number}}}"#));
    deliver(&T::create(), numbers.into_iter().enumerate().map(item).collect(), "");
}

pub fn binary_bodies_survive<T: Target>() {
    let bodies = [(0..=255).collect(), vec![0], b"\r\n".to_vec(), b"\xff\xfe not UTF-8".to_vec()];
    deliver(&T::create(), bodies.map(Item::bytes).into(), "");
}

pub fn an_empty_body_survives<T: Target>() {
    deliver(&T::create(), vec![Item::bytes("before"), Item::bytes(""), Item::bytes("after")], "");
}

pub fn large_bodies_survive<T: Target>() {
    deliver(&T::create(), (0..15).map(|id| Item::with_text(id, &"x".repeat(100_000))).collect(), "");
}

pub fn order_is_kept<T: Target>() {
    assert!(deliver(&T::create(), Item::many(T::MANY), "").arrived.is_sorted());
}

pub fn each_key_keeps_its_order_in_parallel<T: Target>() {
    const KEYS: usize = 7;
    let items = (0..T::MANY).map(|id| Item::numbered(id).with("OrderKey", (id % KEYS).to_string())).collect();
    let arrived = deliver(&T::create(), items, "Parallel: {Parallelism: 4}").arrived;
    for key in 0..KEYS {
        assert!(arrived.iter().filter(|&id| id % KEYS == key).is_sorted(), "key {key}: {arrived:?}");
    }
}

pub fn a_tombstone_fails_alone<T: Target>() {
    let error = fails_alone(&T::create(), |_| Item::tombstone());
    assert!(error.contains("tombstone"), "{error}");
}

pub fn a_refused_item_fails_alone<T: Choosy>() {
    let target = T::create();
    let error = fails_alone(&target, |id| target.unwelcome(id).0);
    assert!(error.contains(target.unwelcome(0).1), "{error}");
}

pub fn an_oversized_item_fails_alone<T: Limited>() {
    fails_alone(&T::create(), |id| Item::with_text(id, &"x".repeat(T::TOO_MANY_BYTES)));
}

pub fn a_wrong_password_stops_the_run_and_is_never_shown<T: Guarded>() {
    const PASSWORD: &str = "wr0ng-Passw0rd";
    let target = T::create();
    let job = Job::new(&target.yaml_with_password(PASSWORD), Item::many(3)).past_failures();
    // A refused login is not an outage, so this is not waited out.
    let job = job.with("Retry: {OutageMs: 3600000}");
    let (plan, probe, run) =
        (job.check(&[]).exits(0), job.check(&["--connect"]).exits(1), job.run().exits(1));
    let audit = job.audit(&target, &run);
    assert!(audit.arrived.is_empty() && audit.indexes("unknown").is_empty());
    let show = job.workdir.spillway(&["runs", "show", "last"]);
    let export = job.workdir.spillway(&["runs", "export", "last", "--format", "jsonl"]);
    job.workdir.assert_nowhere(PASSWORD, &[&plan, &probe, &run, &show, &export]);
}

pub fn a_target_that_is_down_fails_the_run<T: Remote>() {
    let (target, nobody) = (T::create(), Port::reserve());
    let job = Job::new(&target.yaml_via(&nobody.address()), Item::many(3)).past_failures();
    job.check(&["--connect"]).exits(1);
    let run = job.run().exits(1).says(&nobody.number.to_string());
    assert_eq!((run.count(T::SUCCESS), run.count("unknown"), run.count("dead_letters")), (0, 0, 0));
}

/// A job at twice `MANY` a second, through a proxy that brings `fault` about after a third of `MANY` bodies.
fn job_with_fault<T: Remote>(target: &T, fault: Fault, items: usize) -> (Job, Proxy) {
    let proxy = target.proxy();
    let job = Job::new(&target.yaml_via(&proxy.address()), Item::many(items)).past_failures().at(T::MANY * 2);
    proxy.after(
        job.items[..T::MANY].iter().flat_map(|item| &item.body).map(Vec::len).sum::<usize>() / 3,
        fault,
    );
    (job, proxy)
}

/// Checks that the publisher reached its last item, and blamed none for the trouble.
#[track_caller]
fn carried_on<T: Target>(job: &Job, target: &T, run: &Finished) -> Audit {
    let audit = job.audit_after_fault(target, run);
    assert_eq!((audit.rows.len(), audit.indexes("failed")), (job.items.len(), vec![]), "{}", run.stderr);
    assert!(!audit.arrived.is_empty());
    assert_eq!(run.code, Some(i32::from(run.count("unknown") > 0)), "{}", run.stderr);
    audit
}

fn survives<T: Remote>(fault: Fault, keys: &str) {
    let target = T::create();
    let (job, proxy) = job_with_fault(&target, fault, T::MANY);
    let job = job.with(keys);
    let run = job.run();
    assert!(proxy.has_fired(), "{}", run.stderr);
    drop(proxy);
    carried_on(&job, &target, &run);
}

pub fn a_cut_connection_is_survived<T: Remote>() {
    survives::<T>(Fault::Cut, "");
}

pub fn a_stall_is_survived<T: Remote>() {
    survives::<T>(Fault::Stall, &format!("SendTimeoutMs: {}", T::SEND_TIMEOUT_MS));
}

pub fn a_swallowed_reply_is_survived<T: Remote>() {
    survives::<T>(Fault::SwallowReplies, &format!("SendTimeoutMs: {}", T::SEND_TIMEOUT_MS));
}

pub fn a_short_outage_is_survived<T: Remote>() {
    let target = T::create();
    let (job, proxy) = job_with_fault(&target, Fault::Down, T::MANY);
    let mut running = job.start();
    running.wait_until("the target goes down", || proxy.has_fired());
    std::thread::sleep(Duration::from_millis(300));
    proxy.up();
    let run = running.wait();
    drop(proxy);
    carried_on(&job, &target, &run);
}

pub fn a_long_outage_stops_the_publisher<T: Remote>() {
    let target = T::create();
    // More than a pipeline holds, even when a busy machine admits them in bursts.
    let (job, _proxy) = job_with_fault(&target, Fault::Down, T::MANY * 10);
    let job = job.with("Retry: {OutageMs: 300}");
    let audit = job.audit_after_fault(&target, &job.run().exits(1));
    assert!(audit.rows.len() < job.items.len(), "the outage drained the source");
}

pub fn a_restart_loses_nothing_confirmed<T: Durable>() {
    let (server, target) = T::on_own_server();
    let job =
        Job::new(&target.yaml(), Item::many(T::MANY * 2)).past_failures().with("Retry: {OutageMs: 100000}");
    let lines: Vec<_> = job.items.iter().map(Item::line).collect();
    // The items come through a pipe, so the run cannot end before the server is back.
    let mut running = job.workdir.start(&job.yaml().replace("items.jsonl", "'-'"), &[]);
    let mut pipe = running.stdin();
    let (first, rest) = lines.split_at(T::MANY / 2);
    pipe.write_all(first.concat().as_bytes()).unwrap();
    running.wait_until("items arrive", || target.holds_something());
    let (during, after) = rest.split_at(T::MANY);
    std::thread::scope(|scope| {
        scope.spawn(|| server.restart());
        for lines in during.chunks(T::MANY.div_ceil(200)) {
            pipe.write_all(lines.concat().as_bytes()).unwrap();
            std::thread::sleep(Duration::from_millis(2));
        }
    });
    pipe.write_all(after.concat().as_bytes()).unwrap();
    drop(pipe);
    let audit = carried_on(&job, &target, &running.wait());
    assert_eq!(audit.rows.last().unwrap().outcome, T::SUCCESS);
}
