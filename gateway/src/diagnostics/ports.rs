//! Checks of the configured I2C buses and serial ports.

use std::path::{Path, PathBuf};

use emberwatch_config::{Config, PortProtocol};

use super::result::{CheckResult, Problem, SkipReason};
use crate::daemon::discovery;

/// The kernel numbers these devices in the order in which it detects them.
const UNSTABLE_NAME_PREFIXES: [&str; 2] = ["ttyUSB", "ttyACM"];

/// Checks that each I2C bus in `config` exists.
pub fn check_i2c_buses(config: &Config) -> CheckResult {
    let buses: Vec<_> = config.ports.iter().filter(|port| matches!(port.protocol, PortProtocol::I2c(_))).collect();
    if buses.is_empty() {
        return CheckResult::Skipped(SkipReason::NoI2cNode);
    }
    let missing_buses = buses.into_iter().filter(|bus| !bus.path.exists());
    CheckResult::from_problems(missing_buses.map(|bus| Problem::I2cBusMissing { path: bus.path.clone() }))
}

/// Checks that each serial port in `config` exists, and has a path that survives a reboot.
pub fn check_serial_ports(config: &Config, system_root: &Path) -> CheckResult {
    let stable_paths = discovery::list_stable_paths(&system_root.join("dev/serial"));
    let serial_ports = config.ports.iter().filter(|port| !matches!(port.protocol, PortProtocol::I2c(_)));
    CheckResult::from_problems(serial_ports.filter_map(|port| find_serial_port_problem(&port.path, &stable_paths)))
}

fn find_serial_port_problem(path: &Path, stable_paths: &[PathBuf]) -> Option<Problem> {
    let device_name = path.file_name()?.to_string_lossy();
    if UNSTABLE_NAME_PREFIXES.iter().any(|prefix| device_name.starts_with(prefix)) {
        let stable_path = stable_paths.iter().find(|link| link.canonicalize().ok() == path.canonicalize().ok());
        Some(Problem::UnstableSerialPath { path: path.to_owned(), stable_path: stable_path.cloned() })
    } else if !path.exists() {
        Some(Problem::SerialPortMissing { path: path.to_owned() })
    } else {
        None
    }
}
