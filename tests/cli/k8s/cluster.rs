//! A namespace on a real API server, and a stand-in for the kubelet that runs its pods as local processes.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use url::Url;

use crate::support::{Running, Workdir, server, unique_name, wait_until};

pub struct Cluster {
    server: Url,
    pub namespace: String,
    /// The node's disk.
    pub node: Workdir,
}

impl Cluster {
    /// The namespace admits only pods that meet the `restricted` security standard.
    pub fn new() -> Self {
        let cluster = Self {
            server: server("kubernetes").parse().unwrap(),
            namespace: unique_name(),
            node: Workdir::new(),
        };
        let labels = json!({"pod-security.kubernetes.io/enforce": "restricted"});
        let namespace = json!({"metadata": {"name": cluster.namespace, "labels": labels}});
        cluster.call("POST", "/api/v1/namespaces", "json", &namespace.to_string()).unwrap();
        wait_until("the namespace has its account", || {
            cluster.call("GET", &cluster.path("serviceaccounts/default"), "json", "").is_ok()
        });
        cluster
    }

    fn call(&self, method: &str, path: &str, format: &str, body: &str) -> Result<Value, String> {
        let (_, certificate) = self.server.query_pairs().next().unwrap();
        let mut curl = Command::new("curl")
            .args([
                "--silent",
                "--show-error",
                "--fail-with-body",
                "--noproxy",
                "*",
                "--cacert",
                &certificate,
            ])
            .args(["--oauth2-bearer", self.server.username(), "--request", method, "--data-binary", "@-"])
            .args(["--header", &format!("Content-Type: application/{format}")])
            .arg(self.server.origin().ascii_serialization() + path)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        curl.stdin.take().unwrap().write_all(body.as_bytes()).unwrap();
        let output = curl.wait_with_output().unwrap();
        match output.status.success() {
            true => Ok(serde_json::from_slice(&output.stdout).unwrap()),
            false => Err(String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned()),
        }
    }

    fn path(&self, object: &str) -> String {
        let group = if object.starts_with("jobs") { "apis/batch" } else { "api" };
        format!("/{group}/v1/namespaces/{}/{object}", self.namespace)
    }

    pub fn get(&self, object: &str) -> Value {
        self.call("GET", &self.path(object), "json", "").unwrap()
    }

    /// As `kubectl apply --server-side`, with unknown and repeated fields refused. Gives each object by its kind.
    pub fn apply(&self, manifest: &str) -> Result<BTreeMap<String, Value>, String> {
        let apply = |document: &str| {
            let value =
                |key| document.lines().find_map(|line| line.strip_prefix(key)).unwrap().trim_matches('"');
            let object = format!("{}s/{}", value("kind: ").to_lowercase(), value("  name: "));
            let path = self.path(&object) + "?fieldManager=test&fieldValidation=Strict";
            Ok((value("kind: ").to_owned(), self.call("PATCH", &path, "apply-patch+yaml", document)?))
        };
        format!("\n{manifest}")
            .split("\n---\n")
            .skip(1)
            .map(|document| apply(&format!("{document}\n")))
            .collect()
    }

    /// Runs the `kubectl create secret` command in `advice` in a shell, with a stand-in for `kubectl`.
    pub fn create_secret(&self, advice: &str, workdir: &Workdir, variables: &[(&str, &str)]) {
        let command = &advice[advice.find("kubectl create secret").expect(advice)..];
        let script =
            format!("kubectl() {{ printf '%s\\0' \"$@\"; }}\n{}", command.split("\n\n").next().unwrap());
        let mut shell = workdir.program("sh");
        shell.args(["-c", &script]).envs(variables.iter().copied());
        let printed = workdir.spawn(shell).wait().exits(0);
        let words: Vec<_> = printed.stdout_text().split('\0').collect();
        let entry = |word: &&str| {
            let (option, (key, value)) =
                word.split_once('=').map(|(option, rest)| (option, rest.split_once('=').unwrap()))?;
            let bytes =
                if option == "--from-file" { fs::read(workdir.path(value)).unwrap() } else { value.into() };
            Some((key.to_owned(), BASE64_STANDARD.encode(bytes)))
        };
        let data: BTreeMap<_, _> = words.iter().filter_map(entry).collect();
        let secret = json!({"metadata": {"name": words[3]}, "data": data});
        self.call("POST", &self.path("secrets"), "json", &secret.to_string()).unwrap();
    }

    /// Waits for the Job controller to make a pod for this shard that has not ended.
    pub fn pod(&self, job: &Value, index: usize) -> Value {
        let mut found = None;
        wait_until("the shard has a pod", || {
            found = self.pods(job, index).into_iter().find(|pod| pod["status"]["phase"] == "Pending");
            found.is_some()
        });
        found.unwrap()
    }

    pub fn pods(&self, job: &Value, index: usize) -> Vec<Value> {
        let (label, name) = ("batch.kubernetes.io", text(&job["metadata"]["name"]));
        let selector = format!("{label}/job-name%3D{name},{label}/job-completion-index%3D{index}");
        list(&self.get(&format!("pods?labelSelector={selector}"))["items"]).to_vec()
    }

