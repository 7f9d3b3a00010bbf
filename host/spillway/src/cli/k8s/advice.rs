//! What to do with the manifest, for standard error.

use spillway::Session;
use spillway::config::Supply;

use super::Job;
use super::manifest::VOLUME_MOUNT;
use crate::cli::for_shell;

pub fn next_steps(job: &Job, sessions: &[Session]) -> String {
    let (names, arguments) = (&job.names, job.arguments);
    let mut lines = vec![format!("Job {}: {} shards, seed {}.", names.job, arguments.shards, job.seed)];
    lines.extend(job.bundle.notes.iter().cloned());
    for (target, profile) in super::profiles(sessions) {
        if ["127.0.0.1", "localhost", "[::1]"].iter().any(|host| profile.destination.contains(host)) {
            lines.push(format!("{target} is sent to a loopback address, which in a pod is the pod itself."));
        }
    }
    if job.spans_nodes() {
        lines.push(
            "The volume must allow ReadWriteMany. If the cluster has no such storage, use --one-node."
                .to_owned(),
        );
    }
    lines.extend(secret_command(job));
    // A plain `apply` copies each object into an annotation, which holds less than a ConfigMap does.
    lines.push("\nStart it with:\n  kubectl apply --server-side -f MANIFEST".to_owned());
    let command = if arguments.shards > 1 { "merge" } else { "show" };
    let claim = arguments.claim.as_ref().unwrap_or(&names.launch);
    lines.push(format!(
        "\nThen, in a pod with the claim {claim} at {VOLUME_MOUNT}:\n  spillway runs {command} --store {VOLUME_MOUNT}/{}",
        names.launch
    ));
    lines.join("\n")
}

fn secret_command(job: &Job) -> Option<String> {
    let (mut options, mut origins) = (Vec::new(), String::new());
    let further = job.further_variables().into_iter().map(|name| (name, Supply::Variable(name.clone())));
    for (key, supply) in job.bundle.variables.iter().map(|(key, supply)| (key, supply.clone())).chain(further)
    {
        let value = match supply {
            Supply::Variable(name) if super::names::variable(&name).is_ok() => format!("${{{name}?}}"),
            Supply::Variable(name) => format!("$(printenv {})", for_shell(&name)),
            Supply::Written(place) => {
                origins += &format!("  {key}: the whole value at {place}\n");
                format!("${{{key}?}}")
            }
        };
        options.push(format!("--from-literal={key}=\"{value}\""));
    }
    let hidden = job.bundle.files.iter().filter(|file| file.content.is_none());
    options
        .extend(hidden.map(|file| for_shell(&format!("--from-file={}={}", file.key, file.here.display()))));
    if options.is_empty() {
        return None;
    }
    if !origins.is_empty() {
        origins.insert_str(0, "Set these variables to what is written in the session:\n");
    }
    let namespace =
        job.arguments.namespace.as_ref().map(|name| format!(" --namespace {name}")).unwrap_or_default();
    Some(format!(
        "\nThe manifest holds no secret. The pods wait for the Secret {0}.\n{origins}Create it with:\n  \
         kubectl create secret generic {0}{namespace} \\\n    {1}",
        job.names.secret,
        options.join(" \\\n    ")
    ))
}
