//! The YAML of the ConfigMap, the claim and the Job. Text that is not ours goes through `quoted`.

use std::io::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use spillway::config::yaml_string as quoted;

use super::Job;
use super::bundle::{self, PackedFile};
use crate::cli::Exit;

/// The pod's working directory. [`bundle::FOLDER`] leads from it to [`SESSION_MOUNT`].
pub const VOLUME_MOUNT: &str = "/spillway/data";
const SESSION_MOUNT: &str = "/spillway/session";
/// The Dockerfile's user.
const USER: u32 = 65532;

pub fn write(job: &Job, out: &mut dyn Write) -> io::Result<()> {
    config_map(job, out)?;
    if job.arguments.claim.is_none() {
        claim(job, out)?;
    }
    head(job, "batch/v1", "Job", &job.names.job, out)?;
    job_spec(job, out)?;
    container(job, out)?;
    volumes(job, out)
}

fn labels(job: &Job) -> String {
    format!("{{app.kubernetes.io/name: spillway, app.kubernetes.io/instance: {}}}", quoted(&job.names.launch))
}

fn head(job: &Job, version: &str, kind: &str, name: &str, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "---\napiVersion: {version}\nkind: {kind}\nmetadata:\n  name: {}", quoted(name))?;
    optional("  namespace", job.arguments.namespace.as_deref(), out)?;
    writeln!(out, "  labels: {}", labels(job))
}

fn optional(key: &str, value: Option<&str>, out: &mut dyn Write) -> io::Result<()> {
    value.map_or(Ok(()), |value| writeln!(out, "{key}: {}", quoted(value)))
}

fn config_map(job: &Job, out: &mut dyn Write) -> io::Result<()> {
    head(job, "v1", "ConfigMap", &job.names.launch, out)?;
    writeln!(out, "immutable: true\ndata:\n  {}: |", bundle::SESSION_FILE)?;
    job.bundle.session.lines().try_for_each(|line| writeln!(out, "    {line}"))?;
    let packed = job.bundle.files.iter().filter_map(|file| Some((&file.key, file.content.as_ref()?)));
    for (position, (key, content)) in packed.enumerate() {
        let heading = if position == 0 { "binaryData:\n" } else { "" };
        writeln!(out, "{heading}  {key}: \"{}\"", BASE64_STANDARD.encode(content))?;
    }
    Ok(())
}

fn claim(job: &Job, out: &mut dyn Write) -> io::Result<()> {
    head(job, "v1", "PersistentVolumeClaim", &job.names.launch, out)?;
    let mode = if job.spans_nodes() { "ReadWriteMany" } else { "ReadWriteOnce" };
    writeln!(out, "spec:\n  accessModes: [{mode}]")?;
    optional("  storageClassName", job.arguments.storage_class.as_deref(), out)?;
    writeln!(out, "  resources:\n    requests: {{storage: {}}}", quoted(&job.arguments.storage_size))
}

fn job_spec(job: &Job, out: &mut dyn Write) -> io::Result<()> {
    let super::Arguments { shards, retries, grace_period, .. } = job.arguments;
    let (labels, bad_input) = (labels(job), Exit::BadInput as u8);
    writeln!(
        out,
        r#"spec:
  completionMode: Indexed
  completions: {shards}
  parallelism: {shards}
  backoffLimitPerIndex: {retries}
  # A shard's next pod starts only once the last one has let go of the record.
  podReplacementPolicy: Failed
  podFailurePolicy:
    rules:
      # An eviction costs no retry.
      - action: Ignore
        onPodConditions: [{{type: DisruptionTarget, status: "True"}}]
      # A refused file would be refused again.
      - action: FailIndex
        onExitCodes: {{containerName: spillway, operator: In, values: [{bad_input}]}}
  template:
    metadata:
      labels: {labels}
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: {grace_period}
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: {USER}
        runAsGroup: {USER}
        fsGroup: {USER}
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {{type: RuntimeDefault}}"#
    )?;
    optional("      serviceAccountName", job.arguments.service_account.as_deref(), out)?;
    if job.arguments.one_node {
        writeln!(
            out,
            "      affinity:
        podAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {labels}"
        )?;
    }
    Ok(())
}

