//! The expected behaviour, written from the manual. It uses the core's public types to read a status, and none of
//! its logic or constants. It follows zones, nodes and outputs by the simulation's own ids.

mod channel;
mod commands;
mod detection;
mod inputs;
mod latches;
mod outputs;
mod records;
mod supervision;

use std::collections::{BTreeMap, BTreeSet};

use emberwatch_core::{Diagnostic, Event, Status, ZoneStatus};

use self::channel::Channel;
use self::records::{NodeRecord, ZoneRecord, ZoneSnapshot};
use crate::air::Sensor;
use crate::checks::{Check, CheckCounts, CheckResult, Violation, require};
use crate::operations::UserCommand;
use crate::site::{INPUTS, Id, Site, Target};

/// What the step did, as far as a check depends on it.
pub enum Cause {
    Report {
        node_id: Id,
        is_button_pressed: bool,
        is_node_latched: bool,
    },
    Command {
        command: UserCommand,
        force: bool,
        actor: &'static str,
        is_accepted: bool,
    },
    Button {
        command: UserCommand,
    },
    /// A reload that changed only names or their order.
    Rename,
    Start {
        is_certain: bool,
        follows_clean_stop: bool,
    },
    Other,
}

pub struct Observation<'a> {
    pub status: &'a Status,
    pub events: &'a [Event],
    pub output_levels: &'a BTreeMap<Id, bool>,
    pub cause: Cause,
    pub is_write_pending: bool,
    pub now: u64,
}

/// An override ends between these times. They differ because a restart rounds to whole seconds.
#[derive(Clone, Copy)]
struct Expiry {
    earliest: u64,
    latest: u64,
}

#[derive(Clone, Default)]
pub struct Oracle {
    site: Site,
    /// Includes each zone that has left the config while it is still listed.
    zones: BTreeMap<Id, ZoneRecord>,
    nodes: BTreeMap<Id, NodeRecord>,
    overrides: BTreeMap<Target, Expiry>,
    /// The id that the status shows for each entity.
    status_ids: BTreeMap<Id, String>,
    input_levels: [Option<bool>; INPUTS.len()],
    has_bad_config: bool,
    failed_output: Option<Id>,
    has_latched_fault: bool,
    /// Whether an alarm drove each alarm output at the last step.
    output_levels: BTreeMap<Id, bool>,
}

impl Oracle {
    pub fn new(site: &Site) -> Self {
        let mut oracle = Self::default();
        oracle.record_reload(site, 0);
        oracle
    }

    pub fn site(&self) -> &Site {
        &self.site
    }

    pub fn iter_zone_ids(&self) -> impl Iterator<Item = Id> {
        self.zones.keys().copied()
    }

    pub fn iter_removed_zones(&self) -> impl Iterator<Item = (Id, String)> {
        let removed = self.zones.iter().filter(|(id, _)| !self.site.zones.contains_key(id));
        removed.map(|(id, zone)| (*id, zone.name.clone()))
    }

    pub fn iter_override_targets(&self) -> impl Iterator<Item = Target> {
        self.overrides.keys().copied()
    }

    pub fn get_zone_name(&self, zone_id: Id) -> &str {
        &self.zones[&zone_id].name
    }

    /// Checks every rule against the result of one step, and records that result for the next.
    pub fn check_observation(&mut self, observation: &Observation, counts: &mut CheckCounts) -> CheckResult {
        self.check_command(observation, counts)?;
        self.check_overrides(observation, counts)?;
        let zones = self.match_zones(observation.status, counts)?;
        self.check_ids(observation, &zones, counts)?;
        let mut snapshots = BTreeMap::new();
        for (&zone_id, status) in &zones {
            let has_lost_channel = self.check_supervision(zone_id, status, observation, counts)?;
            self.check_detection(zone_id, status, observation, counts)?;
            let alarm = self.check_latch(zone_id, status, has_lost_channel, observation, counts)?;
            let is_model_fault = |code: &str| matches!(code, "inference_failed" | "model_not_loaded");
            let snapshot = ZoneSnapshot {
                state: status.state,
                live_state: status.live_state,
                hazards: status.hazards,
                is_latched: status.latched,
                is_isolated: self.is_isolated(zone_id),
                has_faults: !status.faults.is_empty(),
                sensor_fault_count: status.faults.iter().filter(|fault| !is_model_fault(fault.code())).count(),
                alarm,
            };
            self.check_transition(zone_id, &snapshot, observation, counts)?;
            snapshots.insert(zone_id, snapshot);
        }
        for (zone_id, zone) in &mut self.zones {
            zone.previous = snapshots.remove(zone_id);
        }
        self.check_gateway_faults(observation, counts)?;
        self.check_outputs(observation, counts)
    }

