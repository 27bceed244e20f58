//! Records what one node and its link have reported.

use std::collections::{BTreeMap, BTreeSet};

use emberwatch_detect::Modality;
use emberwatch_quantities::{Millis, Quantity};
use emberwatch_wire::NodeHealth;

use super::board::BoardMonitor;
use super::device_flags::DeviceFlags;
use super::message::NodeMessage;
use crate::config::NodeConfig;
use crate::diagnostics::LinkError;

/// Added to the expected interval. Opening a port resets most boards, which then take seconds to report.
const STARTUP_GRACE_PERIOD: Millis = Millis::from_secs(7);
/// How long an unparsable line or an unknown label is still reported.
const PARSE_ERROR_RETENTION_PERIOD: Millis = Millis::from_secs(30);
const MAX_UNKNOWN_LABELS: usize = 32;
/// A node that reports only flags is silent after this many intervals, plus the grace period.
const FLAG_TIMEOUT_INTERVAL_COUNT: u64 = 3;
/// A particle sensor that has read less than this is not an SPS30 on 3.3 V, which always reads thousands.
const MAX_CLEAR_AIR_PM25_UGM3: f32 = 1000.0;

/// What a health report requires of the gateway.
#[derive(Clone, Copy)]
pub(crate) struct HealthOutcome {
    /// The sample has been received before.
    pub is_duplicate: bool,
    /// The node has restarted, and is not in a restart loop, which is a fault of its own.
    pub is_single_restart: bool,
    /// The report comes from a different board than the previous one.
    pub is_board_replaced: bool,
    /// The node latched an alarm while it had no gateway, and no reset has been requested.
    pub has_offline_alarm: bool,
    pub is_button_pressed: bool,
}

pub(crate) struct NodeSupervisor {
    pub config: NodeConfig,
    /// The id last received on this node's port, if it differs from the configured one.
    pub unexpected_id: Option<String>,
    /// Present if the node runs the Emberwatch firmware.
    pub board: Option<BoardMonitor>,
    /// Every channel that the node has reported, in earlier runs too, until [`Self::forget_unlisted_channels`].
    pub known_channels: BTreeSet<Quantity>,
    pub last_reading_at: Option<Millis>,
    pub flags: DeviceFlags,
    pub(super) link_error: Option<LinkError>,
    /// The link has failed, and no reading has arrived since.
    pub(super) is_link_unverified: bool,
    pub(super) has_seen_clear_air: bool,
    /// Until this time, missing readings are a notice and not a fault.
    startup_grace_ends_at: Millis,
    /// The time of the last message, if that contained no reading.
    last_parse_error_at: Option<Millis>,
    /// When each label was last received.
    unknown_labels: BTreeMap<String, Millis>,
}

impl NodeSupervisor {
    pub(super) fn new(config: NodeConfig, now: Millis) -> Self {
        Self {
            unexpected_id: None,
            board: None,
            known_channels: BTreeSet::new(),
            last_reading_at: None,
            flags: DeviceFlags::default(),
            link_error: None,
            is_link_unverified: false,
            has_seen_clear_air: false,
            startup_grace_ends_at: now + config.expected_interval + STARTUP_GRACE_PERIOD,
            last_parse_error_at: None,
            unknown_labels: BTreeMap::new(),
            config,
        }
    }

    pub fn name(&self) -> &str {
        &self.config.name
    }

    pub(super) fn apply_config(&mut self, config: NodeConfig, now: Millis) {
        if self.is_in_startup_grace(now) {
            self.startup_grace_ends_at =
                self.startup_grace_ends_at + config.expected_interval - self.config.expected_interval;
        }
        if self.config.id != config.id {
            self.unexpected_id = None;
        }
        if self.config.connection != config.connection {
            self.flags = DeviceFlags::default();
        }
        self.config = config;
    }

    pub(super) fn has_id(&self, id: &str) -> bool {
        self.config.id.as_ref().is_some_and(|configured_id| configured_id.eq_ignore_ascii_case(id))
    }

    /// Compares `id` with the configured one. The result is kept, since a node may send its id only at boot.
    pub fn record_id(&mut self, id: &str) {
        if self.config.id.is_some() {
            self.unexpected_id = (!self.has_id(id)).then(|| id.to_owned());
        }
    }

