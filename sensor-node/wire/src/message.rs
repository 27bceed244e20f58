//! The messages of the protocol. The order of fields and variants defines the wire format; their names do not.

use core::fmt;

use emberwatch_detect::{Hazards, State};
use serde::{Deserialize, Serialize};

use crate::readings::Readings;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[expect(clippy::large_enum_variant, reason = "a node has no heap")]
pub enum Message {
    Report(Report),
    Poll(PollRequest),
}

/// Identifies a node. It is derived from the serial number of the node's chip.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NodeId(#[serde(with = "postcard::fixint::le")] pub u32);

impl fmt::Display for NodeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:08x}", self.0)
    }
}

/// A node's latest sample. A node without an `address` sends one for each sample, and a node with one only when polled.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub address: Option<u8>,
    pub id: NodeId,
    pub health: NodeHealth,
    pub readings: Readings,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NodeHealth {
    /// The number of samples since start-up, from which the gateway detects lost and repeated reports.
    pub sequence: u32,
    /// The node's uptime when it took the sample.
    pub uptime_s: u32,
    /// The state that the node classified locally.
    pub state: State,
    pub risk_pct: u8,
    /// The node latched an alarm while it had no gateway, and the latch has not been reset.
    pub is_latched: bool,
    /// A wrapping count of button presses, so that a lost frame does not lose a press.
    pub press_count: u8,
    /// Includes sensors whose failure the readings do not show, because another sensor measures the same quantity.
    pub failing_sensor_count: u8,
}

/// The gateway's reply to a report. On a bus, it also requests the next report from the node at `address`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PollRequest {
    pub address: Option<u8>,
    /// Present only if the gateway has received a report from the node. A node applies only a command with its own ID,
    /// so one whose reports do not arrive continues to operate standalone.
    pub command: Option<(NodeId, NodeCommand)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct NodeCommand {
    /// The alarm of the node's zone.
    pub alarm: Alarm,
    /// This field and the next three hold the remaining seconds of each override, or 0 if it is inactive.
    pub silence_s: u32,
    pub hush_s: u32,
    pub test_s: u32,
    pub disable_s: u32,
    /// Clears the node's latch, because an operator has reset it.
    pub reset: bool,
}

/// The alarm that a node signals, in ascending order of priority.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Alarm {
    #[default]
    None,
    Warning,
    Co,
    Fire,
}

impl Alarm {
    pub fn from_hazards(is_warning: bool, hazards: Hazards) -> Self {
        match hazards {
            Hazards { fire: true, .. } => Self::Fire,
            Hazards { co: true, .. } => Self::Co,
            _ if is_warning => Self::Warning,
            _ => Self::None,
        }
    }
}
