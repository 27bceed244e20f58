//! The serial protocol between a node and its gateway, used by both. `docs/wire.md` specifies the encoding.
#![no_std]

mod frame;
mod message;
mod readings;

pub use frame::{Frame, FrameError, FrameReader};
pub use message::{Alarm, Message, NodeCommand, NodeHealth, NodeId, PollRequest, Report};
pub use readings::Readings;

pub const BAUD_RATE: u32 = 115_200;
/// Bus addresses range from 1 to this value, the number of standard transceivers that an RS-485 bus supports.
pub const MAX_ADDRESS: u8 = 32;
