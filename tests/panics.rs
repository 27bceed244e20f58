//! Injects panics into the real binary. Run with `cargo test -p emberwatch --features panic-injection --test panics`.
//!
//! Each injection point is a call of `panic_if_injected` in gateway/src/daemon.
#![cfg(test)]

#[expect(dead_code, unused_imports, unused_macros, reason = "the product tests use the rest")]
mod support;

use std::fs::{self, File, OpenOptions};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::process::Command;
use std::time::{Duration, Instant};

use nix::fcntl::OFlag;
use nix::sys::signal::Signal;
use nix::sys::stat::Mode;
use nix::sys::wait::{Id, WaitPidFlag, WaitStatus, waitid};
use nix::unistd::{Pid, mkfifo};
use serde_json::json;
use support::assertions::assert_contains_all;
use support::broker::Broker;
use support::directory::TestDirectory;
use support::gateway::{Gateway, RUN_ARGUMENTS};
use support::installation::{CLEAN_AIR, CONFIG, HIGH_TEMPERATURE, create_installation, read_outputs};
use support::network::allocate_port;
use support::polling::{wait_for_value, wait_until};
use support::serial::SerialNode;

fn build_run_command(directory: &TestDirectory) -> Command {
    let mut command = directory.build_command(RUN_ARGUMENTS);
    command.env("EMBERWATCH_PANIC_DIR", directory.join("panics"));
    command
}

/// Returns once the gateway has readings and no fault.
fn start_healthy_gateway(config: &str) -> (TestDirectory, SerialNode, Gateway) {
    let (directory, mut node) = create_installation(config);
    let gateway = Gateway::start_with_command(&directory, build_run_command(&directory));
    node.send_until(CLEAN_AIR, || read_outputs(&directory) == "001");
    (directory, node, gateway)
}

fn inject_panic_once(directory: &TestDirectory, point: &str) {
    directory.write_file(&format!("panics/{point}.once"), "");
}

fn inject_panic_always(directory: &TestDirectory, point: &str) {
    directory.write_file(&format!("panics/{point}.always"), "");
}

fn remove_injected_panics(directory: &TestDirectory) {
    fs::remove_dir_all(directory.join("panics")).unwrap();
}

/// Waits until the panic at `point` is shown and logged as a fault of `component`, and the fault output is off.
#[track_caller]
fn wait_for_panic_fault(directory: &TestDirectory, component: &str, point: &str) {
    let fault = format!("{component} crashed, and restarts by itself: injected panic at {point}");
    wait_until("the status has the fault", || {
        directory.run_command("status --json -c gateway.toml").stdout.contains(&fault)
    });
    let log_line = format!("WARN  Fault: {fault} [event=fault code=worker_panicked]\n");
    wait_until("the fault is on stderr", || directory.read_file("stderr").contains(&log_line));
    wait_until("the fault output is off", || directory.read_file("healthy") == "0");
}

#[track_caller]
fn trip_alarm_output(directory: &TestDirectory, node: &mut SerialNode) {
    node.send_until(HIGH_TEMPERATURE, || directory.read_file("panel") == "1");
}

/// Returns the signal that ended `gateway`, or `None` while it runs. The process is left for `Gateway` to reap.
fn get_fatal_signal(gateway: &Gateway) -> Option<Signal> {
    let flags = WaitPidFlag::WEXITED | WaitPidFlag::WNOHANG | WaitPidFlag::WNOWAIT;
    match waitid(Id::Pid(Pid::from_raw(gateway.pid() as i32)), flags).unwrap() {
        WaitStatus::StillAlive => None,
        WaitStatus::Signaled(_, signal, _) => Some(signal),
        status => panic!("expected the gateway to end by a signal, but its status is {status:?}"),
    }
}

