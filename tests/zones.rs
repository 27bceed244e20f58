//! Watch outputs, profiles and their schedules, cooking mode, hazards and sensor ranges, on the real binary.

use std::os::unix::fs::symlink;

use jiff::tz::{TimeZone, offset};
use jiff::{Timestamp, ToSpan};
use serde_json::json;

use crate::support::assertions::{assert_contains_all, assert_contains_none};
use crate::support::directory::{CsvRow, REPOSITORY_ROOT, TestDirectory};
use crate::support::gateway::{Gateway, RUN_ARGUMENTS};
use crate::support::installation::{
    CLEAN_AIR, CONFIG, build_config_with_nodes, build_config_with_output, create_installation, read_outputs,
};
use crate::support::polling::wait_until;
use crate::support::recording::generate_recording;

const FUMES: &str = "temperature_c:21.5,co_ppm:0.2,pm2_5_ugm3:4,tvoc_ppb:900000";

/// Starts the gateway nine hours east of UTC, with a stub `timedatectl` that prints `bin/timedatectl.stdout`.
fn start_with_stub_clock(directory: &TestDirectory) -> Gateway {
    directory.write_file("bin/timedatectl.stdout", "no\n");
    symlink(format!("{REPOSITORY_ROOT}/tests/support/stub-program"), directory.join("bin/timedatectl")).unwrap();
    let mut command = directory.build_command(RUN_ARGUMENTS);
    command.env("PATH", directory.join("bin")).env("TZ", "JST-9");
    Gateway::start_with_command(directory, command)
}

/// The zone is `dusty`, and `kitchen` from an hour ago to an hour from now in the time zone of the stub clock.
fn build_scheduled_config() -> String {
    let now = TimeZone::fixed(offset(9)).to_datetime(Timestamp::now());
    let [from, to] = [now - 1.hour(), now + 1.hour()].map(|time| time.strftime("%H:%M"));
    let schedule = format!("schedule = [{{ from = '{from}', to = '{to}', profile = 'kitchen' }}]");
    format!("{CONFIG}[[zone]]\nname = 'Kitchen'\nprofile = 'dusty'\n{schedule}\n")
}

fn list_elevated_rows(directory: &TestDirectory, arguments: &str) -> Vec<CsvRow> {
    let mut rows = directory.expect_csv(arguments);
    rows.retain(|row| ["watch", "warning", "critical"].contains(&row["state"].as_str()));
    rows
}

#[test]
fn schedule_applies_in_local_time_once_the_clock_is_synced() {
    let (directory, mut node) = create_installation(&build_scheduled_config());
    let gateway = start_with_stub_clock(&directory);
    node.send_until(CLEAN_AIR, || gateway.get_status()["notice_details"].to_string().contains("clock_unsynced"));
    assert_eq!(gateway.get_first_zone()["profile"], "dusty");
    node.send_until(CLEAN_AIR, || read_outputs(&directory) == "001");

    directory.write_file("bin/timedatectl.stdout", "yes\n").expect_success("reload -c gateway.toml");
    node.send_until(CLEAN_AIR, || gateway.get_first_zone()["profile"] == "kitchen");
    let status = directory.expect_success("status -c gateway.toml");
    assert_contains_all(&status, &["Scheduled profile: kitchen."]);
    assert_contains_none(&status, &["clock"]);
    assert_contains_all(&gateway.get_response("/zone?name=Kitchen"), &["Scheduled profile: kitchen."]);
    assert_contains_all(
        &directory.expect_success("check -c gateway.toml"),
        &["is dusty", "is kitchen from", "every day"],
    );
    gateway.stop();
    assert_contains_all(&directory.expect_success("log --all -c gateway.toml"), &["changed the profile to kitchen"]);
}

#[test]
fn trust_clock_applies_the_schedule_without_a_synced_clock() {
    let (directory, _node) = create_installation(&format!("trust_clock = true\n{}", build_scheduled_config()));
    let gateway = start_with_stub_clock(&directory);
    wait_until("the scheduled profile is active", || gateway.get_first_zone()["profile"] == "kitchen");
}

