//! Sensor quantities, samples and monotonic time, shared by the gateway and the nodes.
#![no_std]

mod quantity;
mod sample;
mod time;

pub use quantity::Quantity;
pub use sample::{Reading, ReadingError, Sample};
pub use time::Millis;
