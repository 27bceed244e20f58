//! The register map: block 0 describes the gateway, and each other block one zone.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::time::Instant;

use emberwatch_core::{State, Status, ZoneStatus};

const MAP_VERSION: u16 = 1;
const REGISTERS_PER_BLOCK: u16 = 10;
const GATEWAY_BLOCK: u16 = 0;
const UNKNOWN_RISK: u16 = 0xffff;

pub(super) struct RegisterMap {
    zones_by_block: BTreeMap<u16, String>,
    started_at: Instant,
}

impl RegisterMap {
    pub fn new(blocks_by_zone: &BTreeMap<String, u16>) -> Self {
        let zones_by_block = blocks_by_zone.iter().map(|(zone, block)| (*block, zone.clone())).collect();
        Self { zones_by_block, started_at: Instant::now() }
    }

    /// Returns the value of each of `addresses`. An unassigned register reads 0.
    pub fn read_registers(&self, addresses: RangeInclusive<u16>, status: &Status) -> Vec<u16> {
        let read_register = |address: u16| {
            let block = self.encode_block(address / REGISTERS_PER_BLOCK, status);
            block.get(usize::from(address % REGISTERS_PER_BLOCK)).copied().unwrap_or(0)
        };
        addresses.map(read_register).collect()
    }

    fn encode_block(&self, block: u16, status: &Status) -> Vec<u16> {
        if block == GATEWAY_BLOCK {
            return self.encode_gateway(status);
        }
        let zone_name = self.zones_by_block.get(&block);
        let zone = zone_name.and_then(|name| status.zones.iter().find(|zone| zone.name == *name));
        zone.map(encode_zone).unwrap_or_default()
    }

    fn encode_gateway(&self, status: &Status) -> Vec<u16> {
        let heartbeat = self.started_at.elapsed().as_secs() as u16;
        let worst_state = status.zones.iter().map(|zone| zone.effective_state).max().map_or(0, encode_state);
        let has_fault = !status.faults.is_empty() || status.zones.iter().any(|zone| !zone.faults.is_empty());
        let override_count = status.overrides.len() as u16;
        let zone_count = status.zones.len() as u16;
        vec![MAP_VERSION, heartbeat, worst_state, has_fault.into(), override_count, zone_count]
    }
}

fn encode_zone(zone: &ZoneStatus) -> Vec<u16> {
    let risk_per_mille = zone.risk.map_or(UNKNOWN_RISK, |risk| (1000.0 * risk) as u16);
    let has_fault = !zone.faults.is_empty();
    let hazards = zone.effective_hazards;
    let flags = [has_fault, zone.latched, zone.isolated, hazards.fire, hazards.co, zone.smoke_alarm];
    [encode_state(zone.effective_state), risk_per_mille].into_iter().chain(flags.map(u16::from)).collect()
}

/// An unassigned register reads 0, so 0 must not mean Normal.
fn encode_state(state: State) -> u16 {
    match state {
        State::Unknown => 0,
        State::Normal => 1,
        State::Watch => 2,
        State::Warning => 3,
        State::Critical => 4,
    }
}
