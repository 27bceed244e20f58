//! Runs a `LineReader`, and formats its output for comparison.

use emberwatch_formats::{LineReader, NodeMap, ParsedLine};
use emberwatch_quantities::ReadingError;

/// Parses `bytes`, followed by a line terminator, as the first input from a newly opened port.
pub fn parse_lines(map: &NodeMap, bytes: impl AsRef<[u8]>) -> Vec<ParsedLine> {
    let mut reader = LineReader::new(map.clone());
    bytes.as_ref().iter().chain(b"\r\n").filter_map(|byte| reader.push_byte(*byte)).collect()
}

/// Formats the readings, the id and the `[unknown labels]` of each line, in that order, separated by spaces.
pub fn format_lines(lines: &[ParsedLine]) -> String {
    let mut items = Vec::new();
    for line in lines {
        items.extend(line.sample.iter_reported().map(|(quantity, reading)| match reading {
            Ok(value) => format!("{quantity}={}", (f64::from(value) * 100.0).round() / 100.0),
            Err(ReadingError::SensorError) => format!("{quantity}=error"),
            Err(error) => format!("{quantity} {error}"),
        }));
        items.extend(line.id.iter().map(|id| format!("id={id}")));
        items.extend(line.unknown_labels.iter().map(|phrase| format!("[{phrase}]")));
    }
    items.join(" ")
}

/// Asserts that each `(input, expected)` case gives `expected` in the notation of `format_lines`. Each input goes to a
/// new reader after a line terminator, so that it does not count as possibly truncated.
#[track_caller]
pub fn assert_parses_with_map(map: &NodeMap, cases: &[(&str, &str)]) {
    let mut failures = Vec::new();
    for &(input, expected) in cases {
        let actual = format_lines(&parse_lines(map, format!("\n{input}")));
        if actual != expected {
            failures.push(format!("{input:?}\n  expected {expected}\n  actual   {actual}"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// Calls `assert_parses_with_map` with an empty map.
#[track_caller]
pub fn assert_parses(cases: &[(&str, &str)]) {
    assert_parses_with_map(&NodeMap::default(), cases);
}
