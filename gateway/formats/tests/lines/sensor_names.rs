//! The names of several sensors of one quantity.
#![cfg(test)]

use emberwatch_formats::{LineReader, NodeMap};

/// Parses `payloads` in order, and formats the named readings and the unknown labels of the last.
fn format_last_message(names: &[(&str, &str)], payloads: &[&str]) -> String {
    let mut reader = LineReader::new(NodeMap::from_labels(&[], names).unwrap());
    let line = payloads.iter().map(|payload| reader.parse_message("topic", payload)).collect::<Vec<_>>().pop().unwrap();
    let readings = line.named_readings.iter().map(|(_, name, reading)| format!("{name}={}", reading.unwrap()));
    readings.chain(line.unknown_labels.clone()).collect::<Vec<_>>().join(" ")
}

const TWO_PROBES: &str =
    r#"{"DS18B20-1":{"Id":"01","Temperature":21},"DS18B20-2":{"Id":"02","Temperature":62},"TempUnit":"C"}"#;
const SECOND_PROBE: &str = r#"{"DS18B20":{"Id":"02","Temperature":62},"TempUnit":"C"}"#;

#[test]
fn probe_keeps_its_name_when_it_is_renumbered() {
    assert_eq!(format_last_message(&[], &[TWO_PROBES]), "01=21 02=62");
    assert_eq!(format_last_message(&[], &[TWO_PROBES, SECOND_PROBE]), "02=62");
    assert_eq!(format_last_message(&[], &[SECOND_PROBE, TWO_PROBES]), "01=21 02=62");
}

#[test]
fn map_ignores_a_probe_by_its_serial_number() {
    assert_eq!(format_last_message(&[("02", "ignore")], &[TWO_PROBES]), "01=21");
    assert_eq!(format_last_message(&[("02", "ignore")], &[SECOND_PROBE]), "");
}

#[test]
fn labels_of_equal_precedence_are_separate_sensors() {
    for (payload, expected) in [
        ("temp1:21,temp2:22", "temp1=21 temp2=22"),
        (r#"{"PMS5003":{"PM2.5":4},"SDS011":{"PM2.5":6}}"#, "PMS5003.PM2.5=4 SDS011.PM2.5=6"),
        ("temp1:21,temp2:22,temperature_c:23", "temperature_c=23"),
    ] {
        assert_eq!(format_last_message(&[], &[payload]), expected);
    }
    let names = [("left", "co_ppm"), ("right", "co_ppm")];
    assert_eq!(format_last_message(&names, &["left:1,right:2"]), "left=1 right=2");
}
