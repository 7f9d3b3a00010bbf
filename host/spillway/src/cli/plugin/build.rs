//! `plugin build`. A project's language and roles are those of its files `src/ROLE.EXTENSION`.

use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use clap::ValueEnum;
use spillway::sandbox::Role;

use super::language::Language;
use super::{COMPONENT, Failure, console, write};

/// The folder in a project that each build empties and fills.
pub const SCRATCH: &str = ".spillway-build";
const WIT: &str = ".spillway-build/wit";
const CORE_MODULE: &str = ".spillway-build/core.wasm";
const BUILT: &str = ".spillway-build/plugin.wasm";
const RUST_TARGET: &str = "wasm32-unknown-unknown";

struct Tool {
    program: &'static str,
    how_to_get: &'static str,
}

const RUST: &str = "install Rust from https://rustup.rs";
const CARGO: Tool = Tool { program: "cargo", how_to_get: RUST };
const GO: Tool = Tool { program: "go", how_to_get: "install Go from https://go.dev/dl" };
const JCO: Tool =
    Tool { program: "jco", how_to_get: "run `npm install --global @bytecodealliance/jco@1.42.0`" };
const COMPONENTIZE_PY: Tool =
    Tool { program: "componentize-py", how_to_get: "run `pip install componentize-py==0.25.1`" };
const WIT_BINDGEN: Tool =
    Tool { program: "wit-bindgen", how_to_get: "run `cargo install --locked wit-bindgen-cli@0.63.0`" };
const CLANG: Tool = Tool {
    program: "clang",
    how_to_get: "put the WASI SDK's bin folder on PATH, or run `apt install clang lld wasi-libc libclang-rt-dev-wasm32`",
};

struct Project {
    folder: PathBuf,
    /// Each role, and its file in `src`.
    roles: Vec<(Role, String)>,
}

pub fn build(folder: &Path) -> Result<(), Failure> {
    let (language, project) = Project::find(folder)?;
    match fs::remove_dir_all(project.folder.join(SCRATCH)) {
        Err(error) if error.kind() != ErrorKind::NotFound => return Err(cannot("empty", SCRATCH, &error)),
        _ => project.write_world()?,
    }
    match language {
        Language::Rust => project.rust(),
        Language::Typescript => project.typescript(),
        Language::Python => project.python(),
        Language::Go => project.go(),
        Language::C => project.c(),
    }?;
    // A failed build leaves the last good component in place.
    fs::rename(project.folder.join(BUILT), project.folder.join(COMPONENT))
        .map_err(|error| cannot("write", COMPONENT, &error))?;
    console::say(format_args!("Built {}", folder.join(COMPONENT).display()));
    Ok(())
}

impl Project {
    fn find(folder: &Path) -> Result<(Language, Self), Failure> {
        let in_language = |&language: &Language| {
            let files = Role::ALL.into_iter().flat_map(|role| {
                language.extensions().iter().map(move |extension| (role, format!("{role}.{extension}")))
            });
            let roles: Vec<_> = files.filter(|(_, file)| folder.join("src").join(file).is_file()).collect();
            // Cargo finds a crate's roles by itself, wherever they are.
            let is_crate = language == Language::Rust && folder.join("src/lib.rs").is_file();
            (is_crate || !roles.is_empty()).then_some((language, roles))
        };
        let found = Language::value_variants().iter().find_map(in_language);
        match (found, folder.canonicalize()) {
            (Some((language, roles)), Ok(folder)) if folder.join("sdk/wit").is_dir() => {
                Ok((language, Self { folder, roles }))
            }
            _ => Err(Failure::bad_input(format_args!(
                "{} is not a plugin project: it needs sdk/, and a file such as src/filter.py. `spillway plugin new` makes one",
                folder.display()
            ))),
        }
    }

    /// The world that has just this project's roles.
    fn write_world(&self) -> Result<(), Failure> {
        self.copy("sdk/wit/plugin.wit", &format!("{WIT}/deps/spillway/plugin.wit"))?;
        let includes =
            self.for_each_role(|role, _| format!("  include spillway:plugin/{role}-plugin@1.0.0;\n"));
        write(
            &self.folder.join(WIT).join("world.wit"),
            format!("package spillway:project;\n\nworld plugin {{\n{includes}}}\n"),
        )
    }

