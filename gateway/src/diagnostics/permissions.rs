//! Checks that the gateway's user can read and write its devices and files.
//!
//! It compares mode bits instead of opening the files, because `doctor` usually runs as root.

use std::ffi::CString;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf, absolute};

use emberwatch_config::Config;
use nix::unistd::{Gid, Group, User, getgrouplist};

use super::result::{CheckResult, Problem, SkipReason};

const OWNER_READ_WRITE: u32 = 0o600;
const GROUP_READ_WRITE: u32 = 0o060;
const OTHER_READ_WRITE: u32 = 0o006;

/// The user that the gateway runs as, which is assumed to be the owner of `data_dir`.
struct GatewayUser {
    user: User,
    groups: Vec<Gid>,
}

impl GatewayUser {
    fn from_data_dir(data_dir: &Path) -> Option<Self> {
        let owner_uid = data_dir.metadata().ok()?.uid();
        let user = User::from_uid(owner_uid.into()).ok().flatten()?;
        let groups =
            CString::new(&*user.name).ok().and_then(|name| getgrouplist(&name, user.gid).ok()).unwrap_or_default();
        Some(Self { user, groups })
    }

    fn can_read_and_write(&self, metadata: &Metadata) -> bool {
        let required_bits = if metadata.uid() == self.user.uid.as_raw() {
            OWNER_READ_WRITE
        } else if self.groups.contains(&Gid::from_raw(metadata.gid())) {
            GROUP_READ_WRITE
        } else {
            OTHER_READ_WRITE
        };
        self.user.uid.is_root() || metadata.mode() & required_bits == required_bits
    }
}

/// Checks the configured devices, the entries of `data_dir` and the config's directory. Missing paths are ignored.
pub fn check_permissions(config: &Config, config_path: &Path, system_root: &Path) -> CheckResult {
    let data_dir = config.data_dir.get_ref();
    let Some(gateway_user) = GatewayUser::from_data_dir(data_dir) else {
        return CheckResult::Skipped(SkipReason::UnknownDataDirOwner);
    };
    let user_name = &gateway_user.user.name;
    let mut problems = Vec::new();
    for path in list_device_paths(config, system_root) {
        if let Ok(metadata) = path.metadata()
            && !gateway_user.can_read_and_write(&metadata)
        {
            let group = find_non_root_group_name(metadata.gid());
            problems.push(Problem::DeviceInaccessible { user: user_name.clone(), path, group });
        }
    }
    for path in list_file_paths(data_dir, config_path) {
        if let Ok(metadata) = path.metadata()
            && !gateway_user.can_read_and_write(&metadata)
        {
            problems.push(Problem::FileInaccessible { user: user_name.clone(), path });
        }
    }
    CheckResult::from_problems(problems)
}

/// Returns the ports in `config`, and the GPIO chip if an output or an input uses a GPIO.
fn list_device_paths(config: &Config, system_root: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = config.ports.iter().map(|port| port.path.clone()).collect();
    let has_gpio_output = config.outputs.iter().any(|output| output.gpio.is_some());
    let has_gpio_input = config.inputs.iter().any(|input| input.gpio.is_some());
    if has_gpio_output || has_gpio_input {
        paths.push(system_root.join("dev/gpiochip0"));
    }
    paths
}

/// Returns the entries of `data_dir`, and the directory of `config_path`.
fn list_file_paths(data_dir: &Path, config_path: &Path) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    if let Ok(entries) = data_dir.read_dir() {
        paths.extend(entries.flatten().map(|entry| entry.path()));
    }
    if let Ok(config_path) = absolute(config_path)
        && let Some(config_directory) = config_path.parent()
    {
        paths.push(config_directory.to_owned());
    }
    paths
}

fn find_non_root_group_name(gid: u32) -> Option<String> {
    if gid == 0 {
        return None;
    }
    Group::from_gid(gid.into()).ok().flatten().map(|group| group.name)
}
