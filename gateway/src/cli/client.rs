//! Requests that change a running gateway, sent over its control socket.

use std::io::{Write, stdout};
use std::path::Path;

use anyhow::Result;
use emberwatch_auth::AccountChange;
use emberwatch_core::Command;

use super::stderr::print_stderr;
use crate::daemon::control::{self, AccountsReply, Reply, Request};

/// The reply itself is left out of the message, because it can hold a token's secret.
#[derive(Debug, thiserror::Error)]
#[error("unexpected reply on the control socket, expected Reply::{expected}; check that CLI and daemon versions match")]
struct UnexpectedReplyError {
    expected: &'static str,
}

/// Sends `command` to the gateway that uses `data_dir`, and prints the resulting events.
pub fn send_command(data_dir: &Path, command: Command) -> Result<()> {
    let request = Request::Command { command, sudo_user: get_sudo_user() };
    print_events(control::send_request(data_dir, &request)?)
}

/// Makes the gateway that uses `data_dir` reload its config, and prints the resulting events.
pub fn request_reload(data_dir: &Path) -> Result<()> {
    let request = Request::Reload { sudo_user: get_sudo_user() };
    print_events(control::send_request(data_dir, &request)?)
}

/// Returns the accounts of the gateway that uses `data_dir`, after it has applied `change`, if any.
pub fn send_account_change(data_dir: &Path, change: Option<AccountChange>) -> Result<AccountsReply> {
    let request = Request::Accounts { change, sudo_user: get_sudo_user() };
    match control::send_request(data_dir, &request)? {
        Reply::Accounts(reply) => Ok(reply),
        _ => Err(UnexpectedReplyError { expected: "Accounts" }.into()),
    }
}

fn print_events(reply: Reply) -> Result<()> {
    let Reply::Done { events, is_stored } = reply else {
        return Err(UnexpectedReplyError { expected: "Done" }.into());
    };
    for event in &events {
        writeln!(stdout(), "{}", event.format_with_context())?;
    }
    if !is_stored {
        print_stderr("note: this is not on disk yet, so a power cut could undo it; `emberwatch status` says why");
    }
    Ok(())
}

fn get_sudo_user() -> Option<String> {
    std::env::var("SUDO_USER").ok()
}
