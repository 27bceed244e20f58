//! Queries of the log through the CLI and HTTP: across renames, without write access, and over a long history.

use std::fs;
use std::process::Command;

use emberwatch_core::{Event, Hazards, PeakRises, Source, State};
use emberwatch_quantities::{Millis, Quantity};
use emberwatch_store::{EntryBody, Log, LogEntry, Recorder};
use jiff::Timestamp;
use serde_json::Value;

use crate::support::assertions::assert_contains_all;
use crate::support::directory::{REPOSITORY_ROOT, TestDirectory};
use crate::support::gateway::{Gateway, extract_body};
use crate::support::installation::{CLEAN_AIR, CONFIG, HIGH_TEMPERATURE, create_installation, read_outputs};
use crate::support::polling::wait_until;
use crate::support::process::run_checked;

/// The files in `tests/stored/2/log` that hold the expected output of each command.
const STORED_OUTPUTS: [(&str, &str); 4] = [
    ("events.csv", "log --all"),
    ("history.csv", "log --history --zone Galley"),
    ("readings.csv", "log --readings hood"),
    ("incidents.csv", "incident"),
];

fn copy_format_2_installation() -> TestDirectory {
    let directory = TestDirectory::new();
    let source = format!("{REPOSITORY_ROOT}/tests/stored/2/log/.");
    run_checked(Command::new("cp").arg("-r").arg(source).arg(directory.path()));
    directory
}

fn get_json(gateway: &Gateway, path: &str) -> Value {
    serde_json::from_str(extract_body(&gateway.get_response(path))).unwrap()
}

#[test]
fn history_and_incidents_follow_the_rename_of_a_zone_and_its_node() {
    let (directory, mut node) = create_installation(CONFIG);
    let gateway = Gateway::start(&directory);
    node.send_until(CLEAN_AIR, || gateway.get_first_zone()["state"] == "normal");
    node.send_until(HIGH_TEMPERATURE, || read_outputs(&directory) == "111");
    get_json(&gateway, "/api/v1/history?zone=Kitchen");
    directory.write_file("gateway.toml", CONFIG.replace("Kitchen", "Galley").replace("ceiling", "hood"));
    directory.expect_success("reload -c gateway.toml");
    wait_until("the rename is logged", || directory.expect_success("log --all -c gateway.toml").contains("renamed"));
    wait_until("the status has the new name", || gateway.get_first_zone()["name"] == "Galley");

    for range in ["ten_minutes", "day"] {
        let history = get_json(&gateway, &format!("/api/v1/history?zone=Galley&range={range}"));
        let nodes: Vec<&Value> = history["channels"].as_array().unwrap().iter().map(|series| &series["node"]).collect();
        assert_eq!(nodes, ["hood"; 3], "{range}");
    }
    let incident = get_json(&gateway, "/api/v1/incidents")[0].take();
    assert_eq!(incident["zone"], "Galley");
    let number = &incident["number"];
    assert_contains_all(&gateway.get_response(&format!("/incident?number={number}")), &["=Galley", "node=hood"]);
    let export = gateway.get_response(&format!("/api/v1/incident.csv?number={number}&node=hood"));
    assert_contains_all(&export, &["time_s,co_ppm,pm2_5_ugm3,temperature_c\n0,0.2,4,21.5\n", ",80\n"]);
    gateway.stop();

    let rows = directory.expect_success("log --zone Galley -c gateway.toml");
    assert_contains_all(&rows, &[",Kitchen,", ",critical,"]);
    assert_eq!(directory.expect_success("log --zone Kitchen -c gateway.toml"), rows);
    assert_eq!(directory.expect_csv("log --history --zone Galley -c gateway.toml")[0]["node"], "hood");
}

#[test]
fn a_journal_that_is_deleted_under_a_running_gateway_is_a_fault_that_outlasts_a_restart() {
    let (directory, mut node) = create_installation(CONFIG);
    let gateway = Gateway::start(&directory);
    node.send_until(CLEAN_AIR, || read_outputs(&directory) == "001");
    fs::remove_file(directory.join("data/log/v1/journal.gz")).unwrap();
    directory.expect_success("reload -c gateway.toml");
    node.send_until(CLEAN_AIR, || gateway.get_faults().contains("journal.gz is missing"));
    gateway.stop();
    let gateway = Gateway::start(&directory);
    wait_until("the fault is restored", || gateway.get_faults().contains("journal.gz is missing"));
}