#[test]
fn boiler_zone_states_its_heat_limit() {
    let (directory, _node) =
        create_installation(&format!("{CONFIG}zone = [{{ name = 'Kitchen', profile = 'boiler' }}]"));
    let gateway = Gateway::start(&directory);
    assert_eq!(gateway.get_first_zone()["heat_limit_c"], 77.0);
    for text in [
        directory.expect_success("check -c gateway.toml"),
        directory.expect_success("status -c gateway.toml"),
        gateway.get_response("/zone?name=Kitchen").replace('\u{a0}', " "),
    ] {
        assert_contains_all(&text, &["boiler, whose fixed heat limit is 77 °C"]);
    }
}

#[test]
fn cooking_mode_is_shared_between_users_and_survives_a_kill_and_a_rename() {
    let (directory, _node) = create_installation(CONFIG);
    let [operator, viewer] = ["operator", "viewer"].map(|role| directory.create_token_header(role));
    let gateway = Gateway::start(&directory);
    directory.expect_failure("cooking --zone Kitchen --minutes 121 -c gateway.toml", &["from 1 s to 2 h"]);
    let request = json!({ "zone": "Kitchen", "minutes": 90 });
    assert_contains_all(&gateway.post_json("cooking", &viewer, request.clone()), &["insufficient_role"]);
    assert_contains_all(&gateway.post_json("cooking", &operator, request), &["Kitchen in cooking mode for 90 min"]);
    drop(gateway);

    directory.write_file("gateway.toml", CONFIG.replace("Kitchen", "Diner"));
    let gateway = Gateway::start(&directory);
    assert_eq!(gateway.get_first_zone()["cooking"], true);
    assert_contains_all(
        &directory.expect_success("status -c gateway.toml"),
        &["Diner in cooking mode by", "operator", "for another"],
    );
    assert_contains_all(&directory.expect_success("cooking --zone diner --end -c gateway.toml"), &["Ended: Diner"]);
    assert_contains_all(&directory.expect_success("cooking --zone Diner -c gateway.toml"), &["for 60 min"]);
}

#[test]
fn gas_alone_is_a_gas_hazard_and_trips_a_watch_output() {
    let (directory, mut node) =
        create_installation(&build_config_with_output("{ name = 'charger', on = 'watch', file = 'charger' }"));
    let gateway = Gateway::start(&directory);
    node.send_until(CLEAN_AIR, || read_outputs(&directory) == "001" && directory.read_file("charger") == "0");
    node.send_until(FUMES, || directory.read_file("charger") == "1" && gateway.get_first_zone()["hazard"] == "gas");
    assert_eq!(read_outputs(&directory), "001");
    assert_contains_all(&gateway.get_response("/"), &["Gas: Kitchen", "#fumes-icon"]);
    assert_contains_all(&directory.expect_success("status -c gateway.toml"), &["hazard: gas", "Fumes"]);
    gateway.stop();
    assert_contains_all(&directory.expect_success("log -c gateway.toml"), &["Fumes"]);
}

#[test]
fn replay_names_the_hazard_in_its_last_column_and_gives_its_advice() {
    let directory = TestDirectory::new();
    let columns = ["co_ppm", "tvoc_ppb", "pm2_5_ugm3"];
    for (hazard, peaks, last_state) in [
        ("co", [900.0, 0.0, 0.0], "critical"),
        ("gas", [0.0, 25e3, 0.0], "watch"),
        ("fire", [0.0, 0.0, 4e4], "critical"),
    ] {
        let compute_values =
            |time_s: f32| peaks.map(|peak| 1.0 + time_s % 3.0 / 9.0 + peak * ((time_s - 60.0) / 600.0).max(0.0));
        directory.write_file("a.csv", generate_recording(columns, 660, 2, compute_values));
        let output = directory.expect_success("replay --changes a.csv");
        assert!(output.starts_with("recording,time_s,risk,state,source,recommendation,reason,hazard\n"), "{output}");
        assert_eq!(directory.expect_csv("replay --changes a.csv")[0]["hazard"], "");
        let rows = list_elevated_rows(&directory, "replay a.csv");
        assert_eq!(rows.last().unwrap()["state"], last_state, "{hazard}");
        for row in rows {
            assert_eq!(row["hazard"], hazard, "{row:?}");
            if hazard != "fire" {
                assert_contains_none(
                    &format!("{} {}", row["recommendation"], row["reason"]).to_lowercase(),
                    &["fire", "smoke"],
                );
            }
        }
    }
}

