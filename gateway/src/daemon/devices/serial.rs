//! Reads one serial port, and reopens it after every disconnection.

use std::time::Duration;

use emberwatch_config::Port;
use emberwatch_core::LinkError;
use emberwatch_link::{Link, LinkAction};
use emberwatch_quantities::Millis;
use tokio::io::AsyncReadExt;
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, timeout};
use tokio_serial::{SerialPortBuilderExt, SerialStream};

use super::descriptors::check_descriptor_reserve;
use super::node_names::NodeNames;
use crate::daemon::message::{EngineMessage, EngineSender};
use crate::daemon::panic_injection::panic_if_injected;

const REOPEN_INTERVAL: Duration = Duration::from_millis(500);
const READ_BUFFER_BYTES: usize = 1000;
/// The pause after a full buffer. It limits a flooding node to 100 kB/s, nine times what 115,200 baud carries.
const THROTTLE_INTERVAL: Duration = Duration::from_millis(10);

/// Runs until it is cancelled. `create_link` supplies a new protocol state for each connection.
pub(super) async fn run_serial_port<L: Link>(
    port: &Port,
    nodes: &NodeNames,
    create_link: impl Fn() -> L,
    engine: &EngineSender,
) {
    loop {
        let link_error = match open_port(port) {
            Ok(stream) => {
                report_link_state(nodes, None, engine).await;
                read_until_disconnected(stream, create_link(), nodes, engine).await;
                LinkError::Disconnected { path: port.path.clone() }
            }
            Err(error) => error,
        };
        report_link_state(nodes, Some(link_error), engine).await;
        sleep(REOPEN_INTERVAL).await;
    }
}

fn open_port(port: &Port) -> Result<SerialStream, LinkError> {
    let to_link_error =
        |error: &dyn std::error::Error| LinkError::OpenFailed { path: port.path.clone(), cause: error.to_string() };
    let builder = tokio_serial::new(port.path.to_string_lossy(), port.protocol.get_baud_rate());
    let stream = builder.open_native_async().map_err(|error| to_link_error(&error))?;
    check_descriptor_reserve(&stream).map_err(|error| to_link_error(&error))?;
    Ok(stream)
}

async fn report_link_state(nodes: &NodeNames, error: Option<LinkError>, engine: &EngineSender) {
    for node in nodes.list_names() {
        engine.send(EngineMessage::LinkChanged { node, error: error.clone() }).await.ok();
    }
}

/// Also returns if the receiver of `engine` is closed.
async fn read_until_disconnected(
    mut stream: SerialStream,
    mut link: impl Link,
    nodes: &NodeNames,
    engine: &EngineSender,
) {
    let opened_at = Instant::now();
    let get_elapsed = || Millis(opened_at.elapsed().as_millis() as u64);
    let mut buffer = [0; READ_BUFFER_BYTES];
    loop {
        let read_timeout = (link.get_next_deadline() - get_elapsed()).min(Millis::from_mins(1));
        let byte_count = match timeout(Duration::from_millis(read_timeout.0), stream.read(&mut buffer)).await {
            Ok(Ok(byte_count @ 1..)) => byte_count,
            // After a hang-up, every read returns 0 bytes.
            Ok(_) => return,
            Err(_elapsed) => 0,
        };
        panic_if_injected("serial-port");
        for action in link.process_bytes(&buffer[..byte_count], get_elapsed()) {
            let send_result = match action {
                LinkAction::MessageReceived { node_index, message } => {
                    engine.send(EngineMessage::NodeMessage { node: nodes.get_name(node_index), message }).await
                }
                LinkAction::FaultChanged { node_index, fault } => {
                    engine.send(EngineMessage::LinkChanged { node: nodes.get_name(node_index), error: fault }).await
                }
                LinkAction::SendPoll { node_index, target } => {
                    let (reply, command_receiver) = oneshot::channel();
                    let node = nodes.get_name(node_index);
                    let send_result = engine.send(EngineMessage::GetNodeCommand { node, reply }).await;
                    let command = command_receiver.await.ok().flatten();
                    // The write must not wait, or a node that does not read would block its own reports. Without
                    // polls, a node detects locally.
                    stream.try_write(&target.encode_poll(command)).ok();
                    send_result
                }
            };
            if send_result.is_err() {
                return;
            }
        }
        if byte_count == READ_BUFFER_BYTES {
            sleep(THROTTLE_INTERVAL).await;
        }
    }
}
