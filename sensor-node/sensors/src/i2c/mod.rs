//! Drivers for the sensors on an I2C bus.

mod ads1115;
mod bme680;
mod bmp390;
mod bosch;
mod chip;
mod device;
mod driver;
mod sensirion;
mod sensors;
mod sgp30;
mod sht;
mod sps30;
mod tmp105;

pub(crate) use ads1115::INPUT_COUNT as ADS1115_INPUT_COUNT;
pub use chip::Chip;
pub(crate) use device::Bus;
pub use sensors::{CapacityError, I2cSensors};
