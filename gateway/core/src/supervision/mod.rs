//! Checks that each node is present, is the expected board, and reports every expected channel.

mod board;
mod device_flags;
mod diagnosis;
mod message;
mod node;
mod site;

pub(crate) use board::BoardMonitor;
pub use device_flags::{DeviceFlag, DeviceFlagKind};
pub(crate) use diagnosis::{NodeDiagnosis, ZoneDiagnosis};
pub use message::NodeMessage;
pub(crate) use site::{NodeLocation, Supervision};
