//! Reads a journal back, and holds it against the rows that it tells of.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use super::{Entry, State};
use crate::files;

/// What a journal on disk says.
#[derive(Default)]
pub(crate) struct Recovered {
    pub state: State,
    /// The size of its whole lines.
    pub bytes: u64,
    /// It tells of rows that their segment lacks, as it may after a power cut. Those count as unsettled.
    pub lost_rows: bool,
    /// Why the rest of it could not be read. A torn last line is no damage.
    pub damage: Option<io::Error>,
    /// How long its settlements say that each segment is.
    claimed: BTreeMap<u64, u64>,
}

pub(crate) fn recover(folder: &Path) -> io::Result<Recovered> {
    let whole = replay(folder, None)?;
    let on_disk = |segment| fs::metadata(files::segment(folder, segment)).map_or(0, |file| file.len());
    let short = whole
        .claimed
        .range(whole.state.trimmed.first..)
        .find_map(|(&segment, &bytes)| Some((segment, on_disk(segment))).filter(|&(_, found)| found < bytes));
    let Some((segment, _)) = short else { return Ok(whole) };
    let sound = replay(folder, short)?;
    // A live run has trimmed that segment since the first reading, so nothing is lost.
    if sound.state.trimmed.first > segment { replay(folder, None) } else { Ok(sound) }
}

/// Leaves out the outcomes whose rows reach past `rows_end`, a segment and a size.
fn replay(folder: &Path, rows_end: Option<(u64, u64)>) -> io::Result<Recovered> {
    let unreadable =
        |cause: &dyn std::fmt::Display| files::damaged(format_args!("{}: {cause}", files::JOURNAL));
    let file = File::open(folder.join(files::JOURNAL)).map_err(|error| unreadable(&error))?;
    // A live run may write faster than this reads.
    let bytes = file.metadata()?.len();
    let mut input = BufReader::new(file.take(bytes));
    let mut recovered = Recovered::default();
    let mut line = Vec::new();
    while input.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
        let entry = serde_json::from_slice(&line).map_err(io::Error::other);
        if entry.and_then(|entry| recovered.apply(entry, rows_end)).is_err() {
            recovered.damage = Some(unreadable(&format_args!("bad entry at byte {}", recovered.bytes)));
            break;
        }
        recovered.bytes += line.len() as u64;
        line.clear();
    }
    Ok(recovered)
}

impl Recovered {
    pub fn from_damage(damage: io::Error) -> Self {
        Self { damage: Some(damage), ..Self::default() }
    }

    fn apply(&mut self, entry: Entry, rows_end: Option<(u64, u64)>) -> io::Result<()> {
        if let Entry::Settle(settlement) = &entry
            && settlement.end != self.state.end
        {
            let (segment, bytes) = (settlement.end.segment, settlement.end.bytes);
            self.claimed.insert(segment, bytes);
            self.lost_rows |= rows_end.is_some_and(|end| (segment, bytes) > end);
        }
        match entry {
            Entry::Settle(_) | Entry::Conclude(_) if self.lost_rows => Ok(()),
            entry => self.state.apply(entry),
        }
    }
}
