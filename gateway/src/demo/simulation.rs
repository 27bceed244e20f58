//! Sends the demo's readings to the engine.

use std::sync::mpsc;
use std::time::Duration;

use emberwatch_core::Command;
use emberwatch_formats::NodeMap;
use emberwatch_link::{DirectLink, Link, LinkAction};
use emberwatch_quantities::Millis;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use tokio::sync::mpsc::Sender;

use super::building::{CYCLE_PERIOD_S, ZONES};
use crate::daemon::EngineMessage;

/// Sends each node's reading to `engine` once a second, and resets all zones at the end of each cycle. Never returns.
///
/// The readings pass through the same parser as the lines from a serial port.
pub async fn simulate_nodes(engine: Sender<EngineMessage>) {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let mut links = ZONES.map(|_| DirectLink::new(NodeMap::default()));
    let mut ticks = tokio::time::interval(Duration::from_secs(1));
    loop {
        for cycle_time_s in 0..CYCLE_PERIOD_S {
            ticks.tick().await;
            for (zone, link) in ZONES.iter().zip(&mut links) {
                let line = zone.generate_line(cycle_time_s, &mut rng).unwrap_or_default() + "\n";
                for action in link.process_bytes(line.as_bytes(), Millis::ZERO) {
                    if let LinkAction::MessageReceived { message, .. } = action {
                        let node = zone.format_node_name().into();
                        engine.send(EngineMessage::NodeMessage { node, message }).await.ok();
                    }
                }
            }
        }
        let (reply, _) = mpsc::channel();
        let command = Command::Reset { zone: None, force: true };
        engine.send(EngineMessage::Command { command, actor: "the demo".into(), reply }).await.ok();
    }
}
