//! A run's rows in formats for other programs. Memory does not grow with their number.

mod csv;
mod jsonl;
mod lines;
mod output;
#[cfg(feature = "parquet")]
mod parquet;
mod selection;
mod workers;

use std::io::{self, Write};

use self::csv::Csv;
use self::jsonl::JsonLines;
pub use self::output::Output;
pub use self::selection::{Selection, Tally};
use crate::{Row, Rows};

/// What [`write`] can make.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// A JSON object on each line.
    JsonLines,
    /// A header and a record for each row, safe to open in a spreadsheet.
    Csv,
    /// The store's own columns and types.
    #[cfg(feature = "parquet")]
    Parquet,
}

/// Writes the selected rows in order. Of a damaged record it writes those before the damage, and then fails.
pub fn write(
    rows: Rows,
    selection: &Selection,
    format: Format,
    out: &mut (dyn Write + Send),
) -> io::Result<Tally> {
    match format {
        Format::JsonLines => lines::write::<JsonLines>(rows, selection, out),
        Format::Csv => lines::write::<Csv>(rows, selection, out),
        #[cfg(feature = "parquet")]
        Format::Parquet => parquet::write(rows, selection, out),
    }
}

/// Shows `visit` the selected rows in order, some at a time, while other threads read ahead.
pub fn scan(
    rows: Rows,
    selection: &Selection,
    mut visit: impl FnMut(&[Row<'_>]) -> io::Result<()>,
) -> io::Result<Tally> {
    let mut tally = Tally::default();
    workers::in_order(rows, Ok, |batch| {
        let selected: Vec<_> = batch.iter().filter(|row| selection.admits(row, &mut tally)).collect();
        visit(&selected)
    })?;
    Ok(tally)
}

pub(crate) fn jsonl(rows: Rows, out: &mut dyn Write) -> io::Result<()> {
    lines::write::<JsonLines>(rows, &Selection::default(), out).map(drop)
}
