//! The log's durability under SIGKILL, corruption and a full disk, and the commands that query it.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::thread::{scope, sleep};
use std::time::Duration;

use nix::sys::signal::Signal;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use crate::support::assertions::{assert_contains_all, assert_contains_none};
use crate::support::directory::{REPOSITORY_ROOT, TestDirectory};
use crate::support::gateway::{Gateway, RUN_ARGUMENTS};
use crate::support::installation::{CLEAN_AIR, CONFIG, HIGH_TEMPERATURE, create_installation, read_outputs};
use crate::support::polling::{wait_for_value, wait_until};
use crate::support::process::run_checked;
use crate::support::serial::SerialNode;

#[test]
fn incident_lists_its_lead_time_and_exports_an_alarm_column_only_when_labelled_as_fire() {
    let inputs = "input = [{ name = 'old', role = 'smoke-alarm', zone = 'Kitchen', file = 'contact' }]";
    let (directory, mut node) = create_installation(&format!("{CONFIG}{inputs}"));
    directory.write_file("contact", "0");
    let gateway = Gateway::start(&directory);
    node.send_until(CLEAN_AIR, || gateway.get_first_zone()["state"] == "normal");
    node.send_until(HIGH_TEMPERATURE, || read_outputs(&directory) == "111");
    sleep(Duration::from_secs(2));
    directory.write_file("contact", "1");
    node.send_until(HIGH_TEMPERATURE, || gateway.get_first_zone()["smoke_alarm"] == true);
    node.send_line(HIGH_TEMPERATURE);
    sleep(Duration::from_millis(300));
    gateway.stop();

    let incident = directory.expect_csv("incident -c gateway.toml").remove(0);
    assert_eq!(incident["worst"], "critical");
    assert!(incident["lead_s"].parse::<u32>().unwrap() >= 2, "{incident:?}");
    let incident_arguments = format!("incident {} -c gateway.toml", incident["incident"]);
    assert_contains_all(
        &directory.expect_success(&incident_arguments),
        &["Output panel energised", "Smoke alarm old sounds"],
    );
    let export_incident = || directory.expect_success(&format!("{incident_arguments} --export"));
    let unlabelled_export = export_incident();
    assert!(
        unlabelled_export.starts_with("time_s,co_ppm,pm2_5_ugm3,temperature_c\n0,0.2,4,21.5\n"),
        "{unlabelled_export}"
    );
    assert_eq!(directory.expect_success("log --readings ceiling -c gateway.toml"), unlabelled_export);
    let summary = directory.expect_csv("log --history --since 1h -c gateway.toml").pop().unwrap();
    assert_eq!(summary["state"], "critical");
    assert_eq!(summary["quantity"], "temperature_c");
    assert_eq!(summary["min"], "21.5");
    assert_eq!(summary["max"], "80");
    assert!(directory.expect_csv("log --until 2020-01-01 -c gateway.toml").is_empty());

    let _gateway = Gateway::start(&directory);
    wait_until("the incident is labelled", || {
        directory.run_command(&format!("{incident_arguments} --mark fire")).is_success
    });
    directory.write_file("fire.csv", export_incident());
    assert_eq!(directory.expect_csv("replay --changes fire.csv").pop().unwrap()["state"], "critical");
    assert_eq!(directory.expect_json("evaluate fire.csv --json")["all_fires"]["warned_before_alarm"], 1);
}

/// Runs `arguments` repeatedly until it fails or prints a warning, and returns the stdout of each acknowledged run.
fn repeat_command_until_failure(directory: &TestDirectory, arguments: &str) -> Vec<String> {
    let mut acknowledgements = Vec::new();
    loop {
        let output = directory.run_command(arguments);
        if !output.is_success || !output.stderr.is_empty() {
            return acknowledgements;
        }
        acknowledgements.push(output.stdout);
    }
}

