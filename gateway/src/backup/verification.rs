//! Reads a new backup back, and checks that its data is complete and valid.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, bail};
use emberwatch_core::{Diagnostic, Fault};
use emberwatch_store::{LogVerifier, StateFile, parse_exported_state};
use nix::fcntl::{PosixFadviseAdvice, posix_fadvise};
use serde::de::IgnoredAny;

use super::format::{EntryName, LOG_DIRECTORY};
use super::reader::visit_entries;
use crate::daemon::{OUTBOX_FILE_NAME, accounts_file};

/// Every gateway that has run has these in `data_dir`.
const REQUIRED_NAMES: [&str; 3] = [StateFile::FILE_NAME, accounts_file::FILE_NAME, LOG_DIRECTORY];
/// The codes of the latched faults after which an older backup may hold data that a new one lacks.
const DATA_LOSS_CODES: [&str; 6] = [
    "state_file_unreadable",
    "state_copy_failed",
    "accounts_file_unreadable",
    "stored_file_lost",
    "log_damaged",
    "log_lost",
];

/// Verifies the synced backup at `backup_path`, whose data came from `data_dir`.
///
/// Returns a fault that is latched in its state and reports lost data, if there is one.
pub fn verify_backup(backup_path: &Path, data_dir: &Path) -> Result<Option<Fault>> {
    // Without this, the page cache would be verified and not the disk. It is only advice, so a failure is ignored.
    posix_fadvise(File::open(backup_path)?, 0, 0, PosixFadviseAdvice::POSIX_FADV_DONTNEED).ok();
    let mut verifier = DataVerifier::default();
    let mut missing_names = REQUIRED_NAMES.to_vec();
    visit_entries(backup_path, |name, contents| {
        let EntryName::DataFile { relative_path } = name else { return Ok(()) };
        missing_names.retain(|name| !relative_path.starts_with(name));
        let mut bytes = Vec::new();
        contents.read_to_end(&mut bytes)?;
        verifier
            .verify_file(&relative_path, &bytes)
            .with_context(|| format!("{} is damaged", data_dir.join(&relative_path).display()))
    })?;
    if let Some(name) = missing_names.first() {
        bail!("{} is missing", data_dir.join(name).display());
    }
    verifier.log_verifier.finish().context("the copy of the log is invalid")?;
    Ok(verifier.data_loss_fault)
}

#[derive(Default)]
struct DataVerifier {
    log_verifier: LogVerifier,
    data_loss_fault: Option<Fault>,
}

impl DataVerifier {
    fn verify_file(&mut self, relative_path: &Path, bytes: &[u8]) -> Result<()> {
        match relative_path.to_str() {
            Some(StateFile::FILE_NAME) => {
                let faults = parse_exported_state(bytes)?.latched_faults;
                self.data_loss_fault = faults.into_iter().find(|fault| DATA_LOSS_CODES.contains(&fault.code()));
            }
            Some(accounts_file::FILE_NAME) => {
                accounts_file::parse_accounts(bytes)?;
            }
            Some(OUTBOX_FILE_NAME) => {
                serde_json::from_slice::<IgnoredAny>(bytes)?;
            }
            _ => self.log_verifier.add_file(relative_path, bytes),
        }
        Ok(())
    }
}
