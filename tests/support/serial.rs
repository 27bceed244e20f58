//! A serial sensor node, simulated with a pseudo-terminal.

use std::fs;
use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::pty::{PtyMaster, grantpt, posix_openpt, ptsname_r, unlockpt};

use super::directory::TestDirectory;
use super::polling::wait_until;

/// Dropping it closes the pty, but leaves the symlink.
pub struct SerialNode {
    pub pty: PtyMaster,
    symlink_path: PathBuf,
}

impl SerialNode {
    /// Opens a pty, and makes `port_name` in `directory` a symlink to its slave device.
    pub fn connect(directory: &TestDirectory, port_name: &str) -> Self {
        let pty = posix_openpt(OFlag::O_RDWR | OFlag::O_NOCTTY | OFlag::O_CLOEXEC).unwrap();
        grantpt(&pty).unwrap();
        unlockpt(&pty).unwrap();
        let symlink_path = directory.join(port_name);
        fs::remove_file(&symlink_path).ok();
        symlink(ptsname_r(&pty).unwrap(), &symlink_path).unwrap();
        Self { pty, symlink_path }
    }

    /// Removes the symlink before closing the pty, because another test's pty may reuse the device number.
    pub fn disconnect(self) {
        fs::remove_file(&self.symlink_path).unwrap();
    }

    pub fn set_nonblocking(&self) {
        fcntl(&self.pty, FcntlArg::F_SETFL(OFlag::O_NONBLOCK)).unwrap();
    }

    pub fn send_line(&mut self, line: impl AsRef<[u8]>) {
        self.pty.write_all(&[line.as_ref(), b"\r\n"].concat()).unwrap();
    }

    /// Sends `line` before each poll of `condition`, and returns once `condition` is true.
    #[track_caller]
    pub fn send_until(&mut self, line: &str, mut condition: impl FnMut() -> bool) {
        wait_until(&format!("sending {line:?} has the expected effect"), || {
            self.send_line(line);
            condition()
        });
    }
}
