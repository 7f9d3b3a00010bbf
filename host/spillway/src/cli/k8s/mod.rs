//! `k8s`: a session file as an Indexed Job.

mod advice;
mod bundle;
mod kinds;
mod manifest;
mod names;

use std::path::PathBuf;

use clap::{Args, value_parser};
use jiff::Timestamp;
use spillway::Session;
use spillway::config::{Layers, file_name};
use spillway::core::sender::Profile;
use spillway::core::stage::Shard;

use self::bundle::Bundle;
use self::names::Names;
use super::input::Input;
use super::{Exit, Failure, console};

/// Kubernetes sets this in each pod of an Indexed Job.
const INDEX_VARIABLE: &str = "JOB_COMPLETION_INDEX";

#[derive(Args)]
pub struct Arguments {
    /// How many pods share the work
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=Shard::MAX_COUNT.into()))]
    shards: u32,
    /// An image with `spillway` on its PATH
    #[arg(long, value_parser = names::image)]
    image: String,
    /// The seed of all shards [default: random]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Every shard waits for this time, such as 2030-01-31T09:00:00Z
    #[arg(long, value_name = "TIME")]
    start_at: Option<Timestamp>,
    /// The Job's name [default: the file's name and a random ending]
    #[arg(long, help_heading = CLUSTER)]
    name: Option<String>,
    /// The namespace [default: kubectl's]
    #[arg(long, value_parser = names::label, help_heading = CLUSTER)]
    namespace: Option<String>,
    /// The Secret that the pods read [default: the Job's name without the ending, and -secrets]
    #[arg(long, value_name = "NAME", value_parser = names::subdomain, help_heading = CLUSTER)]
    secret: Option<String>,
    /// Also set these variables from the Secret, such as AWS_ACCESS_KEY_ID
    #[arg(long, value_name = "NAME", value_parser = names::variable, help_heading = CLUSTER)]
    env: Vec<String>,
    /// The pods' service account
    #[arg(long, value_name = "NAME", value_parser = names::subdomain, help_heading = CLUSTER)]
    service_account: Option<String>,
    /// The CPU that a pod requests
    #[arg(long, value_name = "QUANTITY", default_value = "1", value_parser = names::cpus, help_heading = CLUSTER)]
    cpu: String,
    /// The memory that a pod requests and is limited to
    #[arg(long, value_name = "QUANTITY", default_value = "1Gi", value_parser = names::size, help_heading = CLUSTER)]
    memory: String,
    /// How often a shard that fails is resumed
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = value_parser!(i32).range(0..), help_heading = CLUSTER)]
    retries: i32,
    /// How long a pod that is told to stop may drain
    #[arg(long, value_name = "SECONDS", default_value_t = 120, help_heading = CLUSTER)]
    grace_period: u32,
    /// Keep the record on this existing PersistentVolumeClaim
    #[arg(long, value_name = "NAME", value_parser = names::subdomain, help_heading = STORAGE)]
    claim: Option<String>,
    /// The size of the new claim
    #[arg(long, value_name = "QUANTITY", default_value = "10Gi", value_parser = names::size, conflicts_with = "claim", help_heading = STORAGE)]
    storage_size: String,
    /// The class of the new claim [default: the cluster's]
    #[arg(long, value_name = "NAME", value_parser = names::subdomain, conflicts_with = "claim", help_heading = STORAGE)]
    storage_class: Option<String>,
    /// Keep the pods on one node, so that a ReadWriteOnce volume will do
    #[arg(long, help_heading = STORAGE)]
    one_node: bool,
    /// Leave a file or folder out of the ConfigMap: the pod has it at THERE, in the image if that is absolute, or else on the volume
    #[arg(long, value_name = "HERE=THERE", value_parser = provided, help_heading = STORAGE)]
    provided: Vec<(PathBuf, PathBuf)>,
    #[command(flatten)]
    input: Input,
}

const CLUSTER: &str = "Cluster";
const STORAGE: &str = "Storage";

fn provided(text: &str) -> Result<(PathBuf, PathBuf), &'static str> {
    let paths = text.split_once('=').filter(|(here, there)| !here.is_empty() && !there.is_empty());
    paths.map(|(here, there)| (here.into(), there.into())).ok_or("write two paths, as in data=/opt/data")
}

pub fn k8s(arguments: &Arguments) -> Result<Exit, Failure> {
    let layers = one_case(&arguments.input)?;
    let case = arguments.input.load_case(&layers, false)?;
    case.announce();
    let obstacles = spillway::obstacles_to_sharding(&case.file.sessions, arguments.shards);
    if !obstacles.is_empty() {
        return Err(Failure::bad_input(format_args!(
            "{} cannot be split into {} shards:\n  {}",
            file_name(&layers.main),
            arguments.shards,
            obstacles.join("\n  ")
        )));
    }
    let bundle = Bundle::pack(&layers, &case.file.sessions, &arguments.provided)?;
    let names = Names::choose(arguments, file_name(&layers.main).as_ref())?;
    let seed = arguments.seed.map_or_else(spillway::random_seed, Ok).map_err(Failure::failed)?;
    let job = Job { arguments, names, seed, bundle };
    console::print(|out| manifest::write(&job, out))?;
    console::say(advice::next_steps(&job, &case.file.sessions));
    Ok(Exit::Done)
}

/// All that the manifest says.
struct Job<'a> {
    arguments: &'a Arguments,
    names: Names,
    seed: u64,
    bundle: Bundle,
}

impl Job<'_> {
    /// The variables that `--env` adds to the file's own.
    fn further_variables(&self) -> std::collections::BTreeSet<&String> {
        self.arguments.env.iter().filter(|name| !self.bundle.variables.contains_key(*name)).collect()
    }

    fn spans_nodes(&self) -> bool {
        self.arguments.shards > 1 && !self.arguments.one_node
    }
}

/// The layers as the first shard's pod would see them.
fn one_case(input: &Input) -> Result<Layers, Failure> {
    let Ok([mut layers]) = <[Layers; 1]>::try_from(input.layers()?) else {
        return Err(Failure::bad_input("a Job runs one case; choose it with --cases-names"));
    };
    let referenced = layers.references.iter().flat_map(|reference| &reference.files);
    let is_pipe = |file: &&PathBuf| file.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir());
    if let Some(pipe) = [&layers.main].into_iter().chain(&layers.files).chain(referenced).find(is_pipe) {
        let pipe = pipe.display();
        return Err(Failure::bad_input(format_args!("{pipe} can be read only once; save it as a file")));
    }
    layers.environment.retain(|(name, _)| name != INDEX_VARIABLE);
    layers.environment.push((INDEX_VARIABLE.to_owned(), "0".to_owned()));
    Ok(layers)
}

/// The name and the profile of each target.
fn profiles(sessions: &[Session]) -> impl Iterator<Item = (String, Profile)> {
    sessions.iter().flat_map(|session| {
        let targets = session.publishers().iter().flat_map(|publisher| session.targets_of(publisher));
        targets.map(|target| (format!("{}/{}", session.name(), target.name()), target.sender().profile()))
    })
}
