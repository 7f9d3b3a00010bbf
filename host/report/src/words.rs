//! Numbers and text as the page shows them.

use jiff::Timestamp;
use spillway_core::text;

pub const NOTHING: &str = "–";
const MAX_NAME_CHARS: usize = 200;
const MAX_TEXT_CHARS: usize = 2000;

/// With commas between the thousands.
pub fn count(count: u64) -> String {
    match count {
        ..1000 => count.to_string(),
        _ => format!("{},{:03}", self::count(count / 1000), count % 1000),
    }
}

/// As in `1 stage` and `2 stages`.
pub fn counted(number: u64, one: &str, many: &str) -> String {
    format!("{} {}", count(number), if number == 1 { one } else { many })
}

/// Three significant digits, or all that stand before the point.
pub fn number(value: f64) -> String {
    if value < 0.0 {
        return format!("-{}", number(-value));
    }
    if value >= 99.95 || value == 0.0 {
        return count(value.round() as u64);
    }
    let decimals = (2.0 - value.log10().floor()).min(9.0) as usize;
    format!("{value:.decimals$}").trim_end_matches('0').trim_end_matches('.').to_owned()
}

/// A policy's figure. Rounding must not turn 0.9996 into 1.
pub fn figure(value: f64) -> String {
    match value {
        1000.0..1e18 => number(value),
        _ => ((value * 1e6).round() / 1e6).to_string(),
    }
}

/// Short enough for an axis.
pub fn compact(value: f64) -> String {
    let unit = [(1e9, "G"), (1e6, "M"), (1e3, "k")].into_iter().find(|(size, _)| value >= *size);
    let (size, suffix) = unit.unwrap_or((1.0, ""));
    number(value / size) + suffix
}

pub fn percent(share: f64) -> String {
    format!("{} %", number(share * 100.0))
}

pub fn bytes(bytes: u64) -> String {
    let units = [(1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB")];
    let (size, unit) = units.into_iter().find(|(size, _)| bytes as f64 >= *size).unwrap_or((1.0, "B"));
    format!("{} {unit}", number(bytes as f64 / size))
}

pub fn seconds(seconds: f64) -> String {
    let whole = seconds.round() as u64;
    match seconds {
        ..=0.0 => "0 s".to_owned(),
        ..0.000_999_5 => format!("{} µs", number(seconds * 1e6)),
        ..0.999_5 => format!("{} ms", number(seconds * 1e3)),
        ..99.95 => format!("{} s", number(seconds)),
        ..3599.5 => format!("{} min {} s", whole / 60, whole % 60),
        _ => format!("{} h {} min", whole / 3600, whole % 3600 / 60),
    }
}

pub fn milliseconds(milliseconds: f64) -> String {
    seconds(milliseconds / 1e3)
}

pub fn time(time: Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M:%S UTC").to_string()
}

pub fn time_ns(since_epoch: u64) -> String {
    Timestamp::from_nanosecond(since_epoch.into()).map_or_else(|_| NOTHING.to_owned(), time)
}

pub fn name(name: &str) -> String {
    text::printable(name, MAX_NAME_CHARS)
}

/// Someone else's text, cut short, and with what a browser would hide or reorder spelt out.
pub fn quoted(text: &str) -> String {
    let end = text.char_indices().nth(MAX_TEXT_CHARS).map_or(text.len(), |(at, _)| at);
    let lines: Vec<_> = text[..end].split('\n').map(|line| text::printable(line, MAX_TEXT_CHARS)).collect();
    lines.join("\n") + if end < text.len() { "…" } else { "" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_three_digits_and_all_their_zeros() {
        let shown = [0.0, 0.012345, 1.5, 10.0, 99.96, 100.0, 1_000_050.4].map(number);
        assert_eq!(shown, ["0", "0.0123", "1.5", "10", "100", "100", "1,000,050"]);
        // Their logarithms round up to a whole number.
        assert_eq!([10.0, 100.0].map(f64::next_down).map(number), ["10", "100"]);
        assert_eq!([0.9996, 12.0, 1234.5, -2.5].map(figure), ["0.9996", "12", "1,235", "-2.5"]);
    }

    #[test]
    fn a_time_takes_the_unit_that_fits() {
        let shown = [0.000_25, 0.05, 0.999_9, 119.7, 86_400.0].map(seconds);
        assert_eq!(shown, ["250 µs", "50 ms", "1 s", "2 min 0 s", "24 h 0 min"]);
    }
}