    pub fn record_health(&mut self, id: &str, health: NodeHealth, now: Millis) -> HealthOutcome {
        let is_board_replaced = self.board.take_if(|board| board.id != id).is_some();
        if is_board_replaced {
            self.startup_grace_ends_at = now + self.config.expected_interval + STARTUP_GRACE_PERIOD;
            self.known_channels.clear();
        }
        let board = self.board.get_or_insert_with(|| BoardMonitor::new(id, health));
        let change = board.record_health(health, now);
        HealthOutcome {
            is_duplicate: change.is_duplicate,
            is_single_restart: change.has_restarted && !board.is_in_restart_loop(now),
            is_board_replaced,
            has_offline_alarm: health.is_latched && !board.is_reset_requested(now),
            is_button_pressed: change.is_button_pressed,
        }
    }

    /// Returns whether `message` added to the known channels.
    pub fn record_message(&mut self, message: &NodeMessage, now: Millis) -> bool {
        let sample = &message.sample;
        if sample.is_empty() {
            self.last_parse_error_at = Some(now);
        } else {
            self.last_parse_error_at = None;
            self.last_reading_at = Some(now);
            self.is_link_unverified = false;
            if message.health.is_none() {
                self.board = None;
            }
        }
        self.has_seen_clear_air |= sample.get(Quantity::Pm25Ugm3).is_ok_and(|ugm3| ugm3 < MAX_CLEAR_AIR_PM25_UGM3);
        let known_channel_count = self.known_channels.len();
        self.known_channels.extend(sample.iter_reported().map(|(quantity, _)| quantity));

        let retention_period = self.get_label_retention_period();
        self.unknown_labels.retain(|_, received_at| now - *received_at < retention_period);
        for label in &message.unknown_labels {
            if self.unknown_labels.len() < MAX_UNKNOWN_LABELS || self.unknown_labels.contains_key(label) {
                self.unknown_labels.insert(label.clone(), now);
            }
        }
        self.known_channels.len() > known_channel_count
    }

    /// Forgets each known channel that a non-empty `sensors` list omits, and returns whether detection used any of
    /// them. If its sensor is still present, the next reading restores it.
    pub fn forget_unlisted_channels(&mut self) -> bool {
        let listed = &self.config.expected_sensors;
        let unlisted = self.known_channels.extract_if(.., |quantity| !listed.is_empty() && !listed.contains(quantity));
        unlisted.filter_map(Modality::from_quantity).count() > 0
    }

    /// `error` is `None` when the link works again.
    pub fn set_link_error(&mut self, error: Option<LinkError>) {
        self.is_link_unverified |= error.is_some();
        self.unexpected_id = None;
        self.link_error = error;
    }

    /// Makes missing readings a fault from `now` on, so that a node that was faulty stays so until it reports.
    pub fn end_startup_grace(&mut self, now: Millis) {
        self.startup_grace_ends_at = now;
    }

    pub(super) fn is_in_startup_grace(&self, now: Millis) -> bool {
        now < self.startup_grace_ends_at
    }

    pub(super) fn has_recent_parse_error(&self, now: Millis) -> bool {
        self.last_parse_error_at.is_some_and(|received_at| now - received_at < PARSE_ERROR_RETENTION_PERIOD)
    }

    /// Whether the node is known to be alive without a reading: from its flags, or from its availability topic.
    pub(super) fn is_alive_without_readings(&self, now: Millis) -> bool {
        let timeout = Millis(self.config.expected_interval.0 * FLAG_TIMEOUT_INTERVAL_COUNT) + STARTUP_GRACE_PERIOD;
        self.config.is_supervised_by_availability || self.flags.last_received_at.is_some_and(|at| now - at < timeout)
    }

    /// The labels of a slow node are reported until its next message is due.
    fn get_label_retention_period(&self) -> Millis {
        PARSE_ERROR_RETENTION_PERIOD.max(self.config.expected_interval + STARTUP_GRACE_PERIOD)
    }

    pub(super) fn list_recent_unknown_labels(&self, now: Millis) -> Vec<String> {
        let recent = self.unknown_labels.iter().filter(|(_, at)| now - **at < self.get_label_retention_period());
        recent.map(|(label, _)| label.clone()).collect()
    }

    /// Yields the configured sensors or, if the config lists none, every known channel. Listing the remaining sensors
    /// is how an owner removes one permanently.
    pub fn iter_expected_channels(&self) -> impl Iterator<Item = Quantity> {
        let known_channels = self.known_channels.iter().filter(|_| self.config.expected_sensors.is_empty());
        self.config.expected_sensors.iter().chain(known_channels).copied()
    }
}
