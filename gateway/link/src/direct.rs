//! A port with one node, which sends either binary frames or text lines.

use emberwatch_core::{LinkError, NodeMessage};
use emberwatch_formats::{LineReader, NodeMap, ParsedLine};
use emberwatch_quantities::Millis;
use emberwatch_wire::{FrameError, FrameReader, Message};

use crate::link::{Link, LinkAction, PollTarget};

/// For this long after a report, bytes that form no frame are treated as corrupt frames and not as text.
const FRAME_MODE_PERIOD: Millis = Millis::from_secs(3);

pub struct DirectLink {
    frame_reader: FrameReader,
    line_reader: LineReader,
    frame_mode_until: Millis,
    has_fault: bool,
}

impl DirectLink {
    pub fn new(map: NodeMap) -> Self {
        Self {
            frame_reader: FrameReader::default(),
            line_reader: LineReader::new(map),
            frame_mode_until: Millis::ZERO,
            has_fault: false,
        }
    }

    /// Returns an action only if `fault` raises the first fault or clears the current one.
    fn update_fault(&mut self, fault: Option<LinkError>) -> Option<LinkAction> {
        if self.has_fault == fault.is_some() {
            return None;
        }
        self.has_fault = fault.is_some();
        Some(LinkAction::FaultChanged { node_index: 0, fault })
    }
}

impl Link for DirectLink {
    /// Replies only to frames, because a sketch that sends text may interpret received bytes as commands.
    fn process_bytes(&mut self, bytes: &[u8], now: Millis) -> Vec<LinkAction> {
        let mut actions = Vec::new();
        for &byte in bytes {
            match self.frame_reader.push_byte(byte) {
                Some(Ok(Message::Report(report))) => {
                    self.frame_mode_until = now + FRAME_MODE_PERIOD;
                    actions.extend(self.update_fault(None));
                    actions.push(LinkAction::from_report(0, &report));
                    let target = PollTarget { address: report.address, node_id: Some(report.id) };
                    actions.push(LinkAction::SendPoll { node_index: 0, target });
                }
                Some(Err(FrameError::UnsupportedVersion(version))) => {
                    actions.extend(self.update_fault(Some(LinkError::UnsupportedWireVersion { version })));
                }
                _ => {}
            }
            if let Some(ParsedLine { sample, named_readings, unknown_labels, id }) = self.line_reader.push_byte(byte)
                && now >= self.frame_mode_until
            {
                if !sample.is_empty() {
                    actions.extend(self.update_fault(None));
                }
                let message = Box::new(NodeMessage { sample, named_readings, unknown_labels, id, health: None });
                actions.push(LinkAction::MessageReceived { node_index: 0, message });
            }
        }
        actions
    }

    fn get_next_deadline(&self) -> Millis {
        Millis::NEVER
    }
}
