use std::iter;

use emberwatch_detect::{
    BaselineMode, ChannelCheckpoint, Evidence, NodeDetector, Profile, SampleInterval, TimeoutPolicy,
};
use emberwatch_quantities::{Millis, Quantity, Sample};

use super::sensor_names::{NamedChannel, NamedReading, SensorNames, StoredSensorNames};
use super::sensor_slot::SensorSlot;
use crate::config::NodeConfig;
use crate::full_scale::FullScale;
use crate::risk_model::WindowHistory;

/// One node's detectors within a zone, with their fused evidence.
pub(crate) struct ZoneNode {
    /// Slot `n` has sensor `n` of each quantity, in the order of `sensor_names`. There is at least one.
    slots: Vec<SensorSlot>,
    sensor_names: SensorNames,
    pub evidence: Evidence,
    pub window_history: WindowHistory,
    /// The connection on which the sample interval was learned.
    connection: String,
}

impl ZoneNode {
    /// Creates the node of a recording, whose timeout follows its sample rate.
    pub fn new(expected_interval: Millis) -> Self {
        let mut detector = NodeDetector::new(expected_interval);
        detector.set_interval(SampleInterval { expected: expected_interval, policy: TimeoutPolicy::Adaptive });
        Self {
            slots: vec![SensorSlot::new(detector)],
            sensor_names: SensorNames::default(),
            evidence: Evidence::default(),
            window_history: WindowHistory::default(),
            connection: String::new(),
        }
    }

    /// The detector of the first sensor of each quantity.
    pub fn detector(&self) -> &NodeDetector {
        &self.slots[0].detector
    }

    pub fn iter_detectors(&self) -> impl Iterator<Item = &NodeDetector> {
        self.slots.iter().map(|slot| &slot.detector)
    }

    /// Returns the detector and the quantity of the channel called `label`: a standard label, or the label of a
    /// [`NamedChannel`].
    pub fn find_channel_mut(&mut self, label: &str) -> Option<(&mut NodeDetector, Quantity)> {
        let named_channel = self.iter_named_channels().find(|channel| channel.to_label() == label);
        let (slot_index, quantity) = match named_channel {
            Some(channel) => (channel.slot_index, channel.quantity),
            None => (0, Quantity::from_name(label)?),
        };
        Some((&mut self.slots[slot_index].detector, quantity))
    }

