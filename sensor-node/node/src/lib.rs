//! The board-independent logic of a sensor node. Its inputs are samples, received bytes and the time, and its outputs
//! are frames and pin levels.
#![no_std]

mod button;
mod local_detector;
mod panel;
mod sensor_node;

pub use local_detector::CompiledFormula;
pub use panel::{LedColor, OutputLevels};
pub use sensor_node::SensorNode;