    /// Tells the API server how a pod's process ended.
    pub fn report(&self, pod: &Value, code: i32) {
        // The controller's delay before a retry counts from the finish.
        let state = json!({"terminated": {"exitCode": code, "finishedAt": "2020-01-01T00:00:00Z"}});
        let container = json!({"name": "spillway", "state": state, "image": "", "imageID": "", "ready": false, "restartCount": 0});
        let status = json!({"status": {"phase": if code == 0 { "Succeeded" } else { "Failed" }, "containerStatuses": [container]}});
        let path = self.path(&format!("pods/{}/status", text(&pod["metadata"]["name"])));
        self.call("PATCH", &path, "merge-patch+json", &status.to_string()).unwrap();
    }

    /// Waits for the Job to end, and gives its status.
    pub fn await_job(&self, job: &Value, condition: &str) -> Value {
        let status = || self.get(&format!("jobs/{}", text(&job["metadata"]["name"])))["status"].clone();
        wait_until(condition, || list(&status()["conditions"]).iter().any(|met| met["type"] == condition));
        status()
    }

    /// The folder that stands for a claim's volume.
    pub fn volume(&self) -> PathBuf {
        self.node.path("pod/spillway/data")
    }

    /// Mounts the pod's volumes below `pod/` and starts its container, with nothing of this process's environment.
    /// The pods share those folders, but the files of a ConfigMap are laid out anew for each.
    pub fn start(&self, pod: &Value) -> Running {
        let container = &pod["spec"]["containers"][0];
        let inside = |path: &Value| self.node.path(&format!("pod{}", text(path)));
        for mount in list(&container["volumeMounts"]) {
            let volume =
                list(&pod["spec"]["volumes"]).iter().find(|volume| volume["name"] == mount["name"]).unwrap();
            let sources = list(&volume["projected"]["sources"]).iter().chain([volume]);
            project(&inside(&mount["mountPath"]), sources.flat_map(|source| self.files(source)).collect());
        }
        let variables: BTreeMap<_, _> = list(&container["env"])
            .iter()
            .map(|entry| (text(&entry["name"]), self.variable(entry, pod)))
            .collect();
        assert_eq!(container["command"], json!(["spillway"]));
        let mut command = self.node.command(&[]);
        command.args(list(&container["args"]).iter().map(|word| expand(text(word), &variables)));
        command.env_clear().envs(&variables).current_dir(inside(&container["workingDir"]));
        command.env("SPILLWAY_CACHE_DIR", inside(&variables["SPILLWAY_CACHE_DIR"].as_str().into()));
        self.node.spawn(command)
    }

    fn files(&self, source: &Value) -> Vec<(String, Vec<u8>)> {
        let mut files = Vec::new();
        for (kind, encoded) in [("configMap", "binaryData"), ("secret", "data")] {
            let Some(name) = source[kind]["name"].as_str() else { continue };
            let object = self.get(&format!("{}s/{name}", kind.to_lowercase()));
            for item in list(&source[kind]["items"]) {
                let key = text(&item["key"]);
                let content =
                    object[encoded].get(key).map_or_else(|| text(&object["data"][key]).into(), decode);
                files.push((text(&item["path"]).to_owned(), content));
            }
        }
        files
    }

    fn variable(&self, entry: &Value, pod: &Value) -> String {
        let from = &entry["valueFrom"];
        if let Some(reference) = from.get("secretKeyRef") {
            let secret = self.get(&format!("secrets/{}", text(&reference["name"])));
            String::from_utf8(decode(&secret["data"][text(&reference["key"])])).unwrap()
        } else if let Some(field) = from["fieldRef"]["fieldPath"].as_str() {
            let (map, key) = field.strip_prefix("metadata.").unwrap().split_once("['").unwrap();
            text(&pod["metadata"][map][key.trim_end_matches("']")]).to_owned()
        } else {
            text(&entry["value"]).to_owned()
        }
    }
}

/// The kubelet's layout: the files in a hidden folder, `..data` as a link to it, and a link for each top entry.
fn project(mount: &Path, files: Vec<(String, Vec<u8>)>) {
    fs::create_dir_all(mount).unwrap();
    let hidden = format!("..{}", unique_name());
    for (path, content) in &files {
        let file = mount.join(&hidden).join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, content).unwrap();
    }
    let link = |name: &str, target: &str| {
        symlink(target, mount.join("..new")).unwrap();
        fs::rename(mount.join("..new"), mount.join(name)).unwrap();
    };
    files.iter().take(1).for_each(|_| link("..data", &hidden));
    for top in files.iter().filter_map(|(path, _)| path.split('/').next()) {
        link(top, &format!("..data/{top}"));
    }
}

/// As Kubernetes reads an argument: `$$` is `$`, and `$(NAME)` is that variable, if there is one.
fn expand(word: &str, variables: &BTreeMap<&str, String>) -> String {
    let fill = |piece: &str| {
        variables
            .iter()
            .fold(piece.to_owned(), |piece, (name, value)| piece.replace(&format!("$({name})"), value))
    };
    word.split("$$").map(fill).collect::<Vec<_>>().join("$")
}

fn decode(value: &Value) -> Vec<u8> {
    BASE64_STANDARD.decode(text(value)).unwrap()
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().expect("text")
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
