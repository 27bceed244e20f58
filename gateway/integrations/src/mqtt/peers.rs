//! Applies the other gateways' MQTT messages to the site view.

use std::time::Instant;

use emberwatch_core::{GatewaySummary, Peers};

use super::topics::{STATUS_LEVEL, SUMMARY_LEVEL};

/// Applies `payload` from the topic of the gateway `id` that ends in `level`. Returns whether any of that gateway's
/// states changed.
pub(super) fn apply_peer_message(peers: &mut Peers, id: &str, level: &str, payload: &str, is_retained: bool) -> bool {
    let previous_states = peers.get_peer_states(id);
    match (level, payload) {
        (STATUS_LEVEL, "offline") => peers.mark_peer_offline(id),
        (SUMMARY_LEVEL, "") => peers.remove_peer(id),
        (SUMMARY_LEVEL, _) => {
            let summary = serde_json::from_str(payload).unwrap_or_else(|_| GatewaySummary::unreadable(id));
            peers.update_peer(id, summary, is_retained, Instant::now());
        }
        _ => {}
    }
    previous_states != peers.get_peer_states(id)
}
