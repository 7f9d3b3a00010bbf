//! `FromChangeLog` on MinIO and on Azurite.

use std::io::ErrorKind;
use std::net::TcpListener;
use std::process::Command;

use super::logs::{FIRST, SECOND, playing};
use super::{publishing, sent, source};
use crate::support::{Workdir, server, unique_name};

fn curl(arguments: &[&str]) -> String {
    let output = Command::new("curl")
        .args(["-sS", "--fail-with-body", "--noproxy", "*"])
        .args(arguments)
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// `place` gives the settings for a prefix, and `put` stores a file under a name that is escaped for a URL.
fn plays_and_clears(place: impl Fn(&str) -> String, put: impl Fn(&str, &str), secret: &str) {
    let workdir = Workdir::new();
    let yaml = |prefix, more| playing(&format!("{}, {more}", place(prefix)), "");
    put("log/2.jsonl", SECOND);
    put("log/1%20%26%2B.jsonl", FIRST);
    put("log/old/0.jsonl", "{");
    assert_eq!(sent(&workdir, &yaml("log/", "")), "+1 a,-1,+1 b");
    workdir.write(Workdir::SESSION, yaml("log/", "OnSuccess: Discard"));
    assert_eq!(workdir.spillway(&["preview", Workdir::SESSION]).exits(0).says("--connect").stdout_text(), "");
    let preview = workdir.spillway(&["preview", Workdir::SESSION, "--connect"]).exits(0);
    assert_eq!(preview.stdout_text(), "+1 a\n-1\n+1 b\n");
    assert_eq!(sent(&workdir, &yaml("log/", "OnSuccess: {MoveTo: done}")), "+1 a,-1,+1 b");
    assert_eq!(sent(&workdir, &yaml("log/", "")), "");

    put("log/2.jsonl", "{}");
    let blocked = workdir.run(&yaml("log/", "OnError: {MoveTo: done/}")).exits(1);
    workdir.run(&yaml("log/", "OnError: Discard")).exits(1).says("2.jsonl:1");
    assert_eq!(sent(&workdir, &yaml("log/", "")), "");
    assert_eq!(sent(&workdir, &yaml("done/", "OnSuccess: Discard")), "+1 a,-1,+1 b");
    assert_eq!(sent(&workdir, &yaml("done/", "")), "");
    workdir.assert_nowhere(secret, &[&preview, &blocked, &workdir.check(&yaml("log/", ""), &[]).exits(0)]);
}

#[test]
fn a_log_in_s3_is_played_and_cleared() {
    let (address, bucket) = (url::Url::parse(&server("minio")).unwrap(), unique_name());
    let (url, key, secret) =
        (address.origin().ascii_serialization(), address.username(), address.password().unwrap());
    let put = |name: &str, content: &str| {
        let (login, url) = (format!("{key}:{secret}"), format!("{url}/{bucket}/{name}"));
        curl(&[
            "--aws-sigv4",
            "aws:amz:us-east-1:s3",
            "-u",
            &login,
            "-H",
            "x-amz-content-sha256: UNSIGNED-PAYLOAD",
            "-X",
            "PUT",
            "--data-binary",
            content,
            &url,
        ]);
    };
    put("", "");
    let place = |prefix: &str| {
        format!(
            "S3: {{StorageBucket: {bucket}, Prefix: {prefix}, ServiceURL: '{url}', AccessKey: {key}, SecretKey: {secret}}}"
        )
    };
    plays_and_clears(place, put, secret);
}

/// The key of the account in `tests/servers/azurite.sh`.
const AZURITE_KEY: &str = "dGVzdGtleQ==";

/// `login` makes the settings from the account's address, a container and a signature, and names their secret.
fn plays_from_azure(login: impl Fn(&str, &str, &str) -> (String, String)) {
    let address = server("azurite");
    let (account, token) = address.split_once('?').unwrap();
    let container = unique_name();
    let (url, (settings, secret)) = (format!("{account}/{container}"), login(account, &container, token));
    curl(&["-X", "PUT", "-d", "", &format!("{url}?restype=container&{token}")]);
    let put = |name: &str, content: &str| {
        let url = format!("{url}/{name}?{token}");
        curl(&[
            "-X",
            "PUT",
            "-H",
            "x-ms-blob-type: BlockBlob",
            "-H",
            "Content-Type: text/plain",
            "--data-binary",
            content,
            &url,
        ]);
    };
    let place = |prefix: &str| format!("Azure: {{{settings}, Prefix: {prefix}}}");
    plays_and_clears(place, put, &secret);
    let wrong = place("log/").replace(&secret, "d3Jvbmc=");
    Workdir::new().run(&playing(&wrong, "")).exits(1).says("403");
}

fn signature(token: &str) -> String {
    token.split_once("sig=").unwrap().1.to_owned()
}

#[test]
fn a_log_in_azure_is_played_and_cleared_with_a_signature() {
    plays_from_azure(|account, container, token| {
        (format!("Url: '{account}/{container}', SasToken: '{token}'"), signature(token))
    });
    plays_from_azure(|account, container, token| {
        (format!("Url: '{account}/{container}?{token}'"), signature(token))
    });
}

#[test]
fn a_log_in_azure_is_played_and_cleared_with_an_account_key() {
    plays_from_azure(|account, container, _| {
        (format!("Url: '{account}/{container}', AccountKey: {AZURITE_KEY}"), AZURITE_KEY.to_owned())
    });
}

#[test]
fn a_log_in_azure_is_played_and_cleared_with_a_connection_string() {
    let settings = |account: &str, container: &str, proof: &str| {
        format!("ConnectionString: 'BlobEndpoint={account};{proof}', Container: {container}")
    };
    plays_from_azure(|account, container, _| {
        (
            settings(account, container, &format!("AccountName=test;AccountKey={AZURITE_KEY}")),
            AZURITE_KEY.to_owned(),
        )
    });
    plays_from_azure(|account, container, token| {
        (settings(account, container, &format!("SharedAccessSignature={token}")), signature(token))
    });
}

#[test]
fn a_preview_connects_to_no_source() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (workdir, url) = (Workdir::new(), format!("http://{}", listener.local_addr().unwrap()));
    for (generator, settings) in [
        ("FromS3", format!("S3: {{StorageBucket: orders, ServiceURL: '{url}'}}")),
        ("FromDataLake", format!("TrinoServerUri: '{url}', Username: reader, Query: SELECT 1")),
        ("FromChangeLog", format!("Keys: [id], Azure: {{Url: '{url}/test/log', AccountKey: a2V5}}")),
    ] {
        workdir.write(Workdir::SESSION, publishing(&source("out", generator, &settings), "Stdout: {}"));
        workdir.spillway(&["preview", Workdir::SESSION]).exits(0).says("add --connect");
    }
    listener.set_nonblocking(true).unwrap();
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}
