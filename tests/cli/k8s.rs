//! `k8s`, against Kubernetes' own API server and Job controller. No pod runs in a container.

mod cluster;
mod packing;

use serde_json::json;

use self::cluster::{Cluster, text};
use crate::session;
use crate::support::{Finished, Workdir};

const FILE: &str = "My Load_Test.yaml";

/// `k8s` on `yaml`, for two shards unless `arguments` say otherwise.
fn k8s(workdir: &Workdir, yaml: &str, arguments: &[&str], variables: &[(&str, &str)]) -> Finished {
    workdir.write(FILE, yaml);
    let mut command = workdir.command(&["k8s", FILE, "--image", "registry.example/spillway:1"]);
    if !arguments.contains(&"--shards") {
        command.args(["--shards", "2"]);
    }
    command.args(arguments).envs(variables.iter().copied());
    workdir.spawn(command).wait()
}

#[cfg(feature = "redis")]
#[test]
fn a_killed_pod_resumes_its_shard_and_the_shards_merge_into_the_whole_run() {
    use std::collections::BTreeSet;
    use std::io::{Read, Write};

    use crate::support::{OwnServer, guest};

    const ITEMS: usize = 3000;
    const PASSWORD: &str = "it's$(HOME)${x}";
    let (workdir, cluster) = (Workdir::new(), Cluster::new());
    let redis = OwnServer::start("redis", &["--requirepass", PASSWORD]);
    let address = redis.address();
    let stored = || {
        let (mut connection, mut reply) = (std::net::TcpStream::connect(&address).unwrap(), String::new());
        write!(connection, "AUTH \"{PASSWORD}\"\r\nLRANGE orders 0 -1\r\nQUIT\r\n").unwrap();
        connection.read_to_string(&mut reply).unwrap();
        reply.lines().filter(|line| line.starts_with('{')).map(str::to_owned).collect::<Vec<_>>()
    };
    let line = |id: usize, email: &str| format!(r#"{{"id":{id},"email":"{email}"}}"#);
    workdir
        .write("in/orders.jsonl", (0..ITEMS).map(|id| line(id, "a@example.com") + "\n").collect::<String>());
    workdir.write("redact.wasm", std::fs::read(guest("redact")).unwrap());
    workdir.write("login.yaml", "Sessions:0:Publishers:0:Redis:Password: ${REDIS_PASSWORD}");
    let keys = format!(
        "Filters: [Redact: {{fields: [email]}}], Policies: [LoadBalance: {{Rate: 1}}], MetaData: {{Redis: {{Key: orders}}}}, \
         Redis: {{HostNames: ['{address}'], RedisDataType: ListRightPush}}"
    );
    let yaml = crate::from_lines("in/", &keys) + "\nPlugins: [{Name: Redact, Component: redact.wasm}]";
    let rate = "Sessions:0:Publishers:0:Policies:0:LoadBalance:Rate=750";
    let arguments = ["--shards", "3", "--namespace", &cluster.namespace, "-w", "login.yaml", "-r", rate];
    let variables = [("REDIS_PASSWORD", PASSWORD)];
    let made = k8s(&workdir, &yaml, &arguments, &variables).exits(0).says("loopback");
    assert!(!made.stdout_text().contains("(HOME)") && !made.stderr.contains("(HOME)"));
    cluster.create_secret(&made.stderr, &workdir, &variables);
    drop(workdir);

    let job = cluster.apply(made.stdout_text()).unwrap().remove("Job").unwrap();
    let pods = [0, 1, 2].map(|index| cluster.pod(&job, index));
    let mut processes: Vec<_> = pods.iter().map(|pod| cluster.start(pod)).collect();
    let mut victim = processes.pop().unwrap();
    victim.wait_until("shard 2 has sent", || stored().contains(&line(302, "[redacted]")));
    victim.signal("KILL");
    assert_eq!(victim.wait().code, None);
    cluster.report(&pods[2], 137);
    let again = cluster.pod(&job, 2);
    processes.push(cluster.start(&again));
    for (process, pod) in processes.into_iter().zip([&pods[0], &pods[1], &again]) {
        process.wait().exits(0);
        cluster.report(pod, 0);
    }
    assert_eq!(cluster.await_job(&job, "Complete")["completedIndexes"], "0-2");

    let store = made.stderr.trim_end().rsplit_once("--store /spillway/data/").unwrap().1;
    let store = cluster.volume().join(store);
    let runs = |arguments: &[&str]| {
        cluster.node.spillway(&[&["runs", "--store", store.to_str().unwrap()], arguments].concat())
    };
    runs(&["merge"]).exits(0);
    let summary: serde_json::Value =
        serde_json::from_slice(&runs(&["show", "--json"]).exits(0).stdout).unwrap();
    let publisher = &summary["publishers"][0];
    assert_eq!((&summary["status"], &summary["resumes"]), (&json!("succeeded"), &json!(1)));
    assert_eq!((&publisher["confirmed"], &publisher["unknown"]), (&json!(ITEMS), &json!(0)));
    assert_eq!(runs(&["export", "--format", "jsonl"]).exits(0).stdout_text().lines().count(), ITEMS);
    let arrived = stored();
    assert!(arrived.len() - ITEMS <= publisher["resent"].as_u64().unwrap() as usize);
    let expected: BTreeSet<_> = (0..ITEMS).map(|id| line(id, "[redacted]")).collect();
    assert_eq!(BTreeSet::from_iter(arrived.clone()), expected);

    // The same manifest, applied once more, has nothing left to send.
    cluster.start(&pods[0]).wait().exits(0);
    assert_eq!(stored().len(), arrived.len());
}

#[test]
fn a_refused_file_is_not_retried_and_a_failed_run_is() {
    let (workdir, cluster) = (Workdir::new(), Cluster::new());
    let made = k8s(&workdir, &session(4, "Stdout: {}"), &["--retries", "1"], &[]).exits(0);
    let job = cluster.apply(made.stdout_text()).unwrap().remove("Job").unwrap();
    for (index, code) in [(0, 2), (1, 1), (1, 1)] {
        cluster.report(&cluster.pod(&job, index), code);
    }
    assert_eq!(cluster.await_job(&job, "Failed")["failedIndexes"], "0,1");
    assert_eq!([0, 1].map(|index| cluster.pods(&job, index).len()), [1, 2]);
}

#[test]
fn a_new_job_is_never_taken_for_a_finished_one() {
    let (workdir, cluster) = (Workdir::new(), Cluster::new());
    let yaml = session(4, "Stdout: {}");
    let launch = |arguments: &[&str]| {
        let made =
            k8s(&workdir, &yaml, &[&["--seed", "5", "--claim", "mine"], arguments].concat(), &[]).exits(0);
        cluster.apply(made.stdout_text())
    };
    let sent = [launch(&[]), launch(&[])].map(|objects| {
        let objects = objects.unwrap();
        assert_eq!(objects.keys().collect::<Vec<_>>(), ["ConfigMap", "Job"]);
        assert!(text(&objects["Job"]["metadata"]["name"]).starts_with("my-load-test-"));
        cluster.start(&cluster.pod(&objects["Job"], 1)).wait().exits(0).stdout_text().to_owned()
    });
    assert_eq!((crate::ids(&sent[0]), &sent[0]), (vec![1, 3], &sent[1]));

    assert_eq!(launch(&["--name", "Nightly run"]).unwrap()["Job"]["metadata"]["name"], "nightly-run");
    assert!(launch(&["--name", "Nightly run"]).unwrap_err().contains("immutable"));
}

#[test]
fn options_reach_the_pod_and_text_stays_text() {
    const NAME: &str = "a\"b: $(SPILLWAY_CACHE_DIR) $$ #c";
    const BODY: &str = "x\n---\nkind: Secret\u{2028}${y} $(z) é\u{85} ";
    let (workdir, cluster) = (Workdir::new(), Cluster::new());
    let publishers = json!([{"Name": "p", "DataSourceNames": ["d"], "Stdout": {}}]);
    let settings =
        json!({"Count": 1, "Body": {"text": BODY.replace("${", "$${"), "no": "no", "n": 1.50, "z": "007"}});
    let yaml = json!({
        "DataSources": [{"Name": "d", "Generator": "Template", "GeneratorConfiguration": settings}],
        "Sessions": [{"Name": NAME, "Publishers": publishers}, {"Name": "other", "Publishers": publishers}],
    });
    let yaml = yaml.to_string().replace('\u{2028}', "\\u2028").replace('\u{85}', "\\u0085");
    let options = "--name 123 --one-node --storage-class 0 --storage-size 2Gi --cpu 0.5 --memory 300Mi --grace-period 9 \
                   --service-account default --start-at 2020-01-01T01:00:00+01:00 --shards 1 -i";
    let arguments: Vec<_> = options.split_whitespace().chain([NAME]).collect();
    let objects = cluster.apply(k8s(&workdir, &yaml, &arguments, &[]).exits(0).stdout_text()).unwrap();
    let claim = &objects["PersistentVolumeClaim"]["spec"];
    assert_eq!((&claim["accessModes"], &claim["storageClassName"]), (&json!(["ReadWriteOnce"]), &json!("0")));
    let pod = cluster.pod(&objects["Job"], 0);
    let container = &pod["spec"]["containers"][0];
    assert_eq!(container["resources"]["requests"], json!({"cpu": "500m", "memory": "300Mi"}));
    assert_eq!(pod["spec"]["terminationGracePeriodSeconds"], 9);
    assert!(container["args"].to_string().contains(r#""--start-at","2020-01-01T00:00:00Z""#));
    let sent: serde_json::Value =
        serde_json::from_slice(&cluster.start(&pod).wait().exits(0).stdout).unwrap();
    assert_eq!(sent, json!({"text": BODY, "no": "no", "n": 1.50, "z": "007"}));
}

#[test]
fn what_no_job_could_run_is_refused() {
    let (workdir, fine) = (Workdir::new(), session(4, "Stdout: {}"));
    workdir.write("cases/a.yaml", "{}");
    workdir.write("cases/b.yaml", "{}");
    workdir.write("0.jsonl", "1\n");
    let refused: [(&str, &[&str], &str); 10] = [
        (&session(4, "Stdoot: {}"), &[], "Stdoot"),
        (&session(4, "Stdout: {}, Policies: [StopOnMatch: {Contains: x}]"), &[], "StopOnMatch"),
        (&crate::from_lines("'-'", "Stdout: {}"), &["--shards", "1"], "no pipe"),
        (&crate::from_lines("'${JOB_COMPLETION_INDEX}.jsonl'", "Stdout: {}"), &[], "the same files"),
        (&fine, &["-c", "cases"], "one case"),
        (&fine, &["--shards", "0"], "--shards"),
        (&fine, &["--namespace", "Prod"], "lower-case"),
        (&fine, &["--memory", "512m"], "512Mi"),
        (&fine, &["--start-at", "noon"], "--start-at"),
        (&fine, &["--provided", "typo=/x"], "no path in the file"),
    ];
    for (yaml, arguments, reason) in refused {
        assert_eq!(k8s(&workdir, yaml, arguments, &[]).exits(2).says(reason).stdout_text(), "");
    }
}
