//! The `doctor` command.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use crate::support::assertions::{assert_contains_all, assert_contains_none};
use crate::support::directory::{REPOSITORY_ROOT, TestDirectory};
use crate::support::installation::{CONFIG, build_config_with_output, create_installation};

/// What sysfs and the system programs of a simulated Raspberry Pi report.
struct SystemState {
    persist_gpio_outputs: &'static str,
    watchdog_state: &'static str,
    timedatectl_stdout: &'static str,
    vcgencmd_stdout: &'static str,
}

const HEALTHY_SYSTEM: SystemState = SystemState {
    persist_gpio_outputs: "N",
    watchdog_state: "active",
    timedatectl_stdout: "yes",
    vcgencmd_stdout: "throttled=0x0",
};

const MISCONFIGURED_SYSTEM: SystemState = SystemState {
    persist_gpio_outputs: "Y",
    watchdog_state: "inactive",
    timedatectl_stdout: "no",
    vcgencmd_stdout: "throttled=0x50000",
};

/// Creates `bin/{name}`, which prints `stdout`. It is a symlink, because executing a script that has just been written
/// fails with ETXTBSY while another test's child process still has it open.
fn install_stub_program(directory: &TestDirectory, name: &str, stdout: &str) {
    directory.write_file(&format!("bin/{name}.stdout"), stdout);
    symlink(format!("{REPOSITORY_ROOT}/tests/support/stub-program"), directory.join(&format!("bin/{name}"))).ok();
}

/// Runs `doctor` with `directory` as the root of a Raspberry Pi in `state`, and returns its report.
fn run_doctor(directory: &TestDirectory, state: SystemState) -> String {
    directory.write_file("sys/firmware/devicetree/base/model", "Raspberry Pi 4 Model B\0");
    directory.write_file("sys/module/pinctrl_bcm2835/parameters/persist_gpio_outputs", state.persist_gpio_outputs);
    directory.write_file("sys/class/watchdog/watchdog0/state", state.watchdog_state);
    install_stub_program(directory, "timedatectl", state.timedatectl_stdout);
    install_stub_program(directory, "vcgencmd", state.vcgencmd_stdout);
    let mut command = directory.build_command("doctor -c gateway.toml --root .");
    String::from_utf8(command.env("PATH", directory.join("bin")).output().unwrap().stdout).unwrap()
}

#[test]
fn doctor_prints_a_remediation_for_each_failed_check_and_for_no_other() {
    let config = build_config_with_output("{ name = 'relay', on = 'critical', gpio = 17, chip = 'none' }");
    let nodes = "serial = 'dev/ttyUSB0' }, { name = 'wired', zone = 'Kitchen', i2c = 'dev/i2c-1' }";
    let (directory, _node) = create_installation(&config.replace("serial = \"port\" }", nodes));
    directory.write_file("dev/ttyUSB0", "");
    fs::create_dir_all(directory.join("dev/serial/by-id")).unwrap();
    symlink("../../ttyUSB0", directory.join("dev/serial/by-id/usb-Arduino")).unwrap();
    let remediations =
        ["do_i2c", "by-id/usb-Arduino", "dtparam=strict_gpiod", "RuntimeWatchdogSec", "set-ntp", "under-voltage"];
    let report = run_doctor(&directory, MISCONFIGURED_SYSTEM);
    assert_contains_all(&report, &["systemctl start"]);
    assert_contains_all(&report, &remediations);

    directory.write_file("gateway.toml", config);
    let report = run_doctor(&directory, HEALTHY_SYSTEM);
    assert_contains_none(&report, &remediations);
    assert_contains_all(&report, &["ok       Power", "ok       The clock", "skipped  I2C"]);

    let report = run_doctor(&directory, SystemState { vcgencmd_stdout: "no such command", ..HEALTHY_SYSTEM });
    assert_contains_all(&report, &["skipped  Power"]);
    let report = run_doctor(&directory, SystemState { watchdog_state: "", vcgencmd_stdout: "", ..HEALTHY_SYSTEM });
    assert_contains_all(&report, &["skipped  Hardware watchdog"]);
}

#[test]
#[ignore = "needs root for chown and to mount a tmpfs; .ci/run runs it"]
fn doctor_reports_missing_permissions_and_low_disk_space() {
    let directory = TestDirectory::new();
    directory.write_file("gateway.toml", CONFIG).write_file("port", "");
    let script = "mkdir data && mount -t tmpfs -o size=5m tmpfs data && touch data/panel.json && chown nobody data \
                  && chgrp dialout port && chmod 660 port && exec \"$0\" doctor -c gateway.toml";
    let mut command = Command::new("unshare");
    command.args(["--mount", "sh", "-c", script, env!("CARGO_BIN_EXE_emberwatch")]).current_dir(directory.path());
    let report = String::from_utf8(command.output().unwrap().stdout).unwrap();
    assert_contains_all(
        &report,
        &["sudo adduser nobody dialout", "chown -R nobody 'data/panel.json'", "only 5 MB are free"],
    );
}
