//! The examples of change sets run as they are shipped, but for addresses and the names of queues.

use serde_json::{Value, json};

use crate::support::{Finished, Workdir, repository, server};
use crate::target::Target;
use crate::{kafka, service_bus, sqs};

/// A folder to run an example in, and its text after `replacements`.
fn example(name: &str, replacements: &[(&str, &str)]) -> (Workdir, String) {
    let workdir = Workdir::new();
    std::os::unix::fs::symlink(repository("examples"), workdir.path("examples")).unwrap();
    let replace = |yaml: String, (from, to): &(&str, &str)| {
        assert!(yaml.contains(from), "{name} no longer has {from}");
        yaml.replace(from, to)
    };
    let yaml = replacements.iter().fold(workdir.read(&format!("examples/{name}.yaml")), replace);
    (workdir, yaml)
}

fn run(workdir: &Workdir, yaml: &str, environment: &[(&str, &str)]) -> Finished {
    let mut command = workdir.run_command(yaml, &[]);
    command.envs(environment.iter().copied());
    workdir.spawn(command).wait().exits(0)
}

fn documents(target: &impl Target, run: &Finished) -> Vec<Value> {
    target.read_back(run).iter().map(|body| serde_json::from_slice(body).unwrap()).collect()
}

/// Runs an example that reads the server's list of tables, twice, and gives the first row that it sent.
fn first_table(target: &impl Target, workdir: &Workdir, yaml: &str, environment: &[(&str, &str)]) -> Value {
    let login = server("mssql");
    let environment = [environment, &[("MSSQL", &login)]].concat();
    let (first, second) = (run(workdir, yaml, &environment), run(workdir, yaml, &environment));
    let messages = documents(target, &second);
    assert_eq!((first.count("confirmed"), second.count("confirmed")), (messages.len(), 0));
    messages[0][0].clone()
}

#[test]
fn a_change_log_goes_to_kafka() {
    let topic = kafka::Topic::create();
    let (workdir, yaml) = example("change-log-to-kafka", &[("rssfeed", &topic.name)]);
    let run = run(&workdir, &yaml, &[("KAFKA", &topic.broker)]);
    let mut titles = documents(&topic, &run);
    titles.sort_by_key(Value::to_string);
    assert_eq!(titles, [json!({"Title": "The \"north\" gate opens"}), json!({"Title": "Tides of the week"})]);
    assert_eq!(run.count("filtered"), 1);
}

#[test]
fn new_tables_go_to_sqs() {
    let queue = sqs::Standard::create();
    let places =
        [("integration\n", &*format!("{}\n", queue.name)), ("http://127.0.0.1:14566", &queue.endpoint.url)];
    let (workdir, yaml) = example("watermark-to-sqs", &places);
    let row = first_table(&queue, &workdir, &yaml, &[]);
    assert!(
        row["tableName"].is_string() && row["modifiedOn"].is_string() && row["object_id"].is_number(),
        "{row}"
    );
}

#[test]
fn new_tables_go_to_service_bus() {
    let entity = service_bus::Entity::create();
    let (login, queue) =
        (entity.connection_string(entity.0.password()), format!("/queues/{}", entity.0.name));
    let (workdir, yaml) = example("watermark-to-service-bus", &[]);
    let row =
        first_table(&entity, &workdir, &yaml, &[("SERVICE_BUS", &login), ("SERVICE_BUS_QUEUE", &queue)]);
    assert!(row["name"].is_string() && row["modify_date"].is_string(), "{row}");
}
