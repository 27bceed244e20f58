//! The protocols of a serial port, without I/O: a [`Link`] takes received bytes and the time, and returns the actions
//! that its caller must perform.

mod bus;
mod direct;
mod link;
mod plantower;

pub use bus::BusLink;
pub use direct::DirectLink;
pub use link::{Link, LinkAction, PollTarget};
pub use plantower::PlantowerLink;
