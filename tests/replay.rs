//! The `replay` command: its output, and the file formats and CSV dialects that it reads.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::support::assertions::assert_contains_all;
use crate::support::directory::TestDirectory;
use crate::support::recording::generate_recording;

/// One row of the reference fire. Its values convert between units exactly, so every dialect must give the same output.
struct Row {
    time_s: u32,
    temperature_c: f32,
    pm2_5_ugm3: f32,
}

impl Row {
    fn format_time_of_day(&self) -> String {
        format!("10:{:02}:{:02}", self.time_s / 60, self.time_s % 60)
    }
}

/// Returns `header`, followed by the 40 rows of the reference fire as `format_row` writes them.
fn format_fire_csv(header: &str, format_row: impl Fn(Row) -> String) -> String {
    let mut csv = format!("{header}\n");
    for row_index in 0..40_u32 {
        csv += &format_row(Row {
            time_s: 2 * row_index,
            temperature_c: 20.0 + 2.5 * row_index.saturating_sub(20) as f32,
            pm2_5_ugm3: 4.5 + 10.0 * (row_index * row_index) as f32,
        });
        csv.push('\n');
    }
    csv
}

fn format_canonical_csv() -> String {
    format_fire_csv("time_s,temperature_c,pm2_5_ugm3", |row| {
        format!("{},{},{}", row.time_s, row.temperature_c, row.pm2_5_ugm3)
    })
}

#[test]
fn replay_prints_one_row_per_second_or_only_state_changes() {
    let directory = TestDirectory::new();
    let rows = directory.write_file("a.csv", format_canonical_csv()).expect_csv("replay a.csv");
    assert_eq!(rows.len(), 79);
    assert_eq!(rows[0]["recording"], "a.csv");
    assert_eq!(rows[0]["time_s"], "0");
    assert_eq!(rows[0]["state"], "normal");
    assert_eq!(rows[0]["source"], "model");
    assert_eq!(rows[78]["time_s"], "78");
    assert_eq!(rows[78]["state"], "critical");
    assert_eq!(rows[78]["recommendation"], "Get everyone out and call the fire service.");
    let mut changes = rows;
    changes.dedup_by_key(|row| row["state"].clone());
    assert_eq!(directory.expect_csv("replay --changes a.csv"), changes);
    for row in directory.expect_csv("replay --no-model a.csv") {
        assert!(["formula", "limit"].contains(&row["source"].as_str()), "{row:?}");
    }
}