/// `tests/stored/2/log` must never be changed. A query that altered a database would fail its checksum in the next.
#[test]
fn a_log_of_format_2_is_read_without_loss() {
    let directory = copy_format_2_installation();
    for (expected_file, arguments) in STORED_OUTPUTS.repeat(2) {
        let actual = directory.expect_success(&format!("{arguments} -c gateway.toml"));
        assert_eq!(actual, directory.read_file(expected_file), "{arguments}");
    }
    Gateway::start(&directory).stop();
    assert!(directory.expect_success("log --all -c gateway.toml").starts_with(&directory.read_file("events.csv")));
    assert!(!directory.join("data/damaged").exists());
}

#[test]
#[ignore = "needs unshare and the right to mount; .ci/run runs it"]
fn queries_need_no_writable_directory() {
    let directory = copy_format_2_installation();
    for (expected_file, arguments) in STORED_OUTPUTS {
        let mounts = "mount -o bind,ro data data && mount -t tmpfs -o ro tmpfs /dev/shm";
        let script = format!("{mounts} && TMPDIR=/dev/shm exec \"$0\" {arguments} -c gateway.toml");
        let mut command = Command::new("unshare");
        command.args(["--mount", "sh", "-c", &script, env!("CARGO_BIN_EXE_emberwatch")]).current_dir(directory.path());
        let output = command.output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stdout), directory.read_file(expected_file), "{output:?}");
    }
}

/// Stores one incident of `minute_count` minutes, each with 1000 events and 600 rows of readings.
fn write_long_incident(directory: &TestDirectory, minute_count: u64) {
    let state_event = Event::State {
        zone: "Kitchen".into(),
        state: State::Warning,
        live_state: State::Warning,
        hazards: Hazards::default(),
        hazard: None,
        isolated: false,
        risk: None,
        source: Source::Model,
        reason: "x".repeat(200),
        peak_rises: PeakRises::ZERO,
    };
    let create_entry = |uptime, body| LogEntry { time: Timestamp::now(), uptime, body };
    let mut entries = Vec::new();
    let mut recorder = Recorder::default();
    for uptime in (1..=minute_count).map(Millis::from_mins) {
        entries.extend(vec![create_entry(uptime, EntryBody::Event(state_event.clone())); 1000]);
        for row_index in (0..600).rev() {
            let sample = [(Quantity::CoPpm, 1.0)].into_iter().collect();
            recorder.record_sample("Kitchen", "ceiling", &sample, uptime - Millis(100 * row_index));
        }
        entries.extend(recorder.take_entry_bodies(uptime).into_iter().map(|body| create_entry(uptime, body)));
    }
    Log::open(&directory.join("data"), &entries[0]).unwrap().import_entries(&entries).unwrap();
}

fn read_peak_memory_kib(gateway: &Gateway) -> u64 {
    let status = fs::read_to_string(format!("/proc/{}/status", gateway.pid())).unwrap();
    let value = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
    value.unwrap().parse().unwrap()
}

#[test]
#[ignore = "stores and exports 120,000 events; .ci/run runs it"]
fn pages_and_exports_take_less_memory_than_the_events_that_they_read() {
    let (directory, mut node) = create_installation(CONFIG);
    write_long_incident(&directory, 120);
    let gateway = Gateway::start(&directory);
    node.send_until(CLEAN_AIR, || gateway.get_first_zone()["state"] == "normal");
    // An unoptimised sled touches 21 MB of unused histograms when it is first opened.
    gateway.get_response("/api/v1/history?zone=Kitchen&range=day");
    let initial_kib = read_peak_memory_kib(&gateway);
    assert_contains_all(&gateway.get_response("/incidents"), &["/incident?number=1\""]);
    assert_contains_all(&gateway.get_response("/incident?number=1"), &["The export has all 1200"]);
    let count_rows =
        |query: &str| extract_body(&gateway.get_response(&format!("/api/v1/incident.csv?{query}"))).lines().count();
    assert!(count_rows("number=1") > 120_000);
    assert_eq!(count_rows("number=1&node=ceiling"), 1 + 120 * 600);
    // The events are 57 MB of JSON, and their export is 35 MB.
    let growth_kib = read_peak_memory_kib(&gateway) - initial_kib;
    assert!(growth_kib < 24 << 10, "the peak grew by {growth_kib} KiB");
}