/// Kills the gateway `kill_count` times at random moments while it handles commands, and asserts that the latch and
/// every acknowledged command survive. Every second kill interrupts a shutdown, which compacts the journal into sled.
fn assert_durability_under_sigkill(kill_count: u64) {
    let (directory, _) = create_installation(CONFIG);
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let mut previous_log = String::new();
    let mut acknowledged_count = 0;
    let mut is_latched = false;
    for round in 0..kill_count {
        let mut node = SerialNode::connect(&directory, "port");
        let gateway = Gateway::start(&directory);
        if is_latched {
            assert_eq!(gateway.get_first_zone()["state"], "critical", "round {round}: the latch was lost");
        }
        assert_eq!(gateway.get_faults(), "[]", "round {round}");

        let is_fire = round % 3 != 0;
        let line = if is_fire { HIGH_TEMPERATURE } else { CLEAN_AIR };
        let arguments = if is_fire { "silence -c gateway.toml" } else { "reset -c gateway.toml" };
        if is_fire {
            node.send_until(line, || gateway.get_first_zone()["state"] == "critical");
        }
        let run_duration = Duration::from_millis(rng.random_range(0..400));
        let shutdown_duration = Duration::from_millis(rng.random_range(0..40));
        let acknowledgements = scope(|threads| {
            let client = threads.spawn(|| {
                for _ in 0..3 {
                    node.send_line(line);
                }
                repeat_command_until_failure(&directory, arguments)
            });
            sleep(run_duration);
            if round % 2 == 0 {
                gateway.send_signal(Signal::SIGTERM);
                sleep(shutdown_duration);
            }
            drop(gateway);
            client.join().unwrap()
        });
        let was_silenced = acknowledgements.iter().any(|stdout| stdout.contains("Sounders silenced"));
        is_latched = is_fire && (is_latched || was_silenced);

        let log = directory.expect_success("log --all -c gateway.toml");
        let new_rows =
            log.strip_prefix(&previous_log).unwrap_or_else(|| panic!("round {round}: the log lost or changed a row"));
        // Only a command's row has a value in the last column, `by`.
        let command_row_count = new_rows.lines().filter(|row| !row.ends_with(',') && !row.ends_with(",by")).count();
        assert!(
            command_row_count >= acknowledgements.len(),
            "round {round}: {acknowledgements:?} were acknowledged, but the new log rows are\n{new_rows}"
        );
        acknowledged_count += acknowledgements.len();
        previous_log = log;
    }
    assert!(acknowledged_count > 0);
    assert_contains_all(&previous_log, &[",critical,"]);
    println!("{kill_count} kills, {acknowledged_count} acknowledged commands, {} rows", previous_log.lines().count());
}

#[test]
fn acknowledged_commands_survive_12_kills() {
    assert_durability_under_sigkill(12);
}

#[test]
#[ignore = "takes minutes; .ci/run runs it"]
fn acknowledged_commands_survive_200_kills() {
    assert_durability_under_sigkill(200);
}

#[test]
fn corrupt_segment_is_quarantined_with_a_fault_while_detection_and_logging_continue() {
    let (directory, _) = create_installation(CONFIG);
    Gateway::start(&directory).stop();
    let segment_path = fs::read_dir(directory.join("data/log/v1/events")).unwrap().next().unwrap().unwrap().path();
    fs::write(segment_path.join("db"), "overwritten").unwrap();
    directory.expect_failure("log -c gateway.toml", &["is damaged"]);
    let mut node = SerialNode::connect(&directory, "port");
    let gateway = Gateway::start(&directory);
    node.send_until(HIGH_TEMPERATURE, || {
        read_outputs(&directory) == "110" && gateway.get_faults().contains("damaged/1-events")
    });
    assert_eq!(directory.read_file("data/damaged/1-events-1/db"), "overwritten");
    wait_until("the alarm is logged", || directory.expect_success("log -c gateway.toml").contains(",critical,"));
}

