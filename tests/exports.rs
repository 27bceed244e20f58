//! Files in the shapes that loggers, monitors and databases export. All values are synthetic.

use std::path::Path;

use emberwatch_formats::{ReadOptions, Recording};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use crate::support::assertions::{assert_contains_all, assert_contains_none};
use crate::support::directory::TestDirectory;

const ROW_COUNT: u32 = 12;
const PM: &str = "pm2_5_ugm3";
const TEMPERATURE: &str = "temperature_c";

/// Returns `template` for row `index`, with rows a minute apart. Each value differs between rows.
fn expand_template(template: &str, index: u32) -> String {
    let temperature_c = 20.0 + f64::from(index) / 2.0;
    let substitutions = [
        ("{iso}", format!("2027-01-05T15:{index:02}:00Z")),
        ("{mm}", format!("{index:02}")),
        ("{unix}", (1_799_161_200 + 60 * index).to_string()),
        ("{ms}", (60_000 * index).to_string()),
        ("{c}", format!("{temperature_c:.1}")),
        ("{f}", format!("{:.1}", temperature_c * 1.8 + 32.0)),
        ("{pm}", (4 + index).to_string()),
    ];
    substitutions.iter().fold(template.to_owned(), |text, (placeholder, value)| text.replace(placeholder, value))
}

fn build_file(header: &str, template: &str) -> String {
    build_file_in_order(header, template, 0..ROW_COUNT)
}

fn build_file_in_order(header: &str, template: &str, indices: impl Iterator<Item = u32>) -> String {
    let rows: String = indices.map(|index| expand_template(template, index) + "\n").collect();
    if header.is_empty() { rows } else { format!("{header}\n{rows}") }
}

/// Asserts that every row of the file at `path` has the time and, for each of `labels`, the value of `expand_template`.
#[track_caller]
fn assert_rows(path: &Path, mappings: &[&str], labels: &[&str]) {
    let contents = std::fs::read_to_string(path).unwrap();
    let mappings = mappings.iter().map(|mapping| mapping.parse().unwrap()).collect();
    let rows: Vec<_> = Recording::open(path, &ReadOptions { mappings, ..ReadOptions::default() })
        .and_then(Iterator::collect)
        .unwrap_or_else(|error| panic!("{error}\n{contents}"));
    assert_eq!(rows.len(), ROW_COUNT as usize, "{contents}");
    for (row, index) in rows.iter().zip(0..) {
        assert_eq!(row.elapsed.as_secs(), 60 * u64::from(index), "{contents}");
        for (label, template) in [(TEMPERATURE, "{c}"), (PM, "{pm}")] {
            let actual = row.sample.iter_reported().find(|(quantity, _)| quantity.name() == label);
            let actual = actual.map(|(_, reading)| (reading.unwrap() * 10.0).round() / 10.0);
            let expected = labels.contains(&label).then(|| expand_template(template, index).parse().unwrap());
            assert_eq!(actual, expected, "{label} in row {index} of\n{contents}");
        }
    }
}

#[track_caller]
fn assert_contents_are_read(contents: &str, mappings: &[&str], labels: &[&str]) {
    let directory = TestDirectory::new();
    assert_rows(&directory.write_file("a.csv", contents).join("a.csv"), mappings, labels);
}

/// Replays `contents`, and returns its successive states and its stderr.
#[track_caller]
fn replay_contents(contents: &str, options: &str) -> (Vec<String>, String) {
    let directory = TestDirectory::new();
    let output = directory.write_file("a.csv", contents).run_command(&format!("replay --changes a.csv {options}"));
    assert!(output.is_success, "{}", output.stderr);
    let states = output.stdout.lines().skip(1).map(|line| line.split(',').nth(3).unwrap().to_owned()).collect();
    (states, output.stderr)
}

/// Asserts that replaying `contents` fails, and returns the argument of each `--map` that the error suggests.
#[track_caller]
fn get_suggested_mappings(contents: &str) -> Vec<String> {
    let output = TestDirectory::new().write_file("a.csv", contents).run_command("replay a.csv");
    assert!(!output.is_success, "{contents}");
    let parse_argument = |text: &str| match text.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next().unwrap().to_owned(),
        None => text.split_whitespace().next().unwrap().to_owned(),
    };
    let error = output.stderr.lines().find(|line| line.starts_with("error: a.csv")).unwrap();
    error.split("--map ").skip(1).map(parse_argument).collect()
}

