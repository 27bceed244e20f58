//! The gateway under test, as a child process.

use std::fs::{self, File};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::Duration;

use anyhow::Result;
use emberwatch_core::Status;
use nix::sys::stat::Mode;
use nix::time::ClockId;
use nix::unistd::{Pid, mkfifo};

use super::error::BenchmarkError;
use crate::daemon::control;

const CONFIG_FILE_NAME: &str = "gateway.toml";
const STDERR_FILE_NAME: &str = "stderr";
const DATA_DIR_NAME: &str = "data";
const WEB_CONFIG: &str = "[web]\nlisten = '127.0.0.1:0'\npublic_view = true\n";

/// A running `emberwatch run`, which is killed on drop.
pub struct GatewayProcess {
    child: Child,
    directory: PathBuf,
}

impl GatewayProcess {
    /// Starts a gateway in `directory`. `zone_config` holds the `[[node]]` and `[[output]]` tables of its config.
    pub fn spawn(directory: &Path, zone_config: &str, stall_log: bool) -> Result<Self> {
        let config = format!("data_dir = '{DATA_DIR_NAME}'\n{WEB_CONFIG}{zone_config}");
        fs::write(directory.join(CONFIG_FILE_NAME), config)?;
        if stall_log {
            create_blocking_journal(&directory.join(DATA_DIR_NAME))?;
        }
        let child = Command::new(std::env::current_exe()?)
            .args(["run", "--config", CONFIG_FILE_NAME])
            .current_dir(directory)
            .env_remove("NOTIFY_SOCKET")
            .stderr(File::create(directory.join(STDERR_FILE_NAME))?)
            .spawn()?;
        Ok(Self { child, directory: directory.to_owned() })
    }

    pub fn get_status(&self) -> Result<Status> {
        let status = control::get_status(&self.directory.join(DATA_DIR_NAME))?;
        Ok(status)
    }

    /// Returns all that the gateway has written to stderr so far.
    pub fn read_stderr(&self) -> String {
        fs::read_to_string(self.directory.join(STDERR_FILE_NAME)).unwrap_or_default()
    }

    /// Returns the address of the web server, whose port the OS chose, from the URL on the gateway's stderr.
    pub fn find_web_address(&self) -> Result<SocketAddr, BenchmarkError> {
        let stderr = self.read_stderr();
        parse_first_url_address(&stderr).ok_or(BenchmarkError::WebAddressMissing { stderr })
    }

    /// Returns the CPU time of all of the gateway's threads.
    pub fn read_cpu_time(&self) -> Result<Duration> {
        let clock = ClockId::pid_cpu_clock_id(Pid::from_raw(self.child.id().try_into()?))?;
        Ok(clock.now()?.into())
    }

    pub fn read_resident_mib(&self) -> Result<f64> {
        let pid = self.child.id();
        let process_status = fs::read_to_string(format!("/proc/{pid}/status"))?;
        let resident_kib: f64 = process_status
            .lines()
            .find_map(|line| line.strip_prefix("VmRSS:")?.split_whitespace().next())
            .ok_or(BenchmarkError::GatewayExited { pid })?
            .parse()?;
        Ok(resident_kib / 1024.0)
    }
}

impl Drop for GatewayProcess {
    fn drop(&mut self) {
        if self.child.kill().is_ok() {
            self.child.wait().ok();
        }
    }
}

/// Creates the journal in `data_dir` as a FIFO. Opening it blocks indefinitely, because nothing opens its other end.
fn create_blocking_journal(data_dir: &Path) -> Result<()> {
    let journal_path = emberwatch_store::get_journal_path(data_dir);
    if let Some(parent) = journal_path.parent() {
        fs::create_dir_all(parent)?;
    }
    Ok(mkfifo(&journal_path, Mode::S_IRWXU)?)
}

fn parse_first_url_address(text: &str) -> Option<SocketAddr> {
    let (_, after_scheme) = text.split_once("http://")?;
    let (address, _) = after_scheme.split_once('/')?;
    address.parse().ok()
}
