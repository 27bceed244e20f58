//! The sensors that a zone has learned from, so that a new or moved smoke sensor is noticed.

use std::collections::BTreeMap;

use emberwatch_detect::{ChannelSet, Modality};
use emberwatch_quantities::Quantity;
use serde::{Deserialize, Serialize};

use crate::config::NodeConfig;
use crate::identity::{EntityKind, Renames};

/// One entry for each of the zone's nodes, in their order.
pub(super) struct KnownSensors(Vec<KnownNode>);

#[derive(Clone, Default)]
struct KnownNode {
    /// Empty for the node of a recording.
    name: String,
    /// The board id that the config requires.
    board_id: Option<String>,
    /// Every channel that has been healthy in this zone.
    channels: ChannelSet,
}

/// By node name, the nodes that have a smoke sensor.
pub(super) type StoredSensors = BTreeMap<String, StoredNode>;

/// This is a stored format: add optional fields only.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct StoredNode {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    board_id: Option<String>,
    smoke_channels: Vec<String>,
}

fn iter_smoke_quantities(channels: ChannelSet) -> impl Iterator<Item = Quantity> {
    let is_smoke = |quantity: &Quantity| Modality::from_quantity(*quantity) == Some(Modality::Smoke);
    Quantity::ALL.into_iter().filter(move |quantity| channels.contains(*quantity)).filter(is_smoke)
}

impl KnownSensors {
    pub fn new(node_count: usize) -> Self {
        Self(vec![KnownNode::default(); node_count])
    }

    /// Replaces the nodes with `configs`. A node stays known if it was in this zone, with the same board.
    pub fn apply_config(&mut self, configs: &[NodeConfig], renames: &Renames) {
        let mut stored = self.to_stored();
        renames.rename_keys(EntityKind::Node, &mut stored);
        let create_node = |config: &NodeConfig| KnownNode {
            name: config.name.clone(),
            board_id: config.id.clone(),
            channels: ChannelSet::default(),
        };
        self.0 = configs.iter().map(create_node).collect();
        self.restore_channels(&stored);
    }

    /// Records each node's healthy channels. Returns whether any of them is a smoke sensor that was not known.
    pub fn record_channels(&mut self, healthy_channels: impl Iterator<Item = ChannelSet>) -> bool {
        let mut has_new_smoke_sensor = false;
        for (node, channels) in self.0.iter_mut().zip(healthy_channels) {
            let new_channels = channels.difference(node.channels);
            if !new_channels.is_empty() {
                node.channels = node.channels.union(new_channels);
                has_new_smoke_sensor |= iter_smoke_quantities(new_channels).next().is_some();
            }
        }
        has_new_smoke_sensor
    }

    pub fn forget_node(&mut self, node_index: usize) {
        self.0[node_index].channels = ChannelSet::default();
    }

    pub fn has_smoke_sensor(&self) -> bool {
        self.0.iter().any(|node| iter_smoke_quantities(node.channels).next().is_some())
    }

    pub fn to_stored(&self) -> StoredSensors {
        let store_node = |node: &KnownNode| {
            let smoke_channels = iter_smoke_quantities(node.channels).map(|quantity| quantity.to_string()).collect();
            (node.name.clone(), StoredNode { board_id: node.board_id.clone(), smoke_channels })
        };
        self.0.iter().map(store_node).filter(|(_, node)| !node.smoke_channels.is_empty()).collect()
    }

    /// Restores the channels of each node in `stored`, unless its config now requires another board.
    pub fn restore_channels(&mut self, stored: &StoredSensors) {
        for node in &mut self.0 {
            let Some(stored_node) = stored.get(&node.name) else { continue };
            let board_ids = node.board_id.as_ref().zip(stored_node.board_id.as_ref());
            if board_ids.is_none_or(|(board_id, stored_id)| board_id.eq_ignore_ascii_case(stored_id)) {
                let labels = stored_node.smoke_channels.iter();
                node.channels = labels.filter_map(|label| Quantity::from_name(label)).collect();
            }
        }
    }
}
