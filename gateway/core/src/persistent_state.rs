//! The state that survives a restart. This is the stored format of panel.json: add optional fields only.

use std::collections::{BTreeMap, BTreeSet};

use emberwatch_detect::{ChannelCheckpoint, State};
use emberwatch_quantities::{Millis, Quantity};
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer, Serialize};

use crate::detection::{Detection, StoredSensorNames};
use crate::diagnostics::{Diagnostic, Fault, fields};
use crate::identity::{EntityKind, Identities, Renames};
use crate::learning::StoredLearning;
use crate::panel::{Latch, Panel, StoredReadings, TestResponses, ZoneController};
use crate::status::{OverrideStatus, build_override_status};
use crate::supervision::{NodeDiagnosis, NodeLocation, Supervision, ZoneDiagnosis};

/// After a longer downtime, the air or the sensor may have changed, so the checkpoints are discarded.
const MAX_CHECKPOINT_AGE: Millis = Millis::from_mins(24 * 60);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PersistentState {
    /// By zone name.
    pub latches: BTreeMap<String, Latch>,
    overrides: Vec<OverrideStatus>,
    /// By the name of each zone in test.
    #[serde(rename = "tested")]
    test_responses: BTreeMap<String, TestResponses>,
    /// These last until a reset of all zones.
    #[serde(flatten, with = "fields::latched_faults")]
    pub latched_faults: Vec<Fault>,
    /// By node name, then by channel label: the baseline, the slow average and the CO dose.
    #[serde(rename = "learnt")]
    checkpoints: BTreeMap<String, BTreeMap<String, [f32; 3]>>,
    /// By node name, the labels of the channels that it has reported.
    #[serde(default, rename = "channels")]
    known_channels: BTreeMap<String, Vec<String>>,
    /// By the name of each node that has several sensors of one quantity.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    sensor_names: BTreeMap<String, StoredSensorNames>,
    #[serde(default)]
    faulty_nodes: BTreeSet<String>,
    /// By the name of each zone that is latched or in test.
    #[serde(default)]
    last_readings: BTreeMap<String, StoredReadings>,
    #[serde(default)]
    pub(crate) identities: Identities,
    /// By the name of each zone that learns. Unlike the checkpoints, it outlasts any downtime.
    #[serde(default, deserialize_with = "deserialize_learning")]
    learning: BTreeMap<String, StoredLearning>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum MaybeValid<T> {
    Valid(T),
    Invalid(IgnoredAny),
}

/// Drops what is malformed, since a zone can learn again and an error would lose the latches too.
fn deserialize_learning<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<BTreeMap<String, StoredLearning>, D::Error> {
    let MaybeValid::Valid(zones) = MaybeValid::<BTreeMap<String, _>>::deserialize(deserializer)? else {
        return Ok(BTreeMap::new());
    };
    let valid_zones = zones.into_iter().filter_map(|(name, learning)| match learning {
        MaybeValid::Valid(learning) => Some((name, learning)),
        MaybeValid::Invalid(_) => None,
    });
    Ok(valid_zones.collect())
}

impl PersistentState {
    /// Returns the state as it applies after the gateway has been off for `downtime`.
    pub fn apply_downtime(mut self, downtime: Millis) -> Self {
        for remaining_s in self.overrides.iter_mut().flat_map(|saved| &mut saved.remaining_s) {
            *remaining_s = remaining_s.saturating_sub(downtime.as_secs());
        }
        if downtime > MAX_CHECKPOINT_AGE {
            self.checkpoints.clear();
        }
        self
    }

    /// Adds `fault`, unless a fault with its key is already latched.
    pub fn add_latched_fault(&mut self, fault: Fault) {
        if self.latched_faults.iter().all(|latched| latched.to_key() != fault.to_key()) {
            self.latched_faults.push(fault);
        }
    }

    /// Returns the number of configured nodes, which bounds how much the state can grow.
    pub fn count_nodes(&self) -> usize {
        self.known_channels.len()
    }

    /// Renames what is restored after the config has been applied. The panel renames the latches itself.
    pub(crate) fn apply_renames(&mut self, renames: &Renames) {
        self.overrides = std::mem::take(&mut self.overrides)
            .into_iter()
            .filter_map(|saved| Some(OverrideStatus { target: saved.target.to_renamed(renames)?, ..saved }))
            .collect();
        renames.rename_keys(EntityKind::Zone, &mut self.test_responses);
        for responses in self.test_responses.values_mut() {
            renames.rename_keys(EntityKind::Node, responses);
        }
        renames.rename_keys(EntityKind::Zone, &mut self.last_readings);
        for readings in self.last_readings.values_mut() {
            renames.rename_keys(EntityKind::Node, readings);
        }
        renames.rename_keys(EntityKind::Zone, &mut self.learning);
        for learning in self.learning.values_mut() {
            learning.rename_nodes(renames);
        }
        renames.rename_keys(EntityKind::Node, &mut self.checkpoints);
        renames.rename_keys(EntityKind::Node, &mut self.known_channels);
        renames.rename_keys(EntityKind::Node, &mut self.sensor_names);
        self.faulty_nodes =
            self.faulty_nodes.iter().filter_map(|name| renames.get_new_name(EntityKind::Node, name)).collect();
    }

    /// `diagnoses` has one entry for each of the panel's zones, in the same order.
    pub(crate) fn capture<'a>(
        panel: &Panel,
        diagnoses: impl Iterator<Item = ZoneDiagnosis<'a>>,
        identities: &Identities,
        now: Millis,
    ) -> Self {
        let persistent_overrides =
            panel.overrides().list_active().into_iter().filter(|active| active.target.is_persistent());
        let mut state = Self {
            overrides: persistent_overrides.map(|active| build_override_status(active, now)).collect(),
            latched_faults: panel.faults().latched.clone(),
            identities: identities.clone(),
            ..Self::default()
        };
        for (zone, diagnosis) in panel.zones().iter().zip(diagnoses) {
            state.capture_zone(zone, diagnosis);
        }
        state
    }

    fn capture_zone(&mut self, zone: &ZoneController, diagnosis: ZoneDiagnosis) {
        let overrides = diagnosis.overrides;
        if let Some(latch) = zone.get_persistent_latch(overrides) {
            self.latches.insert(zone.name.clone(), latch);
        }
        if overrides.is_zone_in_test(&zone.name) {
            self.test_responses.insert(zone.name.clone(), zone.test_responses.clone());
        }
        if self.latches.contains_key(&zone.name) || overrides.is_zone_in_test(&zone.name) {
            self.last_readings.insert(zone.name.clone(), zone.last_readings.to_stored());
        }
        if let Some(learner) = diagnosis.detector.learner() {
            self.learning.insert(zone.name.clone(), learner.to_stored(diagnosis.now));
        }
        for node in diagnosis.iter_nodes() {
            self.capture_node(node, zone.get_state(overrides));
        }
    }

    fn capture_node(&mut self, node: NodeDiagnosis, zone_state: State) {
        let name = node.supervisor.name();
        let labels = node.supervisor.known_channels.iter().map(Quantity::to_string).collect();
        self.known_channels.insert(name.to_owned(), labels);
        let sensor_names = node.zone_node.sensor_names().to_stored();
        if !sensor_names.is_empty() {
            self.sensor_names.insert(name.to_owned(), sensor_names);
        }
        if !node.find_faults().is_empty() {
            self.faulty_nodes.insert(name.to_owned());
        }
        // A cold gas sensor reads like fumes against its warm baseline, so that is kept only from Watch upward.
        let checkpoints = node
            .zone_node
            .iter_checkpoints()
            .filter(|(quantity, ..)| zone_state >= State::Watch || *quantity != Quantity::GasResistanceOhm)
            .map(|(_, label, ChannelCheckpoint { baseline, slow_average, co_dose })| {
                (label, [baseline, slow_average, co_dose])
            });
        self.checkpoints.insert(name.to_owned(), checkpoints.collect());
    }

    /// Restores the known channels, the fault status and the checkpoints of every configured node.
    pub(crate) fn restore_nodes(&self, supervision: &mut Supervision, detection: &mut Detection, now: Millis) {
        let locations: Vec<NodeLocation> = supervision.iter_locations().collect();
        for location in locations {
            let supervisor = supervision.get_node_mut(location);
            let name = supervisor.name().to_owned();
            let labels = self.known_channels.get(&name).into_iter().flatten();
            supervisor.known_channels.extend(labels.filter_map(|label| Quantity::from_name(label)));
            if self.faulty_nodes.contains(&name) {
                supervisor.end_startup_grace(now);
            }
            let node = detection.get_zone_mut(location.zone_index).get_node_mut(location.node_index);
            if let Some(sensor_names) = self.sensor_names.get(&name) {
                node.restore_sensor_names(sensor_names);
            }
            for (label, &[baseline, slow_average, co_dose]) in self.checkpoints.get(&name).into_iter().flatten() {
                if let Some((detector, quantity)) = node.find_channel_mut(label) {
                    detector.restore_channel(quantity, ChannelCheckpoint { baseline, slow_average, co_dose });
                }
            }
        }
    }

    /// Restores what each of the panel's zones has learned.
    pub(crate) fn restore_learning(&self, panel: &Panel, detection: &mut Detection, now: Millis) {
        for (zone_index, zone) in panel.zones().iter().enumerate() {
            if let Some(stored) = self.learning.get(&zone.name) {
                detection.get_zone_mut(zone_index).modify_learner(|learner| learner.restore_learning(stored, now));
            }
        }
    }

    pub(crate) fn restore_panel(&self, panel: &mut Panel, now: Millis) {
        for saved in &self.overrides {
            panel.restore_override(&saved.target, &saved.actor, saved.remaining_s, now);
        }
        panel.restore_test_responses(&self.test_responses);
        panel.restore_last_readings(&self.last_readings);
    }
}
