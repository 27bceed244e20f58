//! Generates sites and edits to them. Each edit has one reading, so the gateway can infer which entity is which.

use std::collections::BTreeMap;

use emberwatch_core::Trigger;
use rand::RngExt;
use rand::seq::{IndexedRandom, IteratorRandom};
use rand_chacha::ChaCha8Rng;

use crate::air::Sensor;
use crate::device::{Device, SensorMode};
use crate::models::ModelKind;
use crate::site::{Id, Node, Output, Site, Zone};

/// Zones, nodes and outputs share few names, so that names are often reused.
const NAMES: [&str; 9] = ["a", "b", "c", "d", "e", "f", "g", "h", "i"];
const MAX_ZONE_COUNT: usize = 4;
const MAX_NODE_COUNT: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Edit {
    Rename,
    SwapNames,
    Reorder,
    MoveNode,
    RemoveNode,
    AddNode,
    AddZone,
    RestoreZone,
    ChangePort,
    ChangeInterval,
    ChangeModel,
    ListSensors,
    ReplaceOutput,
}

impl Edit {
    pub fn generate(rng: &mut ChaCha8Rng) -> Self {
        use Edit::*;
        let common = [Rename, SwapNames, RemoveNode, ListSensors];
        let rare = [Reorder, MoveNode, AddNode, AddZone, RestoreZone, ChangePort, ChangeInterval, ChangeModel];
        [&common[..], &common, &rare, &[Rename, ReplaceOutput]].concat().choose(rng).copied().unwrap()
    }
}

pub struct SiteEditor<'a> {
    pub site: &'a mut Site,
    pub devices: &'a mut BTreeMap<Id, Device>,
    /// The latched zones that have left the config. Their names are still in use.
    pub removed_zones: BTreeMap<Id, String>,
    pub base_interval_ms: u64,
    pub rng: &'a mut ChaCha8Rng,
    pub now: u64,
}

