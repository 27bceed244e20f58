//! The firmware that all boards share. It runs at two priorities:
//!
//! ```text
//!  thread mode                                     interrupt executor, which preempts thread mode
//!  run_sampling_loop ──── one sample a second ───► run_node
//!  sensor reads, which may block                   detection, serial link, output pins, watchdog
//! ```
//!
//! A hung sensor bus therefore delays neither an alarm nor a reply to the gateway.
#![no_std]

mod clock;
mod fpu;
#[cfg(feature = "qemu")]
pub mod mps2;
mod node;
#[cfg(feature = "nrf52")]
pub mod nrf52;
mod pins;
mod sampling;
pub mod settings;

pub use node::{init_node, run_node};
pub use sampling::{SamplingResult, build_i2c_sensors, run_sampling_loop};

#[panic_handler]
fn reset_on_panic(_: &core::panic::PanicInfo) -> ! {
    cortex_m::peripheral::SCB::sys_reset()
}
