//! The machine's clock rate, and access to its memory-mapped registers.

pub const CLOCK_HZ: u32 = 25_000_000;

/// The address of a 32-bit peripheral register.
#[derive(Clone, Copy)]
pub(super) struct Register(pub usize);

impl Register {
    pub fn read(self) -> u32 {
        // SAFETY: only the `mps2` module constructs a `Register`, and only with the address of a peripheral register.
        unsafe { (self.0 as *const u32).read_volatile() }
    }

    pub fn write(self, value: u32) {
        // SAFETY: as for `read`.
        unsafe { (self.0 as *mut u32).write_volatile(value) }
    }
}
