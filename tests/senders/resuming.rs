//! The shared cases of runs that are killed and resumed, or divided among shards.

use std::time::Duration;

use crate::job::Job;
use crate::support::{Fault, Finished, Proxy, Running};
use crate::target::{Item, Remote, Target};

/// Kills the run without warning, once `is_time`.
#[track_caller]
pub fn kill(mut running: Running, is_time: impl FnMut() -> bool) {
    running.wait_until("it is time to kill the run", is_time);
    drop(running);
}

/// Runs a job through `proxy` until the replies stop, a third of the way, and kills it as it waits for them.
#[track_caller]
pub fn kill_unanswered(job: &Job, proxy: &Proxy) {
    let bytes: usize = job.items.iter().flat_map(|item| &item.body).map(Vec::len).sum();
    proxy.after(bytes / 3, Fault::SwallowReplies);
    kill(job.start(), || {
        // The target gets a moment to store what it will never be heard to confirm.
        proxy.has_fired().then(|| std::thread::sleep(Duration::from_millis(100))).is_some()
    });
}

/// Resumes `job`, and checks that the target then holds every item, and no more twice than the summary allows.
#[track_caller]
pub fn resume_to_the_end<T: Target>(job: &Job, target: &T) -> Finished {
    let run = job.resume().exits(0);
    let mut arrived = job.identify::<T>(target.read_back(&run));
    let copies = arrived.len();
    arrived.sort_unstable();
    arrived.dedup();
    assert_eq!(arrived, Vec::from_iter(0..job.items.len()), "items are missing:\n{}", run.stderr);
    let allowed = if T::DEDUPLICATES { 0 } else { run.count("resent") };
    assert!(copies - arrived.len() <= allowed, "{copies} copies arrived:\n{}", run.summary);
    assert_eq!(run.count(T::SUCCESS) + run.count("excused"), job.items.len(), "{}", run.summary);
    run
}

pub fn a_killed_run_resumes_and_loses_nothing<T: Remote>() {
    let target = T::create();
    let proxy = target.proxy();
    let job = Job::new(&target.yaml_via(&proxy.address()), Item::many(T::MANY)).at(T::MANY);
    kill_unanswered(&job, &proxy);
    let run = resume_to_the_end(&job, &target);
    assert_eq!(run.count("excused"), 0);
    assert!(run.count("resent") > 0 || T::SUCCESS == "written", "nothing was in flight");
}

/// Runs three shards side by side, and checks that the target then holds each item once.
#[track_caller]
pub fn in_three_shards<T: Target>(target: &T, items: Vec<Item>) {
    let jobs = [0, 1, 2].map(|index| (Job::new(&target.yaml(), items.clone()), format!("{index}/3")));
    let running = jobs.each_ref().map(|(job, shard)| job.workdir.start(&job.yaml(), &["--shard", shard]));
    let [mut all, second, third] = running.map(|running| running.wait().exits(0));
    assert_eq!([&all, &second, &third].iter().map(|run| run.count(T::SUCCESS)).sum::<usize>(), items.len());
    all.stdout.extend([second.stdout, third.stdout].concat());
    let mut arrived = jobs[0].0.identify::<T>(target.read_back(&all));
    arrived.sort_unstable();
    assert_eq!(arrived, Vec::from_iter(0..items.len()));
}

pub fn three_shards_store_what_one_process_does<T: Target>() {
    in_three_shards(&T::create(), Item::many(50));
}
