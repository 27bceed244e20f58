//! Several sensors in one payload, saturation and drift, on the real binary.

use serde_json::json;

use crate::support::directory::TestDirectory;
use crate::support::gateway::Gateway;
use crate::support::installation::{CONFIG, create_installation};
use crate::support::recording::generate_recording;

/// Tasmota numbers the probes that are present, so a probe's number changes when an earlier one is lost.
fn build_tasmota_payload(probes: &[(&str, f32)]) -> String {
    let mut payload = json!({ "TempUnit": "C" });
    for ((id, temperature_c), number) in probes.iter().zip(1..) {
        payload[format!("DS18B20-{number}")] = json!({ "Id": id, "Temperature": temperature_c });
    }
    payload.to_string()
}

fn list_states(recording: String) -> Vec<String> {
    let directory = TestDirectory::new();
    directory.write_file("a.csv", recording);
    directory.expect_csv("replay --changes a.csv").iter().map(|row| row["state"].clone()).collect()
}

#[test]
fn each_probe_of_a_payload_is_supervised_across_a_restart_and_can_alarm() {
    let (directory, mut node) = create_installation(CONFIG);
    let gateway = Gateway::start(&directory);
    node.send_until(&build_tasmota_payload(&[("0A", 21.0), ("0B", 30.0)]), || {
        gateway.get_first_zone()["nodes"][0]["readings"] == json!({ "temperature_c": 21.0, "temperature_c@0B": 30.0 })
    });
    let second_probe_only = build_tasmota_payload(&[("0B", 30.0)]);
    node.send_until(&second_probe_only, || gateway.get_zone_faults(0).contains("temperature_c of sensor 0A"));
    gateway.stop();

    let gateway = Gateway::start(&directory);
    node.send_until(&second_probe_only, || gateway.get_zone_faults(0).contains("temperature_c of sensor 0A"));
    node.send_until(&build_tasmota_payload(&[("0A", 21.0), ("0B", 106.0)]), || {
        let zone = gateway.get_first_zone();
        zone["state"] == "critical" && zone["faults"] == json!([])
    });
}

#[test]
fn particle_counter_that_saturates_in_growing_smoke_warns() {
    let states = list_states(generate_recording(["pm2_5_ugm3", "temperature_c"], 900, 5, |time_s| {
        [(5.0 + 40.0 * (time_s - 120.0).max(0.0)).min(6553.4), 21.0 + 0.03 * time_s.sin()]
    }));
    assert!(["warning", "critical"].contains(&states.last().unwrap().as_str()), "{states:?}");
}

#[test]
fn gas_sensor_that_drifts_for_days_stops_at_watch() {
    let states = list_states(generate_recording(["eco2_ppm", "tvoc_ppb", "temperature_c"], 259_200, 120, |time_s| {
        [400.0 + 0.0293 * time_s, 0.004_46 * time_s, 22.0 + 0.03 * time_s.sin()]
    }));
    assert!(states.iter().all(|state| ["normal", "watch"].contains(&state.as_str())), "{states:?}");
}
