//! Learning, in `replay` and on the running gateway.

use serde_json::json;

use crate::support::assertions::assert_contains_all;
use crate::support::directory::TestDirectory;
use crate::support::gateway::Gateway;
use crate::support::installation::{CLEAN_AIR, CONFIG, create_installation};
use crate::support::polling::wait_for_value;
use crate::support::recording::generate_recording;

const DAY_S: u32 = 86_400;
const SMOULDER_DURATION_S: u32 = 2 * 3600;
const SMOULDER_UGM3_PER_S: f32 = 1.0;
/// Smoke alone, above its fixed limit.
const DENSE_SMOKE: &str = "temperature_c:21.5,co_ppm:0.2,pm2_5_ugm3:20000.5";

/// Returns the seconds from the start of a smoulder to the first Warning, after `history_s` in which a meal adds
/// `cooking_ugm3` for half an hour each day. The recording has a particle reading each minute.
fn measure_warning_delay_s(history_s: u32, cooking_ugm3: f32, options: &str) -> u32 {
    let recording = generate_recording(["pm2_5_ugm3"], history_s + SMOULDER_DURATION_S, 60, |time_s| {
        let is_cooking = (time_s as u32 % DAY_S) / 1800 == 24;
        let smoulder_ugm3 = SMOULDER_UGM3_PER_S * (time_s - history_s as f32).max(0.0);
        [5.0 + 2.0 * (time_s / 170.0).sin() + if is_cooking { cooking_ugm3 } else { 0.0 } + smoulder_ugm3]
    });
    let directory = TestDirectory::new();
    directory.write_file("room.csv", recording);
    let rows = directory.expect_csv(&format!("replay --changes {options} room.csv"));
    let first_alarm = rows.iter().find(|row| row["state"] == "warning" || row["state"] == "critical");
    let alarm_time_s: u32 = first_alarm.expect("the smoulder raised no Warning")["time_s"].parse().unwrap();
    alarm_time_s.checked_sub(history_s).expect("there was a Warning before the smoulder")
}

#[test]
fn a_smoulder_warns_in_half_the_time_after_14_clean_days_and_not_after_14_days_with_cooking() {
    let new_zone_s = measure_warning_delay_s(3600, 0.0, "");
    let clean_room_s = measure_warning_delay_s(14 * DAY_S, 0.0, "");
    assert!(2 * clean_room_s <= new_zone_s, "{clean_room_s} s in a clean room, {new_zone_s} s in a new zone");
    for (cooking_ugm3, options) in [(500.0, ""), (0.0, "--no-learning")] {
        let delay_s = measure_warning_delay_s(14 * DAY_S, cooking_ugm3, options);
        assert!(delay_s.abs_diff(new_zone_s) <= 60, "{delay_s} s with {options:?}, {new_zone_s} s in a new zone");
    }
}

#[test]
fn a_nuisance_is_learned_after_a_restart_and_a_rename_and_can_be_restored_and_undone() {
    let (directory, mut node) = create_installation(CONFIG);
    let operator_header = directory.create_token_header("operator");
    let run_command = |arguments: &str| directory.expect_success(&format!("{arguments} -c gateway.toml"));
    let gateway = Gateway::start(&directory);
    node.send_until(CLEAN_AIR, || gateway.get_first_zone()["air_clear"] == true);
    assert_contains_all(&run_command("status"), &["learning: It has watched its air for 0 of 14 days."]);
    node.send_until(DENSE_SMOKE, || gateway.get_first_zone()["acting_state"].as_str() == Some("critical"));
    let incident = wait_for_value("the incident is logged", || directory.expect_csv("incident -c gateway.toml").pop());
    let number: u64 = incident["incident"].parse().unwrap();
    gateway.stop();

    directory.write_file("gateway.toml", CONFIG.replace("Kitchen", "Galley"));
    let gateway = Gateway::start(&directory);
    let mut wait_for_smoke_tolerance = |smoke: f64| {
        node.send_until(CLEAN_AIR, || {
            let zone = gateway.get_first_zone();
            let expected = json!({ "smoke": smoke, "co": 1.0, "heat": 1.0, "gas": 1.0 });
            zone["air_clear"] == true && zone["live_state"] == "normal" && zone["learning"]["tolerances"] == expected
        });
    };
    wait_for_smoke_tolerance(1.0);
    run_command(&format!("incident {number} --mark cooking"));
    wait_for_smoke_tolerance(1.3);
    let response = gateway.post_json("mark", &operator_header, json!({ "number": number, "mark": "steam" }));
    assert_contains_all(&response, &["marked as steam"]);
    wait_for_smoke_tolerance(1.3);
    assert_contains_all(&run_command("status"), &[&format!("from incident {number},"), "tolerates 30% more smoke"]);

    let archive_path = directory.join(run_command("backup backups").trim());
    let restore_directory = TestDirectory::new();
    restore_directory.expect_success(&format!("restore {} -c gateway.toml", archive_path.display()));
    let restored_learning = Gateway::start(&restore_directory).get_first_zone()["learning"].take();
    assert_eq!(restored_learning, gateway.get_first_zone()["learning"]);

    assert_contains_all(&run_command(&format!("incident {number} --unmark")), &["no longer marked"]);
    wait_for_smoke_tolerance(1.0);
    assert_eq!(directory.expect_csv("incident -c gateway.toml")[0]["mark"], "");
    run_command(&format!("incident {number} --mark other"));
    wait_for_smoke_tolerance(1.3);
    directory.expect_failure("unlearn --zone Kitchen -c gateway.toml", &["no zone named", "Galley"]);
    assert_contains_all(&run_command("unlearn --zone galley"), &["Galley: Learning undone", "(by "]);
    wait_for_smoke_tolerance(1.0);

    let config = directory.read_file("gateway.toml") + "zone = [{ name = 'Galley', learning = false }]\n";
    directory.write_file("gateway.toml", config);
    run_command("reload");
    assert!(directory.expect_json("status --json -c gateway.toml")["zones"][0]["learning"].is_null());
    gateway.stop();
    let log = directory.expect_csv("log --all -c gateway.toml");
    assert!(log.iter().any(|row| row["event"] == "unlearned" && !row["by"].is_empty()), "{log:?}");
    assert_eq!(log.iter().filter(|row| row["event"] == "learned").count(), 3, "{log:?}");
}
