//! Instructions of the floating-point unit that `core` does not expose.

/// Gives the same correctly rounded result as `libm::sqrtf`, which takes about 150 instructions.
#[allow(dead_code, reason = "only a formula with `sqrt` calls it")]
pub(crate) fn compute_sqrt(mut value: f32) -> f32 {
    // SAFETY: every target board has an FPU, and the instruction changes only `value` and the FPU's exception flags.
    unsafe { core::arch::asm!("vsqrt.f32 {0}, {0}", inout(sreg) value, options(pure, nomem, nostack)) };
    value
}
