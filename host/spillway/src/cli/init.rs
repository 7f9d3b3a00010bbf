//! `init`: a first session file.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use clap::Args;

use super::{Exit, Failure, console, for_shell};

const SESSION: &str = include_str!("init.yaml");
/// The session's first line names it, so that editors complete keys.
const SCHEMA_FILE: &str = "spillway.schema.json";

#[derive(Args)]
pub struct Arguments {
    /// The file to write
    #[arg(default_value = "session.yaml")]
    file: PathBuf,
}

pub fn init(Arguments { file }: &Arguments) -> Result<Exit, Failure> {
    create(file, SESSION).map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists if file.symlink_metadata().is_ok() => Failure::bad_input(format_args!(
            "{} is there already; name a new file, as in `spillway init load.yaml`",
            file.display()
        )),
        _ => Failure::bad_input(format_args!("cannot write {}: {error}", file.display())),
    })?;
    let schema = file.with_file_name(SCHEMA_FILE);
    if let Err(error) = create(&schema, &spillway::schema::json())
        && error.kind() != ErrorKind::AlreadyExists
    {
        return Err(Failure::failed(format_args!("cannot write {}: {error}", schema.display())));
    }
    let file = for_shell(&file.to_string_lossy());
    console::say(format_args!(
        "Wrote {file}. Editors complete its keys from {SCHEMA_FILE}. Next:
  spillway check {file}      # the plan, or every mistake with its line
  spillway preview {file}    # the first items
  spillway run {file}
  spillway runs show"
    ));
    Ok(Exit::Done)
}

/// Fails if the file exists.
fn create(file: &Path, text: &str) -> io::Result<()> {
    file.parent().map_or(Ok(()), fs::create_dir_all)?;
    File::create_new(file)?.write_all(text.as_bytes())
}
