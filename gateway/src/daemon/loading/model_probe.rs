//! Loads a large model in a child process with limited memory first, since a failed allocation aborts a process.

use std::io::{self, Read, Write};
use std::process::{Command, Stdio};

use emberwatch_model::Model;
use nix::sys::resource::{Resource, setrlimit};

/// The hidden subcommand that runs [`run_probe`].
pub const PROBE_SUBCOMMAND: &str = "probe-model";
const MAX_LOAD_MEMORY_MIB: u32 = 128;
/// Decoding expands a file by a factor of a few hundred at worst, so one of this size stays within the limit.
const MAX_UNPROBED_BYTES: usize = 128 << 10;

#[derive(Debug, thiserror::Error)]
pub enum ProbeError {
    #[error("it cannot be loaded within the limit of {MAX_LOAD_MEMORY_MIB} MiB of memory; use fewer or smaller trees")]
    MemoryLimitExceeded,
    #[error("the process that checks its memory use cannot be run: {0}")]
    NotStarted(io::Error),
}

/// Succeeds if loading `bytes` ends within the memory limit, whether with a model or with an error.
pub fn probe_model(bytes: &[u8]) -> Result<(), ProbeError> {
    if bytes.len() <= MAX_UNPROBED_BYTES {
        return Ok(());
    }
    // This path still works after an upgrade has replaced the binary.
    let mut child = Command::new("/proc/self/exe")
        .arg(PROBE_SUBCOMMAND)
        .stdin(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .map_err(ProbeError::NotStarted)?;
    if let Some(mut stdin) = child.stdin.take() {
        // The write fails only if the child has died, which its exit status shows.
        stdin.write_all(bytes).ok();
    }
    if child.wait().map_err(ProbeError::NotStarted)?.success() { Ok(()) } else { Err(ProbeError::MemoryLimitExceeded) }
}

/// The child's side: limits its own memory, and loads the model on stdin.
pub fn run_probe() -> io::Result<()> {
    let limit = (MAX_LOAD_MEMORY_MIB << 20).into();
    // These fail only under an inherited limit that is lower still, or a seccomp filter that forbids them.
    setrlimit(Resource::RLIMIT_CORE, 0, 0).ok();
    setrlimit(Resource::RLIMIT_DATA, limit, limit).ok();
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes)?;
    bytes.shrink_to_fit();
    // The parent loads it again, and reports any error.
    Model::from_bytes(&bytes).ok();
    Ok(())
}
