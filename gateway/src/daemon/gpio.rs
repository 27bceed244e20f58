//! The GPIO behaviour that is specific to a Raspberry Pi.

use std::fs;
use std::path::Path;

use emberwatch_config::{Config, OutputEntry};
use emberwatch_core::{Fault, Trigger};
use rppal::system::{DeviceInfo, SoC};

/// Whether `label` names the chip behind the 40-pin header, whose number under /dev differs between kernels.
pub(super) fn is_pi_header_chip(label: &str) -> bool {
    matches!(label, "pinctrl-rp1" | "pinctrl-bcm2711" | "pinctrl-bcm2835")
}

/// Returns a fault if a `fault` output would stay energised after a crash, and no heartbeat output would show it.
pub fn check_fault_output_persistence(config: &Config) -> Option<Fault> {
    find_persistent_fault_output(config, DeviceInfo::new().ok()?.soc(), Path::new("/sys/module"))
}

fn find_persistent_fault_output(config: &Config, soc: SoC, module_directory: &Path) -> Option<Fault> {
    let driver = if soc == SoC::Bcm2712 { "pinctrl_rp1" } else { "pinctrl_bcm2835" };
    // A kernel that predates this parameter keeps the level too.
    let parameter = fs::read_to_string(module_directory.join(driver).join("parameters/persist_gpio_outputs"));
    let releases_outputs = parameter.is_ok_and(|value| value.trim() == "N");
    let has_heartbeat = config.outputs.iter().any(|output| output.on == Trigger::Heartbeat);
    if releases_outputs || has_heartbeat {
        return None;
    }
    let is_on_header = |output: &OutputEntry| {
        output.gpio.is_some() && output.chip.as_ref().is_none_or(|label| is_pi_header_chip(label.get_ref()))
    };
    let output = config.outputs.iter().find(|output| output.on == Trigger::Fault && is_on_header(output))?;
    Some(Fault::FaultOutputNotFailSafe { output: output.name.to_string() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fault_output_that_persists_after_a_crash_is_a_fault_unless_there_is_a_heartbeat() {
        let module_directory = tempfile::tempdir().unwrap();
        let parameter_directory = module_directory.path().join("pinctrl_rp1/parameters");
        fs::create_dir_all(&parameter_directory).unwrap();
        let has_fault = |parameter_value: &str, soc, other_output: &str| {
            fs::write(parameter_directory.join("persist_gpio_outputs"), parameter_value).unwrap();
            let text = format!("data_dir = 'd'\noutput = [{{ name = 'ok', on = 'fault', gpio = 4 }}, {other_output}]");
            find_persistent_fault_output(&toml::from_str(&text).unwrap(), soc, module_directory.path()).is_some()
        };
        assert!(has_fault("Y\n", SoC::Bcm2712, ""));
        assert!(!has_fault("N\n", SoC::Bcm2712, ""));
        assert!(has_fault("N\n", SoC::Bcm2711, ""), "the BCM2711's driver has no such parameter here");
        assert!(!has_fault("Y\n", SoC::Bcm2712, "{ name = 'beat', on = 'heartbeat', gpio = 5 }"));
    }
}
