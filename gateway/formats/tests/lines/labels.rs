//! Labels, units and values in pairs and in JSON.

use emberwatch_formats::{NodeMap, is_node_id};

use crate::support::{assert_parses, assert_parses_with_map, format_lines, parse_lines};

#[test]
fn pairs_parse_identically_with_every_separator() {
    let texts = [
        "temperature_c:21.5,co_ppm:0.2",
        "temperature_c:\t21.5\tco_ppm: 0.2",
        "Temperature_C = 21.5; CO_PPM = 0.2;",
        "now temperature_c:21.5 ok co_ppm:2e-1",
        "{temperature_c:21.5 co_ppm:0.2}",
        "Temp: 21.5 deg C CO: 0.2 ppm",
        "Temp: 21.5 degrees Celsius | CO: 200 ppb",
        "temperature_c:21.5,co_ppm:0.2,unit:C",
        "T=70.7F CO=0.2ppm",
        "Temp:\t70.7\tF\tCO:\t0.2\tppm",
        "temp: 70.7, unit: F, co: 0.2",
        "Temp 21.5 C CO 0.2 ppm",
        "Sensor readings: BME280 temperature: 21.5, CO: 0.2",
    ];
    assert_parses(&texts.map(|text| (text, "temperature_c=21.5 co_ppm=0.2")));
}

#[test]
fn label_without_a_number_is_a_sensor_error_and_not_zero() {
    let texts = [
        "co_ppm:nan,temperature_c:21",
        "co_ppm:,temperature_c:21",
        "co_ppm: temperature_c:21",
        "co_ppm:ovf temperature_c:21",
        "co_ppm:1e99 temperature_c:21",
        "co_ppm:1.2.3 temperature_c:21",
        "CO: inf ppm Temp: 21 C",
        r#"{"co":null,"temp":21}"#,
        r#"{"co":nan,"temp":21}"#,
        r#"{"co":,"temp":21}"#,
    ];
    assert_parses(&texts.map(|text| (text, "temperature_c=21 co_ppm=error")));
}

#[test]
fn unknown_label_is_reported_and_gives_no_reading() {
    assert_parses(&[
        ("co2:600,eco_ppm:3,status:ok", "co2_ppm=600 [eco_ppm]"),
        ("co_raw:312 mq2:80 tof:350", "[co_raw] [mq2] [tof]"),
        ("CPU temp: 70 C, Max CO: 400 ppm, [outdoor] temp: 3", "[CPU temp] [Max CO] [[outdoor] temp]"),
        ("MQ2 345", "[MQ2]"),
        ("gas:350,smoke:120", "[gas (no unit)] [smoke (no unit)]"),
    ]);
}

#[test]
fn banners_and_settings_are_not_readings() {
    assert_parses(&[
        ("Limits: CO = 50 ppm, Temp = 57 C", "[CO (after Limits)] [Temp (after Limits)]"),
        ("Limits: CO 50 ppm, Temp 57 C", ""),
        ("Waiting 30 seconds\nTemperature: enabled\nChip ID: 0x60", ""),
        ("CO 2", "[CO (no colon or unit)]"),
        ("CO 2 455 ppm", "co2_ppm=455"),
    ]);
}

#[test]
fn incompatible_unit_is_reported() {
    assert_parses(&[
        ("temp: 530 rankine", "[temp (in rankine)]"),
        ("CO: 312 mV Temp: 21 C", "temperature_c=21 [CO (in mV)]"),
        ("temp: 21 Grad hum: 40", "[temp (in Grad)] [Grad hum]"),
        ("temp_f: 21 C", "[temp_f (in C)]"),
        ("temperature_c: 72 F", "temperature_c=error [temperature_c (in F)]"),
        ("CO: 1 200 ppm", "[CO (in 200 ppm)]"),
        ("CO: >1000 ppm", "[CO (not a number)]"),
        ("Gas: 12 kΩ", "gas_resistance_ohm=12000"),
    ]);
}

#[test]
fn unitless_values_are_accepted_if_the_first_is_plausible_in_the_standard_unit() {
    assert_parses(&[
        ("temp:21\ntemp:72", "temperature_c=21 temperature_c=72"),
        ("temp:72\ntemp:40", "temperature_c=error [temp (°C or °F?)] temperature_c=error [temp (°C or °F?)]"),
        ("temp:0\ntemp:72°", "temperature_c=0 temperature_c=error [temp (°C or °F?)]"),
        ("co:0\nco:400", "co_ppm=0 co_ppm=400"),
        ("co:312", "co_ppm=error [co (ppm or raw counts?)]"),
        ("Temp: 72 C, CO: 400 ppm", "temperature_c=72 co_ppm=400"),
    ]);
}

#[test]
fn pressure_unit_is_inferred_from_the_magnitude() {
    assert_parses(&["pressure:100320", "pressure:100.32", "pressure:1003.2"].map(|text| (text, "pressure_hpa=1003.2")));
    assert_parses(&[("pressure:30.01", "[pressure (no unit)]")]);
}