#[test]
fn exports_of_monitors_and_loggers_are_read_without_options() {
    let cases: [(&str, &str, &[&str]); 13] = [
        // Sensirion ControlCenter.
        (
            "# EdfVersion=4.0\nEpoch_UTC\tLocal_Date_Time\tMassConc_1p0_SPS3x_00AB0001\tMassConc_2p5_SPS3x_00AB0001",
            "{unix}.8\t{iso}\t1\t{pm}",
            &[PM],
        ),
        (
            "Epoch_UTC\tMassConc_2p5_SEN66_green_00AB0001\tMassConc_10p_SEN66_green_00AB0001\tT_SEN66_green_00AB0001",
            "{unix}\t{pm}\t90\t{c}",
            &[PM, TEMPERATURE],
        ),
        // Onset HOBOware.
        (
            "\"Plot Title: hall\"\n\"#\",\"Date Time, GMT-05:00\",\"Temp, °F (LGR S/N: 1000001, SEN S/N: 1000001)\"",
            "1,01/05/27 03:{mm}:00 PM,{f}",
            &[TEMPERATURE],
        ),
        // Awair.
        (
            "timestamp(America/Denver),score,temp(°F),humid,co2,voc,pm25,pm10",
            "2027-01-05 15:{mm}:00,90,{f},40,600,120,{pm},30",
            &[PM, TEMPERATURE],
        ),
        // Sensor.Community's archive.
        (
            "sensor_id;sensor_type;location;lat;lon;timestamp;P1;durP1;ratioP1;P2;durP2;ratioP2",
            "1;SDS011;2;50.001;8.001;2027-01-05T15:{mm}:00;30.50;;;{pm};;",
            &[PM],
        ),
        // Lascar EasyLog.
        ("hall,Time,Celsius(°C),Serial Number", "1,2027-01-05 15:{mm}:00,{c}", &[TEMPERATURE]),
        // AirGradient.
        (
            "Location Name,Local Date/Time,UTC Date/Time,PM2.5 (μg/m³) raw,PM2.5 (μg/m³) corrected,\
             Temperature (°C) raw,Temperature (°C) corrected,Heat Index (°C)",
            "Hall,2027-01-05 16:{mm}:00,{iso},{pm},1,{c},19,19",
            &[PM, TEMPERATURE],
        ),
        // PurpleAir.
        (
            "created_at,entry_id,PM2.5_CF1_ug/m3,UptimeMinutes,Temperature_F,PM2.5_ATM_ug/m3",
            "2027-01-05 15:{mm}:00 UTC,7,{pm},930,{f},1",
            &[PM, TEMPERATURE],
        ),
        ("#,MM:DD:YYYY,HH:MM:SS,PM2.5", "1,1/5/2027,3:{mm}: 0 PM,{pm}", &[PM]),
        ("Time(DD/MM/YYYY h:mm:ss A),Temperature(°C)", "05/01/2027 3:{mm}:00 p.m.,{c}", &[TEMPERATURE]),
        ("time,bme680_temperature,AirGradient PM2.5", "{iso},{c},{pm}", &[PM, TEMPERATURE]),
        ("time,Acme.X1.Temp (°F),Acme.X1.PM2.5,Acme.X1.CPU Temp", "{iso},{f},{pm},70", &[PM, TEMPERATURE]),
        ("time,pm25,cpu_temperature,Outdoor temp,Outdoor PM2.5,Kiln temp", "{iso},{pm},70,3,50,90", &[PM]),
    ];
    for (header, template, labels) in cases {
        let contents = build_file(header, template);
        assert_contents_are_read(&contents, &[], labels);
    }
}

#[test]
fn long_format_tables_are_read_without_options() {
    let influxdb_header = "#group,false,false,false,false,true,true\n,result,table,_time,_value,_field,_measurement";
    let cases = [
        build_file(influxdb_header, ",,0,{iso},{pm},pm25,air")
            + &build_file(&format!("\n{influxdb_header},floor"), ",,1,{iso},{c},temperature,air,first")
            + &build_file("", ",,2,{iso},70,temperature,cpu,first"),
        build_file(
            ",result,table,_time,_value,_field,_measurement,domain,entity_id",
            ",,0,{iso},{f},value,°F,sensor,hall_temperature\n,,1,{iso},{pm},value,µg/m³,sensor,hall_pm2_5",
        ),
        build_file(
            "datetime;location;parameter;value;unit",
            "{iso};Hall;pm25;{pm};µg/m³\n{iso};Hall;temperature;{f};f",
        ),
        build_file(
            "entity_id,state,last_changed\n,(value),",
            "sensor.boiler_room_temperature_2,{c},{iso}\nsensor.x_particulate_matter_2_5um_concentration,{pm},{iso}\n\
             number.hall_temperature,18,{iso}\nsensor.fridge_temperature,4,{iso}",
        ),
    ];
    for contents in cases {
        assert_contents_are_read(&contents, &[], &[PM, TEMPERATURE]);
    }
}

