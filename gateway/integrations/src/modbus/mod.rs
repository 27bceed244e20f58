//! A read-only Modbus TCP server. `docs/integrations.md` lists the registers.

mod panic_guard;
mod read_filter;
mod registers;
mod server;

pub use server::find_modbus_config_fault;
pub(crate) use server::run_server;
