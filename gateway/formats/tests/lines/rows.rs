//! Rows of unlabelled values, with and without a header.

use emberwatch_formats::NodeMap;

use crate::support::{assert_parses, assert_parses_with_map};

#[test]
fn rows_parse_identically_with_every_delimiter_and_header_style() {
    let texts = [
        "temp,co\n21.5,0.2",
        "temp,co,\n21.5,0.2,",
        "# Temp (°F), CO (ppm)\n70.7, 0.2",
        "temp;co\n21,5;0,2",
        "Temp C\t\tCO ppm\n21.5\t\t0.2",
        "time,status,\"temp\",co,hum\n2026-03-02T18:04:11Z,ok,\"21.5\",0.2,",
        "Temperature, CO logger\ntemp,co\nWarming up, please wait\nReady,go\n21.5,0.2",
    ];
    assert_parses(&texts.map(|text| (text, "temperature_c=21.5 co_ppm=0.2")));
}

#[test]
fn cells_are_validated_like_labelled_values() {
    assert_parses(&[("temp,co,mq2\n72,nan,300", "temperature_c=error co_ppm=error [temp (°C or °F?)] [mq2]")]);
}

#[test]
fn banner_is_not_used_as_a_header() {
    assert_parses(&[
        ("CO sensor test\n12 21 40", "[3 bare columns]"),
        ("Temperature and humidity\n12 21 40", "[3 bare columns]"),
        ("BME280 temperature\n21 40", "[2 bare columns]"),
        ("Temperature\n21", "[1 bare column]"),
        ("Temperature, humidity\n12 21", "[2 bare columns]"),
        (
            "temp,co,hum\n21,1,40\nFailed, temperature\n22,1,40",
            "temperature_c=21 humidity_pct=40 co_ppm=1 temperature_c=22 humidity_pct=40 co_ppm=1",
        ),
    ]);
}

#[test]
fn later_header_replaces_the_first() {
    assert_parses(&[
        ("temp,co\n21,1\ntemp,co\n22,2", "temperature_c=21 co_ppm=1 temperature_c=22 co_ppm=2"),
        ("temp,co\n21,1\nco,temp\n2,22", "temperature_c=21 co_ppm=1 temperature_c=22 co_ppm=2"),
        ("temp,co\n21,1\nlight,sound\n900,900", "temperature_c=21 co_ppm=1 [2 bare columns]"),
    ]);
}

#[test]
fn row_that_does_not_match_the_header_is_rejected() {
    let valid_output = "temperature_c=21 humidity_pct=40 co_ppm=1";
    for (row, rejection) in [
        ("21,140", "2 bare columns (not the 3 named)"),
        ("21,5,1,40", "4 bare columns (not the 3 named)"),
        ("Error,500,retrying", "a row with words for numbers"),
    ] {
        assert_parses(&[(
            &format!("temp,co,hum\n21,1,40\n{row}\n21,1,40"),
            &format!("{valid_output} [{rejection}] {valid_output}"),
        )]);
    }
}

#[test]
fn mapped_columns_need_no_header() {
    assert_parses_with_map(
        &NodeMap::from_labels(&["ignore", "pm2_5_ugm3", "temperature_f"], &[]).unwrap(),
        &[
            ("61000 12.4  212", "temperature_c=100 pm2_5_ugm3=12.4"),
            ("[61000,12.4,212]", "temperature_c=100 pm2_5_ugm3=12.4"),
            ("a,b,c\n12:00:01,nan,212", "temperature_c=100 pm2_5_ugm3=error"),
            ("12.4,212", "[2 bare columns (not the 3 named)]"),
        ],
    );
}
