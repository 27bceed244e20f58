//! Turns the panics of workers into faults and restart delays.

use std::any::Any;
use std::collections::BTreeMap;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use emberwatch_core::{Component, Fault};

/// How long the fault lasts after a component's latest panic. It exceeds the interval of the log's maintenance, so
/// that a panic at every maintenance is one continuous fault.
const FAULT_HOLD_PERIOD: Duration = Duration::from_secs(120);
const MIN_RESTART_DELAY: Duration = Duration::from_millis(250);
const MAX_RESTART_DELAY: Duration = Duration::from_secs(8);
/// For the components between a sensor and an output, and for the file that holds the latches.
const MAX_ALARM_PATH_RESTART_DELAY: Duration = Duration::from_secs(1);

/// Global like the panic hook, so that any thread can report to it, however it was started.
static PANIC_HISTORY: Mutex<PanicHistory> = Mutex::new(PanicHistory(BTreeMap::new()));

/// A panic that has been caught and raised as a fault.
pub struct CaughtPanic {
    pub restart_delay: Duration,
}

/// Runs `operation`. After a panic, the caller must discard any state that `operation` could have left inconsistent.
pub fn catch_panic<T>(component: &Component, operation: impl FnOnce() -> T) -> Result<T, CaughtPanic> {
    panic::catch_unwind(AssertUnwindSafe(operation))
        .map_err(|payload| CaughtPanic { restart_delay: record_panic(component, &*payload) })
}

/// Calls `operation` until it returns, and sleeps for the restart delay after each panic.
pub fn restart_on_panic<T>(component: &Component, mut operation: impl FnMut() -> T) -> T {
    loop {
        match catch_panic(component, &mut operation) {
            Ok(output) => return output,
            Err(CaughtPanic { restart_delay }) => thread::sleep(restart_delay),
        }
    }
}

/// Raises the fault for a panic in `component`, and returns the delay before its restart.
pub fn record_panic(component: &Component, payload: &(dyn Any + Send)) -> Duration {
    let message = payload.downcast_ref::<&str>().copied().or(payload.downcast_ref::<String>().map(String::as_str));
    let first_line = message.and_then(|message| message.lines().next()).unwrap_or("no message");
    lock_history().record(component, first_line, Instant::now())
}

/// Returns a fault for each component that has panicked within `FAULT_HOLD_PERIOD`.
pub fn list_panic_faults() -> Vec<Fault> {
    lock_history().list_faults(Instant::now())
}

fn lock_history() -> MutexGuard<'static, PanicHistory> {
    PANIC_HISTORY.lock().unwrap_or_else(PoisonError::into_inner)
}

struct PanicRecord {
    message: String,
    panicked_at: Instant,
    restart_delay: Duration,
}

/// The latest panic of each component.
struct PanicHistory(BTreeMap<Component, PanicRecord>);

impl PanicHistory {
    /// Returns the restart delay, which doubles with each panic for as long as the component's fault lasts.
    fn record(&mut self, component: &Component, message: &str, now: Instant) -> Duration {
        self.remove_expired(now);
        let max_delay = match component {
            Component::Port { .. } | Component::Input { .. } | Component::Output { .. } | Component::StateFile => {
                MAX_ALARM_PATH_RESTART_DELAY
            }
            _ => MAX_RESTART_DELAY,
        };
        let previous = self.0.get(component);
        let restart_delay = previous.map_or(MIN_RESTART_DELAY, |record| (2 * record.restart_delay).min(max_delay));
        self.0.insert(component.clone(), PanicRecord { message: message.to_owned(), panicked_at: now, restart_delay });
        restart_delay
    }

    fn list_faults(&mut self, now: Instant) -> Vec<Fault> {
        self.remove_expired(now);
        let to_fault = |(component, record): (&Component, &PanicRecord)| Fault::WorkerPanicked {
            component: component.clone(),
            cause: record.message.clone(),
        };
        self.0.iter().map(to_fault).collect()
    }

    fn remove_expired(&mut self, now: Instant) {
        self.0.retain(|_, record| now - record.panicked_at < FAULT_HOLD_PERIOD);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn restart_delay_doubles_up_to_the_limit_of_the_component() {
        let mut history = PanicHistory(BTreeMap::new());
        let now = Instant::now();
        let mut record_panics = |component| [(); 7].map(|()| history.record(&component, "bug", now).as_millis());
        assert_eq!(record_panics(Component::Web), [250, 500, 1000, 2000, 4000, 8000, 8000]);
        assert_eq!(record_panics(Component::Output { name: "panel".into() }), [250, 500, 1000, 1000, 1000, 1000, 1000]);
    }

    #[test]
    fn fault_and_back_off_end_one_hold_period_after_the_latest_panic() {
        let mut history = PanicHistory(BTreeMap::new());
        let first_panic_at = Instant::now();
        let latest_panic_at = first_panic_at + FAULT_HOLD_PERIOD / 2;
        history.record(&Component::Web, "first", first_panic_at);
        history.record(&Component::Web, "latest", latest_panic_at);
        let expected = Fault::WorkerPanicked { component: Component::Web, cause: "latest".into() };
        assert_eq!(history.list_faults(first_panic_at + FAULT_HOLD_PERIOD), [expected]);
        assert_eq!(history.list_faults(latest_panic_at + FAULT_HOLD_PERIOD), []);
        assert_eq!(history.record(&Component::Web, "next", latest_panic_at + FAULT_HOLD_PERIOD), MIN_RESTART_DELAY);
    }
}
