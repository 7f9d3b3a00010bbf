//! A replay goes only where the user means it to, and erases nothing.

use std::fs;

use super::{TO_COPY, TO_OUT, id_of, replay};
use crate::support::Workdir;
use crate::{from_lines, ids, session, up_to};

#[test]
fn a_run_with_a_layer_is_not_replayed_to_the_files_own_target_unasked() {
    let workdir = Workdir::new();
    workdir.write("staging.yaml", "Sessions: [{Publishers: [{File: {Path: staging}}]}]");
    let run = workdir.start(&session(3, "File: {Path: production}"), &["-w", "staging.yaml"]).wait().exits(0);
    let again = |arguments: &[&str]| replay(&workdir, &[&[id_of(&run)], arguments].concat());
    for arguments in [&[][..], &["-r", "Sessions:0:SaveData=false"], &["--file", "./session.yaml"]] {
        let refused =
            again(arguments).exits(2).says("the destination was staging, and would now be production");
        assert_eq!((&refused.summary["status"], &refused.summary["run"]), (&"failed".into(), &"".into()));
    }
    assert!(!workdir.path("production").exists());
    assert_eq!(
        fs::read_dir(workdir.path(".spillway/runs"))
            .unwrap()
            .flatten()
            .filter(|it| it.path().is_dir())
            .count(),
        1
    );

    again(&["-w", "staging.yaml"]).exits(0);
    again(&TO_COPY).exits(0);
    again(&["--new-target"]).exits(0);
    let files = ["staging", "copy", "production"].map(|name| ids(&workdir.read(name)));
    assert_eq!(files, [up_to(3).repeat(2), up_to(3), up_to(3)]);
}

#[test]
fn a_variable_that_is_no_longer_set_does_not_move_the_target() {
    let workdir = Workdir::new();
    let mut run = workdir.run_command(&session(3, "File: {Path: '${REPLAY_PLACE??production}'}"), &[]);
    run.env("REPLAY_PLACE", "staging");
    workdir.spawn(run).wait().exits(0);
    replay(&workdir, &[]).exits(2).says("was staging");
}

#[test]
fn a_text_setting_that_the_destination_does_not_show_is_compared_too() {
    let workdir = Workdir::new();
    let framed = ["-r", "Sessions:0:Publishers:0:File:Framing=LengthPrefix"];
    let run = workdir.start(&session(3, TO_OUT), &framed).wait().exits(0);
    replay(&workdir, &[]).exits(2).says("`File.Framing` was LengthPrefix, and would now be Newline");
    replay(&workdir, &[&[id_of(&run)], &framed[..]].concat()).exits(0);
    replay(&workdir, &[id_of(&run), "-r", "Sessions:0:Publishers:0:File:Framing=None"]).exits(0);
}

#[test]
fn a_serializer_that_a_layer_gave_the_run_is_not_dropped_unasked() {
    let workdir = Workdir::new();
    let layer = ["-r", "Sessions:0:Publishers:0:Serialize:Serializer=Csv"];
    workdir.start(&session(3, TO_OUT), &layer).wait().exits(0);
    replay(&workdir, &TO_COPY).exits(2).says("the serializer was Csv, and would now be unset");
    replay(&workdir, &[TO_COPY, layer].concat()).exits(0);
    assert_eq!(workdir.read("copy"), workdir.read("out"));
}

#[test]
fn a_missing_file_or_publisher_is_named() {
    let workdir = Workdir::new();
    workdir.run(&session(3, TO_OUT)).exits(0);
    workdir.write(
        Workdir::SESSION,
        session(3, TO_OUT).replace("Name: p", "Name: q") + "      - {Name: r, Stdout: {}}",
    );
    replay(&workdir, &[]).exits(2).says("no publisher `p` in a session `s`");
    fs::remove_file(workdir.path(Workdir::SESSION)).unwrap();
    replay(&workdir, &[]).exits(2).says("--file names another");
    replay(&workdir, &["--speed", "0"]).exits(2).says("max");
    assert_eq!(ids(&workdir.read("out")), up_to(3));
}

#[test]
fn overwrite_erases_only_for_a_whole_replay_to_another_file() {
    let workdir = Workdir::new();
    workdir.write("in.jsonl", ["a", "b\\nc", "d"].map(|text| format!("{{\"v\":\"{text}\"}}\n")).concat());
    let keys =
        "Filters: [Reshape: {Text: '{{ v }}'}], DeadLetter: {Path: dead}, File: {Path: out, Overwrite: true}";
    let run = workdir.run(&from_lines("in.jsonl", keys)).exits(1);
    let again = |arguments: &[&str]| {
        replay(&workdir, &[arguments, &["-r", "Sessions:0:Publishers:0:File:Framing=None"]].concat()).exits(0)
    };
    again(&["--outcome", "failed,unknown"]).says("`Overwrite: true` is set aside");
    assert_eq!(workdir.read("out"), "a\nd\nb\nc");
    again(&[id_of(&run), "-r", "Sessions:0:Publishers:0:File:Path=./out"]);
    assert_eq!(workdir.read("out"), "a\nd\nb\ncab\ncd");

    workdir.write("copy", "stale\n");
    again(&[&[id_of(&run)], &TO_COPY[..]].concat());
    again(&[&[id_of(&run), "--outcome", "failed"], &TO_COPY[..]].concat());
    assert_eq!(workdir.read("copy"), "ab\ncdb\nc");
    again(&["last", "--new-target"]);
    assert_eq!(workdir.read("out"), "a\nd\nb\ncab\ncdb\nc");
}
