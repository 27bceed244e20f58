//! The server side of the control socket.

use std::fs::{self, Permissions};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use emberwatch_core::Component;
use emberwatch_web::BackendError;
use nix::sys::socket::{getsockopt, sockopt};
use nix::unistd::User;

use crate::daemon::control::{AccountsReply, REQUEST_TIMEOUT, Reply, Request, with_socket_path, write_message};
use crate::daemon::data_dir::create_data_dir;
use crate::daemon::handle::EngineHandle;
use crate::daemon::message::EngineMessage;
use crate::daemon::panic_injection::panic_if_injected;
use crate::daemon::threading::{JobHandler, catch_panic, restart_on_panic};

/// Enough for a command that names a few hundred zones.
const MAX_REQUEST_BYTES: u64 = 1 << 18;
const MAX_USER_NAME_BYTES: usize = 32;
const ACCEPT_RETRY_INTERVAL: Duration = Duration::from_millis(500);

/// Each job creates the socket and starts serving it, unless it exists and is being served.
pub struct ControlSocketLauncher {
    handle: EngineHandle,
    is_listening: bool,
}

impl ControlSocketLauncher {
    pub fn new(handle: EngineHandle) -> Self {
        Self { handle, is_listening: false }
    }

    fn start_server(&self) -> io::Result<()> {
        create_data_dir(&self.handle.data_dir)?;
        let listener = with_socket_path(&self.handle.data_dir, bind_socket)?;
        let handle = self.handle.clone();
        let serve = move || restart_on_panic(&Component::ControlSocket, || accept_connections(&listener, &handle));
        thread::Builder::new().name("control_server".into()).spawn(serve)?;
        Ok(())
    }
}

impl JobHandler for ControlSocketLauncher {
    type Job = ();

    fn handle_jobs(&mut self, _jobs: &[()]) -> Result<()> {
        let data_dir = &self.handle.data_dir;
        if !self.is_listening || with_socket_path(data_dir, Path::metadata).is_err() {
            self.is_listening = false;
            self.start_server().with_context(|| format!("it cannot be made in {}", data_dir.display()))?;
            self.is_listening = true;
        }
        Ok(())
    }
}

/// This process holds the lock on `data_dir`, so an existing socket at `path` is stale and is replaced.
fn bind_socket(path: &Path) -> io::Result<UnixListener> {
    fs::remove_file(path).ok();
    let listener = UnixListener::bind(path)?;
    fs::set_permissions(path, Permissions::from_mode(0o660))?;
    Ok(listener)
}

/// Each connection gets its own thread, so that a slow reload cannot delay a reset.
fn accept_connections(listener: &UnixListener, handle: &EngineHandle) {
    for stream in listener.incoming() {
        let handle = handle.clone();
        let spawn_thread = |stream| {
            thread::Builder::new().name("control_request".into()).spawn(move || serve_connection(&stream, &handle))
        };
        if stream.and_then(spawn_thread).is_err() {
            thread::sleep(ACCEPT_RETRY_INTERVAL);
        }
    }
}

fn serve_connection(stream: &UnixStream, handle: &EngineHandle) -> io::Result<()> {
    let reply = match catch_panic(&Component::ControlSocket, || handle_request(stream, handle)) {
        Ok(Ok(reply)) => reply,
        Ok(Err(error)) => Reply::Rejected(format_rejection(&error)),
        Err(_) => Reply::Rejected("the request's handler panicked; run `emberwatch status` for the fault".into()),
    };
    let mut writer = BufWriter::new(stream);
    write_message(&mut writer, &reply)?;
    writer.flush()
}

/// Adds the way past a guard to the message of `error`.
fn format_rejection(error: &anyhow::Error) -> String {
    match error.downcast_ref() {
        Some(BackendError::CommandRejected(error)) if error.is_overridable() => {
            format!(
                "{error}. If someone has checked the room, repeat the command with --force. Without --zone, that applies to every zone"
            )
        }
        _ => format!("{error:#}"),
    }
}

fn handle_request(stream: &UnixStream, handle: &EngineHandle) -> Result<Reply> {
    stream.set_read_timeout(Some(REQUEST_TIMEOUT))?;
    let mut line = String::new();
    BufReader::new(stream.take(MAX_REQUEST_BYTES)).read_line(&mut line)?;
    panic_if_injected("control-request");
    let events = match serde_json::from_str(&line).context("invalid request on the control socket")? {
        Request::Status => return Ok(Reply::Status(handle.send_request(|reply| EngineMessage::GetStatus { reply })?)),
        Request::Accounts { change, sudo_user } => {
            let mut secret = None;
            if let Some(change) = change {
                secret = handle.lock_accounts().apply_change(change.clone())?;
                handle.commit_account_change(&change, &identify_actor(stream, sudo_user)?)?;
            }
            return Ok(Reply::Accounts(AccountsReply::from_accounts(&handle.lock_accounts(), secret)));
        }
        Request::Command { command, sudo_user } => handle.send_command(command, &identify_actor(stream, sudo_user)?)?,
        Request::Reload { sudo_user } => handle.reload_config(&identify_actor(stream, sudo_user)?)?,
    };
    Ok(Reply::Done { events, is_stored: handle.flush_storage() })
}

/// Returns the peer's user name from the kernel's credentials, followed by `sudo_user` if that is a plausible name.
fn identify_actor(stream: &UnixStream, sudo_user: Option<String>) -> Result<String> {
    let uid = getsockopt(stream, sockopt::PeerCredentials)?.uid();
    let user_name = User::from_uid(uid.into()).ok().flatten().map_or(format!("uid {uid}"), |user| user.name);
    let is_plausible = |name: &str| name.len() <= MAX_USER_NAME_BYTES && !name.contains(char::is_control);
    Ok(match sudo_user {
        Some(sudo_user) if sudo_user != user_name && is_plausible(&sudo_user) => format!("{user_name} for {sudo_user}"),
        _ => user_name,
    })
}
