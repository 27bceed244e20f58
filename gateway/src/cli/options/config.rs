//! `--config`, through which a command finds the gateway's data directory.

use std::path::PathBuf;

use anyhow::Result;

use crate::cli::stderr::print_stderr;
use crate::daemon::control;
use crate::daemon::loading::LastGoodCopies;

#[derive(clap::Args)]
pub struct ConfigOption {
    /// The config file
    #[arg(
        id = "config",
        long,
        short,
        global = true,
        value_name = "FILE",
        default_value = "/etc/emberwatch/emberwatch.toml"
    )]
    pub path: PathBuf,
}

impl ConfigOption {
    /// Returns the directory of the gateway's socket and log. If the config is invalid, its last good copy is used.
    pub fn resolve_data_dir(&self) -> Result<PathBuf> {
        let last_good = LastGoodCopies(&self.path);
        let (config, fault) = last_good.load_config()?;
        if let Some(fault) = fault {
            print_stderr(format_args!("note: {fault}"));
        }
        // After `data_dir` is edited, a running gateway uses the previous directory until it restarts.
        if let Some(previous_data_dir) = last_good.get_previous_data_dir(&config)
            && control::get_status(&previous_data_dir).is_ok()
        {
            return Ok(previous_data_dir);
        }
        Ok(config.data_dir.into_inner())
    }
}
