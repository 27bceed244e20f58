//! The latch and the accounts through a full or read-only disk, deleted files and a changed `data_dir`.

use std::fs;
use std::process::Command;

use crate::support::assertions::{assert_contains_all, assert_contains_none};
use crate::support::directory::TestDirectory;
use crate::support::gateway::{Gateway, RUN_ARGUMENTS};
use crate::support::installation::{CONFIG, HIGH_TEMPERATURE, create_installation, read_outputs};
use crate::support::polling::wait_until;
use crate::support::process::{ChildGuard, run_checked};
use crate::support::serial::SerialNode;

/// A tmpfs at `disk`, in the mount namespace of a process that only keeps it mounted.
struct SmallDisk {
    process: ChildGuard,
    /// The mount point as seen from outside the namespace.
    path: String,
}

impl SmallDisk {
    /// Also makes the disk the `data_dir` of the installation in `directory`.
    fn mount(directory: &TestDirectory) -> Self {
        let script = "mkdir disk && mount -t tmpfs -o size=512k tmpfs disk && touch mounted && exec sleep 600";
        let process = ChildGuard::spawn(
            Command::new("unshare").args(["--mount", "sh", "-c", script]).current_dir(directory.path()),
        );
        wait_until("the tmpfs is mounted", || directory.join("mounted").exists());
        let path = format!("/proc/{}/cwd/disk", process.child.id());
        set_data_dir(directory, &path);
        Self { process, path }
    }

    fn remount(&self, directory: &TestDirectory, mode: &str) {
        let pid = self.process.child.id().to_string();
        let arguments = ["--mount", "--target", &pid, "mount", "-o", &format!("remount,{mode}")];
        wait_until(&format!("the tmpfs is remounted {mode}"), || {
            Command::new("nsenter").args(arguments).arg(directory.join("disk")).status().unwrap().success()
        });
    }
}

fn set_data_dir(directory: &TestDirectory, data_dir: &str) {
    directory.write_file("gateway.toml", CONFIG.replace("\"data\"", &format!("'{data_dir}'")));
}

/// Starts the gateway, and returns once its Critical output is energised.
fn start_with_fire(directory: &TestDirectory) -> Gateway {
    let mut node = SerialNode::connect(directory, "port");
    let gateway = Gateway::start(directory);
    node.send_until(HIGH_TEMPERATURE, || read_outputs(directory).starts_with("11"));
    node.disconnect();
    gateway
}

fn list_fault_codes(gateway: &Gateway) -> Vec<String> {
    let status = gateway.get_status();
    status["fault_details"].as_array().unwrap().iter().map(|fault| fault["code"].as_str().unwrap().into()).collect()
}

fn reset_panel(directory: &TestDirectory) {
    wait_until("a reset succeeds", || directory.run_command("reset --force -c gateway.toml").is_success);
}

#[test]
#[ignore = "needs unshare and permission to mount a tmpfs; .ci/run runs it"]
fn latch_raised_on_a_full_disk_survives_a_restart_without_a_fault() {
    let directory = TestDirectory::new();
    let disk = SmallDisk::mount(&directory);
    Gateway::start(&directory).stop();
    let filler_path = format!("{}/filler", disk.path);
    fs::write(&filler_path, vec![1; 1 << 20]).unwrap_err();
    start_with_fire(&directory).stop();
    fs::remove_file(filler_path).unwrap();
    let gateway = Gateway::start(&directory);
    assert_eq!(gateway.get_first_zone()["state"], "critical");
    assert_eq!(gateway.get_faults(), "[]");
}