    /// Returns the status of each zone by id, and forgets each removed zone that is no longer listed.
    fn match_zones<'a>(
        &mut self,
        status: &'a Status,
        counts: &mut CheckCounts,
    ) -> Result<BTreeMap<Id, &'a ZoneStatus>, Violation> {
        let mut zones = BTreeMap::new();
        for (zone_id, zone) in &self.zones {
            if let Some(zone_status) = status.zones.iter().find(|zone_status| zone_status.name == zone.name) {
                zones.insert(*zone_id, zone_status);
            } else if zone.must_be_latched() || self.site.zones.contains_key(zone_id) {
                require!(counts, Check::CriticalStaysLatched, false, "zone {zone_id} is missing from the status");
            }
        }
        if zones.len() != status.zones.len() {
            require!(counts, Check::IdsAreStableAndUnique, false, "the status lists an unknown or duplicate zone");
        }
        self.zones.retain(|zone_id, _| zones.contains_key(zone_id));
        Ok(zones)
    }

    /// Checks the ids after each change of config, since nothing else affects them.
    fn check_ids(
        &mut self,
        observation: &Observation,
        zones: &BTreeMap<Id, &ZoneStatus>,
        counts: &mut CheckCounts,
    ) -> CheckResult {
        let status = observation.status;
        self.status_ids.retain(|id, _| {
            zones.contains_key(id) || self.site.nodes.contains_key(id) || self.site.outputs.contains_key(id)
        });
        if !observation.events.iter().any(|event| matches!(event.kind(), "reloaded" | "started")) {
            return Ok(());
        }
        let zone_ids: Vec<_> = zones.iter().map(|(id, zone)| (*id, &zone.id)).collect();
        let node_ids = self.site.nodes.iter().map(|(id, node)| {
            (*id, &zones[&node.zone].nodes.iter().find(|node_status| node_status.name == node.name).unwrap().id)
        });
        let output_ids = self.site.outputs.iter().map(|(id, output)| {
            (*id, &status.outputs.iter().find(|output_status| output_status.name == output.name).unwrap().id)
        });
        for ids in [zone_ids, node_ids.collect(), output_ids.collect()] {
            let mut used_ids = BTreeSet::new();
            for (id, status_id) in ids {
                let first_id = self.status_ids.entry(id).or_insert_with(|| status_id.clone());
                let is_valid = first_id == status_id && used_ids.insert(status_id);
                let check = Check::IdsAreStableAndUnique;
                require!(counts, check, is_valid, "entity {id} has the id {status_id}, and had {first_id}");
            }
        }
        Ok(())
    }

    fn is_active(&self, target: Target) -> bool {
        self.overrides.contains_key(&target)
    }

    fn is_isolated(&self, zone_id: Id) -> bool {
        self.is_active(Target::Test(zone_id)) || self.is_active(Target::DisabledZone(zone_id))
    }

    fn is_disabled(&self, node_id: Id, sensor: Sensor) -> bool {
        self.is_active(Target::DisabledNode(node_id, None))
            || self.is_active(Target::DisabledNode(node_id, Some(sensor)))
    }

    fn iter_channels(&self, zone_id: Id) -> impl Iterator<Item = &Channel> {
        self.site.iter_zone_nodes(zone_id).flat_map(|(node_id, _)| &self.nodes[&node_id].channels)
    }

    fn iter_valid_channels(&self, zone_id: Id) -> impl Iterator<Item = &Channel> {
        self.iter_channels(zone_id).filter(|channel| channel.is_valid)
    }

    /// Whether every listed or known sensor that is not disabled has a reading, and there is at least one.
    fn has_all_sensors(&self, zone_id: Id) -> bool {
        let is_complete = |node_id: Id, listed_sensors: &[Sensor]| {
            let record = &self.nodes[&node_id];
            let mut sensors = listed_sensors.iter().chain(&record.known_sensors).peekable();
            (sensors.peek().is_some() || self.is_active(Target::DisabledNode(node_id, None)))
                && sensors
                    .all(|sensor| record.channels[*sensor as usize].is_valid || self.is_disabled(node_id, *sensor))
        };
        self.iter_valid_channels(zone_id).next().is_some()
            && self.site.iter_zone_nodes(zone_id).all(|(node_id, node)| is_complete(node_id, &node.listed_sensors))
    }
}
