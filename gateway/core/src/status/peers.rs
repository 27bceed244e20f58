//! The site view: the summaries of the other gateways, merged with this gateway's status.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use emberwatch_detect::State;
use serde::{Deserialize, Serialize};

use super::schema::{Status, ZoneStatus};
use crate::diagnostics::{Fault, fields};

const MAX_PEERS: usize = 256;
const MAX_ZONES: usize = 10_000;
const PEER_TIMEOUT: Duration = GatewaySummary::PUBLISH_INTERVAL.saturating_mul(3);

/// What a gateway publishes for its peers. Other releases read it: add optional fields only.
#[derive(Serialize, Deserialize)]
pub struct GatewaySummary {
    name: String,
    #[serde(flatten, with = "fields::faults")]
    faults: Vec<Fault>,
    zones: Vec<ZoneStatus>,
}

impl GatewaySummary {
    /// An unchanged summary is published again after this long, as a sign of life.
    pub const PUBLISH_INTERVAL: Duration = Duration::from_secs(5);

    pub fn from_status(gateway_name: &str, status: &Status) -> Self {
        let summarize_zone =
            |zone: &ZoneStatus| ZoneStatus { nodes: Vec::new(), notices: Vec::new(), learning: None, ..zone.clone() };
        Self {
            name: gateway_name.to_owned(),
            faults: status.faults.clone(),
            zones: status.zones.iter().map(summarize_zone).collect(),
        }
    }

    /// Stands in for a summary that could not be parsed.
    pub fn unreadable(gateway_name: &str) -> Self {
        Self { name: gateway_name.to_owned(), faults: vec![Fault::PeerSummaryUnreadable], zones: Vec::new() }
    }
}

struct Peer {
    summary: GatewaySummary,
    /// `None` if the peer is known to be offline, or only a retained summary has been received.
    last_seen_at: Option<Instant>,
}

#[derive(Default)]
pub struct Peers {
    /// The site view is switched on.
    pub is_enabled: bool,
    peers_by_id: BTreeMap<String, Peer>,
    /// When a summary was last rejected because of `MAX_PEERS` or `MAX_ZONES`.
    last_overflow_at: Option<Instant>,
}

impl Peers {
    /// Stores the summary of the peer `id`. A retained summary shows that the peer exists, but not that it is running.
    pub fn update_peer(&mut self, id: &str, summary: GatewaySummary, is_retained: bool, now: Instant) {
        let other_peers = self.peers_by_id.iter().filter(|(other_id, _)| *other_id != id);
        let other_zone_count: usize = other_peers.clone().map(|(_, peer)| peer.summary.zones.len()).sum();
        if other_peers.count() >= MAX_PEERS || other_zone_count + summary.zones.len() > MAX_ZONES {
            self.last_overflow_at = Some(now);
        } else {
            self.peers_by_id.insert(id.to_owned(), Peer { summary, last_seen_at: (!is_retained).then_some(now) });
        }
    }

    pub fn mark_peer_offline(&mut self, id: &str) {
        if let Some(peer) = self.peers_by_id.get_mut(id) {
            peer.last_seen_at = None;
        }
    }

    pub fn remove_peer(&mut self, id: &str) {
        self.peers_by_id.remove(id);
    }

    /// Returns whether the peer `id` is online, and the states of its zones. Viewers are updated when these change.
    pub fn get_peer_states(&self, id: &str) -> Option<(bool, Vec<State>)> {
        let peer = self.peers_by_id.get(id)?;
        Some((peer.last_seen_at.is_some(), peer.summary.zones.iter().map(|zone| zone.state).collect()))
    }

    /// Returns `local_status` extended by the zones and faults of every peer, each labelled with the peer's name.
    pub fn merge_status(&self, local_status: &Status, now: Instant) -> Status {
        let mut site = Status { awaits_reset: false, ..local_status.clone() };
        if self.last_overflow_at.is_some_and(|overflow_at| now - overflow_at <= PEER_TIMEOUT) {
            site.faults.push(Fault::PeerLimitExceeded { max_peers: MAX_PEERS, max_zones: MAX_ZONES });
        }
        for Peer { summary, last_seen_at } in self.peers_by_id.values() {
            let gateway = &summary.name;
            let is_silent = last_seen_at.is_none_or(|seen_at| now - seen_at > PEER_TIMEOUT);
            if is_silent {
                site.faults.push(Fault::PeerSilent { gateway: gateway.clone() });
            }
            for fault in &summary.faults {
                site.faults.push(Fault::Peer { gateway: gateway.clone(), fault: Box::new(fault.clone()) });
            }
            for zone in &summary.zones {
                let mut zone = zone.clone();
                zone.id = format!("{} ({gateway})", if zone.id.is_empty() { &zone.name } else { &zone.id });
                zone.name = format!("{} ({gateway})", zone.name);
                zone.floor.get_or_insert_with(|| gateway.clone());
                if is_silent {
                    mark_zone_outdated(&mut zone);
                }
                site.zones.push(zone);
            }
        }
        site
    }
}

/// Makes the zone of a silent peer `unknown`. An alarm is kept, since the fire may be what silenced the peer.
fn mark_zone_outdated(zone: &mut ZoneStatus) {
    zone.faults = vec![Fault::ZoneGatewaySilent];
    zone.risk = None;
    zone.live_state = State::Unknown;
    zone.air_clear = false;
    if zone.state < State::Warning {
        zone.state = State::Unknown;
        zone.hazard = None;
        zone.effective_state = State::Unknown;
        zone.reason = String::new();
        zone.recommendation = "Check its gateway.".into();
    }
}
