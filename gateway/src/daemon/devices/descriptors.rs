//! Keeps serial ports, which take one file descriptor each, from using up those that the outputs and the store need.

use std::os::fd::AsRawFd;

use nix::sys::resource::{Resource, getrlimit, setrlimit};

/// Enough for 256 outputs, the store and the web server's connections.
const MAX_RESERVED_DESCRIPTORS: u64 = 1024;

#[derive(Debug, thiserror::Error)]
#[error("the limit of {limit} open files leaves none for this port; raise it with LimitNOFILE or `ulimit -n`")]
pub(super) struct DescriptorLimitError {
    limit: u64,
}

/// Raises the soft limit on open files to the hard limit. systemd's soft default of 1,024 is too low for 1,024 nodes.
pub fn raise_descriptor_limit() -> nix::Result<()> {
    let (_, hard_limit) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, hard_limit, hard_limit)
}

/// Fails if `port` has one of the reserved descriptors, which are the highest quarter of the limit. The kernel assigns
/// the lowest free number, so ports that pass this check can never take them all.
pub(super) fn check_descriptor_reserve(port: &impl AsRawFd) -> Result<(), DescriptorLimitError> {
    let Ok((limit, _)) = getrlimit(Resource::RLIMIT_NOFILE) else { return Ok(()) };
    #[allow(clippy::useless_conversion, reason = "the type is 32 bits wide on a 32-bit Pi")]
    let limit = u64::from(limit);
    let first_reserved = limit - (limit / 4).min(MAX_RESERVED_DESCRIPTORS);
    if u64::from(port.as_raw_fd().unsigned_abs()) < first_reserved {
        Ok(())
    } else {
        Err(DescriptorLimitError { limit })
    }
}
