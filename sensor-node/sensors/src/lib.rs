//! Sensor drivers for the nodes and the gateway, on blocking `embedded-hal` traits.
//!
//! Read a sample from each source once a second, and combine the samples with a [`SampleMerger`]. Each measurement is
//! returned once: a sensor without a new measurement omits its quantities, so a held value never counts as several
//! readings.
#![no_std]

mod analog;
mod error;
mod i2c;
mod merger;
pub mod nicla;
mod pms5003;
mod samples;
mod scale;
mod supervisor;

pub use analog::{AnalogChannel, AnalogChannelError, validate_analog_channels};
pub use error::Error;
pub use i2c::{CapacityError, Chip, I2cSensors};
pub use merger::SampleMerger;
pub use pms5003::Pms5003;
pub use scale::Scale;
