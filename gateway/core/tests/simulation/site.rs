//! The simulated config. Its entities have ids that the gateway never sees.

use std::collections::BTreeMap;

use emberwatch_core::{
    InputConfig, InputRole, NodeConfig, OutputConfig, Override, Profile, SiteConfig, Trigger, ZoneConfig,
};
use emberwatch_quantities::Millis;

use crate::air::Sensor;
use crate::models::ModelKind;

pub type Id = u32;

pub const INPUTS: [(&str, InputRole); 5] = [
    ("silence", InputRole::Silence),
    ("reset", InputRole::Reset),
    ("mains", InputRole::MainsFail),
    ("battery", InputRole::BatteryLow),
    ("smoke-alarm", InputRole::SmokeAlarm),
];

#[derive(Clone, Debug)]
pub struct Zone {
    pub name: String,
    pub model: ModelKind,
    pub is_kitchen: bool,
    pub needs_confirmation: bool,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub name: String,
    pub zone: Id,
    pub port: u32,
    /// The time between the node's samples.
    pub interval_ms: u64,
    /// Otherwise the gateway learns the interval.
    pub is_interval_configured: bool,
    pub listed_sensors: Vec<Sensor>,
    pub board_id: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Output {
    pub name: String,
    pub trigger: Trigger,
    /// `None` if it follows all zones.
    pub zone: Option<Id>,
    pub is_sounder: bool,
}

/// The target of an override, by id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    Silence,
    Hush(Id),
    Test(Id),
    DisabledZone(Id),
    DisabledOutput(Id),
    Trial(Id),
    OutputTest(Id),
    DisabledNode(Id, Option<Sensor>),
}

#[derive(Clone, Debug, Default)]
pub struct Site {
    pub zones: BTreeMap<Id, Zone>,
    pub nodes: BTreeMap<Id, Node>,
    pub outputs: BTreeMap<Id, Output>,
    /// The config lists zones, nodes and outputs in descending order of id.
    pub is_reversed: bool,
    pub revision: u32,
    last_id: Id,
}

impl Site {
    pub fn allocate_id(&mut self) -> Id {
        self.last_id += 1;
        self.last_id
    }

    pub fn iter_zone_nodes(&self, zone_id: Id) -> impl Iterator<Item = (Id, &Node)> {
        self.nodes.iter().filter(move |(_, node)| node.zone == zone_id).map(|(id, node)| (*id, node))
    }

    /// Returns the id of the output at `output_index` in the config.
    pub fn get_output_id(&self, output_index: usize) -> Id {
        self.apply_order(self.outputs.keys().copied())[output_index]
    }

    /// Returns `None` if the target is not in the site.
    pub fn to_override(&self, target: Target) -> Option<Override> {
        let get_zone_name = |id| self.zones.get(&id).map(|zone| zone.name.clone());
        let get_output_name = |id| self.outputs.get(&id).map(|output| output.name.clone());
        Some(match target {
            Target::Silence => Override::Silence,
            Target::Hush(id) => Override::Hush { zone: get_zone_name(id)? },
            Target::Test(id) => Override::Test { zone: get_zone_name(id)? },
            Target::DisabledZone(id) => Override::DisabledZone { zone: get_zone_name(id)? },
            Target::DisabledOutput(id) => Override::DisabledOutput { output: get_output_name(id)? },
            Target::Trial(id) => Override::Trial { output: get_output_name(id)? },
            Target::OutputTest(id) => Override::OutputTest { output: get_output_name(id)? },
            Target::DisabledNode(id, sensor) => Override::DisabledNode {
                node: self.nodes.get(&id)?.name.clone(),
                channel: sensor.map(|sensor| sensor.label().to_owned()),
            },
        })
    }

    pub fn to_config(&self) -> SiteConfig {
        let outputs = self.outputs.iter().map(|(id, output)| OutputConfig {
            name: output.name.clone(),
            connection: format!("gpio {id}"),
            trigger: output.trigger,
            zones: output.zone.iter().map(|zone_id| self.zones[zone_id].name.clone()).collect(),
            is_sounder: output.is_sounder,
            ..OutputConfig::default()
        });
        let first_zone_name = self.zones.values().next().map(|zone| zone.name.clone());
        let inputs = INPUTS.map(|(name, role)| InputConfig {
            name: name.into(),
            role,
            zone: first_zone_name.clone().filter(|_| role == InputRole::SmokeAlarm),
        });
        SiteConfig {
            zones: self.apply_order(self.zones.keys().map(|id| self.create_zone_config(*id))),
            outputs: self.apply_order(outputs),
            inputs: inputs.to_vec(),
            ..SiteConfig::default()
        }
    }

    fn create_zone_config(&self, zone_id: Id) -> ZoneConfig {
        let zone = &self.zones[&zone_id];
        let nodes = self.iter_zone_nodes(zone_id).map(|(_, node)| NodeConfig {
            name: node.name.clone(),
            id: node.board_id.clone(),
            connection: format!("serial {}", node.port),
            expected_interval: Millis(if node.is_interval_configured { node.interval_ms } else { 2000 }),
            is_interval_configured: node.is_interval_configured,
            expected_sensors: node.listed_sensors.iter().map(|sensor| sensor.to_quantity()).collect(),
            ..NodeConfig::default()
        });
        ZoneConfig {
            name: zone.name.clone(),
            nodes: self.apply_order(nodes),
            risk_models: zone.model.create_chain(),
            profile: zone.is_kitchen.then_some(Profile::Kitchen),
            model_load_error: (zone.model == ModelKind::NotLoaded).then(|| "the file is truncated".into()),
            needs_confirmation: zone.needs_confirmation,
            ..ZoneConfig::default()
        }
    }

    fn apply_order<T>(&self, items: impl Iterator<Item = T>) -> Vec<T> {
        let mut items: Vec<T> = items.collect();
        if self.is_reversed {
            items.reverse();
        }
        items
    }
}