#[test]
fn comma_in_a_number_never_gives_a_wrong_value() {
    assert_parses(&[
        ("temp:21,5 co:1,200", "[temp (comma in the number)] [co (comma in the number)]"),
        (r#"{"temp":21,5,"hum":40}"#, "humidity_pct=40 [temp (comma in the number)]"),
        ("co_ppm:1.200,5", "co_ppm=error [co_ppm (comma in the number)]"),
        ("co_ppm:1,2nd:5", "co_ppm=1 [2nd]"),
        ("co_ppm:0.2,1234", "co_ppm=0.2"),
    ]);
}

#[test]
fn only_one_label_supplies_each_quantity() {
    assert_parses(&[
        (
            "temperature: 27\ncomp_t: 22\ntemperature: 28",
            "temperature_c=27 [comp_t (a second temperature_c)] temperature_c=28",
        ),
        ("temp:21,temp:30", "temperature_c=21 [temp (a second temperature_c)]"),
        ("temp:30,temperature_c:21", "temperature_c=21"),
    ]);
}

#[test]
fn another_label_supplies_the_quantity_when_its_owner_is_no_longer_printed() {
    let lines = parse_lines(&NodeMap::default(), format!("\ntemperature: 27\n{}", "comp_t: 22\n".repeat(21)));
    assert_eq!(format_lines(&lines[21..]), "temperature_c=22");
}

#[test]
fn nested_and_malformed_json_is_parsed_leniently() {
    let texts = [
        r#"{ "temp": "21.5", "co": 0.2, }"#,
        "{'temp':21.5 'co':0.2}",
        r#"Sending: {"data":{"sht31":{"temp":21.5},"co":0.2}}"#,
        r#"{"temp":{"value":70.7,"unit":"°F"},"co_ppm":0.2}"#,
        r#"{"unit":"F","temp":70.7,"co":0.2}"#,
        r#"{"note":"a \" and, co_ppm:400 {","temperature_c":21.5,"co_ppm":0.2}"#,
    ];
    assert_parses(&texts.map(|text| (text, "temperature_c=21.5 co_ppm=0.2")));
}

#[test]
fn json_with_unknown_parent_keys_arrays_or_truncation_gives_no_wrong_value() {
    assert_parses(&[
        (r#"{"cpu":{"temp":70},"limits":{"co_ppm":50},"hum":40}"#, "humidity_pct=40 [cpu.temp] [limits.co_ppm]"),
        (r#"Limits: {"co_ppm":50}"#, "[Limits.co_ppm]"),
        (r#"{"temp":[21,22]}"#, "[temp.list]"),
        (r#"{"hum":40,"temp":2"#, "temperature_c=error humidity_pct=40"),
    ]);
}

#[test]
fn id_field_sets_the_node_id() {
    assert_parses(&[("id:B2,co_ppm:1", "co_ppm=1 id=B2"), ("ID = hall-1", "id=hall-1"), (r#"{"id":"a.b"}"#, "id=a.b")]);
    assert!(is_node_id("hall-1"));
    assert!(!is_node_id(""));
    assert!(!is_node_id("a b"));
    assert!(!is_node_id(&"a".repeat(33)));
}

#[test]
fn node_map_overrides_built_in_labels() {
    let names = [("gas", "gas_resistance_kohm"), ("temp", "temperature_f"), ("co_ppm", "ignore"), ("in.t", "temp_c")];
    assert_parses_with_map(
        &NodeMap::from_labels(&[], &names).unwrap(),
        &[
            ("GAS:12,temp:212,co_ppm:3", "temperature_c=100 gas_resistance_ohm=12000"),
            ("temp: 21 C", "temperature_c=error [temp (in C)]"),
            (r#"{"in":{"t":60}}"#, "temperature_c=60"),
        ],
    );
}

#[test]
fn node_map_errors_name_the_entry_and_suggest_a_fix() {
    let format_error =
        |columns: &[&str], names: &[(&str, &str)]| NodeMap::from_labels(columns, names).unwrap_err().to_string();
    assert_eq!(
        format_error(&["ignore", "temprature_c"], &[]),
        "in column 2 of `columns`, \"temprature_c\" is not a label; did you mean temperature_c?"
    );
    assert!(format_error(&["temperature_c", "temperature_f"], &[]).contains("temperature_c twice"));
    assert!(format_error(&[], &[("x", "eco2_pm")]).ends_with("did you mean eco2_ppm?"));
    assert!(format_error(&[], &[("gas:", "ignore")]).contains("without its `:`"));
    assert!(format_error(&[], &[("gas", "ignore"), ("Gas", "ignore")]).contains("twice"));
}

#[test]
fn trailing_tasmota_unit_fields_apply_to_earlier_values() {
    assert_parses(&[
        (r#"{"DS18B20":{"Temperature":41.9},"TempUnit":"F"}"#, "temperature_c=5.5"),
        (r#"{"DS18B20-1":{"Temperature":70.7},"TempUnit":"F"}"#, "temperature_c=21.5"),
        (
            r#"{"BME280":{"Temperature":60,"Pressure":990},"PressureUnit":"hPa","TempUnit":"C"}"#,
            "temperature_c=60 pressure_hpa=990",
        ),
        (r#"{"AM2301":{"Temperature":null},"TempUnit":"C"}"#, "temperature_c=error"),
    ]);
}

#[test]
fn control_characters_in_a_message_do_not_reach_its_unknown_labels() {
    let mut reader = emberwatch_formats::LineReader::new(emberwatch_formats::NodeMap::default());
    let line = reader.parse_message("hall", "mq\u{1}\u{1b}2: 40");
    assert_eq!(line.unknown_labels, ["mq\u{fffd}\u{fffd}2"]);
}