#[test]
#[ignore = "needs unshare and permission to mount a tmpfs; .ci/run runs it"]
fn full_or_read_only_disk_is_a_fault_and_pending_events_are_written_on_recovery() {
    let (directory, mut node) = create_installation(CONFIG);
    let script = format!("mkdir data && mount -t tmpfs -o size=256k tmpfs data && exec \"$0\" {RUN_ARGUMENTS}");
    let mut command = Command::new("unshare");
    command.args(["--mount", "sh", "-c", &script, env!("CARGO_BIN_EXE_emberwatch")]).current_dir(directory.path());
    let gateway = Gateway::start_with_command(&directory, command);
    // The tmpfs exists only in the gateway's mount namespace, which is reachable through /proc.
    let data_directory = format!("/proc/{}/cwd/data", gateway.pid());
    directory.write_file("namespace.toml", format!("data_dir = '{data_directory}'"));
    node.send_until(CLEAN_AIR, || read_outputs(&directory) == "001");

    let filler_path = Path::new(&data_directory).join("filler");
    fs::write(&filler_path, vec![1; 1 << 20]).unwrap_err();
    node.send_until(HIGH_TEMPERATURE, || read_outputs(&directory).starts_with("11"));
    let silence_until_fault = |fault: &str| {
        wait_until(&format!("a silence is not persisted and the faults contain {fault:?}"), || {
            directory.run_command("silence -c namespace.toml").stderr.contains("not on disk")
                && gateway.get_faults().contains(fault)
        });
    };
    // The state file's space is reserved, so nothing fails until the journal has filled its last block.
    silence_until_fault("The log is not working");
    node.send_until(HIGH_TEMPERATURE, || {
        read_outputs(&directory) == "110" && gateway.get_faults().contains("No space left")
    });
    fs::remove_file(filler_path).unwrap();
    node.send_until(HIGH_TEMPERATURE, || read_outputs(&directory) == "111");

    let remount_tmpfs = |mode: &str| {
        let arguments = ["--mount", "--target", &gateway.pid().to_string(), "mount", "-o", &format!("remount,{mode}")];
        wait_until(&format!("the tmpfs is remounted {mode}"), || {
            Command::new("nsenter").args(arguments).arg(directory.join("data")).status().unwrap().success()
        });
    };
    remount_tmpfs("ro");
    silence_until_fault("Read-only");
    remount_tmpfs("rw");
    node.send_until(HIGH_TEMPERATURE, || read_outputs(&directory) == "111");
    assert_contains_all(
        &directory.expect_success("log --all -c namespace.toml"),
        &[",critical,", "No space left", "Read-only", "Sounders silenced"],
    );
}

/// `tests/stored/1` was written by release 0.1.0 and must never be changed.
#[test]
fn data_stored_by_the_first_release_is_read_without_loss() {
    let directory = TestDirectory::new();
    run_checked(Command::new("cp").arg("-r").arg(format!("{REPOSITORY_ROOT}/tests/stored/1/.")).arg(directory.path()));
    for (expected_file, arguments) in [
        ("events.csv", "log --all"),
        ("history.csv", "log --history"),
        ("readings.csv", "log --readings ceiling"),
        ("incidents.csv", "incident"),
    ] {
        let actual = directory.expect_success(&format!("{arguments} -c gateway.toml"));
        assert_eq!(actual, directory.read_file(expected_file), "{arguments}");
    }
    let gateway = Gateway::start(&directory);
    let status = wait_for_value("the control socket responds", || {
        serde_json::from_str::<Value>(&directory.run_command("status --json -c gateway.toml").stdout).ok()
    });
    assert_eq!(status["zones"][0]["state"], "critical");
    assert_eq!(status["overrides"][0]["kind"], "taken_out");
    let token_header = format!("Authorization: Bearer {}\r\n", directory.read_file("token.txt").trim());
    let incidents = gateway.send_request("GET /api/v1/incidents", &token_header, "");
    assert_contains_all(&incidents, &["\"note\":\"a hair drier\""]);
    let login_response = gateway.post_json("login", "", json!({ "name": "owner", "password": "correct horse" }));
    assert_contains_all(&login_response, &["set-cookie"]);
    gateway.stop();
    let log = directory.expect_success("log --all -c gateway.toml");
    assert!(log.starts_with(&directory.read_file("events.csv")), "{log}");
    assert_contains_none(&log, &["damaged"]);
}
