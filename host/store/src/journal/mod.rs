//! The journal: which deliveries were admitted, which have settled, and where their rows end.

mod entry;
mod ids;
mod publisher;
mod recover;
mod route;
mod spans;
mod state;
mod summary;

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;

pub(crate) use entry::{Cause, Entry, Kept, Reopened, RowsEnd, Settlement, Tally, Totals, Trimmed};
pub(crate) use ids::IdRun;
pub(crate) use publisher::{Plotted, Publisher};
pub(crate) use recover::{Recovered, recover};
pub(crate) use route::{RouteState, is_taken_back};
pub(crate) use spans::Spans;
pub(crate) use state::State;

use crate::files::{self, Log, Replacement};

/// The journal of a live run.
pub(crate) struct Journal {
    log: Log,
    /// The size of the checkpoint that the file starts with.
    checkpoint_bytes: u64,
    state: State,
}

/// Entries that say all that the journal did when it was `covers` bytes long.
pub(crate) struct Checkpoint {
    pub lines: Vec<u8>,
    pub covers: u64,
}

impl Journal {
    pub fn create(folder: &Path) -> io::Result<Self> {
        let log = Log::new(files::create(&folder.join(files::JOURNAL))?, 0);
        Ok(Self { log, checkpoint_bytes: 0, state: State::default() })
    }

    /// Replaces the journal in `folder` with `state`, after resume number `resumes`.
    pub fn resume(folder: &Path, mut state: State, resumes: u32) -> io::Result<Self> {
        let mut lines = lines_of(&state);
        lines.extend(Entry::Resume(resumes).to_line());
        state.apply(Entry::Resume(resumes))?;
        let file = Replacement::prepare(folder.join(files::JOURNAL), &lines)?.install()?;
        Ok(Self { log: Log::new(file, lines.len() as u64), checkpoint_bytes: lines.len() as u64, state })
    }

    pub fn file(&self) -> Arc<File> {
        self.log.file.clone()
    }

    pub fn bytes(&self) -> u64 {
        self.log.bytes
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    /// Writes an entry's line. After an error the journal is as it was.
    pub fn write(&mut self, line: &[u8]) -> io::Result<()> {
        self.log.append(line)
    }

    /// Takes in the entry that was just written.
    pub fn apply(&mut self, entry: Entry) -> io::Result<()> {
        self.state.apply(entry)
    }

    /// A checkpoint, if the journal is past `min_bytes` and has doubled since the last one.
    pub fn checkpoint(&self, min_bytes: u64) -> Option<Checkpoint> {
        (self.bytes() > min_bytes.max(2 * self.checkpoint_bytes))
            .then(|| Checkpoint { lines: lines_of(&self.state), covers: self.bytes() })
    }

    /// Goes on in `next`, which holds `checkpoint`, with whatever was appended since that was taken.
    /// After an error the journal is as it was.
    pub fn replace(&mut self, checkpoint: &Checkpoint, mut next: Replacement) -> io::Result<()> {
        self.log.file.seek(SeekFrom::Start(checkpoint.covers))?;
        let since =
            io::copy(&mut (&*self.log.file).take(self.log.bytes - checkpoint.covers), &mut next.file)?;
        self.log = Log::new(next.install()?, checkpoint.lines.len() as u64 + since);
        self.checkpoint_bytes = checkpoint.lines.len() as u64;
        Ok(())
    }
}

fn lines_of(state: &State) -> Vec<u8> {
    state.entries().flat_map(|entry| entry.to_line()).collect()
}
