//! The file in `data_dir` that stores the accounts.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use emberwatch_auth::Accounts;
use emberwatch_store::{allocate_quarantine_path, write_private_file};
use serde::{Deserialize, Serialize};

const FORMAT_VERSION: u32 = 1;
pub const FILE_NAME: &str = "accounts.json";

#[derive(Serialize, Deserialize)]
struct StoredAccounts {
    format: u32,
    #[serde(flatten)]
    accounts: Accounts,
}

/// The accounts file of the given `data_dir`.
pub struct AccountsFile<'a>(pub &'a Path);

impl AccountsFile<'_> {
    /// Returns `None` if the file does not exist.
    pub fn load(&self) -> Result<Option<Accounts>> {
        self.read_accounts().with_context(|| format!("{} cannot be read", self.get_path().display()))
    }

    /// Replaces the file. An existing file that cannot be read is quarantined first.
    pub fn save(&self, accounts: &Accounts) -> Result<()> {
        self.write_accounts(accounts).with_context(|| format!("{} cannot be written", self.get_path().display()))
    }

    pub fn get_path(&self) -> PathBuf {
        self.0.join(FILE_NAME)
    }

    fn read_accounts(&self) -> Result<Option<Accounts>> {
        let bytes = match fs::read(self.get_path()) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(None),
            result => result?,
        };
        parse_accounts(&bytes).map(Some)
    }

    fn write_accounts(&self, accounts: &Accounts) -> Result<()> {
        if self.read_accounts().is_err() {
            fs::rename(self.get_path(), allocate_quarantine_path(self.0, FILE_NAME)?)?;
        }
        let stored = StoredAccounts { format: FORMAT_VERSION, accounts: accounts.clone() };
        Ok(write_private_file(&self.get_path(), &serde_json::to_vec(&stored)?)?)
    }
}

/// Parses the contents of an accounts file.
pub fn parse_accounts(bytes: &[u8]) -> Result<Accounts> {
    let StoredAccounts { format, accounts } = serde_json::from_slice(bytes)?;
    ensure!(format == FORMAT_VERSION, "it has format {format}, which this release does not read");
    Ok(accounts)
}