/// Makes the gateway's stderr a full pipe, which blocks every write for as long as the returned file is open.
fn block_stderr(directory: &TestDirectory) -> File {
    let path = directory.join("stderr");
    mkfifo(&path, Mode::S_IRWXU).unwrap();
    let mut pipe = OpenOptions::new().read(true).write(true).custom_flags(OFlag::O_NONBLOCK.bits()).open(path).unwrap();
    while pipe.write_all(b"\n").is_ok() {}
    pipe
}

fn count_logged_events(directory: &TestDirectory, kind: &str) -> usize {
    directory.expect_csv("log --all -c gateway.toml").iter().filter(|row| row["event"] == kind).count()
}

#[test]
fn panic_on_the_detection_thread_aborts_and_the_latch_survives() {
    // The serial port is read in a tokio task, whose panic the runtime would otherwise catch.
    for point in ["engine", "serial-port"] {
        let (directory, mut node, gateway) = start_healthy_gateway(CONFIG);
        trip_alarm_output(&directory, &mut node);
        wait_until("the latch is saved", || directory.read_file("data/panel.json").contains(r#""state":"critical""#));
        inject_panic_once(&directory, point);
        node.send_until(HIGH_TEMPERATURE, || get_fatal_signal(&gateway).is_some());
        assert_eq!(get_fatal_signal(&gateway), Some(Signal::SIGABRT));
        assert_contains_all(&directory.read_file("stderr"), &[&format!("ERROR Panic: injected panic at {point}")]);

        drop(gateway);
        directory.write_file("panel", "0");
        let _restarted_gateway = Gateway::start(&directory);
        wait_until("the latch energises the output again", || directory.read_file("panel") == "1");
    }
}

#[test]
fn blocked_stderr_delays_neither_an_alarm_nor_an_abort() {
    let (directory, mut node) = create_installation(CONFIG);
    let _pipe = block_stderr(&directory);
    let gateway = Gateway::spawn(&directory, build_run_command(&directory));
    wait_until("the gateway has started", || directory.read_file("panel") == "0");
    trip_alarm_output(&directory, &mut node);
    inject_panic_once(&directory, "engine");
    assert_eq!(wait_for_value("the gateway aborts", || get_fatal_signal(&gateway)), Signal::SIGABRT);
}

#[test]
fn blocked_stderr_does_not_prevent_a_shutdown() {
    let (directory, _node) = create_installation(CONFIG);
    let _pipe = block_stderr(&directory);
    let gateway = Gateway::spawn(&directory, build_run_command(&directory));
    wait_until("the gateway answers", || directory.run_command("status -c gateway.toml").is_success);
    let stop_requested_at = Instant::now();
    gateway.stop();
    assert!(stop_requested_at.elapsed() < Duration::from_secs(10));
}

#[test]
fn web_server_restarts_on_the_same_port_after_a_panic() {
    // The second point poisons the accounts' lock, which the engine and the control socket use too.
    for point in ["web-command", "web-accounts"] {
        let (directory, mut node, gateway) = start_healthy_gateway(CONFIG);
        let authorization = directory.create_token_header("admin");
        inject_panic_once(&directory, point);
        gateway.post_json("silence", &authorization, json!({}));
        wait_for_panic_fault(&directory, "The web page", point);

        trip_alarm_output(&directory, &mut node);
        wait_until("the web server shows the alarm", || gateway.get_first_zone()["state"] == "critical");
        assert_contains_all(
            &gateway.post_json("silence", &directory.create_token_header("operator"), json!({})),
            &["silenced"],
        );
        gateway.stop();
    }
}

#[test]
fn events_and_the_latch_are_stored_after_the_store_stops_panicking() {
    let (directory, mut node, gateway) = start_healthy_gateway(CONFIG);
    inject_panic_always(&directory, "state-file");
    inject_panic_always(&directory, "log-state");
    trip_alarm_output(&directory, &mut node);
    wait_for_panic_fault(&directory, "The file that keeps the latches", "state-file");
    remove_injected_panics(&directory);
    wait_for_panic_fault(&directory, "The log", "log-state");
    gateway.stop();
    assert_contains_all(&directory.read_file("stderr"), &["INFO  Stopped [event=stopped]\n"]);

    let rows = directory.expect_csv("log --all -c gateway.toml");
    assert_eq!(rows.iter().filter(|row| row["state"] == "critical").count(), 1);
    let gateway = Gateway::start(&directory);
    wait_until("the latch is restored", || gateway.get_first_zone()["state"] == "critical");
}

#[test]
fn event_that_always_panics_does_not_block_later_events() {
    let (directory, mut node, _gateway) = start_healthy_gateway(CONFIG);
    inject_panic_always(&directory, "log-reloaded");
    directory.run_command("reload -c gateway.toml");
    wait_for_panic_fault(&directory, "The log", "log-reloaded");
    trip_alarm_output(&directory, &mut node);
    wait_until("the alarm is logged", || directory.expect_success("log -c gateway.toml").contains("critical"));
    assert_eq!(count_logged_events(&directory, "reloaded"), 0);
    assert_contains_all(&directory.read_file("stderr"), &["A job was discarded"]);
}

#[test]
fn panic_in_log_maintenance_does_not_duplicate_events() {
    let (directory, _node, gateway) = start_healthy_gateway(CONFIG);
    inject_panic_once(&directory, "log-maintenance");
    directory.expect_success("reload -c gateway.toml");
    wait_for_panic_fault(&directory, "The log", "log-maintenance");
    gateway.stop();
    assert_eq!(count_logged_events(&directory, "reloaded"), 1);
    assert_eq!(count_logged_events(&directory, "stopped"), 1);
}

#[test]
fn output_and_control_socket_work_after_a_panic() {
    let (directory, mut node, _gateway) = start_healthy_gateway(CONFIG);
    inject_panic_once(&directory, "control-request");
    directory.expect_failure("status -c gateway.toml", &["panicked"]);
    wait_for_panic_fault(&directory, "The control socket", "control-request");

    inject_panic_always(&directory, "output");
    node.send_until(HIGH_TEMPERATURE, || directory.read_file("stderr").contains("Output panel crashed"));
    remove_injected_panics(&directory);
    wait_until("the output is set", || directory.read_file("panel") == "1");
}

#[test]
fn notifier_restarts_and_queues_a_notification_of_its_own_panic() {
    // Nothing listens on the webhook's port, so every notification stays in the outbox.
    let webhook = format!("http://127.0.0.1:{}", allocate_port());
    let config = format!("notify.contact = [{{ name = 'owner', webhook = '{webhook}' }}]\n{CONFIG}");
    let (directory, mut node, _gateway) = start_healthy_gateway(&config);
    inject_panic_always(&directory, "outbox");
    trip_alarm_output(&directory, &mut node);
    wait_for_panic_fault(&directory, "The notification sender", "outbox");
    remove_injected_panics(&directory);
    for expected in ["Fire: Kitchen", "The notification sender crashed"] {
        wait_until("the outbox has the notification", || directory.read_file("data/outbox-1.json").contains(expected));
    }
}

#[test]
#[ignore = "needs Mosquitto"]
fn mqtt_client_reconnects_after_a_panic() {
    let broker = Broker::start(TestDirectory::new(), "");
    let _subscriber = broker.start_subscriber();
    let config = format!("name = 'g'\n{}{CONFIG}", broker.format_gateway_config("commands = true"));
    let (directory, mut node, _gateway) = start_healthy_gateway(&config);
    inject_panic_once(&directory, "integration-event");
    node.send_until(CLEAN_AIR, || {
        broker.publish_message("emberwatch/g/command", r#"{"action":"acknowledge"}"#, &[]);
        directory.read_file("stderr").contains("injected panic")
    });
    wait_for_panic_fault(&directory, "The MQTT client", "integration-event");
    trip_alarm_output(&directory, &mut node);
    wait_until("the alarm is published", || broker.get_last_payload("emberwatch/g/zone/kitchen")["fire"] == true);
}
