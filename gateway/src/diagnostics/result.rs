//! The results of checks, with the text that `doctor` prints for each.

use std::path::PathBuf;

use emberwatch_config::ConfigFileError;
use emberwatch_core::Fault;
use emberwatch_web::TlsError;

pub enum CheckResult {
    Passed,
    Skipped(SkipReason),
    /// Holds at least one problem.
    Failed(Vec<Problem>),
}

impl CheckResult {
    /// Returns `Passed` if `problems` is empty.
    pub fn from_problems(problems: impl IntoIterator<Item = Problem>) -> Self {
        let problems = Vec::from_iter(problems);
        if problems.is_empty() { Self::Passed } else { Self::Failed(problems) }
    }
}

impl From<Problem> for CheckResult {
    fn from(problem: Problem) -> Self {
        Self::Failed(vec![problem])
    }
}

/// Why a check does not apply or could not run.
#[derive(Debug, thiserror::Error)]
pub enum SkipReason {
    #[error("the page is served only to this machine")]
    LoopbackOnly,
    #[error("`https = false` under [web], so passwords are unencrypted unless a proxy terminates TLS")]
    HttpsDisabled,
    #[error("no node uses it")]
    NoI2cNode,
    #[error("the owner of data_dir is taken for the gateway's user, and there is none")]
    UnknownDataDirOwner,
    #[error("no output is a GPIO")]
    NoGpioOutput,
    #[error("this is no Raspberry Pi")]
    NotRaspberryPi,
    #[error("data_dir is not there yet")]
    DataDirMissing,
    #[error("neither the kernel nor systemctl says")]
    UnknownWatchdogState,
    #[error("timedatectl does not answer")]
    TimedatectlUnavailable,
    #[error("vcgencmd does not answer, as on any machine but a Pi")]
    VcgencmdUnavailable,
}

/// A defect of the installation. Its text is printed after the name of the check that found it.
#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("{0}")]
    InvalidConfig(ConfigFileError),
    #[error("{0}")]
    GatewayUnreachable(anyhow::Error),
    #[error("{0}")]
    GatewayFault(Fault),
    #[error("{0}")]
    InvalidCertificate(TlsError),
    #[error("data_dir has no readable self-signed certificate, so the fingerprint may change at the next start")]
    CertificateNotStored,
    #[error("{} does not exist", path.display())]
    I2cBusMissing { path: PathBuf },
    #[error("{} does not exist", path.display())]
    SerialPortMissing { path: PathBuf },
    /// `stable_path` is a link under /dev/serial to the same port, if there is one.
    #[error("{} can become another port at a reboot or a replug", path.display())]
    UnstableSerialPath { path: PathBuf, stable_path: Option<PathBuf> },
    #[error("the user {user} may not use {}", path.display())]
    FileInaccessible { user: String, path: PathBuf },
    /// `group` is the device's group, unless that is root or has no name.
    #[error("the user {user} may not use {}", path.display())]
    DeviceInaccessible { user: String, path: PathBuf, group: Option<String> },
    #[error("strict_gpiod is not set, so a crash leaves every relay as it was")]
    StrictGpiodDisabled,
    #[error("only {free_mb} MB are free")]
    LowDiskSpace { free_mb: u64 },
    #[error("none is running, so a machine that hangs stays hung")]
    WatchdogInactive,
    #[error("it is not synced, so the log's times may be wrong; detection does not mind")]
    ClockUnsynchronized,
    #[error("there has been under-voltage since the boot")]
    UnderVoltage,
}

impl Problem {
    /// Returns the instruction that fixes this problem.
    pub fn format_remediation(&self) -> String {
        match self {
            Self::InvalidConfig(_) => {
                "run this with sudo; if it stays, put that line right and run `sudo emberwatch reload`".into()
            }
            Self::GatewayUnreachable(_) => {
                "sudo systemctl start emberwatch; if it fails, see journalctl -u emberwatch".into()
            }
            Self::GatewayFault(_) => "see Devices and Set-up on the page".into(),
            Self::InvalidCertificate(_) => {
                "correct `certificate` and `key` under [web], or remove both to use a self-signed certificate".into()
            }
            Self::CertificateNotStored => {
                "run this with sudo; if it stays, make data_dir writable and restart the gateway".into()
            }
            Self::I2cBusMissing { .. } => "switch I2C on with `sudo raspi-config nonint do_i2c 0`, and reboot".into(),
            Self::SerialPortMissing { .. } => "plug the node in; `sudo emberwatch scan` lists the ports".into(),
            Self::UnstableSerialPath { stable_path: Some(stable_path), .. } => format!("use {}", stable_path.display()),
            Self::UnstableSerialPath { stable_path: None, .. } => {
                "use the path that `sudo emberwatch scan` prints".into()
            }
            Self::FileInaccessible { user, path } => format!("sudo chown -R {user} '{}'", path.display()),
            Self::DeviceInaccessible { user, group: Some(group), .. } => {
                format!("sudo adduser {user} {group}, then restart the gateway")
            }
            Self::DeviceInaccessible { group: None, .. } => {
                "install the package's udev rules, then run sudo udevadm trigger".into()
            }
            Self::StrictGpiodDisabled => {
                "add the line dtparam=strict_gpiod to /boot/firmware/config.txt, and reboot".into()
            }
            Self::LowDiskSpace { .. } => {
                "sudo apt clean and sudo journalctl --vacuum-size=50M; or lower `most_mb` under [log]".into()
            }
            Self::WatchdogInactive => "set RuntimeWatchdogSec=15 in /etc/systemd/system.conf, and reboot".into(),
            Self::ClockUnsynchronized => {
                "sudo timedatectl set-ntp true, on a network with a time server; or fit a clock module".into()
            }
            Self::UnderVoltage => {
                "use a supply of the Pi's full rating and a short, thick cable, and power the nodes apart".into()
            }
        }
    }
}
