//! Tracks the health reports of a node that runs the Emberwatch firmware: lost samples, restarts, button and latch.

use emberwatch_quantities::Millis;
use emberwatch_wire::NodeHealth;

use crate::diagnostics::Notice;

/// Three restarts within this period are a fault.
const RESTART_LOOP_PERIOD: Millis = Millis::from_mins(10);
/// The number of the last 64 samples that must be lost for a notice.
const MIN_LOSSES_FOR_NOTICE: u32 = 3;
/// A reset request expires, so that it cannot clear a later latch that the operator has not seen.
const RESET_REQUEST_TIMEOUT: Millis = Millis::from_secs(10);

/// How a health report differs from the previous one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct HealthChange {
    /// A polled node repeats its last sample until it has a new one.
    pub is_duplicate: bool,
    pub has_restarted: bool,
    pub is_button_pressed: bool,
}

pub(crate) struct BoardMonitor {
    pub id: String,
    /// The latest report.
    pub health: NodeHealth,
    pub lost_sample_count: u64,
    pub restart_count: u64,
    /// One bit for each of the last 64 samples, set if it was lost. The newest is the least significant.
    recent_loss_bits: u64,
    /// The times of the last three restarts, oldest first.
    recent_restarts: [Option<Millis>; 3],
    reset_request_expires_at: Millis,
}

impl BoardMonitor {
    pub(super) fn new(id: &str, health: NodeHealth) -> Self {
        Self {
            id: id.to_owned(),
            // Start one sample back, so that the first report is not a duplicate.
            health: NodeHealth { sequence: health.sequence.saturating_sub(1), ..health },
            lost_sample_count: 0,
            restart_count: 0,
            recent_loss_bits: 0,
            recent_restarts: [None; 3],
            reset_request_expires_at: Millis::ZERO,
        }
    }

    pub(super) fn record_health(&mut self, health: NodeHealth, now: Millis) -> HealthChange {
        let previous = std::mem::replace(&mut self.health, health);
        if health.sequence < previous.sequence || health.uptime_s < previous.uptime_s {
            self.restart_count += 1;
            self.recent_restarts = [self.recent_restarts[1], self.recent_restarts[2], Some(now)];
            return HealthChange { has_restarted: true, ..HealthChange::default() };
        }
        let sequence_step = health.sequence - previous.sequence;
        if let Some(lost_count) = sequence_step.checked_sub(1) {
            self.lost_sample_count += u64::from(lost_count);
            // Shift in a 1 for each lost sample, then a 0 for this one.
            self.recent_loss_bits = !(!self.recent_loss_bits).unbounded_shl(lost_count) << 1;
        }
        HealthChange {
            is_duplicate: sequence_step == 0,
            has_restarted: false,
            is_button_pressed: health.press_count != previous.press_count,
        }
    }

    /// Asks the node to clear its own latch, if that is set.
    pub(super) fn request_reset(&mut self, now: Millis) {
        self.reset_request_expires_at = if self.health.is_latched { now + RESET_REQUEST_TIMEOUT } else { now };
    }

    pub fn is_reset_requested(&self, now: Millis) -> bool {
        now < self.reset_request_expires_at
    }

    pub(super) fn is_in_restart_loop(&self, now: Millis) -> bool {
        self.recent_restarts[0].is_some_and(|restarted_at| now - restarted_at < RESTART_LOOP_PERIOD)
    }

    pub(super) fn find_notices(&self, node: &str) -> Vec<Notice> {
        let mut notices = Vec::new();
        let lost_count = self.recent_loss_bits.count_ones();
        if lost_count >= MIN_LOSSES_FOR_NOTICE {
            notices.push(Notice::SamplesLost { node: node.to_owned(), lost_count });
        }
        let failing_count = self.health.failing_sensor_count;
        if failing_count > 0 {
            notices.push(Notice::SensorsFailing { node: node.to_owned(), failing_count });
        }
        notices
    }
}