#[test]
fn series_with_different_tags_are_not_merged() {
    let contents = build_file("_time,_value,_field,floor", "{iso},{c},temperature,first\n{iso},5,temperature,second");
    assert_contents_are_read(&contents, &[&get_suggested_mappings(&contents)[0]], &[TEMPERATURE]);
}

#[test]
fn timestamped_captures_are_read_like_a_live_line() {
    let timestamps = [
        "2027-01-05 15:{mm}:00,941 - ",
        "2027-01-05 15:{mm}:00,941 - INFO - ",
        "15:{mm}:00.123 -> ",
        "15:{mm}:00.123 > ",
        "[15:{mm}:00:123] ",
        "[2027-01-05 15:{mm}:00.123] ",
        "2027-01-05T15:{mm}:00+01:00\t",
        "1/5/2027 3:{mm}:00 PM, ",
        "Jan  5 15:{mm}:00 ",
        "{unix}.250 ",
    ];
    let messages = ["temperature_c:{c},pm2_5_ugm3:{pm}", "{\"temp\":{c},\"pm25\":{pm},\"cpu_temp\":70}"];
    for timestamp in timestamps {
        for message in messages {
            let contents = build_file("--- Terminal on /dev/ttyUSB0", &format!("{timestamp}{message}"));
            assert_contents_are_read(&contents, &[], &[PM, TEMPERATURE]);
        }
    }
    let esphome_log =
        "[15:{mm}:00][D][sensor:125]: 'PM 2.5' >> {pm} µg/m³\n[15:{mm}:00][D][dht:048]: Got Temperature={c}°C";
    assert_contents_are_read(&build_file("", esphome_log), &[], &[PM, TEMPERATURE]);
    let printed_csv = build_file("14:59:59.000 -> ms,temp,pm25", "15:{mm}:00.000 -> {ms},{c},{pm}");
    assert_contents_are_read(&printed_csv, &[], &[PM, TEMPERATURE]);

    let (states, stderr) = replay_contents(&build_file("booting", "{iso} - pm25:5,mq2:310"), "");
    assert_eq!(states, ["normal"]);
    assert_contains_all(&stderr, &["ignored \"mq2\"", "skipped 1 row"]);
}

#[test]
fn rows_in_any_order_give_the_same_readings() {
    let mut rng = ChaCha8Rng::seed_from_u64(16);
    let mut indices: Vec<u32> = (0..ROW_COUNT).rev().collect();
    for _ in 0..20 {
        for template in ["{iso},{c},{pm}", "{unix},{c},{pm}", "25/01/2027 15:{mm},{c},{pm}"] {
            let contents = build_file_in_order("Date,\"Temperature, °C\",PM2.5", template, indices.iter().copied());
            assert_contents_are_read(&contents, &[], &[PM, TEMPERATURE]);
        }
        indices.shuffle(&mut rng);
    }
}

#[test]
fn newest_first_file_that_ends_in_a_fire_replays_like_the_oldest_first_file() {
    let rows = (0..1500_u32).map(|index| format!("{},{}\n", 1_799_161_200 + index, 20 + index.saturating_sub(1400)));
    let directory = TestDirectory::new();
    let replay_rows = |rows: String| {
        directory.write_file("a.csv", format!("timestamp,temp\n{rows}")).expect_success("replay --changes a.csv")
    };
    let expected = replay_rows(rows.clone().collect());
    assert_contains_all(&expected, &["critical"]);
    assert_eq!(replay_rows(rows.rev().collect()), expected);
}

#[test]
fn summary_rows_and_error_cells_are_skipped_and_counted() {
    let contents = build_file("time,rel. Time,Temperature,PM2.5", "{unix}.9,10.0,{c},{pm}\nend,true,99,999");
    assert_contents_are_read(&contents, &[], &[PM, TEMPERATURE]);
    assert_contains_all(&replay_contents(&contents, "").1, &["skipped 12 rows", "from line 3"]);

    let contents = build_file("No,Date,Time,PM2.5,CO", "1,2027-01-05,15:{mm}:00,5,0")
        .replace("03:00,5", "03:00,#DIV/0!")
        .replace("07:00,5,0", "07:00,5,#WERT!")
        + "Average,,,900,900\n,Max,15:04:00,900,900\n#REF!,#REF!,#REF!,900,900\n";
    let (states, stderr) = replay_contents(&contents, "");
    assert_eq!(states, ["normal"]);
    assert_contains_all(&stderr, &["skipped 3 rows", "2 cells without a number (from line 5)"]);
}

