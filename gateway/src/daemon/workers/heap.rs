//! Returns freed memory to the kernel. glibc keeps what each thread has freed, so one large chart or reload would
//! otherwise raise the resident size permanently.
#![cfg_attr(
    target_env = "gnu",
    expect(unsafe_code, reason = "these calls take no pointer, and any thread may make them")
)]

use anyhow::Result;

use crate::daemon::threading::JobHandler;

/// Each job trims the heap.
pub struct HeapTrimmer(());

impl HeapTrimmer {
    /// Fixes glibc's trim threshold at 128 KiB. `malloc_trim` skips the top of other threads' heaps, which is released
    /// only above that threshold, and glibc would raise it to megabytes.
    pub fn configure_allocator() -> Self {
        #[cfg(target_env = "gnu")]
        unsafe {
            nix::libc::mallopt(nix::libc::M_TRIM_THRESHOLD, 128 << 10)
        };
        Self(())
    }
}

impl JobHandler for HeapTrimmer {
    type Job = ();

    fn handle_jobs(&mut self, _jobs: &[()]) -> Result<()> {
        #[cfg(target_env = "gnu")]
        unsafe {
            nix::libc::malloc_trim(0)
        };
        Ok(())
    }
}
