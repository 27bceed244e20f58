//! Checks of the operating system and the hardware.

use std::fs;
use std::path::Path;
use std::process::Command;

use emberwatch_config::Config;
use nix::sys::statvfs::statvfs;

use super::result::{CheckResult, Problem, SkipReason};
use crate::daemon::is_clock_synchronized;

const MIN_FREE_MB: u64 = 300;
/// The bits of `vcgencmd get_throttled` for under-voltage now (0) and at any time since boot (16).
const UNDER_VOLTAGE_MASK: u32 = 1 | 1 << 16;
/// The GPIO drivers of the Pi 5 and of earlier models.
const GPIO_DRIVERS: [&str; 2] = ["pinctrl_rp1", "pinctrl_bcm2835"];

/// Checks that a Raspberry Pi's kernel releases GPIO outputs when the process that holds them exits.
pub fn check_strict_gpiod(config: &Config, system_root: &Path) -> CheckResult {
    if !config.outputs.iter().any(|output| output.gpio.is_some()) {
        return CheckResult::Skipped(SkipReason::NoGpioOutput);
    }
    let board_model = read_sysfs_value(&system_root.join("sys/firmware/devicetree/base/model"));
    if !board_model.starts_with("Raspberry Pi") {
        return CheckResult::Skipped(SkipReason::NotRaspberryPi);
    }
    let releases_outputs = |driver| {
        let parameter_path = system_root.join("sys/module").join(driver).join("parameters/persist_gpio_outputs");
        read_sysfs_value(&parameter_path) == "N"
    };
    if GPIO_DRIVERS.into_iter().any(releases_outputs) {
        CheckResult::Passed
    } else {
        Problem::StrictGpiodDisabled.into()
    }
}

pub fn check_watchdog(system_root: &Path) -> CheckResult {
    match is_watchdog_active(system_root) {
        Some(true) => CheckResult::Passed,
        Some(false) => Problem::WatchdogInactive.into(),
        None => CheckResult::Skipped(SkipReason::UnknownWatchdogState),
    }
}

/// Returns `None` if neither sysfs nor systemd reports the hardware watchdog's state.
fn is_watchdog_active(system_root: &Path) -> Option<bool> {
    // Only a kernel with CONFIG_WATCHDOG_SYSFS has this file.
    let state = read_sysfs_value(&system_root.join("sys/class/watchdog/watchdog0/state"));
    if !state.is_empty() {
        return Some(state == "active");
    }
    let timeout = capture_stdout("systemctl", &["show", "--property=RuntimeWatchdogUSec", "--value"])?;
    Some(timeout != "0" && system_root.join("dev/watchdog0").exists())
}

pub fn check_clock() -> CheckResult {
    match is_clock_synchronized() {
        Some(true) => CheckResult::Passed,
        Some(false) => Problem::ClockUnsynchronized.into(),
        None => CheckResult::Skipped(SkipReason::TimedatectlUnavailable),
    }
}

pub fn check_power_supply() -> CheckResult {
    match read_throttled_flags() {
        Some(flags) if flags & UNDER_VOLTAGE_MASK == 0 => CheckResult::Passed,
        Some(_) => Problem::UnderVoltage.into(),
        None => CheckResult::Skipped(SkipReason::VcgencmdUnavailable),
    }
}

/// Returns the flags that a Raspberry Pi's firmware prints in the form `throttled=0x50000`.
fn read_throttled_flags() -> Option<u32> {
    let output = capture_stdout("vcgencmd", &["get_throttled"])?;
    let (_, hex_digits) = output.split_once("0x")?;
    u32::from_str_radix(hex_digits, 16).ok()
}

pub fn check_disk_space(data_dir: &Path) -> CheckResult {
    let Ok(file_system) = statvfs(data_dir) else {
        return CheckResult::Skipped(SkipReason::DataDirMissing);
    };
    // The product is computed in f64, because both factors are 32-bit integers on a 32-bit machine.
    let free_mb = (file_system.blocks_available() as f64 * file_system.fragment_size() as f64 / 1e6) as u64;
    if free_mb >= MIN_FREE_MB { CheckResult::Passed } else { Problem::LowDiskSpace { free_mb }.into() }
}

/// Returns the trimmed contents of `path`, or an empty string if it cannot be read.
fn read_sysfs_value(path: &Path) -> String {
    fs::read_to_string(path).unwrap_or_default().trim().to_owned()
}

/// Runs `program`, and returns its trimmed stdout, or `None` if it cannot start or exits with an error.
fn capture_stdout(program: &str, arguments: &[&str]) -> Option<String> {
    let output = Command::new(program).args(arguments).output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
