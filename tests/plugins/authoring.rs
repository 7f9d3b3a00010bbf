//! From nothing to a running plugin, in each language. `scripts/guest-tools` installs the toolchains.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use spillway::Plugins;
use spillway::sandbox::{Limits, Plugin, PluginSettings};

use crate::conformance;
use crate::support::{Workdir, guest, repository};

const EVERY_ROLE: &str = "generator,filter,serializer,policy";

/// A new project, outside the repository.
struct Project(Workdir);

impl Project {
    fn new(language: &str, roles: &str) -> Self {
        let dir = Workdir::new();
        dir.spillway(&["plugin", "new", ".", "--lang", language, "--role", roles]).exits(0);
        Self(dir)
    }

    /// Runs a command with the toolchains at hand, for as long as it takes, and gives all that it printed.
    #[track_caller]
    fn finish(&self, mut command: Command) -> String {
        let rust = env::var_os("SPILLWAY_GUEST_RUST")
            .map_or_else(|| tools().with_file_name("rust-wasm-1.96.0"), PathBuf::from);
        let inherited = env::var_os("PATH").unwrap();
        let path =
            env::join_paths([tools(), rust.join("bin")].into_iter().chain(env::split_paths(&inherited)));
        // Later runs need not build the SDK's dependencies again.
        let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("plugin-projects");
        command
            .env("PATH", path.unwrap())
            .env("CARGO_TARGET_DIR", target)
            .env_remove("RUSTC")
            .env("GOPROXY", "off");
        let output = command.output().unwrap();
        let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(output.status.success(), "{command:?} failed:\n{printed}");
        printed
    }

    #[track_caller]
    fn spillway(&self, arguments: &[&str]) -> String {
        self.finish(self.0.command(arguments))
    }

    #[track_caller]
    fn tool(&self, program: &str, arguments: &[&str]) -> String {
        let mut command = self.0.program(program);
        command.args(arguments);
        self.finish(command)
    }

    fn build(&self) -> Plugin {
        let said = self.spillway(&["plugin", "build"]);
        assert!(!said.to_lowercase().contains("warning"), "{said}");
        load(self.0.path("plugin.wasm"))
    }

    fn check_examples(&self) {
        conformance::examples(&self.build(), &load(guest("quickstart")));
        let tried = self.spillway(&["plugin", "test"]);
        for line in ["1  dropped", "31.5}  Redis.SetScore=31.5", "µs an item", "second 5  20 admitted"] {
            assert!(tried.contains(line), "{line:?} is not in:\n{tried}");
        }
        let run = self.0.spillway(&["run", "session.yaml", "--seed", "1"]).exits(0);
        assert_eq!(run.stdout_text().lines().count(), self.0.rows().len());
        assert!(run.stdout_text().lines().count() >= 2);
    }

    fn check_probes(&self, language: &str) {
        for file in fs::read_dir(self.0.path("src")).unwrap().map(|entry| entry.unwrap().path()) {
            if file.is_file() && !file.ends_with("__init__.py") {
                fs::remove_file(file).unwrap();
            }
        }
        for probe in
            fs::read_dir(repository("tests/plugins/probes").join(language)).unwrap().map(Result::unwrap)
        {
            fs::copy(probe.path(), self.0.path("src").join(probe.file_name())).unwrap();
        }
        conformance::probes(&self.build());
        self.0.write("zero.jsonl", "0\n");
        let tried = self.spillway(&[
            "plugin",
            "test",
            "--role",
            "filter",
            "--settings",
            "{}",
            "--items",
            "zero.jsonl",
        ]);
        assert!(tried.contains("0  rejected: zéro"), "{tried}");
        assert_eq!(tried.matches("WARN plugin `MyPlugin`: saw zero").count(), 1, "{tried}");
    }

    /// The probe throws an error that quotes such an item.
    fn check_that_an_exception_leaks_nothing(&self, recorded: &str) {
        self.0.write("private.jsonl", "\"secret\"\n");
        let yaml = "Plugins: [{Name: Probe, Component: plugin.wasm, Limits: {CallTimeoutMs: 20000}}]
DataSources: [{Name: in, Generator: FromJsonLines, GeneratorConfiguration: {Path: private.jsonl}}]
Sessions: [{Name: s, Publishers: [{Name: p, DataSourceNames: [in], Filters: [Probe], Stdout: {}}]}]";
        let run = self.0.run(yaml).exits(1).says(recorded);
        assert!(!run.stderr.contains("secret") && !self.0.rows()[0].error_text().contains("secret"));
        self.0.start(yaml, &["-l", "debug"]).wait().exits(1).says("secret");
    }
}

