//! A large model, a low descriptor limit or a rename does not interrupt detection.

use std::process::Command;

use crate::support::directory::TestDirectory;
use crate::support::gateway::{Gateway, RUN_ARGUMENTS};
use crate::support::installation::*;
use crate::support::polling::wait_until;
use crate::support::serial::SerialNode;

/// Starts the gateway after the shell command `ulimit_command`.
fn start_with_limit(directory: &TestDirectory, ulimit_command: &str) -> Gateway {
    let mut command = Command::new("sh");
    let script = format!("{ulimit_command} && exec \"$0\" {RUN_ARGUMENTS}");
    command.args(["-c", &script, env!("CARGO_BIN_EXE_emberwatch")]).current_dir(directory.path());
    Gateway::start_with_command(directory, command)
}

/// Returns a protobuf message with `payload` as its field `number`.
fn encode_field(number: u8, payload: &[u8]) -> Vec<u8> {
    let mut bytes = vec![number << 3 | 2];
    let mut length = payload.len();
    while length >= 0x80 {
        bytes.push(length as u8 | 0x80);
        length >>= 7;
    }
    bytes.push(length as u8);
    [&bytes, payload].concat()
}

#[test]
fn model_that_exhausts_memory_is_refused_at_a_reload_and_a_start_and_keeps_the_last_good_config() {
    let (directory, mut node) = create_installation(CONFIG);
    let gateway = start_with_limit(&directory, "ulimit -d 400000");
    node.send_until(CLEAN_AIR, || read_outputs(&directory) == "001");
    // A graph whose one node has four million empty attributes: 8 MB, which decodes to gigabytes.
    let attributes = encode_field(5, &[]).repeat(4_000_000);
    directory.write_file("large.onnx", encode_field(7, &encode_field(1, &attributes)));
    directory.write_file("gateway.toml", format!("model = 'large.onnx'\n{CONFIG}"));
    directory.expect_failure("check -c gateway.toml", &["large.onnx is refused", "128 MiB of memory"]);
    directory.expect_success("reload -c gateway.toml");
    wait_until("the model is a fault", || gateway.get_zone_faults(0).contains("128 MiB of memory"));
    assert_eq!(directory.read_file("gateway.toml.last-good"), CONFIG);
    drop(gateway);
    let _gateway = start_with_limit(&directory, "ulimit -d 400000");
    node.send_until(HIGH_TEMPERATURE, || read_outputs(&directory) == "110");
}

/// Starts a gateway with 100 nodes under `ulimit_command`, and sends a fire from the first. Returns the zone's faults.
fn trip_with_many_ports(ulimit_command: &str) -> String {
    let entries: Vec<String> =
        (1..100).map(|index| format!("{{ name = 'n{index}', zone = 'Kitchen', serial = 'port{index}' }}")).collect();
    let nodes = format!("{{ name = 'first', zone = 'Kitchen', serial = 'port' }}, {}", entries.join(", "));
    let (directory, mut node) = create_installation(&build_config_with_nodes(&nodes));
    let _other_nodes: Vec<SerialNode> =
        (1..100).map(|index| SerialNode::connect(&directory, &format!("port{index}"))).collect();
    let gateway = start_with_limit(&directory, ulimit_command);
    node.send_until(HIGH_TEMPERATURE, || read_outputs(&directory).starts_with("11"));
    gateway.get_zone_faults(0)
}

#[test]
fn all_ports_open_under_a_low_soft_descriptor_limit() {
    let faults = trip_with_many_ports("ulimit -S -n 80");
    assert!(!faults.contains("cannot be opened"), "{faults}");
}

#[test]
fn outputs_trip_under_a_hard_descriptor_limit_that_is_too_low_for_all_ports() {
    let faults = trip_with_many_ports("ulimit -n 100");
    assert!(faults.contains("the limit of 100 open files"), "{faults}");
}

#[test]
fn rename_in_the_file_keeps_the_latch_the_trial_and_a_dead_channel_across_a_reload_and_a_restart() {
    let (directory, mut node) = create_installation(CONFIG);
    let gateway = Gateway::start(&directory);
    node.send_until(HIGH_TEMPERATURE, || read_outputs(&directory) == "111");
    directory.expect_success("trial --output panel -c gateway.toml");
    let without_co = "temperature_c:21.5,pm2_5_ugm3:4";
    node.send_until(without_co, || gateway.get_zone_faults(0).contains("ceiling: co_ppm"));

    let rename_all = |suffix: &str| {
        let config =
            CONFIG.replace("ceiling", &format!("ceiling{suffix}")).replace("Kitchen", &format!("Kitchen{suffix}"));
        directory.write_file("gateway.toml", config.replace("name = \"panel", &format!("name = \"panel{suffix}")));
    };
    let mut assert_renamed = |gateway: &Gateway, suffix: &str| {
        node.send_until(without_co, || gateway.get_zone_faults(0).contains(&format!("ceiling{suffix}: co_ppm")));
        let status = gateway.get_status();
        assert_eq!(status["zones"].as_array().unwrap().len(), 1);
        assert_eq!(status["zones"][0]["name"], format!("Kitchen{suffix}"));
        assert_eq!(status["zones"][0]["id"], "Kitchen");
        assert_eq!(status["zones"][0]["latched"], true);
        assert_eq!(status["overrides"][0]["output"], format!("panel{suffix}"));
        assert_eq!(read_outputs(&directory), "110");
    };
    rename_all("-2");
    directory.expect_success("reload -c gateway.toml");
    assert_renamed(&gateway, "-2");
    gateway.stop();
    rename_all("-3");
    assert_renamed(&Gateway::start(&directory), "-3");
}

#[test]
fn reset_without_evidence_quotes_the_last_reading_and_a_forced_reset_is_logged() {
    let (directory, mut node) = create_installation(CONFIG);
    let gateway = Gateway::start(&directory);
    node.send_until(HIGH_TEMPERATURE, || read_outputs(&directory) == "111");
    wait_until("the node is silent", || gateway.get_first_zone()["live_state"] == "unknown");
    directory.expect_failure("reset -c gateway.toml", &["temperature_c 80", "--force"]);
    assert_eq!(read_outputs(&directory), "110");
    directory.expect_success("reset --force -c gateway.toml");
    wait_until("the outputs drop", || read_outputs(&directory) == "000");
    let events = directory.expect_csv("log --all -c gateway.toml");
    assert!(events.iter().any(|row| row["event"] == "forced"), "{events:?}");
}

#[test]
fn each_failed_reload_logs_its_own_error() {
    let (directory, _node) = create_installation(CONFIG);
    let _gateway = Gateway::start(&directory);
    wait_until("the control socket exists", || directory.run_command("status -c gateway.toml").is_success);
    for key in ["first_typo", "second_typo"] {
        directory.write_file("gateway.toml", format!("{CONFIG}{key} = 1"));
        directory.expect_failure("reload -c gateway.toml", &[key]);
        wait_until("the error is logged", || {
            directory.read_file("stderr").lines().any(|line| line.contains("event=fault ") && line.contains(key))
        });
    }
}
