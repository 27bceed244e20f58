//! The servers, the integrations and the periodic chores that run beside the detection thread.

mod certificate;
mod clock;
mod control_socket;
mod heap;
mod integrations;
mod mdns;
mod reloader;
mod watchdog;
pub mod web;

pub use clock::{ClockCheck, ClockMonitor, ClockState, is_clock_synchronized};
pub use control_socket::ControlSocketLauncher;
pub use heap::HeapTrimmer;
pub use integrations::create_integrations;
pub use reloader::ConfigReloader;
pub use watchdog::WatchdogNotifier;