impl SiteEditor<'_> {
    pub fn populate_site(&mut self) {
        for _ in 0..self.rng.random_range(2..=3) {
            self.apply_edit(Edit::AddZone);
        }
        for _ in 0..self.rng.random_range(0..=2) {
            self.apply_edit(Edit::AddNode);
        }
        for trigger in
            [Trigger::Watch, Trigger::Warning, Trigger::Critical, Trigger::Limit, Trigger::Co, Trigger::Fault]
        {
            self.add_output(trigger);
        }
    }

    /// Returns `None`, and changes nothing, if the site does not allow `edit`.
    pub fn apply_edit(&mut self, edit: Edit) -> Option<()> {
        let zone_id = self.site.zones.keys().copied().choose(self.rng);
        let node_id = self.site.nodes.keys().copied().choose(self.rng);
        match edit {
            Edit::Rename => self.rename_entities(zone_id?, node_id?)?,
            Edit::SwapNames => self.swap_names()?,
            Edit::Reorder => self.site.is_reversed ^= true,
            Edit::MoveNode => self.site.nodes.get_mut(&node_id?)?.zone = zone_id?,
            Edit::RemoveNode => {
                let node_id = node_id.filter(|_| self.site.nodes.len() > 1)?;
                self.site.nodes.remove(&node_id);
                self.devices.remove(&node_id);
            }
            Edit::AddNode => self.add_node(zone_id?)?,
            Edit::AddZone => {
                let name = self.find_unused_zone_name()?;
                let zone_id = self.site.allocate_id();
                self.add_zone(zone_id, name)?;
            }
            Edit::RestoreZone => {
                let (zone_id, name) = self.removed_zones.pop_first()?;
                self.add_zone(zone_id, name)?;
            }
            Edit::ChangePort => self.site.nodes.get_mut(&node_id?)?.port = self.site.allocate_id(),
            Edit::ChangeInterval => self.site.nodes.get_mut(&node_id?)?.interval_ms = self.generate_interval(),
            Edit::ChangeModel => {
                let zone = self.generate_zone(self.site.zones[&zone_id?].name.clone());
                self.site.zones.insert(zone_id?, zone);
            }
            Edit::ListSensors => self.site.nodes.get_mut(&node_id?)?.listed_sensors = self.generate_list(node_id?),
            Edit::ReplaceOutput => {
                let output_id = self.site.outputs.keys().copied().choose(self.rng)?;
                self.add_output(self.site.outputs[&output_id].trigger);
                self.site.outputs.remove(&output_id);
            }
        }
        self.remove_empty_zones();
        self.site.revision += 1;
        Some(())
    }

    fn remove_empty_zones(&mut self) {
        let Site { zones, nodes, outputs, .. } = self.site;
        zones.retain(|id, _| nodes.values().any(|node| node.zone == *id));
        for output in outputs.values_mut() {
            output.zone.take_if(|zone_id| !zones.contains_key(zone_id));
        }
    }

    /// Renames any subset of one zone, one node and one output.
    fn rename_entities(&mut self, zone_id: Id, node_id: Id) -> Option<()> {
        let zone_name = self.find_unused_zone_name()?;
        let node_name = find_unused_name(self.site.nodes.values().map(|node| &node.name), self.rng)?;
        let output_name = find_unused_name(self.site.outputs.values().map(|output| &output.name), self.rng)?;
        if self.rng.random_bool(0.7) {
            self.site.zones.get_mut(&zone_id)?.name = zone_name;
        }
        if self.rng.random_bool(0.5) {
            self.site.nodes.get_mut(&node_id)?.name = node_name;
        }
        if self.rng.random_bool(0.5) {
            self.site.outputs.values_mut().choose(self.rng)?.name = output_name;
        }
        Some(())
    }

    fn swap_names(&mut self) -> Option<()> {
        let names: Vec<&mut String> = match self.rng.random_range(0..3) {
            0 => self.site.zones.values_mut().map(|zone| &mut zone.name).collect(),
            1 => self.site.nodes.values_mut().map(|node| &mut node.name).collect(),
            _ => self.site.outputs.values_mut().map(|output| &mut output.name).collect(),
        };
        let [first, second]: [&mut String; 2] = names.into_iter().sample(self.rng, 2).try_into().ok()?;
        std::mem::swap(first, second);
        Some(())
    }

    fn find_unused_zone_name(&mut self) -> Option<String> {
        find_unused_name(self.site.zones.values().map(|zone| &zone.name).chain(self.removed_zones.values()), self.rng)
    }

    fn add_zone(&mut self, zone_id: Id, name: String) -> Option<()> {
        if self.site.zones.len() >= MAX_ZONE_COUNT || self.site.zones.contains_key(&zone_id) {
            return None;
        }
        self.add_node(zone_id)?;
        let zone = self.generate_zone(name);
        self.site.zones.insert(zone_id, zone);
        Some(())
    }

    fn add_node(&mut self, zone_id: Id) -> Option<()> {
        if self.site.nodes.len() >= MAX_NODE_COUNT {
            return None;
        }
        let name = find_unused_name(self.site.nodes.values().map(|node| &node.name), self.rng)?;
        let id = self.site.allocate_id();
        let board_id = format!("board-{id}");
        self.devices.insert(id, Device::generate(board_id.clone(), self.rng, self.now));
        let node = Node {
            name,
            zone: zone_id,
            port: id,
            interval_ms: self.generate_interval(),
            is_interval_configured: self.base_interval_ms > 1000 || self.rng.random_bool(0.5),
            listed_sensors: self.generate_list(id),
            board_id: self.rng.random_bool(0.4).then_some(board_id),
        };
        self.site.nodes.insert(id, node);
        Some(())
    }

    fn add_output(&mut self, trigger: Trigger) {
        let output = Output {
            name: find_unused_name(self.site.outputs.values().map(|output| &output.name), self.rng).unwrap(),
            trigger,
            zone: self.site.zones.keys().copied().choose(self.rng).filter(|_| self.rng.random_bool(0.3)),
            is_sounder: !matches!(trigger, Trigger::Watch | Trigger::Fault) && self.rng.random_bool(0.4),
        };
        let id = self.site.allocate_id();
        self.site.outputs.insert(id, output);
    }

    fn generate_zone(&mut self, name: String) -> Zone {
        use ModelKind::*;
        let models = [CoOnly, AlwaysZero, AlwaysZero, AlwaysOne, ReturnsError, ReturnsNan, NotLoaded];
        Zone {
            name,
            model: if self.rng.random_bool(0.5) { Proportional } else { *models.choose(self.rng).unwrap() },
            is_kitchen: self.rng.random_bool(0.2),
            needs_confirmation: self.rng.random_bool(0.2),
        }
    }

    fn generate_interval(&mut self) -> u64 {
        (self.base_interval_ms * [1, 1, 1, 2, 3].choose(self.rng).unwrap()).min(900_000)
    }

    /// Returns no list, a list of the working sensors, or an incomplete list.
    fn generate_list(&mut self, node_id: Id) -> Vec<Sensor> {
        let sensors = self.devices[&node_id].sensors.iter();
        let working = sensors.filter(|(_, state)| state.mode == SensorMode::Working).map(|(sensor, _)| *sensor);
        working.take(*[0, 0, 1, 5, 5].choose(self.rng).unwrap()).collect()
    }
}

fn find_unused_name<'a>(used_names: impl Iterator<Item = &'a String>, rng: &mut ChaCha8Rng) -> Option<String> {
    let used_names: Vec<&str> = used_names.map(String::as_str).collect();
    NAMES.into_iter().filter(|name| !used_names.contains(name)).take(2).choose(rng).map(String::from)
}
