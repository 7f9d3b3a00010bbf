//! Sizes and durations, as people write and read them.

use std::time::Duration;

use bytesize::ByteSize;
use jiff::{Span, SpanRelativeTo};

/// Reads `500MB`, `2GiB` or a plain number of bytes.
pub fn bytes(text: &str) -> Result<u64, &'static str> {
    text.parse().map(|ByteSize(bytes)| bytes).map_err(|_| "write a size such as 500MB, 2GiB or 1000000")
}

/// Reads `90s`, `1h30m` or `7d`. A day is 24 hours.
pub fn duration(text: &str) -> Result<Duration, &'static str> {
    let span = text.parse().and_then(|span: Span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    let duration = span.ok().and_then(|span| span.try_into().ok());
    duration.ok_or("write a duration such as 500ms, 90s, 1h30m, 7d or 2w")
}

/// `bytes` in powers of 1000, to one decimal.
pub fn size(bytes: u64) -> String {
    ByteSize(bytes).display().si().to_string()
}

/// A length of time, to the precision that a person wants.
pub fn seconds(seconds: f64) -> String {
    match seconds.round() as u64 {
        ..60 => format!("{seconds:.2} s"),
        whole @ ..3600 => format!("{} min {} s", whole / 60, whole % 60),
        whole => format!("{} h {} min", whole / 3600, whole / 60 % 60),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_decimal_and_binary_sizes() {
        let sizes = ["500MB", "2GiB", "1.5 kb", "0", "12345"].map(bytes);
        assert_eq!(sizes, [500_000_000, 2 << 30, 1500, 0, 12345].map(Ok));
        for wrong in ["", "MB", "-1", "-1GB", "10 parsecs", "1,5GB"] {
            assert!(bytes(wrong).is_err(), "{wrong}");
        }
    }

    #[test]
    fn reads_durations_that_have_a_unit_and_a_fixed_length() {
        let durations = ["500ms", "1.5s", "1h30m", "7d", "2w", "0s"].map(duration);
        let milliseconds = [500, 1500, 5_400_000, 604_800_000, 1_209_600_000, 0];
        assert_eq!(durations, milliseconds.map(|length| Ok(Duration::from_millis(length))));
        for wrong in ["", "7", "-7d", "7d ago", "1mo", "soon"] {
            assert!(duration(wrong).is_err(), "{wrong}");
        }
    }
}
