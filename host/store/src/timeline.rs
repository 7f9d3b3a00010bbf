//! The timeline: a line of JSON for each stretch of each publisher.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::FileExt;
use std::path::Path;

use spillway_core::timeline::Stretch;

use crate::files::{self, Log, Replacement};
use crate::journal::Plotted;

/// The stretches of a run in the order that they ended, which for each publisher is their own order.
pub struct Timeline {
    input: Option<BufReader<File>>,
    line: Vec<u8>,
}

impl Timeline {
    /// A run that plotted nothing has no file.
    pub(crate) fn open(folder: &Path) -> io::Result<Self> {
        let input = match File::open(folder.join(files::TIMELINE)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            file => Some(BufReader::new(file?)),
        };
        Ok(Self { input, line: Vec::new() })
    }
}

impl Iterator for Timeline {
    type Item = io::Result<Stretch>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut input = self.input.take()?;
        self.line.clear();
        let stretch = match input.read_until(b'\n', &mut self.line) {
            Ok(_) if !self.line.ends_with(b"\n") => return None,
            Ok(_) => serde_json::from_slice(&self.line)
                .map_err(|error| files::damaged(format_args!("{}: {error}", files::TIMELINE))),
            Err(error) => Err(error),
        };
        self.input = stretch.is_ok().then_some(input);
        Some(stretch)
    }
}

pub(crate) fn to_line(stretch: &Stretch) -> Vec<u8> {
    let mut line = serde_json::to_vec(stretch).expect("a stretch has no map");
    line.push(b'\n');
    line
}

/// Opens the timeline to add to it, without a last line that is torn.
pub(crate) fn append_to(folder: &Path) -> io::Result<Log> {
    let path = folder.join(files::TIMELINE);
    if !fs::exists(&path)? {
        return Ok(Log::new(files::create(&path)?, 0));
    }
    let file = File::options().read(true).write(true).open(path)?;
    let (mut end, mut block) = (file.metadata()?.len(), [0; 4096]);
    while end > 0 {
        let start = end.saturating_sub(block.len() as u64);
        let block = &mut block[..(end - start) as usize];
        file.read_exact_at(block, start)?;
        let line_end = block.iter().rposition(|&byte| byte == b'\n');
        end = start + line_end.map_or(0, |position| position as u64 + 1);
        if line_end.is_some() {
            break;
        }
    }
    file.set_len(end)?;
    Ok(Log::new(file, end))
}

/// Replaces the timeline with one of about half as many stretches, by joining the shortest neighbours.
pub(crate) fn thin(folder: &Path) -> io::Result<Log> {
    let stretches = Timeline::open(folder)?.collect::<io::Result<Vec<_>>>()?;
    let mut lengths: HashMap<_, (u64, u64)> = HashMap::new();
    for stretch in &stretches {
        let (total_ns, count) = lengths.entry((&stretch.session, &stretch.publisher)).or_default();
        (*total_ns, *count) = (total_ns.saturating_add(stretch.duration_ns), *count + 1);
    }
    let (mut thinned, mut latest) = (Vec::<Stretch>::new(), HashMap::new());
    for stretch in &stretches {
        let publisher = (&stretch.session, &stretch.publisher);
        let (total_ns, count) = lengths[&publisher];
        match latest.get(&publisher).map(|&position: &usize| &mut thinned[position]) {
            Some(earlier) if earlier.duration_ns <= (total_ns / count).saturating_mul(3) / 2 => {
                join(earlier, stretch)
            }
            _ => {
                latest.insert(publisher, thinned.len());
                thinned.push(stretch.clone());
            }
        }
    }
    let lines: Vec<u8> = thinned.iter().flat_map(to_line).collect();
    Ok(Log::new(Replacement::prepare(folder.join(files::TIMELINE), &lines)?.install()?, lines.len() as u64))
}

fn join(earlier: &mut Stretch, later: &Stretch) {
    let mut sum = Plotted::default();
    sum.add(earlier);
    sum.add(later);
    for (policy, held_ns) in &later.held_by {
        match earlier.held_by.iter_mut().find(|(known, _)| known == policy) {
            Some((_, sum_ns)) => *sum_ns += held_ns,
            None => earlier.held_by.push((policy.clone(), *held_ns)),
        }
    }
    *earlier = Stretch {
        duration_ns: earlier.duration_ns + later.duration_ns,
        asked_per_second: sum.asked_per_second,
        admitted: earlier.admitted + later.admitted,
        outcomes: [earlier.outcomes, later.outcomes].into_iter().sum(),
        missed: sum.missed,
        retries: sum.retries,
        dead_letters: sum.dead_letters,
        bytes: earlier.bytes + later.bytes,
        in_flight: later.in_flight,
        in_outage: later.in_outage,
        latencies: sum.latencies,
        ..std::mem::take(earlier)
    };
}
