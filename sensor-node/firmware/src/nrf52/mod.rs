//! The peripherals that the two nRF52 boards, the Nicla Sense ME and the Nano 33 BLE, have in common.

mod adc;
mod chip;
mod i2c;
mod pins;
mod rs485;

pub use adc::Adc;
pub use chip::{init_chip, read_node_id};
pub use i2c::I2cBus;
pub use pins::{GpioPins, get_led_rgb, init_output};
pub use rs485::Transceiver;
