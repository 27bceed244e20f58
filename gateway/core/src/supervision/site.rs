use std::collections::{BTreeMap, HashMap};

use emberwatch_quantities::{Millis, Quantity};

use super::node::NodeSupervisor;
use crate::config::ZoneConfig;
use crate::identity::{EntityKind, Renames};

/// Detection, supervision and the panel all index zones and nodes in the order of the applied config.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct NodeLocation {
    pub zone_index: usize,
    pub node_index: usize,
}

pub(crate) struct ZoneSupervisor {
    pub(super) nodes: Vec<NodeSupervisor>,
    pub(super) model_load_error: Option<String>,
}

impl ZoneSupervisor {
    pub fn has_latched_node(&self) -> bool {
        self.nodes.iter().flat_map(|node| &node.board).any(|board| board.health.is_latched)
    }
}

/// The channels that a changed `sensors` list no longer contains.
pub(crate) struct UnlistedChannels {
    pub location: NodeLocation,
    pub quantities: Vec<Quantity>,
}

/// The supervisors of all nodes.
#[derive(Default)]
pub(crate) struct Supervision {
    zones: Vec<ZoneSupervisor>,
    locations_by_name: HashMap<String, NodeLocation>,
}

impl Supervision {
    /// Each node that remains keeps its state, in any zone. Returns the channels that are no longer expected.
    pub fn apply_config(&mut self, configs: &[ZoneConfig], renames: &Renames, now: Millis) -> Vec<UnlistedChannels> {
        let mut old_nodes: BTreeMap<String, NodeSupervisor> =
            self.zones.drain(..).flat_map(|zone| zone.nodes).map(|node| (node.name().to_owned(), node)).collect();
        renames.rename_keys(EntityKind::Node, &mut old_nodes);
        self.locations_by_name.clear();
        let mut unlisted_channels = Vec::new();
        for (zone_index, zone_config) in configs.iter().enumerate() {
            let mut nodes = Vec::new();
            for (node_index, config) in zone_config.nodes.iter().enumerate() {
                let location = NodeLocation { zone_index, node_index };
                let mut node =
                    old_nodes.remove(&config.name).unwrap_or_else(|| NodeSupervisor::new(config.clone(), now));
                if node.config.expected_sensors != config.expected_sensors && !config.expected_sensors.is_empty() {
                    let mut quantities = Quantity::ALL.to_vec();
                    quantities.retain(|quantity| !config.expected_sensors.contains(quantity));
                    unlisted_channels.push(UnlistedChannels { location, quantities });
                }
                node.apply_config(config.clone(), now);
                nodes.push(node);
                self.locations_by_name.insert(config.name.clone(), location);
            }
            self.zones.push(ZoneSupervisor { nodes, model_load_error: zone_config.model_load_error.clone() });
        }
        unlisted_channels
    }

    pub fn find_node(&self, name: &str) -> Option<NodeLocation> {
        self.locations_by_name.get(name).copied()
    }

    pub fn iter_locations(&self) -> impl Iterator<Item = NodeLocation> {
        self.locations_by_name.values().copied()
    }

    /// Returns the node that is actually connected to the port of the node at `port_location`.
    ///
    /// Swapped cables are a fault, but the readings still count for the right zone. A board whose id is not in the
    /// config is attributed to the port's node.
    pub fn resolve_connected_node(&self, port_location: NodeLocation) -> NodeLocation {
        let Some(id) = &self.get_node(port_location).unexpected_id else { return port_location };
        self.iter_locations().find(|location| self.get_node(*location).has_id(id)).unwrap_or(port_location)
    }

    pub fn get_zone(&self, zone_index: usize) -> &ZoneSupervisor {
        &self.zones[zone_index]
    }

    pub fn get_node(&self, location: NodeLocation) -> &NodeSupervisor {
        &self.zones[location.zone_index].nodes[location.node_index]
    }

    pub fn get_node_mut(&mut self, location: NodeLocation) -> &mut NodeSupervisor {
        &mut self.zones[location.zone_index].nodes[location.node_index]
    }

    /// Calls [`NodeSupervisor::forget_unlisted_channels`] for each node of the zone.
    pub fn forget_unlisted_channels(&mut self, zone_index: usize) {
        for node in &mut self.zones[zone_index].nodes {
            node.forget_unlisted_channels();
        }
    }

    /// Asks each node of the zone to clear its own latch.
    pub fn request_node_resets(&mut self, zone_index: usize, now: Millis) {
        for board in self.zones[zone_index].nodes.iter_mut().flat_map(|node| &mut node.board) {
            board.request_reset(now);
        }
    }
}
