//! Any serial stream or MQTT message gives finite readings and bounded text, and no input stops a reader from reading
//! the standard lines that follow it.
#![no_main]

use emberwatch_formats::{LineReader, NodeMap, ParsedLine, is_node_id};
use emberwatch_quantities::Quantity;
use libfuzzer_sys::fuzz_target;

const MAX_UNKNOWN_LABEL_COUNT: usize = 16;
const MAX_UNKNOWN_LABEL_BYTES: usize = 256;
/// Twice, because the first line after noise may be discarded as incomplete.
const STANDARD_LINES: &[u8] = b"\ntemperature_c:70.5,co_ppm:400\ntemperature_c:70.5,co_ppm:400\n";

fn check_line(line: &ParsedLine) {
    for (quantity, reading) in line.sample.iter_reported() {
        assert!(reading.ok().is_none_or(f32::is_finite), "{quantity} is {reading:?}");
    }
    assert!(line.unknown_labels.len() <= MAX_UNKNOWN_LABEL_COUNT);
    for label in &line.unknown_labels {
        assert!(label.len() <= MAX_UNKNOWN_LABEL_BYTES, "{label:?}");
        // Labels are shown in terminals.
        assert!(!label.contains(char::is_control), "{label:?}");
    }
    assert!(line.id.as_deref().is_none_or(is_node_id), "{:?}", line.id);
}

fuzz_target!(|bytes: &[u8]| {
    let mut reader = LineReader::new(NodeMap::default());
    let lines: Vec<_> = bytes.iter().chain(STANDARD_LINES).filter_map(|byte| reader.push_byte(*byte)).collect();
    lines.iter().for_each(check_line);
    let last_sample = lines.last().expect("the standard lines are not blank").sample;
    assert_eq!(last_sample.get(Quantity::TemperatureC), Ok(70.5));
    assert_eq!(last_sample.get(Quantity::CoPpm), Ok(400.0));

    let text = String::from_utf8_lossy(bytes);
    let (topic, payload) = text.split_once('\n').unwrap_or(("node/state", &text));
    check_line(&LineReader::new(NodeMap::default()).parse_message(topic, payload));
});
