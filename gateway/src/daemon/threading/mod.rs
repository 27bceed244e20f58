//! Threads for work that may block, fail or panic, so that the path from a reading to an output never waits.

mod job_queue;
mod panics;
mod worker;

pub use panics::{catch_panic, list_panic_faults, record_panic, restart_on_panic};
pub use worker::{JobHandler, Worker};
