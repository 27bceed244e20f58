//! `emberwatch restore`: restores a backup.

use std::path::{PathBuf, absolute};

use anyhow::Result;

use super::options::ConfigOption;
use super::stderr::print_stderr;
use crate::backup;

#[derive(clap::Args)]
pub struct RestoreArgs {
    /// A file that `emberwatch backup` created
    #[arg(value_name = "BACKUP")]
    backup_path: PathBuf,
    #[command(flatten)]
    config: ConfigOption,
}

pub fn restore_backup(args: &RestoreArgs) -> Result<()> {
    let replaced_directory = backup::restore_backup(&args.backup_path, &absolute(&args.config.path)?)?;
    if let Some(directory) = replaced_directory {
        print_stderr(format_args!("What it replaced is in {}.", directory.display()));
    }
    print_stderr(
        "It is restored. Nothing is being watched until you start the gateway: sudo systemctl start emberwatch",
    );
    Ok(())
}
