//! `emberwatch backup`: names and saves a backup, and deletes old ones.

use std::fs;
use std::io::{self, Write, stdout};
use std::num::NonZero;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf, absolute};

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;

use super::options::ConfigOption;
use super::stderr::print_stderr;
use crate::backup;
use crate::daemon::loading::LastGoodCopies;

const BACKUP_SUFFIX: &str = ".tar.gz";

#[derive(clap::Args)]
pub struct BackupArgs {
    /// A directory for the backup, preferably on another disk; or a file name that ends in .tar.gz
    #[arg(value_name = "PLACE")]
    destination: PathBuf,
    /// Once it is verified, delete all but this many of this machine's backups in that directory
    #[arg(long = "keep", value_name = "COUNT")]
    keep_count: Option<NonZero<usize>>,
    #[command(flatten)]
    config: ConfigOption,
}

pub fn create_backup(args: &BackupArgs) -> Result<()> {
    let config_path = absolute(&args.config.path)?;
    let data_dir = absolute(args.config.resolve_data_dir()?)?;
    let (config, _) = LastGoodCopies(&config_path).load_config()?;
    let name_prefix = format!("emberwatch-{}-", nix::unistd::gethostname()?.display());
    let backup_path = resolve_backup_path(&args.destination, &name_prefix)?;
    ensure!(!backup_path.exists(), "{} is there already; a backup never overwrites a file", backup_path.display());

    let backup = backup::save_backup(&backup_path, &config, &config_path, &data_dir)
        .with_context(|| format!("the backup {} was not created", backup_path.display()))?;
    for path in backup.omitted_paths {
        print_stderr(format_args!(
            "note: {} is outside the config's directory, so keep a copy of it yourself",
            path.display()
        ));
    }
    writeln!(stdout(), "{}", backup_path.display())?;
    if is_on_same_device(&backup_path, &data_dir) {
        print_stderr("note: it is on the same disk as the gateway's data, and would be lost with it");
    }
    if let Some(keep_count) = args.keep_count {
        if let Some(fault) = backup.data_loss_fault {
            bail!("no older backup was deleted, because one may hold data that the gateway has lost: {fault}");
        }
        delete_old_backups(&backup_path, &name_prefix, keep_count)?;
    }
    Ok(())
}

/// Returns `destination` as an absolute path. If it names a directory, a timestamped file name is appended.
fn resolve_backup_path(destination: &Path, name_prefix: &str) -> io::Result<PathBuf> {
    if destination.to_string_lossy().ends_with(BACKUP_SUFFIX) {
        return absolute(destination);
    }
    let now = Timestamp::now();
    absolute(destination.join(format!("{name_prefix}{}{BACKUP_SUFFIX}", now.strftime("%Y-%m-%dT%H%M%SZ"))))
}

fn is_on_same_device(path: &Path, other_path: &Path) -> bool {
    match (path.metadata(), other_path.metadata()) {
        (Ok(metadata), Ok(other_metadata)) => metadata.dev() == other_metadata.dev(),
        _ => false,
    }
}

/// Deletes the oldest timestamped backups beside `new_backup_path`, until `keep_count` remain.
///
/// The new backup always remains, even if a wrong clock gave it the oldest timestamp.
fn delete_old_backups(new_backup_path: &Path, name_prefix: &str, keep_count: NonZero<usize>) -> io::Result<()> {
    let Some(directory) = new_backup_path.parent() else {
        return Ok(());
    };
    let mut old_paths: Vec<PathBuf> = fs::read_dir(directory)?
        .flatten()
        .filter(|entry| is_timestamped_backup(&entry.file_name().to_string_lossy(), name_prefix))
        .map(|entry| entry.path())
        .filter(|path| path != new_backup_path)
        .collect();
    old_paths.sort();
    for path in old_paths.iter().rev().skip(keep_count.get() - 1) {
        fs::remove_file(path)?;
    }
    Ok(())
}

fn is_timestamped_backup(file_name: &str, name_prefix: &str) -> bool {
    file_name
        .strip_prefix(name_prefix)
        .and_then(|remainder| remainder.strip_suffix(BACKUP_SUFFIX))
        .is_some_and(|timestamp| timestamp.parse::<Timestamp>().is_ok())
}
