//! The peripherals of QEMU's mps2-an386 machine, which has the same Cortex-M4 core as the nRF52.

mod i2c;
mod machine;
mod pins;
mod uart;

pub use i2c::BitBangI2c;
pub use machine::CLOCK_HZ;
pub use pins::LedPins;
pub use uart::Uart;
