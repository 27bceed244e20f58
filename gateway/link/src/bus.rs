//! An RS-485 bus with several nodes, each of which transmits only in reply to a poll.

use emberwatch_core::LinkError;
use emberwatch_quantities::Millis;
use emberwatch_wire::{FrameError, FrameReader, Message, NodeId, Report};

use crate::link::{Link, LinkAction, PollTarget};

/// Each sample is polled several times, so that a corrupt reply does not lose it and its latency is low.
const POLL_INTERVAL: Millis = Millis(200);
/// A poll and the longest report take 16 ms, and a USB adapter buffers received bytes for up to 16 ms more.
const REPLY_TIMEOUT: Millis = Millis(50);
/// The time that a node needs to release the bus after its report.
const TURNAROUND_PERIOD: Millis = Millis(2);
/// A node id owns its address for this long after its last report.
const OWNERSHIP_PERIOD: Millis = Millis::from_secs(5);
/// A protocol violation remains a fault for this long.
const VIOLATION_HOLD_PERIOD: Millis = Millis::from_secs(5);
/// A reply may be late, but replies never outnumber polls. This limits the late replies that are accepted.
const MAX_UNANSWERED_POLLS: u8 = 25;
/// This many corrupt replies to the last 16 polls raise the fault.
const MIN_CORRUPT_REPLIES_TO_RAISE: u32 = 14;
/// This many keep the fault raised. The hysteresis prevents flapping.
const MIN_CORRUPT_REPLIES_TO_HOLD: u32 = 4;

pub struct BusLink {
    nodes: Vec<BusNode>,
    frame_reader: FrameReader,
    pending_poll: Option<PendingPoll>,
    /// The earliest time at which the next poll may be sent.
    bus_free_at: Millis,
}

/// A poll whose reply has not arrived yet.
struct PendingPoll {
    node_index: usize,
    deadline: Millis,
    /// Whether bytes that formed no report have arrived since the poll.
    has_noise: bool,
}

impl BusLink {
    /// The order of `addresses` defines each node's index.
    pub fn new(addresses: impl IntoIterator<Item = u8>) -> Self {
        let nodes = addresses.into_iter().map(|address| BusNode { address, ..BusNode::default() }).collect();
        Self { nodes, frame_reader: FrameReader::default(), pending_poll: None, bus_free_at: Millis::ZERO }
    }

    fn process_byte(&mut self, byte: u8, now: Millis) -> Option<LinkAction> {
        match (self.frame_reader.push_byte(byte), &mut self.pending_poll) {
            (Some(Ok(Message::Report(report))), _) => return self.handle_report(&report, now),
            // Some adapters echo the poll that they transmit.
            (Some(Ok(Message::Poll(_))), Some(poll)) => poll.has_noise = false,
            (Some(Err(FrameError::UnsupportedVersion(version))), Some(poll)) => {
                self.nodes[poll.node_index].record_violation(LinkError::UnsupportedWireVersion { version }, now);
            }
            (_, Some(poll)) => poll.has_noise |= byte != 0,
            (_, None) => {}
        }
        None
    }

    /// Returns `None` if the address of `report` is not configured, or belongs to another node id.
    fn handle_report(&mut self, report: &Report, now: Millis) -> Option<LinkAction> {
        let node_index = self.nodes.iter().position(|node| Some(node.address) == report.address)?;
        let node = &mut self.nodes[node_index];
        if self.pending_poll.take_if(|poll| poll.node_index == node_index).is_some() {
            node.record_poll_result(false);
            self.bus_free_at = now + TURNAROUND_PERIOD;
        }
        // Interleaved readings of two nodes would describe neither room, so the first node to report keeps the address.
        if node.get_owner(now).is_some_and(|owner_id| owner_id != report.id) {
            node.record_violation(LinkError::DuplicateAddress { address: node.address }, now);
            return None;
        }
        if node.unanswered_poll_count == 0 {
            node.record_violation(LinkError::UnsolicitedReport, now);
        }
        node.owner_id = Some(report.id);
        node.last_report_at = now;
        node.unanswered_poll_count = node.unanswered_poll_count.saturating_sub(1);
        Some(LinkAction::from_report(node_index, report))
    }

