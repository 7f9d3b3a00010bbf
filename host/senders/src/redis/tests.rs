//! The connection against scripted replies, for the cases that a real server rarely gives.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use spillway_core::fields::{ORDER_KEY, REDIS_KEY, REDIS_SET_SCORE};
use spillway_core::sender::{Answer, Connection, Fate, Report, Request};
use spillway_core::{Batch, BodyKind, Column, ItemId};
use tokio::io::AsyncWriteExt;

use super::RedisDataType::{self, *};
use super::When;
use super::connection::RedisConnection;
use super::encode::Encoder;
use super::settle::settle;
use super::wire::{Replies, Reply};
use crate::toolkit::testing::fates;

fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(future)
}

/// An item for each letter of `keys`, with its position as its body.
fn request(keys: &str, chunk_ends: &[u32]) -> Request {
    let bodies = (0..keys.len()).map(|position| Some(position.to_string())).collect();
    let batch = Batch::new(BodyKind::Json, bodies)
        .with_field(REDIS_KEY, keys.bytes().map(|key| Some([key])).collect());
    Request {
        batch,
        ids: vec![ItemId::default(); keys.len()].into(),
        chunk_ends: chunk_ends.to_vec(),
        route: 0,
        is_repeat: false,
    }
}

fn with_field(mut request: Request, name: &str, values: Column) -> Request {
    request.batch = request.batch.with_field(name, values);
    request
}

fn replies(bytes: impl Into<Vec<u8>>) -> Replies {
    Replies::new(std::io::Cursor::new(bytes.into()))
}

/// The whole commands in `bytes`.
fn commands(bytes: &[u8]) -> Vec<String> {
    let (mut reader, mut commands) = (replies(bytes), Vec::new());
    while let Ok(Reply::Array(length)) = block_on(reader.next()) {
        let mut words = Vec::new();
        for _ in 0..length {
            let Ok(Reply::Text(word)) = block_on(reader.next()) else { return commands };
            words.push(String::from_utf8_lossy(word).into_owned());
        }
        commands.push(words.join(" "));
    }
    commands
}

/// A letter for each item's fate.
fn letters(report: &Report) -> String {
    let letter = |fate| match fate {
        Fate::Confirmed => 'C',
        Fate::Refused(_) => 'R',
        Fate::Duplicate(_) => 'D',
        Fate::Busy(..) => 'B',
        Fate::Suspect(_) => 'S',
        Fate::NoAnswer(_) => '?',
        Fate::NotSent(_) => 'N',
        other => panic!("Redis never reports {other:?}"),
    };
    fates(report).into_iter().map(letter).collect()
}

/// The commands for `request`, and the fates when `script` (lines joined by `|`) is all the server says.
fn exchange(data_type: RedisDataType, when: When, request: &Request, script: &str) -> (String, String) {
    let mut encoder = Encoder::new(data_type, when, true);
    let (bytes, plan) = encoder.encode(request);
    let script: String = script.split_terminator('|').map(|line| format!("{line}\r\n")).collect();
    let report = block_on(settle(plan, bytes.len(), &mut Ok(replies(script))));
    (commands(bytes).join("|"), letters(&report))
}

fn pushed(request: &Request, script: &str) -> String {
    exchange(ListRightPush, When::Always, request, script).1
}

#[test]
fn neighbours_with_one_key_share_a_command() {
    let sent = exchange(SetAdd, When::Always, &request("aaba", &[]), ":2|-WRONGTYPE no|:0");
    assert_eq!(sent, ("SADD a 0 1|SADD b 2|SADD a 3".into(), "CCRC".into()));
}

#[test]
fn strings_share_a_command_unless_each_has_a_condition() {
    let two = request("ab", &[]);
    assert_eq!(exchange(SetString, When::Always, &two, "-NOPERM key"), ("MSET a 0 b 1".into(), "SS".into()));
    assert_eq!(
        exchange(SetString, When::NotExists, &two, "$-1|+OK"),
        ("SET a 0 NX|SET b 1 NX".into(), "DC".into())
    );
}

#[test]
fn a_bad_score_is_never_sent() {
    let scores = ["1.5", "NaN", "inf", "1e999", "1e-999", " 1", "", "-0.0e5"].map(Some).into_iter().collect();
    let scored = with_field(request("aaaaaaaa", &[]), REDIS_SET_SCORE, scores);
    let sent = exchange(SortedSetAdd, When::Always, &scored, ":1|:1");
    assert_eq!(sent, ("ZADD a 1.5 0|ZADD a -0.0e5 7".into(), "CRRRRRRC".into()));
}

