//! The chips on Arduino's Nicla Sense ME.

mod fifo;
mod hub;
mod led;
mod power;

pub use hub::SensorHub;
pub use led::set_led;
pub use power::ensure_header_power;
