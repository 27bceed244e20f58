use std::collections::BTreeMap;

use emberwatch_quantities::Millis;

use super::zone::{ZoneAssessment, ZoneDetector};
use super::zone_node::ZoneNode;
use crate::config::ZoneConfig;
use crate::identity::{EntityKind, Renames};

/// The detectors of all zones, in the order of the last [`Self::apply_config`].
#[derive(Default)]
pub(crate) struct Detection {
    zones: Vec<ConfiguredZone>,
}

struct ConfiguredZone {
    zone_name: String,
    node_names: Vec<String>,
    needs_confirmation: bool,
    detector: ZoneDetector,
}

impl Detection {
    /// Each zone that remains keeps its state. Each node that remains keeps its baselines, in any zone.
    pub fn apply_config(&mut self, configs: &[ZoneConfig], renames: &Renames) {
        let mut old_detectors = BTreeMap::new();
        let mut old_nodes = BTreeMap::new();
        for mut zone in self.zones.drain(..) {
            old_nodes.extend(zone.node_names.into_iter().zip(zone.detector.take_nodes()));
            old_detectors.insert(zone.zone_name, zone.detector);
        }
        renames.rename_keys(EntityKind::Zone, &mut old_detectors);
        renames.rename_keys(EntityKind::Node, &mut old_nodes);
        for config in configs {
            let mut nodes = Vec::new();
            for node_config in &config.nodes {
                let old_node = old_nodes.remove(&node_config.name);
                let mut node = old_node.unwrap_or_else(|| ZoneNode::new(node_config.expected_interval));
                node.apply_config(node_config);
                nodes.push(node);
            }
            let mut detector = old_detectors.remove(&config.name).unwrap_or_else(|| ZoneDetector::new([], &[]));
            detector.reconfigure(nodes, &config.risk_models);
            detector.set_learning_enabled(!config.is_learning_disabled);
            detector.modify_learner(|learner| learner.apply_config(&config.nodes, renames));
            self.zones.push(ConfiguredZone {
                zone_name: config.name.clone(),
                node_names: config.nodes.iter().map(|node| node.name.clone()).collect(),
                needs_confirmation: config.needs_confirmation,
                detector,
            });
        }
    }

    /// Returns the assessment of the zone at `zone_index`. A faulty node cannot confirm a Critical, so confirmation is
    /// suspended while `has_sensor_fault`.
    pub fn evaluate_zone(&mut self, zone_index: usize, has_sensor_fault: bool, now: Millis) -> &ZoneAssessment {
        let zone = &mut self.zones[zone_index];
        zone.detector.set_needs_confirmation(zone.needs_confirmation && !has_sensor_fault);
        zone.detector.evaluate(now)
    }

    pub fn get_zone(&self, zone_index: usize) -> &ZoneDetector {
        &self.zones[zone_index].detector
    }

    pub fn get_zone_mut(&mut self, zone_index: usize) -> &mut ZoneDetector {
        &mut self.zones[zone_index].detector
    }
}
