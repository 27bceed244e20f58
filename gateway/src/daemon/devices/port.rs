//! Selects the reader for a port's protocol.

use emberwatch_config::{Port, PortProtocol};
use emberwatch_link::{BusLink, DirectLink, PlantowerLink};

use super::i2c::run_i2c_bus;
use super::node_names::NodeNames;
use super::serial::run_serial_port;
use crate::daemon::message::EngineSender;

/// Sends the messages and link errors of the nodes on `port` to `engine`, under the names in `nodes`. Returns
/// only if it cannot continue.
pub async fn run_port(port: Port, nodes: NodeNames, engine: EngineSender) {
    match &port.protocol {
        PortProtocol::Direct { map, .. } => {
            run_serial_port(&port, &nodes, || DirectLink::new(map.clone()), &engine).await
        }
        PortProtocol::Bus(addresses) => {
            run_serial_port(&port, &nodes, || BusLink::new(addresses.iter().copied()), &engine).await;
        }
        PortProtocol::Plantower => run_serial_port(&port, &nodes, PlantowerLink::default, &engine).await,
        PortProtocol::I2c(i2c_config) => run_i2c_bus(&port.path, nodes, i2c_config, engine).await,
    }
}
