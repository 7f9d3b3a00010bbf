//! Replays to a real Redis.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use super::{TO_OUT, columns, id_of, replay};
use crate::support::{Workdir, server, unique_name};
use crate::{ids, session, up_to};

/// The JSON values among the replies to these commands.
fn ask(commands: &str) -> String {
    let mut redis = TcpStream::connect(server("redis")).unwrap();
    write!(redis, "{commands}\r\nQUIT\r\n").unwrap();
    let lines = BufReader::new(redis).lines().map(Result::unwrap);
    lines.filter(|line| line.starts_with('{')).map(|line| line + "\n").collect()
}

fn take_list(key: &str) -> Vec<u64> {
    ids(&ask(&format!("LRANGE {key} 0 -1\r\nDEL {key}")))
}

fn to_lists(key: &str) -> String {
    format!(
        "MetaData: {{Redis: {{Key: '{key}'}}}}, SendTimeoutMs: 60000, \
         Redis: {{HostNames: ['{}'], RedisDataType: ListRightPush}}",
        server("redis")
    )
}

#[test]
fn only_the_failures_are_sent_again_and_an_error_budget_still_holds() {
    let (workdir, key) = (Workdir::new(), unique_name());
    ask(&format!("SET {key}:1 taken\r\nSET {key}:2 taken"));
    let policies = "Policies: [ErrorBudget: {Count: 20, MinSamples: 30}]";
    let keys = format!("{policies}, {}", to_lists(&format!("{key}:{{{{ id % 3 }}}}")));
    assert_eq!(workdir.run(&session(30, &keys)).exits(0).count("failed"), 20);
    for (freed, counts) in [(1, (10, 10)), (2, (10, 0))] {
        ask(&format!("DEL {key}:{freed}"));
        let again = replay(&workdir, &["--outcome", "failed,unknown"]).exits(0);
        assert_eq!((again.count("confirmed"), again.count("failed")), counts);
    }
    for rest in 0..3 {
        assert_eq!(take_list(&format!("{key}:{rest}")), Vec::from_iter((rest..30).step_by(3)));
    }
}

#[test]
fn the_file_supplies_the_fields_of_another_kind_of_sender() {
    let (workdir, key) = (Workdir::new(), unique_name());
    let run = workdir.run(&session(50, TO_OUT)).exits(0);
    workdir.write("other.yaml", session(1, &to_lists(&key).replace("Redis: {Key", "Kafka: {MessageKey")));
    replay(&workdir, &["--file", "other.yaml"]).exits(2).says("needs `Redis.Key`");
    workdir.write("other.yaml", session(1, &to_lists(&format!("{key}:{{{{ index() % 2 }}}}"))));
    replay(&workdir, &[id_of(&run), "--file", "other.yaml"]).exits(0);
    assert_eq!([0, 1].map(|rest| take_list(&format!("{key}:{rest}")).len()), [25, 25]);
}

#[test]
fn recorded_fields_stand_unless_fresh_ones_are_asked_for() {
    let (workdir, key) = (Workdir::new(), unique_name());
    let staging = ["-r", &format!("Sessions:0:Publishers:0:MetaData:Redis:Key={key}:staging")];
    let run = workdir.start(&session(4, &to_lists(&key)), &staging).wait().exits(0);
    replay(&workdir, &[]).exits(0).says("with the recorded Redis.Key");
    replay(&workdir, &[id_of(&run), "--fresh-metadata"]).exits(0);
    assert_eq!([take_list(&format!("{key}:staging")), take_list(&key)], [up_to(4).repeat(2), up_to(4)]);
}

#[test]
fn a_template_fills_only_the_items_that_lack_its_field() {
    let (workdir, key) = (Workdir::new(), unique_name());
    let sections = format!("OnUpsert: {{MetaData: {{Redis: {{Key: '{key}:kept'}}}}}}, OnDelete: {{}}");
    for rows in ["{\"id\":1}\n{\"id\":3}\n", "{\"id\":2}\n{\"id\":4}\n"] {
        workdir.write("rows.jsonl", rows);
        workdir.run(&super::changes(&format!("{sections}, {TO_OUT}"))).exits(0);
    }
    let sections =
        format!("OnUpsert: {{}}, OnDelete: {{MetaData: {{Redis: {{Key: '{key}:gone:{{{{ id }}}}'}}}}}}");
    workdir.write("other.yaml", super::changes(&format!("{sections}, {}", to_lists("{{ absent }}"))));
    replay(&workdir, &["--file", "other.yaml"]).exits(0);
    let lists = ["kept", "gone:1", "gone:3"].map(|name| take_list(&format!("{key}:{name}")));
    assert_eq!(lists, [vec![2, 4], vec![1], vec![3]]);
}

#[test]
fn items_that_settled_out_of_order_go_in_the_order_that_they_were_admitted() {
    let (workdir, key) = (Workdir::new(), unique_name());
    let keys = format!("Parallel: {{Parallelism: 8}}, {}", to_lists(&key));
    let run = workdir.run(&session(40_000, &keys)).exits(0);
    take_list(&key);
    assert!(!columns(&workdir, id_of(&run), &["index"]).is_sorted_by_key(|row| row[0].as_u64()));
    replay(&workdir, &["--speed", "max", "-r", "Sessions:0:Publishers:0:Parallel:Parallelism=1"]).exits(0);
    assert!(take_list(&key) == up_to(40_000));
}
