use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::matching::match_by_score;
use super::rename::{EntityKind, Rename, Renames};
use crate::config::{SiteConfig, Trigger};

/// The zones, nodes and outputs of the last applied config, in its order, and the latched zones that have left it. This
/// is a stored format: add optional fields only.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Identities {
    zones: Vec<Identity>,
    nodes: Vec<Identity>,
    outputs: Vec<Identity>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Identity {
    /// The entity's first name, with a suffix if that was already an id.
    id: String,
    name: String,
    /// For a node or an output. Empty if unknown.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    connection: String,
    /// For a node: the name of its zone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    zone: Option<String>,
    /// For a node: the board id that the config requires.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    board_id: Option<String>,
    /// For an output.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    trigger: Option<Trigger>,
}

impl Identity {
    /// Scores the evidence that the nodes or outputs `self` and `other` are the same one. Where a name and a
    /// connection point to different entities, the board id decides, then the zone or the trigger, and then the
    /// connection.
    fn compute_similarity(&self, other: &Self) -> u32 {
        let has_same_board = self.board_id.is_some() && self.board_id == other.board_id;
        let has_same_connection = !self.connection.is_empty() && self.connection == other.connection;
        let has_same_name = self.name == other.name;
        if !(has_same_board || has_same_connection || has_same_name) {
            return 0;
        }
        let has_same_role = self.zone == other.zone && self.trigger == other.trigger;
        16 * u32::from(has_same_board)
            + 5 * u32::from(has_same_connection)
            + 4 * u32::from(has_same_name)
            + 2 * u32::from(has_same_role)
    }
}

impl Identities {
    /// Replaces the identities with those of `config`, and returns the renames. A zone that is not in `config` keeps
    /// its id and its name until [`Self::retain_latched_zones`] drops it.
    pub fn apply_config(&mut self, config: &SiteConfig) -> Renames {
        let old = std::mem::replace(self, Self::from_config(config));
        let node_matches = match_connections(&old.nodes, &self.nodes);
        let output_matches = match_connections(&old.outputs, &self.outputs);
        let mut zone_matches = self.match_zones(&old, &node_matches);
        for (old_index, zone) in old.zones.iter().enumerate() {
            if !zone_matches.contains(&Some(old_index)) {
                self.zones.push(zone.clone());
                zone_matches.push(Some(old_index));
            }
        }
        let mut renames = Renames::default();
        assign_ids(EntityKind::Zone, &old.zones, &mut self.zones, &zone_matches, &mut renames);
        assign_ids(EntityKind::Node, &old.nodes, &mut self.nodes, &node_matches, &mut renames);
        assign_ids(EntityKind::Output, &old.outputs, &mut self.outputs, &output_matches, &mut renames);
        renames
    }

    /// Drops each zone that has no nodes, unless `is_latched` returns true for its name.
    pub fn retain_latched_zones(&mut self, is_latched: impl Fn(&str) -> bool) {
        let configured_names: HashSet<&str> = self.nodes.iter().filter_map(|node| node.zone.as_deref()).collect();
        self.zones.retain(|zone| configured_names.contains(zone.name.as_str()) || is_latched(&zone.name));
    }

    /// Adds a zone called `name` unless there is one. A state of release 0.1.0 has latches without identities.
    pub fn ensure_zone(&mut self, name: &str) {
        if !self.zones.iter().any(|zone| zone.name == name) {
            self.zones.push(Identity { id: name.to_owned(), name: name.to_owned(), ..Identity::default() });
        }
    }

    fn from_config(config: &SiteConfig) -> Self {
        let mut identities = Self::default();
        for zone in &config.zones {
            identities.zones.push(Identity { name: zone.name.clone(), ..Identity::default() });
            identities.nodes.extend(zone.nodes.iter().map(|node| Identity {
                id: String::new(),
                name: node.name.clone(),
                connection: node.connection.clone(),
                zone: Some(zone.name.clone()),
                board_id: node.id.as_ref().map(|id| id.to_lowercase()),
                trigger: None,
            }));
        }
        identities.outputs.extend(config.outputs.iter().map(|output| Identity {
            name: output.name.clone(),
            connection: output.connection.clone(),
            trigger: Some(output.trigger),
            ..Identity::default()
        }));
        identities
    }