    /// Starts a poll of the most overdue node, if any is due at `now`.
    fn start_next_poll(&mut self, now: Millis) -> Option<LinkAction> {
        let due_nodes = self.nodes.iter_mut().enumerate().filter(|(_, node)| node.next_poll_at <= now);
        let (node_index, node) = due_nodes.min_by_key(|(_, node)| node.next_poll_at)?;
        node.next_poll_at = now + POLL_INTERVAL;
        node.unanswered_poll_count = MAX_UNANSWERED_POLLS.min(node.unanswered_poll_count + 1);
        self.pending_poll = Some(PendingPoll { node_index, deadline: now + REPLY_TIMEOUT, has_noise: false });
        let target = PollTarget { address: Some(node.address), node_id: node.get_owner(now) };
        Some(LinkAction::SendPoll { node_index, target })
    }
}

impl Link for BusLink {
    fn process_bytes(&mut self, bytes: &[u8], now: Millis) -> Vec<LinkAction> {
        let mut actions = Vec::new();
        for &byte in bytes {
            actions.extend(self.process_byte(byte, now));
        }
        if let Some(expired_poll) = self.pending_poll.take_if(|poll| now >= poll.deadline) {
            self.nodes[expired_poll.node_index].record_poll_result(expired_poll.has_noise);
        }
        for (node_index, node) in self.nodes.iter_mut().enumerate() {
            let fault = node.compute_fault(now);
            if fault != node.reported_fault {
                node.reported_fault = fault.clone();
                actions.push(LinkAction::FaultChanged { node_index, fault });
            }
        }
        if self.pending_poll.is_none() && now >= self.bus_free_at {
            actions.extend(self.start_next_poll(now));
        }
        actions
    }

    fn get_next_deadline(&self) -> Millis {
        if let Some(poll) = &self.pending_poll {
            return poll.deadline;
        }
        let next_poll_at = self.nodes.iter().map(|node| node.next_poll_at).min().unwrap_or(Millis::NEVER);
        next_poll_at.max(self.bus_free_at)
    }
}

/// The state of one configured address.
#[derive(Default)]
struct BusNode {
    address: u8,
    next_poll_at: Millis,
    /// The id in the last accepted report, which arrived at `last_report_at`.
    owner_id: Option<NodeId>,
    last_report_at: Millis,
    unanswered_poll_count: u8,
    /// One bit for each of the last 16 polls, newest in bit 0. It is set if the poll received only noise.
    corrupt_reply_bits: u16,
    /// The last protocol violation, which occurred at `last_violation_at`.
    last_violation: Option<LinkError>,
    last_violation_at: Millis,
    /// The fault in the last [`LinkAction::FaultChanged`].
    reported_fault: Option<LinkError>,
}

impl BusNode {
    fn get_owner(&self, now: Millis) -> Option<NodeId> {
        self.owner_id.filter(|_| now - self.last_report_at < OWNERSHIP_PERIOD)
    }

    fn record_poll_result(&mut self, is_corrupt: bool) {
        self.corrupt_reply_bits = self.corrupt_reply_bits << 1 | u16::from(is_corrupt);
    }

    fn record_violation(&mut self, violation: LinkError, now: Millis) {
        self.last_violation = Some(violation);
        self.last_violation_at = now;
    }

    /// A recent protocol violation takes precedence over corrupt replies.
    fn compute_fault(&self, now: Millis) -> Option<LinkError> {
        if self.last_violation.is_some() && now - self.last_violation_at < VIOLATION_HOLD_PERIOD {
            return self.last_violation.clone();
        }
        let min_corrupt_replies = match self.reported_fault {
            Some(LinkError::CorruptReplies { .. }) => MIN_CORRUPT_REPLIES_TO_HOLD,
            _ => MIN_CORRUPT_REPLIES_TO_RAISE,
        };
        let is_corrupt = self.corrupt_reply_bits.count_ones() >= min_corrupt_replies;
        is_corrupt.then_some(LinkError::CorruptReplies { address: self.address })
    }
}
