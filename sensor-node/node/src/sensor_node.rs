use emberwatch_quantities::{Millis, Sample};
use emberwatch_wire::{Frame, FrameReader, Message, NodeHealth, NodeId, PollRequest, Readings, Report};

use crate::local_detector::{CompiledFormula, LocalDetector};
use crate::panel::{OutputLevels, Panel};

/// Connects a node's local detector and panel to the gateway protocol.
pub struct SensorNode {
    id: NodeId,
    /// The bus address, or `None` on a point-to-point link.
    address: Option<u8>,
    detector: LocalDetector,
    panel: Panel,
    frame_reader: FrameReader,
    sequence: u32,
    sampled_at: Millis,
    sample: Sample,
    failing_sensor_count: u8,
}

impl SensorNode {
    pub fn new(id: NodeId, address: Option<u8>, formula: CompiledFormula) -> Self {
        Self {
            id,
            address,
            detector: LocalDetector::new(formula),
            panel: Panel::default(),
            frame_reader: FrameReader::default(),
            sequence: 0,
            sampled_at: Millis::ZERO,
            sample: Sample::EMPTY,
            failing_sensor_count: 0,
        }
    }

    /// Classifies `sample` and stores it for the next report. Call it once a second.
    // Not inlined, so that its locals are never on the stack at the same time as a `Frame`.
    #[inline(never)]
    pub fn process_sample(&mut self, sample: &Sample, failing_sensor_count: u8, now: Millis) {
        self.failing_sensor_count = failing_sensor_count;
        self.detector.process_sample(sample, now);
        self.sequence = self.sequence.wrapping_add(1);
        self.sampled_at = now;
        self.sample = *sample;
    }

    /// Whether a report is due after each sample. A node on a bus transmits only when it is polled.
    pub fn is_push_mode(&self) -> bool {
        self.address.is_none()
    }

    /// Processes `bytes` from the link, and returns whether the node has been polled and must send a report.
    #[inline(never)]
    pub fn receive_bytes(&mut self, bytes: &[u8], now: Millis) -> bool {
        let mut is_polled = false;
        for byte in bytes {
            let Some(Ok(Message::Poll(PollRequest { address, command }))) = self.frame_reader.push_byte(*byte) else {
                continue;
            };
            if let Some((id, command)) = command
                && id == self.id
            {
                self.panel.apply_command(command, now);
            }
            // Only the last poll counts: once the gateway has polled another node, it is too late to reply.
            is_polled = address.is_some() && address == self.address;
        }
        is_polled
    }

    /// Samples the button and returns the output levels. Call it about every 20 ms, the interval that the debouncing
    /// assumes.
    pub fn update_outputs(&mut self, is_button_down: bool, now: Millis) -> OutputLevels {
        self.panel.update_outputs(self.detector.get_output(now), is_button_down, now)
    }

    /// Encodes the latest sample and the node's health.
    // Not inlined, so that its buffers are never on the stack at the same time as those of `process_sample`.
    #[inline(never)]
    pub fn encode_report(&self) -> Frame {
        let health = NodeHealth {
            sequence: self.sequence,
            uptime_s: self.sampled_at.as_secs() as u32,
            state: self.detector.get_state(),
            risk_pct: self.detector.get_risk_pct(),
            is_latched: self.panel.is_latched(),
            press_count: self.panel.press_count(),
            failing_sensor_count: self.failing_sensor_count,
        };
        Message::Report(Report { address: self.address, id: self.id, health, readings: Readings::from(&self.sample) })
            .to_frame()
    }
}
