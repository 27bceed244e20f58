use std::sync::Mutex;

use emberwatch_config::{MqttNode, MqttSettings};

use super::devices::Devices;
use super::health::{GatewayHealth, NodeHealth};
use super::topics::Topics;
use crate::context::Context;

/// The state that outlives a session.
pub(super) struct SessionContext<'a> {
    pub gateway_name: &'a str,
    pub settings: &'a MqttSettings,
    pub nodes: &'a [MqttNode],
    pub context: &'a Context,
    pub topics: Topics,
    pub gateway_health: Mutex<GatewayHealth<'a>>,
    pub node_health: Mutex<NodeHealth<'a>>,
    pub devices: Mutex<Devices<'a>>,
}
