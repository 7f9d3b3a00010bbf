//! `schema`.

use clap::Args;

use super::{Exit, Failure, console};

#[derive(Args)]
pub struct Arguments {
    /// Print the reference of every key in place of the schema
    #[arg(long)]
    markdown: bool,
}

pub fn schema(arguments: &Arguments) -> Result<Exit, Failure> {
    let text = if arguments.markdown { spillway::schema::markdown() } else { spillway::schema::json() };
    console::print(|out| out.write_all(text.as_bytes()))?;
    Ok(Exit::Done)
}
