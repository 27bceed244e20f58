//! `emberwatch account`: manages accounts and API tokens locally, whether or not the gateway is running.

use std::io::{self, IsTerminal, Write, stdin, stdout};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use emberwatch_auth::{AccountChange, AccountList, PasswordHash, Role, User};
use emberwatch_store::StateFile;

use super::client;
use super::options::ConfigOption;
use super::stderr::print_stderr;
use crate::daemon::DataDirLock;
use crate::daemon::accounts_file::AccountsFile;
use crate::daemon::control::{self, AccountsReply};
use crate::daemon::loading::LastGoodCopies;
use crate::daemon::web::{SelfSignedCertificate, get_tls_config};

#[derive(clap::Args)]
pub struct AccountArgs {
    #[command(subcommand)]
    command: AccountCommand,
    #[command(flatten)]
    config: ConfigOption,
}

#[derive(clap::Subcommand)]
enum AccountCommand {
    /// Print the one-time code for creating the first account in the web UI, and the certificate's fingerprint on stderr
    Code,
    /// List accounts and tokens
    List,
    /// Add an account; the password is prompted for, or read from stdin
    Add(UserArgs),
    /// Set an account's password, and end its sessions
    Password { name: String },
    /// Change an account's role
    Role(UserArgs),
    /// Remove an account
    Remove { name: String },
    /// Create an API token, and print it; it cannot be shown again
    AddToken(UserArgs),
    /// Revoke an API token
    RemoveToken { name: String },
}

#[derive(clap::Args)]
struct UserArgs {
    name: String,
    /// viewer, operator or admin
    role: Role,
}

impl UserArgs {
    fn to_user(&self) -> User {
        User { name: self.name.clone(), role: self.role }
    }
}

pub fn run_account_command(args: &AccountArgs) -> Result<()> {
    let change = build_account_change(&args.command)?;
    let data_dir = args.config.resolve_data_dir()?;
    let reply = apply_account_change(&data_dir, change.clone())?;
    if let Some(change) = change {
        print_stderr(change);
    }
    let mut writer = stdout().lock();
    match args.command {
        AccountCommand::Code => {
            match find_fingerprint(&args.config.path, &data_dir) {
                Ok(Some(fingerprint)) => {
                    print_stderr(format_args!("The certificate's SHA-256 fingerprint is {fingerprint}"));
                }
                Ok(None) => {}
                Err(error) => print_stderr(format_args!("note: {error}")),
            }
            let setup_code = reply
                .setup_code
                .context("an account already exists; `emberwatch account password NAME` resets its password")?;
            writeln!(writer, "{}", format_setup_code(&setup_code))?;
        }
        AccountCommand::List => write_account_list(&mut writer, &reply.account_list)?,
        _ => {
            if let Some(secret) = reply.secret {
                writeln!(writer, "{secret}")?;
            }
        }
    }
    Ok(())
}

/// Returns `None` for a read-only `command`. Reads a new password if `command` needs one.
fn build_account_change(command: &AccountCommand) -> Result<Option<AccountChange>> {
    let change = match command {
        AccountCommand::Code | AccountCommand::List => return Ok(None),
        AccountCommand::Add(user) => AccountChange::Add { user: user.to_user(), password: read_new_password()? },
        AccountCommand::Password { name } => {
            AccountChange::SetPassword { name: name.clone(), password: read_new_password()? }
        }
        AccountCommand::Role(user) => AccountChange::SetRole(user.to_user()),
        AccountCommand::Remove { name } => AccountChange::Remove { name: name.clone() },
        AccountCommand::AddToken(user) => AccountChange::AddToken(user.to_user()),
        AccountCommand::RemoveToken { name } => AccountChange::RemoveToken { name: name.clone() },
    };
    Ok(Some(change))
}

/// Applies `change` through the running gateway, or else directly to the accounts file in `data_dir`.
fn apply_account_change(data_dir: &Path, change: Option<AccountChange>) -> Result<AccountsReply> {
    // A running gateway would overwrite the file with the accounts in its memory.
    if control::get_status(data_dir).is_ok() {
        return client::send_account_change(data_dir, change);
    }
    let _lock = DataDirLock::acquire(data_dir)?;
    let accounts_file = AccountsFile(data_dir);
    let stored_accounts = accounts_file
        .load()
        .context("use sudo; or if the accounts file is damaged, start the gateway to quarantine it")?;
    // A new file would hide the loss from the next start.
    ensure!(
        stored_accounts.is_some() || !data_dir.join(StateFile::FILE_NAME).exists(),
        "{} is missing; restore a backup, or start the gateway to create an empty one",
        accounts_file.get_path().display()
    );
    let mut accounts = stored_accounts.unwrap_or_default();
    let secret = match change {
        Some(change) => accounts.apply_change(change)?,
        None => None,
    };
    accounts_file.save(&accounts)?;
    Ok(AccountsReply::from_accounts(&accounts, secret))
}

/// Returns the fingerprint of the web server's certificate, or `None` for plain HTTP. Unless the gateway is running, a
/// missing self-signed certificate is generated.
fn find_fingerprint(config_path: &Path, data_dir: &Path) -> Result<Option<String>> {
    let (config, _) = LastGoodCopies(config_path).load_config()?;
    if let Some(tls_files) = get_tls_config(&config.web) {
        return Ok(Some(tls_files.load_certificate()?.compute_fingerprint()));
    }
    if !config.web.uses_self_signed_certificate() {
        return Ok(None);
    }
    let self_signed = match DataDirLock::acquire(data_dir) {
        Ok(_lock) => {
            let mut self_signed = SelfSignedCertificate::load_or_generate(data_dir, &config.web)?;
            self_signed.save()?;
            self_signed
        }
        Err(_) => SelfSignedCertificate::load(data_dir).with_context(|| {
            format!(
                "the certificate cannot be read from {}; `journalctl -u emberwatch` shows its fingerprint",
                data_dir.display()
            )
        })?,
    };
    Ok(Some(self_signed.certificate.compute_fingerprint()))
}

/// Prompts twice on a terminal, and otherwise reads one line from stdin.
fn read_new_password() -> Result<PasswordHash> {
    let password = if stdin().is_terminal() {
        let password = rpassword::prompt_password("New password: ")?;
        let confirmation = rpassword::prompt_password("Once more: ")?;
        ensure!(password == confirmation, "the passwords do not match");
        password
    } else {
        stdin().lines().next().transpose()?.unwrap_or_default()
    };
    Ok(PasswordHash::from_password(&password)?)
}

/// Inserts a hyphen in the middle of `setup_code`.
fn format_setup_code(setup_code: &str) -> String {
    let (first_half, second_half) = setup_code.split_at_checked(setup_code.len() / 2).unwrap_or((setup_code, ""));
    format!("{first_half}-{second_half}")
}

fn write_account_list(writer: &mut impl Write, account_list: &AccountList) -> io::Result<()> {
    for (kind, users) in [("account", &account_list.accounts), ("token", &account_list.tokens)] {
        for user in users {
            writeln!(writer, "{kind:8} {:9} {}", user.role.as_str(), user.name)?;
        }
    }
    Ok(())
}
