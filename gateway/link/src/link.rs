//! The interface that every protocol implements.

use emberwatch_core::{LinkError, NodeMessage};
use emberwatch_quantities::Millis;
use emberwatch_wire::{Frame, Message, NodeCommand, NodeId, PollRequest, Report};

/// The protocol state of an open port. Create a new one each time the port is opened.
pub trait Link: Send {
    /// Call whenever `bytes` arrive, and with empty `bytes` at [`Self::get_next_deadline`].
    fn process_bytes(&mut self, bytes: &[u8], now: Millis) -> Vec<LinkAction>;

    /// Returns the time at which [`Self::process_bytes`] is due even if no bytes arrive, or `Millis::NEVER`.
    fn get_next_deadline(&self) -> Millis;
}

/// Each `node_index` is an index into the list of the port's nodes.
#[derive(Debug, PartialEq)]
pub enum LinkAction {
    MessageReceived {
        node_index: usize,
        message: Box<NodeMessage>,
    },
    /// `fault` is `None` when the previous fault has cleared.
    FaultChanged {
        node_index: usize,
        fault: Option<LinkError>,
    },
    /// The caller must send [`PollTarget::encode_poll`] with the node's current command.
    SendPoll {
        node_index: usize,
        target: PollTarget,
    },
}

impl LinkAction {
    pub(crate) fn from_report(node_index: usize, report: &Report) -> Self {
        let unknown_codes = report.readings.iter_unknown_codes();
        let message = NodeMessage {
            sample: report.readings.to_sample(),
            named_readings: Vec::new(),
            unknown_labels: unknown_codes.map(|code| format!("quantity {code} of newer firmware")).collect(),
            id: Some(report.id.to_string()),
            health: Some(report.health),
        };
        Self::MessageReceived { node_index, message: Box::new(message) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PollTarget {
    /// The bus address, if the node has one.
    pub address: Option<u8>,
    /// The id of the node that recently reported from `address`.
    pub node_id: Option<NodeId>,
}

impl PollTarget {
    /// Encodes the poll request. It includes `command` only if `node_id` is known.
    pub fn encode_poll(self, command: Option<NodeCommand>) -> Frame {
        Message::Poll(PollRequest { address: self.address, command: self.node_id.zip(command) }).to_frame()
    }
}
