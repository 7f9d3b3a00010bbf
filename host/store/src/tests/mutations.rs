//! However a run's files are changed, reading it gives rows or an error: no panic, huge allocation or hang.

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};

use jiff::Timestamp;
use spillway_core::{Column, random};

use super::*;
use crate::manifest::Manifest;

const ROUNDS_VARIABLE: &str = "SPILLWAY_TEST_MUTATIONS";
const ROUNDS: &str = "400";
const NUMBERS: [&str; 8] =
    ["0", "1", "99", "4294967295", "4611686018427387903", "18446744073709551615", "-1", "1e308"];

/// A resumed and trimmed run that holds every kind of entry. It has crashed, or else ended.
fn varied_run(store: &Store, ends: bool) -> Run {
    let limits = Limits { batch_deliveries: 1, queue_deliveries: 0, ..Limits::DEFAULT };
    let manifest = Manifest::new(
        "1".into(),
        Timestamp::now(),
        NewRun { max_bytes: Some(24 << 10), ..NewRun::default() },
    );
    store.create_folders().unwrap();
    let mut writer = RunWriter::create(&store.runs(), manifest, limits).unwrap();
    for first in [0, 100] {
        let ledger = writer.ledger(&route()).unwrap();
        ledger.reopen().unwrap();
        for (at, outcome) in
            (first..).step_by(10).zip([Outcome::Unknown, Outcome::Confirmed, Outcome::Failed].repeat(2))
        {
            let mut some = Settled { resumable: true, ..settled(at..at + 9, outcome) };
            some.items.batch = some.items.batch.with_field("Key", Column::repeat(b"k", 9));
            admit(&*ledger, at, &ids(at..at + 10)).unwrap();
            block_on(ledger.settle(some)).unwrap();
        }
        ledger.filtered(2, ItemId::default());
        writer.plot(stretch(first));
        if first == 0 {
            writer.conclude(&PublisherSummary::new("load", "orders", Status::Failed, "no answer"));
            drop(writer);
            writer = RunWriter::resume(&store.open("last").unwrap(), Unknown::Resend, Some(u64::MAX), limits)
                .unwrap();
        }
    }
    if ends {
        let publishers = vec![PublisherSummary::new("load", "orders", Status::Succeeded, "")];
        writer.finish(RunSummary { publishers, ..success(&writer) });
    }
    drop(writer);
    store.open("last").unwrap()
}

fn mutate(bytes: &mut Vec<u8>, is_text: bool, seed: u64) {
    let mut draws = (0..).map(|turn| random::draw(seed, turn));
    let mut below = |end: usize| (draws.next().unwrap() % end.max(1) as u64) as usize;
    let at = below(bytes.len());
    let end = bytes.len().min(at + 1 + below(64));
    match below(8) {
        _ if bytes.is_empty() => {}
        0 => bytes.truncate(at),
        1 if is_text => {
            let mut lines: Vec<_> = bytes.split_inclusive(|&byte| byte == b'\n').collect();
            let (from, to) = (below(lines.len()), below(lines.len()));
            lines[to] = lines[from];
            *bytes = lines.concat();
        }
        1 => drop(bytes.drain(at..end)),
        2 => bytes[at] ^= 1 << below(8),
        _ if is_text => {
            let starts =
                (1..bytes.len()).filter(|&at| bytes[at].is_ascii_digit() && b":,[".contains(&bytes[at - 1]));
            let starts: Vec<_> = starts.collect();
            let Some(&start) = starts.get(below(starts.len())) else { return };
            let len = bytes[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
            bytes.splice(start..start + len, NUMBERS[below(NUMBERS.len())].bytes());
        }
        3 | 4 => bytes[at] = below(256) as u8,
        _ => {
            let number = [0, 1, 7, 1 << 20, 1 << 31, 1 << 40, i64::MAX, -1, -2][below(9)].to_le_bytes();
            bytes[at & !7..].iter_mut().zip(number).for_each(|(byte, new)| *byte = new);
        }
    }
}

/// Does all that commands do with a run. Returns whether any of it told of damage.
fn use_run(store: &Store, resumes: bool) -> bool {
    let Ok(run) = store.open("last") else { return true };
    let mut text = Vec::new();
    let faults = [
        run.summary().error.is_some(),
        run.routes().is_err(),
        run.timeline().unwrap().any(|stretch| stretch.is_err()),
        run.export_jsonl(&mut text).is_err(),
        run.past(Unknown::Resend).is_err(),
    ];
    assert!(text.len() < 1 << 20);
    if resumes && let Ok(writer) = store.resume(&run, Unknown::Resend, Some(crate::MIN_MAX_BYTES)) {
        let _ = writer.ledger(&route()).and_then(|ledger| {
            let next = ledger.reopen()?.next_seq.min(1 << 40);
            admit(&*ledger, next, &ids(next..next + 2))?;
            block_on(ledger.settle(settled(next..next + 2, Outcome::Failed)))
        });
        let error = writer.finish(success(&writer)).error.unwrap_or_default();
        assert!(!error.contains("panicked"));
    }
    faults.contains(&true)
}

#[test]
fn a_run_with_any_file_changed_is_read_or_refused() {
    let Ok(rounds) = std::env::var(ROUNDS_VARIABLE).map(|rounds| rounds.parse::<u64>().unwrap()) else {
        // The work is done by a process with little memory and CPU time.
        let mut confined = Command::new("sh");
        confined
            .args(["-c", r#"ulimit -d 200000 && ulimit -t 300 && exec "$0" a_run_with_any_file_changed"#]);
        let ended =
            confined.arg(std::env::current_exe().unwrap()).env(ROUNDS_VARIABLE, ROUNDS).output().unwrap();
        return assert!(String::from_utf8_lossy(&ended.stdout).contains("ok. 1 passed"), "{ended:?}");
    };
    for ends in [false, true] {
        let folder = TempDir::new().unwrap();
        let store = Store::at(folder.path());
        let run = varied_run(&store, ends);
        let paths = fs::read_dir(run.path()).unwrap().map(|entry| entry.unwrap().path());
        let mut files: Vec<_> = paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect();
        files.retain(|(_, bytes)| !bytes.is_empty());
        files.sort();
        assert!(files[1].0.to_str().unwrap().contains("kept-") && !use_run(&store, false));

        let mut noticed = 0;
        for round in 0..rounds {
            // The journal has the most to say, so it gets every other turn.
            let changed = if round % 2 == 0 { 0 } else { round as usize / 2 % files.len() };
            fs::remove_dir_all(run.path()).unwrap();
            fs::create_dir(run.path()).unwrap();
            for (position, (path, bytes)) in files.iter().enumerate() {
                let (mut bytes, is_text) = (bytes.clone(), path.extension().unwrap() != "arrows");
                for turn in (0..=round % 3).filter(|_| position == changed) {
                    mutate(&mut bytes, is_text, round * 4 + turn);
                }
                fs::write(path, bytes).unwrap();
            }
            let used = catch_unwind(AssertUnwindSafe(|| use_run(&store, round % 5 == 0)));
            noticed += u64::from(used.unwrap_or_else(|_| panic!("round {round}, {:?}", files[changed].0)));
        }
        assert!(noticed > rounds / 4, "{noticed}");
    }
}
