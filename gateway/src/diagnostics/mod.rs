//! The checks behind `doctor`. A check that cannot run is reported as skipped, never as passed.

mod https;
mod permissions;
mod ports;
mod result;
mod system;

use std::path::Path;

use emberwatch_config::Config;

use crate::daemon::control;
use crate::daemon::loading::LastGoodCopies;
pub use result::CheckResult;
use result::Problem;

/// A check that has run, under the name that the user sees.
pub struct Check {
    pub name: &'static str,
    pub result: CheckResult,
}

/// Runs all checks, reading /dev and /sys under `system_root`.
///
/// The checks that need a config are omitted if neither `config_path` nor its last good copy loads.
pub fn run_checks(config_path: &Path, system_root: &Path) -> Vec<Check> {
    let mut checks = vec![Check { name: "The config", result: check_config(config_path) }];
    if let Ok((config, _)) = LastGoodCopies(config_path).load_config() {
        let data_dir = config.data_dir.get_ref();
        checks.extend([
            Check { name: "The gateway", result: check_gateway(data_dir) },
            Check { name: "HTTPS", result: https::check_certificate(&config) },
            Check { name: "I2C", result: ports::check_i2c_buses(&config) },
            Check { name: "Serial ports", result: ports::check_serial_ports(&config, system_root) },
            Check { name: "Permissions", result: permissions::check_permissions(&config, config_path, system_root) },
            Check { name: "Outputs after a crash", result: system::check_strict_gpiod(&config, system_root) },
            Check { name: "Disk space", result: system::check_disk_space(data_dir) },
        ]);
    }
    checks.extend([
        Check { name: "Hardware watchdog", result: system::check_watchdog(system_root) },
        Check { name: "The clock", result: system::check_clock() },
        Check { name: "Power", result: system::check_power_supply() },
    ]);
    checks
}

fn check_config(config_path: &Path) -> CheckResult {
    match Config::from_file(config_path) {
        Ok(_) => CheckResult::Passed,
        Err(error) => Problem::InvalidConfig(error).into(),
    }
}

/// Checks that the gateway answers on its control socket, and that neither it nor a zone has a fault.
fn check_gateway(data_dir: &Path) -> CheckResult {
    match control::get_status(data_dir) {
        Ok(status) => {
            let zone_faults = status.zones.into_iter().flat_map(|zone| zone.faults);
            CheckResult::from_problems(status.faults.into_iter().chain(zone_faults).map(Problem::GatewayFault))
        }
        Err(error) => Problem::GatewayUnreachable(error).into(),
    }
}