#[test]
fn only_the_temperature_of_the_room_is_read_from_home_assistant() {
    let header = "entity_id,state,last_changed";
    let contents = build_file(header, "sensor.hall_cpu_temperature,85,{iso}\nsensor.hall_pm2_5,5,{iso}");
    let (states, stderr) = replay_contents(&contents, "");
    assert_eq!(states, ["normal"]);
    assert_contains_all(&stderr, &["ignored \"sensor.hall_cpu_temperature\""]);
    assert_contains_none(&stderr, &["hall_pm2_5"]);

    let contents = build_file(header, "sensor.hall_device_temperature,30,{iso}\nsensor.hall_temperature,{c},{iso}");
    assert_contents_are_read(&contents, &[], &[TEMPERATURE]);
}

#[test]
fn high_co_without_a_unit_is_read_once_the_suggested_unit_is_given() {
    for contents in [
        build_file("entity_id,state,last_changed", "sensor.home_carbon_monoxide,230,{iso}"),
        build_file("time,CO", "{iso},230"),
    ] {
        let mapping = &get_suggested_mappings(&contents)[0];
        assert_eq!(replay_contents(&contents, &format!("--map {mapping}")).0, ["normal"]);
        let (states, _) = replay_contents(&contents, &format!("--map {}", mapping.replace("co_ugm3", "co_ppm")));
        assert_ne!(states.last().unwrap(), "normal");
    }
}

#[test]
fn suggested_mappings_make_an_ambiguous_file_readable() {
    // Each case has the number of suggestions to follow; any others are alternatives.
    let cases: [(&str, &str, usize, &[&str]); 9] = [
        ("", "15:{mm}:00;{pm},0;6,0;OK", 2, &[PM]),
        ("", "{unix};{pm},0;6,0", 2, &[PM]),
        ("", "2027-01-05,15:{mm}:00,{pm},1", 3, &[PM]),
        ("", "15:{mm}:00.000 -> {c},{pm}", 2, &[PM, TEMPERATURE]),
        ("time,Temp,Temp", "{iso},{c},5", 1, &[TEMPERATURE]),
        ("time,SHT31 temp,BME280 temp", "{iso},{c},5", 1, &[TEMPERATURE]),
        ("time,Air temp", "{iso},{f}", 1, &[TEMPERATURE]),
        ("time,sensor,value", "{iso},Hall temperature,{f}", 1, &[TEMPERATURE]),
        ("Time,pm25", "{ms},{pm}", 1, &[PM]),
    ];
    for (header, template, mapping_count, labels) in cases {
        let contents = build_file(header, template);
        let suggestions = get_suggested_mappings(&contents);
        let mappings: Vec<&str> = suggestions[..mapping_count].iter().map(String::as_str).collect();
        assert_contents_are_read(&contents, &mappings, labels);
    }
}

#[test]
fn bosch_development_kit_file_gives_one_sensor_and_heater_step() {
    let keys = "sensor_index timestamp_since_poweron temperature pressure relative_humidity resistance_gassensor \
                heater_profile_step_index";
    let columns: Vec<String> = keys.split(' ').map(|key| format!("{{\"key\":\"{key}\"}}")).collect();
    let rows = build_file("", "[0,{ms},{c},1001,40,90000,0],[1,{ms},35,1001,40,70000,0],[0,{ms},36,1001,40,900,1],");
    let (columns, rows) = (columns.join(","), rows.trim_end_matches([',', '\n']));
    let document = format!("{{\"rawDataBody\":{{\"dataColumns\":[{columns}],\"dataBlock\":[{rows}]}}}}");
    let directory = TestDirectory::new();
    assert_rows(&directory.write_file("a.bmerawdata", &document).join("a.bmerawdata"), &[], &[TEMPERATURE]);
    assert_contains_all(&directory.run_command("replay --changes a.bmerawdata").stderr, &["skipped 24 rows"]);
    directory.write_file("a.bmerawdata", &document[..400]).expect_failure("replay a.bmerawdata", &["invalid JSON"]);
}
