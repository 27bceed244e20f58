//! Operator commands, inputs, output patterns, config reloads and the watchdog, on the running gateway.

use std::fs;
use std::os::unix::net::UnixDatagram;
use std::time::Duration;

use nix::sys::signal::Signal;
use nix::unistd::{User, getuid};

use crate::support::assertions::assert_contains_all;
use crate::support::directory::TestDirectory;
use crate::support::gateway::{Gateway, RUN_ARGUMENTS};
use crate::support::installation::{
    CLEAN_AIR, CONFIG, HIGH_TEMPERATURE, build_config_with_output, create_installation, read_outputs,
};
use crate::support::polling::wait_until;
use crate::support::serial::SerialNode;

/// Runs `emberwatch {arguments} -c gateway.toml`, asserts that it succeeds, and returns its stdout.
#[track_caller]
fn run_panel_command(directory: &TestDirectory, arguments: &str) -> String {
    directory.expect_success(&format!("{arguments} -c gateway.toml"))
}

#[track_caller]
fn wait_until_output_toggles(directory: &TestDirectory, output_file: &str) {
    for level in ["1", "0", "1"] {
        wait_until(&format!("the output {output_file} is {level}"), || directory.read_file(output_file) == level);
    }
}

#[test]
fn sounder_pulses_until_silenced_and_the_log_records_the_actor() {
    let sounder = "{ name = 'horn', on = 'critical', file = 'horn', pattern = 'temporal-3', active_low = true }";
    let inputs = "input = [{ name = 'key', role = 'silence', file = 'key' }]";
    let (directory, mut node) = create_installation(&(build_config_with_output(sounder) + inputs));
    directory.write_file("key", "0\n");
    let gateway = Gateway::start(&directory);
    node.send_until(CLEAN_AIR, || read_outputs(&directory) == "001" && directory.read_file("horn") == "1");
    node.send_until(HIGH_TEMPERATURE, || directory.read_file("panel") == "1");
    wait_until_output_toggles(&directory, "horn");

    assert_contains_all(&run_panel_command(&directory, "silence --minutes 5"), &["Sounders silenced for 5 min"]);
    assert_contains_all(
        &run_panel_command(&directory, "status"),
        &["horn: off, because it is silenced", "panel: energised", "IN FORCE"],
    );
    wait_until("the active-low sounder is off", || directory.read_file("horn") == "1");
    run_panel_command(&directory, "silence --end");
    wait_until_output_toggles(&directory, "horn");
    directory.write_file("key", "1\n");
    wait_until("the button starts a silence", || gateway.get_status()["overrides"][0]["by"] == "button key");

    let read_override_actors = || -> Vec<String> {
        let log = directory.expect_csv("log --all -c gateway.toml");
        log.iter().filter(|row| row["event"] == "began").map(|row| row["by"].clone()).collect()
    };
    wait_until("both silences are logged", || read_override_actors().len() == 2);
    let actors = read_override_actors();
    let user_name = User::from_uid(getuid()).unwrap().unwrap().name;
    assert!(actors[0].starts_with(&user_name), "{actors:?}");
    assert_eq!(actors[1], "button key");
}

#[test]
fn each_override_has_a_command_and_appears_in_the_status() {
    let (directory, mut node) = create_installation(CONFIG);
    let gateway = Gateway::start(&directory);
    // The outputs read "001" before the first sample too, and a hush is refused until the zone has evidence.
    node.send_until(CLEAN_AIR, || gateway.get_first_zone()["air_clear"] == true && read_outputs(&directory) == "001");
    let cases = [
        ("hush --zone kitchen", "hush --zone kitchen --end", "Kitchen hushed by"),
        ("disable --zone Kitchen --minutes 90", "enable --zone Kitchen", "for another 90 min"),
        ("disable --output panel", "enable --output panel", "Output panel disabled"),
        ("disable --node ceiling --channel co_ppm", "enable --node ceiling --channel co_ppm", "co_ppm taken out"),
        ("trial --output panel --output early --days 7", "trial --end", "for another 7 days"),
    ];
    for (start_command, end_command, expected) in cases {
        run_panel_command(&directory, start_command);
        assert_contains_all(&run_panel_command(&directory, "status"), &[expected]);
        run_panel_command(&directory, end_command);
        assert!(!run_panel_command(&directory, "status").contains("IN FORCE"), "{end_command}");
    }
    directory.expect_failure("hush --zone Attic -c gateway.toml", &["no zone named \"Attic\"", "Kitchen"]);
    directory.expect_failure("disable --zone Kitchen --minutes 9999 -c gateway.toml", &["24 h"]);

    run_panel_command(&directory, "test --zone Kitchen");
    node.send_until(HIGH_TEMPERATURE, || gateway.get_first_zone()["state"] == "critical");
    assert_eq!(read_outputs(&directory), "000");
    directory.expect_failure("test --end -c gateway.toml", &["would trip", "temperature_c 80"]);
    run_panel_command(&directory, "disable --node ceiling");
    assert_contains_all(&run_panel_command(&directory, "test --end --force"), &["Tested: ceiling (heat)"]);
    gateway.stop();
    let year_prefix = jiff::Timestamp::now().strftime("%Y-").to_string();
    assert_contains_all(&run_panel_command(&directory, "test --report"), &[&year_prefix, "Kitchen: Tested: ceiling"]);
    assert_eq!(read_outputs(&directory), "000");
}

