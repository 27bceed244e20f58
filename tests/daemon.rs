//! The running gateway, from serial input to the outputs, the web API and the log.

use std::fs;
use std::net::TcpListener;
use std::thread::sleep;
use std::time::Duration;

use nix::sys::stat::Mode;
use nix::unistd::mkfifo;
use serde_json::Value;

use crate::support::assertions::{assert_contains_all, assert_contains_none};
use crate::support::directory::TestDirectory;
use crate::support::gateway::{Gateway, RUN_ARGUMENTS};
use crate::support::installation::{CLEAN_AIR, CONFIG, HIGH_TEMPERATURE, create_installation, read_outputs};
use crate::support::polling::{wait_for_value, wait_until};
use crate::support::serial::SerialNode;

const DEFAULT_MODEL: &[u8] = include_bytes!("../models/default.onnx");

fn read_logged_states(directory: &TestDirectory) -> Vec<String> {
    directory.expect_csv("log -c gateway.toml").iter().map(|row| row["state"].clone()).collect()
}

#[test]
fn fire_energises_the_outputs_updates_the_status_and_is_logged() {
    let (directory, mut node) = create_installation(CONFIG);
    let gateway = Gateway::start(&directory);
    node.send_until(CLEAN_AIR, || gateway.get_first_zone()["state"] == "normal" && read_outputs(&directory) == "001");

    // Every value stays below the fixed limits, so only the model can detect this fire.
    let mut growth: f32 = 0.0;
    wait_until("the alarm outputs are energised", || {
        growth = (growth + 0.01).min(1.0);
        node.send_line(format!("temperature_c:21.5,co_ppm:{},pm2_5_ugm3:{}", 45.0 * growth, 9000.5 * growth));
        read_outputs(&directory) == "111"
    });
    let zone = wait_for_value("the API reports Critical", || {
        Some(gateway.get_first_zone()).filter(|zone| zone["state"] == "critical")
    });
    assert_eq!(zone["source"], "model");
    assert_contains_all(zone["reason"].as_str().unwrap(), &["CO up", "articles up"]);
    assert_eq!(directory.expect_json("status -c gateway.toml --json")["zones"][0]["state"], "critical");
    directory.expect_failure("reset -c gateway.toml", &["Kitchen is still critical"]);

    wait_until("the running gateway has logged Warning and Critical", || {
        read_logged_states(&directory).ends_with(&["warning".into(), "critical".into()])
    });
    gateway.stop();
    let last_row = directory.expect_csv("log -c gateway.toml").pop().unwrap();
    assert_eq!(last_row["zone"], "Kitchen");
    assert_eq!(last_row["state"], "critical");
    assert!(last_row["risk"].parse::<f32>().unwrap() >= 0.85, "{last_row:?}");
    assert!(last_row["time"].parse::<jiff::Timestamp>().is_ok(), "{last_row:?}");
    assert_eq!(read_outputs(&directory), "110", "a shutdown must de-energise only the fault output");
}

#[test]
fn clean_air_interleaved_with_unparsable_lines_stays_normal() {
    let (directory, mut node) = create_installation(CONFIG);
    let gateway = Gateway::start(&directory);
    node.send_until(CLEAN_AIR, || gateway.get_first_zone()["state"] == "normal" && read_outputs(&directory) == "001");
    for index in 0..60 {
        node.send_line(format!("temperature_c:21.{},co_ppm:0.{},pm2_5_ugm3:{}", index % 3, index % 5, 3 + index % 7));
        node.send_line(b"\xff\x00rst:0x1 (POWERON_RESET) \xf0");
        sleep(Duration::from_millis(100));
        assert_eq!(read_outputs(&directory), "001");
        assert_eq!(gateway.get_first_zone()["state"], "normal");
    }
    assert_contains_all(
        &directory.expect_success("check -c gateway.toml"),
        &["reports co_ppm, pm2_5_ugm3, temperature_c"],
    );
    gateway.stop();
    assert_eq!(read_logged_states(&directory), ["unknown", "normal"]);
    directory.expect_failure("status -c gateway.toml", &["not running"]);
}