    /// Yields each sensor of each quantity that has several.
    pub fn iter_named_channels(&self) -> impl Iterator<Item = NamedChannel<'_>> {
        self.sensor_names.iter_names().map(|(quantity, slot_index, sensor)| NamedChannel {
            quantity,
            sensor,
            slot_index,
            detector: &self.slots[slot_index].detector,
        })
    }

    /// Yields the quantity, the label and the checkpoint of each channel whose baseline has been initialised.
    pub fn iter_checkpoints(&self) -> impl Iterator<Item = (Quantity, String, ChannelCheckpoint)> {
        let first_sensors = self
            .detector()
            .iter_checkpoints()
            .map(|(quantity, checkpoint)| (quantity, quantity.to_string(), checkpoint));
        let further_sensors =
            self.iter_named_channels().filter(|channel| channel.slot_index > 0).filter_map(|channel| {
                let (quantity, checkpoint) =
                    channel.detector.iter_checkpoints().find(|(quantity, _)| *quantity == channel.quantity)?;
                Some((quantity, channel.to_label(), checkpoint))
            });
        first_sensors.chain(further_sensors)
    }

    pub fn sensor_names(&self) -> &SensorNames {
        &self.sensor_names
    }

    pub fn restore_sensor_names(&mut self, stored: &StoredSensorNames) {
        self.sensor_names = SensorNames::from_stored(stored);
        self.add_missing_slots();
    }

    /// Makes this a live node with the timeout of `config`. What it has learned about its sample interval is kept
    /// unless the interval or the connection has changed.
    pub fn apply_config(&mut self, config: &NodeConfig) {
        self.set_full_scales(&config.full_scales);
        let policy = if config.is_interval_configured { TimeoutPolicy::Configured } else { TimeoutPolicy::Learned };
        let interval = SampleInterval { expected: config.expected_interval, policy };
        if interval != self.detector().interval() || config.connection != self.connection {
            self.connection.clone_from(&config.connection);
            for slot in &mut self.slots {
                slot.detector.set_interval(interval);
                slot.evidence_expires_at = Millis::ZERO;
            }
        }
    }

    /// A channel that `full_scales` omits uses the table of common sensors.
    pub fn set_full_scales(&mut self, full_scales: &[FullScale]) {
        for quantity in Quantity::ALL {
            let full_scale = full_scales.iter().rfind(|full_scale| full_scale.quantity == quantity);
            for slot in &mut self.slots {
                slot.detector.set_full_scale(quantity, full_scale.map(|full_scale| full_scale.value));
            }
        }
    }

    pub fn set_profile(&mut self, profile: Option<Profile>) {
        for slot in &mut self.slots {
            slot.detector.set_profile(profile);
        }
    }

    /// The node has at least one healthy detection channel, and has lost none.
    pub fn has_all_channels(&self) -> bool {
        !self.evidence.healthy_channels.is_empty() && !self.has_lost_channel()
    }

    /// A detection channel that has been healthy in this run no longer is.
    pub fn has_lost_channel(&self) -> bool {
        self.slots.iter().any(SensorSlot::has_lost_channel)
    }

    /// Whether every healthy channel has been healthy for enough samples to show a fire. True if there is none.
    pub fn has_enough_samples(&self) -> bool {
        self.slots.iter().all(SensorSlot::has_enough_samples)
    }

    /// Applies each reading to its own sensor's slot. `named_readings` of a quantity that `sample` omits are ignored.
    pub fn process_sample(
        &mut self,
        sample: &Sample,
        named_readings: &[NamedReading],
        baseline_mode: BaselineMode,
        now: Millis,
    ) {
        let (first_sample, further_samples) = self.sensor_names.split_sample(sample, named_readings);
        self.add_missing_slots();
        for (slot, sample) in self.slots.iter_mut().zip(iter::once(&first_sample).chain(&further_samples)) {
            slot.process_sample(sample, baseline_mode, now);
        }
    }

    /// Before this time, only a new sample can change the evidence.
    pub fn get_evidence_expiry(&self) -> Millis {
        self.slots.iter().map(|slot| slot.evidence_expires_at).fold(Millis::NEVER, Millis::min)
    }

    /// Recomputes the evidence if it has expired. Returns whether a channel that was healthy no longer is.
    pub fn refresh_evidence(&mut self, now: Millis) -> bool {
        if now < self.get_evidence_expiry() {
            return false;
        }
        let mut has_lost_channel = false;
        for slot in &mut self.slots {
            has_lost_channel |= slot.refresh_evidence(now);
        }
        self.evidence.clone_from(&self.slots[0].evidence);
        for slot in &self.slots[1..] {
            self.evidence.fuse(&slot.evidence);
        }
        has_lost_channel
    }

    pub fn advance_window_history(&mut self, now: Millis) {
        self.window_history.advance_to(&self.slots[0].detector, now);
    }

    /// Discards the history and the sensor names of `quantities`, without counting them as lost.
    pub fn reset_channels(&mut self, quantities: &[Quantity], now: Millis) {
        self.sensor_names.forget_quantities(quantities);
        for slot in &mut self.slots {
            slot.reset_channels(quantities, now);
        }
    }

    /// Whether any of `quantities` has been healthy since it was last reset.
    pub fn has_seen_any(&self, quantities: &[Quantity]) -> bool {
        self.slots.iter().any(|slot| slot.has_seen_any(quantities))
    }

    /// A new slot has the settings of the first, and none of its readings.
    fn add_missing_slots(&mut self) {
        while self.slots.len() < self.sensor_names.count_slots() {
            let mut detector = self.detector().clone();
            for quantity in Quantity::ALL {
                detector.reset_channel(quantity);
            }
            self.slots.push(SensorSlot::new(detector));
        }
    }
}
