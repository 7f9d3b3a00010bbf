//! How many lines some files hold, without reading them all.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::PathBuf;

use spillway_core::stage::Extent;

use super::unpack::unpacked;

const SAMPLE_BYTES: u64 = 256 << 10;

/// Takes the start of the largest file to be like the rest. The files may be compressed.
pub(crate) fn lines_in(files: &[PathBuf]) -> Extent {
    let estimate = || -> io::Result<Extent> {
        let sizes = files.iter().map(|file| Ok(fs::metadata(file)?.len())).collect::<io::Result<Vec<_>>>()?;
        let largest = sizes.iter().zip(files).max().filter(|(size, _)| **size > 0);
        let Some((&size, largest)) = largest else { return Ok(Extent::Items(0)) };
        let start = BufReader::new(unpacked(Box::new(File::open(largest)?.take(SAMPLE_BYTES)))?);
        // The start of a compressed file ends in an error.
        let lines = start.split(b'\n').map_while(Result::ok).count();
        let samples = sizes.iter().sum::<u64>() as f64 / size.min(SAMPLE_BYTES) as f64;
        Ok(if lines < 2 && size > SAMPLE_BYTES {
            Extent::Unknown
        } else {
            Extent::Items((lines as f64 * samples) as u64)
        })
    };
    estimate().unwrap_or(Extent::Unknown)
}
