//! The running gateway. The detection thread runs the `engine` and reads the serial ports; everything that could block
//! runs on another thread.
//!
//! - `engine` passes each [`EngineMessage`] to the core, and hands each resulting action to a worker.
//! - `handle` is how other threads make requests to the engine.
//! - `devices` reads ports and inputs, and drives outputs.
//! - `storage` writes the log, the persistent state and the accounts.
//! - `workers` runs the web server, the control socket, the integrations and periodic chores.
//! - `threading` has the worker thread that those three use, and its recovery from panics.

pub mod accounts_file;
mod backend;
pub mod control;
mod data_dir;
mod devices;
pub mod discovery;
mod engine;
pub mod export;
pub mod gpio;
mod handle;
pub mod loading;
mod logging;
mod message;
mod panic_hook;
mod panic_injection;
mod startup;
mod storage;
mod threading;
mod workers;

pub use data_dir::{DataDirLock, OUTBOX_FILE_NAME};
pub use message::EngineMessage;
pub use startup::run_gateway;
pub use storage::{RELOCATION_FILE_NAME, StoredData, get_fallback_files};
pub use workers::{is_clock_synchronized, web};
