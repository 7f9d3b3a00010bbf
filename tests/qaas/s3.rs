//! Against MinIO.

use aws_sdk_s3::Client;
use aws_sdk_s3::config::{BehaviorVersion, Credentials, Region};
use tokio::runtime::Runtime;
use url::Url;

use crate::support::{Workdir, server, unique_name};
use crate::{generate, lines, numbered, printing, recorded, source, unframed, words};

struct Bucket {
    runtime: Runtime,
    client: Client,
    name: String,
    /// The settings that reach it.
    keys: String,
    secret: String,
}

impl Bucket {
    fn new() -> Self {
        let (url, name) = (Url::parse(&server("minio")).unwrap(), unique_name());
        let (origin, access, secret) =
            (url.origin().ascii_serialization(), url.username(), url.password().unwrap());
        let config = aws_sdk_s3::Config::builder()
            .behavior_version(BehaviorVersion::latest())
            .region(Region::new("us-east-1"))
            .credentials_provider(Credentials::new(access, secret, None, None, "test"))
            .endpoint_url(&origin)
            .force_path_style(true);
        let (runtime, client) = (Runtime::new().unwrap(), Client::from_conf(config.build()));
        runtime.block_on(client.create_bucket().bucket(&name).send()).unwrap();
        let keys = format!(
            "StorageBucket: {name}, ServiceURL: '{origin}', AccessKey: {access}, SecretKey: {secret}"
        );
        Self { runtime, client, name, keys, secret: secret.into() }
    }

    fn put(&self, key: &str, body: impl Into<Vec<u8>>) {
        let call = self.client.put_object().bucket(&self.name).key(key).body(body.into().into());
        self.runtime.block_on(call.send()).unwrap();
    }
}

#[test]
fn objects_are_chosen_like_files() {
    let (bucket, workdir) = (Bucket::new(), Workdir::new());
    for key in ["in/10", "in/9 é+", "in/sub/2", "other"] {
        bucket.put(key, key);
    }
    bucket.put("in/empty", "");
    let read = |s3: &str, keys: &str| {
        generate(&workdir, "FromS3", &format!("{{S3: {{{}, Prefix: in/, {s3}}}, {keys}}}", bucket.keys))
            .exits(0)
    };
    let all = read("", "DataArrangeOrder: FirstNumericalAsc");
    assert_eq!(lines(&all), ["in/sub/2", "in/9 é+", "in/10"]);
    assert_eq!(recorded(&workdir, "Storage.Key"), ["sub/2", "9 é+", "10"]);
    assert_eq!(lines(&read("Delimiter: /, SkipEmptyObjects: false", "")), ["in/10", "in/9 é+", ""]);
    let one = read("", "DataUuidRegexExpression: '^in/[9s]', Count: 1, StorageMetaData: FullPath");
    assert_eq!(recorded(&workdir, "Storage.Key"), lines(&one));
    let plan = workdir.spillway(&["check", Workdir::SESSION]).exits(0);
    workdir.assert_nowhere(&bucket.secret, &[&all, &plan]);
}

#[test]
fn a_long_listing_and_a_large_object_arrive_whole() {
    let (bucket, workdir) = (Bucket::new(), Workdir::new());
    let fill = printing(&[numbered("it", 1010)], "")
        .replace("Stdout: {}", &format!("S3Bucket: {{{}}}", bucket.keys));
    workdir.run(&fill).exits(0);
    let large: Vec<u8> = (0..9 << 20).map(|position: u32| (position % 251) as u8).collect();
    bucket.put("large", large.clone());
    let settings = format!("{{S3: {{{}}}, DataArrangeOrder: FirstNumericalAsc}}", bucket.keys);
    let yaml = unframed(&printing(&[source("it", "FromS3", &settings, "")], ""));
    let small: String = (0..1010).map(|number| format!("\"it{number}\"")).collect();
    assert!(workdir.run(&yaml).exits(0).stdout == [small.as_bytes(), &large].concat());
}

#[test]
fn a_resume_takes_the_same_objects_and_refuses_a_changed_one() {
    let (bucket, workdir) = (Bucket::new(), Workdir::new());
    let settings = format!("{{S3: {{{}}}, LoadMetadataFirst: false}}", bucket.keys);
    let yaml = printing(
        &[source("it", "FromS3", &settings, "")],
        "MetaData: {OrderKey: '{{ id }}'}, DeadLetter: {Path: dead}",
    );
    bucket.put("a", "{}");
    workdir.run(&yaml).exits(1).says("`LoadMetadataFirst` has no effect");
    bucket.put("a", "[]");
    workdir.start(&yaml, &["--resume", "last"]).wait().exits(2).says("`it` reads has changed");
    bucket.put("a", "{}");
    assert_eq!(workdir.start(&yaml, &["--resume", "last"]).wait().exits(1).count("failed"), 1);
}

#[test]
fn a_refused_login_is_named_without_the_key() {
    let (bucket, workdir) = (Bucket::new(), Workdir::new());
    let keys = bucket.keys.replace(&bucket.secret, "wrong-hunter2");
    let read =
        generate(&workdir, "FromS3", &format!("{{S3: {{{keys}}}}}")).exits(1).says("SignatureDoesNotMatch");
    workdir.write(
        Workdir::SESSION,
        printing(&[numbered("it", 1)], "") + &format!("Storages: [{{S3: {{{keys}}}}}]"),
    );
    let stored = workdir.spillway(&["act", Workdir::SESSION]).exits(1).says("cannot store s.json in s3://");
    workdir.assert_nowhere("hunter2", &[&read, &stored]);
}

#[test]
fn a_session_stored_in_a_bucket_is_replayed_from_it() {
    let (bucket, workdir) = (Bucket::new(), Workdir::new());
    let storages = format!("Storages: [{{S3: {{{}, Prefix: run-}}}}]", bucket.keys);
    workdir.write(Workdir::SESSION, printing(&[numbered("it", 3)], "") + &storages);
    workdir.write("cases/e:u.yaml", "");
    workdir.spillway(&["act", Workdir::SESSION, "-c", "cases"]).exits(0);
    let listing =
        bucket.runtime.block_on(bucket.client.list_objects_v2().bucket(&bucket.name).send()).unwrap();
    assert_eq!(
        Vec::from_iter(listing.contents().iter().flat_map(|object| object.key())),
        ["run-cases_e:u.yaml/s.json"]
    );
    let lists = "[{SessionName: s, CommunicationDataList: [{Name: p, Type: Input}]}]";
    let sources = [
        source("it", "FromSessionDataDataSources", lists, "DataSourceNames: [stored]"),
        source("stored", "FromS3", &format!("{{S3: {{{}}}}}", bucket.keys), ""),
    ];
    assert_eq!(words(&workdir.run(&printing(&sources, "")).exits(0)), "it0 it1 it2");
}