#[test]
fn hydrogen_warns_in_a_battery_zone_and_stops_at_watch_elsewhere() {
    let directory = TestDirectory::new();
    for (options, rise_ppm, rise_s, expected) in [
        ("--profile battery", 30.0, 120.0, &["watch", "warning"][..]),
        ("--profile battery", 15.0, 10.0, &[]),
        ("--profile battery", 30.0, 3000.0, &["watch"]),
        ("", 70.0, 120.0, &[]),
        ("", 100.0, 120.0, &["watch"]),
        ("--no-model", 5000.0, 120.0, &["watch"]),
    ] {
        let compute_ppm =
            |time_s: f32| 0.5 + time_s % 3.0 / 9.0 + rise_ppm * ((time_s - 60.0) / rise_s).clamp(0.0, 1.0);
        let duration_s = rise_s as u32 + 180;
        directory.write_file("a.csv", generate_recording(["h2_ppm"], duration_s, 2, |time_s| [compute_ppm(time_s)]));
        let compute_values = |time_s| [compute_ppm(time_s), 4.0];
        directory
            .write_file("b.csv", generate_recording(["Hydrogen [ppm]", "pm2_5_ugm3"], duration_s, 2, compute_values));
        for path in ["a.csv", "b.csv"] {
            let rows = list_elevated_rows(&directory, &format!("replay --changes {options} {path}"));
            let states: Vec<&str> = rows.iter().map(|row| row["state"].as_str()).collect();
            assert_eq!(states, expected, "{rise_ppm} ppm in {rise_s} s: {options} {path}");
            assert!(
                rows.iter().all(|row| row["hazard"] == "gas" && row["reason"].starts_with("Hydrogen up")),
                "{rows:?}"
            );
        }
    }
}

#[test]
fn replay_treats_a_reading_at_the_stated_range_as_saturated() {
    let directory = TestDirectory::new();
    directory.write_file(
        "a.csv",
        generate_recording(["pm2_5_ugm3"], 240, 2, |time_s| [(10.0 * (time_s - 60.0)).clamp(4.0, 500.0)]),
    );
    let is_saturated = |options: &str| {
        directory.expect_success(&format!("replay {options} a.csv")).contains("top of the sensor's range")
    };
    assert!(!is_saturated(""));
    assert!(is_saturated("--range pm2_5_ugm3=500"));
    directory.expect_failure("replay --range humidity_pct=100 a.csv", &["not the label of a channel with a range"]);
    directory.expect_failure("replay --range pm2_5_ugm3 a.csv", &["such as pm2_5_ugm3=500"]);
}

#[test]
fn node_range_is_checked_and_reaches_the_detector() {
    let nodes = "{ name = 'ceiling', zone = 'Kitchen', serial = 'port', range = { pm2_5_ugm3 = 120 } }";
    let (directory, mut node) = create_installation(&build_config_with_nodes(nodes));
    assert_contains_all(&directory.expect_success("check -c gateway.toml"), &["pm2_5_ugm3 saturates at 120"]);
    let gateway = Gateway::start(&directory);
    node.send_until("pm2_5_ugm3:120", || {
        gateway.get_first_zone()["reason"].to_string().contains("top of the sensor's range")
    });
}

#[test]
fn replay_help_lists_every_profile() {
    let help = TestDirectory::new().expect_success("replay --help");
    assert_contains_all(&help, &["kitchen, dusty, bathroom, garage, boiler, battery"]);
}
