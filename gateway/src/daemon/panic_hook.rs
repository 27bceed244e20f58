//! Logs every panic, and aborts the process if it is on the detection thread.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::time::{Duration, Instant};
use std::{panic, process, thread};

use super::logging;

/// How long the abort waits for the panic's message to reach stderr.
const ABORT_FLUSH_TIMEOUT: Duration = Duration::from_millis(200);

/// Must be called on the detection thread. A gateway that has lost that thread would still look healthy, whereas an
/// aborted one is restarted by systemd. The hook runs before unwinding, so tokio cannot catch the panic of a task.
pub fn install_panic_hook() {
    let detection_thread_id = thread::current().id();
    panic::set_hook(Box::new(move |info| {
        let current_thread = thread::current();
        let location = info.location().map(tracing::field::display);
        let message = info.payload_as_str().unwrap_or("no message");
        tracing::error!(thread = current_thread.name(), location, "Panic: {message}");
        let backtrace = Backtrace::capture();
        if backtrace.status() == BacktraceStatus::Captured {
            for line in backtrace.to_string().lines() {
                tracing::error!("{line}");
            }
        }
        if current_thread.id() == detection_thread_id {
            tracing::error!("The detection thread panicked, so the gateway aborts");
            logging::flush_until(Instant::now() + ABORT_FLUSH_TIMEOUT);
            process::abort();
        }
    }));
}
