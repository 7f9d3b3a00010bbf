//! The connection of `File` and `Stdout`: blocking writes to an open file.

use std::collections::BTreeMap;
use std::fs::{File, FileType};
use std::io::{self, ErrorKind, IsTerminal, Seek, Write};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use spillway_core::sender::{Answer, Connection, Fate, Order, Profile, Report, Request};
use tokio::sync::Semaphore;

use crate::file::Tail;
use crate::framing::{Framer, Frames, Framing};
use crate::toolkit::DeadEnd;

/// How long to wait for room in a pipe that its owner made non-blocking.
const FULL_PIPE_WAIT: Duration = Duration::from_millis(1);

/// A reader may take as long as it likes, so there is no deadline.
pub(crate) fn profile(destination: impl Into<String>) -> Profile {
    Profile {
        acknowledges: false,
        order: Order::AcrossRequests,
        max_connections: 1,
        send_timeout: None,
        ..Profile::new(destination)
    }
}

pub(crate) fn connection(
    file: File,
    tail: Option<Tail>,
    framing: Framing,
    dead_end: DeadEnd,
) -> Box<dyn Connection> {
    let has_reader = file.is_terminal() || file.metadata().is_ok_and(|about| is_channel(about.file_type()));
    let output = Output { turn: turn_at(&file), file, dead_end };
    Box::new(Local { shared: Arc::new(Mutex::new((output, tail, Framer::new(framing)))), has_reader })
}

fn is_channel(kind: FileType) -> bool {
    kind.is_fifo() || kind.is_socket()
}

/// The lock that this process's writers of one file share. A pipe would mix their writes otherwise.
fn turn_at(file: &File) -> Arc<Mutex<()>> {
    type DeviceAndInode = (u64, u64);
    static TURNS: Mutex<BTreeMap<DeviceAndInode, Arc<Mutex<()>>>> = Mutex::new(BTreeMap::new());
    let Ok(metadata) = file.metadata() else { return Arc::default() };
    let mut turns = TURNS.lock();
    turns.retain(|_, turn| Arc::strong_count(turn) > 1);
    turns.entry((metadata.dev(), metadata.ino())).or_default().clone()
}

struct Local {
    shared: Arc<Mutex<(Output, Option<Tail>, Framer)>>,
    /// A write may wait for as long as another program likes.
    has_reader: bool,
}

#[async_trait]
impl Connection for Local {
    async fn send(&mut self, request: Request) -> Answer {
        /// Each write takes a thread, and a hundred publishers must not have one each.
        static DISK_WRITES: Semaphore = Semaphore::const_new(8);

        let (shared, count) = (self.shared.clone(), request.batch.len());
        let _permit = if self.has_reader { None } else { DISK_WRITES.acquire().await.ok() };
        let writing = tokio::task::spawn_blocking(move || {
            let (output, tail, framer) = &mut *shared.lock();
            output.write(tail.as_mut(), &framer.frame(&request.batch))
        });
        Answer::Now(
            writing
                .await
                .unwrap_or_else(|error| Report::all(count, Fate::NoAnswer(error.to_string().into()))),
        )
    }
}

struct Output {
    file: File,
    turn: Arc<Mutex<()>>,
    dead_end: DeadEnd,
}

impl Output {
    fn write(&self, tail: Option<&mut Tail>, frames: &Frames) -> Report {
        let _turn = self.turn.lock();
        let write = || {
            self.write_all(frames.bytes)
                .map_err(|(written, error)| Box::new(self.give_up(frames, written, &error)))
        };
        match tail.map_or_else(|| Ok(write()), |tail| tail.append(frames.bytes, write)) {
            Ok(Ok(())) => frames.all_written(),
            Ok(Err(report)) => *report,
            Err(error) => self.give_up(frames, 0, &error),
        }
    }

    fn give_up(&self, frames: &Frames, written: usize, error: &io::Error) -> Report {
        if error.kind() == ErrorKind::BrokenPipe {
            let unwanted = Fate::Unwanted("the reader closed the pipe".into());
            return frames.cut_short(written, &unwanted, &unwanted);
        }
        let reason = self.dead_end.reach(format!("cannot write: {error}"));
        let unsent = Fate::NotSent(reason.clone());
        let torn = match self.take_back(frames.torn_bytes(written)) {
            Ok(()) => unsent.clone(),
            Err(_) => Fate::NoAnswer(reason.clone()),
        };
        frames.cut_short(written, &torn, &unsent).lose_connection(reason)
    }

    /// An error comes with the number of bytes written before it.
    fn write_all(&self, bytes: &[u8]) -> Result<(), (usize, io::Error)> {
        let mut written = 0;
        while written < bytes.len() {
            match (&self.file).write(&bytes[written..]) {
                Ok(0) => return Err((written, ErrorKind::WriteZero.into())),
                Ok(count) => written += count,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) if error.kind() == ErrorKind::WouldBlock => std::thread::sleep(FULL_PIPE_WAIT),
                Err(error) => return Err((written, error)),
            }
        }
        Ok(())
    }

    /// Removes half a frame, which would spoil whatever is appended later, if it is still the file's end.
    fn take_back(&self, bytes: usize) -> io::Result<()> {
        if bytes == 0 {
            return Ok(());
        }
        let end = (&self.file).stream_position()?;
        match end.checked_sub(bytes as u64) {
            Some(whole) if self.file.metadata()?.len() == end => self.file.set_len(whole),
            _ => Err(ErrorKind::Unsupported.into()),
        }
    }
}
