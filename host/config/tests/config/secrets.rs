use spillway_config::{Node, Problems};

use crate::binding::Server;
use crate::{Project, assert_has, bind, refusal, tree};

#[track_caller]
fn assert_hidden(report: &str) {
    assert!(!report.contains("hunt") && !report.contains("er2"), "{report}");
}

/// Complains about every node, and quotes each value as a careless caller would.
fn complain(node: &Node, problems: &mut Problems) {
    let value = node.as_str().unwrap_or_default();
    problems.error(node, format!("`{value}` or {value:?} is wrong")).help(format!("not {value}"));
    let values = node.entries().map(|entries| entries.map(|(_, value)| value).collect());
    values
        .or_else(|| node.items())
        .unwrap_or_default()
        .into_iter()
        .for_each(|child| complain(child, problems));
}

#[track_caller]
fn assert_hidden_everywhere(root: &Node) {
    let mut problems = Problems::default();
    complain(root, &mut problems);
    assert_has(&problems.render(false), &["***"]);
    assert_hidden(&format!("{problems}{problems:?}{root:?}{}", root.to_yaml_masked()));
}

#[test]
fn secrets_in_a_file_are_masked() {
    for text in [
        "Password: hunter2",
        "a: {Port: 1, secretkey: 'hunt, a: er2', Host: h}",
        r#"{"a":{"Password":"hunt\"er2","b":1}}"#,
        "a:0:SaslPassword: hunt er2 # was hunter2",
        "Password:\n  hunter2",
        "l:\n- PrivateKey: |\n    hunt\n    er2\n  Port: 1",
        "ConnectionString: Host=h;Password=hunter2",
        "Other: Host=h;Pwd='hunt;er2';Port=1",
        "Headers: {Authorization: Bearer hunter2, X-Api-Key: hunter2b}",
        "Url: amqp://me:hunt@er2@host/x",
        "Url: https://host/x?sig=hunter2&a=1",
        "secrets: {db: [hunter2], mq: hunter2b}",
        "v: {x: hunter2}\nPassword: ${v:x}",
        "v: {x: hunter2}\nUrl: redis://me:${v:x}@host",
        "v: {x: hunter2}\nAuthorization: Bearer ${v:x}",
        &format!("Password: {}", "hunter2".repeat(500)),
        "x: &x hunter2\nPassword: *x",
        "Password: ${GONE ?? hunter2}",
    ] {
        assert_hidden_everywhere(&tree(text));
    }
}

#[test]
fn secrets_in_arguments_and_variables_are_masked() {
    let project = || Project::new("s: {Host: h, Password: old}\nv: {}");
    assert_hidden_everywhere(&project().set("s:Password=hunt, a: er2").tree());
    assert_hidden_everywhere(&project().variable("s__Host", "hunter2").tree());
    assert_hidden_everywhere(&project().set("s:Host=a${X}b").variable("X", "hunter2").tree());
    assert_hidden(&project().set("s:Password:hunter2").refusal());
    assert_hidden(&project().set("s:Password hunter2").refusal());
    let report =
        bind::<Server>(&Project::new("Host: h\nPort: ${P}").variable("P", "er2").tree()).unwrap_err();
    assert_hidden(&report);
    assert_has(&report, &["Port: ${P}", "not the value from the environment"]);
}

#[test]
fn a_slip_in_the_file_does_not_expose_a_secret() {
    for text in [
        "Password: 'hunt'er2'",
        "a: 1\nPassword hunter2\nb: 1",
        "Password: hunt: er2",
        "Password: @hunter2",
        "Password: !hunter2",
        "Password: *hunter2",
        "Password: hunt${er2",
        "Password: hunter2\nPassword: hunter2b",
        "a: {Password: \"hunter2, b: 1}",
        "PrivateKey: |\n  hunt\n\ter2",
        "hunter2",
    ] {
        assert_hidden(&refusal(text));
    }
    for text in [
        "s: {Pasword: hunter2}",
        "s: {Passwrod: hunter2, Port: x}",
        "s: {SecertKey: hunter2}",
        "s: {ConectionString: hunter2}",
        "s: {Password: hunt,er2}",
        "s: {Password:hunter2}",
        "s: Password:hunter2",
        "s: {Password: [hunter2]}",
        &format!("s: {{Port: 'redis://me:{}@h'}}", "hunter2".repeat(500)),
    ] {
        assert_hidden(&bind::<Server>(tree(text).get("s").unwrap()).unwrap_err());
    }
}

#[test]
fn a_secret_that_is_spelt_like_a_key_does_not_mask_it() {
    let text = "Token: Port\nAuth: Host\ns: {Port: wrong, Hots: Port}";
    let report = bind::<Server>(tree(text).get("s").unwrap()).unwrap_err();
    assert_has(&report, &["s: {Port: wrong, Hots: ***}", "`Port` must be", "did you mean `Host`?"]);
}

#[test]
fn an_escape_in_a_hint_is_not_taken_for_the_secret() {
    let report = |secret| {
        let root = Project::new("a: ${A}").variable("A", secret).tree();
        let mut problems = Problems::default();
        problems.error(root.get("a").unwrap(), format!("not {secret:?}")).help(r#"a tab is "\t""#);
        problems.render(false)
    };
    assert_has(&report("ab"), &[r#"not "***""#, r#"a tab is "\t""#]);
    assert_has(&report("\tb"), &[r#"not "***""#]);
}

#[test]
fn the_rest_of_the_line_stays_readable() {
    let report = bind::<Server>(&tree("Pasword: Password123")).unwrap_err();
    assert_has(&report, &["Pasword: ***", "did you mean `Password`?"]);
    assert_has(&refusal("ConnectionString: Host=h;Password=${PG}"), &["`PG` is neither"]);
    let text = "s: {Host: 'redis://me:hunter2@h', Password: hunter2, Port: wrong}";
    let report = bind::<Server>(tree(text).get("s").unwrap()).unwrap_err();
    let shown = "s: {Host: 'redis://***@h', Password: ***, Port: wrong}";
    let marker = format!("· {}─────\n", " ".repeat(shown.find("wrong").unwrap()));
    assert_has(&report, &[shown, &marker, "not `wrong`", "a.yaml:1:60"]);
    assert_has(
        &refusal("Password: ${DB_PASSWORD}"),
        &["Password: ${DB_PASSWORD}", "`DB_PASSWORD` is neither"],
    );
}