#[test]
fn dialects_units_and_encodings_give_the_same_output_as_canonical_csv() {
    let canonical = format_canonical_csv();
    let dialects = [
        canonical.replace(',', ";").replace('.', ","),
        format!("\u{feff}{}", canonical.replace('\n', "\r\n")),
        canonical.replace('\n', "\r").replace(',', "\t"),
        format!(
            "Kitchen log,,\n,,\n{},,\n",
            canonical.replace('\n', "\n\n").replace("time_s,temperature_c", " Time S , TEMPERATURE_C ")
        ),
        format_fire_csv("UTC,Temperature[C],PM2.5", |row| {
            format!("{},{},{}", 1_654_733_331 + row.time_s, row.temperature_c, row.pm2_5_ugm3)
        }),
        format_fire_csv("timestamp,Temp (°F),PM2.5 (µg/m³)", |row| {
            let temperature_f = row.temperature_c * 9.0 / 5.0 + 32.0;
            format!("2026-03-02T{}+01:00,{temperature_f},{}", row.format_time_of_day(), row.pm2_5_ugm3)
        }),
        format_fire_csv("Date;Time;Temperature;PM2.5", |row| {
            format!("02.03.2026;{};\"{} °C\";{}", row.format_time_of_day(), row.temperature_c, row.pm2_5_ugm3)
        }),
        format_fire_csv("time_s,temperature_c,pm2_5_ugm3,co_ppm,alarm", |row| {
            format!("{},{},{},,1", row.time_s, row.temperature_c, row.pm2_5_ugm3)
        }),
    ];
    let mut gzip_encoder = GzEncoder::new(Vec::new(), Compression::fast());
    gzip_encoder.write_all(canonical.as_bytes()).unwrap();
    let utf16 = format!("\u{feff}{canonical}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let encodings = [gzip_encoder.finish().unwrap(), utf16];

    let directory = TestDirectory::new();
    let expected = directory.write_file("a.csv", canonical).expect_success("replay a.csv");
    for contents in dialects.map(String::into_bytes).into_iter().chain(encodings) {
        let actual = directory.write_file("a.csv", &contents).expect_success("replay a.csv");
        assert_eq!(actual, expected, "{}", String::from_utf8_lossy(&contents));
    }
}

#[test]
fn unknown_column_is_reported_and_can_be_mapped() {
    let directory = TestDirectory::new();
    let expected = directory.write_file("a.csv", format_canonical_csv()).expect_success("replay a.csv");
    directory.write_file("a.csv", format_canonical_csv().replace("pm2_5_ugm3", "Dust"));
    assert_contains_all(&directory.run_command("replay a.csv").stderr, &["ignored \"Dust\""]);
    assert_eq!(directory.expect_success("replay a.csv --map dust=pm2_5_ugm3"), expected);
}

#[test]
fn error_for_ambiguous_or_malformed_input_names_the_file_line_and_cause() {
    let cases = [
        ("time_s;co_ppm\n0;1,234\n1;1,250\n", ["line 2", "--decimal"]),
        ("time,co_ppm\n01/02/2026 10:00,1\n02/02/2026 10:00,1\n", ["line 3", "--dates"]),
        ("time_s,temperature\n0,71\n", ["line 2", "°F or °C"]),
        ("Time,co_ppm\n1000,1\n3001,1\n", ["line 2", "seconds or milliseconds"]),
        ("time_s,co_ppm\n5,1\n4,1\n", ["line 3", "time goes back"]),
        ("time_s,co_ppm\n0,1\n1,1,5\n", ["line 3", "3 cells under 2"]),
        ("time_s,co_ppm\n0,1\n1,lots\n", ["line 3", "\"lots\" is not a number"]),
        ("when,co_ppm\n0,1\n", ["line 1", "no time column"]),
        ("", ["a.csv:", "empty"]),
    ];
    let directory = TestDirectory::new();
    for (contents, expected) in cases {
        directory.write_file("a.csv", contents).expect_failure("replay a.csv", &[&["a.csv"], &expected[..]].concat());
    }
}

#[test]
fn replay_continues_after_an_unreadable_file() {
    let directory = TestDirectory::new();
    let output = directory.write_file("a.csv", format_canonical_csv()).run_command("replay missing.csv a.csv");
    assert!(!output.is_success);
    assert_contains_all(&output.stderr, &["missing.csv"]);
    assert_contains_all(&output.stdout, &["a.csv,78,"]);
}

#[test]
fn gap_is_unknown_but_a_one_minute_sample_interval_is_not() {
    let rows: String = (0..10).chain(30..40).map(|minute| format!("{},5\n", 100 + 60 * minute)).collect();
    let directory = TestDirectory::new();
    directory.write_file("a.csv", format!("time_s,pm2_5_ugm3\n{rows}"));
    let changes = directory.expect_csv("replay --changes a.csv");
    let changes: Vec<_> = changes.iter().map(|row| format!("{} {}", row["time_s"], row["state"])).collect();
    assert_eq!(changes, ["100 normal", "823 unknown", "1900 normal"]);
}

#[test]
fn randomly_corrupted_files_do_not_crash_replay() {
    let mut rng = ChaCha8Rng::seed_from_u64(4);
    let insertions = ["\"", ",", ";", "\n", "-", "e99", "e9", ":", "/", "°", "\0", "NaN", ".", "2026-01-01 "];
    let directory = TestDirectory::new();
    let mut arguments = "replay --changes".to_owned();
    for file_index in 0..300 {
        let mut contents = format_canonical_csv().into_bytes();
        for _ in 0..rng.random_range(1..4) {
            let offset = rng.random_range(0..contents.len());
            contents.splice(offset..offset, insertions[rng.random_range(0..insertions.len())].bytes());
        }
        directory.write_file(&format!("{file_index}.csv"), contents);
        arguments += &format!(" {file_index}.csv");
    }
    directory.expect_failure(&arguments, &["of 300 recordings could not be read"]);
}

#[test]
fn home_assistant_export_is_replayed_with_held_values_and_gaps() {
    let format_row =
        |entity: &str, minute: u32, state: &str| format!("sensor.{entity},{state},2027-01-02T10:{minute:02}:00.000Z\n");
    let temperature_by_minute = [
        (0, "21.0"),
        (1, "21.1"),
        (2, "21.0"),
        (20, "unavailable"),
        (40, "21.2"),
        (41, "21.0"),
        (50, "70"),
        (51, "75"),
        (52, "80"),
    ];
    let mut export = format!("entity_id,state,last_changed\n{}", format_row("hall_battery", 0, "90"));
    for (minute, state) in temperature_by_minute {
        export += &format_row("hall_temperature", minute, state);
    }
    let directory = TestDirectory::new();
    let changes = directory.write_file("history.csv", &export).expect_csv("replay --changes history.csv");
    let find_first_time_s =
        |state: &str| changes.iter().find(|row| row["state"] == state).unwrap()["time_s"].parse::<u32>().unwrap();
    assert!((1200..1400).contains(&find_first_time_s("unknown")), "{changes:?}");
    assert!((3000..=3120).contains(&find_first_time_s("critical")), "{changes:?}");

    directory.write_file("two.csv", export.clone() + &format_row("loft_temperature", 0, "20"));
    directory.expect_failure("replay two.csv", &["both", "=ignore"]);
    directory.expect_success("replay --changes two.csv --map sensor.loft_temperature=ignore");

    let renamed_export = export.replace("entity_id,state", "Entity Id,STATE").replace("temperature", "temperature_2");
    assert_eq!(directory.write_file("history.csv", renamed_export).expect_csv("replay --changes history.csv"), changes);

    directory.write_file("cut.csv", "entity_id,state\nsensor.co,1\n");
    directory.expect_failure("replay cut.csv", &["no time column", "entity_id"]);

    directory.write_file("f.csv", export.replace(",21.", ",71."));
    directory.expect_failure("replay f.csv", &["may be in °F"]);
}

#[test]
fn recordings_are_printed_in_argument_order_regardless_of_length() {
    let directory = TestDirectory::new();
    let file_names: Vec<String> = (0..24).map(|file_index| format!("{file_index}.csv")).collect();
    for (file_index, file_name) in file_names.iter().enumerate() {
        let duration_s = [90_000, 3, 700][file_index % 3];
        directory.write_file(file_name, generate_recording(["co_ppm"], duration_s, 1, |time_s| [time_s % 3.0 / 10.0]));
    }
    let replay_without_header = |paths: &str| {
        directory.expect_success(&format!("replay --no-model {paths}")).split_once('\n').unwrap().1.to_owned()
    };
    let expected: String = file_names.iter().map(|file_name| replay_without_header(file_name)).collect();
    // Not `assert_eq!`, which would print hundreds of thousands of rows.
    assert!(replay_without_header(&file_names.join(" ")) == expected, "the output differs from separate replays");
}