    /// Pairs zones by an identical set of nodes, then by name, and then by the number of nodes that they share.
    fn match_zones(&self, old: &Self, node_matches: &[Option<usize>]) -> Vec<Option<usize>> {
        let mut shared_counts: HashMap<(&str, &str), u32> = HashMap::new();
        for (node, old_index) in self.nodes.iter().zip(node_matches) {
            if let Some((old_zone, new_zone)) =
                old_index.and_then(|index| old.nodes[index].zone.as_deref().zip(node.zone.as_deref()))
            {
                *shared_counts.entry((old_zone, new_zone)).or_default() += 1;
            }
        }
        let old_node_counts = old.count_nodes_by_zone();
        let new_node_counts = self.count_nodes_by_zone();
        let mut matches = match_by_score(old.zones.len(), self.zones.len(), |old_index, new_index| {
            let old_name = old.zones[old_index].name.as_str();
            let new_name = self.zones[new_index].name.as_str();
            let shared_count = shared_counts.get(&(old_name, new_name)).copied().unwrap_or(0);
            let has_same_nodes = shared_count > 0
                && shared_count == old_node_counts[old_index]
                && shared_count == new_node_counts[new_index];
            (u32::from(has_same_nodes) << 25) + (u32::from(old_name == new_name) << 24) + shared_count
        });

        // A zone that takes the name of one that was not itself renamed is that zone, so that no latch is displaced.
        let find_old_index = |name: &str| old.zones.iter().position(|zone| zone.name == name);
        let is_displacing = |matches: &[Option<usize>], new_index: usize| {
            find_old_index(&self.zones[new_index].name).is_some_and(|old_index| !matches.contains(&Some(old_index)))
        };
        while let Some(new_index) = (0..matches.len()).find(|new_index| is_displacing(&matches, *new_index)) {
            matches[new_index] = find_old_index(&self.zones[new_index].name);
        }
        matches
    }

    fn count_nodes_by_zone(&self) -> Vec<u32> {
        let count_nodes = |zone: &Identity| self.list_node_names(&zone.name).len() as u32;
        self.zones.iter().map(count_nodes).collect()
    }

    pub fn list_node_names(&self, zone: &str) -> Vec<String> {
        let nodes = self.nodes.iter().filter(|node| node.zone.as_deref() == Some(zone));
        nodes.map(|node| node.name.clone()).collect()
    }

    /// Maps the name of each entity of `kind` to its id.
    pub fn map_ids(&self, kind: EntityKind) -> HashMap<&str, &str> {
        let identities = match kind {
            EntityKind::Zone => &self.zones,
            EntityKind::Node => &self.nodes,
            EntityKind::Output => &self.outputs,
        };
        identities.iter().map(|identity| (identity.name.as_str(), identity.id.as_str())).collect()
    }
}

fn match_connections(old: &[Identity], new: &[Identity]) -> Vec<Option<usize>> {
    match_by_score(old.len(), new.len(), |old_index, new_index| old[old_index].compute_similarity(&new[new_index]))
}

/// Gives each of `new` the id of its match or an unused one, and appends a rename for each match with another name.
fn assign_ids(
    kind: EntityKind,
    old: &[Identity],
    new: &mut [Identity],
    matches: &[Option<usize>],
    renames: &mut Renames,
) {
    // Like zone names, zone ids must differ in more than case, since MQTT topics have them in lower case.
    let normalize_id = |id: &str| if kind == EntityKind::Zone { id.to_lowercase() } else { id.to_owned() };
    let mut used_ids: HashSet<String> =
        matches.iter().flatten().map(|old_index| normalize_id(&old[*old_index].id)).collect();
    for (identity, old_index) in new.iter_mut().zip(matches) {
        let Some(old_identity) = old_index.map(|old_index| &old[old_index]) else {
            identity.id = identity.name.clone();
            let mut suffix = 1;
            while !used_ids.insert(normalize_id(&identity.id)) {
                suffix += 1;
                identity.id = format!("{} {suffix}", identity.name);
            }
            continue;
        };
        identity.id = old_identity.id.clone();
        if old_identity.name != identity.name {
            renames.0.push(Rename { kind, from: old_identity.name.clone(), to: identity.name.clone() });
        }
    }
}
