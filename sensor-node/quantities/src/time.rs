use core::ops::{Add, Sub};

/// Milliseconds: a duration, or a time on a monotonic clock with an arbitrary origin.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
// With 8-byte alignment, struct padding would take a kilobyte of a node's RAM.
#[cfg_attr(target_os = "none", repr(C, packed(4)))]
pub struct Millis(pub u64);

impl Millis {
    pub const ZERO: Self = Self(0);
    pub const NEVER: Self = Self(u64::MAX);

    pub const fn from_secs(seconds: u64) -> Self {
        Self(seconds * 1000)
    }

    pub const fn from_mins(minutes: u64) -> Self {
        Self::from_secs(minutes * 60)
    }

    /// Rounds down to whole seconds.
    pub const fn as_secs(self) -> u64 {
        self.0 / 1000
    }

    #[inline]
    pub fn as_secs_f32(self) -> f32 {
        // A node's CPU converts a `u32` to `f32` in one instruction, and a `u64` in about fifty.
        u32::try_from(self.0).map_or_else(|_| convert_long_duration(self.0), |millis| millis as f32) / 1000.0
    }
}

// If this were inlined, the compiler would always compute both conversions, and then select one.
#[cold]
#[inline(never)]
fn convert_long_duration(millis: u64) -> f32 {
    millis as f32
}

impl Add for Millis {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl Sub for Millis {
    type Output = Self;

    /// Saturates at zero, so that `now - duration` is valid even while `now` is less than `duration`.
    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}
