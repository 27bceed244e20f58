//! Derives faults and notices from the supervisors' records, the detectors' channel health and the overrides.

use std::collections::BTreeSet;
use std::ops::Range;

use emberwatch_detect::{Modality, ModalitySet, NodeDetector};
use emberwatch_quantities::{Millis, Quantity, ReadingError};

use super::device_flags::DeviceFlagKind;
use super::node::NodeSupervisor;
use super::site::ZoneSupervisor;
use crate::detection::{ZoneDetector, ZoneNode};
use crate::diagnostics::{Fault, Notice};
use crate::panel::{Overrides, SensorSummary, SoundingAlarm};

/// From this concentration nobody is advised to enter the room, long before the dose reaches the CO limit.
const HIGH_CO_PPM: f32 = 50.0;
/// The readings that may be clear air: below the highest baseline plus a clear sign.
const CLEAR_AIR_RANGES: [(Quantity, Range<f32>); 5] = [
    (Quantity::Pm25Ugm3, f32::MIN..3220.0),
    (Quantity::ObscurationPctFt, f32::MIN..0.85),
    (Quantity::TransmittancePct, 95.8..f32::MAX),
    (Quantity::IonizationDropPct, f32::MIN..11.0),
    (Quantity::CoPpm, f32::MIN..13.0),
];

/// A read-only view of one zone at `now`.
#[derive(Clone, Copy)]
pub(crate) struct ZoneDiagnosis<'a> {
    pub supervisor: &'a ZoneSupervisor,
    pub detector: &'a ZoneDetector,
    pub overrides: &'a Overrides,
    pub now: Millis,
}

impl<'a> ZoneDiagnosis<'a> {
    pub fn iter_nodes(self) -> impl Iterator<Item = NodeDiagnosis<'a>> {
        self.supervisor.nodes.iter().enumerate().map(move |(node_index, supervisor)| NodeDiagnosis {
            supervisor,
            zone_node: self.detector.get_node(node_index),
            detector: self.detector.get_node(node_index).detector(),
            overrides: self.overrides,
            now: self.now,
        })
    }

    pub fn find_faults(self) -> Vec<Fault> {
        let mut faults: Vec<Fault> = self.iter_nodes().flat_map(NodeDiagnosis::find_faults).collect();
        let has_no_evidence = self.detector.evidence().healthy.is_empty() && !self.supervisor.nodes.is_empty();
        let can_detect = |node: NodeDiagnosis| node.is_starting_up() || node.supervisor.flags.is_alarm_device;
        if has_no_evidence && faults.is_empty() && !self.iter_nodes().any(can_detect) {
            faults.push(Fault::NoFireSensor);
        }
        if let Some(cause) = &self.supervisor.model_load_error {
            faults.push(Fault::ModelNotLoaded { cause: cause.clone() });
        }
        for (layer, error) in self.detector.iter_model_failures() {
            faults.push(Fault::InferenceFailed { layer, error: error.clone() });
        }
        faults
    }

    /// Returns the alarms that the zone's nodes report, apart from disabled nodes.
    pub fn list_sounding_alarms(self) -> Vec<SoundingAlarm> {
        let mut alarms = Vec::new();
        for node in self.iter_nodes() {
            for kind in DeviceFlagKind::ALARMS {
                if node.supervisor.flags.is_active(kind) && !node.is_node_disabled() {
                    let is_co = kind == DeviceFlagKind::CoAlarm;
                    alarms.push(SoundingAlarm { name: node.supervisor.name().to_owned(), is_co });
                }
            }
        }
        alarms
    }

    pub fn summarize_sensors(self) -> SensorSummary {
        let mut summary = SensorSummary { has_all_channels: true, ..SensorSummary::default() };
        for node in self.iter_nodes() {
            summary.has_all_channels &= node.has_all_channels();
            for detector in node.zone_node.iter_detectors() {
                summary.has_high_co |=
                    detector.get_reading(Quantity::CoPpm, self.now).is_ok_and(|ppm| ppm >= HIGH_CO_PPM);
                summary.has_smoke_or_co_reading |= CLEAR_AIR_RANGES.iter().any(|(quantity, range)| {
                    detector.get_reading(*quantity, self.now).is_ok_and(|value| !range.contains(&value))
                });
            }
            summary.node_modalities.push(node.get_expected_modalities());
        }
        summary.has_all_channels &= !self.detector.evidence().healthy.is_empty() && !self.detector.has_lost_channel();
        summary
    }

    pub fn find_notices(self) -> Vec<Notice> {
        if self.supervisor.nodes.is_empty() {
            return vec![Notice::ZoneRemoved];
        }
        self.iter_nodes().flat_map(NodeDiagnosis::find_notices).collect()
    }
}

