//! MQTT, notifications, the ping and Modbus. They share one thread of their own, so that none can delay an output.

mod context;
mod host;
mod http;
mod modbus;
mod mqtt;
mod notify;
mod ping;
mod retry;
mod supervisor;
mod tls;

pub use host::{Host, IntegrationEvent, OutboxStore, PanicPayload};
pub use http::DeliveryError;
pub use modbus::find_modbus_config_fault;
pub use notify::send_test_notification;
pub use supervisor::IntegrationSupervisor;
