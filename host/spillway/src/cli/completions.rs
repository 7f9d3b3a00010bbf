//! `completions`: a script that lets a shell complete commands and options.

use clap::{Args, CommandFactory};
use clap_complete::Shell;

use super::{Exit, Failure, console};

#[derive(Args)]
pub struct Arguments {
    /// The shell that is to read the script
    shell: Shell,
}

pub fn completions(arguments: &Arguments) -> Result<Exit, Failure> {
    // The generator panics if it cannot write, as when the reader has left.
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut super::Arguments::command(), "spillway", &mut script);
    console::print(|out| out.write_all(&script))?;
    Ok(Exit::Done)
}