/// A read-only view of one node at `now`.
#[derive(Clone, Copy)]
pub(crate) struct NodeDiagnosis<'a> {
    pub supervisor: &'a NodeSupervisor,
    pub zone_node: &'a ZoneNode,
    /// The detector of the first sensor of each quantity.
    pub detector: &'a NodeDetector,
    overrides: &'a Overrides,
    pub now: Millis,
}

impl NodeDiagnosis<'_> {
    pub fn find_faults(self) -> Vec<Fault> {
        let name = self.supervisor.name();
        let mut faults = Vec::new();
        for channel in self.overrides.iter_disabled_channels(name) {
            faults.push(match channel {
                None => Fault::NodeDisabled { node: name.to_owned() },
                Some(quantity) => Fault::ChannelDisabled { node: name.to_owned(), quantity },
            });
        }
        if Quantity::ALL.into_iter().all(|quantity| self.is_channel_disabled(quantity)) {
            return faults;
        }

        faults.extend(self.supervisor.flags.iter_faults(name));
        if let Some(id) = &self.supervisor.unexpected_id {
            faults.push(Fault::UnexpectedNodeId { node: name.to_owned(), id: id.clone() });
        } else if let Some(error) = &self.supervisor.link_error {
            faults.push(Fault::Link { node: name.to_owned(), error: error.clone() });
        } else if self.is_reporting() {
            faults.extend(self.iter_channel_faults());
        } else {
            faults.extend(self.diagnose_missing_readings());
        }
        if self.supervisor.board.as_ref().is_some_and(|board| board.is_in_restart_loop(self.now)) {
            faults.push(Fault::NodeRestartLoop { node: name.to_owned() });
        }
        faults
    }

    /// Returns the fault of a node with no current channel, or `None` if no reading is due.
    fn diagnose_missing_readings(self) -> Option<Fault> {
        let supervisor = self.supervisor;
        let are_all_channels_disabled = !supervisor.known_channels.is_empty()
            && supervisor.known_channels.iter().all(|quantity| self.is_channel_disabled(*quantity));
        let is_awaiting_first_reading = supervisor.is_in_startup_grace(self.now)
            && !supervisor.is_link_unverified
            && self.detector.iter_channels(self.now).next().is_none();
        let is_working_without_channels = supervisor.is_alive_without_readings(self.now)
            && self.detector.iter_channels(self.now).next().is_none()
            && (supervisor.iter_expected_channels().next().is_none() || supervisor.is_in_startup_grace(self.now));
        if are_all_channels_disabled || is_awaiting_first_reading || is_working_without_channels {
            return None;
        }
        let node = supervisor.name().to_owned();
        if !supervisor.has_recent_parse_error(self.now) {
            Some(if supervisor.config.is_mqtt { Fault::MqttNodeSilent { node } } else { Fault::NodeSilent { node } })
        } else if supervisor.config.is_mqtt {
            Some(Fault::MqttNodeUnreadable { node })
        } else if supervisor.config.is_wired || supervisor.board.is_some() {
            Some(Fault::NodeWithoutSensors { node })
        } else {
            Some(Fault::NodeUnreadable { node })
        }
    }

    /// Yields a fault for each detection channel that has failed, or is expected and has never reported.
    fn iter_channel_faults(self) -> impl Iterator<Item = Fault> {
        let Self { supervisor, zone_node, detector, now, .. } = self;
        let failed = detector.iter_channels(now).filter_map(|(quantity, reading)| Some((quantity, reading.err()?)));
        let missing = supervisor
            .iter_expected_channels()
            .filter(move |quantity| detector.get_reading(*quantity, now) == Err(ReadingError::NotReported))
            .filter(move |quantity| !self.is_channel_disabled(*quantity))
            .map(|quantity| (quantity, ReadingError::NotReported));
        let unnamed = failed
            .chain(missing)
            .filter(move |(quantity, _)| zone_node.iter_named_channels().all(|channel| channel.quantity != *quantity))
            .map(|(quantity, error)| (quantity, None, error));
        let named = zone_node
            .iter_named_channels()
            .filter_map(move |channel| Some((channel.quantity, Some(channel.sensor), channel.get_reading(now).err()?)));
        unnamed
            .chain(named)
            .filter(|(quantity, _, error)| is_fault(*quantity, *error))
            .filter(move |(.., error)| *error == ReadingError::Stale || !supervisor.is_in_startup_grace(now))
            .map(move |(quantity, sensor, error)| {
                let node = supervisor.name().to_owned();
                match sensor {
                    Some(sensor) => Fault::NamedChannel { node, quantity, sensor: sensor.to_owned(), error },
                    None => Fault::Channel { node, quantity, error },
                }
            })
    }

    fn find_notices(self) -> Vec<Notice> {
        let Self { supervisor, detector, now, .. } = self;
        let node = || supervisor.name().to_owned();
        let mut notices = supervisor.board.as_ref().map_or(Vec::new(), |board| board.find_notices(supervisor.name()));
        if !supervisor.has_seen_clear_air && detector.get_reading(Quantity::Pm25Ugm3, now).is_ok() {
            notices.push(Notice::DenseSmokeSinceStart { node: node() });
        }
        if supervisor.is_in_startup_grace(now)
            && supervisor.link_error.is_none()
            && !supervisor.flags.is_alarm_device
            && detector.iter_channels(now).all(|(_, reading)| reading.is_err())
        {
            notices.push(Notice::AwaitingFirstReadings { node: node() });
        }
        if self.is_reporting() {
            for (quantity, reading) in detector.iter_channels(now) {
                if let Err(error) = reading
                    && !is_fault(quantity, error)
                {
                    notices.push(Notice::Channel { node: node(), quantity, error });
                }
            }
        }
        let drifted_channels: BTreeSet<Quantity> =
            self.zone_node.iter_detectors().flat_map(NodeDetector::iter_drifted_channels).collect();
        for quantity in drifted_channels {
            notices.push(Notice::BaselineDrifted { node: node(), quantity });
        }
        let labels = supervisor.list_recent_unknown_labels(now);
        if !labels.is_empty() {
            notices.push(Notice::UnknownLabels { node: node(), labels });
        }
        notices
    }

    /// Whether every required channel has a valid reading. A node that is not
    /// disabled and has never reported may have any sensor, so it counts as missing one.
    fn has_all_channels(self) -> bool {
        let has_reported = self.supervisor.iter_expected_channels().next().is_some();
        let mut named_channels =
            self.zone_node.iter_named_channels().filter(|channel| Modality::from_quantity(channel.quantity).is_some());
        (has_reported || self.supervisor.flags.is_alarm_device || self.is_node_disabled())
            && named_channels.all(|channel| channel.get_reading(self.now).is_ok())
            && self.iter_required_channels().all(|quantity| self.detector.get_reading(quantity, self.now).is_ok())
    }

    fn get_expected_modalities(self) -> ModalitySet {
        self.iter_required_channels().filter_map(Modality::from_quantity).collect()
    }

    /// Yields each listed or known channel that detection uses and that is not disabled. It may yield one twice.
    fn iter_required_channels(self) -> impl Iterator<Item = Quantity> {
        let channels = self.supervisor.config.expected_sensors.iter().chain(&self.supervisor.known_channels);
        channels.copied().filter(move |quantity| {
            Modality::from_quantity(*quantity).is_some() && !self.is_channel_disabled(*quantity)
        })
    }

    /// Whether usable readings can still be expected without intervention.
    fn is_starting_up(self) -> bool {
        self.supervisor.is_in_startup_grace(self.now)
            || self.detector.iter_channels(self.now).any(|(_, reading)| reading == Err(ReadingError::WarmingUp))
    }

    /// Whether at least one channel is not stale.
    fn is_reporting(self) -> bool {
        let mut channels = self.zone_node.iter_detectors().flat_map(|detector| detector.iter_channels(self.now));
        channels.any(|(_, reading)| reading != Err(ReadingError::Stale))
    }

    fn is_node_disabled(self) -> bool {
        self.overrides.iter_disabled_channels(self.supervisor.name()).any(|channel| channel.is_none())
    }

    fn is_channel_disabled(self, quantity: Quantity) -> bool {
        self.overrides.is_channel_disabled(self.supervisor.name(), quantity)
    }
}

/// Warm-up, and any error of a channel that detection does not use, is a notice and not a fault.
fn is_fault(quantity: Quantity, error: ReadingError) -> bool {
    Modality::from_quantity(quantity).is_some() && error != ReadingError::WarmingUp
}