#[test]
#[ignore = "needs unshare and permission to mount a tmpfs; .ci/run runs it"]
fn latch_raised_on_a_read_only_disk_survives_a_kill_with_a_fault() {
    let directory = TestDirectory::new();
    let disk = SmallDisk::mount(&directory);
    Gateway::start(&directory).stop();
    disk.remount(&directory, "ro");
    let gateway = start_with_fire(&directory);
    assert_contains_all(&gateway.get_faults(), &["may be outdated: it is not writable"]);
    wait_until("the fallback file has the latch", || {
        directory.read_file("gateway.toml.unsaved-state").contains(r#""state":"critical""#)
    });
    drop(gateway);
    disk.remount(&directory, "rw");
    let gateway = Gateway::start(&directory);
    assert_eq!(gateway.get_first_zone()["state"], "critical");
    assert_eq!(list_fault_codes(&gateway), ["state_uncertain"]);
    reset_panel(&directory);
    gateway.stop();
    assert_eq!(Gateway::start(&directory).get_faults(), "[]");
}

#[test]
fn save_that_is_blocked_at_shutdown_is_a_fault_at_the_next_start() {
    let (directory, _node) = create_installation(CONFIG);
    Gateway::start(&directory).stop();
    let mut command = directory.build_command(RUN_ARGUMENTS);
    command.env("RUNTIME_DIRECTORY", directory.write_file("runtime/empty", "").join("runtime"));
    let gateway = Gateway::start_with_command(&directory, command);
    wait_until("the state is saved", || directory.run_command("silence -c gateway.toml").is_success);
    // Opening a FIFO blocks, as a failing disk does.
    let state_bytes = fs::read(directory.join("data/panel.json")).unwrap();
    run_checked(Command::new("mkfifo").arg(directory.join("fifo")));
    fs::rename(directory.join("fifo"), directory.join("data/panel.json")).unwrap();
    gateway.stop();
    assert!(directory.join("runtime/gateway.toml.unsaved-state").exists());
    fs::remove_file(directory.join("data/panel.json")).unwrap();
    directory.write_file("data/panel.json", state_bytes);
    assert_eq!(list_fault_codes(&Gateway::start(&directory)), ["state_uncertain"]);
}

#[test]
fn data_deleted_under_a_running_gateway_is_a_latched_fault_and_is_written_again() {
    for deleted_path in ["data", "data/panel.json", "data/accounts.json"] {
        let (directory, _node) = create_installation(CONFIG);
        directory.create_token_header("viewer");
        let gateway = start_with_fire(&directory);
        fs::rename(directory.join(deleted_path), directory.join("deleted")).unwrap();
        let expected_fault = format!("{deleted_path} was deleted or overwritten");
        wait_until("the files are written again", || {
            directory.read_file("data/panel.json").matches(&expected_fault).count() >= 4
                && directory.join("data/accounts.json").exists()
        });
        directory.expect_failure(RUN_ARGUMENTS, &["already running"]);
        gateway.stop();
        let gateway = Gateway::start(&directory);
        assert_eq!(gateway.get_first_zone()["state"], "critical", "{deleted_path}");
        assert_contains_all(&gateway.get_faults(), &[&expected_fault]);
        assert_contains_all(&directory.expect_success("account list -c gateway.toml"), &["viewer"]);
    }
}

#[test]
fn data_deleted_between_runs_is_a_fault_until_reset() {
    for (deleted_path, expected_codes) in [
        ("data", &["state_file_unreadable", "accounts_file_unreadable"][..]),
        ("data/panel.json", &["state_file_unreadable"]),
        ("data/accounts.json", &["accounts_file_unreadable"]),
    ] {
        let (directory, _node) = create_installation(CONFIG);
        Gateway::start(&directory).stop();
        fs::rename(directory.join(deleted_path), directory.join("deleted")).unwrap();
        Gateway::start(&directory).stop();
        let gateway = Gateway::start(&directory);
        assert_eq!(list_fault_codes(&gateway), expected_codes);
        reset_panel(&directory);
        gateway.stop();
        assert_eq!(Gateway::start(&directory).get_faults(), "[]");
    }
}

#[test]
fn account_command_does_not_hide_a_lost_accounts_file() {
    let (directory, _node) = create_installation(CONFIG);
    Gateway::start(&directory).stop();
    fs::remove_file(directory.join("data/accounts.json")).unwrap();
    directory.expect_failure("account list -c gateway.toml", &["accounts.json is missing"]);
    assert_eq!(list_fault_codes(&Gateway::start(&directory)), ["accounts_file_unreadable"]);
}

#[test]
fn latch_and_accounts_follow_each_change_of_data_dir_although_last_good_is_not_writable() {
    let (directory, _node) = create_installation(CONFIG);
    directory.create_token_header("viewer");
    Gateway::start(&directory).stop();
    fs::create_dir(directory.join("gateway.toml.last-good.new")).unwrap();
    set_data_dir(&directory, "second");
    start_with_fire(&directory).stop();
    directory.expect_success("account remove-token viewer -c gateway.toml");
    directory.create_token_header("operator");
    for data_dir in ["second", "third", "data", "data"] {
        set_data_dir(&directory, data_dir);
        let gateway = Gateway::start(&directory);
        assert_eq!(gateway.get_first_zone()["state"], "critical", "{data_dir}");
        assert_eq!(gateway.get_faults(), "[]", "{data_dir}");
        gateway.stop();
        let accounts = directory.expect_success("account list -c gateway.toml");
        assert_contains_all(&accounts, &["operator"]);
        assert_contains_none(&accounts, &["viewer"]);
    }
    let gateway = Gateway::start(&directory);
    reset_panel(&directory);
    gateway.stop();
    set_data_dir(&directory, "second");
    assert_eq!(Gateway::start(&directory).get_first_zone()["latched"], false);
}
