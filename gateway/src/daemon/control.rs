//! The protocol and the client of the control socket: one JSON request and one JSON reply, each on one line. Access is
//! controlled by the socket's file permissions.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use emberwatch_auth::{AccountChange, AccountList, Accounts};
use emberwatch_core::{Command, Event, Status};
use serde::{Deserialize, Serialize};

/// How long the daemon waits for a client's request, and for the engine's reply.
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);
/// How long a client waits for the reply, which allows for a reload that loads models.
const REPLY_TIMEOUT: Duration = Duration::from_secs(30);
const SOCKET_FILE_NAME: &str = "control.sock";

/// Each `sudo_user` is the client's unverified claim, and is logged beside the user that the kernel reports.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    Status,
    Command { command: Command, sudo_user: Option<String> },
    Reload { sudo_user: Option<String> },
    Accounts { change: Option<AccountChange>, sudo_user: Option<String> },
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    Status(Status),
    /// `is_stored` is true if `events` and the persistent state reached the disk before the reply.
    Done {
        events: Vec<Event>,
        is_stored: bool,
    },
    Accounts(AccountsReply),
    /// The message of the daemon's error.
    #[serde(rename = "refused")]
    Rejected(String),
}

#[derive(Serialize, Deserialize)]
pub struct AccountsReply {
    #[serde(rename = "roster")]
    pub account_list: AccountList,
    #[serde(rename = "first_code")]
    pub setup_code: Option<String>,
    /// The secret of the token that the request created.
    pub secret: Option<String>,
}

impl AccountsReply {
    pub fn from_accounts(accounts: &Accounts, secret: Option<String>) -> Self {
        Self { account_list: accounts.list_accounts(), setup_code: accounts.setup_code().map(String::from), secret }
    }
}

/// Calls `action` with a short path to the socket in `data_dir`, since a socket's path is limited to 108 bytes.
pub fn with_socket_path<T>(data_dir: &Path, action: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    let directory = File::open(data_dir)?;
    action(Path::new(&format!("/proc/self/fd/{}/{SOCKET_FILE_NAME}", directory.as_raw_fd())))
}

pub fn write_message(mut stream: impl Write, message: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut stream, message)?;
    stream.write_all(b"\n")
}

/// Sends `request` to the gateway that uses `data_dir`. [`Reply::Rejected`] is returned as an error.
pub fn send_request(data_dir: &Path, request: &Request) -> Result<Reply> {
    let stream = connect_socket(data_dir)?;
    let socket_path = data_dir.join(SOCKET_FILE_NAME);
    let socket_path = socket_path.display();
    stream.set_read_timeout(Some(REPLY_TIMEOUT))?;
    // The `io::Error` is not kept as the source, since `main` treats a broken pipe as success.
    write_message(&stream, request).map_err(|error| anyhow!("cannot send the request to {socket_path}: {error}"))?;
    let mut line = String::new();
    BufReader::new(stream)
        .read_line(&mut line)
        .with_context(|| format!("no reply from the gateway on {socket_path}"))?;
    match serde_json::from_str(&line).with_context(|| format!("truncated or invalid reply on {socket_path}"))? {
        Reply::Rejected(message) => bail!(message),
        reply => Ok(reply),
    }
}

pub fn get_status(data_dir: &Path) -> Result<Status> {
    let reply_name = match send_request(data_dir, &Request::Status)? {
        Reply::Status(status) => return Ok(status),
        Reply::Done { .. } => "Done",
        Reply::Accounts(_) => "Accounts",
        Reply::Rejected(_) => "Rejected",
    };
    bail!(
        "unexpected reply {reply_name} to Request::Status on {}; check that CLI and daemon versions match",
        data_dir.join(SOCKET_FILE_NAME).display()
    )
}

fn connect_socket(data_dir: &Path) -> Result<UnixStream> {
    let directory = data_dir.display();
    with_socket_path(data_dir, |path| UnixStream::connect(path)).map_err(|error| match error.kind() {
        ErrorKind::NotFound | ErrorKind::ConnectionRefused => {
            anyhow!("the gateway is not running, so nothing is being watched ({directory})")
        }
        ErrorKind::PermissionDenied => {
            anyhow!("permission denied for the control socket in {directory}; use sudo, or join the gateway's group")
        }
        _ => anyhow!("cannot connect to the control socket in {directory}: {error}"),
    })
}