fn command_line(job: &Job) -> Vec<String> {
    let (shards, seed) = (job.arguments.shards, job.seed);
    let (file, store) = (format!("{}/{}", bundle::FOLDER, bundle::SESSION_FILE), &job.names.launch);
    let ours = format!("run {file} --shards {shards} --seed {seed} --store {store} --resume auto");
    let start = job.arguments.start_at.iter().flat_map(|time| ["--start-at".to_owned(), time.to_string()]);
    ours.split(' ').map(str::to_owned).chain(start).chain(job.arguments.input.selection()).collect()
}

fn container(job: &Job, out: &mut dyn Write) -> io::Result<()> {
    // Kubernetes expands `$(NAME)` in arguments, and reads `$$` as `$`.
    let arguments: Vec<_> = command_line(job).iter().map(|word| quoted(&word.replace('$', "$$"))).collect();
    let (image, arguments) = (quoted(&job.arguments.image), arguments.join(", "));
    let (cpu, memory) = (quoted(&job.arguments.cpu), quoted(&job.arguments.memory));
    writeln!(
        out,
        "      containers:
        - name: spillway
          image: {image}
          command: [spillway]
          args: [{arguments}]
          workingDir: {VOLUME_MOUNT}
          terminationMessagePolicy: FallbackToLogsOnError
          # A limit on CPU would throttle the pod in bursts, which shows as latency.
          resources:
            requests: {{cpu: {cpu}, memory: {memory}}}
            limits: {{memory: {memory}}}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {{drop: [ALL]}}
          volumeMounts:
            - {{name: session, mountPath: {SESSION_MOUNT}, readOnly: true}}
            - {{name: data, mountPath: {VOLUME_MOUNT}}}
            - {{name: tmp, mountPath: /tmp}}
          env:
            - {{name: SPILLWAY_CACHE_DIR, value: /tmp/spillway-cache}}"
    )?;
    let secret = quoted(&job.names.secret);
    for name in job.bundle.variables.keys().chain(job.further_variables()).map(|name| quoted(name)) {
        writeln!(out, "            - name: {name}")?;
        writeln!(out, "              valueFrom: {{secretKeyRef: {{name: {secret}, key: {name}}}}}")?;
    }
    Ok(())
}

fn volumes(job: &Job, out: &mut dyn Write) -> io::Result<()> {
    let claim = quoted(job.arguments.claim.as_ref().unwrap_or(&job.names.launch));
    writeln!(
        out,
        "      volumes:
        - name: data
          persistentVolumeClaim: {{claimName: {claim}}}
        - name: tmp
          emptyDir: {{}}
        - name: session"
    )?;
    let item = |file: &PackedFile| format!("{{key: {}, path: {}}}", file.key, quoted(&file.there));
    let (open, hidden): (Vec<_>, Vec<_>) = job.bundle.files.iter().partition(|file| file.content.is_some());
    let session = format!("{{key: {0}, path: {0}}}", bundle::SESSION_FILE);
    let open: Vec<_> = [session].into_iter().chain(open.into_iter().map(item)).collect();
    if hidden.is_empty() {
        return source("          configMap:", &job.names.launch, &open, out);
    }
    writeln!(out, "          projected:\n            sources:")?;
    source("              - configMap:", &job.names.launch, &open, out)?;
    source(
        "              - secret:",
        &job.names.secret,
        &hidden.into_iter().map(item).collect::<Vec<_>>(),
        out,
    )
}

/// Files from a ConfigMap or a Secret, indented under `heading`.
fn source(heading: &str, name: &str, items: &[String], out: &mut dyn Write) -> io::Result<()> {
    let margin = " ".repeat(heading.find(char::is_alphabetic).unwrap_or_default() + 2);
    writeln!(out, "{heading}\n{margin}name: {}\n{margin}items:", quoted(name))?;
    items.iter().try_for_each(|item| writeln!(out, "{margin}  - {item}"))
}
