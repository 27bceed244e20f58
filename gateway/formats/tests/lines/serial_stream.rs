//! Truncation, noise, legacy encodings and log prefixes in a serial byte stream.

use emberwatch_formats::NodeMap;

use crate::support::{assert_parses, format_lines, parse_lines};

/// Parses `bytes` as the first input from a newly opened port, and formats the result.
fn parse_initial_bytes(bytes: impl AsRef<[u8]>) -> String {
    format_lines(&parse_lines(&NodeMap::default(), bytes))
}

#[test]
fn first_line_accepts_only_standard_labels() {
    for truncated in ["co:4", "2:455", "5:12", "temp:21 C", r#""co_ppm":50}}"#, "1.5,3"] {
        assert_eq!(parse_initial_bytes(truncated), "", "{truncated}");
    }
    assert_eq!(parse_initial_bytes("id:B2,temperature_c:21.5,mq2:3"), "temperature_c=21.5 id=B2 [mq2]");
    assert_eq!(parse_initial_bytes(r#"{"co_ppm":3}"#), "co_ppm=3");
}

#[test]
fn first_line_is_discarded_as_a_row_but_accepted_as_a_header() {
    let map = NodeMap::from_labels(&["temperature_c", "co_ppm"], &[]).unwrap();
    assert_eq!(format_lines(&parse_lines(&map, "1.5,3\n21.5,3")), "temperature_c=21.5 co_ppm=3");
    assert_eq!(parse_initial_bytes("temp,co\n21.5,3"), "temperature_c=21.5 co_ppm=3");
    assert_eq!(parse_initial_bytes("co,temp\n400,21.5"), "temperature_c=21.5 co_ppm=error [co (ppm or raw counts?)]");
}

#[test]
fn noise_invalidates_only_the_adjacent_value() {
    assert_eq!(parse_initial_bytes(b"\xff\0temperature_c:21.5 co_ppm:2\xfe1"), "temperature_c=21.5 co_ppm=error");
    assert_eq!(
        parse_initial_bytes(b"\xff\0ms,temperature,co\nwarming up\n61000,21.50,3.00"),
        "temperature_c=21.5 co_ppm=3"
    );
}

#[test]
fn short_line_within_binary_data_is_discarded() {
    let map = NodeMap::from_labels(&["co_ppm"], &[]).unwrap();
    assert_eq!(format_lines(&parse_lines(&map, b"\0\x07\x81\n900\nco:5\n\x02\0")), "");
}

#[test]
fn lost_byte_does_not_turn_co2_into_co() {
    assert_parses(&[
        ("CO2: 455 ppm\nCO: 455 ppm", "co2_ppm=455 [CO (CO2 with a byte lost?)]"),
        (
            "CO2: 455 ppm\nCO: 90 ppm\nCO2: 455 ppm\nCO: 91 ppm",
            "co2_ppm=455 [CO (CO2 with a byte lost?)] co2_ppm=455 co_ppm=91",
        ),
        ("temperature_c:21.5co_ppm:0.2", "temperature_c=error [21.5co_ppm]"),
    ]);
}

#[test]
fn unit_symbols_in_legacy_encodings_are_decoded() {
    assert_eq!(parse_initial_bytes(b"\nTemp: 212 \xb0F, PM2.5: 4 \xb5g/m\xb3"), "temperature_c=100 pm2_5_ugm3=4");
    assert_eq!(parse_initial_bytes(b"\nTemp: 21\xf8C"), "temperature_c=21");
}

#[test]
fn ansi_colours_and_log_prefixes_are_stripped() {
    let texts = [
        "\x1b[0;36m[D][sensor:094]: 'Temperature': Sending state 21.50000 °C with 1 decimals of accuracy\x1b[0m",
        "[12:00:01][D][dht:048]: Got Temperature=21.5°C",
        "\x1b[32mI (1234) main: temp: 21.5\x1b[0m",
        "12:00:01 temp: 21.5",
    ];
    assert_parses(&texts.map(|text| (text, "temperature_c=21.5")));
}

#[test]
fn remainder_of_an_overlong_line_is_discarded() {
    assert_eq!(parse_initial_bytes([&[b' '; 3000][..], b"co_ppm:900\r\nco_ppm:1"].concat()), "co_ppm=1");
}