    fn rust(&self) -> Result<(), Failure> {
        let library = Command::new("rustc")
            .args(["--print", "target-libdir", "--target", RUST_TARGET])
            .current_dir(&self.folder)
            .output();
        if library.is_ok_and(|printed| !Path::new(String::from_utf8_lossy(&printed.stdout).trim()).is_dir()) {
            let how_to_get = format!("run `rustup target add {RUST_TARGET}`");
            return Err(Failure::failed(format_args!("Rust has no WebAssembly target: {how_to_get}")));
        }
        let target = self.folder.join(env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()));
        let linker = format!("--config=target.{RUST_TARGET}.linker='wasm-component-ld'");
        self.run(CARGO, |cargo| {
            cargo.args(["build", "--release", "--target", RUST_TARGET, &linker, "--target-dir"]).arg(&target)
        })?;
        self.copy(target.join(RUST_TARGET).join("release/plugin.wasm"), BUILT)
    }

    fn typescript(&self) -> Result<(), Failure> {
        let entry = format!("{SCRATCH}/entry.ts");
        let exports = self.for_each_role(|role, file| {
            format!(
                "import {role}Glue from '../sdk/glue/{role}.ts';\nimport {role}Plugin from '../src/{file}';\n\
                 export const {role} = {role}Glue({role}Plugin);\n"
            )
        });
        write(&self.folder.join(&entry), exports)?;
        let bundling = format!("{SCRATCH}/bundle.mjs");
        write(
            &self.folder.join(&bundling),
            "export default { external: [/^spillway:/], transform: { target: 'es2022' } };\n",
        )?;
        // QuickJS makes a component an eighth the size of the default engine's, which starts far sooner.
        let engine = ["--backend", "qjs", "--backend-qjs-disable-async", "--bundle-config", &bundling];
        self.run(JCO, |jco| jco.args(["componentize", &entry, "--wit", WIT, "--out", BUILT]).args(engine))
    }

    fn python(&self) -> Result<(), Failure> {
        let paths = ["-p", "sdk/glue", "-p", "sdk", "-p", "."];
        self.run(COMPONENTIZE_PY, |tool| {
            tool.args(["-q", "-d", WIT, "-w", "plugin", "componentize", "app", "-o", BUILT]).args(paths)
        })
    }

    /// The bindings are a module of their own, which a copy of the project's `go.mod` requires.
    fn go(&self) -> Result<(), Failure> {
        let bindings = format!("{SCRATCH}/bindings");
        self.run(WIT_BINDGEN, |tool| tool.args(["go", WIT, "--format=false", "--out-dir", &bindings]))?;
        self.copy("sdk/_glue/packing.go", &format!("{bindings}/packing/packing.go"))?;
        for (role, file) in &self.roles {
            self.copy(
                format!("sdk/_glue/{file}"),
                &format!("{bindings}/export_spillway_plugin_{role}/glue.go"),
            )?;
        }
        self.copy("go.mod", &format!("{SCRATCH}/go.mod"))?;
        if self.folder.join("go.sum").exists() {
            self.copy("go.sum", &format!("{SCRATCH}/go.sum"))?;
        }
        let (manifest, replacement) =
            (format!("-modfile={SCRATCH}/go.mod"), format!("-replace=wit_component=./{bindings}"));
        self.run(GO, |go| {
            go.args(["mod", "edit", &manifest, "-require=wit_component@v0.0.0", &replacement])
        })?;
        self.run(GO, |go| {
            go.args(["build", &manifest, "-mod=mod", "-buildmode=c-shared", "-buildvcs=false", "-trimpath"])
                .args(["-ldflags=-checklinkname=0 -w", "-o", CORE_MODULE, "wit_component"])
                .envs([("GOOS", "wasip1"), ("GOARCH", "wasm")])
        })?;
        self.run(JCO, |jco| jco.args(["embed", CORE_MODULE, "--wit", WIT, "--output", CORE_MODULE]))?;
        self.wrap_core_module()
    }

    fn c(&self) -> Result<(), Failure> {
        self.run(WIT_BINDGEN, |tool| tool.args(["c", WIT, "--out-dir", SCRATCH]))?;
        let entries = fs::read_dir(self.folder.join("src")).map_err(|error| cannot("read", "src", &error))?;
        let mut sources: Vec<_> =
            entries.flatten().map(|entry| Path::new("src").join(entry.file_name())).collect();
        sources.retain(|path| path.extension() == Some(OsStr::new("c")));
        sources.sort();
        let glue = self.roles.iter().map(|(_, file)| &**file).chain(["json.c", "packing.c"]);
        self.run(CLANG, |clang| {
            clang
                .args([
                    "--target=wasm32-wasi",
                    "-mexec-model=reactor",
                    "-O2",
                    "-mbulk-memory",
                    "-Wall",
                    "-Wl,--strip-debug",
                ])
                // A stack that overflows then traps, and does not overwrite data.
                .args(["-Wl,--stack-first,-z,stack-size=1048576", "-Isdk", "-I", SCRATCH, "-o", CORE_MODULE])
                .args(sources)
                .args(glue.map(|file| format!("sdk/glue/{file}")))
                .args(["plugin.c", "plugin_component_type.o"].map(|file| format!("{SCRATCH}/{file}")))
        })?;
        self.wrap_core_module()
    }

    fn wrap_core_module(&self) -> Result<(), Failure> {
        self.run(JCO, |jco| jco.args(["new", CORE_MODULE, "--wasi-reactor", "--output", BUILT]))
    }

    fn for_each_role(&self, text: impl Fn(Role, &str) -> String) -> String {
        self.roles.iter().map(|(role, file)| text(*role, file)).collect()
    }

    fn copy(&self, from: impl AsRef<Path>, to: &str) -> Result<(), Failure> {
        let content = fs::read(self.folder.join(&from)).map_err(|error| cannot("read", from, &error))?;
        write(&self.folder.join(to), content)
    }

    fn run(
        &self,
        Tool { program, how_to_get }: Tool,
        arguments: impl FnOnce(&mut Command) -> &mut Command,
    ) -> Result<(), Failure> {
        let mut command = Command::new(program);
        arguments(&mut command).current_dir(&self.folder);
        match console::relay(command) {
            Ok(status) if status.success() => Ok(()),
            Ok(status) => Err(Failure::failed(format_args!("`{program}` failed ({status})"))),
            Err(error) if error.kind() == ErrorKind::NotFound => {
                Err(Failure::failed(format_args!("`{program}` is not on PATH: {how_to_get}")))
            }
            Err(error) => Err(cannot("run", program, &error)),
        }
    }
}

fn cannot(verb: &str, path: impl AsRef<Path>, error: &io::Error) -> Failure {
    Failure::failed(format_args!("cannot {verb} {}: {error}", path.as_ref().display()))
}
