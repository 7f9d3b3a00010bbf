//! A newcomer's first steps: the release archive, `init` and `completions`.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::support::{Finished, Workdir, repository};
use crate::{ids, up_to};

fn shell(workdir: &Workdir, script: &str, path: &[PathBuf]) -> Finished {
    let inherited = env::var_os("PATH").unwrap();
    let mut bash = workdir.program("bash");
    bash.args(["-euc", script])
        .env("PATH", env::join_paths(path.iter().cloned().chain(env::split_paths(&inherited))).unwrap());
    // A first build of a plugin may take longer than other tests wait.
    let output = bash.output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
    Finished { code: output.status.code(), stdout: output.stdout, stderr, summary: Default::default() }
}

#[test]
fn the_file_that_init_writes_need_not_be_named() {
    let workdir = Workdir::new();
    workdir.spillway(&["check"]).exits(2).says("spillway init");
    workdir.spillway(&["init"]).exits(0);
    assert!(workdir.spillway(&["preview"]).exits(0).stdout_text().contains("user0@example.com"));
}

#[test]
fn the_commands_that_init_suggests_work() {
    let workdir = Workdir::new();
    let said = workdir.spillway(&["init", "new folder/it's.yaml"]).exits(0).stderr;
    let binary = workdir.command(&[]).get_program().to_owned();
    let commands: Vec<_> = said.lines().filter(|line| line.starts_with("  spillway ")).collect();
    let script = format!("spillway() {{ {binary:?} \"$@\"; }}\n{}", commands.join("\n"));
    assert!(shell(&workdir, &script, &[]).exits(0).stdout_text().contains("20 written"));

    assert!(workdir.read("new folder/spillway.schema.json").contains("DataSources"));
    let session = workdir.read("new folder/it's.yaml");
    for target in ["File", "Http"].into_iter().filter(|target| *target != "Http" || cfg!(feature = "http")) {
        let changed =
            session.replace("Stdout: {}", "").replace(&format!("# {target}:"), &format!("{target}:"));
        workdir.check(&(changed + "API_TOKEN: t"), &[]).exits(0);
    }
}

#[test]
fn init_overwrites_nothing() {
    let workdir = Workdir::new();
    workdir.write("session.yaml", "mine");
    std::os::unix::fs::symlink("absent", workdir.path("link.yaml")).unwrap();
    workdir.spillway(&["init"]).exits(2).says("session.yaml is there already");
    workdir.spillway(&["init", "link.yaml"]).exits(2).says("is there already");
    workdir.spillway(&["init", "session.yaml/below.yaml"]).exits(2).says("cannot write");
    assert_eq!(workdir.read("session.yaml"), "mine");
    assert!(!workdir.path("absent").exists() && !workdir.path("spillway.schema.json").exists());
    workdir.write("spillway.schema.json", "mine");
    workdir.spillway(&["init", "other.yaml"]).exits(0);
    assert_eq!(workdir.read("spillway.schema.json"), "mine");
}

#[test]
fn bash_completes_commands_options_and_values() {
    let workdir = Workdir::new();
    workdir.write("script", workdir.spillway(&["completions", "bash"]).exits(0).stdout);
    for (line, offered) in [
        ("ru", "run runs"),
        ("runs sh", "show"),
        ("k8s --ima", "--image"),
        ("plugin new --lang py", "python"),
    ] {
        let script = format!(
            "source ./script; COMP_WORDS=(spillway {line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
             [[ $(complete -p spillway) =~ -o\\ default.*-F\\ ([^ ]+) ]]
             ${{BASH_REMATCH[1]}} spillway ${{COMP_WORDS[-1]}} ${{COMP_WORDS[-2]}}; echo ${{COMPREPLY[*]}}"
        );
        assert_eq!(shell(&workdir, &script, &[]).exits(0).stdout_text().trim(), offered);
    }
    workdir.spillway(&["completions", "csh"]).exits(2).says("zsh");
}

#[test]
fn the_release_archive_runs_a_session_and_builds_a_plugin_with_no_repository() {
    let (downloads, empty) = (Workdir::new(), Workdir::new());
    let binary = downloads.command(&[]).get_program().to_owned();
    let script = format!(
        "archive=$(SPILLWAY_BINARY={binary:?} {:?} .)
         sha256sum --check --quiet \"$archive.sha256\"
         mkdir unpacked && tar -xf \"$archive\" -C unpacked --strip-components 1",
        repository("scripts/release")
    );
    shell(&downloads, &script, &[]).exits(0);
    for file in ["README.md", "docs/install.md", "completions/spillway.bash", "completions/_spillway"] {
        assert!(fs::metadata(downloads.path("unpacked").join(file)).expect(file).len() > 0);
    }

    let cache =
        env::var_os("XDG_CACHE_HOME").map_or_else(|| env::home_dir().unwrap().join(".cache"), PathBuf::from);
    let rust =
        env::var_os("SPILLWAY_GUEST_RUST").map_or(cache.join("spillway-dev/rust-wasm-1.96.0"), PathBuf::from);
    let path = [downloads.path("unpacked"), rust.join("bin")];
    shell(&downloads, "cd unpacked && spillway run examples/quickstart.yaml", &path).exits(0);
    let first = shell(&empty, "spillway init && spillway run session.yaml", &path).exits(0);
    assert_eq!(ids(first.stdout_text()), up_to(20));
    // Later runs need not build the SDK's dependencies again.
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("plugin-projects");
    let script = format!(
        "unset RUSTC; export CARGO_TARGET_DIR={target:?}
         spillway plugin new mine --lang rust --role filter && cd mine && spillway plugin build && spillway run session.yaml"
    );
    assert!(shell(&empty, &script, &path).exits(0).stdout_text().contains("celsius"));
}