#[test]
fn latch_survives_sigkill_and_clears_only_on_reset() {
    let (directory, mut node) = create_installation(CONFIG);
    let gateway = Gateway::start(&directory);
    node.send_until(HIGH_TEMPERATURE, || directory.read_file("data/panel.json").contains(r#""state":"critical""#));
    drop(gateway);

    fs::remove_file(directory.join("panel")).unwrap();
    let mut node = SerialNode::connect(&directory, "port");
    let gateway = Gateway::start(&directory);
    node.send_until(CLEAN_AIR, || {
        gateway.get_first_zone()["live_state"] == "normal" && read_outputs(&directory) == "111"
    });
    assert_eq!(gateway.get_first_zone()["state"], "critical");
    directory.expect_failure("reset -c gateway.toml --zone Attic", &["Attic", "Kitchen"]);
    node.send_until(CLEAN_AIR, || {
        directory.run_command("reset -c gateway.toml").stdout.contains("Kitchen: Reset (by ")
    });
    node.send_until(CLEAN_AIR, || read_outputs(&directory) == "001");
    gateway.stop();
    let log = directory.expect_csv("log -c gateway.toml --all");
    let output_changes: Vec<&str> = log.iter().filter_map(|row| row["detail"].strip_prefix("Output panel ")).collect();
    assert!(output_changes.ends_with(&["energised", "off"]), "{output_changes:?}");
    assert!(log.iter().any(|row| row["event"] == "reset"), "{log:?}");
}

#[test]
fn disconnected_node_is_a_fault_until_it_reconnects() {
    let (directory, mut node) = create_installation(CONFIG);
    let gateway = Gateway::start(&directory);
    node.send_until(CLEAN_AIR, || gateway.get_first_zone()["state"] == "normal");
    node.disconnect();
    wait_until("the zone is Unknown and the fault output is off", || {
        gateway.get_first_zone()["state"] == "unknown" && read_outputs(&directory) == "000"
    });
    assert_contains_all(&gateway.get_zone_faults(0), &["ceiling"]);
    let mut node = SerialNode::connect(&directory, "port");
    wait_until("the port is reopened", || gateway.get_zone_faults(0).contains("silent"));
    node.send_until(CLEAN_AIR, || gateway.get_first_zone()["state"] == "normal" && read_outputs(&directory) == "001");
}

#[test]
fn configured_sensor_that_never_reports_is_a_fault() {
    let (directory, mut node) =
        create_installation(&CONFIG.replace("serial =", "sensors = ['co_ppm', 'tvoc_ppb'], serial ="));
    let gateway = Gateway::start(&directory);
    node.send_until(CLEAN_AIR, || gateway.get_first_zone()["faults"][0] == "Node ceiling: tvoc_ppb is not reported");
}

#[test]
fn fire_is_detected_while_storage_the_web_server_and_another_output_fail() {
    let conflicting_listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let config = CONFIG.replace("127.0.0.1:0", &conflicting_listener.local_addr().unwrap().to_string());
    let (directory, mut node) = create_installation(&config);
    directory.write_file("data", "a regular file in place of data_dir");
    // Opening a FIFO without a reader blocks.
    mkfifo(&directory.join("early"), Mode::S_IRWXU).unwrap();
    let _gateway = Gateway::spawn(&directory, directory.build_command(RUN_ARGUMENTS));
    wait_until("the gateway has initialised its outputs", || directory.read_file("panel") == "0");
    node.send_until(HIGH_TEMPERATURE, || {
        directory.read_file("panel") == "1" && directory.read_file("stderr").contains("Output early does not respond")
    });
    assert_contains_all(&directory.read_file("stderr"), &["The log is not working", "The web page is not working"]);
    assert_eq!(directory.read_file("healthy"), "0");
}

#[test]
fn invalid_config_and_model_fall_back_to_the_last_good_copies_with_faults() {
    let (directory, _node) = create_installation(&format!("model = 'custom.onnx'\n{CONFIG}"));
    directory.write_file("custom.onnx", DEFAULT_MODEL);
    Gateway::start(&directory).stop();
    directory.write_file("custom.onnx", "corrupt").write_file("gateway.toml", CONFIG.replace("serial", "seriel"));
    let mut node = SerialNode::connect(&directory, "port");
    let gateway = Gateway::start(&directory);
    node.send_until(CLEAN_AIR, || gateway.get_first_zone()["source"] == "model" && read_outputs(&directory) == "000");
    assert_contains_all(
        &directory.expect_success("status -c gateway.toml"),
        &["last good config", "line 4", "last good model"],
    );
    node.send_until(HIGH_TEMPERATURE, || read_outputs(&directory) == "110");
}

#[test]
fn formula_detects_a_fire_when_the_model_is_missing_or_corrupt() {
    for (model_bytes, cause) in [(None, "cannot be read"), (Some(&DEFAULT_MODEL[..5000]), "not an ONNX file")] {
        let (directory, mut node) = create_installation(&format!("model = 'custom.onnx'\n{CONFIG}"));
        if let Some(model_bytes) = model_bytes {
            directory.write_file("custom.onnx", model_bytes);
        }
        let gateway = Gateway::start(&directory);
        node.send_until(CLEAN_AIR, || {
            gateway.get_first_zone()["state"] == "normal" && read_outputs(&directory) == "000"
        });
        assert_eq!(gateway.get_first_zone()["source"], "formula");
        assert_contains_all(&gateway.get_zone_faults(0), &["The model is out of use", cause]);
        node.send_until("temperature_c:21.5,co_ppm:45,pm2_5_ugm3:9000.5", || {
            gateway.get_first_zone()["state"] == "critical" && read_outputs(&directory) == "110"
        });
        assert_eq!(gateway.get_first_zone()["source"], "formula");
    }
}

#[test]
fn corrupt_state_file_is_quarantined_and_is_a_fault_until_reset() {
    let (directory, mut node) = create_installation(CONFIG);
    let truncated_state = "{\"format\": 1, \"latch";
    directory.write_file("data/panel.json", truncated_state);
    let gateway = Gateway::start(&directory);
    assert_contains_all(&gateway.get_faults(), &["An alarm may have been lost"]);
    wait_until("a reset succeeds", || directory.run_command("reset -c gateway.toml").is_success);
    node.send_until(CLEAN_AIR, || read_outputs(&directory) == "001");
    gateway.stop();
    assert_eq!(directory.read_file("data/damaged/1-panel.json"), truncated_state);
}

#[test]
fn second_instance_and_unknown_host_header_are_rejected() {
    let (directory, _node) = create_installation(CONFIG);
    let gateway = Gateway::start(&directory);
    directory.expect_failure(RUN_ARGUMENTS, &["already running"]);
    assert_contains_all(&gateway.get_response("/"), &["200 OK", "Emberwatch</title>"]);
    assert_contains_all(&gateway.send_request("GET /api/v1/status", "Host: rebound.example\r\n", ""), &["403"]);
}

#[test]
fn log_export_escapes_spreadsheet_formulas_in_zone_names() {
    let (directory, _node) = create_installation(&CONFIG.replace("Kitchen", "=1+1"));
    Gateway::start(&directory).stop();
    assert_eq!(directory.expect_csv("log -c gateway.toml")[0]["zone"], "'=1+1");
}

#[test]
fn demo_is_marked_as_simulated_and_shows_a_fire_and_a_failed_node_in_its_first_minute() {
    const WORKSHOP_INDEX: usize = 4;
    const CELLAR_INDEX: usize = 5;
    let directory = TestDirectory::new();
    let gateway = Gateway::start_with_command(&directory, directory.build_command("demo --port 0"));
    let get_zone_states = || -> Vec<Value> {
        gateway.get_status()["zones"].as_array().unwrap().iter().map(|zone| zone["state"].clone()).collect()
    };
    wait_until("the workshop is at Warning and the cellar is Unknown", || {
        let states = get_zone_states();
        states[WORKSHOP_INDEX..] == ["warning", "unknown"] || states[WORKSHOP_INDEX] == "critical"
    });
    assert_eq!(get_zone_states()[..3], ["normal"; 3], "zones with clean air or cooking must stay Normal");
    assert_eq!(get_zone_states()[CELLAR_INDEX], "unknown");
    assert_eq!(gateway.get_status()["simulated"], true);
    assert_contains_all(&directory.read_file("stderr"), &["SIMULATED", "http://127.0.0.1:"]);
    gateway.stop();
}

#[test]
fn loopback_listener_is_not_announced_over_mdns() {
    let (directory, _node) = create_installation(CONFIG);
    let gateway = Gateway::start(&directory);
    wait_until("the status lists the zone", || gateway.get_first_zone().is_object());
    gateway.stop();
    assert_contains_none(&directory.read_file("stderr"), &["announced"]);
}
