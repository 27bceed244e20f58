//! Accepts Modbus clients and answers their requests.

use std::collections::BTreeMap;
use std::future::{Ready, pending, ready};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;
use std::{io, panic};

use emberwatch_config::ModbusSettings;
use emberwatch_core::{Component, Fault};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Notify, watch};
use tokio::time::sleep;
use tokio_modbus::server::Service;
use tokio_modbus::server::tcp::Server;
use tokio_modbus::{ExceptionCode, Request, Response};

use super::panic_guard::PanicGuard;
use super::read_filter::spawn_read_filter;
use super::registers::RegisterMap;
use crate::context::Context;

const MAX_CLIENTS: usize = 32;
const MAX_REGISTERS_PER_READ: u16 = 125;
const BIND_RETRY_INTERVAL: Duration = Duration::from_secs(1);

/// Returns the fault for which the server does not start. Modbus has no authentication, so any address but loopback
/// requires `clients`.
pub fn find_modbus_config_fault(settings: &ModbusSettings) -> Option<Fault> {
    let is_loopback = settings.listen.ip().to_canonical().is_loopback();
    let has_clients = settings.clients.as_ref().is_some_and(|clients| !clients.is_empty());
    (!is_loopback && !has_clients).then_some(Fault::ModbusClientsMissing { address: settings.listen })
}

/// Serves until it is cancelled, which also closes every connection. It panics if the task of a connection does.
pub(crate) async fn run_server(
    settings: &ModbusSettings,
    blocks_by_zone: &BTreeMap<String, u16>,
    context: &Arc<Context>,
) {
    if let Some(fault) = find_modbus_config_fault(settings) {
        context.set_fault(Component::Modbus, Some(fault));
        return pending().await;
    }
    let shutdown_on_drop = watch::Sender::new(());
    let registers = Arc::new(RegisterMap::new(blocks_by_zone));
    let connection_panicked = Arc::new(Notify::new());
    let accept_client = |stream: TcpStream, peer: SocketAddr| {
        let is_allowed = settings.clients.as_ref().is_none_or(|clients| clients.contains(&peer.ip().to_canonical()));
        // Each connection holds one reference, and this function holds another.
        let client_count = Arc::strong_count(&registers) - 1;
        if !is_allowed || client_count >= MAX_CLIENTS {
            return ready(io::Result::Ok(None));
        }
        let service = ClientService {
            registers: registers.clone(),
            context: context.clone(),
            _panic_guard: PanicGuard(connection_panicked.clone()),
        };
        let panic_guard = PanicGuard(connection_panicked.clone());
        ready(Ok(Some((service, spawn_read_filter(stream, shutdown_on_drop.subscribe(), panic_guard)))))
    };
    loop {
        let serve = async {
            let server = Server::new(TcpListener::bind(settings.listen).await?);
            context.set_fault(Component::Modbus, None);
            server.serve(&accept_client, |_| {}).await
        };
        let result = tokio::select! {
            result = serve => result,
            () = connection_panicked.notified() => panic::resume_unwind(Box::new("a connection's task panicked")),
        };
        let to_fault =
            |error: io::Error| Fault::ModbusListenFailed { address: settings.listen, cause: error.to_string() };
        context.set_fault(Component::Modbus, result.err().map(to_fault));
        sleep(BIND_RETRY_INTERVAL).await;
    }
}

/// Answers the requests of one connection.
struct ClientService {
    registers: Arc<RegisterMap>,
    context: Arc<Context>,
    _panic_guard: PanicGuard,
}

impl ClientService {
    fn read_registers(&self, first_address: u16, count: u16) -> Result<Vec<u16>, ExceptionCode> {
        if !(1..=MAX_REGISTERS_PER_READ).contains(&count) {
            return Err(ExceptionCode::IllegalDataValue);
        }
        let last_address = first_address.checked_add(count - 1).ok_or(ExceptionCode::IllegalDataAddress)?;
        let status = self.context.get_fresh_status().ok_or(ExceptionCode::ServerDeviceFailure)?;
        Ok(self.registers.read_registers(first_address..=last_address, &status))
    }
}

impl Service for ClientService {
    type Request = Request<'static>;
    type Response = Response;
    type Exception = ExceptionCode;
    type Future = Ready<Result<Response, ExceptionCode>>;

    fn call(&self, request: Request<'static>) -> Self::Future {
        ready(match request {
            Request::ReadInputRegisters(first_address, count) => {
                self.read_registers(first_address, count).map(Response::ReadInputRegisters)
            }
            Request::ReadHoldingRegisters(first_address, count) => {
                self.read_registers(first_address, count).map(Response::ReadHoldingRegisters)
            }
            _ => Err(ExceptionCode::IllegalFunction),
        })
    }
}