#[test]
fn reload_adds_a_node_and_removes_an_output_without_interrupting_detection() {
    let (directory, mut node) =
        create_installation(&build_config_with_output("{ name = 'old', on = 'critical', file = 'old' }"));
    let gateway = Gateway::start(&directory);
    node.send_until(HIGH_TEMPERATURE, || read_outputs(&directory) == "111" && directory.read_file("old") == "1");

    directory.write_file("gateway.toml", CONFIG.replace("serial", "seriel"));
    directory.expect_failure("reload -c gateway.toml", &["line 4"]);
    node.send_until(HIGH_TEMPERATURE, || read_outputs(&directory) == "110");

    let mut loft_node = SerialNode::connect(&directory, "other");
    let loft_entry = "node = [{ name = 'b', zone = 'Loft', serial = 'other', id = 'B2', service_date = 2020-05-01 }, ";
    directory.write_file("gateway.toml", CONFIG.replace("node = [", loft_entry));
    gateway.send_signal(Signal::SIGHUP);
    node.send_until(HIGH_TEMPERATURE, || read_outputs(&directory) == "111" && directory.read_file("old") == "0");
    loft_node.send_until(&format!("id:B2,{CLEAN_AIR}"), || gateway.get_first_zone()["state"] == "normal");
    assert_contains_all(
        &run_panel_command(&directory, "status"),
        &["node b has been due for service since 2020-05-01"],
    );
    loft_node.send_until("id:C3", || gateway.get_zone_faults(0).contains("check the cables"));
    gateway.stop();
    let log = directory.expect_csv("log --zone kitchen -c gateway.toml");
    let kitchen_states: Vec<&str> = log.iter().map(|row| row["live_state"].as_str()).collect();
    assert_eq!(kitchen_states, ["unknown", "watch", "critical"], "a reload must not return the zone to Unknown");
}

#[test]
fn failed_output_or_input_is_a_fault_until_it_recovers() {
    let output = "{ name = 'far', on = 'critical', file = 'box/far' }";
    let inputs = "input = [{ name = 'ups', role = 'battery-low', file = 'ups' }]";
    let (directory, mut node) = create_installation(&(build_config_with_output(output) + inputs));
    let gateway = Gateway::start(&directory);
    let has_fault = |text: &str| gateway.get_faults().contains(text);
    node.send_until(CLEAN_AIR, || has_fault("Output far is not working") && has_fault("Input ups is not working"));
    directory.write_file("ups", "1");
    fs::create_dir(directory.join("box")).unwrap();
    node.send_until(CLEAN_AIR, || has_fault("battery is low") && directory.read_file("box/far") == "0");
    directory.write_file("ups", "0");
    node.send_until(CLEAN_AIR, || read_outputs(&directory) == "001");
}

/// Returns the next `sd_notify` message, or `None` after `timeout`.
fn receive_systemd_message(socket: &UnixDatagram, timeout: Duration) -> Option<String> {
    socket.set_read_timeout(Some(timeout)).unwrap();
    let mut buffer = [0; 64];
    let byte_count = socket.recv(&mut buffer).ok()?;
    Some(String::from_utf8_lossy(&buffer[..byte_count]).into_owned())
}

#[test]
fn heartbeat_output_toggles_and_watchdog_messages_stop_while_the_process_is_suspended() {
    const MESSAGE_TIMEOUT: Duration = Duration::from_secs(30);
    let (directory, _node) =
        create_installation(&build_config_with_output("{ name = 'beat', on = 'heartbeat', file = 'beat' }"));
    let socket = UnixDatagram::bind(directory.join("notify")).unwrap();
    let mut command = directory.build_command(RUN_ARGUMENTS);
    command.env("NOTIFY_SOCKET", directory.join("notify"));
    let gateway = Gateway::start_with_command(&directory, command);
    assert_eq!(receive_systemd_message(&socket, MESSAGE_TIMEOUT).unwrap(), "READY=1\nWATCHDOG=1\n");
    assert_eq!(receive_systemd_message(&socket, MESSAGE_TIMEOUT).unwrap(), "WATCHDOG=1\n");
    wait_until_output_toggles(&directory, "beat");
    gateway.send_signal(Signal::SIGSTOP);
    wait_until("the watchdog messages stop", || {
        receive_systemd_message(&socket, Duration::from_millis(1500)).is_none()
    });
    gateway.send_signal(Signal::SIGCONT);
    assert!(receive_systemd_message(&socket, MESSAGE_TIMEOUT).is_some());
}

#[test]
fn deleted_control_socket_and_overwritten_output_file_are_restored() {
    let (directory, mut node) = create_installation(CONFIG);
    let socket_path = directory.join("data/control.sock");
    let _gateway = Gateway::start(&directory);
    node.send_until(HIGH_TEMPERATURE, || read_outputs(&directory) == "111" && socket_path.exists());
    directory.write_file("panel", "0");
    fs::remove_file(socket_path).unwrap();
    node.send_until(HIGH_TEMPERATURE, || {
        read_outputs(&directory) == "111" && directory.run_command("silence -c gateway.toml").is_success
    });
}

#[test]
fn latch_survives_a_data_dir_change_and_a_deleted_state_file_is_a_fault() {
    let (directory, mut node) = create_installation(CONFIG);
    let gateway = Gateway::start(&directory);
    node.send_until(HIGH_TEMPERATURE, || read_outputs(&directory) == "111");
    directory.write_file("gateway.toml", CONFIG.replace("\"data\"", "'moved'"));
    run_panel_command(&directory, "silence");
    gateway.stop();
    let gateway = Gateway::start(&directory);
    assert_eq!(gateway.get_first_zone()["state"], "critical");
    gateway.stop();
    fs::remove_file(directory.join("moved/panel.json")).unwrap();
    assert_contains_all(&Gateway::start(&directory).get_faults(), &["An alarm may have been lost"]);
}
