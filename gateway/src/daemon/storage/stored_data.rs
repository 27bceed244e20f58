//! Reads the state and the accounts at a start, and carries them over if `data_dir` has changed.

use std::env;
use std::path::{Path, PathBuf};

use emberwatch_auth::Accounts;
use emberwatch_core::{Fault, PersistentState};
use emberwatch_store::{FallbackFiles, RecoveredState, StateFile, StateOrigin, recover_state};
use jiff::Timestamp;

use super::relocation::{find_previous_data_dir, record_relocation};
use crate::daemon::accounts_file::AccountsFile;
use crate::daemon::data_dir::{DataDirLock, LockError};

const FALLBACK_EXTENSION: &str = "unsaved-state";

/// What the previous run left in `data_dir`.
pub struct StoredData {
    /// It includes a latched fault for everything that was lost.
    pub state: PersistentState,
    pub accounts: Accounts,
    pub files: OpenFiles,
}

/// What the storage workers need to continue writing.
pub struct OpenFiles {
    pub(super) lock: DataDirLock,
    pub(super) state_file: StateFile,
    pub(super) fallback_files: FallbackFiles,
    pub(super) are_accounts_stored: bool,
}

impl StoredData {
    /// Locks and reads `data_dir`. `last_good_data_dir` is that of the last good config, if there is one.
    ///
    /// Call it before the last good config is replaced, since that is the evidence of an earlier run.
    pub fn open(config_path: &Path, data_dir: &Path, last_good_data_dir: Option<PathBuf>) -> Result<Self, LockError> {
        let lock = DataDirLock::acquire(data_dir)?;
        let now = Timestamp::now();
        let fallback_files = get_fallback_files(config_path);
        let previous_data_dir = find_previous_data_dir(config_path, data_dir, last_good_data_dir);
        let RecoveredState { file: mut state_file, mut state, origin } =
            recover_state(data_dir, previous_data_dir.as_deref(), &fallback_files, now);
        let source_data_dir = previous_data_dir.filter(|previous_data_dir| previous_data_dir != data_dir);

        let recovered_accounts = recover_accounts(data_dir, source_data_dir.as_deref(), origin);
        let are_accounts_lost = recovered_accounts.is_err();
        let (accounts, are_accounts_stored) = recovered_accounts.unwrap_or_else(|fault| {
            state.add_latched_fault(fault);
            (Accounts::default(), false)
        });

        // In these cases the start destroys evidence, so the result is saved first. Any other start waits for no write.
        if origin == StateOrigin::FirstStart || source_data_dir.is_some() || are_accounts_lost {
            // After a failure, the worker retries the save and raises the fault.
            let is_saved = state_file.save(&state, now).is_ok();
            if let Some(source_data_dir) = source_data_dir.filter(|_| is_saved) {
                record_relocation(config_path, &source_data_dir, data_dir);
            }
        }
        Ok(Self { state, accounts, files: OpenFiles { lock, state_file, fallback_files, are_accounts_stored } })
    }
}

/// One file is beside the config. Under systemd another is in the runtime directory, which is in memory and therefore
/// writable although the only disk is not.
pub fn get_fallback_files(config_path: &Path) -> FallbackFiles {
    let path = config_path.with_added_extension(FALLBACK_EXTENSION);
    let runtime_directory = env::var_os("RUNTIME_DIRECTORY").and_then(|paths| env::split_paths(&paths).next());
    let runtime_path = runtime_directory.zip(path.file_name()).map(|(directory, file_name)| directory.join(file_name));
    FallbackFiles { paths: runtime_path.into_iter().chain([path]).collect() }
}

/// Returns the accounts, and whether the file in `data_dir` holds them.
fn recover_accounts(
    data_dir: &Path,
    source_data_dir: Option<&Path>,
    origin: StateOrigin,
) -> Result<(Accounts, bool), Fault> {
    let file = AccountsFile(data_dir);
    let stored_accounts = file.load();
    // After a return to a directory, its own accounts are outdated, and may include revoked tokens.
    let needs_copy = origin == StateOrigin::ReturnToDataDir || matches!(stored_accounts, Ok(None));
    let source_data_dir = source_data_dir.filter(|_| needs_copy);
    let copied_accounts = source_data_dir.and_then(|directory| AccountsFile(directory).load().ok().flatten());
    let accounts = match (copied_accounts, stored_accounts) {
        (Some(accounts), _) => accounts,
        (None, Ok(Some(accounts))) => return Ok((accounts, true)),
        (None, Ok(None)) if origin == StateOrigin::FirstStart => Accounts::default(),
        (None, Ok(None)) => {
            return Err(Fault::AccountsFileUnreadable { cause: format!("{} is missing", file.get_path().display()) });
        }
        (None, Err(error)) => return Err(Fault::AccountsFileUnreadable { cause: format!("{error:#}") }),
    };
    let is_stored = file.save(&accounts).is_ok();
    Ok((accounts, is_stored))
}