fn tools() -> PathBuf {
    let cache =
        env::var_os("XDG_CACHE_HOME").map_or_else(|| env::home_dir().unwrap().join(".cache"), PathBuf::from);
    let tools = cache.join("spillway-dev/guest-tools");
    assert!(tools.is_dir(), "{} is missing: run scripts/guest-tools", tools.display());
    tools
}

fn load(component: PathBuf) -> Plugin {
    let limits = Limits { call_timeout_ms: 20_000, ..Limits::default() };
    Plugins::default().load(&PluginSettings { limits, ..PluginSettings::new("Test", component) }).unwrap()
}

#[test]
fn rust() {
    Project::new("rust", EVERY_ROLE).check_examples();
}

#[test]
fn typescript() {
    let project = Project::new("typescript", EVERY_ROLE);
    project.tool("tsc", &[]);
    project.tool("oxlint", &["--deny-warnings", "src", "sdk"]);
    project.check_examples();
    project.check_probes("typescript");
    project.check_that_an_exception_leaks_nothing("RangeError; `-l debug` shows");
}

#[test]
fn python() {
    let project = Project::new("python", EVERY_ROLE);
    project.tool("mypy", &[]);
    project.check_examples();
    project.tool("componentize-py", &["-d", ".spillway-build/wit", "-w", "plugin", "bindings", "bindings"]);
    let mut glue = project.0.program("mypy");
    glue.args(["--follow-imports=silent", "sdk/glue"]).env("MYPYPATH", "bindings:sdk/glue");
    project.finish(glue);
    project.check_probes("python");
    project.check_that_an_exception_leaks_nothing("ValueError (in src.filter, line 10); `-l debug` shows");
}

#[test]
fn go() {
    let project = Project::new("go", EVERY_ROLE);
    assert_eq!(project.tool("gofmt", &["-l", "src", "sdk"]), "");
    project.tool("go", &["vet", "./..."]);
    project.tool(
        "go",
        &[
            "mod",
            "edit",
            &format!("-replace=go.bytecodealliance.org/pkg={}", tools().join("go-pkg").display()),
        ],
    );
    project.check_examples();
    project.check_probes("go");
}

#[test]
fn c() {
    let project = Project::new("c", "filter,policy");
    project.check_examples();
    project.check_probes("c");
}

#[test]
fn a_project_has_only_the_role_asked_for_and_inspect_gives_its_pin() {
    let project = Project::new("c", "policy");
    let digest = project.build().digest().to_owned();
    let shown = project.spillway(&["plugin", "inspect"]);
    assert!(shown.starts_with(&format!("Roles:   policy\nSha256:  {digest}\nImports:\n")), "{shown}");
    assert_eq!(project.0.spillway(&["run", "session.yaml"]).exits(0).stdout_text().lines().count(), 3);

    assert!(!project.spillway(&["plugin", "test"]).contains("has changed"));
    project.0.write("src/policy.c", project.0.read("src/policy.c") + "\n");
    project.0.spillway(&["plugin", "test"]).exits(0).says("policy.c has changed since the build");

    project.0.spillway(&["plugin", "test", "--role", "filter"]).exits(2).says("is a policy, not a filter");
    project.0.spillway(&["plugin", "test", "--settings", "{}"]).exits(2).says("refused its settings");
}

#[test]
fn a_missing_tool_is_named_with_the_way_to_get_it() {
    for (language, advice) in [
        ("rust", "`cargo` is not on PATH: install Rust"),
        ("typescript", "`jco` is not on PATH: run `npm install"),
        ("python", "`componentize-py` is not on PATH: run `pip install"),
        ("go", "`wit-bindgen` is not on PATH: run `cargo install"),
    ] {
        let Project(dir) = Project::new(language, "filter");
        let mut build = dir.command(&["plugin", "build"]);
        build.env("PATH", dir.path("nowhere"));
        dir.spawn(build).wait().exits(1).says(advice);
    }
}

#[test]
fn nothing_is_overwritten_or_half_made() {
    let dir = Workdir::new();
    dir.write("mine/session.yaml", "precious");
    dir.spillway(&["plugin", "new", "mine", "--lang", "go", "--role", "filter"])
        .exits(2)
        .says("is there already");
    dir.spillway(&["plugin", "build", "mine"]).exits(2).says("is not a plugin project");
    dir.spillway(&["plugin", "new", "other", "--lang", "c", "--role", "generator"])
        .exits(2)
        .says("has no generator");
    assert!(dir.read("mine/session.yaml") == "precious" && !dir.path("other").exists());
}

#[test]
fn a_trial_that_traps_fails() {
    let (dir, component) = (Workdir::new(), guest("misbehave"));
    let test = [
        "plugin",
        "test",
        component.to_str().unwrap(),
        "--role",
        "policy",
        "--settings",
        r#"{"do":"panic"}"#,
    ];
    dir.spillway(&test).exits(1).says("as it was told to");
}