#[test]
fn errors_are_told_apart_by_their_code() {
    let script = "-OOM full|-BUSY script|-BUSYKEY no|-LOADING wait|-READONLY replica|-ERR no";
    assert_eq!(pushed(&request("abcdefg", &[]), script), "BBRNNR?");
}

#[test]
fn nothing_runs_after_a_protocol_error() {
    let script = ":1|-ERR Protocol error: invalid bulk length";
    assert_eq!(pushed(&request("abbc", &[]), script), "CSSN");
}

#[test]
fn each_command_of_a_transaction_has_its_own_result() {
    let script = "+OK|+QUEUED|+QUEUED|*2|-WRONGTYPE no|:1|+OK|+QUEUED|*1|:2";
    let sent = exchange(ListRightPush, When::Always, &request("abb", &[2, 3]), script);
    assert_eq!(sent, ("MULTI|RPUSH a 0|RPUSH b 1|EXEC|MULTI|RPUSH b 2|EXEC".into(), "RCC".into()));
}

#[test]
fn an_aborted_transaction_shares_the_fate_of_its_cause() {
    let chunk = request("ab", &[2]);
    let ordered = with_field(request("ab", &[]), ORDER_KEY, Column::repeat(b"k", 2));
    let forbidden = "+OK|+QUEUED|-NOPERM key|-EXECABORT previous errors";
    assert_eq!(pushed(&chunk, forbidden), "RR");
    assert_eq!(pushed(&ordered, forbidden), "SS");
    assert_eq!(pushed(&chunk, "+OK|+QUEUED|-OOM full|-EXECABORT previous errors"), "BB");
    assert_eq!(
        pushed(&chunk, "+OK|+QUEUED|+QUEUED|-EXECABORT Transaction discarded because of: READONLY x"),
        "NN"
    );
}

#[test]
fn a_transaction_without_a_clear_end_is_unknown() {
    let chunk = request("ab", &[2]);
    assert_eq!(pushed(&chunk, "+OK|+QUEUED|+QUEUED"), "??");
    assert_eq!(pushed(&chunk, "+OK|+QUEUED|+QUEUED|*1|:1"), "??");
    assert_eq!(pushed(&chunk, "+OK|+QUEUED|+QUEUED|*2|:1"), "C?");
}

#[test]
fn commands_after_a_refused_multi_have_run() {
    assert_eq!(pushed(&request("ab", &[2]), "-NOPERM multi|:1|:1|-ERR EXEC without MULTI"), "CC");
}

#[test]
fn pipelined_answers_read_their_own_replies_and_a_closed_server_gets_nothing() {
    block_on(async {
        let (client, mut server) = tokio::io::duplex(1 << 16);
        let (reader, writer) = tokio::io::split(client);
        let encoder = Encoder::new(ListRightPush, When::Always, true);
        let mut connection = RedisConnection::new(Replies::new(reader), Box::new(writer), encoder);
        let Answer::Later(first) = connection.send(request("a", &[])).await else { panic!("not pipelined") };
        let Answer::Later(second) = connection.send(request("bc", &[])).await else {
            panic!("not pipelined")
        };
        server.write_all(b":1\r\n-WRONGTYPE no\r\n:1\r\n").await.unwrap();
        let (second, first) = tokio::join!(second, first);
        assert_eq!([letters(&first), letters(&second)], ["C", "RC"]);

        server.shutdown().await.unwrap();
        let Answer::Now(third) = connection.send(request("a", &[])).await else { panic!("it was sent") };
        assert_eq!(letters(&third), "N");
    });
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn an_item_is_unknown_exactly_if_the_server_could_have_run_it(
        keys in "[ab]{1,9}",
        chunk in 0..4usize,
        cut in 0..300usize,
    ) {
        let ends = (1..=keys.len()).filter(|end| chunk > 0 && (end % chunk == 0 || *end == keys.len()));
        let request = request(&keys, &ends.map(|end| end as u32).collect::<Vec<_>>());
        let mut encoder = Encoder::new(ListRightPush, When::Always, true);
        let (bytes, plan) = encoder.encode(&request);
        let cut = cut.min(bytes.len());
        let mut arrived = commands(&bytes[..cut]);
        while chunk > 0 && arrived.pop_if(|last| last != "EXEC").is_some() {}
        let run = arrived.iter().flat_map(|command| command.split(' ').skip(2)).count();

        let told = letters(&block_on(settle(plan, cut, &mut Ok(replies("")))));
        prop_assert_eq!(told, "?".repeat(run) + &"N".repeat(keys.len() - run));
    }
}
